//! The engine's handle.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crossbeam_channel::Select;
use moonwire_plugin::Host;
use moonwire_plugin::abi::{mw_entry, mw_module, mw_runtime};
use moonwire_vm::ScriptError;

use crate::core::{Core, Listener, no_function};
use crate::error::Error;
use crate::loader::library::{self, Loader};
use crate::model::descriptors;
use crate::plugins::catalog::{Catalog, Plugin};
use crate::plugins::context::fail;
use crate::report::{Event, Report};
use crate::services::{HOST, direct};
use crate::session::Controls;
use crate::settings::{Settings, Watch};
use crate::site::{Arguments, Results, Site, Target};
use crate::watch::Watcher;

/// Sets up a [`Runtime`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    settings: Settings,
    listener: Option<Listener>,
}

impl Builder {
    /// Adds a folder in which `require "a.b"` looks for `a/b.lua` and `a/b/init.lua`.
    pub fn scripts(mut self, root: impl Into<PathBuf>) -> Self {
        self.settings.script_roots.push(root.into());
        self
    }

    /// Adds a drop folder. Each library in it is loaded, and a broken one is logged and left out.
    pub fn plugins(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.plugin_folders.push(folder.into());
        self
    }

    /// Adds a module that is part of the engine. `require` looks at these first.
    pub fn embed(mut self, name: &str, source: &'static str) -> Self {
        self.settings.embedded.insert(name.to_owned(), Cow::Borrowed(source.as_bytes()));
        self
    }

    /// Has `require` ask `loader` for a module's text before it looks in folders.
    /// When that text changes, call [`Runtime::reload`].
    pub fn loader(mut self, loader: impl Fn(&str) -> io::Result<Option<Vec<u8>>> + 'static) -> Self {
        self.settings.loader = Some(Box::new(loader));
        self
    }

    /// Adds Lua code that runs before any script, and again at each restart.
    pub fn prelude(mut self, code: impl Into<String>) -> Self {
        self.settings.preludes.push(code.into());
        self
    }

    /// Sets the global `arg`. The first of `arguments` is `arg[0]`.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        self.settings.arguments = Some(arguments.into_iter().map(Into::into).collect());
        self
    }

    /// Watches the loaded modules' files and the drop folders. Off by default.
    pub fn watch(mut self, watch: Watch) -> Self {
        self.settings.watch = watch;
        self
    }

    /// Loads Lua modules as plain Lua does, for a shipped game: they cannot be reloaded, and nothing is kept for it.
    pub fn without_reload(mut self) -> Self {
        self.settings.without_reload = true;
        self
    }

    /// Limits what Lua takes from the system. Past it, an allocation is a Lua error.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.settings.memory_limit = Some(bytes);
        self
    }

    /// Has each [`Runtime::pump`] collect garbage for about so long, so that the collector rarely runs within a frame.
    /// It still does if a frame doubles the heap, or if the budget cannot keep up.
    pub fn collection_budget(mut self, budget: Duration) -> Self {
        self.settings.collection_budget = Some(budget);
        self
    }

    /// Calls `listener` on the owning thread for each reload, refusal and restart.
    pub fn on_event(mut self, listener: impl Fn(&Event) + 'static) -> Self {
        self.listener = Some(Box::new(listener));
        self
    }

    /// Starts the runtime, which then belongs to this thread.
    pub fn build(self) -> Result<Runtime, Error> {
        let mut loader = Loader::default();
        let mut candidates = Vec::new();
        for folder in &self.settings.plugin_folders {
            let files = library::list(folder).map_err(|cause| Error::Unreadable { path: folder.clone(), cause })?;
            candidates.extend(files.iter().filter_map(|file| loader.load_if_changed(file)));
        }
        let watcher = (self.settings.watch != Watch::Off).then(|| Watcher::start(&self.settings, loader));
        let core = Core::new(self.settings, self.listener, watcher.transpose().map_err(Error::Watcher)?.map(Rc::new))?;
        candidates.into_iter().for_each(|candidate| drop(core.commit_candidate(candidate)));
        Ok(Runtime { core })
    }
}

/// A Lua state with its plugins. It belongs to the thread that built it; a process may have any number.
pub struct Runtime {
    pub(crate) core: Rc<Core>,
}

impl Runtime {
    /// Starts setting one up.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Runs a file as a module, now and at each restart. Returns the module's name.
    pub fn run_file(&self, path: impl AsRef<Path>) -> Result<String, ScriptError> {
        self.core.main_files.borrow_mut().push(path.as_ref().to_owned());
        self.core.session()?.scripts.run_file(path.as_ref())
    }

    /// The name of the module that [`Self::run_file`] made of a file, if that is loaded.
    pub fn module_of(&self, path: impl AsRef<Path>) -> Option<String> {
        self.core.session().ok()?.scripts.module_of(path.as_ref())
    }

