//! A plugin is rebuilt with other layouts. Its instances keep their values, or the swap is refused.

use moonwire::Report;
use moonwire_testkit::{Crate, all_edited, edited, rust_plugin};

use crate::rig::{Rig, assert_has, rounds};
use crate::swaps::swap;

const STOCK: &str = include_str!("../fixtures/stock.rs");
const SECOND: (&str, &str) = ("VERSION: i64 = 1", "VERSION: i64 = 2");
const DEEPER: (&str, &str) = ("pub struct Point { ", "pub struct Point { pub w: f64, pub z: f64, ");

fn rig() -> Rig {
    let rig = Rig::with_plugins(&[("stock", &rust_plugin(STOCK))]);
    rig.run("m = require 'stock' c = m.Crate() c.count, c.name, c.at = 7, 'tea', { x = 1, y = 2 } c:fill() m.call()");
    rig.take_outcomes();
    rig
}

fn rebuild(rig: &Rig, edits: &[(&str, &str)]) -> Result<Report, String> {
    swap(rig, "stock", &rust_plugin(&all_edited(STOCK, edits)))
}

#[test]
fn fields_are_added_removed_reordered_and_retyped() {
    let rig = rig();
    let original: String = rig.eval("m.keep(c) return c:show()");
    rebuild(
        &rig,
        &[
            ("pub count: i64, pub name: String,", "tags: Vec<String>, pub name: String, pub count: i64, pub more: u8,"),
            ("low: u32, high: u32, mood: Mood,", "mood: Mood, note: String, high: u64, low: i8,"),
            ("Calm, Cross(u8),", "Calm, Glad(u64), Cross(u16),"),
            ("calls: u16,", "spare: [u64; 9], calls: u32,"),
            ("as u16", "as u32"),
        ],
    )
    .unwrap();
    let shown: String = rig.eval("assert(m.call() == '2' and m.kept() == c:show()) return c:show()");
    assert_has(&shown, r#"Crate { tags: [], name: "tea", count: 7, more: 0, at: Point { x: 1.0, y: 2.0 }"#);
    assert_has(&shown, r#"log: [Entry { mood: Cross(3), note: "", high: 300, low: 1 }]"#);
    assert_has(&shown, r#"{"a": Some([Entry { mood: Lost { name: "b" }, note: "", high: 5, low: 4 }])}"#);
    rig.run("c.more = 9 assert(c.more == 9 and c.count == 7)");

    rebuild(&rig, &[]).unwrap();
    assert_eq!(
        rig.eval::<(String, String)>("assert(not c.more) return c:show(), m.call()"),
        (original, "3".to_owned())
    );
}

#[test]
fn a_nested_private_type_that_changes_at_equal_size_is_not_misread() {
    let rig = rig();
    rebuild(&rig, &[("low: u32, high: u32", "high: u32, low: u32")]).unwrap();
    assert_has(&rig.eval::<String>("return c:show()"), "[Entry { high: 300, low: 1, mood: Cross(3) }]");
    rebuild(&rig, &[("low: u32,", "low: f32,"), ("low: 1,", "low: 1.0,"), ("low: 4,", "low: 4.0,")]).unwrap();
    assert_has(&rig.eval::<String>("return c:show()"), "[Entry { low: 1.0, high: 300, mood: Cross(3) }]");
}

#[test]
fn values_and_buffers_grow_and_shrink_and_stay_themselves() {
    let rig = rig();
    rig.run("p = c.at alias, keyed, points = p, { [p] = true }, moonwire.buffer(m.Point, { p, { x = 3, y = 4 } })");
    let (grown, wider) = (&[DEEPER][..], &[("pub x: f32, pub y: f32", "pub y: f64, pub x: f64")][..]);
    for (round, edits) in [grown, wider, &[], grown].into_iter().enumerate() {
        rebuild(&rig, edits).unwrap();
        let seen: (f64, f64, f64) = rig.eval(
            "collectgarbage() p.x = p.x + 1 c.at = alias assert(keyed[p] and (p.z or 0) == 0)
             return c.at.x, m.sum(points), m.sum({ p, points[2] })",
        );
        assert_eq!(seen, (round as f64 + 2.0, 10.0, round as f64 + 11.0));
    }
}

#[test]
fn new_fields_take_the_default_or_a_hook_s_value() {
    let rig = rig();
    let fields = "pub struct Crate { pub speed: f32, pub label: String, pub size: u8, run: Box<dyn Fn() -> i64>,";
    let more = r#"
        impl Default for Crate {
            fn default() -> Self {
                let (count, name, at, log, by_name, token) = Default::default();
                Self { speed: 5.5, label: "none".into(), size: 0, run: Box::new(|| 0), count, name, at, log, by_name, token }
            }
        }
        impl Crate {
            #[moonwire(migrate = "size")] fn size_from(log: &Vec<Entry>) -> Result<u8, &'static str> { Ok(log.len() as u8) }
            #[moonwire(migrate = "label")] fn never(absent: &String) -> String { absent.clone() }
            #[moonwire(migrate = "run")] fn restore(count: i64) -> Box<dyn Fn() -> i64> { Box::new(move || count + VERSION) }
            pub fn run(&self) -> i64 { (self.run)() }
        "#;
    let second = all_edited(
        STOCK,
        &[
            ("#[derive(Debug, Default)]\n    pub struct Crate {", fields),
            ("impl Crate {", more),
            ("{self:?}\")", "{}\", self.name)"),
        ],
    );
    swap(&rig, "stock", &rust_plugin(&second)).unwrap();
    assert_eq!(rig.eval::<String>("c:fill() return c.speed .. c.label .. c.size .. c:run() .. c.name"), "5.5none18tea");

    // A hook restores what cannot be kept, and leaves alone what can.
    swap(
        &rig,
        "stock",
        &rust_plugin(&all_edited(
            &second,
            &[SECOND, ("size: u8", "size: u16"), ("Result<u8", "Result<u16"), ("as u8) }", "as u16) }")],
        )),
    )
    .unwrap();
    assert_eq!(rig.eval::<(i64, i64)>("return c:run(), c.size"), (9, 1));
}

#[test]
fn what_cannot_be_migrated_refuses_the_whole_swap() {
    let rig = rig();
    let before: String = rig.eval("m.share() m.keep(c) return c:show()");
    let hook =
        r#"impl Crate { #[moonwire(migrate = "more")] fn fail() -> Result<u8, &'static str> { Err("not today") }"#;
    let mistaken = r#"impl Crate { #[moonwire(migrate = "more")] fn from(count: u8) -> u8 { count }"#;
    let raw = "#[derive(Debug)] struct Raw(u32); impl Drop for Raw { fn drop(&mut self) {} } impl Crate {";
    let entry = ("mood: Mood, }", "mood: Mood, spare: u8, }");
    for (edits, reason) in [
        (
            &[entry][..],
            "Store cannot be migrated: Store.common: its Rc<RefCell<Entry>> cannot be taken apart, and Entry.",
        ),
        (&[("Key(u8)", "Key")], "Store.keys: its BTreeSet<Key> cannot be taken apart, and Key.0 was removed"),
        (
            &[("pub struct Crate {", "pub struct Crate { more: u8,"), ("impl Crate {", mistaken)],
            "its hook takes `count` as u8, and the old field is i64",
        ),
        (
            &[
                ("pub struct Crate {", "pub struct Crate { more: Raw,"),
                ("impl Crate {", raw),
                ("Default)]\n    pub struct Crate", ")] pub struct Crate"),
            ],
            "Crate.more: it is new",
        ),
        (&[("pub name: String,", "pub name: u8,")], "Crate cannot be migrated: Crate.name: it was String and is u8"),
        (
            &[("log: Vec<Entry>,", "log: Vec<Entry>, more: u8,"), ("impl Crate {", hook)],
            "Crate.more: its hook failed: not today",
        ),
        (
            &[("Default)]\n    pub struct Crate {", ")] pub struct Crate { since: std::time::Instant,")],
            "Crate.since: it is new and has no default",
        ),
    ] {
        let message = rebuild(&rig, &[edits, &[SECOND, DEEPER]].concat()).unwrap_err();
        assert_has(&message, reason);
        assert_has(&message, "Version 1 keeps running.");
        assert_eq!(rig.eval::<(String, i64)>("assert(not c.at.z) return c:show(), m.version()"), (before.clone(), 1));
    }
    assert_eq!(rig.eval::<String>("return m.call()"), "2");
}

#[test]
fn a_value_that_does_not_fit_refuses_the_swap_until_it_is_garbage() {
    let rig = rig();
    let narrow = [("high: u32", "high: u8"), ("high: 300", "high: 30")];
    assert_has(&rebuild(&rig, &narrow).unwrap_err(), "Entry.high: one is 300, which does not fit u8");
    let calm = [("Cross(u8),", ""), ("Mood::Cross(3)", "Mood::Calm")];
    assert_has(&rebuild(&rig, &calm).unwrap_err(), "Entry.mood: one is Mood.Cross, which was removed");
    rig.run("collectgarbage('stop') c = nil");
    rebuild(&rig, &narrow).unwrap();
}

#[test]
fn each_field_is_dropped_exactly_once() {
    let rig = rig();
    let drops =
        |name: &str| ["false", "true"].iter().filter(|had| rig.folder.join(format!("{name}.{had}")).exists()).count();
    rig.run(&format!("d = m.Crate() c:watch([[{0}/c]]) d:watch([[{0}/d]])", rig.folder.path().display()));
    rebuild(&rig, &[("pub name: String,", "pub name: u8,")]).unwrap_err();
    rebuild(&rig, &[DEEPER]).unwrap();
    rig.run("moonwire.destroy(d)");
    assert_eq!([drops("c"), drops("d")], [0, 1]);
    rebuild(&rig, &[(" token: Option<Token>,", ""), ("self.token = Some(Token(file));", "drop(file);")]).unwrap();
    rig.run("c, d = nil collectgarbage()");
    assert_eq!([drops("c"), drops("d")], [1, 1]);
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let rig = rig();
    rig.run("m.chain(100000)");
    rebuild(&rig, &[("number: u32", "number: u64")]).unwrap();
    assert_eq!(rig.eval::<u32>("return m.unchain()"), 100_000);
}

#[test]
fn many_objects_migrate_under_a_running_collector() {
    let (rig, count) = (rig(), rounds(20_000));
    rig.run(&format!("all = {{}} for i = 1, {count} do all[i] = m.Crate() all[i].count = i m.Crate():fill() end"));
    for (mode, edits) in [("generational", &[DEEPER][..]), ("incremental", &[])] {
        rig.run(&format!(
            "collectgarbage('{mode}') for _ = 1, {count} do local _ = m.Crate().at end collectgarbage('step')"
        ));
        rebuild(&rig, edits).unwrap();
        let sum: usize =
            rig.eval("collectgarbage() local sum = 0 for _, it in ipairs(all) do sum = sum + it.count end return sum");
        assert_eq!(sum, count * (count + 1) / 2);
    }
}

#[test]
fn a_swap_under_the_plugin_s_own_call_waits_only_if_layouts_change() {
    let rig = rig();
    rig.folder.write(crate::rig::plugin_file("stock"), rust_plugin(&edited(STOCK, SECOND.0, SECOND.1)));
    let nested = "return c:during(function() coroutine.wrap(function() done, why = moonwire.reload('stock') moonwire.pump() end)() end)";
    assert_eq!(rig.eval::<i64>(nested), 8);
    assert_eq!(rig.eval::<(bool, i64)>("return done, m.version()"), (true, 2));

    rig.folder.write(crate::rig::plugin_file("stock"), rust_plugin(&edited(STOCK, DEEPER.0, DEEPER.1)));
    assert_eq!(rig.eval::<i64>(nested), 9);
    assert_has(
        &rig.eval::<String>("assert(not done) return why"),
        "is not loaded yet: it changes layouts, so it waits",
    );
    rig.runtime.pump();
    assert_eq!(rig.eval::<(i64, f64)>("return m.version(), c.at.y + c.at.z"), (1, 2.0));
}

#[test]
fn a_swap_under_a_waiting_call_waits_only_if_its_result_changes() {
    let rig = rig();
    rig.run("coroutine.wrap(function() point = m.later() end)()");
    rebuild(&rig, &[("low: u32, high: u32", "high: u32, low: u32")]).unwrap();
    assert_has(&rebuild(&rig, &[DEEPER]).unwrap_err(), "so it waits until that call has finished");
    rig.await_true("point ~= nil");
    assert_eq!(rig.eval::<f64>("return point.y + point.z"), 8.0);
}

const ORDERED: &str = r#"
#[moonwire_plugin::module]
#[allow(dead_code)]
mod ordered {
    use std::cell::RefCell;
    use std::collections::{BTreeSet, HashMap};
    use moonwire_plugin::{Host, Pending, Shared};
    #[derive(Debug)] enum Order { Go { name: String, ids: Vec<u64> } }
    #[derive(Clone, Copy, Hash, PartialEq, Eq, PartialOrd, Ord)] struct Key { layer: u8, id: u32 }
    #[derive(Clone, Copy, Default)] #[repr(C)] pub struct Dot { pub x: u16 }
    #[moonwire(table)] pub struct Found { pub dots: Vec<Dot> }
    #[derive(Default)] pub struct Leaf { names: Vec<String>, }
    #[derive(Default)] #[moonwire(state)]
    struct All { order: Option<Order>, map: HashMap<Key, u8>, set: BTreeSet<Key>, queue: RefCell<Vec<u32>>, leaf: Option<Shared<Leaf>> }
    fn keys() -> impl Iterator<Item = Key> { (0..100).map(|id| Key { layer: (id % 7) as u8, id }) }
    pub fn fill(all: &mut All, host: Host) {
        (all.order, all.leaf) = (Some(Order::Go { name: "abc".into(), ids: vec![1] }), Shared::new(host, Leaf::default()).ok());
        (all.map, all.set) = (keys().map(|key| (key, 1)).collect(), keys().collect());
        all.queue.borrow_mut().push(1);
    }
    pub fn show(all: &All) -> String {
        let found = keys().filter(|key| all.map.contains_key(key) && all.set.contains(key)).count();
        format!("{:?} {found} {}", all.order, all.queue.borrow().len())
    }
    pub fn find() -> Pending<Found> { Pending::spawn(|| Found { dots: vec![Dot::default()] }) }
}"#;

fn ordered(edits: &[(&str, &str)], script: &str) -> (Rig, Result<Report, String>) {
    let rig = Rig::with_plugins(&[("ordered", &rust_plugin(ORDERED))]);
    rig.run(&format!("m = require 'ordered' m.fill() {script}"));
    let outcome = swap(&rig, "ordered", &rust_plugin(&all_edited(ORDERED, edits)));
    (rig, outcome)
}

#[test]
fn the_order_of_a_variant_s_or_a_key_s_fields_counts() {
    let (rig, outcome) = ordered(
        &[("name: String, ids: Vec<u64>", "ids: Vec<u64>, name: String"), ("layer: u8, id: u32", "id: u32, layer: u8")],
        "",
    );
    outcome.unwrap();
    assert_eq!(rig.eval::<String>("return m.show()"), r#"Some(Go { ids: [1], name: "abc" }) 100 1"#);
}

#[test]
fn a_hook_runs_once_and_destroys_nothing() {
    let hook = r#"impl All {
        #[moonwire(migrate = "moved")]
        fn take(queue: &RefCell<Vec<u32>>, leaf: &Option<Shared<Leaf>>) -> RefCell<Vec<u32>> {
            assert!(leaf.as_ref().unwrap().destroy().is_err());
            queue.take().into()
        } } fn keys()"#;
    let edits = [
        ("queue: RefCell", "moved: RefCell"),
        ("all.queue.borrow_mut", "all.moved.borrow_mut"),
        ("all.queue", "all.moved"),
        ("fn keys()", hook),
        ("names: Vec<String>,", "sizes: [u64; 64],"),
        ("pub x: u16", "pub x: u8"),
        (
            "#[derive(Default)] pub struct Leaf",
            "impl Leaf { fn default() -> Self { Self { sizes: [0; 64] } } } pub struct Leaf",
        ),
    ];
    let (rig, outcome) = ordered(&edits, "collectgarbage('stop') m.Dot().x = 300");
    outcome.unwrap();
    assert_has(&rig.eval::<String>("return m.show()"), " 100 1");
}

#[test]
fn a_swap_waits_for_a_call_whose_table_holds_a_changed_type() {
    let (rig, outcome) =
        ordered(&[("pub x: u16", "pub y: u64, pub x: u16")], "coroutine.wrap(function() found = m.find() end)()");
    assert_has(&outcome.unwrap_err(), "waits until that call has finished");
    rig.await_true("found ~= nil and found.dots[1].y == 0");
}

const RELEASED: &str = r#"
mod elsewhere { #[derive(Default)] pub struct Plain(pub u8); }
#[moonwire_plugin::module]
#[allow(dead_code)]
mod ledger {
    #[derive(Default)] struct Entry { number: u32 }
    #[derive(Default)] struct Other { number: u32 }
    #[derive(Default)] #[moonwire(state)] struct Ledger {
        names: rustc_hash::FxHashMap<String, Entry>,
        listeners: smallvec::SmallVec<[moonwire_plugin::Function; 1]>,
        bytes: smallvec::SmallVec<[u8; 2]>,
        worker: Option<std::thread::JoinHandle<u32>>,
        #[moonwire(version = "1")] plain: crate::elsewhere::Plain,
    }
    pub fn add(ledger: &mut Ledger) -> u32 {
        ledger.bytes.push(1);
        ledger.plain.0 += 1;
        ledger.names.entry("a".into()).or_default().number += 1;
        let last = ledger.worker.replace(std::thread::spawn(|| 1000)).map_or(0, |worker| worker.join().unwrap());
        last + 100 * ledger.names["a"].number + 10 * ledger.bytes.len() as u32 + u32::from(ledger.plain.0)
    }
}"#;

#[test]
fn a_released_crate_s_types_are_kept_while_what_they_may_hold_is_unchanged() {
    let build = |edits: &[(&str, &str)]| {
        let (source, released) = (&all_edited(RELEASED, edits), "rustc-hash = \"2\"\nsmallvec = \"1\"");
        Crate { name: "ledger", source, released, ..Crate::default() }.build()
    };
    let rig = Rig::with_plugins(&[("ledger", &build(&[]))]);
    assert_eq!(rig.eval::<u32>("add = require('ledger').add return add()"), 111);
    swap(&rig, "ledger", &build(&[("last + 100", "2 * last + 100"), ("Ledger {", "Ledger { more: u8,")])).unwrap();
    assert_eq!(rig.eval::<u32>("return add()"), 2222);
    for (edit, reason) in [
        (("Entry { number: u32", "Entry { spare: u8, number: u32"), "cannot be taken apart, and Entry"),
        (
            ("Other { number: u32", "Other { number: f32"),
            "cannot be taken apart, and Other, which it may hold, changed",
        ),
        (("[u8; 2]", "[u8; 3]"), "Ledger.bytes: it was smallvec::SmallVec<[u8; 2]> and is"),
        (("version = \"1\"", "version = \"2\""), "Ledger.plain: "),
        (("#[moonwire(version = \"1\")]", ""), "Ledger.plain: the layout of ledger::elsewhere::Plain is unknown"),
    ] {
        assert_has(&swap(&rig, "ledger", &build(&[edit])).unwrap_err(), reason);
    }
    assert_eq!(rig.eval::<u32>("return add()"), 2333);
}
