//! Slices, vectors and maps, which are tables in Lua; buffers; and variable arguments.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ffi::c_void;
use std::ops::Deref;
use std::{mem, slice};

use super::reply::Reply;
use super::traits::{FromLua, Param, Return, Source};
use crate::abi::*;
use crate::form::Form;

/// What a list or a map can hold. A list of bytes is a string instead.
///
/// # Safety
/// It is one slot with no list's flags. If it `IS_PLAIN`, it is laid out as the host lays out a field of its type.
#[diagnostic::on_unimplemented(
    message = "a list of `{Self}` cannot cross to or from Lua",
    note = "a list holds numbers, bools, strings, functions, tables, or the `pub` structs and enums of a module; \
            to nest lists, put the inner one in a `#[moonwire(table)]` struct"
)]
pub unsafe trait Item {
    /// Whether a list of it is a C array.
    const IS_PLAIN: bool = false;
}

macro_rules! items {
    ($is_plain:literal: $($type:ty),*) => {$(
        // SAFETY: the ABI fixes the layout that goes with a plain type's name.
        unsafe impl Item for $type {
            const IS_PLAIN: bool = $is_plain;
        }
    )*};
}
items!(true: bool, i8, i16, i32, i64, isize, u16, u32, u64, usize, f32, f64, *mut c_void, *const c_void);
items!(false: String, &str, Vec<u8>);

/// # Safety
/// The host has filled `slot` with a list of items that are laid out as `T`s.
unsafe fn items<'a, T>(slot: *const mw_slot) -> &'a [T] {
    // SAFETY: by the contract; the host aligns them.
    unsafe { slice::from_raw_parts((*slot).items.ptr.cast(), (*slot).items.len) }
}

/// # Safety
/// The host has filled `slot` with a list of `T`s.
unsafe fn take_list<T: Item + FromLua>(source: Source, slot: *const mw_slot) -> Vec<T> {
    // SAFETY: by the contract; a plain item is only bytes.
    unsafe {
        if T::IS_PLAIN {
            items::<T>(slot).iter().map(|item| (&raw const *item).read()).collect()
        } else {
            items::<mw_slot>(slot).iter().map(|item| T::take(source, item)).collect()
        }
    }
}

/// Gives each of `entries` as `slots_each` slots.
///
/// # Safety
/// `give` writes so many, and the length is true.
unsafe fn give_each<T>(
    reply: &mut Reply,
    mut entries: impl ExactSizeIterator<Item = T>,
    slots_each: usize,
    give: impl Fn(T, &mut Reply) -> mw_status,
) -> mw_status {
    let len = entries.len();
    let fill = |reply: &mut Reply| if entries.all(|entry| give(entry, reply) == MW_OK) { MW_OK } else { MW_ERROR };
    // SAFETY: by the contract.
    unsafe { reply.nest(len, len * slots_each, fill) }
}

// SAFETY: the host passes checked items, which live for the call.
unsafe impl<T: Item + FromLua + Clone> Param for &[T] {
    const FORM: Form = T::FORM.with(MW_PARAM_ARRAY);
    const LOCAL: bool = !T::IS_PLAIN;
    type Held = Cow<'static, [T]>;
    type Lent<'a> = &'a [T];

    #[inline]
    unsafe fn hold(source: Source, slot: *const mw_slot) -> Self::Held {
        // SAFETY: as above. `lend` shortens the lifetime before the author sees it.
        unsafe { if T::IS_PLAIN { Cow::Borrowed(items(slot)) } else { Cow::Owned(take_list(source, slot)) } }
    }

    #[inline]
    fn lend(held: &mut Self::Held) -> &[T] {
        held
    }
}

