//! Finds a native value's class by its tag, and a member by its interned name.

use std::cell::UnsafeCell;
use std::rc::Rc;

use moonwire_vm::{Anchored, GateSlot, Native, Slot, Str};
use rustc_hash::{FxHashMap, FxHashSet};

use super::class::Class;
use super::convert::cold;
use super::instance::class_tag;
use super::passage::Passage;
use crate::model::Basic;

#[derive(Clone)]
#[repr(u8)]
pub enum Member {
    Method(Anchored),
    Scalar {
        basic: Basic,
        is_writable: bool,
        offset: u32,
    },
    Value {
        is_writable: bool,
        offset: u32,
        name: u32,
        class: Rc<Class>,
    },
    /// An enum. The passage's `basic` is what it is stored as.
    Choice {
        is_writable: bool,
        offset: u32,
        passage: Rc<Passage>,
    },
    Property(Property),
    /// Fills the free entries of a table.
    Absent,
}

/// The slots of its accessors, which last until the Lua state has closed.
#[derive(Clone, Copy, Default)]
pub struct Property {
    pub getter: Option<GateSlot>,
    pub setter: Option<GateSlot>,
}

/// The members of one version of a class. Its size is a power of two, and the hooks read only its start.
#[repr(C, align(128))]
pub struct Members {
    /// Open addressing, with the address of the name as the key, and 0 in a free entry. At most a quarter is used.
    entries: Box<[(usize, Member)]>,
    pub is_object: bool,
    /// Whether it is a value that Lua can assign every field of.
    pub is_open: bool,
    pub class: Rc<Class>,
    /// Also has the names that are too long for Lua to intern.
    pub by_name: FxHashMap<Box<[u8]>, Member>,
    /// For keys that are no member.
    indexer: Property,
    /// Whether the indexer takes strings. If not, an unknown name is an unknown member.
    indexes_strings: bool,
}

impl Members {
    /// `intern` gives the Lua string for a name, if it is interned, and keeps it alive.
    pub fn new<E>(
        class: Rc<Class>,
        by_name: FxHashMap<Box<[u8]>, Member>,
        mut intern: impl FnMut(&[u8]) -> Result<Option<Str<'static>>, E>,
    ) -> Result<Self, E> {
        let mut keyed = Vec::new();
        for (name, member) in &by_name {
            keyed.extend(intern(name)?.map(|key| (key, member)));
        }
        // Lua's hashes differ from run to run. A class of usual size gets a table in which none collide.
        let least = (keyed.len() * 4).next_power_of_two();
        let is_perfect = |len: &usize| {
            keyed.iter().map(|(key, _)| key.hash() as usize & (len - 1)).collect::<FxHashSet<_>>().len() == keyed.len()
        };
        let len =
            (0..4).map(|doublings| least << doublings).take_while(|len| *len <= 1024).find(is_perfect).unwrap_or(least);
        let mut entries = vec![(0, Member::Absent); len].into_boxed_slice();
        for (key, member) in keyed {
            let free = (key.hash() as usize..).map(|index| index & (len - 1)).find(|index| entries[*index].0 == 0);
            entries[free.unwrap_or_default()] = (key.address(), member.clone());
        }
        let is_assignable = |name: &str| {
            matches!(
                by_name.get(name.as_bytes()),
                Some(
                    Member::Scalar { is_writable: true, .. }
                        | Member::Value { is_writable: true, .. }
                        | Member::Choice { is_writable: true, .. }
                )
            )
        };
        let fields = &class.ty.fields;
        Ok(Self {
            entries,
            is_open: !class.is_object && !fields.is_empty() && fields.iter().all(|field| is_assignable(&field.name)),
            is_object: class.is_object,
            class,
            by_name,
            indexer: Property::default(),
            indexes_strings: false,
        })
    }

    pub fn with_indexer(self, indexer: Property, indexes_strings: bool) -> Self {
        Self { indexer, indexes_strings, ..self }
    }

    /// The accessors that serve `key`, which names `member`, and how many of a metamethod's arguments the getter takes.
    pub fn accessors(&self, member: &Member, key: &Slot) -> (Property, usize) {
        match member {
            Member::Property(property) => (*property, 1),
            Member::Absent if self.indexes_strings || key.string().is_none() => (self.indexer, 2),
            _ => (Property::default(), 0),
        }
    }

    /// Finds only interned names.
    #[inline(always)]
    pub fn find(&self, key: Str) -> &Member {
        let mut index = key.hash() as usize;
        loop {
            // SAFETY: the length is a power of two.
            let (name, member) = unsafe { self.entries.get_unchecked(index & (self.entries.len() - 1)) };
            if *name == key.address() {
                return member;
            }
            cold();
            if *name == 0 {
                return member;
            }
            index += 1;
        }
    }
}

/// The members of every class of one Lua state. The class with the tag `n` is entry `n - 1`.
///
/// A reference into it must not be held while Lua code may run, because that may swap a plugin.
#[derive(Default)]
pub struct Classes(UnsafeCell<Vec<Members>>);

impl Classes {
    #[inline(always)]
    pub fn by_tag(&self, tag: u32) -> Option<&Members> {
        // SAFETY: only `set` changes the list, and by its contract no reference is held then.
        unsafe { &*self.0.get() }.get((tag as usize).wrapping_sub(1))
    }

    #[inline(always)]
    pub fn of(&self, native: Native) -> Option<&Members> {
        self.by_tag(class_tag(native))
    }

    pub fn next_tag(&self) -> u32 {
        // SAFETY: as in `by_tag`.
        unsafe { &*self.0.get() }.len() as u32 + 1
    }

    /// Replaces a class's members, or adds the class with the next tag.
    ///
    /// # Safety
    /// No reference from this table is in use.
    pub unsafe fn set(&self, members: Members) {
        // SAFETY: by the contract.
        let list = unsafe { &mut *self.0.get() };
        match list.get_mut(members.class.tag as usize - 1) {
            Some(entry) => *entry = members,
            None => list.push(members),
        }
    }
}
