//! Plugins share types and call each other; a module spans files; and plugins link into an engine.

use moonwire_plugin::abi::mw_entry;
use moonwire_testkit::{Crate, all_edited, library_name, rust_plugin};

use crate::rig::{Rig, assert_has};
use crate::swaps::swap;

const VECTORS: &str = r#"
#[moonwire_plugin::module]
pub mod vectors {
    #[derive(Clone, Copy, Default)] #[repr(C)] pub struct Vec3 { pub x: f32, pub y: f32, }
    impl Vec3 { pub fn sum(self) -> f32 { self.x + self.y } }
    #[derive(Default)] pub struct Shape { pub sides: i32, }
    impl Shape { pub fn corners(&self) -> i32 { self.sides } }
    pub fn dot(a: Vec3, b: Vec3) -> f32 { a.x * b.x + a.y * b.y }
}"#;

const PHYSICS: &str = r#"
#[moonwire_plugin::module]
pub mod physics {
    use moonwire_plugin::{Error, Host};
    #[moonwire(from = "vectors")] #[derive(Clone, Copy, Default)] #[repr(C)] pub struct Vec3 { pub x: f32, pub y: f32, }
    #[moonwire(from = "vectors")] #[derive(Default)] pub struct Shape { pub sides: i32, }
    #[derive(Default)] pub struct Body { pub velocity: Vec3, #[moonwire(base)] shape: Shape }
    impl Body { pub fn energy(&self, host: Host) -> Result<f32, Error> { host.call("vectors", "dot", (self.velocity, self.velocity)) } }
}"#;

const DEEPER: [(&str, &str); 1] = [("pub x: f32,", "pub z: f64, pub x: f32,")];

#[test]
fn one_type_serves_both_plugins_in_either_order() {
    let (vectors, physics) = (rust_plugin(VECTORS), rust_plugin(PHYSICS));
    for names in [["a", "b"], ["b", "a"]] {
        let rig = Rig::with_plugins(&[(names[0], &vectors), (names[1], &physics)]);
        let seen: (f32, f32, i32) = rig.eval(
            "local vectors, body = require 'vectors', require('physics').Body()
             local v = vectors.Vec3() v.x, v.y = 3, 4
             body.velocity, body.sides = v, 5
             assert(not require('physics').Vec3)
             return body:energy(), body.velocity:sum() + vectors.dot(body.velocity, v), body:corners()",
        );
        assert_eq!(seen, (25.0, 32.0, 5));
    }
}

#[test]
fn a_type_gains_its_methods_when_its_own_plugin_comes() {
    let rig = Rig::watching();
    rig.folder.write(crate::rig::plugin_file("physics"), rust_plugin(PHYSICS));
    rig.next_outcome().unwrap();
    rig.run("body = require('physics').Body() body.velocity = { x = 3, y = 4 } v = body.velocity assert(not v.sum)");
    assert_has(&rig.error("body:energy()"), "module 'vectors' not found");
    rig.folder.write(crate::rig::plugin_file("vectors"), rust_plugin(VECTORS));
    rig.next_outcome().unwrap();
    assert_eq!(rig.eval::<(f32, i32)>("return body:energy() + v:sum(), body:corners()"), (32.0, 0));
    swap(
        &rig,
        "vectors",
        &rust_plugin(&all_edited(VECTORS, &[("{ a.x", "{ 100.0 + a.x"), ("{ self.sides", "{ 9 + self.sides")])),
    )
    .unwrap();
    assert_eq!(rig.eval::<(f32, i32)>("return body:energy(), body:corners()"), (125.0, 9));
}

#[test]
fn a_shared_type_changes_in_all_plugins_at_once() {
    let rig = Rig::with_plugins(&[("vectors", &rust_plugin(VECTORS)), ("physics", &rust_plugin(PHYSICS))]);
    rig.run("body = require('physics').Body() body.velocity = { x = 3, y = 4 } v = body.velocity");
    let (both, state) =
        ([("vectors", VECTORS), ("physics", PHYSICS)], "return body:energy() + v:sum(), v.z, body.velocity.z");
    for ([first, second], edits, z) in [(both, &DEEPER[..], Some(0.0)), ([both[1], both[0]], &[], None)] {
        let before: (f32, Option<f64>, Option<f64>) = rig.eval(state);
        let message = swap(&rig, first.0, &rust_plugin(&all_edited(first.1, edits))).unwrap_err();
        assert_has(&message, &format!("is not loaded yet: {} has another layout of vectors.Vec3", second.0));
        rig.runtime.pump();
        assert_eq!(rig.eval::<(f32, Option<f64>, Option<f64>)>(state), before);
        swap(&rig, second.0, &rust_plugin(&all_edited(second.1, edits))).unwrap();
        assert_eq!(rig.eval::<(f32, Option<f64>, Option<f64>)>(state), (32.0, z, z));
    }
}

