//! For engines with code that is written against Lua's own API.

use std::ffi::{c_char, c_int};

use moonwire_plugin::abi::{MW_ERROR, mw_runtime, mw_status};

use crate::errors::{Failure, guard, null, text};
use crate::handles;

/// Lua's.
pub enum lua_State {}

/// Lua's `lua_CFunction`.
pub type mw_lua_function = Option<unsafe extern "C" fn(state: *mut lua_State) -> c_int>;

unsafe fn add(runtime: mw_runtime, name: *const c_char, function: mw_lua_function, is_module: bool) -> mw_status {
    guard(|| {
        if !cfg!(feature = "lua-api") {
            return Err(Failure::new(
                MW_ERROR,
                "this library does not export Lua's API; link to the one in `lua-api` instead",
            ));
        }
        let function = function.ok_or_else(|| null("function"))? as *const ();
        Ok(runtime::raw::add_c_function(&*handles::find(runtime)?, text(name, "name")?, function, is_module)?)
    })
}

/// Makes a `lua_CFunction` a global, now and after each restart. Only the build in `lua-api`, which exports `lua_*`, can.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_lua_global(
    runtime: mw_runtime,
    name: *const c_char,
    function: mw_lua_function,
) -> mw_status {
    add(runtime, name, function, false)
}

/// The same for a `luaopen_*`, which `require` then calls for `module`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_lua_module(runtime: mw_runtime, module: *const c_char, open: mw_lua_function) -> mw_status {
    add(runtime, module, open, true)
}

/// Lets the C modules that `require` loads find `lua_*`, also if the engine has opened this library privately.
pub(crate) fn share_symbols() {
    #[cfg(all(unix, feature = "lua-api"))]
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` gives a name that ends in NUL.
    unsafe {
        let mut own = std::mem::zeroed::<libc::Dl_info>();
        if libc::dladdr(share_symbols as *const libc::c_void, &mut own) != 0 {
            libc::dlopen(own.dli_fname, libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL);
        }
    }
}
