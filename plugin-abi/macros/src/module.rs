//! Finds what a module exports, and writes the two functions that describe it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Data, Field, Ident, ImplItem, Item, ItemImpl, ItemMod, ItemUse, Signature, Type, UseTree, parse_quote,
};

use crate::attributes::{self, is_public};
use crate::function::{Export, Owner, Role};
use crate::types::{self, Declared, Kind, Place};
use crate::{layout, migration, operators};

/// The code for one module, without that for its inner ones.
#[derive(Default)]
struct Output {
    items: TokenStream,
    /// Keeps names for what is exported, before any hidden type can take them.
    reserve: TokenStream,
    describe: TokenStream,
}

impl Output {
    /// Takes in the part or the inner module at `path`.
    fn include(&mut self, attributes: &[Attribute], path: TokenStream) {
        let cfg = attributes::named(attributes, "cfg");
        self.reserve.extend(quote!(#cfg #path::__moonwire_reserve(description);));
        self.describe.extend(quote!(#cfg #path::__moonwire_describe(description);));
    }
}

pub fn export(module: &mut ItemMod, place: &Place) -> syn::Result<()> {
    if module.content.is_none() {
        return Err(syn::Error::new_spanned(&module, "write the module's items here, between braces"));
    }
    walk(module, Some(place), &[])
}

/// `place` is given if the module is exported. `outer` has the types of the modules around it.
fn walk(module: &mut ItemMod, place: Option<&Place>, outer: &[Declared]) -> syn::Result<()> {
    let Some((_, items)) = &mut module.content else { return Ok(()) };
    let types = items
        .iter()
        .filter_map(|item| Declared::of(item, items, place).transpose())
        .collect::<syn::Result<Vec<_>>>()?;
    if let Some(second) = types.iter().filter(|ty| ty.kind == Kind::State).nth(1) {
        return Err(syn::Error::new(
            second.item.ident.span(),
            "a module has one state struct: make this a field of the first",
        ));
    }
    let (mut output, visible) = (Output::default(), [&types[..], outer].concat());
    for ty in &types {
        declare(ty, items, &mut output)?;
    }
    for item in items.iter() {
        if let Item::Impl(block) = item {
            members(block, items, &visible, place.is_some(), &mut output)?;
        } else if let Some(place) = place {
            function(item, place, &mut output)?;
        }
    }
    if let Some(Place { namespace, .. }) = place {
        output.reserve.extend(quote!(description.namespace(#namespace);));
        output.describe.extend(operators::describe(items, &types, &visible)?);
    }
    for item in items.iter_mut() {
        if let Item::Mod(inner @ ItemMod { content: Some(_), .. }) = item {
            let place = place.filter(|_| is_public(&inner.vis));
            walk(
                inner,
                place.map(|place| Place { namespace: place.name(&inner.ident), ..place.clone() }).as_ref(),
                &visible,
            )?;
            let ident = &inner.ident;
            output.include(&inner.attrs, quote!(self::#ident));
        }
    }
    let Output { items: more, reserve, describe } = output;
    items.push(Item::Verbatim(quote! {
        #more

        #[doc(hidden)]
        #[allow(unused)]
        pub fn __moonwire_reserve(description: &mut ::moonwire_plugin::__private::Description) { #reserve }

        #[doc(hidden)]
        #[allow(unused, clippy::all)]
        pub fn __moonwire_describe(description: &mut ::moonwire_plugin::__private::Description) {
            use ::moonwire_plugin::{__private as __sdk, abi as __abi};
            #describe
        }
    }));
    Ok(())
}

fn declare(ty: &Declared, items: &[Item], output: &mut Output) -> syn::Result<()> {
    let (Declared { item, kind, name, .. }, named, cfg) = (ty, ty.named(), ty.cfg());
    let (ident, layout) = (&item.ident, layout::implement(ty)?);
    let cfgs = |attributes| attributes::named(attributes, "cfg");
    let mut describer = quote!(<#ident as ::moonwire_plugin::Layout>::describe);
    output.items.extend(layout);
    if item.generics.params.is_empty() {
        output.describe.extend(quote!(#cfg #describer(description);));
    }
    let export = match (kind, &item.data) {
        (Kind::Internal, _) => return Ok(()),
        (_, Data::Enum(data)) => {
            let (cfgs, variants): (Vec<_>, Vec<_>) =
                data.variants.iter().map(|it| (cfgs(&it.attrs), &it.ident)).unzip();
            let is_padded = attributes::lists(&item.attrs, "repr", "align");
            quote!(__export_enum!(#ident #named #is_padded #(#cfgs #variants)*))
        }
        (Kind::Record, _) => {
            describer = layout::record(ty);
            let (cfgs, fields): (Vec<_>, Vec<_>) = ty.fields().iter().map(|it| (cfgs(&it.attrs), &it.ident)).unzip();
            quote!(__export!(record #ident #named #(#cfgs #fields)*))
        }
        (Kind::State, _) => {
            output.describe.extend(quote!(#cfg { let name = #named.0(description); description.state(name, Some(__sdk::init_thunk::<#ident>)); }));
            quote!(__export!(state #ident #named))
        }
        (Kind::Value, _) => quote!(__export!(value #ident #named)),
        _ if ty.implements("Copy", items) => quote!(__export!(copyable_object #ident #named)),
        _ => quote!(__export!(object #ident #named)),
    };
    output.items.extend(quote! {
        #cfg
        #[allow(non_upper_case_globals)]
        static #named: ::moonwire_plugin::__private::Named = ::moonwire_plugin::__private::Named(#describer);
        #cfg ::moonwire_plugin::#export;
    });
    if *kind != Kind::State {
        output.reserve.extend(quote!(description.reserve(#name);));
        output.describe.extend(quote!(#cfg #named.0(description);));
    }
    if let Some((signature, callee)) = implied_constructor(ty, items) {
        let export = Export {
            signature: &signature,
            attributes: &item.attrs,
            owner: Owner::Class(&parse_quote!(#ident)),
            callee,
        };
        output.describe.extend(export.describe_as(Role::ImpliedConstructor, false)?);
    }
    Ok(())
}

/// Exports an item of a module that is no type and no `impl`.
fn function(item: &Item, place: &Place, output: &mut Output) -> syn::Result<()> {
    let owner = Owner::Namespace(&place.namespace);
    match item {
        Item::Fn(function) if is_public(&function.vis) || attributes::has_marker(&function.attrs) => {
            let (signature, ident) = (&function.sig, &function.sig.ident);
            let export = Export { signature, attributes: &function.attrs, owner, callee: quote!(self::#ident) };
            output.describe.extend(export.describe()?);
        }
        Item::Const(item) if is_public(&item.vis) => {
            output.describe.extend(constant(&item.attrs, &item.ident, &item.ty, owner)?)
        }
        Item::Static(item) if is_public(&item.vis) => {
            return Err(syn::Error::new(item.ident.span(), "a static cannot be exported to Lua: make it `pub(crate)`"));
        }
        Item::Use(item) if is_public(&item.vis) => output.include(&item.attrs, part_path(item)?),
        _ => {}
    }
    Ok(())
}

/// `a::b`, of `pub use a::b::*`.
fn part_path(item: &ItemUse) -> syn::Result<TokenStream> {
    let (mut segments, mut tree, root) = (Vec::new(), &item.tree, item.leading_colon);
    while let UseTree::Path(path) = tree {
        segments.push(&path.ident);
        tree = &path.tree;
    }
    match tree {
        UseTree::Glob(_) => Ok(quote!(#root #(#segments)::*)),
        _ => Err(syn::Error::new_spanned(
            item,
            "only all of a `#[part]` can be exported so, as `pub use the_part::*`: make this `pub(crate)`",
        )),
    }
}

/// Exports the functions and constants of an `impl`. Its type may be declared in another part.
fn members(
    block: &ItemImpl,
    items: &[Item],
    visible: &[Declared],
    is_exported: bool,
    output: &mut Output,
) -> syn::Result<()> {
    let Some(ident) = types::subject(block).filter(|_| block.trait_.is_none()) else { return Ok(()) };
    let declared = visible.iter().find(|ty| ty.item.ident == *ident);
    let is_here = |item: &Item| {
        matches!(item, Item::Struct(it) if it.ident == *ident) || matches!(item, Item::Enum(it) if it.ident == *ident)
    };
    let is_class = is_exported && declared.map_or(!items.iter().any(is_here), |ty| ty.kind.is_class());
    let (cfg, ty) = (attributes::named(&block.attrs, "cfg"), &*block.self_ty);
    for member in &block.items {
        let described = match member {
            ImplItem::Fn(function)
                if (is_class && is_public(&function.vis)) || attributes::has_marker(&function.attrs) =>
            {
                let (signature, name) = (&function.sig, &function.sig.ident);
                let export = Export {
                    signature,
                    attributes: &function.attrs,
                    owner: Owner::Class(ty),
                    callee: quote!(<#ty>::#name),
                };
                let is_field = |field: &Field| is_public(&field.vis) && field.ident.as_ref() == Some(name);
                match export.role()?.0 {
                    Role::Migrate(field) => migration::describe(&export, ty, &field)?,
                    Role::Named(own)
                        if name.unraw() == own && declared.is_some_and(|ty| ty.fields().iter().any(is_field)) =>
                    {
                        return Err(syn::Error::new(
                            name.span(),
                            "in Lua a field and a method cannot share a name: make one `pub(crate)`",
                        ));
                    }
                    _ => export.describe()?,
                }
            }
            ImplItem::Const(item) if is_class && is_public(&item.vis) => {
                constant(&item.attrs, &item.ident, &item.ty, Owner::Class(ty))?
            }
            _ => continue,
        };
        output.describe.extend(quote!(#cfg { #described }));
    }
    Ok(())
}

/// A constant is read through a getter, so that each read gives a copy, of the running version's value.
fn constant(attributes: &[Attribute], name: &Ident, ty: &Type, owner: Owner) -> syn::Result<TokenStream> {
    let callee = if let Owner::Class(owner) = owner { quote!((|| <#owner>::#name)) } else { quote!((|| self::#name)) };
    Export { signature: &parse_quote!(fn #name() -> #ty), attributes, owner, callee }.describe_as(Role::Getter, false)
}

/// The constructor of a class, if it turns out to have no other.
fn implied_constructor(ty: &Declared, items: &[Item]) -> Option<(Signature, TokenStream)> {
    let (ident, fields) = (&ty.item.ident, ty.fields());
    if ty.kind.is_class() && ty.implements("Default", items) {
        return Some((parse_quote!(fn new() -> Self), quote!(<#ident as ::core::default::Default>::default)));
    }
    let name = |(index, field): (usize, &Field)| field.ident.clone().unwrap_or_else(|| format_ident!("field{index}"));
    let names: Vec<_> = fields.iter().enumerate().map(name).collect();
    let (members, types) = (fields.members(), fields.iter().map(|field| &field.ty));
    let is_settable = |field: &Field| is_public(&field.vis) && attributes::named(&field.attrs, "cfg").is_empty();
    (ty.kind == Kind::Value && fields.iter().all(is_settable)).then(|| {
        (parse_quote!(fn new(#(#names: #types),*) -> Self), quote!((|#(#names),*| #ident { #(#members: #names),* })))
    })
}
