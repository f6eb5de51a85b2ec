//! `moonwire new`: writes a working project.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::dev::quoted;

/// Each file's path in the project, and its text. No template is called `Cargo.toml`, because `cargo package` leaves
/// out a folder that has one.
const TEMPLATES: &[(&str, &str)] = &[
    (".gitignore", include_str!("templates/gitignore")),
    ("Cargo.toml", include_str!("templates/workspace.toml")),
    ("README.md", include_str!("templates/README.md")),
    ("plugins/counter/Cargo.toml", include_str!("templates/counter.toml")),
    ("plugins/counter/src/lib.rs", include_str!("templates/counter.rs")),
    ("plugins/dice.c", include_str!("templates/dice.c")),
    ("scripts/main.lua", include_str!("templates/main.lua")),
    ("sdk/Cargo.toml", include_str!("templates/sdk.toml")),
    ("sdk/macros/Cargo.toml", include_str!("templates/macros.toml")),
];

/// The sources of `moonwire-plugin` and its macros, in the same form. They are on no registry.
const SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

/// Returns the exit code.
pub fn run(project: &Path) -> Result<u8> {
    let mut made = Made::default();
    made.folder(project)?;
    let mut entries = fs::read_dir(project).with_context(|| format!("{} cannot be read", project.display()))?;
    ensure!(entries.next().is_none(), "{} is not empty; name a new folder or an empty one", project.display());
    for (name, template) in TEMPLATES {
        let text = template
            .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
            .replace("@RUST_VERSION@", env!("CARGO_PKG_RUST_VERSION"));
        made.file(&project.join(name), &text)?;
    }
    for (name, text) in SDK {
        made.file(&project.join(name), text)?;
    }
    made.keep();
    log::info!("made {}; to start it, run: moonwire dev {}", project.display(), quoted(project));
    Ok(0)
}

/// The files and folders made so far. Dropping it removes those, and nothing that was there before.
#[derive(Default)]
struct Made(Vec<PathBuf>);

impl Made {
    fn folder(&mut self, path: &Path) -> Result<()> {
        let mut folder = PathBuf::new();
        for component in path.components() {
            folder.push(component);
            // A drive or a share is only a folder together with the root that follows it.
            if folder.file_name().is_some() && !folder.is_dir() {
                fs::create_dir(&folder).with_context(|| format!("the folder {} cannot be made", folder.display()))?;
                self.0.push(folder.clone());
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, text: &str) -> Result<()> {
        path.parent().map_or(Ok(()), |folder| self.folder(folder))?;
        let written = File::create_new(path).and_then(|mut file| {
            self.0.push(path.to_owned());
            file.write_all(text.as_bytes())
        });
        written.with_context(|| format!("{} cannot be written", path.display()))
    }

    fn keep(mut self) {
        self.0.clear();
    }
}

impl Drop for Made {
    fn drop(&mut self) {
        for path in self.0.iter().rev() {
            _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
    }
}
