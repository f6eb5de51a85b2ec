//! Copies a Lua list into a native array for an argument, and a native array into a new list for a result.

use moonwire_plugin::abi::mw_span;
use moonwire_vm::{List, Native, Slot, Thread};

use super::fields;
use super::record::Passage;
use crate::plugins::host::Outbox;

fn stride(passage: &Passage) -> usize {
    passage.class.as_ref().map(|class| class.size).or(passage.basic.size()).unwrap_or_default()
}

/// The index of the first item of `list` that does not fit, from 0, and that item.
pub fn misfit<'a>(passage: &Passage, list: List<'a>) -> Option<(usize, &'a Slot)> {
    list.items().enumerate().find(|(_, item)| match passage.class {
        Some(_) => !item.native().is_some_and(|value| passage.is_class_of(value)),
        // SAFETY: no scalar is larger than this.
        None => unsafe { fields::write_scalar(passage.basic, [0; 8].as_mut_ptr(), item) }.is_none(),
    })
}

/// Packs a list into scratch memory. `None` if it does not fit, or if memory is out.
pub fn pack(passage: &Passage, value: &Slot, outbox: &Outbox) -> Option<mw_span> {
    let (items, stride) = (value.list()?.items(), stride(passage));
    let len = items.len();
    let room = outbox.scratch(len.checked_mul(stride)?.checked_add(Native::ALIGN)?)?;
    let start = room.wrapping_add(room.addr().wrapping_neg() % Native::ALIGN);
    for (index, item) in items.enumerate() {
        // SAFETY: there is room for each item, and a value of the class has its size.
        unsafe {
            let place = start.add(index * stride);
            match passage.class {
                Some(_) => place
                    .copy_from_nonoverlapping(item.native().filter(|it| passage.is_class_of(*it))?.payload(), stride),
                None => fields::write_scalar(passage.basic, place, item)?,
            }
        }
    }
    Some(mw_span { ptr: start.cast(), len })
}

/// Stores an array as a new list. Returns false if memory is out.
///
/// # Safety
/// `array` holds items of the passage's type, and `slot` is on the stack of `thread`.
pub unsafe fn unpack(thread: Thread, passage: &Passage, array: mw_span, slot: &mut Slot) -> bool {
    let stride = stride(passage);
    thread.store_list(slot, array.len, |index, item| {
        // SAFETY: by the contract, and the list takes a copy at once.
        unsafe {
            let place = array.ptr.cast::<u8>().add(index * stride);
            match &passage.class {
                Some(class) => return class.copy_of(thread, place, None).map(|copy| item.set_native(copy)).is_some(),
                None => fields::read_scalar(passage.basic, place, item),
            }
        }
        true
    })
}
