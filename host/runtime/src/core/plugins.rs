//! What becomes of a plugin's file: it is swapped in, refused, or held until it can be; or it is gone.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::Core;
use super::swap::{Aftermath, Arrival, Obstacle, Swap};
use crate::loader::library::Candidate;
use crate::model::Module;
use crate::plugins::catalog::Plugin;
use crate::report::{Event, Note, Report};

fn file_name(path: Option<&Path>) -> String {
    path.map_or("the engine's module".to_owned(), |path| path.display().to_string())
}

impl Core {
    /// Swaps a version in. `path` is its file, unless the engine provides it.
    pub fn commit_plugin(
        &self,
        module: Result<Arc<Module>, String>,
        path: Option<&Path>,
        started: Instant,
    ) -> Result<Report, String> {
        let running = self.registry.plugin(|plugin| {
            module.as_ref().map_or(path.is_some() && plugin.path() == path, |module| plugin.name() == module.name)
        });
        self.held.borrow_mut().retain(|_, held| path.is_none() || held.path.as_deref() != path);
        let is_running = |running: &Plugin| {
            !running.is_disabled()
                && running.path() == path
                && module.as_ref().is_ok_and(|module| Arc::ptr_eq(module, &running.module))
        };
        if running.as_ref().is_some_and(is_running) {
            return Ok(Report { files: vec![file_name(path)], ..Report::default() });
        }
        let arrival = module.map(|module| Arrival { module, path: path.map(Path::to_owned) });
        let outcome = arrival.map_err(Obstacle::Refused).and_then(|arrival| self.swap_in(arrival, started));
        outcome.map_err(|obstacle| self.refuse_plugin(path, running.as_ref(), obstacle))
    }

    fn refuse_plugin(&self, path: Option<&Path>, running: Option<&Plugin>, obstacle: Obstacle) -> String {
        let (verdict, cause) = match obstacle {
            Obstacle::Refused(cause) => ("was not loaded", cause),
            Obstacle::Busy(cause) | Obstacle::Later(cause) => ("is not loaded yet", cause),
        };
        let survivor = running.map(|running| format!(" Version {} keeps running.", running.version()));
        self.refuse(format!("{} {verdict}: {cause}.{}", file_name(path), survivor.unwrap_or_default()))
    }

    /// Tries the held versions again, and says nothing of those that still wait.
    pub(super) fn retry_held(&self) {
        self.is_retry_due.set(false);
        let names: Vec<_> = self.held.borrow().keys().cloned().collect();
        for name in names {
            let Some(arrival) = self.held.borrow_mut().remove(&name) else { continue };
            if let Err(obstacle @ Obstacle::Refused(_)) = self.swap_in(arrival.clone(), Instant::now()) {
                self.refuse_plugin(arrival.path.as_deref(), self.registry.running(&name).as_ref(), obstacle);
            }
        }
    }

    /// `arrival`, and the held versions without which the running modules would disagree on a shared type.
    fn gather(&self, arrival: &Arrival) -> Result<Vec<Arrival>, Obstacle> {
        let mut batch = vec![arrival.clone()];
        while let Some((other, difference)) =
            self.registry.dissenter(&batch.iter().map(|it| &it.module).collect::<Vec<_>>())
        {
            let held =
                self.held.borrow().get(&other).filter(|_| batch.iter().all(|it| it.module.name != other)).cloned();
            batch.push(held.ok_or_else(|| Obstacle::Later(format!("{difference}, so it waits until the two agree")))?);
        }
        batch.iter().try_for_each(|Arrival { module, path }| self.registry.admit(module, path.as_deref()))?;
        Ok(batch)
    }

