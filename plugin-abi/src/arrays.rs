//! Slices and vectors, which are lists in Lua.

use std::slice;

use crate::abi::*;
use crate::describe::Signature;
use crate::marshal::{Param, Reply, Return};

/// What a slice or a `Vec` can hold. Bytes are a string instead.
///
/// # Safety
/// It is laid out as the host lays out a field of the type that [`Param::TYPE_NAME`] names.
#[diagnostic::on_unimplemented(
    message = "a list of `{Self}` cannot cross to or from Lua",
    note = "a list holds numbers, bools, or a `#[repr(C)]` `Copy` struct of this module"
)]
pub unsafe trait Element: Param + Copy + 'static {}

macro_rules! elements {
    ($($type:ty)*) => {$(
        // SAFETY: the ABI fixes the layout that goes with its name.
        unsafe impl Element for $type {}
    )*};
}
elements!(bool i8 i16 i32 i64 isize u16 u32 u64 usize f32 f64);

// SAFETY: the host passes an aligned array of checked items, which lives for the call.
unsafe impl<T: Element> Param for &[T] {
    const TYPE_NAME: &'static str = T::TYPE_NAME;
    const FLAGS: u32 = MW_PARAM_ARRAY;
    type Held = &'static [T];
    type Lent<'a> = &'a [T];

    #[inline]
    unsafe fn hold(slot: *const mw_slot) -> Self::Held {
        // SAFETY: as above. `lend` shortens the lifetime before the author sees it.
        unsafe { slice::from_raw_parts((*slot).text.ptr.cast(), (*slot).text.len) }
    }

    #[inline]
    fn lend(held: &mut Self::Held) -> &[T] {
        held
    }
}

// SAFETY: it is read as a slice is.
unsafe impl<T: Element> Param for Vec<T> {
    const TYPE_NAME: &'static str = T::TYPE_NAME;
    const FLAGS: u32 = MW_PARAM_ARRAY;
    type Held = &'static [T];
    type Lent<'a> = Self;

    #[inline]
    unsafe fn hold(slot: *const mw_slot) -> Self::Held {
        // SAFETY: as above.
        unsafe { <&[T]>::hold(slot) }
    }

    #[inline]
    fn lend(held: &mut Self::Held) -> Self {
        held.to_vec()
    }
}

macro_rules! results {
    ($($type:ty: $dies_with_thunk:literal),*) => {$(
        // SAFETY: one result is listed and one written, copied unless it outlives the thunk.
        unsafe impl<T: Element> Return for $type {
            fn describe(signature: &mut Signature) {
                signature.result(T::TYPE_NAME);
                signature.mark_results(1, MW_PARAM_ARRAY);
            }

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                reply.items(&self[..], $dies_with_thunk)
            }
        }
    )*};
}
results!(&[T]: false, Vec<T>: true);
