//! Refuses descriptors that make no sense.

use moonwire_plugin::abi::*;
use moonwire_vm::Native;
use rustc_hash::{FxHashMap, FxHashSet};

use super::basic::Basic;
use super::module::*;

const MAX_TYPE_SIZE: usize = 1 << 30;
const MAX_ALIGN: usize = 4096;
pub const MAX_ANCESTORS: usize = 64;

const HOOKS: [&str; 4] = ["load", "before_reload", "after_reload", "unload"];

pub type Result<T> = std::result::Result<T, String>;

pub fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(fault()) }
}

fn rule(holds: bool, rule: &str) -> Result<()> {
    ensure(holds, || rule.to_owned())
}

/// Checks all that the bridge relies on to stay within the memory of values and objects.
pub fn check(module: &Module) -> Result<()> {
    // The role of each name, or `None` for a type or a field.
    let (mut roles, mut overloads) = (FxHashMap::default(), FxHashSet::default());
    for (index, ty) in module.types.iter().enumerate() {
        check_type(module, ty).map_err(|fault| format!("`{}`: {fault}", ty.name))?;
        let namespace = split_name(&ty.name).0.and_then(|namespace| module.by_name.get(namespace).copied());
        roles.extend(ty.is_listed().then_some(((namespace, ty.short_name()), None)));
        roles.extend(
            ty.fields.iter().filter(|field| field.is_public()).map(|field| ((Some(index), &*field.name), None)),
        );
    }
    for (index, hook) in module.hooks.iter().enumerate() {
        let is_repeated = hook.role == Role::Hook
            && module.hooks[..index].iter().any(|it| it.role == hook.role && it.name == hook.name);
        rule(!is_repeated, "it is listed twice")
            .and_then(|()| check_role(module, hook))
            .map_err(|fault| format!("the hook `{}`: {fault}", hook.name))?;
    }
    for icall in &module.icalls {
        let role = Some(match icall.role {
            Role::Setter => Role::Getter,
            Role::StaticSetter => Role::StaticGetter,
            role => role,
        });
        let is_free = *roles.entry((icall.owner, &icall.name)).or_insert(role) == role;
        rule(is_free, "a field, a type or an icall with another role has the same name")
            .and_then(|()| {
                let is_distinct = overloads.insert((icall.owner, module.overload_name(icall)));
                rule(is_distinct, "another icall has the same name and parameter types")
            })
            .and_then(|()| check_signature(module, icall))
            .and_then(|()| check_role(module, icall))
            .map_err(|fault| format!("`{}`: {fault}", module.lua_name(icall)))?;
    }
    Ok(())
}

