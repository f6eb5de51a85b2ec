//! Lists the sources of `moonwire-plugin` and its macros, which `moonwire new` writes into each project.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    // Their own build scripts tell where they are, which in a package is not beside this crate.
    let sdk = PathBuf::from(env::var("DEP_MOONWIRE_PLUGIN_FOLDER")?);
    let macros = PathBuf::from(env::var("DEP_MOONWIRE_PLUGIN_MACROS")?);
    let mut entries = Vec::new();
    for (source, name) in [
        (sdk.join("build.rs"), "sdk/build.rs"),
        (sdk.join("include"), "sdk/include"),
        (sdk.join("src"), "sdk/src"),
        (macros.join("src"), "sdk/macros/src"),
    ] {
        println!("cargo::rerun-if-changed={}", source.display());
        list(&source, name, &mut entries)?;
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sdk.rs"), format!("&[\n{}]", entries.concat()))?)
}

/// Adds an entry for each source file at or under `path`, which is called `name` in a project.
fn list(path: &Path, name: &str, entries: &mut Vec<String>) -> Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            list(&entry.path(), &format!("{name}/{}", entry.file_name().display()), entries)?;
        }
    } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs" || extension == "h") {
        entries.push(format!("({name:?}, include_str!({path:?})),\n"));
    }
    Ok(())
}
