//! Bad descriptors.

use super::*;

/// A sound module, with further types and icalls.
fn described(types: &str, icalls: &str) -> Vec<u8> {
    build(&format!(
        r#"THUNK(f) {{ return MW_OK; }}
        #define SIZED(kind_) .kind = MW_KIND_##kind_, .size = 16, .align = 8
        #define BASE (MW_FIELD_BASE | MW_FIELD_PRIVATE)
        #define V {{"v", "V"}}
        #define I {{"i", "i32"}}
        static const mw_type types[] = {{
          {{"V", LAYOUT(VALUE, int32_t), FIELDS({{"x", "i32"}})}}, {{"O", LAYOUT(OBJECT, int64_t)}},
          {{"Hidden", SIZED(INTERNAL)}}, {{"R", .kind = MW_KIND_RECORD}}, {{"space", .kind = MW_KIND_NAMESPACE}}, {types}
        }};
        static const mw_icall icalls[] = {{ICALL(FUNCTION, NULL, "sound", f), {icalls}}};
        MODULE("bad", DESCRIBED)"#
    ))
}

fn assert_refused<'a>(cases: impl IntoIterator<Item = (Vec<u8>, &'a str)>) {
    let rig = rig_with(&[("bad", &described("", ""))]);
    let mut misses = Vec::new();
    for (index, (library, reason)) in cases.into_iter().enumerate() {
        let outcome = swap(&rig, "bad", &library).map(drop);
        if !outcome.as_ref().is_err_and(|message| message.contains(reason)) {
            misses.push(format!("case {index}: expected {reason:?}, got {outcome:?}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert_eq!(rig.runtime.catalog().snapshot()["bad"].version(), 1);
}

#[test]
fn bad_types_are_refused_with_the_reason() {
    let heir = |index: usize| {
        let base = if index == 0 { "O".to_owned() } else { format!("T{}", index - 1) };
        format!(r#"{{"T{index}", SIZED(OBJECT), FIELDS({{"base", "{base}", 0, BASE}})}},"#)
    };
    let lineage: String = (0..65).map(heir).collect();
    let cases = [
        (r#"{"T", SIZED(VALUE), FIELDS({"x", "i32"}, {"x", "i32", 4})}"#, "`T`: two members are called `x`"),
        (r#"{"T", .kind = MW_KIND_ENUM, FIELDS({"A"}, {"A", .value = 1})}"#, "`T`: two members are called `A`"),
        (r#"{"absent.T", SIZED(VALUE)}"#, "the namespace `absent` is not described"),
        (r#"{"V.T", SIZED(VALUE)}"#, "the namespace `V` is not described"),
        (r#"{"T", .size = 12, .align = 3}"#, "its alignment is 3, and must be a power of two"),
        (r#"{"T", .size = 32, .align = 32}"#, "its alignment is 32, and must be a power of two up to 16"),
        (r#"{"T", .kind = MW_KIND_OBJECT, .size = 8192, .align = 8192}"#, "a power of two up to 4096"),
        (r#"{"T", .size = (1 << 30) + 1, .align = 1}"#, "its size is 1073741825, and the limit is 1073741824"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"o", "O"})}"#, "the field `o` is public, so it must be a number"),
        (r#"{"T", SIZED(INTERNAL), FIELDS({"t", "text"})}"#, "the field `t` has a type that is never in memory"),
        (r#"{"T", SIZED(INTERNAL), FIELDS({"r", "R"})}"#, "the field `r` has a type that is never in memory"),
        (r#"{"T", SIZED(INTERNAL), FIELDS({"x", "i32", SIZE_MAX})}"#, "the field `x` lies outside it"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"v", "V", 0, BASE})}"#, "an object can have one base, which is an object"),
        (r#"{"T", SIZED(VALUE), FIELDS({"o", "O", 0, BASE})}"#, "an object can have one base"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"a", "O", 0, BASE}, {"b", "O", 8, BASE})}"#, "an object can have one base"),
        (r#"{"T", SIZED(OBJECT), FIELDS({"t", "T", 0, BASE})}"#, "it has more than 64 ancestors"),
        (&lineage, "`T64`: it has more than 64 ancestors"),
        (r#"{"T", .kind = MW_KIND_RECORD, FIELDS({"o", "O"})}"#, "`o`: an object that Lua gives here must be a handle"),
        (r#"{"T", .kind = MW_KIND_RECORD, FIELDS({"v", "V", 0, MW_PARAM_MUTABLE})}"#, "`v`: only a value, an object"),
        (r#"{"T", .kind = MW_KIND_RECORD, FIELDS({"v", "V", 0, MW_PARAM_VARIADIC})}"#, "`v`: only the last parameter"),
    ];
    assert_refused(cases.map(|(types, reason)| (described(types, ""), reason)));
}

#[test]
fn bad_signatures_are_refused_with_the_reason() {
    let cases = [
        (r#"TAKES({"h", "Hidden"})"#, "`Hidden` cannot cross to or from Lua"),
        (r#"GIVES({"s", "space"})"#, "`space` cannot cross to or from Lua"),
        (r#"TAKES({"i", "i32", MW_PARAM_MUTABLE})"#, "only a value, an object or a buffer can be changed"),
        (r#"TAKES({"v", "V", MW_PARAM_CONSUMED})"#, "only a value, an object or a buffer can be changed"),
        (r#"TAKES({"t", "text", MW_PARAM_ARRAY | MW_PARAM_MUTABLE})"#, "only a value, an object or a buffer"),
        (r#"TAKES({"o", "O", MW_PARAM_HANDLE | MW_PARAM_MUTABLE})"#, "only a value, an object or a buffer"),
        (r#"TAKES({"i", "i32", MW_PARAM_ARRAY | MW_PARAM_MAP})"#, "it is more than one kind of list"),
        (r#"TAKES({"i", "i32", MW_PARAM_BUFFER})"#, "a buffer is a result of numbers, bools or values"),
        (r#"GIVES({"t", "text", MW_PARAM_BUFFER})"#, "a buffer is a result of numbers, bools or values"),
        (r#"GIVES({"i", "i32", MW_PARAM_VARIADIC})"#, "only the last parameter can be variadic"),
        (r#"TAKES({"rest", "i32", MW_PARAM_VARIADIC}, I)"#, "only the last parameter can be variadic"),
        (r#"TAKES({"v", "V", MW_PARAM_HANDLE})"#, "only an object can be a handle or external"),
        (r#"GIVES({"v", "V", MW_PARAM_EXTERNAL})"#, "only an object can be a handle or external"),
        (r#"TAKES({"o", "O", MW_PARAM_ARRAY})"#, "an object that Lua gives here must be a handle"),
        (r#".flags = MW_ICALL_THREAD_SAFE, TAKES({"o", "O"})"#, "a thread-safe icall passes only"),
        (r#".flags = MW_ICALL_THREAD_SAFE, GIVES({"t", "table"})"#, "a thread-safe icall passes only"),
        (r#".flags = MW_ICALL_THREAD_SAFE, TAKES({"v", "V", MW_PARAM_MUTABLE})"#, "a thread-safe icall passes only"),
        (".flags = MW_ICALL_THREAD_SAFE | MW_ICALL_WAITS", "neither waits nor writes the state"),
        (".flags = MW_ICALL_THREAD_SAFE | MW_ICALL_WRITES_STATE", "neither waits nor writes the state"),
        ("READS", "it uses the state, and the module has none"),
    ];
    assert_refused(cases.map(|(signature, reason)| (described("", &format!("FUNCTION(f, {signature})")), reason)));
}

#[test]
fn bad_roles_are_refused_with_the_reason() {
    let foreign = r#"{"T", "other", LAYOUT(VALUE, int32_t)}"#;
    let cases = [
        (r#"ICALL(FUNCTION, "R", "f", f)"#, "its owner is no value, object or namespace of this module"),
        (r#"ICALL(FUNCTION, "other.T", "f", f)"#, "its owner is no value, object or namespace of this module"),
        (r#"ICALL(METHOD, "V", "x", f, TAKES(V))"#, "a field, a type or an icall with another role has the same name"),
        (r#"ICALL(CONSTRUCTOR, NULL, "new", f, GIVES(V))"#, "a constructor has an owner"),
        (r#"ICALL(GETTER, "V", "y", f, TAKES(V))"#, "a getter takes its owner and has one result"),
        (r#"ICALL(GETTER, "V", "y", f, TAKES(V), GIVES(I), .flags = MW_ICALL_WAITS)"#, "or a constructor can wait"),
        (r#"ICALL(SETTER, "V", "y", f, TAKES(V))"#, "a setter takes its owner and a value, and has no result"),
        (r#"ICALL(STATIC_SETTER, NULL, "y", f)"#, "a static setter takes a value and has no result"),
        (r#"ICALL(HOOK, NULL, "load", f), ICALL(HOOK, NULL, "load", f)"#, "the hook `load`: it is listed twice"),
        (r#"ICALL(HOOK, NULL, "load", f, TAKES(I))"#, "a hook takes nothing but the state, and has no result"),
        (r#"ICALL(MIGRATE, "V", "y", f)"#, "a migration's hook is named for a field of its owner"),
        (r#"ICALL(OPERATOR, "V", "__call", f, TAKES(I))"#, "it takes its owner first"),
        (r#"ICALL(OPERATOR, "V", "__newindex", f, TAKES(V, I))"#, "it takes its owner, a key and a value"),
        (r#"ICALL(OPERATOR, "V", "__pairs", f, TAKES(V))"#, "it takes its owner and gives a table"),
        (r#"ICALL(OPERATOR, "V", "__unm", f, TAKES(V, V), GIVES(V))"#, "it takes its owner and has one result"),
    ];
    assert_refused(cases.map(|(icalls, reason)| (described(foreign, icalls), reason)));
}
