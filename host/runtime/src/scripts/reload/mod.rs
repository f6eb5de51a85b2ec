//! Applies the plans of `moonwire-diff` to a running Lua state. `docs/reload.md` numbers the rules.
//!
//! | File | Job |
//! |---|---|
//! | `transaction` | All or nothing (11), and what has changed so far |
//! | `scope` | One module within a transaction: its variables, paths and chunks |
//! | `functions` | Swapping bodies (1 to 4, 14) |
//! | `statements` | Which statements run (5, 6, 9) |
//! | `values` | Edited and derived values (6, 8) and tables (7) |
//! | `lists` | Items of lists (7) |
//! | `removal` | Deleted definitions (10) |

mod functions;
mod lists;
mod removal;
mod scope;
mod statements;
mod status;
mod transaction;
mod values;

use std::rc::Rc;
use std::sync::Arc;

use mlua::{Table, Value};
use moonwire_diff::Version;
use moonwire_vm::Vm;
use rustc_hash::{FxHashMap, FxHashSet};

use self::functions::Bodies;
use self::scope::Scope;
use self::transaction::Transaction;
use super::module::Module;
use super::support::{Result, Support};
use crate::report::{Note, Report};

type Plan = (Rc<Module>, Arc<Version>);

/// Applies `plans` as one batch. Values that the other `loaded` modules derived from edited ones follow.
pub fn apply(vm: &Vm, support: &Support, plans: &[Plan], loaded: Vec<Rc<Module>>) -> Result<Report> {
    let mut transaction = Transaction::begin(vm, support)?;
    let bodies = match run(&mut transaction, plans, loaded) {
        Ok(bodies) => bodies,
        Err(error) => return transaction.roll_back().and(Err(error)),
    };
    let mut report = transaction.report;
    for ((module, plan), bodies) in plans.iter().zip(bodies) {
        if let Err(error) = bodies.move_lines(vm, module, plan) {
            log::warn!("tracebacks may show old lines of {}: {error}", module.file);
        }
        report.files.push(module.file.clone());
        _ = module.version.replace(Ok(plan.clone()));
        for id in &plan.expired {
            module.record.raw_set(id.0, Value::Nil)?;
            module.record.raw_set(-i64::from(id.0), Value::Nil)?;
            module.objects.raw_set(id.0, Value::Nil)?;
        }
    }
    for (module, plan) in plans.iter().filter(|(_, plan)| !plan.is_same_code) {
        report.skipped.extend(call_on_reload(vm, support, module, plan)?);
    }
    Ok(report)
}

fn run(transaction: &mut Transaction, plans: &[Plan], loaded: Vec<Rc<Module>>) -> Result<Vec<Bodies>> {
    // Bodies first, so that a statement which runs calls the new code.
    let swap = |(module, plan): &Plan| functions::swap(&mut Scope::new(transaction, module, plan, true));
    let bodies = plans.iter().map(swap).collect::<Result<_>>()?;
    let planned: FxHashMap<_, _> = plans.iter().map(|(module, plan)| (&*module.name, plan)).collect();
    for module in in_dependency_order(plans, loaded) {
        let running = module.version.borrow().clone();
        match (planned.get(&*module.name), running) {
            (Some(plan), _) => statements::run(&mut Scope::new(transaction, &module, plan, true))?,
            (None, Ok(version)) if transaction.changes.may_reach(&version) => {
                statements::run(&mut Scope::new(transaction, &module, &version, false))?;
            }
            _ => {}
        }
    }
    Ok(bodies)
}

/// The order in which the modules finished loading. An edit may have made one require a later one of its batch,
/// so those that it names come before it.
fn in_dependency_order(plans: &[Plan], mut loaded: Vec<Rc<Module>>) -> Vec<Rc<Module>> {
    loaded.sort_by_key(|module| module.finished.get().unwrap_or(u64::MAX));
    let (mut ordered, mut placed) = (Vec::new(), FxHashSet::default());
    for module in loaded {
        let plan = plans.iter().find(|(planned, _)| Rc::ptr_eq(planned, &module)).map(|(_, plan)| plan);
        let is_named = |(other, _): &&Plan| {
            !Rc::ptr_eq(other, &module) && plan.is_some_and(|plan| plan.mentions(other.name.as_bytes()))
        };
        let named: Vec<_> = plan.iter().flat_map(|_| plans).filter(is_named).map(|(other, _)| other.clone()).collect();
        ordered.extend(named.into_iter().chain([module]).filter(|module| placed.insert(Rc::as_ptr(module))));
    }
    ordered
}

/// Rule 13. Returns the note for an error in it.
fn call_on_reload(vm: &Vm, support: &Support, module: &Module, plan: &Version) -> Result<Option<Note>> {
    let Value::Table(export) = support.loaded.raw_get(&*module.name)? else { return Ok(None) };
    let Value::Function(hook) = Table::raw_get(&export, "on_reload")? else { return Ok(None) };
    let line = plan
        .functions()
        .iter()
        .find(|function| function.label.ends_with("on_reload"))
        .map_or(0, |function| function.line);
    // It gets the module, so that it may be written with `:`.
    let failure = vm.call::<()>(&hook, export).err();
    Ok(failure.map(|error| Note {
        file: module.file.clone(),
        line,
        reason: format!("on_reload failed, and the edit stands: {error}"),
    }))
}
