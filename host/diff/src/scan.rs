//! One pass over the tree that lists its tokens and functions, and resolves each name to its declaration.

use std::ops::Range;

use crate::hash::{mix, of_bytes};
use crate::model::Id;
use crate::syntax::{Function, Local, Naming, Owner, Syntax, Token, TokenRole};
use crate::tree::{Kind, Node, Suffix, Tree};

pub struct Scan {
    pub syntax: Syntax,
    /// The tokens of each node of the tree.
    spans: Vec<Range<u32>>,
    /// The node of each function.
    pub function_nodes: Vec<usize>,
    /// The locals in scope: the hash of the name, the entry, and how many functions enclose it.
    scope: Vec<(u64, usize, usize)>,
    enclosing: Vec<usize>,
    loops: usize,
}

impl Scan {
    pub fn new(tree: &Tree) -> Self {
        let spans = vec![0..0; tree.len()];
        let mut scan = Self {
            syntax: Syntax::default(),
            spans,
            function_nodes: vec![],
            scope: vec![],
            enclosing: vec![],
            loops: 0,
        };
        let environment = scan.new_local(b"_ENV");
        scan.enter(environment);
        scan.visit(tree.root());
        scan
    }

    pub fn tokens(&self, node: Node) -> Range<usize> {
        self.spans[node.index].start as usize..self.spans[node.index].end as usize
    }

    /// The token of a name.
    pub fn token(&self, name: Node) -> Token {
        self.syntax.tokens[self.tokens(name).start]
    }

    fn here(&self) -> usize {
        self.syntax.tokens.len()
    }

    fn push(&mut self, text: &[u8], role: TokenRole) {
        let hash = of_bytes(text);
        self.syntax.tokens.push(Token { hash, spelling: hash, role });
    }

    fn spanning(&mut self, node: Node, scan: impl FnOnce(&mut Self)) {
        let start = self.here() as u32;
        scan(self);
        self.spans[node.index] = start..self.here() as u32;
    }

    fn scoped(&mut self, scan: impl FnOnce(&mut Self)) {
        let outer = self.scope.len();
        scan(self);
        self.scope.truncate(outer);
    }

    fn visit(&mut self, node: Node) {
        self.spanning(node, |scan| match node.kind() {
            Kind::Symbol if node.is(";") => {}
            Kind::Symbol | Kind::Vararg => scan.push(node.text(), TokenRole::Symbol),
            Kind::Number | Kind::Constant => scan.push(node.text(), TokenRole::Word),
            Kind::String => {
                let hash = node.plain_string().map_or_else(|| of_bytes(node.text()), |inner| mix(1, of_bytes(inner)));
                scan.syntax.tokens.push(Token { hash, spelling: hash, role: TokenRole::Word });
            }
            Kind::Name => scan.use_name(node.text()),
            Kind::Jump | Kind::Attribute => node.children().for_each(|word| scan.push(word.text(), TokenRole::Symbol)),
            Kind::Block if node.parent().kind() != Kind::Repeat => scan.scoped(|scan| scan.children(node)),
            Kind::Do | Kind::If => {
                let (locals, functions) = (scan.syntax.locals.len(), scan.syntax.functions.len());
                scan.children(node);
                let has_functions = scan.syntax.functions.len() > functions;
                for cell in
                    scan.syntax.locals[locals..].iter_mut().filter(|it| it.owner == Owner::Module && !has_functions)
                {
                    cell.released_at.get_or_insert(node.bytes().end);
                }
            }
            Kind::While | Kind::Repeat | Kind::For => {
                scan.loops += 1;
                scan.scoped(|scan| scan.children(node));
                scan.loops -= 1;
            }
            Kind::Local | Kind::ForClause => scan.declarations(node),
            Kind::Declaration => scan.declaration(node),
            Kind::Function => scan.function(node, false),
            Kind::Suffixed => scan.suffixed(node),
            Kind::Arguments | Kind::Table => scan.bracketed(node),
            Kind::Field => match node.field() {
                (Some(Suffix::Member(key)), value) => {
                    scan.spanning(key, |scan| scan.push(key.text(), TokenRole::Word));
                    scan.push(b"=", TokenRole::Symbol);
                    scan.visit(value);
                }
                _ => scan.children(node),
            },
            _ => scan.children(node),
        });
    }

    fn children(&mut self, node: Node) {
        node.children().for_each(|child| self.visit(child));
    }

    /// Optional parentheses and separators are layout, so each list gets the same ones.
    fn bracketed(&mut self, node: Node) {
        let (open, close) = if node.kind() == Kind::Table { (b"{", b"}") } else { (b"(", b")") };
        self.push(open, TokenRole::Symbol);
        for part in node.parts() {
            self.visit(part);
            self.push(b",", TokenRole::Symbol);
        }
        self.push(close, TokenRole::Symbol);
    }

    fn suffixed(&mut self, node: Node) {
        let mut is_member = false;
        for child in node.children() {
            if is_member {
                self.spanning(child, |scan| scan.push(child.text(), TokenRole::Word));
            } else {
                self.visit(child);
            }
            is_member = child.is(".") || child.is(":");
        }
    }

