//! Finds a module's text: embedded, from the engine's loader, or along `package.path`,
//! which starts with the script roots.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::{fs, io};

use moonwire_diff::MAX_SOURCE_BYTES;

use crate::settings::Settings;

/// Where a module's text comes from.
#[derive(Clone)]
pub enum Origin {
    Embedded,
    Loader,
    /// An absolute path, so that it stays right if the engine changes its working folder.
    File(PathBuf),
}

pub struct Found {
    pub origin: Origin,
    /// How messages name the file.
    pub file: String,
    pub text: Vec<u8>,
}

/// Reads at most one byte more than a module may have.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    let limit = MAX_SOURCE_BYTES as u64 + 1;
    let mut text = Vec::with_capacity(file.metadata()?.len().min(limit) as usize);
    io::Read::read_to_end(&mut io::Read::take(file, limit), &mut text)?;
    Ok(text)
}

pub fn file(path: &Path) -> io::Result<Found> {
    Ok(Found { text: read(path)?, origin: Origin::File(std::path::absolute(path)?), file: path.display().to_string() })
}

/// What stands for the script roots in `package.path`.
pub fn templates(settings: &Settings) -> String {
    let of_root =
        |root: &PathBuf| format!("{};{};", root.join("?.lua").display(), root.join("?").join("init.lua").display());
    settings.script_roots.iter().map(of_root).collect()
}

/// The files in the script roots that could hold the module. A name that would leave its root has none.
pub fn in_roots(settings: &Settings, name: &str) -> Vec<PathBuf> {
    let parts: Vec<_> = name.split(['.', '/']).collect();
    if parts.iter().any(|part| part.is_empty() || part.contains(['\\', ':', '\0'])) {
        return Vec::new();
    }
    let stem: PathBuf = parts.iter().collect();
    let in_root = |root: &PathBuf| [root.join(&stem).with_extension("lua"), root.join(&stem).join("init.lua")];
    settings.script_roots.iter().flat_map(in_root).collect()
}

/// The files that `package.path` names. The roots are found in it whole, so their paths may have `?` and `;`.
fn candidates(settings: &Settings, name: &str, package_path: &str) -> Vec<PathBuf> {
    let expand = |part: &str| {
        let templates = part.split(';').filter(|template| !template.is_empty());
        templates
            .map(|template| template.replace('?', &name.replace('.', MAIN_SEPARATOR_STR)).into())
            .collect::<Vec<_>>()
    };
    match package_path.split_once(&templates(settings)) {
        Some((before, after)) => [expand(before), in_roots(settings, name), expand(after)].concat(),
        None => expand(package_path),
    }
}

/// The module, or else a line for each place that was searched.
pub fn find(settings: &Settings, name: &str, package_path: &str) -> Result<Result<Found, String>, String> {
    let relative = name.replace('.', "/");
    let unfiled = |origin, text| Ok(Ok(Found { origin, file: format!("{relative}.lua"), text }));
    if let Some(text) = settings.embedded.get(name) {
        return unfiled(Origin::Embedded, text.to_vec());
    }
    let mut misses: Vec<_> =
        settings.plugin_folders.iter().map(|folder| format!("no such plugin in '{}'", folder.display())).collect();
    if let Some(loader) = &settings.loader {
        match loader(name).map_err(|error| format!("the engine's loader failed on module '{name}': {error}"))? {
            Some(text) => return unfiled(Origin::Loader, text),
            None => misses.push(format!("the engine's loader has no '{name}'")),
        }
    }
    for path in candidates(settings, name, package_path) {
        if path.is_file() {
            return file(&path).map(Ok).map_err(|error| format!("{} cannot be read: {error}", path.display()));
        }
        misses.push(format!("no file '{}'", path.display()));
    }
    Ok(Err(misses.join("\n\t")))
}
