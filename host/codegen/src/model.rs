//! What the generators work from. Types, forms and roles are the runtime's own.

pub use moonwire::model::{Basic, Form, LISTS, Role, TypeKind, TypeRef, split_name};
use moonwire_plugin::abi::*;

/// How deep structs may nest.
pub const MAX_NESTING: usize = 64;

/// A checked description of a module.
#[derive(Default)]
pub struct Interface {
    pub(crate) name: String,
    pub(crate) doc: String,
    pub(crate) is_cpp: bool,
    /// Whether a built plugin has the code. The glue then declares the types, and has a site for each function.
    pub(crate) is_plugin: bool,
    /// What follows each `#include`.
    pub(crate) includes: Vec<String>,
    pub(crate) types: Vec<Type>,
    pub(crate) functions: Vec<Function>,
    pub(crate) sites: Vec<Site>,
    /// The signatures of a plugin's functions that have no site.
    pub(crate) left_out: Vec<String>,
}

pub struct Type {
    /// With its namespaces.
    pub name: String,
    pub doc: String,
    pub kind: TypeKind,
    /// The engine's name for it, if it has one.
    pub native: Option<String>,
    /// The module that it belongs to, if that is another.
    pub home: Option<String>,
    pub fields: Vec<Field>,
    pub members: Vec<Member>,
    /// The fields of a class that `offsetof` can find. Lua reaches them through thunks.
    pub placed: Vec<Placed>,
    /// Whether the headers are known to define a class, which C has no way to ask.
    pub is_defined: bool,
    /// The integer that an enum is stored as.
    pub storage: Basic,
    pub is_flags: bool,
    pub base: Option<usize>,
    pub retain: Option<Callee>,
    pub release: Option<Callee>,
    /// That of a plugin's value or enum, if C can declare it.
    pub layout: Option<Layout>,
}

impl Type {
    pub fn new(name: &str, kind: TypeKind, doc: &str) -> Self {
        Self {
            name: name.to_owned(),
            doc: doc.to_owned(),
            kind,
            native: None,
            home: None,
            fields: Vec::new(),
            members: Vec::new(),
            placed: Vec::new(),
            is_defined: false,
            storage: Basic::I32,
            is_flags: false,
            base: None,
            retain: None,
            release: None,
            layout: None,
        }
    }
}

pub struct Layout {
    pub size: usize,
    pub align: usize,
    /// `mw_type.layout`.
    pub text: String,
    /// The bytes of each field.
    pub places: Vec<std::ops::Range<usize>>,
    /// More than that of any type in it.
    pub depth: usize,
}

pub struct Field {
    pub name: String,
    pub doc: String,
    /// The engine's name for it.
    pub native: String,
    pub form: Form,
    /// `MW_FIELD_*` bits.
    pub flags: u32,
}

/// A field of a class, whose place is compared between versions.
pub struct Placed {
    /// Its name and its type.
    pub label: String,
    pub native: String,
    /// The struct that it is.
    pub inner: Option<usize>,
}

pub struct Member {
    pub name: String,
    pub doc: String,
    pub value: i64,
    pub native: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    In,
    Ref,
    Out,
}

/// How the engine's code takes or gives it.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Plain,
    Pointer,
    Reference,
}

/// What Lua gets or gives at a site.
#[derive(Clone, Copy, PartialEq)]
pub enum Marshal {
    Default,
    Integer,
    Number,
    CString,
    UserData,
    LightUserData,
}

pub enum Literal {
    Integer(i64),
    Number(f64),
    Text(String),
}

/// A parameter or a result.
pub struct Param {
    pub name: String,
    pub form: Form,
    pub direction: Direction,
    pub passing: Passing,
    /// Whether the engine gives its share of the object to Lua.
    pub is_new: bool,
    pub default: Option<Literal>,
    pub marshal: Marshal,
}

impl Param {
    pub fn new(name: &str, form: Form) -> Self {
        let (direction, passing, marshal) = (Direction::In, Passing::Plain, Marshal::Default);
        Self { name: name.to_owned(), form, direction, passing, is_new: false, default: None, marshal }
    }

