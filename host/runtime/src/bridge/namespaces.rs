//! The Lua tables through which scripts reach a module, its classes, its enums and its namespaces.

use std::rc::Rc;

use mlua::{Function, Table};
use moonwire_vm::Vm;
use rustc_hash::FxHashMap;

use super::entries::{Entry, Name};
use crate::model::{Module, TypeKind, split_name};

/// One such table, with what `native.lua` has made for it.
pub struct Namespace {
    pub table: Table,
    metatable: Table,
    getters: Table,
    setters: Table,
    /// Has the table of a class's base.
    pub links: Table,
    kind: TypeKind,
}

impl Namespace {
    /// `make` is `namespace` of `native.lua`.
    pub fn new(vm: &Vm, make: &Function, full_name: &str, kind: TypeKind) -> mlua::Result<Rc<Self>> {
        let made = vm.call(make, (full_name, kind != TypeKind::Namespace));
        let (table, metatable, getters, setters, links) = made.map_err(mlua::Error::external)?;
        Ok(Rc::new(Self { table, metatable, getters, setters, links, kind }))
    }

    /// A value that a script has put under the name would hide a new accessor, so it goes.
    fn set_accessor(&self, accessors: &Table, key: &str, function: Option<&Function>) -> mlua::Result<()> {
        accessors.raw_set(key, function)?;
        function.map_or(Ok(()), |_| self.table.raw_set(key, mlua::Nil))
    }
}

/// Those of one module, by name. Each stays the same table in every version.
#[derive(Clone)]
pub struct Namespaces {
    pub root: Rc<Namespace>,
    inner: FxHashMap<String, Rc<Namespace>>,
}

impl Namespaces {
    pub fn new(root: Rc<Namespace>) -> Self {
        Self { root, inner: FxHashMap::default() }
    }

    /// Adds those that `module` is the first to have. `class` gives that of a class, by its full name.
    pub fn extend(
        &mut self,
        vm: &Vm,
        make: &Function,
        module: &Module,
        class: impl Fn(&str) -> Rc<Namespace>,
    ) -> mlua::Result<()> {
        for ty in module.types.iter().filter(|ty| ty.is_listed()) {
            if ty.is_class() {
                self.inner.insert(ty.name.clone(), class(&ty.full_name));
            } else if self.inner.get(&ty.name).is_none_or(|known| known.kind != ty.kind) {
                self.inner.insert(ty.name.clone(), Namespace::new(vm, make, &ty.full_name, ty.kind)?);
            }
        }
        Ok(())
    }

    fn of(&self, name: Option<&str>) -> &Namespace {
        name.and_then(|name| self.inner.get(name)).unwrap_or(&self.root)
    }

    /// Puts what the version has into the tables, and takes out what it lacks. `icalls` says which each one is.
    pub fn fill<'a>(
        &self,
        module: &Module,
        icalls: impl Iterator<Item = (&'a Name, &'a Function, bool)> + Clone,
    ) -> mlua::Result<()> {
        let listed =
            |name: &str| module.by_name.get(name).map(|index| &module.types[*index]).filter(|ty| ty.is_listed());
        // Removals first, because a type and a function may have had the same name in turn.
        for present in [false, true] {
            for (name, namespace) in self.inner.iter().filter(|(name, _)| listed(name).is_some() == present) {
                let (outer, key) = split_name(name);
                self.of(outer).table.raw_set(key, present.then_some(&namespace.table))?;
                if namespace.kind == TypeKind::Enum {
                    namespace.table.clear()?;
                    let mut members = listed(name).into_iter().flat_map(|ty| &ty.members);
                    members.try_for_each(|(name, number)| namespace.table.raw_set(name.as_str(), *number))?;
                }
            }
            for (name, function, _) in icalls.clone().filter(|(_, _, is_present)| *is_present == present) {
                let (namespace, shown) = (self.of(name.owner.as_deref()), present.then_some(function));
                match &name.entry {
                    Entry::Function(key) | Entry::Overload(key) => namespace.table.raw_set(key.as_str(), shown)?,
                    Entry::StaticGetter(key) => namespace.set_accessor(&namespace.getters, key, shown)?,
                    Entry::StaticSetter(key) => namespace.set_accessor(&namespace.setters, key, shown)?,
                    Entry::Call => namespace.metatable.raw_set("__call", function)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
