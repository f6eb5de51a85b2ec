//! C++ programs that use the headers and the built library. `CXX` and `CXXFLAGS` choose the compiler.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use moonwire_testkit::{Folder, header_folders, library_name, repository, run, shared_library};

fn source(name: &str) -> PathBuf {
    repository().join("host/capi/tests/cpp").join(name)
}

fn compiler(folder: &Folder, source: &Path) -> Command {
    let mut command = Command::new(env::var_os("CXX").unwrap_or_else(|| "c++".into()));
    command.args("-std=c++17 -Wall -Wextra -Wpedantic -Wshadow -Werror".split(' '));
    command.args(env::var("CXXFLAGS").unwrap_or_default().split_whitespace());
    command.args(header_folders().iter().flat_map(|headers| [Path::new("-I"), headers]));
    command.arg(source).current_dir(folder.path());
    command
}

fn plugin(folder: &Folder, source: &Path, version: u32) -> String {
    let library = library_name(&format!("version{version}"));
    run(compiler(folder, source).args(["-shared", "-fPIC", &format!("-DVERSION={version}"), "-o", &library]));
    library
}

fn passes(folder: &Folder, source: &Path, arguments: &[String]) {
    let library = shared_library();
    fs::copy(&library, folder.join(library.file_name().unwrap())).unwrap();
    run(compiler(folder, source).args("-o program -pthread -L. -lmoonwire -Wl,-rpath,$ORIGIN".split(' ')));
    run(Command::new(folder.join("program")).args(arguments).current_dir(folder.path()));
}

#[test]
#[ignore = "needs a C++ compiler"]
fn functions_pass_standard_types_callbacks_and_errors() {
    passes(&Folder::new(), &source("functions.cpp"), &[]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn classes_have_members_and_each_kind_of_owner() {
    passes(&Folder::new(), &source("classes.cpp"), &[]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn an_engine_calls_sites_and_holds_tables() {
    passes(&Folder::new(), &source("engine.cpp"), &[]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_swap_keeps_what_is_proved_alike_and_refuses_the_rest() {
    let (folder, mut arguments) = (Folder::new(), vec!["plugins".to_owned()]);
    fs::create_dir(folder.join("plugins")).unwrap();
    arguments.extend((1..=3).map(|version| plugin(&folder, &source("plugin.cpp"), version)));
    passes(&folder, &source("swaps.cpp"), &arguments);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_host_of_the_manual_runs_with_its_plugin() {
    let (folder, manual) = (Folder::new(), fs::read_to_string(repository().join("docs/cpp.md")).unwrap());
    let save = |file: &str, sign: &str| {
        let block = manual.split("```").skip(1).step_by(2).find(|block| block.contains(sign)).unwrap();
        folder.write(file, block.split_once('\n').unwrap().1)
    };
    save("scripts/game.lua", "function game.update");
    let library = plugin(&folder, &save("plugin.cpp", "MW_PLUGIN"), 1);
    folder.write(format!("plugins/{library}"), fs::read(folder.join(&library)).unwrap());
    passes(&folder, &save("host.cpp", "int main"), &[]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn what_would_dangle_or_be_lost_does_not_compile() {
    let misuses = [
        ("lua.eval<std::string_view>(\"\")", "must own its text"),
        ("m.function(\"f\", [](int &out) { out = 1; })", "return the new value"),
        ("m.value<Text>(\"Text\")", "a value is trivially copyable"),
        ("m.object<Text>(\"Text\").field<&Text::view>(\"view\")", "would not outlive"),
    ];
    let (folder, body) = (Folder::new(), misuses.map(|(code, _)| code).join("; "));
    let text = format!(
        "#include <moonwire.hpp>\nstruct Text {{ std::string owned; std::string_view view; }};\n\
         void misuse(moonwire::runtime &lua, moonwire::module &m) {{ {body}; }}\n"
    );
    let output = compiler(&folder, &folder.write("misuse.cpp", text)).arg("-fsyntax-only").output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    misuses.iter().for_each(|(_, reason)| assert!(messages.contains(reason), "no {reason:?} in:\n{messages}"));
}
