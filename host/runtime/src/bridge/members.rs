//! Member access: the interpreter's hooks, and the metamethods that take over when a hook declines.

use moonwire_vm::{Access, Frame, GateSlot, Native, Outcome, Slot, Str, Thread};

use super::buffer::Buffer;
use super::instance::{Origin, class_tag, name_hash, value_memory};
use super::passage::Passage;
use super::realm::Realm;
use super::table::{Classes, Member, Members, Property};
use super::take::Taker;
use super::{fields, mismatch};
use crate::model::Use;

pub unsafe extern "C" fn get_hook(
    thread: Thread,
    classes: *const Classes,
    instance: Native,
    key: Str,
    out: *mut Slot,
) -> Access {
    // SAFETY: the hook was installed with this table, and the member is one of the instance's class.
    unsafe {
        let Some(members) = (*classes).of(instance) else { return Access::Declined };
        fields::get(thread, members, instance, members.find(key), &mut *out)
    }
}

pub unsafe extern "C" fn set_hook(
    _: Thread,
    classes: *const Classes,
    instance: Native,
    key: Str,
    value: *mut Slot,
) -> Access {
    // SAFETY: as in `get_hook`.
    unsafe {
        let Some(members) = (*classes).of(instance) else { return Access::Declined };
        fields::set(instance, members.is_object, members.find(key), &*value).unwrap_or(Access::Declined)
    }
}

/// Runs `body` if a metamethod was called as Lua calls it: on a native value, with `arity` arguments or more.
#[inline(always)]
fn on_instance(
    frame: Frame,
    realm: &Realm,
    arity: usize,
    body: impl FnOnce(Frame, &Members, Native) -> Outcome,
) -> Outcome {
    let instance = frame.args().first().and_then(Slot::native).filter(|_| frame.args().len() >= arity);
    match instance.and_then(|instance| Some((realm.classes.of(instance)?, instance))) {
        Some((members, instance)) => body(frame, members, instance),
        None => frame.raise("this metamethod is for native values only"),
    }
}

fn named<'a>(members: &'a Members, key: &Slot) -> &'a Member {
    let Some(key) = key.string() else { return &Member::Absent };
    match members.find(key) {
        Member::Absent => members.by_name.get(key.bytes()).unwrap_or(&Member::Absent),
        member => member,
    }
}

/// Calls a getter or a setter.
///
/// # Safety
/// The arguments stay on the stack of `thread`, which is in a bridge that has pushed nothing.
unsafe fn accessor(thread: Thread, slot: GateSlot, args: &[Slot]) -> Outcome {
    // SAFETY: by the contract; a slot always points to a record's gate.
    unsafe {
        let gate = slot.get();
        ((*gate).bridge)(thread, gate, args.as_ptr(), args.as_ptr_range().end)
    }
}

/// Makes a getter's result, if that is a value or a buffer, a copy that refuses writes.
///
/// # Safety
/// `outcome` is that of a getter which has just returned in this frame.
unsafe fn mark_temporary(mut frame: Frame, classes: &Classes, outcome: Outcome, origin: Origin) -> Outcome {
    let thread = frame.thread;
    // SAFETY: by the contract. The result stays in its slot until the copy takes its place.
    unsafe {
        let Some(slot) = frame.result(outcome) else { return outcome };
        Buffer::of(slot).inspect(|buffer| buffer.make_temporary());
        let value = slot.native().and_then(|value| Some((value, classes.of(value).filter(|it| !it.is_object)?)));
        let Some((value, members)) = value else { return outcome };
        let Some(copy) = members.class.copy_of(thread, value_memory(value), Some(origin)) else {
            return Outcome::NO_MEMORY;
        };
        slot.set_native(copy);
    }
    outcome
}

/// `geometry.Body.mass: fault`, from the second argument of a metamethod.
#[cold]
fn refuse(frame: Frame, members: &Members, fault: &str) -> Outcome {
    let key = &frame.args()[1];
    let name = key
        .string()
        .map_or_else(|| format!("[{}]", key.type_name()), |key| format!(".{}", String::from_utf8_lossy(key.bytes())));
    frame.raise(&format!("{}{name}: {fault}", members.class.ty.full_name))
}

