//! Decides whether new code may run on memory that old code laid out.

use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Module, Type, TypeKind, TypeRef};

/// Compares a type of two versions, and every type inside it. If one `is_live`, nothing in it may be opaque.
pub fn compare(
    old: &Module,
    old_type: usize,
    new: &Module,
    new_type: usize,
    is_live: impl Fn() -> bool,
) -> Result<(), String> {
    let mut pending = vec![(old_type, new_type, old.types[old_type].name.clone())];
    let mut seen = FxHashSet::default();
    while let Some((old_index, new_index, path)) = pending.pop() {
        let (before, after) = (&old.types[old_index], &new.types[new_index]);
        if before.kind == TypeKind::Opaque && is_live() {
            return Err(format!(
                "{path} is a {}, whose layout is unknown, and one is in use; if that type is yours, derive `Layout` for it; then start the program again",
                before.name
            ));
        }
        if let Some(difference) = difference(old, before, new, after) {
            return Err(format!("the layout of {path} changed ({difference}); undo that, or start the program again"));
        }
        for (old_field, new_field) in before.fields.iter().zip(&after.fields) {
            if let (TypeRef::Named(old_index), TypeRef::Named(new_index)) = (old_field.ty, new_field.ty)
                && seen.insert((old_index, new_index))
            {
                // The parts of a container are numbered, which would tell the author nothing.
                let is_part = before.kind == TypeKind::Internal && old_field.name.parse::<usize>().is_ok();
                pending.push((
                    old_index,
                    new_index,
                    if is_part { path.clone() } else { format!("{path}.{}", old_field.name) },
                ));
            }
        }
    }
    Ok(())
}

/// Scripts hold an enum's numbers, so each must keep its meaning. A member may come, go, or get another name.
pub fn compare_enums(before: &Type, after: &Type) -> Result<(), String> {
    let numbers: FxHashMap<_, _> = after.members.iter().map(|(name, number)| (name, *number)).collect();
    let moved = before.members.iter().find(|(name, was)| numbers.get(name).is_some_and(|is| is != was));
    moved.map_or(Ok(()), |(name, was)| {
        Err(format!(
            "{}.{name} was {was} and is {}, and scripts may hold the old number; undo that, or start the program again",
            before.name, numbers[name]
        ))
    })
}

fn difference(old: &Module, before: &Type, new: &Module, after: &Type) -> Option<String> {
    let name = &before.name;
    if *name != after.name {
        return Some(format!("{name} became {}", after.name));
    }
    for index in 0..before.fields.len().max(after.fields.len()) {
        let has = |ty: &Type, name: &str| ty.fields.iter().any(|field| field.name == name);
        return Some(match (before.fields.get(index), after.fields.get(index)) {
            (Some(was), Some(is)) if was.name == is.name => match (old.type_name(was.ty), new.type_name(is.ty)) {
                (from, to) if from == to => continue,
                (from, to) => format!("{name}.{} was {from} and is {to}", was.name),
            },
            (Some(was), _) if !has(after, &was.name) => format!("{name}.{} was removed", was.name),
            (_, Some(is)) if !has(before, &is.name) => format!("{name}.{} was added", is.name),
            (was, is) => format!("{name}.{} moved", was.or(is)?.name),
        });
    }
    if let Some((moved, _)) = before.fields.iter().zip(&after.fields).find(|(was, is)| was.offset != is.offset) {
        return Some(format!("{name}.{} moved", moved.name));
    }
    if (before.size, before.align) != (after.size, after.align) {
        return Some(format!(
            "{name} was {} bytes aligned to {}, and is {} aligned to {}",
            before.size, before.align, after.size, after.align
        ));
    }
    if before.members != after.members {
        return Some(format!("the members of {name} changed"));
    }
    if before.kind != after.kind {
        return Some(format!("{name} was of the kind {:?} and is of the kind {:?}", before.kind, after.kind));
    }
    (before.layout != after.layout).then(|| format!("{name} was `{}` and is `{}`", before.layout, after.layout))
}
