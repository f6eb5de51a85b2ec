//! Member access: the interpreter's hooks, and the metamethods that take over when a hook declines.

use moonwire_vm::{Access, Bridge, Frame, Gate, GateSlot, Native, Outcome, Slot, Str, Thread};

use super::class::{Header, Origin, name_hash};
use super::table::{Classes, Member, Members, Property};
use super::{explain, fields};
use crate::plugins::model::Use;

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
        fields::get(thread, instance, members.is_object, members.find(key), &mut *out).unwrap_or(Access::Declined)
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

/// The record behind a metamethod that all classes share.
#[repr(C)]
pub struct Metamethod {
    pub gate: Gate,
    pub classes: *const Classes,
}

/// Each metamethod's name and bridge, and whether values have it as well as objects.
pub const METAMETHODS: [(&str, Bridge, bool); 4] =
    [("__index", index, true), ("__newindex", new_index, true), ("__close", destroy, false), ("__gc", destroy, false)];

/// Runs `body` if the metamethod was called as Lua calls it: on a native value, with `arity` arguments or more.
///
/// # Safety
/// These are a bridge's parameters, and `gate` is a [`Metamethod`].
#[inline(always)]
unsafe fn on_instance(
    (thread, gate, args, end): (Thread, *const Gate, *const Slot, *const Slot),
    arity: usize,
    body: impl FnOnce(Frame, &Classes, &Members, Native) -> Outcome,
) -> Outcome {
    // SAFETY: by the contract.
    let (frame, classes) = unsafe { (Frame::new(thread, args, end), &*(*gate.cast::<Metamethod>()).classes) };
    let instance = frame.args().first().and_then(Slot::native).filter(|_| frame.args().len() >= arity);
    match instance.and_then(|instance| Some((classes.of(instance)?, instance))) {
        Some((members, instance)) => body(frame, classes, members, instance),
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

/// Makes a getter's result, if that is a value, a copy that refuses writes.
///
/// # Safety
/// `outcome` is that of a getter which has just returned in this frame.
unsafe fn mark_temporary(mut frame: Frame, classes: &Classes, outcome: Outcome, origin: Origin) -> Outcome {
    let thread = frame.thread;
    // SAFETY: by the contract. The result stays in its slot until the copy takes its place.
    unsafe {
        let Some(slot) = frame.result(outcome) else { return outcome };
        let value = slot.native().and_then(|value| Some((value, classes.of(value).filter(|it| !it.is_object)?)));
        let Some((value, members)) = value else { return outcome };
        let Some(copy) = members.class.copy_of(thread, value.payload(), Some(origin)) else {
            return Outcome::NO_MEMORY;
        };
        slot.set_native(copy);
    }
    outcome
}

unsafe extern "C" fn index(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: the member is one of the instance's class. Nothing from the table is used after a getter has run.
    unsafe {
        on_instance((thread, gate, args, end), 2, |mut frame, classes, members, instance| {
            let member = named(members, &frame.args()[1]);
            if let (Property { getter: Some(getter), .. }, count) = members.accessors(member, &frame.args()[1]) {
                let name = || frame.args()[1].string().map_or(0, |name| name_hash(name.bytes()));
                let origin = thread.reads_temporary().then(|| Origin { owner: instance.tag(), member: name() });
                let outcome = accessor(thread, getter, &frame.args()[..count]);
                return origin.map_or(outcome, |origin| mark_temporary(frame, classes, outcome, origin));
            }
            let was_read = fields::get(thread, instance, members.is_object, member, frame.push()).is_some();
            match member {
                Member::Scalar { .. } | Member::Value { .. } if !was_read => {
                    explain::unreadable(frame, members, instance)
                }
                _ => Outcome::new_results(1),
            }
        })
    }
}

unsafe extern "C" fn new_index(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: as in `index`. The originals of the copied arguments stay on the stack.
    unsafe {
        on_instance((thread, gate, args, end), 3, |frame, classes, members, instance| {
            let (member, value) = (named(members, &frame.args()[1]), &frame.args()[2]);
            match members.accessors(member, &frame.args()[1]) {
                (Property { setter: None, .. }, _) => {}
                (Property { setter: Some(setter), .. }, 1) => {
                    return accessor(thread, setter, &[frame.args()[0].copy(), value.copy()]);
                }
                (Property { setter: Some(setter), .. }, _) => return accessor(thread, setter, &frame.args()[..3]),
            }
            match fields::set(instance, members.is_object, member, value) {
                Some(_) => Outcome::results(0),
                None => explain::unwritable(frame, classes, members, instance, member),
            }
        })
    }
}

unsafe extern "C" fn destroy(thread: Thread, gate: *const Gate, args: *const Slot, end: *const Slot) -> Outcome {
    // SAFETY: an object is ended only if it is live and nothing borrows it.
    unsafe {
        on_instance((thread, gate, args, end), 1, |frame, _, members, instance| {
            let class = members.class.clone();
            let outcome = match class.borrow_of(instance).filter(|borrow| !borrow.has_ended()) {
                Some(borrow) if borrow.allows(Use::Consumes) => class.end(Header::of(instance), false),
                Some(borrow) => Err(format!("it is {}", borrow.refusal())),
                None => Ok(()),
            };
            outcome.map_or_else(
                |cause| frame.raise(&format!("dropping a {} failed: {cause}", class.full_name)),
                |()| Outcome::results(0),
            )
        })
    }
}
