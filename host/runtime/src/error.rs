//! What can go wrong for the engine.

use std::io;
use std::path::PathBuf;

use moonwire_vm::ScriptError;

/// An error of the runtime.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Lua code raised an error, or did not compile.
    #[error(transparent)]
    Script(#[from] ScriptError),
    /// A reload or a plugin was refused, for this reason. Nothing has changed.
    #[error("{0}")]
    Refused(String),
    /// A folder or a file cannot be read.
    #[error("{}: {cause}", path.display())]
    #[allow(missing_docs)]
    Unreadable { path: PathBuf, cause: io::Error },
    /// The system will not watch files.
    #[error("files cannot be watched ({0}); watch by polling instead")]
    Watcher(String),
}

impl From<mlua::Error> for Error {
    fn from(error: mlua::Error) -> Self {
        Self::Script(error.into())
    }
}
