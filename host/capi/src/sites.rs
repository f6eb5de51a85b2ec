//! Invoke sites, behind handles that can be checked without a lock or a search.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use moonwire_plugin::abi::*;
use runtime::ScriptError;
use runtime::raw::{DynamicSite, ForSignature};

use crate::errors::{Failure, MW_ERROR_INVALID, MW_ERROR_THREAD, Result, catch, guard, list, null, text};
use crate::handles;

/// A function of a Lua module with a signature, resolved once. It follows reloads and restarts. Never 0.
pub type mw_site = u64;

type Outcome = std::result::Result<(), Box<ScriptError>>;
type Call = unsafe extern "C" fn(&Held, *const mw_slot, *mut mw_slot) -> mw_status;
type Batch = unsafe fn(&Held, usize, *const mw_slot, *mut mw_slot, &mut usize) -> mw_status;

/// A site, with the bodies of `mw_site_call` and `mw_site_batch` for its form of signature.
struct Held {
    call: Call,
    batch: Batch,
    is_running: Cell<bool>,
    site: DynamicSite,
}

impl Held {
    #[inline(always)]
    fn run(&self, call: impl FnOnce(&DynamicSite) -> Outcome) -> mw_status {
        #[cold]
        extern "C" fn failed(error: Box<ScriptError>) -> mw_status {
            catch(|| Failure::from(*error).report())
        }
        let was_running = self.is_running.replace(true);
        let status = catch(|| call(&self.site).map_or_else(|error| failed(error), |()| MW_OK));
        self.is_running.set(was_running);
        status
    }

    unsafe extern "C" fn call<const ARITY: usize, const RESULT: u8>(
        &self,
        args: *const mw_slot,
        results: *mut mw_slot,
    ) -> mw_status {
        self.run(|site| site.call::<ARITY, RESULT>(args, results))
    }

    unsafe fn batch<const ARITY: usize, const RESULT: u8>(
        &self,
        count: usize,
        args: *const mw_slot,
        results: *mut mw_slot,
        done: &mut usize,
    ) -> mw_status {
        self.run(|site| site.batch::<ARITY, RESULT>(count, args, results, done))
    }
}

impl ForSignature for Held {
    type Code = (Call, Batch);

    fn code<const ARITY: usize, const RESULT: u8>() -> Self::Code {
        (Self::call::<ARITY, RESULT>, Self::batch::<ARITY, RESULT>)
    }
}

/// The low 16 bits of a handle are the index of its entry, and the rest count that entry's uses.
#[repr(align(128))]
struct Entry {
    /// 0 while it is free.
    handle: AtomicU64,
    thread: AtomicUsize,
    runtime: AtomicU64,
    /// In place, since each pointer that a call follows delays all the rest.
    held: UnsafeCell<MaybeUninit<Held>>,
}

// SAFETY: only the thread of a live handle touches `held`.
unsafe impl Sync for Entry {}

const CAPACITY: usize = 1 << 16;

/// Any handle is safe to look up. The system gives memory only to the part that is used.
static ENTRIES: [Entry; CAPACITY] = [const {
    Entry {
        handle: AtomicU64::new(0),
        thread: AtomicUsize::new(0),
        runtime: AtomicU64::new(0),
        held: UnsafeCell::new(MaybeUninit::zeroed()),
    }
}; CAPACITY];
/// How many entries have been used, and the last handle of each that is free again.
static FREE: Mutex<(usize, Vec<mw_site>)> = Mutex::new((0, Vec::new()));

/// No two running threads have the same.
#[inline(always)]
fn this_thread() -> usize {
    // The thread's own pointer. A thread-local of a shared library would cost a call.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    // SAFETY: the x86-64 ABI keeps the thread pointer there.
    unsafe {
        let pointer: usize;
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, pure, readonly, preserves_flags));
        pointer
    }
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    {
        thread_local!(static MARK: u8 = const { 0 });
        MARK.with(|mark| std::ptr::from_ref(mark).addr())
    }
}

/// The thread of an entry whose own has begun to end, since the next thread may get the same mark.
const ENDING: usize = 1;

struct ThreadEnd;

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        let own = used_entries().iter().filter(|entry| entry.thread.load(Relaxed) == this_thread());
        own.for_each(|entry| entry.thread.store(ENDING, Relaxed));
    }
}

thread_local!(static THREAD_END: ThreadEnd = const { ThreadEnd });

fn used_entries() -> &'static [Entry] {
    &ENTRIES[..FREE.lock().unwrap_or_else(PoisonError::into_inner).0]
}

#[inline(always)]
fn entry(site: mw_site) -> &'static Entry {
    &ENTRIES[site as usize % CAPACITY]
}

/// It lasts until this thread closes it, which it cannot do under a call.
#[inline(always)]
fn find<'a>(site: mw_site) -> Option<&'a Held> {
    let entry = entry(site);
    let is_ours = entry.handle.load(Acquire) == site && entry.thread.load(Relaxed) == this_thread();
    // SAFETY: an entry has a thread only while it has a site.
    is_ours.then(|| unsafe { (*entry.held.get()).assume_init_ref() })
}

