//! Reads the attributes of the author's items.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Visibility};

pub fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

/// The doc comment, without the space after each `///`.
pub fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    });
    lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect::<Vec<_>>().join("\n")
}

/// The attributes called `name`, as tokens.
pub fn named(attributes: &[Attribute], name: &str) -> TokenStream {
    let matching = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    quote!(#(#matching)*)
}

/// Whether there is a `#[name(.., word, ..)]`.
pub fn lists(attributes: &[Attribute], name: &str, word: &str) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists
        .filter(|list| list.path.is_ident(name))
        .flat_map(|list| list.tokens.clone())
        .any(|token| matches!(token, TokenTree::Ident(ident) if ident == word))
}

/// How Lua reaches a function.
pub enum Marker {
    Plain,
    Named(String),
    Getter,
    Setter,
    /// Lua's name for it, without the underscores.
    Operator(String),
    Hook(String),
}

const HOOKS: [&str; 4] = ["load", "before_reload", "after_reload", "unload"];

const OPERATORS: [&str; 23] = [
    "add", "sub", "mul", "div", "mod", "pow", "idiv", "unm", "band", "bor", "bxor", "shl", "shr", "bnot", "concat",
    "eq", "lt", "le", "len", "tostring", "call", "index", "newindex",
];

fn is_marker(attribute: &Attribute) -> bool {
    attribute.path().is_ident("moonwire")
}

/// Reads a function's `#[moonwire(..)]`.
pub fn marker(attributes: &[Attribute]) -> syn::Result<Marker> {
    let mut marker = Marker::Plain;
    for attribute in attributes.iter().filter(|attribute| is_marker(attribute)) {
        attribute.parse_nested_meta(|meta| {
            let text = || meta.value()?.parse::<LitStr>().map(|text| text.value());
            marker = match meta.path.get_ident().map(Ident::to_string).as_deref() {
                _ if !matches!(marker, Marker::Plain) => return Err(meta.error("a function has one marker")),
                Some("name") => Marker::Named(text()?),
                Some(hook) if HOOKS.contains(&hook) => Marker::Hook(hook.to_owned()),
                Some("get") => Marker::Getter,
                Some("set") => Marker::Setter,
                Some("operator") => match text()? {
                    name if OPERATORS.contains(&name.as_str()) => Marker::Operator(name),
                    _ => return Err(meta.error(format!("the operators are {}", OPERATORS.join(", ")))),
                },
                _ => {
                    return Err(meta.error(format!(
                        "the markers of a function are name = \"..\", operator = \"..\", get, set, {}",
                        HOOKS.join(", ")
                    )));
                }
            };
            Ok(())
        })?;
    }
    Ok(marker)
}

pub fn has_marker(attributes: &[Attribute]) -> bool {
    attributes.iter().any(is_marker)
}

/// Removes the markers of an exported function, which Rust does not know.
pub fn remove_markers(attributes: &mut Vec<Attribute>) {
    attributes.retain(|attribute| !is_marker(attribute));
}

/// Removes `#[moonwire(state)]`, and says whether it was there.
pub fn take_state(attributes: &mut Vec<Attribute>) -> syn::Result<bool> {
    let ours: Vec<_> = attributes.extract_if(.., |attribute| is_marker(attribute)).collect();
    for attribute in &ours {
        if !attribute.parse_args::<Ident>().is_ok_and(|word| word == "state") {
            return Err(syn::Error::new_spanned(attribute, "the only marker of a struct is `#[moonwire(state)]`"));
        }
    }
    Ok(!ours.is_empty())
}
