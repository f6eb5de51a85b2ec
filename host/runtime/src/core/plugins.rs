//! The commits that swap a plugin in, and that disable one.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::Core;
use crate::plugins::library::Candidate;
use crate::plugins::model::Module;
use crate::plugins::registry::Plugin;
use crate::report::{Event, Note, Report};
use crate::session::Session;

impl Core {
    pub(super) fn plugin(&self, is_wanted: impl Fn(&Plugin) -> bool) -> Option<Plugin> {
        self.registry.borrow().catalog.snapshot().values().find(|plugin| is_wanted(plugin)).cloned()
    }

    /// Swaps a version in. `path` is its file, unless the engine provides it.
    pub fn commit_plugin(
        &self,
        module: Result<Arc<Module>, String>,
        path: Option<&Path>,
        started: Instant,
    ) -> Result<Report, String> {
        let file = path.map_or("the engine's module".to_owned(), |path| path.display().to_string());
        let running = self.plugin(|plugin| {
            module.as_ref().map_or(path.is_some() && plugin.path() == path, |module| plugin.name() == module.name)
        });
        let is_running = |running: &Plugin| {
            !running.is_disabled()
                && running.path() == path
                && module.as_ref().is_ok_and(|module| Arc::ptr_eq(module, &running.module))
        };
        if running.as_ref().is_some_and(is_running) {
            return Ok(Report { files: vec![file], ..Report::default() });
        }
        let swap = |session: &Session| {
            let module = module.clone()?;
            if running.is_none() && session.is_loaded(&module.name) {
                return Err(format!(
                    "a Lua module called `{}` is loaded already; give the plugin's another name",
                    module.name
                ));
            }
            // It is asked only about a class with an opaque field, whose objects may just be garbage.
            let is_live = |class: &str| {
                let any = || session.dispatch.is_live(&module.name, class);
                any() && (session.vm.lua().gc_collect().is_err() || any())
            };
            let admitted = self.registry.borrow().admit(module.clone(), path, is_live)?;
            session.bind(&module, admitted.state.as_ref()).map_err(|error| error.message)?;
            self.registry.borrow_mut().commit(admitted);
            session.dispatch.sweep(&session.vm);
            let registry = self.registry.borrow();
            let hook =
                running.as_ref().map(|_| registry.run_hook(&module, "after_reload", registry.state(&module).as_ref()));
            let skipped = hook.and_then(Result::err).map(|reason| Note { file: file.clone(), line: 0, reason });
            Ok(Report { skipped: skipped.into_iter().collect(), ..Report::default() })
        };
        let timed = self.commit(started, swap).map_err(|cause| {
            let survivor = running.as_ref().map(|running| format!(" Version {} keeps running.", running.version()));
            self.refuse(format!("{file} was not loaded: {cause}.{}", survivor.unwrap_or_default()))
        })?;
        let module = module?;
        let report = Report {
            elapsed: timed.elapsed,
            pause: timed.pause,
            skipped: timed.skipped,
            ..icall_changes(running.as_ref().map(|it| &*it.module), &module, &file)
        };
        let (name, time) = (&module.name, report.milliseconds());
        match running {
            Some(old) => log::info!(
                "reloaded plugin {name} (version {}) from {file} in {time}: {}",
                old.version() + 1,
                report.changes("added")
            ),
            None => log::info!("loaded plugin {name} from {file} in {time}: {}", report.changes("added")),
        }
        report.skipped.iter().for_each(|note| log::error!("{}", note.reason));
        self.tell(Event::Plugin(report.clone()));
        Ok(report)
    }

    /// Makes the icalls of the plugin from `path` give errors. Its objects and its state stay.
    pub(super) fn disable_plugin(&self, path: &Path) {
        let plugin = self.plugin(|plugin| plugin.path() == Some(path) && !plugin.is_disabled());
        let Some((plugin, session)) = plugin.zip(self.session().ok()) else { return };
        session.dispatch.disable(plugin.name());
        log::warn!("{} is gone, so the plugin {} is disabled until it returns", path.display(), plugin.name());
        let changes = icall_changes(None, &plugin.module, &path.display().to_string());
        self.registry.borrow().disable(plugin);
        self.tell(Event::Plugin(Report { removed: changes.ran, files: changes.files, ..Report::default() }));
    }

    /// Returns `None` for a library that is no plugin, as one that a plugin depends on is.
    pub fn commit_candidate(&self, Candidate { path, module, started }: Candidate) -> Option<Result<Report, String>> {
        let was_plugin = self.plugin(|plugin| plugin.path() == Some(&path)).is_some();
        let module = module
            .transpose()
            .or_else(|| was_plugin.then(|| Err("it does not export `moonwire_plugin_entry`".to_owned())));
        if module.is_none() {
            log::info!("{} is not a plugin: it does not export `moonwire_plugin_entry`", path.display());
        }
        Some(self.commit_plugin(module?, Some(&path), started))
    }
}

fn icall_changes(old: Option<&Module>, new: &Module, file: &str) -> Report {
    let names = |module: &Module| {
        let mut names: Vec<_> =
            module.icalls.iter().map(|icall| module.lua_name(icall)[module.name.len() + 1..].to_owned()).collect();
        names.dedup();
        names
    };
    let (before, after) = (old.map(names).unwrap_or_default(), names(new));
    let notes = |names: &[String], others: &[String], shared: bool| {
        let others: FxHashSet<_> = others.iter().collect();
        let chosen = names.iter().filter(|name| others.contains(name) == shared);
        chosen.map(|name| Note { file: file.to_owned(), line: 0, reason: name.clone() }).collect()
    };
    let (swapped, ran, removed) =
        (notes(&after, &before, true), notes(&after, &before, false), notes(&before, &after, false));
    Report { files: vec![file.to_owned()], swapped, ran, removed, ..Report::default() }
}
