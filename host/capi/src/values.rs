//! Lua values that the engine holds, and calls by name. `mw_host` does the work.

use std::ffi::c_char;

use moonwire_plugin::abi::*;
use runtime::raw::{self, HOST};

use crate::errors::{Failure, MW_ERROR_INVALID, Result, guard, list, list_mut, null, text};
use crate::handles;

fn done(status: mw_status) -> Result {
    if status == MW_OK { Ok(()) } else { Err(raw::take_error().into()) }
}

/// Runs `body` if `reference` is one that this thread may use.
unsafe fn with(reference: mw_ref, body: impl FnOnce() -> Result<mw_status>) -> mw_status {
    guard(|| {
        raw::check_reference(reference)
            .map_err(|reason| Failure::new(MW_ERROR_INVALID, reason))
            .and_then(|()| done(body()?))
    })
}

/// Calls an icall, such as "Body.step" or "dot(Vec3,Vec3)" of "geometry", or a function of a Lua module. A site is faster.
/// Thread: any for a thread-safe icall.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_invoke(
    runtime: mw_runtime,
    module: *const c_char,
    name: *const c_char,
    args: *const mw_value,
    arg_count: usize,
    results: *mut mw_value,
    result_count: usize,
) -> mw_status {
    guard(|| {
        let [module, name] =
            [text(module, "module")?, text(name, "name")?].map(|it| mw_span { ptr: it.as_ptr().cast(), len: it.len() });
        list(args, arg_count, "args").and(list_mut(results, result_count, "results"))?;
        raw::is_open(runtime).then_some(()).ok_or_else(|| handles::stale(runtime))?;
        done((HOST.icall)(runtime, module, name, args, arg_count, results, result_count))
    })
}

/// Makes a Lua value, and gives a reference to release. An empty list makes a table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_make(runtime: mw_runtime, value: *const mw_value, reference: *mut mw_ref) -> mw_status {
    guard(|| {
        let (_held, reference) = (handles::find(runtime)?, reference.as_mut().ok_or_else(|| null("reference"))?);
        *reference = (HOST.make)(runtime, list(value, 1, "value")?.as_ptr());
        done(if reference.is_null() { MW_ERROR } else { MW_OK })
    })
}

/// Gives a reference, to release, to the table of globals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_globals(runtime: mw_runtime, reference: *mut mw_ref) -> mw_status {
    guard(|| {
        let mut globals = [mw_value { basic: MW_TYPE_TABLE, ..std::mem::zeroed() }];
        let reference = reference.as_mut().ok_or_else(|| null("reference"))?;
        raw::eval(&*handles::find(runtime)?, b"return _ENV", "globals", &mut globals)?;
        *reference = globals[0].slot.reference;
        Ok(())
    })
}

/// Converts a Lua value to the type that `result` names, or says why it does not fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_read(reference: mw_ref, result: *mut mw_value) -> mw_status {
    with(reference, || Ok((HOST.read)(reference, list_mut(result, 1, "result")?.as_mut_ptr())))
}

/// Calls a Lua value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_call(
    function: mw_ref,
    args: *const mw_value,
    arg_count: usize,
    results: *mut mw_value,
    result_count: usize,
) -> mw_status {
    with(function, || {
        list(args, arg_count, "args").and(list_mut(results, result_count, "results"))?;
        Ok((HOST.call)(function, args, arg_count, results, result_count))
    })
}

/// `table[key]`, with metamethods.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_get(table: mw_ref, key: *const mw_value, result: *mut mw_value) -> mw_status {
    with(table, || Ok((HOST.get)(table, list(key, 1, "key")?.as_ptr(), list_mut(result, 1, "result")?.as_mut_ptr())))
}

/// `table[key] = value`, with metamethods.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_set(table: mw_ref, key: *const mw_value, value: *const mw_value) -> mw_status {
    with(table, || Ok((HOST.set)(table, list(key, 1, "key")?.as_ptr(), list(value, 1, "value")?.as_ptr())))
}

/// Gives a reference to the same value that lasts until it is released, as one that a thunk was lent does not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_retain(reference: mw_ref, kept: *mut mw_ref) -> mw_status {
    with(reference, || {
        let kept = kept.as_mut().ok_or_else(|| null("kept"))?;
        *kept = (HOST.retain)(reference);
        Ok(MW_OK)
    })
}

/// Ends a reference, also after its runtime was destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_ref_release(reference: mw_ref) -> mw_status {
    with(reference, || {
        (HOST.release)(reference);
        Ok(MW_OK)
    })
}
