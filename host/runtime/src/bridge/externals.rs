//! Objects in the engine's own memory. One address is one Lua value.

use moonwire_vm::Native;

use super::class::Class;
use super::instance::{Header, Owner};
use super::realm::{Realm, external_key};
use crate::model::{Described, Use};
use crate::plugins::state::Borrow;

impl Realm {
    fn external(&self, class: &Class, data: *mut u8) -> Option<(Native, &Header)> {
        let known = *self.externals.borrow().get(&external_key(class, data))?;
        // SAFETY: its finalizer takes it out before it is freed.
        Some((known, unsafe { Header::of(known) }))
    }

    /// The Lua value of the object at `data`, which a thunk with the `lent` arguments has returned. `Ok(None)` if memory is out.
    ///
    /// # Safety
    /// It is stored in a slot before anything else is allocated.
    pub unsafe fn wrap_external(
        &self,
        class: &Class,
        data: *mut u8,
        lent: &[Native],
    ) -> Result<Option<Native>, String> {
        let is_same = |argument: &&Native| {
            let found =
                self.class_of(**argument).and_then(|own| own.header_of(**argument).zip(own.offset_of(class.ty.id)));
            found.is_some_and(|(header, offset)| {
                header.owner.get() != Owner::External && header.data.get().wrapping_add(offset) == data
            })
        };
        if let Some(argument) = lent.iter().find(is_same) {
            return Ok(Some(*argument));
        }
        let Some((known, header)) = self.external(class, data) else {
            // SAFETY: by the contract, and the header is written at once.
            return Ok(unsafe { class.new_shell(self.thread(), 0) }.inspect(|object| {
                // SAFETY: as above.
                unsafe {
                    object.payload().cast::<Header>().write(Header::new(data, Borrow::default(), Owner::External))
                };
                self.externals.borrow_mut().insert(external_key(class, data), *object);
            }));
        };
        let seen_as = self.class_of(known).cloned().ok_or("a script has changed the object's metatable")?;
        let held = header.data.get();
        header.is_revived.set(true);
        // SAFETY: Lua keeps one share, of the most derived type that it has seen, and that type is at `data`.
        unsafe {
            if seen_as.offset_of(class.ty.id).is_some() {
                class.release(data)?;
            } else if class.offset_of(seen_as.ty.id).is_some() {
                known.set_tag(class.tag);
                self.thread().set_metatable(known, class.mould.metatable);
                header.data.set(data);
                seen_as.release(held)?;
            } else {
                return Err(format!(
                    "Lua still has a {} at that address; have the host forget it first",
                    seen_as.ty.full_name
                ));
            }
        }
        Ok(Some(known))
    }

    /// Makes the Lua value of the object at `data` stale, if it has one.
    pub fn forget_external(&self, ty: &Described, data: *mut u8) -> Result<(), String> {
        // An instance of another layout cannot be in Lua.
        let Ok(class) = &self.class_for(ty) else { return Ok(()) };
        let Some((_, header)) = self.external(class, data) else { return Ok(()) };
        if !header.borrow.allows(Use::Consumes) {
            return Err(format!("the {} is {}", class.ty.short_name(), header.borrow.refusal()));
        }
        self.externals.borrow_mut().remove(&external_key(class, data));
        header.borrow.end(false);
        Ok(())
    }
}
