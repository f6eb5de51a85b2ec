//! What a private copy needs on Windows, which locks each DLL that it maps, as a debugger locks each PDB that it reads.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use libloading::os::windows::{LOAD_LIBRARY_AS_DATAFILE, LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use object::read::pe::ImageNtHeaders;
use object::{LittleEndian, Object, pe};

#[cfg(target_pointer_width = "64")]
type PeFile<'a> = object::read::pe::PeFile64<'a>;
#[cfg(target_pointer_width = "32")]
type PeFile<'a> = object::read::pe::PeFile32<'a>;

/// Whether a library has what follows its sections: MinGW's symbols, and a signature.
pub fn has_its_end(library: &[u8]) -> bool {
    let Ok(file) = PeFile::parse(library) else { return false };
    let header = file.nt_headers().file_header();
    let strings = match header.pointer_to_symbol_table.get(LittleEndian) {
        0 => None,
        start => Some(u64::from(start) + u64::from(header.number_of_symbols.get(LittleEndian)) * 18),
    };
    // The table of strings starts with its size.
    let strings = strings.map(|start| {
        let size = library.get(start as usize..).and_then(|rest| rest.first_chunk());
        size.map_or(u64::MAX, |size| start + u64::from(u32::from_le_bytes(*size)))
    });
    let signature = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY).map(|entry| entry.address_range());
    let signature = signature.map(|(start, size)| u64::from(start) + u64::from(size));
    strings.max(signature).is_none_or(|end| end <= library.len() as u64)
}

/// Gives `copy` its own PDB, and its own copies of the DLLs that it imports from beside the original.
pub fn furnish(library: &[u8], original: &Path, copy: &Path) -> io::Result<()> {
    if let Cow::Owned(redirected) = take_symbols(library, original, copy)? {
        fs::write(copy, redirected)?;
    }
    for name in imports(library) {
        let (neighbour, private) = (original.with_file_name(&name), copy.with_file_name(&name));
        // Windows binds an import to any loaded DLL of that name, so only the first version needs it.
        if neighbour.is_file() && !private.exists() && Library::open_already_loaded(&name).is_err() {
            let content = fs::read(&neighbour)?;
            if !has_its_end(&content) {
                return Err(io::Error::other(format!("{name}, which it needs, is not a whole library")));
            }
            fs::write(&private, &content)?;
            furnish(&content, &neighbour, &private)?;
        }
    }
    Ok(())
}

/// Copies the library's PDB, and returns a library that names it without a folder. A debugger then looks beside the
/// copy, and not in the build's output.
fn take_symbols<'a>(library: &'a [u8], original: &Path, copy: &Path) -> io::Result<Cow<'a, [u8]>> {
    let mut result = Cow::Borrowed(library);
    let Ok(file) = PeFile::parse(library) else { return Ok(result) };
    let Ok(Some(record)) = file.pdb_info() else { return Ok(result) };
    let built = PathBuf::from(&*String::from_utf8_lossy(record.path()));
    let Some(name) = built.file_name().and_then(OsStr::to_str) else { return Ok(result) };
    // Either may be of another build, which the identifier tells.
    let mut candidates = [original.with_file_name(name), built.clone()].into_iter().flat_map(fs::read);
    let Some(symbols) = candidates.find(|symbols| memchr::memmem::find(symbols, &record.guid()).is_some()) else {
        return Ok(result);
    };
    fs::write(copy.with_file_name(name), symbols)?;
    if name.len() < record.path().len() {
        let start = record.path().as_ptr().addr() - library.as_ptr().addr();
        let path = &mut result.to_mut()[start..][..record.path().len()];
        path.fill(0);
        path[..name.len()].copy_from_slice(name.as_bytes());
    }
    Ok(result)
}

/// The DLLs that must be there for a library to load.
fn imports(library: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    if let Ok(Some(table)) = PeFile::parse(library).and_then(|file| file.import_table())
        && let Ok(mut descriptors) = table.descriptors()
    {
        while let Ok(Some(descriptor)) = descriptors.next() {
            let name = table.name(descriptor.name.get(LittleEndian)).map(String::from_utf8_lossy);
            names.extend(name.ok().filter(|name| !name.contains(['/', '\\', ':'])).map(Cow::into_owned));
        }
    }
    names
}

/// Loads a furnished copy.
///
/// # Safety
/// Its initializers run.
pub unsafe fn open(copy: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the caller's. The flag has imports looked for in the copy's folder first.
    unsafe { Library::load_with_flags(copy, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into)
}

/// The first DLL that a copy needs and that is nowhere. Windows' own error does not name it.
pub fn missing_import(copy: &Path) -> Option<String> {
    let mut files = fs::read_dir(copy.parent()?).ok()?.flatten().flat_map(|entry| fs::read(entry.path()));
    let is_missing = |name: &String| {
        // These name a set of functions, and no file.
        let is_virtual = name.starts_with("api-ms-") || name.starts_with("ext-ms-");
        // SAFETY: no code of a data file runs.
        let is_found = || unsafe { Library::load_with_flags(name, LOAD_LIBRARY_AS_DATAFILE) }.is_ok();
        !is_virtual && !copy.with_file_name(name).exists() && !is_found()
    };
    files.find_map(|library| imports(&library).into_iter().find(is_missing))
}
