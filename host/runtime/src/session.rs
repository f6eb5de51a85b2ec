//! One Lua state with its bindings and its modules. A restart replaces it; the plugins and their state go on.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use mlua::{Function, Lua, Table, Value};
use moonwire_vm::{ScriptError, Vm};

use crate::bridge::{Dispatch, Staged};
use crate::plugins::catalog::Plugin;
use crate::plugins::context::Caller;
use crate::report::{Note, Report};
use crate::scripts::{Observer, Scripts, run_embedded};
use crate::settings::Settings;

/// What scripts can ask of their runtime, through the table `moonwire`.
pub trait Controls {
    fn reload(&self, name: &str) -> Result<Report, String>;
    fn pump_within_a_call(&self);
    fn request_restart(&self);
    fn request_quit(&self, code: u8);
}

/// A function that the engine has written against Lua's own API: a global, or a module's loader.
pub struct CFunction {
    pub name: String,
    pub code: mlua::lua_CFunction,
    pub is_module: bool,
}

pub struct Session {
    pub scripts: Rc<Scripts>,
    pub dispatch: Rc<Dispatch>,
    require: Function,
    /// Indexes its first argument with the second.
    index: Function,
    pub vm: Rc<Vm>,
}

impl Session {
    pub fn start(
        settings: &Rc<Settings>,
        caller: &Rc<Caller>,
        observer: Option<Rc<dyn Observer>>,
        controls: Weak<dyn Controls>,
    ) -> Result<Self, ScriptError> {
        let vm = Vm::new(settings.memory_limit);
        let (lua, globals) = (vm.lua(), vm.lua().globals());
        log_warnings(lua);
        let dispatch = Dispatch::install(&vm, caller)?;
        let moonwire: Table =
            run_embedded(&vm, "moonwire", include_str!("lua/moonwire.lua"), host_table(lua, &controls)?)?;
        ["buffer", "destroy", "is_alive", "to_table"]
            .into_iter()
            .try_for_each(|name| moonwire.raw_set(name, dispatch.support(name)?))?;
        globals.raw_set("moonwire", &moonwire)?;
        lua.named_registry_value::<Table>("_LOADED")?.raw_set("moonwire", moonwire)?;
        if let Some(arguments) = &settings.arguments {
            let strings =
                arguments.iter().map(|argument| lua.create_string(argument)).collect::<mlua::Result<Vec<_>>>()?;
            globals.raw_set("arg", lua.create_table_from(strings.into_iter().enumerate())?)?;
        }
        let session = Self {
            scripts: Scripts::install(&vm, settings, observer)?,
            dispatch,
            require: globals.raw_get("require")?,
            index: vm.load(b"local holder, key = ... return holder[key]", "=moonwire/index")?,
            vm: vm.clone(),
        };
        settings.preludes.iter().try_for_each(|code| vm.call(&vm.load(code.as_bytes(), "=prelude")?, ()))?;
        Ok(session)
    }

    /// Whether `require` already gives something for `name`.
    pub fn is_loaded(&self, name: &str) -> bool {
        let loaded = self.vm.lua().named_registry_value::<Table>("_LOADED");
        loaded.and_then(|loaded| loaded.raw_get::<Value>(name)).is_ok_and(|module| !module.is_nil())
    }

    /// Gives a Lua state that has just started the running plugins.
    pub fn bind(&self, plugins: &[Plugin]) -> Result<(), ScriptError> {
        let mut staged = self.dispatch.stage(&self.vm, plugins)?;
        // SAFETY: there is no instance yet, and no call.
        unsafe { self.dispatch.publish(&mut staged) };
        plugins.iter().filter(|plugin| plugin.is_disabled()).for_each(|plugin| self.dispatch.disable(plugin.name()));
        self.announce(&staged, plugins)
    }

