//! Lets the host take containers and enums apart, and put them together from migrated parts.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::mem::{self, ManuallyDrop};
use std::sync::{Mutex, PoisonError, RwLock};
use std::{ptr, slice};

use crate::abi::*;
use crate::marshal::{Reply, Return};
use crate::thunk::guard;

/// The parts that a new instance is made of, in order.
pub struct Parts<'a>(slice::Iter<'a, *mut u8>);

impl Parts<'_> {
    /// Moves the next one out.
    ///
    /// # Safety
    /// It is a `T`.
    pub unsafe fn take<T>(&mut self) -> Option<T> {
        // SAFETY: by the contract; the host does not use it again.
        self.0.next().map(|part| unsafe { part.cast::<T>().read() })
    }

    /// As [`Self::take`], for a part that must be there.
    ///
    /// # Safety
    /// It is a `T`.
    pub unsafe fn one<T>(&mut self) -> T {
        // SAFETY: by the contract.
        unsafe { self.take() }.expect("the host gives every part")
    }
}

/// A type that is described with `open` and `assemble`.
///
/// # Safety
/// The parts are those of its description, in that order.
pub unsafe trait Composite: Sized {
    /// Lists where each part is, and returns the variant.
    fn open(&mut self, parts: &mut Vec<*const u8>) -> &'static str;

    /// # Safety
    /// `to` has room, and the parts are those of such an instance.
    unsafe fn assemble(to: *mut Self, variant: &[u8], parts: &mut Parts);

    /// Frees what it holds besides its parts.
    ///
    /// # Safety
    /// It is not used again.
    unsafe fn release(_this: *mut Self) {}
}

/// The `open`, `assemble` and `release` of a type.
pub fn composite<T: Composite>() -> [mw_thunk; 3] {
    unsafe extern "C" fn open<T: Composite>(
        call: *const mw_call,
        args: *const mw_slot,
        results: *mut mw_slot,
    ) -> mw_status {
        // SAFETY: the host passes an instance that nothing else is using, and two results.
        unsafe {
            guard(call, || {
                let (mut parts, mut reply) = (Vec::new(), Reply::new(call, results, false));
                (*(*args).p.cast::<T>()).open(&mut parts).give(&mut reply);
                reply.items(&parts, true)
            })
        }
    }

    unsafe extern "C" fn assemble<T: Composite>(
        call: *const mw_call,
        args: *const mw_slot,
        to: *mut mw_slot,
    ) -> mw_status {
        // SAFETY: the host passes what `open` gives, and memory for the instance.
        unsafe {
            guard(call, || {
                let (variant, parts) = ((*args).text, (*args.add(1)).items);
                let parts = &mut Parts(slice::from_raw_parts(parts.ptr.cast(), parts.len).iter());
                T::assemble((*to).p.cast(), slice::from_raw_parts(variant.ptr.cast(), variant.len), parts);
                MW_OK
            })
        }
    }

    unsafe extern "C" fn release<T: Composite>(_: *const mw_call, args: *const mw_slot, _: *mut mw_slot) -> mw_status {
        // SAFETY: the host passes an instance whose parts it has moved or dropped.
        unsafe { T::release((*args).p.cast()) };
        MW_OK
    }

    [Some(open::<T>), Some(assemble::<T>), Some(release::<T>)]
}

fn address<T>(part: &mut T) -> *const u8 {
    ptr::from_mut(part).cast_const().cast()
}

fn key<T>(part: &T) -> *const u8 {
    ptr::from_ref(part).cast()
}

macro_rules! composites {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $open:expr, |$to:ident, $parts:ident| $assemble:expr, $release:expr;)*) => {$(
        // SAFETY: it lists the parts of each item in the order of the type's parameters, and takes them so.
        unsafe impl<$($generics)*> Composite for $type {
            fn open(&mut self, parts: &mut Vec<*const u8>) -> &'static str {
                let $this = self;
                parts.extend($open);
                ""
            }

            unsafe fn assemble($to: *mut Self, _: &[u8], $parts: &mut Parts) {
                // SAFETY: by the contract.
                unsafe { $assemble }
            }

            unsafe fn release($this: *mut Self) {
                // SAFETY: by the contract, and no part is dropped.
                unsafe { $release($this) }
            }
        }
    )*};
}

