//! The running thread's stack, for native code that builds values on it or calls back into Lua.

use std::ffi::c_int;
use std::ptr::NonNull;

use mlua::ffi;

use crate::frame::Thread;
use crate::slot::Slot;
use crate::sys::{self, Hooks};

/// Finds the thread that is running in one VM.
#[derive(Clone, Copy)]
pub struct Entrance(pub(crate) NonNull<Hooks>);

impl Entrance {
    /// # Safety
    /// The VM is open, and this is not a member hook.
    #[inline(always)]
    pub unsafe fn thread(self) -> Thread {
        // SAFETY: by the contract.
        Thread(unsafe { self.0.as_ref().running })
    }
}

/// A place on a stack, which stays the same when that moves.
#[derive(Clone, Copy)]
pub struct Height(pub(crate) isize);

impl Thread {
    #[inline(always)]
    pub(crate) fn has_room(self, count: usize) -> bool {
        // SAFETY: the thread is running.
        unsafe { (*self.0).top.wrapping_add(count) < (*self.0).stack_last }
    }

    /// Makes room to push `count` values, which may move the stack. Returns false if memory is out.
    #[inline(always)]
    #[must_use]
    pub fn reserve(self, count: usize) -> bool {
        // SAFETY: the thread is running in a C frame, and `lua_checkstack` raises nothing.
        unsafe {
            self.has_room(count)
                || c_int::try_from(count).is_ok_and(|count| ffi::lua_checkstack(self.0.cast(), count) != 0)
        }
    }

    /// The address of the running call's frame, and whether this was called in that call before.
    pub fn mark_frame(self) -> (usize, bool) {
        // SAFETY: the thread is running.
        unsafe { ((*self.0).frame.addr(), sys::mw_markframe(self.0) != 0) }
    }

    /// Where the last error under [`Self::call`] was raised.
    pub fn last_traceback(self) -> String {
        // SAFETY: the thread is running, and the registry holds the value.
        let traceback = unsafe { &*sys::mw_lasttraceback(self.0).cast::<Slot>() }.string();
        traceback.map(|text| String::from_utf8_lossy(text.bytes()).into_owned()).unwrap_or_default()
    }

    /// Where the next value will be pushed.
    #[inline(always)]
    pub fn height(self) -> Height {
        // SAFETY: the top is in the stack.
        Height(unsafe { (*self.0).top.byte_offset_from((*self.0).stack) })
    }

    /// Pushes slots that are not yet written.
    ///
    /// # Safety
    /// There is room, and each is written before anything else uses the VM.
    #[inline(always)]
    pub unsafe fn push_many<'a>(self, count: usize) -> &'a mut [Slot] {
        // SAFETY: by the contract. Lua has initialised its whole stack.
        unsafe {
            let first = (*self.0).top;
            (*self.0).top = first.add(count);
            std::slice::from_raw_parts_mut(first.cast(), count)
        }
    }

    /// Pops all that was pushed since.
    ///
    /// # Safety
    /// `height` is of this frame, and the stack is at least so high.
    #[inline(always)]
    pub unsafe fn pop_to(self, height: Height) {
        // SAFETY: by the contract.
        unsafe { (*self.0).top = (*self.0).stack.byte_offset(height.0) };
    }

    /// The `index`th value that was pushed since `height`.
    ///
    /// # Safety
    /// There is one, and the slot is not used after the stack may have moved.
    #[inline(always)]
    pub unsafe fn at<'a>(self, height: Height, index: usize) -> &'a mut Slot {
        // SAFETY: by the contract.
        unsafe { &mut *(*self.0).stack.byte_offset(height.0).add(index).cast() }
    }

    /// Makes a protected call, and returns whether it succeeded. Its results, or else its error as it was raised,
    /// take the place of the function.
    ///
    /// # Safety
    /// From `base` to the top lie a spare slot, a function and its arguments. There is room for the results.
    #[inline(always)]
    #[must_use]
    pub unsafe fn call(self, base: Height, results: usize) -> bool {
        // SAFETY: by the contract.
        unsafe { sys::mw_pcall(self.0, &mut self.at(base, 0).0, results as c_int, sys::mw_keeperror) == ffi::LUA_OK }
    }
}
