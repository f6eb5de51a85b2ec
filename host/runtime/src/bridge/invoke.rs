//! One call from Lua to a thunk. It is written once and inlined into every bridge, where the shapes are constants.

use std::mem::MaybeUninit;

use moonwire_plugin::abi::{MW_OK, mw_slot, mw_span};
use moonwire_vm::{Frame, Outcome, Slot};

use super::class::Header;
use super::convert;
use super::explain;
use super::record::{BOOL, BYTES, CONSUMED, FLOAT, INTEGER, OBJECT, Passage, Record, Shape, TEXT, VALUE};
use crate::plugins::host;

/// How many parameters or results a bridge has, and the shape of each.
pub trait Shapes: Copy {
    /// Calls `each` with each index and shape in turn, until it returns false. Returns the index where it did.
    fn until(self, passages: &[Passage], each: impl FnMut(usize, Shape, &Passage) -> bool) -> Option<usize>;

    fn count(self, passages: &[Passage]) -> usize;

    #[inline(always)]
    fn each(self, passages: &[Passage], mut each: impl FnMut(usize, Shape, &Passage)) {
        self.until(
            passages,
            #[inline(always)]
            |index, shape, passage| {
                each(index, shape, passage);
                true
            },
        );
    }
}

/// Fills `slot` from `value`, and borrows it if it is an object. `None` if it does not fit.
#[inline(always)]
fn take(
    shape: Shape,
    param: &Passage,
    value: &Slot,
    slot: &mut MaybeUninit<mw_slot>,
    lent: &mut MaybeUninit<&Header>,
) -> Option<()> {
    let slot = slot.as_mut_ptr();
    // SAFETY: each arm writes a member of the slot. An object's tag is checked before its header is read, and it
    // stays alive as an argument on the stack.
    unsafe {
        match shape {
            INTEGER => (*slot).i = convert::integer(value, param.bounds)?,
            FLOAT => (*slot).f = convert::float(value, param.float_limit)?,
            BOOL => (*slot).i = value.boolean()?.into(),
            TEXT | BYTES => {
                let bytes = value.string().filter(|string| shape == BYTES || string.is_utf8())?.bytes();
                (*slot).text = mw_span { ptr: bytes.as_ptr().cast(), len: bytes.len() };
            }
            VALUE => {
                (*slot).p = value.native().filter(|value| value.tag() & param.tag_mask == param.tag)?.payload().cast()
            }
            _ => {
                let header = Header::of(value.native().filter(|object| object.tag() == param.tag)?);
                header.borrow.allows(param.usage).then(|| header.borrow.acquire(param.usage))?;
                (*slot).p = header.data.cast();
                lent.write(header);
            }
        }
    }
    Some(())
}

/// Ends the loans of objects. With `ran`, the thunk has taken over those that it consumes.
///
/// # Safety
/// [`take`] has succeeded for each argument that `lent` has an entry for.
#[inline(always)]
unsafe fn give_back(record: &Record, params: impl Shapes, lent: &[MaybeUninit<&Header>], ran: bool) {
    params.each(
        &record.params,
        #[inline(always)]
        |index, shape, param| {
            let Some(header) = lent.get(index).filter(|_| matches!(shape, OBJECT | CONSUMED)) else { return };
            // SAFETY: by the contract it is a live object of the parameter's class.
            unsafe {
                let header = header.assume_init();
                header.borrow.release(param.usage);
                if let Some(class) = param.class.as_ref().filter(|_| shape == CONSUMED && ran) {
                    _ = class.end(header, true);
                }
            }
        },
    );
}

/// Calls the record's thunk with the frame's arguments, and pushes its results.
///
/// # Safety
/// `params` and `results` are the record's shapes, and there are at most `PARAMS` and `RESULTS` of them.
#[inline(always)]
pub unsafe fn invoke<const PARAMS: usize, const RESULTS: usize>(
    mut frame: Frame,
    record: &Record,
    params: impl Shapes,
    results: impl Shapes,
) -> Outcome {
    if frame.args().len() != params.count(&record.params) {
        return explain::wrong_count(frame, record);
    }
    let mut args = [const { MaybeUninit::<mw_slot>::uninit() }; PARAMS];
    let mut lent = [const { MaybeUninit::<&Header>::uninit() }; PARAMS];
    let misfit = params.until(
        &record.params,
        #[inline(always)]
        |index, shape, param| take(shape, param, &frame.args()[index], &mut args[index], &mut lent[index]).is_some(),
    );
    if let Some(index) = misfit {
        let message = explain::argument(frame, record, index);
        // SAFETY: the arguments before the misfit were taken.
        unsafe { give_back(record, params, &lent[..index], false) };
        return frame.raise(&message);
    }

    // Every result gets its stack slot now, so that one which the thunk fills in place is safe from the collector.
    let (thread, count) = (frame.thread, results.count(&record.results));
    let mut out = [const { MaybeUninit::<mw_slot>::uninit() }; RESULTS];
    let mut has_text = false;
    let no_memory = results.until(
        &record.results,
        #[inline(always)]
        |index, shape, result| {
            has_text |= matches!(shape, TEXT | BYTES);
            let slot = frame.push();
            let Some(class) = result.class.as_ref().filter(|_| matches!(shape, VALUE | OBJECT)) else { return true };
            // SAFETY: the instance is stored at once, and a member of the slot is written.
            unsafe {
                let Some((instance, memory)) = class.allocate(thread) else { return false };
                slot.set_native(instance);
                (*out[index].as_mut_ptr()).p = memory.cast();
            }
            true
        },
    );
    if no_memory.is_some() {
        // SAFETY: every argument was taken.
        unsafe { give_back(record, params, &lent, false) };
        return Outcome::NO_MEMORY;
    }

    let scratch = has_text.then(|| record.context.outbox.mark());
    // SAFETY: the slots are filled as the thunk's descriptor says.
    let status = unsafe { (record.thunk)(record.context.as_call(), args.as_ptr().cast(), out.as_mut_ptr().cast()) };
    // SAFETY: every argument was taken.
    unsafe { give_back(record, params, &lent, true) };
    let outcome = if status == MW_OK {
        // SAFETY: that many were pushed above.
        let slots = unsafe { frame.pushed(count) };
        let mut complete = true;
        results.each(
            &record.results,
            #[inline(always)]
            |index, shape, result| {
                let (slot, value) = (&mut slots[index], out[index].as_ptr());
                // SAFETY: the thunk succeeded, so it has written each result as its descriptor says.
                unsafe {
                    match (shape, &result.class) {
                        (INTEGER, _) => slot.set_integer((*value).i),
                        (FLOAT, _) => slot.set_float((*value).f),
                        (BOOL, _) => slot.set_boolean((*value).i != 0),
                        (TEXT | BYTES, _) => {
                            complete &= thread.store_string(slot, host::bytes((*value).text.ptr, (*value).text.len))
                        }
                        (OBJECT, Some(class)) => slot.native().into_iter().for_each(|object| class.adopt(object)),
                        _ => {}
                    }
                }
            },
        );
        if complete { Outcome::results(count) } else { Outcome::NO_MEMORY }
    } else {
        explain::failure(frame, record, status)
    };
    scratch.inspect(|mark| record.context.outbox.release(*mark));
    outcome
}
