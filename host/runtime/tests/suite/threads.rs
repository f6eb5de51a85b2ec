//! Other threads post work and call thread-safe icalls, also while their plugin is swapped.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use moonwire_testkit::{Crate, all_edited, edited, rust_plugin};

use crate::rig::{Rig, assert_has, rounds};
use crate::swaps::swap;

const METER: &str = r#"
#[moonwire_plugin::module]
#[allow(dead_code)]
mod meter {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use moonwire_plugin::Host;

    const VERSION: u32 = 1;
    #[derive(Default)] #[moonwire(state)] struct Meter { calls: AtomicU64, pair: (u64, u64), }
    #[derive(Clone, Copy)] #[repr(C)] pub struct Span { pub from: f32, pub to: f32 }

    #[moonwire(thread_safe)] pub fn count(meter: &Meter) -> (u32, bool) { meter.calls.fetch_add(1, Relaxed); (VERSION, meter.pair.0 == meter.pair.1) }
    #[moonwire(thread_safe)] pub fn version() -> u32 { VERSION }
    #[moonwire(thread_safe)] pub fn twice() -> u32 { 2 * VERSION }
    #[moonwire(thread_safe)] pub fn label(name: &str, sizes: &[f32], unit: Option<u8>) -> Result<String, &'static str> {
        if name.is_empty() { Err("it has no name") } else { Ok(format!("{name} {sizes:?} {unit:?}")) }
    }
    #[moonwire(thread_safe)] pub fn widen(span: Span, by: f32) -> Span { Span { to: span.to + by, ..span } }
    pub fn calls(meter: &mut Meter) -> u64 { meter.pair.0 += 1; std::thread::yield_now(); meter.pair.1 += 1; *meter.calls.get_mut() }
    pub fn measure(host: Host) {
        std::thread::spawn(move || {
            let wide: Span = host.call("meter", "widen", (Span { from: 1.0, to: 2.0 }, 3)).unwrap();
            host.post(move |host| host.call("report", "measured", (wide,)).unwrap());
        });
    }
}"#;

fn rig() -> Rig {
    Rig::with_plugins(&[("meter", &rust_plugin(METER))])
}

#[test]
fn only_thread_safe_icalls_can_be_called_from_another_thread() {
    let rig = rig();
    let host = rig.runtime.host();
    let label = move |name: &str, unit: i32| {
        host.call::<String>("meter", "label", (name, &[1.5f32][..], unit)).map_err(|it| it.to_string())
    };
    let work = move || {
        assert_eq!(label("a", 3).unwrap(), "a [1.5] Some(3)");
        assert_eq!(host.call::<String>("meter", "label", ("b", Vec::<f32>::new())).unwrap(), "b [] None");
        assert_eq!(label("", 3).unwrap_err(), "meter.label: it has no name");
        assert_eq!(label("a", 300).unwrap_err(), "meter.label: the arguments do not fit label(text,f32[],u8)");
        assert_has(&host.call::<bool>("meter", "version", ()).unwrap_err().to_string(), "result 1 does not fit bool");
        assert_has(&host.call::<u64>("meter", "calls", ()).unwrap_err().to_string(), "no such thread-safe icall");
        assert_has(&moonwire_plugin::Table::new(host).err().unwrap().to_string(), "not the runtime's own thread");
    };
    thread::spawn(work).join().unwrap();
    assert_eq!(
        (label("a", 3).unwrap(), host.call::<u64>("meter", "calls", ()).unwrap()),
        ("a [1.5] Some(3)".to_owned(), 0)
    );
    drop(rig);
    assert_eq!(label("a", 3).unwrap_err(), "the runtime has closed");
}

