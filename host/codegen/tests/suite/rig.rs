//! A folder with the fixtures, in which to generate, compile and run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use moonwire_codegen::{Error, File, Interface, Target};
use moonwire_testkit::{Folder, header_folders, library_name, run, shared_library};

pub const C: &[&str] = &["cc", "-std=c99"];
pub const CPP: &[&str] = &["c++", "-std=c++17", "-x", "c++"];

pub const WORLD: &str = include_str!("../fixtures/world.toml");

/// Everything that an interface file with this content gives.
pub fn generate(content: impl AsRef<[u8]>) -> Result<Vec<File>, Error> {
    let interface = Interface::load(&Folder::new().write("api.toml", content))?;
    Ok([Target::Glue, Target::Lua].into_iter().flat_map(|target| interface.generate(target)).collect())
}

pub struct Rig(pub Folder);

impl Rig {
    pub fn new() -> Self {
        let folder = Folder::new();
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), folder.join(entry.file_name())).unwrap();
        }
        fs::create_dir(folder.join("plugins")).unwrap();
        Self(folder)
    }

    pub fn generate(&self, input: impl AsRef<Path>) -> &Self {
        let interface = Interface::load(&self.0.join(input)).unwrap_or_else(|error| panic!("{error}"));
        for file in [Target::Glue, Target::Lua].into_iter().flat_map(|target| interface.generate(target)) {
            file.save(self.0.path()).unwrap();
        }
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap()
    }

    pub fn compiler(&self, language: &[&str], sources: &[&str]) -> Command {
        let mut command = Command::new(language[0]);
        command.args(["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]);
        header_folders().iter().for_each(|folder| _ = command.arg("-I").arg(folder));
        command.args(&language[1..]).args(sources).current_dir(self.0.path());
        command
    }

    /// Builds a plugin in the drop folder, and gives its path.
    pub fn plugin(&self, language: &[&str], sources: &[&str]) -> PathBuf {
        let library = self.0.join("plugins").join(library_name("generated"));
        run(self.compiler(language, sources).args(["-DMW_GEN_PLUGIN", "-shared", "-fPIC", "-o"]).arg(&library));
        library
    }

    /// Builds a program with libmoonwire, and runs it.
    pub fn program(&self, language: &[&str], sources: &[&str]) {
        fs::copy(shared_library(), self.0.join(library_name("moonwire"))).unwrap();
        run(self.compiler(language, sources).args(["-o", "program", "-L.", "-lmoonwire", "-Wl,-rpath,$ORIGIN"]));
        run(Command::new(self.0.join("program")).current_dir(self.0.path()));
    }

    /// Runs a script, which checks itself, with the plugins that have been built.
    pub fn script(&self, name: &str) {
        let runtime = moonwire::Runtime::builder().scripts(self.0.path()).plugins(self.0.join("plugins")).build();
        runtime.unwrap().run_file(self.0.join(name)).unwrap_or_else(|error| panic!("{error}"));
    }
}
