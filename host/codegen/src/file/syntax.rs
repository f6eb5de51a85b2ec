//! The tables of an interface file.

use serde::Deserialize;

use crate::model::Failure;

pub type Text = toml::Spanned<String>;

/// Declares tables that refuse unknown keys. The keys after the `;` may be left out.
macro_rules! tables {
    ($($table:ident { $($needed:ident: $needed_type:ty),*; $($key:ident: $type:ty),* })*) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub struct $table {
            $(pub $needed: $needed_type,)*
            $(#[serde(default)] pub $key: $type,)*
            #[serde(default)]
            pub doc: String,
        }
    )*};
}

#[derive(Default, PartialEq, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "c")]
    C,
    #[serde(rename = "c++")]
    Cpp,
}

tables! {
    Document {
        module: Text;
        language: Language, include: Vec<Text>, namespace: Vec<Namespace>, r#enum: Vec<Enum>, r#struct: Vec<Class>,
        class: Vec<Class>, function: Vec<Function>, property: Vec<Property>, constant: Vec<Constant>, site: Vec<Site>
    }
    Namespace { name: Text; }
    Enum { name: Text, members: Vec<Member>; native: Option<Text>, r#type: Option<Text>, flags: bool }
    Member { name: Text; value: Option<i64>, native: Option<Text> }
    Class {
        name: Text;
        native: Option<Text>, base: Option<Text>, retain: Option<Text>, release: Option<Text>, fields: Vec<Field>,
        constructor: Vec<Constructor>, method: Vec<Function>, property: Vec<Property>, constant: Vec<Constant>,
        defined: bool
    }
    Field {
        name: Text, r#type: Text;
        native: Option<Text>, length: Option<usize>, readonly: bool, private: bool, placed: Option<bool>
    }
    Constructor { ; call: Option<Text>, params: Vec<Text>, reason: Option<Text> }
    Function {
        name: Text;
        call: Option<Text>, params: Vec<Text>, returns: Option<Text>, fails: Option<Failure>, reason: Option<Text>,
        r#static: bool, mutates: bool
    }
    Property { name: Text, r#type: Text; get: Option<Text>, set: Option<Text>, r#static: bool }
    Constant { name: Text, r#type: Text; native: Option<Text> }
    Site { module: Text, function: Text; name: Option<Text>, params: Vec<Text>, results: Vec<Text> }
}
