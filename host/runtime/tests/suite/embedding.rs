//! The engine's side: sites, loaders, its own icalls, re-entry and limits.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::thread;

use moonwire::{Runtime, ScriptError, Site};
use moonwire_testkit::Folder;

use crate::rig::{Rig, assert_has, rounds};

type Callback = Rc<dyn Fn(i64) -> Result<i64, ScriptError>>;

thread_local! {
    static CALLBACK: RefCell<Option<Callback>> = const { RefCell::new(None) };
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[moonwire_plugin::module(embedded)]
mod engine {
    #[derive(Default)]
    #[moonwire(state)]
    struct Shared {
        depth: i64,
    }

    #[derive(Default)]
    pub struct Node {
        pub value: i64,
    }

    impl Node {
        pub fn visit(&mut self, argument: i64) -> Result<i64, String> {
            call_back(argument)
        }
    }

    pub fn call_back(argument: i64) -> Result<i64, String> {
        super::CALLBACK.with_borrow(Clone::clone).expect("the test has set it")(argument).map_err(|error| error.message)
    }

    pub fn with_state(shared: &mut Shared, argument: i64) -> Result<i64, String> {
        shared.depth += 1;
        call_back(argument)
    }

    pub fn around(text: &str, argument: i64) -> Result<(String, Node, &str), String> {
        let before = text.to_uppercase();
        Ok((before, Node { value: call_back(argument)? }, text))
    }
}

/// A rig in which `engine.call_back(n)` calls the global `BACK`.
fn reentrant() -> Rig {
    let rig = Rig::new();
    // SAFETY: the macro made it.
    unsafe { rig.runtime.register(engine::ENTRY) }.unwrap();
    rig.load("relay", "engine = require 'engine' return { back = function(n) return BACK(n) end }");
    let site = rig.runtime.site::<(i64,), i64>("relay", "back").unwrap();
    CALLBACK.set(Some(Rc::new(move |argument| site.call((argument,)))));
    rig
}

#[test]
fn a_site_passes_and_checks_every_type() {
    let rig = Rig::new();
    rig.load("m", "return { echo = function(...) return ... end, deep = { one = function() return 1.5 end } }");
    type Sent = (i8, u64, f32, bool, &'static str, &'static [u8], Option<i32>);
    type Received = (i8, u64, f32, bool, String, Vec<u8>, Option<i32>);
    let echo: Site<Sent, Received> = rig.runtime.site("m", "echo").unwrap();
    let short_lived = String::from("é\0");
    let echoed = echo.call((-1, u64::MAX, 0.5, true, &short_lived, b"\xFF", None)).unwrap();
    assert_eq!(echoed, (-1, u64::MAX, 0.5, true, short_lived, vec![0xFF], None));
    let misfit = rig.runtime.site::<(), i32>("m", "deep.one").unwrap().call(()).unwrap_err();
    assert_eq!(misfit.message, "m.deep.one: result 1 must be an integer that fits i32, got 1.5");
    assert_has(
        &rig.runtime.site::<(), ()>("m", "absent").err().unwrap().message,
        "the module 'm' has no function 'absent'",
    );
    assert_has(&rig.runtime.site::<(), ()>("absent", "f").err().unwrap().message, "module 'absent' not found");
}

#[test]
fn an_error_has_its_traceback_and_leaves_the_runtime_usable() {
    let rig = Rig::new();
    rig.load("m", "local function inner(e)\n local guard <close> = setmetatable({}, { __close = function() CLOSED = true end })\n error(e) end\nreturn { f = function(e) inner(e) end }");
    let site = rig.runtime.site::<(&str,), ()>("m", "f").unwrap();
    for _ in 0..300 {
        let error = site.call(("boom",)).unwrap_err();
        assert!(error.message.ends_with("m.lua:3: boom"), "{error}");
        assert_has(&error.traceback, "m.lua:4:");
    }
    assert!(rig.eval::<bool>("return CLOSED"));
    assert_eq!(rig.error("error(setmetatable({}, { __tostring = function() return 'custom' end }))"), "custom");
    assert_has(&rig.error("coroutine.yield()"), "yield from outside a coroutine");
}

#[test]
fn a_site_follows_its_function_away_and_back() {
    let rig = Rig::new();
    rig.load("m", "local M = {} function M.f() return 1 end return M");
    let site = rig.runtime.site::<(), i32>("m", "f").unwrap();
    for (middle, expected) in [
        ("function M.f() return 2 end", Ok(2)),
        ("", Err("the module 'm' has no function 'f'".to_owned())),
        ("M.f = coroutine.wrap(function() coroutine.yield(3) coroutine.yield(3) end)", Ok(3)),
    ] {
        rig.folder.write("m.lua", format!("local M = {{}} {middle} return M"));
        rig.runtime.reload("m").unwrap();
        for _ in 0..2 {
            assert_eq!(site.call(()).map_err(|error| error.message), expected);
        }
    }
    drop(rig);
    assert_eq!(site.call(()).unwrap_err().message, "the runtime has shut down");
}

#[test]
fn modules_come_from_the_engine_and_from_folders() {
    let text = Rc::new(RefCell::new("\u{FEFF}local n = 0 return { f = function() n = n + 1 return n end }".to_owned()));
    let served = text.clone();
    let loader = move |name: &str| match name {
        "packed.game" => Ok(Some(served.borrow().clone().into_bytes())),
        "damaged" => Err(std::io::Error::other("bad checksum")),
        _ => Ok(None),
    };
    let rig = Rig::with(Folder::new(), |builder| builder.loader(loader).embed("built_in", "return 'embedded'"));
    rig.folder.write("a/b.lua", "return ...");
    rig.folder.write("c/init.lua", "return { x = 1 }");
    assert_eq!(rig.eval::<String>("return require 'built_in' .. require 'a.b' .. require 'c'.x"), "embeddeda.b1");
    rig.folder.write("c/init.lua", "return { x = 2 }");
    assert_eq!(rig.eval::<i32>("assert(moonwire.reload 'c') return require 'c'.x"), 2);
    assert_has(&rig.error("require 'damaged'"), "the engine's loader failed on module 'damaged': bad checksum");
    assert_has(&rig.error(&format!("require {:?}", rig.folder.join("a/b"))), "not found");

    let site = rig.runtime.site::<(), i32>("packed.game", "f").unwrap();
    assert_eq!(site.call(()).unwrap(), 1);
    text.replace_with(|text| text.replace("n + 1", "n + 10"));
    assert_eq!(rig.runtime.reload("packed.game").unwrap().swapped[0].to_string(), "packed/game.lua:1: f");
    assert_eq!(site.call(()).unwrap(), 11);
    assert_has(&rig.runtime.reload("absent").unwrap_err().to_string(), "no module 'absent' is loaded");
}

#[test]
fn a_runtime_without_reload_loads_the_text_as_it_is() {
    let rig = Rig::with(Folder::new(), moonwire::Builder::without_reload);
    rig.load(
        "m",
        "local unused = setmetatable({}, { __gc = function() FREED = true end }) return debug.getinfo(1, 'u').nups",
    );
    assert_eq!(rig.eval::<(i32, bool)>("collectgarbage() return m, FREED"), (1, true));
    assert_has(&rig.runtime.reload("m").unwrap_err().to_string(), "made without reload");
}

#[test]
fn an_icall_may_grow_the_stack_collect_and_reload() {
    let rig = reentrant();
    rig.folder.write("relay.lua", "engine = require 'engine' return { back = function(n) return BACK(n) + 1 end }");
    rig.run(
        "local function deep(n) return n == 0 and 0 or 1 + deep(n - 1) end
        function BACK(n) collectgarbage() assert(moonwire.reload 'relay') return deep(n) end
        local function check(extra)
          local before, after = 'a', 'b'
          local upper, node, text = engine.around(('x'):rep(50), 300)
          assert(upper == ('X'):rep(50) and text == ('x'):rep(50) and node.value == 300 + extra)
          assert(engine.call_back(500) == 501 and before .. after == 'ab')
        end
        check(0)
        coroutine.wrap(check)(1)",
    );
}

#[test]
fn re_entry_cannot_reach_what_is_borrowed() {
    let rig = reentrant();
    rig.run("node = engine.Node()");
    for inner in ["return node.value", "node.value = 1", "node:visit(1)", "local closing <close> = node"] {
        assert_has(&rig.error(&format!("function BACK() {inner} end node:visit(1)")), "is in use");
    }
    assert_has(&rig.error("BACK = engine.with_state engine.with_state(1)"), "the plugin's state is in use");
    assert_eq!(
        rig.eval::<i64>("function BACK(n) return n end return node:visit(2) + engine.with_state(3) + node.value"),
        5
    );
}

#[test]
fn endless_re_entry_is_an_error_on_a_small_stack() {
    let recurse = || {
        let rig = reentrant();
        assert_has(&rig.error("function BACK(n) return engine.call_back(n) + 1 end BACK(1)"), "stack overflow");
        assert_has(
            &rig.error("function BACK(n) return coroutine.wrap(engine.call_back)(n) end BACK(1)"),
            "stack overflow",
        );
        assert_eq!(rig.eval::<i64>("function BACK(n) return n end return engine.call_back(4)"), 4);
    };
    // On Windows each of Lua's 200 levels takes about 7 KB of unoptimised frames.
    let size = if cfg!(all(windows, debug_assertions)) { 2 << 20 } else { 1 << 20 };
    thread::Builder::new().stack_size(size).spawn(recurse).unwrap().join().unwrap();
}

#[test]
fn the_engine_may_drop_its_runtime_within_a_call() {
    let rig = reentrant();
    rig.load("m", "return { f = function() return engine.call_back(1) + engine.Node().value end }");
    let site = rig.runtime.site::<(), i64>("m", "f").unwrap();
    let doomed = Cell::new(Some(rig));
    CALLBACK.set(Some(Rc::new(move |_| Ok(doomed.take().map_or(0, |_| 7)))));
    assert_eq!(site.call(()).unwrap(), 7);
    assert!(site.call(()).is_err());
}

#[test]
fn the_memory_limit_counts_what_is_taken_from_the_system() {
    let limit = if moonwire::TORTURE { 600 << 10 } else { 8 << 20 };
    let runtime = Runtime::builder().memory_limit(limit).build().unwrap();
    for size in [50, 200, 400, 3000] {
        let fill = format!("local all, unit = {{}}, ('x'):rep({size}) for i = 1, math.huge do all[i] = unit .. i end");
        assert_eq!(runtime.eval::<()>(&fill).unwrap_err().message, "not enough memory");
        assert!(runtime.memory() <= limit);
    }
    assert_eq!(
        runtime.eval::<usize>(&format!("collectgarbage() return #('x'):rep({})", limit / 16)).unwrap(),
        limit / 16
    );
}

#[test]
fn freed_memory_goes_back_to_the_system() {
    let rig = Rig::new();
    rig.run(&format!("ALL = {{}} for i = 1, {} do ALL[i] = {{ i }} end", rounds(400_000)));
    rig.run("ALL = nil collectgarbage()");
    assert!(rig.runtime.memory() < 2 << 20, "{} bytes are held", rig.runtime.memory());
}

#[test]
fn string_arguments_are_collected_even_if_the_function_never_allocates() {
    let rig = Rig::new();
    rig.load("m", "return { f = function(_) end }");
    let (site, text) = (rig.runtime.site::<(&str,), ()>("m", "f").unwrap(), "x".repeat(100_000));
    (0..rounds(2000)).for_each(|_| site.call((&text,)).unwrap());
    assert!(rig.runtime.memory() < 2 << 20, "{} bytes are held", rig.runtime.memory());
}

#[test]
fn an_idle_pump_allocates_nothing() {
    let rig = Rig::watching();
    let before = ALLOCATIONS.get();
    (0..1000).for_each(|_| rig.runtime.pump());
    assert_eq!(ALLOCATIONS.get(), before);
}
