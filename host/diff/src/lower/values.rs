//! Lowers the targets and the values of definitions.

use std::ops::Range;

use super::uses;
use crate::hash::of_bytes;
use crate::model::{
    Change, Fallback, Field, Form, Id, Key, Place, Root, Slot, Step, Table, Target, Usage, Uses, Value,
};
use crate::names::key;
use crate::scan::Scan;
use crate::syntax::{TokenRole, skeleton};
use crate::tree::{Kind, Node, Suffix};

/// Whether an expression can give several values.
pub fn spreads(node: Node) -> bool {
    node.kind() == Kind::Vararg
        || (node.kind() == Kind::Suffixed && node.children().last().is_some_and(|last| last.kind() == Kind::Arguments))
}

/// Whether a computed key takes a length.
pub fn appends(scan: &Scan, key: &Value) -> bool {
    scan.syntax.tokens[key.tokens.clone()].iter().any(|token| token.hash == of_bytes(b"#"))
}

fn new(form: Form, uses: Uses, place: Place, line: u32, bytes: Range<usize>, tokens: Range<usize>) -> Value {
    let has_reads = match &form {
        Form::Table(table) => table
            .fields
            .iter()
            .any(|field| field.value.has_reads || matches!(field.slot, Slot::Keyed(Step::Computed(_)))),
        _ => !uses.reads.is_empty(),
    };
    Value {
        id: Id::UNSET,
        replaces: None,
        change: Change::New,
        form,
        uses,
        has_reads,
        fallback: None,
        spreads: false,
        place,
        line,
        bytes,
        tokens,
    }
}

/// A value that is not looked into, made of the neighbouring `nodes`.
pub fn plain(scan: &Scan, nodes: &[Node], place: Place) -> Value {
    let (first, last) = (nodes[0], nodes[nodes.len() - 1]);
    let (bytes, tokens) = (first.bytes().start..last.bytes().end, scan.tokens(first).start..scan.tokens(last).end);
    new(Form::Plain, uses::of(scan, nodes), place, first.line(), bytes, tokens)
}

/// The value of what is left of the expression list of `statement`: nothing, one expression, or one and a surplus.
pub fn of_list(scan: &Scan, nodes: &[Node], statement: Node, place: Place, spreads: bool) -> Value {
    let end = statement.bytes().end;
    let value = match nodes {
        [] => new(Form::Plain, Uses::default(), place, statement.line(), end..end, 0..0),
        [node] if !spreads => of(scan, *node, place),
        _ => plain(scan, nodes, place),
    };
    Value { spreads, ..value }
}

pub fn declared_function(scan: &Scan, node: Node, place: Place) -> Value {
    let index = scan.function_nodes.binary_search(&node.index).expect("the scan lists every function");
    let function = &scan.syntax.functions[index];
    let bytes = if node.kind() == Kind::Function { node.bytes() } else { function.bytes.clone() };
    new(Form::Function(index), Uses::default(), place, node.line(), bytes, function.tokens.clone())
}

fn of(scan: &Scan, node: Node, place: Place) -> Value {
    match node.kind() {
        Kind::Function => declared_function(scan, node, place),
        Kind::Operation => with_fallback(scan, node, place).unwrap_or_else(|| plain(scan, &[node], place)),
        _ => table(scan, node, place).unwrap_or_else(|| plain(scan, &[node], place)),
    }
}

/// `X = X or value`, and `anything or {...}`.
fn with_fallback(scan: &Scan, node: Node, place: Place) -> Option<Value> {
    let children: Vec<_> = node.children().collect();
    let (or, is_own) = match &children[..] {
        [first, or, ..]
            if or.is("or") && matches!(first.kind(), Kind::Name | Kind::Suffixed) && scan.place(*first) == place =>
        {
            (1, true)
        }
        [.., or, last] if or.is("or") && constructor(scan, *last).is_some() => (children.len() - 2, false),
        _ => return None,
    };
    let mut value = match &children[or + 1..] {
        [single] => of(scan, *single, place),
        several => plain(scan, several, place),
    };
    if !is_own {
        value.uses = Uses { opaque: true, ..uses::of(scan, &children[..or]) };
        value.has_reads = true;
    }
    let first_token = scan.tokens(node).start;
    let text = skeleton(&scan.syntax.tokens[first_token..value.tokens.start]);
    value.fallback =
        Some(Box::new(Fallback { is_own, text, start: node.bytes().start, first_token, line: node.line() }));
    Some(value)
}

