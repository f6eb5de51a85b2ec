//! How an engine sets a runtime up.

use std::ffi::{c_char, c_void};
use std::time::Duration;
use std::{io, ptr};

use moonwire_plugin::abi::{MW_OK, mw_span, mw_status};
use runtime::{Builder, Event, Runtime, Watch};

use crate::errors::{Failure, MW_ERROR_INVALID, Result, c_string, list, null, text};

/// What `mw_config.on_event` is told of.
pub type mw_event = u32;
/// Lua modules were reloaded.
pub const MW_EVENT_SCRIPTS: mw_event = 1;
/// A plugin was loaded, swapped or disabled.
pub const MW_EVENT_PLUGIN: mw_event = 2;
/// An edit or a plugin was refused or held, and the old one goes on.
pub const MW_EVENT_REFUSED: mw_event = 3;
/// The scripts have started afresh. The text is empty, or is the error of a file that ran.
pub const MW_EVENT_RESTARTED: mw_event = 4;
/// A coroutine that a pump had resumed ended with an error.
pub const MW_EVENT_FAILED: mw_event = 5;

/// Zero means the default for every member but `size`. Members are only ever appended.
#[repr(C)]
pub struct mw_config {
    /// `sizeof(mw_config)`.
    pub size: usize,
    /// Folders in which `require "a.b"` looks for `a/b.lua` and `a/b/init.lua`.
    pub script_roots: *const *const c_char,
    /// The number of `script_roots`.
    pub script_root_count: usize,
    /// Drop folders. Each library in them is loaded, and a broken one is logged and left out.
    pub plugin_folders: *const *const c_char,
    /// The number of `plugin_folders`.
    pub plugin_folder_count: usize,
    /// Asked for a module's text before the folders. It leaves `source->ptr` null if it has no such module, and returns
    /// `MW_ERROR` if it cannot read it. The text is copied as soon as it returns. When that changes, call `mw_reload`.
    pub loader:
        Option<unsafe extern "C" fn(user: *mut c_void, module: *const c_char, source: *mut mw_span) -> mw_status>,
    /// Told of each reload, refusal and restart, with the line that was logged. Lifetime: `text` lives for the call.
    pub on_event: Option<unsafe extern "C" fn(user: *mut c_void, event: mw_event, text: *const c_char)>,
    /// Passed to those two.
    pub user: *mut c_void,
    /// The most bytes that Lua may take. Past it, an allocation is a Lua error.
    pub memory_limit: usize,
    /// The microseconds that each `mw_pump` may spend on collecting garbage, which then rarely happens within a frame.
    pub collect_microseconds: u32,
    /// With `watch`, reads the files this often instead of waiting for events, for network shares and container mounts.
    pub poll_milliseconds: u32,
    /// Watches the loaded modules' files and the drop folders, on a thread. `mw_pump` applies what has changed.
    pub watch: bool,
    /// Loads Lua modules as plain Lua does, for a shipped game: they cannot be reloaded, and nothing is kept for it.
    pub without_reload: bool,
    /// Zero. It fills the struct, so that a member appended later is never read from padding.
    pub reserved: [u8; 6],
}

fn describe(event: &Event) -> Option<(mw_event, String)> {
    let failure = |error: &runtime::ScriptError| [&*error.message, &*error.traceback].join("\n").trim_end().to_owned();
    Some(match event {
        Event::Scripts(report) => (MW_EVENT_SCRIPTS, report.to_string()),
        Event::Plugin(report) => (MW_EVENT_PLUGIN, report.to_string()),
        Event::Refused(reason) => (MW_EVENT_REFUSED, reason.clone()),
        Event::Restarted(outcome) => (MW_EVENT_RESTARTED, outcome.as_ref().err().map(failure).unwrap_or_default()),
        Event::Failed(error) => (MW_EVENT_FAILED, failure(error)),
        _ => return None,
    })
}

/// Members that the engine's header lacks are zero, and those that this library lacks must be.
unsafe fn widen(given: *const mw_config) -> Result<mw_config> {
    let (size, mut config) =
        (*given.cast::<usize>().as_ref().ok_or_else(|| null("config"))?, std::mem::zeroed::<mw_config>());
    if !(size_of::<usize>()..4096).contains(&size) {
        return Err(Failure::new(MW_ERROR_INVALID, "set `size` of the config to `sizeof(mw_config)`"));
    }
    let (known, unknown) = list(given.cast::<u8>(), size, "config")?.split_at(size.min(size_of::<mw_config>()));
    if unknown.iter().any(|byte| *byte != 0) {
        return Err(Failure::new(MW_ERROR_INVALID, "the config uses a member that only a newer library has"));
    }
    ptr::copy_nonoverlapping(known.as_ptr(), (&raw mut config).cast(), known.len());
    Ok(config)
}

pub(crate) unsafe fn builder(config: *const mw_config) -> Result<Builder> {
    let (config, mut builder) = (widen(config)?, Runtime::builder());
    let user = config.user;
    for root in list(config.script_roots, config.script_root_count, "script_roots")? {
        builder = builder.scripts(text(*root, "a script root")?);
    }
    for folder in list(config.plugin_folders, config.plugin_folder_count, "plugin_folders")? {
        builder = builder.plugins(text(*folder, "a plugin folder")?);
    }
    if let Some(load) = config.loader {
        builder = builder.loader(move |module| {
            let mut source = mw_span { ptr: ptr::null(), len: 0 };
            if load(user, c_string(module).as_ptr(), &mut source) != MW_OK {
                return Err(io::Error::other("the engine's loader failed"));
            }
            Ok((!source.ptr.is_null()).then(|| std::slice::from_raw_parts(source.ptr.cast(), source.len).to_vec()))
        });
    }
    if let Some(tell) = config.on_event {
        builder = builder.on_event(move |event| {
            describe(event).into_iter().for_each(|(kind, text)| tell(user, kind, c_string(&text).as_ptr()))
        });
    }
    if config.memory_limit > 0 {
        builder = builder.memory_limit(config.memory_limit);
    }
    if config.collect_microseconds > 0 {
        builder = builder.collection_budget(Duration::from_micros(config.collect_microseconds.into()));
    }
    if config.without_reload {
        builder = builder.without_reload();
    }
    Ok(builder.watch(match (config.watch, config.poll_milliseconds) {
        (false, _) => Watch::Off,
        (true, 0) => Watch::Events,
        (true, interval) => Watch::Poll(Duration::from_millis(interval.into())),
    }))
}
