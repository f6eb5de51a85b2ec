//! A plugin's hooks, and the loss of its file.

use std::fs;

use moonwire_testkit::{Folder, c_plugin, edited, rust_plugin};

use crate::rig::{Rig, assert_has, plugin_file};
use crate::swaps::{SMALL, small, swap};

const HOOKED: &str = r#"
#[moonwire_plugin::module]
mod hooked {
    const VERSION: i32 = 1;
    #[derive(Default)] #[moonwire(state)] struct Log { text: String, file: String, is_busy: bool }
    #[moonwire(load)] fn start(log: &mut Log) { log.text += &format!("load{VERSION}"); }
    #[moonwire(before_reload)] fn pause(log: &mut Log) -> Result<(), &'static str> {
        if log.is_busy { return Err("it is busy"); }
        log.text += &format!(" before{VERSION}");
        Ok(())
    }
    #[moonwire(after_reload)] fn resume(log: &mut Log) { assert!(VERSION < 3); log.text += &format!(" after{VERSION}"); }
    #[moonwire(unload)] fn stop(log: &Log) -> std::io::Result<()> { std::fs::write(&log.file, format!("{} unload{VERSION}", log.text)) }
    pub fn load(log: &mut Log, file: String, is_busy: bool) -> i32 { (log.file, log.is_busy) = (file, is_busy); VERSION }
}"#;

#[test]
fn hooks_run_in_order_and_can_refuse_a_swap() {
    let (rig, kept) = (Rig::with_plugins(&[("hooked", &rust_plugin(HOOKED))]), Folder::new());
    let version = |number: i32| rust_plugin(&edited(HOOKED, "i32 = 1", &format!("i32 = {number}")));
    let call = |is_busy: bool| {
        rig.eval::<i32>(&format!("return require('hooked').load([[{}]], {is_busy})", kept.join("log").display()))
    };
    rig.run("assert(not require('hooked').start and not require('hooked').unload)");
    call(true);
    assert_has(
        &swap(&rig, "hooked", &version(2)).unwrap_err(),
        "the hook `before_reload` of hooked failed: it is busy",
    );
    assert_eq!(call(false), 1);
    assert_eq!(swap(&rig, "hooked", &version(2)).unwrap().skipped, []);
    assert_has(
        &swap(&rig, "hooked", &version(3)).unwrap().skipped[0].reason,
        "`after_reload` of hooked failed: panicked",
    );
    rig.run("moonwire.restart()");
    rig.runtime.pump();
    assert_eq!(call(false), 3);
    drop(rig);
    assert_eq!(fs::read_to_string(kept.join("log")).unwrap(), "load1 before1 after2 before2 unload3");
}

#[test]
fn a_failing_or_unknown_hook_refuses_the_plugin() {
    let hook = edited(SMALL, ", .results = &INTEGER, .result_count = 1", ", .role = MW_ROLE_HOOK, .results = &INTEGER");
    let failing = edited(&hook, "results[0].i = 1; return MW_OK", "return call->host->fail(\"no device\", 9)");
    for (source, reason) in [
        (hook, "the hook `version`: there is no such hook"),
        (edited(&failing, "\"version\"", "\"load\""), "the hook `load` of small failed: no device"),
    ] {
        let rig = Rig::with_plugins(&[("small", &c_plugin(&source))]);
        assert_has(&rig.next_outcome().unwrap_err(), reason);
        assert!(rig.runtime.catalog().snapshot().is_empty());
    }
}

#[test]
fn a_deleted_file_disables_its_icalls_until_it_returns() {
    let library = rust_plugin(include_str!("../fixtures/shapes.rs"));
    let (rig, files) = (Rig::watching(), ["shapes", "small"].map(plugin_file));
    rig.folder.write(&files[0], &library);
    rig.folder.write(&files[1], small(1));
    rig.await_true("package.preload.shapes ~= nil and package.preload.small ~= nil");
    rig.run("m = require 'shapes' kind, path = m.kind, m.Path() path:push(m.Vec2(3)) m.gravity = 2");
    let remove = |file| fs::remove_file(rig.folder.join(file)).unwrap();
    files.iter().for_each(remove);
    rig.await_true("not pcall(kind, 1) and not pcall(require('small').version)");
    for code in ["m.kind(1)", "m.Path()", "path:push(1)", "return #path", "return m.gravity"] {
        assert_has(&rig.error(code), "the plugin's file was deleted");
    }
    rig.folder.write(&files[0], &library);
    rig.await_true("(pcall(kind, 1))");
    assert_eq!(rig.eval::<f64>("return path[1].x * m.gravity"), 6.0);

    rig.run("moonwire.restart()");
    rig.runtime.pump();
    assert_has(&rig.error("require('small').version()"), "small.version: the plugin's file was deleted");
    assert_eq!(rig.eval::<f64>("return require('shapes').gravity"), 2.0);
}
