//! The macros of `moonwire-plugin`. Use them through that crate.

mod attributes;
mod entry;
mod function;
mod layout;
mod migration;
mod module;
mod operators;
mod released;
mod statics;
mod types;

use proc_macro::TokenStream;
use syn::{DeriveInput, ItemMod, parse_macro_input};

/// Exports whatever is `pub` in a module to Lua, under the module's name.
///
/// - A `#[repr(C)]` struct that is `Copy` is a value. Any other struct is an object. A `pub mod` is a namespace.
/// - `new` is a struct's constructor. Without one, `Default` is, or else a value's fields in order.
/// - A struct marked `#[moonwire(state)]` is kept by the host, and passed to functions that take a reference to it.
/// - An `Err` or a panic becomes a Lua error.
///
/// `name = "Engine.Math"` gives it another name. `embedded` exports no symbol, for a module inside the engine or in a
/// crate that plugins share. Either way the module gets a constant `ENTRY`, which a runtime can register.
#[proc_macro_attribute]
pub fn module(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as ItemMod);
    entry::module(options.into(), item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Marks more of a [`module`](macro@module), in another file: `#[part(of = "world")]`, with an optional
/// `namespace = "physics"`. The module takes it in with `pub use path::to::the_part::*;`.
#[proc_macro_attribute]
pub fn part(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as ItemMod);
    entry::part(options.into(), item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Describes a struct or enum from outside the module, so that a field of that type survives a reload.
#[proc_macro_derive(Layout, attributes(moonwire))]
pub fn derive_layout(item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as DeriveInput);
    layout::implement(&types::Declared::hidden(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}
