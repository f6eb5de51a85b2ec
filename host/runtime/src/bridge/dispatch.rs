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
use super::entries::{Entry, Name, records};
use super::members::{self, METAMETHODS, Metamethod};
use super::record::{Binding, Record};
use super::shapes;
use super::table::{Classes, Member, Members, Property};
use crate::plugins::host::{Context, Outbox};
use crate::plugins::model::{Basic, Module, Role, Type, TypeKind, TypeRef};
use crate::plugins::state::State;

struct Bound {
    slot: GateSlot,
    /// What the slot points to.
    record: Rc<Record>,
    function: Function,
}

/// What scripts see as `module` or `module.Class`, with what `namespace.lua` has made for it.
struct Namespace {
    table: Table,
    metatable: Table,
    getters: Table,
    setters: Table,
}

struct BoundClass {
    class: Rc<Class>,
    namespace: Namespace,
    /// That of its instances.
    metatable: Table,
    /// Keeps the members' names alive.
    anchors: Table,
}

struct BoundModule {
    namespace: Namespace,
    icalls: FxHashMap<Name, Bound>,
    classes: FxHashMap<String, BoundClass>,
    enums: FxHashMap<String, Namespace>,
}

pub struct Dispatch {
    classes: Classes,
    metamethods: RefCell<Vec<(Rc<Metamethod>, Function)>>,
    modules: RefCell<FxHashMap<String, BoundModule>>,
    /// Records that were swapped out, perhaps in the middle of their own call.
    retired: RefCell<Vec<Rc<Record>>>,
    outbox: Rc<Outbox>,
    /// `namespace.lua`.
    new_namespace: Function,
}

impl Dispatch {
    /// Makes the table of `vm`, which keeps it until it has closed.
    pub fn install(vm: &Vm, outbox: &Rc<Outbox>) -> mlua::Result<Rc<Self>> {
        let (metamethods, modules, retired) = Default::default();
        // Without its line numbers, an accessor's error names the line of the script.
        let stripped = vm.load(include_bytes!("../lua/namespace.lua"), "=moonwire/namespace")?.dump(true);
        let new_namespace = vm.lua().load(stripped).into_function()?;
        let dispatch = Rc::new(Self {
            classes: Classes::default(),
            metamethods,
            modules,
            retired,
            outbox: outbox.clone(),
            new_namespace,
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
                namespace: self.namespace(vm, &module.name, false)?,
                icalls: FxHashMap::default(),
                classes: FxHashMap::default(),
                enums: FxHashMap::default(),
            };
            modules.insert(module.name.clone(), bound);
        }
        let bound = modules.get_mut(&module.name).expect("it is there by now");
        let class = |ty: &Type| ty.is_exported().then(|| self.class(vm, bound, module, ty)).transpose();
        let by_type = module.types.iter().map(class).collect::<mlua::Result<_>>()?;
        for ty in module.types.iter().filter(|ty| ty.kind == TypeKind::Enum) {
            if !bound.enums.contains_key(&ty.name) {
                bound.enums.insert(ty.name.clone(), self.namespace(vm, &format!("{}.{}", module.name, ty.name), true)?);
            }
        }
        let binding = Binding { by_type, state, outbox: &self.outbox, classes: &self.classes };
        let records = records(module, &binding, |name| bound.icalls.contains_key(name));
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
            self.swap(icall, record);
        }
        for (ty, class) in module.types.iter().zip(&binding.by_type) {
            let context = || Context::new(&self.outbox, State::address(state), ptr::null_mut());
            class.as_ref().inspect(|class| _ = class.drop.replace(ty.drop.map(|drop| Rc::new((drop, context())))));
        }
        // SAFETY: hooks and metamethods keep no reference while Lua code runs, and only Lua code or the host leads here.
        members.into_iter().for_each(|members| unsafe { self.classes.set(members) });

        bound.fill_tables(module, &records)?;
        Ok(bound.namespace.table.clone())
    }

    /// Makes every icall of `module` say that its file is gone, until a version is published.
    pub fn disable(&self, module: &str) {
        for icall in self.modules.borrow_mut().get_mut(module).into_iter().flat_map(|bound| bound.icalls.values_mut()) {
            self.swap(icall, Rc::new(icall.record.tombstone(shapes::disabled)));
        }
    }

    fn swap(&self, icall: &mut Bound, record: Rc<Record>) {
        // SAFETY: the function and the record are kept here, and once that is replaced only `sweep` frees it.
        unsafe { icall.slot.set(Rc::as_ptr(&record).cast()) };
        self.retired.borrow_mut().push(std::mem::replace(&mut icall.record, record));
    }

    fn namespace(&self, vm: &Vm, name: &str, is_class: bool) -> mlua::Result<Namespace> {
        let (metatable, getters, setters): (Table, _, _) =
            vm.call(&self.new_namespace, (name, is_class)).map_err(mlua::Error::external)?;
        let table = vm.lua().create_table()?;
        table.set_metatable(Some(metatable.clone()))?;
        Ok(Namespace { table, metatable, getters, setters })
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
        let (namespace, anchors) = (self.namespace(vm, &full_name, true)?, lua.create_table()?);
        // SAFETY: the metatable is kept for as long as the class lasts.
        let class = Rc::new(Class::new(self.classes.next_tag(), ty, full_name, unsafe { vm.anchored(&metatable) }?));
        // SAFETY: as in `publish`.
        unsafe { self.classes.set(Members::new(class.clone(), FxHashMap::default(), |_| mlua::Result::Ok(None))?) };
        bound.classes.insert(ty.name.clone(), BoundClass { class: class.clone(), namespace, metatable, anchors });
        Ok(class)
    }
}

