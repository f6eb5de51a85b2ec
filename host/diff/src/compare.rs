//! Marks how each statement and field differs from the one that it continues (rules 5 to 7).

use std::ops::Range;

use crate::hash::{mix, of_bytes};
use crate::identity::{Functions, pair_locals};
use crate::model::{
    Change, Definition, Field, Form, Id, Kind, Place, Root, Signature, Slot, Statement, Step, Table, Value,
};
use crate::pairing::{Item, Match, pair, unpaired};
use crate::syntax::{Syntax, bodies, full_text, skeleton};

pub fn statement_item<'a>(syntax: &'a Syntax, statement: &Statement) -> Item<'a> {
    Item { signature: statement.signature, tokens: &syntax.tokens[statement.tokens.clone()] }
}

fn field_item<'a>(syntax: &'a Syntax, field: &Field) -> Item<'a> {
    let Value { tokens, fallback, .. } = &field.value;
    let tokens = fallback.as_ref().map_or(tokens.start, |fallback| fallback.first_token)..tokens.end;
    let is_item = matches!(field.slot, Slot::Item);
    let tokens = &syntax.tokens[tokens];
    // A function in a list may be held elsewhere, and must not get another's body.
    let family = is_item.then(|| bodies(tokens)).flatten();
    let record = family.and(field.name);
    let name = match &field.slot {
        Slot::Item => record.unwrap_or(0),
        Slot::Metatable => 1,
        Slot::Keyed(Step::Key(key)) => Place(0).key(key).0,
        Slot::Keyed(Step::Computed(key)) => mix(of_bytes(b"["), full_text(&syntax.tokens[key.tokens.clone()])),
    };
    let (full, is_named, is_risky) = (mix(name, full_text(tokens)), !is_item || record.is_some(), family.is_some());
    Item { signature: Signature { full, name, is_named, family, is_risky, ..Signature::default() }, tokens }
}

/// A list of as many literals as before is a grid or a tuple, whose items are known by where they stand.
fn is_grid(old: &Table, new: &Table) -> bool {
    let is_literal = |field: &Field| {
        matches!((&field.slot, &field.value.form), (Slot::Item, Form::Plain))
            && !field.value.has_reads
            && !field.value.uses.opaque
    };
    old.fields.len() == new.fields.len() && old.fields.iter().chain(&new.fields).all(is_literal)
}

/// Compares parts of the new version with parts of one old version.
pub struct Comparison<'a, 'b> {
    pub old: &'a Syntax,
    pub functions: &'a mut Functions<'b>,
}

impl Comparison<'_, '_> {
    pub fn statement(&mut self, old: &Statement, new: &mut Statement) {
        new.id = old.id;
        new.touched = old.signature.full != new.signature.full;
        new.change = match (&old.kind, &mut new.kind) {
            (Kind::Definition(old), Kind::Definition(new)) => self.definition(old, new),
            (Kind::Condition(old), Kind::Condition(new)) => self.value(old, new),
            _ => {
                let (old_locals, new_locals) =
                    (self.old.loop_locals_in(&old.tokens), self.functions.new.loop_locals_in(&new.tokens));
                pair_locals(self.old, &old_locals, self.functions.new, &new_locals);
                self.whole(&old.tokens, &new.tokens)
            }
        };
    }

    /// Compares text that is not looked into, and pairs the functions in it.
    pub fn whole(&mut self, old: &Range<usize>, new: &Range<usize>) -> Change {
        let functions = self.functions.new.functions_in(new).to_vec();
        self.functions.pair(self.old, self.old.functions_in(old), &functions, &[]);
        let same = skeleton(&self.old.tokens[old.clone()]) == skeleton(&self.functions.new.tokens[new.clone()]);
        if same { Change::Same } else { Change::Edited }
    }

    /// Both define the same places, so their targets have the same shape.
    fn definition(&mut self, old: &Definition, new: &mut Definition) -> Change {
        for (old, new) in old.targets.iter().zip(&mut new.targets) {
            if let (Root::Value(old), Root::Value(new)) = (&old.root, &mut new.root) {
                self.value(old, new);
            }
            old.steps.iter().zip(&mut new.steps).for_each(|(old, new)| self.step(old, new));
        }
        self.value(&old.value, &mut new.value)
    }

    fn step(&mut self, old: &Step, new: &mut Step) {
        if let (Step::Computed(old), Step::Computed(new)) = (old, new) {
            self.value(old, new);
        }
    }

    pub fn value(&mut self, old: &Value, new: &mut Value) -> Change {
        let foreign =
            |value: &Value| value.fallback.as_ref().filter(|fallback| !fallback.is_own).map(|fallback| fallback.text);
        let comparable = foreign(old) == foreign(new);
        new.id = old.id;
        new.replaces = Some(old.id);
        new.change = match (&old.form, &mut new.form) {
            (Form::Table(old), Form::Table(new)) if comparable => self.table(old, new),
            (Form::Function(old), Form::Function(new)) => {
                self.functions.link(self.old, *old, *new);
                Change::Same
            }
            // The id of a function is its own for good, so a value that stops or starts being one gets another.
            (Form::Function(_), _) | (_, Form::Function(_)) => {
                new.id = Id::UNSET;
                self.whole(&old.tokens, &new.tokens);
                Change::Edited
            }
            _ => match self.whole(&old.tokens, &new.tokens) {
                Change::Same if comparable => Change::Same,
                _ => Change::Edited,
            },
        };
        new.change
    }

    fn table(&mut self, old: &Table, new: &mut Table) -> Change {
        let items =
            |syntax, table: &Table| table.fields.iter().map(|field| field_item(syntax, field)).collect::<Vec<_>>();
        let matches = match is_grid(old, new) {
            true => (0..new.fields.len()).map(Match::Old).collect(),
            false => pair(&items(self.old, old), &items(self.functions.new, new)),
        };
        let is_item = |field: &&Field| matches!(field.slot, Slot::Item);
        let mut items_before = 0;
        let mut position = |field| {
            items_before += usize::from(is_item(&field));
            is_item(&field).then(|| items_before - 1)
        };
        let positions: Vec<_> = old.fields.iter().map(&mut position).collect();

        for (field, found) in new.fields.iter_mut().zip(&matches) {
            match *found {
                Match::Old(index) => {
                    let before = &old.fields[index];
                    if let (Slot::Keyed(old), Slot::Keyed(new)) = (&before.slot, &mut field.slot) {
                        self.step(old, new);
                    }
                    field.was_at = positions[index];
                    self.value(&before.value, &mut field.value);
                }
                // The list gets the new function, and whoever holds an old one keeps its body.
                Match::Ambiguous => self.functions.ambiguous.push(field.value.line),
                Match::New => {}
            }
        }
        let gone = unpaired(old.fields.len(), &matches).map(|index| &old.fields[index]);
        new.removed = gone.filter(|field| !is_item(field)).cloned().collect();
        let old_items = || old.fields.iter().filter(is_item);
        let kept = new
            .fields
            .iter()
            .filter(is_item)
            .map(|field| field.was_at.filter(|_| field.value.change != Change::Edited));
        if !kept.eq((0..old_items().count()).map(Some)) {
            new.old_items = Some(old_items().map(|field| field.value.id).collect());
        }
        let same = new.removed.is_empty()
            && new.old_items.is_none()
            && new.fields.iter().all(|field| field.value.change == Change::Same);
        if same { Change::Same } else { Change::Inside }
    }
}
