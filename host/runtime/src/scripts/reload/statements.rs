//! Walks a module's statements in source order, and decides which of them run (rules 5, 6 and 9).

use mlua::Value;
use moonwire_diff::{self as diff, Action, Change, Definition, Kind, Statement, Target};

use super::removal;
use super::scope::Scope;
use super::status::Status;
use super::transaction::{Identity, same};
use super::values::{self, Outcome};
use crate::scripts::support::Result;

/// A definition that has been looked at, with its new value if it has one that is yet to be stored.
type Pending<'a> = (&'a Statement, &'a Definition, Option<Outcome>);

pub fn run(scope: &mut Scope) -> Result<()> {
    let statements = &scope.version.statements;
    if scope.is_edited {
        removal::of_deleted(scope)?;
    }
    let (reached, unreached) = statements.split_at(frontier(scope)?);
    // Past a jump, a statement that has not run may just have been jumped over.
    let jumps = statements.iter().any(|it| matches!(&it.kind, Kind::Jump | Kind::Loop(Action { escapes: true, .. })));
    // `a, b = b, a` computes all of its values before it stores any.
    for parts in reached.chunk_by(|a, b| a.position() == b.position()) {
        scope.position = Some(parts[0].position());
        let mut pending = Vec::new();
        parts.iter().try_for_each(|statement| visit(scope, statement, jumps, &mut pending))?;
        pending.into_iter().try_for_each(|pending| store(scope, pending))?;
    }
    for statement in
        unreached.iter().filter(|statement| scope.is_edited && statement.change != Change::Same).collect::<Vec<_>>()
    {
        withhold(scope, statement, "is still running or has not been reached")?;
    }
    Ok(())
}

/// How many statements the module has got past. It may still be running, or may have returned early.
fn frontier(scope: &Scope) -> Result<usize> {
    let statements = &scope.version.statements;
    let last_started: Option<u32> = scope.module.record.raw_get(0)?;
    let last = statements.iter().position(|statement| Some(statement.id.0) == last_started);
    Ok(match (scope.module.finished.get(), last) {
        (Some(_), Some(last)) if statements[last].is_return() => last + 1,
        (Some(_), _) => statements.len(),
        (None, Some(last)) => {
            statements.partition_point(|statement| statement.position() < statements[last].position())
        }
        (None, None) => statements
            .iter()
            .rposition(|it| Status::of(scope, it).is_ok_and(|it| it == Status::Ran))
            .map_or(0, |last| last + 1),
    })
}

fn withhold(scope: &mut Scope, statement: &Statement, reason: &str) -> Result<()> {
    scope.skip(statement.line, format!("`{}` {reason}; restart to apply it", statement.label));
    if Status::of(scope, statement)? == Status::Unrun { Status::Withheld.record(scope, statement) } else { Ok(()) }
}

fn is_in_taken_branch(scope: &Scope, statement: &Statement) -> Result<bool> {
    let Some(guard) = statement.guard else { return Ok(true) };
    let Kind::Condition(condition) = &scope.version.statements[guard.condition].kind else { return Ok(false) };
    let outcome =
        scope.module.recorded(condition.id)?.map(|value| !matches!(value, Value::Nil | Value::Boolean(false)));
    Ok(outcome == Some(guard.outcome))
}

fn visit<'a>(scope: &mut Scope, statement: &'a Statement, jumps: bool, pending: &mut Vec<Pending<'a>>) -> Result<()> {
    let (change, status) = (scope.change(statement.change), Status::of(scope, statement)?);
    if !is_in_taken_branch(scope, statement)? {
        // After a jump back, a condition may have had both outcomes.
        return if status == Status::Ran && !(jumps && change == Change::Same) {
            removal::of_abandoned(scope, statement)
        } else {
            Ok(())
        };
    }
    let is_first_run = match status {
        _ if matches!(statement.kind, Kind::Jump) && change == Change::Same => return Ok(()),
        Status::Withheld if scope.is_edited && statement.touched => return withhold(scope, statement, "has never run"),
        Status::Withheld => return Ok(()),
        Status::Unrun if !scope.is_edited || (jumps && change == Change::Same) => return Ok(()),
        Status::Unrun if change == Change::Ambiguous => {
            return withhold(
                scope,
                statement,
                "may be an old statement in another form, and running it would do that one's work twice",
            );
        }
        Status::Unrun if statement.was_field => Status::Ran.record(scope, statement).map(|()| false)?,
        Status::Unrun => true,
        Status::Dormant => Status::Ran.record(scope, statement).map(|()| false)?,
        Status::Ran => false,
    };
    if !is_first_run && change == Change::Same && scope.is_quiet() && !(scope.is_edited && statement.touched) {
        return Ok(());
    }
    match &statement.kind {
        Kind::Definition(definition) => {
            pending.push((statement, definition, define(scope, statement, definition, is_first_run)?));
        }
        Kind::Condition(value) if is_first_run || change != Change::Same => {
            decide(scope, statement, value)?;
            ran(scope, statement)?;
        }
        Kind::Condition(value) => values::report_stale(scope, &value.uses, statement.line, &statement.label)?,
        Kind::Call(action) | Kind::Loop(action) => act(scope, statement, action, is_first_run)?,
        Kind::Jump => withhold(scope, statement, "changes where the module jumps")?,
    }
    Ok(())
}

