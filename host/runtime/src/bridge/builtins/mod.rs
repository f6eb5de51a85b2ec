//! The native functions that belong to no plugin: metamethods, and those of the table `moonwire`.

mod lifetime;
mod tables;

use moonwire_vm::{Frame, Gate, Outcome, Slot, Thread};

use super::realm::Realm;
use super::{members, waiting};

type Body = fn(Frame, &Realm) -> Outcome;

/// Under the names that `native.lua` gets them by.
pub const BUILTINS: [(&str, Body); 12] = [
    ("__index", members::index),
    ("__newindex", members::new_index),
    ("__gc", lifetime::finalize),
    ("destroy", lifetime::destroy),
    ("is_alive", lifetime::is_alive),
    ("end_objects", lifetime::end_objects),
    ("buffer", tables::new_buffer),
    ("buffer_index", tables::buffer_index),
    ("buffer_new_index", tables::buffer_new_index),
    ("buffer_length", tables::buffer_length),
    ("to_table", tables::to_table),
    ("collect", waiting::collect),
];

/// The record behind one of them.
#[repr(C)]
pub struct Builtin {
    gate: Gate,
    body: Body,
    realm: *const Realm,
}

impl Builtin {
    /// # Safety
    /// `realm` outlives its calls.
    pub unsafe fn new(body: Body, realm: *const Realm) -> Self {
        unsafe extern "C" fn bridge(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
            // SAFETY: these are a bridge's parameters, and the gate is a builtin's.
            unsafe {
                let builtin = &*gate.cast::<Builtin>();
                (builtin.body)(Frame::new(thread, args, end), &*builtin.realm)
            }
        }
        Self { gate: Gate { bridge }, body, realm }
    }
}
