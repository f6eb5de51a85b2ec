//! One call from Lua to a thunk. It is written once and inlined into every bridge, where the shapes are constants.

use std::mem::MaybeUninit;

use moonwire_plugin::abi::{MW_ABSENT, MW_OK, mw_slot, mw_span};
use moonwire_vm::{Frame, Outcome, Slot, Thread};

use super::arrays;
use super::class::Header;
use super::convert;
use super::explain;
use super::record::{
    ARRAY, BOOL, BYTES, CHOICE, CONSUMED, FLOAT, INTEGER, OBJECT, OBJECT_MUT, Passage, Passages, Record, Shape, TEXT,
    VALUE,
};
use crate::plugins::host;
use crate::plugins::model::Use;

/// How many parameters or results a bridge has, and the shape of each.
pub trait Shapes: Copy {
    /// Whether to scan text, to allow optional passages and to explain a misfit. If not, nothing is called before
    /// the thunk, and few registers need saving.
    const IS_THOROUGH: bool;

    /// Calls `each` with each index and shape in turn, until it returns false. Returns the index where it did.
    fn until(self, passages: &Passages, each: impl FnMut(usize, Shape, &Passage) -> bool) -> Option<usize>;

    fn count(self, passages: &Passages) -> usize;

    #[inline(always)]
    fn each(self, passages: &Passages, mut each: impl FnMut(usize, Shape, &Passage)) {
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

/// What an object argument has borrowed, or `None` if it is nil.
type Loan<'a> = MaybeUninit<Option<&'a Header>>;

#[inline(always)]
fn usage(shape: Shape) -> Use {
    if shape == OBJECT { Use::Reads } else { Use::Writes }
}

/// Fills `slot` from `value`, and borrows it if it is an object. `None` if it does not fit.
#[inline(always)]
fn take<P: Shapes>(
    shape: Shape,
    param: &Passage,
    value: &Slot,
    slot: &mut MaybeUninit<mw_slot>,
    lent: &mut Loan,
) -> Option<()> {
    let slot = slot.as_mut_ptr();
    // SAFETY: each arm writes a member of the slot. An object's tag is checked before its header is read, and it
    // stays alive as an argument on the stack.
    unsafe {
        match shape {
            INTEGER => (*slot).i = convert::integer(value, param.bounds)?,
            FLOAT => (*slot).f = convert::float(value, param.float_limit)?,
            CHOICE => (*slot).i = param.choices.as_ref()?.take(value)?,
            BOOL => (*slot).i = value.boolean()?.into(),
            TEXT | BYTES => {
                let bytes = value
                    .string()
                    .filter(|string| shape == BYTES || string.is_known_utf8() || (P::IS_THOROUGH && string.is_utf8()))?
                    .bytes();
                (*slot).text = mw_span { ptr: bytes.as_ptr().cast(), len: bytes.len() };
            }
            VALUE => {
                (*slot).p = value.native().filter(|value| value.tag() & param.tag_mask == param.tag)?.payload().cast()
            }
            _ => {
                let header = Header::of(value.native().filter(|object| object.tag() == param.tag)?);
                header.borrow.allows(usage(shape)).then(|| header.borrow.acquire(usage(shape)))?;
                (*slot).p = header.data.cast();
                lent.write(Some(header));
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
unsafe fn give_back(record: &Record, params: impl Shapes, lent: &[Loan], ran: bool) {
    params.each(
        &record.params,
        #[inline(always)]
        |index, shape, param| {
            let Some(header) = lent.get(index).filter(|_| matches!(shape, OBJECT | OBJECT_MUT | CONSUMED)) else {
                return;
            };
            // SAFETY: by the contract it is a live object of the parameter's class.
            unsafe {
                let Some(header) = header.assume_init() else { return };
                header.borrow.release(usage(shape));
                if let Some(class) = param.class.as_ref().filter(|_| shape == CONSUMED && ran) {
                    _ = class.end(header, true);
                }
            }
        },
    );
}

/// Calls the record's thunk with the frame's arguments, and pushes its results. Returns `None`, having done nothing,
/// if the arguments need a bridge that is thorough.
///
/// # Safety
/// `params` and `results` are the record's shapes, there are at most `PARAMS` and `RESULTS` of them, and the frame
/// has room for the results.
#[inline(always)]
pub unsafe fn invoke<const PARAMS: usize, const RESULTS: usize, P: Shapes>(
    mut frame: Frame,
    record: &Record,
    params: P,
    results: impl Shapes,
) -> Option<Outcome> {
    if !(frame.has_args(params.count(&record.params)) || (P::IS_THOROUGH && record.params.allows(frame.args().len()))) {
        convert::cold();
        return P::IS_THOROUGH.then(|| explain::wrong_count(frame, record));
    }
    let mut args = [const { MaybeUninit::<mw_slot>::uninit() }; PARAMS];
    let mut lent = [const { Loan::uninit() }; PARAMS];
    let misfit = params.until(
        &record.params,
        #[inline(always)]
        |index, shape, param| {
            if P::IS_THOROUGH && param.is_optional {
                let is_nil = frame.args().get(index).is_none_or(Slot::is_nil);
                args[index].write(mw_slot { words: [0, if is_nil { MW_ABSENT } else { 0 }] });
                lent[index].write(None);
                if is_nil {
                    return true;
                }
            }
            if P::IS_THOROUGH && shape == ARRAY {
                let packed = arrays::pack(param, &frame.args()[index], &record.context.outbox);
                // SAFETY: this writes a member of the slot.
                return packed.map(|array| unsafe { (*args[index].as_mut_ptr()).text = array }).is_some();
            }
            // SAFETY: the count is checked above.
            take::<P>(shape, param, unsafe { frame.arg(index) }, &mut args[index], &mut lent[index]).is_some()
        },
    );
    if let Some(index) = misfit {
        convert::cold();
        let message = P::IS_THOROUGH.then(|| explain::argument(frame, record, index));
        // SAFETY: the arguments before the misfit were taken.
        unsafe { give_back(record, params, &lent[..index], false) };
        return message.map(|message| frame.raise(&message));
    }

    // A result that the thunk fills in place is pushed now, so that it is safe from the collector.
    let (thread, count) = (frame.thread, results.count(&record.results));
    let mut out = [const { MaybeUninit::<mw_slot>::uninit() }; RESULTS];
    let has = |shapes: [Shape; 2]| results.until(&record.results, |_, shape, _| !shapes.contains(&shape)).is_some();
    let (has_text, has_instances) = (has([TEXT, BYTES]) || (P::IS_THOROUGH && has([ARRAY; 2])), has([VALUE, OBJECT]));
    if P::IS_THOROUGH {
        let optional = out.iter_mut().zip(&*record.results).filter(|(_, result)| result.is_optional);
        optional.for_each(|(slot, _)| _ = slot.write(mw_slot { words: [0; 2] }));
    }
    if has_instances {
        let no_memory = results.until(
            &record.results,
            #[inline(always)]
            |index, shape, result| {
                let slot = frame.push();
                // SAFETY: the instance is stored at once, and a member of the slot is written.
                unsafe {
                    let made = match (shape, &result.mould, &result.class) {
                        (VALUE, Some(mould), _) => mould.new_value(thread),
                        (OBJECT, _, Some(class)) => class.new_object(thread),
                        _ => return true,
                    };
                    let Some((instance, memory)) = made else { return false };
                    slot.set_native(instance);
                    (*out[index].as_mut_ptr()).p = memory.cast();
                }
                true
            },
        );
        if no_memory.is_some() {
            convert::cold();
            // SAFETY: every argument was taken.
            unsafe { give_back(record, params, &lent, false) };
            return Some(Outcome::NO_MEMORY);
        }
    }

    let scratch = has_text.then(|| record.context.outbox.mark());
    // SAFETY: the slots are filled as the thunk's descriptor says.
    let status = unsafe { (record.thunk)(record.context.as_call(), args.as_ptr().cast(), out.as_mut_ptr().cast()) };
    // SAFETY: every argument was taken.
    unsafe { give_back(record, params, &lent, true) };
    let outcome = if status == MW_OK {
        let (mut complete, is_in_place) = (true, count == 1 && !has_text && !has_instances);
        results.each(
            &record.results,
            #[inline(always)]
            |index, shape, result| {
                // SAFETY: the thunk succeeded, so it has written each result as its descriptor says.
                unsafe {
                    let slot = match (is_in_place, has_instances) {
                        (true, _) => frame.own_slot(),
                        (_, true) => &mut frame.pushed(count)[index],
                        _ => frame.push(),
                    };
                    if P::IS_THOROUGH && result.is_optional && (*out[index].as_ptr()).words[1] == MW_ABSENT {
                        return slot.set_nil();
                    }
                    complete &= match shape {
                        ARRAY if P::IS_THOROUGH => arrays::unpack(thread, result, (*out[index].as_ptr()).text, slot),
                        _ => deliver(thread, shape, result, out[index].as_ptr(), slot),
                    };
                }
            },
        );
        match (complete, has_text || has_instances) {
            (false, _) => Outcome::NO_MEMORY,
            // SAFETY: the result was pushed.
            (true, true) if count == 1 => unsafe { frame.return_new() },
            (true, true) => Outcome::new_results(count),
            (true, false) if count == 0 => {
                // SAFETY: this is returned at once.
                unsafe { frame.own_slot() }.set_nil();
                Outcome::NOTHING
            }
            (true, false) if is_in_place => Outcome::IN_PLACE,
            (true, false) => Outcome::results(count),
        }
    } else {
        explain::failure(frame.without_args(), record, status)
    };
    scratch.inspect(|mark| record.context.outbox.release(*mark));
    Some(outcome)
}

/// Puts a result into its slot. Returns false if memory is out.
///
/// # Safety
/// The thunk has written `value`. The slot of an instance holds it already.
#[inline(always)]
unsafe fn deliver(thread: Thread, shape: Shape, result: &Passage, value: *const mw_slot, slot: &mut Slot) -> bool {
    // SAFETY: by the contract.
    unsafe {
        match (shape, &result.class) {
            (INTEGER, _) => slot.set_integer((*value).i),
            (FLOAT, _) => slot.set_float((*value).f),
            (BOOL, _) => slot.set_boolean((*value).i != 0),
            (TEXT | BYTES, _) => return thread.store_string(slot, host::bytes((*value).text.ptr, (*value).text.len)),
            (OBJECT, Some(class)) => slot.native().into_iter().for_each(|object| class.adopt(object)),
            _ => {}
        }
    }
    true
}
