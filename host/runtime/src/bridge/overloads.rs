//! Picks, for each call, one of the icalls that share a name.

use moonwire_plugin::abi::MW_PARAM_VARIADIC;
use moonwire_vm::{Frame, Gate, Outcome, Slot, Thread};

use super::buffer::Buffer;
use super::passage::{BYTES, CONSUMED, HANDLE, LIST, MAP, OBJECT, OBJECT_MUT, Passage, RECORD, REFERENCE, TEXT, VALUE};
use super::realm::Realm;
use super::record::Record;
use super::take::Taker;
use super::{explain, scalars};
use crate::model::Basic;

/// What it costs to pass an argument as "any", or among variable arguments. Any conversion is better.
const LAST_RESORT: usize = 100;

/// How far `value` is from the type of `param`, or `None` if it does not fit.
/// A stale or borrowed instance fits, so that the icall can say what is wrong with it.
#[inline(always)]
fn distance(realm: &Realm, param: &Passage, value: &Slot) -> Option<usize> {
    match param.shape {
        _ if param.is_optional() && value.is_nil() => Some(0),
        VALUE | OBJECT | OBJECT_MUT | CONSUMED | HANDLE if value.native().is_some_and(|it| param.is_class_of(it)) => {
            Some(0)
        }
        TEXT | BYTES if value.string().is_some_and(|string| param.shape == BYTES || string.is_utf8()) => Some(0),
        REFERENCE => {
            scalars::is_referable(param, value).then_some(if param.basic == Basic::Any { LAST_RESORT } else { 0 })
        }
        VALUE | OBJECT | OBJECT_MUT | HANDLE | BYTES | LIST | MAP | RECORD => {
            (value.native().is_some() || value.table().is_some()).then(|| far_distance(realm, param, value))?
        }
        shape => {
            let mut unused = scalars::BLANK;
            // SAFETY: the slot is here.
            unsafe { scalars::take(shape, param, value, &mut unused) }.map(|()| scalars::converts(shape, value).into())
        }
    }
}

/// The same for an heir, a buffer or a table.
#[inline(never)]
fn far_distance(realm: &Realm, param: &Passage, value: &Slot) -> Option<usize> {
    if let Some(class) = param.class.as_ref().filter(|class| class.is_object) {
        let heir = realm.class_of(value.native()?).filter(|heir| heir.offset_of(class.ty.id).is_some())?;
        return Some(heir.lineage().count() - class.lineage().count());
    }
    if let Some(buffer) = Buffer::of(value) {
        return (Some(buffer.element) == param.buffer_element()).then_some(0);
    }
    try_copying(realm, |taker| taker.take(param, value).map(drop))
}

fn try_copying(realm: &Realm, take: impl FnOnce(&mut Taker) -> Option<()>) -> Option<usize> {
    let (scratch, mark) = (&realm.caller.scratch, realm.caller.scratch.mark());
    let mut taker = Taker::new(realm, scratch, true);
    let distance = take(&mut taker).map(|()| taker.converts.into());
    scratch.release(mark);
    distance
}

/// The sum of the distances, and a bit for each argument that has one.
#[inline(always)]
fn fit(overload: &Record, args: &[Slot]) -> Option<(usize, u32)> {
    let (realm, mut sum, mut inexact) = (overload.realm(), 0, 0);
    overload.params.allows(args.len()).then_some(())?;
    if overload.params.get(args.len()..).and_then(<[_]>::last).is_some_and(|left_out| left_out.has(MW_PARAM_VARIADIC)) {
        sum = LAST_RESORT;
    }
    for (index, (param, value)) in overload.params.iter().zip(args).enumerate() {
        let distance = match param.has(MW_PARAM_VARIADIC) {
            true => LAST_RESORT + try_copying(realm, |taker| taker.list(param, args[index..].iter()).map(drop))?,
            false => distance(realm, param, value)?,
        };
        (sum, inexact) = (sum + distance, inexact | u32::from(distance > 0) << index);
    }
    Some((sum, inexact))
}

/// The first of the overloads that fit best, and one that fits as well by converting other arguments.
#[inline(always)]
fn best<'a>(group: &'a Record, args: &[Slot]) -> (Option<&'a Record>, Option<&'a Record>) {
    let (mut best, mut rival, mut least) = (None, None, (usize::MAX, 0));
    for overload in &group.overloads {
        match fit(overload, args) {
            Some((0, _)) => return (Some(overload), None),
            Some(fit) if fit.0 < least.0 => (best, rival, least) = (Some(overload), None, fit),
            Some(fit) if fit.0 == least.0 && fit.1 != least.1 => rival = rival.or(Some(overload)),
            _ => {}
        }
    }
    (best, rival)
}

/// The bridge of a record with overloads. As `__eq`, it gives `false` for types that none of them compares.
pub unsafe extern "C" fn bridge<const IS_EQUALITY: bool>(
    thread: Thread,
    gate: *const Gate,
    args: *const Slot,
    end: *const Slot,
) -> Outcome {
    // SAFETY: the gate is a record's, which owns its overloads, and the chosen one's bridge gets the same call.
    unsafe {
        let (mut frame, group) = (Frame::new(thread, args, end), &*gate.cast::<Record>());
        match best(group, frame.args()) {
            (Some(chosen), None) => (chosen.gate.bridge)(thread, std::ptr::from_ref(chosen).cast(), args, end),
            (Some(first), Some(second)) => explain::ambiguous(frame, first, second),
            (None, _) if IS_EQUALITY => {
                frame.push().set_boolean(false);
                Outcome::results(1)
            }
            (None, _) => explain::no_overload(frame, group),
        }
    }
}
