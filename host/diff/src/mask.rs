//! Hides from the grammar what it reads differently from Lua 5.4: it finds comments inside strings, refuses some
//! escapes and bytes, and takes `global` for a keyword. Every offset and line stays, and text is read from the original.

/// The length of the `[==[ ... ]==]` that `text` starts with, if it starts with one.
fn long_bracket(text: &[u8]) -> Option<usize> {
    let level = text.strip_prefix(b"[")?.iter().take_while(|byte| **byte == b'=').count();
    let inside = text[1 + level..].strip_prefix(b"[")?;
    let close = [b"]", &text[1..=level], b"]"].concat();
    Some(inside.windows(close.len()).position(|window| window == close).map_or(text.len(), |end| end + 2 * close.len()))
}

/// The length of the quoted string that `text` starts with.
fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// Makes comments white space, and each string one in plain quotes with nothing but blanks in it.
pub fn mask(text: &[u8]) -> Vec<u8> {
    let (mut masked, mut at) = (text.to_vec(), 0);
    while at < text.len() {
        let rest = &text[at..];
        let (hidden, is_string) = match rest {
            [b'-', b'-', comment @ ..] => {
                let line = || comment.iter().take_while(|byte| **byte != b'\n').count();
                (2 + long_bracket(comment).unwrap_or_else(line), false)
            }
            [b'"' | b'\'', ..] => (quoted(rest), true),
            [b'[', ..] => (long_bracket(rest).unwrap_or(0), true),
            [0x0B | 0x0C, ..] => (1, false),
            _ => (0, false),
        };
        let span = &mut masked[at..at + hidden];
        span.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        if let ([open, .., close], true) = (span, is_string) {
            (*open, *close) = (b'"', b'"');
        } else if rest.starts_with(b"global") {
            masked[at] = b'G';
        }
        at += hidden.max(1);
    }
    masked
}
