//! One version of a module, marked with how it differs from the one before.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compare::{Comparison, statement_item};
use crate::definers::{self, Definer, Definers, Parents};
use crate::hash::{mix, of_bytes};
use crate::identity::{self, Functions, Ids, function_item, pair_locals};
use crate::model::{Change, Form, Id, Key, Kind, Origin, Place, Read, Root, Slot, Statement, Step, Value};
use crate::pairing::{Match, pair, unpaired};
use crate::parse::Parse;
use crate::scan::Scan;
use crate::syntax::{Function, Naming, Owner, Syntax, TokenRole, full_text, outside_bodies};
use crate::tree::Tree;
use crate::{Error, Source, lower, moves};

/// How many deleted functions, and how many deleted registrations, are remembered in case they return (rule 10).
const MAX_DEPARTED: usize = 256;

/// A module's text, and the plan that leads to it from the version before.
pub struct Version {
    pub(crate) source: Source,
    pub(crate) syntax: Arc<Syntax>,
    /// Its top-level statements, in source order.
    pub statements: Vec<Statement>,
    /// The indexes of the statements of the version before that are gone (rule 10).
    pub removed: Vec<usize>,
    /// The lines of functions that may continue one of several old ones. Those keep their bodies.
    pub ambiguous: Vec<u32>,
    /// The ids that nothing will ask about after this version is applied.
    pub expired: Vec<Id>,
    /// Places whose definitions changed order, each with them in their old order.
    pub reordered: Vec<(Place, Vec<Definer>)>,
    /// The values that now read a place after another of its definitions than they did.
    pub rerouted: FxHashSet<Id>,
    /// Whether only comments and layout changed.
    pub is_same_code: bool,
    /// Whether it looks like the first part of a file that is still being written (rule 12).
    pub may_be_partial: bool,
    definers: Definers,
    parents: Parents,
    first_reads: OnceLock<FxHashMap<Place, usize>>,
    words: FxHashSet<u64>,
    ids: Ids,
    /// Kept only for a module that is being edited, because it takes many times the memory of the text.
    parse: Option<Parse>,
    departed_functions: Vec<(Arc<Syntax>, usize)>,
    departed_calls: Vec<(Arc<Syntax>, Statement)>,
}

impl Version {
    /// Reads a module that is being loaded. `source` has passed Lua's compiler.
    pub fn first(source: Source) -> Result<Self, Error> {
        Self::read(source, None)
    }

    /// Reads an edit of this version. `source` has passed Lua's compiler.
    pub fn next(&self, source: Source) -> Result<Self, Error> {
        let next = Self::read(source, Some(self))?;
        if next.syntax.tokens.is_empty() && !self.syntax.tokens.is_empty() {
            return Err(Error::Empty);
        }
        if self.ends_with_return() && !next.statements.iter().any(Statement::is_return) {
            return Err(Error::ReturnVanished);
        }
        Ok(next)
    }

    /// Its text.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Every function in it, in source order.
    pub fn functions(&self) -> &[Function] {
        &self.syntax.functions
    }

    /// The variable called `name` that `function` captures.
    pub fn captured(&self, function: &Function, name: &[u8]) -> Option<Id> {
        function
            .captures
            .iter()
            .map(|index| &self.syntax.locals[*index])
            .find(|local| *local.name == *name)
            .map(|local| local.id)
    }

    /// Whether `local`, which `function` captures, is one of the module's cells.
    pub fn is_cell(&self, function: &Function, local: Id) -> bool {
        function
            .captures
            .iter()
            .map(|index| &self.syntax.locals[*index])
            .any(|it| it.id == local && it.owner == Owner::Module)
    }

