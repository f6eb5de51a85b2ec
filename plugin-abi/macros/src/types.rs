//! Says what each struct and enum of a module is to the host.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, Ident, Item, ItemImpl, Type};

use crate::attributes::{self, Markers, is_public};

/// Where Lua finds what is exported.
#[derive(Clone)]
pub struct Place {
    /// The module's name.
    pub home: String,
    pub namespace: String,
}

impl Place {
    /// The name of something in it, within the module.
    pub fn name(&self, ident: &Ident) -> String {
        [&*self.namespace, &ident.unraw().to_string()].join(".").trim_start_matches('.').to_owned()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Value,
    Object,
    Enum,
    Record,
    State,
    Internal,
}

impl Kind {
    pub fn is_class(self) -> bool {
        matches!(self, Self::Value | Self::Object)
    }
}

#[derive(Clone)]
pub struct Declared {
    pub item: DeriveInput,
    pub kind: Kind,
    /// Its name in the descriptor.
    pub name: String,
    /// The module that it belongs to, if Lua sees it.
    pub home: String,
}

impl Declared {
    pub fn hidden(item: DeriveInput) -> Self {
        Self { name: item.ident.unraw().to_string(), item, kind: Kind::Internal, home: String::new() }
    }

    /// What the macro makes of an item, if it is a type that can be described. `place` is given if it may be exported.
    pub fn of(item: &Item, siblings: &[Item], place: Option<&Place>) -> syn::Result<Option<Self>> {
        let is_unsized = |ty: &Type| {
            matches!(ty, Type::Slice(_) | Type::TraitObject(_))
                || matches!(ty, Type::Path(it) if it.path.is_ident("str"))
        };
        let (item, known): (DeriveInput, &[_]) = match item {
            Item::Struct(item) if !item.fields.iter().any(|field| is_unsized(&field.ty)) => {
                (item.clone().into(), &["state", "table", "from = \"..\""])
            }
            Item::Enum(item) => (item.clone().into(), &["from = \"..\""]),
            _ => return Ok(None),
        };
        let (markers, hidden) = (Markers::of(&item.attrs, "this type", known)?, Self::hidden(item.clone()));
        let is_plain = attributes::lists(&item.attrs, "repr", "C") && hidden.implements("Copy", siblings);
        let (kind, place) = match (place.filter(|_| is_public(&item.vis)), &item.data, markers.sole("from")?) {
            (_, _, Some((marker, _))) if marker == "state" => return Ok(Some(Self { kind: Kind::State, ..hidden })),
            (None, ..) if attributes::has_marker(&item.attrs) => {
                return Err(syn::Error::new(item.ident.span(), "this marker is for a `pub` type"));
            }
            (None, ..) => {
                let needs_layout =
                    item.generics.lifetimes().next().is_none() && !attributes::lists(&item.attrs, "derive", "Layout");
                return Ok(needs_layout.then_some(hidden));
            }
            (Some(place), _, Some(_)) => (Kind::Record, place),
            (Some(place), Data::Enum(_), _) => (Kind::Enum, place),
            (Some(place), ..) => (if is_plain { Kind::Value } else { Kind::Object }, place),
        };
        if kind == Kind::Record && !matches!(hidden.fields(), Fields::Named(_)) {
            return Err(syn::Error::new(item.ident.span(), "the fields of a table have names"));
        }
        let (name, home) = (place.name(&item.ident), markers.text("from").unwrap_or_else(|| place.home.clone()));
        Ok(Some(Self { item, kind, name, home }))
    }

    pub fn fields(&self) -> &Fields {
        if let Data::Struct(data) = &self.item.data { &data.fields } else { &Fields::Unit }
    }

    pub fn cfg(&self) -> TokenStream {
        attributes::named(&self.item.attrs, "cfg")
    }

    /// The static that stands for it.
    pub fn named(&self) -> Ident {
        format_ident!("__MOONWIRE_{}", self.item.ident.unraw().to_string())
    }

    /// Whether it derives the trait, or has an `impl` of it among `items`.
    pub fn implements(&self, name: &str, items: &[Item]) -> bool {
        let blocks = items.iter().filter_map(|item| if let Item::Impl(block) = item { Some(block) } else { None });
        let mut traits = blocks
            .filter(|block| subject(block) == Some(&self.item.ident))
            .filter_map(|block| block.trait_.as_ref()?.1.segments.last());
        attributes::lists(&self.item.attrs, "derive", name) || traits.any(|implemented| implemented.ident == name)
    }
}

/// The name of the type that an `impl` is for.
pub fn subject(block: &ItemImpl) -> Option<&Ident> {
    let Type::Path(ty) = &*block.self_ty else { return None };
    ty.path.segments.last().map(|last| &last.ident)
}