pub fn index(frame: Frame, realm: &Realm) -> Outcome {
    // SAFETY: the member is one of the instance's class. Nothing from the table is used after a getter has run.
    on_instance(frame, realm, 2, |mut frame, members, instance| unsafe {
        let (thread, member) = (frame.thread, named(members, &frame.args()[1]));
        if let (Property { getter: Some(getter), .. }, count) = members.accessors(member, &frame.args()[1]) {
            let name = || frame.args()[1].string().map_or(0, |name| name_hash(name.bytes()));
            let origin = thread.reads_temporary().then(|| Origin { owner: class_tag(instance), member: name() });
            let outcome = accessor(thread, getter, &frame.args()[..count]);
            return origin.map_or(outcome, |origin| mark_temporary(frame, &realm.classes, outcome, origin));
        }
        let was_read = fields::get(thread, members, instance, member, frame.push()) != Access::Declined;
        match member {
            Member::Scalar { .. } | Member::Value { .. } | Member::Choice { .. } if !was_read => {
                mismatch::unusable(realm, &frame.args()[0], Use::Reads)
                    .map_or(Outcome::NO_MEMORY, |state| refuse(frame, members, &format!("self is {state}")))
            }
            _ => Outcome::new_results(1),
        }
    })
}

pub fn new_index(frame: Frame, realm: &Realm) -> Outcome {
    // SAFETY: as in `index`. The originals of the copied arguments stay on the stack.
    on_instance(frame, realm, 3, |frame, members, instance| unsafe {
        let (thread, member, value) = (frame.thread, named(members, &frame.args()[1]), &frame.args()[2]);
        let (passage, offset) = match (members.accessors(member, &frame.args()[1]), member) {
            ((Property { setter: Some(setter), .. }, 1), _) => {
                return accessor(thread, setter, &[frame.args()[0].copy(), value.copy()]);
            }
            ((Property { setter: Some(setter), .. }, _), _) => return accessor(thread, setter, &frame.args()[..3]),
            (_, Member::Scalar { is_writable: true, basic, offset }) => (Passage::basic(*basic), offset),
            (_, Member::Value { is_writable: true, class, offset, .. }) => (Passage::value(class), offset),
            (_, Member::Choice { is_writable: true, passage, offset }) => (Passage::clone(passage), offset),
            _ => return refuse(frame, members, &unassignable(members, member)),
        };
        let Some(memory) = fields::memory(instance, members.is_object, Use::Writes) else {
            let state = mismatch::unusable(realm, &frame.args()[0], Use::Writes).unwrap_or_default();
            return refuse(frame, members, &format!("self is {state}"));
        };
        match assign(realm, &passage, value, memory.add(*offset as usize)) {
            Ok(()) => Outcome::results(0),
            Err(fault) if fault.is_empty() => Outcome::NO_MEMORY,
            Err(fault) => refuse(frame, members, &format!("the value {fault}")),
        }
    })
}

/// Writes all of a number, a bool, a pointer or a value, or nothing. The fault is empty if memory is out.
///
/// # Safety
/// `place` has room for the passage's element.
pub unsafe fn assign(realm: &Realm, passage: &Passage, value: &Slot, place: *mut u8) -> Result<(), String> {
    let (scratch, mark, size) = (
        &realm.caller.scratch,
        realm.caller.scratch.mark(),
        passage.class.as_ref().map(|class| class.size).or(passage.basic.size()).unwrap_or_default(),
    );
    let mut taker = Taker::new(realm, scratch, false);
    // SAFETY: by the contract, and the draft has the same size.
    let written = scratch
        .take(size)
        .and_then(|draft| unsafe { taker.fill(passage, value, draft).map(|()| place.copy_from(draft, size)) });
    scratch.release(mark);
    written.ok_or_else(|| std::mem::take(&mut taker.fault))
}

#[cold]
fn unassignable(members: &Members, member: &Member) -> String {
    let fields = members.by_name.iter().filter(|(_, member)| !matches!(member, Member::Method(_)));
    let mut names: Vec<_> = fields.map(|(name, _)| String::from_utf8_lossy(name)).collect();
    names.sort();
    let (subject, known) = (mismatch::with_article(members.class.ty.short_name()), names.join(", "));
    match member {
        Member::Absent => format!(
            "{subject} has no such field to assign to; it has {}",
            if names.is_empty() { "none" } else { &known }
        ),
        Member::Method(_) => "a method cannot be assigned to".to_owned(),
        _ => "the field is read-only".to_owned(),
    }
}