#[test]
fn posted_work_runs_in_order_at_a_pump_or_is_dropped() {
    let rig = rig();
    rig.load("report", "return { measured = function(span) width = span.to - span.from end }");
    rig.run("require('meter').measure()");
    rig.await_true("width == 4");

    let (host, (sender, done), token) = (rig.runtime.host(), mpsc::channel(), Arc::new(()));
    let post = |number: i32| {
        let (sender, token) = (sender.clone(), token.clone());
        host.post(move |_| sender.send((number, thread::current().id(), drop(token))).unwrap());
    };
    thread::scope(|scope| drop(scope.spawn(|| (1..=2).for_each(post))));
    host.post(|_| panic!("this is only logged"));
    assert!(done.try_recv().is_err());
    rig.runtime.pump();
    post(3);
    drop(rig);
    post(4);
    assert_eq!(Vec::from_iter(done.try_iter()), [1, 2].map(|number| (number, thread::current().id(), ())));
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn a_hook_can_join_a_worker_that_calls_its_plugin() {
    let hooks = r#"
        #[moonwire(load)] fn start(meter: &Meter, host: Host) {
            let (stop, stopped) = std::sync::mpsc::channel::<()>();
            let count = move |_| host.call::<u32>("meter", "count", ()).is_err();
            let worker = std::thread::spawn(move || (0..).take_while(|_| stopped.try_recv().is_err()).any(count));
            *meter.worker.lock().unwrap() = Some((stop, worker));
        }
        #[moonwire(after_reload)] fn resume(meter: &Meter, host: Host) { start(meter, host) }
        #[moonwire(before_reload)] fn stop(meter: &Meter) -> Result<(), &'static str> {
            let (stop, worker) = meter.worker.lock().unwrap().take().unwrap();
            _ = stop.send(());
            if worker.join().unwrap() { Err("a call was lost") } else { Ok(()) }
        }
        pub fn measure"#;
    let field =
        "{ worker: std::sync::Mutex<Option<(std::sync::mpsc::Sender<()>, std::thread::JoinHandle<bool>)>>, calls:";
    let source = all_edited(METER, &[("pub fn measure", hooks), ("{ calls:", field)]);
    let build = |version: u32| {
        Crate { name: "meter", source: &edited(&source, "u32 = 1", &format!("u32 = {version}")), ..Crate::default() }
            .build()
    };
    let rig = Rig::with_plugins(&[("meter", &build(1))]);
    (2..=4).for_each(|version| assert_eq!(swap(&rig, "meter", &build(version)).unwrap().skipped, []));
}

#[test]
fn two_thousand_swaps_under_calling_threads_lose_no_call() {
    // Of three versions in turn, the last lays the state out differently.
    let versions =
        [&[][..], &[("u32 = 1", "u32 = 2")], &[("u32 = 1", "u32 = 3"), ("{ calls:", "{ spare: [u64; 4], calls:")]];
    let (libraries, rig) = (versions.map(|edits| rust_plugin(&all_edited(METER, edits))), rig());
    let (host, catalog, is_done) = (rig.runtime.host(), rig.runtime.catalog(), AtomicBool::new(false));
    let keep_calling = || {
        let mut calls = 0;
        while calls == 0 || !is_done.load(Ordering::Acquire) {
            assert!(
                host.call::<(u32, bool)>("meter", "count", ()).unwrap().1,
                "the state was read while it was written"
            );
            calls += 1;
            let plugin = catalog.snapshot()["meter"].clone();
            let [version, twice] = ["version", "twice"].map(|name| plugin.call::<u32>(name, ()).unwrap());
            assert_eq!((version, twice), ((plugin.version() - 1) % 3 + 1, 2 * version));
        }
        calls
    };
    let calls: u64 = thread::scope(|scope| {
        let callers = [(); 3].map(|()| scope.spawn(keep_calling));
        let step = |round: usize| {
            swap(&rig, "meter", &libraries[round % 3])
                .map(|_| rig.runtime.eval::<u64>("return require('meter').calls()"))
        };
        let outcome = (1..=rounds(2000)).try_for_each(|round| step(round).map(drop));
        is_done.store(true, Ordering::Release);
        outcome.unwrap();
        callers.map(|caller| caller.join().unwrap()).iter().sum()
    });
    assert_eq!(rig.eval::<u64>("return require('meter').calls()"), calls);

    let old = catalog.snapshot()["meter"].clone();
    libraries[1..].iter().chain(&libraries[..1]).for_each(|library| drop(swap(&rig, "meter", library).unwrap()));
    assert_has(&old.call::<u32>("count", ()).unwrap_err().to_string(), "take a new snapshot");
}
