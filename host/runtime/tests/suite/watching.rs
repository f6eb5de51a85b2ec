//! Files are saved as editors and version control save them. The last text ends up live, and no state is lost.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::time::Duration;

use moonwire::Watch;
use moonwire_testkit::Folder;

use crate::rig::{Rig, assert_has, plugin_file, rounds};
use crate::swaps::small;

fn module(version: usize) -> String {
    format!("local M = {{}}\nM.count = 0\nfunction M.version() return {version} end\nreturn M\n")
}

/// Has no `return`, so that its first half is valid Lua that would delete `COUNT`.
fn globals(version: usize) -> [String; 2] {
    [format!("function VERSION() return {version} end\n"), "COUNT = { n = 0 }\n".to_owned()]
}

fn rig() -> Rig {
    let rig = Rig::watching();
    rig.load("m", &module(0));
    rig.run("m.count = 7");
    rig
}

#[track_caller]
fn await_version(rig: &Rig, version: usize) {
    rig.await_true(&format!("m.version() == {version}"));
    assert_eq!(rig.eval::<i32>("return m.count"), 7);
}

/// Returns once the worker has dealt with every earlier event: it takes them in order.
fn await_worker(rig: &Rig, version: u32) {
    rig.folder.replace(plugin_file("small"), small(version));
    rig.await_true(&format!("package.preload.small ~= nil and require('small').version() == {version}"));
}

