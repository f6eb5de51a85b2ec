//! How objects end: by a script, by the collector, or with the Lua state.

use std::rc::Rc;

use moonwire_vm::{Frame, Native, Outcome, Slot};

use crate::bridge::class::Class;
use crate::bridge::instance::{Header, Owner};
use crate::bridge::mismatch;
use crate::bridge::realm::Realm;
use crate::model::Use;

#[inline]
fn object<'a>(realm: &Realm, instance: Option<Native>) -> Option<(Rc<Class>, &'a Header)> {
    let class = realm.class_of(instance?)?;
    class.header_of(instance?).map(|header| (class.clone(), header))
}

fn first(frame: &Frame) -> Option<Native> {
    frame.args().first().and_then(Slot::native)
}

fn end(frame: Frame, realm: &Realm, class: &Class, header: &Header) -> Outcome {
    // SAFETY: the callers have seen that it is live and that nothing borrows it, and it is an argument.
    unsafe { realm.end(class, header, false) }.map_or_else(|error| frame.raise(&error), |()| Outcome::results(0))
}

/// `moonwire.destroy`, and `__close`. To destroy an object twice is no error.
pub fn destroy(frame: Frame, realm: &Realm) -> Outcome {
    let Some((class, header)) = object(realm, first(&frame)) else {
        let given = mismatch::describe(Some(realm), frame.args().first());
        return frame.raise(&format!("moonwire.destroy: argument 1 must be an object, got {given}"));
    };
    let is_lua_s =
        header.owner.get() == Owner::Lua || (header.owner.get() == Owner::External && class.release.is_some());
    let refusal = match () {
        () if header.borrow.has_ended() => return Outcome::results(0),
        () if !is_lua_s => "owned by the engine",
        () if !header.borrow.allows(Use::Consumes) => header.borrow.refusal(),
        () => return end(frame, realm, &class, header),
    };
    frame.raise(&format!("{} cannot be destroyed: it is {refusal}", mismatch::with_article(&class.ty.full_name)))
}

/// `moonwire.is_alive`: whether its argument is an object that can still be used.
pub fn is_alive(mut frame: Frame, realm: &Realm) -> Outcome {
    let is_alive = object(realm, first(&frame)).is_some_and(|(_, header)| !header.borrow.has_ended());
    frame.push().set_boolean(is_alive);
    Outcome::results(1)
}

pub fn finalize(frame: Frame, realm: &Realm) -> Outcome {
    let Some((class, header)) = object(realm, first(&frame)).filter(|(_, header)| !header.borrow.has_ended()) else {
        return Outcome::results(0);
    };
    // It may have become reachable again since the collector found it, so it is left to the next cycle.
    if (header.is_revived.replace(false) && !realm.is_closing.get()) || !header.borrow.allows(Use::Consumes) {
        first(&frame).inspect(|object| frame.thread.finalize_later(*object));
        return Outcome::results(0);
    }
    end(frame, realm, &class, header)
}

/// The last finalizer of a Lua state. Lua runs none for the objects that other finalizers make as it closes.
pub fn end_objects(frame: Frame, realm: &Realm) -> Outcome {
    let live = |native| object(realm, Some(native)).filter(|(_, header)| header.borrow.allows(Use::Consumes));
    realm.seal.set(Some("the scripts have closed"));
    for (class, header) in frame.thread.natives(|native| live(native).is_some()).into_iter().filter_map(live) {
        // SAFETY: it is live, nothing borrows it, and under the seal Lua frees nothing.
        unsafe { realm.end(&class, header, false) }.unwrap_or_else(|error| log::error!("{error}"));
    }
    Outcome::results(0)
}
