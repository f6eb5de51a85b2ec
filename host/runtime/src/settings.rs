//! How a runtime was set up. It holds for every Lua state that the runtime starts.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use rustc_hash::FxHashMap;

/// How to notice that files have changed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Watch {
    /// Not at all.
    #[default]
    Off,
    /// By the system's events.
    Events,
    /// By reading every file this often, for network shares and container mounts, which send no events.
    Poll(Duration),
}

pub type LoaderCallback = Box<dyn Fn(&str) -> io::Result<Option<Vec<u8>>>>;

#[derive(Default)]
pub struct Settings {
    pub script_roots: Vec<PathBuf>,
    pub plugin_folders: Vec<PathBuf>,
    pub embedded: FxHashMap<String, Cow<'static, [u8]>>,
    pub loader: Option<LoaderCallback>,
    pub preludes: Vec<String>,
    pub arguments: Option<Vec<Vec<u8>>>,
    pub watch: Watch,
    pub without_reload: bool,
    pub collection_budget: Option<Duration>,
    pub memory_limit: Option<usize>,
}
