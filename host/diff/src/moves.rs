//! Finds what an edit has only given another form, among what looks deleted and what looks new.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compare::Comparison;
use crate::model::{Change, Definition, Field, Form, Kind, Place, Slot, Statement, Table, Value};
use crate::syntax::Syntax;

/// `on("x", f)` that becomes `local id = on("x", f)` is still registered, so it does not run, and its bodies are swapped.
pub fn registrations(comparison: &mut Comparison, old: &[Statement], removed: &[usize], new: &mut [Statement]) {
    let gone = removed.iter().map(|index| &old[*index]);
    let mut gone: FxHashMap<_, _> = gone.filter_map(|gone| Some((gone.signature.registration?, gone))).collect();
    for statement in new.iter_mut().filter(|statement| statement.change == Change::New) {
        let Some(before) = statement.signature.registration.and_then(|call| gone.remove(&call)) else { continue };
        let has_function = |syntax: &Syntax, statement: &Statement| !syntax.functions_in(&statement.tokens).is_empty();
        if has_function(comparison.old, before) || has_function(comparison.functions.new, statement) {
            statement.change = Change::Ambiguous;
            comparison.whole(&before.tokens, &statement.tokens);
        }
    }
}

/// Calls `visit` with each constructor that is edited in place.
fn each_edited(value: &mut Value, visit: &mut impl FnMut(&mut Table)) {
    if let (Form::Table(table), Change::Inside) = (&mut value.form, value.change) {
        table.fields.iter_mut().for_each(|field| each_edited(&mut field.value, visit));
        visit(table);
    }
}

/// The definition of a statement that always runs, and defines one place of a table that is defined once.
fn movable<'a>(statement: &'a Statement, redefined: &FxHashSet<Place>) -> Option<&'a Definition> {
    let Kind::Definition(definition) = &statement.kind else { return None };
    let [target] = &definition.targets[..] else { return None };
    let is_steady = !target.ancestors.iter().chain([&target.place]).any(|place| redefined.contains(place));
    (statement.guard.is_none() && is_steady && definition.target_values().next().is_none()).then_some(definition)
}

/// `M.items = {}` that moves into `local M = { ... }`, or out of it, keeps its value.
pub fn fields(
    comparison: &mut Comparison,
    old: &[Statement],
    removed: &mut Vec<usize>,
    new: &mut [Statement],
    redefined: &FxHashSet<Place>,
) {
    let inward = removed
        .iter()
        .filter_map(|index| movable(&old[*index], redefined).map(|it| (it.value.place, (*index, &it.value))));
    let mut inward: FxHashMap<_, _> = inward.collect();
    let arrived =
        new.iter().filter(|statement| statement.change == Change::New).filter_map(|it| movable(it, redefined));
    let arrived: FxHashSet<_> = arrived.map(|definition| definition.value.place).collect();
    let (mut outward, mut kept) = (FxHashMap::<Place, Field>::default(), FxHashSet::default());
    for statement in new.iter_mut() {
        let Kind::Definition(definition) = &mut statement.kind else { continue };
        each_edited(&mut definition.value, &mut |table| {
            outward.extend(
                table.removed.extract_if(.., |it| arrived.contains(&it.value.place)).map(|it| (it.value.place, it)),
            );
            for field in
                table.fields.iter_mut().filter(|it| it.value.change == Change::New && matches!(it.slot, Slot::Keyed(_)))
            {
                if let Some((index, before)) = inward.remove(&field.value.place) {
                    comparison.value(before, &mut field.value);
                    kept.insert(index);
                }
            }
        });
    }
    removed.retain(|index| !kept.contains(index));
    for statement in new.iter_mut().filter(|statement| statement.change == Change::New) {
        if let Kind::Definition(definition) = &mut statement.kind
            && let Some(before) = outward.remove(&definition.value.place)
        {
            (statement.change, statement.was_field) = (comparison.value(&before.value, &mut definition.value), true);
        }
    }
}
