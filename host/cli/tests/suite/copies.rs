//! What loading plugins does to a whole process: its private copies, its thread-local keys and its memory.

#![cfg(target_os = "linux")]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libc::{SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGTERM};
use moonwire_testkit::{Folder, c_plugin, edited, rust_plugin};

use crate::process::{Running, assert_has, finish, moonwire};

/// Its mention of `$ORIGIN` puts links to the whole project beside each copy.
const PROBE: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <moonwire_plugin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
const char SEARCH[] = "$ORIGIN", VERSION[] = "version #0000";
static mw_status print_path(const mw_call *call, const mw_slot *args, mw_slot *results) {
  Dl_info info;
  if (dladdr((void *)print_path, &info)) dprintf(1, "copy %s\n", info.dli_fname);
  return MW_OK;
}
static mw_status fork_and_exit(const mw_call *call, const mw_slot *args, mw_slot *results) {
  pid_t child = fork();
  if (child == 0) exit(0);
  if (waitpid(child, 0, 0) != child) abort();
  return MW_OK;
}
static mw_status take_key(const mw_call *call, const mw_slot *args, mw_slot *results) {
  pthread_key_t key;
  if (pthread_key_create(&key, 0)) abort();
  return MW_OK;
}
static void *borrow_keys(void *unused) {
  for (pthread_key_t key; !pthread_key_create(&key, 0);) pthread_key_delete(key);
  abort();
}
static mw_status keep_wanting_a_key(const mw_call *call, const mw_slot *args, mw_slot *results) {
  pthread_t thread;
  if (pthread_create(&thread, 0, borrow_keys, 0)) abort();
  return MW_OK;
}
static mw_status call_back(const mw_call *call, const mw_slot *args, mw_slot *results) {
  results[0].i = ((int (*)(void))(intptr_t)args[0].i)();
  return MW_OK;
}
static const mw_param INTEGER = {.type_name = "i64"};
static const mw_icall ICALLS[] = {{.name = "print_path", .thunk = print_path},
                                  {.name = "fork_and_exit", .thunk = fork_and_exit},
                                  {.name = "take_key", .thunk = take_key},
                                  {.name = "keep_wanting_a_key", .thunk = keep_wanting_a_key},
                                  {.name = "call_back", .thunk = call_back, .params = &INTEGER, .param_count = 1,
                                   .results = &INTEGER, .result_count = 1}};
static const mw_module MODULE = {.abi = MW_ABI, .name = "probe", .icalls = ICALLS, .icall_count = MW_COUNT(ICALLS)};
MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) { return &MODULE; }
"#;

/// `swap` writes the next version of a plugin over its file, by numbering the `#0000` in it.
const PRELUDE: &str = "probe = require 'probe'
local count, places = 0, {}
function swap(name)
  local file <close> = assert(io.open(('plugins/lib%s.so'):format(name), 'r+b'))
  count = count + 1
  places[name] = places[name] or file:read('a'):find('version #', 1, true) + 8
  file:seek('set', places[name])
  file:write(('%04d'):format(count)):flush()
  return moonwire.reload(name)
end
";

const SERVE: &str = "probe.print_path() for line in io.lines() do assert(load(line))() end";

/// A project with the probe in it, and a temporary folder of its own.
struct Project {
    folder: Folder,
    temporary: Folder,
}

impl Project {
    fn new() -> Self {
        let folder = Folder::new();
        folder.write("plugins/libprobe.so", c_plugin(PROBE));
        Self { folder, temporary: Folder::new() }
    }

