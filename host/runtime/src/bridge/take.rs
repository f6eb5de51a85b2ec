//! Copies Lua values into slots, through any depth of tables. It reads them raw, and runs no Lua code.

use std::ptr;

use moonwire_plugin::abi::*;
use moonwire_vm::{Slot, Table};

use super::buffer::Buffer;
use super::class::Class;
use super::instance::value_memory;
use super::passage::{BYTES, HANDLE, LIST, MAP, Passage, RECORD, REFERENCE, TEXT, VALUE};
use super::realm::Realm;
use super::reference::Reference;
use super::scalars::{self, ABSENT, BLANK};
use super::table::Member;
use super::{fields, mismatch};
use crate::model::{Basic, Described, Use};
use crate::plugins::memory::Scratch;

/// How deep tables may nest. It also ends one that holds itself.
pub const MAX_DEPTH: usize = 64;

pub struct Taker<'a> {
    realm: &'a Realm,
    scratch: &'a Scratch,
    /// Whether it only finds out if values fit. It then keeps no reference, and words no fault.
    is_trial: bool,
    depth: usize,
    /// Whether a number has changed between integer and float, or a table has become a value.
    pub converts: bool,
    /// Why the last value did not fit. Empty if memory was out.
    pub fault: String,
    /// Those in the slots. They are released with this, unless they are taken from here.
    pub references: Vec<mw_ref>,
}

impl Drop for Taker<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: each was kept for a slot, which is no longer in use.
        self.references.iter().for_each(|reference| unsafe { Reference::release(*reference) });
    }
}

fn shown(key: &Slot) -> String {
    key.string()
        .map_or_else(|| format!("[{}]", key.describe()), |name| String::from_utf8_lossy(name.bytes()).into_owned())
}

impl<'a> Taker<'a> {
    #[inline]
    pub fn new(realm: &'a Realm, scratch: &'a Scratch, is_trial: bool) -> Self {
        Self { realm, scratch, is_trial, depth: 0, converts: false, fault: String::new(), references: Vec::new() }
    }

    #[cold]
    fn refuse<T>(&mut self, fault: impl FnOnce(&str) -> String) -> Option<T> {
        if !self.is_trial {
            self.fault = fault(&self.fault);
        }
        None
    }

    /// Puts the place of a misfit before its fault, unless that is about the whole value.
    fn within<T>(&mut self, taken: Option<T>, place: impl FnOnce() -> String) -> Option<T> {
        let is_local = !self.fault.is_empty() && self.depth <= MAX_DEPTH;
        taken.or_else(|| is_local.then(|| self.refuse(|fault| format!("has {} that {fault}", place()))).flatten())
    }

    fn wrong<T>(&mut self, passage: &Passage, value: &Slot) -> Option<T> {
        let realm = self.realm;
        self.refuse(|_| {
            mismatch::wrong_state(realm, passage, value)
                .unwrap_or_else(|| mismatch::wrong_type(Some(realm), passage, Some(value)))
        })
    }

    fn copy(&self, start: *const u8, len: usize, stride: usize) -> Option<mw_slot> {
        // SAFETY: they are the bytes of a string or of a buffer, which nothing is writing.
        let copy = self.scratch.copy(unsafe { std::slice::from_raw_parts(start, len * stride) })?;
        Some(mw_slot { items: mw_span { ptr: copy.cast(), len } })
    }