/// The same for `atexit` and the destructors that run after [`ThreadEnd`]'s.
#[cold]
fn find_late<'a>(site: mw_site) -> Option<&'a Held> {
    let entry = entry(site);
    let is_ours = handles::is_own(entry.runtime.load(Relaxed)) && entry.handle.load(Acquire) == site;
    // SAFETY: an entry has a runtime only while it has a site, and only that runtime's thread changes it.
    is_ours.then(|| unsafe { (*entry.held.get()).assume_init_ref() })
}

#[cold]
fn unusable(site: mw_site) -> Failure {
    match entry(site).handle.load(Acquire) {
        _ if site == 0 => Failure::new(MW_ERROR_INVALID, "the site is null"),
        live if live == site => Failure::new(MW_ERROR_THREAD, "the site belongs to another thread"),
        _ => Failure::new(MW_ERROR_INVALID, "the site was closed, or its runtime destroyed"),
    }
}

fn add(runtime: mw_runtime, site: DynamicSite) -> Result<mw_site> {
    let (used, free) = &mut *FREE.lock().unwrap_or_else(PoisonError::into_inner);
    if free.is_empty() && *used < CAPACITY {
        free.push(*used as mw_site);
        *used += 1;
    }
    let last =
        free.pop().ok_or_else(|| Failure::new(MW_ERROR, "a process can have 65,536 sites at once; close some"))?;
    let (handle, (call, batch)) = (last + CAPACITY as mw_site, site.choose::<Held>());
    let entry = entry(handle);
    // SAFETY: no handle finds a free entry.
    unsafe { (*entry.held.get()).write(Held { call, batch, is_running: Cell::new(false), site }) };
    entry.thread.store(THREAD_END.try_with(|_| this_thread()).unwrap_or(ENDING), Relaxed);
    entry.runtime.store(runtime, Relaxed);
    entry.handle.store(handle, Release);
    Ok(handle)
}

/// # Safety
/// The entry is live and this thread's, and no call is using it.
unsafe fn close(entry: &Entry) {
    let (handle, held) = (entry.handle.swap(0, Release), (*entry.held.get()).assume_init_read());
    entry.thread.store(0, Relaxed);
    entry.runtime.store(0, Relaxed);
    FREE.lock().unwrap_or_else(PoisonError::into_inner).1.push(handle);
    drop(held);
}

/// # Safety
/// The runtime is this thread's, and no call into it is running.
pub(crate) unsafe fn close_all(runtime: mw_runtime) {
    used_entries().iter().filter(|entry| entry.runtime.load(Relaxed) == runtime).for_each(|entry| close(entry));
}

#[cold]
extern "C" fn refuse(site: mw_site) -> mw_status {
    catch(|| unusable(site).report())
}

#[cold]
#[inline(never)]
unsafe extern "C" fn call_late(site: mw_site, args: *const mw_slot, results: *mut mw_slot) -> mw_status {
    find_late(site).map_or_else(|| refuse(site), |held| (held.call)(held, args, results))
}

/// Resolves a function of a module, which is loaded if need be. `function` may be a path such as "Player.update". Of
/// `params` and `results` only the types are read. On failure `*site` is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_site_open(
    runtime: mw_runtime,
    module: *const c_char,
    function: *const c_char,
    params: *const mw_value,
    param_count: usize,
    results: *const mw_value,
    result_count: usize,
    site: *mut mw_site,
) -> mw_status {
    guard(|| {
        let site = site.as_mut().ok_or_else(|| null("site"))?;
        *site = 0;
        let (path, signature) = (
            [text(module, "module")?, text(function, "function")?],
            [list(params, param_count, "params")?, list(results, result_count, "results")?],
        );
        *site = add(runtime, DynamicSite::new(&*handles::find(runtime)?, path, signature)?)?;
        Ok(())
    })
}

/// Calls the function, with a slot for each parameter and for each result. Results are as those in an `mw_value`, and
/// are checked as a thunk's arguments are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_site_call(site: mw_site, args: *const mw_slot, results: *mut mw_slot) -> mw_status {
    find(site).map_or_else(|| call_late(site, args, results), |held| (held.call)(held, args, results))
}

/// Calls the function `count` times under one protected call, which is faster. `args` and `results` hold the slots of
/// each call in turn. It stops at the first error, and `done`, which may be null, gets the number that succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_site_batch(
    site: mw_site,
    count: usize,
    args: *const mw_slot,
    results: *mut mw_slot,
    done: *mut usize,
) -> mw_status {
    let mut succeeded = 0;
    let held = find(site).or_else(|| find_late(site));
    let status = held.map_or_else(|| refuse(site), |held| (held.batch)(held, count, args, results, &mut succeeded));
    done.as_mut().into_iter().for_each(|done| *done = succeeded);
    status
}

/// Frees a site, as destroying its runtime does. It fails under that site's own call.
#[unsafe(no_mangle)]
pub extern "C" fn mw_site_close(site: mw_site) -> mw_status {
    guard(|| {
        if find(site).or_else(|| find_late(site)).ok_or_else(|| unusable(site))?.is_running.get() {
            return Err(Failure::new(MW_ERROR, "a site cannot be closed under its own call"));
        }
        // SAFETY: just checked.
        unsafe { close(entry(site)) };
        Ok(())
    })
}
