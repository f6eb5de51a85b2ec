//! Picks, for each call, one of the icalls that share a name.

use moonwire_vm::{Frame, Gate, Outcome, Slot, Thread};

use super::record::{ARRAY, BOOL, BYTES, CHOICE, FLOAT, INTEGER, Passage, Record, TEXT};
use super::{arrays, convert, explain};
use crate::plugins::model::Basic;

/// Whether `value` must change between integer and float for `param`, or `None` if its type does not fit.
/// A stale or borrowed instance fits, so that the icall can say what is wrong with it.
#[inline(always)]
fn converts(param: &Passage, value: &Slot) -> Option<bool> {
    match param.shape {
        _ if param.is_optional && value.is_nil() => Some(false),
        INTEGER => convert::integer(value, param.bounds).map(|_| value.integer().is_none()),
        FLOAT => convert::float(value, param.float_limit).map(|_| value.float().is_none()),
        CHOICE => param.choices.as_ref()?.take(value).map(|_| value.integer().is_none()),
        ARRAY => {
            let (list, wants_floats) = (value.list()?, matches!(param.basic, Basic::F32 | Basic::F64));
            let is_other = |item: &Slot| if wants_floats { item.integer().is_some() } else { item.float().is_some() };
            arrays::misfit(param, list).is_none().then(|| list.items().any(is_other))
        }
        BOOL => value.boolean().map(|_| false),
        TEXT | BYTES => value.string().filter(|string| param.shape == BYTES || string.is_utf8()).map(|_| false),
        _ => value.native().filter(|instance| param.is_class_of(*instance)).map(|_| false),
    }
}

/// The first of the overloads that convert the fewest arguments.
#[inline(always)]
fn best<'a>(group: &'a Record, frame: &Frame) -> Option<&'a Record> {
    let (mut best, mut least) = (None, usize::MAX);
    for overload in group.overloads.iter().filter(|overload| overload.params.allows(frame.args().len())) {
        let mut pairs = overload.params.iter().zip(frame.args());
        match pairs.try_fold(0, |sum, (param, value)| Some(sum + usize::from(converts(param, value)?))) {
            Some(0) => return Some(overload),
            Some(count) if count < least => (best, least) = (Some(overload), count),
            _ => {}
        }
    }
    best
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
        match best(group, &frame) {
            Some(chosen) => (chosen.gate.bridge)(thread, std::ptr::from_ref(chosen).cast(), args, end),
            None if IS_EQUALITY => {
                frame.push().set_boolean(false);
                Outcome::results(1)
            }
            None => explain::no_overload(frame, group),
        }
    }
}
