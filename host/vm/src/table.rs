//! Lua tables: read and filled raw, with no Lua code run and no error raised.

use std::ffi::c_void;
use std::marker::PhantomData;

use crate::frame::Thread;
use crate::slot::{Anchored, Slot};
use crate::sys;

/// A table that is alive for `'a`.
#[derive(Clone, Copy)]
pub struct Table<'a>(*mut c_void, PhantomData<&'a Slot>);

impl Slot {
    /// The value, if it is a table.
    #[inline(always)]
    pub fn table(&self) -> Option<Table<'_>> {
        // SAFETY: the tag says which member is in use.
        if self.0.tag == sys::TABLE { Some(Table(unsafe { self.0.payload.object }, PhantomData)) } else { None }
    }
}

impl<'a> Table<'a> {
    /// Its items, from 1 to its raw length. No Lua code may run while one is borrowed.
    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = &'a Slot> {
        // SAFETY: the table is alive, and a missing item is a static `nil`.
        unsafe { (0..sys::mw_length(self.0)).map(move |index| &*sys::mw_item(self.0, index).cast::<Slot>()) }
    }

    /// Its keys and values, in no order. No Lua code may run meanwhile.
    pub fn entries(self) -> impl Iterator<Item = (Slot, &'a Slot)> {
        let mut cursor = 0;
        std::iter::from_fn(move || {
            let mut key = Slot::NIL;
            // SAFETY: the table is alive, and keeps its keys alive.
            unsafe { sys::mw_nextentry(self.0, &mut cursor, &mut key.0).cast::<Slot>().as_ref() }
                .map(|value| (key, value))
        })
    }

    /// What mlua's `to_pointer` gives.
    pub fn address(self) -> usize {
        self.0.addr()
    }
}

impl Thread {
    /// Pushes a table with room for a list of `len` items, unless memory is out.
    ///
    /// # Safety
    /// The stack has room, and the table stays on it while the result is used.
    pub unsafe fn push_table(self, len: usize) -> Option<Anchored> {
        // SAFETY: by the contract; an allocation never moves the stack.
        unsafe {
            let table = Some(Anchored { object: sys::mw_newlist(self.0, len), tag: sys::TABLE })
                .filter(|it| !it.object.is_null())?;
            self.push().set_anchored(table);
            Some(table)
        }
    }

    /// Pops a value into the room that [`Self::push_table`] made. `index` counts from 0.
    ///
    /// # Safety
    /// There is such a value, and such room.
    pub unsafe fn pop_item(self, table: Anchored, index: usize) {
        // SAFETY: by the contract.
        unsafe {
            (*self.0).top = (*self.0).top.sub(1);
            sys::mw_setitem(self.0, table.object, index, (*self.0).top);
        }
    }

    /// Sets an entry of a table. Returns false if memory is out, which it never is for `nil`.
    ///
    /// # Safety
    /// The key is neither `nil` nor NaN, and something keeps all three alive meanwhile.
    #[must_use]
    pub unsafe fn raw_set(self, table: Anchored, key: &Slot, value: &Slot) -> bool {
        // SAFETY: by the contract.
        unsafe { sys::mw_rawset(self.0, table.object, &key.0, &value.0) != 0 }
    }
}
