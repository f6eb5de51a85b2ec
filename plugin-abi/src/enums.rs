//! Enums, which cross as integers, and sets of their members.

use std::marker::PhantomData;
use std::ops::BitOr;

use crate::abi::*;
use crate::describe::{Description, FieldInfo, Signature};
use crate::field::{Field, Indirect, expose_indirect};
use crate::layout::{Layout, standard};
use crate::marshal::{Param, Reply, Return};

/// A `pub` enum of a module.
pub trait Enumeration: Layout + Param {
    /// What Lua sees.
    fn number(&self) -> i64;
}

/// Any combination of the members of `E`, whose values are bits. Lua writes one as `Layer.Ground | Layer.Water`.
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

impl<E: Enumeration> BitOr<E> for Flags<E> {
    type Output = Self;

    fn bitor(self, member: E) -> Self {
        Self(self.0 | member.number(), PhantomData)
    }
}

// SAFETY: it is one integer, whose meaning the description of `E` gives.
unsafe impl<E: Enumeration> Layout for Flags<E> {
    fn describe(description: &mut Description) -> String {
        let member = E::describe(description);
        standard::<Self>(description, &format!("Flags<{member}>"), vec![member])
    }
}

// SAFETY: the host passes an enum as an integer.
unsafe impl<E: Enumeration> Param for Flags<E> {
    const TYPE_NAME: &'static str = E::TYPE_NAME;
    const FLAGS: u32 = MW_PARAM_COMBINED;
    type Held = Self;
    type Lent<'a> = Self;

    #[inline]
    unsafe fn hold(slot: *const mw_slot) -> Self {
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
    fn describe(signature: &mut Signature) {
        signature.result(E::TYPE_NAME);
    }

    #[inline]
    fn give(self, reply: &mut Reply) -> mw_status {
        self.0.give(reply)
    }
}

// SAFETY: it writes the integer that an enum crosses as.
unsafe impl<E: Enumeration> Indirect for Flags<E> {
    fn lend_field(&self, reply: &mut Reply) -> mw_status {
        self.0.give(reply)
    }

    fn from_held(held: &mut Self) -> Self {
        *held
    }
}

// SAFETY: `expose` is overridden.
unsafe impl<E: Enumeration> Field for Flags<E> {
    fn expose(description: &mut Description, owner: &str, name: &str, offset: usize, doc: &'static str) -> FieldInfo {
        expose_indirect::<Self>(description, owner, name, offset, doc)
    }
}

/// Lets an enum of the module be passed, returned, and be a `pub` field.
///
/// Sound because an enum crosses as an integer, which becomes a variant only by comparison.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_enum {
    ($type:ident $name:literal $($(#[$cfg:meta])* $variant:ident)*) => {
        impl $crate::__private::Enumeration for $type {
            #[inline]
            fn number(&self) -> i64 {
                match *self { $($(#[$cfg])* Self::$variant => Self::$variant as i64,)* }
            }
        }

        unsafe impl $crate::__private::Param for $type {
            const TYPE_NAME: &'static str = $name;
            type Held = i64;
            type Lent<'a> = Self;

            #[inline]
            unsafe fn hold(slot: *const $crate::abi::mw_slot) -> i64 {
                unsafe { (*slot).i }
            }

            #[inline]
            fn lend(held: &mut i64) -> Self {
                match *held {
                    $($(#[$cfg])* number if number == Self::$variant as i64 => Self::$variant,)*
                    _ => ::core::unreachable!("the host passes only members"),
                }
            }
        }

        unsafe impl $crate::__private::Return for $type {
            fn describe(signature: &mut $crate::__private::Signature) {
                signature.result($name);
            }

            #[inline]
            fn give(self, reply: &mut $crate::__private::Reply) -> $crate::abi::mw_status {
                $crate::__private::Indirect::lend_field(&self, reply)
            }
        }

        unsafe impl $crate::__private::Indirect for $type {
            #[inline]
            fn lend_field(&self, reply: &mut $crate::__private::Reply) -> $crate::abi::mw_status {
                $crate::__private::Return::give($crate::__private::Enumeration::number(self), reply)
            }

            fn from_held(held: &mut i64) -> Self {
                <Self as $crate::__private::Param>::lend(held)
            }
        }

        unsafe impl $crate::__private::Field for $type {
            fn expose(
                description: &mut $crate::__private::Description, owner: &str, name: &str, offset: usize, doc: &'static str,
            ) -> $crate::__private::FieldInfo {
                $crate::__private::expose_indirect::<Self>(description, owner, name, offset, doc)
            }
        }
    };
}