fn check_type(module: &Module, ty: &Type) -> Result<()> {
    let mut names = FxHashSet::default();
    let mut all = ty.members.iter().map(|(name, _)| name).chain(ty.fields.iter().map(|field| &field.name));
    if let Some(name) = all.find(|name| !names.insert(*name) && ty.kind != TypeKind::Opaque) {
        return Err(format!("two members are called `{name}`"));
    }
    if let Some(namespace) = split_name(&ty.name).0.filter(|_| ty.is_listed()) {
        let is_there =
            module.by_name.get(namespace).is_some_and(|index| module.types[*index].kind == TypeKind::Namespace);
        ensure(is_there, || format!("the namespace `{namespace}` is not described"))?;
    }
    match ty.kind {
        TypeKind::Namespace => return Ok(()),
        TypeKind::Enum if ty.size == 0 && ty.align == 0 => return Ok(()),
        TypeKind::Record => {
            let check = |field: &Field| {
                check_form(module, field.form(), false, true).map_err(|fault| format!("`{}`: {fault}", field.name))
            };
            return ty.fields.iter().try_for_each(check);
        }
        _ => {}
    }
    let max_align = if ty.kind == TypeKind::Value { Native::ALIGN } else { MAX_ALIGN };
    ensure(ty.align.is_power_of_two() && ty.align <= max_align, || {
        format!("its alignment is {}, and must be a power of two up to {max_align}", ty.align)
    })?;
    ensure(ty.size <= MAX_TYPE_SIZE, || format!("its size is {}, and the limit is {MAX_TYPE_SIZE}", ty.size))?;
    for field in &ty.fields {
        let fault = |fault| format!("the field `{}` {fault}", field.name);
        let is_plain =
            module.plain_size(field.ty).is_some() || module.named(field.ty).and_then(Type::storage).is_some();
        ensure(is_plain || !(field.is_public() && ty.is_class()), || {
            fault("is public, so it must be a number, a bool or a value")
        })?;
        let is_in_memory = !matches!(field.ty, TypeRef::Basic(Basic::Text | Basic::Bytes))
            && !matches!(module.kind(field.ty), Some(TypeKind::Record | TypeKind::Namespace));
        ensure(is_in_memory, || fault("has a type that is never in memory"))?;
        let has_offset =
            ty.is_class() || (ty.layout.is_empty() && ty.composite.is_none() && ty.kind != TypeKind::Opaque);
        ensure(!has_offset || field.offset.saturating_add(module.footprint(field.ty).0) <= ty.size, || {
            fault("lies outside it")
        })?;
    }
    let bases = ty.fields.iter().filter(|field| field.has(MW_FIELD_BASE));
    let is_object = |base: &Field| ty.kind == TypeKind::Object && module.kind(base.ty) == Some(TypeKind::Object);
    rule(
        bases.clone().count() <= 1 && bases.clone().all(is_object),
        "an object can have one base, which is an object",
    )?;
    let mut ancestors = std::iter::successors(ty.base(), |base| module.named(base.ty)?.base());
    ensure(ancestors.nth(MAX_ANCESTORS).is_none(), || format!("it has more than {MAX_ANCESTORS} ancestors"))
}

/// `is_nested` is true where the host borrows nothing: inside a table, and for the host's own functions.
pub fn check_form(module: &Module, form: Form, is_for_lua: bool, is_nested: bool) -> Result<()> {
    let (kind, is_plain) = (module.kind(form.ty), module.plain_size(form.ty).is_some());
    let is_hidden = matches!(kind, Some(TypeKind::Internal | TypeKind::Opaque | TypeKind::Namespace));
    ensure(!is_hidden, || format!("`{}` cannot cross to or from Lua", module.type_name(form.ty)))?;
    let is_object = kind == Some(TypeKind::Object);
    let is_lent_object = is_object && !is_for_lua && !form.has(MW_PARAM_HANDLE);
    let may_change = match form.item() {
        Some(_) => is_plain && form.has(MW_PARAM_ARRAY) && !form.has(MW_PARAM_CONSUMED),
        None => is_lent_object || (kind == Some(TypeKind::Value) && !form.has(MW_PARAM_CONSUMED)),
    };
    rule(
        form.usage() == Use::Reads || is_for_lua || (may_change && !is_nested),
        "only a value, an object or a buffer can be changed",
    )?;
    rule((form.flags & (LISTS | MW_PARAM_MAP)).count_ones() <= 1, "it is more than one kind of list")?;
    rule(!form.has(MW_PARAM_BUFFER) || (is_plain && is_for_lua), "a buffer is a result of numbers, bools or values")?;
    rule(!form.has(MW_PARAM_VARIADIC) || !(is_for_lua || is_nested), "only the last parameter can be variadic")?;
    rule(!form.has(MW_PARAM_HANDLE | MW_PARAM_EXTERNAL) || is_object, "only an object can be a handle or external")?;
    rule(!(is_lent_object && (is_nested || form.item().is_some())), "an object that Lua gives here must be a handle")
}

