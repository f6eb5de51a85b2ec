//! Turns the top level of the tree into a flat list of statements.

mod uses;
mod values;

use std::ops::Range;

use crate::hash::mix;
use crate::model::{self, Change, Definition, Guard, Id, Place, Root, Signature, Spelling, Statement, Target, Value};
use crate::names::label;
use crate::scan::Scan;
use crate::syntax::{bodies, full_text};
use crate::tree::{Kind, Node};

pub fn statements(scan: &Scan, root: Node) -> Vec<Statement> {
    let mut lowering = Lowering { scan, statements: Vec::new(), guard: None, scope: 0 };
    lowering.block(root);
    lowering.statements
}

struct Lowering<'a> {
    scan: &'a Scan,
    statements: Vec<Statement>,
    guard: Option<Guard>,
    /// The hash of the conditions around the statement at hand.
    scope: u64,
}

impl Lowering<'_> {
    fn block(&mut self, block: Node) {
        for node in block.parts() {
            match node.kind() {
                // Names are resolved already, so a `do` means nothing more.
                Kind::Do => node.parts().for_each(|body| self.block(body)),
                Kind::If => self.branches(node),
                Kind::Local | Kind::Assignment => self.assignment(node),
                Kind::Declaration => {
                    let is_local = node.text().starts_with(b"local");
                    let targets = vec![values::target(self.scan, node.first())];
                    let value = values::declared_function(self.scan, node, targets[0].place);
                    let spelling = if is_local { Spelling::LocalFunction } else { Spelling::Function };
                    self.define(
                        node,
                        label(node.first().text()),
                        Definition { targets, value, is_fixed: false, appends: false, spelling },
                    );
                }
                Kind::Return => {
                    let (bytes, tokens) = (0..0, 0..0);
                    let target = Target {
                        root: Root::Export,
                        steps: Vec::new(),
                        place: Place::EXPORT,
                        ancestors: Vec::new(),
                        method_colon: None,
                        bytes,
                        tokens,
                    };
                    let results: Vec<_> = node.parts().flat_map(Node::parts).collect();
                    let value = values::of_list(self.scan, &results, node, Place::EXPORT, false);
                    let definition = Definition {
                        targets: vec![target],
                        value,
                        is_fixed: false,
                        appends: false,
                        spelling: Spelling::Return,
                    };
                    self.define(node, "return".to_owned(), definition);
                }
                Kind::Suffixed => self.call(node),
                Kind::Jump => self.push(node, model::Kind::Jump, Signature { name: 1, ..Signature::default() }),
                _ => {
                    let signature = Signature { name: 2, is_risky: true, ..Signature::default() };
                    self.push(node, model::Kind::Loop(uses::action(self.scan, node)), signature);
                }
            }
        }
    }

    fn push(&mut self, node: Node, kind: model::Kind, signature: Signature) {
        let signature = Signature { full: self.scan.text_hash(node), ..signature };
        self.list(node, label(node.text()), self.scan.tokens(node), kind, signature);
    }

    fn list(&mut self, node: Node, label: String, tokens: Range<usize>, kind: model::Kind, signature: Signature) {
        self.statements.push(Statement {
            id: Id::UNSET,
            change: Change::New,
            touched: true,
            was_field: false,
            kind,
            guard: self.guard,
            line: node.line(),
            label,
            bytes: node.bytes(),
            tokens,
            signature: Signature { scope: self.scope, ..signature },
        });
    }

    fn call(&mut self, node: Node) {
        let (callee, name, is_named) = self.scan.call_name(node.parts().last().unwrap_or(node));
        let functions = bodies(&self.scan.syntax.tokens[self.scan.tokens(node)]);
        let family = Some(mix(callee, functions.unwrap_or_default()));
        let (name, is_risky) = (mix(3, name), functions.is_some());
        let signature = Signature {
            name,
            is_named: is_named && is_risky,
            family,
            is_risky,
            registration: self.scan.registration(node),
            ..Signature::default()
        };
        self.push(node, model::Kind::Call(uses::action(self.scan, node)), signature);
    }

    /// Each `elseif` and `else` is guarded by the failure of the condition before it.
    fn branches(&mut self, node: Node) {
        let outer = (self.guard, self.scope);
        for clause in
            std::iter::once(node).chain(node.parts().filter(|part| matches!(part.kind(), Kind::ElseIf | Kind::Else)))
        {
            let body = clause.child(Kind::Block);
            if clause.kind() == Kind::Else {
                body.into_iter().for_each(|body| self.block(body));
                continue;
            }
            let (test, condition, around) = (clause.first(), self.statements.len(), self.scope);
            let value = values::plain(self.scan, &[test], Place(0));
            self.push(test, model::Kind::Condition(value), Signature { name: 4, ..Signature::default() });
            self.statements[condition].label.insert_str(0, "if ");
            let scope = |outcome| mix(mix(around, self.scan.text_hash(test)), u64::from(outcome));
            let [taken, not_taken] = [true, false].map(|outcome| (Some(Guard { condition, outcome }), scope(outcome)));
            (self.guard, self.scope) = taken;
            body.into_iter().for_each(|body| self.block(body));
            (self.guard, self.scope) = not_taken;
        }
        (self.guard, self.scope) = outer;
    }

    /// `a, b = x, y` is one definition for each name (rule 6).
    fn assignment(&mut self, node: Node) {
        let (names, expressions) = node.sides();
        let spelling = if node.kind() == Kind::Local { Spelling::Local } else { Spelling::Assignment };
        let attributes =
            node.child(Kind::Assignment).unwrap_or(node).first().parts().filter(|part| part.kind() == Kind::Attribute);
        let closes = attributes.map(Node::first).any(|attribute| attribute.text() == b"close");
        let spreads = expressions.len() < names.len() && expressions.last().is_some_and(|last| values::spreads(*last));
        let count = if spreads { expressions.len() } else { names.len() };
        for index in 0..count {
            // The last definition takes the names that one call fills, or the values that no name takes.
            let is_last = index + 1 == count;
            let names = if is_last { &names[index..] } else { &names[index..=index] };
            let rest = expressions.get(index..).unwrap_or_default();
            let expressions = if is_last { rest } else { &rest[..rest.len().min(1)] };
            let targets: Vec<_> = names.iter().map(|name| values::target(self.scan, *name)).collect();
            let value = values::of_list(self.scan, expressions, node, targets[0].place, names.len() > 1);
            let is_fixed = closes || names.iter().any(|name| name.text() == b"_ENV");
            let label = names.iter().map(|name| label(name.text())).collect::<Vec<_>>().join(", ");
            self.define(node, label, Definition { targets, value, is_fixed, appends: false, spelling });
            if let Some(statement) = self.statements.last_mut() {
                statement.signature.registration = expressions.first().and_then(|call| self.scan.registration(*call));
            }
        }
    }

    fn define(&mut self, node: Node, label: String, mut definition: Definition) {
        let name =
            definition.targets.iter().fold(u64::from(definition.is_fixed), |name, target| mix(name, target.place.0));
        let Value { tokens, fallback, .. } = &definition.value;
        let tokens = fallback.as_ref().map_or(tokens.start, |fallback| fallback.first_token)..tokens.end;
        let full = mix(name, full_text(&self.scan.syntax.tokens[tokens.clone()]));
        let appends = definition.target_values().any(|value| value.uses.opaque || values::appends(self.scan, value));
        definition.appends = appends;
        let is_risky = appends && bodies(&self.scan.syntax.tokens[tokens.clone()]).is_some();
        let signature = Signature { full, name, is_named: !appends, is_risky, ..Signature::default() };
        self.list(node, label, tokens, model::Kind::Definition(definition), signature);
    }
}
