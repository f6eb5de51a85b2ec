//! How values and objects lie in their userdata.

use std::cell::Cell;

use moonwire_vm::Native;

use crate::plugins::state::Borrow;

/// Set in the tag of a copy of a field that nothing holds. Its userdata ends with an [`Origin`].
pub const TEMPORARY: u32 = 1 << 31;
/// Set in the tag of a value that a migration has made too large for its userdata, which now holds its address.
pub const MOVED: u32 = 1 << 30;
/// The tag of every buffer. No class has it.
pub const BUFFER: u32 = MOVED - 1;

/// The tag of its class.
#[inline(always)]
pub fn class_tag(instance: Native) -> u32 {
    instance.tag() & !(TEMPORARY | MOVED)
}

/// The bytes of a value.
#[inline(always)]
pub fn value_memory(value: Native) -> *mut u8 {
    // SAFETY: whoever set the flag wrote the address, for which every value has room.
    if value.tag() & MOVED == 0 { value.payload() } else { unsafe { value.payload().cast::<*mut u8>().read() } }
}

/// The field that a temporary is a copy of.
#[derive(Clone, Copy)]
pub struct Origin {
    pub owner: u32,
    /// The hash of the field's name, which a swap in the middle of the statement leaves as it is.
    pub member: u32,
}

impl Origin {
    pub fn place(value: Native) -> *mut Self {
        value.payload().wrapping_add(value.size() - size_of::<Self>()).cast()
    }

    pub fn of(value: Native) -> Option<Self> {
        // SAFETY: whoever set the flag wrote it.
        (value.tag() & TEMPORARY != 0).then(|| unsafe { Self::place(value).read_unaligned() })
    }
}

pub fn name_hash(name: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(name) as u32
}

/// Who decides when an object ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Lua,
    /// The holder of one reference.
    Engine,
    /// Whoever has allocated it.
    External,
}

/// The start of an object's userdata, and of a buffer's.
#[derive(Clone)]
#[repr(C)]
pub struct Header {
    pub data: Cell<*mut u8>,
    pub borrow: Borrow,
    pub owner: Cell<Owner>,
    /// Whether `data` is a leaked `Block`.
    pub is_moved: Cell<bool>,
    /// Whether an external object was returned again, perhaps after the collector had found it unreachable.
    pub is_revived: Cell<bool>,
}

impl Header {
    #[inline(always)]
    pub fn new(data: *mut u8, borrow: Borrow, owner: Owner) -> Self {
        Self {
            data: Cell::new(data),
            borrow,
            owner: Cell::new(owner),
            is_moved: Cell::new(false),
            is_revived: Cell::new(false),
        }
    }

    /// # Safety
    /// `object` is an object or a buffer, and is alive for `'a`.
    #[inline(always)]
    pub unsafe fn of<'a>(object: Native) -> &'a Self {
        // SAFETY: whoever made it wrote it.
        unsafe { &*object.payload().cast() }
    }
}
