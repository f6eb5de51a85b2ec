//! Turns argument slots into Rust values, and Rust values into result slots.

use std::borrow::Cow;
use std::fmt::Display;
use std::{ptr, slice};

use crate::abi::*;
use crate::describe::Signature;

/// A type that an exported function can take.
///
/// # Safety
/// `hold` may rely only on what the host checks for a parameter with this `TYPE_NAME` and these `FLAGS`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed from Lua",
    note = "use a number, bool, &str, String, a slice, a Vec, a `pub` struct or enum of this module or an `Option`, \
            or make the function `pub(crate)` to keep it from Lua"
)]
pub unsafe trait Param {
    /// The name in the descriptor.
    const TYPE_NAME: &'static str;
    /// `MW_PARAM_*` bits.
    const FLAGS: u32 = 0;
    /// Whether the function borrows from the thunk's own frame, which a result must not point into.
    const LOCAL: bool = false;
    /// What the thunk keeps while the function runs.
    type Held;
    /// What the function gets. It borrows from `Held`, so no reference outlives the call.
    type Lent<'a>;

    /// # Safety
    /// The host filled `slot` for this type, and the call is still running.
    unsafe fn hold(slot: *const mw_slot) -> Self::Held;
    /// Called once for each `hold`.
    fn lend(held: &mut Self::Held) -> Self::Lent<'_>;
}

/// Where a thunk's results go.
pub struct Reply {
    call: *const mw_call,
    next: *mut mw_slot,
    copy_borrowed: bool,
}

impl Reply {
    /// # Safety
    /// Both pointers are those of the running thunk, and it is given only the results that it describes.
    /// `copy_borrowed` is set if any parameter is [`Param::LOCAL`].
    #[inline]
    pub unsafe fn new(call: *const mw_call, results: *mut mw_slot, copy_borrowed: bool) -> Self {
        Self { call, next: results, copy_borrowed }
    }

    #[inline]
    fn slot(&mut self) -> &mut mw_slot {
        let slot = self.next;
        self.next = slot.wrapping_add(1);
        // SAFETY: by `new`, there is a slot for each described result.
        unsafe { &mut *slot }
    }

    /// Moves a value or an object into the memory that the host prepared.
    ///
    /// # Safety
    /// The next result is described as a `T`.
    #[inline]
    pub unsafe fn place<T>(&mut self, value: T) -> mw_status {
        // SAFETY: the host gives such a result memory of the size and alignment in `T`'s descriptor.
        unsafe { self.slot().p.cast::<T>().write(value) };
        MW_OK
    }

    /// Gives text, bytes or an array.
    #[inline]
    pub(crate) fn items<T: Copy>(&mut self, items: &[T], dies_with_thunk: bool) -> mw_status {
        let (mut start, size) = (items.as_ptr().cast(), size_of_val(items));
        if dies_with_thunk || self.copy_borrowed {
            // SAFETY: the call is running, and `scratch` returns that many fresh bytes or null.
            unsafe {
                let buffer = ((*(*self.call).host).scratch)(self.call, size);
                if buffer.is_null() {
                    return self.fail(&"not enough memory for the result");
                }
                ptr::copy_nonoverlapping(start, buffer, size);
                start = buffer.cast_const();
            }
        }
        self.slot().text = mw_span { ptr: start, len: items.len() };
        MW_OK
    }

    #[cold]
    pub(crate) fn fail(&self, reason: &dyn Display) -> mw_status {
        let message = format!("{reason:#}");
        // SAFETY: the call is running, and the host copies the message.
        unsafe { ((*(*self.call).host).fail)(self.call, message.as_ptr().cast(), message.len()) }
    }
}

/// A type that an exported function can return.
///
/// # Safety
/// When `give` returns `MW_OK`, it has written exactly the results that `describe` lists.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be returned to Lua",
    note = "use a number, bool, &str, String, a slice, a Vec, a `pub` struct or enum of this module, a tuple, an `Option` or a `Result`, \
            or make the function `pub(crate)` to keep it from Lua"
)]
pub unsafe trait Return {
    /// Whether it is a `Result`.
    const IS_FALLIBLE: bool = false;
    /// How many results `describe` lists.
    const COUNT: usize = 1;
    /// Lists the results.
    fn describe(signature: &mut Signature);
    /// Writes the results.
    fn give(self, reply: &mut Reply) -> mw_status;
}

macro_rules! scalars {
    ($($type:ty: $name:expr, |$slot:ident| $read:expr, |$this:ident| $member:ident = $write:expr;)*) => {$(
        // SAFETY: the host fills this member of the slot for this name.
        unsafe impl Param for $type {
            const TYPE_NAME: &'static str = $name;
            type Held = Self;
            type Lent<'a> = Self;

            #[inline]
            unsafe fn hold($slot: *const mw_slot) -> Self {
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
            fn describe(signature: &mut Signature) {
                signature.result($name);
            }

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                let $this = self;
                reply.slot().$member = match $write {
                    Some(value) => value,
                    None => return reply.fail(&format_args!("the result {self} does not fit a Lua integer")),
                };
                MW_OK
            }
        }
    )*};
}