    /// Holds the version if it may be swapped in later.
    fn swap_in(&self, arrival: Arrival, started: Instant) -> Result<Report, Obstacle> {
        let before = self.registry.port.catalog.snapshot();
        let mut swapped = None;
        let timed = self.commit(started, |session| {
            self.registry.admit(&arrival.module, arrival.path.as_deref())?;
            let batch = self.gather(&arrival)?;
            swapped = Some((Swap::run(&self.registry, session, &batch)?, batch));
            Ok(Report::default())
        });
        if let Err(obstacle @ (Obstacle::Busy(_) | Obstacle::Later(_))) = &timed {
            self.is_retry_due.set(self.is_retry_due.get() || matches!(obstacle, Obstacle::Busy(_)));
            self.held.borrow_mut().insert(arrival.module.name.clone(), arrival);
        }
        let (timed, (mut aftermath, batch)) = (timed?, swapped.unwrap_or_default());
        self.held.borrow_mut().retain(|name, _| batch.iter().all(|it| it.module.name != *name));
        self.is_retry_due.set(!self.held.borrow().is_empty());
        let report = |arrival: &Arrival| {
            self.report_swap(before.get(&arrival.module.name), arrival, &timed, std::mem::take(&mut aftermath))
        };
        Ok(batch.iter().map(report).collect::<Vec<_>>().swap_remove(0))
    }

    fn report_swap(
        &self,
        old: Option<&Plugin>,
        Arrival { module, path }: &Arrival,
        timed: &Report,
        aftermath: Aftermath,
    ) -> Report {
        let file = file_name(path.as_deref());
        let skipped = aftermath.faults.into_iter().map(|reason| Note { file: file.clone(), line: 0, reason }).collect();
        let report = Report {
            elapsed: timed.elapsed,
            pause: timed.pause,
            skipped,
            ..icall_changes(old.map(|it| &*it.module), module, &file)
        };
        let (name, time) = (&module.name, report.milliseconds());
        let changes =
            || report.changes("added") + &aftermath.migrated.as_ref().map(|it| format!("; {it}")).unwrap_or_default();
        match old {
            Some(old) => log::info!(
                "reloaded plugin {name} (version {}) from {file} in {time}: {}",
                old.version() + 1,
                changes()
            ),
            None => log::info!("loaded plugin {name} from {file} in {time}: {}", changes()),
        }
        report.skipped.iter().for_each(|note| log::error!("{}", note.reason));
        self.tell(Event::Plugin(report.clone()));
        report
    }

    /// Makes the icalls of the plugin from `path` give errors. Its objects and its state stay.
    pub(super) fn disable_plugin(&self, path: &Path) {
        self.held.borrow_mut().retain(|_, held| held.path.as_deref() != Some(path));
        let plugin = self.registry.plugin(|plugin| plugin.path() == Some(path) && !plugin.is_disabled());
        let Some((plugin, session)) = plugin.zip(self.session().ok()) else { return };
        session.dispatch.disable(plugin.name());
        log::warn!("{} is gone, so the plugin {} is disabled until it returns", path.display(), plugin.name());
        let changes = icall_changes(None, &plugin.module, &path.display().to_string());
        self.registry.port.catalog.list([Plugin { is_disabled: true, ..plugin }]);
        self.tell(Event::Plugin(Report { removed: changes.ran, files: changes.files, ..Report::default() }));
    }

    /// Returns `None` for a library that is no plugin, as one that a plugin depends on is.
    pub fn commit_candidate(&self, Candidate { path, module, started }: Candidate) -> Option<Result<Report, String>> {
        let was_plugin = self.registry.plugin(|plugin| plugin.path() == Some(&path)).is_some();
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
    let (before, after) = (old.map_or(&[][..], |old| &old.labels), &new.labels);
    let notes = |names: &[String], others: &[String], shared: bool| {
        let others: FxHashSet<_> = others.iter().collect();
        let chosen = names.iter().filter(|name| others.contains(name) == shared);
        chosen.map(|name| Note { file: file.to_owned(), line: 0, reason: name.clone() }).collect()
    };
    let (swapped, ran, removed) =
        (notes(after, before, true), notes(after, before, false), notes(before, after, false));
    Report { files: vec![file.to_owned()], swapped, ran, removed, ..Report::default() }
}
