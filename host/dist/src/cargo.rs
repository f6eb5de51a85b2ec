//! Asks cargo for release builds, and learns what they made.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, Metadata, MetadataCommand};

pub struct Cargo {
    pub metadata: Metadata,
    pub target: String,
    /// Without `--target` for the host, so that other release builds are reused.
    selection: Vec<String>,
}

/// What one build has made.
#[derive(Default)]
pub struct Built {
    /// The last crate's own outputs.
    pub files: Vec<PathBuf>,
    /// Lua's patched sources.
    pub lua: PathBuf,
    /// What a static library needs of the system, as the linker's arguments.
    pub system_libraries: String,
}

fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| env!("CARGO").into()));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit());
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

impl Cargo {
    pub fn new(target: Option<String>) -> Result<Self> {
        let version = output(cargo().arg("-vV"))?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: ")).context("cargo names no host")?;
        let selection = target.iter().map(|target| format!("--target={target}")).collect();
        let target = target.unwrap_or_else(|| host.to_owned());
        let metadata = MetadataCommand::new()
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .other_options(["--locked".to_owned(), format!("--filter-platform={target}")])
            .exec()?;
        Ok(Self { metadata, target, selection })
    }

    pub fn root(&self) -> &Path {
        self.metadata.workspace_root.as_std_path()
    }

    /// Runs `cargo rustc` with these arguments. The next build may overwrite its files.
    pub fn build(&self, arguments: &[&str]) -> Result<Built> {
        let mut command = cargo();
        command.args(["rustc", "--locked", "--release", "--message-format=json"]).args(&self.selection).args(arguments);
        let (outcome, mut built) = (command.output()?, Built::default());
        for message in Message::parse_stream(&*outcome.stdout) {
            match message? {
                Message::CompilerArtifact(artifact) => {
                    built.files = artifact.filenames.into_iter().map(Into::into).collect()
                }
                Message::BuildScriptExecuted(script) if script.package_id.repr.contains("moonwire-vm") => {
                    built.lua = script.out_dir.join("lua").into()
                }
                Message::CompilerMessage(said) => match said.message.message.strip_prefix("native-static-libs: ") {
                    Some(libraries) => built.system_libraries = libraries.to_owned(),
                    None if !outcome.status.success() => eprintln!("{said}"),
                    None => {}
                },
                _ => {}
            }
        }
        ensure!(outcome.status.success(), "the build for {} failed", self.target);
        Ok(built)
    }

    /// `name vVERSION` starts a line for each crate whose code is in these packages.
    pub fn linked_crates(&self, packages: &[&str]) -> Result<String> {
        let mut command = cargo();
        command.args(["tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"]).args(&self.selection);
        output(command.args(packages.iter().map(|package| format!("--package={package}"))))
    }
}
