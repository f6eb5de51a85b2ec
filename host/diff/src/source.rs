//! A module's text, whichever way an editor saved it.

use std::sync::Arc;

use crate::Error;

/// The largest module that loads.
pub const MAX_SOURCE_BYTES: usize = 256 << 20;

/// Lua text with no byte order mark and no `#!` line, and with `\n` for each line break.
///
/// It means what the file means: Lua itself reads every kind of line break as `\n`, in strings too.
#[derive(Clone, PartialEq)]
pub struct Source(Arc<[u8]>);

impl Source {
    /// Cleans the bytes of a file. They need not be UTF-8.
    pub fn new(file: &[u8]) -> Result<Self, Error> {
        let mut rest = match file {
            _ if file.len() > MAX_SOURCE_BYTES => return Err(Error::TooLarge),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] | [1..=0x7F, 0, ..] => return Err(Error::Utf16),
            [0x1B, b'L', b'u', b'a', ..] => return Err(Error::Precompiled),
            [0xEF, 0xBB, 0xBF, text @ ..] | text => text,
        };
        let line_end = |text: &[u8]| text.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(text.len());
        if rest.starts_with(b"#") {
            rest = &rest[line_end(rest)..];
        }
        let mut text = Vec::with_capacity(rest.len());
        loop {
            let (line, after) = rest.split_at(line_end(rest));
            text.extend_from_slice(line);
            rest = match after {
                [] => return Ok(Self(text.into())),
                [b'\r', b'\n', next @ ..] | [b'\n', b'\r', next @ ..] | [_, next @ ..] => next,
            };
            text.push(b'\n');
        }
    }

    /// The cleaned text.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}
