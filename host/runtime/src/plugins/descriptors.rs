//! Reads a plugin's C descriptors into the model, and refuses those that make no sense.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use moonwire_plugin::abi::*;
use moonwire_vm::Native;
use rustc_hash::{FxHashMap, FxHashSet};

use super::host::HOST;
use super::model::{Basic, Field, Icall, Module, Param, Role, Type, TypeKind, TypeRef, Use};

/// The most types, icalls, or fields of one type.
const MAX_ENTRIES: usize = 1 << 20;
const MAX_TYPE_SIZE: usize = 1 << 30;
const MAX_ALIGN: usize = 4096;

type Result<T> = std::result::Result<T, String>;

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(fault()) }
}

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
        Ok(Module {
            name: self.name(raw.name, "the module")?,
            types: types
                .iter()
                .map(|ty| self.within(ty.name, "a type", |name| self.ty(name, ty)))
                .collect::<Result<_>>()?,
            icalls: icalls
                .iter()
                .map(|it| self.within(it.name, "an icall", |name| self.icall(name, it)))
                .collect::<Result<_>>()?,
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
        let (fields, layout) =
            (fields.iter().map(field).collect::<Result<_>>()?, self.text(raw.layout).unwrap_or_default());
        Ok(Type { name, kind, size: raw.size, align: raw.align, fields, layout, drop: raw.drop })
    }

    fn icall(&self, name: String, raw: &mw_icall) -> Result<Icall> {
        let role = match raw.role {
            MW_ROLE_FUNCTION => Role::Function,
            MW_ROLE_METHOD => Role::Method,
            MW_ROLE_CONSTRUCTOR => Role::Constructor,
            MW_ROLE_GETTER => Role::Getter,
            MW_ROLE_SETTER => Role::Setter,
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
            results: results.iter().map(|result| self.type_ref(result.type_name)).collect::<Result<_>>()?,
            thunk: raw.thunk.ok_or("it has no thunk")?,
            data: raw.data,
        })
    }
}

/// Checks all that the bridge relies on to stay within the memory of values and objects.
fn check(module: &Module) -> Result<()> {
    let mut members = FxHashSet::default();
    for (index, ty) in module.types.iter().enumerate() {
        check_type(module, ty).map_err(|fault| format!("`{}`: {fault}", ty.name))?;
        members.extend(ty.is_exported().then_some((None, &ty.name, false)));
        members.extend(ty.fields.iter().filter(|field| field.is_public).map(|field| (Some(index), &field.name, false)));
    }
    for icall in &module.icalls {
        let is_free = members.insert((icall.owner, &icall.name, icall.role == Role::Setter));
        ensure(is_free, || "a field, a type or another icall has the same name".to_owned())
            .and_then(|()| check_icall(module, icall))
            .map_err(|fault| format!("`{}`: {fault}", module.lua_name(icall)))?;
    }
    Ok(())
}

fn check_type(module: &Module, ty: &Type) -> Result<()> {
    let max_align = if ty.kind == TypeKind::Value { Native::ALIGN } else { MAX_ALIGN };
    ensure(ty.align.is_power_of_two() && ty.align <= max_align, || {
        format!("its alignment is {}, and must be a power of two up to {max_align}", ty.align)
    })?;
    ensure(ty.size <= MAX_TYPE_SIZE, || format!("its size is {}, and the limit is {MAX_TYPE_SIZE}", ty.size))?;
    for field in ty.fields.iter().filter(|field| field.is_public && ty.is_exported()) {
        let size = match field.ty {
            TypeRef::Basic(basic) => basic.size(),
            TypeRef::Named(index) => {
                Some(&module.types[index]).filter(|ty| ty.kind == TypeKind::Value).map(|ty| ty.size)
            }
        };
        let size =
            size.ok_or_else(|| format!("the public field `{}` must be a number, a bool or a value", field.name))?;
        ensure(field.offset.saturating_add(size) <= ty.size, || format!("the field `{}` lies outside it", field.name))?;
    }
    Ok(())
}

fn check_icall(module: &Module, icall: &Icall) -> Result<()> {
    let types = icall
        .params
        .iter()
        .map(|param| param.ty)
        .chain(icall.results.iter().copied())
        .chain(icall.owner.map(TypeRef::Named));
    for ty in types {
        let is_hidden = matches!(ty, TypeRef::Named(index) if !module.types[index].is_exported());
        ensure(!is_hidden, || format!("`{}` is neither a value nor an object", module.type_name(ty)))?;
    }
    ensure(icall.state.is_none() || module.state.is_some(), || {
        "it uses the state, and the module has none".to_owned()
    })?;
    let takes_owner =
        icall.owner.is_some_and(|owner| icall.params.first().is_some_and(|first| first.ty == TypeRef::Named(owner)));
    let (fits, rule) = match icall.role {
        Role::Function => (true, ""),
        Role::Constructor => (icall.owner.is_some(), "a constructor has an owner"),
        Role::Method => (takes_owner, "a method takes its owner first"),
        Role::Getter => (
            takes_owner && icall.params.len() == 1 && icall.results.len() == 1,
            "a getter takes its owner and has one result",
        ),
        Role::Setter => (
            takes_owner && icall.params.len() == 2 && icall.results.is_empty(),
            "a setter takes its owner and a value, and has no result",
        ),
    };
    ensure(fits, || rule.to_owned())
}
