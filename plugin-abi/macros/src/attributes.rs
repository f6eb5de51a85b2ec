//! Reads the attributes of the author's items.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ExprLit, Ident, Item, ItemEnum, ItemStruct, Lit, LitStr, Meta, Token, Visibility};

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

/// The words of an item's `#[moonwire(..)]`, or of a macro's own options, each with its text if it has one.
#[derive(Default)]
pub struct Markers(Vec<(Ident, Option<String>)>);

impl Markers {
    /// `known` has the markers that `subject` can have, with ` = ".."` after those that take a text.
    pub fn of(attributes: &[Attribute], subject: &str, known: &[&str]) -> syn::Result<Self> {
        let lists = attributes.iter().filter(|attribute| is_marker(attribute)).map(|it| it.meta.require_list());
        let tokens: Vec<_> = lists.map(|list| list.map(|list| &list.tokens)).collect::<syn::Result<_>>()?;
        Self::parse(quote!(#(#tokens),*), subject, known)
    }

    pub fn parse(tokens: TokenStream, subject: &str, known: &[&str]) -> syn::Result<Self> {
        let mut markers = Vec::new();
        let each = syn::meta::parser(|meta| {
            let (word, has_text) = (meta.path.require_ident()?, meta.input.peek(Token![=]));
            if !known.contains(&&*format!("{word}{}", if has_text { " = \"..\"" } else { "" })) {
                return Err(meta.error(format!("the markers of {subject} are {}", known.join(", "))));
            }
            let text = has_text.then(|| meta.value()?.parse::<LitStr>()).transpose()?;
            markers.push((word.clone(), text.map(|text| text.value())));
            Ok(())
        });
        each.parse2(tokens).map(|()| Self(markers))
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|(marker, _)| marker == word)
    }

    pub fn text(&self, word: &str) -> Option<String> {
        self.0.iter().find(|(marker, _)| marker == word)?.1.clone()
    }

    /// The one that is not `ignored`.
    pub fn sole(&self, ignored: &str) -> syn::Result<Option<(&Ident, Option<&str>)>> {
        let mut others = self.0.iter().filter(|(marker, _)| marker != ignored);
        match (others.next(), others.next()) {
            (Some((first, _)), Some((second, _))) => {
                Err(syn::Error::new(second.span(), format!("`{second}` cannot go with `{first}`")))
            }
            (first, _) => Ok(first.map(|(marker, text)| (marker, text.as_deref()))),
        }
    }
}

fn is_marker(attribute: &Attribute) -> bool {
    attribute.path().is_ident("moonwire")
}

pub fn has_marker(attributes: &[Attribute]) -> bool {
    attributes.iter().any(is_marker)
}

/// Removes the markers, which Rust does not know. A type that derives `Layout` reads its own later.
pub struct RemoveMarkers;

impl VisitMut for RemoveMarkers {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| !is_marker(attribute));
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        match item {
            Item::Struct(ItemStruct { attrs, .. }) | Item::Enum(ItemEnum { attrs, .. })
                if lists(attrs, "derive", "Layout") => {}
            _ => visit_mut::visit_item_mut(self, item),
        }
    }
}
