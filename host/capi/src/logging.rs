//! Sends the log to the engine.

use std::ffi::{c_char, c_void};
use std::io::Write;
use std::sync::{Once, PoisonError, RwLock};

use moonwire_plugin::abi::*;

use crate::errors::c_string;

/// Gets one message of the log. It must not call `mw_set_log`.
/// Thread: any, and several at once. Lifetime: `message` lives for the call.
pub type mw_logger = Option<unsafe extern "C" fn(user: *mut c_void, level: mw_log_level, message: *const c_char)>;

/// The callback, and the address that it is passed.
struct Log(RwLock<(mw_logger, usize)>);

static LOG: Log = Log(RwLock::new((None, 0)));

impl log::Log for Log {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("moonwire") || metadata.level() <= log::Level::Warn
    }

    fn log(&self, record: &log::Record) {
        let (message, level) = (record.args().to_string(), (record.level() as mw_log_level).min(MW_LOG_DEBUG));
        match *self.0.read().unwrap_or_else(PoisonError::into_inner) {
            _ if !self.enabled(record.metadata()) => {}
            // SAFETY: the engine has given this function with this pointer, and the lock keeps `mw_set_log` waiting.
            (Some(logger), user) => unsafe {
                logger(std::ptr::with_exposed_provenance_mut(user), level, c_string(&message).as_ptr())
            },
            (None, _) => _ = writeln!(std::io::stderr(), "moonwire: {message}"),
        }
    }

    fn flush(&self) {}
}

pub(crate) fn start() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = log::set_logger(&LOG).map(|()| log::set_max_level(log::LevelFilter::Info)));
}

/// Sends the whole process's messages up to `level` to `logger`, or with null to standard error. At first those up to
/// `MW_LOG_INFO` go there. A level of 0 means none. Once this returns, the previous logger is no longer running.
/// Thread: any.
#[unsafe(no_mangle)]
pub extern "C" fn mw_set_log(logger: mw_logger, user: *mut c_void, level: mw_log_level) {
    start();
    *LOG.0.write().unwrap_or_else(PoisonError::into_inner) = (logger, user.expose_provenance());
    log::set_max_level(log::LevelFilter::iter().nth(level as usize).unwrap_or(log::LevelFilter::Trace));
}
