//! One reload in progress: what it can take back (rule 11), and what it has changed so far (rules 8 and 9).

use std::collections::HashSet;

use mlua::{Function, IntoLuaMulti, Table, Value};
use moonwire_diff::Version;
use moonwire_vm::{Body, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::report::Report;
use crate::scripts::support::{Result, Support, weak_table};

/// A value as a key. Unlike `==` it tells 1 from 1.0, takes NaN for itself, and runs no metamethod.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(u64),
    String(Box<[u8]>),
    Object(usize),
}

impl Identity {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Nil => Self::Nil,
            Value::Boolean(value) => Self::Boolean(*value),
            Value::Integer(value) => Self::Integer(*value),
            Value::Number(value) => Self::Float(value.to_bits()),
            Value::String(value) => Self::String(value.as_bytes().to_vec().into()),
            _ => Self::Object(value.to_pointer().addr()),
        }
    }
}

pub fn same(a: &Value, b: &Value) -> bool {
    Identity::of(a) == Identity::of(b)
}

/// Somewhere that a value is kept.
#[derive(Clone)]
pub enum Location {
    /// The local that this function captures.
    Variable(Function),
    Entry(Table, Value),
    Metatable(Table),
}

impl Location {
    fn identity(&self) -> (usize, Identity) {
        match self {
            Self::Variable(capture) => (capture.to_pointer().addr(), Identity::Nil),
            Self::Entry(table, key) => (table.to_pointer().addr(), Identity::of(key)),
            Self::Metatable(table) => (table.to_pointer().addr(), Identity::Nil),
        }
    }
}

/// What top-level code that did not change may now see differently.
#[derive(Default)]
pub struct Changes {
    /// With what each held before.
    locations: FxHashMap<(usize, Identity), Identity>,
    /// Those that no later definition makes good again.
    pinned: FxHashSet<(usize, Identity)>,
    /// The tables that have a changed entry, at any depth.
    tables: FxHashSet<usize>,
    /// The keys and module names through which they are reached.
    words: FxHashSet<Box<[u8]>>,
    /// The objects that an edited definition has made.
    pub new_objects: HashSet<usize>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.locations.is_empty()
    }

    pub fn mark(&mut self, location: &Location, old: &Value) {
        self.locations.entry(location.identity()).or_insert_with(|| Identity::of(old));
        if let Location::Entry(_, key) = location {
            self.name(key);
        }
    }

    pub fn unmark(&mut self, location: &Location) {
        let identity = location.identity();
        if !self.pinned.contains(&identity) {
            self.locations.remove(&identity);
        }
    }

    pub fn pin(&mut self, location: &Location) {
        self.pinned.insert(location.identity());
    }

    /// What the location held before, if it has changed.
    pub fn before(&self, location: &Location) -> Option<&Identity> {
        self.locations.get(&location.identity())
    }

    pub fn touch(&mut self, table: &Table) {
        self.tables.insert(table.to_pointer().addr());
    }

    pub fn is_touched(&self, value: &Value) -> bool {
        value.is_table() && self.tables.contains(&value.to_pointer().addr())
    }

    pub fn is_new(&self, value: &Value) -> bool {
        (value.is_table() || value.is_userdata() || matches!(value, Value::Other(_)))
            && self.new_objects.contains(&value.to_pointer().addr())
    }

    pub fn name(&mut self, key: &Value) {
        self.words.extend(key.as_string().map(|key| key.as_bytes().to_vec().into()));
    }

    pub fn name_module(&mut self, name: &str) {
        self.words.insert(name.as_bytes().into());
    }

    /// Whether a module's top level could read any of this. It spares most modules a look at their statements.
    pub fn may_reach(&self, version: &Version) -> bool {
        self.words.iter().any(|word| version.mentions(word))
    }
}

pub struct Transaction<'a> {
    pub vm: &'a Vm,
    pub support: &'a Support,
    /// See `journal.lua`.
    pub journal: Table,
    pub changes: Changes,
    pub report: Report,
    /// Each prototype that was forwarded, as a weak key, with its successor before or `false`.
    forwarded: Table,
}

impl<'a> Transaction<'a> {
    pub fn begin(vm: &'a Vm, support: &'a Support) -> Result<Self> {
        let (journal, forwarded) = (vm.call(&support.new_journal, ())?, weak_table(vm, "k")?);
        Ok(Self { vm, support, journal, changes: Changes::default(), report: Report::default(), forwarded })
    }

    /// Calls a function of the journal.
    pub fn logged(&self, operation: &str, args: impl IntoLuaMulti) -> Result<()> {
        self.vm.call(&self.journal.raw_get(operation)?, args)
    }

    /// Stores a value without metamethods.
    pub fn store(&self, location: &Location, value: &Value) -> Result<()> {
        match location {
            Location::Variable(capture) => self.logged("variable", (capture, value)),
            Location::Entry(table, key) => self.logged("set", (table, key, value)),
            Location::Metatable(table) => self.logged("metatable", (table, value)),
        }
    }

    /// Stores a value as an assignment does.
    pub fn assign(&self, location: &Location, value: &Value) -> Result<()> {
        match location {
            Location::Entry(table, key) => self.logged("assign", (table, key, value)),
            _ => self.store(location, value),
        }
    }

    /// Reads what [`Self::assign`] stored, which a class library may have put elsewhere.
    pub fn observe(&self, location: &Location) -> Result<Value> {
        match location {
            Location::Entry(table, key) => self.vm.call(&self.journal.raw_get("observe")?, (table, key)),
            _ => self.load(location),
        }
    }

    /// Reads a value without metamethods.
    pub fn load(&self, location: &Location) -> Result<Value> {
        match location {
            Location::Variable(capture) => self.vm.call(capture, ()),
            Location::Entry(table, key) => Ok(table.raw_get(key)?),
            Location::Metatable(table) => Ok(table.metatable().map_or(Value::Nil, Value::Table)),
        }
    }

    pub fn forward(&self, old: &Body, successor: &Body) -> Result<()> {
        let before =
            old.successor(self.vm)?.map_or(Value::Boolean(false), |before| Value::Function(before.function().clone()));
        self.forwarded.raw_set(old.function(), before)?;
        old.set_successor(self.vm, Some(successor));
        Ok(())
    }

    pub fn roll_back(self) -> Result<()> {
        self.forwarded.for_each(|old: Function, before: Value| {
            let before = before.as_function().cloned().and_then(Body::new);
            Body::new(old).inspect(|old| old.set_successor(self.vm, before.as_ref()));
            Ok(())
        })?;
        self.logged("undo", ())
    }
}
