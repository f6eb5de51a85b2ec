//! The programs in `tests/c` and `tests/abi-1.0`, which check themselves.

use moonwire_testkit::{header_folders, library_name};

use crate::rig::{Rig, tests};

/// With the counter in its drop folder, whose path this gives too.
fn with_counter() -> (Rig, String) {
    let (rig, dropped) = (Rig::new(header_folders()), format!("plugins/{}", library_name("counter")));
    rig.plugin("c/counter.c", &dropped, 1);
    (rig, dropped)
}

#[test]
fn sites_call_batch_fail_and_follow_reloads() {
    Rig::new(header_folders()).run("c/sites.c", &[]);
}

#[test]
fn bad_handles_give_error_codes() {
    Rig::new(header_folders()).run("c/handles.c", &[]);
}

#[test]
fn a_runtime_outlasts_exit_and_stays_its_ended_threads() {
    Rig::new(header_folders()).run("c/endings.c", &[]);
}

#[test]
fn an_engine_runs_chunks_holds_values_and_adds_icalls() {
    Rig::new(header_folders()).run("c/values.c", &[]);
}

#[test]
fn a_pump_applies_saves_does_posted_work_and_collects() {
    let (rig, dropped) = with_counter();
    rig.plugin("c/counter.c", "second", 100);
    rig.run("c/frames.c", &["second", &dropped]);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
fn a_thousand_runtimes_leave_nothing_behind() {
    let (rig, _) = with_counter();
    rig.run("c/cycles.c", &[]);
    assert_eq!(std::fs::read_dir(rig.folder.join("temporary")).unwrap().count(), 0);
}

#[test]
fn a_host_and_a_plugin_built_with_the_headers_of_1_0_work() {
    let rig = Rig::new(vec![tests().join("abi-1.0")]);
    rig.plugin("abi-1.0/plugin.c", &format!("plugins/{}", library_name("frozen")), 1);
    rig.run("abi-1.0/host.c", &[]);
}

#[test]
fn the_manuals_engine_runs() {
    let block = |language: &str| {
        let manual = include_str!("../../../../docs/c-api.md");
        manual.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
    };
    let rig = Rig::new(header_folders());
    rig.folder.write("scripts/game.lua", block("lua"));
    rig.run(rig.folder.write("engine.c", block("c")).to_str().unwrap(), &[]);
}
