//! The functions that the host offers to plugins: `mw_host`, which documents them.
//!
//! Each only turns pointers into references and errors into a status. They are sound if the plugin keeps to the header.
#![allow(unsafe_op_in_unsafe_fn)]

mod arguments;
pub mod callback;
pub mod direct;
pub mod owners;

use std::ffi::{c_char, c_void};
use std::{ptr, slice};

use moonwire_plugin::abi::*;
use moonwire_vm::Anchored;

pub use self::arguments::Arguments;
use crate::bridge::Helpers;
use crate::bridge::reference::Reference;
use crate::model::{Use, ids};
use crate::plugins::context::{self, Context, items};
use crate::plugins::port::{self, Work};

/// The host's functions.
pub static HOST: mw_host = mw_host {
    size: size_of::<mw_host>() as u32,
    abi_major: MW_ABI_MAJOR,
    abi_minor: MW_ABI_MINOR,
    fail,
    error,
    scratch,
    log,
    is_owner_thread,
    extension,
    make,
    read,
    retain,
    release,
    is_same,
    call,
    get,
    set,
    length,
    next,
    borrow,
    give_back,
    is_alive,
    destroy,
    own,
    forget,
    icall,
    post,
    finish,
};

#[inline(always)]
fn status(outcome: Result<(), String>) -> mw_status {
    outcome.map_or_else(context::fail, |()| MW_OK)
}

fn or_null<T>(outcome: Result<*const T, String>) -> *const T {
    outcome.map_err(context::fail).unwrap_or_default()
}

#[inline(always)]
unsafe fn values<'a>(first: *const mw_value, len: usize) -> Arguments<'a> {
    Arguments::new(&HOST, items(mw_span { ptr: first.cast(), len }))
}

#[inline(always)]
unsafe fn blanks<'a>(first: *mut mw_value, len: usize) -> &'a mut [mw_value] {
    if len == 0 { &mut [] } else { slice::from_raw_parts_mut(first, len) }
}

fn usage(is_mutable: bool) -> Use {
    if is_mutable { Use::Writes } else { Use::Reads }
}

unsafe extern "C" fn fail(ptr: *const c_char, len: usize) -> mw_status {
    context::fail(String::from_utf8_lossy(items(mw_span { ptr, len })))
}

extern "C" fn error() -> mw_span {
    context::peek_error()
}

unsafe extern "C" fn scratch(call: *const mw_call, len: usize) -> *mut c_char {
    // Every `mw_call` is the start of a `Context`.
    (&*call.cast::<Context>()).caller.scratch.take(len).unwrap_or_default().cast()
}

unsafe extern "C" fn log(level: mw_log_level, ptr: *const c_char, len: usize) {
    let level = match level {
        MW_LOG_ERROR => log::Level::Error,
        MW_LOG_WARN => log::Level::Warn,
        MW_LOG_INFO => log::Level::Info,
        _ => log::Level::Debug,
    };
    log::log!(target: "moonwire::plugin", level, "{}", String::from_utf8_lossy(items(mw_span { ptr, len })));
}

extern "C" fn is_owner_thread() -> bool {
    owners::has_any()
}

extern "C" fn extension(_name: *const c_char) -> *const c_void {
    ptr::null()
}

unsafe extern "C" fn make(runtime: mw_runtime, value: *const mw_value) -> mw_ref {
    let value = values(value, 1);
    or_null(owners::find(runtime).and_then(|dispatch| callback::make(&dispatch.realm, value)))
}

unsafe extern "C" fn read(reference: mw_ref, result: *mut mw_value) -> mw_status {
    status(
        Reference::from_raw(reference)
            .and_then(Reference::open)
            .and_then(|(realm, value)| callback::read(realm, &value, &mut *result)),
    )
}

unsafe extern "C" fn retain(reference: mw_ref) -> mw_ref {
    or_null(Reference::from_raw(reference).map(Reference::retain))
}

unsafe extern "C" fn release(reference: mw_ref) {
    Reference::release(reference);
}

unsafe extern "C" fn is_same(first: mw_ref, second: mw_ref) -> bool {
    Reference::from_raw(first).is_ok_and(|first| Reference::from_raw(second).is_ok_and(|second| first.is_same(second)))
}

