//! The Lua modules of one Lua state.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use mlua::{Function, IntoLuaMulti, LuaString, MultiValue, Value};
use moonwire_diff::{Source, Version};
use moonwire_vm::{ScriptError, Vm};
use rustc_hash::FxHashMap;

use super::edit::{self, Baseline, Edit};
use super::finder::{self, Found, Origin};
use super::module::Module;
use super::reload;
use super::support::{Result, Support, run_embedded};
use crate::report::Report;
use crate::settings::Settings;

/// Learns which files matter.
pub trait Observer {
    /// The module of `baseline` runs from `path`.
    fn running(&self, path: &Path, baseline: Baseline);
    /// No module runs from `path`, but one would if it held something other than `held`.
    fn wanted(&self, path: &Path, held: Option<Source>);
}

pub struct Scripts {
    vm: Rc<Vm>,
    settings: Rc<Settings>,
    observer: Option<Rc<dyn Observer>>,
    support: Support,
    /// `run` of `modules.lua`.
    run: RefCell<Option<Function>>,
    modules: RefCell<FxHashMap<String, Rc<Module>>>,
    finished: Cell<u64>,
}

impl Scripts {
    pub fn install(vm: &Rc<Vm>, settings: &Rc<Settings>, observer: Option<Rc<dyn Observer>>) -> Result<Rc<Self>> {
        let (run, modules, finished) = Default::default();
        let support = Support::new(vm)?;
        let scripts =
            Rc::new(Self { vm: vm.clone(), settings: settings.clone(), observer, support, run, modules, finished });
        let this = Rc::downgrade(&scripts);
        let open = vm.lua().create_function(move |lua, (name, path): (LuaString, LuaString)| {
            let opened = this.upgrade().map(|this| this.open(&name.to_string_lossy(), &path.to_string_lossy()));
            opened
                .unwrap_or_else(|| Err(ScriptError::new("the scripts are closing")))
                .or_else(|error| (false, error.message).into_lua_multi(lua))
        })?;
        scripts.run.replace(run_embedded(
            vm,
            "modules",
            include_str!("../lua/modules.lua"),
            (open, finder::templates(settings)),
        )?);
        Ok(scripts)
    }

    /// The `open` of `modules.lua`.
    fn open(self: &Rc<Self>, name: &str, package_path: &str) -> Result<MultiValue> {
        let lua = self.vm.lua();
        match finder::find(&self.settings, name, package_path).map_err(ScriptError::new)? {
            Ok(found) => {
                let file = found.file.clone();
                let (chunk, progress) = self.prepare(name, found)?;
                Ok((chunk, file, progress).into_lua_multi(lua)?)
            }
            Err(misses) => {
                if let Some(observer) = &self.observer {
                    finder::in_roots(&self.settings, name).iter().for_each(|path| observer.wanted(path, None));
                }
                Ok((Value::Nil, misses).into_lua_multi(lua)?)
            }
        }
    }

    /// Runs a file as a module. Returns the module's name: the file's stem, unless another module has that.
    pub fn run_file(self: &Rc<Self>, path: &Path) -> Result<String> {
        let found = finder::file(path).map_err(|error| {
            self.observer.iter().for_each(|observer| observer.wanted(path, None));
            ScriptError::new(format!("{} cannot be read: {error}", path.display()))
        })?;
        let preload: mlua::Table = self.vm.lua().named_registry_value("_PRELOAD")?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_taken =
            !self.support.loaded.raw_get::<Value>(&*stem)?.is_nil() || !preload.raw_get::<Value>(&*stem)?.is_nil();
        let (name, file) = (if is_taken { found.file.clone() } else { stem }, found.file.clone());
        let (chunk, progress) = self.prepare(&name, found)?;
        let run = self.run.borrow().clone().expect("`install` has set it");
        let value: Value = self.vm.call(&run, (chunk, progress, &*name, file))?;
        if !value.is_nil() || self.support.loaded.raw_get::<Value>(&*name)?.is_nil() {
            self.support.loaded.raw_set(&*name, if value.is_nil() { Value::Boolean(true) } else { value })?;
        }
        Ok(name)
    }

    /// Compiles a module. Returns its chunk, and the function to tell how running it goes.
    fn prepare(self: &Rc<Self>, name: &str, Found { origin, file, text }: Found) -> Result<(Function, Function)> {
        let module = Rc::new(Module::new(&self.vm, name, file, origin)?);
        let source = Source::new(&text);
        if let (Some(observer), Origin::File(path)) = (&self.observer, &module.origin) {
            observer.wanted(path, source.clone().ok());
        }
        let source = source.map_err(|error| ScriptError::new(format!("{}: {error}", module.file)))?;
        let chunk = self.compile(&module, source)?;
        let this = Rc::downgrade(self);
        let progress = self.vm.lua().create_function(move |_, state: String| {
            Weak::upgrade(&this).inspect(|this| this.progress(&module, &state));
            Ok(())
        })?;
        Ok((chunk, progress))
    }

