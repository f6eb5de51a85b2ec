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
mod describe;
mod entry;
mod field;
mod form;
mod layout;
mod lua;
mod marshal;
mod signature;
mod thunk;

pub use layout::Layout;
pub use lua::{Arguments, Error, Finisher, Function, Host, Owned, Pending, Ref, RefMut, Results, Shared, Table, Value};
pub use marshal::{Buffer, Flags, FromLua, Object, Out, Variadic};
pub use moonwire_plugin_macros::{Layout, module, part};

/// The text of `moonwire_plugin.h`, for tools that build C plugins.
pub const C_HEADER: &str = include_str!("../include/moonwire_plugin.h");

/// Makes a module the plugin that this library is: `export!(physics::physics::ENTRY)`. [`module`] does this itself,
/// unless it is `embedded`. With the feature `static` it does nothing, so that an engine can link any number of plugins.
#[macro_export]
#[cfg(not(feature = "static"))]
macro_rules! export {
    ($entry:path) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn moonwire_plugin_entry(host: *const $crate::abi::mw_host) -> *const $crate::abi::mw_module {
            unsafe {
                $crate::__private::forward_panics(host);
                $entry(host)
            }
        }
    };
}

/// Does nothing, because the feature `static` is on.
#[macro_export]
#[cfg(feature = "static")]
macro_rules! export {
    ($entry:path) => {};
}

/// What the macros' output and the host refer to. Not for direct use.
#[doc(hidden)]
pub mod __private {
    pub use crate::describe::{Description, FieldInfo, Icall, ParamInfo, TypeInfo};
    pub use crate::entry::Entry;
    pub use crate::field::{Accessors, Field, Indirect, enum_accessors};
    pub use crate::form::{BASIC_NAMES, Form, Named};
    pub use crate::layout::{
        COMPILER, Composite, Fill, HasDefault, Known, NoDefault, Parts, Probe, Unknown, composite, field_type, lend,
        versioned,
    };
    pub use crate::lua::exchange;
    pub use crate::marshal::{Class, Enumeration, Item, Luggage, Param, Reply, Return, Source, WriteBack};
    pub use crate::thunk::{forward_panics, guard, init_thunk};
}
