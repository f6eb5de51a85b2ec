//! Chooses an icall's bridge. Common signatures get one with their shapes compiled in; the rest share one that
//! reads them from the record.

use moonwire_plugin::abi::MW_MAX_PARAMS;
use moonwire_vm::{Bridge, Frame, Gate, Outcome, Slot, Thread};

use super::invoke::{Shapes, invoke};
use super::passage::{ANY, FLOAT, INTEGER, NONE, OBJECT, OBJECT_MUT, Passage, REFERENCE, Shape, TEXT, VALUE};
use super::record::{Passages, Record};
use super::{explain, general, waiting};

/// Up to three shapes, known at compile time.
#[derive(Clone, Copy)]
struct Fixed<const A: Shape, const B: Shape, const C: Shape>;

impl<const A: Shape, const B: Shape, const C: Shape> Shapes for Fixed<A, B, C> {
    #[inline(always)]
    fn until(self, passages: &Passages<3>, mut each: impl FnMut(usize, Shape, &Passage) -> bool) -> Option<usize> {
        macro_rules! position {
            ($index:literal, $shape:ident) => {
                if $shape != NONE {
                    let passage = &passages.first[$index];
                    if !each($index, if $shape == ANY { passage.shape } else { $shape }, passage) {
                        return Some($index);
                    }
                }
            };
        }
        position!(0, A);
        position!(1, B);
        position!(2, C);
        None
    }

    #[inline(always)]
    fn count(self, _: &Passages<3>) -> usize {
        usize::from(A != NONE) + usize::from(B != NONE) + usize::from(C != NONE)
    }
}

/// Any number of shapes, which are all `EACH`.
#[derive(Clone, Copy)]
struct Listed<const EACH: Shape>;

impl<const EACH: Shape> Shapes for Listed<EACH> {
    #[inline(always)]
    fn until(self, passages: &Passages<3>, mut each: impl FnMut(usize, Shape, &Passage) -> bool) -> Option<usize> {
        let shape = |passage: &Passage| if EACH == ANY { passage.shape } else { EACH };
        passages.iter().enumerate().position(|(index, passage)| !each(index, shape(passage), passage))
    }

    #[inline(always)]
    fn count(self, passages: &Passages<3>) -> usize {
        passages.len()
    }
}

#[inline(always)]
fn result<const R: Shape>(record: &Record) -> Option<Shape> {
    (R != NONE).then(|| if R == ANY { record.results.first[0].shape } else { R })
}

// Every bridge here is put only in the gate of a `Record`, which is therefore what its `gate` points to.

unsafe extern "C" fn fixed<const A: Shape, const B: Shape, const C: Shape, const R: Shape>(
    thread: Thread,
    gate: *const Gate,
    args: *const Slot,
    end: *const Slot,
) -> Outcome {
    // SAFETY: `choose` matched these shapes to the record. What is unusual about a call is left to `general`.
    unsafe {
        let (frame, record) = (Frame::new(thread, args, end), &*gate.cast());
        invoke::<3>(frame, record, Fixed::<A, B, C>, result::<R>(record))
            .unwrap_or_else(|| general::bridge(thread, gate, args, end))
    }
}

unsafe extern "C" fn long<const EACH: Shape, const R: Shape>(
    thread: Thread,
    gate: *const Gate,
    args: *const Slot,
    end: *const Slot,
) -> Outcome {
    // SAFETY: as in `fixed`, and descriptors with more parameters are refused.
    unsafe {
        let (frame, record) = (Frame::new(thread, args, end), &*gate.cast());
        invoke::<MW_MAX_PARAMS>(frame, record, Listed::<EACH>, result::<R>(record))
            .unwrap_or_else(|| general::bridge(thread, gate, args, end))
    }
}

/// Borrows the plugin's state, if the icall uses it, around the call.
unsafe extern "C" fn with_state(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: the record's own bridge gets the same call.
    unsafe {
        let record = &*gate.cast::<Record>();
        let Some((state, usage)) = &record.state else { return (record.shaped)(thread, gate, args, end) };
        state.lend(*usage, || (record.shaped)(thread, gate, args, end)).unwrap_or_else(|| {
            explain::refusal(
                Frame::new(thread, args, end),
                record,
                "the plugin's state is in use by a call that has not returned",
            )
        })
    }
}

