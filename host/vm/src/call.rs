//! The one protected call into Lua. It runs on the running coroutine, so that Lua's limit on nested C calls holds.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::rc::Rc;
use std::slice;

use mlua::{FromLuaMulti, Function, IntoLuaMulti, ffi};

use crate::frame::Thread;
use crate::slot::{Anchored, Slot};
use crate::stack::Height;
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
unsafe fn protected(
    thread: Thread,
    handler: *mut TValue,
    base: isize,
    results: c_int,
    on_error: ffi::lua_CFunction,
) -> (bool, *mut TValue) {
    // SAFETY: by the contract. The call may move the stack, so the slot is found anew.
    unsafe {
        (sys::mw_pcall(thread.0, handler, results, on_error) == ffi::LUA_OK, (*thread.0).stack.byte_offset(base).add(1))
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
                let (succeeded, first) = protected(thread, handler, base, ffi::LUA_MULTRET, sys::mw_traceback);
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

    /// Whether there is a function, and room on the stack for so many arguments or results.
    #[inline(always)]
    pub fn is_ready_for(&self, values: usize) -> bool {
        // SAFETY: the VM is open while there is a function.
        self.ready.get().is_some_and(|(hooks, _)| Thread(unsafe { hooks.as_ref().running }).has_room(2 + values))
    }

    /// Makes `count` calls under one protected call, and returns how many have succeeded. `push` pushes a call's
    /// arguments, and `read` gets the first of its `results` results. Neither may run Lua code. `failed` is as for
    /// [`Self::call_with_room`].
    #[inline(always)]
    pub fn call_each(
        &self,
        count: usize,
        (args, results): (usize, usize),
        push: impl FnMut(Thread) -> Result<(), Box<ScriptError>>,
        read: impl FnMut(*const Slot) -> Result<(), Box<ScriptError>>,
        failed: impl FnOnce(Thread, Height) -> Box<ScriptError>,
    ) -> (usize, Result<(), Box<ScriptError>>) {
        let Some((hooks, _)) = self.ready.get() else { return (0, Err(self.absence())) };
        // SAFETY: as in `call`. The room is that of the running frame, so no collection takes it back.
        unsafe {
            let thread = Thread(hooks.as_ref().running);
            if ffi::lua_checkstack(thread.0.cast(), (3 + args.max(results)) as c_int) == 0 {
                return (0, Err(ScriptError::no_memory()));
            }
            let (base, spare) = (thread.height(), &raw mut thread.push().0);
            let mut batch =
                Batch { callee: self, thread, above: thread.height(), left: count, failure: None, push, read };
            let step = batch.step_function();
            if count > 0
                && batch.start(thread.at(batch.above, 0))
                && sys::mw_pbatch(thread.0, spare, results as c_int, step, (&raw mut batch).cast()) != ffi::LUA_OK
            {
                batch.failure = Some(failed(thread, base));
            }
            thread.pop_to(base);
            (count - batch.left, batch.failure.map_or(Ok(()), Err))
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
        if !thread.reserve(2 + args.max(results)) {
            return Err(ScriptError::no_memory());
        }
        let fill = |slots: &mut [Slot]| {
            // A string's allocation may collect.
            slots.iter_mut().for_each(|slot| slot.0.tag = sys::NIL);
            let mut pusher = Pusher { thread, slots: slots[1..].iter_mut(), out_of_memory: false };
            pusher.push().set_anchored(function);
            push(&mut pusher);
            !pusher.out_of_memory
        };
        // SAFETY: there is room.
        unsafe {
            call_filled(thread, (args, results), fill, read, sys::mw_traceback, |thread, base| {
                ScriptError::from_slot(thread.at(base, 1))
            })
        }
    }

    /// The same for arguments that need no memory. `failed` finds the stack as an error leaves it in [`Thread::call`].
    ///
    /// # Safety
    /// It [`is_ready_for`](Self::is_ready_for) so many values, and `write` writes each slot.
    #[inline(always)]
    pub unsafe fn call_with_room<R>(
        &self,
        args: usize,
        results: usize,
        write: impl FnOnce(&mut [Slot]),
        read: impl FnOnce(&[Slot]) -> Result<R, Box<ScriptError>>,
        failed: impl FnOnce(Thread, Height) -> Box<ScriptError>,
    ) -> Result<R, Box<ScriptError>> {
        // SAFETY: by the contract.
        unsafe {
            let (hooks, function) = self.ready.get().unwrap_unchecked();
            let fill = |slots: &mut [Slot]| {
                slots.get_unchecked_mut(1).set_anchored(function);
                write(slots.get_unchecked_mut(2..));
                true
            };
            call_filled(Thread(hooks.as_ref().running), (args, results), fill, read, sys::mw_keeperror, failed)
        }
    }
}

/// `fill` gets a spare slot, the function's and those of the arguments, and returns false if memory is out.
///
/// # Safety
/// The thread is running in a C frame, with room for two slots more than the arguments or the results.
#[inline(always)]
unsafe fn call_filled<R>(
    thread: Thread,
    (args, results): (usize, usize),
    fill: impl FnOnce(&mut [Slot]) -> bool,
    read: impl FnOnce(&[Slot]) -> Result<R, Box<ScriptError>>,
    on_error: ffi::lua_CFunction,
    failed: impl FnOnce(Thread, Height) -> Box<ScriptError>,
) -> Result<R, Box<ScriptError>> {
    let state = thread.0;
    // SAFETY: by the contract. The top is put back before returning.
    unsafe {
        let handler = (*state).top;
        let base = handler.byte_offset_from((*state).stack);
        let outcome = match fill(thread.push_many(2 + args))
            .then(|| protected(thread, handler, base, results as c_int, on_error))
        {
            Some((true, first)) => read(slice::from_raw_parts(first.cast(), results)),
            Some((false, _)) => Err(failed(thread, Height(base))),
            None => Err(ScriptError::no_memory()),
        };
        (*state).top = (*state).stack.byte_offset(base);
        outcome
    }
}

/// What lasts between the calls of [`Callee::call_each`].
struct Batch<'a, P, R> {
    callee: &'a Callee,
    thread: Thread,
    /// Where each call's function goes, and its results come back.
    above: Height,
    left: usize,
    failure: Option<Box<ScriptError>>,
    push: P,
    read: R,
}

impl<P, R> Batch<'_, P, R>
where
    P: FnMut(Thread) -> Result<(), Box<ScriptError>>,
    R: FnMut(*const Slot) -> Result<(), Box<ScriptError>>,
{
    #[cold]
    #[inline(never)]
    fn stop(&mut self, error: Box<ScriptError>) -> bool {
        self.failure = Some(error);
        false
    }

    /// Puts the next call on the stack.
    ///
    /// # Safety
    /// `first` is the slot at `above`.
    #[inline(always)]
    unsafe fn start(&mut self, first: *mut Slot) -> bool {
        let thread = self.thread;
        let pushed = self.callee.function().and_then(|function| {
            // SAFETY: by the contract, and there is room.
            unsafe {
                (*first).set_anchored(function);
                (*thread.0).top = first.add(1).cast();
            }
            (self.push)(thread)
        });
        pushed.map_or_else(|error| self.stop(error), |()| true)
    }

    fn step_function(&self) -> unsafe extern "C" fn(*mut c_void, *mut TValue) -> bool {
        Self::step
    }

    /// Takes the results of a call, and starts the next if there is one.
    unsafe extern "C" fn step(batch: *mut c_void, first: *mut TValue) -> bool {
        // SAFETY: `mw_pbatch` passes what it was given, and the slot at `above`.
        unsafe {
            let batch = &mut *batch.cast::<Self>();
            if let Err(error) = (batch.read)(first.cast()) {
                return batch.stop(error);
            }
            batch.left -= 1;
            batch.left > 0 && batch.start(first.cast())
        }
    }
}