    /// Finds the local that `name` means, and notes that the functions in between capture it.
    fn resolve(&mut self, name: &[u8]) -> Option<u32> {
        let hash = of_bytes(name);
        let &(_, local, depth) = self.scope.iter().rfind(|(candidate, ..)| *candidate == hash)?;
        self.syntax.locals[local].extent.end = self.here() + 1;
        for function in &self.enclosing[depth..] {
            let captures = &mut self.syntax.functions[*function].captures;
            if !captures.contains(&local) {
                captures.push(local);
            }
        }
        Some(local as u32)
    }

    fn use_name(&mut self, name: &[u8]) {
        let role = match self.resolve(name) {
            Some(local) => TokenRole::Local(local),
            None => TokenRole::Global(self.resolve(b"_ENV").unwrap_or_default()),
        };
        self.push(name, role);
    }

    fn new_local(&mut self, name: &[u8]) -> usize {
        let index = self.syntax.locals.len();
        let owner = match self.enclosing.last() {
            Some(function) => {
                self.syntax.functions[*function].locals.push(index);
                Owner::Function
            }
            None if self.loops > 0 => Owner::Loop,
            None => Owner::Module,
        };
        let extent = self.here()..self.here();
        self.syntax.locals.push(Local {
            id: Id::UNSET,
            name: name.into(),
            owner,
            initial: 0..0,
            extent,
            released_at: None,
        });
        index
    }

    /// Makes a local and its token. It is not in scope yet.
    fn declare(&mut self, name: &[u8]) -> usize {
        let local = self.new_local(name);
        self.push(name, TokenRole::Local(local as u32));
        self.syntax.locals[local].extent.end += 1;
        local
    }

    fn declare_node(&mut self, name: Node) -> usize {
        self.spans[name.index] = self.here() as u32..self.here() as u32 + 1;
        self.declare(name.text())
    }

    fn enter(&mut self, local: usize) {
        self.scope.push((of_bytes(&self.syntax.locals[local].name), local, self.enclosing.len()));
    }

    /// A `local`, or the head of a `for`: the names come into scope after the values.
    fn declarations(&mut self, node: Node) {
        let node = node.child(Kind::Assignment).unwrap_or(node);
        let names = node.first();
        let mut declared = Vec::new();
        if node.kind() != Kind::ForClause {
            self.push(b"local", TokenRole::Symbol);
        }
        for name in if names.kind() == Kind::List { names.parts().collect() } else { vec![names] } {
            match name.kind() {
                Kind::Name => declared.push(self.declare_node(name)),
                _ => self.visit(name),
            }
        }
        node.children().filter(|child| child.index > names.index).for_each(|child| self.visit(child));
        let mut values = node.parts().nth(1).filter(|list| list.kind() == Kind::List).into_iter().flat_map(Node::parts);
        for local in declared {
            self.syntax.locals[local].initial = values.next().map_or(0..0, |value| self.tokens(value));
            self.enter(local);
        }
    }

    /// `function a.b()` and `local function a()`. The node's tokens end with those of the function.
    fn declaration(&mut self, node: Node) {
        let name = node.first();
        let local = node.text().starts_with(b"local").then(|| self.declare_node(name));
        match local {
            Some(local) => self.enter(local),
            None => self.visit(name),
        }
        let start = self.here();
        self.function(node, name.children().any(|child| child.is(":")));
        if let Some(local) = local {
            self.syntax.locals[local].initial = start..self.here();
            self.syntax.locals[local].extent.end = self.here();
        }
    }

    fn function(&mut self, node: Node, is_method: bool) {
        let (index, start) = (self.syntax.functions.len(), self.here());
        let parameters = node.child(Kind::Parameters).unwrap_or(node);
        match self.enclosing.last() {
            Some(parent) => self.syntax.functions[*parent].children.push(index),
            None => self.syntax.outermost.push(index),
        }
        self.function_nodes.push(node.index);
        self.syntax.functions.push(Function {
            id: Id::UNSET,
            revision: Id::UNSET,
            label: String::new(),
            line: parameters.line(),
            children: Vec::new(),
            edited: false,
            edited_itself: false,
            is_called_at_once: false,
            captures: Vec::new(),
            locals: Vec::new(),
            tokens: start..start,
            bytes: parameters.bytes().start..node.bytes().end,
            is_method,
            has_parameters: parameters.parts().next().is_some(),
            name: 0,
            naming: Naming::None,
        });
        self.push(b"function", TokenRole::Symbol);
        self.enclosing.push(index);
        self.scoped(|scan| {
            let written = parameters.parts().map(Node::text);
            for name in is_method.then_some(&b"self"[..]).into_iter().chain(written) {
                let local = scan.declare(name);
                scan.enter(local);
            }
            scan.push(b")", TokenRole::Symbol);
            node.child(Kind::Block).into_iter().for_each(|body| scan.visit(body));
        });
        self.enclosing.pop();
        self.push(b"end", TokenRole::Symbol);
        self.syntax.tokens[start].role = TokenRole::Function((self.here() - start) as u32);
        self.syntax.functions[index].tokens.end = self.here();
    }
}
