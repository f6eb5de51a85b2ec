//! Collects a module's types and icalls, in the owned forms of their descriptors.

use std::any::{TypeId, type_name};
use std::collections::{HashMap, HashSet};
use std::mem;

use crate::abi::*;
use crate::thunk::drop_thunk;

/// The owned form of [`mw_param`].
#[allow(missing_docs)]
pub struct ParamInfo {
    pub name: &'static str,
    pub type_name: String,
    pub flags: u32,
}

/// The owned form of [`mw_icall`].
#[allow(missing_docs)]
#[derive(Default)]
pub struct Icall {
    pub name: &'static str,
    pub owner: String,
    pub role: mw_role,
    pub flags: u32,
    pub params: Vec<ParamInfo>,
    pub results: Vec<ParamInfo>,
    /// The type of the state that it takes.
    pub state: Option<String>,
    /// Whether it is a constructor that any other replaces.
    pub is_implied: bool,
    pub thunk: mw_thunk,
    pub data: usize,
    pub doc: &'static str,
}

/// The owned form of [`mw_field`].
#[allow(missing_docs)]
#[derive(Default)]
pub struct FieldInfo {
    pub name: String,
    pub type_name: String,
    pub offset: usize,
    pub flags: u32,
    pub value: i64,
    pub init: mw_thunk,
    pub doc: &'static str,
}

impl FieldInfo {
    /// A field that Lua cannot see.
    pub fn private(name: impl ToString, type_name: String, offset: usize) -> Self {
        Self { name: name.to_string(), type_name, offset, flags: MW_FIELD_PRIVATE, ..Self::default() }
    }

    /// A member of an enum.
    pub fn member(name: &str, value: i64, doc: &'static str) -> Self {
        Self { name: name.to_owned(), value, doc, ..Self::default() }
    }
}

/// The owned form of [`mw_type`].
#[allow(missing_docs)]
#[derive(Default)]
pub struct TypeInfo {
    pub name: String,
    /// The module of an exported type.
    pub home: &'static str,
    pub id: Option<*const std::ffi::c_void>,
    pub kind: mw_kind,
    pub size: usize,
    pub align: usize,
    pub fields: Vec<FieldInfo>,
    pub layout: String,
    pub drop: mw_thunk,
    /// `open`, `assemble` and `release`.
    pub composite: [mw_thunk; 3],
    pub doc: &'static str,
    /// Its name in Rust, with its crate and its arguments.
    pub rust_name: &'static str,
    /// Whether it is a struct or enum of the author's.
    pub is_authored: bool,
}

impl TypeInfo {
    /// What the compiler knows of `T`.
    pub fn of<T>(name: &str, kind: mw_kind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            size: size_of::<T>(),
            align: align_of::<T>(),
            drop: mem::needs_drop::<T>().then_some(drop_thunk::<T> as _),
            rust_name: type_name::<T>(),
            ..Self::default()
        }
    }

    /// The name by which other descriptors refer to it.
    pub(crate) fn key(&self) -> String {
        if self.home.is_empty() { self.name.clone() } else { format!("{}.{}", self.home, self.name) }
    }
}

/// The types and icalls described so far.
#[derive(Default)]
pub struct Description {
    pub(crate) module: &'static str,
    names: HashMap<(TypeId, mw_kind, String), String>,
    taken: HashSet<String>,
    pub(crate) types: Vec<TypeInfo>,
    pub(crate) icalls: Vec<Icall>,
    pub(crate) states: Vec<(String, mw_thunk)>,
}

impl Description {
    /// Lists `T` unless it is listed so already, and returns its name.
    pub fn define<T: 'static>(
        &mut self,
        mut info: TypeInfo,
        fields: impl FnOnce(&mut Self) -> Vec<FieldInfo>,
    ) -> String {
        let key = (TypeId::of::<T>(), info.kind, info.layout.clone());
        if let Some(known) = self.names.get(&key) {
            return known.clone();
        }
        if info.home == self.module {
            info.home = "";
        }
        // Hidden types from different Rust modules may share a name, with each other and with an exported one.
        while matches!(info.kind, MW_KIND_INTERNAL | MW_KIND_OPAQUE) && !self.taken.insert(info.name.clone()) {
            info.name.push('\'');
        }
        // Noted before the fields, so that a recursive type ends.
        let name = info.key();
        self.names.insert(key, name.clone());
        info.fields = fields(self);
        self.types.push(info);
        name
    }

    /// Keeps `name` for an exported type.
    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.to_owned());
    }

    /// Lists a namespace, and those around it.
    pub fn namespace(&mut self, name: &str) {
        if !name.is_empty() && self.taken.insert(name.to_owned()) {
            self.types.push(TypeInfo { name: name.to_owned(), kind: MW_KIND_NAMESPACE, ..TypeInfo::default() });
            self.namespace(name.rsplit_once('.').unwrap_or_default().0);
        }
    }

    /// Lists an icall.
    pub fn icall(&mut self, icall: Icall) {
        self.icalls.push(icall);
    }

    /// Names the state's type and its initialiser.
    pub fn state(&mut self, type_name: String, init: mw_thunk) {
        self.states.push((type_name, init));
    }
}
