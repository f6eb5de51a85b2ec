//! The one protected call into Lua. It runs on the running coroutine, so that Lua's limit on nested C calls holds.

use std::ffi::c_int;
use std::rc::Rc;
use std::slice;

use mlua::{FromLuaMulti, Function, IntoLuaMulti, ffi};

use crate::frame::Thread;
use crate::slot::{Anchored, Slot};
use crate::state::Vm;
use crate::sys::{self, TValue};

/// An error that Lua code raised.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ScriptError {
    /// The error value, as `tostring` shows it.
    pub message: String,
    /// The Lua stack where it was raised. Empty if no Lua code was running.
    pub traceback: String,
}

impl ScriptError {
    /// An error with no traceback.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), traceback: String::new() }
    }

    #[cold]
    fn no_memory() -> Self {
        Self::new("not enough memory")
    }

    /// Reads what `mw_traceback` made.
    #[cold]
    fn from_slot(slot: &Slot) -> Self {
        let text = String::from_utf8_lossy(slot.string().map_or(b"error in error handling", |text| text.bytes()));
        match text.rfind("\nstack traceback:") {
            Some(split) => Self { message: text[..split].to_owned(), traceback: text[split + 1..].to_owned() },
            None => Self::new(text),
        }
    }
}

impl From<mlua::Error> for ScriptError {
    fn from(error: mlua::Error) -> Self {
        match error {
            mlua::Error::SyntaxError { message, .. } | mlua::Error::MemoryError(message) => Self::new(message),
            other => Self::new(other.to_string()),
        }
    }
}

impl Vm {
    #[inline(always)]
    fn running(&self) -> Thread {
        // SAFETY: the hooks are part of the live state.
        Thread(unsafe { (*self.hooks).running })
    }

    /// Returns the slot of the first result, or of the error's message.
    ///
    /// # Safety
    /// `base` bytes into the stack of `thread` lie a spare slot, a function and its arguments.
    #[inline(always)]
    unsafe fn protected(&self, thread: Thread, base: isize, results: c_int) -> (bool, *mut TValue) {
        // SAFETY: by the contract. The call may move the stack, so the slot is found anew.
        unsafe {
            let status = sys::mw_pcall(thread.0, (*thread.0).stack.byte_offset(base), results);
            (status == ffi::LUA_OK, (*thread.0).stack.byte_offset(base).add(1))
        }
    }

    /// Calls `function` with mlua's values.
    pub fn call<R: FromLuaMulti>(&self, function: &Function, args: impl IntoLuaMulti) -> Result<R, ScriptError> {
        let mut failure = None;
        let run = |state: *mut ffi::lua_State| {
            let thread = self.running();
            let running = thread.0.cast();
            // SAFETY: mlua has put a spare slot, the function and its arguments on `state`, alone in a frame.
            // They move to the running thread and the results move back, each time after room has been made.
            unsafe {
                let count = ffi::lua_gettop(state);
                if ffi::lua_checkstack(running, count) == 0 {
                    failure = Some(ScriptError::no_memory());
                    return;
                }
                ffi::lua_xmove(state, running, count);
                let base = (*thread.0).top.sub(count as usize).byte_offset_from((*thread.0).stack);
                let (succeeded, first) = self.protected(thread, base, ffi::LUA_MULTRET);
                let results = (*thread.0).top.offset_from(first) as c_int;
                if !succeeded {
                    failure = Some(ScriptError::from_slot(&*first.cast()));
                } else if ffi::lua_checkstack(state, results) == 0 {
                    failure = Some(ScriptError::no_memory());
                } else {
                    ffi::lua_remove(running, -results - 1);
                    return ffi::lua_xmove(running, state, results);
                }
                (*thread.0).top = (*thread.0).stack.byte_offset(base);
            }
        };
        // SAFETY: `run` raises no error, and leaves only the results.
        let results = unsafe { self.lua().exec_raw((mlua::Nil, function, args), run) };
        failure.map_or_else(|| Ok(results?), Err)
    }
}

/// Pushes the arguments of [`Pinned::call`].
pub struct Pusher {
    thread: Thread,
    room: usize,
    out_of_memory: bool,
}

impl Pusher {
    /// Pushes `nil`, and lends its slot.
    #[inline(always)]
    pub fn push(&mut self) -> &mut Slot {
        self.room = self.room.checked_sub(1).expect("no more arguments than announced");
        // SAFETY: `call` made room for the announced arguments.
        unsafe { self.thread.push() }
    }

    /// Pushes a string.
    #[inline]
    pub fn push_string(&mut self, bytes: &[u8]) {
        let thread = self.thread;
        self.out_of_memory |= !thread.store_string(self.push(), bytes);
    }
}

/// A function that the host calls by writing the stack directly. It keeps its VM open.
pub struct Pinned {
    function: Anchored,
    _anchor: Function,
    vm: Rc<Vm>,
}

impl Pinned {
    /// Pins a function of `vm`.
    pub fn new(vm: &Rc<Vm>, function: Function) -> mlua::Result<Self> {
        // SAFETY: `_anchor` keeps it reachable.
        Ok(Self { function: unsafe { vm.anchored(&function) }?, _anchor: function, vm: vm.clone() })
    }

    /// Calls the function with the `args` values that `push` pushes, and lends its first `results` results to `read`.
    /// Neither closure may use the VM.
    #[inline(always)]
    pub fn call<R>(
        &self,
        args: usize,
        results: usize,
        push: impl FnOnce(&mut Pusher),
        read: impl FnOnce(&[Slot]) -> Result<R, ScriptError>,
    ) -> Result<R, ScriptError> {
        let thread = self.vm.running();
        let state = thread.0;
        let room = 2 + args.max(results);
        // SAFETY: the running thread is in a C frame, so the slots above its top are free, and room is made first.
        // The top is put back before returning.
        unsafe {
            let free = (*state).stack_last.offset_from((*state).top);
            if free <= room as isize && ffi::lua_checkstack(state.cast(), room as c_int) == 0 {
                return Err(ScriptError::no_memory());
            }
            let base = (*state).top.byte_offset_from((*state).stack);
            thread.push();
            thread.push().set_anchored(self.function);
            let mut pusher = Pusher { thread, room: args, out_of_memory: false };
            push(&mut pusher);
            let outcome = if pusher.out_of_memory {
                Err(ScriptError::no_memory())
            } else {
                match self.vm.protected(thread, base, results as c_int) {
                    (true, first) => read(slice::from_raw_parts(first.cast(), results)),
                    (false, message) => Err(ScriptError::from_slot(&*message.cast())),
                }
            };
            (*state).top = (*state).stack.byte_offset(base);
            outcome
        }
    }
}