    fn command(&self, script: &str) -> Command {
        self.folder.replace("main.lua", format!("{PRELUDE}{script}"));
        let mut command = moonwire(self.folder.path(), &["run", "main.lua", "--plugins", "plugins"]);
        command.env("TMPDIR", self.temporary.path()).env("MOONWIRE_LOG", "error");
        // The tests may themselves run under `nohup`, or in the background.
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            set_action(&mut command, signal, libc::SIG_DFL);
        }
        command
    }

    /// Starts a process that runs each line it is told, and returns the path of its copy too.
    fn serve(&self) -> (Running, PathBuf) {
        let mut game = Running::start(self.command(SERVE).stdin(Stdio::piped()));
        let copy = next_copy(&mut game);
        (game, copy)
    }

    /// Runs a script that must succeed and leave nothing new, and returns its output.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        let before = self.left();
        let output = self.command(script).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{}: {:#?}", output.status, log.lines().rev().take(9).collect::<Vec<_>>());
        assert!(self.left().iter().all(|path| before.contains(path)));
        String::from_utf8(output.stdout).unwrap()
    }

    fn left(&self) -> Vec<PathBuf> {
        entries(self.temporary.path())
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!(self.left(), [] as [PathBuf; 0]);
        assert!(self.folder.join("plugins/libprobe.so").exists() && self.folder.join("main.lua").exists());
    }
}

fn set_action(command: &mut Command, signal: i32, action: libc::sighandler_t) {
    // SAFETY: `signal` may be called between fork and exec, and the action is no function.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, action);
            Ok(())
        })
    };
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[track_caller]
fn next_copy(game: &mut Running) -> PathBuf {
    game.out.expect("copy ")["copy ".len()..].into()
}

#[track_caller]
fn swap_probe(game: &mut Running) -> PathBuf {
    game.tell("assert(swap 'probe') probe.print_path()");
    next_copy(game)
}

fn folder_of(copy: &Path) -> &Path {
    copy.ancestors().nth(3).unwrap()
}

#[test]
fn every_version_stays_where_the_loader_says_in_one_private_folder() {
    let project = Project::new();
    let built = || fs::read(project.folder.join("plugins/libprobe.so")).unwrap();
    let (mut game, first) = project.serve();
    let first_built = built();
    let second = swap_probe(&mut game);
    assert!(first_built != built());
    assert!(fs::read(&first).unwrap() == first_built && fs::read(&second).unwrap() == built());
    assert_eq!(project.left(), [folder_of(&first)]);
    assert_eq!(folder_of(&first).metadata().unwrap().permissions().mode() & 0o7777, 0o700);
    assert!(first.parent().unwrap().join("../main.lua").is_symlink());
    game.tell("os.exit(3)");
    assert_eq!(game.exit_code(), 3);
    project.assert_clean();
}

#[test]
fn nothing_is_left_after_a_script_ends_or_fails() {
    let project = Project::new();
    for (ending, code) in [("", 0), ("moonwire.quit(4)", 4), ("error 'failed'", 1)] {
        let (exit_code, out, _) = finish(&mut project.command(&format!("probe.print_path() {ending}")));
        assert_eq!(exit_code, code);
        assert_has(&out, project.temporary.path().to_str().unwrap());
        project.assert_clean();
    }
}

#[test]
fn nothing_is_left_after_a_signal_in_an_endless_loop() {
    let project = Project::new();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        let mut game = Running::start(&mut project.command("probe.print_path() while true do end"));
        assert!(next_copy(&mut game).exists());
        game.send(signal);
        assert_eq!(game.fatal_signal(), Some(signal));
        project.assert_clean();
    }
}

