//! Native types as one Lua state knows them.

use std::cell::RefCell;
use std::rc::Rc;
use std::{iter, ptr};

use moonwire_vm::{Anchored, Native, Thread};
use rustc_hash::FxHashMap;

use super::instance::{Header, Origin, Owner, TEMPORARY};
use crate::model::{Described, Thunk, TypeKind, ids, layout};
use crate::plugins::context::{Caller, Context};
use crate::plugins::memory::Block;
use crate::plugins::state::Borrow;

/// All that making a value takes.
#[derive(Clone, Copy)]
pub struct Mould {
    size: usize,
    tag: u32,
    pub metatable: Anchored,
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

/// One version of a type. Its tag and its metatable are those of every version, and last until the Lua state has closed.
pub struct Class {
    /// What its instances are tagged with. Never 0.
    pub tag: u32,
    pub is_object: bool,
    pub size: usize,
    pub align: usize,
    pub mould: Mould,
    pub ty: Described,
    /// What [`Self::offset_of`] has found.
    offsets: RefCell<FxHashMap<usize, Option<usize>>>,
    /// Each with the offset of what it is for: the object, or the nearest ancestor that has one.
    drop: Option<(Thunk, usize)>,
    pub release: Option<(Thunk, usize)>,
    context: Context,
}

fn lineage(ty: &Described) -> impl Iterator<Item = (Described, usize)> + use<> {
    iter::successors(Some((ty.clone(), 0)), |(ty, offset)| {
        ty.base().and_then(|base| Some((ty.part(base.ty)?, offset + base.offset)))
    })
}

impl Class {
    pub fn new(tag: u32, ty: Described, metatable: Anchored, caller: &Rc<Caller>) -> Self {
        // A value has room for the address that a migration may put there.
        let mould = Mould { size: ty.size.max(size_of::<usize>()), tag, metatable };
        let (is_object, size, align) = (ty.kind == TypeKind::Object, ty.size, ty.align);
        let drop = lineage(&ty).find_map(|(ty, offset)| Some((ty.drop?, offset)));
        let release = lineage(&ty).find_map(|(ty, offset)| Some((ty.release?, offset)));
        Self {
            tag,
            is_object,
            size,
            align,
            mould,
            ty,
            offsets: RefCell::default(),
            drop,
            release,
            context: Context::bare(caller),
        }
    }

    /// Its own type and then its ancestors', each with its offset in an instance.
    pub fn lineage(&self) -> impl Iterator<Item = (Described, usize)> {
        lineage(&self.ty)
    }

    /// Where an instance has the type with this id, if it is or inherits that type, in that very layout.
    #[inline]
    pub fn offset_of(&self, id: usize) -> Option<usize> {
        *self.offsets.borrow_mut().entry(id).or_insert_with(|| {
            let wanted = ids::find(id).ok()?;
            let is_wanted =
                |ty: &Described| ty.full_name == wanted.full_name && layout::compare_described(ty, &wanted).is_ok();
            self.lineage().find(|(ty, _)| is_wanted(ty)).map(|(_, offset)| offset)
        })
    }

    /// Makes an object with `size` bytes after its header, which is still to be written.
    ///
    /// # Safety
    /// This is an object class, and the object is stored in a slot before anything else is allocated.
    #[inline(always)]
    pub unsafe fn new_shell(&self, thread: Thread, size: usize) -> Option<Native> {
        // SAFETY: by the contract.
        let object = unsafe { thread.new_native(size_of::<Header>() + size, self.tag, self.mould.metatable) }?;
        thread.finalize_later(object);
        Some(object)
    }

    /// Makes an object, and returns it with the zeroed memory to fill. It is stale until its borrow is reset.
    ///
    /// # Safety
    /// As [`Self::new_shell`].
    pub unsafe fn new_object(&self, thread: Thread) -> Option<(Native, *mut u8)> {
        // SAFETY: by the contract; it gets room for its data at any alignment.
        unsafe {
            let slack = self.align.saturating_sub(1 << (size_of::<Header>() | Native::ALIGN).trailing_zeros());
            let object = self.new_shell(thread, slack + self.size)?;
            let after_header = object.payload().add(size_of::<Header>());
            let data = after_header.add(after_header.addr().wrapping_neg() & (self.align - 1));
            data.write_bytes(0, self.size);
            object.payload().cast::<Header>().write(Header::new(data, Borrow::destroyed(), Owner::Lua));
            Some((object, data))
        }
    }

    /// Copies a value. `origin` is given if nothing will hold the copy.
    ///
    /// # Safety
    /// This is a value class, `field` holds one of its values, and the copy is stored in a slot at once.
    #[inline]
    pub unsafe fn copy_of(&self, thread: Thread, field: *const u8, origin: Option<Origin>) -> Option<Native> {
        let (extra, flag) = if origin.is_some() { (size_of::<Origin>(), TEMPORARY) } else { (0, 0) };
        // SAFETY: by the contract, and the copy has room for the value and the origin.
        unsafe {
            let copy = thread.new_native(self.mould.size + extra, self.tag | flag, self.mould.metatable)?;
            ptr::copy_nonoverlapping(field, copy.payload(), self.size);
            origin.inspect(|origin| Origin::place(copy).write_unaligned(*origin));
            Some(copy)
        }
    }

    /// The header of `instance`, if it is an object of this class.
    #[inline(always)]
    pub fn header_of<'a>(&self, instance: Native) -> Option<&'a Header> {
        // SAFETY: the tag is checked, and a `Native` is alive while it is used.
        (self.is_object && instance.tag() == self.tag).then(|| unsafe { Header::of(instance) })
    }

    /// Ends the life of an object that nothing borrows, and drops it unless a thunk has taken it over.
    ///
    /// # Safety
    /// `header` is that of a live object of this class, and stays in place meanwhile.
    pub unsafe fn end(&self, header: &Header, consumed: bool) -> Result<(), String> {
        header.borrow.end(consumed);
        let (data, is_moved) = (header.data.get(), header.is_moved.get());
        let thunk = if header.owner.get() == Owner::External { self.release } else { self.drop };
        // SAFETY: the data is a live object, which from now on is stale to Lua.
        unsafe {
            let outcome = thunk
                .filter(|_| !consumed)
                .map_or(Ok(()), |(thunk, offset)| self.context.call_on(thunk, data.add(offset)));
            drop(is_moved.then(|| Block::from_raw(data)));
            outcome.map_err(|cause| format!("dropping a {} failed: {cause}", self.ty.full_name))
        }
    }

    /// Gives back a share of an external object that Lua has one of already.
    ///
    /// # Safety
    /// A thunk has just given that share.
    pub unsafe fn release(&self, data: *mut u8) -> Result<(), String> {
        // SAFETY: by the contract.
        self.release.map_or(Ok(()), |(release, offset)| unsafe { self.context.call_on(release, data.add(offset)) })
    }
}
