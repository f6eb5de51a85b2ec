//! Pairs new items with the old ones that they continue: statements, fields, functions and variables alike.
//!
//! By full text first, then by name, then by similarity and position. Where that leaves a choice, and a wrong one
//! would give a handler another's body, nothing is paired.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::hash::of_bytes;
use crate::model::Signature;
use crate::syntax::{Token, TokenRole, outside_bodies, skeleton};

/// Similarity is worked out for at most this many pairs of one group, which keeps a rewrite of a large table linear.
const MAX_COMPARISONS: usize = 4096;

pub struct Item<'a> {
    pub signature: Signature,
    pub tokens: &'a [Token],
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Match {
    Old(usize),
    New,
    Ambiguous,
}

/// The match of each new item.
pub fn pair(old: &[Item], new: &[Item]) -> Vec<Match> {
    let mut pairing = Pairing {
        old,
        new,
        matches: vec![Match::New; new.len()],
        taken: vec![false; old.len()],
        open: old.len().min(new.len()),
    };
    pairing.unchanged_ends();
    let scoped = |hash, item: &Item| Some((hash, item.signature.scope));
    pairing.each_group(|item, _| scoped(item.signature.full, item), Pairing::in_order);
    pairing
        .each_group(|item, _| scoped(item.signature.name, item).filter(|_| item.signature.is_named), Pairing::if_alone);
    pairing.each_group(|item, _| Some(item.signature.full), Pairing::in_order);
    pairing.each_group(|item, _| Some((item.signature.name, skeleton(item.tokens))), Pairing::if_told_apart);
    pairing.each_group(
        |item, gap| Some((item.signature.name, gap)),
        |pairing, old, new| pairing.by_similarity(old, new, true),
    );
    pairing.each_group(|item, gap| Some((item.signature.name, gap)), Pairing::by_position);
    pairing.each_group(|item, _| Some(item.signature.name), |pairing, old, new| pairing.by_similarity(old, new, false));
    pairing.each_group(|item, gap| Some((item.signature.family?, gap)), Pairing::if_as_many);
    pairing.each_group(
        |item, gap| Some((item.signature.family?, gap)),
        |pairing, old, new| pairing.by_similarity(old, new, true),
    );
    pairing.each_group(|item, _| Some(item.signature.name), Pairing::settle);
    pairing.matches
}

/// The old items that nothing continues.
pub fn unpaired(old_len: usize, matches: &[Match]) -> impl Iterator<Item = usize> + use<> {
    let mut taken = vec![false; old_len];
    for found in matches {
        if let Match::Old(index) = found {
            taken[*index] = true;
        }
    }
    (0..old_len).filter(move |index| !taken[*index])
}

struct Pairing<'a> {
    old: &'a [Item<'a>],
    new: &'a [Item<'a>],
    matches: Vec<Match>,
    taken: Vec<bool>,
    /// How many more pairs there can be.
    open: usize,
}

