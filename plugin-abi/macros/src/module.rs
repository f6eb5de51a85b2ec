//! Finds what a module exports, and writes its entry point.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Data, DeriveInput, Field, Fields, Ident, ImplItem, Item, ItemImpl, ItemMod, Signature, Type, parse_quote,
};

use crate::attributes::{self, Marker, is_public};
use crate::function::Export;
use crate::layout::{self, Kind};
use crate::{operators, statics};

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
            let flavour = match kind {
                Kind::Value => quote!(value),
                _ if implements(&item.attrs, ident, "Copy", items) => quote!(copyable_object),
                _ => quote!(object),
            };
            impls.push(quote!(#cfg ::moonwire_plugin::__export!(#flavour #ident #name);));
            reserve.push(quote!(description.reserve(#name);));
            let members = members(item, *kind, items, state)?;
            describe.push(quote!(#cfg { #listed; #members }));
        } else if let (Kind::Enum, Data::Enum(data)) = (kind, &item.data) {
            let variants = data.variants.iter().map(|variant| &variant.ident);
            let cfgs = data.variants.iter().map(|variant| attributes::named(&variant.attrs, "cfg"));
            impls.push(quote!(#cfg ::moonwire_plugin::__export_enum!(#ident #name #(#cfgs #variants)*);));
            reserve.push(quote!(description.reserve(#name);));
            describe.push(quote!(#cfg { #listed; }));
        } else if *kind == Kind::State {
            let init = quote!(::core::option::Option::Some(::moonwire_plugin::__private::init_thunk::<#ident>));
            describe.push(quote!(#cfg { let name = #listed; description.state(name, #init); }));
        }
    }
    for item in items.iter() {
        match item {
            Item::Fn(function) if is_public(&function.vis) || attributes::has_marker(&function.attrs) => {
                let (signature, ident) = (&function.sig, &function.sig.ident);
                let export =
                    Export { signature, attributes: &function.attrs, owner: None, callee: quote!(self::#ident) };
                describe.push(export.describe(state)?);
            }
            Item::Const(item) if is_public(&item.vis) => {
                describe.push(constant(&item.attrs, &item.ident, &item.ty, None)?)
            }
            Item::Static(item) if is_public(&item.vis) => return Err(not_exportable(&item.ident, "a static")),
            Item::Use(item) if is_public(&item.vis) => {
                return Err(syn::Error::new_spanned(item, "a `use` cannot be exported to Lua: make it `pub(crate)`"));
            }
            Item::Mod(item) if is_public(&item.vis) => return Err(not_exportable(&item.ident, "an inner module")),
            _ => {}
        }
    }

    describe.push(operators::describe(items, &types)?);
    items.iter_mut().for_each(remove_markers);

    let (name, doc) = (module.ident.unraw().to_string(), attributes::doc(&module.attrs));
    let entry = if embedded { quote!(ENTRY) } else { quote!(__MOONWIRE_ENTRY) };
    let symbol = (!embedded).then(|| {
        quote! {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn moonwire_plugin_entry(
                host: *const ::moonwire_plugin::abi::mw_host,
            ) -> *const ::moonwire_plugin::abi::mw_module {
                unsafe {
                    ::moonwire_plugin::__private::forward_panics(host);
                    #entry(host)
                }
            }
        }
    });
    items.push(Item::Verbatim(quote! {
        #(#impls)*
        #symbol

        /// The module's entry point, for an engine that links it in.
        #[allow(unused, private_interfaces, clippy::all)]
        pub const #entry: ::moonwire_plugin::abi::mw_entry = {
            extern "C" fn entry(_: *const ::moonwire_plugin::abi::mw_host) -> *const ::moonwire_plugin::abi::mw_module {
                static DESCRIPTORS: ::moonwire_plugin::__private::Entry = ::moonwire_plugin::__private::Entry::new();
                DESCRIPTORS.get(#name, #doc, |description| { #(#reserve)* #(#describe)* })
            }
            entry
        };
    }));
    Ok(quote!(#[allow(private_interfaces)] #module))
}

fn remove_markers(item: &mut Item) {
    match item {
        Item::Fn(function) => attributes::remove_markers(&mut function.attrs),
        Item::Impl(block) => {
            for member in &mut block.items {
                if let ImplItem::Fn(function) = member {
                    attributes::remove_markers(&mut function.attrs);
                }
            }
        }
        _ => {}
    }
}

/// A constant is read through a getter, so that each read gives a copy, of the running version's value.
fn constant(attributes: &[Attribute], name: &Ident, ty: &Type, owner: Option<&Ident>) -> syn::Result<TokenStream> {
    let callee = owner.map_or(quote!((|| self::#name)), |owner| quote!((|| #owner::#name)));
    Export { signature: &parse_quote!(fn #name() -> #ty), attributes, owner, callee }.describe_as(Marker::Getter, None)
}

fn not_exportable(ident: &Ident, what: &str) -> syn::Error {
    syn::Error::new(ident.span(), format!("{what} cannot be exported to Lua: make it `pub(crate)`"))
}

/// Whether the type derives the trait, or has an `impl` of it among `items`.
fn implements(attributes: &[Attribute], ident: &Ident, name: &str, items: &[Item]) -> bool {
    let mut traits = items.iter().filter_map(|item| implementation_of(item, ident)?.trait_.as_ref()?.1.segments.last());
    attributes::lists(attributes, "derive", name) || traits.any(|implemented| implemented.ident == name)
}

/// A struct or enum that gets a `Layout` from the macro, or would if it were exported.
fn describable(item: &Item) -> Option<DeriveInput> {
    let is_unsized = |ty: &Type| {
        matches!(ty, Type::Slice(_) | Type::TraitObject(_)) || matches!(ty, Type::Path(it) if it.path.is_ident("str"))
    };
    let input: DeriveInput = match item {
        Item::Struct(item) if !item.fields.iter().any(|field| is_unsized(&field.ty)) => item.clone().into(),
        Item::Enum(item) => item.clone().into(),
        _ => return None,
    };
    (input.generics.lifetimes().next().is_none() && !attributes::lists(&input.attrs, "derive", "Layout"))
        .then_some(input)
}

/// Gives a `Layout` to the types of an inner module, at any depth.
fn describe_inner(module: &mut ItemMod) -> syn::Result<()> {
    let Some((_, items)) = &mut module.content else { return Ok(()) };
    items.iter_mut().try_for_each(|item| if let Item::Mod(inner) = item { describe_inner(inner) } else { Ok(()) })?;
    let impls =
        items.iter().filter_map(describable).map(|input| layout::implement(&input, Kind::Internal).map(Item::Verbatim));
    let impls = impls.collect::<syn::Result<Vec<_>>>()?;
    items.extend(impls);
    Ok(())
}

/// The module's structs and enums, each with what it is to the host.
fn classify(items: &mut [Item]) -> syn::Result<Vec<(DeriveInput, Kind)>> {
    let mut types = Vec::new();
    for index in 0..items.len() {
        let is_state = match &mut items[index] {
            Item::Struct(item) => attributes::take_state(&mut item.attrs)?,
            Item::Mod(inner) => describe_inner(inner).map(|()| false)?,
            _ => false,
        };
        types.extend(match &items[index] {
            Item::Struct(item) if is_state => Some((item.clone().into(), Kind::State)),
            Item::Struct(item) if is_public(&item.vis) => {
                let is_plain =
                    attributes::lists(&item.attrs, "repr", "C") && implements(&item.attrs, &item.ident, "Copy", items);
                Some((item.clone().into(), if is_plain { Kind::Value } else { Kind::Object }))
            }
            Item::Enum(item) if is_public(&item.vis) => Some((item.clone().into(), Kind::Enum)),
            other => describable(other).map(|input| (input, Kind::Internal)),
        });
    }
    Ok(types)
}

/// Statements that list the constructor, methods and static functions of an exported struct.
fn members(item: &DeriveInput, kind: Kind, items: &[Item], state: Option<&Ident>) -> syn::Result<TokenStream> {
    let ident = &item.ident;
    let (mut listed, mut has_new) = (TokenStream::new(), false);
    let fields = if let Data::Struct(data) = &item.data { &data.fields } else { &Fields::Unit };
    for block in items.iter().filter_map(|item| implementation_of(item, ident)).filter(|block| block.trait_.is_none()) {
        let cfg = attributes::named(&block.attrs, "cfg");
        for member in &block.items {
            match member {
                ImplItem::Fn(function) if is_public(&function.vis) || attributes::has_marker(&function.attrs) => {
                    let (signature, name) = (&function.sig, &function.sig.ident);
                    has_new |= name == "new";
                    let is_plain = matches!(attributes::marker(&function.attrs)?, Marker::Plain);
                    if is_plain
                        && fields.iter().any(|field| is_public(&field.vis) && field.ident.as_ref() == Some(name))
                    {
                        return Err(syn::Error::new(
                            name.span(),
                            "in Lua a field and a method cannot share a name: make one `pub(crate)`",
                        ));
                    }
                    let callee = quote!(#ident::#name);
                    let export = Export { signature, attributes: &function.attrs, owner: Some(ident), callee };
                    let described = export.describe(state)?;
                    listed.extend(quote!(#cfg #described));
                }
                ImplItem::Const(item) if is_public(&item.vis) => {
                    let described = constant(&item.attrs, &item.ident, &item.ty, Some(ident))?;
                    listed.extend(quote!(#cfg #described));
                }
                _ => {}
            }
        }
    }
    let has_default = implements(&item.attrs, ident, "Default", items);
    if let Some((signature, callee)) = implied_constructor(ident, fields, kind, has_default).filter(|_| !has_new) {
        listed.extend(Export { signature: &signature, attributes: &[], owner: Some(ident), callee }.describe(state)?);
    }
    Ok(listed)
}

fn implementation_of<'a>(item: &'a Item, ident: &Ident) -> Option<&'a ItemImpl> {
    let Item::Impl(block) = item else { return None };
    matches!(&*block.self_ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == *ident))
        .then_some(block)
}

/// The constructor of a struct that has no `new`.
fn implied_constructor(
    ident: &Ident,
    fields: &Fields,
    kind: Kind,
    has_default: bool,
) -> Option<(Signature, TokenStream)> {
    if has_default {
        return Some((parse_quote!(fn new() -> Self), quote!(<#ident as ::core::default::Default>::default)));
    }
    let name = |(index, field): (usize, &Field)| field.ident.clone().unwrap_or_else(|| format_ident!("field{index}"));
    let names: Vec<_> = fields.iter().enumerate().map(name).collect();
    let (members, types) = (fields.members(), fields.iter().map(|field| &field.ty));
    let is_settable = |field: &Field| is_public(&field.vis) && attributes::named(&field.attrs, "cfg").is_empty();
    (kind == Kind::Value && fields.iter().all(is_settable)).then(|| {
        (parse_quote!(fn new(#(#names: #types),*) -> Self), quote!((|#(#names),*| #ident { #(#members: #names),* })))
    })
}