fn ran(scope: &mut Scope, statement: &Statement) -> Result<()> {
    let note = scope.note(statement.line, &statement.label);
    scope.transaction.report.ran.push(note);
    Status::Ran.record(scope, statement)
}

/// Computes a condition without what its own branches have defined, as `if not Game then Game = {} end` first did.
fn decide(scope: &mut Scope, statement: &Statement, condition: &diff::Value) -> Result<()> {
    let statements = &scope.version.statements;
    let own = statements.partition_point(|other| other.position() < statement.position());
    let mut hidden = Vec::new();
    for inner in
        statements[own + 1..].iter().take_while(|inner| inner.guard.is_some_and(|guard| guard.condition >= own))
    {
        let Kind::Definition(definition) = &inner.kind else { continue };
        for target in &definition.targets {
            let is_read = condition.uses.reads.iter().any(|read| read.places().any(|place| place == target.place));
            let trail = scope.locate(target)?;
            if let Some(end) = trail.end.filter(|_| is_read && trail.overtaken.is_empty())
                && Status::of(scope, inner)? == Status::Ran
            {
                hidden.push((scope.transaction.load(&end)?, end));
            }
        }
    }
    hidden.iter().try_for_each(|(_, location)| scope.transaction.store(location, &Value::Nil))?;
    values::compute(scope, condition, true)?;
    hidden.iter().try_for_each(|(value, location)| scope.transaction.store(location, value))
}

fn act(scope: &mut Scope, statement: &Statement, action: &Action, is_first_run: bool) -> Result<()> {
    let mut refills = !action.fills.is_empty() && !scope.transaction.changes.new_objects.is_empty();
    for object in &action.fills {
        refills = refills && scope.transaction.changes.is_new(&scope.follow(object)?.value);
    }
    if !(is_first_run || refills) {
        match (scope.change(statement.change), &statement.kind) {
            (Change::Same, _) => return values::report_stale(scope, &action.uses, statement.line, &statement.label),
            (_, Kind::Loop(_)) => return withhold(scope, statement, "is a loop that has run already"),
            _ if values::passes_function(scope, &action.uses)? => {
                return withhold(scope, statement, values::REGISTERS_TWICE);
            }
            _ => {}
        }
    }
    if action.escapes {
        return withhold(scope, statement, "returns or jumps out of its loop");
    }
    for cell in &action.assigns {
        scope.transaction.logged("keep", scope.capture(*cell)?)?;
    }
    scope.run(&scope.version.action_chunk(statement, action), &action.uses.reads, || Ok(()))?;
    ran(scope, statement)
}

fn define(
    scope: &mut Scope,
    statement: &Statement,
    definition: &Definition,
    is_first_run: bool,
) -> Result<Option<Outcome>> {
    let (value, target) = (&definition.value, &definition.targets[0]);
    if definition.is_fixed {
        if is_first_run || scope.change(statement.change) != Change::Same {
            withhold(scope, statement, "is `<close>` or sets `_ENV`")?;
        }
        return Ok(None);
    }
    if definition.is_return()
        && is_first_run
        && !scope.version.statements.last().is_some_and(|last| last.id == statement.id && last.guard.is_none())
    {
        return Err(scope.refusal(statement.line, removal::MOVES_RETURN));
    }
    if definition.appends && is_first_run && has_appended_later(scope, statement, target)? {
        scope.skip(
            statement.line,
            format!("`{}` has appended at the end, after the items that follow it in the file", statement.label),
        );
    }
    let trail = scope.locate(target)?;
    if is_first_run || scope.transaction.changes.is_new(&trail.holder) {
        definition.target_values().try_for_each(|value| values::compute(scope, value, true).map(drop))?;
        return values::compute(scope, value, true).map(Some);
    }
    for part in definition.target_values().filter(|_| !definition.appends) {
        values::report_stale(scope, &part.uses, statement.line, &statement.label)?;
    }
    if definition.is_return() && scope.change(value.change) == Change::Same {
        let export = Identity::of(&trail.value);
        for read in value.uses.reads.iter().filter(|_| trail.value.is_table()) {
            if scope.follow(read)?.end.is_some_and(|end| scope.transaction.changes.before(&end) == Some(&export)) {
                return Err(scope.refusal(statement.line, REPLACES_EXPORT));
            }
        }
    }
    let live = definition
        .targets
        .iter()
        .map(|target| live_value(scope, statement, target, value))
        .collect::<Result<Vec<_>>>()?;
    let is_unplayed = |old: &[Value]| {
        live.iter()
            .enumerate()
            .all(|(index, live)| live.as_ref().is_some_and(|live| same(live, old.get(index).unwrap_or(&Value::Nil))))
    };
    let on_the_way = &trail.locations[..trail.locations.len() - usize::from(trail.end.is_some())];
    if scope.change(value.change) != Change::Edited
        && on_the_way.iter().any(|it| scope.transaction.changes.before(it).is_some())
    {
        let reason =
            format!("`{}` was set in a table that this path no longer leads to, and is not set again", statement.label);
        scope.skip(statement.line, reason);
    }
    if definition.appends
        && scope.change(value.change) == Change::Edited
        && !is_unplayed(&values::old_results(scope, value)?)
    {
        withhold(scope, statement, "appended an item that the program has since moved or changed")?;
        return Ok(None);
    }
    if trail.end.is_none()
        && scope.change(value.change) == Change::Same
        && !is_unplayed(&values::old_results(scope, value)?)
    {
        // A native field may round what it is given, so that it only seems to have been changed.
        values::report_stale(scope, &value.uses, statement.line, &statement.label)?;
    }
    values::update(scope, value, &statement.label, &trail.locations, is_unplayed)
}

