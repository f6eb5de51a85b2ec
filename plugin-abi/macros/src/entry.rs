//! Writes a module's entry point, and what a part gives its module.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Item, ItemMod};

use crate::attributes::{self, Markers, RemoveMarkers};
use crate::module::export;
use crate::types::Place;
use crate::{released, statics};

/// Gives `item` the functions that describe it, and `more`.
fn expand(mut item: ItemMod, place: &Place, more: TokenStream) -> syn::Result<TokenStream> {
    statics::check(&item)?;
    export(&mut item, place)?;
    RemoveMarkers.visit_item_mod_mut(&mut item);
    item.content.iter_mut().for_each(|(_, items)| items.push(Item::Verbatim(more.clone())));
    Ok(quote!(#[allow(private_interfaces)] #item))
}

pub fn module(options: TokenStream, item: ItemMod) -> syn::Result<TokenStream> {
    let options = Markers::parse(options, "a module", &["embedded", "name = \"..\""])?;
    let home = options.text("name").unwrap_or_else(|| item.ident.unraw().to_string());
    let (doc, (crates, stamps)) =
        (attributes::doc(&item.attrs), released::crates().into_iter().unzip::<_, _, Vec<_>, Vec<_>>());
    let symbol = (!options.has("embedded")).then(|| quote!(::moonwire_plugin::export!(ENTRY);));
    let entry = quote! {
        #symbol

        /// The module's entry point, for an engine that links it in.
        #[allow(unused)]
        pub const ENTRY: ::moonwire_plugin::abi::mw_entry = {
            use ::moonwire_plugin::{__private as sdk, abi};
            unsafe extern "C" fn entry(host: *const abi::mw_host) -> *const abi::mw_module {
                static DESCRIPTORS: sdk::Entry = sdk::Entry::new();
                let describe = |description: &mut sdk::Description| {
                    __moonwire_reserve(description);
                    __moonwire_describe(description);
                };
                unsafe { DESCRIPTORS.get(host, (#home, #doc), &[#((#crates, #stamps)),*], describe) }
            }
            entry
        };
    };
    expand(item, &Place { home, namespace: String::new() }, entry)
}

pub fn part(options: TokenStream, item: ItemMod) -> syn::Result<TokenStream> {
    let options = Markers::parse(options, "a part", &["of = \"..\"", "namespace = \"..\""])?;
    let home = options
        .text("of")
        .ok_or_else(|| syn::Error::new(Span::call_site(), "name its module: `#[part(of = \"world\")]`"))?;
    expand(item, &Place { home, namespace: options.text("namespace").unwrap_or_default() }, quote!())
}
