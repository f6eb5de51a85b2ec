//! Creates and closes Lua states.

use std::any::Any;
use std::cell::OnceCell;
use std::ffi::CString;
use std::mem::{self, ManuallyDrop};
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::time::{Duration, Instant};

use mlua::ffi::{self, lua_State};
use mlua::{Function, IntoLua, LightUserData, Lua};

use crate::frame::{Gate, GateSlot, MemberHook};
use crate::pool::Pool;
use crate::slot::Anchored;
use crate::stack::Entrance;
use crate::sys::{self, Hooks};

/// A Lua state on its own pool.
struct Pooled {
    state: *mut lua_State,
    pool: *mut Pool,
}

impl Pooled {
    fn new() -> Self {
        let pool = Box::into_raw(Box::new(Pool::new(usize::MAX)));
        // SAFETY: the pool outlives the state: `drop` closes that first.
        let state = unsafe { ffi::lua_newstate(Pool::lua_alloc, pool.cast()) };
        assert!(!state.is_null(), "not enough memory for a Lua state");
        Self { state, pool }
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        // SAFETY: both were made in `new`, and nothing uses them after their owner.
        unsafe {
            ffi::lua_close(self.state);
            drop(Box::from_raw(self.pool));
        }
    }
}

/// Compiles `source` as text. Leaves the function on the stack, or pops and returns the compiler's message.
///
/// # Safety
/// `state` is a live state with a free slot.
unsafe fn load(state: *mut lua_State, source: &[u8], chunk_name: &str) -> Result<(), String> {
    let name = CString::new(chunk_name).unwrap_or_default();
    // SAFETY: by the contract. `lua_load` catches its own errors, and leaves a string for each.
    unsafe {
        let text = source.as_ptr().cast();
        if ffi::luaL_loadbufferx(state, text, source.len(), name.as_ptr(), c"t".as_ptr()) == ffi::LUA_OK {
            return Ok(());
        }
        let message = std::ffi::CStr::from_ptr(ffi::lua_tostring(state, -1)).to_string_lossy().into_owned();
        ffi::lua_pop(state, 1);
        Err(message)
    }
}

/// Asks Lua's compiler whether `source` is valid, on any thread and without touching a running VM.
pub fn check_syntax(source: &[u8], chunk_name: &str) -> Result<(), String> {
    let scratch = Pooled::new();
    // SAFETY: the state is fresh. Nothing in it is garbage before it closes, so it need not collect.
    unsafe {
        ffi::lua_gc(scratch.state, ffi::LUA_GCSTOP);
        load(scratch.state, source, chunk_name)
    }
}

/// A Lua state with the standard libraries. It belongs to the thread that made it.
pub struct Vm {
    pooled: ManuallyDrop<Pooled>,
    lua: *const Lua,
    pub(crate) hooks: *mut Hooks,
    /// It outlives the finalizers that closing runs.
    context: OnceCell<Rc<dyn Any>>,
}

impl Vm {
    /// Makes a state. Once its libraries are open, it may take `memory_limit` bytes from the system in all.
    pub fn new(memory_limit: Option<usize>) -> Rc<Self> {
        sys::assert_layouts();
        let pooled = Pooled::new();
        // SAFETY: the state is fresh and has no limit yet. mlua's handle lives until the state closes.
        let (lua, hooks) = unsafe {
            let lua = ptr::from_ref(Lua::get_or_init_from_ptr(pooled.state));
            ffi::luaL_openlibs(pooled.state);
            (*pooled.pool).set_limit(memory_limit.unwrap_or(usize::MAX));
            let hooks = &raw mut (*(*pooled.state.cast::<sys::State>()).global).hooks;
            (*hooks).pool = pooled.pool.cast();
            (lua, hooks)
        };
        Rc::new(Self { pooled: ManuallyDrop::new(pooled), lua, hooks, context: OnceCell::new() })
    }

    /// For set-up and for raw work on values. To run Lua code, metamethods included, use [`Self::call`].
    /// The handle must not be cloned, because a clone could outlive the state.
    pub fn lua(&self) -> &Lua {
        // SAFETY: it lives until the state closes.
        unsafe { &*self.lua }
    }

    pub(crate) fn main_thread(&self) -> *mut sys::State {
        self.pooled.state.cast()
    }

