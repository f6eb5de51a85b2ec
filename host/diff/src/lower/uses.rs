//! Finds what top-level code reads, calls and assigns to. Function bodies are not looked into.

use crate::model::{Action, Key, Origin, Read, Usage, Uses, Write};
use crate::names::key;
use crate::scan::Scan;
use crate::syntax::{Owner, TokenRole};
use crate::tree::{Kind, Node, Suffix};

pub fn of(scan: &Scan, nodes: &[Node]) -> Uses {
    let mut uses = Uses::default();
    nodes.iter().for_each(|node| expression(scan, *node, Usage::Operand, &mut uses));
    uses
}

fn expression(scan: &Scan, node: Node, usage: Usage, uses: &mut Uses) {
    match node.kind() {
        Kind::Name | Kind::Suffixed => {
            let (start, suffixes) = node.chain();
            chain(scan, start, &suffixes, usage, uses);
        }
        Kind::Function | Kind::Declaration => uses.opaque = true,
        Kind::Operation => {
            let mut is_measured = false;
            for child in node.children() {
                expression(scan, child, if is_measured { Usage::Container } else { usage }, uses);
                is_measured = child.is("#");
            }
        }
        Kind::Field => match node.field() {
            (Some(Suffix::Member(_)), value) => expression(scan, value, usage, uses),
            _ => node.parts().for_each(|part| expression(scan, part, usage, uses)),
        },
        _ => {
            uses.opaque |= node.kind() == Kind::Table;
            node.parts().for_each(|part| expression(scan, part, usage, uses));
        }
    }
}

/// The longest path that a chain starts with, and how many suffixes that takes.
fn path(scan: &Scan, start: Node, suffixes: &[Suffix], usage: Usage) -> Option<(Read, usize)> {
    let cell = |index: u32| Some(&scan.syntax.locals[index as usize]).filter(|local| local.owner == Owner::Module);
    let required = match suffixes.first() {
        Some(Suffix::Call(arguments)) if scan.is_global(start, "require") => arguments.first().plain_string(),
        _ => None,
    };
    let (origin, mut keys, mut taken) = match (required, (start.kind() == Kind::Name).then(|| scan.token(start).role)?)
    {
        (Some(module), _) => (Origin::Module(module.into()), Vec::new(), 1),
        (None, TokenRole::Local(local)) => (Origin::Cell(cell(local)?.id), Vec::new(), 0),
        (None, TokenRole::Global(local)) => (Origin::Cell(cell(local)?.id), vec![Key::Name(start.text().into())], 0),
        _ => return None,
    };
    while let Some(key) =
        suffixes.get(taken).filter(|suffix| !matches!(suffix, Suffix::Method(_))).and_then(|suffix| key(*suffix))
    {
        keys.push(key);
        taken += 1;
    }
    let usage = match suffixes.get(taken) {
        None => usage,
        Some(Suffix::Call(_)) if usage == Usage::Argument => Usage::Maker,
        Some(Suffix::Call(_)) => Usage::Callee,
        Some(Suffix::Method(_)) => Usage::Receiver,
        Some(_) => Usage::Container,
    };
    Some((Read { origin, keys, usage }, taken))
}

pub fn chain(scan: &Scan, start: Node, suffixes: &[Suffix], usage: Usage, uses: &mut Uses) {
    // The one call that a read tells the runtime about, or that is a method of a string literal.
    let (rest, known_call) = match path(scan, start, suffixes, usage) {
        Some((read, taken)) => {
            let known_call = match read.usage {
                Usage::Callee | Usage::Maker => Some(0),
                Usage::Receiver => Some(1),
                _ => None,
            };
            uses.reads.push(read);
            (&suffixes[taken..], known_call)
        }
        None => {
            if start.kind() != Kind::Name {
                expression(scan, start, Usage::Operand, uses);
            }
            (suffixes, (start.first().kind() == Kind::String).then_some(1))
        }
    };
    for (index, suffix) in rest.iter().enumerate() {
        match suffix {
            Suffix::Index(key) => expression(scan, *key, Usage::Operand, uses),
            // It registers nothing, and a metatable's fields are not copied.
            Suffix::Call(arguments) if start.text() == b"setmetatable" => {
                expression(scan, *arguments, Usage::Receiver, uses);
            }
            Suffix::Call(arguments) => {
                uses.opaque |= known_call != Some(index);
                uses.passes_function |= !scan.syntax.functions_in(&scan.tokens(*arguments)).is_empty();
                expression(scan, *arguments, Usage::Argument, uses);
            }
            Suffix::Member(_) | Suffix::Method(_) => {}
        }
    }
}

