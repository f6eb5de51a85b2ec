//! The runtime in the terms of the C ABI, for the C API and the generators. Not for direct use.

mod site;

use std::path::Path;
use std::sync::Arc;

use moonwire_plugin::abi::*;
use moonwire_vm::ScriptError;

pub use self::site::{DynamicSite, ForSignature};
use crate::bridge::reference::Reference;
use crate::loader::library::Loader;
use crate::model::Module;
pub use crate::plugins::context::fail;
use crate::plugins::{context, port};
use crate::runtime::Runtime;
pub use crate::services::HOST;
use crate::services::{Arguments, callback};
use crate::session::CFunction;

/// Loads a plugin file as a runtime would, and gives its checked descriptors.
pub fn read_plugin(path: &Path) -> Result<Arc<Module>, String> {
    let candidate = Loader::default().load_if_changed(path).ok_or("there is no such file")?;
    candidate.module?.ok_or_else(|| "it is no plugin: it does not export `moonwire_plugin_entry`".to_owned())
}

/// Whether a runtime with this number exists, on any thread.
pub fn is_open(runtime: mw_runtime) -> bool {
    port::catalog(runtime).is_some()
}

/// Whether Lua code is running in it, or native code has a pointer into it.
pub fn is_busy(runtime: &Runtime) -> bool {
    runtime.core.session().is_ok_and(|session| session.vm.is_busy() || session.dispatch.realm.borrows.get() > 0)
}

/// Why one of the host's functions has just failed.
pub fn take_error() -> ScriptError {
    context::with_traceback(context::take_error(MW_ERROR))
}

/// # Safety
/// If it is a reference that was lent, its call is running.
pub unsafe fn check_reference(reference: mw_ref) -> Result<(), String> {
    // SAFETY: by the contract.
    unsafe { Reference::from_raw(reference) }.map(drop)
}

/// Runs a chunk, and fills `results` as one of the host's functions does.
pub fn eval(runtime: &Runtime, code: &[u8], name: &str, results: &mut [mw_value]) -> Result<(), ScriptError> {
    let session = runtime.core.session()?;
    let chunk = session.vm.load(code.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(code), &format!("={name}"))?;
    // SAFETY: the chunk is held here, and there is no argument.
    unsafe {
        let (function, args) = (session.vm.anchored(&chunk)?.into(), &mut Arguments::new(&HOST, &[]));
        callback::call(&session.dispatch.realm, [&function], &[], args, results, &name).map_err(context::with_traceback)
    }
}

/// Makes a C function a global or a module's loader, now and after each restart.
///
/// # Safety
/// It is a `lua_CFunction` that uses this library's Lua.
pub unsafe fn add_c_function(
    runtime: &Runtime,
    name: &str,
    function: *const (),
    is_module: bool,
) -> Result<(), ScriptError> {
    // SAFETY: by the contract.
    let code = unsafe { std::mem::transmute::<*const (), mlua::lua_CFunction>(function) };
    let function = CFunction { name: name.to_owned(), code, is_module };
    runtime.core.session()?.add_c_function(&function)?;
    runtime.core.c_functions.borrow_mut().push(function);
    Ok(())
}
