//! Types, icalls and modules.

use std::ffi::c_void;
use std::ops::Deref;
use std::sync::Arc;

use moonwire_plugin::abi::*;
use rustc_hash::FxHashMap;

use super::basic::Basic;

/// The code of an icall.
pub type Thunk = unsafe extern "C" fn(*const mw_call, *const mw_slot, *mut mw_slot) -> mw_status;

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
    Record,
    Namespace,
}

pub struct Field {
    pub name: String,
    pub ty: TypeRef,
    pub offset: usize,
    /// `MW_FIELD_*` bits, or in a record `MW_PARAM_*` bits.
    pub flags: u32,
    /// Its place in the declaration, or 0.
    pub rank: i64,
    pub init: Option<Thunk>,
    pub doc: String,
}

impl Field {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn is_public(&self) -> bool {
        !self.has(MW_FIELD_PRIVATE | MW_FIELD_BASE)
    }

    /// How a record's field crosses.
    pub fn form(&self) -> Form {
        Form { ty: self.ty, flags: self.flags }
    }
}

pub struct Type {
    /// What the module's other descriptors call it.
    pub name: String,
    /// `geometry.Vec3`, in every module that has it.
    pub full_name: String,
    /// Whether it belongs to this module.
    pub is_own: bool,
    /// Its `mw_type.id`.
    pub id: usize,
    pub kind: TypeKind,
    pub size: usize,
    pub align: usize,
    pub fields: Vec<Field>,
    /// The names and numbers of an enum's members, or a tagged union's variants.
    pub members: Vec<(String, i64)>,
    /// The documentation of each of those.
    pub member_docs: Vec<String>,
    pub layout: String,
    pub drop: Option<Thunk>,
    /// `open` and `assemble`.
    pub composite: Option<(Thunk, Thunk)>,
    pub release: Option<Thunk>,
    pub doc: String,
}

impl Type {
    pub fn is_class(&self) -> bool {
        matches!(self.kind, TypeKind::Value | TypeKind::Object)
    }

    /// The integer type that an enum is stored as, if there is one.
    pub fn storage(&self) -> Option<Basic> {
        let holds = |basic: &Basic| {
            basic.size() == Some(self.size)
                && basic
                    .range()
                    .is_some_and(|(least, greatest)| self.members.iter().all(|(_, it)| (least..=greatest).contains(it)))
        };
        Basic::ALL.into_iter().find(holds).filter(|_| self.kind == TypeKind::Enum)
    }

    /// Whether the module's table has it.
    pub fn is_listed(&self) -> bool {
        self.is_own && (self.is_class() || matches!(self.kind, TypeKind::Enum | TypeKind::Namespace))
    }

    /// Its name without its namespace.
    pub fn short_name(&self) -> &str {
        split_name(&self.name).1
    }

    pub fn base(&self) -> Option<&Field> {
        self.fields.iter().find(|field| self.kind == TypeKind::Object && field.has(MW_FIELD_BASE))
    }
}

/// The namespace in a name, if it has one, and the rest.
pub fn split_name(name: &str) -> (Option<&str>, &str) {
    name.rsplit_once('.').map_or((None, name), |(namespace, rest)| (Some(namespace), rest))
}

/// A type, as one version of a module describes it.
#[derive(Clone)]
pub struct Described {
    pub module: Arc<Module>,
    pub index: usize,
}

impl Described {
    pub fn new(module: &Arc<Module>, index: usize) -> Self {
        Self { module: module.clone(), index }
    }

    /// A type that this one refers to, unless that is basic.
    pub fn part(&self, ty: TypeRef) -> Option<Self> {
        if let TypeRef::Named(index) = ty { Some(Self::new(&self.module, index)) } else { None }
    }
}

impl Deref for Described {
    type Target = Type;

    fn deref(&self) -> &Type {
        &self.module.types[self.index]
    }
}

/// What a thunk does with a value, an object or the state.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Reads,
    Writes,
    Consumes,
}

/// A type, and how it crosses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Form {
    pub ty: TypeRef,
    /// `MW_PARAM_*` bits.
    pub flags: u32,
}

/// The flags that make a form a list of its type.
pub const LISTS: u32 = MW_PARAM_ARRAY | MW_PARAM_VARIADIC | MW_PARAM_BUFFER;

impl Form {
    pub fn has(self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    pub fn usage(self) -> Use {
        match () {
            () if self.has(MW_PARAM_CONSUMED) => Use::Consumes,
            () if self.has(MW_PARAM_MUTABLE) => Use::Writes,
            () => Use::Reads,
        }
    }

    /// That of each item, if it is a list or a map.
    pub fn item(self) -> Option<Self> {
        let flags = self.flags & (MW_PARAM_COMBINED | MW_PARAM_HANDLE | MW_PARAM_EXTERNAL);
        self.has(LISTS | MW_PARAM_MAP).then_some(Self { flags, ..self })
    }
}

/// A parameter or a result.
pub struct Param {
    pub name: String,
    pub form: Form,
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
    Migrate,
}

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
    pub is_thread_safe: bool,
    pub waits: bool,
    pub params: Vec<Param>,
    pub results: Vec<Param>,
    pub thunk: Thunk,
    pub data: *mut c_void,
    pub doc: String,
}

