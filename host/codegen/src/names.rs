//! Turns users' names and prose into identifiers and comment lines, for any language.

use std::collections::{HashMap, HashSet};

/// Whether C and Lua would read it as one word.
pub fn is_word(name: &str) -> bool {
    name.starts_with(|it: char| !it.is_ascii_digit()) && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

/// The ASCII letters and digits of a name, with one `_` for each run of anything else between them.
pub fn word(name: &str) -> String {
    let parts: Vec<_> = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let word = parts.join("_");
    if is_word(&word) { word } else { format!("n{word}") }
}

/// The lines of a text, without the characters that could end a comment or reorder what an editor shows.
pub fn lines(text: &str) -> Vec<String> {
    let is_unsafe = |it: char| it.is_control() || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.trim().lines().map(|line| line.replace(is_unsafe, " ").trim_end().to_owned()).collect()
}

/// Hands out identifiers that differ from each other and from a language's own.
pub struct Scope {
    is_reserved: fn(&str) -> bool,
    taken: HashSet<String>,
    /// The last number given to each name, so that many alike take linear time.
    numbers: HashMap<String, usize>,
}

impl Scope {
    pub fn new(is_reserved: fn(&str) -> bool) -> Self {
        Self { is_reserved, taken: HashSet::new(), numbers: HashMap::new() }
    }

    /// `wanted` if it is free, or else that with `_` or a number after it.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = if (self.is_reserved)(wanted) { format!("{wanted}_") } else { wanted.to_owned() };
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(wanted.to_owned()).or_insert(1);
            *number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}
