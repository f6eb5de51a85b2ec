//! Builds C programs against the library, and runs them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use moonwire_testkit::{Folder, library_name, shared_library};

/// The library that `.ci/sanitize` has built.
fn sanitized() -> Option<PathBuf> {
    env::var_os("MOONWIRE_SANITIZED_LIBRARY").map(PathBuf::from)
}

pub fn tests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

/// A folder to build and run in, with the library, an empty drop folder and a temporary folder of its own.
pub struct Rig {
    pub folder: Folder,
    headers: Vec<PathBuf>,
}

impl Rig {
    pub fn new(headers: Vec<PathBuf>) -> Self {
        let folder = Folder::new();
        std::fs::copy(sanitized().unwrap_or_else(shared_library), folder.join(library_name("moonwire"))).unwrap();
        ["plugins", "temporary"].iter().for_each(|name| std::fs::create_dir(folder.join(name)).unwrap());
        Self { folder, headers }
    }

    fn compile(&self, source: &str, output: &str, more: &[&str]) {
        let mut cc = Command::new("cc");
        cc.args(["-std=c99", "-g", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o", output]);
        cc.args(sanitized().map(|_| "-fsanitize=address"));
        self.headers.iter().for_each(|folder| _ = cc.arg("-I").arg(folder));
        moonwire_testkit::run(cc.arg(tests().join(source)).args(more).current_dir(self.folder.path()));
    }

    pub fn plugin(&self, source: &str, output: &str, step: u32) {
        self.compile(source, output, &["-shared", "-fPIC", &format!("-DSTEP={step}")]);
    }

    /// `source` is under `tests`, or absolute.
    pub fn run(&self, source: &str, arguments: &[&str]) {
        self.compile(source, "program", &["-pthread", "-L.", "-lmoonwire", "-Wl,-rpath,$ORIGIN"]);
        let mut program = Command::new(self.folder.join("program"));
        program.args(arguments).env("TMPDIR", self.folder.join("temporary")).current_dir(self.folder.path());
        // Cargo has put the folder of another libmoonwire on that path.
        program.env_remove("LD_LIBRARY_PATH");
        // Else the allocator counts the freed blocks in its caches as in use.
        moonwire_testkit::run(program.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"));
    }
}
