//! Turns argument slots into Rust values, and Rust values into result slots.

mod enums;
mod lists;
mod reply;
mod scalars;
mod structs;
mod traits;
mod wrappers;

pub use enums::{Enumeration, Flags};
pub use lists::{Buffer, Item, Variadic};
pub use reply::{Luggage, Reply};
pub use structs::{Class, Object, WriteBack};
pub use traits::{FromLua, Param, Return, Source};
pub use wrappers::Out;
