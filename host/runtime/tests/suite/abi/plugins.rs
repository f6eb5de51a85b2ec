//! Several plugins.

use super::*;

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
    let mut link = cc();
    for (name, define) in [("geometry", "-DOWNS_VEC2"), ("physics", "-UOWNS_VEC2")] {
        let object = folder.join(format!("{name}.o"));
        run(cc()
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
