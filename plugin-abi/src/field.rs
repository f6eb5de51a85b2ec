//! Exposes `pub` fields: plain ones in place, the others through a getter and a setter.

use std::ffi::c_void;

use crate::abi::*;
use crate::describe::{Description, FieldInfo, Icall};
use crate::form::{Form, Named};
use crate::layout::Layout;
use crate::lua::{Function, Shared, Table, Value};
use crate::marshal::{Buffer, Enumeration, Flags, FromLua, Object, Reply, Return, Source};
use crate::thunk::guard;

/// The type of a field as Lua reads it and as it writes it, its getter and its setter.
pub struct Accessors([Form; 2], mw_thunk, mw_thunk);

/// A type that a `pub` field can have.
///
/// # Safety
/// Unless it has accessors, the host may copy the type's bytes in and out.
#[diagnostic::on_unimplemented(
    message = "Lua cannot use a field of type `{Self}`",
    note = "a `pub` field is a number, bool, String, Vec<u8>, `Function`, `Table`, `Shared`, a `pub` enum or `#[repr(C)]` `Copy` \
            struct of a module, an array, or an `Option` of one; make any other field private or `pub(crate)`"
)]
pub unsafe trait Field: Layout {
    /// How Lua reaches it, if not in place.
    fn accessors() -> Option<Accessors> {
        None
    }

    /// Describes a field of this type in `owner`. With accessors it is private, so that only they touch it.
    fn expose(
        description: &mut Description,
        owner: &'static Named,
        name: &'static str,
        offset: usize,
        doc: &'static str,
    ) -> FieldInfo {
        let private = FieldInfo::private(name, Self::describe(description), offset);
        let Some(Accessors([read, form], get, set)) = Self::accessors() else {
            return FieldInfo { flags: 0, doc, ..private };
        };
        let mut param = |form: Form, name| form.describe(description, name);
        let (this, changed) = (Form::named(owner), Form::named(owner).with(MW_PARAM_MUTABLE));
        let getter = (MW_ROLE_GETTER, get, vec![param(this, "self")], vec![param(read, "")]);
        let setter = (MW_ROLE_SETTER, set, vec![param(changed, "self"), param(form, "value")], Vec::new());
        for (role, thunk, params, results) in [getter, setter] {
            let owner = params[0].type_name.clone();
            description.icall(Icall {
                name,
                owner,
                role,
                params,
                results,
                thunk,
                data: offset,
                doc,
                ..Icall::default()
            });
        }
        private
    }
}

macro_rules! in_place {
    ($($type:ty),*) => {$(
        // SAFETY: the host writes only valid values of a scalar.
        unsafe impl Field for $type {}
    )*};
}
in_place!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, *mut c_void, *const c_void);

/// A type of field that the host reaches through a getter and a setter.
///
/// # Safety
/// `lend_field` writes one result, of the form `READ`.
pub unsafe trait Indirect: FromLua {
    /// Its type as Lua reads it.
    const READ: Form = Self::FORM;

    /// Gives the field as a result. It outlives the thunk.
    fn lend_field(&self, reply: &mut Reply) -> mw_status;
}

macro_rules! indirect {
    ($([$($generics:tt)*] $type:ty: |$field:ident| $read:expr;)*) => {$(
        // SAFETY: it gives the type itself, or its borrowed form.
        unsafe impl<$($generics)*> Indirect for $type where Self: FromLua {
            fn lend_field(&self, reply: &mut Reply) -> mw_status {
                let $field = self;
                Return::give($read, reply)
            }
        }

        // SAFETY: it has accessors.
        unsafe impl<$($generics)*> Field for $type where Self: FromLua + Layout {
            fn accessors() -> Option<Accessors> { accessors::<Self>() }
        }
    )*};
}
indirect! {
    [] String: |field| field;
    [] Vec<u8>: |field| field;
    [] i128: |field| *field;
    [] u128: |field| *field;
    [] Value: |field| field;
    [] Function: |field| field;
    [] Table: |field| field;
    [T: Object] Shared<T>: |field| field;
    [E: Enumeration] Flags<E>: |field| *field;
    [T: Field + Return + Clone] Option<T>: |field| field.clone();
}

// SAFETY: it gives a buffer, which unlike a list can refuse a write that would be lost.
unsafe impl<T: Clone, const N: usize> Indirect for [T; N]
where
    Self: FromLua,
    Buffer<T>: Return,
{
    const READ: Form = <Buffer<T>>::FORM;

    fn lend_field(&self, reply: &mut Reply) -> mw_status {
        Buffer(self.to_vec()).give(reply)
    }
}

// SAFETY: it has accessors.
unsafe impl<T, const N: usize> Field for [T; N]
where
    Self: Indirect + Layout,
{
    fn accessors() -> Option<Accessors> {
        accessors::<Self>()
    }
}

/// The accessors of an enum, unless each of its `members` is stored as its number.
pub fn enum_accessors<E: Enumeration + Indirect>(members: &[E], is_padded: bool) -> Option<Accessors> {
    let is_stored_as_number = |member: &E| {
        let bytes = member.number().to_ne_bytes();
        let low = if cfg!(target_endian = "little") { &bytes[..size_of::<E>()] } else { &bytes[8 - size_of::<E>()..] };
        // SAFETY: an enum with no fields and no `repr(align)` has no padding.
        low == unsafe { std::slice::from_raw_parts(std::ptr::from_ref(member).cast::<u8>(), size_of::<E>()) }
    };
    let is_integer = !is_padded && matches!(size_of::<E>(), 1 | 2 | 4 | 8);
    accessors::<E>().filter(|_| !(is_integer && members.iter().all(is_stored_as_number)))
}

/// The accessors of a field of type `T`.
pub const fn accessors<T: Indirect>() -> Option<Accessors> {
    Some(Accessors([T::READ, T::FORM], Some(get::<T>), Some(set::<T>)))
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
    unsafe {
        guard(call, || {
            *locate::<T>(call, args) = T::take(Source { call, gives_references: false }, args.add(1));
            MW_OK
        })
    }
}
