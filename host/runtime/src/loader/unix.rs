//! What loading many private copies needs on Unix.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use object::Object;

/// How many thread-local keys stay free for the rest of the process.
const SPARE_KEYS: usize = 64;

/// How many mapped versions start threads and make keys.
static THREADED: Mutex<usize> = Mutex::new(0);

/// Room for one more version among the thread-local keys.
///
/// Each version of a Rust plugin takes a key for good when it first uses a thread, and aborts if there is none. That
/// may be long after it was replaced, and nothing tells whether it has happened, so a key stays free for each.
pub struct ThreadKeys {
    threaded: MutexGuard<'static, usize>,
    is_threaded: bool,
}

impl ThreadKeys {
    pub fn reserve(library: &[u8]) -> Result<Self, String> {
        // Every Rust library can make a key, so that alone would put a limit on those that never do.
        let is_threaded = imports(library, "pthread_create") && imports(library, "pthread_key_create");
        let threaded = THREADED.lock().unwrap_or_else(PoisonError::into_inner);
        if !has_free_keys(SPARE_KEYS + if is_threaded { *threaded + 1 } else { 0 }) {
            return Err(
                "earlier versions have used up the process's thread-local keys; start the program again".to_owned()
            );
        }
        Ok(Self { threaded, is_threaded })
    }

    /// Notes that the version is mapped.
    pub fn keep(mut self) {
        *self.threaded += usize::from(self.is_threaded);
    }
}

fn imports(library: &[u8], function: &str) -> bool {
    // Mach-O puts an underscore before C names.
    let is_it = |name: &[u8]| name.strip_prefix(b"_").unwrap_or(name) == function.as_bytes();
    object::File::parse(library).is_ok_and(|file| {
        file.imports().into_iter().flatten().flatten().any(|import| import.name().name().is_some_and(is_it))
    })
}

/// Takes no key to find out, since a plugin's thread that wanted one at that moment would abort.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn has_free_keys(wanted: usize) -> bool {
    // SAFETY: glibc's keys are indices below its limit, and it answers one that is not in use with null and with
    // `EINVAL`. For one that is in use, this thread's null is written over itself.
    let is_free = |key: &libc::pthread_key_t| unsafe {
        libc::pthread_getspecific(*key).is_null() && libc::pthread_setspecific(*key, std::ptr::null()) == libc::EINVAL
    };
    // SAFETY: it takes no pointer.
    let limit = unsafe { libc::sysconf(libc::_SC_THREAD_KEYS_MAX) };
    (0..limit.try_into().unwrap_or(0)).rev().filter(is_free).take(wanted).count() == wanted
}

/// POSIX has no way to count keys but to take them.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn has_free_keys(wanted: usize) -> bool {
    let create = || {
        let mut key = 0;
        // SAFETY: `key` is valid to write to.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
    };
    let keys: Vec<_> = std::iter::from_fn(create).take(wanted).collect();
    // SAFETY: each was just made, and is known to nothing else.
    keys.iter().for_each(|key| _ = unsafe { libc::pthread_key_delete(*key) });
    keys.len() == wanted
}

/// Whether this user owns a file, and no other can write it.
pub fn is_private(metadata: &fs::Metadata) -> bool {
    // SAFETY: it has no precondition.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

/// Lets `copy` find what the original finds through `$ORIGIN` and `$ORIGIN/..`, by links to all that is there.
/// A debugger looks there too, for symbols that were split off.
pub fn link_neighbours(library: &[u8], original: &Path, copy: &Path) -> io::Result<()> {
    let is_split = object::File::parse(library).is_ok_and(|file| file.section_by_name(".gnu_debuglink").is_some());
    if !is_split
        && ["$ORIGIN", "${ORIGIN}", "@loader_path"]
            .iter()
            .all(|token| memchr::memmem::find(library, token.as_bytes()).is_none())
    {
        return Ok(());
    }
    // `..` leads to the real parent of a folder that is reached through a link.
    let folder = std::path::absolute(original)?.with_file_name("").canonicalize()?;
    for (real, private) in folder.ancestors().zip(copy.ancestors().skip(1)).take(2) {
        for name in fs::read_dir(real).into_iter().flatten().flatten().map(|entry| entry.file_name()) {
            match symlink(real.join(&name), private.join(&name)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
    }
    Ok(())
}
