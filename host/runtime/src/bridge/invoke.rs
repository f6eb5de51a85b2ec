//! A usual call from Lua to a thunk. It is written once and inlined into every bridge, where the shapes are constants.
//! Nothing is called before the thunk, so few registers need saving.

use std::mem::MaybeUninit;

use moonwire_plugin::abi::{MW_OK, mw_slot};
use moonwire_vm::{Frame, Native, Outcome, Slot, Thread};

use super::instance::Header;
use super::passage::{BYTES, OBJECT, OBJECT_MUT, Passage, REFERENCE, Shape, TEXT, VALUE};
use super::record::{Passages, Record};
use super::reference::Reference;
use super::{convert, explain, scalars};
use crate::model::Use;
use crate::plugins::context::{items, span};

/// How many parameters a bridge has, and the shape of each.
pub trait Shapes: Copy {
    /// Calls `each` with each index and shape in turn, until it returns false. Returns the index where it did.
    fn until(self, passages: &Passages<3>, each: impl FnMut(usize, Shape, &Passage) -> bool) -> Option<usize>;

    fn count(self, passages: &Passages<3>) -> usize;
}

/// What an object argument has borrowed.
type Loan<'a> = MaybeUninit<&'a Header>;

#[inline(always)]
fn usage(shape: Shape) -> Use {
    if shape == OBJECT { Use::Reads } else { Use::Writes }
}

/// Fills `slot` from `value`, and borrows it if it is an object. `None` if it does not fit at once.
///
/// # Safety
/// `slot` can be written, and the value stays alive while that is used.
#[inline(always)]
unsafe fn take(
    record: &Record,
    shape: Shape,
    param: &Passage,
    value: &Slot,
    slot: *mut mw_slot,
    (lent, reference): (&mut Loan, &mut MaybeUninit<Reference>),
) -> Option<()> {
    // SAFETY: by the contract. An object's tag is checked before its header is read.
    unsafe {
        match shape {
            TEXT | BYTES => {
                (*slot).text = span(value.string().filter(|it| shape == BYTES || it.is_known_utf8())?.bytes())
            }
            VALUE => {
                (*slot).p = value.native().filter(|value| value.tag() & param.tag_mask == param.tag)?.payload().cast()
            }
            OBJECT | OBJECT_MUT => {
                let object = value.native()?;
                let header = || Header::of(object);
                (*slot).p = if object.tag() == param.tag {
                    header().data.get().cast()
                } else {
                    convert::cold();
                    let offset = record.realm().upcasts.offset(object.tag(), param.tag)?;
                    header().data.get().wrapping_add(offset).cast()
                };
                let header = header();
                header.borrow.allows(usage(shape)).then(|| header.borrow.acquire(usage(shape)))?;
                lent.write(header);
            }
            REFERENCE if scalars::is_referable(param, value) => {
                (*slot).reference = Reference::lend(reference.as_mut_ptr(), record.realm(), value);
            }
            _ => scalars::take(shape, param, value, slot)?,
        }
    }
    Some(())
}

/// Ends the loans of objects.
///
/// # Safety
/// Each argument that `lent` has an entry for has been taken.
#[inline(always)]
unsafe fn give_back(record: &Record, params: impl Shapes, lent: &[Loan]) {
    params.until(
        &record.params,
        #[inline(always)]
        |index, shape, _| {
            if let Some(header) = lent.get(index).filter(|_| matches!(shape, OBJECT | OBJECT_MUT)) {
                // SAFETY: by the contract.
                unsafe { header.assume_init() }.borrow.release(usage(shape));
            }
            true
        },
    );
}

/// Makes the instance that a thunk fills in place, and returns it with its memory, unless memory is out.
///
/// # Safety
/// The shape is the result's, and is that of a value or an object. The instance is stored in a slot at once.
#[inline(always)]
pub unsafe fn prepare(thread: Thread, shape: Shape, result: &Passage) -> Option<(Native, *mut u8)> {
    // SAFETY: by the contract.
    unsafe {
        if shape == VALUE {
            result.mould.as_ref()?.new_value(thread)
        } else {
            result.class.as_ref()?.new_object(thread)
        }
    }
}

/// Calls the record's thunk with the frame's arguments, and gives its result, if `shape` is one.
/// Returns `None`, having done nothing, if anything about the arguments is unusual.
///
/// # Safety
/// `params` and `shape` are the record's shapes, none is optional, and there are at most `PARAMS` parameters.
#[inline(always)]
pub unsafe fn invoke<const PARAMS: usize>(
    mut frame: Frame,
    record: &Record,
    params: impl Shapes,
    shape: Option<Shape>,
) -> Option<Outcome> {
    if !frame.has_args(params.count(&record.params)) {
        convert::cold();
        return None;
    }
    let mut args = [const { MaybeUninit::<mw_slot>::uninit() }; PARAMS];
    let mut lent = [const { Loan::uninit() }; PARAMS];
    let mut references = [const { MaybeUninit::<Reference>::uninit() }; PARAMS];
    let misfit = params.until(
        &record.params,
        #[inline(always)]
        |index, shape, param| {
            // SAFETY: the count is checked above, and the argument stays on the stack.
            unsafe {
                take(
                    record,
                    shape,
                    param,
                    frame.arg(index),
                    args[index].as_mut_ptr(),
                    (&mut lent[index], &mut references[index]),
                )
            }
            .is_some()
        },
    );
    if let Some(index) = misfit {
        convert::cold();
        // SAFETY: the arguments before the misfit were taken.
        unsafe { give_back(record, params, &lent[..index]) };
        return None;
    }

    let (thread, mut out) = (frame.thread, MaybeUninit::<mw_slot>::uninit());
    let scratch = matches!(shape, Some(TEXT | BYTES)).then(|| record.context.caller.scratch.mark());
    // SAFETY: every argument was taken, the slots are filled as the descriptor says, and a thunk that succeeds has written
    // its result. One that it fills in place is pushed first, so that it is safe from the collector.
    let outcome = unsafe {
        if let Some(shape @ (VALUE | OBJECT)) = shape {
            let slot = frame.push();
            let Some((instance, memory)) = prepare(thread, shape, &record.results.first[0]) else {
                convert::cold();
                give_back(record, params, &lent);
                return Some(Outcome::NO_MEMORY);
            };
            slot.set_native(instance);
            (*out.as_mut_ptr()).p = memory.cast();
        }
        let status = (record.thunk)(record.context.as_call(), args.as_ptr().cast(), out.as_mut_ptr());
        give_back(record, params, &lent);
        match shape {
            _ if status != MW_OK => explain::failure(frame.without_args(), record, status),
            None => {
                frame.own_slot().set_nil();
                Outcome::NOTHING
            }
            Some(VALUE) => frame.return_new(),
            Some(OBJECT) => {
                frame.pushed(1)[0].native().inspect(|object| Header::of(*object).borrow.reset());
                frame.return_new()
            }
            Some(TEXT | BYTES) if thread.store_string(frame.push(), items((*out.as_ptr()).text)) => frame.return_new(),
            Some(TEXT | BYTES) => Outcome::NO_MEMORY,
            Some(shape) => {
                scalars::give(shape, out.as_ptr(), frame.own_slot());
                Outcome::IN_PLACE
            }
        }
    };
    scratch.inspect(|mark| record.context.caller.scratch.release(*mark));
    Some(outcome)
}
