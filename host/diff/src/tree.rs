//! tree-sitter's tree, copied into one array.
//!
//! Chains of operators and of suffixes (`a.b:c()[d]`) become one node each. They can be any length in valid Lua,
//! and without them the tree is only as deep as Lua lets code nest, so the passes over it may recurse.

use std::ops::Range;
use std::sync::LazyLock;

use crate::Error;
use crate::parse::{Parse, language};

/// Above what Lua's own limit of 200 levels can reach.
const MAX_DEPTH: usize = 800;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Block,
    Assignment,
    Local,
    Declaration,
    Do,
    If,
    ElseIf,
    Else,
    While,
    Repeat,
    For,
    ForClause,
    Jump,
    Return,
    List,
    Attribute,
    Function,
    Parameters,
    Suffixed,
    Arguments,
    Parenthesized,
    Table,
    Field,
    Operation,
    Name,
    String,
    Number,
    Constant,
    Vararg,
    /// A keyword, an operator or punctuation.
    Symbol,
    Ignored,
}

fn classify(name: &str, named: bool) -> Kind {
    match name {
        _ if !named => Kind::Symbol,
        "chunk" | "block" => Kind::Block,
        "assignment_statement" => Kind::Assignment,
        "variable_declaration" => Kind::Local,
        "function_declaration" => Kind::Declaration,
        "do_statement" => Kind::Do,
        "if_statement" => Kind::If,
        "elseif_statement" => Kind::ElseIf,
        "else_statement" => Kind::Else,
        "while_statement" => Kind::While,
        "repeat_statement" => Kind::Repeat,
        "for_statement" => Kind::For,
        "for_generic_clause" | "for_numeric_clause" => Kind::ForClause,
        "label_statement" | "goto_statement" | "break_statement" => Kind::Jump,
        "return_statement" => Kind::Return,
        "variable_list" | "expression_list" => Kind::List,
        "attribute" => Kind::Attribute,
        "function_definition" => Kind::Function,
        "parameters" => Kind::Parameters,
        "function_call" | "dot_index_expression" | "bracket_index_expression" | "method_index_expression" => {
            Kind::Suffixed
        }
        "arguments" => Kind::Arguments,
        "parenthesized_expression" => Kind::Parenthesized,
        "table_constructor" => Kind::Table,
        "field" => Kind::Field,
        "binary_expression" | "unary_expression" => Kind::Operation,
        "identifier" => Kind::Name,
        "string" => Kind::String,
        "number" => Kind::Number,
        "nil" | "true" | "false" => Kind::Constant,
        "vararg_expression" => Kind::Vararg,
        _ => Kind::Ignored,
    }
}

static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    let language = language();
    let kind = |id| classify(language.node_kind_for_id(id).unwrap_or_default(), language.node_kind_is_named(id));
    (0..language.node_kind_count() as u16).map(kind).collect()
});

struct Entry {
    kind: Kind,
    bytes: Range<u32>,
    line: u32,
    parent: u32,
    /// The index after its last descendant.
    after: u32,
}

pub struct Tree<'a> {
    text: &'a [u8],
    entries: Vec<Entry>,
}

