//! Moves what needs no memory between a Lua value and a slot of the ABI.

use std::ffi::c_void;

use moonwire_plugin::abi::{MW_ABSENT, mw_slot};
use moonwire_vm::Slot;

use super::convert;
use super::passage::{BOOL, CHOICE, FLOAT, INTEGER, POINTER, Passage, REFERENCE, Shape};
use crate::model::Basic;

pub const BLANK: mw_slot = mw_slot { words: [0; 2] };
pub const ABSENT: mw_slot = mw_slot { words: [0, MW_ABSENT] };

/// # Safety
/// All of the slot is written, if the passage is optional.
#[inline(always)]
pub unsafe fn is_absent(passage: &Passage, slot: *const mw_slot) -> bool {
    // SAFETY: by the contract.
    passage.is_optional() && unsafe { (*slot).words[1] } == MW_ABSENT
}

/// Writes one member of `slot`. `None` if the value does not fit, or if the shape is no scalar's.
///
/// # Safety
/// `slot` can be written.
#[inline(always)]
pub unsafe fn take(shape: Shape, passage: &Passage, value: &Slot, slot: *mut mw_slot) -> Option<()> {
    // SAFETY: by the contract.
    unsafe {
        match shape {
            INTEGER => (*slot).i = convert::integer(value, passage.bounds)?,
            FLOAT => (*slot).f = convert::float(value, passage.float_limit)?,
            CHOICE => (*slot).i = passage.choices.as_ref()?.take(value)?,
            BOOL => (*slot).i = value.boolean()?.into(),
            POINTER => (*slot).p = convert::pointer(value)?,
            _ => return None,
        }
    }
    Some(())
}

/// As [`take`], for a shape that is not a constant. Two tests are faster than a jump table.
///
/// # Safety
/// As there.
#[inline(always)]
pub unsafe fn take_number_first(passage: &Passage, value: &Slot, slot: *mut mw_slot) -> Option<()> {
    #[inline(never)]
    unsafe fn take_any(passage: &Passage, value: &Slot, slot: *mut mw_slot) -> Option<()> {
        // SAFETY: by the contract.
        unsafe { take(passage.shape, passage, value, slot) }
    }
    // SAFETY: by the contract.
    unsafe {
        match (passage.shape, value.integer(), value.float()) {
            (INTEGER, Some(_), _) => take(INTEGER, passage, value, slot),
            (FLOAT, _, Some(_)) => take(FLOAT, passage, value, slot),
            _ => take_any(passage, value, slot),
        }
    }
}

/// Stores the slot's value. `None` if the shape is no scalar's.
///
/// # Safety
/// The member that goes with the shape is written.
#[inline(always)]
pub unsafe fn give(shape: Shape, slot: *const mw_slot, value: &mut Slot) -> Option<()> {
    // SAFETY: by the contract.
    unsafe {
        match shape {
            INTEGER | CHOICE => value.set_integer((*slot).i),
            FLOAT => value.set_float((*slot).f),
            BOOL => value.set_boolean((*slot).i != 0),
            POINTER => set_pointer(value, (*slot).p),
            _ => return None,
        }
    }
    Some(())
}

#[inline(always)]
pub fn set_pointer(value: &mut Slot, pointer: *mut c_void) {
    if pointer.is_null() { value.set_nil() } else { value.set_pointer(pointer) }
}

/// Whether a number that fits must change between integer and float.
#[inline(always)]
pub fn converts(shape: Shape, value: &Slot) -> bool {
    if shape == FLOAT { value.integer().is_some() } else { value.float().is_some() }
}

/// Whether the passage is a function, a table or any value, and `value` is one.
#[inline(always)]
pub fn is_referable(passage: &Passage, value: &Slot) -> bool {
    passage.shape == REFERENCE
        && match passage.basic {
            Basic::Function => value.is_function(),
            Basic::Table => value.table().is_some(),
            _ => true,
        }
}
