//! Enums, which cross as integers, and sets of their members.

use std::fmt;
use std::marker::PhantomData;
use std::ops::BitOr;

use super::lists::Item;
use super::reply::Reply;
use super::traits::{Param, Return, Source};
use crate::abi::*;
use crate::form::Form;

/// A `pub` enum of a module.
pub trait Enumeration: Param + 'static {
    /// What Lua sees.
    fn number(&self) -> i64;
}

/// Any combination of the members of `E`, whose values are bits. Lua writes one as `Layer.Ground | Layer.Water`.
#[repr(transparent)]
pub struct Flags<E>(i64, PhantomData<E>);

impl<E: Enumeration> Flags<E> {
    /// Whether it has every bit of `member`.
    pub fn contains(self, member: E) -> bool {
        self.0 & member.number() == member.number()
    }

    /// What Lua sees.
    pub fn bits(self) -> i64 {
        self.0
    }
}

impl<E> Default for Flags<E> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<E> Clone for Flags<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> Copy for Flags<E> {}

impl<E> PartialEq for Flags<E> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<E> fmt::Debug for Flags<E> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Flags({:#b})", self.0)
    }
}

impl<E: Enumeration> From<E> for Flags<E> {
    fn from(member: E) -> Self {
        Self::default() | member
    }
}

impl<E: Enumeration> BitOr<E> for Flags<E> {
    type Output = Self;

    fn bitor(self, member: E) -> Self {
        Self(self.0 | member.number(), PhantomData)
    }
}

// SAFETY: the host passes an enum as an integer.
unsafe impl<E: Enumeration> Param for Flags<E> {
    const FORM: Form = E::FORM.with(MW_PARAM_COMBINED);
    type Held = Self;
    type Lent<'a> = Self;

    #[inline]
    unsafe fn hold(_: Source, slot: *const mw_slot) -> Self {
        // SAFETY: as above.
        Self(unsafe { (*slot).i }, PhantomData)
    }

    #[inline]
    fn lend(held: &mut Self) -> Self {
        *held
    }
}

// SAFETY: one result is listed and one written.
unsafe impl<E: Enumeration> Return for Flags<E> {
    const FORM: Form = <Self as Param>::FORM;

    #[inline]
    fn give(self, reply: &mut Reply) -> mw_status {
        self.0.give(reply)
    }
}

// SAFETY: it is one slot.
unsafe impl<E: Enumeration> Item for Flags<E> {}

/// Lets an enum of the module be passed, returned, and be a `pub` field.
///
/// Sound because an enum crosses as an integer, which becomes a variant only by comparison.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_enum {
    ($type:ident $named:ident $is_padded:literal $($(#[$cfg:meta])* $variant:ident)*) => {
        impl $crate::__private::Enumeration for $type {
            #[inline]
            fn number(&self) -> i64 {
                match *self { $($(#[$cfg])* Self::$variant => Self::$variant as i64,)* }
            }
        }

        $crate::__export!(@param $type, $crate::__private::Form::named(&$named), false, i64, $type,
            |_source, slot| (*slot).i,
            |held| match *held {
                $($(#[$cfg])* number if number == $type::$variant as i64 => $type::$variant,)*
                _ => ::core::unreachable!("the host passes only members"),
            });
        $crate::__export!(@return $type, $named, |this, reply| $crate::__private::Indirect::lend_field(&this, reply));

        unsafe impl $crate::__private::Item for $type {}

        unsafe impl $crate::__private::Indirect for $type {
            #[inline]
            fn lend_field(&self, reply: &mut $crate::__private::Reply) -> $crate::abi::mw_status {
                $crate::__private::Return::give($crate::__private::Enumeration::number(self), reply)
            }
        }

        unsafe impl $crate::__private::Field for $type {
            fn accessors() -> ::core::option::Option<$crate::__private::Accessors> {
                $crate::__private::enum_accessors(&[$($(#[$cfg])* Self::$variant),*], $is_padded)
            }
        }
    };
}
