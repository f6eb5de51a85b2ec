//! The macros of `moonwire-plugin`. Use them through that crate.

mod attributes;
mod function;
mod layout;
mod module;
mod operators;
mod statics;

use proc_macro::TokenStream;
use syn::{DeriveInput, Ident, ItemMod, parse_macro_input};

/// Exports whatever is `pub` in a module to Lua, under the module's name.
///
/// - A `#[repr(C)]` struct that is `Copy` is a value. Any other struct is an object.
/// - `new` is a struct's constructor. Without one, a derived `Default` is, or else a value's fields in order.
/// - A struct marked `#[moonwire(state)]` is kept by the host, and passed to functions that take a reference to it.
/// - An `Err` or a panic becomes a Lua error.
///
/// `#[module(embedded)]` exports no symbol, for a module inside the engine: pass its `ENTRY` to the runtime.
#[proc_macro_attribute]
pub fn module(options: TokenStream, item: TokenStream) -> TokenStream {
    let option = parse_macro_input!(options as Option<Ident>);
    let item = parse_macro_input!(item as ItemMod);
    let expanded = match option {
        Some(word) if word != "embedded" => Err(syn::Error::new(word.span(), "the only option is `embedded`")),
        option => module::expand(item, option.is_some()),
    };
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Describes a struct or enum from outside the module, so that a field of that type survives a reload.
#[proc_macro_derive(Layout)]
pub fn derive_layout(item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as DeriveInput);
    layout::implement(&item, layout::Kind::Internal).unwrap_or_else(syn::Error::into_compile_error).into()
}
