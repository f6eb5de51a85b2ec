//! A module's top level as the runtime applies it: statements, the places they define and the values they read.

use std::ops::Range;

use crate::hash::{mix, of_bytes};

/// Names a statement, value, variable or function for the life of a module. The runtime records under it
/// that the statement started, what the value was, or which variable it is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Id(pub u32);

impl Id {
    pub(crate) const UNSET: Self = Self(0);
    /// The chunk's own `_ENV`.
    pub const ENVIRONMENT: Self = Self(1);
}

/// How something differs from the version before.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Change {
    /// The same, but for layout and function bodies (rule 5).
    Same,
    /// The same table, with fields that changed (rule 7).
    Inside,
    /// It continues an old one, with other text (rule 6).
    Edited,
    /// It continues nothing (rule 6).
    New,
    /// It may continue an old one whose work is done, so it is left alone.
    Ambiguous,
}

/// A key that is written out.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Key {
    /// `.name` or `["name"]`.
    Name(Box<[u8]>),
    /// `[1]`.
    Integer(i64),
}

/// Identifies a variable, or a path of keys from one, however it is spelled.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Place(pub(crate) u64);

impl Place {
    pub(crate) const EXPORT: Self = Self(1);

    /// A top-level local. Globals are keys of the cell `_ENV`.
    pub fn cell(id: Id) -> Self {
        Self(mix(2, id.0.into()))
    }

    /// The place that `key` leads to from here.
    pub fn key(self, key: &Key) -> Self {
        match key {
            Key::Name(name) => self.step(of_bytes(name)),
            Key::Integer(integer) => self.step(mix(3, *integer as u64)),
        }
    }

    pub(crate) fn step(self, hash: u64) -> Self {
        Self(mix(self.0, hash))
    }
}

/// Where a [`Read`] starts.
#[derive(Clone, PartialEq, Debug)]
pub enum Origin {
    /// A top-level local, or `_ENV` for a global.
    Cell(Id),
    /// `require "name"`.
    Module(Box<[u8]>),
}

/// What an expression does with the value of a [`Read`].
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Usage {
    /// Computes with it.
    Operand,
    /// Takes its length, or indexes it with a computed key.
    Container,
    /// Passes it to a function.
    Argument,
    /// Calls it.
    Callee,
    /// Calls it, and passes the result to a function.
    Maker,
    /// Calls a method of it.
    Receiver,
}

/// A path that top-level code reads.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Read {
    pub origin: Origin,
    pub keys: Vec<Key>,
    pub usage: Usage,
}

impl Read {
    /// The places along its path. None, if that starts in another module.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let start = if let Origin::Cell(cell) = self.origin { Some(Place::cell(cell)) } else { None };
        let mut keys = self.keys.iter();
        std::iter::successors(start, move |place| Some(place.key(keys.next()?)))
    }
}

/// What an expression or statement does, outside function bodies.
#[derive(Clone, Default)]
pub struct Uses {
    /// The paths that it reads.
    pub reads: Vec<Read>,
    /// It makes a table or function, or calls something that no read names, so it cannot be computed again (rule 8).
    pub opaque: bool,
    /// A function is written in the arguments of a call (rule 6).
    pub passes_function: bool,
}

/// One step into a table.
#[derive(Clone)]
pub enum Step {
    /// A key that is written out.
    Key(Key),
    /// `[expression]`.
    Computed(Box<Value>),
}

/// Where a [`Target`] starts.
#[derive(Clone)]
pub enum Root {
    /// A top-level local, or `_ENV` for a global.
    Cell(Id),
    /// A call, as in `getmetatable(x).y = 1`.
    Value(Box<Value>),
    /// An expression in parentheses. Recording it would hide that `(body.position).y = 1` writes to a copy.
    Unrecorded,
    /// What `require` returns.
    Export,
}

