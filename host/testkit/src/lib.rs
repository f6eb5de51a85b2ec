//! Builds real plugins, and saves files as tools do, for the tests and the benchmark.

mod library;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

/// How long a test waits for an event before it fails. Nothing waits this long when all is well.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub use library::{header_folders, shared_library};

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is two folders deep").to_owned()
}

/// Where plugins are built. It is shared, so that the SDK is compiled once.
pub fn build_folder() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| repository().join("target"), PathBuf::from).join("fixtures")
}

/// `libNAME.so`, as this system spells it.
pub fn library_name(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// Runs a command, and panics with its messages if it fails.
pub fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} cannot be run: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Writes a crate that depends on `moonwire-plugin`, and belongs to no other workspace.
pub fn write_crate(folder: &Path, name: &str, source: &str) {
    Crate { name, source, ..Crate::default() }.write(folder, "cdylib", "[workspace]");
}

/// A Rust crate that depends on `moonwire-plugin`.
#[derive(Clone, Copy, Default)]
pub struct Crate<'a> {
    /// Its package's name.
    pub name: &'a str,
    /// Its `lib.rs`.
    pub source: &'a str,
    /// More files in `src`, each with its text.
    pub files: &'a [(&'a str, &'a str)],
    /// More lines of its `[dependencies]`, on crates that this workspace has too.
    pub released: &'a str,
    /// The features of `moonwire-plugin`.
    pub features: &'a [&'a str],
    /// The crates that it depends on by path.
    pub libraries: &'a [Crate<'a>],
}

impl Crate<'_> {
    fn write(&self, folder: &Path, kind: &str, more: &str) {
        let (Self { name, released, features, .. }, sdk) = (self, repository().join("plugin-abi"));
        let mut manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n[lib]\ncrate-type = [{kind:?}]\n{more}\n\
             [dependencies]\nmoonwire-plugin = {{ path = {sdk:?}, features = {features:?} }}\n{released}\n"
        );
        for library in self.libraries {
            manifest += &format!("{0} = {{ path = {0:?} }}\n", library.name);
            library.write(&folder.join(library.name), "rlib", "");
        }
        write(&folder.join("Cargo.toml"), manifest);
        if !more.is_empty() {
            write(
                &folder.join("Cargo.lock"),
                fs::read(repository().join("Cargo.lock")).expect("the lock file is there"),
            );
        }
        self.files
            .iter()
            .chain([&("lib.rs", self.source)])
            .for_each(|(file, text)| write(&folder.join("src").join(file), text));
    }

    /// Builds it outside the repository, as the next version of any crate with that name, and returns its library.
    pub fn build(&self) -> Vec<u8> {
        // Two tests may build the same crate, and cargo's own lock ends before the library is read.
        fs::create_dir_all(build_folder()).expect("the build folder can be made");
        let (turn, folder) =
            (fs::File::create(build_folder().join("turn")).expect("the build folder is writable"), Folder::new());
        turn.lock().expect("files can be locked");
        self.write(folder.path(), "cdylib", "[workspace]");
        run(Command::new(env!("CARGO"))
            .args(["build", "--offline", "--target-dir"])
            .arg(build_folder())
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_INCREMENTAL", "0")
            .current_dir(folder.path()));
        fs::read(build_folder().join("debug").join(library_name(self.name))).expect("cargo has built the library")
    }
}

/// Builds a Rust plugin with warnings and `unsafe` denied, and returns its library.
pub fn rust_plugin(source: &str) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let (name, source) =
        (&format!("fixture_{:x}", hasher.finish()), &format!("#![deny(warnings)] #![forbid(unsafe_code)] {source}"));
    Crate { name, source, ..Crate::default() }.build()
}

/// Builds a C plugin, with warnings as errors, and returns its library.
pub fn c_plugin(source: &str) -> Vec<u8> {
    let folder = Folder::new();
    let (file, library) = (folder.write("plugin.c", source), folder.join(library_name("plugin")));
    let mut cc = Command::new("cc");
    cc.args(["-std=c99", "-Wall", "-Werror", "-shared", "-fPIC", "-I"]).arg(repository().join("plugin-abi/include"));
    run(cc.arg(file).arg("-o").arg(&library));
    fs::read(library).expect("the compiler has built the library")
}

/// `text` with each of `edits` made, as by [`edited`].
#[track_caller]
pub fn all_edited(text: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(text.to_owned(), |text, (old, new)| edited(&text, old, new))
}

/// `text` with `old`, which must be in it, replaced once.
#[track_caller]
pub fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "the text to edit has no {old:?}");
    text.replacen(old, new, 1)
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the folder can be made");
    fs::write(path, content).expect("the file can be written");
}

/// A temporary folder, with a space, a non-ASCII letter and a sign of `package.path` in its path.
pub struct Folder(tempfile::TempDir);

impl Default for Folder {
    fn default() -> Self {
        Self::new()
    }
}

impl Folder {
    /// An empty one.
    pub fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix(if cfg!(windows) { "mw tést; " } else { "mw tést? " })
                .tempdir()
                .expect("a temporary folder can be made"),
        )
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A path within it.
    pub fn join(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.path().join(relative)
    }

    /// Saves a file in place, making its folders.
    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(relative);
        write(&path, content);
        path
    }

    /// Saves a file under another name and renames it, as many editors do.
    pub fn replace(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let draft = self.write(relative.as_ref().with_extension("tmp"), content);
        fs::rename(draft, self.join(relative)).expect("the file can be renamed");
    }
}
