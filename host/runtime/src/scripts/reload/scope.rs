//! One module within a transaction: follows its paths through the live state, and runs parts of its text.

use mlua::{Function, MultiValue, Table, Value};
use moonwire_diff::{self as diff, Change, Chunk, Definer, Id, Key, Origin, Place, Read, Root, Step, Target, Version};
use moonwire_vm::{ScriptError, Variable};

use super::transaction::{Location, Transaction, same};
use crate::report::Note;
use crate::scripts::module::{Module, collected};
use crate::scripts::support::Result;

/// How long a chain of `__index` tables is followed.
const MAX_INHERITANCE: usize = 64;

pub struct Scope<'a, 'b> {
    pub transaction: &'a mut Transaction<'b>,
    pub module: &'a Module,
    pub version: &'a Version,
    /// Whether `version` is a plan to apply. If not, it is the running one, and only follows other modules.
    pub is_edited: bool,
    /// The position of the statement at hand. Paths are followed as they were when the module got there.
    pub position: Option<usize>,
}

/// The locations along a path, as far as it leads through tables.
#[derive(Default)]
pub struct Trail {
    pub locations: Vec<Location>,
    /// Where the whole path leads, if it gets there.
    pub end: Option<Location>,
    /// What is there, or nil.
    pub value: Value,
    /// What the last step was taken from: the table of `end`, or whatever else it met.
    pub holder: Value,
    /// The locations that later statements have defined again, with what they held at this statement.
    pub overtaken: Vec<(Location, Value)>,
}

impl<'a, 'b> Scope<'a, 'b> {
    pub fn new(
        transaction: &'a mut Transaction<'b>,
        module: &'a Module,
        version: &'a Version,
        is_edited: bool,
    ) -> Self {
        Self { transaction, module, version, is_edited, position: None }
    }

    pub fn change(&self, change: Change) -> Change {
        if self.is_edited { change } else { Change::Same }
    }

    /// Whether nothing has happened that unedited code could depend on.
    pub fn is_quiet(&self) -> bool {
        self.transaction.changes.is_empty() && (!self.is_edited || self.version.rerouted.is_empty())
    }

    pub fn note(&self, line: u32, reason: impl Into<String>) -> Note {
        Note { file: self.module.file.clone(), line, reason: reason.into() }
    }

    pub fn skip(&mut self, line: u32, reason: impl Into<String>) {
        let note = self.note(line, reason);
        // One statement may be left undone for several reasons, and the first is enough.
        if self.transaction.report.skipped.last().is_none_or(|last| (&last.file, last.line) != (&note.file, line)) {
            self.transaction.report.skipped.push(note);
        }
    }

    pub fn refusal(&self, line: u32, reason: &str) -> ScriptError {
        ScriptError::new(self.note(line, reason).to_string())
    }

    pub fn record(&self, id: Id, value: impl mlua::IntoLua) -> Result<()> {
        self.transaction.logged("set", (&self.module.record, id.0, value))
    }

    /// Records an object as the value `id`.
    pub fn remember(&self, id: Id, object: &Value) -> Result<()> {
        self.record(id, &self.module.objects)?;
        self.transaction.logged("set", (&self.module.objects, id.0, object))
    }

    /// Forgets what a value and the values inside it were. A function is remembered, so that it can return as itself.
    pub fn forget(&self, value: &diff::Value) -> Result<()> {
        let mut ids = Vec::new();
        value.walk(&mut |value| {
            let keys = [i64::from(value.id.0), -i64::from(value.id.0)];
            ids.extend(keys.into_iter().filter(|_| !matches!(value.form, diff::Form::Function(_))));
        });
        for id in ids {
            if !self.module.record.raw_get::<Value>(id)?.is_nil() {
                self.transaction.logged("set", (&self.module.record, id, Value::Nil))?;
            }
        }
        Ok(())
    }

    /// The function that captures a top-level local. A local that is new gets its cell here.
    pub fn capture(&self, cell: Id) -> Result<Function> {
        if let Some(Value::Function(capture)) = self.module.recorded(cell)? {
            let released = -i64::from(cell.0);
            if !self.module.record.raw_get::<Value>(released)?.is_nil() {
                let value = self.module.objects.raw_get::<Option<Value>>(released)?.unwrap_or_else(collected);
                self.transaction.logged("set", (&self.module.record, released, Value::Nil))?;
                self.transaction.logged("variable", (&capture, value))?;
            }
            return Ok(capture);
        }
        let capture: Function = self.transaction.vm.call(&self.transaction.support.new_variable, ())?;
        self.record(cell, &capture)?;
        Ok(capture)
    }

    /// Refuses to let new code see an object that is gone.
    pub fn expect_alive(&self, value: &Value) -> Result<()> {
        let reason = "the edit needs an object that the module once made and that has been collected since, which needs a restart";
        if same(value, &collected()) {
            Err(ScriptError::new(format!("{}: {reason}", self.module.file)))
        } else {
            Ok(())
        }
    }

