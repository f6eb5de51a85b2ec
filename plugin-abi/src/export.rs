//! Lets the structs of a module cross: values as copies, objects by reference.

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

/// Lets a struct of the module be passed and returned.
///
/// Sound because the host passes a pointer to a live `$type`, and checks an object's borrows by the flags.
#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    (value $type:ident $name:literal) => {
        $crate::__export!(@return $type $name);
        $crate::__export!(@param $type, $name, 0, false, $type, $type, |p: $type| *p, |held| *held);
        $crate::__export!(@param &$type, $name, 0, true, $type, &'a $type, |p: $type| *p, |held| held);
        $crate::__export!(@param &mut $type, $name, $crate::abi::MW_PARAM_MUTABLE, true,
            $crate::__private::WriteBack<$type>, &'a mut $type,
            |p: $type| $crate::__private::WriteBack::new(p), |held| &mut held.copy);
        unsafe impl $crate::__private::Field for $type {}
        unsafe impl $crate::__private::Element for $type {}
        const _: () = ::core::assert!(::core::mem::align_of::<$type>() <= 16, "a value is aligned to at most 16");
    };
    (object $type:ident $name:literal) => {
        $crate::__export!(@object $type $name);
        $crate::__export!(@param $type, $name, $crate::abi::MW_PARAM_CONSUMED, false,
            ::core::option::Option<$type>, $type,
            |p: $type| ::core::option::Option::Some(p.read()), |held| held.take().expect("lent once"));
    };
    (copyable_object $type:ident $name:literal) => {
        $crate::__export!(@object $type $name);
        $crate::__export!(@param $type, $name, 0, false, $type, $type, |p: $type| *p, |held| *held);
    };
    (@object $type:ident $name:literal) => {
        $crate::__export!(@return $type $name);
        $crate::__export!(@param &$type, $name, 0, false, &'static $type, &'a $type, |p: $type| &*p, |held| held);
        $crate::__export!(@param &mut $type, $name, $crate::abi::MW_PARAM_MUTABLE, false,
            &'static mut $type, &'a mut $type, |p: $type| &mut *p, |held| held);
    };
    (@return $type:ident $name:literal) => {
        unsafe impl $crate::__private::Return for $type {
            fn describe(signature: &mut $crate::__private::Signature) {
                signature.result($name);
            }

            #[inline]
            fn give(self, reply: &mut $crate::__private::Reply) -> $crate::abi::mw_status {
                unsafe { reply.place(self) }
            }
        }
    };
    (@param $param:ty, $name:literal, $flags:expr, $local:literal, $held_type:ty, $lent:ty,
        |$p:ident: $type:ty| $hold:expr, |$held:ident| $lend:expr) => {
        unsafe impl $crate::__private::Param for $param {
            const TYPE_NAME: &'static str = $name;
            const FLAGS: u32 = $flags;
            const LOCAL: bool = $local;
            type Held = $held_type;
            type Lent<'a> = $lent;

            #[inline]
            unsafe fn hold(slot: *const $crate::abi::mw_slot) -> Self::Held {
                unsafe {
                    let $p = (*slot).p.cast::<$type>();
                    $hold
                }
            }

            #[inline]
            fn lend($held: &mut Self::Held) -> Self::Lent<'_> {
                $lend
            }
        }
    };
}
