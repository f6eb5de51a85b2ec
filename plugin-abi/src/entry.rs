//! Builds a module's C descriptors, once, when the host first asks for them.

use std::collections::HashSet;
use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::OnceLock;

use crate::abi::*;
use crate::describe::{Description, FieldInfo, Icall, ParamInfo, TypeInfo};
use crate::layout::prove;

/// Descriptors live as long as the library, which is never unloaded. Empty text is null.
fn leak_text(text: &str) -> *const c_char {
    if text.is_empty() { ptr::null() } else { CString::new(text.replace('\0', " ")).unwrap_or_default().into_raw() }
}

fn lower_icall(icall: Icall) -> mw_icall {
    let lower =
        |it: ParamInfo| mw_param { name: leak_text(it.name), type_name: leak_text(&it.type_name), flags: it.flags };
    let [params, results] =
        [icall.params, icall.results].map(|list| list.into_iter().map(lower).collect::<Vec<_>>().leak());
    mw_icall {
        name: leak_text(icall.name),
        owner: leak_text(&icall.owner),
        role: icall.role,
        flags: icall.flags,
        params: params.as_ptr(),
        param_count: params.len(),
        results: results.as_ptr(),
        result_count: results.len(),
        thunk: icall.thunk,
        data: ptr::without_provenance_mut(icall.data),
        doc: leak_text(icall.doc),
    }
}

fn lower_type(ty: TypeInfo) -> mw_type {
    let lower = |field: FieldInfo| mw_field {
        name: leak_text(&field.name),
        type_name: leak_text(&field.type_name),
        offset: field.offset,
        flags: field.flags,
        value: field.value,
        init: field.init,
        doc: leak_text(field.doc),
    };
    let (fields, [open, assemble, release]) =
        (ty.fields.into_iter().map(lower).collect::<Vec<_>>().leak(), ty.composite);
    mw_type {
        name: leak_text(&ty.name),
        module: leak_text(ty.home),
        id: ty.id.unwrap_or(ptr::null()),
        kind: ty.kind,
        size: ty.size,
        align: ty.align,
        fields: fields.as_ptr(),
        field_count: fields.len(),
        layout: leak_text(&ty.layout),
        drop: ty.drop,
        open,
        assemble,
        release,
        doc: leak_text(ty.doc),
    }
}

fn lower(mut description: Description, doc: &str, released: &[(&str, &str)]) -> Result<mw_module, String> {
    if description.states.len() > 1 {
        return Err("a module has one state struct, and its parts have another".to_owned());
    }
    let (state_type, state_init) = description.states.pop().unwrap_or_default();
    prove(&mut description, &state_type, released);
    let Description { module, types, mut icalls, .. } = description;
    if let Some(icall) = icalls.iter().find(|icall| icall.state.as_ref().is_some_and(|used| *used != state_type)) {
        return Err(format!("`{}` takes a state struct that is not this module's", icall.name));
    }
    let written = icalls.iter().filter(|icall| icall.role == MW_ROLE_CONSTRUCTOR && !icall.is_implied);
    let constructed: HashSet<_> = written.map(|icall| icall.owner.clone()).collect();
    icalls.retain(|icall| !(icall.is_implied && constructed.contains(&icall.owner)));
    // Another module's type gets its members from that module.
    let shared: HashSet<_> = types.iter().filter(|ty| !ty.home.is_empty()).map(TypeInfo::key).collect();
    icalls.retain(|icall| icall.role == MW_ROLE_MIGRATE || !shared.contains(&icall.owner));
    let icalls = icalls.into_iter().map(lower_icall).collect::<Vec<_>>().leak();
    let types = types.into_iter().map(lower_type).collect::<Vec<_>>().leak();
    Ok(mw_module {
        abi: mw_abi {
            major: MW_ABI_MAJOR,
            minor: MW_ABI_MINOR,
            module_size: size_of::<mw_module>() as u16,
            type_size: size_of::<mw_type>() as u16,
            field_size: size_of::<mw_field>() as u16,
            icall_size: size_of::<mw_icall>() as u16,
            param_size: size_of::<mw_param>() as u16,
        },
        name: leak_text(module),
        types: types.as_ptr(),
        type_count: types.len(),
        icalls: icalls.as_ptr(),
        icall_count: icalls.len(),
        state_type: leak_text(&state_type),
        state_init,
        doc: leak_text(doc),
    })
}

/// Holds a module's descriptors in a static.
#[derive(Default)]
pub struct Entry(OnceLock<Result<mw_module, String>>);

// SAFETY: the descriptors are leaked, and never written after `OnceLock` has published them.
unsafe impl Sync for Entry {}

impl Entry {
    /// An entry with nothing described yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The descriptors, which `describe` lists on the first call, or null. `released` is for [`prove`].
    ///
    /// # Safety
    /// `host` is the pointer that the entry point was given.
    pub unsafe fn get(
        &self,
        host: *const mw_host,
        (name, doc): (&'static str, &str),
        released: &[(&str, &str)],
        describe: fn(&mut Description),
    ) -> *const mw_module {
        let described = self.0.get_or_init(|| {
            let mut description = Description::default();
            description.module = name;
            describe(&mut description);
            lower(description, doc, released)
        });
        if let Err(fault) = described {
            // SAFETY: by the contract, and the host copies the message.
            unsafe { ((*host).fail)(fault.as_ptr().cast(), fault.len()) };
        }
        described.as_ref().map_or(ptr::null(), ptr::from_ref)
    }
}
