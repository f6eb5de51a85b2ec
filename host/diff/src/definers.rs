//! Finds the places that several statements define. Of those, the last counts (rule 6).

use rustc_hash::{FxHashMap, FxHashSet};

use crate::hash::mix;
use crate::model::{Definition, Form, Id, Kind, Place, Read, Slot, Statement, Value};
use crate::pairing::{Match, unpaired};

/// One definition of a place: by a statement, or by a field of a constructor.
#[derive(Clone, Copy)]
pub struct Definer {
    /// The statement that it is in.
    pub statement: Id,
    /// That statement's position.
    pub statement_position: usize,
    /// The value.
    pub value: Id,
    /// That value's position.
    pub position: usize,
    /// Which of the value's results the place gets.
    pub result: usize,
}

/// The definitions of each place, in source order.
pub type Definers = FxHashMap<Place, Vec<Definer>>;

/// For each place, the one that holds its table.
pub type Parents = FxHashMap<Place, Place>;

fn each<'a>(statement: &'a Statement, visit: &mut impl FnMut(Place, &'a Value, usize)) {
    let Kind::Definition(definition) = &statement.kind else { return };
    if definition.appends {
        return;
    }
    for (result, target) in definition.targets.iter().enumerate() {
        visit(target.place, &definition.value, result);
    }
    definition.value.walk(&mut |value| {
        let Form::Table(table) = &value.form else { return };
        let keyed = table.fields.iter().filter(|field| matches!(field.slot, Slot::Keyed(_)));
        keyed.for_each(|field| visit(field.value.place, &field.value, 0));
    });
}

/// The places that have several definitions. With `count_removed`, fields that the edit has deleted count too.
pub fn redefined(statements: &[Statement], count_removed: bool) -> FxHashSet<Place> {
    let (mut seen, mut shared) = (FxHashSet::default(), FxHashSet::default());
    for statement in statements {
        let mut note = |place| _ = seen.insert(place) || shared.insert(place);
        each(statement, &mut |place, _, _| note(place));
        statement.walk(&mut |value| {
            if let (Form::Table(table), true) = (&value.form, count_removed) {
                table.removed.iter().for_each(|field| note(field.value.place));
            }
        });
    }
    shared
}

/// Lists the places that have several definitions, or that had one more in a constructor before the edit.
pub fn find(statements: &[Statement]) -> Definers {
    let shared = redefined(statements, true);
    let mut definers = Definers::default();
    for statement in statements.iter().filter(|_| !shared.is_empty()) {
        each(statement, &mut |place, value, result| {
            if shared.contains(&place) {
                definers.entry(place).or_default().push(Definer {
                    statement: statement.id,
                    statement_position: statement.position(),
                    value: value.id,
                    position: value.position(),
                    result,
                });
            }
        });
    }
    definers.values_mut().for_each(|list| list.sort_by_key(|definer| definer.position));
    definers
}

/// For each value that reads places with several definitions: a hash of the definitions that it comes after.
pub fn routes(statements: &[Statement], definers: &Definers) -> FxHashMap<Id, u64> {
    let mut routes = FxHashMap::default();
    for statement in statements.iter().filter(|_| !definers.is_empty()) {
        let mut pass = |id: Id, place: Place| {
            let Some(list) = definers.get(&place) else { return };
            let earlier = &list[..list.partition_point(|definer| definer.statement_position < statement.position())];
            // Not only the last, which may be in a branch that is not taken.
            let route = routes.entry(id).or_default();
            *route = earlier.iter().rev().take(8).fold(mix(*route, 0), |route, it| mix(route, it.value.0.into()));
        };
        statement
            .walk(&mut |value| value.uses.reads.iter().flat_map(Read::places).for_each(|place| pass(value.id, place)));
    }
    routes
}

/// Unpairs each definition that has moved past a definition of its own table, since it now fills another table.
pub fn part_moved(old: &[Statement], new: &[Statement], matches: &mut [Match]) {
    /// For each statement, how many paired definitions of its tables come before it.
    fn tables_passed(statements: &[Statement], is_paired: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut counts: FxHashMap<Place, usize> = FxHashMap::default();
        let passed = |(index, statement): (usize, &Statement)| {
            let Kind::Definition(Definition { targets, value, .. }) = &statement.kind else { return 0 };
            let passed =
                targets.iter().flat_map(|target| &target.ancestors).filter_map(|place| counts.get(place)).sum();
            if is_paired(index) && value.fallback.is_none() {
                targets.iter().for_each(|target| *counts.entry(target.place).or_default() += 1);
            }
            passed
        };
        statements.iter().enumerate().map(passed).collect()
    }
    let gone: FxHashSet<_> = unpaired(old.len(), matches).collect();
    let before = tables_passed(old, |index| !gone.contains(&index));
    let after = tables_passed(new, |index| matches!(matches[index], Match::Old(_)));
    for (found, passed) in matches.iter_mut().zip(after) {
        if matches!(found, Match::Old(index) if before[*index] != passed) {
            *found = Match::New;
        }
    }
}

/// The parents of the places in `definers`, and theirs.
pub fn parents(statements: &[Statement], definers: &Definers) -> Parents {
    let mut parents = Parents::default();
    for statement in statements.iter().filter(|_| !definers.is_empty()) {
        let Kind::Definition(definition) = &statement.kind else { continue };
        for target in &definition.targets {
            parents.extend(
                target.ancestors.iter().skip(1).chain([&target.place]).copied().zip(target.ancestors.iter().copied()),
            );
        }
        definition.value.walk(&mut |value| {
            let Form::Table(table) = &value.form else { return };
            let places = table.fields.iter().chain(&table.removed).map(|field| &field.value);
            let needed =
                places.filter(|inner| matches!(inner.form, Form::Table(_)) || definers.contains_key(&inner.place));
            parents.extend(needed.map(|inner| (inner.place, value.place)));
        });
    }
    parents
}

/// For each place that a definition reads, the position of the first that does.
pub fn first_reads(statements: &[Statement]) -> FxHashMap<Place, usize> {
    let mut reads = FxHashMap::default();
    for statement in statements.iter().rev().filter(|statement| matches!(statement.kind, Kind::Definition(_))) {
        statement.walk(&mut |value| {
            reads.extend(value.uses.reads.iter().filter_map(|read| Some((read.places().last()?, statement.position()))))
        });
    }
    reads
}
