//! The names under which Lua finds a module's icalls, and the record behind each.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::record::{Binding, Record};
use super::{overloads, shapes};
use crate::plugins::model::{Icall, Module, Role, UNARY_OPERATORS};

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
        Role::Function | Role::Method | Role::Constructor | Role::Hook => Entry::Function(name),
        Role::Getter => Entry::Getter(name),
        Role::Setter => Entry::Setter(name),
        Role::StaticGetter => Entry::StaticGetter(name),
        Role::StaticSetter => Entry::StaticSetter(name),
        Role::Operator if name == "__index" => Entry::Index,
        Role::Operator if name == "__newindex" => Entry::NewIndex,
        Role::Operator => Entry::Operator(name),
    }
}

/// A record for each way that Lua can reach each icall of `module`. An overload whose name `is_known` keeps it,
/// also when it has become the only one.
pub fn records(
    module: &Arc<Module>,
    binding: &Binding,
    is_known: impl Fn(&Name) -> bool,
) -> FxHashMap<Name, Rc<Record>> {
    let mut groups: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
    for (index, icall) in module.icalls.iter().enumerate() {
        let owner = icall.owner.map(|owner| &module.types[owner].name);
        for entry in [entry(icall)].into_iter().chain((icall.role == Role::Constructor).then_some(Entry::Call)) {
            groups.entry(Name { owner: owner.cloned(), entry }).or_default().push(index);
        }
    }
    let mut records = FxHashMap::default();
    for (name, group) in groups {
        for index in group.iter().filter(|_| matches!(name.entry, Entry::Function(_))) {
            let entry = Entry::Overload(module.overload_name(&module.icalls[*index]));
            let name = Name { owner: name.owner.clone(), entry };
            if group.len() > 1 || is_known(&name) {
                records.insert(name, Rc::new(single(module, binding, *index)));
            }
        }
        let record = shared(module, binding, &name.entry, &group);
        records.insert(name, Rc::new(record));
    }
    records
}

fn single(module: &Arc<Module>, binding: &Binding, index: usize) -> Record {
    let mut record = Record::new(module, index, binding, shapes::general);
    shapes::choose(&mut record);
    record
}

/// The record of the icalls in `group`, which all stand under `entry`.
fn shared(module: &Arc<Module>, binding: &Binding, entry: &Entry, group: &[usize]) -> Record {
    let is_equality = matches!(entry, Entry::Operator(name) if name == "__eq");
    let mut record = match group {
        [only] if !is_equality => single(module, binding, *only),
        _ => {
            let bridge = if is_equality { overloads::bridge::<true> } else { overloads::bridge::<false> };
            let overloads = group.iter().map(|index| single(module, binding, *index)).collect();
            Record { overloads, state: None, ..Record::new(module, group[0], binding, bridge) }
        }
    };
    match entry {
        Entry::Call => record.gate.bridge = shapes::constructor,
        Entry::Operator(name) if UNARY_OPERATORS.contains(&name.as_str()) => record.gate.bridge = shapes::unary,
        _ => {}
    }
    record
}