macro_rules! buffers {
    ($([$($generics:tt)*] $item:ty, $is_plain:expr;)*) => {$(
        // SAFETY: the host passes the memory of a buffer of the type, which nothing else uses during the call.
        unsafe impl<$($generics)*> Param for &mut [$item] {
            const FORM: Form = {
                assert!($is_plain, "a `&mut` slice is a buffer, which holds numbers, bools or values");
                <$item as Param>::FORM.with(MW_PARAM_ARRAY | MW_PARAM_MUTABLE)
            };
            type Held = &'static mut [$item];
            type Lent<'a> = &'a mut [$item];

            #[inline]
            unsafe fn hold(_: Source, slot: *const mw_slot) -> Self::Held {
                // SAFETY: as above. `lend` shortens the lifetime before the author sees it.
                unsafe { slice::from_raw_parts_mut((*slot).items.ptr.cast_mut().cast(), (*slot).items.len) }
            }

            #[inline]
            fn lend(held: &mut Self::Held) -> &mut [$item] {
                held
            }
        }

        // SAFETY: the host passes just so many checked items.
        unsafe impl<const N: usize, $($generics)*> Param for [$item; N] where $item: Copy {
            const FORM: Form = {
                assert!($is_plain && N > 0 && N < MW_PARAM_LENGTH as usize, "an array holds 1 to 65,535 numbers, bools or values");
                <$item as Param>::FORM.with(MW_PARAM_ARRAY | (N as u32 * MW_PARAM_LENGTH))
            };
            type Held = Self;
            type Lent<'a> = Self;

            #[inline]
            unsafe fn hold(_: Source, slot: *const mw_slot) -> Self {
                // SAFETY: as above.
                unsafe { *(*slot).items.ptr.cast() }
            }

            #[inline]
            fn lend(held: &mut Self) -> Self {
                *held
            }
        }

        // SAFETY: one result is listed and one written, as a copy.
        unsafe impl<const N: usize, $($generics)*> Return for [$item; N] where $item: Copy {
            const FORM: Form = <Self as Param>::FORM;

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                // SAFETY: the items are plain.
                unsafe { reply.items(&self, true) }
            }
        }

        // SAFETY: one result is listed and one written, as a copy.
        unsafe impl<$($generics)*> Return for Buffer<$item> {
            const FORM: Form = {
                assert!($is_plain, "a buffer holds numbers, bools or values");
                <$item as Param>::FORM.with(MW_PARAM_BUFFER)
            };

            fn give(self, reply: &mut Reply) -> mw_status {
                // SAFETY: the items are plain.
                unsafe { reply.items(&self.0, true) }
            }
        }
    )*};
}
buffers! {
    [T: Item + Param + 'static] T, T::IS_PLAIN;
    [] u8, true;
}

/// A result that Lua gets as a typed buffer, which it can pass as a slice with no copy.
pub struct Buffer<T>(pub Vec<T>);

/// The last parameter of a function: all the arguments that are left.
pub struct Variadic<T>(pub Vec<T>);

impl<T> Deref for Variadic<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

macro_rules! owned {
    ($($type:ty: $flag:ident, |$source:ident, $slot:ident| $take:expr, $wrap:expr;)*) => {$(
        // SAFETY: the host passes checked items, which live for the call.
        unsafe impl<T: Item + FromLua> Param for $type {
            const FORM: Form = T::FORM.with($flag);
            type Held = Option<Self>;
            type Lent<'a> = Self;

            #[inline]
            unsafe fn hold($source: Source, $slot: *const mw_slot) -> Self::Held {
                // SAFETY: as above.
                Some($wrap(unsafe { $take }))
            }

            #[inline]
            fn lend(held: &mut Self::Held) -> Self {
                mem::take(held).expect("it is lent once")
            }
        }
    )*};
}
owned! {
    Vec<T>: MW_PARAM_ARRAY, |source, slot| take_list(source, slot), Vec::from;
    Variadic<T>: MW_PARAM_VARIADIC, |source, slot| take_list(source, slot), Variadic;
    HashMap<String, T>: MW_PARAM_MAP, |source, slot| take_map(source, slot), HashMap::from_iter;
    BTreeMap<String, T>: MW_PARAM_MAP, |source, slot| take_map(source, slot), BTreeMap::from_iter;
}

/// # Safety
/// The host has filled `slot` with a map to `T`s, and the iterator is used at once.
unsafe fn take_map<T: FromLua>(source: Source, slot: *const mw_slot) -> impl Iterator<Item = (String, T)> {
    // SAFETY: by the contract.
    unsafe {
        items::<[mw_slot; 2]>(slot).iter().map(move |[key, value]| (String::take(source, key), T::take(source, value)))
    }
}

macro_rules! results {
    ($($type:ty [$($bound:tt)*]: $flag:ident, |$this:ident, $reply:ident| $give:expr;)*) => {$(
        // SAFETY: one result is listed and one written, copied unless it outlives the thunk.
        unsafe impl<T: Item + Return $($bound)*> Return for $type {
            const FORM: Form = T::FORM.with($flag);

            #[inline]
            #[allow(unused_unsafe)]
            fn give(self, $reply: &mut Reply) -> mw_status {
                let $this = self;
                // SAFETY: an item is one slot, or plain.
                unsafe { $give }
            }
        }
    )*};
}
results! {
    &[T] [+ Clone]: MW_PARAM_ARRAY, |list, reply| {
        if T::IS_PLAIN { reply.items(list, false) } else { give_each(reply, list.iter().cloned(), 1, T::give) }
    };
    &Vec<T> [+ Clone]: MW_PARAM_ARRAY, |list, reply| list.as_slice().give(reply);
    Vec<T> []: MW_PARAM_ARRAY, |list, reply| {
        if T::IS_PLAIN { reply.items(&list, true) } else { give_each(reply, list.into_iter(), 1, T::give) }
    };
    HashMap<String, T> []: MW_PARAM_MAP, |map, reply| give_each(reply, map.into_iter(), 2, Return::give);
    BTreeMap<String, T> []: MW_PARAM_MAP, |map, reply| give_each(reply, map.into_iter(), 2, Return::give);
}
