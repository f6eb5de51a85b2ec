//! Names places and functions by what the source says, whichever way it spells them.

use crate::hash::mix;
use crate::model::{Key, Place};
use crate::scan::Scan;
use crate::syntax::{Owner, TokenRole, full_text};
use crate::tree::{Kind, Node, Suffix, Tree};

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

    /// What the value of `node` is assigned or passed to, whether that identifies it, and how reports say it.
    fn destination(&self, node: Node) -> (Place, bool, String) {
        let parent = node.parent();
        let unnamed = (Place(0), false, String::new());
        match parent.kind() {
            _ if node.kind() == Kind::Declaration => (self.place(node.first()), true, label(node.first().text())),
            Kind::Parenthesized | Kind::Operation => self.destination(parent),
            Kind::List if parent.parent().kind() == Kind::Return => (Place::EXPORT, true, String::new()),
            Kind::List if parent.parent().kind() == Kind::Assignment => {
                let (targets, values) = parent.parent().sides();
                let target =
                    values.iter().position(|value| value.index == node.index).and_then(|index| targets.get(index));
                target.map_or(unnamed, |target| (self.place(*target), true, label(target.text())))
            }
            Kind::Field => match (self.destination(parent.parent()), parent.field().0) {
                ((table, is_named, outer), Some(key)) => {
                    let dot = if outer.is_empty() { "" } else { "." };
                    (self.step(table, key), is_named, format!("{outer}{dot}{}", label(parent.first().text())))
                }
                ((table, ..), None) => (table.step(0), false, String::new()),
            },
            Kind::Arguments => match self.setmetatable(parent.parent()) {
                Some((table, _)) if table.index == node.index => self.destination(parent.parent()),
                _ => {
                    let (_, name, is_named) = self.call_name(parent);
                    (Place(name), is_named, String::new())
                }
            },
            _ => unnamed,
        }
    }

    /// Names each function by what it is assigned to. The cells must have their ids.
    pub fn name_functions(&mut self, tree: &Tree) {
        for index in 0..self.function_nodes.len() {
            let (place, is_named, label) = self.destination(tree.node(self.function_nodes[index]));
            let function = &mut self.syntax.functions[index];
            (function.name, function.is_named) = (place.0, is_named);
            function.label = if label.is_empty() { format!("the function at line {}", function.line) } else { label };
        }
    }
}
