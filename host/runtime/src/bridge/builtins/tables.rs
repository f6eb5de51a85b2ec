//! Buffers as scripts use them, and plain tables from values and buffers.

use moonwire_plugin::abi::mw_span;
use moonwire_vm::{Frame, Outcome, Slot};

use crate::bridge::buffer::{Buffer, Element};
use crate::bridge::convert::{self, Bounds};
use crate::bridge::give::Giver;
use crate::bridge::instance::{BUFFER, Origin, value_memory};
use crate::bridge::passage::Passage;
use crate::bridge::realm::Realm;
use crate::bridge::table::Member;
use crate::bridge::{fields, members, mismatch};
use crate::model::{Basic, TypeRef, Use};

fn passage(realm: &Realm, element: Element) -> Option<Passage> {
    match element {
        Element::Scalar(basic) => basic.size().map(|_| Passage::basic(basic)),
        Element::Value(tag) => {
            realm.classes.by_tag(tag).filter(|it| !it.is_object).map(|members| Passage::value(&members.class))
        }
    }
}

/// Raises a fault, which is empty if memory is out.
fn refuse(frame: Frame, subject: &str, fault: &str) -> Outcome {
    if fault.is_empty() { Outcome::NO_MEMORY } else { frame.raise(&format!("{subject} {fault}")) }
}

/// `moonwire.buffer(type, length or list)`.
pub fn new_buffer(frame: Frame, realm: &Realm) -> Outcome {
    let [ty, content] = [0, 1].map(|index| frame.args().get(index));
    let named = |ty: &Slot| Basic::named(str::from_utf8(ty.string()?.bytes()).ok()?).map(Element::Scalar);
    let class = |ty: &Slot| realm.tags_by_table.borrow().get(&ty.table()?.address()).copied().map(Element::Value);
    let item = ty.and_then(|ty| passage(realm, named(ty).or_else(|| class(ty))?));
    let Some(((element, stride), item)) = item.as_ref().and_then(Passage::element).zip(item) else {
        return frame.raise(
            "moonwire.buffer: argument 1 (type) must be a value type, or the name of a number type such as \"f32\"",
        );
    };
    let list = content.and_then(Slot::table);
    let count = content.and_then(|count| usize::try_from(convert::integer(count, Bounds::of(Basic::I64))?).ok());
    let Some(len) = list.map(|list| list.items().len()).or(count) else {
        let given = mismatch::describe(Some(realm), content);
        return frame.raise(&format!("moonwire.buffer: argument 2 must be a length or a list, got {given}"));
    };
    if matches!(element, Element::Value(tag) if list.is_none() && !realm.classes.by_tag(tag).is_some_and(|it| it.class.ty.module.may_be_zero(TypeRef::Named(it.class.ty.index), 0)))
    {
        return frame
            .raise("moonwire.buffer: zero bytes may be no value of this type, so argument 2 must be a list of values");
    }
    // SAFETY: a bridge has room for one value, and the buffer for each item.
    unsafe {
        let Some(data) = Buffer::push(frame.thread, realm.helpers().buffer_metatable, element, stride, len) else {
            return Outcome::NO_MEMORY;
        };
        for (index, value) in list.into_iter().flat_map(|list| list.items()).enumerate() {
            if let Err(fault) = members::assign(realm, &item, value, data.add(index * stride)) {
                return refuse(frame, &format!("moonwire.buffer: argument 2 has an item {} that", index + 1), &fault);
            }
        }
    }
    Outcome::new_results(1)
}

/// Runs `body` with the buffer that is the first argument and the item that the second names, if it may be used so.
#[inline(always)]
fn on_item(
    frame: Frame,
    realm: &Realm,
    usage: Use,
    body: impl FnOnce(Frame, &Buffer, Option<*mut u8>) -> Outcome,
) -> Outcome {
    let Some((buffer, [this, key, ..])) =
        frame.args().first().and_then(Buffer::of).map(|buffer| (buffer, frame.args()))
    else {
        return frame.raise("this metamethod is for buffers only");
    };
    if !buffer.header.borrow.allows(usage) {
        return frame.raise(&format!("this is {}", mismatch::unusable(realm, this, usage).unwrap_or_default()));
    }
    let index =
        convert::integer(key, Bounds::of(Basic::I64)).and_then(|index| usize::try_from(index).ok()?.checked_sub(1));
    body(frame, buffer, index.filter(|index| *index < buffer.len).map(|index| buffer.item(index)))
}