/// The `__call` of a class table, which Lua passes that table first.
pub unsafe extern "C" fn constructor(
    thread: Thread,
    gate: *const Gate,
    args: *const Slot,
    end: *const Slot,
) -> Outcome {
    // SAFETY: the rest of the arguments are arguments too.
    unsafe { with_state(thread, gate, args.wrapping_add(1).min(end), end) }
}

/// An operator with one operand, which Lua passes twice.
pub unsafe extern "C" fn unary(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: the first of the arguments is an argument too.
    unsafe { with_state(thread, gate, args, args.wrapping_add(1).min(end)) }
}

/// Stands for an icall that the running version lacks.
pub unsafe extern "C" fn removed(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: these are a bridge's parameters.
    unsafe {
        explain::refusal(
            Frame::new(thread, args, end),
            &*gate.cast(),
            "the running version of the plugin no longer has it",
        )
    }
}

/// Stands for an icall whose file is gone.
pub unsafe extern "C" fn disabled(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: these are a bridge's parameters.
    unsafe {
        explain::refusal(
            Frame::new(thread, args, end),
            &*gate.cast(),
            "the plugin's file was deleted; put it back, and the plugin goes on",
        )
    }
}

/// Gives the record the fastest bridge for its signature.
pub fn choose(record: &mut Record) {
    let is_usual = record.params.iter().all(|param| param.shape <= REFERENCE && !param.is_optional())
        && record
            .results
            .iter()
            .all(|result| result.shape < REFERENCE && !result.is_optional() && record.results.len() == 1);
    record.shaped = match () {
        () if record.icall().waits => waiting::bridge,
        () if is_usual => by_result(record),
        () => general::bridge,
    };
    record.gate.bridge = if record.state.is_some() { with_state } else { record.shaped };
}

fn shape(passages: &[Passage], index: usize) -> Shape {
    passages.get(index).map_or(NONE, |passage| passage.shape)
}

fn by_result(record: &Record) -> Bridge {
    match shape(&record.results, 0) {
        NONE => by_first::<NONE>(&record.params),
        INTEGER => by_first::<INTEGER>(&record.params),
        FLOAT => by_first::<FLOAT>(&record.params),
        VALUE => by_first::<VALUE>(&record.params),
        TEXT => by_first::<TEXT>(&record.params),
        _ => by_first::<ANY>(&record.params),
    }
}

fn by_first<const R: Shape>(params: &[Passage]) -> Bridge {
    let are_all = |shape| params.iter().all(|param| param.shape == shape);
    match shape(params, 0) {
        _ if params.len() > 3 && are_all(INTEGER) => long::<INTEGER, R>,
        _ if params.len() > 3 && are_all(FLOAT) => long::<FLOAT, R>,
        _ if params.len() > 3 => long::<ANY, R>,
        NONE => fixed::<NONE, NONE, NONE, R>,
        INTEGER => by_second::<INTEGER, R>(params),
        FLOAT => by_second::<FLOAT, R>(params),
        VALUE => by_second::<VALUE, R>(params),
        OBJECT => by_second::<OBJECT, R>(params),
        OBJECT_MUT => by_second::<OBJECT_MUT, R>(params),
        TEXT => by_second::<TEXT, R>(params),
        _ => by_second::<ANY, R>(params),
    }
}

fn by_second<const A: Shape, const R: Shape>(params: &[Passage]) -> Bridge {
    match (shape(params, 1), shape(params, 2)) {
        (NONE, _) => fixed::<A, NONE, NONE, R>,
        (INTEGER, NONE) => fixed::<A, INTEGER, NONE, R>,
        (FLOAT, NONE) => fixed::<A, FLOAT, NONE, R>,
        (VALUE, NONE) => fixed::<A, VALUE, NONE, R>,
        (_, NONE) => fixed::<A, ANY, NONE, R>,
        (INTEGER, INTEGER) => fixed::<A, INTEGER, INTEGER, R>,
        (FLOAT, FLOAT) => fixed::<A, FLOAT, FLOAT, R>,
        _ => fixed::<A, ANY, ANY, R>,
    }
}
