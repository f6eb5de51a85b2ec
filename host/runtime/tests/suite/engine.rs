//! An engine's API: namespaces, inheritance, tables, callbacks, shared objects and calls that wait.

use moonwire_testkit::rust_plugin;

use crate::rig::{Rig, assert_has};

pub const ENGINE: &str = include_str!("../fixtures/engine.rs");

fn rig() -> Rig {
    let rig = Rig::with_plugins(&[("engine", &rust_plugin(ENGINE))]);
    rig.run("engine = require 'acme.engine'");
    rig
}

pub fn run_cases(library: &[u8]) {
    for hook in ["", "debug.sethook(function() end, 'cr')"] {
        let rig = Rig::with_plugins(&[("engine", library)]);
        rig.take_outcomes().into_iter().for_each(|outcome| drop(outcome.unwrap()));
        rig.run(hook);
        rig.cases("engine.lua", include_str!("../fixtures/engine.lua"));
    }
}

#[test]
fn it_works_from_rust() {
    run_cases(&rust_plugin(ENGINE));
}

#[test]
fn work_on_another_thread_finishes_a_call() {
    let rig = rig();
    rig.run("coroutine.wrap(function() node, word = engine.load(3) failure = select(2, pcall(engine.load, 0)) end)()");
    assert!(rig.runtime.has_waiting_calls());
    rig.await_true("failure ~= nil");
    assert_eq!(rig.eval::<String>("return word .. node.id"), "loaded3");
    assert_has(&rig.eval::<String>("return failure"), "acme.engine.load: there is no such node");
    assert!(!rig.runtime.has_waiting_calls());

    rig.run("coroutine.wrap(function() engine.timer() end)() engine.edit(os.clock)");
    assert_has(&rig.next_failure(), "eval:1: acme.engine.timer: its work ended with no result\nstack traceback:");
}

#[test]
fn kept_objects_outlive_a_restart_and_kept_functions_go_stale() {
    let rig = rig();
    rig.run("engine.share(engine.hero(1)) engine.share(engine.spawn(2)) engine.listen(print) loose = engine.Node(3)");
    rig.run("coroutine.wrap(engine.timer)()");
    let before: i32 = rig.eval("return engine.drops()");
    rig.runtime.restart();
    rig.runtime.pump();
    rig.run("engine = require 'acme.engine' engine.ring(1) moonwire.pump()");
    let seen: (i32, String, i32) = rig.eval("return engine.drops(), engine.shared(1):kind(), engine.shared_id(2)");
    assert_eq!(seen, (before + 1, "sprite".to_owned(), 2));
    assert_has(&rig.error("moonwire.destroy(engine.shared(2))"), "owned by the engine");
    assert_has(&rig.error("engine.emit(1)"), "stale: the scripts have restarted");
    assert_eq!(rig.eval::<i32>("engine.clear() collectgarbage() return engine.drops()"), before + 3);
}

#[test]
fn every_object_is_dropped_once_as_the_runtime_closes() {
    // The count is the library's, for this thread.
    let (witness, rig) = (rig(), rig());
    let before: i32 = witness.eval("return engine.drops()");
    rig.run(
        "engine.share(engine.Node(1)) engine.share(engine.shared(1)) engine.spawn(2) loose = engine.Node(3)
         last = setmetatable({}, { __gc = function() engine.Node(4) engine.share(engine.Node(5)) engine.listen(print) end })",
    );
    drop(rig);
    assert_eq!(witness.eval::<i32>("return engine.drops()"), before + 5);
}
