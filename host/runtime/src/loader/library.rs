//! Loads a plugin file.
//!
//! The system maps a private copy, never the file itself: a half-written library would end the process, a path
//! that is opened twice can give the old code, and Windows would lock the build's output. No version is unloaded,
//! because live objects may hold its vtables, strings and thread-local destructors.

use std::collections::BTreeMap;
use std::env::consts::DLL_EXTENSION;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use std::{fs, io};

use moonwire_plugin::abi::mw_entry;
use object::{Architecture, Object, ObjectKind, ObjectSegment};
use rustc_hash::FxHashMap;

use super::copies::PrivateCopy;
use crate::model::{Module, descriptors};
use crate::services::HOST;

const ENTRY_POINT: &str = "moonwire_plugin_entry";

/// Every version that the process has mapped, by the hash of its file.
static MAPPED: Mutex<BTreeMap<u128, Arc<Module>>> = Mutex::new(BTreeMap::new());

/// Whether a file in a drop folder is a library, and not an editor's or a linker's temporary.
pub fn is_library(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(DLL_EXTENSION))
}

/// The libraries in `folder`, in order of name.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| is_library(path) && path.is_file());
    paths.sort();
    Ok(paths)
}

/// What a file turned out to be.
pub struct Candidate {
    pub path: PathBuf,
    /// `None` for a sound library that is no plugin.
    pub module: Result<Option<Arc<Module>>, String>,
    pub started: Instant,
}

/// Loads files, and remembers what each held.
#[derive(Default)]
pub struct Loader {
    seen: FxHashMap<PathBuf, Option<u128>>,
}

impl Loader {
    /// The files that were there when they were last looked at.
    pub fn known(&self) -> impl Iterator<Item = &PathBuf> {
        self.seen.keys()
    }

    /// Returns `None` if the file is gone, or holds what it held the last time.
    pub fn load_if_changed(&mut self, path: &Path) -> Option<Candidate> {
        let started = Instant::now();
        let content = fs::read(path);
        if content.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            // A file that was refused for claiming this one's module gets another try.
            if self.seen.remove(path).is_some() {
                self.seen.values_mut().for_each(|hash| *hash = None);
            }
            return None;
        }
        let content = content.map(|content| (xxhash_rust::xxh3::xxh3_128(&content), content));
        let hash = content.as_ref().ok().map(|(hash, _)| *hash);
        (self.seen.insert(path.to_owned(), hash) != Some(hash)).then(|| {
            let content = content.map_err(|error| format!("it cannot be read: {error}"));
            Candidate {
                path: path.to_owned(),
                module: content.and_then(|(hash, content)| load(path, &content, hash)),
                started,
            }
        })
    }
}

/// The same content gives the same `Arc`.
fn load(path: &Path, content: &[u8], hash: u128) -> Result<Option<Arc<Module>>, String> {
    let mut mapped = MAPPED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(module) = mapped.get(&hash) {
        return Ok(Some(module.clone()));
    }
    if !check(content)? {
        return Ok(None);
    }
    let module = map_copy(content, path)?;
    mapped.insert(hash, module.clone());
    Ok(Some(module))
}

/// Whether `content`, which must be a whole library for this machine, has the entry point.
fn check(content: &[u8]) -> Result<bool, String> {
    let broken = |error: object::Error| format!("it is not a whole library ({error})");
    let file = object::File::parse(content).map_err(broken)?;
    let native = match std::env::consts::ARCH {
        "x86_64" => Architecture::X86_64,
        "aarch64" => Architecture::Aarch64,
        "x86" => Architecture::I386,
        "arm" => Architecture::Arm,
        _ => file.architecture(),
    };
    if file.architecture() != native {
        return Err(format!("it is built for {:?}, and this machine is {native:?}", file.architecture()));
    }
    if file.kind() != ObjectKind::Dynamic {
        return Err("it is not a shared library".to_owned());
    }
    if file
        .segments()
        .map(|segment| segment.file_range())
        .any(|(start, len)| start.saturating_add(len) > content.len() as u64)
    {
        return Err("it is not a whole library (a segment lies past the end of the file)".to_owned());
    }
    #[cfg(windows)]
    if !super::windows::has_its_end(content) {
        return Err("it is not a whole library (its end is missing)".to_owned());
    }
    // Mach-O puts an underscore before C names.
    let is_entry = |name: &[u8]| name.strip_prefix(b"_").unwrap_or(name) == ENTRY_POINT.as_bytes();
    Ok(file.exports().map_err(broken)?.flatten().any(|export| export.name().name().is_some_and(is_entry)))
}

fn map_copy(content: &[u8], original: &Path) -> Result<Arc<Module>, String> {
    #[cfg(unix)]
    let keys = super::unix::ThreadKeys::reserve(content)?;
    #[cfg(unix)]
    let furnish = |copy: &Path| super::unix::link_neighbours(content, original, copy);
    #[cfg(windows)]
    let furnish = |copy: &Path| super::windows::furnish(content, original, copy);
    let mut copy = PrivateCopy::new(original.file_name().unwrap_or_default(), content, furnish)
        .map_err(|error| format!("no private copy of it could be made: {error}"))?;
    let path = copy.path().to_owned();
    let refused = |error: libloading::Error| {
        #[cfg(windows)]
        if let Some(name) = super::windows::missing_import(&path) {
            return format!("it needs {name}, which is neither beside it nor on PATH");
        }
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        format!("the system refused it: {}", cause.replace(&format!("{}: ", path.display()), ""))
    };
    // SAFETY: a plugin is trusted native code that keeps to the header, and the library is never unloaded.
    unsafe {
        // Bound at once, so that a missing symbol refuses the file instead of ending the process at its first call.
        #[cfg(unix)]
        let library = libloading::os::unix::Library::open(Some(&path), libloading::os::unix::RTLD_NOW)
            .map(libloading::Library::from);
        #[cfg(windows)]
        let library = super::windows::open(&path);
        let library = std::mem::ManuallyDrop::new(library.map_err(refused)?);
        // It has run code and stays mapped, even if its descriptors are refused.
        copy.keep();
        #[cfg(unix)]
        keys.keep();
        descriptors::read(*library.get::<mw_entry>(ENTRY_POINT).map_err(refused)?, &HOST)
    }
}
