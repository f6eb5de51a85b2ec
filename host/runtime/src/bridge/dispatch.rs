//! The dispatch table of one Lua state: a slot for each icall. A swap is staged apart, and then published at once.
//!
//! Lua holds the function that a slot is in, never a code address. Slots and classes last until the state closes.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use mlua::{Function, Table};
use moonwire_vm::{Anchored, GateSlot, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::{BUILTINS, Builtin};
use super::class::Class;
use super::entries::{Entry, Name, records};
use super::heritage::{Declared, Home, Linked};
use super::namespaces::{Namespace, Namespaces};
use super::realm::{Helpers, Realm, Waiting};
use super::record::{Binding, Record};
use super::table::Members;
use super::{members, shapes};
use crate::model::{Described, TypeKind, layout, split_name};
use crate::plugins::catalog::Plugin;
use crate::plugins::context::Caller;

struct Bound {
    slot: GateSlot,
    /// What the slot points to.
    record: Rc<Record>,
    function: Function,
}

struct BoundModule {
    namespaces: Namespaces,
    icalls: FxHashMap<Name, Bound>,
}

struct StagedModule {
    plugin: Plugin,
    namespaces: Namespaces,
    records: FxHashMap<Name, Rc<Record>>,
    /// The slots that it is the first version to need.
    added: FxHashMap<Name, Bound>,
}

/// New versions of some modules, of which Lua sees nothing yet.
pub struct Staged {
    modules: Vec<StagedModule>,
    classes: FxHashMap<String, Declared>,
    members: Vec<Members>,
    linked: Vec<Linked>,
    /// The old and the new version of each class whose layout differs.
    pub changes: Vec<(Rc<Class>, Rc<Class>)>,
}

impl Staged {
    /// Whether a call that waits will give an instance of one of the changed classes, as old code lays it out.
    pub fn is_awaited(&self, realm: &Realm) -> Option<String> {
        let gives_changed = |call: &&Waiting| {
            let (mut pending, mut records) = (call.results.to_vec(), FxHashSet::default());
            std::iter::from_fn(|| {
                let passage = pending.pop()?;
                let record = passage.ty.as_ref().filter(|ty| ty.kind == TypeKind::Record && records.insert(ty.id));
                pending.extend(
                    record.and_then(|ty| realm.fields_of(ty).ok()).iter().flat_map(|fields| fields.iter().cloned()),
                );
                pending.extend(passage.item.as_deref().cloned());
                Some(passage.tag)
            })
            .any(|tag| self.changes.iter().any(|(old, _)| old.tag == tag))
        };
        realm
            .waiting
            .borrow()
            .values()
            .filter(|_| !self.changes.is_empty())
            .find(gives_changed)
            .map(|call| call.name.clone())
    }
}

pub struct Dispatch {
    pub realm: Realm,
    builtins: OnceCell<Box<[Builtin]>>,
    /// What `native.lua` returns, which has the builtins too.
    support: OnceCell<Table>,
    modules: RefCell<FxHashMap<String, BoundModule>>,
    /// By full name.
    classes: RefCell<FxHashMap<String, Declared>>,
    /// Records that were swapped out, perhaps in the middle of their own call.
    retired: RefCell<Vec<Rc<Record>>>,
    /// What [`Self::function`] has found, by module and path.
    found: RefCell<FxHashMap<String, FxHashMap<String, Anchored>>>,
}

impl Dispatch {
    /// Makes the table of `vm`, which keeps it until it has closed.
    pub fn install(vm: &Vm, caller: &Rc<Caller>) -> mlua::Result<Rc<Self>> {
        let (builtins, support, modules, classes, retired, found) = Default::default();
        let dispatch = Rc::new(Self {
            realm: Realm::new(vm.entrance(), caller),
            builtins,
            support,
            modules,
            classes,
            retired,
            found,
        });
        vm.install_hooks(dispatch.clone(), |dispatch| &dispatch.realm.classes, members::get_hook, members::set_hook);
        // Without its line numbers, an error under it names the line of the script.
        let stripped = vm.load(include_bytes!("../lua/native.lua"), "=moonwire/native")?.dump(true);
        let support = dispatch.support.get_or_init({
            let table = vm.lua().create_table()?;
            || table
        });
        // SAFETY: the VM keeps this, and so the realm, the builtins and all that is in the table of support.
        unsafe {
            let records =
                dispatch.builtins.get_or_init(|| BUILTINS.map(|(_, body)| Builtin::new(body, &dispatch.realm)).into());
            for ((name, _), record) in BUILTINS.iter().zip(records) {
                support.raw_set(*name, vm.native_function(std::ptr::from_ref(record).cast())?.0)?;
            }
            vm.call::<()>(&vm.lua().load(stripped).into_function()?, support).map_err(mlua::Error::external)?;
            let raw = |name: &str| vm.anchored(support.raw_get::<mlua::Value>(name)?);
            _ = dispatch.realm.helpers.set(Helpers {
                anchors: raw("anchors")?,
                buffer_metatable: raw("buffer_metatable")?,
                wait: raw("wait")?,
                get: raw("get")?,
                set: raw("set")?,
                length: raw("length")?,
                next: raw("next")?,
                describe: raw("describe")?,
                call_script: raw("call_script")?,
            });
        }
        Ok(dispatch)
    }

    /// A builtin, or a function of `native.lua`.
    pub fn support(&self, name: &str) -> mlua::Result<Function> {
        self.support.get().expect("it is made with the table").raw_get(name)
    }

    /// The table of a module that has been published.
    pub fn table(&self, module: &str) -> Option<Table> {
        self.modules.borrow().get(module).map(|bound| bound.namespaces.root.table.clone())
    }

    /// The function of an icall, by a path such as `Body.step`. `None` if no plugin has that module.
    pub fn function(&self, module: &str, path: &str) -> Option<Result<Anchored, String>> {
        if let Some(known) = self.found.borrow().get(module).and_then(|found| found.get(path)) {
            return Some(Ok(*known));
        }
        let owner = split_name(path.split('(').next().unwrap_or(path)).0;
        let key = path[owner.map_or(0, |owner| owner.len() + 1)..].to_owned();
        let modules = self.modules.borrow();
        let (icalls, owner) = (&modules.get(module)?.icalls, owner.map(str::to_owned));
        let entries =
            [Entry::Function, Entry::Overload, Entry::Getter, Entry::StaticGetter].map(|entry| entry(key.clone()));
        let found = entries
            .into_iter()
            .find_map(|entry| icalls.get(&Name { owner: owner.clone(), entry }))
            .map(|bound| bound.slot.function());
        self.found.borrow_mut().entry(module.to_owned()).or_default().extend(found.map(|raw| (path.to_owned(), raw)));
        // An icall with no overloads is found by its signature only while it has that one.
        let sole = || {
            let bound = icalls.get(&Name { owner, entry: Entry::Function(key.split('(').next()?.to_owned()) })?;
            (bound.record.module.overload_name(bound.record.icall()) == key).then(|| bound.slot.function())
        };
        Some(found.or_else(sole).ok_or_else(|| format!("the plugin {module} has no icall `{path}`")))
    }

    /// Frees the records of old versions, unless one of them may be running.
    pub fn sweep(&self, vm: &Vm) {
        if !vm.is_busy() {
            self.retired.borrow_mut().clear();
        }
    }

    /// Makes a class that no version has had. It has no members yet, but a `load` hook can make instances.
    fn found_class(&self, vm: &Vm, ty: &Described) -> mlua::Result<()> {
        let (lua, name, tag) = (vm.lua(), ty.full_name.as_str(), self.realm.classes.next_tag());
        let metatable = lua.create_table_from([("__name", name), ("__metatable", name)])?;
        ["__index", "__newindex", "__gc"]
            .into_iter()
            .try_for_each(|name| metatable.raw_set(name, self.support(name)?))?;
        let namespace = Namespace::new(vm, &self.support("namespace")?, name, ty.kind)?;
        // SAFETY: the metatable is kept for as long as the class lasts.
        let class = Rc::new(Class::new(tag, ty.clone(), unsafe { vm.anchored(&metatable) }?, &self.realm.caller));
        let home = Rc::new(Home { namespace, metatable, anchors: lua.create_table()?, operators: RefCell::default() });
        // SAFETY: as in `publish`.
        unsafe {
            self.realm.classes.set(Members::new(class.clone(), FxHashMap::default(), |_| mlua::Result::Ok(None))?)
        };
        self.realm.tags.borrow_mut().insert(name.to_owned(), tag);
        self.realm.tags_by_table.borrow_mut().insert(home.namespace.table.to_pointer().addr(), tag);
        self.classes.borrow_mut().insert(name.to_owned(), Declared::new(class, home));
        Ok(())
    }

    /// Gives each class of `plugins` its next version: as its own module describes it, or else as another does.
    fn stage_classes(&self, vm: &Vm, plugins: &[Plugin], staged: &mut Staged) -> mlua::Result<()> {
        let all = plugins
            .iter()
            .flat_map(|Plugin { module, .. }| (0..module.types.len()).map(|index| Described::new(module, index)));
        let (own, foreign): (Vec<_>, Vec<_>) = all.filter(|ty| ty.is_class()).partition(|ty| ty.is_own);
        for ty in own.into_iter().chain(foreign) {
            let is_new = !self.classes.borrow().contains_key(&ty.full_name);
            is_new.then(|| self.found_class(vm, &ty)).transpose()?;
            let classes = self.classes.borrow();
            let Declared { class: old, home, .. } = &classes[&ty.full_name];
            // Lua's shares of an external object last only while the type counts them.
            let is_changed = layout::compare_described(&old.ty, &ty).is_err()
                || (ty.is_own && old.ty.release.is_some() != ty.release.is_some());
            if (ty.is_own || is_new || is_changed) && !staged.classes.contains_key(&ty.full_name) {
                let class = Rc::new(Class::new(old.tag, ty, old.mould.metatable, &self.realm.caller));
                staged.changes.extend(is_changed.then(|| (old.clone(), class.clone())));
                staged.classes.insert(class.ty.full_name.clone(), Declared::new(class, home.clone()));
            }
        }
        Ok(())
    }

    fn stage_module(
        &self,
        vm: &Vm,
        plugin: &Plugin,
        classes: &mut FxHashMap<String, Declared>,
    ) -> mlua::Result<StagedModule> {
        let (module, modules, known) = (&plugin.module, self.modules.borrow(), self.classes.borrow());
        let (bound, make) = (modules.get(&module.name), self.support("namespace")?);
        let class = |name: &String| classes.get(name).unwrap_or(&known[name]).class.clone();
        let by_type: Vec<_> = module.types.iter().map(|ty| ty.is_class().then(|| class(&ty.full_name))).collect();
        let describes = |declared: &&mut Declared| std::sync::Arc::ptr_eq(&declared.class.ty.module, module);
        classes.values_mut().filter(describes).for_each(|declared| declared.add_fields(&by_type));
        let mut namespaces = match bound {
            Some(bound) => bound.namespaces.clone(),
            None => Namespaces::new(Namespace::new(vm, &make, &module.name, TypeKind::Namespace)?),
        };
        namespaces.extend(vm, &make, module, |name| known[name].home.namespace.clone())?;

        let names = bound.into_iter().flat_map(|bound| bound.icalls.keys());
        let overloads = names.filter(|name| matches!(name.entry, Entry::Overload(_))).cloned().collect();
        let records =
            records(&Binding { module, by_type, state: plugin.state.as_ref(), realm: &self.realm }, &overloads);
        let (mut added, pairs) = (FxHashMap::default(), self.support("pairs")?);
        for (name, record) in &records {
            // SAFETY: the record and the function are kept with the slot. Once the record is replaced, only `sweep` frees it.
            unsafe {
                let icall = match bound.and_then(|bound| bound.icalls.get(name)) {
                    Some(icall) => icall,
                    None => {
                        let (function, slot) = vm.native_function(Rc::as_ptr(record).cast())?;
                        &*added.entry(name.clone()).or_insert(Bound { slot, record: record.clone(), function })
                    }
                };
                if let Some(owner) =
                    record.icall().owner.and_then(|owner| classes.get_mut(&module.types[owner].full_name))
                {
                    owner.add_icall(vm, &pairs, (&name.entry, record), (&icall.function, icall.slot))?;
                }
            }
        }
        Ok(StagedModule { plugin: plugin.clone(), namespaces, records, added })
    }

    /// Does all that can fail, or run a finalizer, before `plugins` can be published. They agree on their shared types.
    pub fn stage(&self, vm: &Vm, plugins: &[Plugin]) -> mlua::Result<Staged> {
        let (modules, classes, members, linked, changes) = Default::default();
        let mut staged = Staged { modules, classes, members, linked, changes };
        self.stage_classes(vm, plugins, &mut staged)?;
        for plugin in plugins {
            let module = self.stage_module(vm, plugin, &mut staged.classes)?;
            staged.modules.push(module);
        }
        let known = self.classes.borrow();
        let is_affected = |declared: &&Declared| {
            let inherits = || declared.class.lineage().any(|(ty, _)| staged.classes.contains_key(&ty.full_name));
            !staged.classes.contains_key(&declared.class.ty.full_name) && (!staged.changes.is_empty() || inherits())
        };
        let affected = staged.classes.values().chain(known.values().filter(is_affected));
        let linked =
            affected.map(|declared| declared.link(vm, |name| staged.classes.get(name).or_else(|| known.get(name))));
        (staged.members, staged.linked) = linked.collect::<mlua::Result<_>>()?;
        Ok(staged)
    }

    /// Makes the staged versions those that Lua calls. Lua allocates nothing meanwhile, so no code sees half a version.
    ///
    /// # Safety
    /// The instances of the changed classes are migrated, and if there are such classes, no native call is running.
    pub unsafe fn publish(&self, staged: &mut Staged) {
        let mut modules = self.modules.borrow_mut();
        for StagedModule { plugin, namespaces, records, added } in &mut staged.modules {
            let fresh = || BoundModule { namespaces: namespaces.clone(), icalls: FxHashMap::default() };
            let bound = modules.entry(plugin.name().to_owned()).or_insert_with(fresh);
            for (name, icall) in &mut bound.icalls {
                let record =
                    records.get(name).cloned().unwrap_or_else(|| Rc::new(icall.record.tombstone(shapes::removed)));
                self.swap(icall, record);
            }
            bound.icalls.extend(added.drain());
            std::mem::swap(&mut bound.namespaces, namespaces);
        }
        self.classes.borrow_mut().extend(staged.classes.drain());
        // SAFETY: hooks and metamethods keep no reference while Lua code runs, and only Lua code or the host leads here.
        staged.members.drain(..).for_each(|members| unsafe { self.realm.classes.set(members) });
        self.realm.forget_layouts();
    }

    /// Brings the Lua tables up to date with what was published.
    pub fn fill(&self, staged: &Staged) -> mlua::Result<()> {
        let (modules, close) = (self.modules.borrow(), self.support("destroy")?);
        staged.linked.iter().try_for_each(|linked| linked.fill(&close))?;
        staged.modules.iter().try_for_each(|StagedModule { plugin, records, .. }| {
            let BoundModule { namespaces, icalls } = &modules[plugin.name()];
            namespaces.fill(
                &plugin.module,
                icalls.iter().map(|(name, icall)| (name, &icall.function, records.contains_key(name))),
            )
        })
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
}
