//! Runs tree-sitter. After a module's first edit, it parses again only what each further one touches.

use tree_sitter::{InputEdit, Language, Parser, Point};

use crate::mask::mask;

/// tree-sitter's tree, and the text that it saw.
pub struct Parse {
    pub tree: tree_sitter::Tree,
    masked: Vec<u8>,
}

pub fn language() -> Language {
    Language::new(tree_sitter_lua::LANGUAGE)
}

fn point(text: &[u8], offset: usize) -> Point {
    let column = text[..offset].iter().rev().take_while(|byte| **byte != b'\n').count();
    Point { row: text[..offset].iter().filter(|byte| **byte == b'\n').count(), column }
}

impl Parse {
    pub fn new(text: &[u8], earlier: Option<&Self>) -> Self {
        let (mut parser, masked) = (Parser::new(), mask(text));
        parser.set_language(&language()).expect("the grammar matches the tree-sitter library");
        let reusable = earlier.map(|earlier| earlier.edited(&masked));
        Self { tree: parser.parse(&masked, reusable.as_ref()).expect("nothing cancels the parse"), masked }
    }

    /// The tree, told of the one stretch in which `new` differs.
    fn edited(&self, new: &[u8]) -> tree_sitter::Tree {
        let old = &self.masked;
        let start_byte = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let tail =
            old[start_byte..].iter().rev().zip(new[start_byte..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (old_end_byte, new_end_byte) = (old.len() - tail, new.len() - tail);
        let mut tree = self.tree.clone();
        tree.edit(&InputEdit {
            start_byte,
            old_end_byte,
            new_end_byte,
            start_position: point(old, start_byte),
            old_end_position: point(old, old_end_byte),
            new_end_position: point(new, new_end_byte),
        });
        tree
    }
}
