//! What Unity calls in a native plugin. Runtimes are made and destroyed from C#, for each domain.
#![allow(non_snake_case)]

use std::ffi::c_void;

use crate::{logging, runtimes};

/// Starts the log, so that nothing before the first runtime is lost.
#[unsafe(no_mangle)]
pub extern "system" fn UnityPluginLoad(_interfaces: *mut c_void) {
    logging::start();
}

/// A managed logger is gone by now, and the process may end without `exit`.
#[unsafe(no_mangle)]
pub extern "system" fn UnityPluginUnload() {
    logging::mw_set_log(None, std::ptr::null_mut(), moonwire_plugin::abi::MW_LOG_WARN);
    runtimes::mw_remove_plugin_copies();
}
