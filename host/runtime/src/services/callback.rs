//! Calls from native code into Lua, on the runtime's own thread.

use std::fmt::Display;

use moonwire_plugin::abi::*;
use moonwire_vm::{Height, Slot, Thread};

use crate::bridge::reference::Reference;
use crate::bridge::{Dispatch, Giver, Realm, Taker, scalars};
use crate::plugins::context::span;

const NO_MEMORY: &str = "not enough memory";
/// How much of the thread's stack nested callbacks may take. Lua only counts calls, whatever their frames weigh.
const STACK_BUDGET: usize = 512 << 10;

/// Runs `body` with `room` free slots, and pops whatever it pushes.
#[inline(always)]
fn on_stack<R>(
    realm: &Realm,
    room: usize,
    body: impl FnOnce(Thread, Height) -> Result<R, String>,
) -> Result<R, String> {
    let thread = realm.thread();
    if let Some(reason) = realm.seal.get().or_else(|| (!thread.reserve(room)).then_some(NO_MEMORY)) {
        return Err(reason.to_owned());
    }
    let base = thread.height();
    let outcome = body(thread, base);
    // SAFETY: a call leaves at least what was there before it.
    unsafe { thread.pop_to(base) };
    outcome
}

/// # Safety
/// The stack has room, and the value is filled as it says.
#[inline(always)]
unsafe fn push(realm: &Realm, thread: Thread, value: &mw_value) -> Result<(), String> {
    // SAFETY: by the contract.
    unsafe {
        match realm.simple_passage(value).filter(|passage| passage.is_scalar()) {
            Some(passage) => Ok(_ = scalars::give(passage.shape, &value.slot, thread.push())),
            None => push_any(realm, thread, value),
        }
    }
}

/// # Safety
/// As [`push`].
unsafe fn push_any(realm: &Realm, thread: Thread, value: &mw_value) -> Result<(), String> {
    let giver = Giver::new(realm, thread, false);
    // SAFETY: by the contract.
    let pushed = unsafe {
        match realm.simple_passage(value) {
            Some(passage) => giver.push(passage, &value.slot),
            None if value.basic == MW_TYPE_NAMED && value.type_id.is_null() => Ok(_ = thread.push()),
            None => giver.push(&*realm.passage_of(value, true)?, &value.slot),
        }
    };
    pushed.map_err(|cause| cause.unwrap_or_else(|| NO_MEMORY.to_owned()))
}

/// Fills `results` from the values that `source` gives. Fails with the index of a misfit, and its fault.
#[inline(always)]
fn take<'a>(
    realm: &Realm,
    source: impl Fn(usize) -> &'a Slot,
    results: &mut [mw_value],
) -> Result<(), (usize, String)> {
    let are_scalars = results.iter_mut().enumerate().all(|(index, result)| {
        // SAFETY: the slot is here.
        realm
            .simple_passage(result)
            .and_then(|passage| unsafe { scalars::take(passage.shape, passage, source(index), &mut result.slot) })
            .is_some()
    });
    if are_scalars { Ok(()) } else { take_any(realm, &source, results) }
}

fn take_any<'a>(
    realm: &Realm,
    source: &dyn Fn(usize) -> &'a Slot,
    results: &mut [mw_value],
) -> Result<(), (usize, String)> {
    realm.answers.release(0);
    let mut taker = Taker::new(realm, &realm.answers, false);
    for (index, result) in results.iter_mut().enumerate() {
        let taken = match realm.simple_passage(result) {
            Some(passage) => taker.take(passage, source(index)),
            None => taker.take(
                &*realm.passage_of(result, false).map_err(|cause| (index, format!("cannot be read: {cause}")))?,
                source(index),
            ),
        };
        let fault =
            || if taker.fault.is_empty() { format!("cannot be read: {NO_MEMORY}") } else { taker.fault.clone() };
        result.slot = taken.ok_or_else(|| (index, fault()))?;
    }
    // They are given to the plugin.
    taker.references.clear();
    Ok(())
}