    /// A path as the source writes it.
    pub fn spell(&self, read: &Read) -> String {
        let mut text = match &read.origin {
            Origin::Module(name) => [b"require('", &**name, b"')"].concat(),
            Origin::Cell(cell) => self
                .syntax
                .locals
                .iter()
                .find(|local| local.id == *cell)
                .map_or(Vec::new(), |local| local.name.to_vec()),
        };
        for key in &read.keys {
            match key {
                Key::Name(name) => text.extend([b".", &**name].concat()),
                Key::Integer(index) => text.extend(format!("[{index}]").bytes()),
            }
        }
        String::from_utf8_lossy(text.strip_prefix(b"_ENV.").unwrap_or(&text)).into_owned()
    }

    /// The definitions of `place` in source order, if it has several or has just lost a field.
    pub fn definers(&self, place: Place) -> &[Definer] {
        self.definers.get(&place).map_or(&[], Vec::as_slice)
    }

    /// The places on the way to one that has [`definers`](Self::definers), nearest first.
    pub fn ancestors(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(self.parents.get(&place), |place| self.parents.get(place)).copied()
    }

    /// The position of the first definition that reads `place`, as `local old = library.f` does before a patch.
    pub fn first_read(&self, place: Place) -> Option<usize> {
        self.first_reads.get_or_init(|| definers::first_reads(&self.statements)).get(&place).copied()
    }

    /// The functions that are inside no other.
    pub fn outermost(&self) -> impl Iterator<Item = &Function> {
        self.syntax.outermost.iter().map(|index| &self.syntax.functions[*index])
    }

    /// Whether its top-level code has `word` as a name or as a string.
    pub fn mentions(&self, word: &[u8]) -> bool {
        let hash = of_bytes(word);
        self.words.contains(&hash) || self.words.contains(&mix(1, hash))
    }

    fn ends_with_return(&self) -> bool {
        self.statements.last().is_some_and(|last| last.is_return() && last.guard.is_none() && !last.tokens.is_empty())
    }

    fn read(source: Source, old: Option<&Self>) -> Result<Self, Error> {
        let parse = Parse::new(source.bytes(), old.and_then(|old| old.parse.as_ref()));
        let tree = Tree::new(source.bytes(), &parse)?;
        let mut scan = Scan::new(&tree);
        let mut ids = old.map_or(Ids::START, |old| old.ids);
        let cells = identity::cells(&scan.syntax);
        if let Some(old) = old {
            pair_locals(&old.syntax, &identity::cells(&old.syntax), &mut scan.syntax, &cells);
        }
        scan.syntax.locals[0].id = Id::ENVIRONMENT;
        cells.iter().for_each(|cell| ids.fill(&mut scan.syntax.locals[*cell].id));
        scan.syntax.bind_tokens();
        scan.name_functions(&tree);
        let statements = lower::statements(&scan, tree.root());
        let mut syntax = scan.syntax;
        drop(tree);

        let words = outside_bodies(&syntax.tokens).filter(|(_, token)| token.role != TokenRole::Symbol);
        let mut version = Self {
            words: words.map(|(_, token)| token.spelling).collect(),
            source,
            syntax: Arc::default(),
            statements,
            removed: Vec::new(),
            ambiguous: Vec::new(),
            expired: Vec::new(),
            reordered: Vec::new(),
            rerouted: FxHashSet::default(),
            is_same_code: false,
            may_be_partial: false,
            definers: Definers::default(),
            parents: Parents::default(),
            first_reads: OnceLock::new(),
            ids,
            parse: old.is_some().then_some(parse),
            departed_functions: Vec::new(),
            departed_calls: Vec::new(),
        };
        if let Some(old) = old {
            version.compare(old, &mut syntax);
        }
        version.number(&mut syntax);
        version.syntax = Arc::new(syntax);
        version.definers = definers::find(&version.statements);
        version.parents = definers::parents(&version.statements, &version.definers);
        if let Some(old) = old {
            version.look_back(old);
        }
        Ok(version)
    }

