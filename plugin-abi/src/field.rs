//! Exposes `pub` fields: plain ones in place, the others through a getter and a setter.

use crate::abi::*;
use crate::describe::{Description, FieldInfo, Icall, Signature};
use crate::layout::Layout;
use crate::marshal::{Param, Reply, Return};
use crate::thunk::guard;

/// A type that a `pub` field can have.
///
/// # Safety
/// Unless `expose` is overridden, the host may copy the type's bytes in and out.
#[diagnostic::on_unimplemented(
    message = "Lua cannot use a field of type `{Self}`",
    note = "a `pub` field is a number, bool, String, Vec<u8>, or a `pub` enum or `#[repr(C)]` `Copy` struct of this module; \
            make any other field private or `pub(crate)`"
)]
pub unsafe trait Field: Layout {
    /// Describes a field of this type, `offset` bytes into the type named `owner`.
    fn expose(description: &mut Description, _owner: &str, name: &str, offset: usize, doc: &'static str) -> FieldInfo {
        FieldInfo { name: name.to_owned(), type_name: Self::describe(description), offset, flags: 0, value: 0, doc }
    }
}

macro_rules! in_place {
    ($($type:ty)*) => {$(
        // SAFETY: the host writes only valid values of a scalar.
        unsafe impl Field for $type {}
    )*};
}
in_place!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

/// A type of field that the host reaches through a getter and a setter.
///
/// # Safety
/// `lend_field` writes one result, of the type that [`Param::TYPE_NAME`] names.
pub unsafe trait Indirect: Param + Layout {
    /// Gives the field as a result. It outlives the thunk.
    fn lend_field(&self, reply: &mut Reply) -> mw_status;
    /// Makes a field's new value from an argument.
    fn from_held(held: &mut Self::Held) -> Self;
}

macro_rules! indirect {
    ($($type:ty: |$field:ident| $read:expr;)*) => {$(
        // SAFETY: it gives the type itself, or its borrowed form.
        unsafe impl Indirect for $type {
            fn lend_field(&self, reply: &mut Reply) -> mw_status {
                let $field = self;
                Return::give($read, reply)
            }

            fn from_held(held: &mut Self::Held) -> Self {
                Self::lend(held)
            }
        }

        // SAFETY: `expose` is overridden.
        unsafe impl Field for $type {
            fn expose(description: &mut Description, owner: &str, name: &str, offset: usize, doc: &'static str) -> FieldInfo {
                expose_indirect::<Self>(description, owner, name, offset, doc)
            }
        }
    )*};
}
indirect! {
    String: |field| field;
    Vec<u8>: |field| field;
    i128: |field| *field;
    u128: |field| *field;
}

/// # Safety
/// The first argument is the owner, and the icall's data is the offset of its field of type `T`.
unsafe fn locate<T>(call: *const mw_call, args: *const mw_slot) -> *mut T {
    // SAFETY: by the contract.
    unsafe { (*args).p.byte_add((*call).data.addr()).cast() }
}

unsafe extern "C" fn get<T: Indirect>(call: *const mw_call, args: *const mw_slot, results: *mut mw_slot) -> mw_status {
    // SAFETY: the host lends the owner for the call, and the field outlives the thunk.
    unsafe { guard(call, || (*locate::<T>(call, args)).lend_field(&mut Reply::new(call, results, false))) }
}

unsafe extern "C" fn set<T: Indirect>(call: *const mw_call, args: *const mw_slot, _: *mut mw_slot) -> mw_status {
    // SAFETY: the host lends the owner exclusively, and has checked the second argument.
    unsafe { *locate::<T>(call, args) = T::from_held(&mut T::hold(args.add(1))) };
    MW_OK
}

/// Lists a field's accessors, and describes it as private, so that only they touch it.
pub fn expose_indirect<T: Indirect>(
    description: &mut Description,
    owner: &str,
    name: &str,
    offset: usize,
    doc: &'static str,
) -> FieldInfo {
    let (mut reading, mut writing) = (Signature::default(), Signature::default());
    reading.param("self", owner, 0);
    reading.result(T::TYPE_NAME);
    writing.param("self", owner, MW_PARAM_MUTABLE);
    writing.param("value", T::TYPE_NAME, T::FLAGS);
    let shared = Icall { name, owner: Some(owner), data: offset, doc, ..Icall::default() };
    description.icall(Icall { role: MW_ROLE_GETTER, signature: reading, thunk: Some(get::<T>), ..shared });
    description.icall(Icall { role: MW_ROLE_SETTER, signature: writing, thunk: Some(set::<T>), ..shared });
    FieldInfo::private(name, <T as Layout>::describe(description), offset)
}
