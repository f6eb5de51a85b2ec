//! Says what a value should have been, and what it is.

use moonwire_plugin::abi::MW_PARAM_COMBINED;
use moonwire_vm::Slot;

use super::buffer::{Buffer, Element};
use super::convert;
use super::instance::{Origin, Owner, name_hash};
use super::passage::{CONSUMED, LIST, MAP, Passage, RECORD, VALUE};
use super::realm::Realm;
use crate::model::{Basic, Use};

pub fn with_article(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" })
}

pub fn buffer_name(realm: &Realm, element: Element) -> String {
    let name = match element {
        Element::Scalar(basic) => basic.name(),
        Element::Value(tag) => realm.classes.by_tag(tag).map_or("", |members| members.class.ty.short_name()),
    };
    format!("a buffer of {name}")
}

/// How an error names a value.
pub fn describe(realm: Option<&Realm>, value: Option<&Slot>) -> String {
    let Some(value) = value else { return "nothing".to_owned() };
    let class = |realm: &Realm| realm.class_of(value.native()?).map(|class| class.ty.full_name.clone());
    let buffer = |realm| Buffer::of(value).map(|buffer| buffer_name(realm, buffer.element));
    realm.and_then(|realm| class(realm).or_else(|| buffer(realm))).unwrap_or_else(|| value.describe())
}

fn basic_expectation(basic: Basic, value: Option<&Slot>) -> String {
    let number = value.and_then(|value| value.float().or(value.integer().map(|integer| integer as f64)));
    match (basic, basic.range()) {
        (_, Some((least, greatest))) if number.is_some_and(|number| number.fract() == 0.0) => {
            format!("an integer from {least} to {greatest} ({})", basic.name())
        }
        (_, Some(_)) => "an integer".to_owned(),
        (Basic::F32, _) if number.is_some() => {
            format!("a number within ±{:e} (f32)", convert::float_limit(basic) as f32)
        }
        (Basic::F32 | Basic::F64, _) => "a number".to_owned(),
        (Basic::Bool, _) => "a boolean".to_owned(),
        (Basic::Text | Basic::Bytes, _) => "a string".to_owned(),
        (Basic::Any, _) => "any value".to_owned(),
        _ => with_article(basic.name()),
    }
}

/// `must be a Vec3, got nil`, for a value that has the wrong type.
pub fn wrong_type(realm: Option<&Realm>, passage: &Passage, value: Option<&Slot>) -> String {
    let buffer = realm.zip(passage.buffer_element()).map(|(realm, element)| buffer_name(realm, element));
    let expected = match (passage.shape, &passage.class, &passage.ty, buffer) {
        (LIST, _, _, Some(buffer)) if passage.usage() != Use::Reads => format!("{buffer}, made by `moonwire.buffer`"),
        (LIST, _, _, Some(buffer)) if value.and_then(Buffer::of).is_some() => format!("a list or {buffer}"),
        (LIST, ..) => "a list".to_owned(),
        (MAP, ..) => "a table".to_owned(),
        (RECORD, _, Some(ty), _) => format!("a table with the fields of {}", ty.short_name()),
        (_, Some(class), ..) => with_article(class.ty.short_name()),
        (_, _, Some(ty), _) if passage.has(MW_PARAM_COMBINED) => {
            format!("a combination of members of {}", ty.full_name)
        }
        (_, _, Some(ty), _) => format!("a member of {}", ty.full_name),
        _ if passage.basic == Basic::Text && value.and_then(Slot::string).is_some() => {
            return "must be UTF-8 text, got a string that is not".to_owned();
        }
        _ => basic_expectation(passage.basic, value),
    };
    format!("must be {expected}, got {}", describe(realm, value))
}

/// Why an instance or a buffer may not be used so, if it may not: `a Body that is stale`.
pub fn unusable(realm: &Realm, value: &Slot, usage: Use) -> Option<String> {
    let instance = value.native()?;
    if let Some(buffer) = Buffer::of(value) {
        let copy = "a copy of a field, so the change would be lost; change it in a local, and assign that to the field";
        let refusal = if buffer.is_temporary.get() {
            copy.to_owned()
        } else {
            format!("a buffer that is {}", buffer.header.borrow.refusal())
        };
        return (!buffer.header.borrow.allows(usage)).then_some(refusal);
    }
    let class = realm.class_of(instance)?;
    if let Some(header) = class.header_of(instance) {
        let is_held = usage == Use::Consumes && header.owner.get() != Owner::Lua;
        let refusal = Some(header.borrow.refusal())
            .filter(|_| !header.borrow.allows(usage))
            .or(is_held.then_some("owned by the engine"));
        return refusal.map(|refusal| format!("{} that is {refusal}", with_article(class.ty.short_name())));
    }
    let origin = Origin::of(instance).filter(|_| usage != Use::Reads)?;
    let owner = realm.classes.by_tag(origin.owner);
    let field = owner.and_then(|owner| owner.by_name.keys().find(|name| name_hash(name) == origin.member));
    let (access, local) = field
        .map(|name| String::from_utf8_lossy(name))
        .map_or(("[key]".to_owned(), "item".into()), |field| (format!(".{field}"), field));
    let owner = owner.map_or("buffer", |owner| owner.class.ty.short_name());
    let holder = owner.to_lowercase();
    Some(format!(
        "a copy of {owner}{access}, so the change would be lost; \
         write `local {local} = {holder}{access}`, change `{local}`, and then write `{holder}{access} = {local}`"
    ))
}

/// Why a value of the right type does not fit, if it has that type.
pub fn wrong_state(realm: &Realm, passage: &Passage, value: &Slot) -> Option<String> {
    let is_right = match &passage.class {
        Some(_) if passage.shape == VALUE => passage.is_class_of(value.native()?),
        Some(class) => realm.as_object(class, value).is_some(),
        None => passage.buffer_element() == Some(Buffer::of(value)?.element),
    };
    let heir = || {
        let (base, heir) =
            (passage.class.as_ref().filter(|_| passage.shape == CONSUMED)?, realm.class_of(value.native()?)?);
        Some(format!(
            "{}, and the call would take over only its {}",
            with_article(heir.ty.short_name()),
            base.ty.short_name()
        ))
    };
    is_right.then(|| unusable(realm, value, passage.usage()).or_else(heir)).flatten().map(|state| format!("is {state}"))
}
