//! Records the compiler's version: the layouts of enums and standard containers hold for one compiler only.
//! Also tells the command, which carries this crate and its macros for `moonwire new`, where they are.

use std::{env, process::Command};

fn main() {
    let rustc = env::var_os("RUSTC").expect("cargo sets RUSTC");
    let output = Command::new(rustc).arg("--version").output().expect("rustc runs");
    println!("cargo::rustc-env=MOONWIRE_RUSTC={}", String::from_utf8_lossy(&output.stdout).trim());

    let folder = env::var("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::metadata=folder={folder}");
    if let Ok(macros) = env::var("DEP_MOONWIRE_PLUGIN_MACROS_FOLDER") {
        println!("cargo::metadata=macros={macros}");
    }
    // By its full path, so that this runs again in a checkout that has moved.
    println!("cargo::rerun-if-changed={folder}/build.rs");
}