    /// The bytes that the state holds from the system.
    pub fn memory(&self) -> usize {
        // SAFETY: the pool is alive, and is in use only while Lua allocates.
        unsafe { (*self.pooled.pool).held() }
    }

    /// Whether Lua code is running.
    pub fn is_busy(&self) -> bool {
        // SAFETY: the state is alive.
        unsafe { sys::mw_isbusy(self.main_thread()) != 0 }
    }

    /// Whether a native function is running, beneath any Lua code. While Lua code runs, this walks the heap.
    pub fn is_in_native_call(&self) -> bool {
        // SAFETY: the state is alive.
        unsafe { sys::mw_isinicall(self.main_thread()) != 0 }
    }

    /// Collects garbage for about so long, and then holds the collector back, in the hope of another such call.
    pub fn collect_for(&self, budget: Duration) {
        let started = Instant::now();
        // SAFETY: the state is alive, and Lua protects the finalizers that it runs.
        unsafe {
            while sys::mw_collectstep((*self.hooks).running) != 0 && started.elapsed() < budget {}
            sys::mw_postponecollection((*self.hooks).running);
        }
    }

    /// For native code that is called with no thread.
    pub fn entrance(&self) -> Entrance {
        Entrance(NonNull::new(self.hooks).expect("the hooks are part of the state"))
    }

    /// Compiles `source` as text.
    pub fn load(&self, source: &[u8], chunk_name: &str) -> mlua::Result<Function> {
        let mut outcome = Ok(());
        // SAFETY: `exec_raw` gives a frame with free slots, and returns what is left on it.
        let function = unsafe { self.lua().exec_raw((), |state| outcome = load(state, source, chunk_name)) };
        outcome.map_err(|message| mlua::Error::SyntaxError { message, incomplete_input: false }).and(function)
    }

    /// The raw form of a string, a table or a function.
    ///
    /// # Safety
    /// `value` stays reachable while the result is used, and that is only with this VM.
    pub unsafe fn anchored(&self, value: impl IntoLua) -> mlua::Result<Anchored> {
        let mut raw = Anchored { object: ptr::null_mut(), tag: sys::NIL };
        // SAFETY: the value is the top of the frame that `exec_raw` makes.
        unsafe {
            self.lua().exec_raw::<()>(value, |state| {
                let value = (*state.cast::<sys::State>()).top.sub(1);
                raw = Anchored { object: (*value).payload.object, tag: (*value).tag };
            })?;
        }
        Ok(raw)
    }

    /// Installs the interpreter's member hooks, once, before any native value is made.
    /// The VM keeps `owner` until it has closed, and the hooks get its `context`.
    pub fn install_hooks<O: Any, C>(
        &self,
        owner: Rc<O>,
        context: fn(&O) -> &C,
        get: MemberHook<C>,
        set: MemberHook<C>,
    ) {
        let address = ptr::from_ref(context(&owner));
        assert!(self.context.set(owner).is_ok(), "hooks are installed once");
        // SAFETY: the hooks are part of the live state, and take a context of this type.
        unsafe {
            (*self.hooks).get = get as _;
            (*self.hooks).set = set as _;
            (*self.hooks).context = address.cast();
        }
    }

    /// Makes a Lua function that calls `gate`, or whichever gate is put in its slot later.
    ///
    /// # Safety
    /// `gate` outlives every call that starts while it is in the slot.
    pub unsafe fn native_function(&self, gate: *const Gate) -> mlua::Result<(Function, GateSlot)> {
        let gate = LightUserData(gate.cast_mut().cast());
        // SAFETY: `mw_icall` expects this one upvalue, and the function is a closure, which never moves.
        unsafe {
            let function: Function =
                self.lua().exec_raw(gate, |state| ffi::lua_pushcclosure(state, sys::mw_icall, 1))?;
            let closure = function.to_pointer().cast::<sys::CClosure>().cast_mut();
            Ok((function, GateSlot(NonNull::from(&mut (*closure).upvalue.payload).cast())))
        }
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // The engine may let go of its runtime within a call from Lua. The state then has to outlive that call.
        if self.is_busy() {
            mem::forget(self.context.take());
        } else {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.pooled) };
        }
    }
}
