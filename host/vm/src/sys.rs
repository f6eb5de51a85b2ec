//! Mirrors of the Lua structs that Rust touches, and the functions of `c/mw_hooks.c`.

use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;

use mlua::ffi::{lua_CFunction, lua_State};

pub const NIL: u8 = 0;
pub const FALSE: u8 = 1;
pub const TRUE: u8 = 0x11;
pub const INTEGER: u8 = 3;
pub const FLOAT: u8 = 0x13;
pub const POINTER: u8 = 2;
pub const COLLECTABLE: u8 = 0x40;
pub const SHORT_STRING: u8 = 0x44;
pub const LONG_STRING: u8 = 0x54;
pub const USERDATA: u8 = 0x47;
pub const TABLE: u8 = 0x45;
pub const LUA_CLOSURE: u8 = 0x46;
pub const C_CLOSURE: u8 = 0x66;

#[repr(C)]
#[derive(Clone, Copy)]
pub union Payload {
    pub object: *mut c_void,
    pub integer: i64,
    pub float: f64,
}

/// Its padding is in use on the stack and in tables, so it is only ever written member by member.
#[repr(C)]
pub struct TValue {
    pub payload: Payload,
    pub tag: u8,
}

#[repr(C)]
pub struct GcObject {
    pub next: *mut GcObject,
    pub tag: u8,
}

#[repr(C)]
pub struct TString {
    next: *mut c_void,
    pub tag: u8,
    pub marked: u8,
    extra: u8,
    pub short_len: u8,
    pub hash: u32,
    pub long_len: usize,
    pub contents: [u8; 0],
}

#[repr(C)]
pub struct Udata {
    pub next: *mut GcObject,
    pub kind: u8,
    pub marked: u8,
    pub user_values: u16,
    pub tag: u32,
    pub len: usize,
    pub metatable: *mut c_void,
    pub payload: [u64; 0],
}

/// The start of `lua_State`.
#[repr(C)]
pub struct State {
    next: *mut c_void,
    header: [u16; 3],
    pub top: *mut TValue,
    pub global: *mut Global,
    /// The running call, which starts with the slot of its function.
    pub frame: *mut *mut TValue,
    pub stack_last: *mut TValue,
    pub stack: *mut TValue,
}

#[repr(C)]
pub struct Upvaldesc {
    pub name: *mut TString,
    place: [u8; 3],
    pub local: u32,
}

#[repr(C)]
pub struct AbsLineInfo {
    pc: c_int,
    pub line: c_int,
}

/// The start of `Proto`.
#[repr(C)]
pub struct Proto {
    next: *mut c_void,
    header: [u8; 5],
    pub used: u8,
    pub upvalue_count: c_int,
    constant_count: c_int,
    code_len: c_int,
    line_len: c_int,
    pub child_count: c_int,
    local_count: c_int,
    pub absolute_line_len: c_int,
    pub first_line: c_int,
    pub last_line: c_int,
    pub successor: *mut LClosure,
    handle: *mut LClosure,
    constants: *mut TValue,
    code: *mut u32,
    pub children: *mut *mut Proto,
    pub upvalues: *mut Upvaldesc,
    pub lines: *mut i8,
    pub absolute_lines: *mut AbsLineInfo,
}

#[repr(C)]
pub struct LClosure {
    next: *mut c_void,
    pub tag: u8,
    marked: u8,
    pub upvalue_count: u8,
    gray: *mut c_void,
    pub proto: *mut Proto,
    current: *mut LClosure,
    pub upvalues: [*mut c_void; 0],
}

/// A C closure with one upvalue.
#[repr(C)]
pub struct CClosure {
    next: *mut c_void,
    header: [u8; 3],
    gray: *mut c_void,
    function: *const c_void,
    pub upvalue: TValue,
}

#[repr(C)]
pub struct Hooks {
    pub running: *mut State,
    pub get: *const c_void,
    pub set: *const c_void,
    pub context: *const c_void,
    pub pool: *mut c_void,
}

