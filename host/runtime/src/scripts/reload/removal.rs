//! Takes away what a statement defined, when it is deleted or its branch is no longer taken (rule 10).

use mlua::Value;
use moonwire_diff::{Definer, Definition, Kind, Place, Root, Statement};
use rustc_hash::FxHashSet;

use super::scope::Scope;
use super::status::Status;
use super::transaction::{Location, same};
use crate::scripts::support::Result;

pub const MOVES_RETURN: &str = "this edit changes where the module returns, which needs a restart";

pub fn of_deleted(scope: &mut Scope) -> Result<()> {
    // In the old version, and last first, so that the path of each leads where it did.
    let running = scope.module.version.borrow().clone();
    if let Ok(old) = running {
        let mut before = Scope::new(scope.transaction, scope.module, &old, false);
        for statement in scope.version.removed.iter().rev().map(|index| &old.statements[*index]) {
            before.position = Some(statement.position());
            if Status::of(&before, statement)? == Status::Ran {
                withdraw(&mut before, statement, "was deleted")?;
            }
        }
    }
    scope.version.reordered.iter().try_for_each(|(place, before)| reorder(scope, *place, before))
}

/// Gives a place the value of the definition that is now its last (rule 6).
fn reorder(scope: &mut Scope, place: Place, before: &[Definer]) -> Result<()> {
    let now = scope.definers(place, usize::MAX)?;
    let still_there: FxHashSet<_> = now.iter().map(|definer| definer.value).collect();
    let was_last = scope.first_run(before.iter().rev().filter(|old| still_there.contains(&old.value)))?;
    let mut targets = scope.version.statements.iter().flat_map(|statement| match &statement.kind {
        Kind::Definition(definition) => &definition.targets[..],
        _ => &[],
    });
    let Some((was_last, last)) =
        was_last.zip(scope.first_run(now.iter().rev())?).filter(|(was, is)| was.value != is.value)
    else {
        return Ok(());
    };
    let Some(target) = targets.find(|target| target.place == place) else {
        let line = scope.version.statements.iter().find(|it| it.id == last.statement).map_or(0, |it| it.line);
        scope.skip(line, "this table has a key twice, and their order changed; keep one of the two");
        return Ok(());
    };
    let (trail, made) = (scope.locate(target)?, scope.module.result(was_last.value, was_last.result)?);
    if let Some(end) = trail.end.as_ref().filter(|_| same(&trail.value, &made)) {
        let value = scope.made_by(last)?;
        scope.transaction.store(end, &value)?;
        scope.changed(&trail.locations, end, &made, &value);
        scope.transaction.changes.pin(end);
    }
    Ok(())
}

pub fn of_abandoned(scope: &mut Scope, statement: &Statement) -> Result<()> {
    withdraw(scope, statement, "is in a branch that is no longer taken")?;
    match &statement.kind {
        Kind::Condition(value) => scope.forget(value),
        _ => Ok(()),
    }
}

fn withdraw(scope: &mut Scope, statement: &Statement, why: &str) -> Result<()> {
    (if statement.is_lasting() { Status::Dormant } else { Status::Unrun }).record(scope, statement)?;
    match &statement.kind {
        Kind::Definition(definition) if definition.is_return() => Err(scope.refusal(statement.line, MOVES_RETURN)),
        Kind::Definition(definition) if !definition.is_fixed && !definition.appends => {
            undefine(scope, statement, definition, why)
        }
        Kind::Condition(_) => Ok(()),
        _ => {
            scope.skip(
                statement.line,
                format!("`{}` {why}, but what it did stays done; restart to undo it", statement.label),
            );
            Ok(())
        }
    }
}

fn undefine(scope: &mut Scope, statement: &Statement, definition: &Definition, why: &str) -> Result<()> {
    let value = &definition.value;
    let mut has_left = false;
    for (index, target) in definition.targets.iter().enumerate() {
        let survivor = scope.last_definer(target.place, value.position())?;
        // A local goes out of scope, and old bodies that still use it must find it as it was.
        if matches!((&target.root, &target.steps[..], &survivor), (Root::Cell(_), [], None)) {
            has_left = true;
            continue;
        }
        let (trail, made) = (scope.locate(target)?, scope.module.result(value.id, index)?);
        let is_cumulative = value.fallback.as_ref().is_some_and(|fallback| fallback.is_own)
            || scope.version.first_read(target.place).is_some_and(|read| read <= statement.position());
        let replacement = match (&trail.end, survivor) {
            (Some(_), Some(other)) => scope.module.result(other.value, other.result)?,
            (Some(_), None) if !is_cumulative => Value::Nil,
            (None, _) if trail.holder.is_nil() && !matches!(target.root, Root::Unrecorded) => continue,
            _ => {
                scope.skip(
                    statement.line,
                    format!(
                        "`{}` {why}, but the value from before it is not known, so this one stays",
                        statement.label
                    ),
                );
                continue;
            }
        };
        let Some(end): Option<&Location> = trail.end.as_ref() else { continue };
        if same(&scope.transaction.observe(end)?, &made) {
            scope.expect_alive(&replacement)?;
            scope.transaction.assign(end, &replacement)?;
            // Deletions come first, so the definitions that are passed afterwards may well be earlier ones.
            scope.transaction.changes.pin(end);
            has_left = true;
            if replacement.is_table() {
                scope.skip(
                    statement.line,
                    format!("`{}` is its earlier table again, with whatever was put in it since", statement.label),
                );
            }
        } else if survivor.is_none() {
            continue;
        }
        scope.changed(&trail.locations, end, &made, &replacement);
    }
    let note = has_left.then(|| scope.note(statement.line, &statement.label));
    scope.transaction.report.removed.extend(note);
    Ok(())
}
