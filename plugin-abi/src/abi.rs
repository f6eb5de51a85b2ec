//! The C ABI between a host and its plugins. `include/moonwire_plugin.h` is generated from this file.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_void};

/// A plugin loads only in a host with the same major version.
pub const MW_ABI_MAJOR: u16 = 1;
/// Rises when something is appended. A plugin loads in a host whose minor version is the same or higher.
pub const MW_ABI_MINOR: u16 = 0;

/// The most parameters an icall can have.
pub const MW_MAX_PARAMS: usize = 32;
/// The most results an icall can have.
pub const MW_MAX_RESULTS: usize = 16;

/// How a thunk ended.
pub type mw_status = i32;
/// Every result is written.
pub const MW_OK: mw_status = 0;
/// No result is written, and `mw_host.fail` has the reason.
pub const MW_ERROR: mw_status = 1;
/// Reserved for calls that finish later. A host of ABI 1.0 reports it as an error.
pub const MW_PENDING: mw_status = 2;

/// Bytes by pointer and length. They may contain NUL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_span {
    /// The first byte. May be null if `len` is 0.
    pub ptr: *const c_char,
    /// The number of bytes.
    pub len: usize,
}

/// One argument or result. The type's name in the descriptor says which member is in use.
#[repr(C)]
#[derive(Clone, Copy)]
pub union mw_slot {
    /// "i8", "i16", "i32" and "i64", checked to fit. "bool", as 0 or 1. An enum, checked to be a member.
    pub i: i64,
    /// "u8", "u16", "u32" and "u64", checked to fit. A "u64" is a Lua integer bit for bit.
    pub u: u64,
    /// "f32", checked to fit, and "f64".
    pub f: f64,
    /// A value or an object. As a result, the host has set it to memory for the thunk to fill,
    /// which for an object is zeroed.
    /// Lifetime: the call. Two value arguments may be the same memory.
    pub p: *mut c_void,
    /// "text", which is UTF-8, and "bytes". An argument is followed by a NUL and lives for the call.
    /// A result must outlive the thunk: static, part of an argument or the state, or from `mw_host.scratch`.
    pub text: mw_span,
    /// An optional argument or result is nil if `words[1]` is `MW_ABSENT`. For such a result the host has zeroed it.
    pub words: [u64; 2],
}

/// See `mw_slot.words`. No string is so long.
pub const MW_ABSENT: u64 = 0x7FFF_FFFF_FFFF_FFFF;

/// What a thunk knows of its call. Lifetime: the call. The host makes it, and may append members.
#[repr(C)]
pub struct mw_call {
    /// The host's functions.
    pub host: *const mw_host,
    /// The module's state in the calling runtime, or null if it declares none.
    pub state: *mut c_void,
    /// The `data` of the icall's descriptor.
    pub data: *mut c_void,
}

/// The code of an icall. `args` and `results` hold one slot for each that the descriptor lists.
/// No longjmp, exception or panic may leave it.
/// Thread: the one that owns the calling runtime. Runtimes on different threads may call it at once.
pub type mw_thunk =
    Option<unsafe extern "C" fn(call: *const mw_call, args: *const mw_slot, results: *mut mw_slot) -> mw_status>;

/// A level for `mw_host.log`.
pub type mw_log_level = u32;
/// Something failed.
pub const MW_LOG_ERROR: mw_log_level = 1;
/// Something looks wrong.
pub const MW_LOG_WARN: mw_log_level = 2;
/// Worth knowing.
pub const MW_LOG_INFO: mw_log_level = 3;
/// For whoever debugs the plugin.
pub const MW_LOG_DEBUG: mw_log_level = 4;

/// The host's functions. Lifetime: the process. Members are only ever appended.
#[repr(C)]
pub struct mw_host {
    /// The size of this struct in the host.
    pub size: u32,
    /// The host's `MW_ABI_MAJOR`.
    pub abi_major: u16,
    /// The host's `MW_ABI_MINOR`.
    pub abi_minor: u16,
    /// Copies the reason why the call failed, and returns `MW_ERROR` for the thunk to return next.
    /// Thread: the call's. Lifetime: `message` is not kept.
    pub fail: unsafe extern "C" fn(call: *const mw_call, message: *const c_char, len: usize) -> mw_status,
    /// Gives `len` bytes to build a "text" or "bytes" result in, or null if there is no memory.
    /// Thread: the call's. Lifetime: until the host has read the results; the host frees them.
    pub scratch: unsafe extern "C" fn(call: *const mw_call, len: usize) -> *mut c_char,
    /// Writes a line to the host's log.
    /// Thread: any. Lifetime: `message` is not kept.
    pub log: unsafe extern "C" fn(level: mw_log_level, message: *const c_char, len: usize),
    /// Whether the calling thread owns a runtime.
    /// Thread: any.
    pub is_owner_thread: unsafe extern "C" fn() -> bool,
    /// Gives the function table of a named extension, or null if the host lacks it. ABI 1.0 defines none.
    /// Thread: any. Lifetime: `name` is not kept; the table lives as long as the process.
    pub extension: unsafe extern "C" fn(name: *const c_char) -> *const c_void,
}

