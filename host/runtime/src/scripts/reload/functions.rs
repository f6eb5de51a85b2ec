//! Swaps function bodies (rules 1 to 4), and moves line numbers with the file (rule 14).

use mlua::Function;
use moonwire_diff::Id;
use moonwire_vm::Body;
use rustc_hash::FxHashMap;

use super::scope::Scope;
use crate::scripts::module::{Lineage, as_body, declare, each_body};
use crate::scripts::support::Result;

/// The live prototypes of each function, each with its revision.
type Versions = FxHashMap<Id, Vec<(Body, Id)>>;

pub fn swap(scope: &mut Scope) -> Result<()> {
    let (vm, version) = (scope.transaction.vm, scope.version);
    let mut versions = Versions::default();
    for entry in scope.module.bodies.pairs::<Function, i64>() {
        let (handle, lineage) = entry.map(|(handle, packed)| (handle, Lineage::unpack(packed)))?;
        versions.entry(lineage.function).or_default().push((as_body(handle)?, lineage.revision));
    }
    let (text, outermost) = version.bodies_chunk();
    let bodies = scope.module.load(vm, &text)?;
    for (position, index) in outermost.iter().enumerate() {
        // An edited function will run, and make closures of those inside it, so all of them are kept track of.
        let will_run = version.functions()[*index].edited;
        let handle = bodies.child(vm, position)?.child(vm, 0)?;
        each_body(vm, version, &handle, *index, &mut |handle, index| {
            succeed(scope, &versions, handle, index, will_run)
        })?;
    }
    for line in &version.ambiguous {
        scope.skip(*line, "this function could continue any of several old ones, so those keep their old bodies");
    }
    Ok(())
}

/// Points the live prototypes of one function at its new one, each straight, so that none in between stays alive.
fn succeed(scope: &mut Scope, versions: &Versions, handle: &Body, index: usize, will_run: bool) -> Result<()> {
    let (vm, function) = (scope.transaction.vm, &scope.version.functions()[index]);
    if will_run {
        let lineage = declare(scope.version, index, handle);
        scope.transaction.logged("set", (&scope.module.bodies, handle.function(), lineage.pack()))?;
        for (upvalue, local) in handle.declarations().enumerate() {
            if scope.version.is_cell(function, Id(local)) {
                handle.bind(vm, upvalue, &scope.variable(Id(local))?);
            }
        }
    }
    let (mut was_swapped, mut lacking) = (false, None);
    for (old, revision) in versions.get(&function.id).into_iter().flatten() {
        if *revision == function.revision {
            scope.transaction.relined.push((old.clone(), handle.clone()));
        } else if function.edited && will_run {
            match old.can_follow(handle) {
                Ok(()) => {
                    scope.transaction.forward(old, handle)?;
                    was_swapped = true;
                }
                Err(variable) => lacking = lacking.or(old.was_used().then_some(variable)),
            }
        }
    }
    // An edit inside an inner function is an edit of each function around it too, which would only be noise.
    if was_swapped && function.edited_itself {
        let note = scope.note(function.line, &function.label);
        scope.transaction.report.swapped.push(note);
    }
    if let Some(variable) = lacking {
        let label = &function.label;
        scope.skip(
            function.line,
            format!(
                "closures of {label} that were made earlier never captured `{variable}`, so they keep their old body"
            ),
        );
    }
    Ok(())
}
