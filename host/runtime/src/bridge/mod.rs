//! Joins Lua to thunks: checks and converts arguments, lends objects, and reads and writes fields in place.
//!
//! A call goes from the interpreter (`mw_fastcall`) through a slot of `dispatch` to a bridge of `shapes`, which is
//! `invoke` made for one shape of signature. Whatever is unusual goes on to `general`. A member access goes from the
//! interpreter to `members`.

mod buffer;
mod builtins;
mod class;
pub mod convert;
mod dispatch;
mod entries;
mod errors;
mod explain;
mod externals;
mod fields;
mod general;
mod give;
mod heritage;
mod instance;
mod invoke;
mod members;
mod migrate;
pub mod mismatch;
mod namespaces;
mod overloads;
pub mod passage;
mod realm;
mod record;
pub mod reference;
pub mod scalars;
mod shapes;
mod table;
mod take;
mod upcasts;
mod waiting;

pub use dispatch::{Dispatch, Staged};
pub use give::Giver;
pub use migrate::Moves;
pub use passage::Passage;
pub use realm::{Helpers, Realm};
pub use take::Taker;