    pub fn variable(&self, cell: Id) -> Result<Variable> {
        let capture = self.capture(cell)?;
        self.expect_alive(&self.transaction.load(&Location::Variable(capture.clone()))?)?;
        Variable::new(capture).ok_or_else(|| ScriptError::new("the record of a top-level local is damaged"))
    }

    fn has_run(&self, definer: &Definer) -> Result<bool> {
        let started = matches!(self.module.recorded(definer.statement)?, Some(Value::Boolean(true)));
        Ok(started && self.module.recorded(definer.value)?.is_some())
    }

    /// The first of `definers` that has run.
    pub fn first_run<'d>(&self, definers: impl Iterator<Item = &'d Definer>) -> Result<Option<&'d Definer>> {
        definers.map(|definer| Ok(self.has_run(definer)?.then_some(definer))).find_map(Result::transpose).transpose()
    }

    /// The definitions of `place` on the table that its path led to at `position`.
    pub fn definers(&self, place: Place, position: usize) -> Result<&'a [Definer]> {
        let within = |all: &'a [Definer], [start, end]: [usize; 2]| {
            &all[all.partition_point(|it| it.position < start)..all.partition_point(|it| it.position < end)]
        };
        let (all, mut span) = (self.version.definers(place), [0, usize::MAX]);
        for holder in self.version.ancestors(place).take_while(|_| !all.is_empty()) {
            let holders = within(self.version.definers(holder), span);
            let (before, after) = holders.split_at(holders.partition_point(|it| it.position <= position));
            span[0] = self.first_run(before.iter().rev())?.map_or(span[0], |it| it.position);
            span[1] = self.first_run(after.iter())?.map_or(span[1], |it| it.position);
        }
        Ok(within(all, span))
    }

    /// The one of [`Self::definers`] that counts.
    pub fn last_definer(&self, place: Place, position: usize) -> Result<Option<&'a Definer>> {
        self.first_run(self.definers(place, position)?.iter().rev())
    }

    /// What a definition made, to be stored again.
    pub fn made_by(&self, definer: &Definer) -> Result<Value> {
        let value = self.module.result(definer.value, definer.result)?;
        self.expect_alive(&value).map(|()| value)
    }

    /// Whether a definition after `value` has the last word on `place` (rule 6).
    pub fn is_overridden(&self, place: Place, value: &diff::Value) -> Result<bool> {
        Ok(self
            .last_definer(place, value.position())?
            .is_some_and(|last| last.position > value.position() && last.value != value.id))
    }

    /// What `place` held when the statement at hand first ran, if that or a later one has defined it again.
    /// With `in_any_case`, also if none has.
    fn earlier_value(&self, place: Place, in_any_case: bool) -> Result<Option<Value>> {
        let Some(position) = self.position else { return Ok(None) };
        let definers = self.definers(place, position)?;
        let (earlier, later) =
            definers.split_at(definers.partition_point(|definer| definer.statement_position < position));
        let is_overtaken = in_any_case || self.first_run(later.iter())?.is_some();
        let last_earlier = if is_overtaken { self.first_run(earlier.iter().rev())? } else { None };
        last_earlier.map(|definer| self.module.result(definer.value, definer.result)).transpose()
    }

    pub fn key(&self, key: &Key) -> Result<Value> {
        Ok(match key {
            Key::Name(name) => Value::String(self.transaction.vm.lua().create_string(name)?),
            Key::Integer(integer) => Value::Integer(*integer),
        })
    }

    pub fn step(&self, step: &Step) -> Result<Value> {
        match step {
            Step::Key(key) => self.key(key),
            Step::Computed(key) => {
                self.module.result(key.id, 0).map(|key| if same(&key, &collected()) { Value::Nil } else { key })
            }
        }
    }

    pub fn export(&self, name: &[u8]) -> Result<Location> {
        Ok(Location::Entry(self.transaction.support.loaded.clone(), self.key(&Key::Name(name.into()))?))
    }

    fn arrive(&self, trail: &mut Trail, location: Location, place: Option<Place>) -> Result<()> {
        trail.value = self.transaction.load(&location)?;
        trail.locations.push(location.clone());
        if let Location::Entry(table, key) = &location {
            for base in std::iter::successors(base_of(table), base_of).take(MAX_INHERITANCE) {
                if !trail.value.is_nil() {
                    break;
                }
                trail.value = base.raw_get(key)?;
                trail.locations.push(Location::Entry(base, key.clone()));
            }
        }
        if let Some(earlier) =
            place.map(|place| self.earlier_value(place, !trail.overtaken.is_empty())).transpose()?.flatten()
        {
            trail.overtaken.push((location.clone(), earlier.clone()));
            trail.value = earlier;
        }
        trail.end = Some(location);
        Ok(())
    }

    fn advance(&self, trail: &mut Trail, key: Value, place: Option<Place>) -> Result<()> {
        trail.holder = std::mem::take(&mut trail.value);
        trail.end = None;
        if same(&trail.holder, &collected()) {
            trail.value = collected();
        }
        match trail.holder.as_table().cloned() {
            Some(table) if !key.is_nil() => self.arrive(trail, Location::Entry(table, key), place),
            _ => Ok(()),
        }
    }

    /// Follows a path that is read. No Lua code runs.
    pub fn follow(&self, read: &Read) -> Result<Trail> {
        let start = match &read.origin {
            Origin::Cell(cell) => Location::Variable(self.capture(*cell)?),
            Origin::Module(name) => self.export(name)?,
        };
        let (mut trail, mut places) = (Trail::default(), read.places());
        self.arrive(&mut trail, start, places.next())?;
        for key in &read.keys {
            self.advance(&mut trail, self.key(key)?, places.next())?;
        }
        Ok(trail)
    }

    /// Follows a path that is assigned to, with its computed parts as they were recorded. No Lua code runs.
    pub fn locate(&self, target: &Target) -> Result<Trail> {
        let (mut trail, mut place) = (Trail::default(), None);
        match &target.root {
            Root::Cell(cell) => {
                place = Some(Place::cell(*cell));
                self.arrive(&mut trail, Location::Variable(self.capture(*cell)?), place)?;
            }
            Root::Value(value) => trail.value = self.module.result(value.id, 0)?,
            Root::Unrecorded => {}
            Root::Export => self.arrive(&mut trail, self.export(self.module.name.as_bytes())?, None)?,
        }
        for step in &target.steps {
            place = if let Step::Key(key) = step { place.map(|place| place.key(key)) } else { None };
            self.advance(&mut trail, self.step(step)?, place)?;
        }
        Ok(trail)
    }

    /// Notes that the last of `locations` no longer holds `old`, and that the tables on the way to it differ.
    pub fn changed(&mut self, locations: &[Location], location: &Location, old: &Value, new: &Value) {
        let globals = self.transaction.vm.lua().globals().to_pointer();
        let changes = &mut self.transaction.changes;
        changes.mark(location, old);
        changes.name_module(&self.module.name);
        // A table that only gains or loses a function is, to code that was given it, the same data.
        if [old, new].iter().all(|value| value.is_function() || value.is_nil()) {
            return;
        }
        for location in locations.iter().chain([location]) {
            if let Location::Entry(table, key) = location {
                changes.name(key);
                if table.to_pointer() != globals {
                    changes.touch(table);
                }
            }
        }
    }

    /// Compiles part of the module's text, with the module's locals in scope.
    pub fn compile(&self, chunk: &Chunk) -> Result<Function> {
        let (Transaction { vm, support, journal, .. }, module) = (&*self.transaction, self.module);
        let mut helpers: MultiValue =
            vm.call(&support.new_recorder, (&module.record, &module.objects, journal.raw_get::<Value>("set")?))?;
        helpers.push_back(journal.raw_get("log")?);
        let body = module.compile(vm, self.version, chunk, helpers, &mut |handle, lineage| {
            self.transaction.logged("set", (&module.bodies, handle.function(), lineage.pack()))
        })?;
        body.declare(|name| chunk.cells.iter().find(|(cell, _)| *cell == name).map_or(0, |(_, id)| id.0));
        for (index, cell) in body.declarations().enumerate().filter(|(_, cell)| *cell != 0) {
            body.bind(vm, index, &self.variable(Id(cell))?);
        }
        Ok(body.function().clone())
    }

    /// Runs part of the module's text. While it runs, what it reads holds what it held at that point of the module.
    /// `prepare` is called once that is known, and may change the record.
    pub fn run<'r>(
        &self,
        chunk: &Chunk,
        reads: impl IntoIterator<Item = &'r Read>,
        prepare: impl FnOnce() -> Result<()>,
    ) -> Result<MultiValue> {
        let mut overtaken = Vec::new();
        for read in reads {
            overtaken.extend(self.follow(read)?.overtaken);
        }
        prepare()?;
        let mut present = Vec::new();
        for (location, earlier) in overtaken {
            self.expect_alive(&earlier)?;
            present.push((self.transaction.load(&location)?, location.clone()));
            self.transaction.store(&location, &earlier)?;
        }
        let results = self.transaction.vm.call(&self.compile(chunk)?, (&*self.module.name, &*self.module.file))?;
        present.iter().rev().try_for_each(|(value, location)| self.transaction.store(location, value))?;
        Ok(results)
    }
}

fn base_of(table: &Table) -> Option<Table> {
    table.metatable()?.raw_get::<Value>("__index").ok()?.as_table().cloned()
}
