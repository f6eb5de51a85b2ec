//! Builds a module's C descriptors, once, when the host first asks for them.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::OnceLock;

use crate::abi::*;

/// Descriptors live as long as the library, which is never unloaded.
fn leak_text(text: &str) -> *const c_char {
    CString::new(text.replace('\0', " ")).unwrap_or_default().into_raw()
}

/// The parameters and results of an icall.
#[derive(Default)]
pub struct Signature {
    params: Vec<mw_param>,
    results: Vec<mw_param>,
}

impl Signature {
    /// Appends a parameter.
    pub fn param(&mut self, name: &str, type_name: &str, flags: u32) {
        self.params.push(mw_param { name: leak_text(name), type_name: leak_text(type_name), flags });
    }

    /// Appends a result.
    pub fn result(&mut self, type_name: &str) {
        self.results.push(mw_param { name: ptr::null(), type_name: leak_text(type_name), flags: 0 });
    }

    /// Sets `MW_PARAM_*` bits in the last `count` results.
    pub(crate) fn mark_results(&mut self, count: usize, flags: u32) {
        self.results.iter_mut().rev().take(count).for_each(|result| result.flags |= flags);
    }
}

/// The owned form of [`mw_icall`].
#[allow(missing_docs)]
#[derive(Default)]
pub struct Icall<'a> {
    pub name: &'a str,
    pub owner: Option<&'a str>,
    pub role: mw_role,
    pub flags: u32,
    pub signature: Signature,
    pub thunk: mw_thunk,
    pub data: usize,
    pub doc: &'a str,
}

/// The owned form of [`mw_field`].
#[allow(missing_docs)]
pub struct FieldInfo {
    pub name: String,
    pub type_name: String,
    pub offset: usize,
    pub flags: u32,
    pub value: i64,
    pub doc: &'static str,
}

impl FieldInfo {
    /// A field that Lua cannot see.
    pub fn private(name: impl ToString, type_name: String, offset: usize) -> Self {
        Self { name: name.to_string(), type_name, offset, flags: MW_FIELD_PRIVATE, value: 0, doc: "" }
    }

    /// A member of an enum.
    pub fn member(name: &str, value: i64, doc: &'static str) -> Self {
        Self { name: name.to_owned(), type_name: String::new(), offset: 0, flags: 0, value, doc }
    }
}

/// The types and icalls described so far.
#[derive(Default)]
pub struct Description {
    names: HashMap<TypeId, String>,
    taken: HashSet<String>,
    types: Vec<mw_type>,
    icalls: Vec<mw_icall>,
    state: Option<(String, mw_thunk)>,
}

impl Description {
    /// Lists the type `T` unless it is listed already, and returns its name.
    pub fn define<T: 'static>(
        &mut self,
        name: &str,
        kind: mw_kind,
        layout: &str,
        doc: &str,
        drop: mw_thunk,
        fields: impl FnOnce(&mut Self) -> Vec<FieldInfo>,
    ) -> String {
        if let Some(known) = self.names.get(&TypeId::of::<T>()) {
            return known.clone();
        }
        // Types from different Rust modules may share a name. Signatures need an exported type to keep its own.
        let exported = matches!(kind, MW_KIND_VALUE | MW_KIND_OBJECT | MW_KIND_ENUM);
        let mut name = name.to_owned();
        while !self.taken.insert(name.clone()) && !exported {
            name.push('\'');
        }
        // Noted before the fields, so that a recursive type ends.
        self.names.insert(TypeId::of::<T>(), name.clone());
        let lower = |field: FieldInfo| mw_field {
            name: leak_text(&field.name),
            type_name: leak_text(&field.type_name),
            offset: field.offset,
            flags: field.flags,
            value: field.value,
            doc: leak_text(field.doc),
        };
        let fields = fields(self).into_iter().map(lower).collect::<Vec<_>>().leak();
        self.types.push(mw_type {
            name: leak_text(&name),
            kind,
            size: size_of::<T>(),
            align: align_of::<T>(),
            fields: fields.as_ptr(),
            field_count: fields.len(),
            layout: leak_text(layout),
            drop,
            doc: leak_text(doc),
        });
        name
    }

    /// Keeps `name` for an exported type.
    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.to_owned());
    }

    /// Lists an icall.
    pub fn icall(&mut self, icall: Icall) {
        let (params, results) = (icall.signature.params.leak(), icall.signature.results.leak());
        self.icalls.push(mw_icall {
            name: leak_text(icall.name),
            owner: icall.owner.map_or(ptr::null(), leak_text),
            role: icall.role,
            flags: icall.flags,
            params: params.as_ptr(),
            param_count: params.len(),
            results: results.as_ptr(),
            result_count: results.len(),
            thunk: icall.thunk,
            data: ptr::without_provenance_mut(icall.data),
            doc: leak_text(icall.doc),
        });
    }

    /// Names the state's type and its initialiser.
    pub fn state(&mut self, type_name: String, init: mw_thunk) {
        self.state = Some((type_name, init));
    }

    fn finish(self, name: &str, doc: &str) -> mw_module {
        let (types, icalls) = (self.types.leak(), self.icalls.leak());
        let (state_type, state_init) = self.state.map_or((ptr::null(), None), |(name, init)| (leak_text(&name), init));
        mw_module {
            abi: mw_abi {
                major: MW_ABI_MAJOR,
                minor: MW_ABI_MINOR,
                module_size: size_of::<mw_module>() as u16,
                type_size: size_of::<mw_type>() as u16,
                field_size: size_of::<mw_field>() as u16,
                icall_size: size_of::<mw_icall>() as u16,
                param_size: size_of::<mw_param>() as u16,
            },
            name: leak_text(name),
            types: types.as_ptr(),
            type_count: types.len(),
            icalls: icalls.as_ptr(),
            icall_count: icalls.len(),
            state_type,
            state_init,
            doc: leak_text(doc),
        }
    }
}

/// Holds a module's descriptors in a static.
#[derive(Default)]
pub struct Entry(OnceLock<mw_module>);

// SAFETY: the descriptors are leaked, and never written after `OnceLock` has published them.
unsafe impl Sync for Entry {}

impl Entry {
    /// An entry with nothing described yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The descriptors, which `describe` lists on the first call.
    pub fn get(&self, name: &str, doc: &str, describe: fn(&mut Description)) -> &mw_module {
        self.0.get_or_init(|| {
            let mut description = Description::default();
            describe(&mut description);
            description.finish(name, doc)
        })
    }
}
