//! Lets the structs of a module cross: values as copies, objects by reference, records as tables.

use crate::form::Named;

/// A value or an object.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not exported to Lua, so its functions cannot be",
    note = "make it a `pub` struct of the module or of one of its parts, or make the functions `pub(crate)`"
)]
pub trait Class: 'static {
    /// What stands for it.
    const NAMED: &'static Named;
}

/// A `pub` struct of a module that is no value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an object",
    note = "an object is a `pub` struct of a module that is not both `#[repr(C)]` and `Copy`"
)]
pub trait Object: Class {}

/// A `&mut` value argument. The function works on a copy, because another argument may be the same memory.
pub struct WriteBack<T: Copy> {
    /// What the function changes.
    pub copy: T,
    home: *mut T,
}

impl<T: Copy> WriteBack<T> {
    /// # Safety
    /// `home` stays valid until this is dropped.
    #[inline]
    pub unsafe fn new(home: *mut T) -> Self {
        // SAFETY: by the contract.
        Self { copy: unsafe { *home }, home }
    }
}

impl<T: Copy> Drop for WriteBack<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`.
        unsafe { *self.home = self.copy };
    }
}

/// Lets a struct of the module be passed and returned. `$named` is the static that stands for it.
///
/// Sound because the host passes a pointer to a live `$type`, or to a slot for each field of a record, and checks the
/// borrows of an object and of the state by the flags.
#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    (value $type:ident $named:ident) => {
        $crate::__export!(@class $type $named true);
        $crate::__export!(@pointer $type, $named, 0, false, $type, $type, |p: $type| *p, |held| *held);
        $crate::__export!(@pointer &$type, $named, 0, true, $type, &'a $type, |p: $type| *p, |held| held);
        $crate::__export!(@pointer &mut $type, $named, $crate::abi::MW_PARAM_MUTABLE, true,
            $crate::__private::WriteBack<$type>, &'a mut $type,
            |p: $type| $crate::__private::WriteBack::new(p), |held| &mut held.copy);
        $crate::__export!(@return &$type, $named, |this, reply| reply.place(*this));
        unsafe impl $crate::__private::Field for $type {}
        const _: () = ::core::assert!(::core::mem::align_of::<$type>() <= 16, "a value is aligned to at most 16");
    };
    (object $type:ident $named:ident) => {
        $crate::__export!(@object $type $named);
        $crate::__export!(@pointer $type, $named, $crate::abi::MW_PARAM_CONSUMED, false,
            ::core::option::Option<$type>, $type,
            |p: $type| ::core::option::Option::Some(p.read()), |held| held.take().expect("it is lent once"));
    };
    (copyable_object $type:ident $named:ident) => {
        $crate::__export!(@object $type $named);
        $crate::__export!(@pointer $type, $named, 0, false, $type, $type, |p: $type| *p, |held| *held);
    };
    (record $type:ident $named:ident $($(#[$cfg:meta])* $field:ident)*) => {
        $crate::__export!(@fields $type, $type, $named, false, $type, |held| held.take(), $($(#[$cfg])* $field)*);
        $crate::__export!(@fields &$type, $type, $named, true, &'a $type, |held| held.as_ref(), $($(#[$cfg])* $field)*);
        $crate::__export!(@return $type, $named, |this, reply| {
            let count = <[&str]>::len(&[$($(#[$cfg])* ::core::stringify!($field)),*]);
            reply.nest(count, count, |reply| {
                $($(#[$cfg])* if $crate::__private::Return::give(this.$field, reply) != $crate::abi::MW_OK {
                    return $crate::abi::MW_ERROR;
                })*
                $crate::abi::MW_OK
            })
        });
        unsafe impl $crate::__private::Item for $type {}
    };
    (state $type:ident $named:ident) => {
        $crate::__export!(@state $type $named MW_ICALL_READS_STATE);
        $crate::__export!(@state $type $named MW_ICALL_WRITES_STATE mut);
    };
    (@state $type:ident $named:ident $flag:ident $($mutability:tt)?) => {
        unsafe impl $crate::__private::Param for &$($mutability)? $type {
            const FORM: $crate::__private::Form = $crate::__private::Form::NONE;
            const SLOTS: usize = 0;
            const STATE: ::core::option::Option<(&'static $crate::__private::Named, u32)> =
                ::core::option::Option::Some((&$named, $crate::abi::$flag));
            type Held = &'static $($mutability)? $type;
            type Lent<'a> = &'a $($mutability)? $type;

            #[inline]
            unsafe fn hold(source: $crate::__private::Source, _: *const $crate::abi::mw_slot) -> Self::Held {
                unsafe { &$($mutability)? *(*source.call).state.cast::<$type>() }
            }

            #[inline]
            fn lend(held: &mut Self::Held) -> Self::Lent<'_> {
                held
            }
        }
    };
    (@object $type:ident $named:ident) => {
        $crate::__export!(@class $type $named false);
        $crate::__export!(@pointer &$type, $named, 0, false, &'static $type, &'a $type, |p: $type| &*p, |held| held);
        $crate::__export!(@pointer &mut $type, $named, $crate::abi::MW_PARAM_MUTABLE, false,
            &'static mut $type, &'a mut $type, |p: $type| &mut *p, |held| held);
        impl $crate::Object for $type {}
    };
    (@class $type:ident $named:ident $is_plain:literal) => {
        $crate::__export!(@return $type, $named, |this, reply| reply.place(this));
        impl $crate::__private::Class for $type {
            const NAMED: &'static $crate::__private::Named = &$named;
        }
        unsafe impl $crate::__private::Item for $type {
            const IS_PLAIN: bool = $is_plain;
        }
    };
    (@return $type:ty, $named:ident, |$this:ident, $reply:ident| $give:expr) => {
        unsafe impl $crate::__private::Return for $type {
            const FORM: $crate::__private::Form = $crate::__private::Form::named(&$named);

            #[inline]
            #[allow(unused)]
            fn give(self, $reply: &mut $crate::__private::Reply) -> $crate::abi::mw_status {
                let $this = self;
                unsafe { $give }
            }
        }
    };
    (@fields $param:ty, $type:ident, $named:ident, $local:literal, $lent:ty, |$held:ident| $lend:expr,
        $($(#[$cfg:meta])* $field:ident)*) => {
        $crate::__export!(@param $param, $crate::__private::Form::named(&$named), $local, ::core::option::Option<$type>, $lent,
            |source, slot| {
                let mut next = (*slot).p.cast::<$crate::abi::mw_slot>();
                ::core::option::Option::Some($type { $($(#[$cfg])* $field: {
                    next = next.add(1);
                    $crate::FromLua::take(source, next.sub(1))
                }),* })
            },
            |$held| $lend.expect("it is lent once"));
    };
    (@pointer $param:ty, $named:ident, $flags:expr, $local:literal, $held_type:ty, $lent:ty,
        |$p:ident: $type:ty| $hold:expr, |$held:ident| $lend:expr) => {
        $crate::__export!(@param $param, $crate::__private::Form::named(&$named).with($flags), $local, $held_type, $lent,
            |_source, slot| {
                let $p = (*slot).p.cast::<$type>();
                $hold
            },
            |$held| $lend);
    };
    (@param $param:ty, $form:expr, $local:literal, $held_type:ty, $lent:ty,
        |$source:ident, $slot:ident| $hold:expr, |$held:ident| $lend:expr) => {
        unsafe impl $crate::__private::Param for $param {
            const FORM: $crate::__private::Form = $form;
            const LOCAL: bool = $local;
            type Held = $held_type;
            type Lent<'a> = $lent;

            #[inline]
            #[allow(unused)]
            unsafe fn hold($source: $crate::__private::Source, $slot: *const $crate::abi::mw_slot) -> Self::Held {
                unsafe { $hold }
            }

            #[inline]
            fn lend($held: &mut Self::Held) -> Self::Lent<'_> {
                $lend
            }
        }
    };
}
