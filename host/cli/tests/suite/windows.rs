//! Microsoft's kind of compiler, its PDB files, and the private copies that Windows lets no process remove itself.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use moonwire_testkit::{Folder, c_plugin, edited, repository, run};

use crate::process::{Running, finish, moonwire};

/// It calls nothing, so it links without a C library.
const PLUGIN: &str = r#"#include <moonwire_plugin.h>
static mw_status get(const mw_call *call, const mw_slot *args, mw_slot *results) { results[0].i = 100; return MW_OK; }
static const mw_param INTEGER = {.type_name = "i32"};
static const mw_icall ICALL = {.name = "get", .thunk = get, .results = &INTEGER, .result_count = 1};
static const mw_module MODULE = {.abi = MW_ABI, .name = "value", .icalls = &ICALL, .icall_count = 1};
MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) { return &MODULE; }
"#;

const MAIN: &str = "return { update = function() print('value ' .. require('value').get()) end }";

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// A file beside a private copy of the one process that uses `temporary`.
fn private(temporary: &Folder, version: u32, name: &str) -> PathBuf {
    let mut folders = entries(temporary.path());
    folders.retain(|folder| folder.to_string_lossy().contains("moonwire-copies-"));
    folders[0].join(format!("{version}/.moonwire/{name}"))
}

fn has(file: &Path, part: &[u8]) -> bool {
    fs::read(file).unwrap().windows(part.len()).any(|bytes| bytes == part)
}

#[test]
fn dev_builds_with_cl_while_a_debugger_holds_the_pdb() {
    let (folder, temporary) = (Folder::new(), Folder::new());
    folder.write("scripts/main.lua", MAIN);
    folder.write("plugins/value.c", PLUGIN);
    let mut game = Running::start(moonwire(folder.path(), &["dev"]).env("CC", "clang-cl").env("TMP", temporary.path()));
    game.out.expect("value 100");
    let _held = File::options().read(true).share_mode(1).open(private(&temporary, 1, "value.pdb")).unwrap();

    folder.write("plugins/value.c", edited(PLUGIN, "100", "no_such_name"));
    game.log.expect("no_such_name");
    folder.write("plugins/value.c", edited(PLUGIN, "100", "200"));
    game.out.expect("value 200");
    let [first, second] = [1, 2].map(|version| fs::read(private(&temporary, version, "value.pdb")).unwrap());
    assert!(first != second && second == fs::read(folder.join("plugins/value.pdb")).unwrap());
}

#[test]
fn a_copy_names_its_own_pdb_and_not_the_builds() {
    let (folder, temporary) = (Folder::new(), Folder::new());
    folder.write("main.lua", MAIN);
    folder.write("output/value.c", PLUGIN);
    folder.write("plugins/value.pdb", "of an earlier build");
    let mut cl = std::process::Command::new("clang-cl");
    cl.args(["-LD", "-Z7", "value.c", "-Fe../plugins/value.dll", "-I"]).arg(repository().join("plugin-abi/include"));
    run(cl.args(["-link", "-DEBUG", "-PDB:value.pdb"]).current_dir(folder.join("output")));
    let mut command = moonwire(folder.path(), &["run", "main.lua", "--plugins", "plugins"]);
    let mut game = Running::start(command.env("TMP", temporary.path()));
    game.out.expect("value 100");

    let copy = private(&temporary, 1, "value.dll");
    assert!(has(&folder.join("plugins/value.dll"), b"output") && !has(&copy, b"output") && has(&copy, b"value.pdb\0"));
    assert!(fs::read(copy.with_extension("pdb")).unwrap() == fs::read(folder.join("output/value.pdb")).unwrap());
}

#[test]
fn the_next_run_sweeps_an_ended_processs_copies_and_not_a_live_ones() {
    let (folder, temporary) = (Folder::new(), Folder::new());
    folder.write("main.lua", MAIN);
    folder.write("plugins/value.dll", c_plugin(PLUGIN));
    let command = || {
        let mut command = moonwire(folder.path(), &["run", "main.lua", "--plugins", "plugins"]);
        command.env("TMP", temporary.path());
        command
    };
    let mut live = Running::start(&mut command());
    live.out.expect("value 100");
    let kept = private(&temporary, 1, "value.dll");
    for _ in 0..3 {
        assert_eq!(finish(command().args(["--frames", "1"])).1, "value 100\n");
        assert_eq!(entries(temporary.path()).len(), 2);
    }
    assert!(kept.exists());
}
