//! Writes users' text into C and C++ so that it stays text.

use crate::names::lines;

const C_KEYWORDS: &str = "auto bool break case char const continue default do double else enum extern false float for \
    goto if inline int long register restrict return short signed sizeof static struct switch true typedef union \
    unsigned void volatile while";
const CPP_KEYWORDS: &str = "alignas alignof and and_eq asm bitand bitor catch class co_await co_return co_yield compl \
    concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit export friend mutable \
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public reinterpret_cast requires \
    static_assert static_cast template this thread_local throw try typeid typename using virtual xor xor_eq";
/// What compilers and system headers define.
const MACROS: &str = "BUFSIZ EOF NULL errno far i386 interface linux near small stderr stdin stdout typeof unix";

/// The longest string literal that C99 promises, less a margin.
const MAX_LITERAL: usize = 4000;

fn is_among(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

pub fn is_keyword(name: &str, is_cpp: bool) -> bool {
    is_among(C_KEYWORDS, name) || (is_cpp && is_among(CPP_KEYWORDS, name))
}

/// Whether generated code must not declare it.
pub fn is_reserved(name: &str) -> bool {
    is_keyword(name, true)
        || is_among(MACROS, name)
        || ["mw_", "MW_", "moonwire_plugin_"].iter().any(|start| name.starts_with(start))
        || ["_t", "_MAX", "_MIN"].iter().any(|end| name.ends_with(end))
}

/// A string literal in ASCII, so that the compiler's code page does not matter.
pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text[..text.floor_char_boundary(MAX_LITERAL)].bytes() {
        match byte {
            b'"' | b'\\' => literal.extend(['\\', byte.into()]),
            b'?' if literal.ends_with('?') => literal += "\\?",
            b'\n' => literal += "\\n",
            b' '..=b'~' => literal.push(byte.into()),
            _ => literal += &format!("\\{byte:03o}"),
        }
    }
    literal + "\""
}

pub fn string_or_null(text: &str) -> String {
    if text.is_empty() { "NULL".to_owned() } else { string(text) }
}

pub fn integer(value: i64) -> String {
    if value == i64::MIN { "INT64_MIN".to_owned() } else { value.to_string() }
}

/// A block comment for each line. Unlike `//`, no backslash or trigraph at the end can carry it on to the next.
pub fn comment(out: &mut String, indent: &str, text: &str) {
    for line in lines(text) {
        let mut safe = String::new();
        for character in line.chars() {
            if matches!((safe.chars().next_back(), character), (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')) {
                safe.push(' ');
            }
            safe.push(character);
        }
        put!(out, "{indent}/* {safe} */");
    }
}

/// The names of the bits that are set, for a descriptor.
pub fn bits(flags: u32, prefix: &str, names: &[(u32, &str)]) -> String {
    let set: Vec<_> = names.iter().filter(|(bit, _)| flags & bit != 0).map(|(_, it)| [prefix, it].concat()).collect();
    if set.is_empty() { "0".to_owned() } else { set.join(" | ") }
}

/// `float x`, `void *x`.
pub fn declare(ty: &str, name: &str) -> String {
    [ty, if ty.ends_with('*') { "" } else { " " }, name].concat()
}

pub fn constant(ty: &str) -> String {
    if ty.ends_with('*') { format!("{ty}const") } else { format!("const {ty}") }
}

pub fn pointer(ty: &str) -> String {
    declare(ty, "*")
}
