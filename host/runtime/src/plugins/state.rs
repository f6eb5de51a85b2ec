//! The memory that a plugin keeps across its versions, and the borrows of it and of objects.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use super::host::{Context, Outbox};
use super::model::{Thunk, Type, Use};

/// Who is using an object or a state: that many readers, or one of the negative values.
#[derive(Default)]
pub struct Borrow(Cell<isize>);

impl Borrow {
    const WRITTEN: isize = -1;
    const DESTROYED: isize = -2;
    const CONSUMED: isize = -3;

    /// One that allows nothing, until it is reset.
    pub fn destroyed() -> Self {
        Self(Cell::new(Self::DESTROYED))
    }

    #[inline(always)]
    pub fn allows(&self, usage: Use) -> bool {
        if usage == Use::Reads { self.0.get() >= 0 } else { self.0.get() == 0 }
    }

    /// Starts a use that it [`allows`](Self::allows).
    #[inline(always)]
    pub fn acquire(&self, usage: Use) {
        self.0.set(if usage == Use::Reads { self.0.get() + 1 } else { Self::WRITTEN });
    }

    #[inline(always)]
    pub fn release(&self, usage: Use) {
        self.0.set(if usage == Use::Reads { self.0.get() - 1 } else { 0 });
    }

    #[inline(always)]
    pub fn reset(&self) {
        self.0.set(0);
    }

    pub fn end(&self, consumed: bool) {
        self.0.set(if consumed { Self::CONSUMED } else { Self::DESTROYED });
    }

    pub fn has_ended(&self) -> bool {
        self.0.get() <= Self::DESTROYED
    }

    /// Why it does not allow a use.
    pub fn refusal(&self) -> &'static str {
        match self.0.get() {
            Self::DESTROYED => "stale: it was closed or collected",
            Self::CONSUMED => "stale: an earlier call took it over",
            Self::WRITTEN => "in use: another argument or a running call is changing it",
            _ => "in use: another argument or a running call is reading it",
        }
    }
}

/// A module's state in one runtime.
pub struct State {
    memory: *mut u8,
    layout: Layout,
    pub borrow: Borrow,
    /// That of the newest version.
    pub drop: Cell<Option<Thunk>>,
    context: Context,
}

impl State {
    pub fn new(outbox: &Rc<Outbox>, ty: &Type, init: Option<Thunk>) -> Result<Rc<Self>, String> {
        let layout = Layout::from_size_align(ty.size.max(1), ty.align).map_err(|error| error.to_string())?;
        // SAFETY: the size is not zero.
        let memory = unsafe { alloc::alloc_zeroed(layout) };
        if memory.is_null() {
            return Err("there is no memory for its state".to_owned());
        }
        let context = Context::new(outbox, memory.cast(), ptr::null_mut());
        let state = Self { memory, layout, borrow: Borrow::default(), drop: Cell::new(None), context };
        if let Some(init) = init {
            // SAFETY: the memory is zeroed, and has the size and alignment of the state's type.
            unsafe { state.context.call_on(init, memory) }
                .map_err(|error| format!("its state could not be made: {error}"))?;
        }
        state.drop.set(ty.drop);
        Ok(Rc::new(state))
    }

    pub fn address(state: Option<&Rc<Self>>) -> *mut c_void {
        state.map_or(ptr::null_mut(), |state| state.memory.cast())
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: the memory holds the state if there is a `drop`, and every icall that could use it is gone.
        unsafe {
            if let Some(Err(error)) = self.drop.get().map(|drop| self.context.call_on(drop, self.memory)) {
                log::error!("dropping a plugin's state failed: {error}");
            }
            alloc::dealloc(self.memory, self.layout);
        }
    }
}
