//! What a type with a known layout has.

use crate::describe::Description;

/// The compiler that built this plugin.
pub const COMPILER: &str = env!("MOONWIRE_RUSTC");
/// What the layout of the SDK's own types follows from.
pub(super) const SDK: &str = concat!("moonwire-plugin ", env!("CARGO_PKG_VERSION"), ", ", env!("MOONWIRE_RUSTC"));

/// A type whose layout the host can compare between two versions of a plugin, and migrate.
///
/// Scalars, standard containers and the structs and enums inside a [`module`](crate::module) have it. Derive it
/// for your types elsewhere.
///
/// # Safety
/// Two builds that give the same description must be able to use each other's values.
pub unsafe trait Layout: Sized + 'static {
    /// Lists the type and all that it contains, and returns its name.
    #[doc(hidden)]
    fn describe(description: &mut Description) -> String;

    /// Takes a struct apart: moves one field to `to`, and drops the others.
    ///
    /// # Safety
    /// `to` has room for that field, and `whole` is not used again.
    #[doc(hidden)]
    unsafe fn keep_field(_whole: *const Self, _name: &[u8], _to: *mut u8) {}
}
