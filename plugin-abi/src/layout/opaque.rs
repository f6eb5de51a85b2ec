//! Types with no [`Layout`](super::Layout), and the proof that one has not changed.
//!
//! A type's name lists every crate and type that it is made of. If each crate is the standard library, the SDK or a released
//! one, and each other type is described, then the same `TypeId` and the same descriptions mean the same layout.

use std::any::{TypeId, type_name};
use std::collections::{HashMap, HashSet};

use super::traits::{COMPILER, SDK};
use crate::abi::*;
use crate::describe::{Description, FieldInfo, TypeInfo};

/// Marks the `layout` of a type that is still to be proved. The `TypeId` covers the crates' features.
const UNPROVED: &str = "?";

pub(super) fn describe<T: 'static>(description: &mut Description) -> String {
    let layout = format!("{UNPROVED}{:?} of {SDK}", TypeId::of::<T>());
    description.define::<T>(TypeInfo { layout, ..TypeInfo::of::<T>(type_name::<T>(), MW_KIND_OPAQUE) }, |_| Vec::new())
}

/// Describes a type that its author vouches for: it changes only when `version` does.
pub fn versioned<T: 'static>(description: &mut Description, version: &str) -> String {
    let layout = format!("version {version} of {COMPILER}");
    description.define::<T>(TypeInfo { layout, ..TypeInfo::of::<T>(type_name::<T>(), MW_KIND_OPAQUE) }, |_| Vec::new())
}

/// The described types that `name` names, and the stamps of its released crates, unless it names anything else.
fn ingredients<'a>(
    name: &str,
    types: &[TypeInfo],
    released: &[(&str, &'a str)],
) -> Option<(Vec<String>, Vec<&'a str>)> {
    // Code that these point to would stay that of the old version.
    if ["dyn ", "fn(", "{{"].iter().any(|sign| name.contains(sign)) {
        return None;
    }
    let is_in_path = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | ':');
    let (mut parts, mut stamps, mut rest) = (Vec::new(), Vec::new(), name);
    while let Some(start) = rest.find(is_in_path) {
        rest = &rest[start..];
        let starts_here =
            |ty: &&TypeInfo| rest.strip_prefix(ty.rust_name).is_some_and(|after| !after.starts_with(is_in_path));
        let mut end = rest.find(|letter| !is_in_path(letter)).unwrap_or(rest.len());
        match (types.iter().filter(|ty| ty.is_authored).find(starts_here), rest[..end].split_once("::")) {
            (Some(ty), _) => {
                parts.push(ty.key());
                end = ty.rust_name.len();
            }
            (None, None | Some(("core" | "alloc" | "std" | "moonwire_plugin", _))) => {}
            (None, Some((source, _))) => stamps.push(released.iter().find(|(name, _)| *name == source)?.1),
        }
        rest = &rest[end..];
    }
    Some((parts, stamps))
}

/// The names of `name` and of the types that contain it.
fn holders(name: &str, types: &[TypeInfo]) -> HashSet<String> {
    let mut found = HashSet::from([name.to_owned()]);
    let holds = |ty: &&TypeInfo, found: &HashSet<String>| {
        !found.contains(&ty.key()) && ty.fields.iter().any(|field| found.contains(&field.type_name))
    };
    while let Some(holder) = types.iter().find(|ty| holds(ty, &found)) {
        found.insert(holder.key());
    }
    found
}

/// A type that is the same only while the fields of `ty` itself are.
fn outline(ty: &TypeInfo) -> TypeInfo {
    let fields: Vec<_> = ty.fields.iter().map(|it| format!("{}: {} at {}", it.name, it.type_name, it.offset)).collect();
    let layout = format!("{} bytes {{{}}} {}", ty.size, fields.join(", "), ty.layout);
    TypeInfo {
        name: format!("{}, which it may hold,", ty.key()),
        kind: MW_KIND_INTERNAL,
        align: 1,
        layout,
        ..TypeInfo::default()
    }
}

/// Completes the opaque types. `released` has a stamp for each crate that cannot change without it.
pub fn prove(description: &mut Description, state: &str, released: &[(&str, &str)]) {
    let (types, mut outlines) = (&mut description.types, HashMap::new());
    for index in 0..types.len() {
        let ty = &types[index];
        let Some(identity) = ty.layout.strip_prefix(UNPROVED) else { continue };
        let Some((parts, stamps)) = ingredients(ty.rust_name, types, released) else {
            types[index].layout.clear();
            continue;
        };
        let mut fields: Vec<_> = parts.into_iter().map(|part| FieldInfo::private(&part, part.clone(), 0)).collect();
        // A crate that owns memory may keep any type there without naming it, as an entity system does.
        if ty.drop.is_some() && !stamps.is_empty() {
            let around = holders(&ty.name, types);
            for hidden in types.iter().filter(|it| it.is_authored && it.name != state && !around.contains(&it.key())) {
                let outline = outlines.entry(hidden.key()).or_insert_with(|| outline(hidden));
                fields.push(FieldInfo::private(format!("any {}", hidden.key()), outline.name.clone(), 0));
            }
        }
        (types[index].layout, types[index].fields) = (format!("{identity} {}", stamps.join(" ")), fields);
    }
    types.extend(outlines.into_values());
}