    fn compare(&mut self, old: &Self, syntax: &mut Syntax) {
        let items = |syntax, statements: &[Statement]| {
            statements.iter().map(|it| statement_item(syntax, it)).collect::<Vec<_>>()
        };
        let mut matches = pair(&items(&old.syntax, &old.statements), &items(syntax, &self.statements));
        definers::part_moved(&old.statements, &self.statements, &mut matches);
        let mut functions = Functions { new: syntax, ambiguous: Vec::new() };
        self.departed_calls.clone_from(&old.departed_calls);
        for (statement, found) in self.statements.iter_mut().zip(&matches) {
            // A registration that was deleted is still in force, so when it returns it is the same one.
            let signature = statement.signature;
            let returns = |(_, gone): &(_, Statement)| {
                gone.signature.full == signature.full || (signature.is_named && gone.signature.name == signature.name)
            };
            if let Match::Old(index) = found {
                Comparison { old: &old.syntax, functions: &mut functions }
                    .statement(&old.statements[*index], statement);
            } else if let Some(index) = self.departed_calls.iter().position(returns) {
                let (its_syntax, gone) = self.departed_calls.remove(index);
                Comparison { old: &its_syntax, functions: &mut functions }.statement(&gone, statement);
            } else if *found == Match::Ambiguous {
                statement.change = Change::Ambiguous;
            }
        }
        self.removed = unpaired(old.statements.len(), &matches).collect();
        let mut comparison = Comparison { old: &old.syntax, functions: &mut functions };
        moves::registrations(&mut comparison, &old.statements, &self.removed, &mut self.statements);
        if !self.removed.is_empty() || self.statements.iter().any(|statement| statement.change == Change::New) {
            let redefined = old.definers.keys().copied().chain(definers::redefined(&self.statements, false)).collect();
            moves::fields(&mut comparison, &old.statements, &mut self.removed, &mut self.statements, &redefined);
        }
        let registrations = self.removed.iter().map(|index| &old.statements[*index]).filter(|gone| gone.is_lasting());
        self.departed_calls.extend(registrations.map(|gone| (old.syntax.clone(), gone.clone())));
        self.pair_by_name(old, &mut functions);
        self.ambiguous = functions.ambiguous;
        self.departed_calls.drain(..self.departed_calls.len().saturating_sub(MAX_DEPARTED));

        let lost_its_end = old.statements.len().checked_sub(1).is_some_and(|last| !matches.contains(&Match::Old(last)));
        let stops_in_a_word = self.source.bytes().last().is_some_and(u8::is_ascii_alphanumeric)
            && syntax.tokens.last().is_some_and(|last| last.role != TokenRole::Symbol)
            && self.statements.last().is_some_and(|last| last.touched);
        self.may_be_partial = (lost_its_end && !self.ends_with_return()) || stops_in_a_word;
        self.is_same_code = full_text(&old.syntax.tokens) == full_text(&syntax.tokens);
    }

    /// A function is what it is assigned to, also if it moved into a constructor or out of one, or was gone a while.
    fn pair_by_name(&mut self, old: &Self, functions: &mut Functions) {
        let paired: FxHashSet<_> = functions.new.functions.iter().map(|function| function.id).collect();
        let gone = old.syntax.outermost.iter().filter(|index| {
            let function = &old.syntax.functions[**index];
            function.naming != Naming::None && !paired.contains(&function.id)
        });
        let gone = old.departed_functions.iter().cloned().chain(gone.map(|index| (old.syntax.clone(), *index)));
        let gone: Vec<_> = gone.filter(|(syntax, index)| !paired.contains(&syntax.functions[*index].id)).collect();
        let new = &*functions.new;
        let is_open =
            |index: &usize| new.functions[*index].naming != Naming::None && new.functions[*index].id == Id::UNSET;
        let open: Vec<_> = new.outermost.iter().copied().filter(is_open).collect();
        let by_name_only = |syntax, index| {
            let mut item = function_item(syntax, index);
            item.signature.family = None;
            item
        };
        let gone_items: Vec<_> = gone.iter().map(|(syntax, index)| by_name_only(syntax, *index)).collect();
        let mut matches = pair(&gone_items, &open.iter().map(|index| by_name_only(new, *index)).collect::<Vec<_>>());
        // `function M.f` that becomes `local function f`, and a local function that returns as another variable.
        let before: Vec<_> = gone.iter().map(|(syntax, index)| &syntax.functions[*index]).collect();
        let after: Vec<_> = open.iter().map(|index| &new.functions[*index]).collect();
        identity::pair_by_label(&before, &after, &mut matches, |index, old_label, label| {
            let ends =
                |long: &str, short| long.strip_suffix(short).is_some_and(|start: &str| start.ends_with(['.', ':']));
            old_label == label
                || (Arc::ptr_eq(&gone[index].0, &old.syntax) && (ends(old_label, label) || ends(label, old_label)))
        });
        for (function, found) in open.iter().zip(&matches) {
            if let Match::Old(index) = found {
                functions.link(&gone[*index].0, gone[*index].1, *function);
            }
        }
        self.departed_functions = unpaired(gone.len(), &matches).map(|index| gone[index].clone()).collect();
        self.departed_functions.drain(..self.departed_functions.len().saturating_sub(MAX_DEPARTED));
    }

