//! What the owning thread and the worker tell each other.

use std::path::PathBuf;
use std::time::Instant;

use moonwire_diff::Source;

use crate::loader::library::Candidate;
use crate::scripts::edit::{Baseline, Edit};

/// To the worker. The methods of `Watcher` and `Observer` say what each means.
pub enum Message {
    System(notify::Result<notify::Event>),
    Running(PathBuf, Baseline),
    Wanted(PathBuf, Option<Source>),
    CompareAgain(Vec<PathBuf>),
    KeepTogether(Vec<PathBuf>),
    Discard(Vec<Edit>),
    ForgetModules,
    Stop,
}

/// To the owning thread.
pub enum Job {
    Plugin(Candidate),
    /// A library was deleted, and has not come back.
    PluginGone(PathBuf),
    /// Files that were saved together, and an edit for each module that runs from one.
    Scripts {
        files: Vec<PathBuf>,
        edits: Vec<Edit>,
        started: Instant,
    },
}
