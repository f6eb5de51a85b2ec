//! Builds plugin sources when they are saved, on a thread of its own, so that the frames go on.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::Receiver;
use notify::{Config, Event, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher};

use super::compile::Compiler;
use super::sources;
use crate::options::POLL_INTERVAL;

/// Saves that follow each other within this time get one build.
const QUIET: Duration = Duration::from_millis(50);

/// Dropping it ends the running build and the thread.
pub struct Rebuilder {
    watcher: Option<Box<dyn Watcher>>,
    compiler: Arc<Compiler>,
    thread: Option<JoinHandle<()>>,
}

impl Rebuilder {
    pub fn start(plugins: &Path, compiler: Arc<Compiler>, poll: bool) -> Result<Self> {
        let (named, resolved) = (plugins.to_owned(), plugins.canonicalize()?);
        let (sender, saves) = crossbeam_channel::unbounded();
        let root = resolved.clone();
        // An empty path stands for every source.
        let handler = move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() => {
                let relative = event.paths.iter().filter_map(|path| path.strip_prefix(&root).ok());
                let is_save = |path: &&Path| {
                    sources::is_relevant(path) && !(event.kind.is_modify() && poll && root.join(path).is_dir())
                };
                relative.filter(is_save).for_each(|path| _ = sender.send(path.to_owned()));
            }
            _ => _ = sender.send(PathBuf::new()),
        };
        let config = Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_poll_interval(POLL_INTERVAL)
            .with_compare_contents(true);
        let mut watcher: Box<dyn Watcher> = if poll {
            Box::new(PollWatcher::new(handler, config)?)
        } else {
            Box::new(RecommendedWatcher::new(handler, config)?)
        };
        watcher
            .watch(&resolved, RecursiveMode::Recursive)
            .with_context(|| format!("{} cannot be watched", named.display()))?;
        let builder = compiler.clone();
        let thread =
            thread::Builder::new().name("moonwire-build".to_owned()).spawn(move || serve(&named, &builder, &saves))?;
        Ok(Self { watcher: Some(watcher), compiler, thread: Some(thread) })
    }
}

fn serve(plugins: &Path, compiler: &Compiler, saves: &Receiver<PathBuf>) {
    for first in saves {
        let burst = std::iter::successors(Some(first), |_| saves.recv_timeout(QUIET).ok());
        let saved: Vec<_> = burst.map(|relative| plugins.join(relative)).collect();
        for source in sources::find(plugins) {
            if saved.iter().any(|file| source.depends_on(file) || source.path.starts_with(file)) {
                compiler.build(&source);
            }
        }
    }
}

impl Drop for Rebuilder {
    fn drop(&mut self) {
        self.compiler.cancel();
        drop(self.watcher.take());
        self.thread.take().map(JoinHandle::join);
    }
}
