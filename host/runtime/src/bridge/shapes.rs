//! Chooses an icall's bridge. Common signatures get one with their shapes compiled in; the rest share one that
//! reads them from the record.

use moonwire_plugin::abi::{MW_MAX_PARAMS, MW_MAX_RESULTS};
use moonwire_vm::{Bridge, Frame, Gate, Outcome, Slot, Thread};

use super::explain;
use super::invoke::{Shapes, invoke};
use super::record::{
    ANY, ARRAY, FLOAT, INTEGER, NONE, OBJECT, OBJECT_MUT, Passage, Passages, Record, Shape, TEXT, VALUE,
};

/// Up to three shapes, known at compile time.
#[derive(Clone, Copy)]
struct Fixed<const A: Shape, const B: Shape, const C: Shape>;

impl<const A: Shape, const B: Shape, const C: Shape> Shapes for Fixed<A, B, C> {
    const IS_THOROUGH: bool = false;

    #[inline(always)]
    fn until(self, passages: &Passages, mut each: impl FnMut(usize, Shape, &Passage) -> bool) -> Option<usize> {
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
    fn count(self, _: &Passages) -> usize {
        usize::from(A != NONE) + usize::from(B != NONE) + usize::from(C != NONE)
    }
}

/// Any number of shapes, which are all `EACH`.
#[derive(Clone, Copy)]
struct Listed<const EACH: Shape, const IS_THOROUGH: bool>;

impl<const EACH: Shape, const IS_THOROUGH: bool> Shapes for Listed<EACH, IS_THOROUGH> {
    const IS_THOROUGH: bool = IS_THOROUGH;

    #[inline(always)]
    fn until(self, passages: &Passages, mut each: impl FnMut(usize, Shape, &Passage) -> bool) -> Option<usize> {
        let shape = |passage: &Passage| if EACH == ANY { passage.shape } else { EACH };
        passages.iter().enumerate().position(|(index, passage)| !each(index, shape(passage), passage))
    }

    #[inline(always)]
    fn count(self, passages: &Passages) -> usize {
        passages.len()
    }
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
        let (frame, params, results) = (Frame::new(thread, args, end), Fixed::<A, B, C>, Fixed::<R, NONE, NONE>);
        invoke::<3, 1, _>(frame, &*gate.cast(), params, results).unwrap_or_else(|| general(thread, gate, args, end))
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
        let (frame, params, results) = (Frame::new(thread, args, end), Listed::<EACH, false>, Fixed::<R, NONE, NONE>);
        invoke::<MW_MAX_PARAMS, 1, _>(frame, &*gate.cast(), params, results)
            .unwrap_or_else(|| general(thread, gate, args, end))
    }
}

#[inline(never)]
pub unsafe extern "C" fn general(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: descriptors with more parameters or results are refused. Only an accessor's arguments may be off the
    // stack, and an accessor has at most one result.
    unsafe {
        let (frame, record) = (Frame::new(thread, args, end), &*gate.cast::<Record>());
        let frame =
            if record.results.len() > Frame::ROOM { frame.make_room(record.results.len()) } else { Some(frame) };
        frame
            .and_then(|frame| {
                invoke::<MW_MAX_PARAMS, MW_MAX_RESULTS, _>(frame, record, Listed::<ANY, true>, Listed::<ANY, true>)
            })
            .unwrap_or(Outcome::NO_MEMORY)
    }
}

/// Frees the copies of arrays after the call.
unsafe extern "C" fn with_arrays(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: `general` gets the same call.
    unsafe {
        let outbox = &(*gate.cast::<Record>()).context.outbox;
        let (mark, outcome) = (outbox.mark(), general(thread, gate, args, end));
        outbox.release(mark);
        outcome
    }
}

/// Borrows the plugin's state, if the icall uses it, around the call.
unsafe extern "C" fn with_state(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: the record's own bridge gets the same call.
    unsafe {
        let record = &*gate.cast::<Record>();
        let Some((state, usage)) = &record.state else { return (record.shaped)(thread, gate, args, end) };
        if !state.borrow.allows(*usage) {
            return explain::state_in_use(Frame::new(thread, args, end), record);
        }
        state.borrow.acquire(*usage);
        let outcome = (record.shaped)(thread, gate, args, end);
        state.borrow.release(*usage);
        outcome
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
    unsafe { explain::removed(Frame::new(thread, args, end), &*gate.cast()) }
}

/// Stands for an icall whose file is gone.
pub unsafe extern "C" fn disabled(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: these are a bridge's parameters.
    unsafe { explain::disabled(Frame::new(thread, args, end), &*gate.cast()) }
}

/// Gives the record the fastest bridge for its signature.
pub fn choose(record: &mut Record) {
    let passages = || record.params.iter().chain(&*record.results);
    record.shaped = if passages().any(|passage| passage.shape == ARRAY) {
        with_arrays
    } else if passages().any(|passage| passage.is_optional) || record.results.len() > 1 {
        general
    } else {
        by_result(record)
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
