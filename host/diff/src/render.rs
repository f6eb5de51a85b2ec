//! Writes the Lua that the runtime compiles: a module that records what it does, and parts of it to run alone.
//!
//! Text is only ever inserted within a line, so every line keeps its number.

use std::ops::Range;

use crate::model::{Action, Definition, Form, Id, Kind, Root, Slot, Spelling, Statement, Step, Target, Value, Write};
use crate::syntax::Function;
use crate::version::Version;

/// The functions that every [`Chunk`] takes first, in this order.
///
/// - `__mw_start(id)`: a statement starts.
/// - `__mw_value(id, value)` records a value, and returns it.
/// - `__mw_values(id, ...)` does so for several.
/// - `__mw_cell(id, capture)` records a function that captures a top-level local.
/// - `__mw_release(id)`: that local is out of scope, and no function was written where it was in scope.
/// - `__mw_log(table, key)` logs that entry for undoing. Without a key it gives a stand-in that logs assignments.
const HELPERS: &str = "__mw_start, __mw_value, __mw_values, __mw_cell, __mw_release, __mw_log";

/// Lua text that, called with the helpers, returns a function: its only or last inner one.
pub struct Chunk<'a> {
    /// The text.
    pub text: Vec<u8>,
    /// The line of the module that its first line is.
    pub line: u32,
    /// The module's cells that the function has as upvalues, by name. Empty for a whole module.
    pub cells: Vec<(&'a [u8], Id)>,
    /// For each function written directly inside that function: its index in the version, if it is one of the module's.
    pub functions: Vec<Option<usize>>,
}

/// Changes to a stretch of the source. Those at one offset keep their order.
#[derive(Default)]
struct Edits {
    changes: Vec<(Range<usize>, Vec<u8>)>,
    /// The offsets of the functions that the changes add.
    added_functions: Vec<usize>,
}

impl Edits {
    fn insert(&mut self, at: usize, text: impl Into<Vec<u8>>) {
        self.changes.push((at..at, text.into()));
    }

    fn apply(mut self, source: &[u8], bytes: Range<usize>, out: &mut Vec<u8>) {
        self.changes.sort_by_key(|(range, _)| range.start);
        let mut at = bytes.start;
        for (range, text) in self.changes {
            out.extend_from_slice(&source[at..range.start]);
            out.extend_from_slice(&text);
            at = range.end;
        }
        out.extend_from_slice(&source[at..bytes.end]);
    }

    fn record(&mut self, value: &Value, version: &Version) {
        let helper = if value.spreads { "__mw_values" } else { "__mw_value" };
        self.insert(value.bytes.start, format!(" {helper}({},", value.id.0));
        match &value.form {
            Form::Function(index) if value.bytes == version.functions()[*index].bytes => {
                self.open(&version.functions()[*index])
            }
            Form::Table(table) => {
                for field in &table.fields {
                    if let Slot::Keyed(Step::Computed(key)) = &field.slot {
                        self.record(key, version);
                    }
                    self.record(&field.value, version);
                }
            }
            _ => {}
        }
        self.insert(value.bytes.end, if value.bytes.is_empty() { "nil)" } else { ")" });
    }

    /// Makes a function's parameters and body an expression.
    fn open(&mut self, function: &Function) {
        self.insert(function.bytes.start, "function");
        if function.is_method {
            self.insert(function.bytes.start + 1, if function.has_parameters { "self," } else { "self" });
        }
    }

    fn spell_with_dot(&mut self, target: &Target) {
        self.changes.extend(target.method_colon.map(|colon| (colon..colon + 1, ".".into())));
    }

    fn definition(&mut self, statement: &Statement, definition: &Definition, version: &Version) {
        let (value, target) = (&definition.value, &definition.targets[0]);
        let name =
            |target: &Target| String::from_utf8_lossy(&version.source.bytes()[target.bytes.clone()]).into_owned();
        match definition.spelling {
            Spelling::LocalFunction => {
                self.insert(statement.bytes.end, format!(";__mw_value({},{})", value.id.0, name(target)))
            }
            Spelling::Function => {
                self.changes.push((statement.bytes.start..statement.bytes.start + "function".len(), Vec::new()));
                self.spell_with_dot(target);
                self.insert(value.bytes.start, "=");
                self.record(value, version);
            }
            _ => {
                definition.target_values().for_each(|value| self.record(value, version));
                if !value.bytes.is_empty() {
                    self.record(value, version);
                }
            }
        }
    }

    /// What follows the source statement: the `nil`s that it implies, and a capture of each cell that it declares.
    fn epilogue(&mut self, statement: &Statement, definition: &Definition, version: &Version) {
        let end = statement.bytes.end;
        if definition.value.bytes.is_empty() && !definition.is_return() {
            self.insert(end, format!(";__mw_value({})", definition.value.id.0));
        }
        for target in definition
            .targets
            .iter()
            .filter(|_| matches!(definition.spelling, Spelling::Local | Spelling::LocalFunction))
        {
            let (Root::Cell(id), name) = (&target.root, &version.source.bytes()[target.bytes.clone()]) else {
                continue;
            };
            self.insert(end, format!(";__mw_cell({},function()return {} end)", id.0, String::from_utf8_lossy(name)));
            self.added_functions.push(end);
        }
    }