unsafe extern "C" fn call(
    function: mw_ref,
    args: *const mw_value,
    count: usize,
    results: *mut mw_value,
    wanted: usize,
) -> mw_status {
    let args = &mut values(args, count);
    match Reference::from_raw(function).and_then(Reference::open) {
        Ok((realm, function)) => {
            status(callback::call(realm, [&function], &[], args, blanks(results, wanted), &"the Lua function"))
        }
        Err(reason) => context::fail(reason),
    }
}

/// Calls a function of `native.lua` with a table and more.
unsafe fn apply(
    helper: fn(&Helpers) -> Anchored,
    table: mw_ref,
    args: &[mw_value],
    results: &mut [mw_value],
) -> mw_status {
    let args = &mut Arguments::new(&HOST, args);
    status(Reference::from_raw(table).and_then(Reference::open).and_then(|(realm, table)| {
        callback::call(realm, [&helper(realm.helpers()).into(), &table], &[], args, results, &"the table access")
    }))
}

unsafe extern "C" fn get(table: mw_ref, key: *const mw_value, result: *mut mw_value) -> mw_status {
    apply(|helpers| helpers.get, table, &[*key], blanks(result, 1))
}

unsafe extern "C" fn set(table: mw_ref, key: *const mw_value, value: *const mw_value) -> mw_status {
    apply(|helpers| helpers.set, table, &[*key, *value], &mut [])
}

unsafe extern "C" fn length(table: mw_ref, result: *mut mw_value) -> mw_status {
    apply(|helpers| helpers.length, table, &[], blanks(result, 1))
}

unsafe extern "C" fn next(table: mw_ref, key: *const mw_value, results: *mut mw_value) -> mw_status {
    apply(|helpers| helpers.next, table, &[*key], blanks(results, 2))
}

unsafe extern "C" fn borrow(object: mw_ref, type_id: *const c_void, is_mutable: bool) -> *mut c_void {
    let memory = Reference::from_raw(object).and_then(|object| object.borrow(type_id.addr(), usage(is_mutable)));
    or_null(memory.map(<*mut u8>::cast_const)).cast_mut().cast()
}

unsafe extern "C" fn give_back(object: mw_ref, is_mutable: bool) {
    _ = Reference::from_raw(object).map(|object| object.give_back(usage(is_mutable)));
}

unsafe extern "C" fn is_alive(object: mw_ref) -> bool {
    Reference::from_raw(object).is_ok_and(Reference::is_alive)
}

unsafe extern "C" fn destroy(object: mw_ref) -> mw_status {
    status(Reference::from_raw(object).and_then(Reference::destroy))
}

unsafe extern "C" fn own(object: mw_ref) -> mw_ref {
    or_null(Reference::from_raw(object).and_then(Reference::own))
}

unsafe extern "C" fn forget(runtime: mw_runtime, type_id: *const c_void, object: *mut c_void) -> mw_status {
    match owners::find(runtime) {
        Ok(dispatch) => {
            status(ids::find(type_id.addr()).and_then(|ty| dispatch.realm.forget_external(&ty, object.cast())))
        }
        // With no Lua state there is nothing to forget, but another thread cannot know that there is none.
        Err(_) if owners::has_had(runtime) || port::catalog(runtime).is_none() => MW_OK,
        Err(reason) => context::fail(reason),
    }
}

unsafe extern "C" fn icall(
    runtime: mw_runtime,
    module: mw_span,
    name: mw_span,
    args: *const mw_value,
    count: usize,
    results: *mut mw_value,
    wanted: usize,
) -> mw_status {
    let ([module, name], mut args, results) =
        ([module, name].map(|text| String::from_utf8_lossy(items(text))), values(args, count), blanks(results, wanted));
    status(match owners::get(runtime) {
        Some(dispatch) => callback::call_by_name(&dispatch, &module, &name, &mut args, results),
        None => direct::call_running(&HOST, runtime, (&module, &name), args.rest, results),
    })
}

fn send(runtime: mw_runtime, ticket: Option<u64>, thunk: mw_thunk, data: *mut c_void) {
    if let Some(Err(work)) = thunk.map(|thunk| port::post(runtime, Work { thunk, data, ticket })) {
        work.cancel(&HOST);
    }
}

extern "C" fn post(runtime: mw_runtime, work: mw_thunk, data: *mut c_void) {
    send(runtime, None, work, data);
}

extern "C" fn finish(runtime: mw_runtime, ticket: u64, results: mw_thunk, data: *mut c_void) {
    send(runtime, Some(ticket), results, data);
}
