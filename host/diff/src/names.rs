//! Names places and functions by what the source says, whichever way it spells them.

use crate::hash::mix;
use crate::model::{Key, Place};
use crate::scan::Scan;
use crate::syntax::{Naming, Owner, TokenRole, full_text};
use crate::tree::{Kind, Node, Suffix, Tree};

/// How many of a record's fields are searched for its name.
const NAMING_FIELDS: usize = 16;

/// The key of a suffix, if it is written out.
pub fn key(suffix: Suffix) -> Option<Key> {
    match suffix {
        Suffix::Member(name) | Suffix::Method(name) => Some(Key::Name(name.text().into())),
        Suffix::Index(index) if index.kind() == Kind::Number => {
            str::from_utf8(index.text()).ok()?.parse().ok().map(Key::Integer)
        }
        Suffix::Index(index) => index.plain_string().map(|name| Key::Name(name.into())),
        Suffix::Call(_) => None,
    }
}

/// The start of a node's first line, for reports.
pub fn label(text: &[u8]) -> String {
    const LONGEST: usize = 48;
    let line = text[..text.len().min(LONGEST)].split(|byte| *byte == b'\n').next().unwrap_or_default();
    String::from_utf8_lossy(line.trim_ascii()).into_owned() + if line.len() < text.len() { "..." } else { "" }
}

impl Scan {
    pub fn text_hash(&self, node: Node) -> u64 {
        full_text(&self.syntax.tokens[self.tokens(node)])
    }

    /// Whether `node` is the global `name`.
    pub fn is_global(&self, node: Node, name: &str) -> bool {
        node.kind() == Kind::Name
            && node.text() == name.as_bytes()
            && matches!(self.token(node).role, TokenRole::Global(_))
    }