/// Calls the first of `leading` with the rest of those and with `args`. `callee` names it in errors.
///
/// # Safety
/// Something keeps the leading values alive, and each argument is filled as it says.
#[inline(always)]
pub unsafe fn call<const LEADING: usize>(
    realm: &Realm,
    leading: [&Slot; LEADING],
    args: &[mw_value],
    results: &mut [mw_value],
    callee: &dyn Display,
) -> Result<(), String> {
    // SAFETY: there is room for the spare slot, the call, its results, and what describes its error.
    on_stack(realm, LEADING + args.len().max(results.len()) + 4, |thread, base| unsafe {
        thread.push();
        leading.iter().for_each(|value| thread.push().set_copy(value));
        for (index, arg) in args.iter().enumerate() {
            push(realm, thread, arg)
                .map_err(|cause| format!("argument {} of {callee} cannot be given: {cause}", index + 1))?;
        }
        let (here, outermost) = (std::ptr::from_ref(&base).addr(), realm.outermost_callback.get());
        if outermost.is_some_and(|start| start.abs_diff(here) > STACK_BUDGET) {
            return Err("stack overflow: callbacks nest too deeply".to_owned());
        }
        realm.outermost_callback.set(outermost.or(Some(here)));
        let has_succeeded = thread.call(base, results.len());
        realm.outermost_callback.set(outermost);
        if !has_succeeded {
            return Err(note_error(realm, thread, base));
        }
        take(realm, |index| thread.at(base, 1 + index), results)
            .map_err(|(index, fault)| format!("result {} of {callee} {fault}", index + 1))
    })
}

/// The message of an error, under which the realm remembers its value.
///
/// # Safety
/// A call from `base` has just failed.
#[cold]
unsafe fn note_error(realm: &Realm, thread: Thread, base: Height) -> String {
    // SAFETY: by the contract the error is the top of the stack, and room is reserved.
    unsafe {
        let (top, mut is_described) = (thread.height(), thread.reserve(3));
        if is_described {
            thread.push();
            thread.push().set_anchored(realm.helpers().describe);
            thread.push().set_copy(thread.at(base, 1));
            is_described = thread.call(top, 1);
        }
        let text = is_described.then(|| thread.at(top, 1).string()).flatten().or_else(|| thread.at(base, 1).string());
        let message =
            text.map(|text| String::from_utf8_lossy(text.bytes()).into_owned()).filter(|message| !message.is_empty());
        let message = message.unwrap_or_else(|| format!("an error that is a {}", thread.at(base, 1).type_name()));
        realm.note_error(&message, thread.at(base, 1));
        message
    }
}

/// Calls an icall through its slot, or else a function of a Lua module.
///
/// # Safety
/// Each argument is filled as it says.
pub unsafe fn call_by_name(
    dispatch: &Dispatch,
    module: &str,
    name: &str,
    args: &[mw_value],
    results: &mut [mw_value],
) -> Result<(), String> {
    let (realm, callee) = (&dispatch.realm, format_args!("{module}.{name}"));
    let text = |text: &str| mw_value {
        basic: MW_TYPE_TEXT,
        flags: 0,
        type_id: std::ptr::null(),
        slot: mw_slot { text: span(text.as_bytes()) },
    };
    // SAFETY: by the contract, and the dispatch table keeps its functions.
    unsafe {
        match dispatch.function(module, name).transpose()? {
            Some(icall) => call(realm, [&icall.into()], args, results, &callee),
            None => call(
                realm,
                [&realm.helpers().call_script.into()],
                &[&[text(module), text(name)], args].concat(),
                results,
                &callee,
            ),
        }
    }
}

/// # Safety
/// The value is filled as it says.
pub unsafe fn make(realm: &Realm, value: &mw_value) -> Result<mw_ref, String> {
    // SAFETY: by the contract, and there is room.
    on_stack(realm, 1, |thread, base| unsafe {
        push(realm, thread, value)?;
        Reference::keep(realm, thread.at(base, 0)).ok_or_else(|| NO_MEMORY.to_owned())
    })
}

pub fn read(realm: &Realm, value: &Slot, result: &mut mw_value) -> Result<(), String> {
    on_stack(realm, 0, |_, _| {
        take(realm, |_| value, std::slice::from_mut(result)).map_err(|(_, fault)| format!("the Lua value {fault}"))
    })
}
