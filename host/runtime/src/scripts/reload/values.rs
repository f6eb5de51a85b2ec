//! Brings a value up to date: edited ones run (rule 6), tables are edited in place (7), and derived ones follow (8).

use mlua::{Table, Value};
use moonwire_diff::{self as diff, Change, Field, Form, Key, Read, Slot, Step, Usage, Uses};
use moonwire_vm::{Body, HeapMark};

use super::lists::{self, Item};
use super::scope::{Scope, Trail};
use super::transaction::{Location, same};
use crate::scripts::support::Result;

pub const REGISTERS_TWICE: &str = "passes a function, which running it again would register twice";

/// The results of a value, before and after it was computed again.
pub struct Outcome {
    pub old: Vec<Value>,
    pub new: Vec<Value>,
    /// Its own text is the same.
    pub is_derived: bool,
}

impl Outcome {
    pub fn at(&self, index: usize) -> (Value, Value) {
        let at = |results: &[Value]| results.get(index).cloned().unwrap_or_default();
        (at(&self.old), at(&self.new))
    }

    pub fn is_news(&self) -> bool {
        !self.is_derived
            || self.old.len() != self.new.len()
            || self.old.iter().zip(&self.new).any(|(old, new)| !same(old, new))
    }
}

pub fn old_results(scope: &Scope, value: &diff::Value) -> Result<Vec<Value>> {
    scope.module.results(value.replaces.filter(|_| scope.is_edited).unwrap_or(value.id))
}

/// Runs a value's text. With `whole`, its `x or` is part of it.
pub fn compute(scope: &mut Scope, value: &diff::Value, whole: bool) -> Result<Outcome> {
    let old = old_results(scope, value)?;
    // A function that has been made once keeps its identity. Its body is swapped already.
    if let (Form::Function(_), None, Some(function @ Value::Function(_))) =
        (&value.form, &value.fallback, scope.module.recorded(value.id)?)
    {
        return Ok(Outcome { old, new: vec![function], is_derived: false });
    }
    let mut reads = Vec::new();
    value.walk(&mut |value| reads.extend(&value.uses.reads));
    let (vm, chunk) = (scope.transaction.vm, scope.version.value_chunk(value, whole));
    let mark = HeapMark::new(vm)?;
    let new = scope.run(&chunk, reads, || scope.forget(value))?.into_vec();
    let is_module = |object: &Value| {
        scope.transaction.support.loaded.pairs::<Value, Value>().flatten().any(|(_, module)| same(&module, object))
    };
    // What a module makes as it loads is its own, and never filled again (rule 9).
    if new.iter().any(|result| {
        result.is_userdata() || (result.is_table() && (matches!(value.form, Form::Table(_)) || !is_module(result)))
    }) {
        mark.collect_newer(vm, &mut scope.transaction.changes.new_objects);
    }
    Ok(Outcome { old, new, is_derived: false })
}

pub fn passes_function(scope: &Scope, uses: &Uses) -> Result<bool> {
    let mut passes = uses.passes_function;
    for read in uses.reads.iter().filter(|read| matches!(read.usage, Usage::Argument | Usage::Maker)) {
        let Value::Function(function) = scope.follow(read)?.value else { continue };
        // A function with functions inside it may well return one.
        passes |= read.usage == Usage::Argument || Body::new(function).is_some_and(|maker| maker.child_count() > 0);
    }
    Ok(passes)
}

/// The first read that gives something other than it did.
pub fn stale_read<'a>(scope: &Scope, uses: &'a Uses) -> Result<Option<&'a Read>> {
    let changes = &scope.transaction.changes;
    for read in uses.reads.iter().filter(|_| !changes.is_empty()) {
        let trail = scope.follow(read)?;
        let looks_inside = matches!(read.usage, Usage::Container | Usage::Argument);
        if trail.locations.iter().any(|location| changes.before(location).is_some())
            || (looks_inside && changes.is_touched(&trail.value))
        {
            return Ok(Some(read));
        }
    }
    Ok(None)
}

fn has_stale_field(scope: &Scope, table: &diff::Value) -> bool {
    let mut is_stale = false;
    table.walk(&mut |value| is_stale = is_stale || may_differ(scope, value).unwrap_or(true));
    is_stale
}

pub fn may_differ(scope: &Scope, value: &diff::Value) -> Result<bool> {
    Ok((scope.is_edited && scope.version.rerouted.contains(&value.id)) || stale_read(scope, &value.uses)?.is_some())
}

/// Reports unedited code that used a value which has changed, and that cannot run again.
pub fn report_stale(scope: &mut Scope, uses: &Uses, line: u32, label: &str) -> Result<()> {
    if let Some(read) = stale_read(scope, uses)? {
        let name = scope.version.spell(read);
        scope.skip(
            line,
            format!("`{label}` used `{name}` before it changed, and does not run again; edit it or restart"),
        );
    }
    Ok(())
}

