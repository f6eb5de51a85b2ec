//! `moonwire run --watch`, while its files change.

use moonwire_testkit::{Folder, edited, library_name, rust_plugin};

use crate::process::{Running, assert_has, moonwire};

const PLUGIN: &str = "#[moonwire_plugin::module] mod tally {
    #[derive(Default)] pub struct Tally { pub count: i64 }
    impl Tally { pub fn bump(&mut self) -> &'static str { self.count += 1; \"first\" } }
}";

const MAIN: &str = "local game = {}
local CONSTANT = 10
local frames, native_frames, tally, bump = 0, 0
local function greeting() return 'hello' end
function game.update()
  frames = frames + 1
  if not tally and package.preload.tally then
    tally = require('tally').Tally()
    bump = tally.bump
  end
  native_frames = native_frames + (tally and 1 or 0)
  local plugin = tally and bump(tally) or 'none'
  print(frames, tally and tally.count or 0, native_frames, ('%s %s %d'):format(plugin, greeting(), CONSTANT))
end
return game
";

fn watch(folder: &Folder) -> Running {
    std::fs::create_dir_all(folder.join("drop")).unwrap();
    Running::start(&mut moonwire(folder.path(), &["run", "main.lua", "--watch", "--plugins", "drop", "--fps", "500"]))
}

#[test]
fn both_sides_change_while_the_counters_run_on() {
    let (first, second) = (rust_plugin(PLUGIN), rust_plugin(&edited(PLUGIN, "first", "second")));
    let (folder, library) = (Folder::new(), format!("drop/{}", library_name("whatever")));
    let mut text = MAIN.to_owned();
    let mut save = |old, new| {
        text = edited(&text, old, new);
        folder.write("main.lua", &text);
    };
    save("", "");
    let mut game = watch(&folder);
    game.out.expect("none hello 10");

    folder.write(&library, &first);
    game.out.expect("first hello 10");
    folder.write(&library, &second);
    game.out.expect("second hello 10");
    assert_has(&game.log.expect("reloaded plugin tally (version 2)"), " ms: swapped Tally.new, Tally:bump");
    folder.write(&library, &first[..first.len() / 2]);
    assert_has(&game.log.expect("was not loaded: it is not a whole library"), "Version 2 keeps running.");

    save("'hello'", "'goodbye'");
    game.out.expect("second goodbye 10");
    assert_has(&game.log.expect("reloaded main.lua in "), " ms: swapped greeting");
    save("= 10", "= 20");
    game.out.expect("second goodbye 20");
    save("= 20", "= 30 +");
    assert_has(&game.log.expect("main.lua:3:"), "the old code keeps running");
    game.out.expect("second goodbye 20");
    save("= 30 +", "= 30");
    game.out.expect("second goodbye 30");
    save("return game", "moonwire.quit(4) return game");
    assert_eq!(game.exit_code(), 4);

    let counters = game
        .out
        .seen
        .iter()
        .map(|line| line.split('\t').take(3).map(|count| count.parse().unwrap()).collect::<Vec<usize>>());
    let mut expected_native = 0;
    for (index, counters) in counters.enumerate() {
        expected_native += usize::from(expected_native > 0 || counters[1] > 0);
        assert_eq!(counters, [index + 1, expected_native, expected_native]);
    }
    assert!(expected_native > 0);
}

#[test]
fn an_error_in_a_frame_is_logged_once_and_the_next_save_resumes() {
    let (folder, text) = (
        Folder::new(),
        "local n = 0\nreturn { update = function() n = n + 1 assert(n < 3, 'too many') print('frame ' .. n) end }\n",
    );
    folder.write("main.lua", text);
    let mut game = watch(&folder);
    game.log.expect("main.lua:2: too many");
    folder.write("main.lua", edited(text, "n < 3", "n ~= 3"));
    game.out.expect("frame 5");
    game.log.expect("reloaded main.lua");
    assert_eq!(game.out.seen, ["frame 1", "frame 2", "frame 4", "frame 5"]);
    assert_eq!(game.log.seen.iter().filter(|line| line.contains("too many")).count(), 1);
}

#[test]
fn a_script_that_fails_to_load_starts_when_it_is_mended() {
    let (folder, plugin) = (Folder::new(), rust_plugin(PLUGIN));
    folder.write("main.lua", "return +");
    let mut game = watch(&folder);
    game.log.expect("main.lua:1:");
    folder.write("main.lua", "require 'later.on' require 'tally' print('started') return {}");
    game.log.expect("module 'later.on' not found");
    folder.write("later/on.lua", "error('not yet')");
    game.log.expect("not yet");
    folder.write("later/on.lua", "");
    game.log.expect("module 'tally' not found");
    folder.write(format!("drop/{}", library_name("tally")), plugin);
    game.out.expect("started");
    folder.write(
        "main.lua",
        "require 'later.on' require 'tally' print('started') return { update = function() print('frame') end }",
    );
    game.out.expect("frame");
    assert_eq!(game.out.seen, ["started", "frame"]);
}

#[test]
fn a_script_with_a_loop_of_its_own_can_pump() {
    let (folder, text) = (
        Folder::new(),
        "local function is_done() return false end\nprint('looping')\nrepeat moonwire.pump() until is_done()\nmoonwire.quit(5)\n",
    );
    folder.write("main.lua", text);
    let mut game = watch(&folder);
    game.out.expect("looping");
    folder.write("main.lua", edited(&edited(text, "false", "true"), "quit(5)", "quit(6)"));
    game.log.expect("main.lua:4: `moonwire.quit(6)` is still running or has not been reached");
    assert_eq!(game.exit_code(), 5);
}
