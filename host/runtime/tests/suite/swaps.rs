//! Plugins are replaced, or refused, under a running Lua state.

use std::fs;

use moonwire_testkit::{all_edited, c_plugin, edited, library_name, rust_plugin};

use crate::rig::{Rig, assert_has, plugin_file};

const COUNTER: &str = r#"
#[moonwire_plugin::module]
mod counter {
    #[derive(Default)] #[allow(dead_code)] enum Mood { #[default] Calm, Cross(u8) }
    #[derive(Default)] #[allow(dead_code)] struct Entry { low: u32, high: u32, mood: Mood, children: Vec<Entry> }
    #[derive(Default)] #[moonwire(state)] struct Totals { calls: u64 }
    #[derive(Default)] #[allow(dead_code)] pub struct Counter { pub count: i64, pub name: String, log: Vec<Entry> }
    impl Counter {
        pub fn bump(&mut self, totals: &mut Totals) -> i64 { totals.calls += 1; self.log.push(Entry::default()); self.count += 1; self.count }
        pub fn old(&self) {}
    }
    pub fn version() -> i32 { 1 }
    pub fn calls(totals: &Totals) -> u64 { totals.calls }
}"#;

/// A C module whose `version()` gives 1.
pub const SMALL: &str = r#"
#include <moonwire_plugin.h>
static mw_status version(const mw_call *call, const mw_slot *args, mw_slot *results) { results[0].i = 1; return MW_OK; }
static const mw_param INTEGER = {.type_name = "i32"};
static const mw_field FIELD = {.name = "x", .type_name = "i32", .offset = 0};
static const mw_type TYPE = {.name = "Box", .size = 4, .align = 4, .fields = &FIELD, .field_count = 1};
static const mw_icall ICALL = {.name = "version", .thunk = version, .results = &INTEGER, .result_count = 1};
static mw_module MODULE = {.abi = MW_ABI, .name = "small", .types = &TYPE, .type_count = 1, .icalls = &ICALL, .icall_count = 1};
MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) { return &MODULE; }
"#;

pub fn small(version: u32) -> Vec<u8> {
    c_plugin(&edited(SMALL, ".i = 1", &format!(".i = {version}")))
}

fn counter_rig() -> Rig {
    let rig = Rig::with_plugins(&[("counter", &rust_plugin(COUNTER))]);
    rig.run(
        "m = require 'counter' c = m.Counter() c.name = 'kept' version, bump, old = m.version, c.bump, c.old c:bump()",
    );
    rig
}

pub fn swap(rig: &Rig, name: &str, library: &[u8]) -> Result<moonwire::Report, String> {
    rig.folder.write(plugin_file(name), library);
    rig.runtime.reload(name).map_err(|error| error.to_string())
}

#[test]
fn held_functions_run_the_new_code_on_the_old_objects_and_state() {
    let rig = counter_rig();
    let second = edited(COUNTER, "-> i32 { 1 }", "-> &'static str { \"two\" }");
    let second = edited(&edited(&second, "count += 1", "count += 10"), "fn old", "fn fresh");
    let report = swap(&rig, "counter", &rust_plugin(&second)).unwrap();
    assert_eq!((&*report.ran[0].reason, &*report.removed[0].reason), ("Counter:fresh", "Counter:old"));
    let seen: (String, i64, String, u64) =
        rig.eval("c:fresh() assert(not c.old) return version(), bump(c), c.name, m.calls()");
    assert_eq!(seen, ("two".to_owned(), 11, "kept".to_owned(), 2));
    assert_has(&rig.error("old(c)"), "counter.Counter:old: the running version of the plugin no longer has it");
    assert_eq!(rig.runtime.catalog().snapshot()["counter"].version(), 2);

    swap(&rig, "counter", &rust_plugin(COUNTER)).unwrap();
    assert_eq!(rig.eval::<(i32, i64)>("old(c) return version(), c:bump()"), (1, 12));
}

#[test]
fn an_opaque_field_blocks_a_swap_only_while_one_is_live() {
    let source = "#[moonwire_plugin::module] mod hooks {
        pub struct Hook { run: Box<dyn Fn() -> i32> }
        impl Hook { pub fn new() -> Self { Self { run: Box::new(|| 1) } } pub fn run(&self) -> i32 { (self.run)() } }
    }";
    let (rig, second) =
        (Rig::with_plugins(&[("hooks", &rust_plugin(source))]), rust_plugin(&edited(source, "|| 1", "|| 2")));
    rig.run("hook = require('hooks').Hook()");
    assert_has(&swap(&rig, "hooks", &second).unwrap_err(), "Hook.run: the layout of alloc::boxed::Box<dyn");
    rig.run("hook = nil");
    swap(&rig, "hooks", &second).unwrap();
    assert_eq!(rig.eval::<i32>("return require('hooks').Hook():run()"), 2);
}

