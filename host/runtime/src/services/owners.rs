//! The runtimes that the calling thread owns.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use moonwire_plugin::abi::mw_runtime;

use crate::bridge::Dispatch;
use crate::bridge::reference::trim_kept;

/// Each with the dispatch table of its latest Lua state.
type Owned = Vec<(mw_runtime, Weak<Dispatch>)>;

thread_local! {
    /// It has no destructor, since `atexit` and other destructors may still use a runtime.
    static OWNED: ManuallyDrop<RefCell<Owned>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn with<R>(body: impl FnOnce(&mut Owned) -> R) -> R {
    OWNED.with(|owned| body(&mut owned.borrow_mut()))
}

pub fn add(dispatch: &Rc<Dispatch>) {
    remove(dispatch.realm.caller.runtime);
    with(|owned| owned.push((dispatch.realm.caller.runtime, Rc::downgrade(dispatch))));
}

pub fn remove(runtime: mw_runtime) {
    with(|owned| {
        owned.retain(|(id, _)| *id != runtime);
        // Nothing else would free an empty list.
        owned.shrink_to_fit();
    });
    trim_kept();
}

pub fn has_any() -> bool {
    with(|owned| !owned.is_empty())
}

pub fn has_had(runtime: mw_runtime) -> bool {
    with(|owned| owned.iter().any(|(id, _)| *id == runtime))
}

pub fn get(runtime: mw_runtime) -> Option<Rc<Dispatch>> {
    with(|owned| owned.iter().find(|(id, _)| *id == runtime)?.1.upgrade())
}

pub fn find(runtime: mw_runtime) -> Result<Rc<Dispatch>, String> {
    get(runtime).ok_or_else(|| "this is not the runtime's own thread, or its scripts are not running".to_owned())
}
