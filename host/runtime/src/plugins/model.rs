//! A module's descriptors, checked and owned. Every provider of icalls ends up as one of these.

use std::ffi::c_void;

use moonwire_plugin::abi::{mw_call, mw_slot, mw_status};

/// The code of an icall.
pub type Thunk = unsafe extern "C" fn(*const mw_call, *const mw_slot, *mut mw_slot) -> mw_status;

/// A type that the ABI defines.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Basic {
    #[default]
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Text,
    Bytes,
}

impl Basic {
    const NAMES: [(Self, &str); 13] = [
        (Self::Bool, "bool"),
        (Self::I8, "i8"),
        (Self::I16, "i16"),
        (Self::I32, "i32"),
        (Self::I64, "i64"),
        (Self::U8, "u8"),
        (Self::U16, "u16"),
        (Self::U32, "u32"),
        (Self::U64, "u64"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
        (Self::Text, "text"),
        (Self::Bytes, "bytes"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, candidate)| *candidate == name).map(|(basic, _)| *basic)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// Its size as a field. Strings cannot be fields.
    pub fn size(self) -> Option<usize> {
        match self {
            Self::Bool | Self::I8 | Self::U8 => Some(1),
            Self::I16 | Self::U16 => Some(2),
            Self::I32 | Self::U32 | Self::F32 => Some(4),
            Self::I64 | Self::U64 | Self::F64 => Some(8),
            Self::Text | Self::Bytes => None,
        }
    }

    /// The least and the greatest Lua integer that an integer type takes. A `u64` takes any, bit for bit.
    #[inline(always)]
    pub fn range(self) -> Option<(i64, i64)> {
        Some(match self {
            Self::I8 => (i8::MIN.into(), i8::MAX.into()),
            Self::I16 => (i16::MIN.into(), i16::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::I64 | Self::U64 => (i64::MIN, i64::MAX),
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TypeRef {
    Basic(Basic),
    /// An index into [`Module::types`].
    Named(usize),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum TypeKind {
    Value,
    Object,
    Internal,
    Opaque,
    Enum,
}

pub struct Field {
    pub name: String,
    pub ty: TypeRef,
    pub offset: usize,
    pub is_public: bool,
    pub is_read_only: bool,
}

pub struct Type {
    pub name: String,
    pub kind: TypeKind,
    pub size: usize,
    pub align: usize,
    pub fields: Vec<Field>,
    /// An enum's names and numbers.
    pub members: Vec<(String, i64)>,
    pub layout: String,
    pub drop: Option<Thunk>,
}

impl Type {
    /// Whether it is a class in Lua.
    pub fn is_exported(&self) -> bool {
        matches!(self.kind, TypeKind::Value | TypeKind::Object)
    }
}

/// What a thunk does with a value, an object or the state.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Reads,
    Writes,
    Consumes,
}

/// A parameter or a result.
pub struct Param {
    pub name: String,
    pub ty: TypeRef,
    pub usage: Use,
    pub is_optional: bool,
    pub is_array: bool,
    /// For an enum: whether it is any combination of the members.
    pub is_combined: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Function,
    Method,
    Constructor,
    Getter,
    Setter,
    StaticGetter,
    StaticSetter,
    Operator,
    Hook,
}

pub const HOOKS: [&str; 4] = ["load", "before_reload", "after_reload", "unload"];

/// The metamethods with one operand.
pub const UNARY_OPERATORS: [&str; 4] = ["__unm", "__bnot", "__len", "__tostring"];
/// Those with two, of which either may be the owner.
pub const BINARY_OPERATORS: [&str; 16] = [
    "__add", "__sub", "__mul", "__div", "__mod", "__pow", "__idiv", "__band", "__bor", "__bxor", "__shl", "__shr",
    "__concat", "__eq", "__lt", "__le",
];

pub struct Icall {
    pub name: String,
    /// An index into [`Module::types`].
    pub owner: Option<usize>,
    pub role: Role,
    pub state: Option<Use>,
    pub params: Vec<Param>,
    pub results: Vec<Param>,
    pub thunk: Thunk,
    pub data: *mut c_void,
}

pub struct Module {
    pub name: String,
    pub types: Vec<Type>,
    pub icalls: Vec<Icall>,
    /// The icalls that are for the host, and not for Lua.
    pub hooks: Vec<Icall>,
    /// The state's type and initialiser.
    pub state: Option<(usize, Option<Thunk>)>,
}

// SAFETY: the only pointers are the icalls' `data`, which the host passes back to the plugin and never follows.
unsafe impl Send for Module {}
// SAFETY: as above, and nothing in a module changes.
unsafe impl Sync for Module {}

impl Module {
    pub fn type_name(&self, ty: TypeRef) -> &str {
        match ty {
            TypeRef::Basic(basic) => basic.name(),
            TypeRef::Named(index) => &self.types[index].name,
        }
    }

    pub fn enumeration(&self, ty: TypeRef) -> Option<&Type> {
        let TypeRef::Named(index) = ty else { return None };
        Some(&self.types[index]).filter(|ty| ty.kind == TypeKind::Enum)
    }

    /// The icall as a script writes it: `geometry.dot`, `geometry.Body:step`.
    pub fn lua_name(&self, icall: &Icall) -> String {
        let separator = if icall.role == Role::Method { ':' } else { '.' };
        match icall.owner {
            Some(owner) => format!("{}.{}{separator}{}", self.name, self.types[owner].name, icall.name),
            None => format!("{}.{}", self.name, icall.name),
        }
    }

    /// The icall's full name: `geometry.Body::step(Body,f32)`.
    pub fn signature(&self, icall: &Icall) -> String {
        let owner = icall.owner.map(|owner| format!(".{}", self.types[owner].name)).unwrap_or_default();
        format!("{}{owner}::{}", self.name, self.overload_name(icall))
    }

    /// What tells it from the other icalls of its owner: `step(Body,f32)`.
    pub fn overload_name(&self, icall: &Icall) -> String {
        let params: Vec<_> = icall
            .params
            .iter()
            .map(|param| self.type_name(param.ty).to_owned() + if param.is_array { "[]" } else { "" })
            .collect();
        format!("{}({})", icall.name, params.join(","))
    }
}