    /// What the slot points to is in the scratch memory, so that it outlasts the value.
    pub fn take(&mut self, passage: &Passage, value: &Slot) -> Option<mw_slot> {
        let mut slot = BLANK;
        let is_readable = |buffer: &&Buffer| {
            Some(buffer.element) == passage.buffer_element() && buffer.header.borrow.allows(Use::Reads)
        };
        let is_live =
            |class: &Class| self.realm.as_object(class, value).is_some_and(|(header, _)| !header.borrow.has_ended());
        match (passage.shape, value.table(), Buffer::of(value).filter(is_readable)) {
            _ if passage.is_optional() && value.is_nil() => return Some(ABSENT),
            _ if passage.usage() != Use::Reads => return self.wrong(passage, value),
            (LIST, table, buffer)
                if table
                    .map(|it| it.items().len())
                    .or(buffer.map(|it| it.len))
                    .is_some_and(|len| !passage.allows_length(len)) =>
            {
                return self.refuse(|_| format!("must have {} items", passage.flags / MW_PARAM_LENGTH));
            }
            (_, _, Some(buffer)) => return self.copy(buffer.item(0), buffer.len, buffer.stride.get()),
            (TEXT | BYTES, ..) => {
                let string = value.string().filter(|string| passage.shape == BYTES || string.is_utf8());
                let bytes = string.or_else(|| self.wrong(passage, value))?.bytes();
                return self.copy(bytes.as_ptr(), bytes.len(), 1);
            }
            (VALUE, ..) => {
                let place = self.scratch.take(passage.element()?.1)?;
                // SAFETY: it has the size of the value.
                unsafe { self.fill(passage, value, place) }?;
                slot.p = place.cast();
            }
            (REFERENCE, ..) if scalars::is_referable(passage, value) => slot.reference = self.keep(value)?,
            (HANDLE, ..) if passage.class.as_deref().is_some_and(is_live) => slot.reference = self.keep(value)?,
            (LIST, Some(table), _) if table.items().len() == 0 && table.entries().next().is_some() => {
                return self.refuse(|_| "must be a list, got a table with other keys".to_owned());
            }
            (LIST, Some(table), _) => return self.nested(|taker| taker.list(passage, table.items())),
            (MAP, Some(table), _) => return self.nested(|taker| taker.map(passage.item.as_deref()?, table)),
            (RECORD, Some(table), _) => return self.nested(|taker| taker.record(passage.ty.as_ref()?, table)),
            (shape, ..) => {
                // SAFETY: the slot is here.
                unsafe { scalars::take(shape, passage, value, &mut slot) }.or_else(|| self.wrong(passage, value))?;
                self.converts |= scalars::converts(shape, value);
            }
        }
        Some(slot)
    }

    fn keep(&mut self, value: &Slot) -> Option<mw_ref> {
        if self.is_trial {
            return Some(ptr::null());
        }
        Reference::keep(self.realm, value).inspect(|reference| self.references.push(*reference))
    }

