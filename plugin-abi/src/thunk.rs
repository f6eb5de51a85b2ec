//! Keeps panics inside the plugin, and holds the thunks that every type shares.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::abi::*;

thread_local! {
    /// Where this thread last panicked. The payload that `catch_unwind` returns does not say.
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs the body of a thunk, and turns a panic into the call's error.
///
/// # Safety
/// `call` is that of the running thunk.
#[inline(always)]
pub unsafe fn guard(call: *const mw_call, body: impl FnOnce() -> mw_status) -> mw_status {
    #[cold]
    unsafe fn report(call: *const mw_call, payload: Box<dyn Any + Send>) -> mw_status {
        let place = PANIC_PLACE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let reason = format!("panicked{place}: {}", message(&*payload));
        // SAFETY: the call is running, and the host copies the message.
        unsafe { ((*(*call).host).fail)(reason.as_ptr().cast(), reason.len()) }
    }
    // SAFETY: by the contract.
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| unsafe { report(call, payload) })
}

pub(crate) fn message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

/// Replaces this library's panic hook. The standard one would print, and load tens of megabytes of debug
/// information into each version of the plugin when `RUST_BACKTRACE` is set.
///
/// # Safety
/// `host` is the pointer that the entry point was given.
pub unsafe fn forward_panics(host: *const mw_host) {
    static ONCE: Once = Once::new();
    // SAFETY: by the contract.
    let (log, is_owner_thread) = unsafe { ((*host).log, (*host).is_owner_thread) };
    ONCE.call_once(|| {
        panic::set_hook(Box::new(move |info| {
            let place = info.location().map(|place| format!(" at {place}")).unwrap_or_default();
            // SAFETY: both functions may be called on any thread for as long as the process lives.
            unsafe {
                if cfg!(panic = "unwind") && is_owner_thread() {
                    _ = PANIC_PLACE.try_with(|last| last.set(Some(place)));
                } else {
                    let line = format!("a plugin panicked{place}: {}", message(info.payload()));
                    log(MW_LOG_ERROR, line.as_ptr().cast(), line.len());
                }
            }
        }));
    });
}

/// The `drop` of a type.
///
/// # Safety
/// The one argument points to a `T` that is never used again.
pub unsafe extern "C" fn drop_thunk<T>(call: *const mw_call, args: *const mw_slot, _: *mut mw_slot) -> mw_status {
    // SAFETY: by the contract.
    unsafe {
        guard(call, || {
            (*args).p.cast::<T>().drop_in_place();
            MW_OK
        })
    }
}

/// The `state_init` of a module, or the `init` of a field.
///
/// # Safety
/// The one result points to memory for a `T`.
pub unsafe extern "C" fn init_thunk<T: Default>(
    call: *const mw_call,
    _: *const mw_slot,
    results: *mut mw_slot,
) -> mw_status {
    // SAFETY: by the contract.
    unsafe {
        guard(call, || {
            (*results).p.cast::<T>().write(T::default());
            MW_OK
        })
    }
}
