//! Lua values as they lie in memory: read and written with no call into Lua.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;

use mlua::ffi;

use crate::sys::{self, Payload, TString, TValue, Udata};

/// One value on a Lua stack. What it refers to is alive while it is borrowed.
#[repr(transparent)]
pub struct Slot(pub(crate) TValue);

impl Slot {
    /// `nil`, off the stack.
    pub const NIL: Self = Self(TValue { payload: Payload { integer: 0 }, tag: sys::NIL });

    /// A copy off the stack. It does not keep the value alive.
    ///
    /// # Safety
    /// The original stays on the stack while the copy is used.
    #[inline(always)]
    pub unsafe fn copy(&self) -> Self {
        Self(TValue { payload: self.0.payload, tag: self.0.tag })
    }

    /// Whether it is `nil`.
    #[inline(always)]
    pub fn is_nil(&self) -> bool {
        self.0.tag & 0x0F == sys::NIL
    }

    /// The value, if it is a boolean.
    #[inline(always)]
    pub fn boolean(&self) -> Option<bool> {
        matches!(self.0.tag, sys::TRUE | sys::FALSE).then_some(self.0.tag == sys::TRUE)
    }

    /// The value, if it is an integer.
    #[inline(always)]
    pub fn integer(&self) -> Option<i64> {
        // SAFETY: the tag says which member is in use.
        if self.0.tag == sys::INTEGER { Some(unsafe { self.0.payload.integer }) } else { None }
    }

    /// The value, if it is a float.
    #[inline(always)]
    pub fn float(&self) -> Option<f64> {
        // SAFETY: the tag says which member is in use.
        if self.0.tag == sys::FLOAT { Some(unsafe { self.0.payload.float }) } else { None }
    }

    /// The value, if it is a light userdata.
    #[inline(always)]
    pub fn pointer(&self) -> Option<*mut c_void> {
        // SAFETY: the tag says which member is in use.
        if self.0.tag == sys::POINTER { Some(unsafe { self.0.payload.object }) } else { None }
    }

    /// Whether the two are equal without metamethods, and of the same type.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self.string(), other.string(), self.float()) {
            (Some(string), Some(other), _) => string.bytes() == other.bytes(),
            (.., Some(float)) => other.float() == Some(float),
            _ if self.is_nil() || self.boolean().is_some() => {
                self.boolean() == other.boolean() && self.is_nil() == other.is_nil()
            }
            _ if self.integer().is_some() => self.integer() == other.integer(),
            // SAFETY: every other type holds an address.
            _ => self.0.tag == other.0.tag && unsafe { self.0.payload.object == other.0.payload.object },
        }
    }

    /// Whether it is a function.
    #[inline(always)]
    pub fn is_function(&self) -> bool {
        i32::from(self.0.tag & 0x0F) == ffi::LUA_TFUNCTION
    }

    /// The value, if it is a string.
    #[inline(always)]
    pub fn string(&self) -> Option<Str<'_>> {
        let is_string = matches!(self.0.tag, sys::SHORT_STRING | sys::LONG_STRING);
        // SAFETY: the tag says which member is in use, and objects are never null.
        is_string.then(|| Str(unsafe { NonNull::new_unchecked(self.0.payload.object.cast()) }, PhantomData))
    }

    /// The value, if it is a full userdata. One that Moonwire did not make has the tag 0.
    #[inline(always)]
    pub fn native(&self) -> Option<Native> {
        // SAFETY: the tag says which member is in use, and objects are never null.
        (self.0.tag == sys::USERDATA).then(|| Native(unsafe { NonNull::new_unchecked(self.0.payload.object.cast()) }))
    }

    /// What Lua's `type` gives.
    pub fn type_name(&self) -> &'static str {
        // SAFETY: `lua_typename` does not use its state, and returns a static string for every basic type.
        let name = unsafe { CStr::from_ptr(ffi::lua_typename(std::ptr::null_mut(), (self.0.tag & 0x0F).into())) };
        name.to_str().unwrap_or_default()
    }

    /// How an error message names it: a number by its value, and anything else by its type.
    pub fn describe(&self) -> String {
        let number =
            self.integer().map(|integer| integer.to_string()).or(self.float().map(|float| format!("{float:?}")));
        number.unwrap_or_else(|| self.type_name().to_owned())
    }

    #[inline(always)]
    fn set(&mut self, tag: u8, payload: Payload) {
        self.0.payload = payload;
        self.0.tag = tag;
    }

    /// Stores `nil`.
    #[inline(always)]
    pub fn set_nil(&mut self) {
        self.0.tag = sys::NIL;
    }

    /// Stores a boolean.
    #[inline(always)]
    pub fn set_boolean(&mut self, value: bool) {
        self.0.tag = if value { sys::TRUE } else { sys::FALSE };
    }

    /// Stores an integer.
    #[inline(always)]
    pub fn set_integer(&mut self, integer: i64) {
        self.set(sys::INTEGER, Payload { integer });
    }

    /// Stores a float.
    #[inline(always)]
    pub fn set_float(&mut self, float: f64) {
        self.set(sys::FLOAT, Payload { float });
    }

    /// Stores an integer, or the float with its bits, with no branch.
    #[inline(always)]
    pub fn set_number(&mut self, bits: i64, kind: Number) {
        self.set(kind as u8, Payload { integer: bits });
    }

    /// Stores a light userdata.
    #[inline(always)]
    pub fn set_pointer(&mut self, object: *mut c_void) {
        self.set(sys::POINTER, Payload { object });
    }

    /// Stores the same value as another slot.
    #[inline(always)]
    pub fn set_copy(&mut self, other: &Self) {
        self.set(other.0.tag, other.0.payload);
    }

    /// Stores a native value.
    #[inline(always)]
    pub fn set_native(&mut self, native: Native) {
        self.set(sys::USERDATA, Payload { object: native.0.as_ptr().cast() });
    }

    /// Stores an object.
    #[inline(always)]
    pub fn set_anchored(&mut self, value: Anchored) {
        self.set(value.tag, Payload { object: value.object });
    }
}

