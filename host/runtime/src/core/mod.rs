//! What a runtime owns, and the commits that change it. Everything here runs on the owning thread.

mod plugins;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::Instant;

use mlua::Function;
use moonwire_vm::{ScriptError, Vm};

use crate::plugins::library::Loader;
use crate::plugins::registry::Registry;
use crate::report::{Event, Report};
use crate::scripts::Observer;
use crate::scripts::edit::Edit;
use crate::session::{Controls, Session};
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
    /// Declared before the registry, so that objects are dropped before their plugin's state.
    session: RefCell<Option<Rc<Session>>>,
    pub registry: RefCell<Registry>,
    /// The files that a restart runs again.
    pub main_files: RefCell<Vec<PathBuf>>,
    is_committing: Cell<bool>,
    wants_restart: Cell<bool>,
    pub exit_code: Cell<Option<u8>>,
}

impl Core {
    pub fn new(
        settings: Settings,
        listener: Option<Listener>,
        watcher: Option<Rc<Watcher>>,
    ) -> Result<Rc<Self>, ScriptError> {
        let (sites, session, main_files, is_committing, wants_restart, exit_code) = Default::default();
        let (settings, registry) = (Rc::new(settings), RefCell::new(Registry::new()));
        let core = Rc::new_cyclic(|this| Self {
            this: this.clone(),
            settings,
            listener,
            watcher,
            sites,
            session,
            registry,
            main_files,
            is_committing,
            wants_restart,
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
        let outbox = self.registry.borrow().outbox.clone();
        let session = Session::start(&self.settings, &outbox, observer, self.this.clone())?;
        let registry = self.registry.borrow();
        for plugin in registry.catalog.snapshot().values() {
            session.bind(&plugin.module, registry.state(&plugin.module).as_ref())?;
            if plugin.is_disabled() {
                session.dispatch.disable(plugin.name());
            }
        }
        self.session.replace(Some(Rc::new(session)));
        Ok(())
    }

    /// Closes the Lua state, as soon as no call into it is running.
    pub fn end_session(&self) {
        self.each_site(|_| Err(ScriptError::new("the runtime has shut down")));
        drop(self.session.take());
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
    fn commit(
        &self,
        started: Instant,
        apply: impl FnOnce(&Session) -> Result<Report, String>,
    ) -> Result<Report, String> {
        let (session, paused) = (self.session().map_err(|error| error.message)?, Instant::now());
        if self.is_committing.replace(true) {
            return Err("another reload is being applied".to_owned());
        }
        let outcome = apply(&session).inspect(|_| self.resolve_sites());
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

    /// Commits what the worker has ready, and restarts if that is due.
    #[inline]
    pub fn pump(&self) {
        if self.wants_restart.get() || self.watcher.as_ref().is_some_and(|watcher| watcher.has_jobs()) {
            self.pump_jobs();
        }
    }

    pub fn is_restart_due(&self) -> bool {
        self.wants_restart.get()
    }

    #[cold]
    fn pump_jobs(&self) {
        if self.is_committing.get() {
            return;
        }
        for (watcher, job) in self.watcher.iter().flat_map(|watcher| watcher.jobs().map(move |job| (watcher, job))) {
            // A refused save may have required the module that has now come.
            let is_arrival = match &job {
                Job::Plugin(candidate) => {
                    self.plugin(|plugin| plugin.path() == Some(&candidate.path) && !plugin.is_disabled()).is_none()
                }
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
        if self.wants_restart.get() && !self.session().is_ok_and(|session| session.vm.is_busy()) {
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
        log::info!("restarting the scripts");
        let files = self.main_files.borrow().clone();
        let outcome = self
            .start_session()
            .and_then(|()| files.iter().try_for_each(|file| self.session()?.scripts.run_file(file).map(drop)));
        match &outcome {
            Ok(()) => self.resolve_sites(),
            Err(error) => self.each_site(|_| Err(error.clone())),
        }
        self.tell(Event::Restarted(outcome));
    }
}

impl Controls for Core {
    fn reload(&self, name: &str) -> Result<Report, String> {
        let (session, started) = (self.session().map_err(|error| error.message)?, Instant::now());
        if self.is_committing.get() {
            return Err("another reload is being applied".to_owned());
        }
        match self.plugin(|plugin| plugin.name() == name && !session.scripts.has(name)) {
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
