//! A runtime's life.

use std::ffi::{c_char, c_void};
use std::time::Duration;

use moonwire_plugin::abi::*;
use runtime::raw;

use crate::config::{builder, mw_config};
use crate::errors::{guard, list, list_mut, null, text};
use crate::{handles, logging, lua, sites};

/// The host's functions, as plugins get them. Their errors are in `mw_host.error`.
/// Thread: any. Lifetime: the process.
#[unsafe(no_mangle)]
pub extern "C" fn mw_get_host() -> *const mw_host {
    &raw::HOST
}

/// Starts a runtime, which belongs to this thread. A process may have any number. On failure `*runtime` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_create(config: *const mw_config, runtime: *mut mw_runtime) -> mw_status {
    guard(|| {
        let runtime = runtime.as_mut().ok_or_else(|| null("runtime"))?;
        *runtime = 0;
        logging::start();
        lua::share_symbols();
        *runtime = handles::add(builder(config)?.build()?);
        Ok(())
    })
}

/// Closes the scripts, unloads the plugins' state, joins the watcher, and closes the runtime's sites. References must
/// still be released. It fails under a call into that runtime, and while one of its objects is borrowed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_destroy(runtime: mw_runtime) -> mw_status {
    guard(|| {
        handles::expect_idle(runtime)?;
        handles::remove(runtime);
        // SAFETY: just checked. It comes last, since a finalizer may call a site.
        unsafe { sites::close_all(runtime) };
        Ok(())
    })
}

/// Adds the engine's own module of icalls, or swaps it for one with the same name. The descriptors are copied. Its
/// thunks, and their `data`, must last until the runtime is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_register(runtime: mw_runtime, module: *const mw_module) -> mw_status {
    guard(|| {
        Ok(handles::find(runtime)?.register_module(module.as_ref().map(|_| module).ok_or_else(|| null("module"))?)?)
    })
}

/// The same for a plugin that is linked into the engine, by its entry point.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_register_plugin(
    runtime: mw_runtime,
    entry: Option<unsafe extern "C" fn(host: *const mw_host) -> *const mw_module>,
) -> mw_status {
    guard(|| Ok(handles::find(runtime)?.register(entry.ok_or_else(|| null("entry"))?)?))
}

/// Runs a file as a module, now and at each restart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_run_file(runtime: mw_runtime, path: *const c_char) -> mw_status {
    guard(|| Ok(handles::find(runtime)?.run_file(text(path, "path")?).map(drop)?))
}

/// Runs `length` bytes of Lua, and converts its results to the types that `results` name. `name` stands for it in
/// messages, and may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_eval(
    runtime: mw_runtime,
    code: *const c_char,
    length: usize,
    name: *const c_char,
    results: *mut mw_value,
    result_count: usize,
) -> mw_status {
    guard(|| {
        let name = if name.is_null() { "eval" } else { text(name, "name")? };
        let (code, results) = (list(code.cast::<u8>(), length, "code")?, list_mut(results, result_count, "results")?);
        Ok(raw::eval(&*handles::find(runtime)?, code, name, results)?)
    })
}

/// Applies what the watcher has ready, does posted work, resumes the calls that have finished, restarts if that is due,
/// and spends the collection budget. Call it once a frame.
#[unsafe(no_mangle)]
pub extern "C" fn mw_pump(runtime: mw_runtime) -> mw_status {
    guard(|| handles::find(runtime).map(|runtime| runtime.pump()))
}

/// Sleeps until `mw_pump` has something to do, or for so long. `has_work` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_wait(runtime: mw_runtime, milliseconds: u32, has_work: *mut bool) -> mw_status {
    guard(|| {
        let is_due = handles::find(runtime)?.wait(Duration::from_millis(milliseconds.into()));
        has_work.as_mut().into_iter().for_each(|has_work| *has_work = is_due);
        Ok(())
    })
}

/// Reloads a Lua module or a plugin now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_reload(runtime: mw_runtime, module: *const c_char) -> mw_status {
    guard(|| Ok(handles::find(runtime)?.reload(text(module, "module")?).map(drop)?))
}

/// Has the next pump outside a call start the scripts afresh. Plugins, their state and sites go on.
#[unsafe(no_mangle)]
pub extern "C" fn mw_restart(runtime: mw_runtime) -> mw_status {
    guard(|| handles::find(runtime).map(|runtime| runtime.restart()))
}

/// Gives the code that a script has passed to `moonwire.quit`, or -1 if none has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_exit_code(runtime: mw_runtime, code: *mut i32) -> mw_status {
    guard(|| {
        *code.as_mut().ok_or_else(|| null("code"))? = handles::find(runtime)?.exit_code().map_or(-1, i32::from);
        Ok(())
    })
}

/// Gives the bytes that Lua holds from the system.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_memory(runtime: mw_runtime, bytes: *mut usize) -> mw_status {
    guard(|| {
        *bytes.as_mut().ok_or_else(|| null("bytes"))? = handles::find(runtime)?.memory();
        Ok(())
    })
}

/// Has the runtime's next pump call `work`. If this succeeds it is called exactly once: with 0 as its runtime, and only
/// to free `data`, if the runtime is destroyed first.
/// Thread: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_post(
    runtime: mw_runtime,
    work: Option<unsafe extern "C" fn(runtime: mw_runtime, data: *mut c_void)>,
    data: *mut c_void,
) -> mw_status {
    type Posted = (unsafe extern "C" fn(mw_runtime, *mut c_void), *mut c_void);
    unsafe extern "C" fn run(call: *const mw_call, _: *const mw_slot, _: *mut mw_slot) -> mw_status {
        let (work, data) = *Box::from_raw((*call).data.cast::<Posted>());
        work((*call).runtime, data);
        MW_OK
    }
    guard(|| {
        let posted: Posted = (work.ok_or_else(|| null("work"))?, data);
        raw::is_open(runtime).then_some(()).ok_or_else(|| handles::stale(runtime))?;
        (raw::HOST.post)(runtime, Some(run), Box::into_raw(Box::new(posted)).cast());
        Ok(())
    })
}

/// Removes the private copies of plugins, as `exit` does, for a program that is about to end in another way. No more
/// plugins can be loaded. It is not for a signal handler.
/// Thread: any.
#[unsafe(no_mangle)]
pub extern "C" fn mw_remove_plugin_copies() {
    guard(|| {
        runtime::remove_plugin_copies();
        Ok(())
    });
}