/// A string, table or function that something else keeps alive. See [`Vm::anchored`](crate::Vm::anchored).
#[derive(Clone, Copy)]
pub struct Anchored {
    pub(crate) object: *mut c_void,
    pub(crate) tag: u8,
}

impl From<Anchored> for Slot {
    #[inline(always)]
    fn from(Anchored { object, tag }: Anchored) -> Self {
        Self(TValue { payload: Payload { object }, tag })
    }
}

impl Anchored {
    /// The string, if it is an interned one.
    pub fn interned(self) -> Option<Str<'static>> {
        NonNull::new(self.object.cast())
            .filter(|_| self.tag == sys::SHORT_STRING)
            .map(|string| Str(string, PhantomData))
    }
}

/// A Lua string. Two interned ones are equal exactly if their addresses are.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Str<'a>(NonNull<TString>, PhantomData<&'a TString>);

/// A bit of the collector's byte that only Lua's internal test library uses, and that every sweep keeps.
const KNOWN_UTF8: u8 = 0x80;

impl<'a> Str<'a> {
    /// # Safety
    /// The string is alive for `'a`.
    pub(crate) unsafe fn from_raw(string: *mut TString) -> Self {
        Self(NonNull::new(string).expect("a string is not null"), PhantomData)
    }

    /// Its address.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    /// Its hash, if it is interned.
    #[inline(always)]
    pub fn hash(self) -> u32 {
        // SAFETY: the string is alive for `'a`.
        unsafe { (*self.0.as_ptr()).hash }
    }

    /// Its bytes. A NUL follows them.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        let string = self.0.as_ptr();
        // SAFETY: the string is alive for `'a`, and its bytes never change.
        unsafe {
            let len = if (*string).short_len == u8::MAX { (*string).long_len } else { (*string).short_len.into() };
            slice::from_raw_parts((&raw const (*string).contents).cast(), len)
        }
    }

    /// Whether [`Self::is_utf8`] has said yes before.
    #[inline(always)]
    pub fn is_known_utf8(self) -> bool {
        // SAFETY: the string is alive for `'a`.
        unsafe { (*self.0.as_ptr()).marked & KNOWN_UTF8 != 0 }
    }

    /// Whether it is UTF-8. Each string is scanned once.
    #[inline]
    pub fn is_utf8(self) -> bool {
        if !self.is_known_utf8() && str::from_utf8(self.bytes()).is_ok() {
            // SAFETY: the string is alive for `'a`, and only its VM's thread touches it.
            unsafe { (*self.0.as_ptr()).marked |= KNOWN_UTF8 };
        }
        self.is_known_utf8()
    }
}

/// A full userdata. It must not be kept past the call or hook that it was found in.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq)]
pub struct Native(pub(crate) NonNull<Udata>);

impl Native {
    /// The alignment of [`Self::payload`].
    pub const ALIGN: usize = if size_of::<Udata>().is_multiple_of(16) { 16 } else { 8 };

    /// The tag that it was made with. Setting its metatable resets that to 0.
    #[inline(always)]
    pub fn tag(self) -> u32 {
        // SAFETY: it is alive during its call or hook.
        unsafe { (*self.0.as_ptr()).tag }
    }

    /// Changes its tag.
    ///
    /// # Safety
    /// Its memory is what the new tag stands for.
    pub unsafe fn set_tag(self, tag: u32) {
        // SAFETY: it is alive during its call or hook.
        unsafe { (*self.0.as_ptr()).tag = tag };
    }

    /// The size of [`Self::payload`].
    pub fn size(self) -> usize {
        // SAFETY: it is alive during its call or hook.
        unsafe { (*self.0.as_ptr()).len }
    }

    /// Its memory, which never moves.
    #[inline(always)]
    pub fn payload(self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }
}

/// Which of Lua's two numbers a slot is to hold.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Number {
    /// 64 bits, signed.
    Integer = sys::INTEGER,
    /// A double.
    Float = sys::FLOAT,
}