impl<'a> Tree<'a> {
    pub fn new(text: &'a [u8], parse: &Parse) -> Result<Self, Error> {
        let (parsed, kinds) = (&parse.tree, &*KINDS);
        let faulty = parsed.root_node().has_error();

        let mut entries: Vec<Entry> = Vec::new();
        let mut cursor = parsed.walk();
        // For each of the cursor's ancestors: its entry, and whether that entry is its own.
        let mut open: Vec<(usize, bool)> = Vec::new();
        let mut depth = 0;
        loop {
            let node = cursor.node();
            let line = node.start_position().row as u32 + 1;
            if faulty && (node.is_error() || node.is_missing()) {
                return Err(Error::Unparsed(line));
            }
            let kind = kinds[usize::from(node.kind_id())];
            let parent = open.last().map_or(0, |(entry, _)| *entry);
            let continues_chain = entries.get(parent).is_some_and(|outer| {
                outer.kind == kind
                    && (kind == Kind::Operation || (kind == Kind::Suffixed && entries.len() == parent + 1))
            });
            let is_new = kind != Kind::Ignored && !continues_chain;
            if is_new {
                let (bytes, after) = (node.start_byte() as u32..node.end_byte() as u32, entries.len() as u32 + 1);
                entries.push(Entry { kind, bytes, line, parent: parent as u32, after });
            }
            let is_leaf = matches!(
                kind,
                Kind::Name | Kind::Symbol | Kind::Number | Kind::String | Kind::Constant | Kind::Ignored
            );
            if !is_leaf && cursor.goto_first_child() {
                open.push(if is_new { (entries.len() - 1, true) } else { (parent, false) });
                depth += usize::from(is_new);
                if depth > MAX_DEPTH {
                    return Err(Error::TooDeep(line));
                }
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some((entry, own)) = open.pop() else {
                    return if faulty { Err(Error::Unparsed(line)) } else { Ok(Self { text, entries }) };
                };
                cursor.goto_parent();
                entries[entry].after = entries.len() as u32;
                depth -= usize::from(own);
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    pub fn node(&self, index: usize) -> Node<'_> {
        Node { tree: self, index }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    pub index: usize,
}

/// One step of a suffixed expression.
#[derive(Clone, Copy)]
pub enum Suffix<'a> {
    Member(Node<'a>),
    Method(Node<'a>),
    Index(Node<'a>),
    Call(Node<'a>),
}

impl<'a> Suffix<'a> {
    pub fn node(self) -> Node<'a> {
        let (Self::Member(node) | Self::Method(node) | Self::Index(node) | Self::Call(node)) = self;
        node
    }
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.tree.entries[self.index]
    }

    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn bytes(self) -> Range<usize> {
        self.entry().bytes.start as usize..self.entry().bytes.end as usize
    }

    pub fn text(self) -> &'a [u8] {
        &self.tree.text[self.bytes()]
    }

    pub fn line(self) -> u32 {
        self.entry().line
    }

    pub fn parent(self) -> Self {
        self.tree.node(self.entry().parent as usize)
    }

    pub fn is(self, symbol: &str) -> bool {
        self.kind() == Kind::Symbol && self.text() == symbol.as_bytes()
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone + use<'a> {
        let end = self.entry().after as usize;
        let at = move |index: usize| (index < end).then(|| self.tree.node(index));
        std::iter::successors(at(self.index + 1), move |child| at(child.entry().after as usize))
    }

    /// Its children other than keywords and punctuation.
    pub fn parts(self) -> impl Iterator<Item = Self> + Clone + use<'a> {
        self.children().filter(|child| child.kind() != Kind::Symbol)
    }

    /// Whether a node of one of these kinds is anywhere inside it.
    pub fn contains(self, kinds: &[Kind]) -> bool {
        self.tree.entries[self.index..self.entry().after as usize].iter().any(|entry| kinds.contains(&entry.kind))
    }

    pub fn child(self, kind: Kind) -> Option<Self> {
        self.children().find(|child| child.kind() == kind)
    }

    /// The first part of a node that the grammar gives at least one.
    pub fn first(self) -> Self {
        self.parts().next().unwrap_or(self)
    }

    /// What an expression starts with, and its suffixes. Any other expression is its own start.
    pub fn chain(self) -> (Self, Vec<Suffix<'a>>) {
        if self.kind() != Kind::Suffixed {
            return (self, Vec::new());
        }
        let steps = self.children().zip(self.children().skip(1)).filter(|(_, node)| node.kind() != Kind::Symbol);
        let suffix = |(before, node): (Self, Self)| match before.text() {
            _ if node.kind() == Kind::Arguments => Suffix::Call(node),
            b"." => Suffix::Member(node),
            b":" => Suffix::Method(node),
            _ => Suffix::Index(node),
        };
        (self.first(), steps.map(suffix).collect())
    }

    /// The key and the value of a table's field. The key of `name = value` is a [`Suffix::Member`].
    pub fn field(self) -> (Option<Suffix<'a>>, Self) {
        match self.parts().nth(1) {
            None => (None, self.first()),
            Some(value) if self.text().starts_with(b"[") => (Some(Suffix::Index(self.first())), value),
            Some(value) => (Some(Suffix::Member(self.first())), value),
        }
    }

    /// The targets and the values of an assignment or of a `local`.
    pub fn sides(self) -> (Vec<Self>, Vec<Self>) {
        let mut lists = self.child(Kind::Assignment).unwrap_or(self).parts();
        let mut side =
            || lists.next().into_iter().flat_map(Self::parts).filter(|part| part.kind() != Kind::Attribute).collect();
        (side(), side())
    }

    /// What a string literal holds, if it has no escapes.
    pub fn plain_string(self) -> Option<&'a [u8]> {
        match self.text() {
            [b'"' | b'\'', inner @ .., _] if self.kind() == Kind::String && !inner.contains(&b'\\') => Some(inner),
            _ => None,
        }
    }
}
