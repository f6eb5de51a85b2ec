//! The context that a thunk is called with, and the error that it leaves.

use std::cell::RefCell;
use std::ffi::c_void;
use std::rc::Rc;
use std::{ptr, slice};

use moonwire_plugin::abi::*;
use moonwire_vm::ScriptError;

use super::memory::Scratch;
use crate::model::Thunk;

thread_local! {
    /// The reason for the last `MW_ERROR`.
    static ERROR: RefCell<String> = const { RefCell::new(String::new()) };
    /// The last error of Lua code under one of the host's functions.
    static RAISED: RefCell<Option<ScriptError>> = const { RefCell::new(None) };
}

/// Notes the reason for an `MW_ERROR`, and returns that.
#[cold]
pub fn fail(reason: impl Into<String>) -> mw_status {
    _ = ERROR.try_with(|error| error.replace(reason.into()));
    MW_ERROR
}

/// It is valid until the next failure on this thread.
pub fn peek_error() -> mw_span {
    ERROR.try_with(|error| span(error.borrow().as_bytes())).unwrap_or(span(b""))
}

/// Why the thunk that has just returned `status` failed.
#[cold]
pub fn take_error(status: mw_status) -> String {
    match (status, ERROR.try_with(RefCell::take).unwrap_or_default()) {
        (MW_ERROR, reason) if reason.is_empty() => "failed, and gave no reason".to_owned(),
        (MW_ERROR, reason) => reason,
        _ => format!("returned the status {status}, which does not go with its descriptor"),
    }
}

pub fn note_traceback(message: &str, traceback: String) {
    _ = RAISED.try_with(|raised| raised.replace(Some(ScriptError { message: message.to_owned(), traceback })));
}

/// An error with its traceback, if it is the one that Lua code has just raised.
#[cold]
pub fn with_traceback(message: String) -> ScriptError {
    let raised = RAISED.try_with(RefCell::take).ok().flatten();
    raised.filter(|raised| raised.message == message).unwrap_or_else(|| ScriptError::new(message))
}

pub fn span<T>(items: &[T]) -> mw_span {
    mw_span { ptr: items.as_ptr().cast(), len: items.len() }
}

/// # Safety
/// `span` has so many `T`s, which live for `'a`, or has none.
#[inline(always)]
pub unsafe fn items<'a, T>(span: mw_span) -> &'a [T] {
    // SAFETY: by the contract.
    if span.len == 0 { &[] } else { unsafe { slice::from_raw_parts(span.ptr.cast(), span.len) } }
}

/// What all calls from one runtime on one thread share.
pub struct Caller {
    pub host: &'static mw_host,
    pub runtime: mw_runtime,
    pub scratch: Scratch,
}

impl Caller {
    pub fn new(host: &'static mw_host, runtime: mw_runtime) -> Rc<Self> {
        Rc::new(Self { host, runtime, scratch: Scratch::default() })
    }
}

/// An `mw_call`, followed by what only the host reads. Each icall has one, so a call builds none.
#[repr(C)]
pub struct Context {
    call: mw_call,
    pub caller: Rc<Caller>,
}

impl Context {
    pub fn new(caller: &Rc<Caller>, state: *mut c_void, data: *mut c_void) -> Self {
        Self { call: mw_call { host: caller.host, state, data, runtime: caller.runtime }, caller: caller.clone() }
    }

    /// One with no state and no data.
    pub fn bare(caller: &Rc<Caller>) -> Self {
        Self::new(caller, ptr::null_mut(), ptr::null_mut())
    }

    /// The same call with other data.
    pub fn with_data(&self, data: *mut c_void) -> Self {
        Self::new(&self.caller, self.call.state, data)
    }

    #[inline(always)]
    pub fn as_call(&self) -> *const mw_call {
        ptr::from_ref(self).cast()
    }

    /// Calls a thunk that is for the host.
    ///
    /// # Safety
    /// The slots are what it expects.
    pub unsafe fn call(&self, thunk: Thunk, args: &[mw_slot], results: &mut [mw_slot]) -> Result<(), String> {
        // SAFETY: by the contract.
        let status = unsafe { thunk(self.as_call(), args.as_ptr(), results.as_mut_ptr()) };
        if status == MW_OK { Ok(()) } else { Err(take_error(status)) }
    }

    /// Calls a `drop`, a `release`, a `state_init` or a hook.
    ///
    /// # Safety
    /// `memory` is what that thunk expects.
    pub unsafe fn call_on(&self, thunk: Thunk, memory: *mut u8) -> Result<(), String> {
        let slot = mw_slot { p: memory.cast() };
        // SAFETY: by the contract.
        unsafe { self.call(thunk, &[slot], &mut [slot]) }
    }
}
