//! Prototypes, as script reload sees them.
//!
//! A closure whose prototype has a successor runs that successor's code from its next call on (`mw_forward`).
//! Upvalues are matched by a number for each declaration, which is the same in every version of the source.

use std::slice;

use mlua::{Function, Value};

use crate::slot::{Slot, Str};
use crate::state::Vm;
use crate::sys::{self, LClosure, Proto, Upvaldesc};

fn lua_closure(function: &Function) -> Option<*mut LClosure> {
    let closure = function.to_pointer().cast::<LClosure>().cast_mut();
    // SAFETY: a function that is not written in C is a live closure.
    (function.info().what != "C" && unsafe { (*closure).tag } | sys::COLLECTABLE == sys::LUA_CLOSURE).then_some(closure)
}

/// Where a closure keeps the pointer to its `index`th upvalue.
fn upvalue(closure: *mut LClosure, index: usize) -> *mut *mut std::ffi::c_void {
    closure.wrapping_add(1).cast::<*mut std::ffi::c_void>().wrapping_add(index)
}

/// A local variable, held by a Lua function that captures it and nothing else.
pub struct Variable {
    _capture: Function,
    closure: *mut LClosure,
}

impl Variable {
    /// `None` unless `capture` is a Lua function with one upvalue.
    pub fn new(capture: Function) -> Option<Self> {
        // SAFETY: `capture` keeps the closure alive.
        let closure = lua_closure(&capture).filter(|closure| unsafe { (**closure).upvalue_count } == 1)?;
        Some(Self { _capture: capture, closure })
    }
}

/// A prototype, kept alive by a closure of it. All of its methods take the VM that it belongs to.
#[derive(Clone)]
pub struct Body {
    function: Function,
    closure: *mut LClosure,
}

// The closure and its prototype live as long as `function` does, and only the VM's thread touches them.
impl Body {
    /// `None` for a C function.
    pub fn new(function: Function) -> Option<Self> {
        lua_closure(&function).map(|closure| Self { function, closure })
    }

    /// The closure. That of a child is a handle: it lives exactly as long as the prototype, and must not be called.
    pub fn function(&self) -> &Function {
        &self.function
    }

    fn proto(&self) -> *mut Proto {
        // SAFETY: the closure is alive.
        unsafe { (*self.closure).proto }
    }

    fn upvalues(&self) -> &[Upvaldesc] {
        // SAFETY: the prototype is alive, and has that many upvalues.
        unsafe {
            let count = (*self.proto()).upvalue_count as usize;
            if count == 0 { &[] } else { slice::from_raw_parts((*self.proto()).upvalues, count) }
        }
    }

    /// How many functions are written directly inside it.
    pub fn child_count(&self) -> usize {
        // SAFETY: the prototype is alive.
        unsafe { (*self.proto()).child_count as usize }
    }

    /// Makes the handle of the `index`th function inside it, in source order.
    pub fn child(&self, vm: &Vm, index: usize) -> mlua::Result<Self> {
        assert!(index < self.child_count(), "the prototype has no such child");
        // SAFETY: `mw_newhandle` takes a Lua function and the index of one of its children, and leaves the handle on top.
        let (_, function): (Value, Function) =
            unsafe { vm.lua().exec_raw((&self.function, index), |state| _ = sys::mw_newhandle(state))? };
        Ok(Self { closure: function.to_pointer().cast_mut().cast(), function })
    }

    /// Whether a closure has ever been made from it.
    pub fn was_used(&self) -> bool {
        // SAFETY: the prototype is alive.
        unsafe { (*self.proto()).used != 0 }
    }

    /// Numbers the declarations that it captures. `number` gets each one's name.
    pub fn declare(&self, mut number: impl FnMut(&[u8]) -> u32) {
        for index in 0..self.upvalues().len() {
            // SAFETY: the prototype is alive and has this upvalue. Compiled from text, it has its name.
            unsafe {
                let upvalue = (*self.proto()).upvalues.add(index);
                (*upvalue).local = number(Str::from_raw((*upvalue).name).bytes());
            }
        }
    }

    /// The numbers that [`Self::declare`] gave, by upvalue.
    pub fn declarations(&self) -> impl Iterator<Item = u32> {
        self.upvalues().iter().map(|upvalue| upvalue.local)
    }

