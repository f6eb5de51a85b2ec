//! What a runtime owns, and the commits that change it. Everything here runs on the owning thread.

mod plugins;
mod swap;
mod work;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::Instant;

use mlua::Function;
use moonwire_vm::{ScriptError, Vm};

use self::swap::Arrival;
use crate::bridge::reference::Survivors;
use crate::loader::library::Loader;
use crate::plugins::registry::Registry;
use crate::report::{Event, Report};
use crate::scripts::Observer;
use crate::scripts::edit::Edit;
use crate::services::{HOST, owners};
use crate::session::{CFunction, Controls, Session};
use crate::settings::Settings;
use crate::site::Target;
use crate::watch::{Job, Watcher};

pub type Listener = Box<dyn Fn(&Event)>;

pub struct Core {
    this: Weak<Core>,
    pub settings: Rc<Settings>,
    listener: Option<Listener>,
    pub watcher: Option<Rc<Watcher>>,
    sites: RefCell<Vec<Weak<Target>>>,
    session: RefCell<Option<Rc<Session>>>,
    /// The objects that native code keeps, while there is no session.
    survivors: Cell<Survivors>,
    pub registry: Registry,
    /// Versions that cannot be swapped in yet, by module.
    held: RefCell<BTreeMap<String, Arrival>>,
    is_retry_due: Cell<bool>,
    /// The files that a restart runs again.
    pub main_files: RefCell<Vec<PathBuf>>,
    pub c_functions: RefCell<Vec<CFunction>>,
    is_committing: Cell<bool>,
    wants_restart: Cell<bool>,
    /// Sites are resolved at its end: a look-up would load a main file that is running.
    is_restarting: Cell<bool>,
    pub exit_code: Cell<Option<u8>>,
}

impl Core {
    pub fn new(
        settings: Settings,
        listener: Option<Listener>,
        watcher: Option<Rc<Watcher>>,
    ) -> Result<Rc<Self>, ScriptError> {
        let (sites, session, main_files, is_committing, wants_restart, exit_code) = Default::default();
        let (survivors, held, is_retry_due, is_restarting, c_functions) = Default::default();
        let (settings, registry) = (Rc::new(settings), Registry::new(&HOST));
        let core = Rc::new_cyclic(|this| Self {
            this: this.clone(),
            settings,
            listener,
            watcher,
            sites,
            session,
            survivors,
            registry,
            held,
            is_retry_due,
            main_files,
            c_functions,
            is_committing,
            wants_restart,
            is_restarting,
            exit_code,
        });
        core.start_session()?;
        Ok(core)
    }

    pub fn session(&self) -> Result<Rc<Session>, ScriptError> {
        self.session
            .borrow()
            .clone()
            .ok_or_else(|| ScriptError::new("the scripts are not running: they are closing, or could not restart"))
    }

    fn start_session(&self) -> Result<(), ScriptError> {
        let observer = self.watcher.clone().map(|watcher| watcher as Rc<dyn Observer>);
        let session = Session::start(&self.settings, &self.registry.port.caller, observer, self.this.clone())?;
        self.c_functions.borrow().iter().try_for_each(|function| session.add_c_function(function))?;
        owners::add(&session.dispatch);
        session.bind(&Vec::from_iter(self.registry.port.catalog.snapshot().values().cloned()))?;
        self.survivors.take().adopt(&session.dispatch.realm);
        self.session.replace(Some(Rc::new(session)));
        Ok(())
    }

    /// Closes the Lua state, as soon as no call into it is running.
    pub fn end_session(&self) {
        self.each_site(|_| Err(ScriptError::new("the runtime has shut down")));
        if let Some(session) = self.session.take() {
            self.survivors.set(Survivors::rescue(&session.dispatch.realm));
            // Native code still has a pointer into it.
            if session.dispatch.realm.borrows.get() > 0 {
                std::mem::forget(session);
            }
        }
    }

    fn tell(&self, event: Event) {
        self.listener.iter().for_each(|listener| listener(&event));
    }

    /// Makes a site's target, or gives `None` if the module has no such function.
    pub fn target(&self, module: &str, function: &str) -> Result<Option<Rc<Target>>, ScriptError> {
        let session = self.session()?;
        let Some(found) = session.find(module, function)? else { return Ok(None) };
        let target = Target::new(module, function, found, &session.vm);
        let mut sites = self.sites.borrow_mut();
        if sites.len() == sites.capacity() {
            sites.retain(|site| site.strong_count() > 0);
        }
        sites.push(Rc::downgrade(&target));
        Ok(Some(target))
    }

    fn each_site(&self, resolve: impl Fn(&Target) -> Result<(Function, Rc<Vm>), ScriptError>) {
        let sites: Vec<_> = self.sites.borrow().iter().filter_map(Weak::upgrade).collect();
        sites.iter().for_each(|site| site.callee.set(resolve(site)));
    }

    fn resolve_sites(&self) {
        self.each_site(|Target { module, function, .. }| {
            let session = self.session()?;
            Ok((session.find(module, function)?.ok_or_else(|| no_function(module, function))?, session.vm.clone()))
        });
    }

    /// Runs a commit, and times it. Finalizers and a reload's own statements cannot start another inside it.
    fn commit<E: From<String>>(
        &self,
        started: Instant,
        apply: impl FnOnce(&Session) -> Result<Report, E>,
    ) -> Result<Report, E> {
        let (session, paused) = (self.session().map_err(|error| error.message)?, Instant::now());
        if self.is_committing.replace(true) {
            return Err("another reload is being applied".to_owned().into());
        }
        let outcome = apply(&session).inspect(|_| _ = (!self.is_restarting.get()).then(|| self.resolve_sites()));
        self.is_committing.set(false);
        outcome.map(|report| Report { elapsed: started.elapsed(), pause: paused.elapsed(), ..report })
    }

