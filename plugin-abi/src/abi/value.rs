//! How values cross.

use std::ffi::{c_char, c_void};

/// What an `mw_ref` points to.
pub struct mw_referent;

/// A Lua value. One in an argument, of a thunk or of one of the host's functions, is lent for the call. One in a result
/// is given to whoever gets the result.
/// `mw_host.retain` gives one that lasts. It goes stale when the scripts restart, unless it is an object.
/// Thread: the one that owns its runtime. A kept one that is used on another, or after its release, gives an error.
pub type mw_ref = *const mw_referent;

/// Bytes, or items, by pointer and count. Bytes may contain NUL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_span {
    /// The first. May be null if `len` is 0.
    pub ptr: *const c_char,
    /// How many there are.
    pub len: usize,
}

/// One argument or result. Its type and its `MW_PARAM_*` bits say which member is in use.
#[repr(C)]
#[derive(Clone, Copy)]
pub union mw_slot {
    /// "i8", "i16", "i32" and "i64", checked to fit. "bool", as 0 or 1. An enum, checked to be a member.
    pub i: i64,
    /// "u8", "u16", "u32" and "u64", checked to fit. A "u64" is a Lua integer bit for bit.
    pub u: u64,
    /// "f32", checked to fit, and "f64".
    pub f: f64,
    /// "pointer", which is light userdata, or nil for null.
    /// A record: an `mw_slot` for each of its fields, with the lifetimes of text.
    /// A value or an object, which lives for the call. Two value arguments may be the same memory. For a thunk's own
    /// result the host has set this to memory to fill, zeroed for an object. Anywhere else, whoever gives one points
    /// to it, and the host copies the value or takes the object over.
    pub p: *mut c_void,
    /// "text", which is UTF-8, and "bytes". An argument lives for the call, and "text" is followed by a NUL.
    /// A result must outlive the thunk: static, part of an argument or the state, or from `mw_host.scratch`.
    pub text: mw_span,
    /// A list or a map, with the lifetimes of text. Numbers, bools, pointers and values are a C array, which is
    /// aligned when the host makes it. Any other item is an `mw_slot`, and each entry of a map is two.
    pub items: mw_span,
    /// "function", "table", "any", and an object with `MW_PARAM_HANDLE`.
    pub reference: mw_ref,
    /// An optional argument or result is nil if `words[1]` is `MW_ABSENT`. For such a result the host has zeroed it.
    pub words: [u64; 2],
}

/// See `mw_slot.words`. No string is so long.
pub const MW_ABSENT: u64 = 0x7FFF_FFFF_FFFF_FFFF;

/// The thunk changes this value, object or buffer. No other argument or running call then uses that object or buffer.
pub const MW_PARAM_MUTABLE: u32 = 1;
/// The thunk takes this object over, even if it fails. The host never drops it, and its Lua value goes stale.
pub const MW_PARAM_CONSUMED: u32 = 2;
/// It may be nil, and such arguments at the end may be left out. See `mw_slot.words`.
pub const MW_PARAM_OPTIONAL: u32 = 4;
/// This enum is flags: it may have any of the bits that the members have.
pub const MW_PARAM_COMBINED: u32 = 8;
/// A Lua list of the type, which crosses as a copy. An argument may also be a buffer, which is not copied.
pub const MW_PARAM_ARRAY: u32 = 16;
/// A Lua table from text to the type, which crosses as a copy.
pub const MW_PARAM_MAP: u32 = 32;
/// The last parameter takes all the arguments that are left, as a list.
pub const MW_PARAM_VARIADIC: u32 = 64;
/// This result is a new buffer, filled from a list's `mw_slot.items`.
pub const MW_PARAM_BUFFER: u32 = 128;
/// This result is a `ref` or `out` parameter in the author's language, and so part of the icall's signature.
pub const MW_PARAM_OUT: u32 = 256;
/// This object crosses as an `mw_ref`, and is not borrowed. An object inside a table argument must.
pub const MW_PARAM_HANDLE: u32 = 512;
/// This result is an object in memory of your own: set `mw_slot.p` to it, or to null for nil. One address is one Lua
/// value, whether it is returned as its own type or as an ancestor, and an argument that is returned is that argument.
/// If its type has a `release`, each such result gives Lua a share: Lua keeps one until the value is collected or
/// destroyed, and releases the others at once. If not, scripts cannot destroy it: call `mw_host.forget` before you free
/// it. While Lua has one, its layout cannot change.
pub const MW_PARAM_EXTERNAL: u32 = 1024;
/// `n * MW_PARAM_LENGTH`, with `MW_PARAM_ARRAY`: an argument must have exactly `n` items.
pub const MW_PARAM_LENGTH: u32 = 65536;

/// A type of `mw_slot` by number.
pub type mw_basic = u32;
/// The type is `mw_value.type_id`. With that null too, the value is nil.
pub const MW_TYPE_NAMED: mw_basic = 0;
/// "bool".
pub const MW_TYPE_BOOL: mw_basic = 1;
/// "i8".
pub const MW_TYPE_I8: mw_basic = 2;
/// "i16".
pub const MW_TYPE_I16: mw_basic = 3;
/// "i32".
pub const MW_TYPE_I32: mw_basic = 4;
/// "i64".
pub const MW_TYPE_I64: mw_basic = 5;
/// "u8".
pub const MW_TYPE_U8: mw_basic = 6;
/// "u16".
pub const MW_TYPE_U16: mw_basic = 7;
/// "u32".
pub const MW_TYPE_U32: mw_basic = 8;
/// "u64".
pub const MW_TYPE_U64: mw_basic = 9;
/// "f32".
pub const MW_TYPE_F32: mw_basic = 10;
/// "f64".
pub const MW_TYPE_F64: mw_basic = 11;
/// "pointer".
pub const MW_TYPE_POINTER: mw_basic = 12;
/// "text".
pub const MW_TYPE_TEXT: mw_basic = 13;
/// "bytes".
pub const MW_TYPE_BYTES: mw_basic = 14;
/// "function".
pub const MW_TYPE_FUNCTION: mw_basic = 15;
/// "table".
pub const MW_TYPE_TABLE: mw_basic = 16;
/// "any".
pub const MW_TYPE_ANY: mw_basic = 17;

/// An argument or a result of one of the host's functions. For a result, the caller says which type it wants, and the
/// host checks and fills the slot. What that points to lasts until the thread next calls one of the host's functions
/// but `scratch`, `retain` and `log`, so a thunk can return it as it is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_value {
    /// One of `MW_TYPE_*`.
    pub basic: mw_basic,
    /// `MW_PARAM_*` bits.
    pub flags: u32,
    /// See `mw_type.id`.
    pub type_id: *const c_void,
    /// The value.
    pub slot: mw_slot,
}
