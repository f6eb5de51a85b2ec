//! External objects. The tally is of shares and of drops.

use super::*;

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
fn an_argument_that_is_returned_is_the_same_value() {
    scene().0.run("local sprite = scene.Sprite() assert(rawequal(sprite:itself(), sprite))");
}

#[test]
fn a_type_keeps_its_release_while_lua_has_a_share() {
    let (rig, tally) = scene();
    rig.run("texture = scene.texture()");
    let uncounted = tally.build(&edited(SCENE, ", .release = release}", "}"));
    assert_has(&swap(&rig, "scene", &uncounted).unwrap_err(), "Lua has one that is in the engine's own memory");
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
