//! Turns a saved text into a plan. Runs on any thread, and touches no runtime.

use std::path::Path;
use std::sync::Arc;

use moonwire_diff::{Source, Version};

use super::finder;

/// What an edit of a module is compared with.
#[derive(Clone)]
pub struct Baseline {
    pub module: String,
    /// How messages name the file.
    pub file: String,
    pub version: Arc<Version>,
}

/// A saved text, compared with its baseline.
pub struct Edit {
    pub baseline: Baseline,
    /// The plan, or why there can be none.
    pub plan: Result<Arc<Version>, String>,
}

/// Has Lua's compiler judge a text.
pub fn validate(source: &Source, file: &str) -> Result<(), String> {
    moonwire_vm::check_syntax(source.bytes(), &format!("@{file}"))
}

/// The text of a file, or why it has none. The message does not name the file.
pub fn read(path: &Path) -> Result<Source, String> {
    let text = finder::read(path).map_err(|error| format!("the file cannot be read: {error}"))?;
    Source::new(&text).map_err(|error| error.to_string())
}

impl Edit {
    pub fn new(baseline: Baseline, source: Result<Source, String>) -> Self {
        let named = |cause: String| format!("{}: {cause}", baseline.file);
        let plan = source.map_err(named).and_then(|source| {
            validate(&source, &baseline.file)?;
            baseline.version.next(source).map(Arc::new).map_err(|error| named(error.to_string()))
        });
        Self { baseline, plan }
    }

    /// Whether the text is the one that is running.
    pub fn is_unchanged(&self) -> bool {
        self.plan.as_ref().is_ok_and(|plan| plan.source() == self.baseline.version.source())
    }
}