/// What a definition assigns to.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Target {
    pub root: Root,
    pub steps: Vec<Step>,
    pub place: Place,
    /// The places on the way to it.
    pub(crate) ancestors: Vec<Place>,
    /// The offset of the `:` in `function a:b()`.
    pub(crate) method_colon: Option<usize>,
    pub(crate) bytes: Range<usize>,
    pub(crate) tokens: Range<usize>,
}

/// Which entry of a table a [`Field`] is.
#[derive(Clone)]
pub enum Slot {
    /// The next item of the list.
    Item,
    /// An entry under a key.
    Keyed(Step),
    /// The second argument of the `setmetatable` around the constructor.
    Metatable,
}

/// A field of a table constructor.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Field {
    pub slot: Slot,
    pub value: Value,
    /// For an item, its position among the items of the version before.
    pub was_at: Option<usize>,
    /// For an item that is a record, what tells it from the others.
    pub(crate) name: Option<u64>,
}

/// A table constructor, which is edited in place (rule 7).
#[derive(Clone, Default)]
pub struct Table {
    /// Its fields, in source order.
    pub fields: Vec<Field>,
    /// The fields other than items that are gone.
    pub removed: Vec<Field>,
    /// If items were added, removed, moved or replaced: the values of the items as they were.
    pub old_items: Option<Vec<Id>>,
}

impl Table {
    /// The fields that are items of its list.
    pub fn items(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| matches!(field.slot, Slot::Item))
    }
}

/// What kind of expression a [`Value`] is.
#[derive(Clone)]
pub enum Form {
    /// Any other.
    Plain,
    /// This entry of `Version::functions`. The value has the function's id.
    Function(usize),
    /// A constructor, perhaps inside `setmetatable`.
    Table(Box<Table>),
}

/// The `x or` before a value.
#[derive(Clone)]
pub struct Fallback {
    /// `x` is the place being defined, as in `X = X or {}`.
    pub is_own: bool,
    pub(crate) text: u64,
    pub(crate) start: usize,
    pub(crate) first_token: usize,
    pub(crate) line: u32,
}

/// An expression whose value the runtime records.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Value {
    pub id: Id,
    /// The id of the value that it continues. That is its own, unless just one of the two is a function.
    pub replaces: Option<Id>,
    pub change: Change,
    pub form: Form,
    /// For a table, those of its [`Fallback`] only.
    pub uses: Uses,
    /// Whether it or any field inside it reads something.
    pub has_reads: bool,
    pub fallback: Option<Box<Fallback>>,
    /// It gives several values: to several targets, or as the last item of a list.
    pub spreads: bool,
    /// Where it is stored. For a list's item, that is no place that code can name.
    pub place: Place,
    pub line: u32,
    /// Empty for the `nil` of `local x`.
    pub(crate) bytes: Range<usize>,
    pub(crate) tokens: Range<usize>,
}

impl Value {
    /// Where it starts in the source.
    pub fn position(&self) -> usize {
        self.bytes.start
    }

    /// Calls `visit` with it and with every value inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        visit(self);
        let Form::Table(table) = &self.form else { return };
        for field in &table.fields {
            if let Slot::Keyed(Step::Computed(key)) = &field.slot {
                key.walk(visit);
            }
            field.value.walk(visit);
        }
    }
}

/// One name of an assignment, a `local`, a `function` statement or a `return`.
/// It has several targets only where one call gives them all.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Definition {
    pub targets: Vec<Target>,
    pub value: Value,
    /// It is `<close>`, or assigns to `_ENV`, and never runs in a reload (rule 6).
    pub is_fixed: bool,
    /// Like `list[#list + 1] = x`, it names another entry each time that it runs.
    pub appends: bool,
    pub(crate) spelling: Spelling,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spelling {
    Assignment,
    Local,
    Function,
    LocalFunction,
    Return,
}

impl Definition {
    /// Whether it is a `return`.
    pub fn is_return(&self) -> bool {
        self.spelling == Spelling::Return
    }

