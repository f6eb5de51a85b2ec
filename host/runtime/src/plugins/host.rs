//! The host's side of the plugin ABI: its function table, and the context that a thunk is called with.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_void};
use std::rc::Rc;
use std::{ptr, slice};

use moonwire_plugin::abi::*;

use super::model::Thunk;

/// A scratch buffer larger than this is freed after its call.
const KEPT_SCRATCH: usize = 64 << 10;

pub static HOST: mw_host = mw_host {
    size: size_of::<mw_host>() as u32,
    abi_major: MW_ABI_MAJOR,
    abi_minor: MW_ABI_MINOR,
    fail,
    scratch,
    log,
    is_owner_thread,
    extension,
};

thread_local! {
    static RUNTIMES_OWNED: Cell<usize> = const { Cell::new(0) };
}

/// Where the thunks of one runtime leave their errors and their text.
pub struct Outbox {
    error: Cell<Option<String>>,
    buffers: RefCell<Vec<Vec<u8>>>,
    /// How many of the buffers running calls hold. Calls nest, so they are taken and freed like a stack.
    held: Cell<usize>,
}

impl Outbox {
    pub fn new() -> Rc<Self> {
        RUNTIMES_OWNED.set(RUNTIMES_OWNED.get() + 1);
        Rc::new(Self { error: Cell::new(None), buffers: RefCell::default(), held: Cell::new(0) })
    }

    /// Why the thunk that has just returned `status` failed.
    #[cold]
    pub fn take_error(&self, status: mw_status) -> String {
        match (status, self.error.take()) {
            (MW_ERROR, message) => message.unwrap_or_else(|| "failed, and gave no reason".to_owned()),
            _ => format!("returned the status {status}, which this host does not support"),
        }
    }

    /// Takes a buffer of `len` bytes, unless memory is out.
    pub fn scratch(&self, len: usize) -> Option<*mut u8> {
        let (mut buffers, index) = (self.buffers.borrow_mut(), self.held.get());
        if index == buffers.len() {
            buffers.push(Vec::new());
        }
        self.held.set(index + 1);
        buffers[index].try_reserve(len).ok().map(|()| buffers[index].as_mut_ptr())
    }

    /// What to pass to [`Self::release`] after a call that may take buffers.
    #[inline(always)]
    pub fn mark(&self) -> usize {
        self.held.get()
    }

    #[inline(always)]
    pub fn release(&self, mark: usize) {
        if self.held.get() > mark {
            let taken = mark..self.held.replace(mark);
            self.buffers.borrow_mut()[taken].iter_mut().for_each(|buffer| buffer.shrink_to(KEPT_SCRATCH));
        }
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        RUNTIMES_OWNED.set(RUNTIMES_OWNED.get() - 1);
    }
}

/// An `mw_call`, followed by what only the host reads. Each icall has one, so a call builds none.
#[repr(C)]
pub struct Context {
    call: mw_call,
    pub outbox: Rc<Outbox>,
}

impl Context {
    pub fn new(outbox: &Rc<Outbox>, state: *mut c_void, data: *mut c_void) -> Self {
        Self { call: mw_call { host: &HOST, state, data }, outbox: outbox.clone() }
    }

    #[inline(always)]
    pub fn as_call(&self) -> *const mw_call {
        ptr::from_ref(self).cast()
    }

    /// Calls a `drop`, a `state_init` or a hook.
    ///
    /// # Safety
    /// `memory` is what that thunk expects.
    pub unsafe fn call_on(&self, thunk: Thunk, memory: *mut u8) -> Result<(), String> {
        let (argument, mut result) = (mw_slot { p: memory.cast() }, mw_slot { p: memory.cast() });
        // SAFETY: by the contract.
        let status = unsafe { thunk(self.as_call(), &argument, &mut result) };
        if status == MW_OK { Ok(()) } else { Err(self.outbox.take_error(status)) }
    }
}

/// # Safety
/// `start` points to `len` bytes, or `len` is 0.
pub unsafe fn bytes<'a>(start: *const c_char, len: usize) -> &'a [u8] {
    // SAFETY: by the contract.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start.cast(), len) } }
}

unsafe extern "C" fn fail(call: *const mw_call, message: *const c_char, len: usize) -> mw_status {
    // SAFETY: every `mw_call` is the start of a `Context`, and the plugin passes a span.
    let (context, message) = unsafe { (&*call.cast::<Context>(), bytes(message, len)) };
    context.outbox.error.set(Some(String::from_utf8_lossy(message).into_owned()));
    MW_ERROR
}

unsafe extern "C" fn scratch(call: *const mw_call, len: usize) -> *mut c_char {
    // SAFETY: every `mw_call` is the start of a `Context`.
    unsafe { &(*call.cast::<Context>()).outbox }.scratch(len).unwrap_or_default().cast()
}

unsafe extern "C" fn log(level: mw_log_level, message: *const c_char, len: usize) {
    let level = match level {
        MW_LOG_ERROR => log::Level::Error,
        MW_LOG_WARN => log::Level::Warn,
        MW_LOG_INFO => log::Level::Info,
        _ => log::Level::Debug,
    };
    // SAFETY: the plugin passes a span.
    log::log!(target: "moonwire::plugin", level, "{}", String::from_utf8_lossy(unsafe { bytes(message, len) }));
}

extern "C" fn is_owner_thread() -> bool {
    RUNTIMES_OWNED.get() > 0
}

extern "C" fn extension(_name: *const c_char) -> *const c_void {
    ptr::null()
}
