//! Two versions of a Lua module in, a reload plan out. No VM and no files.
//!
//! [`Version::first`] reads a module and [`Version::next`] reads an edit of it. The new version is the plan: each
//! statement, field and function has the [`Id`] of the one it continues and says how it changed. `docs/reload.md`
//! numbers the rules that the comments here refer to.
//!
//! The steps, each a file: `source` cleans the text, `parse` and `tree` parse it, `scan` finds tokens, variables and functions,
//! `lower` makes statements, `compare` marks the changes by way of `pairing`, and `render` writes Lua for the runtime.
#![forbid(unsafe_code)]

mod compare;
mod definers;
mod hash;
mod identity;
mod lower;
mod mask;
mod model;
mod moves;
mod names;
mod pairing;
mod parse;
mod render;
mod scan;
mod source;
mod syntax;
mod tree;
mod version;

pub use definers::Definer;
pub use model::*;
pub use render::Chunk;
pub use source::{MAX_SOURCE_BYTES, Source};
pub use syntax::Function;
pub use version::Version;

/// Why a text cannot be read, or cannot follow the version before it.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("the file is UTF-16: save it as UTF-8")]
    Utf16,
    #[error("the file is precompiled Lua, and only text is loaded")]
    Precompiled,
    #[error("the file is larger than the limit of {} MB", MAX_SOURCE_BYTES >> 20)]
    TooLarge,
    #[error("line {0} is nested too deeply to be compared")]
    TooDeep(u32),
    #[error("line {0} could not be parsed for comparison")]
    Unparsed(u32),
    #[error("the file is empty, as it is while an editor saves it")]
    Empty,
    #[error("the module's `return` is gone, as it is while an editor saves the file; to remove it, restart")]
    ReturnVanished,
}