#[derive(Default)]
pub struct Module {
    pub name: String,
    pub types: Vec<Type>,
    /// The indices of the types, by name.
    pub by_name: FxHashMap<String, usize>,
    pub icalls: Vec<Icall>,
    /// What a report calls the icalls, with overloads once. Made here so that a swap's pause need not.
    pub labels: Vec<String>,
    /// The indices of the thread-safe icalls, under each name that finds them.
    pub thread_safe: FxHashMap<String, Vec<usize>>,
    /// The icalls that are for the host, and not for Lua.
    pub hooks: Vec<Icall>,
    /// The state's type and initialiser.
    pub state: Option<(usize, Option<Thunk>)>,
    pub doc: String,
}

// SAFETY: the only pointers are the icalls' `data`, which the host passes back to the plugin and never follows.
unsafe impl Send for Module {}
// SAFETY: as above, and nothing in a module changes.
unsafe impl Sync for Module {}

impl Module {
    pub fn named(&self, ty: TypeRef) -> Option<&Type> {
        if let TypeRef::Named(index) = ty { Some(&self.types[index]) } else { None }
    }

    pub fn kind(&self, ty: TypeRef) -> Option<TypeKind> {
        self.named(ty).map(|ty| ty.kind)
    }

    pub fn type_name(&self, ty: TypeRef) -> &str {
        match ty {
            TypeRef::Basic(basic) => basic.name(),
            TypeRef::Named(index) => &self.types[index].name,
        }
    }

    /// The index of its description of a type that is its own or another module's.
    pub fn find(&self, full_name: &str) -> Option<usize> {
        let own = full_name.strip_prefix(&*self.name).and_then(|rest| rest.strip_prefix('.'));
        let mut found = own.into_iter().chain([full_name]).filter_map(|name| self.by_name.get(name).copied());
        found.find(|index| self.types[*index].full_name == full_name)
    }

    /// The size of a type that the host may copy.
    pub fn plain_size(&self, ty: TypeRef) -> Option<usize> {
        match ty {
            TypeRef::Basic(basic) => basic.size(),
            TypeRef::Named(index) => Some(&self.types[index]).filter(|ty| ty.kind == TypeKind::Value).map(|ty| ty.size),
        }
    }

    /// Whether a script could have made a value of the type that is all zero bytes.
    pub fn may_be_zero(&self, ty: TypeRef, depth: usize) -> bool {
        self.named(ty).is_none_or(|ty| match ty.kind {
            TypeKind::Enum => ty.members.iter().any(|(_, number)| *number == 0),
            _ => {
                depth < 64
                    && !ty.fields.is_empty()
                    && ty.fields.iter().all(|field| {
                        !field.has(MW_FIELD_PRIVATE | MW_FIELD_READ_ONLY) && self.may_be_zero(field.ty, depth + 1)
                    })
            }
        })
    }

    /// The size and the alignment of a field of the type.
    pub fn footprint(&self, ty: TypeRef) -> (usize, usize) {
        let size = self.plain_size(ty).unwrap_or(size_of::<mw_ref>());
        self.named(ty).map_or((size, size), |ty| (ty.size, ty.align.max(1)))
    }

    /// Whether other threads may read its state.
    pub fn shares_state(&self) -> bool {
        self.thread_safe.values().flatten().any(|index| self.icalls[*index].state.is_some())
    }

    /// The icall as a script writes it: `geometry.dot`, `geometry.Body:step`.
    pub fn lua_name(&self, icall: &Icall) -> String {
        let separator = if icall.role == Role::Method { ':' } else { '.' };
        format!("{}{separator}{}", self.owner_name(icall), icall.name)
    }

    fn owner_name(&self, icall: &Icall) -> &str {
        icall.owner.map_or(&self.name, |owner| &self.types[owner].full_name)
    }

    /// The icall's full name: `geometry.Body::step(Body,f32)`.
    pub fn signature(&self, icall: &Icall) -> String {
        format!("{}::{}", self.owner_name(icall), self.overload_name(icall))
    }

    /// What tells it from the other icalls of its owner: `step(Body,f32)`, `parse(text,out i32)`.
    pub fn overload_name(&self, icall: &Icall) -> String {
        let spell = |Param { form, .. }: &Param| {
            let endings = [(MW_PARAM_VARIADIC, "..."), (LISTS, "[]"), (MW_PARAM_MAP, "{}")];
            let ending = endings.iter().find(|(flags, _)| form.has(*flags)).map_or("", |(_, ending)| ending);
            [if form.has(MW_PARAM_OUT) { "out " } else { "" }, self.type_name(form.ty), ending].concat()
        };
        let outs = icall.results.iter().filter(|result| result.form.has(MW_PARAM_OUT));
        format!("{}({})", icall.name, icall.params.iter().chain(outs).map(spell).collect::<Vec<_>>().join(","))
    }
}
