//! Reads and writes plain fields in place.

use std::ffi::c_void;
use std::ptr;

use moonwire_vm::{Access, Native, Slot, Thread};

use super::convert::{self, Bounds, float_limit};
use super::instance::{Header, Origin, TEMPORARY, class_tag, value_memory};
use super::passage::Passage;
use super::scalars;
use super::table::{Member, Members};
use crate::model::{Basic, Use};

/// The memory of an instance, if it may be used so now. A temporary may not be written.
///
/// # Safety
/// `is_object` is true of the instance's class.
#[inline(always)]
pub unsafe fn memory(instance: Native, is_object: bool, usage: Use) -> Option<*mut u8> {
    if is_object {
        // SAFETY: by the contract.
        let header = unsafe { Header::of(instance) };
        header.borrow.allows(usage).then(|| header.data.get())
    } else {
        (usage == Use::Reads || instance.tag() & TEMPORARY == 0).then(|| value_memory(instance))
    }
}

/// Reads a method or a field into `out`. Each kind has a function that only jumps to the next, and so saves no registers.
///
/// # Safety
/// `members` are those of the instance's class, `member` is one, and `out` is on the stack of `thread`.
#[inline(always)]
pub unsafe fn get(thread: Thread, members: &Members, instance: Native, member: &Member, out: &mut Slot) -> Access {
    // SAFETY: by the contract.
    let Member::Method(function) = member else { return unsafe { get_scalar(thread, members, instance, member, out) } };
    out.set_anchored(*function);
    Access::Done
}

#[inline(never)]
unsafe extern "C" fn get_scalar(
    thread: Thread,
    members: &Members,
    instance: Native,
    member: &Member,
    out: &mut Slot,
) -> Access {
    // SAFETY: descriptors were checked to place each public field inside its type. It may be unaligned.
    unsafe {
        let Member::Scalar { basic, offset, .. } = member else {
            return get_other(thread, members, instance, member, out);
        };
        let Some(memory) = memory(instance, members.is_object, Use::Reads) else { return Access::Declined };
        read_scalar(*basic, memory.add(*offset as usize), out);
    }
    Access::Done
}

#[inline(never)]
unsafe extern "C" fn get_other(
    thread: Thread,
    members: &Members,
    instance: Native,
    member: &Member,
    out: &mut Slot,
) -> Access {
    // SAFETY: as in `get_scalar`. The copy is stored at once.
    unsafe {
        match (member, memory(instance, members.is_object, Use::Reads)) {
            (Member::Choice { offset, passage, .. }, Some(memory)) => {
                read_scalar(passage.basic, memory.add(*offset as usize), out);
                Access::Done
            }
            (Member::Value { offset, name, class, .. }, Some(memory)) => {
                let origin = thread.reads_temporary().then_some(Origin { owner: class_tag(instance), member: *name });
                let copy = class.copy_of(thread, memory.add(*offset as usize), origin);
                copy.map(|copy| out.set_native(copy)).map_or(Access::Declined, |()| Access::Allocated)
            }
            _ => Access::Declined,
        }
    }
}

/// Writes a field, unless it or the instance does not allow that, or the value does not fit.
///
/// # Safety
/// `member` and `is_object` are those of the instance's class.
#[inline(always)]
pub unsafe fn set(instance: Native, is_object: bool, member: &Member, value: &Slot) -> Option<Access> {
    // SAFETY: as in `get`, and each value is checked to fit first.
    unsafe {
        let Member::Scalar { basic, is_writable: true, offset } = member else {
            return set_value(instance, is_object, member, value);
        };
        let field = memory(instance, is_object, Use::Writes)?.add(*offset as usize);
        write_scalar(*basic, field, value)?;
    }
    Some(Access::Done)
}

#[inline(never)]
unsafe fn set_value(instance: Native, is_object: bool, member: &Member, value: &Slot) -> Option<Access> {
    if let Member::Choice { is_writable: true, offset, passage } = member {
        // SAFETY: as in `get`.
        return unsafe {
            write_checked(passage, memory(instance, is_object, Use::Writes)?.add(*offset as usize), value)
        }
        .map(|()| Access::Done);
    }
    let Member::Value { is_writable: true, offset, class, .. } = member else { return None };
    let value = value.native().filter(|value| class_tag(*value) == class.tag)?;
    // SAFETY: as in `get`, and the value's tag says that it has the field's size.
    unsafe {
        ptr::copy(value_memory(value), memory(instance, is_object, Use::Writes)?.add(*offset as usize), class.size)
    };
    Some(Access::Done)
}

/// # Safety
/// `field` holds a `basic`, that has a size. It may be unaligned.
#[inline(always)]
pub unsafe fn read_scalar(basic: Basic, field: *const u8, out: &mut Slot) {
    // SAFETY: by the contract.
    unsafe {
        macro_rules! read {
            ($type:ty) => {
                field.cast::<$type>().read_unaligned().into()
            };
        }
        match basic {
            Basic::F32 => out.set_float(read!(f32)),
            Basic::F64 => out.set_float(read!(f64)),
            Basic::I8 => out.set_integer(read!(i8)),
            Basic::I16 => out.set_integer(read!(i16)),
            Basic::I32 => out.set_integer(read!(i32)),
            Basic::U8 => out.set_integer(read!(u8)),
            Basic::U16 => out.set_integer(read!(u16)),
            Basic::U32 => out.set_integer(read!(u32)),
            Basic::I64 | Basic::U64 => out.set_integer(read!(i64)),
            Basic::Pointer => scalars::set_pointer(out, field.cast::<*mut c_void>().read_unaligned()),
            _ => out.set_boolean(*field != 0),
        }
    }
}

/// As [`write_scalar`], for a passage that may be an enum's.
///
/// # Safety
/// As there.
#[inline(always)]
pub unsafe fn write_checked(passage: &Passage, field: *mut u8, value: &Slot) -> Option<()> {
    let mut unused = scalars::BLANK;
    // SAFETY: by the contract, and the slot is here.
    unsafe {
        if passage.ty.is_some() {
            scalars::take(passage.shape, passage, value, &mut unused)?;
        }
        write_scalar(passage.basic, field, value)
    }
}

/// Writes `value`, unless it does not fit.
///
/// # Safety
/// `field` has room for a `basic`, that has a size. It may be unaligned.
#[inline(always)]
pub unsafe fn write_scalar(basic: Basic, field: *mut u8, value: &Slot) -> Option<()> {
    // SAFETY: by the contract.
    unsafe {
        macro_rules! write {
            ($type:ty, $value:expr) => {
                field.cast::<$type>().write_unaligned($value? as $type)
            };
        }
        let integer = |basic| convert::integer(value, Bounds::of(basic));
        match basic {
            Basic::F32 => write!(f32, convert::float(value, float_limit(Basic::F32))),
            Basic::F64 => write!(f64, convert::float(value, f64::INFINITY)),
            Basic::I8 => write!(i8, integer(Basic::I8)),
            Basic::I16 => write!(i16, integer(Basic::I16)),
            Basic::I32 => write!(i32, integer(Basic::I32)),
            Basic::U8 => write!(u8, integer(Basic::U8)),
            Basic::U16 => write!(u16, integer(Basic::U16)),
            Basic::U32 => write!(u32, integer(Basic::U32)),
            Basic::I64 | Basic::U64 => write!(i64, integer(Basic::I64)),
            Basic::Pointer => write!(*mut c_void, convert::pointer(value)),
            _ => write!(u8, value.boolean()),
        }
    }
    Some(())
}