    /// Runs a chunk of Lua, and returns its results.
    pub fn eval<R: Results>(&self, code: &str) -> Result<R, ScriptError> {
        let vm = &self.core.session()?.vm;
        Site::<(), R>::new(Target::new("eval", "chunk", vm.load(code.as_bytes(), "=eval")?, vm)).call(())
    }

    /// Resolves a function of a module, which is loaded if need be. `function` may be a path such as `"Player.update"`.
    pub fn site<A: Arguments, R: Results>(&self, module: &str, function: &str) -> Result<Site<A, R>, ScriptError> {
        self.optional_site(module, function)?.ok_or_else(|| no_function(module, function))
    }

    /// As [`Self::site`], for a function that the module need not have.
    pub fn optional_site<A: Arguments, R: Results>(
        &self,
        module: &str,
        function: &str,
    ) -> Result<Option<Site<A, R>>, ScriptError> {
        Ok(self.core.target(module, function)?.map(Site::new))
    }

    /// Adds a module that is linked into the engine: the `ENTRY` of a `#[moonwire_plugin::module]`, or a C entry point.
    ///
    /// # Safety
    /// `entry` keeps to `moonwire_plugin.h`, as every `ENTRY` does.
    pub unsafe fn register(&self, entry: mw_entry) -> Result<(), Error> {
        // SAFETY: by the contract.
        let module = unsafe { descriptors::read(entry, &HOST) };
        self.core.commit_plugin(module, None, Instant::now()).map(drop).map_err(Error::Refused)
    }

    /// The same for descriptors that the engine has built. They are copied.
    ///
    /// # Safety
    /// They keep to `moonwire_plugin.h`, and their thunks and data outlive the runtime.
    pub unsafe fn register_module(&self, module: *const mw_module) -> Result<(), Error> {
        // SAFETY: by the contract.
        self.core
            .commit_plugin(unsafe { descriptors::read_module(module) }, None, Instant::now())
            .map(drop)
            .map_err(Error::Refused)
    }

    /// Its number in the C ABI.
    pub fn id(&self) -> mw_runtime {
        self.core.registry.port.caller.runtime
    }

    /// Reloads a Lua module or a plugin now, on this thread.
    pub fn reload(&self, name: &str) -> Result<Report, Error> {
        self.core.reload(name).map_err(Error::Refused)
    }

    /// Applies whatever the watcher has ready, does posted work, resumes waiting calls that have finished, and restarts
    /// if that is due. Call it once a frame.
    /// With nothing to do it makes no system call and allocates nothing.
    #[inline]
    pub fn pump(&self) {
        self.core.pump();
        if let Some(budget) = self.core.settings.collection_budget {
            self.core.session().iter().for_each(|session| session.vm.collect_for(budget));
        }
    }

    /// Sleeps until [`Self::pump`] has something to do, or for `timeout`. Returns whether it has.
    pub fn wait(&self, timeout: Duration) -> bool {
        let mut select = Select::new();
        select.recv(&self.core.registry.port.queue);
        self.core.watcher.iter().for_each(|watcher| watcher.select(&mut select));
        self.core.is_due() || select.ready_timeout(timeout).is_ok()
    }

    /// Whether a coroutine is waiting for an icall to finish.
    pub fn has_waiting_calls(&self) -> bool {
        self.core.session().is_ok_and(|session| !session.dispatch.realm.waiting.borrow().is_empty())
    }

    /// Has the next [`Self::pump`] outside a call start the scripts afresh. Plugins, their state and sites go on.
    pub fn restart(&self) {
        self.core.request_restart();
    }

    /// The code that a script passed to `moonwire.quit`, if one has called it.
    pub fn exit_code(&self) -> Option<u8> {
        self.core.exit_code.get()
    }

    /// A view of the plugins for any thread.
    pub fn catalog(&self) -> Catalog {
        self.core.registry.port.catalog.clone()
    }

    /// What plugins get: any thread can post work through it, and call icalls.
    pub fn host(&self) -> Host {
        // SAFETY: it is the host's table.
        unsafe { Host::new(&HOST, self.id()) }
    }

    /// The bytes that Lua holds from the system.
    pub fn memory(&self) -> usize {
        self.core.session().map_or(0, |session| session.vm.memory())
    }
}

impl Plugin {
    /// Calls a thread-safe icall of this very version, on any thread. That fails once its state has been migrated.
    pub fn call<R: moonwire_plugin::Results>(
        &self,
        name: &str,
        args: impl moonwire_plugin::Arguments,
    ) -> Result<R, moonwire_plugin::Error> {
        // SAFETY: the SDK fills the arguments, and a call that was made has filled the results.
        unsafe {
            moonwire_plugin::__private::exchange(&HOST, args, |args, results| {
                match direct::call(&HOST, self, name, args, results) {
                    Ok(true) => moonwire_plugin::abi::MW_OK,
                    Ok(false) => {
                        fail(format!("{}.{name}: this version's state is gone; take a new snapshot", self.name()))
                    }
                    Err(cause) => fail(cause),
                }
            })
        }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.core.end_session();
    }
}