/// The thunk changes this value or object. No other argument or running call then uses the same object.
pub const MW_PARAM_MUTABLE: u32 = 1;
/// The thunk takes this object over, even if it fails. The host never drops it, and its Lua value goes stale.
pub const MW_PARAM_CONSUMED: u32 = 2;
/// This argument or result may be nil, and such arguments at the end may be left out. See `mw_slot.words`.
pub const MW_PARAM_OPTIONAL: u32 = 4;
/// This argument of an enum type is flags: it may have any of the bits that the members have.
pub const MW_PARAM_COMBINED: u32 = 8;
/// This argument or result is a Lua list of the type, which is a number type, "bool" or a value. It crosses as a copy:
/// `mw_slot.text` has its first item and its count of items, and the lifetimes of text. Only an argument is aligned.
pub const MW_PARAM_ARRAY: u32 = 16;

/// A parameter or a result.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_param {
    /// Shown in error messages. May be null.
    pub name: *const c_char,
    /// A name listed at `mw_slot`, or that of a value, object or enum type of the module.
    pub type_name: *const c_char,
    /// `MW_PARAM_*` bits.
    pub flags: u32,
}

/// How Lua reaches an icall.
pub type mw_role = u32;
/// `module.name(...)`, or with an owner `module.Owner.name(...)`.
pub const MW_ROLE_FUNCTION: mw_role = 0;
/// `x:name(...)`. The first parameter is the owner.
pub const MW_ROLE_METHOD: mw_role = 1;
/// `module.Owner(...)`, and `module.Owner.name(...)`.
pub const MW_ROLE_CONSTRUCTOR: mw_role = 2;
/// Reading `x.name`. The one parameter is the owner, and there is one result.
pub const MW_ROLE_GETTER: mw_role = 3;
/// `x.name = value`. The parameters are the owner and the value.
pub const MW_ROLE_SETTER: mw_role = 4;
/// Reading `module.name` or `module.Owner.name`: a constant or a static property. No parameter, and one result.
pub const MW_ROLE_STATIC_GETTER: mw_role = 5;
/// Assigning to those. The one parameter is the value.
pub const MW_ROLE_STATIC_SETTER: mw_role = 6;
/// An operator of the owner, which is one of its parameters. The name is that of Lua's metamethod: `__add` and the
/// other arithmetic and bitwise ones, `__concat`, `__eq`, `__lt`, `__le`, `__len`, `__tostring`, `__call`, and for
/// keys that are no member `__index` and `__newindex`.
pub const MW_ROLE_OPERATOR: mw_role = 7;
/// Called by the host, with no owner, parameter or result. The name says when:
/// "load" as a runtime takes the module's first version, "before_reload" in the old version of a swap,
/// "after_reload" in the new one, and "unload" as the runtime closes, after its objects and before its state.
/// If one of the first two fails, the new version is refused.
pub const MW_ROLE_HOOK: mw_role = 8;

/// The thunk reads the state. The host refuses the call while one that writes it is running.
pub const MW_ICALL_READS_STATE: u32 = 1;
/// The thunk writes the state. The host refuses the call while one that reads or writes it is running.
pub const MW_ICALL_WRITES_STATE: u32 = 2;

/// One entry of the icall table. Its full name is `module.Owner::name(types)`.
/// Icalls that differ in their parameters' types and not in name, owner or role are overloads. A call takes the first
/// of those that convert the fewest numbers between integer and float.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_icall {
    /// The name that Lua uses.
    pub name: *const c_char,
    /// The name of the type it belongs to, or null for a function of the module.
    pub owner: *const c_char,
    /// One of `MW_ROLE_*`.
    pub role: mw_role,
    /// `MW_ICALL_*` bits.
    pub flags: u32,
    /// The parameters, in order.
    pub params: *const mw_param,
    /// At most `MW_MAX_PARAMS`.
    pub param_count: usize,
    /// The results, in order.
    pub results: *const mw_param,
    /// At most `MW_MAX_RESULTS`.
    pub result_count: usize,
    /// The code.
    pub thunk: mw_thunk,
    /// Passed to the thunk as `mw_call.data`. The host never reads through it.
    pub data: *mut c_void,
    /// Documentation. May be null.
    pub doc: *const c_char,
}

