//! Windows locks what is loaded or being written, and finds a DLL's imports in its own way.

use std::fs::{self, File};
use std::io::Write;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use moonwire_testkit::{Folder, cc, edited, repository, run};

use crate::rig::{Rig, assert_has, plugin_file};
use crate::swaps::{SMALL, small};

/// Opens a file as a linker does, which fails if anything else has it open or mapped.
#[track_caller]
fn rewrite(path: &Path) -> File {
    File::options().write(true).create(true).truncate(true).share_mode(0).open(path).unwrap()
}

/// Builds `plugins/NAME.dll`, which imports from the `others` there.
fn link(folder: &Folder, name: &str, source: &str, others: &[&str]) {
    fs::create_dir_all(folder.join("plugins")).unwrap();
    let mut cc = cc();
    cc.args(["-shared", "-o", &plugin_file(name), "-I"]).arg(repository().join("plugin-abi/include"));
    cc.arg(folder.write("source.c", source)).args(others.iter().map(|other| plugin_file(other)));
    run(cc.current_dir(folder.path()));
}

fn calling(function: &str) -> String {
    edited(SMALL, "results[0].i = 1", &format!("int {function}(void); results[0].i = {function}()"))
}

#[test]
fn a_plugin_finds_the_dlls_beside_its_file_and_locks_none() {
    let folder = Folder::new();
    link(&folder, "inner", "int inner(void) { return 40; }", &[]);
    link(&folder, "outer", "int inner(void); int outer(void) { return inner() + 2; }", &["inner"]);
    link(&folder, "small", &calling("outer"), &["outer"]);
    let rig = Rig::with(folder, |builder| builder);
    assert_eq!(rig.eval::<i32>("return require('small').version()"), 42);

    link(&rig.folder, "small", &edited(&calling("outer"), "= outer()", "= -outer()"), &["outer"]);
    rig.runtime.reload("small").unwrap();
    for name in ["inner", "outer", "small"] {
        rewrite(&rig.folder.join(plugin_file(name)));
    }
    assert_eq!(rig.eval::<i32>("return require('small').version()"), -42);
}

#[test]
fn a_missing_or_half_written_dll_is_named() {
    for (name, is_cut, reason) in
        [("gone", false, "it needs gone.dll"), ("cut", true, "cut.dll, which it needs, is not")]
    {
        let folder = Folder::new();
        link(&folder, name, "int needed(void) { return 1; }", &[]);
        link(&folder, "small", &calling("needed"), &[name]);
        let path = folder.join(plugin_file(name));
        let whole = fs::read(&path).unwrap();
        fs::remove_file(path).unwrap();
        if is_cut {
            folder.write(plugin_file(name), &whole[..whole.len() / 2]);
        }
        let rig = Rig::with(folder, |builder| builder);
        assert_has(&rig.take_outcomes().pop().unwrap().unwrap_err(), reason);
    }
}

#[test]
fn a_file_that_its_writer_keeps_to_itself_is_read_afterwards() {
    let (rig, library) = (Rig::watching(), small(5));
    rig.load("clock", "return { now = 0 }");
    let mut file = rewrite(&rig.folder.join(plugin_file("small")));
    file.write_all(&library).unwrap();
    // Each of these is read later than the library would have been.
    for now in 1..=2 {
        rig.folder.write("clock.lua", format!("return {{ now = {now} }}"));
        rig.await_true(&format!("clock.now == {now}"));
    }
    drop(file);
    rig.await_true("package.preload.small ~= nil and require('small').version() == 5");
    assert!(rig.take_outcomes().iter().all(Result::is_ok));
}
