//! Thunks, and what the host offers them.

use std::ffi::{c_char, c_void};

use super::value::{mw_ref, mw_slot, mw_span, mw_value};

/// How a thunk or one of the host's functions ended.
pub type mw_status = i32;
/// Every result is written.
pub const MW_OK: mw_status = 0;
/// No result is written, and `mw_host.error` has the reason. A thunk that gets this from the host can just return it.
pub const MW_ERROR: mw_status = 1;
/// The call will finish later. See `MW_ICALL_WAITS`.
pub const MW_PENDING: mw_status = 2;

/// Names a runtime on any thread, also after it has closed. Never 0.
pub type mw_runtime = u64;

/// What a thunk knows of its call. Lifetime: the call. The host makes it, and may append members.
#[repr(C)]
pub struct mw_call {
    /// The host's functions.
    pub host: *const mw_host,
    /// The module's state in the calling runtime, or null if it declares none. Use it only as the icall's flags say.
    pub state: *mut c_void,
    /// The `data` of the icall's descriptor, or what was posted.
    pub data: *mut c_void,
    /// The calling runtime.
    pub runtime: mw_runtime,
}

/// The code of an icall. `args` and `results` hold one slot for each that the descriptor lists.
/// No longjmp, exception or panic may leave it.
/// Thread: the one that owns the calling runtime, unless the icall is thread-safe. Runtimes may call it at once.
pub type mw_thunk =
    Option<unsafe extern "C" fn(call: *const mw_call, args: *const mw_slot, results: *mut mw_slot) -> mw_status>;

/// A level for `mw_host.log`.
pub type mw_log_level = u32;
/// Something failed.
pub const MW_LOG_ERROR: mw_log_level = 1;
/// Something looks wrong.
pub const MW_LOG_WARN: mw_log_level = 2;
/// Worth knowing.
pub const MW_LOG_INFO: mw_log_level = 3;
/// For whoever debugs the plugin.
pub const MW_LOG_DEBUG: mw_log_level = 4;

/// The host's functions. Lifetime: the process. Members are only ever appended.
/// Thread: the one that owns the runtime, unless they say otherwise. None keeps a pointer that it is passed, but `data`.
/// Each takes over the objects among its arguments, even if it fails.
#[repr(C)]
pub struct mw_host {
    /// The size of this struct in the host.
    pub size: u32,
    /// The host's `MW_ABI_MAJOR`.
    pub abi_major: u16,
    /// The host's `MW_ABI_MINOR`.
    pub abi_minor: u16,

    /// Notes why a thunk or the entry point failed, and returns `MW_ERROR`. If the message is that of an error which
    /// Lua code has raised under this call, Lua gets that error's own value back.
    /// Thread: any.
    pub fail: unsafe extern "C" fn(message: *const c_char, len: usize) -> mw_status,
    /// The reason for this thread's last `MW_ERROR`.
    /// Thread: any. Lifetime: as the results in an `mw_value`.
    pub error: unsafe extern "C" fn() -> mw_span,
    /// Gives `len` bytes, aligned to 16, to build a result in, or null if there is no memory.
    /// Thread: the call's. Lifetime: until the host has read the results; the host frees them.
    pub scratch: unsafe extern "C" fn(call: *const mw_call, len: usize) -> *mut c_char,
    /// Writes a line to the host's log.
    /// Thread: any.
    pub log: unsafe extern "C" fn(level: mw_log_level, message: *const c_char, len: usize),
    /// Whether the calling thread owns a runtime.
    /// Thread: any.
    pub is_owner_thread: unsafe extern "C" fn() -> bool,
    /// Gives the function table of a named extension, or null if the host lacks it. ABI 1.0 defines none.
    /// Thread: any. Lifetime: the process.
    pub extension: unsafe extern "C" fn(name: *const c_char) -> *const c_void,

