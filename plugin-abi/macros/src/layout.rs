//! Writes the `Layout` of a struct or enum.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Field, Fields, parse_quote};

use crate::attributes;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Value,
    Object,
    Enum,
    State,
    Internal,
}

impl Kind {
    pub fn is_exported(self) -> bool {
        matches!(self, Self::Value | Self::Object)
    }
}

pub fn implement(item: &DeriveInput, kind: Kind) -> syn::Result<TokenStream> {
    if item.generics.lifetimes().next().is_some() || (kind != Kind::Internal && !item.generics.params.is_empty()) {
        return Err(syn::Error::new_spanned(
            &item.generics,
            "a type with these parameters cannot be described to the host",
        ));
    }
    let mut generics = item.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::moonwire_plugin::Layout)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (ident, name) = (&item.ident, item.ident.unraw().to_string());
    let (layout, fields): (_, Vec<_>) = match &item.data {
        Data::Struct(data) => (quote!(""), struct_fields(&name, &data.fields, kind).collect()),
        Data::Enum(data) if kind == Kind::Enum => (enum_layout(item, data).0, enum_members(data)?),
        Data::Enum(data) => enum_layout(item, data),
        Data::Union(data) => return Err(syn::Error::new(data.union_token.span, "a union has no one layout")),
    };
    let abi_kind = match kind {
        Kind::Value => quote!(MW_KIND_VALUE),
        Kind::Object => quote!(MW_KIND_OBJECT),
        Kind::Enum => quote!(MW_KIND_ENUM),
        Kind::State | Kind::Internal => quote!(MW_KIND_INTERNAL),
    };
    let drop = match kind {
        Kind::Object | Kind::State => quote!(::core::option::Option::Some(__sdk::drop_thunk::<Self>)),
        Kind::Value | Kind::Enum | Kind::Internal => quote!(::core::option::Option::None),
    };
    let (doc, cfg) = (attributes::doc(&item.attrs), attributes::named(&item.attrs, "cfg"));
    Ok(quote! {
        #cfg
        unsafe impl #parameters ::moonwire_plugin::Layout for #ident #arguments #bounds {
            #[allow(unused, clippy::needless_borrow)]
            fn describe(description: &mut ::moonwire_plugin::__private::Description) -> ::std::string::String {
                use ::moonwire_plugin::__private::{self as __sdk, Known as _, Unknown as _};
                description.define::<Self>(#name, ::moonwire_plugin::abi::#abi_kind, #layout, #doc, #drop, |description| {
                    ::std::vec![#(#fields),*]
                })
            }
        }
    })
}

/// Rust gives no offsets within an enum: the same variants and values under the same compiler stand in for them.
fn enum_layout(item: &DeriveInput, data: &DataEnum) -> (TokenStream, Vec<TokenStream>) {
    let integers = ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128"];
    let integer = integers.into_iter().find(|integer| attributes::lists(&item.attrs, "repr", integer));
    let (integer, repr) =
        (format_ident!("{}", integer.unwrap_or("isize")), attributes::named(&item.attrs, "repr").to_string());
    let (mut words, mut fields) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        let (name, cfg) = (variant.ident.to_string(), attributes::named(&variant.attrs, "cfg"));
        words.push(match &variant.discriminant {
            Some((_, value)) => {
                quote!(#cfg ::std::format!("{}={}", #name, ::core::convert::identity::<#integer>(#value)))
            }
            None => quote!(#cfg ::std::format!("{}", #name)),
        });
        for (field, member) in variant.fields.iter().zip(variant.fields.members()) {
            let entry = private(field, &format!("{name}.{}", member.to_token_stream()), quote!(0));
            fields.push(quote!(#cfg #entry));
        }
    }
    (quote!(&[::std::format!("{}{}", __sdk::COMPILER, #repr), #(#words),*].join(" ")), fields)
}

fn enum_members(data: &DataEnum) -> syn::Result<Vec<TokenStream>> {
    let member = |variant: &syn::Variant| {
        if !matches!(variant.fields, Fields::Unit) {
            return Err(syn::Error::new_spanned(
                variant,
                "Lua sees an enum as a number, so its variants have no fields: make the enum `pub(crate)`",
            ));
        }
        let (ident, name) = (&variant.ident, variant.ident.unraw().to_string());
        let (doc, cfg) = (attributes::doc(&variant.attrs), attributes::named(&variant.attrs, "cfg"));
        Ok(quote!(#cfg __sdk::FieldInfo::member(#name, Self::#ident as i64, #doc)))
    };
    data.variants.iter().map(member).collect()
}

fn struct_fields(owner: &str, fields: &Fields, kind: Kind) -> impl Iterator<Item = TokenStream> {
    fields.iter().zip(fields.members()).map(move |(field, member)| {
        let name = field.ident.as_ref().map_or(member.to_token_stream().to_string(), |name| name.unraw().to_string());
        let offset = quote!(::core::mem::offset_of!(Self, #member));
        if !(kind.is_exported() && attributes::is_public(&field.vis)) {
            return private(field, &name, offset);
        }
        let (ty, doc, cfg) = (&field.ty, attributes::doc(&field.attrs), attributes::named(&field.attrs, "cfg"));
        let expose = quote_spanned!(ty.span()=> <#ty as ::moonwire_plugin::__private::Field>::expose);
        quote!(#cfg #expose(description, #owner, #name, #offset, #doc))
    })
}

fn private(field: &Field, name: &str, offset: TokenStream) -> TokenStream {
    let (ty, cfg) = (&field.ty, attributes::named(&field.attrs, "cfg"));
    quote!(#cfg __sdk::FieldInfo::private(#name, (&__sdk::Probe::<#ty>::NEW).describe(description), #offset))
}
