//! Says why a call was refused or has failed: what was expected, what came, and what to do.

use moonwire_plugin::abi::{MW_PARAM_VARIADIC, mw_status};
use moonwire_vm::{Frame, Outcome};

use super::mismatch;
use super::realm::Realm;
use super::record::Record;
use crate::model::Role;
use crate::plugins::context::take_error;

/// Raises the `fault` of the `index`th argument, which is empty if memory is out. Scripts do not count `self`.
#[cold]
pub fn argument(frame: Frame, record: &Record, index: usize, fault: &str) -> Outcome {
    let icall = record.icall();
    let is_indexer = icall.role == Role::Operator && icall.name.ends_with("index");
    let has_self = is_indexer || matches!(icall.role, Role::Method | Role::Getter | Role::Setter);
    let param = &icall.params[index];
    let subject = match (index + usize::from(!has_self), icall.role) {
        _ if fault.is_empty() => return Outcome::NO_MEMORY,
        (0, _) => "self".to_owned(),
        (_, Role::Setter | Role::StaticSetter) => "the value".to_owned(),
        _ if param.form.has(MW_PARAM_VARIADIC) => format!("`...` ({})", param.name),
        (position, _) if param.name.is_empty() => format!("argument {position}"),
        (position, _) => format!("argument {position} ({})", param.name),
    };
    let advice = if has_self && index == 0 && fault.starts_with("must be") { "; call a method with `:`" } else { "" };
    frame.raise(&format!("{}: {subject} {fault}{advice}", record.name()))
}

#[cold]
pub fn wrong_count(frame: Frame, record: &Record) -> Outcome {
    let (icall, args, realm) = (record.icall(), frame.args(), record.realm());
    let skipped = usize::from(icall.role == Role::Method);
    let has_self = record.params.first().zip(args.first()).is_some_and(|(param, receiver)| {
        receiver.native().is_some_and(|it| param.is_class_of(it))
            || param.class.as_ref().is_some_and(|it| realm.as_object(it, receiver).is_some())
    });
    let missing = (args.len()..record.params.len()).find(|index| !record.params[*index].is_optional());
    if let Some(index) = (skipped == 1 && !has_self).then_some(0).or(missing) {
        return argument(
            frame,
            record,
            index,
            &mismatch::wrong_type(Some(realm), &record.params[index], args.get(index)),
        );
    }
    let names: Vec<_> = icall.params[skipped..].iter().map(|param| param.name.as_str()).collect();
    let (plural, given) = (if names.len() == 1 { "" } else { "s" }, args.len() - skipped);
    frame.raise(&format!(
        "{}: takes {} argument{plural} ({}), got {given}",
        record.name(),
        names.len(),
        names.join(", ")
    ))
}

fn given(frame: &Frame, realm: &Realm) -> String {
    frame.args().iter().map(|value| mismatch::describe(Some(realm), Some(value))).collect::<Vec<_>>().join(", ")
}

fn signature(overload: &Record) -> String {
    overload.module.overload_name(overload.icall())
}

#[cold]
pub fn no_overload(frame: Frame, group: &Record) -> Outcome {
    let known: Vec<_> = group.overloads.iter().map(signature).collect();
    frame.raise(&format!(
        "{}: no overload takes ({}); it has {}",
        group.name(),
        given(&frame, group.realm()),
        known.join(", ")
    ))
}

#[cold]
pub fn ambiguous(frame: Frame, first: &Record, second: &Record) -> Outcome {
    let (name, given, first, second) =
        (first.name(), given(&frame, first.realm()), signature(first), signature(second));
    frame.raise(&format!(
        "{name}: ({given}) is ambiguous between {first} and {second}; choose one, as in `[\"{first}\"]`"
    ))
}

#[cold]
pub fn failure(frame: Frame, record: &Record, status: mw_status) -> Outcome {
    failure_of(frame, record.realm(), &record.name(), status)
}

/// An error that the thunk has from Lua code is raised again as it was.
#[cold]
pub fn failure_of(mut frame: Frame, realm: &Realm, name: &str, status: mw_status) -> Outcome {
    let reason = take_error(status);
    let Some(original) = realm.recall_error(&reason) else { return frame.raise(&format!("{name}: {reason}")) };
    frame.push().set_copy(&original);
    Outcome::RETHROW
}

#[cold]
pub fn refusal(frame: Frame, record: &Record, reason: &str) -> Outcome {
    frame.raise(&format!("{}: {reason}", record.name()))
}
