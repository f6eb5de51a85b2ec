//! Invoke sites, behind handles that can be checked without a lock or a search.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_char;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use moonwire_plugin::abi::*;
use runtime::ScriptError;
use runtime::raw::{DynamicSite, ForSignature};

use crate::errors::{Failure, MW_ERROR_INVALID, MW_ERROR_THREAD, Result, catch, guard, list, null, text};
use crate::handles;

/// A function of a Lua module with a signature, resolved once. It follows reloads and restarts. Never 0.
pub type mw_site = u64;

/// The low half of a handle is the index of its entry, and the high half counts that entry's uses.
#[derive(Default)]
#[repr(align(128))]
struct Entry {
    /// 0 while it is free.
    handle: AtomicU64,
    thread: AtomicUsize,
    runtime: AtomicU64,
    /// Only the thread of a live handle touches these two.
    site: UnsafeCell<Option<(Code, DynamicSite)>>,
    running: Cell<usize>,
}

/// The bodies of `mw_site_call` and `mw_site_batch` for one form of signature.
#[derive(Clone, Copy)]
struct Code {
    call: unsafe extern "C" fn(&Entry, *const mw_slot, *mut mw_slot) -> mw_status,
    batch: unsafe fn(&Entry, usize, *const mw_slot, *mut mw_slot, &mut usize) -> mw_status,
}

impl ForSignature for Code {
    type Code = Self;

    fn code<const ARITY: usize, const RESULT: u8>() -> Self {
        unsafe extern "C" fn call<const ARITY: usize, const RESULT: u8>(
            entry: &Entry,
            args: *const mw_slot,
            results: *mut mw_slot,
        ) -> mw_status {
            entry.run(|site| site.call::<ARITY, RESULT>(args, results))
        }
        Self {
            call: call::<ARITY, RESULT>,
            // SAFETY: these are the constants that the site chose, and the header asks for the slots.
            batch: |entry, count, args, results, done| unsafe {
                entry.run(|site| site.batch::<ARITY, RESULT>(count, args, results, done))
            },
        }
    }
}

impl Entry {
    /// # Safety
    /// [`find`] gave it, so it is this thread's and holds a site.
    #[inline(always)]
    unsafe fn held(&self) -> &(Code, DynamicSite) {
        (*self.site.get()).as_ref().unwrap_unchecked()
    }

    /// # Safety
    /// As [`Self::held`].
    #[inline(always)]
    unsafe fn run(&self, call: impl FnOnce(&DynamicSite) -> std::result::Result<(), Box<ScriptError>>) -> mw_status {
        #[cold]
        #[expect(clippy::boxed_local, reason = "unboxing is kept off the hot path")]
        fn failed(error: Box<ScriptError>) -> mw_status {
            Failure::from(*error).report()
        }
        self.running.update(|running| running + 1);
        let status = catch(|| call(&self.held().1).map_or_else(failed, |()| MW_OK));
        self.running.update(|running| running - 1);
        status
    }
}

const PAGE: usize = 256;

/// Pages of entries, which are reused and never freed, so that any handle is safe to look up.
static PAGES: [AtomicPtr<[Entry; PAGE]>; 4096] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 4096];
/// How many entries there are, and the last handle of each free one.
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

#[inline(always)]
fn entry(index: usize) -> Option<&'static Entry> {
    // SAFETY: a page is whole before it is stored, and never freed.
    unsafe { PAGES.get(index / PAGE)?.load(Acquire).as_ref() }.map(|page| &page[index % PAGE])
}

#[inline(always)]
fn find(site: mw_site) -> Option<&'static Entry> {
    entry(site as u32 as usize)
        .filter(|entry| entry.handle.load(Acquire) == site && entry.thread.load(Relaxed) == this_thread())
}

#[cold]
fn unusable(site: mw_site) -> Failure {
    match entry(site as u32 as usize) {
        _ if site == 0 => Failure::new(MW_ERROR_INVALID, "the site is null"),
        Some(entry) if entry.handle.load(Acquire) == site => {
            Failure::new(MW_ERROR_THREAD, "the site belongs to another thread")
        }
        _ => Failure::new(MW_ERROR_INVALID, "the site was closed, or its runtime destroyed"),
    }
}

fn add(runtime: mw_runtime, site: DynamicSite) -> Result<mw_site> {
    let (count, free) = &mut *FREE.lock().unwrap_or_else(PoisonError::into_inner);
    if free.is_empty() {
        let page =
            PAGES.get(*count / PAGE).ok_or_else(|| Failure::new(MW_ERROR, "a process can have 1,048,576 sites"))?;
        page.store(Box::into_raw(Box::new(std::array::from_fn(|_| Entry::default()))), Release);
        free.extend((*count..*count + PAGE).rev().map(|index| index as mw_site));
        *count += PAGE;
    }
    let last = free.pop().unwrap_or_default();
    let handle = last.checked_add(1 << 32).unwrap_or(last as u32 as mw_site | 1 << 32);
    let entry = entry(handle as u32 as usize).expect("a free entry is in a page");
    // SAFETY: no handle finds a free entry.
    unsafe { *entry.site.get() = Some((site.choose::<Code>(), site)) };
    entry.thread.store(this_thread(), Relaxed);
    entry.runtime.store(runtime, Relaxed);
    entry.handle.store(handle, Release);
    Ok(handle)
}

fn close(entry: &Entry) {
    // SAFETY: the entry is this thread's, and no call borrows its site.
    let (handle, site) = (entry.handle.swap(0, Release), unsafe { (*entry.site.get()).take() });
    entry.thread.store(0, Relaxed);
    entry.runtime.store(0, Relaxed);
    FREE.lock().unwrap_or_else(PoisonError::into_inner).1.push(handle);
    drop(site);
}

/// The runtime is this thread's, and no call into it is running.
pub(crate) fn close_all(runtime: mw_runtime) {
    (0..).map_while(entry).filter(|entry| entry.runtime.load(Relaxed) == runtime).for_each(close);
}

#[cold]
extern "C" fn refuse(site: mw_site) -> mw_status {
    catch(|| unusable(site).report())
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
    find(site).map_or_else(|| refuse(site), |entry| (entry.held().0.call)(entry, args, results))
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
    let status = find(site)
        .map_or_else(|| refuse(site), |entry| (entry.held().0.batch)(entry, count, args, results, &mut succeeded));
    done.as_mut().into_iter().for_each(|done| *done = succeeded);
    status
}

/// Frees a site, as destroying its runtime does. It fails under that site's own call.
#[unsafe(no_mangle)]
pub extern "C" fn mw_site_close(site: mw_site) -> mw_status {
    guard(|| {
        let entry = find(site).ok_or_else(|| unusable(site))?;
        (entry.running.get() == 0)
            .then(|| close(entry))
            .ok_or_else(|| Failure::new(MW_ERROR, "a site cannot be closed under its own call"))
    })
}
