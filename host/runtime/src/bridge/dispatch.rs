//! The dispatch table of one Lua state: a slot for each icall, and the Lua tables through which scripts reach them.
//!
//! Lua holds the function that a slot is in, never a code address. Slots and classes last until the state closes.

use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use mlua::{Function, Table};
use moonwire_vm::{Gate, GateSlot, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

use super::class::{Class, name_hash};
use super::members::{self, METAMETHODS, Metamethod};
use super::record::{Binding, Record};
use super::shapes;
use super::table::{Classes, Member, Members, Property};
use crate::plugins::host::{Context, Outbox};
use crate::plugins::model::{Module, Role, Type, TypeKind, TypeRef};
use crate::plugins::state::State;

/// Where Lua finds an icall: its owner's name, and its own name there.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name {
    owner: Option<String>,
    entry: Entry,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Entry {
    Function(String),
    Getter(String),
    Setter(String),
    /// Calling the class table.
    Call,
}

struct Bound {
    slot: GateSlot,
    /// What the slot points to.
    record: Rc<Record>,
    function: Function,
}

struct BoundClass {
    class: Rc<Class>,
    /// What scripts see as `module.Class`, and its metatable.
    table: Table,
    table_meta: Table,
    /// Keeps the instances' metatable and the members' names alive.
    anchors: Table,
}

struct BoundModule {
    table: Table,
    icalls: FxHashMap<Name, Bound>,
    classes: FxHashMap<String, BoundClass>,
}

pub struct Dispatch {
    classes: Classes,
    metamethods: RefCell<Vec<(Rc<Metamethod>, Function)>>,
    modules: RefCell<FxHashMap<String, BoundModule>>,
    /// Records that were swapped out, perhaps in the middle of their own call.
    retired: RefCell<Vec<Rc<Record>>>,
    outbox: Rc<Outbox>,
    /// `class.lua`.
    class_meta: Function,
}

impl Dispatch {
    /// Makes the table of `vm`, which keeps it until it has closed.
    pub fn install(vm: &Vm, outbox: &Rc<Outbox>) -> mlua::Result<Rc<Self>> {
        let (metamethods, modules, retired) = Default::default();
        let class_meta = vm.load(include_bytes!("../lua/class.lua"), "=moonwire/class")?;
        let dispatch = Rc::new(Self {
            classes: Classes::default(),
            metamethods,
            modules,
            retired,
            outbox: outbox.clone(),
            class_meta,
        });
        vm.install_hooks(dispatch.clone(), |dispatch| &dispatch.classes, members::get_hook, members::set_hook);
        for (_, bridge, _) in METAMETHODS {
            let record = Rc::new(Metamethod { gate: Gate { bridge }, classes: &dispatch.classes });
            // SAFETY: the record is kept here, and this is kept by the VM.
            let (function, _) = unsafe { vm.native_function(Rc::as_ptr(&record).cast()) }?;
            dispatch.metamethods.borrow_mut().push((record, function));
        }
        Ok(dispatch)
    }

    /// Whether instances of a class may exist. Values are not counted, so they always may.
    pub fn is_live(&self, module: &str, class: &str) -> bool {
        let modules = self.modules.borrow();
        let bound = modules.get(module).and_then(|module| module.classes.get(class));
        bound.is_some_and(|bound| !bound.class.is_object || bound.class.live.get() > 0)
    }

    /// Frees the records of old versions, unless one of them may be running.
    pub fn sweep(&self, vm: &Vm) {
        if !vm.is_busy() {
            self.retired.borrow_mut().clear();
        }
    }

    /// Makes `module` the version that Lua calls, and returns its table. Its layouts have been checked.
    ///
    /// All that can fail or run a finalizer comes before or after the swap, so no Lua code sees half a version.
    pub fn publish(&self, vm: &Vm, module: &Arc<Module>, state: Option<&Rc<State>>) -> mlua::Result<Table> {
        let mut modules = self.modules.borrow_mut();
        if !modules.contains_key(&module.name) {
            let bound = BoundModule {
                table: vm.lua().create_table()?,
                icalls: FxHashMap::default(),
                classes: FxHashMap::default(),
            };
            modules.insert(module.name.clone(), bound);
        }
        let bound = modules.get_mut(&module.name).expect("it is there by now");
        let class = |ty: &Type| ty.is_exported().then(|| self.class(vm, bound, module, ty)).transpose();
        let by_type = module.types.iter().map(class).collect::<mlua::Result<_>>()?;
        let binding = Binding { by_type, state, outbox: &self.outbox, classes: &self.classes };
        let records = records(module, &binding);
        for (name, record) in &records {
            if !bound.icalls.contains_key(name) {
                // SAFETY: the record is kept here, and once it is replaced only `sweep` frees it.
                let (function, slot) = unsafe { vm.native_function(Rc::as_ptr(record).cast()) }?;
                bound.icalls.insert(name.clone(), Bound { slot, record: record.clone(), function });
            }
        }
        let members = bound.members(vm, module, &binding, &records)?;

        for (name, icall) in &mut bound.icalls {
            let record = records.get(name).cloned().unwrap_or_else(|| Rc::new(icall.record.tombstone(shapes::removed)));
            // SAFETY: as above, and the function is kept here too.
            unsafe { icall.slot.set(Rc::as_ptr(&record).cast()) };
            self.retired.borrow_mut().push(std::mem::replace(&mut icall.record, record));
        }
        for (ty, class) in module.types.iter().zip(&binding.by_type) {
            let context = || Context::new(&self.outbox, State::address(state), ptr::null_mut());
            class.as_ref().inspect(|class| _ = class.drop.replace(ty.drop.map(|drop| Rc::new((drop, context())))));
        }
        // SAFETY: hooks and metamethods keep no reference while Lua code runs, and only Lua code or the host leads here.
        members.into_iter().for_each(|members| unsafe { self.classes.set(members) });

        bound.fill_tables(module, &records)?;
        Ok(bound.table.clone())
    }

    /// The class of `ty`, which is made, with no members, if this is the first version to have it.
    fn class(&self, vm: &Vm, bound: &mut BoundModule, module: &Module, ty: &Type) -> mlua::Result<Rc<Class>> {
        if let Some(known) = bound.classes.get(&ty.name) {
            return Ok(known.class.clone());
        }
        let (lua, full_name) = (vm.lua(), format!("{}.{}", module.name, ty.name));
        let metatable = lua.create_table_from([("__name", full_name.as_str()), ("__metatable", full_name.as_str())])?;
        for ((name, _, for_values), (_, function)) in METAMETHODS.iter().zip(&*self.metamethods.borrow()) {
            if *for_values || ty.kind == TypeKind::Object {
                metatable.raw_set(*name, function)?;
            }
        }
        let (table, anchors) = (lua.create_table()?, lua.create_sequence_from([&metatable])?);
        let table_meta: Table = vm.call(&self.class_meta, full_name.as_str()).map_err(mlua::Error::external)?;
        table.set_metatable(Some(table_meta.clone()))?;
        // SAFETY: `anchors` keeps the metatable for as long as the class lasts.
        let metatable = unsafe { vm.anchored(metatable) }?;
        let class = Rc::new(Class::new(self.classes.next_tag(), ty, full_name, metatable));
        // SAFETY: as in `publish`.
        unsafe { self.classes.set(Members::new(class.clone(), FxHashMap::default(), |_| mlua::Result::Ok(None))?) };
        bound.classes.insert(ty.name.clone(), BoundClass { class: class.clone(), table, table_meta, anchors });
        Ok(class)
    }
}

/// A record for each way that Lua can reach each icall of `module`.
fn records(module: &Arc<Module>, binding: &Binding) -> FxHashMap<Name, Rc<Record>> {
    let mut records = FxHashMap::default();
    for (index, icall) in module.icalls.iter().enumerate() {
        let owner = icall.owner.map(|owner| module.types[owner].name.clone());
        let record = || {
            let mut record = Record::new(module, index, binding, shapes::general);
            shapes::choose(&mut record);
            record
        };
        let entry = match icall.role {
            Role::Getter => Entry::Getter,
            Role::Setter => Entry::Setter,
            _ => Entry::Function,
        };
        if icall.role == Role::Constructor {
            let mut by_call = record();
            by_call.gate.bridge = shapes::constructor;
            records.insert(Name { owner: owner.clone(), entry: Entry::Call }, Rc::new(by_call));
        }
        records.insert(Name { owner, entry: entry(icall.name.clone()) }, Rc::new(record()));
    }
    records
}

impl BoundModule {
    /// The members of every class that the module has or has had.
    fn members(
        &self,
        vm: &Vm,
        module: &Module,
        binding: &Binding,
        records: &FxHashMap<Name, Rc<Record>>,
    ) -> mlua::Result<Vec<Members>> {
        let mut by_class: FxHashMap<&str, FxHashMap<Box<[u8]>, Member>> = FxHashMap::default();
        for ty in module.types.iter().filter(|ty| ty.is_exported()) {
            let fields = ty.fields.iter().filter(|field| field.is_public).filter_map(|field| {
                let (is_writable, offset) = (!field.is_read_only, field.offset as u32);
                let member = match field.ty {
                    TypeRef::Basic(basic) => Member::Scalar { basic, is_writable, offset },
                    TypeRef::Named(index) => Member::Value {
                        is_writable,
                        offset,
                        name: name_hash(field.name.as_bytes()),
                        class: binding.by_type[index].clone()?,
                    },
                };
                Some((field.name.as_bytes().into(), member))
            });
            by_class.insert(&ty.name, fields.collect());
        }
        for (name, record) in records {
            let (icall, Some(members)) =
                (record.icall(), name.owner.as_deref().and_then(|owner| by_class.get_mut(owner)))
            else {
                continue;
            };
            let member = match icall.role {
                // SAFETY: `icalls` keeps the function until the state closes.
                Role::Method => Member::Method(unsafe { vm.anchored(&self.icalls[name].function) }?),
                Role::Getter | Role::Setter => {
                    let slot = |entry: fn(String) -> Entry| {
                        let name = Name { owner: name.owner.clone(), entry: entry(icall.name.clone()) };
                        records.contains_key(&name).then(|| self.icalls[&name].slot)
                    };
                    Member::Property(Property { getter: slot(Entry::Getter), setter: slot(Entry::Setter) })
                }
                Role::Function | Role::Constructor => continue,
            };
            members.insert(icall.name.as_bytes().into(), member);
        }
        // A class that is gone keeps its members: its fields are still there, and its methods say that they are not.
        let present = self.classes.iter().filter_map(|(name, bound)| Some((bound, by_class.remove(name.as_str())?)));
        let table = |(bound, by_name): (&BoundClass, _)| {
            Members::new(bound.class.clone(), by_name, |name| {
                let name = vm.lua().create_string(name)?;
                bound.anchors.raw_set(&name, true)?;
                // SAFETY: `anchors` keeps the name for as long as the class lasts.
                Ok(unsafe { vm.anchored(&name) }?.interned())
            })
        };
        present.map(table).collect()
    }

    /// Puts what the version has into the module's and the classes' tables, and takes out what it lacks.
    fn fill_tables(&self, module: &Module, records: &FxHashMap<Name, Rc<Record>>) -> mlua::Result<()> {
        let exported: FxHashSet<_> = module.types.iter().filter(|ty| ty.is_exported()).map(|ty| &ty.name).collect();
        // Removals first, because a class and a function may have had the same name in turn.
        for present in [false, true] {
            for (name, bound) in self.classes.iter().filter(|(name, _)| exported.contains(name) == present) {
                self.table.raw_set(name.as_str(), present.then_some(&bound.table))?;
            }
            for (name, icall) in self.icalls.iter().filter(|(name, _)| records.contains_key(name) == present) {
                let class = name.owner.as_ref().map(|owner| &self.classes[owner]);
                match (&name.entry, class) {
                    (Entry::Function(key), _) => {
                        class
                            .map_or(&self.table, |class| &class.table)
                            .raw_set(key.as_str(), present.then_some(&icall.function))?;
                    }
                    (Entry::Call, Some(class)) => class.table_meta.raw_set("__call", &icall.function)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
