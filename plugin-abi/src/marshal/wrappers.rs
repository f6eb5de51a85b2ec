//! Options, results, tuples and `out` parameters, of any type that crosses.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use super::reply::Reply;
use super::traits::{Param, Return, Source};
use crate::abi::*;
use crate::form::Form;

/// An `out` parameter: Lua passes nothing for it, and gets its value as one more result. It starts as the default.
pub struct Out<'a, T>(&'a mut T);

impl<T> Out<'_, T> {
    /// Sets the result.
    pub fn set(self, value: T) {
        *self.0 = value;
    }
}

impl<T> Deref for Out<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Out<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

// SAFETY: it reads nothing, and writes the one result of its form.
unsafe impl<T: Return + Default + 'static> Param for Out<'_, T> {
    const FORM: Form = {
        assert!(T::COUNT == 1 && !T::IS_FALLIBLE && !T::WAITS, "an `Out` holds one plain result");
        T::FORM
    };
    const SLOTS: usize = 0;
    const IS_OUT: bool = true;
    const LOCAL: bool = true;
    type Held = T;
    type Lent<'a> = Out<'a, T>;

    #[inline]
    unsafe fn hold(_: Source, _: *const mw_slot) -> T {
        T::default()
    }

    #[inline]
    fn lend(held: &mut T) -> Out<'_, T> {
        Out(held)
    }

    #[inline]
    fn give_back(held: T, reply: &mut Reply) -> mw_status {
        held.give(reply)
    }
}

// SAFETY: no result is listed or written.
unsafe impl Return for () {
    const FORM: Form = Form::NONE;
    const COUNT: usize = 0;

    fn describe(_: &mut Vec<Form>) {}

    #[inline]
    fn give(self, _: &mut Reply) -> mw_status {
        MW_OK
    }
}

// SAFETY: `Ok` writes what `T` lists, and `Err` fails.
unsafe impl<T: Return, E: Display> Return for Result<T, E> {
    const FORM: Form = T::FORM;
    const COUNT: usize = T::COUNT;
    const IS_FALLIBLE: bool = true;
    const WAITS: bool = T::WAITS;

    fn describe(results: &mut Vec<Form>) {
        T::describe(results);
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
    const FORM: Form = {
        assert!(T::SLOTS == 1 && !T::IS_OUT, "this parameter cannot be optional");
        T::FORM.with(MW_PARAM_OPTIONAL)
    };
    const LOCAL: bool = T::LOCAL;
    type Held = Option<T::Held>;
    type Lent<'a> = Option<T::Lent<'a>>;

    #[inline]
    unsafe fn hold(source: Source, slot: *const mw_slot) -> Self::Held {
        // SAFETY: as above.
        unsafe { ((*slot).words[1] != MW_ABSENT).then(|| T::hold(source, slot)) }
    }

    #[inline]
    fn lend(held: &mut Self::Held) -> Self::Lent<'_> {
        held.as_mut().map(T::lend)
    }
}

// SAFETY: `Some` writes what `T` lists, and `None` marks as many as absent.
unsafe impl<T: Return> Return for Option<T> {
    const FORM: Form = T::FORM.with(MW_PARAM_OPTIONAL);
    const COUNT: usize = T::COUNT;
    const IS_FALLIBLE: bool = T::IS_FALLIBLE;

    fn describe(results: &mut Vec<Form>) {
        T::describe(results);
        results.iter_mut().rev().take(T::COUNT).for_each(|result| result.flags |= MW_PARAM_OPTIONAL);
    }

    #[inline]
    fn give(self, reply: &mut Reply) -> mw_status {
        const { assert!(!T::WAITS, "put the `Pending` around the `Option`") };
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
            const FORM: Form = Form::NONE;
            const COUNT: usize = 0 $(+ $name::COUNT)*;

            fn describe(results: &mut Vec<Form>) {
                $($name::describe(results);)*
            }

            #[inline]
            fn give(self, reply: &mut Reply) -> mw_status {
                // An object that is already written would never be dropped.
                const { assert!(!($($name::IS_FALLIBLE || $name::WAITS)||*), "put the `Result` or `Pending` around the whole tuple") };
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
    A 0 B 1 C 2 D 3 E 4;
    A 0 B 1 C 2 D 3 E 4 F 5;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}