    /// Makes a Lua value, and gives a reference to it, or null after an error. An empty list makes a table.
    pub make: unsafe extern "C" fn(runtime: mw_runtime, value: *const mw_value) -> mw_ref,
    /// Converts a Lua value, with the checks of an argument.
    pub read: unsafe extern "C" fn(reference: mw_ref, result: *mut mw_value) -> mw_status,
    /// Gives a reference to the same value that lasts until it is released. The collector leaves the value alone.
    pub retain: unsafe extern "C" fn(reference: mw_ref) -> mw_ref,
    /// Ends a reference that was given, also after its runtime has closed.
    pub release: unsafe extern "C" fn(reference: mw_ref),
    /// Whether two references are to the same value.
    pub is_same: unsafe extern "C" fn(first: mw_ref, second: mw_ref) -> bool,
    /// Calls a Lua value, on the running coroutine. It cannot yield.
    pub call: unsafe extern "C" fn(
        function: mw_ref,
        args: *const mw_value,
        arg_count: usize,
        results: *mut mw_value,
        result_count: usize,
    ) -> mw_status,
    /// `table[key]`, with metamethods.
    pub get: unsafe extern "C" fn(table: mw_ref, key: *const mw_value, result: *mut mw_value) -> mw_status,
    /// `table[key] = value`, with metamethods.
    pub set: unsafe extern "C" fn(table: mw_ref, key: *const mw_value, value: *const mw_value) -> mw_status,
    /// `#table`, with metamethods.
    pub length: unsafe extern "C" fn(table: mw_ref, result: *mut mw_value) -> mw_status,
    /// `next(table, key)`, which has two results.
    pub next: unsafe extern "C" fn(table: mw_ref, key: *const mw_value, results: *mut mw_value) -> mw_status,

    /// Borrows an object as the type `type_id`, and gives its memory, or null after an error.
    /// Lifetime: until `give_back`, with the same `is_mutable`.
    pub borrow: unsafe extern "C" fn(object: mw_ref, type_id: *const c_void, is_mutable: bool) -> *mut c_void,
    /// Ends a borrow.
    pub give_back: unsafe extern "C" fn(object: mw_ref, is_mutable: bool),
    /// Whether an object has been neither destroyed nor taken over.
    pub is_alive: unsafe extern "C" fn(object: mw_ref) -> bool,
    /// Drops an object now, unless it is in use. Its Lua value and its references go stale.
    pub destroy: unsafe extern "C" fn(object: mw_ref) -> mw_status,
    /// Takes an object from Lua: scripts can no longer destroy it, and releasing the reference that this gives does.
    /// If it is in use then, the next pump destroys it. Gives null after an error.
    pub own: unsafe extern "C" fn(object: mw_ref) -> mw_ref,
    /// Makes the Lua value of an `MW_PARAM_EXTERNAL` object stale, if it has one, and releases no share of it.
    /// Fails while a call is using it.
    pub forget: unsafe extern "C" fn(runtime: mw_runtime, type_id: *const c_void, object: *mut c_void) -> mw_status,

    /// Calls the running version of an icall, such as "Body.step" or "dot(Vec3,Vec3)" of "geometry", or a function of
    /// a Lua module.
    /// Thread: any for a thread-safe icall.
    pub icall: unsafe extern "C" fn(
        runtime: mw_runtime,
        module: mw_span,
        name: mw_span,
        args: *const mw_value,
        arg_count: usize,
        results: *mut mw_value,
        result_count: usize,
    ) -> mw_status,
    /// Has the runtime's next pump call `work`, with no state, argument or result. It is called exactly once: if the
    /// runtime closes first, with 0 as `mw_call.runtime` and perhaps on this thread, only to free `data`.
    /// Thread: any.
    pub post: unsafe extern "C" fn(runtime: mw_runtime, work: mw_thunk, data: *mut c_void),
    /// As `post`, for a thunk that writes the results of a waiting call, or fails. The coroutine then goes on.
    /// `mw_call.runtime` is 0 too if nothing waits any more.
    /// Thread: any.
    pub finish: unsafe extern "C" fn(runtime: mw_runtime, ticket: u64, results: mw_thunk, data: *mut c_void),
}
