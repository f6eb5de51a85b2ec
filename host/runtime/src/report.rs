//! What a reload did, as the log, scripts and the engine are told.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use moonwire_vm::ScriptError;

/// One thing that a reload did or left undone.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// The file it is in.
    pub file: String,
    /// Its line: in the old text if it was deleted, and 0 in a plugin.
    pub line: u32,
    /// What it is about, and for a skipped edit why.
    pub reason: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.reason)
    }
}

/// A reload that was committed. It displays as one line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The files that were reloaded together.
    pub files: Vec<String>,
    /// Functions and icalls that have new code.
    pub swapped: Vec<Note>,
    /// Statements and fields that ran, and icalls that are new.
    pub ran: Vec<Note>,
    /// Definitions and icalls that left.
    pub removed: Vec<Note>,
    /// Edits that were not applied.
    pub skipped: Vec<Note>,
    /// From reading the file to the end of the commit.
    pub elapsed: Duration,
    /// How much of that the owning thread spent on the commit.
    pub pause: Duration,
}

/// `a, b, c and 4 more`.
pub(crate) fn abridge<'a>(items: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 3;
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

impl Report {
    /// `swapped a, b; ran c`, with `ran` under the given verb.
    pub(crate) fn changes(&self, ran: &str) -> String {
        let lists = [("swapped", &self.swapped), (ran, &self.ran), ("removed", &self.removed)];
        let listed = lists.iter().filter(|(_, notes)| !notes.is_empty());
        let mut parts: Vec<_> =
            listed.map(|(verb, notes)| format!("{verb} {}", abridge(notes.iter().map(|note| &*note.reason)))).collect();
        parts.extend((!self.skipped.is_empty()).then(|| format!("skipped {}", self.skipped.len())));
        if parts.is_empty() { "no code changed".to_owned() } else { parts.join("; ") }
    }

    pub(crate) fn milliseconds(&self) -> String {
        format!("{:.1} ms", self.elapsed.as_secs_f64() * 1e3)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "reloaded {} in {}: {}",
            abridge(self.files.iter().map(String::as_str)),
            self.milliseconds(),
            self.changes("ran")
        )
    }
}

/// Something that changed, or failed to, while the game ran. Each has been logged.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// Lua modules were reloaded.
    Scripts(Report),
    /// A plugin was loaded or swapped.
    Plugin(Report),
    /// An edit or a plugin was refused or held for this reason, and the old one goes on.
    Refused(String),
    /// A file was saved whose module failed to load or was not found. It is not logged.
    Saved(PathBuf),
    /// A coroutine that a pump had resumed ended with this error.
    Failed(ScriptError),
    /// The scripts started afresh, with this outcome of the main script. An error is not logged.
    Restarted(Result<(), ScriptError>),
}