/// Lua cannot see the field. It is listed so that a change of layout is noticed.
pub const MW_FIELD_PRIVATE: u32 = 1;
/// Lua can read the field but not assign to it.
pub const MW_FIELD_READ_ONLY: u32 = 2;

/// A field of a type. The host reads and writes a public one in place, with no thunk.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_field {
    /// The name that Lua uses.
    pub name: *const c_char,
    /// A number type, "bool" (one byte) or a value type. A private field may have any type of the module.
    pub type_name: *const c_char,
    /// Bytes from the start of the type.
    pub offset: usize,
    /// `MW_FIELD_*` bits.
    pub flags: u32,
    /// The number of an enum's member.
    pub value: i64,
    /// Documentation. May be null.
    pub doc: *const c_char,
}

/// What a type is to the host.
pub type mw_kind = u32;
/// Plain bytes, copied when read from a field or stored in one. Aligned to at most 16.
pub const MW_KIND_VALUE: mw_kind = 0;
/// Passed by reference and owned by Lua. The host allocates it and may move it between calls.
pub const MW_KIND_OBJECT: mw_kind = 1;
/// Never seen by Lua: the state, or the type of a private field. Its fields may lie behind a pointer.
pub const MW_KIND_INTERNAL: mw_kind = 2;
/// A private field's type whose layout is unknown. While one is live, no other version is swapped in.
pub const MW_KIND_OPAQUE: mw_kind = 3;
/// Named integers. Its `fields` are its members, which need only a name and a value. Scripts hold those numbers, so a
/// new version may add and remove members but not renumber them.
pub const MW_KIND_ENUM: mw_kind = 4;

/// A type. A new version of the plugin is accepted only if it lays the type out as the running one does.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_type {
    /// Unique within the module.
    pub name: *const c_char,
    /// One of `MW_KIND_*`.
    pub kind: mw_kind,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes: a power of two. An enum's may be 0.
    pub align: usize,
    /// Every field, private ones too.
    pub fields: *const mw_field,
    /// The number of `fields`.
    pub field_count: usize,
    /// Whatever else the layout depends on, as text that is compared between versions. May be null.
    pub layout: *const c_char,
    /// Releases what an object or the state holds, once; `args[0].p` points to it. May be null.
    pub drop: mw_thunk,
    /// Documentation. May be null.
    pub doc: *const c_char,
}

/// The ABI that a plugin was built with. In C, `MW_ABI` fills it in.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_abi {
    /// `MW_ABI_MAJOR`.
    pub major: u16,
    /// `MW_ABI_MINOR`.
    pub minor: u16,
    /// `sizeof(mw_module)`. The host takes members that lie past a size as zero.
    pub module_size: u16,
    /// `sizeof(mw_type)`.
    pub type_size: u16,
    /// `sizeof(mw_field)`.
    pub field_size: u16,
    /// `sizeof(mw_icall)`.
    pub icall_size: u16,
    /// `sizeof(mw_param)`.
    pub param_size: u16,
}

/// All that a plugin exports. In every descriptor zero means the default, and strings are UTF-8 ending in NUL.
/// Lifetime: it and all that it points to stay valid and unchanged while the library is loaded.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_module {
    /// `MW_ABI`.
    pub abi: mw_abi,
    /// What Lua passes to `require`, whatever the file is called.
    pub name: *const c_char,
    /// The types, in any order.
    pub types: *const mw_type,
    /// The number of `types`.
    pub type_count: usize,
    /// The icall table. A reload swaps all of it at once.
    pub icalls: *const mw_icall,
    /// The number of `icalls`.
    pub icall_count: usize,
    /// The name of the state's type, or null. The host keeps one for each runtime, across reloads.
    /// A plugin's own statics start afresh in each version.
    pub state_type: *const c_char,
    /// Fills the zeroed state at `results[0].p`, once for each runtime. May be null.
    pub state_init: mw_thunk,
    /// Documentation. May be null.
    pub doc: *const c_char,
}

/// The type of `moonwire_plugin_entry`, the one symbol that a plugin exports. Null refuses the host.
/// Thread: any. It may be called more than once. Lifetime: a library that has it is never unloaded.
pub type mw_entry = unsafe extern "C" fn(host: *const mw_host) -> *const mw_module;
