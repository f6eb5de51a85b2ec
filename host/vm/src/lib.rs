//! Lua 5.4 with Moonwire's hooks. The only crate that knows Lua's internals.
//!
//! - [`Vm`] owns a state and has the one protected call. mlua, through [`Vm::lua`], does cold work on values.
//! - [`Frame`], [`Slot`] and [`Native`] are what a bridge and the member hooks work with.
//! - [`Body`] is a function's prototype, which script reload points at its successor.

mod body;
mod call;
mod frame;
mod heap;
mod pool;
mod slot;
mod stack;
mod state;
mod sys;
mod table;

pub use body::{Body, Variable};
pub use call::{Callee, Pusher, ScriptError};
pub use frame::{Access, Bridge, Frame, Gate, GateSlot, MemberHook, Outcome, Thread};
pub use heap::HeapMark;
pub use slot::{Anchored, Native, Number, Slot, Str};
pub use stack::{Entrance, Height};
pub use state::{Vm, check_syntax};
pub use table::Table;

/// Whether this is the build that collects and moves the stack at every chance. Tests do fewer rounds on it.
pub const TORTURE: bool = cfg!(feature = "torture");
