//! Takes away what a statement defined, when it is deleted or its branch is no longer taken (rule 10).

use mlua::Value;
use moonwire_diff::{Definition, Kind, Root, Statement};

use super::scope::Scope;
use super::status::Status;
use super::transaction::{Location, same};
use super::values::builds_on;
use crate::scripts::support::Result;

pub const MOVES_RETURN: &str = "this edit changes where the module returns, which needs a restart";

pub fn of_deleted(scope: &mut Scope) -> Result<()> {
    // Last first, so that the path of each still leads where it did.
    for statement in scope.version.removed.iter().rev() {
        if Status::of(scope, statement)? == Status::Ran {
            withdraw(scope, statement, "was deleted")?;
        }
    }
    for (place, last) in &scope.version.reordered {
        let (made, now_last) = (scope.module.result(last.value, last.result)?, scope.definers(*place)?.pop());
        let defining = scope
            .version
            .statements
            .iter()
            .filter_map(|it| if let Kind::Definition(it) = &it.kind { Some(&it.targets) } else { None });
        let (Some(target), Some(now_last)) = (defining.flatten().find(|target| target.place == *place), now_last)
        else {
            continue;
        };
        let trail = scope.locate(target)?;
        if let Some(end) = trail.end.as_ref().filter(|_| same(&trail.value, &made)) {
            let value = scope.module.result(now_last.value, now_last.result)?;
            scope.transaction.store(end, &value)?;
            scope.changed(&trail.locations, end, &made, &value);
        }
    }
    Ok(())
}

pub fn of_abandoned(scope: &mut Scope, statement: &Statement) -> Result<()> {
    (if statement.is_lasting() { Status::Dormant } else { Status::Unrun }).record(scope, statement)?;
    let position = scope.position.take();
    withdraw(scope, statement, "is in a branch that is no longer taken")?;
    scope.position = position;
    match &statement.kind {
        Kind::Condition(value) => scope.forget(value),
        _ => Ok(()),
    }
}

fn withdraw(scope: &mut Scope, statement: &Statement, why: &str) -> Result<()> {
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
        let survivor = scope.definers(target.place)?.pop();
        // A local goes out of scope, and old bodies that still use it must find it as it was.
        if matches!((&target.root, &target.steps[..], &survivor), (Root::Cell(_), [], None)) {
            has_left = true;
            continue;
        }
        let (trail, made) = (scope.locate(target)?, scope.module.result(value.id, index)?);
        let is_cumulative =
            value.fallback.as_ref().is_some_and(|fallback| fallback.is_own) || builds_on(value, target.place);
        let replacement = match (&trail.end, survivor) {
            (Some(_), Some(other)) => scope.module.result(other.value, other.result)?,
            (Some(_), None) if !is_cumulative => Value::Nil,
            (None, _) if trail.holder.is_nil() => continue,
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
        if same(&scope.transaction.load(end)?, &made) {
            scope.transaction.store(end, &replacement)?;
            has_left = true;
        } else if survivor.is_none() {
            continue;
        }
        scope.changed(&trail.locations, end, &made, &replacement);
    }
    let note = has_left.then(|| scope.note(statement.line, &statement.label));
    scope.transaction.report.removed.extend(note);
    Ok(())
}