#[test]
fn nothing_is_left_after_the_reader_has_gone() {
    let project = Project::new();
    for script in ["while true do print 'line' end", "for _ = 1, 100000 do print 'line' end"] {
        let mut child = project.command(script).stdout(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!(child.wait().unwrap().signal(), Some(SIGPIPE));
        project.assert_clean();
    }
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let project = Project::new();
    let mut command = project.command(SERVE);
    set_action(&mut command, SIGHUP, libc::SIG_IGN);
    let mut game = Running::start(command.stdin(Stdio::piped()));
    next_copy(&mut game);
    game.send(SIGHUP);
    assert!(swap_probe(&mut game).exists());
    game.send(SIGTERM);
    assert_eq!(game.fatal_signal(), Some(SIGTERM));
}

#[test]
fn the_next_run_sweeps_a_killed_processs_folder_and_not_a_live_ones() {
    let project = Project::new();
    let ((mut killed, stale), (_live, kept)) = (project.serve(), project.serve());
    killed.send(SIGKILL);
    assert_eq!(killed.fatal_signal(), Some(SIGKILL));
    assert!(stale.exists());
    project.run("");
    assert_eq!(project.left(), [folder_of(&kept)]);
    assert!(kept.exists() && project.folder.join("plugins/libprobe.so").exists());
}

#[test]
fn a_sweep_leaves_what_is_not_a_dead_processs_folder() {
    let project = Project::new();
    let make = |name: &str, file: &str, mode| {
        let folder = project.temporary.write(format!("{name}/{file}"), "").parent().unwrap().to_owned();
        fs::set_permissions(&folder, Permissions::from_mode(mode)).unwrap();
        folder
    };
    make("moonwire-copies-starting", "draft", 0o700);
    make("moonwire-copies-shared", "lock", 0o777);
    let other = make("other", "lock", 0o700);
    symlink(&other, project.temporary.join("moonwire-copies-link")).unwrap();
    let kept = project.left();
    make("moonwire-copies-dead", "lock", 0o700);
    project.run("");
    assert_eq!(project.left(), kept);
    assert!(other.join("lock").exists());
}

#[test]
fn processes_that_start_together_keep_their_copies() {
    let project = Project::new();
    let mut command = project.command(SERVE);
    let mut games: Vec<_> = (0..16).map(|_| Running::start(command.stdin(Stdio::piped()))).collect();
    let copies: Vec<_> = games.iter_mut().map(next_copy).collect();
    assert!(copies.iter().all(|copy| copy.exists()));
    assert_eq!(project.left().len(), games.len());
}

#[test]
fn a_forked_child_leaves_the_folder_to_its_parent() {
    let project = Project::new();
    let (mut game, _) = project.serve();
    game.tell("probe.fork_and_exit() probe.print_path()");
    assert!(next_copy(&mut game).exists());
}

#[test]
fn a_copy_that_the_system_refuses_is_removed_at_once() {
    let project = Project::new();
    let (mut game, copy) = project.serve();
    let before = entries(folder_of(&copy));
    let unbound = edited(PROBE, "pid_t child = fork()", "int absent(void); pid_t child = absent()");
    project.folder.write("plugins/libprobe.so", c_plugin(&unbound));
    game.tell("print(moonwire.reload 'probe')");
    game.out.expect("the system refused it: undefined symbol: absent");
    assert_eq!(entries(folder_of(&copy)), before);
}

#[test]
fn loading_goes_on_after_a_cleaner_has_been() {
    let project = Project::new();
    let (mut game, first) = project.serve();
    let lock = folder_of(&first).join("lock");
    fs::remove_file(&lock).unwrap();
    assert_eq!(folder_of(&swap_probe(&mut game)), folder_of(&first));
    assert!(File::open(lock).unwrap().try_lock().is_err());

    fs::remove_dir_all(folder_of(&first)).unwrap();
    let third = swap_probe(&mut game);
    assert_eq!(project.left(), [folder_of(&third)]);

    // A folder that others can write has taken the name.
    fs::remove_dir_all(folder_of(&third)).unwrap();
    fs::create_dir(folder_of(&third)).unwrap();
    fs::set_permissions(folder_of(&third), Permissions::from_mode(0o777)).unwrap();
    assert_ne!(folder_of(&swap_probe(&mut game)), folder_of(&third));
    fs::remove_dir(folder_of(&third)).unwrap();

    game.tell("os.exit(0)");
    assert_eq!(game.exit_code(), 0);
    project.assert_clean();
}

#[test]
fn a_missing_temporary_folder_is_named() {
    let project = Project::new();
    let (code, _, log) = finish(project.command("").env("TMPDIR", project.temporary.join("absent")));
    assert_eq!(code, 1);
    assert_has(&log, "libprobe.so was not loaded: no private copy of it could be made: No such file");
    assert_has(&log, "absent");
}

const THREADED: &str = r#"#[moonwire_plugin::module] mod threaded_a {
    extern "C" fn on_a_thread() -> i32 { std::thread::spawn(|| version()[9..].parse().unwrap()).join().unwrap() }
    pub fn version() -> &'static str { std::hint::black_box("version #0000") }
    pub fn work() -> i32 { on_a_thread() }
    pub fn callback() -> i64 { on_a_thread as extern "C" fn() -> i32 as usize as i64 }
    pub fn fail() { panic!("as it was asked to") }
}"#;

