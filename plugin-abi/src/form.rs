//! The type of a parameter or a result, as a constant.

use std::ptr;

use crate::abi::*;
use crate::describe::{Description, ParamInfo};

/// What descriptors call each [`mw_basic`].
pub const BASIC_NAMES: [&str; 18] = [
    "", "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "pointer", "text", "bytes",
    "function", "table", "any",
];

/// Stands for a type of a module. It is a static, whose address is the type's id.
pub struct Named(pub fn(&mut Description) -> String);

impl Named {
    /// Its `mw_type.id`.
    pub fn id(&'static self) -> *const std::ffi::c_void {
        ptr::from_ref(self).cast()
    }
}

/// A type, and how it crosses.
#[derive(Clone, Copy)]
pub struct Form {
    basic: mw_basic,
    /// `MW_PARAM_*` bits.
    pub flags: u32,
    named: Option<&'static Named>,
}

impl Form {
    /// That of what has no slot, or several.
    pub const NONE: Self = Self::basic(MW_TYPE_NAMED);

    /// A type that the ABI defines.
    pub const fn basic(basic: mw_basic) -> Self {
        Self { basic, flags: 0, named: None }
    }

    /// A type of a module.
    pub const fn named(named: &'static Named) -> Self {
        Self { named: Some(named), ..Self::NONE }
    }

    /// The same with more `MW_PARAM_*` bits.
    pub const fn with(self, flags: u32) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    /// Its name in descriptors. A type of a module gets listed.
    pub fn name(self, description: &mut Description) -> String {
        self.named.map_or_else(|| BASIC_NAMES[self.basic as usize].to_owned(), |named| named.0(description))
    }

    /// A parameter or a result of it.
    pub fn describe(self, description: &mut Description, name: &'static str) -> ParamInfo {
        ParamInfo { name, type_name: self.name(description), flags: self.flags }
    }

    /// A value of it, with the slot zeroed.
    #[inline(always)]
    pub(crate) fn blank(self) -> mw_value {
        let type_id = self.named.map_or(ptr::null(), Named::id);
        mw_value { basic: self.basic, flags: self.flags, type_id, slot: mw_slot { words: [0; 2] } }
    }
}
