//! What native code sees when Lua calls it. Nothing here raises a Lua error: it returns an [`Outcome`], and C raises.

use std::ffi::c_int;
use std::ptr::NonNull;
use std::slice;

use crate::slot::{Anchored, Native, Slot, Str};
use crate::sys::{self, State};

/// The Rust side of a function that Lua calls: the thread, the function's gate, its arguments and their count.
pub type Bridge = unsafe extern "C" fn(Thread, *const Gate, *const Slot, usize) -> Outcome;

/// The first member of whatever record stands behind a native function.
#[repr(C)]
pub struct Gate {
    /// Called with a pointer to this gate.
    pub bridge: Bridge,
}

/// Reads or writes a member of a native value for the interpreter, with the context it was installed with.
/// It must not run Lua code.
pub type MemberHook<C> = unsafe extern "C" fn(Thread, *const C, Native, Str, *mut Slot) -> Access;

/// How a [`MemberHook`] ended.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Nothing was done: the value's metatable decides.
    Declined,
    /// The member was read or written.
    Done,
    /// The member was read into a new object.
    Allocated,
}

/// How a [`Bridge`] ended.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Outcome(c_int);

impl Outcome {
    /// Raises Lua's memory error.
    pub const NO_MEMORY: Self = Self(-2);

    /// Returns the last `count` values that were pushed.
    #[inline(always)]
    pub fn results(count: usize) -> Self {
        Self(count as c_int)
    }
}

/// The Lua thread that is calling. It must not be kept past the call or hook.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Thread(pub(crate) *mut State);

impl Thread {
    /// Makes a native value with `size` bytes, unless memory is out.
    ///
    /// # Safety
    /// `metatable` is a table, and the value is stored in a slot before anything else is allocated.
    #[inline(always)]
    pub unsafe fn new_native(self, size: usize, tag: u32, metatable: Anchored) -> Option<Native> {
        // SAFETY: by the contract.
        NonNull::new(unsafe { sys::mw_newnative(self.0, size, tag, metatable.object) }).map(Native)
    }

    /// Has the collector call the value's `__gc`. It takes least time right after the value is made.
    #[inline]
    pub fn finalize_later(self, native: Native) {
        // SAFETY: both are alive during the call.
        unsafe { sys::mw_finalizelater(self.0, native.0.as_ptr()) }
    }

    /// Whether the member being read is indexed at once and then dropped, as `a.b` is in `a.b.c`.
    #[inline]
    pub fn reads_temporary(self) -> bool {
        // SAFETY: the thread is running a hook or a bridge.
        unsafe { sys::mw_readstemporary(self.0) != 0 }
    }

    /// Pushes `nil`.
    ///
    /// # Safety
    /// The stack has room, and the slot is not used after Lua code has run.
    #[inline(always)]
    pub(crate) unsafe fn push<'a>(self) -> &'a mut Slot {
        // SAFETY: by the contract.
        unsafe {
            let slot = (*self.0).top;
            (*slot).tag = sys::NIL;
            (*self.0).top = slot.add(1);
            &mut *slot.cast()
        }
    }

    /// Stores a string in a slot of this thread's stack. Returns false if memory is out.
    #[inline]
    #[must_use]
    pub fn store_string(self, slot: &mut Slot, bytes: &[u8]) -> bool {
        // SAFETY: the thread is running, an allocation never moves its stack, and the string is anchored at once.
        unsafe {
            let string = sys::mw_newstring(self.0, bytes.as_ptr().cast(), bytes.len());
            if !string.is_null() {
                slot.set_anchored(Anchored { object: string.cast(), tag: (*string).tag | sys::COLLECTABLE });
            }
            !string.is_null()
        }
    }
}

/// A running [`Bridge`]. It has room to push [`Self::ROOM`] values.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The calling thread.
    pub thread: Thread,
    args: *const Slot,
    count: usize,
}

impl Frame {
    /// How many values a bridge may push. Lua gives 20 slots, and raising an error takes the rest.
    pub const ROOM: usize = 16;

    /// # Safety
    /// These are a bridge's parameters. While the frame is in use, at most [`Self::ROOM`] values are pushed,
    /// and no argument is read after Lua code may have run, because that may move the stack.
    #[inline(always)]
    pub unsafe fn new(thread: Thread, args: *const Slot, count: usize) -> Self {
        Self { thread, args, count }
    }

    /// The arguments.
    #[inline(always)]
    pub fn args(&self) -> &[Slot] {
        // SAFETY: by the contract of `new`.
        unsafe { slice::from_raw_parts(self.args, self.count) }
    }

    /// Pushes `nil`, and lends its slot.
    #[inline(always)]
    pub fn push(&mut self) -> &mut Slot {
        // SAFETY: there is room, by the contract of `new`.
        unsafe { self.thread.push() }
    }

    /// The last `count` slots that were pushed, wherever the stack is now.
    ///
    /// # Safety
    /// That many were pushed.
    #[inline(always)]
    pub unsafe fn pushed(&mut self, count: usize) -> &mut [Slot] {
        // SAFETY: by the contract; a call back into Lua leaves the top as it found it.
        unsafe { slice::from_raw_parts_mut((*self.thread.0).top.sub(count).cast(), count) }
    }

    /// Has `message` raised, after the position of the calling line.
    #[cold]
    pub fn raise(mut self, message: &str) -> Outcome {
        let thread = self.thread;
        if thread.store_string(self.push(), message.as_bytes()) { Outcome(-1) } else { Outcome::NO_MEMORY }
    }
}
