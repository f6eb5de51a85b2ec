//! What loading many private copies needs on Unix.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io, iter};

/// How many thread-local keys must be free for one more version to load.
const SPARE_KEYS: usize = 64;

/// Each version of a Rust plugin that uses threads takes a key for good, and the one that finds none aborts.
pub fn expect_thread_keys() -> Result<(), String> {
    let create = || {
        let mut key = 0;
        // SAFETY: `key` is valid to write to.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
    };
    let keys: Vec<_> = iter::from_fn(create).take(SPARE_KEYS).collect();
    // SAFETY: each was just made, and is known to nothing else.
    keys.iter().for_each(|key| _ = unsafe { libc::pthread_key_delete(*key) });
    if keys.len() < SPARE_KEYS {
        return Err("earlier versions have used up the process's thread-local keys; start the program again".to_owned());
    }
    Ok(())
}

/// Lets `copy` find what the original finds through `$ORIGIN` and `$ORIGIN/..`, by links to all that is there.
pub fn link_neighbours(original: &Path, copy: &Path) -> io::Result<()> {
    let original = std::path::absolute(original)?;
    for (real, private) in original.ancestors().zip(copy.ancestors()).skip(1).take(2) {
        for name in fs::read_dir(real).into_iter().flatten().flatten().map(|entry| entry.file_name()) {
            match symlink(real.join(&name), private.join(&name)) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
    }
    Ok(())
}