impl Namespace {
    /// A value that a script has put under the name would hide a new accessor, so it goes.
    fn set_accessor(&self, accessors: &Table, key: &str, function: Option<&Function>) -> mlua::Result<()> {
        accessors.raw_set(key, function)?;
        function.map_or(Ok(()), |_| self.table.raw_set(key, mlua::Nil))
    }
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
        let property = |owner: &str, getter, setter| {
            let slot = |entry| {
                let name = Name { owner: Some(owner.to_owned()), entry };
                records.contains_key(&name).then(|| self.icalls[&name].slot)
            };
            Property { getter: slot(getter), setter: slot(setter) }
        };
        let mut indexed_by_strings = FxHashSet::default();
        for (name, record) in records {
            let Some(owner) = name.owner.as_deref() else { continue };
            let (icall, Some(members)) = (record.icall(), by_class.get_mut(owner)) else { continue };
            let member = match &name.entry {
                Entry::Function(_) if icall.role == Role::Method => {
                    // SAFETY: `icalls` keeps the function until the state closes.
                    Member::Method(unsafe { vm.anchored(&self.icalls[name].function) }?)
                }
                Entry::Getter(key) | Entry::Setter(key) => {
                    Member::Property(property(owner, Entry::Getter(key.clone()), Entry::Setter(key.clone())))
                }
                Entry::Index | Entry::NewIndex => {
                    let mut keys = record.overloads.iter().chain([&**record]).map(|it| it.icall().params[1].ty);
                    indexed_by_strings.extend(
                        keys.any(|key| matches!(key, TypeRef::Basic(Basic::Text | Basic::Bytes))).then_some(owner),
                    );
                    continue;
                }
                _ => continue,
            };
            members.insert(icall.name.as_bytes().into(), member);
        }
        // A class that is gone keeps its members: its fields are still there, and its methods say that they are not.
        let present = self.classes.iter().filter_map(|(name, bound)| Some((bound, by_class.remove(name.as_str())?)));
        let table = |(bound, by_name): (&BoundClass, _)| {
            let members = Members::new(bound.class.clone(), by_name, |name| {
                let name = vm.lua().create_string(name)?;
                bound.anchors.raw_set(&name, true)?;
                // SAFETY: `anchors` keeps the name for as long as the class lasts.
                mlua::Result::Ok(unsafe { vm.anchored(&name) }?.interned())
            })?;
            let (indexer, indexes_strings) = (
                property(&bound.class.name, Entry::Index, Entry::NewIndex),
                indexed_by_strings.contains(&*bound.class.name),
            );
            Ok(members.with_indexer(indexer, indexes_strings))
        };
        present.map(table).collect()
    }

    /// Puts what the version has into the module's and the classes' tables, and takes out what it lacks.
    fn fill_tables(&self, module: &Module, records: &FxHashMap<Name, Rc<Record>>) -> mlua::Result<()> {
        let exported: FxHashSet<_> = module.types.iter().filter(|ty| ty.is_exported()).map(|ty| &ty.name).collect();
        for (name, namespace) in &self.enums {
            namespace.table.clear()?;
            self.namespace.table.raw_set(name.as_str(), mlua::Nil)?;
        }
        // Removals first, because a class and a function may have had the same name in turn.
        for present in [false, true] {
            for (name, bound) in self.classes.iter().filter(|(name, _)| exported.contains(name) == present) {
                self.namespace.table.raw_set(name.as_str(), present.then_some(&bound.namespace.table))?;
            }
            for (name, icall) in self.icalls.iter().filter(|(name, _)| records.contains_key(name) == present) {
                let class = name.owner.as_ref().map(|owner| &self.classes[owner]);
                let (namespace, function) =
                    (class.map_or(&self.namespace, |class| &class.namespace), present.then_some(&icall.function));
                match (&name.entry, class) {
                    (Entry::Function(key) | Entry::Overload(key), _) => {
                        namespace.table.raw_set(key.as_str(), function)?
                    }
                    (Entry::StaticGetter(key), _) => namespace.set_accessor(&namespace.getters, key, function)?,
                    (Entry::StaticSetter(key), _) => namespace.set_accessor(&namespace.setters, key, function)?,
                    (Entry::Operator(key), Some(class)) => class.metatable.raw_set(key.as_str(), function)?,
                    (Entry::Call, _) => namespace.metatable.raw_set("__call", &icall.function)?,
                    _ => {}
                }
            }
        }
        for ty in module.types.iter().filter(|ty| ty.kind == TypeKind::Enum) {
            let table = &self.enums[&ty.name].table;
            ty.members.iter().try_for_each(|(name, number)| table.raw_set(name.as_str(), *number))?;
            self.namespace.table.raw_set(ty.name.as_str(), table)?;
        }
        Ok(())
    }
}
