//! Refuses descriptors that make no sense.

use moonwire_vm::Native;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{BINARY_OPERATORS, HOOKS, Icall, Module, Role, Type, TypeKind, TypeRef, UNARY_OPERATORS, Use};

const MAX_TYPE_SIZE: usize = 1 << 30;
const MAX_ALIGN: usize = 4096;

pub type Result<T> = std::result::Result<T, String>;

pub fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(fault()) }
}

/// Checks all that the bridge relies on to stay within the memory of values and objects.
pub fn check(module: &Module) -> Result<()> {
    // The role of each name, or `None` for a type or a field.
    let (mut roles, mut overloads) = (FxHashMap::default(), FxHashSet::default());
    for (index, ty) in module.types.iter().enumerate() {
        check_type(module, ty).map_err(|fault| format!("`{}`: {fault}", ty.name))?;
        roles.extend((ty.is_exported() || ty.kind == TypeKind::Enum).then_some(((None, &ty.name), None)));
        roles.extend(ty.fields.iter().filter(|field| field.is_public).map(|field| ((Some(index), &field.name), None)));
    }
    for (index, hook) in module.hooks.iter().enumerate() {
        ensure(module.hooks[..index].iter().all(|other| other.name != hook.name), || "it is listed twice".to_owned())
            .and_then(|()| check_icall(module, hook))
            .map_err(|fault| format!("the hook `{}`: {fault}", hook.name))?;
    }
    for icall in &module.icalls {
        let role = Some(match icall.role {
            Role::Setter => Role::Getter,
            Role::StaticSetter => Role::StaticGetter,
            role => role,
        });
        let is_free = *roles.entry((icall.owner, &icall.name)).or_insert(role) == role;
        let types: Vec<_> = icall.params.iter().map(|param| (param.ty, param.is_array)).collect();
        let is_distinct = overloads.insert((icall.owner, &icall.name, types));
        ensure(is_free, || "a field, a type or an icall with another role has the same name".to_owned())
            .and_then(|()| ensure(is_distinct, || "another icall has the same name and parameter types".to_owned()))
            .and_then(|()| check_icall(module, icall))
            .map_err(|fault| format!("`{}`: {fault}", module.lua_name(icall)))?;
    }
    Ok(())
}

/// The size of a type that the host may copy.
fn plain_size(module: &Module, ty: TypeRef) -> Option<usize> {
    match ty {
        TypeRef::Basic(basic) => basic.size(),
        TypeRef::Named(index) => Some(&module.types[index]).filter(|ty| ty.kind == TypeKind::Value).map(|ty| ty.size),
    }
}

fn check_type(module: &Module, ty: &Type) -> Result<()> {
    if ty.kind == TypeKind::Enum {
        let mut names = FxHashSet::default();
        let repeated = ty.members.iter().find(|(name, _)| !names.insert(name));
        return repeated.map_or(Ok(()), |(name, _)| Err(format!("two members are called `{name}`")));
    }
    let max_align = if ty.kind == TypeKind::Value { Native::ALIGN } else { MAX_ALIGN };
    ensure(ty.align.is_power_of_two() && ty.align <= max_align, || {
        format!("its alignment is {}, and must be a power of two up to {max_align}", ty.align)
    })?;
    ensure(ty.size <= MAX_TYPE_SIZE, || format!("its size is {}, and the limit is {MAX_TYPE_SIZE}", ty.size))?;
    for field in ty.fields.iter().filter(|field| field.is_public && ty.is_exported()) {
        let size = plain_size(module, field.ty)
            .ok_or_else(|| format!("the public field `{}` must be a number, a bool or a value", field.name))?;
        ensure(field.offset.saturating_add(size) <= ty.size, || format!("the field `{}` lies outside it", field.name))?;
    }
    Ok(())
}

fn check_icall(module: &Module, icall: &Icall) -> Result<()> {
    let passed =
        icall.params.iter().chain(&icall.results).map(|param| param.ty).filter(|ty| module.enumeration(*ty).is_none());
    for ty in passed.chain(icall.owner.map(TypeRef::Named)) {
        let is_hidden = matches!(ty, TypeRef::Named(index) if !module.types[index].is_exported());
        ensure(!is_hidden, || format!("`{}` is neither a value nor an object", module.type_name(ty)))?;
    }
    for array in icall.params.iter().chain(&icall.results).filter(|param| param.is_array) {
        let is_plain = plain_size(module, array.ty).is_some() && array.usage == Use::Reads;
        ensure(is_plain, || "an array is a read-only copy of numbers, bools or values".to_owned())?;
    }
    ensure(icall.state.is_none() || module.state.is_some(), || {
        "it uses the state, and the module has none".to_owned()
    })?;
    let takes_owner = icall.owner.is_some_and(|owner| {
        icall.params.first().is_some_and(|first| first.ty == TypeRef::Named(owner) && !first.is_array)
    });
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
        Role::StaticGetter => {
            (icall.params.is_empty() && icall.results.len() == 1, "a static getter takes nothing and has one result")
        }
        Role::StaticSetter => {
            (icall.params.len() == 1 && icall.results.is_empty(), "a static setter takes a value and has no result")
        }
        Role::Operator => operator_rule(icall, takes_owner),
        Role::Hook if !HOOKS.contains(&icall.name.as_str()) => (false, "there is no such hook"),
        Role::Hook => (
            icall.params.is_empty() && icall.results.is_empty(),
            "a hook takes nothing but the state, and has no result",
        ),
    };
    ensure(fits, || rule.to_owned())
}

fn operator_rule(icall: &Icall, takes_owner: bool) -> (bool, &'static str) {
    let (name, counts) = (icall.name.as_str(), (icall.params.len(), icall.results.len()));
    match name {
        "__call" => (takes_owner, "it takes its owner first"),
        "__index" => (takes_owner && counts == (2, 1), "it takes its owner and a key, and has one result"),
        "__newindex" => (takes_owner && counts == (3, 0), "it takes its owner, a key and a value, and has no result"),
        _ if UNARY_OPERATORS.contains(&name) => {
            (takes_owner && counts == (1, 1), "it takes its owner and has one result")
        }
        _ if BINARY_OPERATORS.contains(&name) => (
            counts == (2, 1) && icall.params.iter().any(|param| Some(param.ty) == icall.owner.map(TypeRef::Named)),
            "it takes its owner and one other operand, and has one result",
        ),
        _ => (false, "there is no such operator"),
    }
}