    /// Gives an id to all that continues nothing.
    fn number(&mut self, syntax: &mut Syntax) {
        fn number_value(value: &mut Value, syntax: &Syntax, ids: &mut Ids) {
            match &mut value.form {
                Form::Function(index) => value.id = syntax.functions[*index].id,
                Form::Table(table) => {
                    for field in &mut table.fields {
                        if let Slot::Keyed(Step::Computed(key)) = &mut field.slot {
                            ids.fill(&mut key.id);
                        }
                        number_value(&mut field.value, syntax, ids);
                    }
                }
                Form::Plain => {}
            }
            ids.fill(&mut value.id);
        }
        let ids = &mut self.ids;
        for function in &mut syntax.functions {
            ids.fill(&mut function.id);
            ids.fill(&mut function.revision);
            function.captures.iter().for_each(|local| ids.fill(&mut syntax.locals[*local].id));
        }
        for statement in &mut self.statements {
            ids.fill(&mut statement.id);
            match &mut statement.kind {
                Kind::Definition(definition) => {
                    for target in &mut definition.targets {
                        if let Root::Value(root) = &mut target.root {
                            ids.fill(&mut root.id);
                        }
                        for step in &mut target.steps {
                            if let Step::Computed(key) = step {
                                ids.fill(&mut key.id);
                            }
                        }
                    }
                    number_value(&mut definition.value, syntax, ids);
                }
                Kind::Condition(value) => ids.fill(&mut value.id),
                Kind::Call(_) | Kind::Loop(_) | Kind::Jump => {}
            }
        }
    }

    /// The ids under which the runtime may have recorded something.
    fn recorded(&self) -> FxHashSet<Id> {
        let mut ids: FxHashSet<_> =
            identity::cells(&self.syntax).into_iter().map(|cell| self.syntax.locals[cell].id).collect();
        ids.extend(self.departed_functions.iter().map(|(syntax, index)| syntax.functions[*index].id));
        for statement in self.statements.iter().chain(self.departed_calls.iter().map(|(_, call)| call)) {
            ids.insert(statement.id);
            statement.walk(&mut |value| _ = ids.insert(value.id));
        }
        ids
    }

    fn look_back(&mut self, old: &Self) {
        self.expired = old.recorded().difference(&self.recorded()).copied().collect();
        let routes = definers::routes(&old.statements, &old.definers);
        let now = definers::routes(&self.statements, &self.definers);
        self.rerouted = routes.into_iter().filter(|(id, route)| now.get(id) != Some(route)).map(|(id, _)| id).collect();
        for (place, before) in &old.definers {
            let position = |definer: &Definer| self.definers(*place).iter().position(|now| now.value == definer.value);
            let surviving: Vec<_> = before.iter().filter_map(position).collect();
            if !surviving.is_sorted() {
                self.reordered.push((*place, before.clone()));
            }
        }
    }
}