/// Whether computing a value again does nothing but give its result, and does not build on that result.
fn is_repeatable(scope: &Scope, value: &diff::Value) -> Result<bool> {
    let mut repeatable = !value.uses.opaque;
    for read in &value.uses.reads {
        let Trail { value: found, overtaken, .. } = scope.follow(read)?;
        repeatable &= read.places().last() != Some(value.place) || !overtaken.is_empty();
        repeatable &= match read.usage {
            Usage::Callee | Usage::Maker => scope.transaction.support.pure.contains(&found.to_pointer().addr()),
            Usage::Receiver => found.is_string(),
            Usage::Argument => !found.is_function(),
            Usage::Operand | Usage::Container => true,
        };
    }
    Ok(repeatable)
}

/// Updates a value that has run before. Returns its new results if the caller is to store them.
///
/// `path` leads to where it is stored. `is_unplayed` says whether the program has left its old results there.
pub fn update(
    scope: &mut Scope,
    value: &diff::Value,
    label: &str,
    path: &[Location],
    is_unplayed: impl FnOnce(&[Value]) -> bool,
) -> Result<Option<Outcome>> {
    let change = scope.change(value.change);
    let old = old_results(scope, value)?;
    let is_own_fallback = value.fallback.as_ref().is_some_and(|fallback| fallback.is_own);
    match (change, &value.form) {
        (Change::New, _) => return compute(scope, value, true).map(Some),
        _ if old.is_empty() && !value.spreads && value.fallback.is_none() && scope.is_edited => {
            return compute(scope, value, true).map(Some);
        }
        (Change::Edited | Change::Inside, _) if old.is_empty() && (is_own_fallback || change == Change::Inside) => {
            scope.skip(
                value.line,
                format!("`{label}` had a value before this line ran, so what follows `or` was never used"),
            );
        }
        (Change::Edited, _) if passes_function(scope, &value.uses)? => {
            scope.skip(value.line, format!("`{label}` {REGISTERS_TWICE}; restart to apply it"));
        }
        (Change::Edited, _) => return compute(scope, value, !is_own_fallback).map(Some),
        (_, Form::Table(fields)) => {
            report_stale(scope, &value.uses, value.line, label)?;
            if let Some(Value::Table(table)) = old.first() {
                edit_table(scope, table, fields, value.position(), label, path)?;
                if change == Change::Inside && !is_unplayed(&old) && !scope.is_overridden(value.place, value)? {
                    scope.skip(
                        value.line,
                        format!("the program has put another value in `{label}`, which the edit does not reach"),
                    );
                }
            } else if change == Change::Inside
                || (scope.is_overridden(value.place, value)? && has_stale_field(scope, value))
            {
                scope.skip(
                    value.line,
                    format!("the program has dropped the table `{label}`, so the edit has nothing to change"),
                );
            }
        }
        (_, Form::Plain) if !old.is_empty() && may_differ(scope, value)? => {
            if !is_repeatable(scope, value)? {
                report_stale(scope, &value.uses, value.line, label)?;
            } else if is_unplayed(&old) || scope.is_overridden(value.place, value)? {
                let outcome = Outcome { is_derived: true, ..compute(scope, value, false)? };
                // Another module keeps a function that is deleted, with its old body (rule 10).
                if !scope.is_edited && matches!(outcome.at(0), (Value::Function(_), Value::Nil)) {
                    return scope.remember(value.id, &old[0]).map(|()| None);
                }
                return Ok(Some(outcome));
            }
        }
        _ => {}
    }
    Ok(None)
}

fn needs_a_look(scope: &Scope, field: &Field) -> bool {
    let reads = field.value.has_reads || matches!(field.slot, Slot::Keyed(Step::Computed(_)));
    scope.change(field.value.change) != Change::Same || (reads && !scope.is_quiet())
}

fn locate(scope: &Scope, table: &Table, field: &Field) -> Result<Option<Location>> {
    Ok(match &field.slot {
        Slot::Keyed(step) => Some(Location::Entry(table.clone(), scope.step(step)?)),
        Slot::Metatable => Some(Location::Metatable(table.clone())),
        Slot::Item => None,
    })
}

fn field_label(outer: &str, field: &Field, item: usize) -> String {
    let outer = if outer == "return" { "" } else { outer };
    match &field.slot {
        Slot::Keyed(Step::Key(Key::Name(name))) => {
            format!("{outer}{}{}", if outer.is_empty() { "" } else { "." }, String::from_utf8_lossy(name))
        }
        Slot::Keyed(Step::Key(Key::Integer(index))) => format!("{outer}[{index}]"),
        Slot::Keyed(Step::Computed(_)) => format!("{outer}[...]"),
        Slot::Item => format!("{outer}[{item}]"),
        Slot::Metatable => format!("the metatable of {outer}"),
    }
}

