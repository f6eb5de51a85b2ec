//! Threads. The tally is of posts that were delivered and that were cancelled.

use super::*;

fn worker(library: &[u8]) -> Rig {
    let rig = rig_with(&[("worker", library)]);
    rig.run("package.loaded.inbox = { receive = function(outcome) received = outcome end }");
    rig
}

#[test]
fn a_thread_calls_only_thread_safe_icalls_and_posts_the_outcome() {
    let tally = Tally::new();
    let rig = worker(&tally.build(WORKER));
    rig.run("worker.start(worker.runtime(), 'square', 12)");
    rig.await_true("received ~= nil");
    assert_eq!(rig.eval::<i64>("worker.join() return received"), 144);

    rig.run("received = nil worker.start(worker.runtime(), 'unshared', 12) worker.join() assert(not received)");
    rig.await_true("received ~= nil");
    assert_has(&rig.eval::<String>("return received"), "thread-safe");
    drop(rig);
    assert_eq!(tally.counts(), [2, 0]);
}

#[test]
fn a_post_is_cancelled_once_if_the_runtime_closes_first() {
    let tally = Tally::new();
    let library = tally.build(WORKER);
    let (witness, rig) = (worker(&library), worker(&library));
    let closed: i64 = rig.eval("worker.start(worker.runtime(), 'square', 2) worker.join() return worker.runtime()");
    assert_eq!(tally.counts(), [0, 0]);
    drop(rig);
    assert_eq!(tally.counts(), [0, 1]);

    witness.run(&format!("worker.start({closed}, 'square', 2) worker.join()"));
    assert_eq!(tally.counts(), [0, 2]);
    witness.runtime.pump();
    drop(witness);
    assert_eq!(tally.counts(), [0, 2]);
}
