//! Finds what a module exports, and writes its entry point.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{DeriveInput, Fields, Ident, ImplItem, Item, ItemImpl, ItemMod, Signature, Type, parse_quote};

use crate::attributes::{self, is_public};
use crate::function::Export;
use crate::layout::{self, Kind};
use crate::statics;

pub fn expand(mut module: ItemMod, embedded: bool) -> syn::Result<TokenStream> {
    statics::check(&module)?;
    let Some((_, items)) = &mut module.content else {
        return Err(syn::Error::new_spanned(&module, "write the module's items here, between braces"));
    };
    let types = classify(items)?;
    let mut states = types.iter().filter(|(_, kind)| *kind == Kind::State).map(|(item, _)| &item.ident);
    let state = states.next();
    if let Some(second) = states.next() {
        return Err(syn::Error::new(second.span(), "a module has one state struct: make this a field of the first"));
    }

    let (mut impls, mut reserve, mut describe) = (Vec::new(), Vec::new(), Vec::new());
    for (item, kind) in &types {
        let (ident, name, cfg) = (&item.ident, item.ident.unraw().to_string(), attributes::named(&item.attrs, "cfg"));
        let listed = quote!(<#ident as ::moonwire_plugin::Layout>::describe(description));
        impls.push(layout::implement(item, *kind)?);
        if kind.is_exported() {
            let flavour = if *kind == Kind::Value { quote!(value) } else { quote!(object) };
            impls.push(quote!(#cfg ::moonwire_plugin::__export!(#flavour #ident #name);));
            reserve.push(quote!(description.reserve(#name);));
            let members = members(item, *kind, items, state)?;
            describe.push(quote!(#cfg { #listed; #members }));
        } else if *kind == Kind::State {
            let init = quote!(::core::option::Option::Some(::moonwire_plugin::__private::init_thunk::<#ident>));
            describe.push(quote!(#cfg { let name = #listed; description.state(name, #init); }));
        }
    }
    for item in items.iter() {
        match item {
            Item::Fn(function) if is_public(&function.vis) => {
                let (signature, ident) = (&function.sig, &function.sig.ident);
                let export =
                    Export { signature, attributes: &function.attrs, owner: None, callee: quote!(self::#ident) };
                describe.push(export.describe(state)?);
            }
            Item::Const(item) if is_public(&item.vis) => return Err(not_exportable(&item.ident, "a constant")),
            Item::Static(item) if is_public(&item.vis) => return Err(not_exportable(&item.ident, "a static")),
            Item::Enum(item) if is_public(&item.vis) => return Err(not_exportable(&item.ident, "an enum")),
            Item::Mod(item) if is_public(&item.vis) => return Err(not_exportable(&item.ident, "an inner module")),
            _ => {}
        }
    }

    let (name, doc) = (module.ident.unraw().to_string(), attributes::doc(&module.attrs));
    let symbol = (!embedded).then(|| {
        quote! {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn moonwire_plugin_entry(
                host: *const ::moonwire_plugin::abi::mw_host,
            ) -> *const ::moonwire_plugin::abi::mw_module {
                unsafe {
                    ::moonwire_plugin::__private::forward_panics(host);
                    ENTRY(host)
                }
            }
        }
    });
    items.push(Item::Verbatim(quote! {
        #(#impls)*
        #symbol

        /// The module's entry point, for an engine that links it in.
        #[allow(unused, private_interfaces, clippy::all)]
        pub const ENTRY: ::moonwire_plugin::abi::mw_entry = {
            extern "C" fn entry(_: *const ::moonwire_plugin::abi::mw_host) -> *const ::moonwire_plugin::abi::mw_module {
                static DESCRIPTORS: ::moonwire_plugin::__private::Entry = ::moonwire_plugin::__private::Entry::new();
                DESCRIPTORS.get(#name, #doc, |description| { #(#reserve)* #(#describe)* })
            }
            entry
        };
    }));
    Ok(quote!(#[allow(private_interfaces)] #module))
}

fn not_exportable(ident: &Ident, what: &str) -> syn::Error {
    syn::Error::new(ident.span(), format!("{what} cannot be exported to Lua: make it `pub(crate)`"))
}

/// The module's structs and enums, each with what it is to the host.
fn classify(items: &mut [Item]) -> syn::Result<Vec<(DeriveInput, Kind)>> {
    let mut types = Vec::new();
    for item in items {
        let (input, kind): (DeriveInput, _) = match item {
            Item::Struct(item) => {
                let plain =
                    attributes::lists(&item.attrs, "repr", "C") && attributes::lists(&item.attrs, "derive", "Copy");
                let kind = match (attributes::take_state(&mut item.attrs)?, is_public(&item.vis)) {
                    (true, _) => Kind::State,
                    (false, true) if plain => Kind::Value,
                    (false, true) => Kind::Object,
                    (false, false) => Kind::Internal,
                };
                (item.clone().into(), kind)
            }
            Item::Enum(item) => (item.clone().into(), Kind::Internal),
            _ => continue,
        };
        let left_alone = !input.generics.params.is_empty() || attributes::lists(&input.attrs, "derive", "Layout");
        if !(kind == Kind::Internal && left_alone) {
            types.push((input, kind));
        }
    }
    Ok(types)
}

/// Statements that list the constructor, methods and static functions of an exported struct.
fn members(item: &DeriveInput, kind: Kind, items: &[Item], state: Option<&Ident>) -> syn::Result<TokenStream> {
    let ident = &item.ident;
    let (mut listed, mut has_new) = (TokenStream::new(), false);
    let mut has_default = attributes::lists(&item.attrs, "derive", "Default");
    for block in items.iter().filter_map(|item| implementation_of(item, ident)) {
        if let Some((_, name, _)) = &block.trait_ {
            has_default |= name.segments.last().is_some_and(|name| name.ident == "Default");
            continue;
        }
        let cfg = attributes::named(&block.attrs, "cfg");
        for member in &block.items {
            match member {
                ImplItem::Fn(function) if is_public(&function.vis) => {
                    let (signature, name) = (&function.sig, &function.sig.ident);
                    has_new |= name == "new";
                    let callee = quote!(#ident::#name);
                    let export = Export { signature, attributes: &function.attrs, owner: Some(ident), callee };
                    let described = export.describe(state)?;
                    listed.extend(quote!(#cfg #described));
                }
                ImplItem::Const(item) if is_public(&item.vis) => return Err(not_exportable(&item.ident, "a constant")),
                _ => {}
            }
        }
    }
    if let Some((signature, callee)) = implied_constructor(item, kind, has_default).filter(|_| !has_new) {
        listed.extend(Export { signature: &signature, attributes: &[], owner: Some(ident), callee }.describe(state)?);
    }
    Ok(listed)
}

fn implementation_of<'a>(item: &'a Item, ident: &Ident) -> Option<&'a ItemImpl> {
    let Item::Impl(block) = item else { return None };
    matches!(&*block.self_ty, Type::Path(ty) if ty.path.is_ident(ident)).then_some(block)
}

/// The constructor of a struct that has no `new`.
fn implied_constructor(item: &DeriveInput, kind: Kind, has_default: bool) -> Option<(Signature, TokenStream)> {
    let ident = &item.ident;
    if has_default {
        return Some((parse_quote!(fn new() -> Self), quote!(<#ident as ::core::default::Default>::default)));
    }
    let syn::Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) = &item.data else { return None };
    let (names, types): (Vec<_>, Vec<_>) = fields.named.iter().map(|field| (&field.ident, &field.ty)).unzip();
    (kind == Kind::Value && fields.named.iter().all(|field| is_public(&field.vis)))
        .then(|| (parse_quote!(fn new(#(#names: #types),*) -> Self), quote!((|#(#names),*| #ident { #(#names),* }))))
}
