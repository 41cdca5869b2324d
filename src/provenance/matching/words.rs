//! Text as a row of words. A prompt and its source differ in quotes, escapes, indentation and line
//! wrapping, so only the words are compared.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// A placeholder in a source is a hole: a hash that no word has, made of these two flags. It opens
/// if no word of its own sentence comes before it, and closes if none comes after.
pub const OPENS: u32 = 1;
pub const CLOSES: u32 = 2;
const LEAST_WORD: u32 = 4;
const LONGEST_PLACEHOLDER: usize = 120;

pub fn is_hole(hash: u32) -> bool {
    hash < LEAST_WORD
}

/// Chinese, Japanese and Korean: each character counts as a word.
fn stands_alone(c: char) -> bool {
    c >= '\u{2E80}'
}

/// How much a text says. A character that is a word counts as three letters.
pub fn weight(text: &str) -> usize {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .map(|c| if stands_alone(c) { 3 } else { 1 })
        .sum()
}

/// Calls `found` with each word's hash and place. In a source, placeholders become holes.
pub fn scan(text: &str, is_source: bool, mut found: impl FnMut(u32, Range<usize>)) {
    let mut word = Word::default();
    let mut at = 0;
    let bytes = text.as_bytes();
    while let Some(&byte) = bytes.get(at) {
        // Most of a repository is ASCII words and plain separators, which need no copying or decoding.
        if byte.is_ascii_alphanumeric() {
            let end = at
                + bytes[at..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_alphanumeric())
                    .count();
            if word.letters.is_empty() && bytes.get(end).is_none_or(|next| is_separator(*next)) {
                found(hash(&bytes[at..end]), at..end);
            } else {
                word.add(&text[at..end], at..end);
            }
            at = end;
            continue;
        }
        if is_operator(bytes, at) {
            word.end(&mut found);
            found(hash(&[byte]), at..at + 1);
            at += 1;
            continue;
        }
        if is_separator(byte) {
            word.end(&mut found);
            at += 1;
            continue;
        }
        let rest = &text[at..];
        let c = rest.chars().next().unwrap_or_default();
        let (c, length) = if c == '\\' {
            unescape(rest)
        } else {
            (c, c.len_utf8())
        };
        let range = at..at + length;
        at = range.end;
        if c.is_alphanumeric() && !stands_alone(c) {
            word.add(c.encode_utf8(&mut [0; 4]), range);
            continue;
        }
        // The `f` of `f"…"` is code, not a word.
        if matches!(c, '"' | '\'' | '#')
            && matches!(word.letters.as_str(), "f" | "r" | "u" | "rf" | "fr")
        {
            word.letters.clear();
        }
        word.end(&mut found);
        if c.is_alphanumeric() {
            word.add(c.encode_utf8(&mut [0; 4]), range);
            word.end(&mut found);
        } else if is_source && let Some((length, has_value)) = placeholder(rest) {
            at = range.start + length;
            if has_value {
                found(hole(&text[..range.start], &text[at..]), range.start..at);
            }
        }
    }
    word.end(&mut found);
}

/// Whether a byte that is no letter or digit does nothing but end a word.
fn is_separator(byte: u8) -> bool {
    byte.is_ascii() && !matches!(byte, b'\\' | b'"' | b'\'' | b'#' | b'{' | b'$' | b'%')
}

/// A comparison or a sign, which turns a sentence into its opposite: `a < b`, `by -50`.
fn is_operator(bytes: &[u8], at: usize) -> bool {
    let next = bytes.get(at + 1).copied().unwrap_or_default();
    let compares = matches!(bytes[at], b'<' | b'>') && matches!(next, b' ' | b'=' | b'0'..=b'9');
    let signs = matches!(bytes[at], b'+' | b'-') && next.is_ascii_digit();
    (compares || signs)
        && matches!(bytes[..at], [.., before, b' '] if before.is_ascii_alphanumeric() || !before.is_ascii())
}

fn hash(word: &[u8]) -> u32 {
    (xxh3_64(word) as u32).max(LEAST_WORD)
}