#[test]
fn a_broken_file_is_refused_with_the_reason() {
    let (whole, rig) = (small(2), Rig::with_plugins(&[("small", &small(1))]));
    let mut foreign = whole.clone();
    if cfg!(windows) {
        let machine = usize::from(u16::from_le_bytes([whole[60], whole[61]])) + 4;
        foreign[machine + 1] ^= 0x86 ^ 0xAA;
    } else {
        foreign[18] ^= 0x3E ^ 0xB7;
    }
    let cut = (0..whole.len()).step_by(1024).map(|len| (whole[..len].to_vec(), "it is not a whole library"));
    let variant = |old, new| c_plugin(&edited(SMALL, old, new));
    let others = [
        (b"this is text, and no library at all".to_vec(), "it is not a whole library"),
        (foreign, "it is built for"),
        (variant("return &MODULE", "MODULE.abi.major = 2; return &MODULE"), "it needs ABI 2.0 and this host has 1.0"),
        (variant("return &MODULE", "return MODULE.name ? 0 : &MODULE"), "its entry point refused to start"),
        (variant("moonwire_plugin_entry", "other"), "it does not export `moonwire_plugin_entry`"),
        // A DLL with an undefined symbol does not link.
        #[cfg(unix)]
        (variant("results[0].i = 1", "int absent(void); results[0].i = absent()"), "undefined symbol: absent"),
        (variant("\"i32\"};", "\"int\"};"), "`version`: the type `int` is not described"),
        (variant(".offset = 0", ".offset = 2"), "`Box`: the field `x` lies outside it"),
        (variant(".align = 4", ".align = 0"), "its alignment is 0"),
        (variant(".result_count = 1", ".result_count = 99"), "it has 99 results, and the limit is 16"),
        (variant(".name = \"version\"", ".name = \"Box\""), "has the same name"),
        (
            variant(".name = \"version\"", ".name = \"version\", .role = MW_ROLE_METHOD"),
            "a method takes its owner first",
        ),
    ];
    for (library, reason) in cut.chain(others) {
        let message = swap(&rig, "small", &library).unwrap_err();
        assert_has(&message, reason);
        assert_has(&message, &library_name("small"));
        assert_eq!(rig.eval::<i32>("return require('small').version()"), 1);
    }
    assert!(rig.eval::<bool>(&format!(
        "io.open({:?}, 'w'):close() return not moonwire.reload('small')",
        rig.folder.join(plugin_file("small"))
    )));
    swap(&rig, "small", &whole).unwrap();
    assert_eq!(rig.eval::<i32>("return require('small').version()"), 2);
}

#[test]
fn two_files_cannot_claim_one_module() {
    let rig = Rig::with_plugins(&[("first", &small(1)), ("second", &small(2)), ("helper", &c_plugin("int helper;"))]);
    let [Ok(_), Err(message)] = &rig.take_outcomes()[..] else { panic!("one loads, and one is refused") };
    assert_has(message, &library_name("first"));
    assert_has(message, &library_name("second"));
    assert_eq!(rig.eval::<i32>("return require('small').version()"), 1);
}

#[test]
fn a_dropped_file_is_loaded_and_swapped_however_it_is_written() {
    let (rig, file) = (Rig::watching(), plugin_file("small"));
    rig.folder.write(&file, small(1));
    rig.await_true("package.preload.small ~= nil");
    rig.run("version = require('small').version");
    rig.folder.replace(&file, small(2));
    rig.await_true("version() == 2");
    fs::remove_file(rig.folder.join(&file)).unwrap();
    fs::hard_link(rig.folder.write("built", small(3)), rig.folder.join(&file)).unwrap();
    rig.await_true("version() == 3");
    fs::remove_dir_all(rig.folder.join("plugins")).unwrap();
    rig.folder.write(plugin_file("renamed"), small(4));
    rig.await_true("version() == 4");
    assert!(rig.take_outcomes().iter().all(Result::is_ok));
}

#[test]
fn a_restart_keeps_the_plugins_and_their_state() {
    let rig = counter_rig();
    rig.runtime
        .run_file(rig.folder.write("main.lua", "local n = 0 return { next = function() n = n + 1 return n end }"))
        .unwrap();
    let next = rig.runtime.site::<(), i32>("main", "next").unwrap();
    assert_eq!([next.call(()).unwrap(), next.call(()).unwrap()], [1, 2]);
    rig.run("moonwire.restart() moonwire.pump() assert(c)");
    rig.runtime.pump();
    assert_eq!(next.call(()).unwrap(), 1);
    assert_eq!(rig.eval::<(bool, u64)>("return c == nil, require('counter').calls()"), (true, 1));
}

