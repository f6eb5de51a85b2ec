//! Builds plugin sources at the start and when they are saved, on a thread of its own, so that the frames go on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};
use notify::{Config, Event, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher};

use super::compile::Compiler;
use super::sources::{self, Source};
use crate::options::POLL_INTERVAL;

/// Saves that follow each other within this time get one build.
const QUIET: Duration = Duration::from_millis(50);

/// A path that has changed, or `None` to stop.
type Change = Option<PathBuf>;

/// Dropping it ends the running build and the thread.
pub struct Rebuilder {
    changes: Sender<Change>,
    compiler: Arc<Compiler>,
    thread: Option<JoinHandle<()>>,
}

struct Project {
    /// The drop folder, as messages name it and as events do.
    plugins: PathBuf,
    resolved: PathBuf,
    watcher: Box<dyn Watcher + Send>,
    compiler: Arc<Compiler>,
    /// For each source, the source folders of the crates that it uses by path.
    dependencies: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
}

impl Rebuilder {
    /// Builds every source before it returns, and tells `built` each library.
    pub fn start(plugins: &Path, compiler: Compiler, poll: bool, built: impl Fn(&Source, &Path)) -> Result<Self> {
        let (resolved, compiler, (changes, inbox)) =
            (plugins.canonicalize()?, Arc::new(compiler), crossbeam_channel::unbounded());
        let (sender, everything) = (changes.clone(), resolved.clone());
        let handler = move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() => {
                // Polling calls a folder modified when a library is put in it.
                let is_save =
                    |path: &PathBuf| sources::is_relevant(path) && !(poll && event.kind.is_modify() && path.is_dir());
                event.paths.iter().filter(|path| is_save(path)).cloned().for_each(|path| _ = sender.send(Some(path)));
            }
            _ => _ = sender.send(Some(everything.clone())),
        };
        let config = Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_poll_interval(POLL_INTERVAL)
            .with_compare_contents(true);
        let mut watcher: Box<dyn Watcher + Send> = if poll {
            Box::new(PollWatcher::new(handler, config)?)
        } else {
            Box::new(RecommendedWatcher::new(handler, config)?)
        };
        // Watching comes first, so that a save during the first builds is not missed.
        watcher
            .watch(&resolved, RecursiveMode::Recursive)
            .with_context(|| format!("{} cannot be watched", plugins.display()))?;
        if let Some(above) = resolved.parent().filter(|_| !poll) {
            watcher.watch(above, RecursiveMode::NonRecursive)?;
        }
        let mut project = Project {
            plugins: plugins.to_owned(),
            resolved,
            watcher,
            compiler: compiler.clone(),
            dependencies: BTreeMap::new(),
        };
        for source in sources::find(plugins) {
            project.build(&source).inspect(|library| built(&source, library));
        }
        let thread = thread::Builder::new()
            .name("moonwire-build".to_owned())
            .spawn(move || while project.serve(&inbox).is_some() {})?;
        Ok(Self { changes, compiler, thread: Some(thread) })
    }
}

impl Project {
    fn build(&mut self, source: &Source) -> Option<PathBuf> {
        let known = self.dependencies.entry(source.path.clone()).or_default();
        let before = known.clone();
        let library = self.compiler.build(source, known);
        for folder in known.difference(&before).filter(|folder| !folder.starts_with(&self.resolved)) {
            if let Err(error) = self.watcher.watch(folder, RecursiveMode::Recursive) {
                log::warn!("{} cannot be watched: {error}", folder.display());
            }
        }
        library
    }

    /// Waits for a burst of saves, and builds what depends on them. Returns `None` when told to stop.
    fn serve(&mut self, inbox: &Receiver<Change>) -> Option<()> {
        let burst =
            std::iter::successors(inbox.recv().ok(), |last| last.as_ref().and_then(|_| inbox.recv_timeout(QUIET).ok()));
        let changed: Vec<_> = burst.collect::<Option<_>>()?;
        if changed.contains(&self.resolved) {
            // The folder itself was replaced. While it is gone there is nothing to watch or to build.
            _ = self.watcher.unwatch(&self.resolved);
            _ = self.watcher.watch(&self.resolved, RecursiveMode::Recursive);
        }
        for source in sources::find(&self.plugins) {
            let is_own = |path: &Path| {
                path.strip_prefix(&self.resolved).is_ok_and(|within| source.depends_on(&self.plugins.join(within)))
            };
            let is_used = |path: &Path| {
                self.dependencies.get(&source.path).into_iter().flatten().any(|folder| path.starts_with(folder))
            };
            if changed.iter().any(|path| is_own(path) || is_used(path)) {
                self.build(&source);
            }
        }
        Some(())
    }
}

impl Drop for Rebuilder {
    fn drop(&mut self) {
        self.compiler.cancel();
        _ = self.changes.send(None);
        self.thread.take().map(JoinHandle::join);
    }
}