fn has_appended_later(scope: &Scope, statement: &Statement, target: &Target) -> Result<bool> {
    let statements = &scope.version.statements;
    let later = &statements[statements.partition_point(|other| other.position() <= statement.position())..];
    let mut alike = later.iter().filter(|other| other.change != Change::New);
    let next = alike.find(|other| matches!(&other.kind, Kind::Definition(it) if it.targets[0].place == target.place));
    next.map_or(Ok(false), |next| Ok(Status::of(scope, next)? == Status::Ran))
}

/// What a target holds now. Lua code runs to find that out only if `value` may have to follow an edit.
fn live_value(scope: &Scope, statement: &Statement, target: &Target, value: &diff::Value) -> Result<Option<Value>> {
    let trail = scope.locate(target)?;
    match &trail.end {
        Some(end) => scope.transaction.observe(end).map(Some),
        None if scope.expect_alive(&trail.holder).is_ok() && values::may_differ(scope, value)? => {
            let read = scope.compile(&scope.version.target_chunk(target, statement.line, false))?;
            Ok(scope.transaction.vm.call(&read, ()).ok())
        }
        None => Ok(None),
    }
}

/// After an unchanged definition its places hold what they always did, whatever an earlier one now gives them.
fn pass(scope: &mut Scope, definition: &Definition) -> Result<()> {
    for target in definition.targets.iter().filter(|target| scope.version.definers(target.place).len() > 1) {
        if let Some(end) = scope.locate(target)?.end {
            scope.transaction.changes.unmark(&end);
        }
    }
    Ok(())
}

const REPLACES_EXPORT: &str = "this edit would replace the value that `require` returned, which needs a restart";

fn store(scope: &mut Scope, (statement, definition, outcome): Pending) -> Result<()> {
    let Some(outcome) = outcome else { return pass(scope, definition) };
    let is_first_run = Status::of(scope, statement)? != Status::Ran;
    for (index, target) in definition.targets.iter().enumerate() {
        let (old, new) = outcome.at(index);
        let trail = scope.locate(target)?;
        if definition.is_return() {
            if matches!(trail.value, Value::Table(_) | Value::Function(_) | Value::UserData(_))
                && !same(&trail.value, &new)
            {
                return Err(scope.refusal(statement.line, REPLACES_EXPORT));
            } else if new.is_nil() {
                continue;
            }
        }
        let is_overridden = scope.is_overridden(target.place, &definition.value)?;
        let before = if is_first_run { trail.value.clone() } else { old };
        match &trail.end {
            _ if is_overridden => {}
            Some(end) => {
                scope.transaction.assign(end, &new).map_err(|error| scope.refusal(statement.line, &error.message))?
            }
            // Only Lua can follow a native object or an `__index` function, or say what is wrong with the path.
            None => {
                scope.expect_alive(&trail.holder)?;
                let [read, write] = [false, true]
                    .map(|assign| scope.compile(&scope.version.target_chunk(target, statement.line, assign)));
                scope.transaction.logged("through", (read?, write?, &new))?;
            }
        }
        if let Some(end) = trail.end.as_ref().filter(|_| !same(&before, &new)) {
            scope.changed(&trail.locations, end, &before, &new);
        }
    }
    if outcome.is_news() || is_first_run { ran(scope, statement) } else { Ok(()) }
}