    /// Makes `variable` the closure's `index`th upvalue.
    pub fn bind(&self, vm: &Vm, index: usize, variable: &Variable) {
        assert!(index < self.upvalues().len(), "the function has no such upvalue");
        // SAFETY: both closures are alive and have these upvalues, and the collector is told.
        unsafe {
            let shared = *upvalue(variable.closure, 0);
            *upvalue(self.closure, index) = shared;
            sys::mw_barrier(vm.main_thread(), self.closure.cast(), shared);
        }
    }

    /// The first upvalue of `successor` that is neither bound nor captured by this prototype's closures.
    fn lacks(&self, successor: &Self) -> Option<usize> {
        // SAFETY: the successor's closure is alive, and has a pointer for each upvalue.
        let is_bound = |index| unsafe { !(*upvalue(successor.closure, index)).is_null() };
        let mut needed = successor.declarations().enumerate();
        needed.position(|(index, local)| !is_bound(index) && self.declarations().all(|captured| captured != local))
    }

    /// Whether this prototype's closures can run `successor`. If not, the name of a variable that they lack.
    pub fn can_follow(&self, successor: &Self) -> Result<(), String> {
        let Some(index) = self.lacks(successor) else { return Ok(()) };
        // SAFETY: the prototype is alive. Compiled from text, it has its names.
        Err(String::from_utf8_lossy(unsafe { Str::from_raw(successor.upvalues()[index].name) }.bytes()).into_owned())
    }

    /// The handle that its closures are forwarded to.
    pub fn successor(&self, vm: &Vm) -> mlua::Result<Option<Self>> {
        // SAFETY: the prototype is alive, and keeps its successor alive until that is anchored in the frame.
        unsafe {
            let closure = (*self.proto()).successor;
            if closure.is_null() {
                return Ok(None);
            }
            let anchored = crate::Anchored { object: closure.cast(), tag: sys::LUA_CLOSURE };
            let push =
                |state: *mut mlua::ffi::lua_State| Slot::set_anchored(crate::Thread(state.cast()).push(), anchored);
            Ok(Some(Self { function: vm.lua().exec_raw((), push)?, closure }))
        }
    }

    /// Forwards its closures to `successor`, which they must be able to follow, or stops forwarding.
    pub fn set_successor(&self, vm: &Vm, successor: Option<&Self>) {
        assert!(successor.is_none_or(|successor| self.lacks(successor).is_none()), "the closures lack a variable");
        // SAFETY: both are alive, every upvalue has a source, and the collector is told.
        unsafe {
            (*self.proto()).successor = successor.map_or(std::ptr::null_mut(), |successor| successor.closure);
            if let Some(successor) = successor {
                sys::mw_barrier(vm.main_thread(), self.proto().cast(), successor.closure.cast());
            }
        }
    }

    /// Takes the line numbers of `twin`, which was compiled from the same tokens.
    pub fn copy_lines(&self, vm: &Vm, twin: &Self) -> mlua::Result<()> {
        // SAFETY: `mw_copylines` takes two Lua functions, and does nothing unless their code is equally long.
        unsafe { vm.lua().exec_raw((&self.function, &twin.function), |state| _ = sys::mw_copylines(state)) }
    }

    /// Adds `by` to its line numbers and to those of every function inside it.
    pub fn shift_lines(&self, by: i32) {
        let mut pending = vec![self.proto()];
        while let Some(proto) = pending.pop() {
            // SAFETY: the prototype keeps its children alive, and its arrays have these lengths.
            unsafe {
                (*proto).first_line += by;
                (*proto).last_line += by;
                for index in 0..(*proto).absolute_line_len as usize {
                    (*(*proto).absolute_lines.add(index)).line += by;
                }
                pending.extend((0..(*proto).child_count as usize).map(|index| *(*proto).children.add(index)));
            }
        }
    }

    /// Makes debug information call it a main chunk, as strict-globals libraries expect of top-level code.
    /// Its first line must be below 128.
    pub fn pose_as_main_chunk(&self) {
        // SAFETY: the prototype is alive, and has at least the line entry of its return.
        unsafe {
            let proto = &mut *self.proto();
            *proto.lines += proto.first_line as i8;
            (proto.first_line, proto.last_line) = (0, 0);
        }
    }
}
