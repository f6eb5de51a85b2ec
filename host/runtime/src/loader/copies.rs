//! The folder of private copies: one a process, kept while the process lives so that a debugger finds its symbols.
//!
//! ```text
//! moonwire-copies-XXXXXX/lock                    locked for as long as the process lives
//! moonwire-copies-XXXXXX/7/.moonwire/libgame.so  the seventh copy
//! ```
//!
//! It is removed at exit. After a kill or a crash, and on Windows, where a loaded DLL cannot be deleted, the next
//! process to make a folder finds the lock free and removes it.

use std::ffi::{OsStr, c_int};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{env, io, process};

const PREFIX: &str = "moonwire-copies-";
const LOCK: &str = "lock";

/// The folder of a copy, within a numbered one that stands for the folder above the original's.
const PRIVATE: &str = ".moonwire";

static COPIES: Mutex<Copies> = Mutex::new(Copies { folder: None, count: 0, is_closed: false });

/// The last process to ask for a copy. A forked child inherits `COPIES`, perhaps locked, and must leave it alone.
static OWNER: AtomicU32 = AtomicU32::new(0);

struct Copies {
    folder: Option<Folder>,
    /// Never goes back, because the system answers a path that it has seen with the old code.
    count: u64,
    /// Set as the process ends, when another thread may still be loading.
    is_closed: bool,
}

struct Folder {
    path: PathBuf,
    process: u32,
    lock: File,
}

/// A copy, which is removed again unless it is kept.
pub struct PrivateCopy {
    path: PathBuf,
    numbered: Option<PathBuf>,
}

impl PrivateCopy {
    /// Writes `content` to a path that was never used. `furnish` gets that path, and may add files around it.
    pub fn new(name: &OsStr, content: &[u8], furnish: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<Self> {
        OWNER.store(process::id(), Ordering::SeqCst);
        // Held to the end, so that nothing is added to the folder while it is being removed.
        let mut copies = copies();
        if copies.is_closed {
            return Err(io::Error::other("the process is ending"));
        }
        copies.count += 1;
        let number = copies.count.to_string();
        let numbered = copies.folder()?.join(number);
        let private = numbered.join(PRIVATE);
        fs::create_dir(&numbered)?;
        let copy = Self { path: private.join(name), numbered: Some(numbered) };
        fs::create_dir(private)?;
        fs::write(&copy.path, content)?;
        furnish(&copy.path)?;
        Ok(copy)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves it until the process ends.
    pub fn keep(&mut self) {
        self.numbered = None;
    }
}

impl Drop for PrivateCopy {
    fn drop(&mut self) {
        _ = self.numbered.as_ref().map(fs::remove_dir_all);
    }
}

/// Removes the private copies of all plugins, as `exit` does, for a program that is about to end in another way.
///
/// Loaded plugins go on working, and no more can be loaded. It takes a lock, so it is not for a signal handler.
pub fn remove_plugin_copies() {
    if ![0, process::id()].contains(&OWNER.load(Ordering::SeqCst)) {
        return;
    }
    let mut copies = copies();
    copies.is_closed = true;
    if let Some(folder) = copies.folder.take().filter(Folder::is_ours) {
        _ = remove(&folder.path);
    }
}

fn copies() -> MutexGuard<'static, Copies> {
    COPIES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Copies {
    /// The process's folder. A cleaner of temporary files may have taken it, or its lock, since the last copy.
    fn folder(&mut self) -> io::Result<&Path> {
        let folder = match self.folder.take().filter(Folder::is_ours) {
            Some(folder) => folder,
            None => Folder::new()?,
        };
        let folder = self.folder.insert(folder);
        if !folder.path.join(LOCK).exists() {
            folder.lock = lock(&folder.path)?;
        }
        Ok(&folder.path)
    }
}

impl Folder {
    fn new() -> io::Result<Self> {
        let temporary = env::temp_dir();
        sweep(&temporary);
        // Windows would refuse, and in a DLL it runs the callback after killing threads that may hold `COPIES`.
        if !cfg!(windows) {
            remove_at_exit();
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(&temporary)?;
        if !is_private_folder(folder.path()) {
            let place = temporary.display();
            return Err(io::Error::other(format!("{place} cannot hold a private folder; set TMPDIR to another")));
        }
        Ok(Self { lock: lock(folder.path())?, path: folder.keep(), process: process::id() })
    }

    /// Once it has been deleted, anyone can put another in its place.
    fn is_ours(&self) -> bool {
        self.process == process::id() && is_private_folder(&self.path)
    }
}

/// The file gets its name once it is locked, so a sweep never takes a folder that is just being made.
fn lock(folder: &Path) -> io::Result<File> {
    let draft = folder.join("draft");
    let file = File::create(&draft)?;
    // Where the file system has no locks, a sweep gets none either and leaves the folder alone.
    _ = file.try_lock();
    fs::rename(draft, folder.join(LOCK))?;
    Ok(file)
}

/// Whether `path` is a folder, and no link to one, that only this user can write.
fn is_private_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| {
        // Elsewhere each user has a temporary folder of their own.
        #[cfg(unix)]
        if !super::unix::is_private(&metadata) {
            return false;
        }
        metadata.is_dir()
    })
}

/// Removes the folders of this user's processes that have ended.
fn sweep(temporary: &Path) {
    let entries = fs::read_dir(temporary).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
    for folder in named.map(|entry| entry.path()).filter(|folder| is_private_folder(folder)) {
        // NFS locks only a file that is open for writing.
        if let Ok(lock) = File::options().write(true).open(folder.join(LOCK))
            && lock.try_lock().is_ok()
        {
            _ = remove(&folder);
            // On NFS and on older Windows, a deleted file keeps its folder until it is closed.
            drop(lock);
            _ = fs::remove_dir(&folder);
        }
    }
}

/// The lock goes last, so that a sweep finishes a removal that failed. `remove_dir_all` follows no links.
fn remove(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            // A refused copy may be going at the same time.
            fs::remove_dir_all(entry.path())
                .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
    }
    fs::remove_dir_all(folder)
}

fn remove_at_exit() {
    // SAFETY: this is its signature in standard C, and it only stores the pointer.
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> c_int;
    }
    extern "C" fn callback() {
        remove_plugin_copies();
    }
    static ONCE: Once = Once::new();
    // If it fails, a later sweep does the work.
    ONCE.call_once(|| _ = atexit(callback));
}
