//! A generated plugin is not swapped for one that would misread the objects that Lua holds.

use moonwire_testkit::edited;

use crate::rig::{C, CPP, Rig};

const HEADER: &str = "typedef struct { float x, y; } Vec2;
typedef struct { int id, age; } Node;
typedef struct { Node node; double mass; Vec2 at; int hits; short ammo, spare; unsigned lit : 1; } Ship;
typedef struct { int secret; } Crate;
typedef struct Wreck Wreck;
static inline Ship *ship(void) { static Ship it; return &it; }
static inline Crate *crate(void) { static Crate it; return &it; }
";

const INTERFACE: &str = r#"module = "fleet"
include = ["fleet.h"]
struct = [{ name = "Vec2", fields = [{ name = "x", type = "f32" }, { name = "y", type = "f32" }] }]
function = [{ name = "ship", returns = "Ship" }, { name = "crate", returns = "Crate" }]
class = [
  { name = "Node", fields = [{ name = "id", type = "i32" }] },
  { name = "Crate", defined = true },
  { name = "Ship", base = "Node", fields = [
    { name = "at", type = "Vec2" },
    { name = "hits", type = "i32" },
    { name = "ammo", type = "i16", readonly = true },
    { name = "lit", type = "bool", placed = false },
  ] },
]
"#;

fn other_layouts_are_refused(language: &[&str], interface: &str, source: &str) {
    let rig = Rig::new();
    let build = |header: &str, interface: &str| {
        rig.0.write("fleet.h", header);
        rig.generate(rig.0.write("fleet.toml", interface)).plugin(language, &[source]);
    };
    build(HEADER, interface);
    let runtime = moonwire::Runtime::builder().plugins(rig.0.join("plugins")).build().unwrap();
    let run = |name: &str, code: &str| drop(runtime.run_file(rig.0.write(name, code)).unwrap());
    run("hold.lua", "local fleet = require('fleet') ship, crate = fleet.ship(), fleet.crate() ship.hits = 7");
    let turned = r#"{ name = "y", type = "f32" }, { name = "x", type = "f32" }"#;
    let changes = [
        (edited(HEADER, "Vec2 at; int hits;", "int hits; Vec2 at;"), interface.to_owned()),
        (edited(HEADER, "short ammo, spare;", "char ammo; short spare;"), interface.to_owned()),
        (edited(HEADER, "int id, age;", "int age, id;"), interface.to_owned()),
        (edited(HEADER, "int secret;", "int more, secret;"), interface.to_owned()),
        (edited(HEADER, "int secret;", "short more, secret;"), interface.to_owned()),
        (
            edited(HEADER, "int hits", "float hits"),
            edited(interface, r#""hits", type = "i32""#, r#""hits", type = "f32""#),
        ),
        (
            edited(HEADER, "x, y", "y, x"),
            edited(interface, r#"{ name = "x", type = "f32" }, { name = "y", type = "f32" }"#, turned),
        ),
    ];
    for (header, interface) in &changes {
        build(header, interface);
        let refusal = runtime.reload("fleet").map(drop).expect_err(header).to_string();
        assert!(refusal.contains("Lua has one that is in the engine's own memory"), "{refusal}");
    }
    build(&edited(HEADER, "static Ship it;", "static Ship it; it.hits = 1;"), interface);
    runtime.reload("fleet").unwrap();
    run("drop.lua", "assert(ship.hits == 7) ship, crate = nil");
    build(&changes[0].0, interface);
    runtime.reload("fleet").unwrap();
}

#[test]
fn another_layout_is_refused_in_c() {
    let with_declared = edited(INTERFACE, "class = [", r#"class = [{ name = "Wreck", base = "Ship" },"#);
    other_layouts_are_refused(C, &with_declared, "fleet_bindings.c");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn another_layout_is_refused_in_cpp() {
    let unrelated = format!("language = \"c++\"\n{}", edited(INTERFACE, r#"base = "Node", "#, ""));
    let interface =
        edited(&unrelated, r#"{ name = "at","#, r#"{ name = "id", type = "i32", native = "node.id" }, { name = "at","#);
    other_layouts_are_refused(CPP, &interface, "fleet_bindings.cpp");
}
