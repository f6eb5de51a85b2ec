//! Tells which objects were made since a point in time, at a cost that follows their number and not the heap's.

use std::collections::HashSet;

use mlua::{Table, Value};

use crate::state::Vm;
use crate::sys;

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
