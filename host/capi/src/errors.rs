//! Error codes, and the calling thread's last error.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{self, AssertUnwindSafe};

use moonwire_plugin::abi::{MW_ERROR, MW_OK, mw_status};
use runtime::ScriptError;

/// A pointer is null, a string is not UTF-8, a handle is null or stale, or a reference is another thread's.
pub const MW_ERROR_INVALID: mw_status = 3;
/// The runtime or the site belongs to another thread.
pub const MW_ERROR_THREAD: mw_status = 4;
/// A fault in Moonwire itself. The runtime should be destroyed.
pub const MW_ERROR_INTERNAL: mw_status = 5;

thread_local! {
    static LAST: RefCell<[CString; 2]> = RefCell::default();
}

pub(crate) struct Failure(pub mw_status, pub ScriptError);

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(code: mw_status, message: impl Into<String>) -> Self {
        Self(code, ScriptError::new(message))
    }

    /// Makes it the thread's last error, which a thunk can pass on by returning `MW_ERROR`.
    #[cold]
    pub fn report(self) -> mw_status {
        runtime::raw::fail(&*self.1.message);
        _ = LAST.try_with(|last| last.replace([&self.1.message, &self.1.traceback].map(|text| c_string(text))));
        self.0
    }
}

impl From<ScriptError> for Failure {
    fn from(error: ScriptError) -> Self {
        Self(MW_ERROR, error)
    }
}

impl From<runtime::Error> for Failure {
    fn from(error: runtime::Error) -> Self {
        if let runtime::Error::Script(error) = error { error.into() } else { Self::new(MW_ERROR, error.to_string()) }
    }
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of a function of the API.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result) -> mw_status {
    catch(|| body().map_or_else(Failure::report, |()| MW_OK))
}

#[inline(always)]
pub(crate) fn catch(body: impl FnOnce() -> mw_status) -> mw_status {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Failure::new(MW_ERROR_INTERNAL, format!("Moonwire panicked: {}", message.unwrap_or_default())).report()
    })
}

pub(crate) fn null(name: &str) -> Failure {
    Failure::new(MW_ERROR_INVALID, format!("`{name}` is null"))
}

pub(crate) unsafe fn text<'a>(start: *const c_char, name: &str) -> Result<&'a str> {
    let bytes = CStr::from_ptr(start.as_ref().map(|_| start).ok_or_else(|| null(name))?);
    bytes.to_str().map_err(|_| Failure::new(MW_ERROR_INVALID, format!("`{name}` is not UTF-8")))
}

pub(crate) unsafe fn list<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match (count, first.is_null()) {
        (0, _) => Ok(&[]),
        (_, true) => Err(null(name)),
        _ => Ok(std::slice::from_raw_parts(first, count)),
    }
}

pub(crate) unsafe fn list_mut<'a, T>(first: *mut T, count: usize, name: &str) -> Result<&'a mut [T]> {
    list(first, count, name)?;
    Ok(if count == 0 { &mut [] } else { std::slice::from_raw_parts_mut(first, count) })
}

fn last(index: usize) -> *const c_char {
    LAST.try_with(|last| last.borrow()[index].as_ptr())
        .unwrap_or([c"the reason is lost, since this thread is ending", c""][index].as_ptr())
}

/// Why the last function of this header to fail on this thread did so. Never null.
/// Thread: any. Lifetime: until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn mw_error_message() -> *const c_char {
    last(0)
}

/// The Lua stack where that error was raised, or an empty string. As `mw_error_message`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_error_traceback() -> *const c_char {
    last(1)
}
