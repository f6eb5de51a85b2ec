//! Reads the attributes of the author's items.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, Meta, Visibility};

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

/// Removes `#[moonwire(state)]`, and says whether it was there.
pub fn take_state(attributes: &mut Vec<Attribute>) -> syn::Result<bool> {
    let ours: Vec<_> = attributes.extract_if(.., |attribute| attribute.path().is_ident("moonwire")).collect();
    for attribute in &ours {
        if !attribute.parse_args::<Ident>().is_ok_and(|word| word == "state") {
            return Err(syn::Error::new_spanned(attribute, "the only marker is `#[moonwire(state)]`"));
        }
    }
    Ok(!ours.is_empty())
}
