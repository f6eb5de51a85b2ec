//! Builds one plugin source, and puts its library in place.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX, DLL_SUFFIX};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::sources::{Language, Source};

/// The compiler that a source needs is not installed.
#[derive(Debug)]
struct Missing(String);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "`{}` is not installed", self.0)
    }
}

#[derive(Default)]
struct Activity {
    child: Option<Child>,
    is_cancelled: bool,
}

pub struct Compiler {
    /// For all that is not a finished library.
    scratch: PathBuf,
    /// Held for a whole build, since two builds of one source would race for its library.
    turn: Mutex<()>,
    activity: Mutex<Activity>,
}

impl Compiler {
    pub fn new(scratch: PathBuf) -> Self {
        Self { scratch, turn: Mutex::default(), activity: Mutex::default() }
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the running build, and refuses any more.
    pub fn cancel(&self) {
        let mut activity = self.activity();
        activity.is_cancelled = true;
        activity.child.as_mut().map(Child::kill);
    }

    /// Returns the library's path. A failure is logged, after the compiler's own messages on stderr.
    pub fn build(&self, source: &Source) -> Option<PathBuf> {
        let (_turn, started, name) = (self.turn.lock(), Instant::now(), source.path.display());
        if self.activity().is_cancelled {
            return None;
        }
        log::info!("building {name}");
        let built = match &source.language {
            Language::Rust => self.rust(&source.path),
            Language::C(files) => self.c(source, files),
        };
        let installed = built.and_then(|library| install(&library, source.destination()));
        match &installed {
            Ok(library) => log::info!("built {} in {:.1} s", library.display(), started.elapsed().as_secs_f64()),
            Err(_) if self.activity().is_cancelled => {}
            Err(error) if error.is::<Missing>() => log::warn!("skipped {name}: {error}"),
            Err(error) => log::error!("{name} was not built: {error:#}. Its last good version stays."),
        }
        installed.ok()
    }

    /// Runs a compiler, and returns its standard output.
    fn run(&self, command: &mut Command) -> Result<String> {
        let program = command.get_program().to_string_lossy().into_owned();
        let output = {
            let mut activity = self.activity();
            ensure!(!activity.is_cancelled, "the build was cancelled");
            let child = match command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Err(anyhow::Error::msg(Missing(program)));
                }
                spawned => spawned.with_context(|| format!("`{program}` cannot be run"))?,
            };
            activity.child.insert(child).stdout.take()
        };
        let text = output.map(io::read_to_string);
        let child = self.activity().child.take();
        let status = child.context("the compiler is gone")?.wait()?;
        ensure!(status.success(), "`{program}` failed");
        Ok(text.transpose()?.unwrap_or_default())
    }

    fn rust(&self, package: &Path) -> Result<PathBuf> {
        let mut cargo = Command::new("cargo");
        cargo.args([
            "build",
            "--release",
            "--quiet",
            "--lib",
            "--message-format=json-render-diagnostics",
            "--manifest-path",
        ]);
        cargo.arg(package.join("Cargo.toml"));
        // One folder for all the project's plugins, so that the SDK is compiled once.
        if env::var_os("CARGO_TARGET_DIR").is_none() {
            cargo.arg("--target-dir").arg(&self.scratch);
        }
        let output = self.run(&mut cargo)?;
        let messages = output.lines().rev().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        let mut libraries = messages.filter(|message| {
            message["target"]["kind"].as_array().is_some_and(|kinds| kinds.contains(&"cdylib".into()))
        });
        let files = libraries.find_map(|message| message["filenames"].as_array().cloned()).unwrap_or_default();
        let library = files
            .iter()
            .filter_map(|file| file.as_str().map(PathBuf::from))
            .find(|file| file.extension() == Some(DLL_EXTENSION.as_ref()));
        library.context("it makes no shared library; add `crate-type = [\"cdylib\"]` under `[lib]` in its Cargo.toml")
    }

    fn c(&self, source: &Source, files: &[PathBuf]) -> Result<PathBuf> {
        let folder = self.scratch.join("moonwire");
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("moonwire_plugin.h"), moonwire_plugin::C_HEADER)?;
        let name = source.path.file_stem().unwrap_or_default().to_string_lossy();
        let library = folder.join(format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"));
        let mut cc = Command::new(env::var_os("CC").unwrap_or_else(|| "cc".into()));
        cc.args(["-shared", "-fPIC", "-O2", "-g", "-Wall", "-I"]).arg(&folder).arg("-I").arg(source.destination());
        // With `./` before it, a relative path cannot be taken for an option.
        self.run(cc.arg("-o").arg(&library).args(files.iter().map(|file| Path::new(".").join(file))).arg("-lm"))?;
        Ok(library)
    }
}

/// Copies a library into `folder` in one step, so that the runtime never sees part of it.
fn install(library: &Path, folder: &Path) -> Result<PathBuf> {
    let destination = folder.join(library.file_name().unwrap_or_default());
    let mut copy = tempfile::Builder::new().permissions(library.metadata()?.permissions()).tempfile_in(folder)?;
    copy.write_all(&fs::read(library)?)?;
    copy.persist(&destination)?;
    Ok(destination)
}
