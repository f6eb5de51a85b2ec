//! What an editor is told.

use std::process::Command;

use moonwire_testkit::Folder;

use crate::rig::{Rig, WORLD, generate};

#[test]
fn annotations_have_types_docs_and_results() {
    let text = generate(WORLD).unwrap().pop().unwrap().text;
    for part in [
        "---@meta world\n",
        "--- A point.\n---@class world.Vec3\n--- East.\n---@field x number\n",
        "---@operator add(world.Vec3): world.Vec3\n",
        "---@class world.Body: world.Node\n---@overload fun(name: string): world.Body\n",
        "---@param by integer\n---@return integer value\n---@return integer rest\nfunction M.math.divide(value, by) end",
        "---@return world.Body?\nfunction M.find(name) end",
        "---@field add (fun(a: integer, b: number): number)?",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!text.contains("distance"));
}

#[test]
#[ignore = "needs lua-language-server"]
fn the_language_server_finds_the_mistakes_and_nothing_else() {
    let (rig, project, logs) = (Rig::new(), Folder::new(), Folder::new());
    rig.generate("world.toml").generate("scene.toml").generate("odd.toml");
    for name in ["world", "scene", "static"].map(|module| format!("{module}_annotations.lua")) {
        project.write(&name, rig.read(&name));
    }
    let script = "local world = require('world')
        local body = world.Body('crate')
        print(body:sink() + world.math.dot(body.position, world.Vec3(1, 2, 3) + body.position), world.twice('a'))
        print(world.cast(world.Layer.Air).point.x, require('scene').Sprite():kind(), require('static')['end'](1))
        print(body.wings)
        world.parse(body)";
    project.write("main.lua", script);
    let mut server = Command::new("lua-language-server");
    server.args(["--check=.", "--checklevel=Warning", "--check_format=pretty"]).current_dir(project.path());
    server.args(["logpath", "metapath"].map(|option| format!("--{option}={}", logs.join(option).display())));
    let report = String::from_utf8_lossy(&server.output().unwrap().stdout).into_owned();
    for part in ["main.lua:5:", "undefined-field", "main.lua:6:", "param-type-mismatch", " 2 problems found"] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
}
