//! `moonwire dev`, on copies of the demo's sources.

use std::fs;
use std::path::Path;
use std::process::Command;

use moonwire_testkit::{Folder, edited, library_name, repository, write_crate};

use crate::process::{DEEP_WATCH, Running, assert_has, finish, moonwire};

fn original(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

fn shell(line: &str) -> Command {
    let mut shell = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(shell.arg("/c"), line);
    #[cfg(unix)]
    shell.args(["-c", line]);
    shell
}

fn demo() -> Folder {
    let folder = Folder::new();
    for file in ["scripts/main.lua", "scripts/view.lua", "plugins/canvas.c"] {
        folder.write(file, original(file));
    }
    for package in ["plugins/entity", "plugins/vecmath", "plugins/spare/weather"] {
        let name = Path::new(package).file_name().unwrap().to_str().unwrap();
        write_crate(&folder.join(package), name, &original(&format!("{package}/src/lib.rs")));
    }
    folder
}

#[test]
fn the_demo_is_built_run_and_rebuilt() {
    let folder = demo();
    let mut demo = Running::start(&mut moonwire(folder.path(), &["dev", DEEP_WATCH, "--fps", "2000"]));
    let hint = demo.log.expect("to drop the spare plugin in, run: ");
    demo.out.expect("60 moths");
    assert!(demo.out.seen.iter().all(|line| !line.contains("storm") || line.contains("drop a plugin in")));
    moonwire_testkit::run(shell(hint.split_once("run: ").unwrap().1).current_dir(folder.path()));
    demo.out.expect("bounces, storm");

    let canvas = original("plugins/canvas.c");
    folder.write("plugins/canvas.c", edited(&canvas, "BLANK = ' '", "BLANK = no_such_name"));
    demo.log.expect("no_such_name");
    demo.log.expect("plugins/canvas.c was not built");
    folder.replace("plugins/canvas.c", edited(&canvas, "BLANK = ' '", "BLANK = '~'"));
    demo.out.expect("~~~~");

    let entity = original("plugins/entity/src/lib.rs");
    folder.write("plugins/entity/src/lib.rs", edited(&entity, "0.6", "no_such_constant"));
    demo.log.expect("no_such_constant");
    demo.log.expect("plugins/entity was not built");
    folder.write(
        "plugins/entity/src/lib.rs",
        edited(&entity, "world.bounces\n", "world.bounces.min(1) + u64::from(world.spawned) * 1000\n"),
    );
    demo.out.expect("60 moths, 60001 bounces");

    let frames =
        demo.out.seen.iter().filter_map(|line| line.strip_prefix("frame ")?.split(',').next()?.parse::<usize>().ok());
    assert!(frames.enumerate().all(|(index, frame)| frame == index * 300 + 1), "the game did not run on");
}

#[test]
fn without_compilers_the_sources_are_named_and_the_rest_runs() {
    let folder = demo();
    folder.write("scripts/main.lua", "return { update = function() print('running') end }");
    let (code, out, log) = finish(moonwire(folder.path(), &["dev", "--frames", "1"]).env("PATH", "").env_remove("CC"));
    assert_eq!((code, &*out), (0, "running\n"));
    assert_has(&log, "skipped plugins/canvas.c: `cc` is not installed");
    assert_has(&log, "skipped plugins/entity: `cargo` is not installed");
}

#[test]
fn a_source_that_appears_later_is_built_and_loaded() {
    for watching in ["--watch", "--poll"] {
        let folder = Folder::new();
        folder.write(
            "game/scripts/main.lua",
            "print('ready') return { update = function() if package.preload.canvas then moonwire.quit(9) end end }",
        );
        let mut game = Running::start(&mut moonwire(folder.path(), &["dev", "game", watching]));
        game.out.expect("ready");
        folder.write("game/plugins/drawing/any.c", original("plugins/canvas.c"));
        game.log.expect(&format!("loaded plugin canvas from game/plugins/{}", library_name("drawing")));
        assert_eq!(game.exit_code(), 9);
    }
}

#[test]
fn a_save_is_noticed_in_a_dependency_and_in_a_replaced_folder() {
    let folder = Folder::new();
    folder.write("scripts/main.lua", "return { update = function() print('value ' .. require('user').value()) end }");
    folder.write("common/Cargo.toml", "[package]\nname = 'common'\nedition = '2024'\n");
    folder.write("common/src/lib.rs", "pub const VALUE: i32 = 1;");
    let source = "mod target; #[moonwire_plugin::module] mod user { pub fn value() -> i32 { common::VALUE + crate::target::MORE } }";
    write_crate(&folder.join("plugins/user"), "user", source);
    folder.write("plugins/user/src/target/mod.rs", "pub const MORE: i32 = 10;");
    let manifest = fs::read_to_string(folder.join("plugins/user/Cargo.toml")).unwrap();
    folder.write(
        "plugins/user/Cargo.toml",
        edited(&manifest, "[dependencies]", "[dependencies]\ncommon = { path = '../../common' }"),
    );
    let mut game = Running::start(&mut moonwire(folder.path(), &["dev", DEEP_WATCH]));
    game.out.expect("value 11");
    folder.write("common/src/lib.rs", "pub const VALUE: i32 = 2;");
    game.out.expect("value 12");
    folder.write("plugins/user/src/target/mod.rs", "pub const MORE: i32 = 20;");
    game.out.expect("value 22");
    fs::rename(folder.join("plugins"), folder.join("old")).unwrap();
    folder.write("plugins/canvas.c", original("plugins/canvas.c"));
    game.log.expect("loaded plugin canvas");
}