/// Describes a call statement or a loop.
pub fn action(scan: &Scan, node: Node) -> Action {
    let mut finder =
        Effects { scan, action: Action::default(), only_fills: true, labels: Vec::new(), gotos: Vec::new() };
    finder.statement(node);
    let Effects { mut action, only_fills, labels, gotos, .. } = finder;
    action.escapes |= gotos.iter().any(|name| !labels.contains(name));
    if !only_fills {
        action.fills.clear();
    }
    action
}

struct Effects<'a> {
    scan: &'a Scan,
    action: Action,
    only_fills: bool,
    labels: Vec<&'a [u8]>,
    gotos: Vec<&'a [u8]>,
}

impl<'a> Effects<'a> {
    fn read(&mut self, node: Node) {
        expression(self.scan, node, Usage::Operand, &mut self.action.uses);
    }

    fn statement(&mut self, node: Node<'a>) {
        match node.kind() {
            Kind::Suffixed => {
                self.read(node);
                self.call(node);
            }
            Kind::Local | Kind::Assignment => {
                let (targets, values) = node.sides();
                values.into_iter().for_each(|value| self.read(value));
                targets
                    .into_iter()
                    .filter(|_| node.kind() == Kind::Assignment)
                    .for_each(|target| self.assign(target, node.bytes().start));
            }
            Kind::Declaration if !node.text().starts_with(b"local") => self.assign(node.first(), node.bytes().start),
            Kind::Return => self.action.escapes = true,
            Kind::Jump if node.text().starts_with(b"::") => self.labels.push(node.first().text()),
            Kind::Jump if node.text().starts_with(b"goto") => self.gotos.push(node.first().text()),
            Kind::Jump | Kind::Declaration => {}
            Kind::Block => node.parts().for_each(|inner| self.statement(inner)),
            _ => {
                for part in node.parts() {
                    match part.kind() {
                        Kind::Block | Kind::ElseIf | Kind::Else => self.statement(part),
                        _ => self.read(part),
                    }
                }
            }
        }
    }

    fn fill(&mut self, start: Node, suffixes: &[Suffix]) {
        match path(self.scan, start, suffixes, Usage::Receiver) {
            Some((object, _)) => self.action.fills.push(object),
            None => self.only_fills = false,
        }
    }

    /// `object:method()` and `object.method()` fill the object, and so do the standard ways to change a table.
    fn call(&mut self, node: Node) {
        let (start, suffixes) = node.chain();
        let first_call = suffixes.iter().position(|suffix| matches!(suffix, Suffix::Call(_))).unwrap_or_default();
        let is_standard = self.scan.is_global(start, "table") || start.text() == b"setmetatable";
        match suffixes.get(first_call) {
            Some(Suffix::Call(arguments)) if is_standard => {
                let (object, suffixes) = arguments.first().chain();
                self.fill(object, &suffixes);
            }
            _ if first_call > 0 => self.fill(start, &suffixes[..first_call - 1]),
            _ => self.only_fills = false,
        }
    }

    /// `at` is where the statement starts.
    fn assign(&mut self, target: Node, at: usize) {
        let (start, suffixes) = target.chain();
        let quoted = |name: Node| [b"'", name.text(), b"'"].concat();
        let Some((last, table)) = suffixes.split_last() else {
            if let TokenRole::Local(local) = self.scan.token(start).role {
                let local = &self.scan.syntax.locals[local as usize];
                self.action.assigns.extend((local.owner == Owner::Module).then_some(local.id));
                self.only_fills &= local.owner != Owner::Module;
            } else {
                self.action.writes.push(Write::Entry { at, table: b"_ENV".into(), key: quoted(start) });
                self.only_fills = false;
            }
            return;
        };
        self.fill(start, table);
        chain(self.scan, start, table, Usage::Receiver, &mut self.action.uses);
        let name = last.node();
        if matches!(last, Suffix::Index(_)) {
            self.read(name);
        }
        // The table's text ends at the `.`, `:` or `[` before the last key.
        let opener = target.children().take_while(|child| child.index < name.index).last().unwrap_or(name);
        let bytes = target.bytes().start..opener.bytes().start;
        let key = if matches!(last, Suffix::Index(_)) { name.text().into() } else { quoted(name) };
        let is_declared = target.parent().kind() == Kind::Declaration;
        let is_plain =
            !target.contains(&[Kind::Arguments, Kind::Function, Kind::Table]) && !target.text().contains(&b'\n');
        self.action.writes.push(match (is_declared, is_plain) {
            (true, _) => Write::Entry {
                at,
                table: target.parts().take(suffixes.len()).map(Node::text).collect::<Vec<_>>().join(&b'.'),
                key,
            },
            (_, true) => Write::Entry { at, table: target.text()[..bytes.len()].into(), key },
            _ => Write::Through(bytes),
        });
    }
}