#[test]
fn a_class_that_is_gone_never_shows_a_migrated_type() {
    let rig = Rig::with_plugins(&[("vectors", &rust_plugin(VECTORS)), ("physics", &rust_plugin(PHYSICS))]);
    rig.run("body = require('physics').Body()");
    swap(&rig, "physics", &rust_plugin("#[moonwire_plugin::module] mod physics {}")).unwrap();
    rig.run("assert(body.velocity:sum() + body:corners() == 0)");
    swap(&rig, "vectors", &rust_plugin(&all_edited(VECTORS, &[DEEPER[0], ("pub sides", "pub area: f64, pub sides")])))
        .unwrap();
    rig.run("assert(not body.velocity and not body.sides)");
    assert_has(&rig.error("require('vectors').Shape.corners(body)"), "must be a Shape, got physics.Body");
}

#[test]
fn a_common_crate_gives_both_plugins_the_type() {
    let source = &all_edited(VECTORS, &[("::module]", "::module(embedded)]")]);
    let libraries = &[Crate { name: "common", source, ..Crate::default() }];
    let build = |name, source| Crate { name, source, libraries, ..Crate::default() }.build();
    let user = "#[moonwire_plugin::module] mod user { pub fn flip(v: common::vectors::Vec3) -> Vec<common::vectors::Vec3> { vec![v] } }";
    let rig = Rig::with_plugins(&[
        ("user", &build("user", user)),
        ("vectors", &build("home", "moonwire_plugin::export!(common::vectors::ENTRY);")),
    ]);
    assert_eq!(rig.eval::<f32>("return require('user').flip({ x = 1, y = 2 })[1]:sum()"), 3.0);
}

#[test]
fn a_module_spans_files() {
    let source = "mod bodies; mod forces; mod ids;
        #[moonwire_plugin::module] mod world {
            pub use crate::bodies::part::*;
            pub use crate::forces::part::*;
            #[derive(Default)] #[moonwire(state)] pub(crate) struct World { pub last: crate::ids::Id }
            pub fn mass(body: &Body) -> f64 { body.mass }
        }";
    let bodies = "#[moonwire_plugin::part(of = \"world\")] pub mod part {
        #[derive(Default)] pub struct Body { pub mass: f64, pub(crate) id: crate::ids::Id } }";
    let forces = "#[moonwire_plugin::part(of = \"world\", namespace = \"forces.simple\")] pub mod part {
        use crate::world::{Body, World};
        pub const GRAVITY: f64 = 10.0;
        impl Body {
            pub fn new(world: &mut World, mass: f64) -> Self { world.last.number += 1; Self { mass, id: world.last } }
            pub fn weight(&self) -> f64 { self.mass * GRAVITY + self.id.number as f64 }
        } }";
    let build = |fields: &str| {
        let ids = format!("#[derive(Clone, Copy, Default, moonwire_plugin::Layout)] pub struct Id {{ {fields} }}");
        Crate {
            name: "world",
            source,
            files: &[("bodies.rs", bodies), ("forces.rs", forces), ("ids.rs", &ids)],
            ..Crate::default()
        }
        .build()
    };
    let rig = Rig::with_plugins(&[("world", &build("pub number: u32"))]);
    assert_eq!(
        rig.eval::<f64>(
            "world = require 'world' body = world.Body(2) return world.mass(body) * world.forces.simple.GRAVITY"
        ),
        20.0
    );
    swap(&rig, "world", &build("pub kind: u8, pub number: u64")).unwrap();
    assert_eq!(rig.eval::<(f64, f64)>("return body:weight(), world.Body(0):weight()"), (21.0, 2.0));
}

#[test]
fn the_same_sources_link_into_an_engine() {
    let libraries =
        &[("vectors", VECTORS), ("physics", PHYSICS)].map(|(name, source)| Crate { name, source, ..Crate::default() });
    let source = "#[unsafe(no_mangle)]
        pub static LINKED: [moonwire_plugin::abi::mw_entry; 2] = [physics::physics::ENTRY, vectors::vectors::ENTRY];";
    let (rig, engine) =
        (Rig::new(), Crate { name: "linked", source, libraries, features: &["static"], ..Crate::default() }.build());
    // SAFETY: the library stands for an engine's executable, is never unloaded, and has that static.
    unsafe {
        let engine =
            Box::leak(Box::new(libloading::Library::new(rig.folder.write(library_name("engine"), engine)).unwrap()));
        assert!(engine.get::<mw_entry>("moonwire_plugin_entry").is_err());
        (**engine.get::<*const [mw_entry; 2]>("LINKED").unwrap())
            .into_iter()
            .for_each(|entry| rig.runtime.register(entry).unwrap());
    }
    assert_eq!(
        rig.eval::<f32>("local body = require('physics').Body() body.velocity = { x = 3, y = 4 } return body:energy()"),
        25.0
    );
}
