//! Edits the items of a list, which the program may have changed, reordered, shortened or added to (rule 7).

use std::collections::VecDeque;
use std::ops::Range;

use mlua::{Table, Value};
use moonwire_diff::Id;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::Scope;
use super::transaction::{Identity, Location, same};
use crate::scripts::support::Result;

/// An item of the new text.
pub struct Item {
    /// Which of the old items it continues.
    pub was_at: Option<usize>,
    /// Its new results, if it has run.
    pub results: Option<Vec<Value>>,
    pub spreads: bool,
    pub line: u32,
}

/// A live list, beside what its constructor put there.
pub struct List {
    live: Vec<Value>,
    made: Vec<Value>,
    /// The entries of `made` that each old item gave.
    spans: Vec<Range<usize>>,
    /// Where in `live` each entry of `made` is now.
    found: Vec<Option<usize>>,
    /// The program has moved or removed entries, and not just replaced or appended some.
    is_rearranged: bool,
}

impl List {
    pub fn read(scope: &Scope, table: &Table, old_items: impl Iterator<Item = Id>) -> Result<Self> {
        let (mut made, mut spans) = (Vec::new(), Vec::new());
        for id in old_items {
            let start = made.len();
            made.extend(scope.module.results(id)?);
            spans.push(start..made.len());
        }
        let live = (1..=table.raw_len().max(made.len()))
            .map(|index| table.raw_get(index))
            .collect::<mlua::Result<Vec<Value>>>()?;
        let in_place = |index: usize| made.get(index).is_some_and(|made| same(made, &live[index]));
        let mut strays: FxHashMap<Identity, VecDeque<usize>> = FxHashMap::default();
        for index in (0..live.len()).filter(|index| !in_place(*index)) {
            strays.entry(Identity::of(&live[index])).or_default().push_back(index);
        }
        let mut find = |index: usize| {
            if in_place(index) { Some(index) } else { strays.get_mut(&Identity::of(&made[index]))?.pop_front() }
        };
        let found: Vec<_> = (0..made.len()).map(&mut find).collect();
        let is_shortened = made.iter().zip(&live).any(|(made, live)| live.is_nil() && !made.is_nil());
        // Where values repeat, as in a map of tiles, one that turns up elsewhere has not moved there.
        let are_distinct = made.iter().map(Identity::of).collect::<FxHashSet<_>>().len() == made.len();
        let is_rearranged = is_shortened
            || (are_distinct && found.iter().enumerate().any(|(index, at)| at.is_some_and(|at| at != index)));
        Ok(Self { live, made, spans, found, is_rearranged })
    }

    /// Whether the list still has what an old item gave it.
    pub fn holds(&self, item: usize) -> bool {
        self.found[self.spans[item].clone()].iter().all(Option::is_some)
    }

    /// The entries of `made` that an item keeps if it has not run: a call that is no longer last gives one.
    fn kept(&self, item: &Item) -> Range<usize> {
        let span = item.was_at.map_or(0..0, |index| self.spans[index].clone());
        if item.spreads { span } else { span.start..span.end.min(span.start + 1) }
    }

    /// The items in their new order, each with its live value, and then those that the program appended.
    fn in_source_order(&self, items: &[Item]) -> Vec<Value> {
        let values = |item: &Item| item.results.clone().unwrap_or_else(|| self.live[self.kept(item)].to_vec());
        items.iter().flat_map(values).chain(self.live[self.made.len()..].iter().cloned()).collect()
    }

    /// The list in the program's order. Each edit is made where its item has gone, and a new item follows its neighbour.
    fn in_live_order(&self, scope: &mut Scope, items: &[Item], label: &str) -> Vec<Value> {
        // Slot 0 is before the first entry.
        let mut slots: Vec<Vec<Value>> =
            [Vec::new()].into_iter().chain(self.live.iter().map(|value| vec![value.clone()])).collect();
        let kept: FxHashSet<_> =
            items.iter().filter(|item| item.results.is_none()).flat_map(|item| self.kept(item)).collect();
        for gone in (0..self.made.len()).filter(|index| !kept.contains(index)).filter_map(|index| self.found[index]) {
            slots[gone + 1].clear();
        }
        let (mut neighbour, mut previous) = (0, None);
        for item in items {
            let at = self.kept(item).next().and_then(|index| self.found[index]).map(|index| index + 1);
            neighbour = at.unwrap_or(neighbour);
            match &item.results {
                Some(_) if item.was_at.is_some() && at.is_none() => {
                    scope.skip(
                        item.line,
                        format!("the program has taken this item out of `{label}`, so the edit has nothing to change"),
                    );
                }
                Some(results) => slots[neighbour].extend_from_slice(results),
                None if item.was_at < previous => {
                    scope.skip(item.line, format!("the program has rearranged `{label}`, so this item is not moved"));
                }
                None => {}
            }
            previous = item.was_at.or(previous);
        }
        slots.concat()
    }

    pub fn rewrite(
        &self,
        scope: &mut Scope,
        table: &Table,
        items: &[Item],
        label: &str,
        path: &[Location],
    ) -> Result<()> {
        let new =
            if self.is_rearranged { self.in_live_order(scope, items, label) } else { self.in_source_order(items) };
        for index in 0..new.len().max(self.live.len()) {
            let [old, new] = [&self.live, &new].map(|values| values.get(index).unwrap_or(&Value::Nil));
            if !same(old, new) {
                let location = Location::Entry(table.clone(), Value::Integer(index as i64 + 1));
                scope.transaction.store(&location, new)?;
                scope.changed(path, &location, old, new);
            }
        }
        Ok(())
    }
}
