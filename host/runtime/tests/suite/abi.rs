//! C plugins, which have only the header: they do what Rust plugins do, and what only the ABI offers.

use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use moonwire_plugin::abi::mw_entry;
use moonwire_testkit::{Folder, c_plugin, edited, library_name, repository, run};

use crate::engine::run_cases;
use crate::rig::{Rig, assert_has, plugin_file};
use crate::swaps::swap;

const PRELUDE: &str = include_str!("../fixtures/prelude.c");
const ENGINE: &str = include_str!("../fixtures/engine.c");
const PEER: &str = include_str!("../fixtures/peer.c");
const SCENE: &str = include_str!("../fixtures/scene.c");
const STORE: &str = include_str!("../fixtures/store.c");
const WORKER: &str = include_str!("../fixtures/worker.c");

fn build(source: &str) -> Vec<u8> {
    c_plugin(&format!("{PRELUDE}\n{source}"))
}

/// Counters that outlast a runtime and a plugin's versions. Their address is compiled in as `TALLY`, so no two
/// tests share a library or its statics.
struct Tally(&'static [AtomicI32; 2]);

impl Tally {
    fn new() -> Self {
        static ALL: [[AtomicI32; 2]; 64] = [const { [const { AtomicI32::new(0) }; 2] }; 64];
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        Self(&ALL[TAKEN.fetch_add(1, SeqCst)])
    }

    fn build(&self, source: &str) -> Vec<u8> {
        build(&format!("#define TALLY ((int32_t *){:#x})\n{source}", self.0.as_ptr().expose_provenance()))
    }

    fn counts(&self) -> [i32; 2] {
        self.0.each_ref().map(|count| count.load(SeqCst))
    }
}

/// A runtime with each plugin in the global of its name.
fn rig_with(plugins: &[(&str, &[u8])]) -> Rig {
    let rig = Rig::with_plugins(plugins);
    rig.take_outcomes().into_iter().for_each(|outcome| drop(outcome.unwrap()));
    plugins.iter().for_each(|(name, _)| rig.run(&format!("{name} = require '{name}'")));
    rig.run("function collect() for _ = 1, 3 do collectgarbage() end end");
    rig
}

#[test]
fn the_engine_works_from_c() {
    run_cases(&build(ENGINE));
}

#[test]
fn a_c_thread_finishes_a_call() {
    let rig = Rig::with_plugins(&[("engine", &build(&edited(ENGINE, "acme.engine", "loader")))]);
    rig.run(
        "local load = require('loader').load
         coroutine.wrap(function() node, word = load(3) failure = select(2, pcall(load, 0)) end)()",
    );
    rig.await_true("failure ~= nil");
    assert_eq!(rig.eval::<String>("return word .. node.id"), "loaded3");
    assert_has(&rig.eval::<String>("return failure"), "loader.load: there is no such node");
}

// External objects. The tally is of shares and of drops.

fn scene() -> (Rig, Tally) {
    let tally = Tally::new();
    let rig = rig_with(&[("scene", &tally.build(SCENE))]);
    rig.run("scene.create(0, 10) scene.create(1, 11)");
    (rig, tally)
}

/// Sets `again` to what `get` gives after the collector has found its last result, and before that is finalized.
/// Finalizers run newest first. `old` is that last result, if `rescues`.
fn get_again_before_the_finalizer(rig: &Rig, get: &str, rescues: bool) {
    rig.run(&format!(
        "local function litter()
           setmetatable({{ {get} }}, {{ __gc = function(it) again, old = {get}, {rescues} and it[1] end }})
         end
         again = nil litter() collect() assert(again)"
    ));
}

#[test]
fn one_address_is_one_value() {
    let (rig, tally) = scene();
    rig.run("node = scene.node(0) node.id = 20 collect()");
    assert!(rig.eval::<bool>("return rawequal(node, scene.node(0)) and node ~= scene.node(1)"));
    assert!(rig.eval::<bool>("return scene.node(2) == nil"));
    assert_eq!(rig.eval::<i32>("node = nil collect() return scene.node(0).id"), 20);
    drop(rig);
    assert_eq!(tally.counts(), [0, 0]);
}

#[test]
fn an_external_object_is_returned_again_before_its_finalizer() {
    let (rig, _) = scene();
    get_again_before_the_finalizer(&rig, "scene.node(0)", false);
    assert_eq!(rig.eval::<(i32, bool)>("return again.id, rawequal(again, scene.node(0))"), (10, true));
    rig.run("scene.erase(0)");
    assert_has(&rig.error("return again.id"), "stale");
}

#[test]
fn a_rescued_external_object_is_not_a_second_live_value() {
    let (rig, _) = scene();
    get_again_before_the_finalizer(&rig, "scene.node(0)", true);
    assert!(rig.eval::<bool>("return rawequal(old, again) or not moonwire.is_alive(old)"));
    assert!(!rig.eval::<bool>("scene.erase(0) return moonwire.is_alive(old) or moonwire.is_alive(again)"));
}

#[test]
fn forgetting_reaches_a_value_that_awaits_its_finalizer() {
    let (rig, _) = scene();
    rig.run(
        "local function finalize(it) scene.forget_node(0) is_alive = moonwire.is_alive(it[1]) end
         local function litter() setmetatable({ scene.node(0) }, { __gc = finalize }) end
         litter() collect()",
    );
    assert_eq!(rig.eval::<Option<bool>>("return is_alive"), Some(false));
}

#[test]
fn a_forgotten_object_is_stale_and_its_address_is_free() {
    let (rig, tally) = scene();
    rig.run("scene.forget_node(1) node = scene.node(0)");
    assert_has(&rig.error("node:look(function() scene.erase(0) end)"), "in use");
    assert_eq!(rig.eval::<i32>("return node.id"), 10);

    rig.run("scene.forget_node(0) scene.create(0, 30) new = scene.node(0)");
    assert_has(&rig.error("return node.id"), "stale");
    assert_has(&rig.error("node:look(print)"), "stale");
    // The old value's finalizer must leave the new one alone.
    assert_eq!(rig.eval::<(i32, bool)>("node = nil collect() return new.id, rawequal(new, scene.node(0))"), (30, true));
    assert_has(&rig.error("scene.erase(0) return new.id"), "stale");
    assert_eq!(tally.counts(), [0, 0]);
}

#[test]
fn scripts_cannot_end_what_the_engine_owns() {
    let (rig, tally) = scene();
    rig.run("node = scene.node(0)");
    for code in ["moonwire.destroy(node)", "node:consume()", "local _ <close> = node"] {
        assert_has(&rig.error(code), "owned by the engine");
    }
    assert_eq!((rig.eval::<i32>("return node.id"), tally.counts()), (10, [0, 0]));
}

#[test]
fn every_share_is_released_once() {
    let (rig, tally) = scene();
    rig.run("texture = scene.texture() assert(rawequal(texture, scene.texture())) collect()");
    assert_eq!(tally.counts(), [1, 0]);
    rig.run("texture = nil collect()");
    assert_eq!(tally.counts(), [0, 0]);

    rig.run("do local it <close> = scene.texture() texture = scene.texture() end");
    assert_eq!(tally.counts(), [0, 0]);
    assert_has(&rig.error("return texture.width"), "stale");
    assert_eq!(rig.eval::<i32>("return scene.texture().width"), 64);
    rig.run("texture = nil collect()");
    assert_eq!(tally.counts(), [0, 0]);

    get_again_before_the_finalizer(&rig, "scene.texture()", false);
    assert_eq!(rig.eval::<(i32, i32)>("return again.width, scene.shares()"), (64, 1));
    rig.run("scene.texture()");
    drop(rig);
    assert_eq!(tally.counts(), [0, 0]);
}

#[test]
fn a_share_that_is_taken_as_the_runtime_closes_is_released() {
    let (rig, tally) = scene();
    rig.run("last = setmetatable({}, { __gc = function() scene.texture() end })");
    drop(rig);
    assert_eq!(tally.counts(), [0, 0]);
}

#[test]
fn a_base_and_its_heir_are_one_value_in_either_order() {
    for (first, second) in [("node", "sprite"), ("sprite", "node")] {
        for forget in ["forget_node", "forget_sprite"] {
            let (rig, _) = scene();
            rig.run(&format!("a = scene.{first}(0) b = scene.{second}(0)"));
            assert_eq!(rig.eval::<(bool, i32, i32)>("return rawequal(a, b), a.id, a.frame"), (true, 10, 7));
            assert_has(&rig.error(&format!("scene.{forget}(0) return a.id")), "stale");
        }
    }
}

#[test]
fn a_counted_base_and_its_heir_release_every_share() {
    let (rig, tally) = scene();
    for (first, second) in [("texture", "atlas"), ("atlas", "texture")] {
        rig.run(&format!("a = scene.{first}() b = scene.{second}()"));
        assert_eq!(rig.eval::<(bool, i32, i32)>("return rawequal(a, b), a.width, a.pages"), (true, 64, 2));
        rig.run("a, b = nil collect()");
        assert_eq!(tally.counts(), [0, 0]);
    }
}

#[test]
fn an_heir_with_no_release_of_its_own_leaks_no_share() {
    let tally = Tally::new();
    let source = edited(SCENE, "Atlas), .drop = drop, .release = release", "Atlas), .drop = drop");
    let rig = rig_with(&[("scene", &tally.build(&source))]);
    rig.run("a = scene.texture() b = scene.atlas() a, b = nil collect()");
    assert_eq!(tally.counts(), [0, 0]);
}

#[test]
fn a_base_at_another_address_is_still_one_value_with_its_heir() {
    let source = edited(SCENE, "Node node; int32_t frame;", "int32_t frame; Node node;");
    let source = edited(&source, "{{args[1].i}, 7}", "{7, {args[1].i}}");
    let source = edited(&source, "\"node\", find", "\"node\", find_base");
    let find_base = "THUNK(find_base) { results[0].p = &sprites[args[0].u]->node; return MW_OK; }\nTHUNK(look)";
    let library = Tally::new().build(&edited(&source, "THUNK(look)", find_base));
    for code in ["a = scene.node(0) b = scene.sprite(0)", "b = scene.sprite(0) a = scene.node(0)"] {
        let rig = rig_with(&[("scene", &library)]);
        rig.run(&format!("scene.create(0, 10) {code}"));
        assert_eq!(rig.eval::<(bool, i32, i32)>("return rawequal(a, b), a.id, a.frame"), (true, 10, 7));
        rig.run("scene.forget_sprite(0)");
        assert_has(&rig.error("return a.id"), "stale");
    }
}

#[test]
fn a_live_external_object_refuses_a_new_layout() {
    let (rig, tally) = scene();
    rig.run("node, texture = scene.node(0), scene.texture()");
    let wider = tally.build(&edited(&edited(SCENE, "int32_t id;", "int64_t id;"), "id, \"i32\"", "id, \"i64\""));
    assert_has(&swap(&rig, "scene", &wider).unwrap_err(), "Lua has one that is in the engine's own memory");
    assert_eq!(rig.eval::<i32>("return node.id"), 10);

    rig.run("scene.erase(0)");
    swap(&rig, "scene", &wider).unwrap();
    assert_eq!(rig.eval::<(i64, i32)>("scene.create(0, 12) return scene.node(0).id, texture.width"), (12, 64));
    drop(rig);
    assert_eq!(tally.counts(), [0, 0]);
}

// Migration. The tally is of the containers' blocks.

const A: &str = r#"X(int32_t, a, "i32", NULL)"#;
const B: &str = r#"X(int32_t, b, "i32", NULL)"#;

fn store_source(members: &[&str]) -> String {
    format!("#define STATS {}\n{STORE}", members.join(" "))
}

/// Holds `a = 3, b = 400` as a value, an object, the state, and two items of a container.
fn store(first: &str) -> (Rig, Tally) {
    let tally = Tally::new();
    let rig = rig_with(&[("store", &tally.build(first))]);
    rig.run(
        "value, object = store.value(), store.object()
         value.a, value.b, object.a, object.b = 3, 400, 3, 400
         store.save(value)
         bag, empty = store.pack({ value, value }), store.pack({})",
    );
    (rig, tally)
}

#[track_caller]
fn assert_all(rig: &Rig, fields: &str, expected: &str) {
    assert_eq!(rig.eval::<(i32, i32)>("return #store.unpack(bag), #store.unpack(empty)"), (2, 0));
    for place in ["value", "object", "store.saved()", "store.unpack(bag)[1]", "store.unpack(bag)[2]"] {
        let seen: String = rig.eval(&format!("local it = {place} return table.concat({{ {fields} }}, ' ')"));
        assert_eq!(seen, expected, "in {place}");
    }
}

#[track_caller]
fn migrated(second: &str, fields: &str, expected: &str) -> Rig {
    let (rig, tally) = store(&store_source(&[A, B]));
    swap(&rig, "store", &tally.build(second)).unwrap();
    assert_all(&rig, fields, expected);
    assert_eq!(tally.counts(), [2, 0]);
    rig.run("bag, empty = nil collect()");
    assert_eq!(tally.counts(), [0, 0]);
    rig
}

#[test]
fn an_added_field_starts_as_zero_or_from_its_init() {
    let members = [r#"X(double, zero, "f64", NULL)"#, A, r#"X(int32_t, seven77, "i32", name_length)"#, B];
    migrated(&store_source(&members), "it.zero, it.a, it.seven77, it.b", "0.0 3 7 400");
}

#[test]
fn a_hook_makes_a_field_from_old_ones() {
    let source = store_source(&[r#"X(int32_t, total, "i32", name_length)"#, A]);
    migrated(&format!("#define HAS_TOTAL\n{source}"), "it.total, it.a", "403 3");
}

#[test]
fn fields_are_removed_and_reordered() {
    let rig = migrated(&store_source(&[B]), "it.b", "400");
    assert_has(&rig.error("object.a = 1"), "no such field");
    migrated(&store_source(&[B, A]), "it.a, it.b", "3 400");
}

#[test]
fn a_field_takes_another_type_only_if_its_number_fits() {
    let members = [r#"X(double, a, "f64", NULL)"#, r#"X(uint16_t, b, "u16", NULL)"#];
    migrated(&store_source(&members), "it.a, it.b", "3.0 400");

    let (rig, tally) = store(&store_source(&[A, B]));
    let narrow = tally.build(&store_source(&[A, r#"X(uint8_t, b, "u8", NULL)"#]));
    assert_has(&swap(&rig, "store", &narrow).unwrap_err(), "400");
    assert_all(&rig, "it.a, it.b", "3 400");
    assert_eq!(tally.counts(), [2, 0]);
}

#[test]
fn a_container_that_its_holder_drops_is_released_by_a_migration() {
    let undropped = |members| edited(&store_source(members), "free_list, open_list", "NULL, open_list");
    let (rig, tally) = store(&undropped(&[A, B]));
    swap(&rig, "store", &tally.build(&undropped(&[B, A]))).unwrap();
    assert_all(&rig, "it.a, it.b", "3 400");
    assert_eq!(tally.counts(), [2, 0]);
}

#[test]
fn a_struct_with_unlisted_fields_is_not_migrated() {
    let hiding = |members| edited(&store_source(members), "struct { STATS }", "struct { STATS int64_t unlisted; }");
    let (rig, tally) = store(&hiding(&[A, B]));
    for second in [hiding(&[B, A]), store_source(&[B, A])] {
        assert_has(&swap(&rig, "store", &tally.build(&second)).unwrap_err(), "does not list all of its fields");
        assert_all(&rig, "it.a, it.b", "3 400");
    }
    let (rig, tally) = store(&store_source(&[A, B]));
    assert_has(&swap(&rig, "store", &tally.build(&hiding(&[A, B]))).unwrap_err(), "does not list all of its fields");
}

// Several plugins.

#[track_caller]
fn assert_peers_agree(rig: &Rig) {
    rig.run("geometry, physics = require 'geometry', require 'physics' v = geometry.scaled({ x = 0.5, y = 1 })");
    let code = "return physics.scaled(v):sum(), physics.ask_peer(v):sum(), geometry.ask_peer(physics.scaled(v)).y";
    assert_eq!(rig.eval::<(f64, f64, f64)>(code), (30.0, 6.0, 200.0));
}

#[test]
fn plugins_share_a_type_and_call_each_other_in_either_order() {
    let (geometry, physics) = (build(&format!("#define OWNS_VEC2\n{PEER}")), build(PEER));
    for [first, second] in
        [[("geometry", &geometry), ("physics", &physics)], [("physics", &physics), ("geometry", &geometry)]]
    {
        let rig = Rig::watching();
        rig.folder.replace(plugin_file(first.0), first.1);
        rig.next_outcome().unwrap();
        rig.run(&format!("first = require '{}' early = first.scaled({{ x = 1, y = 1 }})", first.0));
        assert_has(&rig.error("first.ask_peer(early)"), second.0);
        rig.folder.replace(plugin_file(second.0), second.1);
        rig.next_outcome().unwrap();
        assert_peers_agree(&rig);
        assert!(rig.eval::<bool>("return early:sum() == 2 * early.x"));
    }
}

#[test]
fn a_plugin_that_lays_a_shared_type_out_differently_is_held() {
    let rig = rig_with(&[("geometry", &build(&format!("#define OWNS_VEC2\n{PEER}"))), ("physics", &build(PEER))]);
    assert_has(
        &swap(&rig, "physics", &build(&edited(PEER, "float x, y;", "float y, x;"))).unwrap_err(),
        "another layout of geometry.Vec2",
    );
    assert_peers_agree(&rig);
}

#[test]
fn plugins_that_are_linked_together_are_registered() {
    let folder = Folder::new();
    let (source, library) = (folder.write("peer.c", format!("{PRELUDE}\n{PEER}")), folder.join(library_name("both")));
    let mut link = Command::new("cc");
    for (name, define) in [("geometry", "-DOWNS_VEC2"), ("physics", "-UOWNS_VEC2")] {
        let object = folder.join(format!("{name}.o"));
        run(Command::new("cc")
            .args(["-std=c99", "-Wall", "-Werror", "-fPIC", "-c", define])
            .arg(format!("-Dmoonwire_plugin_entry={name}_entry"))
            .arg("-I")
            .args([&repository().join("plugin-abi/include"), &source])
            .arg("-o")
            .arg(&object));
        link.arg(object);
    }
    run(link.args(["-shared", "-o"]).arg(&library));
    // SAFETY: it has no initializer. It is never unloaded, as the ABI requires.
    let library = std::mem::ManuallyDrop::new(unsafe { libloading::Library::new(&library) }.unwrap());
    let rig = Rig::new();
    for name in ["physics_entry", "geometry_entry"] {
        // SAFETY: both are entry points, whose descriptors are static.
        unsafe { rig.runtime.register(*library.get::<mw_entry>(name).unwrap()) }.unwrap();
    }
    assert_peers_agree(&rig);
}

// Threads. The tally is of posts that were delivered and that were cancelled.

fn worker(library: &[u8]) -> Rig {
    let rig = rig_with(&[("worker", library)]);
    rig.run("package.loaded.inbox = { receive = function(outcome) received = outcome end }");
    rig
}

#[test]
fn a_thread_calls_only_thread_safe_icalls_and_posts_the_outcome() {
    let tally = Tally::new();
    let rig = worker(&tally.build(WORKER));
    rig.run("worker.start(worker.runtime(), 'square', 12)");
    rig.await_true("received ~= nil");
    assert_eq!(rig.eval::<i64>("worker.join() return received"), 144);

    rig.run("received = nil worker.start(worker.runtime(), 'unshared', 12) worker.join() assert(not received)");
    rig.await_true("received ~= nil");
    assert_has(&rig.eval::<String>("return received"), "thread-safe");
    drop(rig);
    assert_eq!(tally.counts(), [2, 0]);
}

#[test]
fn a_post_is_cancelled_once_if_the_runtime_closes_first() {
    let tally = Tally::new();
    let library = tally.build(WORKER);
    let (witness, rig) = (worker(&library), worker(&library));
    let closed: i64 = rig.eval("worker.start(worker.runtime(), 'square', 2) worker.join() return worker.runtime()");
    assert_eq!(tally.counts(), [0, 0]);
    drop(rig);
    assert_eq!(tally.counts(), [0, 1]);

    witness.run(&format!("worker.start({closed}, 'square', 2) worker.join()"));
    assert_eq!(tally.counts(), [0, 2]);
    witness.runtime.pump();
    drop(witness);
    assert_eq!(tally.counts(), [0, 2]);
}

// Bad descriptors.

/// A sound module, with further types and icalls.
fn described(types: &str, icalls: &str) -> Vec<u8> {
    build(&format!(
        r#"THUNK(f) {{ return MW_OK; }}
        #define SIZED(kind_) .kind = MW_KIND_##kind_, .size = 16, .align = 8
        #define BASE (MW_FIELD_BASE | MW_FIELD_PRIVATE)
        #define V {{"v", "V"}}
        #define I {{"i", "i32"}}
        static const mw_type types[] = {{
          {{"V", LAYOUT(VALUE, int32_t), FIELDS({{"x", "i32"}})}}, {{"O", LAYOUT(OBJECT, int64_t)}},
          {{"Hidden", SIZED(INTERNAL)}}, {{"R", .kind = MW_KIND_RECORD}}, {{"space", .kind = MW_KIND_NAMESPACE}}, {types}
        }};
        static const mw_icall icalls[] = {{ICALL(FUNCTION, NULL, "sound", f), {icalls}}};
        MODULE("bad", DESCRIBED)"#
    ))
}

fn assert_refused<'a>(cases: impl IntoIterator<Item = (Vec<u8>, &'a str)>) {
    let rig = rig_with(&[("bad", &described("", ""))]);
    let mut misses = Vec::new();
    for (index, (library, reason)) in cases.into_iter().enumerate() {
        let outcome = swap(&rig, "bad", &library).map(drop);
        if !outcome.as_ref().is_err_and(|message| message.contains(reason)) {
            misses.push(format!("case {index}: expected {reason:?}, got {outcome:?}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert_eq!(rig.runtime.catalog().snapshot()["bad"].version(), 1);
}

#[test]
fn bad_types_are_refused_with_the_reason() {
    let heir = |index: usize| {
        let base = if index == 0 { "O".to_owned() } else { format!("T{}", index - 1) };
        format!(r#"{{"T{index}", SIZED(OBJECT), FIELDS({{"base", "{base}", 0, BASE}})}},"#)
    };
    let lineage: String = (0..65).map(heir).collect();
    let cases = [
        (r#"{"T", SIZED(VALUE), FIELDS({"x", "i32"}, {"x", "i32", 4})}"#, "`T`: two members are called `x`"),
        (r#"{"T", .kind = MW_KIND_ENUM, FIELDS({"A"}, {"A", .value = 1})}"#, "`T`: two members are called `A`"),
        (r#"{"absent.T", SIZED(VALUE)}"#, "the namespace `absent` is not described"),
        (r#"{"V.T", SIZED(VALUE)}"#, "the namespace `V` is not described"),
        (r#"{"T", .size = 12, .align = 3}"#, "its alignment is 3, and must be a power of two"),
        (r#"{"T", .size = 32, .align = 32}"#, "its alignment is 32, and must be a power of two up to 16"),
        (r#"{"T", .kind = MW_KIND_OBJECT, .size = 8192, .align = 8192}"#, "a power of two up to 4096"),
        (r#"{"T", .size = (1 << 30) + 1, .align = 1}"#, "its size is 1073741825, and the limit is 1073741824"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"o", "O"})}"#, "the field `o` is public, so it must be a number"),
        (r#"{"T", SIZED(INTERNAL), FIELDS({"t", "text"})}"#, "the field `t` has a type that is never in memory"),
        (r#"{"T", SIZED(INTERNAL), FIELDS({"r", "R"})}"#, "the field `r` has a type that is never in memory"),
        (r#"{"T", SIZED(INTERNAL), FIELDS({"x", "i32", SIZE_MAX})}"#, "the field `x` lies outside it"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"v", "V", 0, BASE})}"#, "an object can have one base, which is an object"),
        (r#"{"T", SIZED(VALUE), FIELDS({"o", "O", 0, BASE})}"#, "an object can have one base"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"a", "O", 0, BASE}, {"b", "O", 8, BASE})}"#, "an object can have one base"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"t", "T", 0, BASE})}"#, "it has more than 64 ancestors"),
        (&lineage, "`T64`: it has more than 64 ancestors"),
        (r#"{"T", .kind = MW_KIND_RECORD, FIELDS({"o", "O"})}"#, "`o`: an object that Lua gives here must be a handle"),
        (r#"{"T", .kind = MW_KIND_RECORD, FIELDS({"v", "V", 0, MW_PARAM_MUTABLE})}"#, "`v`: only a value, an object"),
        (r#"{"T", .kind = MW_KIND_RECORD, FIELDS({"v", "V", 0, MW_PARAM_VARIADIC})}"#, "`v`: only the last parameter"),
    ];
    assert_refused(cases.map(|(types, reason)| (described(types, ""), reason)));
}

#[test]
fn bad_signatures_are_refused_with_the_reason() {
    let cases = [
        (r#"TAKES({"h", "Hidden"})"#, "`Hidden` cannot cross to or from Lua"),
        (r#"GIVES({"s", "space"})"#, "`space` cannot cross to or from Lua"),
        (r#"TAKES({"i", "i32", MW_PARAM_MUTABLE})"#, "only a value, an object or a buffer can be changed"),
        (r#"TAKES({"v", "V", MW_PARAM_CONSUMED})"#, "only a value, an object or a buffer can be changed"),
        (r#"TAKES({"t", "text", MW_PARAM_ARRAY | MW_PARAM_MUTABLE})"#, "only a value, an object or a buffer"),
        (r#"TAKES({"o", "O", MW_PARAM_HANDLE | MW_PARAM_MUTABLE})"#, "only a value, an object or a buffer"),
        (r#"TAKES({"i", "i32", MW_PARAM_ARRAY | MW_PARAM_MAP})"#, "it is more than one kind of list"),
        (r#"TAKES({"i", "i32", MW_PARAM_BUFFER})"#, "a buffer is a result of numbers, bools or values"),
        (r#"GIVES({"t", "text", MW_PARAM_BUFFER})"#, "a buffer is a result of numbers, bools or values"),
        (r#"GIVES({"i", "i32", MW_PARAM_VARIADIC})"#, "only the last parameter can be variadic"),
        (r#"TAKES({"rest", "i32", MW_PARAM_VARIADIC}, I)"#, "only the last parameter can be variadic"),
        (r#"TAKES({"v", "V", MW_PARAM_HANDLE})"#, "only an object can be a handle or external"),
        (r#"GIVES({"v", "V", MW_PARAM_EXTERNAL})"#, "only an object can be a handle or external"),
        (r#"TAKES({"o", "O", MW_PARAM_ARRAY})"#, "an object that Lua gives here must be a handle"),
        (r#".flags = MW_ICALL_THREAD_SAFE, TAKES({"o", "O"})"#, "a thread-safe icall passes only"),
        (r#".flags = MW_ICALL_THREAD_SAFE, GIVES({"t", "table"})"#, "a thread-safe icall passes only"),
        (r#".flags = MW_ICALL_THREAD_SAFE, TAKES({"v", "V", MW_PARAM_MUTABLE})"#, "a thread-safe icall passes only"),
        (".flags = MW_ICALL_THREAD_SAFE | MW_ICALL_WAITS", "neither waits nor writes the state"),
        (".flags = MW_ICALL_THREAD_SAFE | MW_ICALL_WRITES_STATE", "neither waits nor writes the state"),
        ("READS", "it uses the state, and the module has none"),
    ];
    assert_refused(cases.map(|(signature, reason)| (described("", &format!("FUNCTION(f, {signature})")), reason)));
}

#[test]
fn bad_roles_are_refused_with_the_reason() {
    let foreign = r#"{"T", "other", LAYOUT(VALUE, int32_t)}"#;
    let cases = [
        (r#"ICALL(FUNCTION, "R", "f", f)"#, "its owner is no value, object or namespace of this module"),
        (r#"ICALL(FUNCTION, "other.T", "f", f)"#, "its owner is no value, object or namespace of this module"),
        (r#"ICALL(METHOD, "V", "x", f, TAKES(V))"#, "a field, a type or an icall with another role has the same name"),
        (r#"ICALL(CONSTRUCTOR, NULL, "new", f, GIVES(V))"#, "a constructor has an owner"),
        (r#"ICALL(GETTER, "V", "y", f, TAKES(V))"#, "a getter takes its owner and has one result"),
        (r#"ICALL(GETTER, "V", "y", f, TAKES(V), GIVES(I), .flags = MW_ICALL_WAITS)"#, "or a constructor can wait"),
        (r#"ICALL(SETTER, "V", "y", f, TAKES(V))"#, "a setter takes its owner and a value, and has no result"),
        (r#"ICALL(STATIC_SETTER, NULL, "y", f)"#, "a static setter takes a value and has no result"),
        (r#"ICALL(HOOK, NULL, "load", f), ICALL(HOOK, NULL, "load", f)"#, "the hook `load`: it is listed twice"),
        (r#"ICALL(HOOK, NULL, "load", f, TAKES(I))"#, "a hook takes nothing but the state, and has no result"),
        (r#"ICALL(MIGRATE, "V", "y", f)"#, "a migration's hook is named for a field of its owner"),
        (r#"ICALL(OPERATOR, "V", "__call", f, TAKES(I))"#, "it takes its owner first"),
        (r#"ICALL(OPERATOR, "V", "__newindex", f, TAKES(V, I))"#, "it takes its owner, a key and a value"),
        (r#"ICALL(OPERATOR, "V", "__pairs", f, TAKES(V))"#, "it takes its owner and gives a table"),
        (r#"ICALL(OPERATOR, "V", "__unm", f, TAKES(V, V), GIVES(V))"#, "it takes its owner and has one result"),
    ];
    assert_refused(cases.map(|(icalls, reason)| (described(foreign, icalls), reason)));
}
