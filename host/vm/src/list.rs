//! Lua tables as lists: read and filled raw, with no Lua code run and no error raised.

use std::ffi::c_void;
use std::marker::PhantomData;

use crate::frame::Thread;
use crate::slot::{Anchored, Slot};
use crate::sys::{self, Payload, TValue};

/// A table that is alive for `'a`.
#[derive(Clone, Copy)]
pub struct List<'a>(*mut c_void, PhantomData<&'a Slot>);

impl Slot {
    /// The value, if it is a table.
    #[inline(always)]
    pub fn list(&self) -> Option<List<'_>> {
        // SAFETY: the tag says which member is in use.
        if self.0.tag == sys::TABLE { Some(List(unsafe { self.0.payload.object }, PhantomData)) } else { None }
    }
}

impl<'a> List<'a> {
    /// Its items, from 1 to its raw length. No Lua code may run while one is borrowed.
    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = &'a Slot> {
        // SAFETY: the table is alive, and a missing item is a static `nil`.
        unsafe { (0..sys::mw_length(self.0)).map(move |index| &*sys::mw_item(self.0, index).cast::<Slot>()) }
    }
}

impl Thread {
    /// Stores a new list in a slot of this thread's stack. `fill` writes each item, and may allocate it.
    /// Returns false if memory is out, or if `fill` does.
    #[must_use]
    pub fn store_list(self, slot: &mut Slot, len: usize, mut fill: impl FnMut(usize, &mut Slot) -> bool) -> bool {
        // SAFETY: the thread is running, and an allocation never moves its stack. The table is anchored at once,
        // and has room for each item, which it takes before anything else is allocated.
        unsafe {
            let table = sys::mw_newlist(self.0, len);
            !table.is_null() && {
                slot.set_anchored(Anchored { object: table, tag: sys::TABLE });
                (0..len).all(|index| {
                    let mut item = Slot(TValue { payload: Payload { integer: 0 }, tag: sys::NIL });
                    let is_made = fill(index, &mut item);
                    sys::mw_setitem(self.0, table, index, &item.0);
                    is_made
                })
            }
        }
    }
}
