//! Reads a plugin's C descriptors into the model.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use moonwire_plugin::abi::*;
use rustc_hash::FxHashMap;

use super::check::{Result, check, ensure};
use super::host::HOST;
use super::model::{Basic, Field, Icall, Module, Param, Role, Type, TypeKind, TypeRef, Use};

/// The most types, icalls, or fields of one type.
const MAX_ENTRIES: usize = 1 << 20;

/// Calls a plugin's entry point and reads what it exports.
///
/// # Safety
/// `entry` keeps to `moonwire_plugin.h`, and its library is never unloaded.
pub unsafe fn read(entry: mw_entry) -> Result<Module> {
    // SAFETY: by the contract. Every version of `mw_module` starts with its ABI version.
    let (raw, abi) = unsafe {
        let raw = entry(&HOST);
        ensure(!raw.is_null(), || "its entry point refused to start".to_owned())?;
        (raw, (*raw).abi)
    };
    ensure(abi.major == MW_ABI_MAJOR && (..=MW_ABI_MINOR).contains(&abi.minor), || {
        format!("it needs ABI {}.{} and this host has {MW_ABI_MAJOR}.{MW_ABI_MINOR}", abi.major, abi.minor)
    })?;
    let module = Reader { abi, types: FxHashMap::default() }.module(raw)?;
    check(&module)?;
    Ok(module)
}

/// Made only by [`read`], whose contract makes the pointers that its methods follow valid.
struct Reader {
    abi: mw_abi,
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

    fn module(mut self, raw: *const mw_module) -> Result<Module> {
        let raw = self.array(raw, 1, self.abi.module_size, 1, "modules")?[0];
        let types = self.array(raw.types, raw.type_count, self.abi.type_size, MAX_ENTRIES, "types")?;
        for (index, ty) in types.iter().enumerate() {
            let name = self.name(ty.name, "a type")?;
            let is_free = Basic::named(&name).is_none() && self.types.insert(name.clone(), index).is_none();
            ensure(is_free, || format!("two types are called `{name}`"))?;
        }
        let icalls = self.array(raw.icalls, raw.icall_count, self.abi.icall_size, MAX_ENTRIES, "icalls")?;
        let state = self.text(raw.state_type).map(|name| self.named_type(&name)).transpose()?;
        let icalls = icalls.iter().map(|it| self.within(it.name, "an icall", |name| self.icall(name, it)));
        let (hooks, icalls) = icalls.collect::<Result<Vec<_>>>()?.into_iter().partition(|it| it.role == Role::Hook);
        Ok(Module {
            name: self.name(raw.name, "the module")?,
            types: types
                .iter()
                .map(|ty| self.within(ty.name, "a type", |name| self.ty(name, ty)))
                .collect::<Result<_>>()?,
            icalls,
            hooks,
            state: state.map(|ty| (ty, raw.state_init)),
        })
    }

    fn within<T>(&self, name: *const c_char, what: &str, read: impl FnOnce(String) -> Result<T>) -> Result<T> {
        let name = self.name(name, what)?;
        read(name.clone()).map_err(|fault| format!("`{name}`: {fault}"))
    }

    fn ty(&self, name: String, raw: &mw_type) -> Result<Type> {
        let kind = match raw.kind {
            MW_KIND_VALUE => TypeKind::Value,
            MW_KIND_OBJECT => TypeKind::Object,
            MW_KIND_INTERNAL => TypeKind::Internal,
            MW_KIND_OPAQUE => TypeKind::Opaque,
            MW_KIND_ENUM => TypeKind::Enum,
            other => return Err(format!("{other} is no kind of type")),
        };
        let field = |raw: &mw_field| {
            self.within(raw.name, "a field", |name| {
                let (is_public, is_read_only) =
                    (raw.flags & MW_FIELD_PRIVATE == 0, raw.flags & MW_FIELD_READ_ONLY != 0);
                Ok(Field { name, ty: self.type_ref(raw.type_name)?, offset: raw.offset, is_public, is_read_only })
            })
        };
        let fields = self.array(raw.fields, raw.field_count, self.abi.field_size, MAX_ENTRIES, "fields")?;
        let member = |raw: &mw_field| Ok((self.name(raw.name, "a member")?, raw.value));
        let (members, fields) = fields.split_at(if kind == TypeKind::Enum { fields.len() } else { 0 });
        let (members, fields) =
            (members.iter().map(member).collect::<Result<_>>()?, fields.iter().map(field).collect::<Result<_>>()?);
        let layout = self.text(raw.layout).unwrap_or_default();
        Ok(Type { name, kind, size: raw.size, align: raw.align, fields, members, layout, drop: raw.drop })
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
            other => return Err(format!("{other} is no role")),
        };
        let first_of = |flags: u32, choices: [(u32, Use); 2]| {
            choices.iter().find(|(bit, _)| flags & bit != 0).map(|(_, usage)| *usage)
        };
        let param = |raw: &mw_param| {
            let usage = first_of(raw.flags, [(MW_PARAM_CONSUMED, Use::Consumes), (MW_PARAM_MUTABLE, Use::Writes)]);
            Ok(Param {
                name: self.text(raw.name).unwrap_or_default(),
                ty: self.type_ref(raw.type_name)?,
                usage: usage.unwrap_or(Use::Reads),
                is_optional: raw.flags & MW_PARAM_OPTIONAL != 0,
                is_array: raw.flags & MW_PARAM_ARRAY != 0,
                is_combined: raw.flags & MW_PARAM_COMBINED != 0,
            })
        };
        let params = self.array(raw.params, raw.param_count, self.abi.param_size, MW_MAX_PARAMS, "parameters")?;
        let results = self.array(raw.results, raw.result_count, self.abi.param_size, MW_MAX_RESULTS, "results")?;
        Ok(Icall {
            name,
            owner: self.text(raw.owner).map(|owner| self.named_type(&owner)).transpose()?,
            role,
            state: first_of(raw.flags, [(MW_ICALL_WRITES_STATE, Use::Writes), (MW_ICALL_READS_STATE, Use::Reads)]),
            params: params.iter().map(param).collect::<Result<_>>()?,
            results: results.iter().map(param).collect::<Result<_>>()?,
            thunk: raw.thunk.ok_or("it has no thunk")?,
            data: raw.data,
        })
    }
}
