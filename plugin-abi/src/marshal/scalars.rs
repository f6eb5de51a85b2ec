//! Numbers, bools, pointers and strings.

use std::borrow::Cow;
use std::ffi::c_void;
use std::slice;

use super::reply::Reply;
use super::traits::{Param, Return, Source};
use crate::abi::*;
use crate::form::Form;

/// A `&mut` of the type is a `ref` parameter: an argument, and one more result.
macro_rules! by_reference {
    ($type:ty) => {
        // SAFETY: it is read as the type is, and written as the type is.
        unsafe impl Param for &mut $type {
            const FORM: Form = <$type as Param>::FORM;
            const IS_OUT: bool = true;
            const LOCAL: bool = true;
            type Held = $type;
            type Lent<'a> = &'a mut $type;

            #[inline]
            unsafe fn hold(source: Source, slot: *const mw_slot) -> $type {
                // SAFETY: as above.
                <$type>::lend(&mut unsafe { <$type>::hold(source, slot) })
            }

            #[inline]
            fn lend(held: &mut $type) -> &mut $type {
                held
            }

            #[inline]
            fn give_back(held: $type, reply: &mut Reply) -> mw_status {
                held.give(reply)
            }
        }
    };
}

macro_rules! scalars {
    ($($type:ty: $basic:expr, |$slot:ident| $read:expr, |$this:ident| $member:ident = $write:expr;)*) => {$(
        // SAFETY: the host fills this member of the slot for this type.
        unsafe impl Param for $type {
            const FORM: Form = Form::basic($basic);
            type Held = Self;
            type Lent<'a> = Self;

            #[inline]
            unsafe fn hold(_: Source, $slot: *const mw_slot) -> Self {
                // SAFETY: as above.
                unsafe { $read }
            }

            #[inline]
            fn lend(held: &mut Self) -> Self {
                *held
            }
        }

        // SAFETY: one result is listed and one written.
        unsafe impl Return for $type {
            const FORM: Form = Form::basic($basic);

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                let $this = self;
                reply.slot().$member = match $write {
                    Some(value) => value,
                    None => return reply.fail(&format_args!("the result {self:?} does not fit a Lua integer")),
                };
                MW_OK
            }
        }

        by_reference!($type);
    )*};
}

macro_rules! casts {
    ($member:ident: $($type:ty = $basic:expr),*) => {
        scalars!($($type: $basic, |slot| (*slot).$member as $type, |this| $member = Some(this as _);)*);
    };
}
casts!(i: i8 = MW_TYPE_I8, i16 = MW_TYPE_I16, i32 = MW_TYPE_I32, i64 = MW_TYPE_I64);
casts!(u: u8 = MW_TYPE_U8, u16 = MW_TYPE_U16, u32 = MW_TYPE_U32, u64 = MW_TYPE_U64);
casts!(i: isize = if isize::BITS == 64 { MW_TYPE_I64 } else { MW_TYPE_I32 });
casts!(u: usize = if usize::BITS == 64 { MW_TYPE_U64 } else { MW_TYPE_U32 });
casts!(f: f32 = MW_TYPE_F32, f64 = MW_TYPE_F64);
casts!(p: *mut c_void = MW_TYPE_POINTER, *const c_void = MW_TYPE_POINTER);
scalars! {
    bool: MW_TYPE_BOOL, |slot| (*slot).i != 0, |this| i = Some(this.into());
    i128: MW_TYPE_I64, |slot| (*slot).i.into(), |this| i = this.try_into().ok();
    u128: MW_TYPE_U64, |slot| (*slot).u.into(), |this| u = this.try_into().ok();
}

macro_rules! strings {
    ($basic:expr, $borrowed:ty, $owned:ty, $from_bytes:expr) => {
        strings!(@take $basic, &$borrowed, &'a $borrowed, $borrowed, $from_bytes, |held| held);
        strings!(@take $basic, $owned, $owned, $borrowed, $from_bytes, |held| (*held).to_owned());
        strings!(@give $basic, &$borrowed, false);
        strings!(@give $basic, &$owned, false);
        strings!(@give $basic, $owned, true);
        strings!(@give $basic, Cow<'_, $borrowed>, true);
        by_reference!($owned);
    };
    (@take $basic:expr, $type:ty, $lent:ty, $borrowed:ty, $from_bytes:expr, |$held:ident| $lend:expr) => {
        // SAFETY: the host passes a span that lives for the call, and for "text" has checked that it is UTF-8.
        unsafe impl Param for $type {
            const FORM: Form = Form::basic($basic);
            type Held = &'static $borrowed;
            type Lent<'a> = $lent;

            #[inline]
            unsafe fn hold(_: Source, slot: *const mw_slot) -> Self::Held {
                // SAFETY: as above. `lend` shortens the lifetime before the author sees it.
                unsafe { $from_bytes(slice::from_raw_parts((*slot).text.ptr.cast::<u8>(), (*slot).text.len)) }
            }

            #[inline]
            fn lend($held: &mut Self::Held) -> Self::Lent<'_> {
                $lend
            }
        }
    };
    (@give $basic:expr, $type:ty, $dies_with_thunk:literal) => {
        // SAFETY: one result is listed and one written, copied unless it outlives the thunk.
        unsafe impl Return for $type {
            const FORM: Form = Form::basic($basic);

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                // SAFETY: they are bytes.
                unsafe { reply.items::<u8>(self[..].as_ref(), $dies_with_thunk) }
            }
        }
    };
}
strings!(MW_TYPE_TEXT, str, String, std::str::from_utf8_unchecked);
strings!(MW_TYPE_BYTES, [u8], Vec<u8>, std::convert::identity);
