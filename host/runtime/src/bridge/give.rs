//! Makes Lua values from slots, through any depth of lists, maps and records.

use std::ptr;

use moonwire_plugin::abi::*;
use moonwire_vm::{Anchored, Native, Slot, Thread};

use super::buffer::Buffer;
use super::instance::Header;
use super::passage::{BYTES, EXTERNAL, HANDLE, LIST, MAP, Passage, RECORD, REFERENCE, TEXT, VALUE};
use super::realm::Realm;
use super::reference::Reference;
use super::take::MAX_DEPTH;
use super::{fields, scalars};
use crate::plugins::context::items;

/// Why not, or `None` if memory is out. The stack may then have more on it.
type Outcome<T = ()> = Result<T, Option<String>>;

#[derive(Clone, Copy)]
pub struct Giver<'a> {
    realm: &'a Realm,
    thread: Thread,
    /// Whether the references in the slots are given, and so are to be released.
    releases: bool,
    depth: usize,
    /// The objects among the call's arguments. An external result that is one of them is that very value.
    pub lent: &'a [Native],
}

// Every unsafe operation below is sound for one reason: a slot is filled as its passage says, by the contract of `push`.
// Each value is pushed, after room is reserved, before anything else is allocated.
#[allow(unsafe_op_in_unsafe_fn)]
impl<'a> Giver<'a> {
    #[inline(always)]
    pub fn new(realm: &'a Realm, thread: Thread, releases: bool) -> Self {
        Self { realm, thread, releases, depth: 0, lent: &[] }
    }

    /// Pushes one value, and takes over the objects in it.
    ///
    /// # Safety
    /// `slot` is filled as `passage` says.
    pub unsafe fn push(self, passage: &Passage, slot: &mw_slot) -> Outcome {
        let thread = self.thread;
        thread.reserve(2).then_some(()).ok_or(None)?;
        let deeper = || Some(Self { depth: self.depth + 1, ..self }).filter(|giver| giver.depth <= MAX_DEPTH);
        let deeper = || deeper().ok_or_else(|| Some(format!("it has tables more than {MAX_DEPTH} deep")));
        match (passage.shape, passage.class.as_deref(), passage.item.as_deref(), &passage.ty) {
            _ if scalars::is_absent(passage, slot) => _ = thread.push(),
            (TEXT | BYTES, ..) => return self.push_string(items(slot.text)),
            (REFERENCE | HANDLE, ..) => return self.push_reference(passage, slot.reference),
            (VALUE, ..) => return self.push_plain(passage, slot.p.cast()),
            (EXTERNAL, ..) if slot.p.is_null() => _ = thread.push(),
            (EXTERNAL, Some(class), ..) => {
                return self.push_native(self.realm.wrap_external(class, slot.p.cast(), self.lent)?);
            }
            (_, Some(class), ..) => {
                let (object, memory) = class.new_object(thread).ok_or(None)?;
                memory.copy_from_nonoverlapping(slot.p.cast(), class.size);
                Header::of(object).borrow.reset();
                return self.push_native(Some(object));
            }
            (LIST, _, Some(item), _) => return deeper()?.push_list(item, slot.items, passage.has(MW_PARAM_BUFFER)),
            (MAP, _, Some(item), _) => {
                let (giver, table) = (deeper()?, self.push_table(0)?);
                for [key, value] in items::<[mw_slot; 2]>(slot.items) {
                    giver.set_field(table, items(key.text), || giver.push(item, value))?;
                }
            }
            (RECORD, _, _, Some(ty)) => {
                let (giver, passages, table) = (deeper()?, self.realm.fields_of(ty)?, self.push_table(0)?);
                for (index, (field, passage)) in ty.fields.iter().zip(&*passages).enumerate() {
                    giver.set_field(table, field.name.as_bytes(), || {
                        giver.push(passage, &*slot.p.cast::<mw_slot>().add(index))
                    })?;
                }
            }
            (shape, ..) => _ = scalars::give(shape, slot, thread.push()),
        }
        Ok(())
    }

    unsafe fn push_native(self, native: Option<Native>) -> Outcome {
        native.map(|native| self.thread.push().set_native(native)).ok_or(None)
    }

    /// # Safety
    /// The stack has room.
    pub unsafe fn push_string(self, bytes: &[u8]) -> Outcome {
        self.thread.store_string(self.thread.push(), bytes).then_some(()).ok_or(None)
    }

    /// # Safety
    /// The table stays on the stack while the result is used.
    pub unsafe fn push_table(self, len: usize) -> Outcome<Anchored> {
        self.thread.reserve(3).then(|| self.thread.push_table(len)).flatten().ok_or(None)
    }

    /// # Safety
    /// The table is on the stack, and `push` pushes one value.
    pub unsafe fn set_field(self, table: Anchored, name: &[u8], push: impl FnOnce() -> Outcome) -> Outcome {
        let (thread, height) = (self.thread, self.thread.height());
        self.push_string(name).and_then(|()| push())?;
        thread.raw_set(table, thread.at(height, 0), thread.at(height, 1)).then(|| thread.pop_to(height)).ok_or(None)
    }

    /// Pushes a number, a bool, a pointer or a copy of a value.
    ///
    /// # Safety
    /// The stack has room, and `place` holds the passage's element.
    pub unsafe fn push_plain(self, passage: &Passage, place: *const u8) -> Outcome {
        match &passage.class {
            Some(class) => return self.push_native(class.copy_of(self.thread, place, None)),
            None => fields::read_scalar(passage.basic, place, self.thread.push()),
        }
        Ok(())
    }

    unsafe fn push_reference(self, passage: &Passage, raw: mw_ref) -> Outcome {
        let fits = |value: &Slot| match &passage.class {
            Some(class) => self.realm.as_object(class, value).is_some(),
            None => scalars::is_referable(passage, value),
        };
        let outcome = Reference::from_raw(raw).and_then(Reference::open).and_then(|(realm, value)| match () {
            () if !ptr::eq(realm, self.realm) => Err("the Lua value belongs to another runtime".to_owned()),
            () if !fits(&value) => Err(format!("the reference is to another type: {}", value.type_name())),
            () => Ok(value),
        });
        let outcome = outcome.map(|value| self.thread.push().set_copy(&value));
        self.releases.then(|| Reference::release(raw));
        Ok(outcome?)
    }

    /// # Safety
    /// `list` has items as `item` says. Those of a buffer are plain.
    pub unsafe fn push_list(self, item: &Passage, list: mw_span, is_buffer: bool) -> Outcome {
        let (start, element) = (list.ptr.cast::<u8>(), item.element());
        if let Some((element, stride)) = element.filter(|_| is_buffer) {
            let data = Buffer::push(self.thread, self.realm.helpers().buffer_metatable, element, stride, list.len)
                .ok_or(None)?;
            let bytes = items::<u8>(mw_span { len: list.len * stride, ..list });
            data.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            return Ok(());
        }
        let table = self.push_table(list.len)?;
        for index in 0..list.len {
            match element {
                Some((_, stride)) => self.push_plain(item, start.add(index * stride))?,
                None => self.push(item, &start.cast::<mw_slot>().add(index).read_unaligned())?,
            }
            self.thread.pop_item(table, index);
        }
        Ok(())
    }
}
