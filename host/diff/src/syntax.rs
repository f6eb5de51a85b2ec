//! A version's tokens, variables and functions: what pairing needs to remember of its text.

use std::ops::Range;

use crate::hash::mix;
use crate::model::Id;

/// A token, without its layout. Spellings that mean the same have the same hash.
#[derive(Clone, Copy)]
pub struct Token {
    /// What it means: for a cell, which one it is.
    pub hash: u64,
    /// How it is written.
    pub spelling: u64,
    pub role: TokenRole,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TokenRole {
    Symbol,
    /// A member's name or a literal.
    Word,
    /// The name of this entry of [`Syntax::locals`].
    Local(u32),
    /// A global, looked up in the `_ENV` that is this entry of [`Syntax::locals`].
    Global(u32),
    /// Starts a function that is this many tokens long.
    Function(u32),
}

/// The hash of all of `tokens`.
pub fn full_text(tokens: &[Token]) -> u64 {
    tokens.iter().fold(0, |hash, token| mix(hash, token.hash))
}

/// The tokens outside function bodies, and the first token of each function.
pub fn outside_bodies(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token)> {
    let next = |index: &usize| match tokens.get(*index)?.role {
        TokenRole::Function(len) => Some(index + len as usize),
        _ => Some(index + 1),
    };
    std::iter::successors(Some(0), next).filter_map(|index| Some((index, tokens.get(index)?)))
}

/// The hash of `tokens` without the bodies of their functions, which are no change (rule 5).
pub fn skeleton(tokens: &[Token]) -> u64 {
    outside_bodies(tokens).fold(0, |hash, (_, token)| mix(hash, token.hash))
}

/// The hash of the functions in `tokens` alone, or `None` if there are none.
pub fn bodies(tokens: &[Token]) -> Option<u64> {
    let body = |(index, token): (usize, &Token)| match token.role {
        TokenRole::Function(len) => Some(full_text(&tokens[index..index + len as usize])),
        _ => None,
    };
    outside_bodies(tokens).filter_map(body).reduce(mix)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// Declared at the top level, outside loops: one cell for all versions (rule 4).
    Module,
    /// Declared in a top-level loop.
    Loop,
    Function,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// Where it goes does not identify it.
    None,
    /// It is passed beside a string, as in `on("save", f)`.
    Passed,
    /// It is assigned to a variable or a field.
    Assigned,
}

/// A declaration of a local variable or parameter.
pub struct Local {
    pub id: Id,
    pub name: Box<[u8]>,
    pub owner: Owner,
    /// The tokens of its initial value.
    pub initial: Range<usize>,
    /// The tokens from its declaration to its last use.
    pub extent: Range<usize>,
    /// For a cell of a block that has no function in it: the offset after that block's statement.
    pub released_at: Option<usize>,
}

/// A function in the source, at any depth.
pub struct Function {
    /// The same in every version.
    pub id: Id,
    /// The same for as long as its code is.
    pub revision: Id,
    /// What reports call it.
    pub label: String,
    /// Where it starts.
    pub line: u32,
    /// The functions written directly inside it, in source order.
    pub children: Vec<usize>,
    /// Whether it continues a function of an earlier version, with other code.
    pub edited: bool,
    /// Whether that is so outside the functions inside it.
    pub edited_itself: bool,
    /// Whether it is called where it is written, as in `(function() ... end)()`.
    pub is_called_at_once: bool,
    /// The variables of enclosing scopes that it uses, and those it declares: entries of [`Syntax::locals`].
    pub(crate) captures: Vec<usize>,
    pub(crate) locals: Vec<usize>,
    pub(crate) tokens: Range<usize>,
    /// From the `(` of its parameters to its `end`.
    pub(crate) bytes: Range<usize>,
    pub(crate) is_method: bool,
    pub(crate) has_parameters: bool,
    /// What it is assigned or passed to, and how that identifies it.
    pub(crate) name: u64,
    pub(crate) naming: Naming,
}

#[derive(Default)]
pub struct Syntax {
    pub tokens: Vec<Token>,
    /// In source order. The first is the chunk's `_ENV`.
    pub locals: Vec<Local>,
    /// In source order.
    pub functions: Vec<Function>,
    /// The functions that are inside no other.
    pub outermost: Vec<usize>,
}

impl Syntax {
    /// The outermost functions among these tokens.
    pub fn functions_in(&self, tokens: &Range<usize>) -> &[usize] {
        let before = |token| self.outermost.partition_point(|index| self.functions[*index].tokens.start < token);
        &self.outermost[before(tokens.start)..before(tokens.end)]
    }

    /// The loop variables and loop locals declared among these tokens.
    pub fn loop_locals_in(&self, tokens: &Range<usize>) -> Vec<usize> {
        let before = |token| self.locals.partition_point(|local| local.extent.start < token);
        (before(tokens.start)..before(tokens.end)).filter(|index| self.locals[*index].owner == Owner::Loop).collect()
    }

    /// The module's cells that these tokens use, `_ENV` included, without repeats.
    pub fn cells_in(&self, tokens: &Range<usize>) -> Vec<&Local> {
        let used = self.tokens[tokens.clone()].iter().filter_map(|token| match token.role {
            TokenRole::Local(local) | TokenRole::Global(local) => Some(local as usize),
            _ => None,
        });
        let mut cells: Vec<_> = used.filter(|index| self.locals[*index].owner == Owner::Module).collect();
        cells.sort_unstable();
        cells.dedup();
        cells.into_iter().map(|index| &self.locals[index]).collect()
    }

    /// Has each use of a cell stand for the cell and not for its name, once the cells have their ids.
    /// A rename is then no change, and a name that comes to mean another variable is one.
    pub fn bind_tokens(&mut self) {
        for token in &mut self.tokens {
            let (TokenRole::Local(local) | TokenRole::Global(local)) = token.role else { continue };
            let local = &self.locals[local as usize];
            if local.owner == Owner::Module {
                let name = if matches!(token.role, TokenRole::Global(_)) { token.hash } else { 0 };
                token.hash = mix(local.id.0.into(), name);
            }
        }
    }
}
