//! A runtime, as any thread may hold it.

use std::ffi::c_void;

use super::exchange::{Arguments, Error, Results, exchange};
use crate::abi::*;
use crate::form::Form;
use crate::marshal::{Param, Source};
use crate::thunk::guard;

/// The calling runtime. Take one as a parameter, and the host supplies it. It may be kept, and sent to other threads.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Host {
    pub(super) table: &'static mw_host,
    pub(super) runtime: mw_runtime,
}

impl Host {
    /// # Safety
    /// `table` is a host's.
    #[doc(hidden)]
    pub unsafe fn new(table: *const mw_host, runtime: mw_runtime) -> Self {
        // SAFETY: it lives as long as the process.
        Self { table: unsafe { &*table }, runtime }
    }

    /// Calls the running version of an icall, such as `"Body.step"` of `"geometry"`, or a function of a Lua module.
    /// Off the runtime's own thread, it must be a thread-safe icall.
    pub fn call<R: Results>(self, module: &str, name: &str, args: impl Arguments) -> Result<R, Error> {
        let [module, name] = [module, name].map(|text| mw_span { ptr: text.as_ptr().cast(), len: text.len() });
        // SAFETY: the host checks the thread and the types.
        unsafe {
            exchange(self.table, args, |args, results| {
                let (count, results) = (results.len(), results.as_mut_ptr());
                (self.table.icall)(self.runtime, module, name, args.as_ptr(), args.len(), results, count)
            })
        }
    }

    /// Has the runtime's next pump do `work` on the runtime's thread, in the order posted. If the runtime closes first,
    /// it is dropped. It reaches the state through [`Self::call`], because a swap may come between.
    pub fn post<F: FnOnce(Self) + Send + 'static>(self, work: F) {
        unsafe extern "C" fn run<F: FnOnce(Host)>(
            call: *const mw_call,
            _: *const mw_slot,
            _: *mut mw_slot,
        ) -> mw_status {
            // SAFETY: the host calls this once, with the data that was posted.
            unsafe {
                guard(call, || {
                    let work = Box::from_raw((*call).data.cast::<F>());
                    if (*call).runtime != 0 {
                        work(Host::new((*call).host, (*call).runtime));
                    }
                    MW_OK
                })
            }
        }
        // SAFETY: any thread may post, and the work is `Send`.
        unsafe { (self.table.post)(self.runtime, Some(run::<F>), Box::into_raw(Box::new(work)).cast::<c_void>()) };
    }
}

// SAFETY: it reads only the call.
unsafe impl Param for Host {
    const FORM: Form = Form::NONE;
    const SLOTS: usize = 0;
    type Held = Self;
    type Lent<'a> = Self;

    #[inline]
    unsafe fn hold(source: Source, _: *const mw_slot) -> Self {
        // SAFETY: the call is running.
        unsafe { Self::new((*source.call).host, (*source.call).runtime) }
    }

    #[inline]
    fn lend(held: &mut Self) -> Self {
        *held
    }
}