    /// The arguments of `setmetatable(a, b)`. The name may be a local copy of the global.
    pub fn setmetatable<'a>(&self, node: Node<'a>) -> Option<(Node<'a>, Node<'a>)> {
        if !node.text().starts_with(b"setmetatable") {
            return None;
        }
        let (callee, suffixes) = node.chain();
        let (b"setmetatable", [Suffix::Call(arguments)]) = (callee.text(), &suffixes[..]) else { return None };
        let [table, metatable] = arguments.parts().collect::<Vec<_>>()[..] else { return None };
        Some((table, metatable))
    }

    pub fn step(&self, place: Place, suffix: Suffix) -> Place {
        let node = suffix.node();
        key(suffix).map_or_else(|| place.step(self.text_hash(node)), |key| place.key(&key))
    }

    /// The place that `start` and `suffixes` lead to.
    pub fn path(&self, start: Node, suffixes: &[Suffix]) -> Place {
        let cell = |index: u32| Some(&self.syntax.locals[index as usize]).filter(|local| local.owner == Owner::Module);
        let origin = match (start.kind() == Kind::Name).then(|| self.token(start).role) {
            Some(TokenRole::Local(local)) => cell(local).map(|local| Place::cell(local.id)),
            Some(TokenRole::Global(local)) => {
                cell(local).map(|local| Place::cell(local.id).key(&Key::Name(start.text().into())))
            }
            _ => None,
        };
        suffixes
            .iter()
            .fold(origin.unwrap_or_else(|| Place(self.text_hash(start))), |place, suffix| self.step(place, *suffix))
    }

    pub fn place(&self, node: Node) -> Place {
        let (start, suffixes) = node.chain();
        self.path(start, &suffixes)
    }

    /// What the call that ends with `arguments` calls, that with the names and strings it passes,
    /// and whether it passes a string: `on("save", ...)` is named, and `table.insert(menu, ...)` is not.
    pub fn call_name(&self, arguments: Node) -> (u64, u64, bool) {
        let (start, suffixes) = arguments.parent().chain();
        let before =
            suffixes.iter().take_while(|suffix| !matches!(suffix, Suffix::Call(node) if node.index == arguments.index));
        let callee = self.path(start, &suffixes[..before.count()]).0;
        let is_path = |node: &Node| node.kind() == Kind::Suffixed && node.child(Kind::Arguments).is_none();
        let telling =
            arguments.parts().filter(|part| matches!(part.kind(), Kind::String | Kind::Name) || is_path(part));
        let name = telling.fold(callee, |name, part| mix(name, self.text_hash(part)));
        (callee, name, arguments.child(Kind::String).is_some())
    }

    /// What tells one record of a list from the others: its first field that is a string, as in `{ text = "save", ... }`.
    pub fn record_name(&self, table: Node) -> Option<u64> {
        let mut values = table.parts().take(NAMING_FIELDS).map(|field| field.field().1);
        values.find(|value| value.kind() == Kind::String).map(|value| self.text_hash(value))
    }

    /// What a call is, by spelling alone: whom it calls, with its strings or else with all the names that it passes.
    pub fn registration(&self, call: Node) -> Option<u64> {
        let arguments =
            call.parts().last().filter(|last| call.kind() == Kind::Suffixed && last.kind() == Kind::Arguments)?;
        let has_string = arguments.child(Kind::String).is_some();
        let telling =
            arguments.parts().filter(|part| part.kind() == if has_string { Kind::String } else { Kind::Name });
        let tokens =
            (self.tokens(call).start..self.tokens(arguments).start).chain(telling.flat_map(|part| self.tokens(part)));
        Some(tokens.fold(0, |hash, token| mix(hash, self.syntax.tokens[token].spelling)))
    }

    /// What the value of `node` is assigned or passed to, how that identifies it, and how reports say it.
    fn destination(&self, node: Node) -> (Place, Naming, String) {
        let parent = node.parent();
        let unnamed = (Place(0), Naming::None, String::new());
        match parent.kind() {
            _ if node.kind() == Kind::Declaration => {
                (self.place(node.first()), Naming::Assigned, label(node.first().text()))
            }
            Kind::Parenthesized | Kind::Operation => self.destination(parent),
            Kind::List if parent.parent().kind() == Kind::Return => (Place::EXPORT, Naming::Assigned, String::new()),
            Kind::List if parent.parent().kind() == Kind::Assignment => {
                let (targets, values) = parent.parent().sides();
                let target =
                    values.iter().position(|value| value.index == node.index).and_then(|index| targets.get(index));
                target.map_or(unnamed, |target| (self.place(*target), Naming::Assigned, label(target.text())))
            }
            Kind::Field => match (self.destination(parent.parent()), parent.field().0) {
                ((table, naming, outer), Some(key)) => {
                    let table = self
                        .record_name(parent.parent())
                        .filter(|_| naming == Naming::None)
                        .map_or(table, |name| table.step(name));
                    let dot = if outer.is_empty() { "" } else { "." };
                    (self.step(table, key), naming, format!("{outer}{dot}{}", label(parent.first().text())))
                }
                ((table, ..), None) => (table.step(0), Naming::None, String::new()),
            },
            Kind::Arguments => match self.setmetatable(parent.parent()) {
                Some((table, _)) if table.index == node.index => self.destination(parent.parent()),
                _ => {
                    let (_, name, is_named) = self.call_name(parent);
                    (Place(name), if is_named { Naming::Passed } else { Naming::None }, String::new())
                }
            },
            _ => unnamed,
        }
    }

    /// Names each function by what it is assigned to. The cells must have their ids.
    pub fn name_functions(&mut self, tree: &Tree) {
        for index in 0..self.function_nodes.len() {
            let node = tree.node(self.function_nodes[index]);
            let (place, naming, label) = self.destination(node);
            let function = &mut self.syntax.functions[index];
            (function.name, function.naming) = (place.0, naming);
            function.is_called_at_once = node.parent().kind() == Kind::Parenthesized && {
                let (start, suffixes) = node.parent().parent().chain();
                start.index == node.parent().index && matches!(suffixes.first(), Some(Suffix::Call(_)))
            };
            function.label = if label.is_empty() { format!("the function at line {}", function.line) } else { label };
        }
    }
}
