//! The plugins of one runtime: which version of each is running, and whether another may take its place.

use std::cell::RefCell;
use std::path::Path;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use moonwire_plugin::abi::mw_host;
use rustc_hash::FxHashMap;

use super::catalog::Plugin;
use super::context::Context;
use super::port::Port;
use super::state::State;
use crate::model::{Described, Module, Role, TypeKind, Use, layout};

/// A module's state, and its type as the last version that had one described it.
pub type Kept = (Described, Arc<State>);

pub struct Registry {
    pub port: Port,
    /// By module. A state waits here while versions that have none run.
    states: RefCell<FxHashMap<String, Kept>>,
    /// Every enum that has run, by its full name. Scripts may hold its numbers.
    enums: RefCell<FxHashMap<String, Described>>,
}

fn enums(module: &Arc<Module>) -> impl Iterator<Item = Described> {
    (0..module.types.len())
        .filter(|index| module.types[*index].kind == TypeKind::Enum)
        .map(|index| Described::new(module, index))
}

impl Registry {
    pub fn new(host: &'static mw_host) -> Self {
        Self { port: Port::open(host), states: RefCell::default(), enums: RefCell::default() }
    }

    pub fn plugin(&self, is_wanted: impl Fn(&Plugin) -> bool) -> Option<Plugin> {
        self.port.catalog.snapshot().values().find(|plugin| is_wanted(plugin)).cloned()
    }

    pub fn running(&self, module: &str) -> Option<Plugin> {
        self.port.catalog.snapshot().get(module).cloned()
    }

    pub fn kept(&self, module: &str) -> Option<Kept> {
        self.states.borrow().get(module).cloned()
    }

    /// Checks what no other module's swap and no waiting can mend.
    pub fn admit(&self, module: &Arc<Module>, path: Option<&Path>) -> Result<(), String> {
        let is_rival = |running: &Plugin| running.path() != path && running.path().is_none_or(Path::exists);
        if let Some(rival) = self.running(&module.name).filter(is_rival) {
            let holder = rival.path().map_or("the engine".to_owned(), |path| path.display().to_string());
            return Err(format!("the module `{}` already comes from {holder}; remove one of the two", module.name));
        }
        let known = self.enums.borrow();
        let compared = enums(module)
            .try_for_each(|new| known.get(&new.full_name).map_or(Ok(()), |old| layout::compare_enums(old, &new)));
        compared.map_err(|change| {
            format!("{change}, and scripts may hold the old number; undo that, or start the program again")
        })
    }

    /// A module that would lay out a shared type differently from one of `batch`, if those ran, and how.
    pub fn dissenter(&self, batch: &[&Arc<Module>]) -> Option<(String, String)> {
        let running = self.port.catalog.snapshot();
        let staying =
            running.values().map(|plugin| &plugin.module).filter(|old| batch.iter().all(|new| new.name != old.name));
        let difference = |other: &Arc<Module>, new: &Arc<Module>| {
            let mut foreign = other.types.iter().chain(&new.types).filter(|ty| !ty.is_own && ty.is_class());
            foreign.find_map(|ty| {
                let [theirs, ours] =
                    [other, new].map(|module| Some(Described::new(module, module.find(&ty.full_name)?)));
                let change = layout::compare_described(&theirs?, &ours?).err()?;
                Some((other.name.clone(), format!("{} has another layout of {} ({change})", other.name, ty.full_name)))
            })
        };
        staying.chain(batch.iter().copied()).find_map(|other| batch.iter().find_map(|new| difference(other, new)))
    }

    /// Makes a module's first state.
    pub fn create_state(&self, ty: &Described) -> Result<Arc<State>, String> {
        let state = State::zeroed(ty)?;
        let memory = State::address(Some(&state));
        if let Some((_, Some(init))) = ty.module.state {
            // SAFETY: the memory is zeroed, and has the size and alignment of the state's type.
            unsafe { Context::new(&self.port.caller, memory, ptr::null_mut()).call_on(init, memory.cast()) }
                .map_err(|error| format!("its state could not be made: {error}"))?;
        }
        Ok(state)
    }

    /// Calls a hook of `plugin`, if it has that one.
    pub fn run_hook(&self, Plugin { module, state, .. }: &Plugin, name: &str) -> Result<(), String> {
        let Some(hook) = module.hooks.iter().find(|hook| hook.role == Role::Hook && hook.name == name) else {
            return Ok(());
        };
        let context = Context::new(&self.port.caller, State::address(state.as_ref()), hook.data);
        // SAFETY: a hook has no argument and no result, and the state is lent as it asks.
        let call = || unsafe { context.call(hook.thunk, &[], &mut []) };
        let tell_readers =
            |is_in_hook| state.iter().for_each(|state| state.is_in_hook.store(is_in_hook, Ordering::Relaxed));
        tell_readers(true);
        let outcome = match state.as_ref().zip(hook.state) {
            Some((state, usage)) => {
                state.lend(usage, call).unwrap_or_else(|| Err(format!("its state is {}", state.borrow.refusal())))
            }
            None => call(),
        };
        tell_readers(false);
        outcome.map_err(|cause| format!("the hook `{name}` of {} failed: {cause}", module.name))
    }

    /// Whether a running call has the state of `module`, which the swap to it would need.
    pub fn is_state_needed(&self, module: &Module) -> bool {
        let Some((_, state)) = self.kept(&module.name).filter(|(_, state)| !state.borrow.allows(Use::Writes)) else {
            return false;
        };
        let has_hooks =
            |module: &Module| module.hooks.iter().any(|hook| hook.state.is_some() && hook.name.ends_with("reload"));
        let is_newly_shared = module.shares_state() && !state.is_shared.get();
        is_newly_shared || has_hooks(module) || self.running(&module.name).is_some_and(|old| has_hooks(&old.module))
    }

    /// Makes these the running versions.
    pub fn commit(&self, plugins: &[Plugin]) {
        for Plugin { module, state, .. } in plugins {
            self.enums.borrow_mut().extend(enums(module).map(|ty| (ty.full_name.clone(), ty)));
            if let Some((state, (index, _))) = state.as_ref().zip(module.state) {
                state.is_shared.set(state.is_shared.get() || module.shares_state());
                self.states.borrow_mut().insert(module.name.clone(), (Described::new(module, index), state.clone()));
            }
        }
        self.port.catalog.list(plugins.iter().cloned());
    }

    pub fn unload(&self) {
        for plugin in self.port.catalog.snapshot().values() {
            self.run_hook(plugin, "unload").unwrap_or_else(|error| log::error!("{error}"));
        }
    }

    pub fn close_states(&self) {
        self.states.take().values().for_each(|(ty, state)| state.close(ty, &self.port.caller));
    }
}