fn hole(before: &str, after: &str) -> u32 {
    const EDGES: [char; 12] = [
        '\r', '\n', '"', '`', '.', '!', '?', '。', '\\', '}', '\'', '{',
    ];
    let (before, after) = (
        before.trim_end_matches([' ', '\t', '-', '*', '#']),
        after.trim_start_matches([' ', ')']),
    );
    let opens = before.is_empty() || before.ends_with(EDGES) || before.ends_with("\\n");
    let closes = after.is_empty() || (after.starts_with(EDGES) && !after.starts_with("'s"));
    u32::from(opens) * OPENS + u32::from(closes) * CLOSES
}

#[derive(Default)]
struct Word {
    letters: String,
    range: Range<usize>,
}

impl Word {
    fn add(&mut self, letters: &str, range: Range<usize>) {
        self.range = if self.letters.is_empty() {
            range
        } else {
            self.range.start..range.end
        };
        self.letters += letters;
    }

    fn end(&mut self, found: &mut impl FnMut(u32, Range<usize>)) {
        if !self.letters.is_empty() {
            found(hash(self.letters.as_bytes()), self.range.clone());
            self.letters.clear();
        }
    }
}

/// The character that a backslash starts in a string literal, and the bytes that spell it.
fn unescape(text: &str) -> (char, usize) {
    let code = || char::from_u32(u32::from_str_radix(text.get(2..6)?, 16).ok()?);
    match text.as_bytes().get(1) {
        Some(b'n' | b'r' | b't' | b'\\') => (' ', 2),
        Some(b'u') => code().map_or((' ', 1), |c| (c, 6)),
        _ => (' ', 1),
    }
}

/// The length of the placeholder that starts `text`, and whether it stands for a value or for logic.
fn placeholder(text: &str) -> Option<(usize, bool)> {
    let bytes = &text.as_bytes()[..text.len().min(LONGEST_PLACEHOLDER)];
    let until = |end: &[u8]| {
        let line = bytes.split(|byte| *byte == b'\n').next()?;
        Some(
            line.windows(end.len())
                .skip(1)
                .position(|window| window == end)?
                + 1
                + end.len(),
        )
    };
    let is_expression = |length: &usize| {
        !bytes[..*length].contains(&b' ') && !matches!(bytes[1], b'"' | b'\'' | b'\\')
    };
    match bytes {
        [b'{', b'%', ..] => Some((until(b"%}")?, false)),
        [b'{', b'#', ..] => Some((until(b"#}")?, false)),
        [b'{', b'{', b'#' | b'/', ..] => Some((until(b"}}")?, false)),
        [b'{', b'{', ..] => Some((until(b"}}")?, true)),
        [b'$' | b'#', b'{', ..] => Some((until(b"}")?, true)),
        [b'{', ..] => Some((until(b"}").filter(is_expression)?, true)),
        [b'%', b'(', ..] => Some((until(b")s")?, true)),
        [b'%', b's' | b'd' | b'v', ..] => Some((2, true)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hashes(text: &str, is_source: bool) -> Vec<u32> {
        let mut hashes = Vec::new();
        scan(text, is_source, |hash, _| hashes.push(hash));
        hashes
    }

    #[test]
    fn the_spelling_of_a_literal_does_not_count() {
        let literal = "(\"Don\\'t go.\\nCaf\\u00e9 \"\n  f\"\\u90e8署{% if x %}\")";
        assert_eq!(hashes(literal, true), hashes("Don't go.\nCafé 部署", false));
    }

    const PIECES: &[&str] = &[
        "{", "}", "{{", "}}", "%", "(", ")s", "\\", "u", "00e9", "é", "部", "$", "#", "\n", "\"",
        "f", " ",
    ];

    proptest::proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn any_text_can_be_scanned(text in crate::text_of(PIECES, 0..14)) {
            let mut end = 0;
            scan(&text, true, |_, range| {
                assert!(range.start >= end && text.get(range.clone()).is_some());
                end = range.end;
            });
        }
    }
}
