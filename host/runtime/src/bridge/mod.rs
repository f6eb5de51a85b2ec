//! Joins Lua to thunks: checks and converts arguments, lends objects, and reads and writes fields in place.
//!
//! A call goes from the interpreter (`mw_fastcall`) through a slot of `dispatch` to a bridge of `shapes`, which is
//! `invoke` made for one shape of signature. A member access goes from the interpreter to `members`.

mod arrays;
mod class;
pub mod convert;
mod dispatch;
mod entries;
mod explain;
mod fields;
mod invoke;
mod members;
mod overloads;
mod record;
mod shapes;
mod table;

pub use dispatch::Dispatch;
