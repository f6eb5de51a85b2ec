//! Reads a plugin's C descriptors into the model.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{ptr, slice};

use moonwire_plugin::abi::*;
use rustc_hash::FxHashMap;

use super::basic::Basic;
use super::check::{Result, check, ensure};
use super::ids;
use super::module::{Field, Form, Icall, Module, Param, Role, Type, TypeKind, TypeRef, Use};

/// The most types, icalls, or fields of one type.
const MAX_ENTRIES: usize = 1 << 20;

/// Calls a plugin's entry point and reads what it exports.
///
/// # Safety
/// `entry` keeps to `moonwire_plugin.h`, and its library is never unloaded.
pub unsafe fn read(entry: mw_entry, host: &'static mw_host) -> Result<Arc<Module>> {
    // SAFETY: by the contract.
    unsafe {
        let no_reason = "it gave no reason";
        (host.fail)(no_reason.as_ptr().cast(), no_reason.len());
        let (raw, reason) = (entry(host), (host.error)());
        let reason = String::from_utf8_lossy(slice::from_raw_parts(reason.ptr.cast(), reason.len));
        ensure(!raw.is_null(), || format!("its entry point refused to start: {reason}"))?;
        read_module(raw)
    }
}

/// Reads a module's descriptors.
///
/// # Safety
/// They keep to `moonwire_plugin.h`, and their thunks and data last as long as any runtime has the module.
pub unsafe fn read_module(raw: *const mw_module) -> Result<Arc<Module>> {
    // SAFETY: by the contract. Every version of `mw_module` starts with its ABI version.
    let abi = unsafe { (*raw).abi };
    ensure(abi.major == MW_ABI_MAJOR && (..=MW_ABI_MINOR).contains(&abi.minor), || {
        format!("it needs ABI {}.{} and this host has {MW_ABI_MAJOR}.{MW_ABI_MINOR}", abi.major, abi.minor)
    })?;
    let module = Arc::new(Reader { abi, name: String::new(), types: FxHashMap::default() }.module(raw)?);
    check(&module)?;
    ids::note(&module);
    Ok(module)
}

/// Made only by [`read_module`], whose contract makes the pointers that its methods follow valid.
struct Reader {
    abi: mw_abi,
    /// The module's.
    name: String,
    types: FxHashMap<String, usize>,
}

impl Reader {
    /// Copies an array of descriptors that are `stride` bytes each. Members that the plugin lacks are zero.
    fn array<T: Copy>(&self, first: *const T, count: usize, stride: u16, limit: usize, what: &str) -> Result<Vec<T>> {
        ensure(count <= limit, || format!("it has {count} {what}, and the limit is {limit}"))?;
        ensure(count == 0 || !first.is_null(), || format!("the pointer to its {what} is null"))?;
        let stride = usize::from(stride);
        let entry = |index| {
            let mut copy = MaybeUninit::<T>::zeroed();
            // SAFETY: the plugin has `count` entries there, and zero is valid for every member of a descriptor.
            unsafe {
                ptr::copy_nonoverlapping(
                    first.cast::<u8>().add(index * stride),
                    copy.as_mut_ptr().cast(),
                    stride.min(size_of::<T>()),
                );
                copy.assume_init()
            }
        };
        Ok((0..count).map(entry).collect())
    }

    fn text(&self, text: *const c_char) -> Option<String> {
        // SAFETY: a descriptor's string is null or ends in NUL.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
    }

    fn doc(&self, doc: *const c_char) -> String {
        self.text(doc).unwrap_or_default()
    }

    fn name(&self, name: *const c_char, what: &str) -> Result<String> {
        self.text(name).filter(|name| !name.is_empty()).ok_or_else(|| format!("{what} has no name"))
    }

    fn named_type(&self, name: &str) -> Result<usize> {
        self.types.get(name).copied().ok_or_else(|| format!("the type `{name}` is not described"))
    }

    fn type_ref(&self, name: *const c_char) -> Result<TypeRef> {
        let name = self.name(name, "a type")?;
        Basic::named(&name)
            .map_or_else(|| self.named_type(&name).map(TypeRef::Named), |basic| Ok(TypeRef::Basic(basic)))
    }

    /// The module of a type, if that is another.
    fn home(&self, ty: &mw_type) -> Option<String> {
        self.text(ty.module).filter(|home| *home != self.name)
    }

    fn module(mut self, raw: *const mw_module) -> Result<Module> {
        let raw = self.array(raw, 1, self.abi.module_size, 1, "modules")?[0];
        self.name = self.name(raw.name, "the module")?;
        let types = self.array(raw.types, raw.type_count, self.abi.type_size, MAX_ENTRIES, "types")?;
        for (index, ty) in types.iter().enumerate() {
            let name = self.home(ty).map(|home| home + ".").unwrap_or_default() + &self.name(ty.name, "a type")?;
            let is_free = Basic::named(&name).is_none() && self.types.insert(name.clone(), index).is_none();
            ensure(is_free, || format!("two types are called `{name}`"))?;
        }
        let address = |index: usize| raw.types.addr() + index * usize::from(self.abi.type_size);
        let types = types
            .iter()
            .enumerate()
            .map(|(index, ty)| self.within(ty.name, "a type", |name| self.ty(name, ty, address(index))));
        let icalls = self.array(raw.icalls, raw.icall_count, self.abi.icall_size, MAX_ENTRIES, "icalls")?;
        let icalls = icalls.iter().map(|it| self.within(it.name, "an icall", |name| self.icall(name, it)));
        let is_hook = |icall: &Icall| matches!(icall.role, Role::Hook | Role::Migrate);
        let (hooks, icalls) = icalls.collect::<Result<Vec<_>>>()?.into_iter().partition(is_hook);
        let state =
            self.text(raw.state_type).map(|name| self.named_type(&name)).transpose()?.map(|ty| (ty, raw.state_init));
        let (types, thread_safe) = (types.collect::<Result<_>>()?, FxHashMap::default());
        let mut module = Module {
            doc: self.doc(raw.doc),
            name: self.name,
            types,
            by_name: self.types,
            icalls,
            thread_safe,
            hooks,
            state,
            ..Module::default()
        };
        let label = |icall| module.lua_name(icall).get(module.name.len() + 1..).unwrap_or_default().to_owned();
        module.labels = module.icalls.iter().map(label).collect();
        module.labels.dedup();
        for (index, icall) in module.icalls.iter().enumerate().filter(|(_, icall)| icall.is_thread_safe) {
            let owner = icall.owner.map(|owner| format!("{}.", module.types[owner].name)).unwrap_or_default();
            for name in [icall.name.clone(), module.overload_name(icall)] {
                module.thread_safe.entry(owner.clone() + &name).or_default().push(index);
            }
        }
        Ok(module)
    }

