//! `moonwire run`, without watching.

use std::process::Stdio;
use std::time::{Duration, Instant};

use moonwire_testkit::{Folder, library_name, rust_plugin};

use crate::process::{assert_has, finish, moonwire};

fn run(script: &str, args: &[&str]) -> (i32, String, String) {
    let folder = Folder::new();
    folder.write("game/main.lua", script);
    folder.write("game/beside.lua", "return 'beside'");
    finish(moonwire(folder.path(), &["run", "game/main.lua"]).args(args))
}

#[test]
fn a_script_gets_its_arguments_and_its_folder() {
    let outcome = run("print(arg[0], #arg, arg[1], arg[2], (require 'beside'))", &["--", "--fps", "é x"]);
    assert_eq!(outcome, (0, "game/main.lua\t2\t--fps\té x\tbeside\n".to_owned(), String::new()));
}

#[test]
fn frames_run_until_their_count_or_quit() {
    let script = "local n = 0 return { update = function(dt) n = n + 1 io.write(n, ':', dt, ' ') if n == 3 then moonwire.quit(7) end end }";
    assert_eq!(run(script, &["--frames", "0"]).1, "");
    assert_eq!(run(script, &["--frames", "2", "--fps", "1000"]), (0, "1:0.001 2:0.001 ".to_owned(), String::new()));
    let (code, out, _) = run(script, &["--fps", "0"]);
    assert_eq!((code, out.split_whitespace().count()), (7, 3));
    assert_eq!(run("moonwire.quit(3) return { update = error }", &[]).0, 3);
}

#[test]
fn frames_are_paced() {
    let started = Instant::now();
    assert_eq!(run("return { update = function() end }", &["--frames", "11", "--fps", "50"]).0, 0);
    assert!(started.elapsed() >= Duration::from_millis(200));
}

#[test]
fn an_uncaught_error_exits_with_one() {
    for (script, message) in [
        ("\nerror('at the top')", "game/main.lua:2: at the top\nstack traceback:"),
        ("return { update = function() error('in a frame') end }", "game/main.lua:1: in a frame"),
        ("\n\nreturn +", "game/main.lua:3: unexpected symbol"),
        ("\nrequire 'absent'", "game/main.lua:2: module 'absent' not found"),
        ("moonwire.quit('x')", "game/main.lua:1: moonwire.quit: argument 1 (code) must be an integer"),
    ] {
        let (code, out, log) = run(script, &[]);
        assert_eq!((code, &*out), (1, ""));
        assert_has(&log, message);
    }
}

#[test]
fn a_missing_file_or_folder_is_named() {
    let folder = Folder::new();
    assert_has(&finish(&mut moonwire(folder.path(), &["run", "absent.lua"])).2, "absent.lua: there is no such file");
    assert_has(&finish(&mut moonwire(folder.path(), &["dev"])).2, "scripts/main.lua: there is no such file");
    let (code, _, log) = run("", &["--plugins", "absent"]);
    assert_eq!(code, 1);
    assert_has(&log, if cfg!(windows) { "absent: Path not found" } else { "absent: No such file" });
}

#[test]
fn a_script_may_have_the_name_of_a_library() {
    let folder = Folder::new();
    folder.write("string.lua", "return { update = function() print(require('string').rep('a', 2)) end }");
    assert_eq!(finish(&mut moonwire(folder.path(), &["run", "string.lua", "--frames", "1"])).1, "aa\n");
}

#[test]
fn a_script_may_restart_itself() {
    let script = "assert(not STARTED) STARTED = true
        local marks = assert(io.open('marks', 'a+')) marks:write('x'):seek('set')
        local count = #marks:read('a') print(count)
        if count < 3 then moonwire.restart() end";
    assert_eq!(run(script, &[]).1, "1\n2\n3\n");
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no SIGPIPE, and `print` ignores errors")]
fn it_ends_when_nothing_reads_its_output() {
    let folder = Folder::new();
    folder.write("main.lua", "return { update = function() print('frame') end }");
    let mut child =
        moonwire(folder.path(), &["run", "main.lua", "--frames", "6000"]).stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(!child.wait().unwrap().success());
}

const WORKER: &str = "#[moonwire_plugin::module] mod worker {
    #[derive(Default)] pub struct Save;
    impl Drop for Save { fn drop(&mut self) { panic!(\"the disk is full\") } }
    pub fn work() -> i32 { std::thread::spawn(|| 1).join().unwrap() }
}";

fn run_with_worker(script: &str) -> (i32, String, String) {
    let folder = Folder::new();
    folder.write(format!("plugins/{}", library_name("worker")), rust_plugin(WORKER));
    folder.write("main.lua", script);
    finish(&mut moonwire(
        folder.path(),
        &["run", "main.lua", "--plugins", "plugins", "--", &format!("plugins/{}", library_name("worker"))],
    ))
}

#[test]
fn an_error_in_a_finalizer_is_logged() {
    let (code, _, log) = run_with_worker(
        "KEPT = require('worker').Save() warn('@off') warn('hidden') warn('@on') warn('in ', 'pieces')",
    );
    assert_eq!(code, 0);
    assert_has(&log, "dropping a worker.Save failed: panicked at src/lib.rs:3:");
    assert_has(&log, "warning: in pieces\n");
    assert!(!log.contains("hidden"));
}

#[test]
fn it_goes_on_while_a_coroutine_waits() {
    let folder = Folder::new();
    let plugin = "#[moonwire_plugin::module] mod slow { use moonwire_plugin::Pending;
        pub fn twice(x: i32) -> Pending<i32> { Pending::spawn(move || 2 * x) } }";
    folder.write(moonwire_testkit::library_name("slow"), moonwire_testkit::rust_plugin(plugin));
    for (last, code) in [("", 0), ("error('late')", 1)] {
        folder.write(
            "main.lua",
            format!("local m = require 'slow' coroutine.wrap(function() print(m.twice(m.twice(1))) {last} end)()"),
        );
        let (exit_code, out, log) = finish(&mut moonwire(folder.path(), &["run", "main.lua", "--plugins", "."]));
        assert_eq!((&*out, exit_code), ("4\n", code));
        assert_eq!(log.contains("main.lua:1: late"), code == 1);
    }
}

#[test]
fn lua_takes_paths_that_are_not_ascii() {
    let script = "local name = arg[1] .. '.lua'
        local file = assert(io.open(name, 'w')) file:write('return 7'):close()
        print(dofile(name), package.searchpath(arg[1], '?.lua'), (function() for line in io.lines(name) do return line end end)())
        assert(os.rename(name, 'ж' .. name)) assert(not io.open(name))
        file = assert(io.open('ж' .. name, 'wb')) file:write(string.dump(function() return 8 end)):close()
        print(dofile('ж' .. name), os.remove('ж' .. name))";
    let (folder, expected) = (Folder::new(), "7\t月é.lua\treturn 7\n8\ttrue\n");
    folder.write("日.lua", format!("assert(io.open('日.lua')):close() {script}"));
    let outcome = finish(&mut moonwire(folder.path(), &["run", "日.lua", "--", "月é"]));
    assert_eq!(outcome, (0, expected.to_owned(), String::new()));
}
