//! The runtimes that the calling thread owns.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use moonwire_plugin::abi::mw_runtime;

use crate::bridge::Dispatch;

thread_local! {
    /// Each with the dispatch table of its latest Lua state.
    static OWNED: RefCell<Vec<(mw_runtime, Weak<Dispatch>)>> = const { RefCell::new(Vec::new()) };
}

/// A runtime may be dropped by another thread-local's destructor, after this list is gone.
fn with<R: Default>(body: impl FnOnce(&mut Vec<(mw_runtime, Weak<Dispatch>)>) -> R) -> R {
    OWNED.try_with(|owned| body(&mut owned.borrow_mut())).unwrap_or_default()
}

pub fn add(dispatch: &Rc<Dispatch>) {
    remove(dispatch.realm.caller.runtime);
    with(|owned| owned.push((dispatch.realm.caller.runtime, Rc::downgrade(dispatch))));
}

pub fn remove(runtime: mw_runtime) {
    with(|owned| owned.retain(|(id, _)| *id != runtime));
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
