//! Generated modules and edits: a reload gives what a fresh load gives, unless its report says otherwise.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use moonwire::Runtime;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::rig::rounds;

/// Every module has these, so that all paths lead somewhere and all values are numbers.
const HEAD: &str =
    "local M = { a = 1, b = 2, t = { x = 3 } }\nlocal p, q = 4, 5\nG, H = 6, 7\nlocal function helper() return 8 end";
const TAIL: &str = "function M.locals() return p, q, helper() end\nreturn M";
const PLACES: [&str; 7] = ["p", "q", "G", "H", "M.a", "M.b", "M.t.x"];

/// Shows a module and the globals as text, with each function as its results.
const DUMP: &str = "
local function show(value)
  if type(value) == 'function' then return '(' .. show({ value(2) }) .. ')' end
  if type(value) ~= 'table' then return tostring(value) end
  local entries = {}
  for key, entry in pairs(value) do entries[#entries + 1] = key .. '=' .. show(entry) end
  table.sort(entries)
  return '{' .. table.concat(entries, ' ') .. '}'
end
return show({ require 'subject', G = G, H = H, F = F, X = X })";

fn number() -> BoxedStrategy<String> {
    let leaf = prop_oneof![(0..9u8).prop_map(|n| n.to_string()), select(&PLACES[..]).prop_map(str::to_owned)];
    let forms = select(&["L + R", "L * 2 - R", "math.max(L, R)", "(L > 4 and R or 0)"][..]);
    prop_oneof![2 => leaf.clone(), 1 => (forms, leaf.clone(), leaf).prop_map(|(form, l, r)| form.replace('L', &l).replace('R', &r))].boxed()
}

fn function() -> BoxedStrategy<String> {
    let forms = select(
        &["(n) return n + E end", "() return helper() + E end", "(n) return function() return n, E end end"][..],
    );
    (forms, number()).prop_map(|(form, value)| form.replace('E', &value)).boxed()
}

fn table() -> BoxedStrategy<String> {
    let leaf = prop_oneof![4 => number(), 1 => function().prop_map(|body| format!("function{body}"))];
    let constructor = |value: BoxedStrategy<String>| {
        let field =
            (select(&["", "", "u = ", "v = ", "['w'] = "][..]), value).prop_map(|(key, value)| format!("{key}{value}"));
        prop::collection::vec(field, 0..5).prop_map(|fields| format!("{{ {} }}", fields.join(", "))).boxed()
    };
    constructor(prop_oneof![3 => leaf.clone(), 1 => constructor(leaf.boxed())].boxed())
}

fn simple_statement() -> BoxedStrategy<String> {
    let place = || select(&PLACES[..]);
    prop_oneof![
        4 => (place(), number()).prop_map(|(place, value)| format!("{place} = {value}")),
        2 => (select(&["M.c", "M['d']", "X", "M.t.y", "local p", "local q"][..]), number()).prop_map(|(place, value)| format!("{place} = {value}")),
        1 => (number(), number()).prop_map(|(a, b)| format!("p, M.a = {a}, {b}")),
        1 => number().prop_map(|value| format!("M.t = {{ x = {value} }}")),
        2 => (select(&["M.data", "M.more"][..]), table()).prop_map(|(place, table)| format!("{place} = {table}")),
        2 => (select(&["function M.f", "M.f = function", "function F", "function M.t.g"][..]), function()).prop_map(|(head, body)| format!("{head}{body}")),
        1 => number().prop_map(|value| format!("local function helper() return {value} end")),
    ]
    .boxed()
}

fn statement() -> BoxedStrategy<String> {
    let simple = simple_statement;
    prop_oneof![
        10 => simple(),
        1 => (simple(), simple()).prop_map(|(a, b)| format!("do {a} {b} end")),
        1 => (0..9, simple(), simple()).prop_map(|(n, a, b)| format!("if {n} > 4 then {a} else {b} end")),
    ]
    .boxed()
}

#[derive(Clone, Debug)]
enum Edit {
    Insert(Index, String),
    Replace(Index, String),
    Delete(Index),
    /// Gives one digit of a line another value.
    Digit(Index, Index, u8),
}

fn edit() -> impl Strategy<Value = Edit> {
    let at = any::<Index>;
    prop_oneof![
        2 => (at(), statement()).prop_map(|(at, line)| Edit::Insert(at, line)),
        1 => (at(), statement()).prop_map(|(at, line)| Edit::Replace(at, line)),
        2 => at().prop_map(Edit::Delete),
        4 => (at(), at(), b'0'..=b'9').prop_map(|(at, which, digit)| Edit::Digit(at, which, digit)),
    ]
}

/// `lines` starts with those of `HEAD`, of which only digits are edited.
fn apply(lines: &mut Vec<String>, edit: &Edit) {
    let fixed = HEAD.lines().count();
    let free = lines.len() - fixed;
    match edit {
        Edit::Insert(at, line) => lines.insert(fixed + at.index(free + 1), line.clone()),
        Edit::Replace(at, line) if free > 0 => lines[fixed + at.index(free)].clone_from(line),
        Edit::Delete(at) if free > 0 => drop(lines.remove(fixed + at.index(free))),
        Edit::Digit(at, which, digit) => {
            let line = at.get_mut(lines);
            let digits: Vec<_> = line.match_indices(|c: char| c.is_ascii_digit()).map(|(index, _)| index).collect();
            if !digits.is_empty() {
                let index = *which.get(&digits);
                line.replace_range(index..=index, &char::from(*digit).to_string());
            }
        }
        _ => {}
    }
}

fn start(text: &Rc<RefCell<String>>, configure: fn(moonwire::Builder) -> moonwire::Builder) -> Runtime {
    let text = text.clone();
    configure(Runtime::builder().loader(move |_| Ok(Some(text.borrow().clone().into_bytes())))).build().unwrap()
}

fn check<T: std::fmt::Debug>(
    cases: usize,
    input: impl Strategy<Value = T>,
    test: impl Fn(Vec<String>, T) -> Result<(), TestCaseError>,
) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (cases, rng_seed) =
        (setting("MOONWIRE_CASES", rounds(cases) as u64) as u32, RngSeed::Fixed(setting("MOONWIRE_SEED", 2027)));
    let mut runner = TestRunner::new(Config { cases, rng_seed, failure_persistence: None, ..Config::default() });
    let module =
        prop::collection::vec(statement(), 0..8).prop_map(|body| HEAD.lines().map(str::to_owned).chain(body).collect());
    runner.run(&(module, input), |(lines, input)| test(lines, input)).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn a_reload_gives_what_a_fresh_load_gives() {
    let (saves, compared) = (Cell::new(0), Cell::new(0));
    check(1500, prop::collection::vec(prop::collection::vec(edit(), 1..4), 1..4), |mut lines, history| {
        let text = Rc::new(RefCell::new(format!("{}\n{TAIL}", lines.join("\n"))));
        let running = start(&text, |builder| builder);
        running.eval::<String>(DUMP).unwrap();
        for edits in history {
            edits.iter().for_each(|edit| apply(&mut lines, edit));
            let before = text.replace(format!("{}\n{TAIL}", lines.join("\n")));
            saves.set(saves.get() + 1);
            match running.reload("subject") {
                Err(refusal) if refusal.to_string().contains("has been collected since") => break,
                outcome if !outcome.as_ref().unwrap().skipped.is_empty() => break,
                _ => {}
            }
            compared.set(compared.get() + 1);
            let fresh = start(&text, moonwire::Builder::without_reload).eval::<String>(DUMP).unwrap();
            prop_assert_eq!(running.eval::<String>(DUMP).unwrap(), fresh, "from\n{}\n\nto\n{}", before, text.borrow());
        }
        Ok(())
    });
    assert!(compared.get() * 10 >= saves.get() * 7, "only {compared:?} of {saves:?} saves were applied whole");
}

#[test]
fn comments_and_layout_change_nothing() {
    let gaps =
        prop::collection::vec(select(&[" ", "  ", "\t", "\n", "\r\n", " -- note\n", " --[[ M.a = 0 ]] "][..]), 1..40);
    check(300, gaps, |lines, gaps| {
        let text = Rc::new(RefCell::new(format!("{}\n{TAIL}", lines.join("\n"))));
        let running = start(&text, |builder| builder);
        running.eval::<()>("local M = require 'subject' M.a, M.b, M.t.x, G = 100, 200, 300, 400").unwrap();
        let before = running.eval::<String>(DUMP).unwrap();
        text.replace_with(|text| {
            text.split_whitespace().zip(gaps.iter().cycle()).flat_map(|(word, gap)| [word, gap]).collect()
        });
        let report = running.reload("subject").unwrap();
        prop_assert_eq!([report.swapped, report.ran, report.removed, report.skipped].concat(), []);
        prop_assert_eq!(running.eval::<String>(DUMP).unwrap(), before);
        Ok(())
    });
}
