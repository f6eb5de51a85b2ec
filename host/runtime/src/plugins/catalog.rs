//! What any thread may know of a runtime's plugins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use moonwire_plugin::abi::mw_runtime;
use parking_lot::Mutex;

use super::state::State;
use crate::model::Module;

/// The running version of a plugin.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) module: Arc<Module>,
    pub(crate) state: Option<Arc<State>>,
    pub(crate) runtime: mw_runtime,
    pub(crate) version: u32,
    pub(crate) path: Option<PathBuf>,
    pub(crate) is_disabled: bool,
}

impl Plugin {
    /// What Lua passes to `require`.
    pub fn name(&self) -> &str {
        &self.module.name
    }

    /// Counts this plugin's swaps in this runtime, from 1.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Its file, unless the engine registered it.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Whether its file is gone, so that its icalls give errors.
    pub fn is_disabled(&self) -> bool {
        self.is_disabled
    }

    /// The full names of its icalls, such as `geometry.Body::step(Body,f32)`.
    pub fn icalls(&self) -> impl Iterator<Item = String> {
        self.module.icalls.iter().map(|icall| self.module.signature(icall))
    }
}

/// Shows any thread a runtime's plugins.
#[derive(Clone, Default)]
pub struct Catalog {
    plugins: Arc<ArcSwap<BTreeMap<String, Plugin>>>,
    /// Held during a swap, so that a thread which a `load` hook has started can wait for its plugin.
    pub(crate) swapping: Arc<Mutex<()>>,
}

impl Catalog {
    /// The plugins by name, as they were at one instant: each is one version, whole.
    pub fn snapshot(&self) -> Arc<BTreeMap<String, Plugin>> {
        self.plugins.load_full()
    }

    /// Makes these the running versions, all at once.
    pub(crate) fn list(&self, changed: impl IntoIterator<Item = Plugin>) {
        let mut plugins = BTreeMap::clone(&self.snapshot());
        plugins.extend(changed.into_iter().map(|plugin| (plugin.name().to_owned(), plugin)));
        self.plugins.store(Arc::new(plugins));
    }
}
