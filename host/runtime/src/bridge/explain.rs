//! Says why a call or a member access was refused: what was expected, what came, and what to do.

use moonwire_plugin::abi::mw_status;
use moonwire_vm::{Frame, Native, Outcome, Slot};

use super::class::{Class, name_hash};
use super::record::{Passage, Record};
use super::table::{Classes, Member, Members};
use super::{arrays, convert};
use crate::plugins::model::{Basic, Role, TypeRef, Use};

fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" })
}

/// `value` is no `basic`.
fn not_basic(basic: Basic, value: Option<&Slot>, classes: &Classes) -> String {
    let number = value.and_then(|value| value.float().or(value.integer().map(|integer| integer as f64)));
    let expected = match (basic, basic.range()) {
        (_, Some((least, greatest))) if number.is_some_and(|number| number.fract() == 0.0) => {
            format!("an integer from {least} to {greatest} ({})", basic.name())
        }
        (_, Some(_)) => "an integer".to_owned(),
        (Basic::F32, _) if number.is_some() => {
            format!("a number within ±{:e} (f32)", convert::float_limit(basic) as f32)
        }
        (Basic::F32 | Basic::F64, _) => "a number".to_owned(),
        (Basic::Bool, _) => "a boolean".to_owned(),
        _ if value.and_then(Slot::string).is_some() => {
            return "must be UTF-8 text, got a string that is not".to_owned();
        }
        _ => "a string".to_owned(),
    };
    format!("must be {expected}, got {}", describe(value, classes))
}

fn not_instance(class: &Class, value: Option<&Slot>, classes: &Classes) -> String {
    format!("must be {}, got {}", with_article(&class.name), describe(value, classes))
}

fn not_array(passage: &Passage, value: Option<&Slot>, classes: &Classes) -> String {
    let Some(list) = value.and_then(Slot::list) else {
        return format!("must be a list, got {}", describe(value, classes));
    };
    let Some((index, item)) = arrays::misfit(passage, list) else {
        return "is a list too long for the memory".to_owned();
    };
    let fault = match &passage.class {
        Some(class) => not_instance(class, Some(item), classes),
        None => not_basic(passage.basic, Some(item), classes),
    };
    format!("has an item {} that {fault}", index + 1)
}

fn describe(value: Option<&Slot>, classes: &Classes) -> String {
    let Some(value) = value else { return "nothing".to_owned() };
    let native = value.native().and_then(|native| classes.of(native)).map(|members| members.class.full_name.clone());
    native.unwrap_or_else(|| value.describe())
}

/// Why an instance of `class` may not be used so, if it may not.
fn unusable(class: &Class, instance: Native, usage: Use, classes: Option<&Classes>) -> Option<String> {
    if let Some(borrow) = class.borrow_of(instance) {
        return (!borrow.allows(usage)).then(|| format!("{} that is {}", with_article(&class.name), borrow.refusal()));
    }
    let origin = class.origin(instance).filter(|_| usage != Use::Reads)?;
    let owner = classes?.by_tag(origin.owner)?;
    let field =
        owner.by_name.keys().find(|name| name_hash(name) == origin.member).map(|name| String::from_utf8_lossy(name));
    let (access, local) = field.map_or(("[key]".to_owned(), "item".into()), |field| (format!(".{field}"), field));
    let holder = owner.class.name.to_lowercase();
    Some(format!(
        "a copy of {}{access}, so the change would be lost; \
         write `local {local} = {holder}{access}`, change `{local}`, and then write `{holder}{access} = {local}`",
        owner.class.name
    ))
}

fn classes(record: &Record) -> &Classes {
    // SAFETY: the table outlives every record.
    unsafe { &*record.classes }
}

fn name(record: &Record) -> String {
    record.module.lua_name(record.icall())
}

/// Why the `index`th argument does not fit. Scripts do not count `self`, so neither does this.
#[cold]
pub fn argument(frame: Frame, record: &Record, index: usize) -> String {
    let (icall, value) = (record.icall(), frame.args().get(index));
    let is_indexer = icall.role == Role::Operator && icall.name.ends_with("index");
    let has_self = is_indexer || matches!(icall.role, Role::Method | Role::Getter | Role::Setter);
    let param = &icall.params[index];
    let subject = match (index + usize::from(!has_self), icall.role) {
        (0, _) => "self".to_owned(),
        (_, Role::Setter | Role::StaticSetter) => "the value".to_owned(),
        (position, _) if param.name.is_empty() => format!("argument {position}"),
        (position, _) => format!("argument {position} ({})", param.name),
    };
    let fault = match (param.ty, &record.params[index].class) {
        _ if param.is_array => not_array(&record.params[index], value, classes(record)),
        (TypeRef::Basic(basic), _) => not_basic(basic, value, classes(record)),
        (ty, None) => {
            let (wanted, name) =
                (if param.is_combined { "a combination of members" } else { "a member" }, record.module.type_name(ty));
            format!("must be {wanted} of {}.{name}, got {}", record.module.name, describe(value, classes(record)))
        }
        (_, Some(class)) => {
            let instance = value.and_then(Slot::native);
            match instance.and_then(|instance| unusable(class, instance, param.usage, Some(classes(record)))) {
                Some(state) => format!("is {state}"),
                None if has_self && index == 0 => {
                    not_instance(class, value, classes(record)) + "; call a method with `:`"
                }
                None => not_instance(class, value, classes(record)),
            }
        }
    };
    format!("{}: {subject} {fault}", name(record))
}

