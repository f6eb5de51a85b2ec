//! Where results go, and the memory that they need beyond their slots.

use std::fmt::Display;
use std::mem::MaybeUninit;
use std::ptr;

use crate::abi::*;

#[repr(align(16))]
struct Grain(#[expect(dead_code)] [u8; 16]);

/// What the arguments of one of the host's functions point to. It lasts until that has returned.
pub struct Luggage {
    host: *const mw_host,
    /// Enough for a few vectors, so that a usual callback allocates nothing.
    near: [MaybeUninit<Grain>; 8],
    used: usize,
    far: Option<Box<Heavy>>,
}

#[derive(Default)]
struct Heavy {
    blocks: Vec<Box<[MaybeUninit<Grain>]>>,
    references: Vec<mw_ref>,
}

impl Luggage {
    #[inline(always)]
    pub(crate) fn new(host: *const mw_host) -> Self {
        Self { host, near: [const { MaybeUninit::uninit() }; 8], used: 0, far: None }
    }

    fn room(&mut self, size: usize) -> *mut u8 {
        let grains = size.div_ceil(size_of::<Grain>());
        if let Some(free) = self.near.get_mut(self.used..self.used + grains) {
            self.used += grains;
            return free.as_mut_ptr().cast();
        }
        let blocks = &mut self.far.get_or_insert_default().blocks;
        blocks.push(Box::new_uninit_slice(grains));
        blocks.last_mut().map_or(ptr::null_mut(), |block| block.as_mut_ptr().cast())
    }
}

impl Drop for Luggage {
    #[inline(always)]
    fn drop(&mut self) {
        for reference in self.far.iter().flat_map(|far| &far.references) {
            // SAFETY: `Reply::reference` was given it, on this thread.
            unsafe { ((*self.host).release)(*reference) };
        }
    }
}

/// The slots that results are written to, one after another.
pub struct Reply {
    call: *const mw_call,
    next: *mut mw_slot,
    copies_borrowed: bool,
    /// Whether the host has prepared memory for values and objects.
    is_prepared: bool,
    /// Null for the results of a thunk.
    luggage: *mut Luggage,
}

impl Reply {
    /// # Safety
    /// Both pointers are those of the running thunk, and it is given only the results that it describes.
    /// `copies_borrowed` is set if a result may point into the thunk's frame.
    #[inline(always)]
    pub unsafe fn new(call: *const mw_call, results: *mut mw_slot, copies_borrowed: bool) -> Self {
        Self { call, next: results, copies_borrowed, is_prepared: true, luggage: ptr::null_mut() }
    }

    /// For one argument of one of the host's functions.
    ///
    /// # Safety
    /// `call` has the host, the slot is zeroed, and `luggage` stays in place until the slot has been read.
    #[inline(always)]
    pub(crate) unsafe fn argument(call: *const mw_call, slot: &mut mw_slot, luggage: *mut Luggage) -> Self {
        Self { call, next: slot, copies_borrowed: false, is_prepared: false, luggage }
    }

    pub(crate) fn call(&self) -> &mw_call {
        // SAFETY: by the contracts of the constructors.
        unsafe { &*self.call }
    }

    #[inline(always)]
    pub(crate) fn slot(&mut self) -> &mut mw_slot {
        let slot = self.next;
        self.next = slot.wrapping_add(1);
        // SAFETY: there is a slot for each described result.
        unsafe { &mut *slot }
    }

    /// Has `fill` use memory that lasts until the host has read the results.
    #[inline]
    fn with_room(&mut self, size: usize, fill: impl FnOnce(&mut Self, *mut u8) -> mw_status) -> mw_status {
        // SAFETY: the call is running, or the luggage is in place.
        let room = unsafe {
            match self.luggage.as_mut() {
                Some(luggage) => luggage.room(size),
                None => ((*self.call().host).scratch)(self.call, size).cast(),
            }
        };
        if room.is_null() { self.fail(&"not enough memory for the result") } else { fill(self, room) }
    }

    /// Moves a value or an object to the host.
    ///
    /// # Safety
    /// The next result is described as a `T`.
    #[inline(always)]
    pub unsafe fn place<T>(&mut self, value: T) -> mw_status {
        if self.is_prepared {
            // SAFETY: the host gives such a result memory of the size and alignment in `T`'s descriptor.
            unsafe { self.slot().p.cast::<T>().write(value) };
            return MW_OK;
        }
        self.with_room(size_of::<T>(), |reply, room| {
            // SAFETY: there is room, and the host only copies from it.
            unsafe { room.cast::<T>().write_unaligned(value) };
            reply.slot().p = room.cast();
            MW_OK
        })
    }

    /// Gives text, bytes or a C array.
    ///
    /// # Safety
    /// The items are plain bytes.
    #[inline(always)]
    pub(crate) unsafe fn items<T>(&mut self, items: &[T], dies_with_thunk: bool) -> mw_status {
        let (start, len, size) = (items.as_ptr().cast::<u8>(), items.len(), size_of_val(items));
        if !(dies_with_thunk || self.copies_borrowed) {
            self.slot().items = mw_span { ptr: start.cast(), len };
            return MW_OK;
        }
        self.with_room(size, |reply, room| {
            // SAFETY: there is room, and it is fresh.
            unsafe { ptr::copy_nonoverlapping(start, room, size) };
            reply.slot().items = mw_span { ptr: room.cast(), len };
            MW_OK
        })
    }

    /// Gives a record, a list or a map of `len` entries, whose `slots` are written by `fill`.
    ///
    /// # Safety
    /// `fill` writes no more than those.
    pub unsafe fn nest(&mut self, len: usize, slots: usize, fill: impl FnOnce(&mut Self) -> mw_status) -> mw_status {
        self.with_room(slots * size_of::<mw_slot>(), |reply, room| {
            // SAFETY: there is room.
            unsafe { room.cast::<mw_slot>().write_bytes(0, slots) };
            reply.slot().items = mw_span { ptr: room.cast(), len };
            fill(&mut Self { next: room.cast(), is_prepared: false, ..*reply })
        })
    }

    /// Gives a reference away.
    ///
    /// # Safety
    /// The caller owned it.
    pub(crate) unsafe fn reference(&mut self, reference: mw_ref) -> mw_status {
        // SAFETY: the luggage is in place. An argument is only lent, so it releases the reference afterwards.
        if let Some(luggage) = unsafe { self.luggage.as_mut() } {
            luggage.far.get_or_insert_default().references.push(reference);
        }
        self.slot().reference = reference;
        MW_OK
    }

    /// Notes why the call fails.
    #[cold]
    pub fn fail(&self, reason: &dyn Display) -> mw_status {
        let message = format!("{reason:#}");
        // SAFETY: the host copies the message.
        unsafe { ((*self.call().host).fail)(message.as_ptr().cast(), message.len()) }
    }
}