    fn log(&mut self, action: &Action) {
        for write in &action.writes {
            match write {
                Write::Entry { at, table, key } => {
                    self.insert(*at, [b" __mw_log(", &table[..], b",", key, b");"].concat())
                }
                Write::Through(table) => {
                    self.insert(table.start, " __mw_log(");
                    self.insert(table.end, ")");
                }
            }
        }
    }
}

impl Version {
    /// The whole module, recording each statement as it starts, each value, and each top-level local.
    pub fn recording_chunk(&self) -> Chunk<'_> {
        let mut edits = Edits::default();
        for local in &self.syntax.locals {
            local.released_at.inspect(|at| edits.insert(*at, format!(" __mw_release({});", local.id.0)));
        }
        for parts in self.statements.chunk_by(|a, b| a.bytes == b.bytes) {
            let definitions = || {
                parts
                    .iter()
                    .filter_map(|part| if let Kind::Definition(it) = &part.kind { Some((part, it)) } else { None })
            };
            for part in parts {
                match &part.kind {
                    Kind::Condition(value) => {
                        edits.insert(part.bytes.start, format!(" __mw_start({})or", part.id.0));
                        edits.record(value, self);
                    }
                    // A statement before a label at the end of a block would change which locals it is in scope of.
                    Kind::Jump => {}
                    _ => edits.insert(part.bytes.start, format!(" __mw_start({});", part.id.0)),
                }
            }
            definitions().for_each(|(part, definition)| edits.definition(part, definition, self));
            definitions().for_each(|(part, definition)| edits.epilogue(part, definition, self));
        }
        let own = self.syntax.outermost.iter().map(|index| (self.functions()[*index].bytes.start, Some(*index)));
        let mut functions: Vec<_> = edits.added_functions.iter().map(|at| (*at, None)).chain(own).collect();
        functions.sort_by_key(|(at, _)| *at);

        let environment = Id::ENVIRONMENT.0;
        let mut text =
            format!("local {HELPERS}=...;__mw_cell({environment},function()return _ENV end)return function(...)")
                .into_bytes();
        edits.apply(self.source.bytes(), 0..self.source.bytes().len(), &mut text);
        text.extend_from_slice(b"\nend");
        Chunk { text, line: 1, cells: Vec::new(), functions: functions.into_iter().map(|(_, index)| index).collect() }
    }

    /// Every outermost function on its own lines, each inside one that declares its upvalues. It is never run:
    /// the chunk's `n`th inner function holds the version's `n`th outermost one, whose index is given.
    pub fn bodies_chunk(&self) -> (Vec<u8>, &[usize]) {
        let (source, mut text) = (self.source.bytes(), Vec::new());
        let mut line = 1;
        for function in self.syntax.outermost.iter().map(|index| &self.functions()[*index]) {
            text.resize(text.len() + (function.line - line) as usize, b'\n');
            let names: Vec<_> = function.captures.iter().map(|local| &*self.syntax.locals[*local].name).collect();
            text.extend([&b"_=function("[..], &names.join(&b','), b")return "].concat());
            let mut edits = Edits::default();
            edits.open(function);
            edits.apply(source, function.bytes.clone(), &mut text);
            text.extend_from_slice(b" end;");
            line = function.line + source[function.bytes.clone()].iter().filter(|byte| **byte == b'\n').count() as u32;
        }
        (text, &self.syntax.outermost)
    }

    /// Computes and records a value. With `whole`, its `x or` is part of it.
    pub fn value_chunk(&self, value: &Value, whole: bool) -> Chunk<'_> {
        let mut edits = Edits::default();
        edits.record(value, self);
        let (start, first_token, line) = match value.fallback.as_ref().filter(|_| whole) {
            Some(fallback) => (fallback.start, fallback.first_token, fallback.line),
            None => (value.bytes.start, value.tokens.start, value.line),
        };
        self.part(["return ", ""], edits, start..value.bytes.end, first_token..value.tokens.end, line)
    }

    /// Runs a call or a loop, logging what it assigns to.
    pub fn action_chunk(&self, statement: &Statement, action: &Action) -> Chunk<'_> {
        let mut edits = Edits::default();
        edits.log(action);
        self.part(["", ""], edits, statement.bytes.clone(), statement.tokens.clone(), statement.line)
    }

    /// Reads a target that only Lua can follow, or with `assign` gives it the function's argument.
    pub fn target_chunk(&self, target: &Target, line: u32, assign: bool) -> Chunk<'_> {
        let mut edits = Edits::default();
        edits.spell_with_dot(target);
        self.part(
            if assign { ["", "=..."] } else { ["return ", ""] },
            edits,
            target.bytes.clone(),
            target.tokens.clone(),
            line,
        )
    }

    fn part(
        &self,
        [before, after]: [&str; 2],
        edits: Edits,
        bytes: Range<usize>,
        tokens: Range<usize>,
        line: u32,
    ) -> Chunk<'_> {
        let cells: Vec<_> = self.syntax.cells_in(&tokens).into_iter().map(|cell| (&*cell.name, cell.id)).collect();
        let mut text = format!("local {HELPERS}=...;").into_bytes();
        cells.iter().for_each(|(name, _)| text.extend([&b"local "[..], name, b";"].concat()));
        text.extend([&b"return function(...)"[..], before.as_bytes()].concat());
        edits.apply(self.source.bytes(), bytes, &mut text);
        text.extend([after.as_bytes(), b"\nend"].concat());
        Chunk { text, line, cells, functions: self.syntax.functions_in(&tokens).iter().copied().map(Some).collect() }
    }
}
