//! Finds objects in the heap: all native values, or what was made since a point in time.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr::NonNull;

use mlua::{Table, Value};

use crate::frame::Thread;
use crate::slot::Native;
use crate::state::Vm;
use crate::sys::{self, Udata};

impl Thread {
    /// Every userdata that `is_wanted` and that may be in use. They stay valid until Lua next allocates.
    pub fn natives<F: Fn(Native) -> bool>(self, is_wanted: F) -> Vec<Native> {
        unsafe extern "C" fn visit<F: Fn(Native) -> bool>(context: *mut c_void, native: *mut Udata) {
            // SAFETY: it is the context below.
            let (is_wanted, found) = unsafe { &mut *context.cast::<(F, Vec<Native>)>() };
            found.extend(NonNull::new(native).map(Native).filter(|native| is_wanted(*native)));
        }
        let mut context = (is_wanted, Vec::new());
        // SAFETY: the lists are whole between allocations, and nothing here allocates in Lua.
        unsafe { sys::mw_eachnative(self.0, visit::<F>, (&raw mut context).cast()) };
        context.1
    }
}

/// A point in time. Lua keeps objects in two lists, newest first: this is one table in each.
pub struct HeapMark([Table; 2]);

impl HeapMark {
    /// Marks the present.
    pub fn new(vm: &Vm) -> mlua::Result<Self> {
        let (plain, finalized) = (vm.lua().create_table()?, vm.lua().create_table()?);
        // Any value under `__gc` puts a table in the second list. With the field gone, no finalizer runs.
        plain.raw_set("__gc", true)?;
        finalized.set_metatable(Some(plain.clone()))?;
        plain.raw_set("__gc", Value::Nil)?;
        Ok(Self([plain, finalized]))
    }

    /// Adds the addresses of the tables and userdata that are newer, as `Value::to_pointer` gives them.
    /// The cost follows their number, and not the heap's size.
    pub fn collect_newer(&self, vm: &Vm, addresses: &mut HashSet<usize>) {
        // SAFETY: the lists are whole between allocations, and nothing here allocates in Lua.
        unsafe {
            let global = (*vm.main_thread()).global;
            let heads = [(*global).objects, (*global).finalizable];
            for (mut object, mark) in heads.into_iter().zip(&self.0) {
                while !object.is_null() && object.addr() != mark.to_pointer().addr() {
                    addresses.insert(sys::mw_address(object).addr());
                    object = (*object).next;
                }
            }
        }
    }
}
