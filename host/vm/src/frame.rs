//! What native code sees when Lua calls it. Nothing here raises a Lua error: it returns an [`Outcome`], and C raises.

use std::ffi::c_int;
use std::ptr::NonNull;
use std::slice;

use crate::pool::Pool;
use crate::slot::{Anchored, Native, Slot, Str};
use crate::sys::{self, State, Udata};

/// The Rust side of a function that Lua calls: the thread, the function's gate, its arguments and their end.
pub type Bridge = unsafe extern "C" fn(Thread, *const Gate, *const Slot, *const Slot) -> Outcome;

/// The first member of whatever record stands behind a native function.
#[repr(C)]
pub struct Gate {
    /// Called with a pointer to this gate.
    pub bridge: Bridge,
}

/// The place, inside a native function, that says which gate it calls. It is valid while the function is alive.
#[derive(Clone, Copy)]
pub struct GateSlot(pub(crate) NonNull<*const Gate>);

impl GateSlot {
    /// The function that it is in.
    pub fn function(self) -> Anchored {
        let object = self.0.as_ptr().wrapping_byte_sub(std::mem::offset_of!(sys::CClosure, upvalue)).cast();
        Anchored { object, tag: sys::C_CLOSURE }
    }

    /// # Safety
    /// The function is alive.
    #[inline]
    pub unsafe fn get(self) -> *const Gate {
        // SAFETY: by the contract.
        unsafe { self.0.read() }
    }

    /// # Safety
    /// The function is alive, and `gate` outlives every call that starts while it is in the slot.
    pub unsafe fn set(self, gate: *const Gate) {
        // SAFETY: by the contract. The slot is a light userdata, which the collector ignores.
        unsafe { self.0.write(gate) };
    }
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
#[derive(Clone, Copy, PartialEq)]
pub struct Outcome(c_int);

impl Outcome {
    /// Raises Lua's memory error.
    pub const NO_MEMORY: Self = Self(-4);

    /// Raises the value that was pushed, as it is.
    pub const RETHROW: Self = Self(-5);

    /// Calls the function that was pushed with the one value pushed after it, and returns its results. It may yield.
    pub const HAND_OVER: Self = Self(-6);

    /// Returns what is in [`Frame::own_slot`].
    pub const IN_PLACE: Self = Self(-1);

    /// Returns nothing. [`Frame::own_slot`] holds `nil`.
    pub const NOTHING: Self = Self(-2);

    /// Returns the last `count` values that were pushed.
    #[inline(always)]
    pub fn results(count: usize) -> Self {
        Self(count as c_int)
    }

    /// The same, from a bridge that has allocated: the collector then gets its turn.
    #[inline(always)]
    pub fn new_results(count: usize) -> Self {
        Self(0x100 + count as c_int)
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
        // SAFETY: this is what Lua does to make a userdata, with its own pool, except that it raises no error.
        unsafe {
            let (global, total) = ((*self.0).global, size_of::<Udata>() + size);
            let block = NonNull::new((*(*global).hooks.pool.cast::<Pool>()).take(total))
                .or_else(|| self.take_after_collecting(total))?;
            block.cast().write(Udata {
                next: (*global).objects,
                kind: sys::USERDATA & !sys::COLLECTABLE,
                marked: (*global).current_white & sys::WHITE_BITS,
                user_values: 0,
                tag,
                len: size,
                metatable: metatable.object,
                payload: [],
            });
            (*global).objects = block.as_ptr().cast();
            (*global).debt += total as isize;
            Some(Native(block.cast()))
        }
    }

    #[cold]
    fn take_after_collecting(self, size: usize) -> Option<NonNull<u8>> {
        // SAFETY: the thread is running, and all that it needs is on its stack.
        unsafe {
            sys::mw_emergency(self.0);
            NonNull::new((*(*(*self.0).global).hooks.pool.cast::<Pool>()).take(size))
        }
    }

    /// Has the collector call the value's `__gc`. It takes least time right after the value is made.
    #[inline]
    pub fn finalize_later(self, native: Native) {
        // SAFETY: both are alive during the call.
        unsafe { sys::mw_finalizelater(self.0, native.0.as_ptr()) }
    }

