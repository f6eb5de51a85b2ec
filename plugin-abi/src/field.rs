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
    note = "a `pub` field is a number, bool, String, Vec<u8> or a `#[repr(C)]` `Copy` struct of this module; \
            make any other field private or `pub(crate)`"
)]
pub unsafe trait Field: Layout {
    /// Describes a field of this type, `offset` bytes into the type named `owner`.
    fn expose(description: &mut Description, _owner: &str, name: &str, offset: usize, doc: &'static str) -> FieldInfo {
        FieldInfo { name: name.to_owned(), type_name: Self::describe(description), offset, flags: 0, doc }
    }
}

macro_rules! in_place {
    ($($type:ty)*) => {$(
        // SAFETY: the host writes only valid values of a scalar.
        unsafe impl Field for $type {}
    )*};
}
in_place!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

macro_rules! by_accessors {
    ($($type:ty: |$field:ident| $read:expr;)*) => {$(
        // SAFETY: the field is listed as private, so only the two thunks touch it.
        unsafe impl Field for $type {
            fn expose(description: &mut Description, owner: &str, name: &str, offset: usize, doc: &'static str) -> FieldInfo {
                unsafe extern "C" fn get(call: *const mw_call, args: *const mw_slot, results: *mut mw_slot) -> mw_status {
                    // SAFETY: the host lends the owner for the call, and the field outlives the thunk.
                    unsafe {
                        let $field = &*locate::<$type>(call, args);
                        guard(call, || Return::give($read, &mut Reply::new(call, results, false)))
                    }
                }
                unsafe extern "C" fn set(call: *const mw_call, args: *const mw_slot, _: *mut mw_slot) -> mw_status {
                    // SAFETY: the host lends the owner exclusively, and has checked the second argument.
                    unsafe { *locate::<$type>(call, args) = <$type>::lend(&mut <$type>::hold(args.add(1))) };
                    MW_OK
                }
                accessors::<Self>(description, Icall { name, owner: Some(owner), data: offset, doc, ..Icall::default() }, Some(get), Some(set));
                FieldInfo::private(name, <Self as Layout>::describe(description), offset)
            }
        }
    )*};
}
by_accessors! {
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

fn accessors<T: Param>(description: &mut Description, shared: Icall, get: mw_thunk, set: mw_thunk) {
    let owner = shared.owner.unwrap_or_default();
    let (mut reading, mut writing) = (Signature::default(), Signature::default());
    reading.param("self", owner, 0);
    reading.result(T::TYPE_NAME);
    writing.param("self", owner, MW_PARAM_MUTABLE);
    writing.param("value", T::TYPE_NAME, 0);
    description.icall(Icall { role: MW_ROLE_GETTER, signature: reading, thunk: get, ..shared });
    description.icall(Icall { role: MW_ROLE_SETTER, signature: writing, thunk: set, ..shared });
}
