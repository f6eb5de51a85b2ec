//! Finds the instances of the classes whose layout a swap changes, and points each to its migrated copy.

use std::rc::Rc;

use moonwire_vm::Native;
use rustc_hash::FxHashMap;

use super::buffer::{Buffer, Element};
use super::class::Class;
use super::instance::{Header, MOVED, Origin, Owner, class_tag, value_memory};
use super::realm::Realm;
use crate::plugins::memory::Block;
use crate::plugins::migration::Migration;

/// What was staged for one class.
struct Move {
    new: Rc<Class>,
    instances: Vec<Native>,
    /// One for each object or buffer, in order, and then one for all the values.
    blocks: Vec<Block>,
}

/// Between staging them and switching, Lua must allocate nothing.
#[derive(Default)]
pub struct Moves(Vec<Move>);

fn is_value(instance: Native, class: &Class) -> bool {
    !class.is_object && Buffer::in_native(instance).is_none()
}

impl Moves {
    /// Stages the migration of every instance, from the old class of each pair to the new one.
    ///
    /// # Safety
    /// No native call is running, and no object is borrowed. This is dropped after `migration`, unless it is switched.
    pub unsafe fn stage(
        &mut self,
        realm: &Realm,
        changes: &[(Rc<Class>, Rc<Class>)],
        migration: &mut Migration,
    ) -> Result<(), String> {
        let mut by_tag: FxHashMap<_, Vec<Native>> = changes.iter().map(|(old, _)| (old.tag, Vec::new())).collect();
        let tag = |native| match Buffer::in_native(native).map(|buffer| buffer.element) {
            Some(Element::Value(tag)) => tag,
            _ => class_tag(native),
        };
        if !changes.is_empty() {
            let found = realm.thread().natives(|native| by_tag.contains_key(&tag(native)));
            found.into_iter().for_each(|native| by_tag.entry(tag(native)).or_default().push(native));
        }
        for (old, new) in changes {
            let (name, mut instances) = (&old.ty.name, by_tag.remove(&old.tag).unwrap_or_default());
            if old.is_object != new.is_object && !instances.is_empty() {
                return Err(format!("{name} has changed between a value and an object, and one is in use"));
            }
            instances.retain(|instance| old.header_of(*instance).is_none_or(|header| !header.borrow.has_ended()));
            if instances
                .iter()
                .any(|instance| old.header_of(*instance).is_some_and(|header| header.owner.get() == Owner::External))
            {
                return Err(format!("{name} has changed, and Lua has one that is in the engine's own memory"));
            }
            let block = |count: usize| {
                count
                    .checked_mul(new.size)
                    .and_then(|size| Block::new(size, new.align))
                    .ok_or("there is not enough memory")
            };
            let (mut blocks, mut pairs) = (Vec::new(), Vec::new());
            for instance in instances.iter().filter(|instance| !is_value(**instance, old)) {
                // SAFETY: it is an object or a buffer.
                let (from, count) = (
                    unsafe { Header::of(*instance) }.data.get(),
                    Buffer::in_native(*instance).map_or(1, |buffer| buffer.len),
                );
                let to = block(count)?;
                pairs.extend(
                    (0..count)
                        .map(|index| (from.wrapping_add(index * old.size), to.start().wrapping_add(index * new.size))),
                );
                blocks.push(to);
            }
            let values = instances.iter().filter(|instance| is_value(**instance, old));
            let to = block(values.clone().count())?;
            pairs.extend(
                values
                    .enumerate()
                    .map(|(index, value)| (value_memory(*value), to.start().wrapping_add(index * new.size))),
            );
            blocks.push(to);
            self.0.push(Move { new: new.clone(), instances, blocks });
            // SAFETY: by the contract.
            unsafe { migration.stage(&old.ty, &new.ty, pairs.into_iter()) }?;
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|staged| staged.instances.len()).sum()
    }

    /// Makes the instances use their copies. Returns old memory, to be freed once the migration's remains are gone.
    ///
    /// # Safety
    /// The migration is committed.
    pub unsafe fn switch(self, realm: &Realm) -> Vec<Block> {
        let mut unused = Vec::new();
        for Move { new, instances, mut blocks } in self.0 {
            let (all_values, mut annex) = (blocks.pop(), Vec::new());
            let (values, others): (Vec<_>, Vec<_>) =
                instances.into_iter().partition(|instance| is_value(*instance, &new));
            // SAFETY: each block holds the migrated copy of its instance, and every value has room for an address.
            unsafe {
                for (instance, block) in others.into_iter().zip(blocks) {
                    let header = Header::of(instance);
                    let old = header.data.replace(block.start());
                    if let Some(buffer) = Buffer::in_native(instance) {
                        buffer.stride.set(new.size);
                        annex.push(block);
                    } else {
                        block.leak();
                        unused.extend(header.is_moved.replace(true).then(|| Block::from_raw(old)));
                    }
                }
                let (start, mut has_moved) = (all_values.as_ref().map_or(std::ptr::null_mut(), Block::start), false);
                for (index, value) in values.into_iter().enumerate() {
                    let copy = start.add(index * new.size);
                    if new.size <= value.size() - Origin::of(value).map_or(0, |origin| size_of_val(&origin)) {
                        value.payload().copy_from_nonoverlapping(copy, new.size);
                        value.set_tag(value.tag() & !MOVED);
                    } else {
                        value.payload().cast::<*mut u8>().write(copy);
                        value.set_tag(value.tag() | MOVED);
                        has_moved = true;
                    }
                }
                annex.extend(all_values.filter(|_| has_moved));
            }
            unused.extend(realm.annexes.borrow_mut().insert(new.tag, annex).into_iter().flatten());
        }
        unused
    }
}
