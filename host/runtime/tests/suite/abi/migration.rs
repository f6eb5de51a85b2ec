//! Migration. The tally is of the containers' blocks.

use super::*;

const A: &str = r#"X(int32_t, a, "i32", NULL)"#;
const B: &str = r#"X(int32_t, b, "i32", NULL)"#;

fn store_source(members: &[&str]) -> String {
    format!("#define STATS {}\n{STORE}", members.join(" "))
}

/// Holds `a = 3, b = 400` as a value, an object, the state, and two items of a container.
fn store(first: &str) -> (Rig, Tally) {
    let tally = Tally::new();
    let rig = rig_with(&[("store", &tally.build(first))]);
    rig.run(
        "value, object = store.value(), store.object()
         value.a, value.b, object.a, object.b = 3, 400, 3, 400
         store.save(value)
         bag, empty = store.pack({ value, value }), store.pack({})",
    );
    (rig, tally)
}

#[track_caller]
fn assert_all(rig: &Rig, fields: &str, expected: &str) {
    assert_eq!(rig.eval::<(i32, i32)>("return #store.unpack(bag), #store.unpack(empty)"), (2, 0));
    for place in ["value", "object", "store.saved()", "store.unpack(bag)[1]", "store.unpack(bag)[2]"] {
        let seen: String = rig.eval(&format!("local it = {place} return table.concat({{ {fields} }}, ' ')"));
        assert_eq!(seen, expected, "in {place}");
    }
}

#[track_caller]
fn migrated(second: &str, fields: &str, expected: &str) -> Rig {
    let (rig, tally) = store(&store_source(&[A, B]));
    swap(&rig, "store", &tally.build(second)).unwrap();
    assert_all(&rig, fields, expected);
    assert_eq!(tally.counts(), [2, 0]);
    rig.run("bag, empty = nil collect()");
    assert_eq!(tally.counts(), [0, 0]);
    rig
}

#[test]
fn an_added_field_starts_as_zero_or_from_its_init() {
    let members = [r#"X(double, zero, "f64", NULL)"#, A, r#"X(int32_t, seven77, "i32", name_length)"#, B];
    migrated(&store_source(&members), "it.zero, it.a, it.seven77, it.b", "0.0 3 7 400");
}

#[test]
fn a_hook_makes_a_field_from_old_ones() {
    let source = store_source(&[r#"X(int32_t, total, "i32", name_length)"#, A]);
    migrated(&format!("#define HAS_TOTAL\n{source}"), "it.total, it.a", "403 3");
}

#[test]
fn fields_are_removed_and_reordered() {
    let rig = migrated(&store_source(&[B]), "it.b", "400");
    assert_has(&rig.error("object.a = 1"), "no such field");
    migrated(&store_source(&[B, A]), "it.a, it.b", "3 400");
}

#[test]
fn a_field_takes_another_type_only_if_its_number_fits() {
    let members = [r#"X(double, a, "f64", NULL)"#, r#"X(uint16_t, b, "u16", NULL)"#];
    migrated(&store_source(&members), "it.a, it.b", "3.0 400");

    let (rig, tally) = store(&store_source(&[A, B]));
    let narrow = tally.build(&store_source(&[A, r#"X(uint8_t, b, "u8", NULL)"#]));
    assert_has(&swap(&rig, "store", &narrow).unwrap_err(), "400");
    assert_all(&rig, "it.a, it.b", "3 400");
    assert_eq!(tally.counts(), [2, 0]);
}

#[test]
fn a_container_that_its_holder_drops_is_released_by_a_migration() {
    let undropped = |members| edited(&store_source(members), "free_list, open_list", "NULL, open_list");
    let (rig, tally) = store(&undropped(&[A, B]));
    swap(&rig, "store", &tally.build(&undropped(&[B, A]))).unwrap();
    assert_all(&rig, "it.a, it.b", "3 400");
    assert_eq!(tally.counts(), [2, 0]);
}

#[test]
fn a_struct_with_unlisted_fields_is_not_migrated() {
    let hiding = |members| edited(&store_source(members), "struct { STATS }", "struct { STATS int64_t unlisted; }");
    let (rig, tally) = store(&hiding(&[A, B]));
    for second in [hiding(&[B, A]), store_source(&[B, A])] {
        assert_has(&swap(&rig, "store", &tally.build(&second)).unwrap_err(), "does not list all of its fields");
        assert_all(&rig, "it.a, it.b", "3 400");
    }
    let (rig, tally) = store(&store_source(&[A, B]));
    assert_has(&swap(&rig, "store", &tally.build(&hiding(&[A, B]))).unwrap_err(), "does not list all of its fields");
}
