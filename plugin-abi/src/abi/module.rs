//! The descriptors of a module.

use std::ffi::{c_char, c_void};

use super::host::{mw_host, mw_thunk};

/// The most parameters an icall can have.
pub const MW_MAX_PARAMS: usize = 32;
/// The most results an icall can have.
pub const MW_MAX_RESULTS: usize = 16;

/// A parameter or a result.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_param {
    /// Shown in error messages. May be null.
    pub name: *const c_char,
    /// A name listed at `mw_slot`, or that of a value, object, enum or record among the module's types.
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
/// `module.Owner(...)`, and `module.Owner.name(...)`. A type has no constructor but these.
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
/// keys that are no member `__index` and `__newindex`. `__pairs` either gives a table to go through, or takes an
/// optional key and gives the next key, or nil, and its value.
pub const MW_ROLE_OPERATOR: mw_role = 7;
/// Called by the host, with no owner, parameter or result. The name says when:
/// "load" as a runtime takes the module's first version, "before_reload" in the old version of a swap,
/// "after_reload" in the new one, and "unload" as the runtime closes, after its objects and before its state.
/// If one of the first two fails, the new version is refused. If it is refused after "before_reload" has succeeded,
/// the old version gets "after_reload".
pub const MW_ROLE_HOOK: mw_role = 8;
/// Called by a migration, to write the owner's field `name` at `results[0].p`. Each parameter points to the field of
/// that name in the old instance, which it must not change. It is used only where all of those exist with those layouts.
pub const MW_ROLE_MIGRATE: mw_role = 9;

/// The thunk reads the state. The host refuses the call while one that writes it is running.
pub const MW_ICALL_READS_STATE: u32 = 1;
/// The thunk writes the state. The host refuses the call while one that reads or writes it is running.
pub const MW_ICALL_WRITES_STATE: u32 = 2;
/// Any thread may call it, and several at once. It does not write the state, and passes no object, table or reference.
pub const MW_ICALL_THREAD_SAFE: u32 = 4;
/// It finishes later, and only a coroutine can call it. The thunk finds a ticket in `results[0].u`, and either fails, or
/// returns `MW_PENDING` and has `mw_host.finish` called once with that ticket.
pub const MW_ICALL_WAITS: u32 = 8;

/// One entry of the icall table. Its full name is `module.Owner::name(types)`.
/// Icalls that differ in their parameters' types and not in name, owner or role are overloads. A call takes the first
/// of those that are nearest to its arguments.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_icall {
    /// The name that Lua uses.
    pub name: *const c_char,
    /// The name of the type or namespace it belongs to, or null for a function of the module.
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

/// Lua cannot see the field. It is listed so that a swap can keep it.
pub const MW_FIELD_PRIVATE: u32 = 1;
/// Lua can read the field but not assign to it. Of a container's part: it is a key, so a migration must keep
/// different ones apart.
pub const MW_FIELD_READ_ONLY: u32 = 2;
/// This field of an object is the object that it inherits from.
pub const MW_FIELD_BASE: u32 = 4;

/// A field of a type, or a member of an enum. The host reads and writes a public field in place, with no thunk.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_field {
    /// The name that Lua uses, and that a migration goes by.
    pub name: *const c_char,
    /// A number type, "bool" (one byte), "pointer", a value type or an enum with a size.
    /// A private field may have any type of the module,
    /// or be an `mw_ref`. Null for a member.
    pub type_name: *const c_char,
    /// Bytes from the start of the type.
    pub offset: usize,
    /// `MW_FIELD_*` bits, or in a record `MW_PARAM_*` bits.
    pub flags: u32,
    /// The number of an enum's member. For a field, its place in the declaration, from 1, if hashing or order follow that.
    pub value: i64,
    /// Writes the field's default at `results[0].p`, for an instance from a version that lacks the field.
    /// `args[0].text` is its name. If it is null, numbers, bools, pointers and structs of those start as zero.
    pub init: mw_thunk,
    /// Documentation. May be null.
    pub doc: *const c_char,
}

/// What a type is to the host.
pub type mw_kind = u32;
/// Plain bytes, copied when read from a field or stored in one. Aligned to at most 16.
pub const MW_KIND_VALUE: mw_kind = 0;
/// Passed by reference. Unless it is external, the host allocates it and may move it while nothing borrows it.
pub const MW_KIND_OBJECT: mw_kind = 1;
/// Never seen by Lua: the state, or the type of a private field.
pub const MW_KIND_INTERNAL: mw_kind = 2;
/// A private field's type whose layout is unknown. Its `fields` are the types that it may hold. It is kept by a swap
/// only if those are unchanged, and its `layout` is the same and not empty.
pub const MW_KIND_OPAQUE: mw_kind = 3;
/// Named integers. Its `fields` are its members, which need only a name and a value. Scripts hold those numbers, so a
/// new version may add and remove members but not renumber them.
pub const MW_KIND_ENUM: mw_kind = 4;
/// A plain Lua table with these fields, which crosses as a copy. It has no size.
pub const MW_KIND_RECORD: mw_kind = 5;
/// A table within the module's. It has only a name, and can own icalls.
pub const MW_KIND_NAMESPACE: mw_kind = 6;

/// A type. If a new version lays it out differently, the host migrates each instance by the names of the fields.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mw_type {
    /// Unique within the module. What stands before the last dot of a name that Lua sees is a namespace.
    pub name: *const c_char,
    /// The module that it belongs to, or null for this one. Other descriptors call another module's type `module.name`.
    /// All running modules must lay it out alike, and its own gives it methods.
    pub module: *const c_char,
    /// Any address that stands for it in this library, as `mw_value.type_id`. If null, this descriptor's own does.
    pub id: *const c_void,
    /// One of `MW_KIND_*`.
    pub kind: mw_kind,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes: a power of two. It may be 0 for a type that is never in memory.
    pub align: usize,
    /// Every field, private ones too. A migration loses one that is not listed, if it fits in the padding.
    pub fields: *const mw_field,
    /// The number of `fields`.
    pub field_count: usize,
    /// Whatever else the layout depends on, as text that is compared between versions. May be null.
    /// A type that has it is migrated only through `open` and `assemble`.
    pub layout: *const c_char,
    /// Releases what an instance holds, once; `args[0].p` points to it, and there is no state. If it is null, that
    /// of the base is used.
    pub drop: mw_thunk,
    /// For a container, whose `fields` are the parts of one item, and for a tagged union, whose `fields` are a member
    /// for each variant and parts called `variant.part`. Gives the variant of the instance at `args[0].p` as
    /// `results[0].text`, and a pointer to each part of each item as `results[1].items`. May be null.
    pub open: mw_thunk,
    /// The reverse of `open`, whose results are its two arguments: moves the parts into a new instance at
    /// `results[0].p`, which is whole even if it fails.
    pub assemble: mw_thunk,
    /// Frees the container at `args[0].p` without dropping its parts, or ends Lua's share of an external object.
    /// If it is null, that of the base is used.
    pub release: mw_thunk,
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
/// To link several plugins into an engine, compile each with `-Dmoonwire_plugin_entry=another_name`.
/// Thread: any. It may be called more than once. Lifetime: a library that has it is never unloaded.
pub type mw_entry = unsafe extern "C" fn(host: *const mw_host) -> *const mw_module;