    /// Gives a native value another metatable, and keeps its tag.
    ///
    /// # Safety
    /// `metatable` is a table.
    pub unsafe fn set_metatable(self, native: Native, metatable: Anchored) {
        // SAFETY: by the contract, and the collector is told.
        unsafe {
            (*native.0.as_ptr()).metatable = metatable.object;
            sys::mw_barrier(self.0, native.0.as_ptr().cast(), metatable.object);
        }
    }

    /// Whether the running call may yield.
    pub fn can_yield(self) -> bool {
        // SAFETY: the thread is running.
        unsafe { mlua::ffi::lua_isyieldable(self.0.cast()) != 0 }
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
    pub unsafe fn push<'a>(self) -> &'a mut Slot {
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

/// A running [`Bridge`].
#[derive(Clone, Copy)]
pub struct Frame {
    /// The calling thread.
    pub thread: Thread,
    args: *const Slot,
    end: *const Slot,
}

impl Frame {
    /// How many values a bridge may push without [`Thread::reserve`], besides an error's message.
    /// They go into the five spare slots at the end of every stack.
    pub const ROOM: usize = 2;

    /// # Safety
    /// These are a bridge's parameters. While the frame is in use, no more is pushed than there is room for,
    /// and no argument is read after Lua code may have run, because that may move the stack.
    #[inline(always)]
    pub unsafe fn new(thread: Thread, args: *const Slot, end: *const Slot) -> Self {
        Self { thread, args, end }
    }

    /// Whether there are just so many arguments.
    #[inline(always)]
    pub fn has_args(&self, count: usize) -> bool {
        self.args.wrapping_add(count) == self.end
    }

    /// The arguments.
    #[inline(always)]
    pub fn args(&self) -> &[Slot] {
        // SAFETY: by the contract of `new`.
        unsafe { slice::from_raw_parts(self.args, self.end.offset_from_unsigned(self.args)) }
    }

    /// # Safety
    /// There is such an argument.
    #[inline(always)]
    pub unsafe fn arg(&self, index: usize) -> &Slot {
        // SAFETY: by the contract.
        unsafe { &*self.args.add(index) }
    }

    /// The slot of the running function, which is where its caller wants one result.
    ///
    /// # Safety
    /// The bridge stores what [`Outcome::IN_PLACE`] or [`Outcome::NOTHING`] says, and returns that at once.
    #[inline(always)]
    pub unsafe fn own_slot(&mut self) -> &mut Slot {
        // SAFETY: a running call has a function slot.
        unsafe { &mut *(*(*self.thread.0).frame).cast() }
    }

    /// The frame once its arguments may no longer be read, which then need no registers.
    #[inline(always)]
    pub fn without_args(self) -> Self {
        Self { args: std::ptr::dangling(), end: std::ptr::dangling(), ..self }
    }

    /// Pushes `nil`, and lends its slot.
    #[inline(always)]
    pub fn push(&mut self) -> &mut Slot {
        // SAFETY: there is room, by the contract of `new`.
        unsafe { self.thread.push() }
    }

    /// Returns the one value that was pushed, which is newly allocated.
    ///
    /// # Safety
    /// One was pushed, and the outcome is returned at once.
    #[inline(always)]
    pub unsafe fn return_new(mut self) -> Outcome {
        // SAFETY: by the contract.
        unsafe {
            if (*(*self.thread.0).global).debt > 0 || cfg!(feature = "torture") {
                return Outcome::new_results(1);
            }
            let result = self.pushed(1)[0].copy();
            self.own_slot().set_copy(&result);
        }
        Outcome::IN_PLACE
    }

    /// The slot of the result, if `outcome` gives exactly one.
    ///
    /// # Safety
    /// A bridge has just returned `outcome` in this frame.
    pub unsafe fn result(&mut self, outcome: Outcome) -> Option<&mut Slot> {
        // SAFETY: by the contract.
        unsafe {
            if outcome == Outcome::IN_PLACE {
                return Some(self.own_slot());
            }
            [Outcome::results(1), Outcome::new_results(1)].contains(&outcome).then(|| &mut self.pushed(1)[0])
        }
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
        if thread.store_string(self.push(), message.as_bytes()) { Outcome(-3) } else { Outcome::NO_MEMORY }
    }
}
