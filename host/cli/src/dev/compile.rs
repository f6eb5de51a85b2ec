//! Builds one plugin source, and puts its library in place.

use std::collections::BTreeSet;
use std::env::consts::{DLL_EXTENSION, DLL_PREFIX, DLL_SUFFIX};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

use super::c_compiler;
use super::sources::{Language, Source};

/// How long to wait for a file that Windows will not replace, because the runtime or a virus scanner is reading it.
const BUSY: Duration = Duration::from_secs(2);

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
    activity: Mutex<Activity>,
}

impl Compiler {
    pub fn new(scratch: PathBuf) -> Self {
        Self { scratch, activity: Mutex::default() }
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

    /// Logs how it went, after the compiler's own messages. `dependencies` gets the source folders of the crates that it uses by path.
    pub fn build(&self, source: &Source, dependencies: &mut BTreeSet<PathBuf>) -> Option<PathBuf> {
        let (started, name) = (Instant::now(), source.path.display());
        if self.activity().is_cancelled {
            return None;
        }
        log::info!("building {name}");
        let built = match &source.language {
            Language::Rust => self.rust(&source.path, dependencies),
            Language::C(files) => self.c(source, files),
        };
        let installed = built.and_then(|library| install(&library, source.destination()));
        match &installed {
            Ok(library) => log::info!("built {} in {:.1} s", library.display(), started.elapsed().as_secs_f64()),
            Err(_) if self.activity().is_cancelled => {}
            Err(error) if error.is::<Missing>() => log::warn!("skipped {name}: {error}"),
            Err(error) => log::error!("{name} was not built: {error:#}"),
        }
        installed.ok()
    }

    /// Runs a compiler, and logs its messages. Gives `read` its standard output, also if it fails.
    fn run<R>(&self, command: &mut Command, read: impl FnOnce(&str) -> R) -> Result<R> {
        let mut messages = tempfile::tempfile()?;
        let program = command.get_program().to_string_lossy().into_owned();
        let output = {
            let mut activity = self.activity();
            ensure!(!activity.is_cancelled, "the build was cancelled");
            let child = match command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(messages.try_clone()?).spawn()
            {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Err(anyhow::Error::msg(Missing(program)));
                }
                spawned => spawned.with_context(|| format!("`{program}` cannot be run"))?,
            };
            activity.child.insert(child).stdout.take()
        };
        // Not as text: on Windows a compiler writes in the console's code page.
        let mut text = Vec::new();
        let was_read = output.map(|mut output| output.read_to_end(&mut text));
        let child = self.activity().child.take();
        let status = child.context("the compiler is gone")?.wait()?;
        let mut said = Vec::new();
        messages.rewind().and_then(|()| messages.read_to_end(&mut said))?;
        if !said.is_empty() {
            let level = if status.success() { log::Level::Warn } else { log::Level::Error };
            log::log!(level, "`{program}` says:\n{}", String::from_utf8_lossy(&said).trim_end());
        }
        was_read.transpose()?;
        let result = read(&String::from_utf8_lossy(&text));
        ensure!(status.success(), "`{program}` failed");
        Ok(result)
    }

    fn rust(&self, package: &Path, dependencies: &mut BTreeSet<PathBuf>) -> Result<PathBuf> {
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
        let messages = self.run(&mut cargo, |output| {
            let messages: Vec<serde_json::Value> =
                output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
            let local = messages
                .iter()
                .filter(|message| message["package_id"].as_str().is_some_and(|id| id.starts_with("path+")));
            dependencies.extend(local.filter(|message| message["target"]["kind"][0] != "custom-build").filter_map(
                // As events name it. On Windows, cargo spells the same folder in another way.
                |message| Path::new(message["target"]["src_path"].as_str()?).parent()?.canonicalize().ok(),
            ));
            messages
        })?;
        let mut libraries = messages.iter().rev().filter(|message| {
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
        let mut cc = c_compiler::command(files, &[&folder, source.destination()], &library);
        self.run(&mut cc, |output| {
            // Microsoft's compiler has its messages here, among the names of the files that it reads and writes.
            let said: Vec<_> = output.lines().filter(|line| line.contains(": ")).collect();
            if !said.is_empty() {
                log::warn!("the C compiler says:\n{}", said.join("\n"));
            }
        })?;
        Ok(library)
    }
}

/// Copies a library into `folder`, after its PDB if it has one, since the runtime looks for that as it loads.
fn install(library: &Path, folder: &Path) -> Result<PathBuf> {
    let symbols = library.with_extension("pdb");
    if symbols.is_file() {
        copy_whole(&symbols, folder)?;
    }
    copy_whole(library, folder)
}

/// Copies a file into `folder` in one step, so that the runtime never sees part of it.
fn copy_whole(file: &Path, folder: &Path) -> Result<PathBuf> {
    let destination = folder.join(file.file_name().unwrap_or_default());
    let mut copy = tempfile::Builder::new().permissions(file.metadata()?.permissions()).tempfile_in(folder)?;
    copy.write_all(&fs::read(file)?)?;
    let started = Instant::now();
    loop {
        match copy.persist(&destination) {
            Ok(_) => return Ok(destination),
            Err(refusal) if cfg!(windows) && started.elapsed() < BUSY => copy = refusal.file,
            Err(refusal) => return Err(refusal.error).context(format!("{} cannot be written", destination.display())),
        }
        thread::sleep(BUSY / 100);
    }
}
