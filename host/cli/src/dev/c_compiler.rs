//! Chooses the C compiler, and words a plugin's build as that compiler wants it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The command that builds `library` from `files`. What else it makes goes beside the library.
pub fn command(files: &[PathBuf], includes: &[&Path], library: &Path) -> Command {
    let mut cc = env::var_os("CC").map(Command::new).or_else(installed).unwrap_or_else(|| Command::new("cc"));
    includes.iter().for_each(|folder| _ = cc.arg("-I").arg(folder));
    // With `./` before it, a relative path cannot be taken for an option.
    let files = files.iter().map(|file| Path::new(".").join(file));
    if is_microsofts(&cc) {
        let joined = |option: &str, path: &Path| OsString::from_iter([option.as_ref(), path.as_os_str()]);
        cc.args(["-nologo", "-LD", "-MD", "-O2", "-Z7", "-W3", "-std:c11", "-utf-8"]);
        // Else it warns of `fopen` and `isatty`.
        cc.args(["-D_CRT_SECURE_NO_WARNINGS", "-D_CRT_NONSTDC_NO_WARNINGS"]);
        cc.arg(joined("-Fo", &library.with_file_name(""))).arg(joined("-Fe", library)).args(files);
        // The library names its PDB without a folder, so that no debugger opens the one that the next build writes.
        cc.args(["-link", "-DEBUG", "-INCREMENTAL:NO", "-PDBALTPATH:%_PDB%"]);
    } else {
        cc.args(["-shared", "-O2", "-g", "-Wall", "-o"]).arg(library).args(files);
        // Clang for Windows refuses both.
        if !cfg!(windows) {
            cc.args(["-fPIC", "-lm"]);
        }
    }
    cc
}

fn is_microsofts(cc: &Command) -> bool {
    let name = Path::new(cc.get_program()).file_stem().unwrap_or_default();
    name.eq_ignore_ascii_case("cl") || name.eq_ignore_ascii_case("clang-cl")
}

/// Visual Studio's, with its environment, also outside a developer prompt. Else the first on `PATH`.
#[cfg(windows)]
fn installed() -> Option<Command> {
    find_msvc_tools::find(env::consts::ARCH, "cl.exe").or_else(|| {
        let path = env::var_os("PATH")?;
        let is_there = |name: &&str| env::split_paths(&path).any(|folder| folder.join(format!("{name}.exe")).is_file());
        ["cl", "cc", "gcc", "clang"].into_iter().find(is_there).map(Command::new)
    })
}

#[cfg(not(windows))]
fn installed() -> Option<Command> {
    None
}