/// A project with the plugins `threaded_a` and `threaded_b`.
fn threaded_project() -> Project {
    let (project, mut library, name) = (Project::new(), rust_plugin(THREADED), b"threaded_a");
    project.folder.write("plugins/libthreaded_a.so", &library);
    let places: Vec<_> = (0..library.len()).filter(|at| library[*at..].starts_with(name)).collect();
    places.iter().for_each(|at| library[at + name.len() - 1] = b'b');
    project.folder.write("plugins/libthreaded_b.so", &library);
    project
}

/// Checks what a script printed: the number of versions that loaded, and the last refusal.
#[track_caller]
fn assert_limit(out: &str, least: u32) {
    let (loaded, refusal) = out.split_once('\t').unwrap();
    assert!(loaded.parse::<u32>().unwrap() >= least, "{out}");
    assert_has(refusal, "used up the process's thread-local keys; start the program again");
}

#[test]
fn versions_that_use_threads_at_once_are_refused_in_time() {
    let script = "local plugin, loaded, refusal = require 'threaded_a', 0
        for version = 1, 1100 do
          local swapped, reason = swap 'threaded_a'
          if swapped then loaded = version else refusal = reason end
          assert(plugin.work() == loaded)
        end
        print(loaded, refusal)";
    assert_limit(&threaded_project().run(script), 450);
}

#[test]
fn old_versions_of_several_plugins_may_first_use_threads_much_later() {
    let script = "local callbacks, last, refusal = {}
        probe.keep_wanting_a_key()
        for version = 1, 1100 do
          local name = version % 2 == 0 and 'threaded_a' or 'threaded_b'
          local swapped, reason = swap(name)
          if swapped then callbacks[version], last = require(name).callback(), version else refusal = reason end
          -- The rest of the engine takes keys too.
          if version <= 100 then probe.take_key() end
        end
        -- The probe's thread holds a key at times, so near the limit a swap may follow a refusal.
        for version, callback in pairs(callbacks) do assert(probe.call_back(callback) == version) end
        assert(math.max(require('threaded_a').work(), require('threaded_b').work()) == last)
        print(last, refusal)";
    assert_limit(&threaded_project().run(script), 800);
}

#[test]
fn a_rust_plugin_without_threads_has_no_limit() {
    let project = Project::new();
    let source = "#[moonwire_plugin::module] mod plain { pub fn version() -> &'static str { \"version #0000\" } }";
    project.folder.write("plugins/libplain.so", rust_plugin(source));
    let script = "for _ = 1, 1100 do assert(swap 'plain') end print(require('plain').version())";
    assert_eq!(project.run(script), "version #1100\n");
}

#[test]
fn a_caught_panic_prints_nothing_and_reads_no_debug_information() {
    let script = "local function kilobytes()
          local status <close> = io.open('/proc/self/status')
          return tonumber(status:read('a'):match('RssAnon:%s*(%d+)'))
        end
        local before = kilobytes()
        for _ = 1, 20 do
          assert(swap 'threaded_a')
          assert(select(2, pcall(require('threaded_a').fail)):find('as it was asked to'))
        end
        io.write((kilobytes() - before) // 20)";
    let project = threaded_project();
    let (code, out, log) = finish(project.command(script).env("RUST_BACKTRACE", "1"));
    assert_eq!((code, &*log), (0, ""));
    assert!(out.parse::<i64>().unwrap() < 1024, "{out} KB a version");
}
