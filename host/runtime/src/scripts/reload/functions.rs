//! Swaps function bodies (rules 1 to 4), and moves line numbers with the file (rule 14).

use std::collections::BTreeMap;

use mlua::Function;
use moonwire_diff::{Id, Version};
use moonwire_vm::{Body, Vm};
use rustc_hash::FxHashMap;

use super::scope::Scope;
use crate::scripts::module::{Lineage, Module, as_body, declare, each_body};
use crate::scripts::support::Result;

/// The new prototype of each function, with its index in the version.
pub struct Bodies(FxHashMap<Id, (Body, usize)>);

impl Bodies {
    /// Visits each prototype of the module whose function is still there: it, its revision, and the new one.
    /// They are held one at a time, or a collection during a reload would keep every version that ever was.
    fn each_old(&self, module: &Module, mut visit: impl FnMut(Body, Id, &Body, usize) -> Result<()>) -> Result<()> {
        for entry in module.bodies.pairs::<Function, i64>() {
            let (old, lineage) = entry.map(|(handle, packed)| (handle, Lineage::unpack(packed)))?;
            if let Some((new, index)) = self.0.get(&lineage.function).filter(|(new, _)| *new.function() != old) {
                visit(as_body(old)?, lineage.revision, new, *index)?;
            }
        }
        Ok(())
    }

    /// Gives the prototypes of unedited functions their new lines, once the reload stands.
    pub fn move_lines(&self, vm: &Vm, module: &Module, version: &Version) -> Result<()> {
        self.each_old(module, |old, revision, new, index| {
            if revision == version.functions()[index].revision { Ok(old.copy_lines(vm, new)?) } else { Ok(()) }
        })
    }
}

/// Points each old prototype of an edited function straight at the new one, so that none in between stays alive.
pub fn swap(scope: &mut Scope) -> Result<Bodies> {
    let (bodies, functions) = (compile(scope)?, scope.version.functions());
    // For each function: whether a prototype was forwarded, and a variable that another's closures lack.
    let mut outcomes: BTreeMap<usize, (bool, Option<String>)> = BTreeMap::new();
    bodies.each_old(scope.module, |old, _, new, index| {
        if functions[index].edited {
            let (was_swapped, lacking) = outcomes.entry(index).or_default();
            match old.can_follow(new) {
                Ok(()) => scope.transaction.forward(&old, new).map(|()| *was_swapped = true)?,
                Err(variable) if old.was_used() => *lacking = Some(variable),
                Err(_) => {}
            }
        }
        Ok(())
    })?;
    for (index, (was_swapped, lacking)) in outcomes {
        let (line, label) = (functions[index].line, &functions[index].label);
        // An edit inside an inner function is an edit of each function around it too, which would only be noise.
        let note = (was_swapped && functions[index].edited_itself).then(|| scope.note(line, label));
        scope.transaction.report.swapped.extend(note);
        if let Some(variable) = lacking {
            scope.skip(
                line,
                format!("earlier closures of {label} never captured `{variable}`, so they keep their old body"),
            );
        }
    }
    for function in scope.version.outermost().filter(|function| function.is_called_at_once && function.edited_itself) {
        scope
            .skip(function.line, "this function ran as the module loaded, and does not run again; restart to apply it");
    }
    for line in &scope.version.ambiguous {
        scope.skip(*line, "this function could continue any of several old ones, so those keep their old bodies");
    }
    Ok(bodies)
}

fn compile(scope: &Scope) -> Result<Bodies> {
    let (vm, version) = (scope.transaction.vm, scope.version);
    let (text, outermost) = version.bodies_chunk();
    let (chunk, mut bodies) = (scope.module.load(vm, &text)?, FxHashMap::default());
    for (position, index) in outermost.iter().enumerate() {
        // An edited function will run, and make closures of those inside it, so all of them are kept track of.
        let will_run = version.functions()[*index].edited;
        each_body(vm, version, &chunk.child(vm, position)?.child(vm, 0)?, *index, &mut |handle, index| {
            bodies.insert(version.functions()[index].id, (handle.clone(), index));
            if will_run { adopt(scope, handle, index) } else { Ok(()) }
        })?;
    }
    Ok(Bodies(bodies))
}

/// Keeps track of a prototype, and gives its handle the module's cells, which old closures may not have captured.
fn adopt(scope: &Scope, handle: &Body, index: usize) -> Result<()> {
    let lineage = declare(scope.version, index, handle);
    scope.transaction.logged("set", (&scope.module.bodies, handle.function(), lineage.pack()))?;
    for (upvalue, local) in handle.declarations().enumerate() {
        if scope.version.is_cell(&scope.version.functions()[index], Id(local)) {
            handle.bind(scope.transaction.vm, upvalue, &scope.variable(Id(local))?);
        }
    }
    Ok(())
}