fn edit_table(
    scope: &mut Scope,
    table: &Table,
    plan: &diff::Table,
    position: usize,
    label: &str,
    path: &[Location],
) -> Result<()> {
    for field in plan.removed.iter().filter(|_| scope.is_edited).collect::<Vec<_>>() {
        remove_field(scope, table, field, position, label, path)?;
    }
    let old_items = plan.old_items.as_ref().filter(|_| scope.is_edited);
    let mut list = old_items.map(|ids| lists::List::read(scope, table, ids.iter().copied())).transpose()?;
    let (mut updates, mut waiting, mut count) = (Vec::new(), Vec::new(), 0);
    for field in &plan.fields {
        count += usize::from(matches!(field.slot, Slot::Item));
        if !needs_a_look(scope, field) {
            continue;
        }
        let label = field_label(label, field, count);
        if !matches!(field.slot, Slot::Item) {
            match field.slot {
                // `[1] = x` may take the place of an item, so it waits until the items have gone.
                Slot::Keyed(Step::Key(Key::Integer(_)) | Step::Computed(_)) if old_items.is_some() => {
                    waiting.push((field, label))
                }
                _ => edit_field(scope, table, field, &label, path)?,
            }
            continue;
        }
        if list.is_none() && matches!(field.value.form, Form::Plain) && may_differ(scope, &field.value)? {
            list = Some(lists::List::read(scope, table, plan.items().map(|item| item.value.id))?);
        }
        let was_at = if old_items.is_some() { field.was_at } else { Some(count - 1) };
        let inner = [path, &[Location::Entry(table.clone(), Value::Integer(count as i64))]].concat();
        // A table is edited wherever in the list it has gone.
        let is_table = matches!(field.value.form, Form::Table(_));
        let is_unplayed =
            |_: &[Value]| is_table || list.as_ref().zip(was_at).is_some_and(|(list, index)| list.holds(index));
        updates.extend(
            update(scope, &field.value, &label, &inner, is_unplayed)?.map(|outcome| (count - 1, outcome, label)),
        );
    }
    let Some(list) = list else { return Ok(()) };
    let item = |(index, field): (usize, &Field)| {
        let was_at = if old_items.is_some() { field.was_at } else { Some(index) };
        Item { was_at, results: None, spreads: field.value.spreads, line: field.value.line }
    };
    let mut items: Vec<_> = plan.items().enumerate().map(item).collect();
    for (index, outcome, label) in updates {
        let note = outcome.is_news().then(|| scope.note(items[index].line, label));
        scope.transaction.report.ran.extend(note);
        items[index].results = Some(outcome.new);
    }
    list.rewrite(scope, table, &items, label, path)?;
    waiting.into_iter().try_for_each(|(field, label)| edit_field(scope, table, field, &label, path))
}

fn edit_field(scope: &mut Scope, table: &Table, field: &Field, label: &str, path: &[Location]) -> Result<()> {
    let value = &field.value;
    if let Slot::Keyed(Step::Computed(key)) = &field.slot {
        if scope.change(value.change) == Change::New {
            compute(scope, key, true)?;
        } else {
            report_stale(scope, &key.uses, value.line, label)?;
        }
    }
    let Some(location) = locate(scope, table, field)? else { return Ok(()) };
    let live = scope.transaction.load(&location)?;
    let inner = [path, std::slice::from_ref(&location)].concat();
    let Some(outcome) = update(scope, value, label, &inner, |old| same(&live, &old[0]))? else { return Ok(()) };
    let (old, new) = outcome.at(0);
    if !scope.is_overridden(value.place, value)? {
        scope
            .transaction
            .store(&location, &new)
            .map_err(|error| scope.refusal(value.line, &format!("`{label}` cannot be set: {error}")))?;
    }
    if !same(&old, &new) {
        scope.changed(path, &location, &old, &new);
    }
    let note = outcome.is_news().then(|| scope.note(value.line, label));
    scope.transaction.report.ran.extend(note);
    Ok(())
}

/// `position` is that of the constructor.
fn remove_field(
    scope: &mut Scope,
    table: &Table,
    field: &Field,
    position: usize,
    label: &str,
    path: &[Location],
) -> Result<()> {
    let Some(location) = locate(scope, table, field)? else { return Ok(()) };
    let (live, made) = (scope.transaction.load(&location)?, scope.module.result(field.value.id, 0)?);
    let replacement = match scope.last_definer(field.value.place, position)? {
        Some(other) if same(&live, &made) => scope.made_by(other)?,
        Some(_) => live.clone(),
        None => Value::Nil,
    };
    scope.transaction.store(&location, &replacement)?;
    scope.changed(path, &location, &made, &replacement);
    let note = scope.note(field.value.line, field_label(label, field, 0));
    scope.transaction.report.removed.push(note);
    Ok(())
}
