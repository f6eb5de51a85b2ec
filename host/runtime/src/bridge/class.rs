//! Native types as one Lua state knows them, and the memory of their instances.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;

use moonwire_vm::{Anchored, Native, Thread};

use crate::plugins::host::Context;
use crate::plugins::model::{Thunk, Type, TypeKind};
use crate::plugins::state::Borrow;

/// Set in the tag of a copy of a field that nothing holds. An [`Origin`] follows its value.
pub const TEMPORARY: u32 = 1 << 31;

/// The field that a temporary is a copy of.
#[derive(Clone, Copy)]
pub struct Origin {
    pub owner: u32,
    /// The hash of the field's name, which a swap in the middle of the statement leaves as it is.
    pub member: u32,
}

pub fn name_hash(name: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(name) as u32
}

/// The start of an object's userdata. A value's userdata is the value and nothing else.
#[repr(C)]
pub struct Header {
    pub data: *mut u8,
    pub borrow: Borrow,
}

impl Header {
    /// # Safety
    /// `object` has the tag of an object class, and is alive for `'a`.
    #[inline(always)]
    pub unsafe fn of<'a>(object: Native) -> &'a Self {
        // SAFETY: `Class::new_object` wrote it.
        unsafe { &*object.payload().cast() }
    }
}

/// All that making a value takes.
#[derive(Clone, Copy)]
pub struct Mould {
    size: usize,
    tag: u32,
    metatable: Anchored,
}

impl Mould {
    /// Makes a value, and returns it with the memory to fill.
    ///
    /// # Safety
    /// This is the mould of a value class, and the value is stored in a slot before anything else is allocated.
    #[inline(always)]
    pub unsafe fn new_value(&self, thread: Thread) -> Option<(Native, *mut u8)> {
        // SAFETY: by the contract.
        unsafe { thread.new_native(self.size, self.tag, self.metatable) }.map(|value| (value, value.payload()))
    }
}

/// Its layout is the same in every version of its plugin. It lives until the Lua state has closed.
pub struct Class {
    /// What its instances are tagged with. Never 0.
    pub tag: u32,
    pub is_object: bool,
    pub size: usize,
    align: usize,
    pub mould: Mould,
    /// How many of its objects are neither dropped nor taken over.
    pub live: Cell<usize>,
    /// That of the newest version. It is shared, because a drop may call back into Lua and so cause a swap.
    pub drop: RefCell<Option<Rc<(Thunk, Context)>>>,
    /// `Body`.
    pub name: String,
    /// `geometry.Body`.
    pub full_name: String,
}

impl Class {
    pub fn new(tag: u32, ty: &Type, full_name: String, metatable: Anchored) -> Self {
        let (is_object, name) = (ty.kind == TypeKind::Object, ty.name.clone());
        Self {
            tag,
            is_object,
            size: ty.size,
            align: ty.align,
            mould: Mould { size: ty.size, tag, metatable },
            live: Cell::new(0),
            drop: RefCell::new(None),
            name,
            full_name,
        }
    }

    /// Makes an object, and returns it with the zeroed memory to fill. It is stale until [`Self::adopt`].
    ///
    /// # Safety
    /// This is an object class, and the object is stored in a slot before anything else is allocated.
    pub unsafe fn new_object(&self, thread: Thread) -> Option<(Native, *mut u8)> {
        // SAFETY: by the contract; it gets room for its header and for its data at any alignment.
        unsafe {
            let slack = self.align.saturating_sub(size_of::<Header>().min(Native::ALIGN));
            let object = thread.new_native(size_of::<Header>() + slack + self.size, self.tag, self.mould.metatable)?;
            let after_header = object.payload().add(size_of::<Header>());
            let data = after_header.add(after_header.addr().wrapping_neg() & (self.align - 1));
            data.write_bytes(0, self.size);
            object.payload().cast::<Header>().write(Header { data, borrow: Borrow::destroyed() });
            thread.finalize_later(object);
            Some((object, data))
        }
    }

    /// Brings an object that a thunk has filled to life.
    ///
    /// # Safety
    /// `object` came from [`Self::new_object`].
    #[inline(always)]
    pub unsafe fn adopt(&self, object: Native) {
        // SAFETY: by the contract.
        unsafe { Header::of(object) }.borrow.reset();
        self.live.set(self.live.get() + 1);
    }

    /// Copies a value out of a field. `origin` is given if nothing will hold the copy.
    ///
    /// # Safety
    /// This is a value class, `field` holds one of its values, and the copy is stored in a slot at once.
    #[inline]
    pub unsafe fn copy_of(&self, thread: Thread, field: *const u8, origin: Option<Origin>) -> Option<Native> {
        let (extra, flag) = if origin.is_some() { (size_of::<Origin>(), TEMPORARY) } else { (0, 0) };
        // SAFETY: by the contract, and the copy has room for the value and the origin.
        unsafe {
            let copy = thread.new_native(self.size + extra, self.tag | flag, self.mould.metatable)?;
            ptr::copy_nonoverlapping(field, copy.payload(), self.size);
            if let Some(origin) = origin {
                copy.payload().add(self.size).cast::<Origin>().write_unaligned(origin);
            }
            Some(copy)
        }
    }

    /// Where a temporary of this class was copied from.
    pub fn origin(&self, value: Native) -> Option<Origin> {
        // SAFETY: only `copy_of` gives this tag, and it wrote the origin there.
        (value.tag() == self.tag | TEMPORARY)
            .then(|| unsafe { value.payload().add(self.size).cast::<Origin>().read_unaligned() })
    }

    /// The borrow state of `instance`, if it is an object of this class.
    pub fn borrow_of(&self, instance: Native) -> Option<&Borrow> {
        // SAFETY: the tag is checked, and a `Native` is alive while it is used.
        (self.is_object && instance.tag() == self.tag).then(|| &unsafe { Header::of(instance) }.borrow)
    }

    /// Ends the life of an object that nothing borrows, and drops it unless a thunk has taken it over.
    ///
    /// # Safety
    /// `header` is that of a live object of this class.
    pub unsafe fn end(&self, header: &Header, consumed: bool) -> Result<(), String> {
        header.borrow.end(consumed);
        self.live.set(self.live.get() - 1);
        let drop = self.drop.borrow().clone();
        match drop.as_deref().filter(|_| !consumed) {
            // SAFETY: the data is a live object, which from now on is stale to Lua.
            Some((drop, context)) => unsafe { context.call_on(*drop, header.data) },
            None => Ok(()),
        }
    }
}
