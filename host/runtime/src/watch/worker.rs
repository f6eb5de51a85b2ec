//! The worker thread: decides from the system's events when a file is whole, and has it read.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use notify::event::{AccessKind, AccessMode, EventKind, ModifyKind};
use rustc_hash::FxHashMap;

use super::folders::{Folders, resolve};
use super::protocol::{Job, Message};
use super::saves::Saves;
use crate::loader::library::{self, Loader};
use crate::settings::{Settings, Watch};

/// How long after its last event a file counts as written, if no event says so.
const QUIET: Duration = Duration::from_millis(30);
/// The same where the system does say when a writer closes it. This only catches one that never does.
const STILL_OPEN: Duration =
    if cfg!(any(target_os = "linux", target_os = "android")) { Duration::from_secs(2) } else { QUIET };

/// How long a library may be missing before it counts as deleted. Linkers and copy commands remove the old file first.
const MISSING: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Script(PathBuf),
    Plugin(PathBuf),
    MissingPlugin(PathBuf),
}

/// On Windows a linker or a copy keeps readers out until it is done, and no event need tell when that is.
fn is_held_by_writer(path: &Path) -> bool {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && std::fs::File::open(path).is_err_and(|error| error.raw_os_error() == Some(ERROR_SHARING_VIOLATION))
}

pub struct Worker {
    folders: Folders,
    /// The scripts that each resolved path is. A script is there too for each symbolic link on the way to it.
    scripts: FxHashMap<PathBuf, Vec<PathBuf>>,
    /// Each drop folder, resolved and as the engine named it.
    drop_folders: Vec<(PathBuf, PathBuf)>,
    /// When to read each file that has had an event.
    unread: FxHashMap<Subject, Instant>,
    poll: Option<(Duration, Instant)>,
    saves: Saves,
    loader: Loader,
    queue: Sender<Job>,
}

impl Worker {
    pub fn new(
        settings: &Settings,
        loader: Loader,
        inbox: Sender<Message>,
        queue: Sender<Job>,
    ) -> Result<Self, String> {
        let poll = if let Watch::Poll(interval) = settings.watch { Some((interval, Instant::now())) } else { None };
        let handler = poll.is_none().then_some(move |event| _ = inbox.send(Message::System(event)));
        let mut folders = Folders::new(handler, &settings.script_roots)?;
        let drop_folders: Vec<_> =
            settings.plugin_folders.iter().map(|folder| (resolve(folder), folder.clone())).collect();
        drop_folders.iter().for_each(|(folder, _)| folders.add(folder));
        let (scripts, unread, saves) = Default::default();
        Ok(Self { folders, scripts, drop_folders, unread, poll, saves, loader, queue })
    }

    pub fn run(mut self, inbox: &Receiver<Message>) {
        // Something may have been dropped in before the folders were watched.
        self.scan(Path::new(""), Duration::ZERO);
        loop {
            let timers = [self.unread.values().min().copied(), self.saves.due(), self.poll.map(|(_, next)| next)];
            let first = match timers.into_iter().flatten().min() {
                Some(deadline) => inbox.recv_deadline(deadline).ok(),
                None => inbox.recv().ok(),
            };
            for message in first.into_iter().chain(inbox.try_iter().take(inbox.len())) {
                if !self.handle(message) {
                    return;
                }
            }
            let now = Instant::now();
            if let Some((interval, _)) = self.poll.filter(|(_, next)| *next <= now) {
                self.poll = Some((interval, now + interval));
                self.scan(Path::new(""), Duration::ZERO);
            }
            let ready: Vec<_> = self.unread.extract_if(|_, due| *due <= now).map(|(subject, _)| subject).collect();
            // Only after a look at the inbox that found nothing more to read is a batch whole.
            if ready.is_empty() && self.saves.due().is_some_and(|due| due <= now) || self.saves.is_overdue(now) {
                _ = self.queue.send(self.saves.take_batch());
            }
            for subject in ready {
                match subject {
                    Subject::Script(ref path) | Subject::Plugin(ref path) if is_held_by_writer(path) => {
                        self.unread.insert(subject, now + QUIET);
                    }
                    Subject::Script(path) => {
                        self.track(&path);
                        self.saves.read(&path);
                    }
                    Subject::Plugin(path) => self.load(&path),
                    Subject::MissingPlugin(path) if !path.exists() => _ = self.queue.send(Job::PluginGone(path)),
                    Subject::MissingPlugin(_) => {}
                }
            }
        }
    }

