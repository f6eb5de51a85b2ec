//! Finds the plugin sources of a project.

use std::fs;
use std::path::{Path, PathBuf};

/// The folder, within the drop folder, whose plugins are built there and not loaded.
const SPARE: &str = "spare";

pub enum Language {
    Rust,
    /// With these `.c` files.
    C(Vec<PathBuf>),
}

/// `NAME/Cargo.toml`, `NAME.c`, or `NAME/` with `.c` files in it.
pub struct Source {
    pub path: PathBuf,
    pub language: Language,
    pub is_spare: bool,
}

impl Source {
    /// Where its library goes.
    pub fn destination(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Whether a change to `path`, a file or a folder, calls for a build.
    pub fn depends_on(&self, path: &Path) -> bool {
        let is_shared_header = has_extension(path, "h") && path.parent() == Some(self.destination());
        let is_within = path.strip_prefix(&self.path).is_ok_and(|within| !within.ancestors().any(is_scratch));
        is_within || self.path.starts_with(path) || (is_shared_header && matches!(self.language, Language::C(_)))
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

fn is_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~') || name == "Cargo.lock"
}

/// Whether a file may be part of a source, and is no output and no editor's own file.
pub fn is_relevant(file: &Path) -> bool {
    let is_output = |folder: &Path| folder.ends_with("target") && folder.with_file_name("Cargo.toml").exists();
    let is_built = has_extension(file, std::env::consts::DLL_EXTENSION) || has_extension(file, "pdb");
    !is_scratch(file) && !file.ancestors().any(is_output) && !is_built
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| !is_scratch(path));
    paths.sort();
    paths
}

pub fn find(plugins: &Path) -> Vec<Source> {
    let spare = plugins.join(SPARE);
    let source = |path: PathBuf| {
        let mut c_files = if path.is_dir() { entries(&path) } else { vec![path.clone()] };
        c_files.retain(|file| has_extension(file, "c"));
        let language = match path.join("Cargo.toml").is_file() {
            true => Language::Rust,
            false if c_files.is_empty() || path == spare => return None,
            false => Language::C(c_files),
        };
        Some(Source { is_spare: path.parent() == Some(&spare), path, language })
    };
    entries(plugins).into_iter().chain(entries(&spare)).filter_map(source).collect()
}