    pub fn is_optional(&self) -> bool {
        self.form.has(MW_PARAM_OPTIONAL)
    }

    /// Whether this parameter is also one of the results that Lua gets.
    pub fn is_returned(&self) -> bool {
        self.direction != Direction::In && !self.form.has(MW_PARAM_MUTABLE)
    }
}

/// The engine's code behind a function.
pub enum Callee {
    Function(String),
    /// A member function of the first parameter.
    Method(String),
    /// A constant, or a member of the first parameter. A setter assigns to it.
    Variable(String),
    /// A C++ constructor.
    Construct,
    /// Sets each field of a struct from a parameter.
    Fields,
    Delete,
    /// A plugin has it.
    Icall,
}

/// Which return values mean failure.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Failure {
    False,
    Nonzero,
    Negative,
}

pub struct Function {
    pub name: String,
    pub doc: String,
    pub owner: Option<usize>,
    pub role: Role,
    /// In the engine's order, with `out` parameters.
    pub params: Vec<Param>,
    /// What it returns. Only a plugin's has more than one.
    pub results: Vec<Param>,
    pub callee: Callee,
    pub failure: Option<Failure>,
    /// The engine's function that gives the reason for a failure.
    pub reason: Option<String>,
}

impl Function {
    pub fn new(name: &str, owner: Option<usize>, role: Role, callee: Callee, doc: &str) -> Self {
        let (name, doc) = (name.to_owned(), doc.to_owned());
        Self { name, doc, owner, role, params: Vec::new(), results: Vec::new(), callee, failure: None, reason: None }
    }

    pub fn lua_params(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.direction != Direction::Out)
    }

    pub fn lua_results(&self) -> impl Iterator<Item = &Param> {
        self.results.iter().chain(self.params.iter().filter(|param| param.is_returned()))
    }
}

/// A function that the engine calls.
pub struct Site {
    /// What its wrapper is named after.
    pub name: String,
    pub doc: String,
    pub module: String,
    pub function: String,
    pub params: Vec<Param>,
    pub results: Vec<Param>,
}

/// What decides how a form is converted.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// A bool, a number or a pointer.
    Scalar(Basic),
    Enum(usize),
    Value(usize),
    Object(usize),
    Text,
    Bytes,
    Reference,
    /// Of numbers, bools or values.
    List,
    /// Only a plugin has it.
    Other,
}

impl Interface {
    pub(crate) fn shape(&self, form: Form) -> Shape {
        let item = match form.ty {
            TypeRef::Basic(Basic::Text) => Shape::Text,
            TypeRef::Basic(Basic::Bytes) => Shape::Bytes,
            TypeRef::Basic(basic) if basic.is_reference() => Shape::Reference,
            TypeRef::Basic(basic) => Shape::Scalar(basic),
            TypeRef::Named(index) => match self.types[index].kind {
                TypeKind::Enum => Shape::Enum(index),
                TypeKind::Value => Shape::Value(index),
                TypeKind::Object => Shape::Object(index),
                _ => Shape::Other,
            },
        };
        match item {
            _ if form.item().is_none() => item,
            Shape::Scalar(_) | Shape::Value(_) if form.has(MW_PARAM_ARRAY | MW_PARAM_BUFFER) => Shape::List,
            _ => Shape::Other,
        }
    }

    pub(crate) fn type_name(&self, ty: TypeRef) -> &str {
        match ty {
            TypeRef::Basic(basic) => basic.name(),
            TypeRef::Named(index) => &self.types[index].name,
        }
    }

    /// A class and its ancestors, nearest first.
    pub(crate) fn lineage(&self, class: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(class), |class| self.types[*class].base)
    }

    /// The nearest of those that says how its objects are released.
    pub(crate) fn keeper(&self, class: usize) -> Option<usize> {
        self.lineage(class).find(|class| self.types[*class].release.is_some())
    }

    /// `Body.step`.
    pub(crate) fn path(&self, function: &Function) -> String {
        function.owner.map(|owner| format!("{}.", self.types[owner].name)).unwrap_or_default() + &function.name
    }
}