    fn load(&mut self, path: &Path) {
        let known = self.loader.known().count();
        if let Some(candidate) = self.loader.load_if_changed(path) {
            _ = self.queue.send(Job::Plugin(candidate));
        } else if self.loader.known().count() < known {
            self.unread.insert(Subject::MissingPlugin(path.to_owned()), Instant::now() + MISSING);
            self.drop_folders.clone().iter().for_each(|(folder, _)| self.scan(folder, QUIET));
        }
    }

    /// Returns whether to go on.
    fn handle(&mut self, message: Message) -> bool {
        match message {
            Message::System(Ok(event)) if !event.need_rescan() => {
                event.paths.iter().for_each(|path| self.event(event.kind, path))
            }
            // Events were lost.
            Message::System(_) => self.folders.tops().iter().for_each(|top| self.event(EventKind::Any, top)),
            Message::Running(path, baseline) => {
                if self.saves.run(path.clone(), baseline) {
                    self.look_at(path);
                }
            }
            Message::Wanted(path, held) => {
                self.saves.want(path.clone(), held);
                self.look_at(path);
            }
            Message::CompareAgain(paths) => {
                for path in paths {
                    self.saves.force(&path);
                    self.look_at(path);
                }
            }
            Message::KeepTogether(paths) => self.saves.keep_together(&paths.into()),
            Message::Discard(edits) => drop(edits),
            Message::ForgetModules => self.saves.forget_modules(),
            Message::Stop => return false,
        }
        true
    }

    /// Has a script read, because it may have been saved since it was loaded or compared.
    fn look_at(&mut self, path: PathBuf) {
        self.track(&path);
        self.unread.entry(Subject::Script(path)).or_insert_with(Instant::now);
    }

    /// Watches wherever a script's path leads now.
    fn track(&mut self, path: &PathBuf) {
        let links = path.ancestors().filter(|part| part.is_symlink());
        let unfollowed =
            links.map(|link| resolve(link.parent().unwrap_or(link)).join(link.file_name().unwrap_or_default()));
        for resolved in unfollowed.chain([resolve(path)]) {
            self.folders.add(resolved.parent().unwrap_or(&resolved));
            let scripts = self.scripts.entry(resolved).or_default();
            scripts.extend((!scripts.contains(path)).then(|| path.clone()));
        }
    }

    fn event(&mut self, kind: EventKind, path: &Path) {
        let wait = match kind {
            EventKind::Access(AccessKind::Close(AccessMode::Write))
            | EventKind::Modify(ModifyKind::Name(_))
            | EventKind::Remove(_) => Duration::ZERO,
            EventKind::Access(_) => return,
            EventKind::Modify(ModifyKind::Data(_)) => STILL_OPEN,
            _ => QUIET,
        };
        if !matches!(kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any)) && self.folders.renew(path) {
            return self.scan(path, QUIET);
        }
        let due = Instant::now() + wait;
        for script in self.scripts.get(path).into_iter().flatten() {
            self.saves.retract(script);
            self.unread.insert(Subject::Script(script.clone()), due);
        }
        for (folder, named) in self.drop_folders.iter().filter(|_| library::is_library(path)) {
            if let Some(name) = path.file_name().filter(|_| path.parent() == Some(folder)) {
                self.unread.insert(Subject::Plugin(named.join(name)), due);
            }
        }
    }

    /// Has every file at or below `top` read, and compared with what it held.
    fn scan(&mut self, top: &Path, wait: Duration) {
        let scripts = self
            .scripts
            .iter()
            .filter(|(resolved, _)| resolved.starts_with(top))
            .flat_map(|(_, scripts)| scripts.clone());
        let folders = self.drop_folders.iter().filter(|(resolved, _)| resolved.starts_with(top));
        let plugins = folders.flat_map(|(_, named)| {
            let known = self.loader.known().filter(|file| file.parent() == Some(named)).cloned();
            known.chain(library::list(named).unwrap_or_default())
        });
        let due = Instant::now() + wait;
        for subject in scripts.map(Subject::Script).chain(plugins.map(Subject::Plugin)) {
            self.unread.entry(subject).or_insert(due);
        }
    }
}
