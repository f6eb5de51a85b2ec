//! All that the author of a Moonwire plugin needs.
//!
//! Build a `cdylib` with one [`module`] in it. Whatever is `pub` there is exported to Lua.
//!
//! ```
//! #[moonwire_plugin::module]
//! mod counter {
//!     #[derive(Default)]
//!     #[moonwire(state)] // kept by the host across reloads
//!     struct Totals { sum: i64 }
//!
//!     pub fn add(totals: &mut Totals, amount: i64) -> i64 {
//!         totals.sum += amount;
//!         totals.sum
//!     }
//! }
//! # fn main() {}
//! ```
//!
//! What a function borrows, it cannot keep past the call, however the type is spelled:
//!
//! ```compile_fail
//! #[moonwire_plugin::module]
//! mod keeper {
//!     type Forever = &'static str;
//!     pub fn keep(_text: Forever) {}
//! }
//! # fn main() {}
//! ```

pub mod abi;
mod arrays;
mod describe;
mod enums;
mod export;
mod field;
mod layout;
mod marshal;
mod thunk;

pub use enums::Flags;
pub use layout::Layout;
pub use moonwire_plugin_macros::{Layout, module};

/// The text of `moonwire_plugin.h`, for tools that build C plugins.
pub const C_HEADER: &str = include_str!("../include/moonwire_plugin.h");

/// What the macros' output refers to. Not for direct use.
#[doc(hidden)]
pub mod __private {
    pub use crate::arrays::Element;
    pub use crate::describe::{Description, Entry, FieldInfo, Icall, Signature};
    pub use crate::enums::Enumeration;
    pub use crate::export::WriteBack;
    pub use crate::field::{Field, Indirect, expose_indirect};
    pub use crate::layout::{COMPILER, Known, Probe, Unknown};
    pub use crate::marshal::{Param, Reply, Return};
    pub use crate::thunk::{drop_thunk, forward_panics, guard, init_thunk};
}
