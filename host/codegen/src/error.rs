//! Faults, with the place where they are.

use std::path::{Path, PathBuf};

/// Why an interface cannot be read, or a file cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", path.display(), position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default())]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// The line and the column in characters, from 1.
    pub position: Option<(usize, usize)>,
    /// What is wrong there.
    pub message: String,
}

impl Error {
    pub(crate) fn new(path: &Path, message: impl ToString) -> Self {
        Self { path: path.to_owned(), position: None, message: message.to_string() }
    }

    /// A fault at the end of `before`, which is the start of the file.
    pub(crate) fn after(path: &Path, before: &[u8], message: impl ToString) -> Self {
        let before = String::from_utf8_lossy(before);
        let column = before.chars().rev().take_while(|it| *it != '\n').count();
        Self { position: Some((before.matches('\n').count() + 1, column + 1)), ..Self::new(path, message) }
    }
}
