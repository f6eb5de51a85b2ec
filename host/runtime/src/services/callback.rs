//! Calls from native code into Lua, on the runtime's own thread.

use std::fmt::Display;

use moonwire_plugin::abi::*;
use moonwire_vm::{Height, Slot, Thread};

use super::arguments::Arguments;
use crate::bridge::reference::Reference;
use crate::bridge::{Dispatch, Giver, Realm, Taker, scalars};
use crate::plugins::context;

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

/// Pushes the next argument.
///
/// # Safety
/// The stack has room, and there is one.
#[inline(always)]
pub unsafe fn push(realm: &Realm, thread: Thread, args: &mut Arguments) -> Result<(), String> {
    let (value, rest) = (&args.rest[0], &args.rest[1..]);
    // SAFETY: by the contract, and that of the arguments.
    unsafe {
        match (value.basic, value.flags) {
            (MW_TYPE_I8..=MW_TYPE_U64, 0) => thread.push().set_integer(value.slot.i),
            (MW_TYPE_F32 | MW_TYPE_F64, 0) => thread.push().set_float(value.slot.f),
            _ => return push_any(realm, thread, args),
        }
    }
    args.rest = rest;
    Ok(())
}

/// # Safety
/// As [`push`].
#[inline(never)]
unsafe fn push_any(realm: &Realm, thread: Thread, args: &mut Arguments) -> Result<(), String> {
    let (value, giver) = (&args.rest[0], Giver::new(realm, thread, false));
    // SAFETY: by the contract.
    let pushed = unsafe {
        match realm.simple_passage(value) {
            Some(passage) => giver.push(passage, &value.slot),
            None if value.basic == MW_TYPE_NAMED && value.type_id.is_null() => Ok(_ = thread.push()),
            None => giver.push(&*realm.passage_of(value, true)?, &value.slot),
        }
    };
    args.rest = &args.rest[1..];
    pushed.map_err(|cause| cause.unwrap_or_else(|| NO_MEMORY.to_owned()))
}

/// Fills `results` from the values that `source` gives. Fails with the index of a misfit, and its fault.
#[inline(always)]
fn take<'a>(
    realm: &Realm,
    source: impl Fn(usize) -> &'a Slot,
    results: &mut [mw_value],
) -> Result<(), (usize, String)> {
    // One number is the usual result, and a loop would load the constants of every conversion.
    // SAFETY: the slot is here.
    let take_one = |result: &mut mw_value| unsafe {
        let passage = realm.simple_passage(result)?;
        scalars::take_number_first(passage, source(0), &mut result.slot)
    };
    let is_taken = match results {
        [] => true,
        [result] => take_one(result).is_some(),
        _ => false,
    };
    if is_taken { Ok(()) } else { take_any(realm, source, results) }
}

#[inline(never)]
fn take_any<'a>(
    realm: &Realm,
    source: impl Fn(usize) -> &'a Slot,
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

/// Calls the first of `leading` with the rest of those, `names` and `args`. `callee` names it in errors.
///
/// # Safety
/// Something keeps the leading values alive.
#[inline(always)]
pub unsafe fn call<const LEADING: usize>(
    realm: &Realm,
    leading: [&Slot; LEADING],
    names: &[&str],
    args: &mut Arguments,
    results: &mut [mw_value],
    callee: &dyn Display,
) -> Result<(), String> {
    // SAFETY: there is room for the spare slot, the call, its results, and what describes its error.
    on_stack(realm, LEADING + names.len() + args.rest.len().max(results.len()) + 4, |thread, base| unsafe {
        thread.push();
        leading.iter().for_each(|value| thread.push().set_copy(value));
        names.iter().all(|name| thread.store_string(thread.push(), name.as_bytes())).then_some(()).ok_or(NO_MEMORY)?;
        for index in 0..args.rest.len() {
            push(realm, thread, args)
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
        take(realm, move |index| thread.at(base, 1 + index), results)
            .map_err(|(index, fault)| format!("result {} of {callee} {fault}", index + 1))
    })
}

/// The message of an error, under which the realm remembers its value.
///
/// # Safety
/// A call from `base` has just failed.
#[cold]
pub unsafe fn note_error(realm: &Realm, thread: Thread, base: Height) -> String {
    // SAFETY: by the contract the error is the top of the stack, and room is reserved.
    unsafe {
        let traceback = thread.last_traceback();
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
        context::note_traceback(&message, traceback);
        realm.note_error(&message, thread.at(base, 1));
        message
    }
}

/// Calls an icall through its slot, or else a function of a Lua module.
pub fn call_by_name(
    dispatch: &Dispatch,
    module: &str,
    name: &str,
    args: &mut Arguments,
    results: &mut [mw_value],
) -> Result<(), String> {
    let (realm, path) = (&dispatch.realm, [module, name]);
    let (function, names) = dispatch
        .function(module, name)
        .transpose()?
        .map_or((realm.helpers().call_script, &path[..]), |icall| (icall, &[]));
    // SAFETY: the dispatch table keeps its functions.
    unsafe { call(realm, [&function.into()], names, args, results, &format_args!("{module}.{name}")) }
}

/// # Safety
/// There is one argument.
pub unsafe fn make(realm: &Realm, mut value: Arguments) -> Result<mw_ref, String> {
    // SAFETY: by the contract, and there is room.
    on_stack(realm, 1, |thread, base| unsafe {
        push(realm, thread, &mut value)?;
        Reference::keep(realm, thread.at(base, 0)).ok_or_else(|| NO_MEMORY.to_owned())
    })
}

pub fn read(realm: &Realm, value: &Slot, result: &mut mw_value) -> Result<(), String> {
    on_stack(realm, 0, |_, _| {
        take(realm, |_| value, std::slice::from_mut(result)).map_err(|(_, fault)| format!("the Lua value {fault}"))
    })
}