    /// Shows scripts the plugins that have been published, and lets `require` find them.
    pub fn announce(&self, staged: &Staged, plugins: &[Plugin]) -> Result<(), ScriptError> {
        self.dispatch.fill(staged)?;
        let preload: Table = self.vm.lua().named_registry_value("_PRELOAD")?;
        for name in plugins.iter().map(Plugin::name) {
            if preload.raw_get::<Value>(name)?.is_nil() {
                let text = "local module = ... return function() return module end";
                preload
                    .raw_set(name, run_embedded::<Function>(&self.vm, "plugin", text, self.dispatch.table(name))?)?;
            }
        }
        Ok(())
    }

    pub fn add_c_function(&self, CFunction { name, code, is_module }: &CFunction) -> mlua::Result<()> {
        let lua = self.vm.lua();
        let holder = if *is_module { lua.named_registry_value("_PRELOAD")? } else { lua.globals() };
        // SAFETY: whoever made the `CFunction` vouches for it.
        holder.raw_set(&**name, unsafe { lua.create_c_function(*code) }?)
    }

    pub fn require(&self, module: &str) -> Result<Value, ScriptError> {
        self.vm.call(&self.require, module)
    }

    /// Finds a function of a module, which it loads if need be. `path` may have dots.
    pub fn find(&self, module: &str, path: &str) -> Result<Option<Function>, ScriptError> {
        let mut value = self.require(module)?;
        for key in path.split('.') {
            value = if value.is_table() { self.vm.call(&self.index, (value, key))? } else { Value::Nil };
        }
        Ok(value.as_function().cloned())
    }
}

/// Logs what `warn` is given, which includes every error in a finalizer. `warn("@off")` stops that.
fn log_warnings(lua: &Lua) {
    let (line, is_on) = (RefCell::new(String::new()), Cell::new(true));
    lua.set_warning_function(move |_, piece, continues| {
        line.borrow_mut().push_str(piece);
        if !continues {
            match &*line.take() {
                "@on" => is_on.set(true),
                "@off" => is_on.set(false),
                line if is_on.get() && !line.starts_with('@') => log::warn!("{line}"),
                _ => {}
            }
        }
        Ok(())
    });
}

/// The `host` of `moonwire.lua`.
fn host_table(lua: &Lua, controls: &Weak<dyn Controls>) -> mlua::Result<Table> {
    let for_reload = controls.clone();
    let reload = lua.create_function(move |lua, name: mlua::LuaString| {
        let outcome = for_reload.upgrade().map(|controls| controls.reload(&name.to_string_lossy()));
        match outcome.unwrap_or_else(|| Err("the runtime is closing".to_owned())) {
            Ok(report) => Ok((Some(report_table(lua, &report)?), None)),
            Err(message) => Ok((None, Some(message))),
        }
    })?;
    let command = |run: fn(&dyn Controls, Option<u8>)| {
        let controls = controls.clone();
        lua.create_function(move |_, code| {
            controls.upgrade().inspect(|controls| run(&**controls, code));
            Ok(())
        })
    };
    let pump = command(|controls, _| controls.pump_within_a_call())?;
    let restart = command(|controls, _| controls.request_restart())?;
    let quit = command(|controls, code| controls.request_quit(code.unwrap_or(0)))?;
    lua.create_table_from([("reload", reload), ("pump", pump), ("restart", restart), ("quit", quit)])
}

fn report_table(lua: &Lua, report: &Report) -> mlua::Result<Table> {
    let note = |note: &Note| {
        let table = lua.create_table_from([("file", &*note.file), ("reason", &*note.reason)])?;
        table.raw_set("line", note.line).map(|()| table)
    };
    let table = lua.create_table()?;
    for (name, notes) in
        [("swapped", &report.swapped), ("ran", &report.ran), ("removed", &report.removed), ("skipped", &report.skipped)]
    {
        table.raw_set(name, notes.iter().map(note).collect::<mlua::Result<Vec<_>>>()?)?;
    }
    Ok(table)
}