fn check_signature(module: &Module, icall: &Icall) -> Result<()> {
    icall.params.iter().try_for_each(|param| check_form(module, param.form, false, false))?;
    icall.results.iter().try_for_each(|result| check_form(module, result.form, true, false))?;
    let is_variadic = |param: &Param| param.form.has(MW_PARAM_VARIADIC);
    rule(!icall.params.iter().rev().skip(1).any(is_variadic), "only the last parameter can be variadic")?;
    let is_called = matches!(icall.role, Role::Function | Role::Method | Role::Constructor);
    rule(is_called || !icall.waits, "only a function, a method or a constructor can wait")?;
    let needs_no_lua = |Param { form, .. }: &Param| {
        let is_scalar = matches!(form.ty, TypeRef::Basic(Basic::Text | Basic::Bytes))
            || module.kind(form.ty) == Some(TypeKind::Enum);
        let is_plain = module.plain_size(form.ty).is_some() || (is_scalar && form.item().is_none());
        is_plain && form.usage() == Use::Reads && !form.has(MW_PARAM_MAP | MW_PARAM_VARIADIC)
    };
    let is_shareable =
        !icall.waits && icall.state != Some(Use::Writes) && icall.params.iter().chain(&icall.results).all(needs_no_lua);
    rule(
        !icall.is_thread_safe || is_shareable,
        "a thread-safe icall passes only numbers, bools, strings, enums, values and lists of numbers or values, \
         changes none, and neither waits nor writes the state",
    )?;
    let is_own = |owner: &Type| owner.is_own && (owner.is_class() || owner.kind == TypeKind::Namespace);
    rule(
        icall.owner.is_none_or(|owner| is_own(&module.types[owner])),
        "its owner is no value, object or namespace of this module",
    )
}

fn check_role(module: &Module, icall: &Icall) -> Result<()> {
    rule(icall.state.is_none() || module.state.is_some(), "it uses the state, and the module has none")?;
    let is_owner =
        |param: &Param| icall.owner.map(TypeRef::Named) == Some(param.form.ty) && param.form.item().is_none();
    let (takes_owner, counts) = (icall.params.first().is_some_and(is_owner), (icall.params.len(), icall.results.len()));
    let (name, owner) = (icall.name.as_str(), icall.owner.map(|owner| &module.types[owner]));
    match icall.role {
        Role::Function => Ok(()),
        Role::Constructor => rule(owner.is_some_and(Type::is_class), "a constructor has an owner"),
        Role::Method => rule(takes_owner, "a method takes its owner first"),
        Role::Getter => rule(takes_owner && counts == (1, 1), "a getter takes its owner and has one result"),
        Role::Setter => {
            rule(takes_owner && counts == (2, 0), "a setter takes its owner and a value, and has no result")
        }
        Role::StaticGetter => rule(counts == (0, 1), "a static getter takes nothing and has one result"),
        Role::StaticSetter => rule(counts == (1, 0), "a static setter takes a value and has no result"),
        Role::Hook if !HOOKS.contains(&name) => rule(false, "there is no such hook"),
        Role::Hook => rule(counts == (0, 0) && !icall.waits, "a hook takes nothing but the state, and has no result"),
        Role::Migrate => rule(
            owner.is_some_and(|owner| owner.fields.iter().any(|field| field.name == name)) && icall.state.is_none(),
            "a migration's hook is named for a field of its owner, and does not take the state",
        ),
        Role::Operator => match name {
            "__call" => rule(takes_owner, "it takes its owner first"),
            "__index" => rule(takes_owner && counts == (2, 1), "it takes its owner and a key, and has one result"),
            "__newindex" => {
                rule(takes_owner && counts == (3, 0), "it takes its owner, a key and a value, and has no result")
            }
            "__pairs" => rule(
                takes_owner && matches!(counts, (1, 1) | (2, 2)),
                "it takes its owner and gives a table, or takes a key too and gives the next key and its value",
            ),
            _ if UNARY_OPERATORS.contains(&name) => {
                rule(takes_owner && counts == (1, 1), "it takes its owner and has one result")
            }
            _ if BINARY_OPERATORS.contains(&name) => rule(
                counts == (2, 1) && icall.params.iter().any(is_owner),
                "it takes its owner and one other operand, and has one result",
            ),
            _ => rule(false, "there is no such operator"),
        },
    }
}