    fn compile(&self, module: &Module, source: Source) -> Result<Function> {
        if !self.settings.without_reload {
            edit::validate(&source, &module.file).map_err(ScriptError::new)?;
            match self.compile_recording(module, source.clone()) {
                Ok(chunk) => return Ok(chunk),
                // A valid file always loads. Recording needs a few registers and levels more than the text itself.
                Err(cause) => {
                    log::warn!("{} cannot be reloaded: {cause}", module.file);
                    _ = module.version.replace(Err(cause.message));
                }
            }
        }
        Ok(module.load(&self.vm, source.bytes())?.function().clone())
    }

    fn compile_recording(&self, module: &Module, source: Source) -> Result<Function> {
        let version = Version::first(source).map_err(|error| ScriptError::new(error.to_string()))?;
        let helpers: MultiValue = self.vm.call(&self.support.new_recorder, (&module.record, &module.objects))?;
        let body =
            module.compile(&self.vm, &version, &version.recording_chunk(), helpers, &mut |handle, lineage| {
                Ok(module.bodies.raw_set(handle.function(), lineage.pack())?)
            })?;
        body.pose_as_main_chunk();
        _ = module.version.replace(Ok(Arc::new(version)));
        Ok(body.function().clone())
    }

    fn progress(&self, module: &Rc<Module>, state: &str) {
        match state {
            "running" => {
                self.modules.borrow_mut().insert(module.name.clone(), module.clone());
                self.announce(module);
            }
            "loaded" => module.finished.set(Some(self.finished.replace(self.finished.get() + 1))),
            _ => _ = self.modules.borrow_mut().remove(&module.name),
        }
    }

    fn announce(&self, module: &Module) {
        if let (Some(observer), Origin::File(path), Ok(baseline)) = (&self.observer, &module.origin, module.baseline())
        {
            observer.running(path, baseline);
        }
    }

    fn module(&self, name: &str) -> Option<Rc<Module>> {
        self.modules.borrow().get(name).cloned()
    }

    pub fn module_of(&self, path: &Path) -> Option<String> {
        let file = path.display().to_string();
        self.modules.borrow().values().find(|module| module.file == file).map(|module| module.name.clone())
    }

    /// The files of the modules whose last save was refused.
    pub fn refused_files(&self) -> Vec<PathBuf> {
        let modules = self.modules.borrow();
        let refused = modules.values().filter(|module| module.is_behind.get());
        refused
            .filter_map(|module| if let Origin::File(path) = &module.origin { Some(path.clone()) } else { None })
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.modules.borrow().contains_key(name)
    }

    /// Whether `baseline` is still what is running.
    pub fn is_current(&self, baseline: &Baseline) -> bool {
        self.module(&baseline.module)
            .and_then(|module| module.baseline().ok())
            .is_some_and(|now| Arc::ptr_eq(&now.version, &baseline.version))
    }

    /// Whether an edit brings news: another text, or the running one after a save that was refused.
    pub fn is_news(&self, edit: &Edit) -> bool {
        !edit.is_unchanged() || self.module(&edit.baseline.module).is_some_and(|module| module.is_behind.get())
    }

    /// Reads a module's text anew, on this thread.
    pub fn read_edit(&self, name: &str) -> std::result::Result<Edit, String> {
        let module = self.module(name).ok_or_else(|| format!("no module '{name}' is loaded"))?;
        let source = match (&module.origin, &self.settings.loader) {
            (Origin::File(path), _) => edit::read(path),
            (Origin::Loader, Some(loader)) => match loader(name) {
                Ok(Some(text)) => Source::new(&text).map_err(|error| error.to_string()),
                Ok(None) => Err("the engine's loader no longer has it".to_owned()),
                Err(error) => Err(format!("the engine's loader failed: {error}")),
            },
            _ => Err("an embedded module never changes".to_owned()),
        };
        Ok(Edit::new(module.baseline()?, source))
    }

    /// Applies edits of current baselines: all of them, or none (rule 11).
    pub fn apply(&self, edits: &[Edit]) -> std::result::Result<Report, String> {
        let edited: Vec<_> =
            edits.iter().filter_map(|edit| Some((self.module(&edit.baseline.module)?, edit))).collect();
        edited.iter().for_each(|(module, _)| module.is_behind.set(true));
        let plans = edited.iter().map(|(module, edit)| Ok((module.clone(), edit.plan.clone()?)));
        let plans = plans.collect::<std::result::Result<Vec<_>, String>>()?;
        let loaded: Vec<_> = self.modules.borrow().values().cloned().collect();
        let report = reload::apply(&self.vm, &self.support, &plans, loaded).map_err(|error| error.message)?;
        for (module, _) in &plans {
            module.is_behind.set(false);
            self.announce(module);
        }
        Ok(report)
    }
}