    fn within<T>(&self, name: *const c_char, what: &str, read: impl FnOnce(String) -> Result<T>) -> Result<T> {
        let name = self.name(name, what)?;
        read(name.clone()).map_err(|fault| format!("`{name}`: {fault}"))
    }

    fn ty(&self, name: String, raw: &mw_type, address: usize) -> Result<Type> {
        let kind = match raw.kind {
            MW_KIND_VALUE => TypeKind::Value,
            MW_KIND_OBJECT => TypeKind::Object,
            MW_KIND_INTERNAL => TypeKind::Internal,
            MW_KIND_OPAQUE => TypeKind::Opaque,
            MW_KIND_ENUM => TypeKind::Enum,
            MW_KIND_RECORD => TypeKind::Record,
            MW_KIND_NAMESPACE => TypeKind::Namespace,
            other => return Err(format!("{other} is no kind of type")),
        };
        let field = |raw: &mw_field| {
            self.within(raw.name, "a field", |name| {
                Ok(Field {
                    name,
                    ty: self.type_ref(raw.type_name)?,
                    offset: raw.offset,
                    flags: raw.flags,
                    rank: raw.value,
                    init: raw.init,
                    doc: self.doc(raw.doc),
                })
            })
        };
        let fields = self.array(raw.fields, raw.field_count, self.abi.field_size, MAX_ENTRIES, "fields")?;
        let is_member = |field: &&mw_field| kind == TypeKind::Enum || (field.type_name.is_null() && raw.open.is_some());
        let members = fields.iter().filter(is_member).map(|raw| Ok((self.name(raw.name, "a member")?, raw.value)));
        let home = self.home(raw);
        let full_name = format!("{}.{name}", home.as_ref().unwrap_or(&self.name));
        Ok(Type {
            name: if home.is_some() { full_name.clone() } else { name },
            full_name,
            is_own: home.is_none(),
            id: if raw.id.is_null() { address } else { raw.id.addr() },
            kind,
            size: raw.size,
            align: raw.align,
            fields: fields.iter().filter(|field| !is_member(field)).map(field).collect::<Result<_>>()?,
            members: members.collect::<Result<_>>()?,
            member_docs: fields.iter().filter(is_member).map(|raw| self.doc(raw.doc)).collect(),
            layout: self.text(raw.layout).unwrap_or_default(),
            drop: raw.drop,
            composite: raw.open.zip(raw.assemble),
            release: raw.release,
            doc: self.doc(raw.doc),
        })
    }

    fn icall(&self, name: String, raw: &mw_icall) -> Result<Icall> {
        let role = match raw.role {
            MW_ROLE_FUNCTION => Role::Function,
            MW_ROLE_METHOD => Role::Method,
            MW_ROLE_CONSTRUCTOR => Role::Constructor,
            MW_ROLE_GETTER => Role::Getter,
            MW_ROLE_SETTER => Role::Setter,
            MW_ROLE_STATIC_GETTER => Role::StaticGetter,
            MW_ROLE_STATIC_SETTER => Role::StaticSetter,
            MW_ROLE_OPERATOR => Role::Operator,
            MW_ROLE_HOOK => Role::Hook,
            MW_ROLE_MIGRATE => Role::Migrate,
            other => return Err(format!("{other} is no role")),
        };
        let param = |raw: &mw_param| {
            let form = Form { ty: self.type_ref(raw.type_name)?, flags: raw.flags };
            Ok(Param { name: self.text(raw.name).unwrap_or_default(), form })
        };
        let has = |flag: u32| raw.flags & flag != 0;
        let params = self.array(raw.params, raw.param_count, self.abi.param_size, MW_MAX_PARAMS, "parameters")?;
        let results = self.array(raw.results, raw.result_count, self.abi.param_size, MW_MAX_RESULTS, "results")?;
        Ok(Icall {
            name,
            owner: self.text(raw.owner).map(|owner| self.named_type(&owner)).transpose()?,
            role,
            state: has(MW_ICALL_WRITES_STATE)
                .then_some(Use::Writes)
                .or(has(MW_ICALL_READS_STATE).then_some(Use::Reads)),
            is_thread_safe: has(MW_ICALL_THREAD_SAFE),
            waits: has(MW_ICALL_WAITS),
            params: params.iter().map(param).collect::<Result<_>>()?,
            results: results.iter().map(param).collect::<Result<_>>()?,
            thunk: raw.thunk.ok_or("it has no thunk")?,
            data: raw.data,
            doc: self.doc(raw.doc),
        })
    }
}
