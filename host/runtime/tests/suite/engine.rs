//! An engine's API: namespaces, inheritance, tables, callbacks, shared objects and calls that wait.

use moonwire_testkit::rust_plugin;

use crate::rig::{Rig, assert_has};

pub const ENGINE: &str = include_str!("../fixtures/engine.rs");

fn rig() -> Rig {
    rig_with(&rust_plugin(ENGINE))
}

fn rig_with(library: &[u8]) -> Rig {
    let rig = Rig::with_plugins(&[("engine", library)]);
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
    let library = rust_plugin(ENGINE);
    let (witness, rig) = (rig_with(&library), rig_with(&library));
    let before: i32 = witness.eval("return engine.drops()");
    rig.run(
        "engine.share(engine.Node(1)) engine.share(engine.shared(1)) engine.spawn(2) loose = engine.Node(3)
         last = setmetatable({}, { __gc = function() engine.Node(4) engine.share(engine.Node(5)) engine.listen(print) end })",
    );
    drop(rig);
    assert_eq!(witness.eval::<i32>("return engine.drops()"), before + 5);
}

const MORE: &str = r#"
#[moonwire_plugin::module]
#[allow(dead_code)]
mod more {
    use moonwire_plugin::{Error, Function, Host, Pending, Variadic};
    #[derive(Clone, Copy, Default)] pub enum Kind { Sand = -1, #[default] Rock, Lava = 200 }
    #[derive(Clone, Copy, Default)] #[repr(C)] pub struct Tile { pub kind: Kind, pub height: f32 }
    #[derive(Clone, Copy, Default)] #[repr(C)] pub struct Matrix { pub cells: [f32; 4] }
    #[derive(Clone, Copy)] #[repr(C)] pub struct Name(&'static u64);
    #[derive(Clone, Copy)] #[repr(C)] pub struct Named { pub name: Name }
    pub fn raise(tile: &Tile) -> &Tile { tile }
    pub fn turn(cells: [u8; 3]) -> [u8; 3] { [cells[2], cells[0], cells[1]] }
    pub fn pick(_first: i32, _rest: Variadic<i32>) -> bool { false }
    #[moonwire(name = "pick")] fn pick_one(_first: i32) -> bool { true }
    pub fn same(a: Function, b: &Function) -> bool { a == *b }
    pub fn swallow(function: Option<&Function>) -> Result<(), &'static str> { function.map(|it| drop(it.call::<()>(()))).ok_or("boom") }
    pub fn explode() -> Pending<i32> { Pending::spawn(|| panic!("no map")) }

    pub struct Marker(String);
    impl Drop for Marker { fn drop(&mut self) { std::fs::write(&self.0, "").unwrap(); } }
    pub fn lose(host: Host, file: String) -> Result<(), Error> { host.call("more", "absent", (1, vec![Marker(file)])) }
}"#;

fn more() -> Rig {
    let rig = Rig::with_plugins(&[("more", &rust_plugin(MORE))]);
    rig.run("m = require 'more'");
    rig
}

#[test]
fn enums_and_arrays_are_fields_and_arguments() {
    let rig = more();
    rig.run(
        "local tile = m.raise({ kind = m.Kind.Lava, height = 2 })
         assert(tile.kind == 200) tile.kind = m.Kind.Sand assert(moonwire.to_table(tile).kind == -1)
         assert(moonwire.buffer(m.Tile, 1)[1].kind == m.Kind.Rock and table.concat(m.turn({ 1, 2, 3 })) == '312')
         matrix = m.Matrix() local cells = matrix.cells cells[2] = 5 matrix.cells = cells assert(matrix.cells[2] == 5)",
    );
    for (code, reason) in [
        ("m.Tile().kind = 7", "the value must be a member of more.Kind, got 7"),
        ("m.raise({ kind = 7, height = 2 })", "has a field `kind` that must be a member of more.Kind"),
        ("m.turn({ 1, 2 })", "argument 1 (cells) must have 3 items"),
        ("matrix.cells = moonwire.buffer('f32', 5)", "the value must have 4 items"),
        ("matrix.cells[1] = 1", "a copy of a field, so the change would be lost"),
        ("moonwire.to_table(matrix)", "its field `cells` is no number"),
        ("moonwire.buffer(m.Named, 1)", "zero bytes may be no value of this type"),
    ] {
        assert_has(&rig.error(code), reason);
    }
}

#[test]
fn failures_lose_no_object_and_mix_up_no_error() {
    let rig = more();
    rig.run("assert(m.pick(1) and m.same(print, print) and not m.same(print, error))");
    let swallowed = "for _, f in ipairs({ function() error('boom', 0) end, false }) do m.swallow(f or nil) end";
    assert_eq!(rig.error(swallowed), "eval:1: more.swallow: boom");
    assert_has(&rig.error(&format!("m.lose([[{}]])", rig.folder.join("dropped").display())), "has no icall `absent`");
    assert!(rig.folder.join("dropped").exists());
    rig.run("coroutine.wrap(m.explode)()");
    assert_has(&rig.next_failure(), "more.explode: panicked: no map");
}
