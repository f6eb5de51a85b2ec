//! Overloads, operators, properties, constants, enums, lists and optional values, from Rust and from C.

use moonwire_testkit::{c_plugin, edited, rust_plugin};

use crate::rig::{Rig, assert_has};
use crate::swaps::swap;

const SHAPES: &str = include_str!("../fixtures/shapes.rs");

const METRES: &str = r#"
#include <moonwire_plugin.h>
#define THUNK(name) static mw_status name(const mw_call *call, const mw_slot *args, mw_slot *results)
#define AT(slot) (*(double *)(slot).p)
THUNK(make) { AT(results[0]) = args[0].words[1] == MW_ABSENT ? 1 : args[0].f; return MW_OK; }
THUNK(copy) { AT(results[0]) = AT(args[0]); return MW_OK; }
THUNK(add) { AT(results[0]) = AT(args[0]) + AT(args[1]); return MW_OK; }
THUNK(mile) { AT(results[0]) = 1609; return MW_OK; }
THUNK(whole) { results[0].i = AT(args[0]); if (AT(args[0]) < 0) results[0].words[1] = MW_ABSENT; return MW_OK; }
THUNK(rest) { results[0].text = (mw_span){(const char *)((const float *)args[0].text.ptr + 1), args[0].text.len - 1}; return MW_OK; }
static const mw_param FLOATS = {.type_name = "f32", .flags = MW_PARAM_ARRAY};
static const mw_param M[] = {{.type_name = "M"}, {.type_name = "M"}};
static const mw_param FLOAT = {.type_name = "f64", .flags = MW_PARAM_OPTIONAL}, INTEGER = {.type_name = "i64", .flags = MW_PARAM_OPTIONAL};
static const mw_field SIGNS[] = {{.name = "Minus", .value = -1}, {.name = "Plus", .value = 1}};
static const mw_type TYPES[] = {{.name = "M", .size = 8, .align = 8}, {.name = "Sign", .kind = MW_KIND_ENUM, .fields = SIGNS, .field_count = 2}};
#define ICALL(NAME, ROLE, THUNK, PARAMS, COUNT, RESULT) \
  {.name = NAME, .owner = "M", .role = ROLE, .thunk = THUNK, .params = PARAMS, .param_count = COUNT, .results = RESULT, .result_count = 1}
static const mw_icall ICALLS[] = {
  ICALL("new", MW_ROLE_CONSTRUCTOR, make, &FLOAT, 1, M), ICALL("new", MW_ROLE_CONSTRUCTOR, copy, M, 1, M),
  ICALL("__add", MW_ROLE_OPERATOR, add, M, 2, M), ICALL("__len", MW_ROLE_OPERATOR, whole, M, 1, &INTEGER),
  ICALL("MILE", MW_ROLE_STATIC_GETTER, mile, 0, 0, M), ICALL("rest", MW_ROLE_FUNCTION, rest, &FLOATS, 1, &FLOATS),
};
static mw_module MODULE = {.abi = MW_ABI, .name = "metres", .types = TYPES, .type_count = 2, .icalls = ICALLS, .icall_count = MW_COUNT(ICALLS)};
MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) { return &MODULE; }
"#;

#[test]
fn they_work_on_the_fast_paths_and_the_ordinary_ones() {
    for hook in ["", "debug.sethook(function() end, 'cr')"] {
        let rig = Rig::with_plugins(&[("shapes", &rust_plugin(SHAPES))]);
        rig.run(hook);
        rig.cases("members.lua", include_str!("../fixtures/members.lua"));
    }
}

#[test]
fn they_follow_a_swap() {
    let rig = Rig::with_plugins(&[("shapes", &rust_plugin(SHAPES))]);
    rig.run(
        "m = require 'shapes' kind, float, byte, v = m.kind, m['kind(f64)'], m['kind(u8)'], m.Vec2(1, 2) m.NAME = 1",
    );
    let second = [("i32 = 1", "i32 = 2"), ("TITLE", "NAME"), ("self.y + other.y", "0.0"), (", PartialOrd", "")]
        .iter()
        .fold(SHAPES.replace("#[moonwire(name = \"kind\")]", ""), |text, (old, new)| edited(&text, old, new));
    swap(&rig, "shapes", &rust_plugin(&second)).unwrap();
    let seen: String =
        rig.eval("assert(not m.TITLE) return m.NAME .. m.VERSION .. kind(1) .. float(1) .. tostring(v + v)");
    assert_eq!(seen, "shapes2floatfloat(2, 0)");
    assert_has(&rig.error("byte(1)"), "no longer has it");
    assert_has(&rig.error("return v < v"), "attempt to compare");

    swap(&rig, "shapes", &rust_plugin(SHAPES)).unwrap();
    assert_eq!(rig.eval::<String>("assert(v <= v) return kind(1) .. byte(1)"), "bytebyte");
}

#[test]
fn an_enum_may_gain_members_but_keeps_its_numbers() {
    let source = "#[moonwire_plugin::module] mod moods { pub enum Mood { Calm, Cross } pub fn number(mood: Mood) -> i32 { mood as i32 } }";
    let rig = Rig::with_plugins(&[("moods", &rust_plugin(source))]);
    let with = |members| swap(&rig, "moods", &rust_plugin(&edited(source, "Calm, Cross", members)));
    rig.run("m = require 'moods' Mood = m.Mood");
    assert_has(&with("Glad, Calm, Cross").unwrap_err(), "Mood.Calm was 0 and is 1");
    with("Cross = 1, Glad").unwrap();
    assert_eq!(rig.eval::<i32>("assert(m.Mood == Mood and not Mood.Calm) return m.number(Mood.Glad)"), 2);
    assert_has(&rig.error("m.number(0)"), "must be a member of moods.Mood");
    assert_has(&rig.error("Mood.Calm = 0"), "no such member");
}

#[test]
fn the_abi_alone_gives_the_same() {
    let rig = Rig::with_plugins(&[("metres", &c_plugin(METRES))]);
    let seen: (i64, Option<i64>) =
        rig.eval("local M = require('metres').M return #(M() + M(10) + M(M.MILE)), #M(require('metres').Sign.Minus)");
    assert_eq!(seen, (1620, None));
    assert_eq!(rig.eval::<String>("return table.concat(require('metres').M.rest({ 1, 2, 3.5 }), ' ')"), "2.0 3.5");
    for (old, new, reason) in [
        ("MW_PARAM_ARRAY", "MW_PARAM_ARRAY | MW_PARAM_MAP", "more than one kind of list"),
        ("\"__add\"", "\"__gc\"", "there is no such operator"),
        ("add, M, 2", "add, M, 1", "it takes its owner and one other operand"),
        ("\"__len\"", "\"__index\"", "it takes its owner and a key"),
        ("mile, 0, 0", "mile, M, 1", "a static getter takes nothing"),
        ("copy, M, 1", "copy, &FLOAT, 1", "the same name and parameter types"),
        ("\"MILE\"", "\"new\"", "an icall with another role has the same name"),
    ] {
        assert_has(&swap(&rig, "metres", &c_plugin(&edited(METRES, old, new))).unwrap_err(), reason);
    }
}