    fn nested<T>(&mut self, take: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return self.refuse(|_| format!("holds itself, or tables more than {MAX_DEPTH} deep"));
        }
        take(self).inspect(|_| self.depth -= 1)
    }

    /// Zeroed slots.
    fn slots<'s>(&self, count: usize) -> Option<&'s mut [mw_slot]> {
        let slots = self.scratch.take(count.checked_mul(size_of::<mw_slot>())?)?.cast::<mw_slot>();
        // SAFETY: there is room, which is aligned, and lasts for the call.
        unsafe {
            slots.write_bytes(0, count);
            Some(std::slice::from_raw_parts_mut(slots, count))
        }
    }

    pub fn list<'v>(&mut self, passage: &Passage, values: impl ExactSizeIterator<Item = &'v Slot>) -> Option<mw_slot> {
        let (item, len) = (passage.item.as_deref()?, values.len());
        let stride = item.element().map(|(_, stride)| stride);
        let start = self.scratch.take(len.checked_mul(stride.unwrap_or(size_of::<mw_slot>()))?)?;
        for (index, value) in values.enumerate() {
            // SAFETY: there is room for each item, which is aligned.
            let taken = unsafe {
                match stride {
                    Some(stride) => self.fill(item, value, start.add(index * stride)),
                    None => self.take(item, value).map(|slot| start.cast::<mw_slot>().add(index).write(slot)),
                }
            };
            self.within(taken, || format!("an item {}", index + 1))?;
        }
        Some(mw_slot { items: mw_span { ptr: start.cast(), len } })
    }

    fn map(&mut self, item: &Passage, table: Table) -> Option<mw_slot> {
        let (len, text) = (table.entries().count(), Passage::basic(Basic::Text));
        let slots = self.slots(2 * len)?;
        for ((key, value), pair) in table.entries().zip(slots.chunks_mut(2)) {
            let taken = self.take(&text, &key);
            pair[0] = self.within(taken, || "a key".to_owned())?;
            let taken = self.take(item, value);
            pair[1] = self.within(taken, || format!("an entry `{}`", shown(&key)))?;
        }
        Some(mw_slot { items: mw_span { ptr: slots.as_ptr().cast(), len } })
    }

    /// Has `take` read each entry of a table as the field of `ty` with that name, and each missing field as `nil`.
    fn each_field(
        &mut self,
        ty: &Described,
        table: Table,
        mut take: impl FnMut(&mut Self, usize, &Slot) -> Option<()>,
    ) -> Option<()> {
        let position = |key: &Slot| {
            ty.fields.iter().position(|field| key.string().is_some_and(|key| key.bytes() == field.name.as_bytes()))
        };
        let found = self.slots(ty.fields.len())?;
        for (key, value) in table.entries() {
            let names = || ty.fields.iter().map(|field| &*field.name).collect::<Vec<_>>().join(", ");
            let unknown =
                |_: &str| format!("has a field `{}`, which {} lacks; it has {}", shown(&key), ty.short_name(), names());
            found[position(&key).or_else(|| self.refuse(unknown))?].p = ptr::from_ref(value).cast_mut().cast();
        }
        for (index, (field, found)) in ty.fields.iter().zip(found).enumerate() {
            // SAFETY: it is null or an entry of the table.
            let taken = take(self, index, unsafe { found.p.cast::<Slot>().as_ref() }.unwrap_or(&Slot::NIL));
            self.within(taken, || format!("a field `{}`", field.name))?;
        }
        Some(())
    }

    fn record(&mut self, ty: &Described, table: Table) -> Option<mw_slot> {
        let passages =
            self.realm.fields_of(ty).map_or_else(|fault| self.refuse(|_| format!("cannot be read: {fault}")), Some)?;
        let slots = self.slots(passages.len())?;
        self.each_field(ty, table, |taker, index, value| {
            taker.take(&passages[index], value).map(|slot| slots[index] = slot)
        })?;
        Some(mw_slot { items: mw_span { ptr: slots.as_ptr().cast(), len: slots.len() } })
    }

    /// Writes a number, a bool, a pointer or a value in place. A value whose fields can all be assigned may be a table.
    ///
    /// # Safety
    /// `place` has room for the passage's element.
    pub unsafe fn fill(&mut self, passage: &Passage, value: &Slot, place: *mut u8) -> Option<()> {
        // SAFETY: by the contract, and each field of a value lies within it.
        unsafe {
            let Some(class) = &passage.class else {
                self.converts |= scalars::converts(passage.shape, value);
                return fields::write_checked(passage, place, value).or_else(|| self.wrong(passage, value));
            };
            if let Some(instance) = value.native().filter(|instance| passage.is_class_of(*instance)) {
                place.copy_from(value_memory(instance), class.size);
                return Some(());
            }
            let members = self.realm.classes.by_tag(class.tag).filter(|members| members.is_open);
            let (table, members) = value.table().zip(members).or_else(|| self.wrong(passage, value))?;
            let ty = &members.class.ty;
            place.write_bytes(0, class.size);
            self.converts = true;
            self.nested(|taker| {
                taker.each_field(ty, table, |taker, index, value| {
                    match members.by_name.get(ty.fields[index].name.as_bytes())? {
                        Member::Scalar { basic, offset, .. } => {
                            taker.fill(&Passage::basic(*basic), value, place.add(*offset as usize))
                        }
                        Member::Choice { passage, offset, .. } => {
                            taker.fill(passage, value, place.add(*offset as usize))
                        }
                        Member::Value { class, offset, .. } => {
                            taker.fill(&Passage::value(class), value, place.add(*offset as usize))
                        }
                        _ => None,
                    }
                })
            })
        }
    }
}