impl Pairing<'_> {
    fn link(&mut self, old: usize, new: usize) {
        self.taken[old] = true;
        self.matches[new] = Match::Old(old);
        self.open -= 1;
    }

    /// Keeps equal items in their places, where the edit did not come near them.
    fn unchanged_ends(&mut self) {
        let (old, new) = (self.old, self.new);
        let same = |(old_index, new_index): &(usize, usize)| {
            let (old, new) = (old[*old_index].signature, new[*new_index].signature);
            (old.full, old.scope) == (new.full, new.scope)
        };
        (0..self.open).map(|index| (index, index)).take_while(same).for_each(|(old, new)| self.link(old, new));
        let from_end = (1..=self.open).map(|back| (old.len() - back, new.len() - back));
        from_end.take_while(same).for_each(|(old, new)| self.link(old, new));
    }

    /// Groups the unpaired items by `key`, and lets `decide` at each group that has both old and new ones.
    /// An item's gap is the paired item before it: two items in one gap are in the same place.
    fn each_group<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&Item, Option<usize>) -> Option<K>,
        decide: impl Fn(&mut Self, &[usize], &[usize]),
    ) {
        if self.open == 0 {
            return;
        }
        let mut groups: FxHashMap<K, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
        let mut gap = None;
        for (index, item) in self.old.iter().enumerate() {
            if self.taken[index] {
                gap = Some(index);
            } else if let Some(key) = key(item, gap) {
                groups.entry(key).or_default().0.push(index);
            }
        }
        gap = None;
        for (index, item) in self.new.iter().enumerate() {
            if let Match::Old(old) = self.matches[index] {
                gap = Some(old);
            } else if let Some(group) = key(item, gap).and_then(|key| groups.get_mut(&key)) {
                group.1.push(index);
            }
        }
        groups.values().filter(|(_, new)| !new.is_empty()).for_each(|(old, new)| decide(self, old, new));
    }

    fn in_order(&mut self, old: &[usize], new: &[usize]) {
        old.iter().zip(new).for_each(|(old, new)| self.link(*old, *new));
    }

    fn if_as_many(&mut self, old: &[usize], new: &[usize]) {
        if old.len() == new.len() {
            self.in_order(old, new);
        }
    }

    fn if_alone(&mut self, old: &[usize], new: &[usize]) {
        if let ([old], [new]) = (old, new) {
            self.link(*old, *new);
        }
    }

    /// One skeleton pairs two items only if it has a literal that can tell them from others, as `every(5, ...)` has.
    fn if_told_apart(&mut self, old: &[usize], new: &[usize]) {
        let tokens = self.old[old[0]].tokens;
        let is_literal = |(index, token): (usize, &Token)| {
            let is_member = index > 0 && [b".", b":"].iter().any(|dot| tokens[index - 1].hash == of_bytes(*dot));
            token.role == TokenRole::Word && !is_member
        };
        if outside_bodies(tokens).any(is_literal) {
            self.if_alone(old, new);
        }
    }

    fn by_position(&mut self, old: &[usize], new: &[usize]) {
        let is_risky = |item: &Item| item.signature.is_risky;
        if old.iter().any(|index| is_risky(&self.old[*index])) || new.iter().any(|index| is_risky(&self.new[*index])) {
            self.if_alone(old, new);
        } else {
            self.if_as_many(old, new);
        }
    }

    /// Pairs items that are more like each other than like any rival. A weak likeness counts only in the same place.
    fn by_similarity(&mut self, old: &[usize], new: &[usize], same_place: bool) {
        if old.len() * new.len() > MAX_COMPARISONS {
            return;
        }
        let items = old.iter().map(|index| &self.old[*index]).chain(new.iter().map(|index| &self.new[*index]));
        let words = telling_words(items.collect());
        let (old_words, new_words) = words.split_at(old.len());
        let mut scores = Vec::new();
        for (old, old_words) in old.iter().zip(old_words) {
            for (new, new_words) in new.iter().zip(new_words) {
                let shared = old_words.intersection(new_words).count();
                scores.extend((shared > 0).then(|| (2000 * shared / (old_words.len() + new_words.len()), *old, *new)));
            }
        }
        scores.sort_unstable_by(|a, b| b.cmp(a));
        let mut linked: Vec<(usize, usize)> = Vec::new();
        let (mut contested_old, mut contested_new) = (FxHashSet::default(), FxHashSet::default());
        for equals in scores.chunk_by(|a, b| a.0 == b.0) {
            let is_free = |(_, old, new): &&(usize, usize, usize)| {
                !self.taken[*old]
                    && self.matches[*new] == Match::New
                    && !contested_old.contains(old)
                    && !contested_new.contains(new)
            };
            let free: Vec<_> = equals.iter().filter(is_free).copied().collect();
            for &(score, old, new) in &free {
                let crosses = linked.iter().any(|(other_old, other_new)| (old < *other_old) != (new < *other_new));
                if free.iter().filter(|rival| rival.1 == old || rival.2 == new).nth(1).is_some() {
                    contested_old.insert(old);
                    contested_new.insert(new);
                } else if score > 500 || (same_place && !crosses) {
                    self.link(old, new);
                    linked.push((old, new));
                }
            }
        }
    }

    /// What is left under one name. Definitions of one place are the same whichever way they pair.
    fn settle(&mut self, old: &[usize], new: &[usize]) {
        let signature = self.old[old[0]].signature;
        if signature.is_named && (!signature.is_risky || (old.len(), new.len()) == (1, 1)) {
            self.in_order(old, new);
        } else if old.iter().any(|index| self.old[*index].signature.is_risky) {
            for index in new.iter().filter(|index| self.new[**index].signature.is_risky) {
                self.matches[*index] = Match::Ambiguous;
            }
        }
    }
}

/// The names and literals of each item, without those that cannot tell the items apart.
fn telling_words(items: Vec<&Item>) -> Vec<FxHashSet<u64>> {
    let is_word = |token: &&Token| !matches!(token.role, TokenRole::Symbol | TokenRole::Function(_));
    let hashes = |tokens: &mut dyn Iterator<Item = &Token>| {
        tokens.filter(is_word).map(|token| token.spelling).collect::<FxHashSet<_>>()
    };
    let mut words: Vec<_> = items.iter().map(|item| hashes(&mut item.tokens.iter())).collect();
    // What two items share is all that can show their likeness, so then only the call around a function is left out.
    let mut common = match &items[..] {
        [first, _] if first.signature.is_risky && first.signature.family.is_some() => {
            hashes(&mut outside_bodies(first.tokens).map(|(_, token)| token))
        }
        [_, _] => FxHashSet::default(),
        _ => words[0].clone(),
    };
    common.retain(|word| words.iter().all(|set| set.contains(word)));
    words.iter_mut().for_each(|set| set.retain(|word| !common.contains(word)));
    words
}
