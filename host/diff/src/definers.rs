//! Finds the places that several statements define. Of those, the last counts (rule 6).

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Form, Id, Kind, Place, Slot, Statement, Value};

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

/// Lists the places that have several definitions, or that had one more before the edit.
pub fn find(statements: &[Statement], removed: &[Statement]) -> Definers {
    let (mut seen, mut shared) = (FxHashSet::default(), FxHashSet::default());
    for statement in statements.iter().chain(removed) {
        let mut note = |place| _ = seen.insert(place) || shared.insert(place);
        each(statement, &mut |place, _, _| note(place));
        statement.walk(&mut |value| {
            if let Form::Table(table) = &value.form {
                table.removed.iter().for_each(|field| note(field.value.place));
            }
        });
    }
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
