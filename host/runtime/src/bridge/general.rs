//! Any call from Lua to a thunk: the signatures and the arguments that `invoke` leaves alone, and every misfit.

use std::mem::MaybeUninit;

use moonwire_plugin::abi::*;
use moonwire_vm::{Frame, Gate, Outcome, Slot, Thread};

use super::buffer::Buffer;
use super::explain;
use super::give::Giver;
use super::instance::{Header, Owner, TEMPORARY, value_memory};
use super::invoke::prepare;
use super::passage::{BYTES, CONSUMED, HANDLE, LIST, OBJECT, OBJECT_MUT, Passage, REFERENCE, TEXT, VALUE};
use super::realm::Realm;
use super::record::Record;
use super::reference::Reference;
use super::scalars::{self, ABSENT, BLANK};
use super::take::Taker;
use crate::model::Use;
use crate::plugins::context::span;

/// The objects and buffers that a call has borrowed.
struct Loans<'a> {
    lent: [MaybeUninit<(&'a Header, &'a Passage)>; MW_MAX_PARAMS],
    count: usize,
}

impl<'a> Loans<'a> {
    #[inline(always)]
    fn borrow(&mut self, header: &'a Header, param: &'a Passage) -> Option<*mut u8> {
        header.borrow.allows(param.usage()).then(|| header.borrow.acquire(param.usage()))?;
        self.lent[self.count].write((header, param));
        self.count += 1;
        Some(header.data.get())
    }

    /// With `ran`, the thunk has taken over the objects that it consumes.
    #[inline(always)]
    fn end(&self, ran: bool) {
        for loan in &self.lent[..self.count] {
            // SAFETY: `borrow` wrote it, and what is consumed is a live object of the parameter's class.
            unsafe {
                let (header, param) = loan.assume_init();
                header.borrow.release(param.usage());
                if let Some(class) = param.class.as_ref().filter(|_| param.shape == CONSUMED && ran) {
                    _ = class.end(header, true);
                }
            }
        }
    }

    /// Points the slot into a value that stays on the stack. `None` if it must be copied, or does not fit.
    #[inline(always)]
    fn lend(&mut self, realm: &Realm, param: &'a Passage, value: &Slot) -> Option<mw_slot> {
        let mut slot = BLANK;
        match (param.shape, value.string()) {
            _ if param.is_optional() && value.is_nil() => return Some(ABSENT),
            (TEXT | BYTES, Some(string)) if param.shape == BYTES || string.is_utf8() => {
                slot.text = span(string.bytes())
            }
            (OBJECT | OBJECT_MUT, _) => {
                let (header, offset) = realm.as_object(param.class.as_ref()?, value)?;
                slot.p = self.borrow(header, param)?.wrapping_add(offset).cast();
            }
            (CONSUMED, _) => {
                let header = param
                    .class
                    .as_ref()?
                    .header_of(value.native()?)
                    .filter(|header| header.owner.get() == Owner::Lua)?;
                slot.p = self.borrow(header, param)?.cast();
            }
            (VALUE, _) => {
                let is_changeable = |tag: u32| tag & TEMPORARY == 0 || param.usage() == Use::Reads;
                slot.p =
                    value_memory(value.native().filter(|it| param.is_class_of(*it) && is_changeable(it.tag()))?).cast();
            }
            (LIST | BYTES, _) => {
                let buffer = Buffer::of(value).filter(|buffer| {
                    Some(buffer.element) == param.buffer_element() && param.allows_length(buffer.len)
                })?;
                slot.items = mw_span { ptr: self.borrow(&buffer.header, param)?.cast(), len: buffer.len };
            }
            (REFERENCE | HANDLE, _) => {
                let is_live =
                    |class| realm.as_object(class, value).is_some_and(|(header, _)| !header.borrow.has_ended());
                param.class.as_deref().map_or(scalars::is_referable(param, value), is_live).then_some(())?;
                let reference = realm.caller.scratch.take(size_of::<Reference>())?.cast::<Reference>();
                // SAFETY: there is room, for the call.
                slot.reference = unsafe { Reference::lend(reference, realm, value) };
            }
            // SAFETY: the slot is here.
            (shape, _) => unsafe { scalars::take(shape, param, value, &mut slot) }?,
        }
        Some(slot)
    }
}

