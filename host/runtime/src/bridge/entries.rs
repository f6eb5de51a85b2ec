//! The names under which Lua finds a module's icalls, and the record behind each.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::record::{Binding, Record};
use super::{general, overloads, shapes};
use crate::model::{Icall, Role, UNARY_OPERATORS};

/// Where Lua finds an icall: its owner's name, and its own name there.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub owner: Option<String>,
    pub entry: Entry,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Entry {
    Function(String),
    /// One overload, as `scale(Vec3,f32)`.
    Overload(String),
    Getter(String),
    Setter(String),
    StaticGetter(String),
    StaticSetter(String),
    /// A metamethod of the instances.
    Operator(String),
    /// `instance[key]`, and assigning to that.
    Index,
    NewIndex,
    /// Calling the class table.
    Call,
}

fn entry(icall: &Icall) -> Entry {
    let name = icall.name.clone();
    match icall.role {
        Role::Function | Role::Method | Role::Constructor | Role::Hook | Role::Migrate => Entry::Function(name),
        Role::Getter => Entry::Getter(name),
        Role::Setter => Entry::Setter(name),
        Role::StaticGetter => Entry::StaticGetter(name),
        Role::StaticSetter => Entry::StaticSetter(name),
        Role::Operator if name == "__index" => Entry::Index,
        Role::Operator if name == "__newindex" => Entry::NewIndex,
        Role::Operator => Entry::Operator(name),
    }
}

/// A record for each way that Lua can reach each icall of a module. An overload that has become the only one keeps
/// its name if that is among the `known` ones.
pub fn records(binding: &Binding, known: &FxHashSet<Name>) -> FxHashMap<Name, Rc<Record>> {
    let module = binding.module;
    let mut groups: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
    for (index, icall) in module.icalls.iter().enumerate() {
        let owner = icall.owner.map(|owner| &module.types[owner].name);
        for entry in [entry(icall)].into_iter().chain((icall.role == Role::Constructor).then_some(Entry::Call)) {
            groups.entry(Name { owner: owner.cloned(), entry }).or_default().push(index);
        }
    }
    let mut records = FxHashMap::default();
    for (name, group) in groups {
        for index in
            group.iter().filter(|_| matches!(name.entry, Entry::Function(_)) && (group.len() > 1 || !known.is_empty()))
        {
            let entry = Entry::Overload(module.overload_name(&module.icalls[*index]));
            let name = Name { owner: name.owner.clone(), entry };
            if group.len() > 1 || known.contains(&name) {
                records.insert(name, Rc::new(single(binding, *index)));
            }
        }
        let record = shared(binding, &name.entry, &group);
        records.insert(name, Rc::new(record));
    }
    records
}

fn single(binding: &Binding, index: usize) -> Record {
    let mut record = Record::new(binding, index, general::bridge);
    shapes::choose(&mut record);
    record
}

/// The record of the icalls in `group`, which all stand under `entry`.
fn shared(binding: &Binding, entry: &Entry, group: &[usize]) -> Record {
    let is_equality = matches!(entry, Entry::Operator(name) if name == "__eq");
    let mut record = match group {
        [only] if !is_equality => single(binding, *only),
        _ => {
            let bridge = if is_equality { overloads::bridge::<true> } else { overloads::bridge::<false> };
            let overloads = group.iter().map(|index| single(binding, *index)).collect();
            Record { overloads, state: None, ..Record::new(binding, group[0], bridge) }
        }
    };
    match entry {
        Entry::Call => record.gate.bridge = shapes::constructor,
        Entry::Operator(name) if UNARY_OPERATORS.contains(&name.as_str()) => record.gate.bridge = shapes::unary,
        _ => {}
    }
    record
}