    fn refuse(&self, message: String) -> String {
        log::error!("{message}");
        self.tell(Event::Refused(message.clone()));
        message
    }

    fn commit_scripts(&self, edits: &[Edit], started: Instant) -> Result<Report, String> {
        let report = self.commit(started, |session| session.scripts.apply(edits));
        let report = report
            .map_err(|cause| self.refuse(format!("{cause}. Nothing was reloaded, and the old code keeps running.")))?;
        log::info!("{report}");
        report.skipped.iter().for_each(|note| log::warn!("{note}"));
        self.tell(Event::Scripts(report.clone()));
        Ok(report)
    }

    /// Commits what the worker has ready, does the work that was posted, and restarts if that is due.
    #[inline]
    pub fn pump(&self) {
        if self.is_due()
            || !self.registry.port.queue.is_empty()
            || self.watcher.as_ref().is_some_and(|it| it.has_jobs())
        {
            self.pump_jobs();
        }
    }

    /// Whether a pump has something to do that no queue shows.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.wants_restart.get() || self.is_retry_due.get()
    }

    #[cold]
    fn pump_jobs(&self) {
        if self.is_committing.get() {
            return;
        }
        for (watcher, job) in self.watcher.iter().flat_map(|watcher| watcher.jobs().map(move |job| (watcher, job))) {
            // A refused save may have required the module that has now come.
            let is_arrival = match &job {
                Job::Plugin(candidate) => self
                    .registry
                    .plugin(|plugin| plugin.path() == Some(&candidate.path) && !plugin.is_disabled())
                    .is_none(),
                Job::PluginGone(_) => false,
                Job::Scripts { edits, .. } => {
                    !edits.iter().any(|edit| self.session().is_ok_and(|it| it.scripts.has(&edit.baseline.module)))
                }
            };
            match job {
                Job::Plugin(candidate) => drop(self.commit_candidate(candidate)),
                Job::PluginGone(path) => self.disable_plugin(&path),
                Job::Scripts { files, edits, started } => self.commit_saves(watcher, files, edits, started),
            }
            if let Some(session) = self.session().ok().filter(|_| is_arrival) {
                watcher.compare_again(session.scripts.refused_files());
            }
        }
        self.do_posted_work();
        if self.is_retry_due.get() {
            self.retry_held();
        }
        let is_busy = |session: Rc<Session>| session.vm.is_busy() || session.dispatch.realm.borrows.get() > 0;
        if self.wants_restart.get() && !self.session().is_ok_and(is_busy) {
            self.restart();
        }
    }

    fn commit_saves(&self, watcher: &Watcher, files: Vec<PathBuf>, mut edits: Vec<Edit>, started: Instant) {
        let Ok(session) = self.session() else { return };
        edits.retain(|edit| session.scripts.has(&edit.baseline.module));
        if edits.is_empty() {
            return files.into_iter().for_each(|file| self.tell(Event::Saved(file)));
        }
        if !edits.iter().all(|edit| session.scripts.is_current(&edit.baseline)) {
            return watcher.compare_again(files);
        }
        edits.retain(|edit| session.scripts.is_news(edit));
        if !edits.is_empty() && self.commit_scripts(&edits, started).is_err() {
            watcher.keep_together(files);
        }
        watcher.discard(edits);
    }

    fn restart(&self) {
        self.wants_restart.set(false);
        self.end_session();
        self.watcher.iter().for_each(|watcher| watcher.forget_modules());
        self.is_retry_due.set(!self.held.borrow().is_empty());
        log::info!("restarting the scripts");
        let files = self.main_files.borrow().clone();
        self.is_restarting.set(true);
        let outcome = self
            .start_session()
            .and_then(|()| files.iter().try_for_each(|file| self.session()?.scripts.run_file(file).map(drop)));
        self.is_restarting.set(false);
        match &outcome {
            Ok(()) => self.resolve_sites(),
            Err(error) => self.each_site(|_| Err(error.clone())),
        }
        self.tell(Event::Restarted(outcome));
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.registry.port.close();
        self.end_session();
        self.registry.unload();
        drop(self.survivors.take());
        self.registry.close_states();
        owners::remove(self.registry.port.caller.runtime);
    }
}

impl Controls for Core {
    fn reload(&self, name: &str) -> Result<Report, String> {
        let (session, started) = (self.session().map_err(|error| error.message)?, Instant::now());
        if self.is_committing.get() {
            return Err("another reload is being applied".to_owned());
        }
        match self.registry.plugin(|plugin| plugin.name() == name && !session.scripts.has(name)) {
            Some(plugin) => {
                let path = plugin.path().ok_or_else(|| format!("the module '{name}' is part of the engine"))?;
                let outcome =
                    Loader::default().load_if_changed(path).and_then(|candidate| self.commit_candidate(candidate));
                outcome.unwrap_or_else(|| Err(format!("{} is gone", path.display())))
            }
            None => self.commit_scripts(&[session.scripts.read_edit(name)?], started),
        }
    }

    fn pump_within_a_call(&self) {
        self.pump();
    }

    fn request_restart(&self) {
        self.wants_restart.set(true);
    }

    fn request_quit(&self, code: u8) {
        self.exit_code.set(self.exit_code.get().or(Some(code)));
    }
}

pub fn no_function(module: &str, function: &str) -> ScriptError {
    ScriptError::new(format!("the module '{module}' has no function '{function}'"))
}
