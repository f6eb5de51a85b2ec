//! What can go wrong between a plugin's file and its running code.

use moonwire_testkit::{c_plugin, edited, rust_plugin};

use crate::rig::{Rig, assert_has};
use crate::swaps::{SMALL, small, swap};

const KEEPER: &str = r#"
use std::cell::Cell;
thread_local!(static CALLS: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
thread_local!(static LAST_WORDS: Cell<Option<LastWords>> = const { Cell::new(None) });
struct LastWords(Box<dyn Fn()>);
impl Drop for LastWords { fn drop(&mut self) { self.0() } }

#[moonwire_plugin::module]
mod keeper {
    use super::{CALLS, LAST_WORDS, LastWords};
    use std::{fs, path::Path, thread, time::Duration};
    const TEXT: &str = "the first version";

    pub fn text() -> &'static str { TEXT }
    pub fn calls() -> usize { let mut calls = CALLS.take(); calls.push(0); let count = calls.len(); CALLS.set(calls); count }
    pub fn write_at_thread_exit(file: String) {
        LAST_WORDS.set(Some(LastWords(Box::new(move || fs::write(&file, TEXT).unwrap()))));
    }
    pub fn write_once_there(signal: String, file: String) {
        thread::spawn(move || {
            while !Path::new(&signal).exists() { thread::sleep(Duration::from_millis(1)) }
            fs::write(&signal, TEXT).and_then(|()| fs::rename(signal, file)).unwrap();
        });
    }
}"#;

/// Two versions, the second made from the bytes of the first.
fn keepers() -> (Vec<u8>, Vec<u8>) {
    let (first, old, new) = (rust_plugin(KEEPER), b"the first version", b"the other version");
    let at = first.windows(old.len()).position(|bytes| bytes == old).unwrap();
    let second = [&first[..at], new, &first[at + old.len()..]].concat();
    (first, second)
}

#[track_caller]
fn assert_refused(rig: &Rig, name: &str, library: &[u8], reason: &str) {
    let message = swap(rig, name, library).unwrap_err();
    assert_has(&message, &format!("{} was not loaded: ", moonwire_testkit::library_name(name)));
    assert_has(&message, reason);
    assert_has(&message, "Version 1 keeps running.");
}

#[test]
fn a_rust_library_cut_at_each_page_is_refused() {
    let (first, second) = keepers();
    let rig = Rig::with_plugins(&[("keeper", &first)]);
    for len in (0..second.len()).step_by(4096).chain([second.len() - 1]) {
        assert_refused(&rig, "keeper", &second[..len], "it is not a whole library");
        assert_eq!(rig.eval::<String>("return require('keeper').text()"), "the first version");
    }
    swap(&rig, "keeper", &second).unwrap();
    assert_eq!(rig.eval::<String>("return require('keeper').text()"), "the other version");
}

#[test]
fn a_newer_minor_abi_is_refused() {
    use moonwire_plugin::abi::{MW_ABI_MAJOR as MAJOR, MW_ABI_MINOR as MINOR};
    let rig = Rig::with_plugins(&[("small", &small(1))]);
    let newer = edited(&edited(SMALL, ".i = 1", ".i = 2"), "return &MODULE", "MODULE.abi.minor++; return &MODULE");
    let reason = format!("it needs ABI {MAJOR}.{} and this host has {MAJOR}.{MINOR}", MINOR + 1);
    assert_refused(&rig, "small", &c_plugin(&newer), &reason);
    assert_eq!(rig.eval::<i32>("return require('small').version()"), 1);
}

#[test]
fn a_state_that_cannot_be_made_is_refused() {
    let failing = "#[moonwire_plugin::module] mod small {
        #[moonwire(state)] struct Device { id: i32 }
        impl Default for Device { fn default() -> Self { panic!(\"no device is plugged in\") } }
        pub fn version(device: &Device) -> i32 { device.id }
    }";
    let (failing, rig) = (rust_plugin(failing), Rig::with_plugins(&[("small", &small(1))]));
    for reason in ["its state could not be made: panicked at src/lib.rs:3:", "no device is plugged in"] {
        assert_refused(&rig, "small", &failing, reason);
        assert_eq!(rig.eval::<i32>("return require('small').version()"), 1);
    }
}

#[test]
fn the_same_path_gives_new_code_after_a_thread_local_was_used() {
    let (first, second) = keepers();
    let rig = Rig::with_plugins(&[("keeper", &first)]);
    let seen = || rig.eval::<(String, i32)>("local keeper = require 'keeper' return keeper.text(), keeper.calls()");
    assert_eq!([seen().1, seen().1], [1, 2]);
    swap(&rig, "keeper", &second).unwrap();
    assert_eq!(seen(), ("the other version".to_owned(), 1));
}

#[test]
fn an_old_versions_thread_vtable_and_thread_local_destructor_outlive_its_runtime() {
    let ((first, second), folder) = (keepers(), moonwire_testkit::Folder::new());
    let [at_exit, signal, by_thread] = ["at exit", "signal", "by thread"].map(|name| folder.join(name));
    let script = format!(
        "local keeper = require 'keeper' keeper.write_at_thread_exit([[{}]]) keeper.write_once_there([[{}]], [[{}]])",
        at_exit.display(),
        signal.display(),
        by_thread.display()
    );
    let owner = std::thread::spawn(move || {
        let rig = Rig::with_plugins(&[("keeper", &first)]);
        rig.run(&script);
        swap(&rig, "keeper", &second).unwrap();
    });
    owner.join().unwrap();
    assert_eq!(std::fs::read_to_string(at_exit).unwrap(), "the first version");

    std::fs::write(signal, "").unwrap();
    let started = std::time::Instant::now();
    while !by_thread.exists() {
        assert!(started.elapsed() < moonwire_testkit::PATIENCE, "the old version's thread never answered");
        std::thread::yield_now();
    }
    assert_eq!(std::fs::read_to_string(by_thread).unwrap(), "the first version");
}

#[test]
fn an_old_versions_callback_and_string_stay_valid() {
    // Each version calls what the first one left in the state.
    let source = r#"
        #include <moonwire_plugin.h>
        typedef struct { int (*callback)(void); const char *text; } Kept;
        static int number(void) { return 100; }
        static mw_status sum(const mw_call *call, const mw_slot *args, mw_slot *results) {
          Kept *kept = call->state;
          if (!kept->callback) *kept = (Kept){number, "\1"};
          results[0].i = 10 * number() + kept->callback() + kept->text[0];
          return MW_OK;
        }
        static const mw_param INTEGER = {.type_name = "i32"};
        static const mw_type KEPT = {.name = "Kept", .size = sizeof(Kept), .align = sizeof(void *)};
        static const mw_icall ICALL = {.name = "sum", .thunk = sum, .results = &INTEGER, .result_count = 1};
        static const mw_module MODULE = {.abi = MW_ABI, .name = "kept", .types = &KEPT, .type_count = 1,
                                         .state_type = "Kept", .icalls = &ICALL, .icall_count = 1};
        MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) { return &MODULE; }"#;
    let rig = Rig::with_plugins(&[("kept", &c_plugin(source))]);
    assert_eq!(rig.eval::<i32>("return require('kept').sum()"), 1101);
    swap(&rig, "kept", &c_plugin(&edited(&edited(source, "return 100", "return 200"), "\\1", "\\2"))).unwrap();
    assert_eq!(rig.eval::<i32>("return require('kept').sum()"), 2101);
}

#[cfg(target_os = "linux")]
#[test]
fn the_builds_output_is_neither_mapped_nor_open() {
    let rig = Rig::with_plugins(&[("unmapped", &small(71))]);
    let name = moonwire_testkit::library_name("unmapped");
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let mapped: Vec<_> = maps.lines().filter(|line| line.contains(&name)).collect();
    assert!(!mapped.is_empty() && mapped.iter().all(|line| line.contains("/moonwire-copies-")), "{mapped:#?}");
    let mut open = std::fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|fd| fd.path().read_link());
    assert!(!open.any(|file| file.ends_with(&name)));
    // Had it been mapped, this would be SIGBUS.
    rig.folder.write(crate::rig::plugin_file("unmapped"), "");
    assert_eq!(rig.eval::<i32>("return require('small').version()"), 71);
}

#[cfg(target_os = "linux")]
#[test]
fn a_plugin_opens_a_neighbour_long_after_loading_from_a_linked_folder() {
    let folder = moonwire_testkit::Folder::new();
    folder.write("build/lib/liblate.so", c_plugin("int late(void) { return 42; }"));
    let call = r#"void *late = dlopen("$ORIGIN/../lib/liblate.so", RTLD_NOW);
        results[0].i = late ? ((int (*)(void))dlsym(late, "late"))() : -1"#;
    let source = format!("#include <dlfcn.h>\n{}", edited(SMALL, "results[0].i = 1", call));
    folder.write("build/out/libsmall.so", c_plugin(&source));
    std::os::unix::fs::symlink("build/out", folder.join("plugins")).unwrap();
    assert_eq!(Rig::with(folder, |builder| builder).eval::<i32>("return require('small').version()"), 42);
}

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(target_arch = "aarch64", ignore = "it runs under qemu, which catches every signal")]
fn the_library_catches_no_signal() {
    let rig = Rig::with_plugins(&[("small", &small(1))]);
    assert_eq!(rig.eval::<i32>("return require('small').version()"), 1);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
    let caught = u64::from_str_radix(caught.trim(), 16).unwrap();
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGPIPE, libc::SIGTERM] {
        assert_eq!(caught >> (signal - 1) & 1, 0, "signal {signal} is caught");
    }
}
