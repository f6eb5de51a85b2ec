//! A loaded module, with what was recorded as its top level ran.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use mlua::{Function, LightUserData, Table, Value};
use moonwire_diff::{Chunk, Id, Version};
use moonwire_vm::{Body, ScriptError, Vm};

use super::edit::Baseline;
use super::finder::Origin;
use super::support::{Result, weak_table};

pub struct Module {
    pub name: String,
    /// How messages name the file.
    pub file: String,
    pub origin: Origin,
    /// The running version, or why the module cannot be reloaded.
    pub version: RefCell<std::result::Result<Arc<Version>, String>>,
    /// When it finished loading, counted in modules. A module finishes after those that it requires.
    pub finished: Cell<Option<u64>>,
    /// Whether its last save was refused.
    pub is_behind: Cell<bool>,
    /// See `recorder.lua`.
    pub record: Table,
    pub objects: Table,
    /// The handle of each live prototype of its functions, as a weak key, with its [`Lineage`].
    pub bodies: Table,
}

/// Which function a prototype is a version of, and which version.
#[derive(Clone, Copy)]
pub struct Lineage {
    pub function: Id,
    pub revision: Id,
}

impl Lineage {
    pub fn pack(self) -> i64 {
        i64::from(self.function.0) << 32 | i64::from(self.revision.0)
    }

    pub fn unpack(packed: i64) -> Self {
        Self { function: Id((packed >> 32) as u32), revision: Id(packed as u32) }
    }
}

impl Module {
    pub fn new(vm: &Vm, name: &str, file: String, origin: Origin) -> Result<Self> {
        let (record, objects, bodies) = (vm.lua().create_table()?, weak_table(vm, "v")?, weak_table(vm, "k")?);
        let version = RefCell::new(Err("this runtime was made without reload".to_owned()));
        Ok(Self {
            name: name.to_owned(),
            file,
            origin,
            version,
            finished: Cell::new(None),
            is_behind: Cell::new(false),
            record,
            objects,
            bodies,
        })
    }

    pub fn baseline(&self) -> std::result::Result<Baseline, String> {
        let version =
            self.version.borrow().clone().map_err(|cause| format!("{} cannot be reloaded: {cause}", self.file))?;
        Ok(Baseline { module: self.name.clone(), file: self.file.clone(), version })
    }

    /// What is recorded under `id`, if anything is.
    pub fn recorded(&self, id: Id) -> Result<Option<Value>> {
        Ok(match self.record.raw_get(id.0)? {
            Value::Nil => None,
            Value::Table(table) if table.to_pointer() == self.record.to_pointer() => Some(Value::Nil),
            Value::Table(table) if table.to_pointer() == self.objects.to_pointer() => {
                Some(self.objects.raw_get::<Option<Value>>(id.0)?.unwrap_or_else(collected))
            }
            value => Some(value),
        })
    }

    /// All the results of the value `id`. None, if it was never computed.
    pub fn results(&self, id: Id) -> Result<Vec<Value>> {
        match self.record.raw_get::<Option<Table>>(-i64::from(id.0))? {
            Some(all) => (1..=all.raw_get::<usize>("n")?).map(|index| Ok(all.raw_get(index)?)).collect(),
            None => Ok(self.recorded(id)?.into_iter().collect()),
        }
    }

    /// One result of the value `id`, or nil.
    pub fn result(&self, id: Id, index: usize) -> Result<Value> {
        Ok(self.results(id)?.into_iter().nth(index).unwrap_or(Value::Nil))
    }

    pub fn load(&self, vm: &Vm, text: &[u8]) -> Result<Body> {
        as_body(vm.load(text, &format!("@{}", self.file))?)
    }

    /// Compiles a chunk, gives it `helpers`, and returns its function. `track` is told each handle to note.
    pub fn compile(
        &self,
        vm: &Vm,
        version: &Version,
        chunk: &Chunk,
        helpers: impl mlua::IntoLuaMulti,
        track: &mut impl FnMut(&Body, Lineage) -> Result<()>,
    ) -> Result<Body> {
        let body = as_body(vm.call(self.load(vm, &chunk.text)?.function(), helpers)?)?;
        body.shift_lines(chunk.line as i32 - 1);
        expect_children(&body, chunk.functions.len())?;
        for (position, function) in chunk.functions.iter().enumerate() {
            let Some(function) = function else { continue };
            let mut number = |handle: &Body, index| track(handle, declare(version, index, handle));
            each_body(vm, version, &body.child(vm, position)?, *function, &mut number)?;
        }
        Ok(body)
    }
}

/// Stands for a recorded object that has been collected since. It is equal to nothing that a script has.
pub fn collected() -> Value {
    static MARK: u8 = 0;
    Value::LightUserData(LightUserData((&raw const MARK).cast_mut().cast()))
}

pub fn as_body(function: Function) -> Result<Body> {
    Body::new(function).ok_or_else(|| ScriptError::new("a chunk is not a Lua function"))
}

fn expect_children(body: &Body, count: usize) -> Result<()> {
    if body.child_count() == count {
        Ok(())
    } else {
        Err(ScriptError::new("Lua's compiler and the comparison count its functions differently"))
    }
}

/// Calls `visit` with the handle of the version's `index`th function, and with a new one for each function inside it.
pub fn each_body(
    vm: &Vm,
    version: &Version,
    handle: &Body,
    index: usize,
    visit: &mut impl FnMut(&Body, usize) -> Result<()>,
) -> Result<()> {
    let children = &version.functions()[index].children;
    expect_children(handle, children.len())?;
    visit(handle, index)?;
    children
        .iter()
        .enumerate()
        .try_for_each(|(position, child)| each_body(vm, version, &handle.child(vm, position)?, *child, visit))
}

/// Tells the prototype of the version's `index`th function which declarations it captures.
pub fn declare(version: &Version, index: usize, handle: &Body) -> Lineage {
    let function = &version.functions()[index];
    handle.declare(|name| version.captured(function, name).map_or(0, |id| id.0));
    Lineage { function: function.id, revision: function.revision }
}