pub fn buffer_index(frame: Frame, realm: &Realm) -> Outcome {
    // SAFETY: the item is one of the buffer's elements, and a copy is stored at once.
    on_item(frame, realm, Use::Reads, |mut frame, buffer, item| unsafe {
        let (thread, slot) = (frame.thread, frame.push());
        match (buffer.element, item) {
            (Element::Scalar(basic), Some(item)) => fields::read_scalar(basic, item, slot),
            (Element::Value(tag), Some(item)) => {
                let origin = thread.reads_temporary().then_some(Origin { owner: BUFFER, member: 0 });
                let copy = realm.classes.by_tag(tag).and_then(|members| members.class.copy_of(thread, item, origin));
                return copy.map(|copy| slot.set_native(copy)).map_or(Outcome::NO_MEMORY, |()| Outcome::new_results(1));
            }
            (_, None) => {}
        }
        Outcome::results(1)
    })
}

pub fn buffer_new_index(frame: Frame, realm: &Realm) -> Outcome {
    // SAFETY: the item is one of the buffer's elements.
    on_item(frame, realm, Use::Writes, |frame, buffer, item| unsafe {
        let (name, value) =
            (|| mismatch::buffer_name(realm, buffer.element), frame.args().get(2).unwrap_or(&Slot::NIL));
        let Some(item) = item else {
            return frame.raise(&format!(
                "{} has the items 1 to {}, got {}",
                name(),
                buffer.len,
                frame.args()[1].describe()
            ));
        };
        if matches!(buffer.element, Element::Scalar(basic) if fields::write_scalar(basic, item, value).is_some()) {
            return Outcome::results(0);
        }
        let written =
            passage(realm, buffer.element).map_or(Ok(()), |passage| members::assign(realm, &passage, value, item));
        written.map_or_else(|fault| refuse(frame, &format!("an item of {}", name()), &fault), |()| Outcome::results(0))
    })
}

pub fn buffer_length(mut frame: Frame, _: &Realm) -> Outcome {
    let len = frame.args().first().and_then(Buffer::of).map_or(0, |buffer| buffer.len);
    frame.push().set_integer(len as i64);
    Outcome::results(1)
}

/// Pushes a table with the fields of a value that lie in place, and with tables for the values among them.
///
/// # Safety
/// `memory` holds a value of the class.
unsafe fn push_fields(giver: Giver, realm: &Realm, tag: u32, memory: *const u8) -> Result<(), Option<String>> {
    // SAFETY: by the contract, and each field lies within the value.
    unsafe {
        let (table, fields) = (giver.push_table(0)?, realm.classes.by_tag(tag).map(|members| &members.class.ty.fields));
        realm.classes.by_tag(tag).into_iter().flat_map(|members| &members.by_name).try_for_each(|(name, member)| {
            match member {
                Member::Scalar { basic, offset, .. } => giver
                    .set_field(table, name, || giver.push_plain(&Passage::basic(*basic), memory.add(*offset as usize))),
                Member::Choice { passage, offset, .. } => {
                    giver.set_field(table, name, || giver.push_plain(passage, memory.add(*offset as usize)))
                }
                Member::Property(_)
                    if fields.is_some_and(|all| all.iter().any(|field| field.name.as_bytes() == &**name)) =>
                {
                    Err(Some(format!(
                        "its field `{}` is no number, bool, enum or value",
                        String::from_utf8_lossy(name)
                    )))
                }
                Member::Value { class, offset, .. } => {
                    giver.set_field(table, name, || push_fields(giver, realm, class.tag, memory.add(*offset as usize)))
                }
                _ => Ok(()),
            }
        })
    }
}

/// `moonwire.to_table(value or buffer)`.
pub fn to_table(frame: Frame, realm: &Realm) -> Outcome {
    let (giver, value) = (Giver::new(realm, frame.thread, false), frame.args().first());
    let instance =
        value.and_then(Slot::native).and_then(|it| Some((it, realm.class_of(it).filter(|class| !class.is_object)?)));
    let buffer = value.and_then(Buffer::of).filter(|buffer| buffer.header.borrow.allows(Use::Reads));
    // SAFETY: each is read as its own type, and stays alive as an argument.
    let pushed = unsafe {
        match (instance, buffer.and_then(|buffer| Some((buffer, passage(realm, buffer.element)?)))) {
            (Some((instance, class)), _) => push_fields(giver, realm, class.tag, value_memory(instance)),
            (_, Some((buffer, item))) => {
                giver.push_list(&item, mw_span { ptr: buffer.item(0).cast(), len: buffer.len }, false)
            }
            _ => {
                let given = value.and_then(|value| mismatch::unusable(realm, value, Use::Reads));
                let given = given.unwrap_or_else(|| mismatch::describe(Some(realm), value));
                return frame.raise(&format!("moonwire.to_table: argument 1 must be a value or a buffer, got {given}"));
            }
        }
    };
    pushed.map_or_else(
        |fault| refuse(frame.without_args(), "moonwire.to_table:", &fault.unwrap_or_default()),
        |()| Outcome::new_results(1),
    )
}
