//! Finds a runtime by its number, on its own thread.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use moonwire_plugin::abi::{MW_ERROR, mw_runtime};
use runtime::Runtime;

use crate::errors::{Failure, MW_ERROR_INVALID, MW_ERROR_THREAD, Result};

thread_local! {
    /// With no destructor: at a thread's exit the engine's callbacks may be gone, and a C++ static may still destroy its runtime.
    static OWNED: ManuallyDrop<RefCell<BTreeMap<mw_runtime, Rc<Runtime>>>> = const { ManuallyDrop::new(RefCell::new(BTreeMap::new())) };
}

pub fn add(runtime: Runtime) -> mw_runtime {
    let id = runtime.id();
    OWNED.with(|owned| owned.borrow_mut().insert(id, Rc::new(runtime)));
    id
}

pub fn remove(id: mw_runtime) {
    let removed = OWNED.with(|owned| {
        let mut owned = owned.borrow_mut();
        // An empty map keeps a node, which nothing would free.
        (owned.remove(&id), owned.is_empty().then(|| std::mem::take(&mut *owned)))
    });
    drop(removed);
}

pub fn is_own(id: mw_runtime) -> bool {
    OWNED.with(|owned| owned.borrow().contains_key(&id))
}

pub fn stale(id: mw_runtime) -> Failure {
    Failure::new(
        MW_ERROR_INVALID,
        if id == 0 { "the runtime is null" } else { "the runtime was destroyed, or never created" },
    )
}

pub fn find(id: mw_runtime) -> Result<Rc<Runtime>> {
    OWNED.with(|owned| owned.borrow().get(&id).cloned()).ok_or_else(|| match runtime::raw::is_open(id) {
        true => {
            Failure::new(MW_ERROR_THREAD, "the runtime belongs to another thread, or is being created or destroyed")
        }
        false => stale(id),
    })
}

/// Fails if a function of the API, or Lua code, is running in the runtime, or an object is borrowed.
pub fn expect_idle(id: mw_runtime) -> Result {
    let runtime = find(id)?;
    let is_idle = Rc::strong_count(&runtime) == 2 && !runtime::raw::is_busy(&runtime);
    is_idle.then_some(()).ok_or_else(|| {
        Failure::new(MW_ERROR, "a runtime cannot be destroyed under a call into it, or while an object is borrowed")
    })
}
