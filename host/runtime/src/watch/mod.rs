//! Notices saves, prepares them on a worker thread, and queues them for the owning thread to commit.

mod folders;
mod protocol;
mod saves;
mod worker;

use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Select, Sender};
use moonwire_diff::Source;

pub use self::protocol::Job;
use self::protocol::Message;
use self::worker::Worker;
use crate::loader::library::Loader;
use crate::scripts::Observer;
use crate::scripts::edit::{Baseline, Edit};
use crate::settings::Settings;

/// The owning thread's end of the worker. Dropping it joins the worker.
pub struct Watcher {
    inbox: Sender<Message>,
    jobs: Receiver<Job>,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    /// `loader` knows what the drop folders held when the runtime loaded them.
    pub fn start(settings: &Settings, loader: Loader) -> Result<Self, String> {
        let ((inbox, messages), (queue, jobs)) = (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
        let worker = Worker::new(settings, loader, inbox.clone(), queue)?;
        let thread = thread::Builder::new().name("moonwire-watch".to_owned()).spawn(move || worker.run(&messages));
        Ok(Self { inbox, jobs, thread: Some(thread.map_err(|error| error.to_string())?) })
    }

    #[inline]
    pub fn has_jobs(&self) -> bool {
        !self.jobs.is_empty()
    }

    /// The jobs that are ready now. Those that come meanwhile wait for the next frame.
    pub fn jobs(&self) -> impl Iterator<Item = Job> {
        self.jobs.try_iter().take(self.jobs.len())
    }

    /// Makes `select` ready when there is a job.
    pub fn select<'a>(&'a self, select: &mut Select<'a>) {
        select.recv(&self.jobs);
    }

    fn send(&self, message: Message) {
        // The worker ends only when told to.
        _ = self.inbox.send(message);
    }

    /// Has the files compared again, because their modules have changed since.
    pub fn compare_again(&self, files: Vec<PathBuf>) {
        self.send(Message::CompareAgain(files));
    }

    /// Has the next save of any of these files bring them all, because their batch was refused.
    pub fn keep_together(&self, files: Vec<PathBuf>) {
        self.send(Message::KeepTogether(files));
    }

    /// Frees old versions on the worker, since that takes as long as they are large.
    pub fn discard(&self, edits: Vec<Edit>) {
        self.send(Message::Discard(edits));
    }

    pub fn forget_modules(&self) {
        self.send(Message::ForgetModules);
    }
}

impl Observer for Watcher {
    fn running(&self, path: &Path, baseline: Baseline) {
        self.send(Message::Running(path.to_owned(), baseline));
    }

    fn wanted(&self, path: &Path, held: Option<Source>) {
        self.send(Message::Wanted(std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), held));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.send(Message::Stop);
        self.thread.take().map(JoinHandle::join);
    }
}
