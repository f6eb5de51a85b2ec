//! Carries the identity of variables and functions from one version to the next (rules 1, 2 and 4).

use rustc_hash::FxHashMap;

use crate::hash::{mix, of_bytes};
use crate::model::{Id, Signature};
use crate::pairing::{Item, Match, pair, unpaired};
use crate::syntax::{Function, Naming, Owner, Syntax, TokenRole, full_text, skeleton};

/// Hands out the ids of one module.
#[derive(Clone, Copy)]
pub struct Ids(u32);

impl Ids {
    pub const START: Self = Self(Id::ENVIRONMENT.0);

    /// Gives `id` a new value unless it has one.
    pub fn fill(&mut self, id: &mut Id) {
        if *id == Id::UNSET {
            self.0 += 1;
            *id = Id(self.0);
        }
    }
}

pub fn cells(syntax: &Syntax) -> Vec<usize> {
    (1..syntax.locals.len()).filter(|index| syntax.locals[*index].owner == Owner::Module).collect()
}

fn local_items<'a>(syntax: &'a Syntax, locals: &[usize]) -> Vec<Item<'a>> {
    // Cells are compared before they have ids, so a cell's name stands for no more than "some cell".
    let blind = |range: &std::ops::Range<usize>| {
        syntax.tokens[range.clone()].iter().fold(0, |hash, token| match token.role {
            TokenRole::Local(local) if syntax.locals[local as usize].owner == Owner::Module => mix(hash, 0),
            _ => mix(hash, token.spelling),
        })
    };
    let mut counts: FxHashMap<&[u8], usize> = FxHashMap::default();
    locals.iter().for_each(|index| *counts.entry(&syntax.locals[*index].name).or_default() += 1);
    let item = |index: &usize| {
        let local = &syntax.locals[*index];
        let (name, initial) = (of_bytes(&local.name), blind(&local.initial));
        // Locals that share a name are told apart by the code that uses them.
        let full = mix(name, if counts[&*local.name] > 1 { blind(&local.extent) } else { initial });
        let signature = Signature { full, name, is_named: true, family: Some(initial), ..Signature::default() };
        Item { signature, tokens: &syntax.tokens[local.extent.clone()] }
    };
    locals.iter().map(item).collect()
}

/// A local's old name and its new one.
type Rename = (Box<[u8]>, Box<[u8]>);

/// Gives each of `new_locals` the id of the old one that it continues.
pub fn pair_locals(old: &Syntax, old_locals: &[usize], new: &mut Syntax, new_locals: &[usize]) -> Vec<Rename> {
    let (matches, mut renamed) = (pair(&local_items(old, old_locals), &local_items(new, new_locals)), Vec::new());
    for (local, found) in new_locals.iter().zip(matches) {
        if let Match::Old(index) = found {
            let (before, after) = (&old.locals[old_locals[index]], &mut new.locals[*local]);
            after.id = before.id;
            renamed.extend((before.name != after.name).then(|| (before.name.clone(), after.name.clone())));
        }
    }
    renamed
}

pub fn function_item(syntax: &Syntax, index: usize) -> Item<'_> {
    let function = &syntax.functions[index];
    let tokens = &syntax.tokens[function.tokens.clone()];
    let (name, is_named) = (function.name, function.naming != Naming::None);
    let full = mix(name, full_text(tokens));
    // A function that is passed elsewhere, with the same body in the same place, is the same function.
    let family = Some(full_text(tokens));
    Item { signature: Signature { full, name, is_named, family, is_risky: true, ..Signature::default() }, tokens }
}

/// Pairs what is left where one old and one new assigned function alone have some key, and their labels `agree`.
pub fn pair_by_label(
    old: &[&Function],
    new: &[&Function],
    matches: &mut [Match],
    agree: impl Fn(usize, &str, &str) -> bool,
) {
    fn key(function: &Function) -> Option<&str> {
        function.label.rsplit(['.', ':']).next().filter(|_| function.naming == Naming::Assigned)
    }
    let mut groups: FxHashMap<_, (Vec<_>, Vec<_>)> = FxHashMap::default();
    unpaired(old.len(), matches).for_each(|index| groups.entry(key(old[index])).or_default().0.push(index));
    for index in (0..new.len()).filter(|index| matches[*index] == Match::New) {
        groups.entry(key(new[index])).or_default().1.push(index);
    }
    groups.remove(&None);
    for (olds, news) in groups.into_values() {
        if let ([from], [to]) = (&olds[..], &news[..])
            && agree(*from, &old[*from].label, &new[*to].label)
        {
            matches[*to] = Match::Old(*from);
        }
    }
}

/// Pairs functions, and notes the lines of those that cannot be paired safely.
pub struct Functions<'a> {
    pub new: &'a mut Syntax,
    pub ambiguous: Vec<u32>,
}

impl Functions<'_> {
    /// `renamed` are the locals around them that have another name now.
    pub fn pair(&mut self, old: &Syntax, old_functions: &[usize], new_functions: &[usize], renamed: &[Rename]) {
        if old_functions.is_empty() || new_functions.is_empty() {
            return;
        }
        let items = |syntax, functions: &[usize]| {
            functions.iter().map(|index| function_item(syntax, *index)).collect::<Vec<_>>()
        };
        let mut matches = pair(&items(old, old_functions), &items(self.new, new_functions));
        // `function self.f` that becomes `function object.f`, because the local was renamed.
        let before: Vec<_> = old_functions.iter().map(|index| &old.functions[*index]).collect();
        let after: Vec<_> = new_functions.iter().map(|index| &self.new.functions[*index]).collect();
        pair_by_label(&before, &after, &mut matches, |_, old_label, label| {
            let root = |label: &str| label.split_once(['.', ':']).map(|(root, _)| Box::from(root.as_bytes()));
            root(old_label).zip(root(label)).is_some_and(|names| renamed.contains(&names))
        });
        for (function, found) in new_functions.iter().zip(matches) {
            match found {
                Match::Old(index) => self.link(old, old_functions[index], *function),
                Match::Ambiguous => self.ambiguous.push(self.new.functions[*function].line),
                Match::New => {}
            }
        }
    }

    /// Makes the new function continue the old one. The variables around it have been paired.
    pub fn link(&mut self, old: &Syntax, old_index: usize, index: usize) {
        let (before, after) = (&old.functions[old_index], &self.new.functions[index]);
        let same_text =
            full_text(&old.tokens[before.tokens.clone()]) == full_text(&self.new.tokens[after.tokens.clone()]);
        let old_captures = before.captures.iter().map(|local| old.locals[*local].id);
        let same = same_text && old_captures.eq(after.captures.iter().map(|local| self.new.locals[*local].id));
        let own = |syntax: &Syntax, function: &Function| skeleton(&syntax.tokens[function.tokens.clone()][1..]);
        let edited_itself = !same && (same_text || own(old, before) != own(self.new, after));
        let (locals, children) = (after.locals.clone(), after.children.clone());
        let function = &mut self.new.functions[index];
        (function.id, function.edited, function.edited_itself) = (before.id, !same, edited_itself);
        function.revision = if same { before.revision } else { Id::UNSET };
        // Its locals matter only to the functions inside it.
        if children.is_empty() {
            return;
        }
        let renamed = pair_locals(old, &before.locals, self.new, &locals);
        self.pair(old, &before.children, &children, &renamed);
    }
}
