//! Puts new versions of plugins in place, all or none: hooks, migration, and the dispatch table.

use std::path::PathBuf;
use std::sync::Arc;

use crate::bridge::{Moves, Staged};
use crate::model::{Described, Module, Role, Use, layout};
use crate::plugins::catalog::Plugin;
use crate::plugins::migration::Migration;
use crate::plugins::registry::{Kept, Registry};
use crate::plugins::state::State;
use crate::session::Session;

const MIGRATING: &str = "Lua cannot be used while instances migrate";

/// A version that has come. `path` is its file, unless the engine provides it.
#[derive(Clone)]
pub struct Arrival {
    pub module: Arc<Module>,
    pub path: Option<PathBuf>,
}

/// Why nothing was swapped.
pub enum Obstacle {
    Refused(String),
    /// It can be once the calls beneath this one have returned.
    Busy(String),
    /// It may be after a waiting call has finished, or after another plugin's swap.
    Later(String),
}

impl From<String> for Obstacle {
    fn from(cause: String) -> Self {
        Self::Refused(cause)
    }
}

/// What a swap did besides.
#[derive(Default)]
pub struct Aftermath {
    /// Such as `migrated 3 instances: made Body.speed`.
    pub migrated: Option<String>,
    /// What failed after the point of no return.
    pub faults: Vec<String>,
}

pub struct Swap<'a> {
    registry: &'a Registry,
    session: &'a Session,
    plugins: Vec<Plugin>,
    /// The old and the new state of each module whose state has another layout.
    states: Vec<(Kept, Kept)>,
    /// Undone with this, unless it is committed.
    created: Vec<Kept>,
    paused: Vec<Plugin>,
}

impl Drop for Swap<'_> {
    fn drop(&mut self) {
        for old in &self.paused {
            let hook = if self.registry.running(old.name()).is_some() { "after_reload" } else { "unload" };
            self.registry.run_hook(old, hook).unwrap_or_else(|error| log::error!("{error}"));
        }
        self.created.iter().for_each(|(ty, state)| state.close(ty, &self.registry.port.caller));
    }
}

impl<'a> Swap<'a> {
    pub fn run(registry: &'a Registry, session: &'a Session, batch: &[Arrival]) -> Result<Aftermath, Obstacle> {
        let (plugins, states, created, paused) = Default::default();
        let mut swap = Self { registry, session, plugins, states, created, paused };
        let _swapping = registry.port.catalog.swapping.lock();
        batch.iter().try_for_each(|arrival| swap.add(arrival))?;
        let mut staged = session.dispatch.stage(&session.vm, &swap.plugins).map_err(|error| error.to_string())?;
        swap.expect_quiet(&staged)?;
        for plugin in &swap.plugins {
            let (subject, hook) =
                registry.running(plugin.name()).map_or((plugin.clone(), "load"), |old| (old, "before_reload"));
            registry.run_hook(&subject, hook)?;
            swap.paused.push(subject);
        }
        let were_running: Vec<_> =
            swap.plugins.iter().map(|plugin| registry.running(plugin.name()).is_some()).collect();
        swap.clear_the_way(&mut staged)?;
        let migrated = swap.commit(&mut staged, false)?;
        swap.created.clear();
        swap.paused.clear();
        let mut faults = Vec::from_iter(session.announce(&staged, &swap.plugins).err().map(|error| error.message));
        let reloaded = swap.plugins.iter().zip(were_running).filter(|(_, was_running)| *was_running);
        faults.extend(reloaded.filter_map(|(plugin, _)| registry.run_hook(plugin, "after_reload").err()));
        session.dispatch.sweep(&session.vm);
        Ok(Aftermath { migrated, faults })
    }

    /// Gives a version the state that it will have.
    fn add(&mut self, Arrival { module, path }: &Arrival) -> Result<(), String> {
        let running = self.registry.running(&module.name);
        if running.is_none() && self.session.is_loaded(&module.name) {
            return Err(format!(
                "a Lua module called `{}` is loaded already; give the plugin's another name",
                module.name
            ));
        }
        let state =
            match (module.state.map(|(index, _)| Described::new(module, index)), self.registry.kept(&module.name)) {
                (None, _) => None,
                (Some(ty), Some((old_type, old))) if layout::compare_described(&old_type, &ty).is_ok() => Some(old),
                (Some(ty), Some(old)) => {
                    Some(State::zeroed(&ty).inspect(|new| self.states.push((old, (ty, new.clone()))))?)
                }
                (Some(ty), None) => {
                    Some(self.registry.create_state(&ty).inspect(|new| self.created.push((ty, new.clone())))?)
                }
            };
        let (runtime, version) = (self.registry.port.caller.runtime, running.map_or(1, |running| running.version + 1));
        self.plugins.push(Plugin {
            module: module.clone(),
            state,
            runtime,
            version,
            path: path.clone(),
            is_disabled: false,
        });
        Ok(())
    }

