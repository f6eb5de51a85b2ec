//! The one protected call into Lua. It runs on the running coroutine, so that Lua's limit on nested C calls holds.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::rc::Rc;
use std::slice;

use mlua::{FromLuaMulti, Function, IntoLuaMulti, ffi};

use crate::frame::Thread;
use crate::slot::{Anchored, Slot};
use crate::state::Vm;
use crate::sys::{self, Hooks, TValue};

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
    fn no_memory() -> Box<Self> {
        Box::new(Self::new("not enough memory"))
    }

    /// Reads what `mw_traceback` made.
    #[cold]
    fn from_slot(slot: &Slot) -> Box<Self> {
        let text = String::from_utf8_lossy(slot.string().map_or(b"error in error handling", |text| text.bytes()));
        Box::new(match text.rfind("\nstack traceback:") {
            Some(split) => Self { message: text[..split].to_owned(), traceback: text[split + 1..].to_owned() },
            None => Self::new(text),
        })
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

/// Returns whether the call succeeded, and the slot of its first result or of its error's message.
///
/// # Safety
/// At `handler`, `base` bytes into the stack of `thread`, lie a spare slot, a function and its arguments.
#[inline(always)]
unsafe fn protected(thread: Thread, handler: *mut TValue, base: isize, results: c_int) -> (bool, *mut TValue) {
    // SAFETY: by the contract. The call may move the stack, so the slot is found anew.
    unsafe {
        (
            sys::mw_pcall(thread.0, handler, results, sys::mw_traceback) == ffi::LUA_OK,
            (*thread.0).stack.byte_offset(base).add(1),
        )
    }
}

impl Vm {
    #[inline(always)]
    fn running(&self) -> Thread {
        // SAFETY: the hooks are part of the live state.
        Thread(unsafe { (*self.hooks).running })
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
                let handler = (*thread.0).top.sub(count as usize);
                let base = handler.byte_offset_from((*thread.0).stack);
                let (succeeded, first) = protected(thread, handler, base, ffi::LUA_MULTRET);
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
        failure.map_or_else(|| Ok(results?), |error| Err(*error))
    }
}

/// Fills the argument slots of [`Callee::call`].
pub struct Pusher<'a> {
    thread: Thread,
    slots: slice::IterMut<'a, Slot>,
    out_of_memory: bool,
}

impl Pusher<'_> {
    /// Lends the next slot, which holds `nil`.
    #[inline(always)]
    pub fn push(&mut self) -> &mut Slot {
        self.slots.next().expect("no more arguments than announced")
    }

    /// Has `fill` write each slot that is left.
    #[inline(always)]
    pub fn fill(&mut self, mut fill: impl FnMut(usize, &mut Slot)) {
        self.slots.by_ref().enumerate().for_each(|(index, slot)| fill(index, slot));
    }

    /// Puts a string into the next slot.
    #[inline]
    pub fn push_string(&mut self, bytes: &[u8]) {
        let thread = self.thread;
        self.out_of_memory |= !thread.store_string(self.push(), bytes);
    }
}

/// Holds a function that the host calls by writing the stack directly, or the reason why there is none.
/// It may be changed at any time, also during its own call.
pub struct Callee {
    /// All that a call reads, so that it follows few pointers and counts no references.
    ready: Cell<Option<(NonNull<Hooks>, Anchored)>>,
    held: RefCell<Result<(Function, Rc<Vm>), ScriptError>>,
}

impl Default for Callee {
    fn default() -> Self {
        Self { ready: Cell::new(None), held: RefCell::new(Err(ScriptError::new("there is no function to call"))) }
    }
}

impl Callee {
    /// Holds a function and keeps its VM open, or holds the error that calls will give.
    pub fn set(&self, function: Result<(Function, Rc<Vm>), ScriptError>) {
        let ready = function.and_then(|(function, vm)| {
            // SAFETY: `held` keeps it reachable until it is replaced, and during a call it is on the stack.
            let raw = unsafe { vm.anchored(&function) }?;
            Ok((NonNull::new(vm.hooks).zip(Some(raw)), (function, vm)))
        });
        self.ready.set(ready.as_ref().ok().and_then(|(ready, _)| *ready));
        drop(self.held.replace(ready.map(|(_, held)| held)));
    }

    #[cold]
    fn absence(&self) -> Box<ScriptError> {
        self.held.borrow().as_ref().err().cloned().map_or_else(ScriptError::no_memory, Box::new)
    }

    /// The function, until this is next set.
    #[inline(always)]
    pub fn function(&self) -> Result<Anchored, Box<ScriptError>> {
        self.ready.get().map(|(_, function)| function).ok_or_else(|| self.absence())
    }

