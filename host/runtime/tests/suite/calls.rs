//! Lua calls plugins that were really built.

use moonwire_testkit::{c_plugin, repository, rust_plugin};

use crate::rig::{Rig, assert_has};

fn rig() -> Rig {
    let [geometry, kit] =
        [include_str!("../fixtures/geometry.rs"), include_str!("../fixtures/kit.rs")].map(rust_plugin);
    Rig::with_plugins(&[("any name", &geometry), ("kit", &kit)])
}

// One test, because identical libraries are mapped once and so share the count of drops.
#[test]
fn the_fast_paths_and_the_ordinary_ones_agree() {
    rig().cases("calls.lua", include_str!("../fixtures/calls.lua"));
    let hooked = rig();
    hooked.run("CALLED = {} debug.sethook(function() CALLED[debug.getinfo(2, 'f').func] = true end, 'cr')");
    hooked.cases("calls.lua", include_str!("../fixtures/calls.lua"));
    hooked.run("assert(CALLED[require('geometry').dot])");
}

#[test]
fn the_c_plugin_of_the_demo_works() {
    let canvas = c_plugin(&std::fs::read_to_string(repository().join("plugins/canvas.c")).unwrap());
    let rig = Rig::with_plugins(&[("canvas", &canvas)]);
    rig.run("grid = require('canvas').Canvas(4, 2) grid:plot(1.5, 1, '#')");
    assert_eq!(rig.eval::<(String, i32)>("return grid:row(2), grid.width"), (" #  ".to_owned(), 4));
    assert_has(&rig.error("grid:row(3)"), "eval:1: canvas.Canvas:row: the canvas has no such row");
    assert_has(&rig.error("grid.width = 9"), "canvas.Canvas.width: the field is read-only");
}

#[test]
fn a_native_field_follows_the_value_it_was_set_from() {
    let rig = Rig::with_plugins(&[("geometry", &rust_plugin(include_str!("../fixtures/geometry.rs")))]);
    let text = "local MASS = 1.5\nbody = require('geometry').Body()\nbody.mass = MASS * 2\n";
    rig.load("scene", text);
    rig.folder.write("scene.lua", text.replace("1.5", "2.5"));
    assert_eq!(rig.runtime.reload("scene").unwrap().skipped, []);
    assert_eq!(rig.eval::<f64>("return body.mass"), 5.0);
}

#[test]
fn a_reload_never_loses_a_write_to_a_copy() {
    let rig = Rig::with_plugins(&[("geometry", &rust_plugin(include_str!("../fixtures/geometry.rs")))]);
    let text = "body = require('geometry').Body()\nbody.mass = 1\n";
    rig.load("scene", text);
    rig.folder.write("scene.lua", text.replace("= 1", "= 2") + "body.position.y = 5\n");
    assert_has(&rig.runtime.reload("scene").unwrap_err().to_string(), "scene.lua:3: geometry.Vec3.y: self is a copy");
    assert_eq!(rig.eval::<f64>("return body.mass"), 1.0);
    rig.folder.write("scene.lua", format!("{text}for _ = 1, 2 do body.position.y = 5 end\n"));
    assert_has(&rig.runtime.reload("scene").unwrap_err().to_string(), "self is a copy");
}

#[test]
fn a_write_to_what_a_getter_gave_is_never_lost() {
    let plugin = c_plugin(
        r#"#include <moonwire_plugin.h>
        static mw_status fill(const mw_call *call, const mw_slot *args, mw_slot *results) { *(int32_t *)results[0].p = 7; return MW_OK; }
        static const mw_field FIELD = {.name = "x", .type_name = "i32"};
        static const mw_type TYPE = {.name = "V", .size = 4, .align = 4, .fields = &FIELD, .field_count = 1};
        static const mw_param V = {.type_name = "V"};
        #define GIVES_V .owner = "V", .thunk = fill, .results = &V, .result_count = 1
        static const mw_icall ICALLS[] = {
            {.name = "new", .role = MW_ROLE_CONSTRUCTOR, GIVES_V}, {.name = "twin", .role = MW_ROLE_GETTER, .params = &V, .param_count = 1, GIVES_V}};
        static const mw_module MODULE = {.abi = MW_ABI, .name = "m", .types = &TYPE, .type_count = 1, .icalls = ICALLS, .icall_count = 2};
        MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) { return &MODULE; }"#,
    );
    let rig = Rig::with_plugins(&[("m", &plugin)]);
    assert_eq!(rig.eval::<i32>("v = require('m').V() local held = v.twin held.x = 1 return held.x + v.twin.x"), 8);
    assert_has(&rig.error("v.twin.x = 1"), "self is a copy of V.twin");
}