/// Converts the frame's arguments, and has `call` use them. That sets its flag when it calls the thunk.
#[inline(always)]
pub fn with_arguments(
    frame: Frame,
    record: &Record,
    call: impl FnOnce(*const mw_slot, &mut bool) -> Outcome,
) -> Outcome {
    if !record.params.allows(frame.args().len()) {
        return explain::wrong_count(frame, record);
    }
    let (realm, scratch) = (record.realm(), &record.context.caller.scratch);
    let (mark, mut taker, mut ran) = (scratch.mark(), Taker::new(realm, scratch, false), false);
    let mut loans = Loans { lent: [const { MaybeUninit::uninit() }; MW_MAX_PARAMS], count: 0 };
    let mut args = [const { MaybeUninit::<mw_slot>::uninit() }; MW_MAX_PARAMS];
    let misfit = record.params.iter().zip(&mut args).enumerate().position(|(index, (param, arg))| {
        let rest = frame.args().get(index..).unwrap_or_default();
        let value = rest.first().unwrap_or(&Slot::NIL);
        let taken = match param.has(MW_PARAM_VARIADIC) {
            true => taker.list(param, rest.iter()),
            false => loans.lend(realm, param, value).or_else(|| taker.take(param, value)),
        };
        taken.map(|slot| arg.write(slot)).is_none()
    });
    let outcome = match misfit {
        Some(index) => explain::argument(frame, record, index, &taker.fault),
        None => call(args.as_ptr().cast(), &mut ran),
    };
    loans.end(ran);
    drop(taker);
    scratch.release(mark);
    outcome
}

/// Has `call` write results, and pushes them. `name` is the icall's.
///
/// # Safety
/// If `call` returns `MW_OK`, it has written the results as they are described. The frame's arguments are not read again.
#[inline(always)]
pub unsafe fn with_results(
    frame: Frame,
    realm: &Realm,
    results: &[Passage],
    name: impl Fn() -> String,
    call: impl FnOnce(*mut mw_slot) -> mw_status,
) -> Outcome {
    let has_external = results.iter().any(|result| result.has(MW_PARAM_EXTERNAL));
    let lent: Vec<_> = if has_external { frame.args().iter().filter_map(Slot::native).collect() } else { Vec::new() };
    let (frame, thread) = (frame.without_args(), frame.thread);
    let mut out = [const { MaybeUninit::<mw_slot>::uninit() }; MW_MAX_RESULTS];
    let (base, out) = (thread.height(), &mut out[..results.len()]);
    // SAFETY: by the contract; room is reserved, and an instance is stored at once.
    unsafe {
        if !thread.reserve(results.len()) {
            return Outcome::NO_MEMORY;
        }
        for (result, out) in results.iter().zip(&mut *out) {
            let (slot, out) = (thread.push(), out.write(BLANK));
            if matches!(result.shape, VALUE | OBJECT) {
                let Some((instance, memory)) = prepare(thread, result.shape, result) else { return Outcome::NO_MEMORY };
                slot.set_native(instance);
                out.p = memory.cast();
            }
        }
        let status = call(out.as_mut_ptr().cast());
        if status != MW_OK {
            return explain::failure_of(frame, realm, &name(), status);
        }
        // Each is given even after one has failed, so that no object or reference is left behind.
        let (top, mut fault) = (thread.height(), None);
        for (index, (result, out)) in results.iter().zip(&*out).enumerate() {
            let slot = thread.at(base, index);
            match result.shape {
                _ if scalars::is_absent(result, out.as_ptr()) => slot.set_nil(),
                VALUE => {}
                OBJECT => _ = slot.native().inspect(|object| Header::of(*object).borrow.reset()),
                shape if scalars::give(shape, out.as_ptr(), slot).is_some() => {}
                _ => {
                    let mut giver = Giver::new(realm, thread, true);
                    giver.lent = &lent;
                    match giver.push(result, out.assume_init_ref()) {
                        Ok(()) => thread.at(base, index).set_copy(thread.at(top, 0)),
                        Err(cause) => fault = fault.or(Some(cause)),
                    }
                    thread.pop_to(top);
                }
            }
        }
        match fault {
            None => Outcome::new_results(results.len()),
            Some(None) => Outcome::NO_MEMORY,
            Some(Some(cause)) => frame.raise(&format!("{}: its result cannot be given: {cause}", name())),
        }
    }
}

/// The bridge for any signature that does not wait.
#[inline(never)]
pub unsafe extern "C" fn bridge(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: the gate is a record's, and the thunk gets slots as its descriptor says.
    unsafe {
        let (frame, record) = (Frame::new(thread, args, end), &*gate.cast::<Record>());
        with_arguments(frame, record, |args, ran| {
            with_results(
                frame,
                record.realm(),
                &record.results,
                || record.name(),
                |results| {
                    *ran = true;
                    (record.thunk)(record.context.as_call(), args, results)
                },
            )
        })
    }
}