#[cold]
pub fn wrong_count(frame: Frame, record: &Record) -> Outcome {
    let (icall, given) = (record.icall(), frame.args().len());
    let skipped = usize::from(icall.role == Role::Method);
    let receiver = frame.args().first().and_then(Slot::native);
    let has_self = record.params.first().zip(receiver).is_some_and(|(param, receiver)| param.is_class_of(receiver));
    let message = match given {
        _ if skipped == 1 && !has_self => argument(frame, record, 0),
        _ if given < icall.params.len() => {
            argument(frame, record, (given..).find(|index| !icall.params[*index].is_optional).unwrap_or(given))
        }
        _ => {
            let names: Vec<_> = icall.params[skipped..].iter().map(|param| param.name.as_str()).collect();
            let plural = if names.len() == 1 { "" } else { "s" };
            format!(
                "{}: takes {} argument{plural} ({}), got {}",
                name(record),
                names.len(),
                names.join(", "),
                given - skipped
            )
        }
    };
    frame.raise(&message)
}

#[cold]
pub fn no_overload(frame: Frame, group: &Record) -> Outcome {
    let given: Vec<_> = frame.args().iter().map(|value| describe(Some(value), classes(group))).collect();
    let known: Vec<_> = group.overloads.iter().map(|overload| group.module.overload_name(overload.icall())).collect();
    frame.raise(&format!("{}: no overload takes ({}); it has {}", name(group), given.join(", "), known.join(", ")))
}

#[cold]
pub fn failure(frame: Frame, record: &Record, status: mw_status) -> Outcome {
    frame.raise(&format!("{}: {}", name(record), record.context.outbox.take_error(status)))
}

#[cold]
pub fn state_in_use(frame: Frame, record: &Record) -> Outcome {
    frame.raise(&format!("{}: the plugin's state is in use by a call that has not returned", name(record)))
}

#[cold]
pub fn removed(frame: Frame, record: &Record) -> Outcome {
    frame.raise(&format!("{}: the running version of the plugin no longer has it", name(record)))
}

#[cold]
pub fn disabled(frame: Frame, record: &Record) -> Outcome {
    frame.raise(&format!("{}: the plugin's file was deleted; put it back, and the plugin goes on", name(record)))
}

/// `geometry.Body.mass`, from the second argument of a metamethod.
fn member_name(frame: &Frame, members: &Members) -> String {
    let key = &frame.args()[1];
    let name = key
        .string()
        .map_or_else(|| format!("[{}]", key.type_name()), |key| format!(".{}", String::from_utf8_lossy(key.bytes())));
    format!("{}{name}", members.class.full_name)
}

#[cold]
pub fn unreadable(frame: Frame, members: &Members, instance: Native) -> Outcome {
    match unusable(&members.class, instance, Use::Reads, None) {
        Some(state) => frame.raise(&format!("{}: self is {state}", member_name(&frame, members))),
        None => Outcome::NO_MEMORY,
    }
}

#[cold]
pub fn unwritable(frame: Frame, classes: &Classes, members: &Members, instance: Native, member: &Member) -> Outcome {
    let value = frame.args().get(2);
    let fault = match (member, unusable(&members.class, instance, Use::Writes, Some(classes))) {
        (Member::Absent, _) => {
            let fields = members.by_name.iter().filter(|(_, member)| !matches!(member, Member::Method(_)));
            let mut names: Vec<_> = fields.map(|(name, _)| String::from_utf8_lossy(name)).collect();
            names.sort();
            let known =
                if names.is_empty() { "it has none".to_owned() } else { format!("it has {}", names.join(", ")) };
            format!("{} has no such field to assign to; {known}", with_article(&members.class.name))
        }
        (Member::Method(_), _) => "a method cannot be assigned to".to_owned(),
        (Member::Scalar { is_writable: true, .. } | Member::Value { is_writable: true, .. }, Some(state)) => {
            format!("self is {state}")
        }
        (Member::Scalar { is_writable: true, basic, .. }, _) => {
            format!("the value {}", not_basic(*basic, value, classes))
        }
        (Member::Value { is_writable: true, class, .. }, _) => {
            format!("the value {}", not_instance(class, value, classes))
        }
        _ => "the field is read-only".to_owned(),
    };
    frame.raise(&format!("{}: {fault}", member_name(&frame, members)))
}