    /// Makes `count` calls under one protected call, and counts those that have succeeded in `done`. `push` pushes a
    /// call's arguments, for which there is room, and `read` gets its results. Neither may run Lua code. `counts` says how
    /// many of each there are, and is a function so that they can be constants in each step.
    #[inline(always)]
    pub fn call_each(
        &self,
        (count, done): (usize, &mut usize),
        counts: impl Fn() -> (usize, usize),
        mut push: impl FnMut(Thread, usize) -> Result<(), Box<ScriptError>>,
        mut read: impl FnMut(&[Slot], usize) -> Result<(), Box<ScriptError>>,
    ) -> Result<(), Box<ScriptError>> {
        unsafe extern "C" fn trampoline<F: FnMut() -> bool>(step: *mut c_void) -> c_int {
            // SAFETY: it is the closure below.
            unsafe { (*step.cast::<F>())() }.into()
        }
        fn trampoline_of<F: FnMut() -> bool>(_: &F) -> unsafe extern "C" fn(*mut c_void) -> c_int {
            trampoline::<F>
        }
        let Some((hooks, _)) = self.ready.get() else { return Err(self.absence()) };
        // SAFETY: as in `call`. Each step finds the last results above the spare slot, and replaces them.
        unsafe {
            let thread = Thread(hooks.as_ref().running);
            thread.reserve(2).then_some(()).ok_or_else(ScriptError::no_memory)?;
            let (base, spare) = (thread.height(), &raw mut thread.push().0);
            let (above, wanted, mut started, mut failure) = (thread.height(), counts().1, 0, None);
            let mut next = move || {
                let (args, results) = counts();
                if started > 0 {
                    read(slice::from_raw_parts(thread.at(above, 0), results), started - 1)?;
                    *done = started;
                }
                if started == count {
                    return Ok(false);
                }
                thread.pop_to(above);
                thread.reserve(2 + args.max(results)).then_some(()).ok_or_else(ScriptError::no_memory)?;
                thread.push_many(1)[0].set_anchored(self.function()?);
                push(thread, started)?;
                started += 1;
                Ok(true)
            };
            let (failed, results) = (&mut failure, wanted as c_int);
            let mut step = move || next().map_err(|error| *failed = Some(error)).unwrap_or(false);
            if sys::mw_pbatch(thread.0, spare, results, trampoline_of(&step), (&raw mut step).cast()) != ffi::LUA_OK {
                failure = Some(ScriptError::from_slot(thread.at(above, 0)));
            }
            thread.pop_to(base);
            failure.map_or(Ok(()), Err)
        }
    }

    /// Calls the function with the `args` values that `push` pushes, and lends its first `results` results to `read`.
    /// Neither closure may use the VM. Errors are boxed, so that a result stays in registers.
    #[inline(always)]
    pub fn call<R>(
        &self,
        args: usize,
        results: usize,
        push: impl FnOnce(&mut Pusher),
        read: impl FnOnce(&[Slot]) -> Result<R, Box<ScriptError>>,
    ) -> Result<R, Box<ScriptError>> {
        let Some((hooks, function)) = self.ready.get() else { return Err(self.absence()) };
        // SAFETY: the VM is open, and one that is dropped during a call is never closed.
        let thread = Thread(unsafe { hooks.as_ref().running });
        let state = thread.0;
        let room = 2 + args.max(results);
        // SAFETY: the running thread is in a C frame, so the slots above its top are free, and room is made first.
        // The top is put back before returning.
        unsafe {
            let is_full = (*state).top.wrapping_add(room) >= (*state).stack_last;
            if is_full && ffi::lua_checkstack(state.cast(), room as c_int) == 0 {
                return Err(ScriptError::no_memory());
            }
            let handler = (*state).top;
            let base = handler.byte_offset_from((*state).stack);
            (*state).top = handler.add(2 + args);
            let slots = slice::from_raw_parts_mut(handler.cast::<Slot>(), 2 + args);
            slots.iter_mut().for_each(|slot| slot.0.tag = sys::NIL);
            slots[1].set_anchored(function);
            let mut pusher = Pusher { thread, slots: slots[2..].iter_mut(), out_of_memory: false };
            push(&mut pusher);
            let outcome = if pusher.out_of_memory {
                Err(ScriptError::no_memory())
            } else {
                match protected(thread, handler, base, results as c_int) {
                    (true, first) => read(slice::from_raw_parts(first.cast(), results)),
                    (false, message) => Err(ScriptError::from_slot(&*message.cast())),
                }
            };
            (*state).top = (*state).stack.byte_offset(base);
            outcome
        }
    }
}