unsafe fn inline<T>(_: *mut T) {}

unsafe fn forget_items<T: IntoIterator>(this: *mut T) {
    // SAFETY: it is not used again.
    unsafe { this.read() }.into_iter().for_each(mem::forget);
}

unsafe fn unbox<T>(this: *mut Box<T>) {
    // SAFETY: it is not used again, and `ManuallyDrop` changes no layout.
    drop(unsafe { this.cast::<Box<ManuallyDrop<T>>>().read() });
}

/// Starts from an empty one, so that there is one even if comparing keys panics.
unsafe fn fill<T, C: Default + Extend<T>>(to: *mut C, next: impl FnMut() -> Option<T>) {
    // SAFETY: there is room.
    unsafe {
        to.write(C::default());
        (*to).extend(std::iter::from_fn(next));
    }
}

unsafe fn collect<T, C: FromIterator<T>>(to: *mut C, parts: &mut Parts) {
    // SAFETY: there is room, and the parts are items.
    unsafe { to.write((0..parts.0.len()).map(|_| parts.one()).collect()) }
}

composites! {
    [T] Vec<T>: |it| it.iter_mut().map(address), |to, parts| collect::<T, _>(to, parts), forget_items;
    [T] VecDeque<T>: |it| it.iter_mut().map(address), |to, parts| collect::<T, _>(to, parts), forget_items;
    [T] LinkedList<T>: |it| it.iter_mut().map(address), |to, parts| collect::<T, _>(to, parts), forget_items;
    [T] Box<[T]>: |it| it.iter_mut().map(address), |to, parts| collect::<T, _>(to, parts), forget_items;
    [K: Eq + Hash, V, S: BuildHasher + Default] HashMap<K, V, S>: |it| it.iter_mut().flat_map(|(name, value)| [key(name), address(value)]),
        |to, parts| fill(to, || Some((parts.take::<K>()?, parts.one::<V>()))), forget_items;
    [K: Ord, V] BTreeMap<K, V>: |it| it.iter_mut().flat_map(|(name, value)| [key(name), address(value)]),
        |to, parts| fill(to, || Some((parts.take::<K>()?, parts.one::<V>()))), forget_items;
    [T: Eq + Hash, S: BuildHasher + Default] HashSet<T, S>: |it| it.iter().map(key), |to, parts| fill(to, || parts.take::<T>()), forget_items;
    [T: Ord] BTreeSet<T>: |it| it.iter().map(key), |to, parts| fill(to, || parts.take::<T>()), forget_items;
    [T: Ord] BinaryHeap<T>: |it| it.iter().map(key), |to, parts| fill(to, || parts.take::<T>()), forget_items;
    [T, const N: usize] [T; N]: |it| it.iter_mut().map(address),
        |to, parts| (0..N).for_each(|index| to.cast::<T>().add(index).write(parts.one())), inline;
    [T] Option<T>: |it| it.as_mut().map(address), |to, parts| to.write(parts.take()), inline;
    [T] Box<T>: |it| [address::<T>(it)], |to, parts| to.write(Box::new(parts.one())), unbox;
    [T] Cell<T>: |it| [address(it.get_mut())], |to, parts| to.write(Cell::new(parts.one())), inline;
    [T] RefCell<T>: |it| [address(it.get_mut())], |to, parts| to.write(RefCell::new(parts.one())), inline;
    [T] Mutex<T>: |it| [address(it.get_mut().unwrap_or_else(PoisonError::into_inner))],
        |to, parts| to.write(Mutex::new(parts.one())), |this: *mut Self| mem::forget(this.read().into_inner());
    [T] RwLock<T>: |it| [address(it.get_mut().unwrap_or_else(PoisonError::into_inner))],
        |to, parts| to.write(RwLock::new(parts.one())), |this: *mut Self| mem::forget(this.read().into_inner());
}