#[test]
fn a_swap_during_a_restart_runs_the_main_file_only_once() {
    let rig = Rig::with_plugins(&[("small", &small(1))]);
    let main = "RUNS = (RUNS or 0) + 1 assert(moonwire.reload('small')) return { update = print }";
    rig.runtime.run_file(rig.folder.write("main.lua", main)).unwrap();
    let _site = rig.runtime.site::<(), ()>("main", "update").unwrap();
    rig.folder.write(plugin_file("small"), small(2));
    rig.runtime.restart();
    rig.runtime.pump();
    assert_eq!(rig.eval::<(i32, i32)>("return RUNS, require('small').version()"), (1, 2));
}

#[test]
fn ordinary_rust_types_have_a_known_layout() {
    let source = "#[moonwire_plugin::module] #[allow(dead_code)] mod kinds {
        use std::{borrow::Cow, cmp::Reverse, collections::*, marker::PhantomData, num::NonZeroU32, rc::Rc, sync::atomic::AtomicU32};
        const FIRST: u8 = 100;
        mod sdk { #[derive(Default)] pub struct Handle(u32); }
        struct Name(str);
        #[derive(Default)] #[repr(u8)] enum Level { #[default] Low = FIRST, High }
        #[derive(Default)] struct Pool<T: Clone, const N: usize> { items: Vec<T>, kind: PhantomData<fn()> }
        #[derive(Default)] #[moonwire(state)] struct All {
            pool: Pool<u32, 2>, handle: sdk::Handle, queue: BinaryHeap<Reverse<u32>>, names: HashMap<Rc<str>, Cow<'static, str>>,
            id: Option<NonZeroU32>, count: AtomicU32, level: Level,
        }
        pub fn push(all: &mut All) -> usize { all.pool.items.push(1); all.pool.items.len() }
    }";
    let rig = Rig::with_plugins(&[("kinds", &rust_plugin(source))]);
    rig.run("require('kinds').push()");
    swap(&rig, "kinds", &rust_plugin(&edited(source, "len()", "len() * 10"))).unwrap();
    assert_eq!(rig.eval::<i32>("return require('kinds').push()"), 20);
    let changed = all_edited(source, &[("= 100", "= 200"), ("Pool<u32", "Pool<i64"), ("Handle(u32)", "Handle(f32)")]);
    swap(&rig, "kinds", &rust_plugin(&changed)).unwrap();
    assert_eq!(rig.eval::<i32>("return require('kinds').push()"), 3);
}

#[test]
fn a_refused_rival_loads_once_the_first_file_is_gone() {
    let rig = Rig::watching();
    rig.folder.write(plugin_file("first"), small(1));
    rig.next_outcome().unwrap();
    rig.folder.write(plugin_file("second"), small(2));
    assert_has(&rig.next_outcome().unwrap_err(), "remove one of the two");
    fs::remove_file(rig.folder.join(plugin_file("first"))).unwrap();
    rig.await_true("require('small').version() == 2");
}

#[test]
fn a_plugin_cannot_hide_behind_a_loaded_module() {
    let rig = Rig::with_plugins(&[("math", &c_plugin(&edited(SMALL, "\"small\"", "\"math\"")))]);
    assert_has(&rig.next_outcome().unwrap_err(), "a Lua module called `math` is loaded already");
}

#[cfg(target_os = "linux")]
#[test]
fn a_plugin_finds_the_libraries_around_its_file() {
    let folder = moonwire_testkit::Folder::new();
    folder.write("plugins/libnear.so", c_plugin("int near(void) { return 2; }"));
    folder.write("lib/libfar.so", c_plugin("int far(void) { return 40; }"));
    let source = folder.write(
        "small.c",
        edited(SMALL, "results[0].i = 1", "int near(void), far(void); results[0].i = near() + far()"),
    );
    let mut cc = moonwire_testkit::cc();
    cc.args(["-shared", "-fPIC", "-o", &plugin_file("small"), "-I"])
        .arg(moonwire_testkit::repository().join("plugin-abi/include"))
        .arg(source);
    moonwire_testkit::run(
        cc.args(["-Lplugins", "-Llib", "-lnear", "-lfar", "-Wl,-rpath,$ORIGIN:$ORIGIN/../lib"])
            .current_dir(folder.path()),
    );
    assert_eq!(Rig::with(folder, |builder| builder).eval::<i32>("return require('small').version()"), 42);
}
