//! Watches the folders that files of interest are in, or will be in.
//!
//! A watch on a file ends with the first save by rename, and a recursive one can cover a whole disk. So each
//! folder is watched alone, and so are those above it, which shows when it is made, moved or replaced.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::Receiver;
use notify::{Config, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// How many folders above a watched one are watched too, and beyond that up to the first that exists.
const ANCESTORS: usize = 1;

pub struct Folders {
    /// `None` when polling.
    watcher: Option<RecommendedWatcher>,
    wanted: BTreeSet<PathBuf>,
    roots: Vec<PathBuf>,
    /// Disconnected once the watcher has let go of its handler.
    ended: Receiver<()>,
}

/// `notify` ends its thread and closes its descriptors later. Quick restarts would use up the system's 128 watchers.
impl Drop for Folders {
    fn drop(&mut self) {
        self.watcher = None;
        _ = self.ended.recv_timeout(Duration::from_secs(2));
    }
}

/// The path without symbolic links, which is how events name it. Its end need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(if path.as_os_str().is_empty() { Path::new(".") } else { path })
        .unwrap_or_else(|_| path.to_owned());
    let resolved =
        path.ancestors().find_map(|existing| Some((existing.canonicalize().ok()?, path.strip_prefix(existing).ok()?)));
    resolved.map_or_else(|| path.clone(), |(existing, rest)| existing.components().chain(rest.components()).collect())
}

impl Folders {
    pub fn new(handler: Option<impl EventHandler>, roots: &[PathBuf]) -> Result<Self, String> {
        // Reads are left out, so that the worker's own do not wake it.
        let kinds = EventKindMask::CORE.difference(EventKindMask::MODIFY_META) | EventKindMask::ACCESS_CLOSE;
        let (running, ended) = crossbeam_channel::bounded(0);
        let watcher = handler.map(|mut handler| {
            let handle = move |event| {
                let _held = &running;
                handler.handle_event(event)
            };
            RecommendedWatcher::new(handle, Config::default().with_event_kinds(kinds))
        });
        let roots = roots.iter().map(|root| resolve(root)).collect();
        Ok(Self {
            watcher: watcher.transpose().map_err(|error| error.to_string())?,
            wanted: BTreeSet::new(),
            roots,
            ended,
        })
    }

    /// Watches a resolved folder, and those above it to just beyond its root.
    pub fn add(&mut self, folder: &Path) {
        let below_root =
            self.roots.iter().filter_map(|root| folder.strip_prefix(root).ok()).map(|rest| rest.iter().count()).max();
        let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
        let chain: Vec<_> = folder.ancestors().take((below_root.unwrap_or(0) + ANCESTORS).max(missing) + 1).collect();
        // From the top down, so that no folder can appear unseen.
        for (height, folder) in chain.into_iter().enumerate().rev() {
            if self.wanted.insert(folder.to_owned()) {
                self.arm(folder, height == 0);
            }
        }
    }

    fn arm(&mut self, folder: &Path, is_needed: bool) {
        let Some(watcher) = &mut self.watcher else { return };
        match watcher.watch(folder, RecursiveMode::NonRecursive) {
            Err(error) if is_needed && folder.is_dir() => {
                log::warn!("{} cannot be watched ({error}); watch by polling instead", folder.display())
            }
            _ => {}
        }
    }

    /// If `path` is one of the folders, watches it and those below it anew, and returns true.
    pub fn renew(&mut self, path: &Path) -> bool {
        if !self.wanted.contains(path) {
            return false;
        }
        let below: Vec<_> =
            self.wanted.range(path.to_owned()..).take_while(|folder| folder.starts_with(path)).cloned().collect();
        for folder in below {
            // A moved folder is still watched under its old name. One that is gone has no watch to end.
            self.watcher.iter_mut().for_each(|watcher| _ = watcher.unwatch(&folder));
            self.arm(&folder, true);
        }
        true
    }

    /// The folders that are below no other.
    pub fn tops(&self) -> Vec<PathBuf> {
        self.wanted
            .iter()
            .filter(|folder| !folder.parent().is_some_and(|parent| self.wanted.contains(parent)))
            .cloned()
            .collect()
    }
}
