//! Decides whether new code may run on memory that old code laid out.

use std::ptr;

use moonwire_plugin::abi::MW_FIELD_BASE;
use rustc_hash::{FxHashMap, FxHashSet};

use super::module::{Described, Field, Module, Type, TypeKind, TypeRef};

/// Compares a type of two versions, and every type inside it. Fails with the first difference.
pub fn compare(old: &Module, old_type: TypeRef, new: &Module, new_type: TypeRef) -> Result<(), String> {
    let (mut pending, mut seen) = (vec![(old_type, new_type)], FxHashSet::default());
    // A size that differs is the least telling difference, so it is named only if there is no other.
    let mut resized = None;
    while let Some((was, is)) = pending.pop() {
        if was == is && (ptr::eq(old, new) || matches!(was, TypeRef::Basic(_))) {
            continue;
        }
        let Some((before, after)) = old.named(was).zip(new.named(is)) else {
            return Err(format!("{} became {}", old.type_name(was), new.type_name(is)));
        };
        if seen.insert((was, is)) {
            pending.extend(paired_fields(old, before, new, after)?.iter().map(|(was, is)| (was.ty, is.ty)));
            resized = resized.or(((before.size, before.align) != (after.size, after.align)).then_some([before, after]));
        }
    }
    resized.map_or(Ok(()), |types| {
        let [was, is] = types.map(|ty| format!("{} bytes aligned to {}", ty.size, ty.align));
        Err(format!("{} was {was}, and is {is}", types[0].name))
    })
}

/// The same for two classes, or two states.
pub fn compare_described(old: &Described, new: &Described) -> Result<(), String> {
    if old.kind != new.kind {
        return Err(format!("{} was of the kind {:?} and is of the kind {:?}", old.name, old.kind, new.kind));
    }
    compare(&old.module, TypeRef::Named(old.index), &new.module, TypeRef::Named(new.index))
}

/// Scripts hold an enum's numbers, so each must keep its meaning. A member may come, go, or get another name.
pub fn compare_enums(before: &Type, after: &Type) -> Result<(), String> {
    let numbers: FxHashMap<_, _> = after.members.iter().map(|(name, number)| (name, *number)).collect();
    let moved = before.members.iter().find(|(name, was)| numbers.get(name).is_some_and(|is| is != was));
    moved.map_or(Ok(()), |(name, was)| Err(format!("{}.{name} was {was} and is {}", before.name, numbers[name])))
}

/// The fields of two types that differ in nothing else but their sizes.
fn paired_fields<'a>(
    old: &Module,
    before: &'a Type,
    new: &Module,
    after: &'a Type,
) -> Result<Vec<(&'a Field, &'a Field)>, String> {
    let (name, is_opaque) = (&before.name, before.kind == TypeKind::Opaque);
    if is_opaque && (before.layout.is_empty() || after.layout.is_empty()) {
        return Err(format!("the layout of {name} is unknown"));
    }
    let is_bare = before.fields.is_empty() && before.layout.is_empty();
    if is_opaque != (after.kind == TypeKind::Opaque) || (is_bare && before.short_name() != after.short_name()) {
        return Err(format!("{name} became {}", after.name));
    }
    let by_name: FxHashMap<_, _> = after.fields.iter().map(|field| (&field.name, field)).collect();
    let pair = |was: &'a Field| match by_name.get(&was.name).copied() {
        None => Err(format!("{name}.{} was removed", was.name)),
        Some(is)
            if was.offset != is.offset
                || (was.rank != is.rank && was.rank.min(is.rank) > 0)
                || was.has(MW_FIELD_BASE) != is.has(MW_FIELD_BASE) =>
        {
            Err(format!("{name}.{} moved", was.name))
        }
        Some(is) if was.ty != is.ty && old.named(was.ty).zip(new.named(is.ty)).is_none() => {
            Err(format!("{name}.{} was {} and is {}", was.name, old.type_name(was.ty), new.type_name(is.ty)))
        }
        Some(is) => Ok((was, is)),
    };
    let pairs = before.fields.iter().map(pair).collect::<Result<Vec<_>, _>>()?;
    // An opaque type lists what it may hold, and holds nothing yet of what is new.
    if pairs.len() < after.fields.len() && !is_opaque {
        let added = after.fields.iter().find(|is| before.fields.iter().all(|was| was.name != is.name));
        return Err(format!("{name}.{} was added", added.map_or("", |field| &field.name)));
    }
    if before.layout != after.layout {
        return Err(match () {
            () if *name != after.name => format!("{name} became {}", after.name),
            () if before.members != after.members => format!("the variants of {name} changed"),
            () => format!("{name} changed, or is from another compiler or release"),
        });
    }
    Ok(pairs)
}
