//! C plugins, which have only the header: they do what Rust plugins do, and what only the ABI offers.

mod descriptors;
mod externals;
mod migration;
mod plugins;
mod threads;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use moonwire_plugin::abi::mw_entry;
use moonwire_testkit::{Folder, c_plugin, cc, edited, library_name, repository, run};

use crate::engine::run_cases;
use crate::rig::{Rig, assert_has, plugin_file};
use crate::swaps::swap;

const PRELUDE: &str = include_str!("../../fixtures/prelude.c");
const ENGINE: &str = include_str!("../../fixtures/engine.c");
const PEER: &str = include_str!("../../fixtures/peer.c");
const SCENE: &str = include_str!("../../fixtures/scene.c");
const STORE: &str = include_str!("../../fixtures/store.c");
const WORKER: &str = include_str!("../../fixtures/worker.c");

fn build(source: &str) -> Vec<u8> {
    c_plugin(&format!("{PRELUDE}\n{source}"))
}

/// Counters that outlast a runtime and a plugin's versions. Their address is compiled in as `TALLY`, so no two
/// tests share a library or its statics.
struct Tally(&'static [AtomicI32; 2]);

impl Tally {
    fn new() -> Self {
        static ALL: [[AtomicI32; 2]; 64] = [const { [const { AtomicI32::new(0) }; 2] }; 64];
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        Self(&ALL[TAKEN.fetch_add(1, SeqCst)])
    }

    fn build(&self, source: &str) -> Vec<u8> {
        build(&format!("#define TALLY ((int32_t *){:#x})\n{source}", self.0.as_ptr().expose_provenance()))
    }

    fn counts(&self) -> [i32; 2] {
        self.0.each_ref().map(|count| count.load(SeqCst))
    }
}

/// A runtime with each plugin in the global of its name.
fn rig_with(plugins: &[(&str, &[u8])]) -> Rig {
    let rig = Rig::with_plugins(plugins);
    rig.take_outcomes().into_iter().for_each(|outcome| drop(outcome.unwrap()));
    plugins.iter().for_each(|(name, _)| rig.run(&format!("{name} = require '{name}'")));
    rig.run("function collect() for _ = 1, 3 do collectgarbage() end end");
    rig
}

#[test]
fn the_engine_works_from_c() {
    run_cases(&build(ENGINE));
}

#[test]
fn a_c_thread_finishes_a_call() {
    let rig = Rig::with_plugins(&[("engine", &build(&edited(ENGINE, "acme.engine", "loader")))]);
    rig.run(
        "local load = require('loader').load
         coroutine.wrap(function() node, word = load(3) failure = select(2, pcall(load, 0)) end)()",
    );
    rig.await_true("failure ~= nil");
    assert_eq!(rig.eval::<String>("return word .. node.id"), "loaded3");
    assert_has(&rig.eval::<String>("return failure"), "loader.load: there is no such node");
}
