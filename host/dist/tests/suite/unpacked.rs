//! Makes the archive once, and unpacks it for each test.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use moonwire_testkit::run;
use tempfile::TempDir;

static ARCHIVE: LazyLock<String> = LazyLock::new(|| printed(&mut Command::new(env!("CARGO_BIN_EXE_moonwire-dist"))));

/// What a command prints, which must succeed.
pub fn printed(command: &mut Command) -> String {
    // Cargo has put the folder of another libmoonwire on that path.
    let output = command
        .env_remove("LD_LIBRARY_PATH")
        .stderr(Stdio::inherit())
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub struct Unpacked(TempDir);

impl Unpacked {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("mw tést ").unwrap();
        run(Command::new("tar").args(["--strip-components=1", "-xf", &ARCHIVE]).current_dir(&folder));
        Self(folder)
    }

    pub fn join(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    /// Builds a CMake project in the folder `build`.
    pub fn cmake(&self, project: &Path) {
        let prefix = format!("-DCMAKE_PREFIX_PATH={}", self.0.path().display());
        run(Command::new("cmake").arg("-S").arg(project).args(["-B", "build", &prefix]).current_dir(&self.0));
        run(Command::new("cmake").args(["--build", "build", "--parallel", "2"]).current_dir(&self.0));
    }
}
