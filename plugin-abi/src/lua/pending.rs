//! Calls that finish later.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use super::host::Host;
use crate::abi::*;
use crate::form::Form;
use crate::marshal::{Reply, Return};
use crate::thunk::{guard, message};

/// Where the call and its result meet. Whichever comes second tells the host.
struct Meeting<T> {
    ticket: Option<(Host, u64)>,
    result: Option<Result<T, String>>,
    /// That of the version that made the call, whose descriptor the results follow.
    deliver: mw_thunk,
}

fn meet<T>(meeting: &Mutex<Meeting<T>>, arrive: impl FnOnce(&mut Meeting<T>)) {
    let mut meeting = meeting.lock().unwrap_or_else(PoisonError::into_inner);
    arrive(&mut meeting);
    if let Some((host, ticket)) = meeting.ticket
        && let Some(result) = meeting.result.take()
    {
        let (deliver, data) = (meeting.deliver, Box::into_raw(Box::new(result)));
        drop(meeting);
        // SAFETY: any thread may finish a call, and `Pending::new` has made sure that the result is `Send`.
        unsafe { (host.table.finish)(host.runtime, ticket, deliver, data.cast()) };
    }
}

unsafe extern "C" fn deliver<T: Return>(call: *const mw_call, _: *const mw_slot, results: *mut mw_slot) -> mw_status {
    // SAFETY: the host calls this once, with the data that was posted, and with slots for the icall's results.
    unsafe {
        guard(call, || {
            let mut reply = Reply::new(call, results, false);
            match *Box::from_raw((*call).data.cast::<Result<T, String>>()) {
                _ if (*call).runtime == 0 => MW_OK,
                result => result.give(&mut reply),
            }
        })
    }
}

/// A result that comes later. The calling coroutine waits, and the pump after [`Finisher::finish`] resumes it.
pub struct Pending<T>(Arc<Mutex<Meeting<T>>>);

/// Gives a [`Pending`] its result, on any thread. If it is dropped instead, the call fails.
pub struct Finisher<T>(Option<Arc<Mutex<Meeting<T>>>>);

impl<T: Return + Send + 'static> Pending<T> {
    /// One to return, and what finishes it.
    pub fn new() -> (Self, Finisher<T>) {
        const { assert!(!T::WAITS, "a `Pending` cannot hold another") };
        let meeting = Arc::new(Mutex::new(Meeting { ticket: None, result: None, deliver: Some(deliver::<T>) }));
        (Self(meeting.clone()), Finisher(Some(meeting)))
    }

    /// Does `work` on a new thread.
    pub fn spawn(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (pending, mut finisher) = Self::new();
        let caught = || {
            panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| format!("panicked: {}", message(&*payload)))
        };
        thread::spawn(move || finisher.end(caught()));
        pending
    }
}

impl<T> Finisher<T> {
    /// Ends the call with `result`.
    pub fn finish(mut self, result: T) {
        self.end(Ok(result));
    }

    fn end(&mut self, result: Result<T, String>) {
        self.0.take().inspect(|meeting| meet(meeting, |meeting| meeting.result = Some(result)));
    }
}

impl<T> Drop for Finisher<T> {
    fn drop(&mut self) {
        self.end(Err("its work ended with no result".to_owned()));
    }
}

// SAFETY: it never returns `MW_OK`, and `deliver` writes what `T` lists.
unsafe impl<T: Return> Return for Pending<T> {
    const FORM: Form = T::FORM;
    const COUNT: usize = T::COUNT;
    const WAITS: bool = true;

    fn describe(results: &mut Vec<Form>) {
        T::describe(results);
    }

    fn give(self, reply: &mut Reply) -> mw_status {
        // SAFETY: the call is running, and the host has put a ticket in the first result of an icall that waits.
        let ticket = unsafe { (Host::new(reply.call().host, reply.call().runtime), reply.slot().u) };
        meet(&self.0, |meeting| meeting.ticket = Some(ticket));
        MW_PENDING
    }
}
