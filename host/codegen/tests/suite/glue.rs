//! The generated C and C++ compile without a warning, and work.

use moonwire_testkit::{edited, run, rust_plugin};

use crate::rig::{C, CPP, Rig};

#[test]
fn an_engine_registers_its_module_and_calls_its_sites() {
    Rig::new().generate("world.toml").program(C, &["sites.c", "world.c", "world_bindings.c"]);
}

#[test]
fn the_same_glue_is_a_plugin_whose_descriptors_give_bindings() {
    let rig = Rig::new();
    let plugin = rig.generate("world.toml").plugin(C, &["world.c", "world_bindings.c"]);
    rig.script("calls.lua");
    rig.generate(plugin).program(C, &["client.c", "world_bindings.c"]);
    let header = rig.read("world_bindings.h");
    for part in ["/* East. */\n  float x;", "/* Firm. */", "/* The dot product. */", "/* world::fill(f32[],f32) */"] {
        assert!(header.contains(part), "{part} is not in {header}");
    }
}

#[test]
fn an_engine_calls_a_rust_plugin() {
    let plugin = rust_plugin(
        "#[moonwire_plugin::module] mod shapes {
            #[derive(Clone, Copy)] #[repr(u8)] pub enum Side { Left, Right }
            #[derive(Clone, Copy)] #[repr(C)] pub struct Edge { pub side: Side, pub int: f64, count: u16 }
            #[moonwire(table)] pub struct Options { pub name: String }
            /// Turns it round.
            pub fn flip(edge: Edge) -> Edge { Edge { side: Side::Right, int: -edge.int, count: edge.count + 1 } }
            pub fn name(options: Options) -> String { options.name }
        }",
    );
    let rig = Rig::new();
    let main = "#include \"host.h\"\n#include \"shapes_bindings.h\"\nint main(void) {
        shapes_sites sites = {start(), {0}};
        shapes_Edge edge = {.side = shapes_Side_Left, .int_ = 2, .count = 4};
        OK(shapes_register(sites.runtime));
        OK(shapes_call_flip(&sites, edge, &edge));
        CHECK(edge.side == shapes_Side_Right && edge.int_ == -2 && edge.count == 5);
        return mw_destroy(sites.runtime);\n}\n";
    rig.0.write("main.c", main);
    rig.generate(rig.0.write(format!("plugins/{}", moonwire_testkit::library_name("shapes")), plugin));
    rig.program(C, &["main.c", "shapes_bindings.c"]);
    let annotations = rig.read("shapes_annotations.lua");
    assert!(annotations.contains("--- Turns it round.\n---@param edge shapes.Edge\n"), "{annotations}");
    assert!(annotations.contains("---@class shapes.Options\n---@field name string\n"), "{annotations}");
}

fn odd_text_stays_text(language: &[&str]) {
    let rig = Rig::new();
    let check = || run(rig.compiler(language, &["static_bindings.c"]).arg("-fsyntax-only"));
    let plugin = rig.generate("odd.toml").plugin(language, &["static_bindings.c"]);
    check();
    rig.script("odd.lua");
    rig.script("static_annotations.lua");
    rig.generate(plugin).script("static_annotations.lua");
    check();
}

#[test]
fn odd_text_stays_text_in_c() {
    odd_text_stays_text(C);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn odd_text_stays_text_in_cpp() {
    odd_text_stays_text(CPP);
}

fn layouts_are_asserted(language: &[&str]) {
    let changes = [
        ("float x, y, z;", "float y, x, z;", "world_Vec3_x_has_another_offset"),
        ("float x, y, z;", "float x, y, z, w;", "world_Vec3_has_more_fields"),
        ("double distance;", "int64_t distance;", "world_Hit_distance_has_another_type"),
        ("long long id;", "double id;", "world_Hit_id_has_another_type"),
        ("uint8_t mask;", "uint16_t mask;", "world_Hit_mask_has_another_type"),
        ("w_node node; w_vec3 position;", "w_vec3 position; w_node node;", "world_Body_does_not_start_with_its_base"),
        ("W_WATER,", "W_WATER = 3,", "world_Layer_Water_has_another_value"),
    ];
    let rig = Rig::new();
    let header = rig.generate("world.toml").read("world.h");
    for (old, new, complaint) in changes {
        rig.0.write("world.h", edited(&header, old, new));
        let output = rig.compiler(language, &["world_bindings.c"]).arg("-fsyntax-only").output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && messages.contains(complaint), "{new}: {messages}");
    }
}

#[test]
fn another_layout_does_not_compile_in_c() {
    layouts_are_asserted(C);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn another_layout_does_not_compile_in_cpp() {
    layouts_are_asserted(CPP);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn c_glue_also_compiles_as_cpp() {
    Rig::new().generate("world.toml").program(CPP, &["sites.c", "world.c", "world_bindings.c"]);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn cpp_classes_work_in_an_engine_and_in_a_plugin() {
    let rig = Rig::new();
    rig.generate("scene.toml").program(CPP, &["show.cpp", "scene_bindings.cpp"]);
    rig.plugin(CPP, &["scene_bindings.cpp"]);
    rig.script("show.lua");
}

#[test]
fn the_manual_s_example_runs() {
    let (page, rig) = (include_str!("../../../../docs/gen.md"), Rig::new());
    for name in ["engine.h", "engine.toml", "game.lua", "main.c"] {
        let block = page.split("```").find(|block| block.lines().nth(1).is_some_and(|line| line.ends_with(name)));
        rig.0.write(name, block.unwrap().split_once('\n').unwrap().1);
    }
    rig.generate("engine.toml").program(C, &["main.c", "engine_bindings.c"]);
}
