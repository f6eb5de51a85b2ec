//! The plugins of one runtime: which version of each is running, and whether another may take its place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use arc_swap::ArcSwap;
use rustc_hash::FxHashMap;

use super::host::{Context, Outbox};
use super::layout;
use super::model::{Module, Type, TypeKind};
use super::state::State;

/// The running version of a plugin.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) module: Arc<Module>,
    version: u32,
    path: Option<PathBuf>,
    is_disabled: bool,
}

impl Plugin {
    /// What Lua passes to `require`.
    pub fn name(&self) -> &str {
        &self.module.name
    }

    /// Counts this plugin's swaps in this runtime, from 1.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Its file, unless the engine registered it.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Whether its file is gone, so that its icalls give errors.
    pub fn is_disabled(&self) -> bool {
        self.is_disabled
    }

    /// The full names of its icalls, such as `geometry.Body::step(Body,f32)`.
    pub fn icalls(&self) -> impl Iterator<Item = String> {
        self.module.icalls.iter().map(|icall| self.module.signature(icall))
    }
}

/// Shows any thread a runtime's plugins.
#[derive(Clone, Default)]
pub struct Catalog(Arc<ArcSwap<BTreeMap<String, Plugin>>>);

impl Catalog {
    /// The plugins by name, as they were at one instant: each is one version, whole.
    pub fn snapshot(&self) -> Arc<BTreeMap<String, Plugin>> {
        self.0.load_full()
    }
}

/// A type, as the last version that had it described it.
type Described = (Arc<Module>, usize);

/// What outlives a plugin's versions. A type that a version drops stays here, because its objects may live on.
#[derive(Default)]
struct Legacy {
    types: FxHashMap<String, Described>,
    enums: FxHashMap<String, Described>,
    state: Option<(Described, Rc<State>)>,
}

pub struct Registry {
    pub catalog: Catalog,
    pub outbox: Rc<Outbox>,
    legacies: FxHashMap<String, Legacy>,
}

/// A version that has passed every check.
pub struct Admitted {
    pub plugin: Plugin,
    pub state: Option<Rc<State>>,
}

impl Registry {
    pub fn new() -> Self {
        Self { catalog: Catalog::default(), outbox: Outbox::new(), legacies: FxHashMap::default() }
    }

    pub fn state(&self, module: &Module) -> Option<Rc<State>> {
        let (_, state) = self.legacies.get(&module.name)?.state.as_ref()?;
        module.state.map(|_| state.clone())
    }

    /// Checks that `module` may run, and then calls the hook that comes before.
    /// `is_live` says whether instances of one of its types may exist.
    pub fn admit(
        &self,
        module: Arc<Module>,
        path: Option<&Path>,
        is_live: impl Fn(&str) -> bool,
    ) -> Result<Admitted, String> {
        let running = self.catalog.snapshot().get(&module.name).cloned();
        if let Some(rival) =
            running.as_ref().filter(|running| running.path() != path && running.path().is_none_or(Path::exists))
        {
            let holder = rival.path().map_or("the engine".to_owned(), |path| path.display().to_string());
            return Err(format!("the module `{}` already comes from {holder}; remove one of the two", module.name));
        }
        if let Some(legacy) = self.legacies.get(&module.name) {
            for (index, ty) in module.types.iter().enumerate().filter(|(_, ty)| ty.is_exported()) {
                if let Some((old, old_index)) = legacy.types.get(&ty.name) {
                    layout::compare(old, *old_index, &module, index, || is_live(&ty.name))?;
                }
            }
            for (ty, (old, old_index)) in module.types.iter().filter_map(|ty| Some((ty, legacy.enums.get(&ty.name)?))) {
                layout::compare_enums(&old.types[*old_index], ty)?;
            }
            if let (Some(((old, old_index), _)), Some((index, _))) = (&legacy.state, module.state) {
                layout::compare(old, *old_index, &module, index, || true)?;
            }
        }
        let state = match (self.state(&module), module.state) {
            (None, Some((ty, init))) => Some(State::new(&self.outbox, &module.types[ty], init)?),
            (kept, _) => kept,
        };
        match &running {
            Some(old) => self.run_hook(&old.module, "before_reload", self.state(&old.module).as_ref())?,
            None => self.run_hook(&module, "load", state.as_ref())?,
        }
        let version = running.map_or(1, |running| running.version + 1);
        Ok(Admitted { plugin: Plugin { module, version, path: path.map(Path::to_owned), is_disabled: false }, state })
    }

    /// Calls a hook of `module`, if it has that one. `state` is the module's.
    pub fn run_hook(&self, module: &Module, name: &str, state: Option<&Rc<State>>) -> Result<(), String> {
        let Some(hook) = module.hooks.iter().find(|hook| hook.name == name) else { return Ok(()) };
        let context = Context::new(&self.outbox, State::address(state), hook.data);
        let outcome = match state.zip(hook.state) {
            Some((state, usage)) if !state.borrow.allows(usage) => {
                Err(format!("its state is {}", state.borrow.refusal()))
            }
            // SAFETY: a hook has no argument and no result, and nothing else is using the state.
            _ => unsafe { context.call_on(hook.thunk, std::ptr::null_mut()) },
        };
        outcome.map_err(|cause| format!("the hook `{name}` of {} failed: {cause}", module.name))
    }

    /// Makes an admitted version the running one.
    pub fn commit(&mut self, Admitted { plugin, state }: Admitted) {
        let module = &plugin.module;
        let legacy = self.legacies.entry(module.name.clone()).or_default();
        let described = |(index, ty): (usize, &Type)| (ty.name.clone(), (module.clone(), index));
        legacy.types.extend(module.types.iter().enumerate().filter(|(_, ty)| ty.is_exported()).map(described));
        legacy.enums.extend(module.types.iter().enumerate().filter(|(_, ty)| ty.kind == TypeKind::Enum).map(described));
        if let (Some(state), Some((ty, _))) = (state, module.state) {
            state.drop.set(module.types[ty].drop);
            legacy.state = Some(((module.clone(), ty), state));
        }
        self.list(plugin);
    }

    /// Notes that the file of a running plugin is gone.
    pub fn disable(&self, plugin: Plugin) {
        self.list(Plugin { is_disabled: true, ..plugin });
    }

    fn list(&self, plugin: Plugin) {
        let mut plugins = BTreeMap::clone(&self.catalog.snapshot());
        plugins.insert(plugin.name().to_owned(), plugin);
        self.catalog.0.store(Arc::new(plugins));
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        for Plugin { module, .. } in self.catalog.snapshot().values() {
            self.run_hook(module, "unload", self.state(module).as_ref()).unwrap_or_else(|error| log::error!("{error}"));
        }
    }
}
