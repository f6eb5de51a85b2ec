//! The memory that a plugin keeps across its versions, and the borrows of it and of objects.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{RwLock, RwLockWriteGuard};

use super::context::{Caller, Context};
use super::memory::Block;
use crate::model::{Described, Use};

/// Who is using an object or a state: that many readers, or one of the negative values.
#[derive(Clone, Default)]
pub struct Borrow(Cell<i32>);

impl Borrow {
    const WRITTEN: i32 = -1;
    const DESTROYED: i32 = -2;
    const CONSUMED: i32 = -3;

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

/// A module's state in one runtime, in one layout. Only [`Self::share`] and [`Self::address`] are for other threads.
pub struct State {
    memory: Block,
    /// Counts the owning thread's uses.
    pub borrow: Borrow,
    /// Whether other threads may be reading it, so that writing needs the lock.
    pub is_shared: Cell<bool>,
    /// Whether it has been neither migrated nor dropped.
    is_open: RwLock<bool>,
    /// Whether a hook has it, which may be joining the thread that waits.
    pub is_in_hook: AtomicBool,
}

// SAFETY: other threads touch only the lock, and the memory while they hold it. The plugin vouches for what is in that.
unsafe impl Send for State {}
// SAFETY: as above.
unsafe impl Sync for State {}

/// Why another thread cannot read a state.
pub enum Unshared {
    Closed,
    Busy,
}

impl State {
    /// A reader waits this long for a hook, and ten times as long for a call. The owning thread may be waiting for it.
    pub const PATIENCE: Duration = Duration::from_millis(500);

    /// One that is still to be filled.
    pub fn zeroed(ty: &Described) -> Result<Arc<Self>, String> {
        let memory = Block::new(ty.size, ty.align.max(1)).ok_or("there is no memory for its state")?;
        Ok(Arc::new(Self {
            memory,
            borrow: Borrow::default(),
            is_shared: Cell::new(false),
            is_open: RwLock::new(true),
            is_in_hook: AtomicBool::new(false),
        }))
    }

    pub fn address(state: Option<&Arc<Self>>) -> *mut c_void {
        state.map_or(ptr::null_mut(), |state| state.memory.start().cast())
    }

    /// Keeps other threads out, once they have left. The guard says whether the state is open.
    pub fn exclude(&self) -> RwLockWriteGuard<'_, bool> {
        self.is_open.write()
    }

    /// Runs `body` as a use on the owning thread, unless a running call conflicts.
    #[inline(always)]
    pub fn lend<R>(&self, usage: Use, body: impl FnOnce() -> R) -> Option<R> {
        self.borrow.allows(usage).then(|| {
            let _others = (usage != Use::Reads && self.is_shared.get()).then(|| self.exclude());
            self.borrow.acquire(usage);
            let outcome = body();
            self.borrow.release(usage);
            outcome
        })
    }

    /// Runs `body` on any thread while nothing writes the state.
    pub fn share<R>(&self, body: impl FnOnce() -> R) -> Result<R, Unshared> {
        thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
        // A reader that is already inside would otherwise queue behind a writer that waits for it.
        let lock = if IS_INSIDE.get() { RwLock::try_read_recursive_for } else { RwLock::try_read_for };
        let mut tries = (0..10).take_while(|tried| *tried == 0 || !self.is_in_hook.load(Ordering::Relaxed));
        let is_open = tries.find_map(|_| lock(&self.is_open, Self::PATIENCE)).ok_or(Unshared::Busy)?;
        let was_inside = IS_INSIDE.replace(true);
        let outcome = if *is_open { Ok(body()) } else { Err(Unshared::Closed) };
        IS_INSIDE.set(was_inside);
        outcome
    }

    /// Drops it as a `ty`, unless a call that has not returned is using it.
    pub fn close(self: &Arc<Self>, ty: &Described, caller: &Rc<Caller>) {
        if !self.borrow.allows(Use::Consumes) {
            return;
        }
        self.borrow.end(false);
        *self.exclude() = false;
        let context = Context::new(caller, Self::address(Some(self)), ptr::null_mut());
        // SAFETY: the memory holds a `ty`, which nothing can use from now on.
        if let Some(Err(error)) = ty.drop.map(|drop| unsafe { context.call_on(drop, self.memory.start()) }) {
            log::error!("dropping the state of {} failed: {error}", ty.module.name);
        }
    }
}
