//! Builds libmoonwire, which cargo does not do for a test.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::{build_folder, library_name, repository, run};

/// The shared library, unoptimised.
pub fn shared_library() -> PathBuf {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let build = || {
        run(Command::new(env!("CARGO")).args(["build", "--offline", "-p", "moonwire-capi"]).current_dir(repository()));
        let target = std::env::var_os("CARGO_BUILD_TARGET").unwrap_or_default();
        build_folder().with_file_name(target).join("debug").join(library_name("moonwire"))
    };
    BUILT.get_or_init(build).clone()
}

/// The folders with its headers.
pub fn header_folders() -> Vec<PathBuf> {
    ["plugin-abi/include", "host/capi/include"].map(|folder| repository().join(folder)).into()
}
