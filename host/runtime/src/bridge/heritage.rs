//! The members of a class: its own, and those that it inherits.

use std::cell::RefCell;
use std::rc::Rc;

use mlua::{Function, Table};
use moonwire_plugin::abi::MW_FIELD_READ_ONLY;
use moonwire_vm::{GateSlot, Vm};
use rustc_hash::FxHashMap;

use super::class::Class;
use super::entries::Entry;
use super::instance::name_hash;
use super::namespaces::Namespace;
use super::passage::Passage;
use super::record::Record;
use super::table::{Member, Members, Property};
use crate::model::{Basic, Described, Form, Role, TypeRef, layout};

/// What a class has in Lua, in all its versions.
pub struct Home {
    pub namespace: Rc<Namespace>,
    /// That of its instances.
    pub metatable: Table,
    /// Keeps the members' names alive.
    pub anchors: Table,
    /// The operators that the metatable has.
    pub operators: RefCell<Vec<String>>,
}

/// One version of a class, with the members that it declares itself.
#[derive(Clone)]
pub struct Declared {
    pub class: Rc<Class>,
    pub home: Rc<Home>,
    members: FxHashMap<Box<[u8]>, Member>,
    indexer: Property,
    indexes_strings: bool,
    operators: Vec<(String, Function)>,
}

/// What a swap gives a class.
pub struct Linked {
    home: Rc<Home>,
    is_object: bool,
    base: Option<Rc<Home>>,
    operators: FxHashMap<String, Function>,
}

impl Declared {
    pub fn new(class: Rc<Class>, home: Rc<Home>) -> Self {
        let (members, indexer, indexes_strings, operators) = Default::default();
        Self { class, home, members, indexer, indexes_strings, operators }
    }

    /// `by_type` has the classes of the module that describes it.
    pub fn add_fields(&mut self, by_type: &[Option<Rc<Class>>]) {
        self.members.extend(self.class.ty.fields.iter().filter(|field| field.is_public()).filter_map(|field| {
            let (is_writable, offset, name) =
                (!field.has(MW_FIELD_READ_ONLY), field.offset as u32, field.name.as_bytes());
            let member = match field.ty {
                TypeRef::Basic(basic) => Member::Scalar { basic, is_writable, offset },
                TypeRef::Named(index) if by_type[index].is_none() => {
                    let ty = self.class.ty.part(field.ty)?;
                    let passage =
                        Passage { basic: ty.storage()?, ..Passage::enumeration(ty, Form { ty: field.ty, flags: 0 }) };
                    Member::Choice { is_writable, offset, passage: Rc::new(passage) }
                }
                TypeRef::Named(index) => {
                    Member::Value { is_writable, offset, name: name_hash(name), class: by_type[index].clone()? }
                }
            };
            Some((name.into(), member))
        }));
    }

    /// Adds an icall that it owns. `pairs` is that of `native.lua`.
    pub fn add_icall(
        &mut self,
        vm: &Vm,
        pairs: &Function,
        (entry, record): (&Entry, &Record),
        (function, slot): (&Function, GateSlot),
    ) -> mlua::Result<()> {
        let (icall, name) = (record.icall(), || Box::from(record.icall().name.as_bytes()));
        match entry {
            Entry::Function(_) if icall.role == Role::Method => {
                _ = self.members.insert(name(), Member::Method(slot.function()))
            }
            Entry::Getter(_) | Entry::Setter(_) => {
                if let Member::Property(property) =
                    self.members.entry(name()).or_insert(Member::Property(Property::default()))
                {
                    *if icall.role == Role::Getter { &mut property.getter } else { &mut property.setter } = Some(slot);
                }
            }
            Entry::Index | Entry::NewIndex => {
                *if *entry == Entry::Index { &mut self.indexer.getter } else { &mut self.indexer.setter } = Some(slot);
                let mut keys = record.overloads.iter().chain([record]).map(|it| it.icall().params[1].form.ty);
                self.indexes_strings |=
                    keys.any(|key| matches!(key, TypeRef::Basic(Basic::Text | Basic::Bytes | Basic::Any)));
            }
            Entry::Operator(name) if name == "__pairs" => {
                self.operators.push((
                    name.clone(),
                    vm.call(pairs, (function, icall.params.len() > 1)).map_err(mlua::Error::external)?,
                ));
            }
            Entry::Operator(name) => self.operators.push((name.clone(), function.clone())),
            _ => {}
        }
        Ok(())
    }

    /// Joins its members to its ancestors'. `find` gives a class by its full name, as it will be after the swap.
    ///
    /// A class that its plugin no longer has keeps its layout, so it loses what has been migrated since.
    pub fn link<'a>(&self, vm: &Vm, find: impl Fn(&str) -> Option<&'a Self>) -> mlua::Result<(Members, Linked)> {
        let is_current = |class: &Class| {
            find(&class.ty.full_name).is_some_and(|it| layout::compare_described(&class.ty, &it.class.ty).is_ok())
        };
        let ancestor = |(ty, offset): (Described, usize)| {
            find(&ty.full_name)
                .filter(|it| self.class.offset_of(it.class.ty.id) == Some(offset))
                .map(|it| (it, offset as u32))
        };
        let ancestors: Vec<_> = self.class.lineage().skip(1).filter_map(ancestor).collect();
        let (mut by_name, mut operators) = (FxHashMap::default(), FxHashMap::default());
        let (mut indexer, mut indexes_strings) = (Property::default(), false);
        for (declared, start) in ancestors.iter().rev().copied().chain([(self, 0)]) {
            for (name, member) in &declared.members {
                let mut member = member.clone();
                match &mut member {
                    Member::Value { class, .. } if !is_current(class) => continue,
                    Member::Scalar { offset, .. } | Member::Value { offset, .. } | Member::Choice { offset, .. } => {
                        *offset += start
                    }
                    _ => {}
                }
                by_name.insert(name.clone(), member);
            }
            operators.extend(declared.operators.iter().cloned());
            indexer = Property {
                getter: declared.indexer.getter.or(indexer.getter),
                setter: declared.indexer.setter.or(indexer.setter),
            };
            indexes_strings |= declared.indexes_strings;
        }
        let members = Members::new(self.class.clone(), by_name, |name| {
            let name = vm.lua().create_string(name)?;
            self.home.anchors.raw_set(&name, true)?;
            // SAFETY: `anchors` keeps the name for as long as the class lasts.
            mlua::Result::Ok(unsafe { vm.anchored(&name) }?.interned())
        })?;
        let base = ancestors.first().map(|(base, _)| base.home.clone());
        let linked = Linked { home: self.home.clone(), is_object: self.class.is_object, base, operators };
        Ok((members.with_indexer(indexer, indexes_strings), linked))
    }
}

impl Linked {
    /// Brings the class's Lua tables up to date. `close` is the `__close` of objects.
    pub fn fill(&self, close: &Function) -> mlua::Result<()> {
        let Home { namespace, metatable, operators, .. } = &*self.home;
        let previous = operators.replace(self.operators.keys().cloned().collect());
        for name in previous.iter().chain(self.operators.keys()) {
            metatable.raw_set(name.as_str(), self.operators.get(name))?;
        }
        metatable.raw_set("__close", self.is_object.then_some(close))?;
        namespace.links.raw_set("base", self.base.as_ref().map(|base| &base.namespace.table))
    }
}