    /// The values in its targets: computed keys, and roots that are expressions.
    pub fn target_values(&self) -> impl Iterator<Item = &Value> {
        self.targets.iter().flat_map(|target| {
            let root = if let Root::Value(value) = &target.root { Some(&**value) } else { None };
            let keys =
                target.steps.iter().filter_map(|step| if let Step::Computed(key) = step { Some(&**key) } else { None });
            root.into_iter().chain(keys)
        })
    }
}

/// An assignment in a loop, which is logged when a reload runs the loop (rule 11).
#[derive(Clone)]
pub(crate) enum Write {
    /// To `table[key]`, by the statement at this offset. Both are text that may be computed twice.
    Entry { at: usize, table: Vec<u8>, key: Vec<u8> },
    /// To a key of the table that these bytes give, where they or the key may not.
    Through(Range<usize>),
}

/// A call or a loop. It runs whole or not at all.
#[derive(Clone, Default)]
pub struct Action {
    /// What it reads and calls.
    pub uses: Uses,
    /// The objects that it assigns into or calls methods of, if it does nothing else (rule 9).
    pub fills: Vec<Read>,
    /// The top-level locals that it assigns to.
    pub assigns: Vec<Id>,
    /// It has a `return` or a `goto` that leaves it, so it cannot run alone.
    pub escapes: bool,
    pub(crate) writes: Vec<Write>,
}

/// What a [`Statement`] is.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Kind {
    Definition(Definition),
    /// The condition of an `if` or an `elseif`.
    Condition(Value),
    Call(Action),
    Loop(Action),
    /// A `goto` or a label.
    Jump,
}

/// A statement runs only if this condition ran, with this outcome.
#[derive(Clone, Copy)]
pub struct Guard {
    /// The index of a [`Kind::Condition`] statement.
    pub condition: usize,
    /// Whether the condition must be true.
    pub outcome: bool,
}

/// A top-level statement. Those inside `do` and `if` are listed like any other.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Statement {
    pub id: Id,
    pub change: Change,
    /// Whether any of its tokens changed, in function bodies too.
    pub touched: bool,
    /// It has moved out of its table's constructor, where it has run.
    pub was_field: bool,
    pub kind: Kind,
    pub guard: Option<Guard>,
    pub line: u32,
    /// What reports call it.
    pub label: String,
    /// Those of the statement in the source, which the definitions of `a, b = x, y` share.
    pub(crate) bytes: Range<usize>,
    pub(crate) tokens: Range<usize>,
    pub(crate) signature: Signature,
}

impl Statement {
    /// Where it starts in the source. The definitions of `a, b = x, y` have the same position.
    pub fn position(&self) -> usize {
        self.bytes.start
    }

    /// Whether it is a `return`.
    pub fn is_return(&self) -> bool {
        matches!(&self.kind, Kind::Definition(definition) if definition.is_return())
    }

    /// Whether it is a registration or a loop, whose work stays done after it is deleted.
    pub fn is_lasting(&self) -> bool {
        self.signature.is_risky
    }

    /// Calls `visit` with every value in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        match &self.kind {
            Kind::Definition(definition) => {
                definition.target_values().chain([&definition.value]).for_each(|value| value.walk(visit));
            }
            Kind::Condition(value) => value.walk(visit),
            Kind::Call(_) | Kind::Loop(_) | Kind::Jump => {}
        }
    }
}

/// The hashes by which something is paired with its old self, strongest first.
#[derive(Clone, Copy, Default)]
pub(crate) struct Signature {
    /// All of its text.
    pub full: u64,
    /// The conditions around it.
    pub scope: u64,
    /// What it defines or calls. Only items of one name are compared by similarity.
    pub name: u64,
    /// Whether the name alone identifies it.
    pub is_named: bool,
    /// What stays the same when it is renamed in place, if it can be.
    pub family: Option<u64>,
    /// Taking it for new by mistake would do its work twice.
    pub is_risky: bool,
    /// For a call, or a definition by one: what stays the same however its result is kept.
    pub registration: Option<u64>,
}
