//! Where other threads reach a runtime, by its number: its catalog, and its queue of work.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::{Receiver, Sender};
use moonwire_plugin::abi::{mw_host, mw_runtime};
use parking_lot::RwLock;

use super::catalog::Catalog;
use super::context::{Caller, Context};
use crate::model::Thunk;

static OPEN: RwLock<BTreeMap<mw_runtime, (Catalog, Sender<Work>)>> = RwLock::new(BTreeMap::new());

/// A thunk that is called exactly once.
pub struct Work {
    pub thunk: Thunk,
    pub data: *mut c_void,
    /// That of the call which it finishes.
    pub ticket: Option<u64>,
}

// SAFETY: whoever posts work vouches that the runtime's thread may use its data.
unsafe impl Send for Work {}

impl Work {
    pub fn run(self, caller: &Rc<Caller>) {
        // SAFETY: work takes no argument, and gives no result unless a call waits for it.
        if let Err(error) = unsafe { Context::bare(caller).with_data(self.data).call(self.thunk, &[], &mut []) } {
            log::error!("work that was posted failed: {error}");
        }
    }

    /// Lets it free its data.
    pub fn cancel(self, host: &'static mw_host) {
        self.run(&Caller::new(host, 0));
    }
}

/// The owning thread's end.
pub struct Port {
    pub caller: Rc<Caller>,
    pub catalog: Catalog,
    pub queue: Receiver<Work>,
}

impl Port {
    pub fn open(host: &'static mw_host) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let (runtime, catalog) = (NEXT.fetch_add(1, Ordering::Relaxed), Catalog::default());
        let (sender, queue) = crossbeam_channel::unbounded();
        OPEN.write().insert(runtime, (catalog.clone(), sender));
        Self { caller: Caller::new(host, runtime), catalog, queue }
    }

    /// Takes no more work, and cancels what is queued.
    pub fn close(&self) {
        OPEN.write().remove(&self.caller.runtime);
        self.queue.try_iter().for_each(|work| work.cancel(self.caller.host));
    }
}

pub fn catalog(runtime: mw_runtime) -> Option<Catalog> {
    OPEN.read().get(&runtime).map(|(catalog, _)| catalog.clone())
}

/// Gives the work back if the runtime has closed.
pub fn post(runtime: mw_runtime, work: Work) -> Result<(), Work> {
    match OPEN.read().get(&runtime) {
        Some((_, queue)) => queue.send(work).map_err(|refused| refused.0),
        None => Err(work),
    }
}
