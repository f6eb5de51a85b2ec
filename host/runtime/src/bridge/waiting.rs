//! Calls that finish later. `native.lua` has the coroutine's side.

use std::sync::atomic::{AtomicU64, Ordering};

use moonwire_plugin::abi::*;
use moonwire_vm::{Frame, Gate, Outcome, Slot, Thread};

use super::realm::{Realm, Waiting};
use super::record::Record;
use super::{explain, general};
use crate::plugins::context::Context;
use crate::plugins::port::{self, Work};

/// The bridge of an icall that waits.
pub unsafe extern "C" fn bridge(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    /// Counted for the process, so that work which comes after a restart finishes no other call.
    static TICKETS: AtomicU64 = AtomicU64::new(1);
    // SAFETY: the gate is a record's.
    let (frame, record) = unsafe { (Frame::new(thread, args, end), &*gate.cast::<Record>()) };
    if !thread.can_yield() {
        return frame
            .raise(&format!("{}: it waits for its result, so call it in a coroutine that can yield", record.name()));
    }
    general::with_arguments(frame, record, |args, ran| {
        let (realm, ticket, mut frame) =
            (record.realm(), TICKETS.fetch_add(1, Ordering::Relaxed), frame.without_args());
        let waiting =
            Waiting { name: record.name(), results: (*record.results).into(), has_started: false, work: None };
        realm.waiting.borrow_mut().insert(ticket, waiting);
        *ran = true;
        // SAFETY: the thunk gets slots as its descriptor says.
        let status = unsafe { (record.thunk)(record.context.as_call(), args, &mut mw_slot { u: ticket }) };
        let mut waiting = realm.waiting.borrow_mut().remove(&ticket);
        // A callback of the thunk has pumped, before there was anything to resume.
        if let Some(Err(work)) =
            waiting.as_mut().and_then(|it| it.work.take()).map(|work| port::post(realm.caller.runtime, work))
        {
            work.cancel(realm.caller.host);
        }
        if status != MW_PENDING {
            return explain::failure(frame, record, status);
        }
        realm.waiting.borrow_mut().extend(waiting.map(|waiting| (ticket, Waiting { has_started: true, ..waiting })));
        frame.push().set_anchored(realm.helpers().wait);
        frame.push().set_integer(ticket as i64);
        Outcome::HAND_OVER
    })
}

/// Gives the results of the call whose ticket is the one argument.
pub fn collect(frame: Frame, realm: &Realm) -> Outcome {
    let ticket = frame.args().first().and_then(Slot::integer).unwrap_or_default() as u64;
    let waiting = realm.waiting.borrow_mut().remove(&ticket);
    let Some(Waiting { name, results, work: Some(work), .. }) = waiting else {
        return frame.raise("no call has finished");
    };
    let (context, mark, mut work) =
        (Context::bare(&realm.caller).with_data(work.data), realm.caller.scratch.mark(), Some(work));
    // SAFETY: the work writes the results of the icall that these are from.
    let outcome = unsafe {
        let finish =
            |slots| work.take().map_or(MW_ERROR, |work| (work.thunk)(context.as_call(), std::ptr::null(), slots));
        general::with_results(frame, realm, &results, || name.clone(), finish)
    };
    realm.caller.scratch.release(mark);
    work.into_iter().for_each(|unused| unused.cancel(realm.caller.host));
    outcome
}

impl Realm {
    /// Has `resume` go on with the call that `work` finishes, if that still waits.
    pub fn finish<R>(&self, ticket: u64, work: Work, resume: impl FnOnce() -> R) -> Option<R> {
        let (mut calls, mut unused) = (self.waiting.borrow_mut(), Some(work));
        let has_started = calls.get_mut(&ticket).filter(|waiting| waiting.work.is_none()).is_some_and(|waiting| {
            waiting.work = unused.take();
            waiting.has_started
        });
        drop(calls);
        let outcome = has_started.then(resume);
        let uncollected = has_started.then(|| self.waiting.borrow_mut().remove(&ticket)?.work).flatten();
        unused.into_iter().chain(uncollected).for_each(|work| work.cancel(self.caller.host));
        outcome
    }
}