/// The constructor in `{...}` or `setmetatable({...}, metatable)`, and that metatable.
fn constructor<'a>(scan: &Scan, node: Node<'a>) -> Option<(Node<'a>, Option<Node<'a>>)> {
    let (table, metatable) =
        scan.setmetatable(node).map_or((node, None), |(table, metatable)| (table, Some(metatable)));
    (table.kind() == Kind::Table).then_some((table, metatable))
}

fn table(scan: &Scan, node: Node, place: Place) -> Option<Value> {
    let (constructor, metatable) = constructor(scan, node)?;
    let mut fields = Vec::new();
    let mut parts = constructor.parts().peekable();
    while let Some(field) = parts.next() {
        let (slot, value) = match field.field() {
            (Some(suffix), value) => (Slot::Keyed(step(scan, suffix)), of(scan, value, scan.step(place, suffix))),
            (None, value) => {
                let mut item = of(scan, value, place.step(field.index as u64));
                item.spreads = parts.peek().is_none() && spreads(value) && matches!(item.form, Form::Plain);
                (Slot::Item, item)
            }
        };
        let name =
            Some(field.first()).filter(|item| item.kind() == Kind::Table).and_then(|item| scan.record_name(item));
        fields.push(Field { slot, value, was_at: None, name });
    }
    if let Some(metatable) = metatable {
        let value = of(scan, metatable, place.step(of_bytes(b"<metatable>")));
        fields.push(Field { slot: Slot::Metatable, value, was_at: None, name: None });
    }
    fields.shrink_to_fit();
    let form = Form::Table(Box::new(Table { fields, ..Table::default() }));
    Some(new(form, Uses::default(), place, node.line(), node.bytes(), scan.tokens(node)))
}

fn step(scan: &Scan, suffix: Suffix) -> Step {
    let node = suffix.node();
    key(suffix).map_or_else(|| Step::Computed(Box::new(plain(scan, &[node], Place(0)))), Step::Key)
}

pub fn target(scan: &Scan, node: Node) -> Target {
    let (start, suffixes) = node.chain();
    let after_calls = suffixes.iter().rposition(|suffix| matches!(suffix, Suffix::Call(_))).map_or(0, |call| call + 1);
    let cell = |local: u32| Root::Cell(scan.syntax.locals[local as usize].id);
    let mut steps = Vec::new();
    let root = match (start.kind() == Kind::Name && after_calls == 0).then(|| scan.token(start).role) {
        Some(TokenRole::Local(local)) => cell(local),
        Some(TokenRole::Global(environment)) => {
            steps.push(Step::Key(Key::Name(start.text().into())));
            cell(environment)
        }
        _ if after_calls == 0 => Root::Unrecorded,
        _ => {
            let last = suffixes[after_calls - 1].node();
            let mut uses = Uses::default();
            uses::chain(scan, start, &suffixes[..after_calls], Usage::Operand, &mut uses);
            let (bytes, tokens) =
                (start.bytes().start..last.bytes().end, scan.tokens(start).start..scan.tokens(last).end);
            Root::Value(Box::new(new(Form::Plain, uses, Place(0), start.line(), bytes, tokens)))
        }
    };
    steps.extend(suffixes[after_calls..].iter().map(|suffix| step(scan, *suffix)));
    let method_colon = node.children().find(|child| after_calls == 0 && child.is(":")).map(|colon| colon.bytes().start);
    let mut ancestors = vec![scan.path(start, &[])];
    suffixes.iter().for_each(|suffix| ancestors.push(scan.step(ancestors[ancestors.len() - 1], *suffix)));
    let place = ancestors.pop().expect("it has at least the start");
    Target { root, steps, place, ancestors, method_colon, bytes: node.bytes(), tokens: scan.tokens(node) }
}
