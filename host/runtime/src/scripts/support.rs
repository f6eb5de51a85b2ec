//! The embedded Lua that loading and reloading use. Scripts cannot reach it, or change what it calls.

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Table, Value};
use moonwire_vm::{ScriptError, Vm};

pub type Result<T> = std::result::Result<T, ScriptError>;

/// Runs one of the files of `src/lua`.
pub fn run_embedded<R: FromLuaMulti>(vm: &Vm, name: &str, text: &str, args: impl IntoLuaMulti) -> Result<R> {
    vm.call(&vm.load(text.as_bytes(), &format!("=moonwire/{name}"))?, args)
}

pub struct Support {
    pub new_recorder: Function,
    pub new_journal: Function,
    /// Gives a function that captures a new local.
    pub new_variable: Function,
    /// `package.loaded`.
    pub loaded: Table,
    /// The addresses of the functions of `math` and `string` that always give the same for the same.
    pub pure: Vec<usize>,
}

impl Support {
    pub fn new(vm: &Vm) -> Result<Self> {
        let loaded: Table = vm.lua().named_registry_value("_LOADED")?;
        let mut pure = Vec::new();
        for library in ["math", "string"] {
            loaded.raw_get::<Table>(library)?.for_each(|name: String, value: Value| {
                let is_pure = value.is_function() && !matches!(&*name, "random" | "randomseed" | "gmatch");
                pure.extend(is_pure.then_some(value.to_pointer().addr()));
                Ok(())
            })?;
        }
        let assign = vm.load(b"local holder, key, value = ... holder[key] = value", "=moonwire/assign")?;
        Ok(Self {
            new_recorder: run_embedded(vm, "recorder", include_str!("../lua/recorder.lua"), ())?,
            new_journal: run_embedded(vm, "journal", include_str!("../lua/journal.lua"), assign)?,
            new_variable: vm.load(b"local variable return function() return variable end", "=moonwire/variable")?,
            loaded,
            pure,
        })
    }
}

/// A table whose `__mode` is `mode`.
pub fn weak_table(vm: &Vm, mode: &str) -> Result<Table> {
    let table = vm.lua().create_table()?;
    table.set_metatable(Some(vm.lua().create_table_from([("__mode", mode)])?))?;
    Ok(table)
}