/// The start of `global_State`.
#[repr(C)]
pub struct Global {
    pub hooks: Hooks,
    allocator: [*mut c_void; 2],
    total_bytes: isize,
    pub debt: isize,
    estimates: [usize; 2],
    strings: *mut c_void,
    string_counts: [c_int; 2],
    constants: [TValue; 2],
    seed: u32,
    pub current_white: u8,
    collector: [u8; 10],
    /// Every object, newest first, but for those in `finalizable`.
    pub objects: *mut GcObject,
    sweep: *mut c_void,
    pub finalizable: *mut GcObject,
}

/// The bits of `current_white` that are a colour.
pub const WHITE_BITS: u8 = 0x18;

const OFFSETS: [usize; 15] = [
    size_of::<TValue>(),
    offset_of!(TString, contents),
    offset_of!(Udata, tag),
    offset_of!(Udata, payload),
    offset_of!(State, top),
    offset_of!(State, stack),
    size_of::<Upvaldesc>(),
    offset_of!(Proto, successor),
    offset_of!(Proto, absolute_lines),
    offset_of!(LClosure, upvalues),
    offset_of!(CClosure, upvalue),
    0,
    offset_of!(Global, debt),
    offset_of!(Global, current_white),
    offset_of!(Global, finalizable),
];

pub fn assert_layouts() {
    assert_eq!(OFFSETS, mw_offsets, "the C compiler lays out Lua's structs differently from their Rust mirrors");
}

unsafe extern "C" {
    safe static mw_offsets: [usize; OFFSETS.len()];
    pub fn mw_isbusy(main: *mut State) -> c_int;
    pub fn mw_pbatch(
        state: *mut State,
        handler: *mut TValue,
        results: c_int,
        step: unsafe extern "C" fn(*mut c_void, *mut TValue) -> bool,
        context: *mut c_void,
    ) -> c_int;
    pub fn mw_lasttraceback(state: *mut State) -> *const TValue;
    pub fn mw_collectstep(state: *mut State) -> c_int;
    pub fn mw_postponecollection(state: *mut State);
    pub fn mw_markframe(state: *mut State) -> c_int;
    pub fn mw_isinicall(main: *mut State) -> c_int;
    pub fn mw_eachnative(state: *mut State, visit: unsafe extern "C" fn(*mut c_void, *mut Udata), context: *mut c_void);
    pub fn mw_pcall(state: *mut State, handler: *mut TValue, results: c_int, on_error: lua_CFunction) -> c_int;
    pub fn mw_rawset(state: *mut State, table: *mut c_void, key: *const TValue, value: *const TValue) -> c_int;
    pub fn mw_nextentry(table: *mut c_void, cursor: *mut usize, key: *mut TValue) -> *const TValue;
    pub fn mw_emergency(state: *mut State);
    pub fn mw_finalizelater(state: *mut State, native: *mut Udata);
    pub fn mw_newstring(state: *mut State, bytes: *const c_char, len: usize) -> *mut TString;
    pub fn mw_length(list: *mut c_void) -> usize;
    pub fn mw_item(list: *mut c_void, index: usize) -> *const TValue;
    pub fn mw_newlist(state: *mut State, len: usize) -> *mut c_void;
    pub fn mw_setitem(state: *mut State, list: *mut c_void, index: usize, item: *const TValue);
    pub fn mw_readstemporary(state: *mut State) -> c_int;
    pub fn mw_barrier(state: *mut State, holder: *mut c_void, held: *mut c_void);
    pub fn mw_address(object: *mut GcObject) -> *const c_void;
}

unsafe extern "C-unwind" {
    pub fn mw_icall(state: *mut lua_State) -> c_int;
    pub fn mw_traceback(state: *mut lua_State) -> c_int;
    pub fn mw_keeperror(state: *mut lua_State) -> c_int;
    pub fn mw_copylines(state: *mut lua_State) -> c_int;
    pub fn mw_newhandle(state: *mut lua_State) -> c_int;
}