    /// Old code must be done with memory that is about to change, and with a state that a hook needs.
    fn expect_quiet(&self, staged: &Staged) -> Result<(), Obstacle> {
        let realm = &self.session.dispatch.realm;
        let changes_layouts = !(staged.changes.is_empty() && self.states.is_empty());
        if changes_layouts && (realm.borrows.get() > 0 || self.session.vm.is_in_native_call()) {
            return Err(Obstacle::Busy(
                "it changes layouts, so it waits until the running native calls have returned".to_owned(),
            ));
        }
        let is_lent = self.states.iter().any(|((_, old), _)| !old.borrow.allows(Use::Writes));
        if is_lent || self.plugins.iter().any(|plugin| self.registry.is_state_needed(&plugin.module)) {
            return Err(Obstacle::Busy("it waits until the call that is using its state has returned".to_owned()));
        }
        let awaited = staged.is_awaited(realm).map(|call| {
            format!("it changes the layout of what {call} gives, so it waits until that call has finished")
        });
        awaited.map_or(Ok(()), |reason| Err(Obstacle::Later(reason)))
    }

    /// Finds what cannot be migrated before any hook has run, and has the collector take what is only garbage.
    fn clear_the_way(&self, staged: &mut Staged) -> Result<(), String> {
        let has_hooks =
            self.plugins.iter().flat_map(|plugin| &plugin.module.hooks).any(|hook| hook.role == Role::Migrate);
        if (staged.changes.is_empty() && self.states.is_empty()) || (!has_hooks && self.commit(staged, true).is_ok()) {
            return Ok(());
        }
        // An object that is dropped may let go of others.
        let kept = || self.session.dispatch.realm.kept.borrow().len();
        let mut before = usize::MAX;
        while std::mem::replace(&mut before, kept()) > before {
            self.session.vm.lua().gc_collect().map_err(|error| error.to_string())?;
        }
        self.commit(staged, true).map(drop)
    }

    /// Migrates and publishes, or changes nothing, as a trial never does. Says what was migrated.
    fn commit(&self, staged: &mut Staged, is_trial: bool) -> Result<Option<String>, String> {
        // A hook or a finalizer has run since this was last true.
        if let Err(Obstacle::Busy(cause) | Obstacle::Later(cause)) = self.expect_quiet(staged) {
            return Err(cause);
        }
        let realm = &self.session.dispatch.realm;
        let previous = realm.seal.replace(Some(MIGRATING));
        realm.is_staging.set(true);
        // SAFETY: nothing is using what changes, and no plugin can now make Lua allocate, or destroy an object.
        let outcome = unsafe { self.migrate(staged, is_trial) };
        realm.is_staging.set(false);
        realm.seal.set(previous);
        outcome
    }

    /// # Safety
    /// As [`Moves::stage`].
    unsafe fn migrate(&self, staged: &mut Staged, is_trial: bool) -> Result<Option<String>, String> {
        let dispatch = &self.session.dispatch;
        let memory = |state: &Arc<State>| State::address(Some(state)).cast::<u8>();
        let mut moves = Moves::default();
        let mut migration = Migration::new(&self.registry.port.caller, is_trial);
        let mut locks: Vec<_> = self.states.iter().map(|((_, old), _)| old.exclude()).collect();
        // SAFETY: by the contract; the locks keep other threads out of the old states, and nothing has the new ones.
        unsafe {
            for ((old_type, old), (new_type, new)) in &self.states {
                memory(new).write_bytes(0, new_type.size);
                migration.stage(old_type, new_type, [(memory(old), memory(new))].into_iter())?;
            }
            moves.stage(&dispatch.realm, &staged.changes, &mut migration)?;
            if is_trial {
                return Ok(None);
            }
            let (count, changes) =
                (moves.count() + self.states.len(), Vec::from_iter(std::mem::take(&mut migration.changes)));
            let remains = migration.commit();
            let old_memory = moves.switch(&dispatch.realm);
            dispatch.publish(staged);
            self.registry.commit(&self.plugins);
            locks.drain(..).for_each(|mut is_open| *is_open = false);
            dispatch.realm.is_staging.set(false);
            drop((remains, old_memory));
            let summary = format!("migrated {count} instance{}", if count == 1 { "" } else { "s" });
            Ok((count > 0).then(|| [summary].into_iter().chain(changes).collect::<Vec<_>>().join(", ")))
        }
    }
}