macro_rules! numbers {
    ($member:ident: $($type:ty = $name:expr),*) => {
        scalars!($($type: $name, |slot| (*slot).$member as $type, |this| $member = Some(this as _);)*);
    };
}
numbers!(i: i8 = "i8", i16 = "i16", i32 = "i32", i64 = "i64", isize = if isize::BITS == 64 { "i64" } else { "i32" });
numbers!(u: u8 = "u8", u16 = "u16", u32 = "u32", u64 = "u64", usize = if usize::BITS == 64 { "u64" } else { "u32" });
numbers!(f: f32 = "f32", f64 = "f64");
scalars! {
    bool: "bool", |slot| (*slot).i != 0, |this| i = Some(this.into());
    i128: "i64", |slot| (*slot).i.into(), |this| i = this.try_into().ok();
    u128: "u64", |slot| (*slot).u.into(), |this| u = this.try_into().ok();
}

macro_rules! strings {
    ($name:literal, $borrowed:ty, $owned:ty, $from_bytes:expr) => {
        // SAFETY: the host passes a span that lives for the call, and for "text" has checked that it is UTF-8.
        unsafe impl Param for &$borrowed {
            const TYPE_NAME: &'static str = $name;
            type Held = &'static $borrowed;
            type Lent<'a> = &'a $borrowed;

            #[inline]
            unsafe fn hold(slot: *const mw_slot) -> Self::Held {
                // SAFETY: as above. `lend` shortens the lifetime before the author sees it.
                unsafe { $from_bytes(slice::from_raw_parts((*slot).text.ptr.cast::<u8>(), (*slot).text.len)) }
            }

            #[inline]
            fn lend(held: &mut Self::Held) -> &$borrowed {
                held
            }
        }

        // SAFETY: it is read as the borrowed form is.
        unsafe impl Param for $owned {
            const TYPE_NAME: &'static str = $name;
            type Held = &'static $borrowed;
            type Lent<'a> = Self;

            #[inline]
            unsafe fn hold(slot: *const mw_slot) -> Self::Held {
                // SAFETY: as above.
                unsafe { <&$borrowed>::hold(slot) }
            }

            #[inline]
            fn lend(held: &mut Self::Held) -> Self {
                (*held).to_owned()
            }
        }

        strings!(@give $name, &$borrowed, false);
        strings!(@give $name, &$owned, false);
        strings!(@give $name, $owned, true);
        strings!(@give $name, Cow<'_, $borrowed>, true);
    };
    (@give $name:literal, $type:ty, $dies_with_thunk:literal) => {
        // SAFETY: one result is listed and one written, copied unless it outlives the thunk.
        unsafe impl Return for $type {
            fn describe(signature: &mut Signature) {
                signature.result($name);
            }

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                reply.items::<u8>(self[..].as_ref(), $dies_with_thunk)
            }
        }
    };
}
strings!("text", str, String, std::str::from_utf8_unchecked);
strings!("bytes", [u8], Vec<u8>, std::convert::identity);

// SAFETY: no result is listed or written.
unsafe impl Return for () {
    const COUNT: usize = 0;

    fn describe(_: &mut Signature) {}

    #[inline]
    fn give(self, _: &mut Reply) -> mw_status {
        MW_OK
    }
}

// SAFETY: `Ok` writes what `T` lists, and `Err` fails.
unsafe impl<T: Return, E: Display> Return for Result<T, E> {
    const IS_FALLIBLE: bool = true;
    const COUNT: usize = T::COUNT;

    fn describe(signature: &mut Signature) {
        T::describe(signature);
    }

    #[inline]
    fn give(self, reply: &mut Reply) -> mw_status {
        match self {
            Ok(value) => value.give(reply),
            Err(error) => reply.fail(&error),
        }
    }
}

// SAFETY: the host writes `words[1]` of an optional argument, and has filled it as for a `T` unless it is absent.
unsafe impl<T: Param> Param for Option<T> {
    const TYPE_NAME: &'static str = T::TYPE_NAME;
    const FLAGS: u32 = T::FLAGS | MW_PARAM_OPTIONAL;
    const LOCAL: bool = T::LOCAL;
    type Held = Option<T::Held>;
    type Lent<'a> = Option<T::Lent<'a>>;

    #[inline]
    unsafe fn hold(slot: *const mw_slot) -> Self::Held {
        // SAFETY: as above.
        unsafe { ((*slot).words[1] != MW_ABSENT).then(|| T::hold(slot)) }
    }

    #[inline]
    fn lend(held: &mut Self::Held) -> Self::Lent<'_> {
        held.as_mut().map(T::lend)
    }
}

// SAFETY: `Some` writes what `T` lists, and `None` marks as many as absent.
unsafe impl<T: Return> Return for Option<T> {
    const IS_FALLIBLE: bool = T::IS_FALLIBLE;
    const COUNT: usize = T::COUNT;

    fn describe(signature: &mut Signature) {
        T::describe(signature);
        signature.mark_results(T::COUNT, MW_PARAM_OPTIONAL);
    }

    #[inline]
    fn give(self, reply: &mut Reply) -> mw_status {
        let Some(value) = self else {
            (0..T::COUNT).for_each(|_| reply.slot().words = [0, MW_ABSENT]);
            return MW_OK;
        };
        value.give(reply)
    }
}

macro_rules! tuples {
    ($($($name:ident $index:tt)*;)*) => {$(
        // SAFETY: each member lists and writes its own results, in order.
        unsafe impl<$($name: Return),*> Return for ($($name,)*) {
            const COUNT: usize = 0 $(+ $name::COUNT)*;

            fn describe(signature: &mut Signature) {
                $($name::describe(signature);)*
            }

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                // An object that is already written would never be dropped.
                const { assert!(!($($name::IS_FALLIBLE)||*), "put the `Result` around the whole tuple") };
                $(if self.$index.give(reply) != MW_OK {
                    return MW_ERROR;
                })*
                MW_OK
            }
        }
    )*};
}
tuples! {
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
}
