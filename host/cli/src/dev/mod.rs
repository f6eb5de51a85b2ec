//! `moonwire dev`: runs a project live, and builds its plugin sources on each save.

mod compile;
mod rebuild;
mod sources;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::compile::Compiler;
use self::rebuild::Rebuilder;
use crate::frames;
use crate::options::Options;

/// Returns the exit code.
pub fn run(project: &Path, mut options: Options) -> Result<u8> {
    // So that messages say `scripts/main.lua`, and not `./scripts/main.lua`.
    let project = project.strip_prefix(".").unwrap_or(project);
    let (main, plugins) = (project.join("scripts").join("main.lua"), project.join("plugins"));
    ensure!(main.is_file(), "{}: there is no such file, and a project starts there", main.display());
    std::fs::create_dir_all(&plugins).with_context(|| format!("{} cannot be made", plugins.display()))?;

    let _rebuilder =
        Rebuilder::start(&plugins, Compiler::new(project.join("target")), options.poll, |source, library| {
            if source.is_spare {
                let copy = if cfg!(windows) { "copy" } else { "cp" };
                log::info!("to drop the spare plugin in, run: {copy} {} {}", quoted(library), quoted(&plugins));
            }
        })?;
    options.plugins.insert(0, plugins);
    options.watch = true;
    frames::run(&main, &options)
}

/// A path as one word of a shell command.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { format!("\"{text}\"") } else { shlex::try_quote(&text).unwrap_or_default().into_owned() }
}