#[test]
fn saves_in_place_and_by_rename() {
    let rig = rig();
    for version in 1..=12 {
        match version % 3 {
            0 => drop(rig.folder.write("m.lua", module(version))),
            1 => rig.folder.replace("m.lua", module(version)),
            _ => {
                fs::rename(rig.folder.join("m.lua"), rig.folder.join("m.lua~")).unwrap();
                rig.folder.write(".m.lua.swp", "not Lua");
                rig.folder.write("m.lua", module(version));
            }
        }
        await_version(&rig, version);
    }
    assert!(rig.take_outcomes().iter().all(Result::is_ok));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux tells when a writer closes a file")]
fn a_file_is_not_read_while_its_writer_has_it_open() {
    let rig = Rig::watching();
    rig.load("g", &globals(0).concat());
    await_worker(&rig, 1);
    rig.run("COUNT.n = 7");
    let mut file = File::create(rig.folder.join("g.lua")).unwrap();
    let library = small(2);
    file.write_all(globals(1)[0].as_bytes()).unwrap();
    rig.folder.replace(plugin_file("small"), library);
    rig.await_true("require('small').version() == 2");
    assert_eq!(rig.eval::<i32>("return VERSION()"), 0);
    file.write_all(globals(1)[1].as_bytes()).unwrap();
    drop(file);
    rig.await_true("VERSION() == 1");
    assert_eq!(rig.eval::<i32>("return COUNT.n"), 7);
}

#[test]
fn a_save_in_two_halves_deletes_nothing() {
    let rig = Rig::watching();
    rig.load("g", &globals(0).concat());
    rig.run("COUNT.n = 7");
    for version in 1..=5 {
        let ([first, second], library) = (globals(version), small(version as u32));
        let path = rig.folder.write("g.lua", "");
        rig.folder.write("g.lua", first);
        rig.folder.replace(plugin_file("small"), library);
        rig.await_true(&format!("package.preload.small ~= nil and require('small').version() == {version}"));
        OpenOptions::new().append(true).open(path).unwrap().write_all(second.as_bytes()).unwrap();
        rig.await_true(&format!("VERSION() == {version}"));
        assert_eq!(rig.eval::<i32>("return COUNT.n"), 7);
    }
    rig.folder.write("g.lua", &globals(6)[0]);
    rig.await_true("COUNT == nil");
}

#[test]
fn the_last_of_many_quick_saves_wins() {
    let rig = rig();
    for burst in 0..rounds(50) {
        for version in 1..=20 {
            rig.folder.write("m.lua", module(burst * 20 + version));
            rig.runtime.pump();
        }
        await_version(&rig, burst * 20 + 20);
    }
}

#[test]
fn five_hundred_files_at_once() {
    let (rig, files) = (Rig::watching(), rounds(500));
    (0..files).for_each(|index| drop(rig.folder.write(format!("d{}/m{index}.lua", index % 10), module(0))));
    rig.run(&format!(
        "ALL = {{}} for i = 0, {files} - 1 do ALL[i] = require(('d%d.m%d'):format(i % 10, i)) ALL[i].count = i end"
    ));
    for version in 1..=2 {
        (0..files).for_each(|index| drop(rig.folder.write(format!("d{}/m{index}.lua", index % 10), module(version))));
        rig.pump_until(|| rig.eval(&format!("for i, m in pairs(ALL) do assert(m.count == i) if m.version() ~= {version} then return false end end return true")));
    }
}

#[test]
fn files_saved_together_are_applied_together_or_not_at_all() {
    let rig = rig();
    rig.load("other", &module(0));
    await_worker(&rig, 1);
    rig.take_outcomes();
    // A broken file is held back for a while, so the second save surely joins its batch.
    rig.folder.write("other.lua", "return +");
    rig.folder.write("m.lua", module(1));
    assert_has(&rig.next_outcome().unwrap_err(), "other.lua:1:");
    assert_eq!(rig.eval::<i32>("return m.version()"), 0);
    rig.folder.write("other.lua", module(1));
    assert_eq!(rig.next_outcome().unwrap().files.len(), 2);
    assert_eq!(rig.eval::<i32>("return m.version() + other.version()"), 2);
}

#[test]
fn an_error_in_one_file_takes_back_the_others() {
    let rig = Rig::watching();
    rig.load("game.a", &module(0));
    rig.load("game.b", &module(0));
    await_worker(&rig, 1);
    rig.take_outcomes();
    rig.folder.write("next/a.lua", module(1));
    rig.folder.write("next/b.lua", module(1).replace("return M", "error('stop') return M"));
    fs::rename(rig.folder.join("game"), rig.folder.join("old")).unwrap();
    fs::rename(rig.folder.join("next"), rig.folder.join("game")).unwrap();
    assert_has(&rig.next_outcome().unwrap_err(), "b.lua:4: stop");
    assert_eq!(rig.eval::<i32>("return game_a.version() + game_b.version()"), 0);
    rig.folder.write("game/b.lua", module(1));
    rig.await_true("game_a.version() + game_b.version() == 2");
}

#[test]
#[cfg_attr(windows, ignore = "Wine 8 keeps a deleted folder while it is watched, so `remove_dir_all` never ends")]
fn folders_may_be_removed_and_made_again() {
    let rig = Rig::watching();
    rig.load("a.b.m", &module(0));
    rig.run("m = a_b_m m.count = 7");
    for version in 1..=6 {
        fs::remove_dir_all(if version % 2 == 0 { rig.folder.join("a") } else { rig.folder.path().to_owned() }).unwrap();
        rig.folder.write("a/b/m.lua", module(version));
        await_version(&rig, version);
    }
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_is_followed_also_when_it_is_redirected() {
    let (rig, elsewhere) = (Rig::watching(), Folder::new());
    let link = |target| {
        std::os::unix::fs::symlink(target, rig.folder.join("link")).unwrap();
        fs::rename(rig.folder.join("link"), rig.folder.join("m.lua")).unwrap();
    };
    link(elsewhere.write("real.lua", module(0)));
    rig.run("m = require 'm' m.count = 7");
    elsewhere.replace("real.lua", module(1));
    await_version(&rig, 1);
    link(elsewhere.write("sub/other.lua", module(2)));
    await_version(&rig, 2);
    elsewhere.write("sub/other.lua", module(3));
    await_version(&rig, 3);
}

#[cfg(unix)]
#[test]
fn a_link_to_a_folder_is_followed_when_it_is_redirected() {
    let rig = Rig::watching();
    let link = |target| {
        std::os::unix::fs::symlink(target, rig.folder.join("link")).unwrap();
        fs::rename(rig.folder.join("link"), rig.folder.join("lib")).unwrap();
    };
    rig.folder.write("one/m.lua", module(0));
    rig.folder.write("two/m.lua", module(1));
    link("one");
    rig.run("m = require 'lib.m' m.count = 7");
    await_worker(&rig, 1);
    link("two");
    await_version(&rig, 1);
    rig.folder.write("two/m.lua", module(2));
    await_version(&rig, 2);
}

#[test]
fn a_save_that_requires_a_missing_or_broken_file_is_applied_once_that_is_saved() {
    let rig = rig();
    rig.folder.write("part2.lua", "return {");
    for version in 1..=2 {
        let text =
            format!("local part = require 'part{version}'\n{}", module(0).replace("return 0", "return part.version"));
        rig.folder.replace("m.lua", text);
        assert_has(&rig.next_outcome().unwrap_err(), &format!("part{version}"));
        rig.folder.replace(format!("part{version}.lua"), format!("return {{ version = {version} }}"));
        await_version(&rig, version);
        rig.take_outcomes();
    }
}

#[test]
fn lost_events_bring_a_new_scan() {
    let rig = rig();
    await_worker(&rig, 1);
    // Far more events than Linux queues by default. Whether it overflows is up to the scheduler.
    for index in 0..rounds(20_000) {
        rig.folder.write(format!("noise{}", index % 64), "x");
    }
    rig.folder.write("m.lua", module(1));
    await_version(&rig, 1);
}

#[test]
fn polling_needs_no_events() {
    let rig = Rig::with(Folder::new(), |builder| builder.watch(Watch::Poll(Duration::from_millis(5))));
    rig.load("m", &module(0));
    rig.run("m.count = 7");
    rig.folder.write("m.lua", module(1));
    await_version(&rig, 1);
    await_worker(&rig, 1);
}

#[test]
fn a_reload_by_hand_and_the_watcher_do_not_apply_one_edit_twice() {
    let rig = rig();
    for version in 1..=rounds(100) {
        rig.folder.write(
            "m.lua",
            module(version).replace("return M", &format!("RUNS = (RUNS or 0) + 1 + 0 * {version} return M")),
        );
        rig.runtime.reload("m").unwrap();
        rig.runtime.pump();
    }
    rig.folder.write(
        "m.lua",
        module(0).replace("return M", &format!("RUNS = (RUNS or 0) + 1 + 0 * {} return M", rounds(100))),
    );
    await_version(&rig, 0);
    assert_eq!(rig.eval::<usize>("return RUNS"), rounds(100));
}
