//! Reading through the ways in which a text is coded. Tool results and arguments often hold JSON,
//! and JSON within that. What a command printed has colour codes, URLs and base64 too.

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};

use super::{first_run, is_one_of};

/// JSON in a string in JSON in a string is as far as real logs go.
const DEEPEST: usize = 3;
/// A shorter run of letters is more likely a word than base64.
const SHORTEST_BASE64: usize = 12;

static ALPHABETS: [GeneralPurpose; 2] = [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD];

/// A text as JSON spells it between the quotes.
pub fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Which codings are read through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codings {
    /// JSON's escapes.
    Escapes,
    /// Those, a terminal's colour codes, continued lines, percent escapes, and text in base64.
    All,
}

/// A text with one level of coding undone.
#[derive(Default)]
struct Decoded {
    text: String,
    /// Each decoded piece, in order: its bytes here, and in the source.
    pieces: Vec<(Range<usize>, Range<usize>)>,
}

impl Decoded {
    /// `None` if nothing in the text is coded.
    fn of(source: &str, codings: Codings) -> Option<Decoded> {
        let mut decoded = Decoded::default();
        let mut at = 0;
        let mut candidates = Candidates::new(source, codings);
        while let Some(next) = candidates.next_from(at) {
            at = next;
            let rest = &source[at..];
            let run = base64_run(rest);
            let length = if run > 0 {
                match wrapped_base64(rest) {
                    (Some(text), length) => decoded.push(source, at..at + length, &text),
                    (None, length) => length,
                }
            } else if let Some(length) = colour_code(rest).filter(|_| codings == Codings::All) {
                decoded.push(source, at..at + length, "")
            } else if let Some(length) = continuation(rest).filter(|_| codings == Codings::All) {
                let is_indented = rest[..length].ends_with([' ', '\t']);
                let parts_words = is_indented && !source[..at].ends_with(' ');
                decoded.push(source, at..at + length, if parts_words { " " } else { "" })
            } else if let Some((character, length)) = escape(rest) {
                decoded.push(source, at..at + length, character.encode_utf8(&mut [0; 4]))
            } else {
                1
            };
            at += length;
        }
        let (_, last) = decoded.pieces.last()?;
        decoded.text += &source[last.end..];
        Some(decoded)
    }

    /// Adds the source up to `coded`, and then what that stands for. Returns the length of `coded`.
    fn push(&mut self, source: &str, coded: Range<usize>, meaning: &str) -> usize {
        let done = self.pieces.last().map_or(0, |(_, last)| last.end);
        self.text += &source[done..coded.start];
        let here = self.text.len()..self.text.len() + meaning.len();
        self.text += meaning;
        self.pieces.push((here, coded.clone()));
        coded.len()
    }

    /// A range that begins or ends inside a decoded piece takes in all of that piece.
    fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let last_before = |offset: usize| {
            let count = self.pieces.partition_point(|(here, _)| here.start < offset);
            self.pieces[..count].last()
        };
        let start = match last_before(range.start + 1) {
            Some((here, source)) if range.start < here.end => source.start,
            Some((here, source)) => source.end + range.start - here.end,
            None => range.start,
        };
        let end = match last_before(range.end) {
            Some((here, source)) => source.end + range.end.saturating_sub(here.end),
            None => range.end,
        };
        start..end.max(start)
    }
}

/// The places in a text where something coded may begin.
struct Candidates<'a> {
    bytes: &'a [u8],
    codings: Codings,
    /// Where the next escape is, or else the end. Many runs of base64 may come before it.
    escape: Option<usize>,
}

impl Candidates<'_> {
    fn new(text: &str, codings: Codings) -> Candidates<'_> {
        Candidates {
            bytes: text.as_bytes(),
            codings,
            escape: None,
        }
    }

    fn next_from(&mut self, from: usize) -> Option<usize> {
        let rest = &self.bytes[from..];
        if self.codings == Codings::Escapes {
            return Some(from + memchr::memchr(b'\\', rest)?);
        }
        let search = || from + memchr::memchr3(b'\\', b'%', 0x1B, rest).unwrap_or(rest.len());
        let escape = self.escape.filter(|at| *at >= from).unwrap_or_else(search);
        self.escape = Some(escape);
        let run = first_run(&self.bytes[from..escape], SHORTEST_BASE64, is_base64);
        Some(run.map_or(escape, |at| from + at)).filter(|at| *at < self.bytes.len())
    }
}

fn escape(text: &str) -> Option<(char, usize)> {
    match text.as_bytes().first()? {
        b'\\' => json_escape(text),
        _ => percent_escape(text),
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
pub fn json_escape(text: &str) -> Option<(char, usize)> {
    let decoded = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{C}',
        // Python writes `\'` where a result is logged with `str` instead of as JSON.
        same @ (b'"' | b'\'' | b'\\' | b'/') => char::from(*same),
        _ => {
            let unit = |at: usize| {
                u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
            };
            let decoded = char::decode_utf16([unit(0)?].into_iter().chain(unit(6)))
                .next()?
                .ok()?;
            return Some((decoded, 6 * decoded.len_utf16()));
        }
    };
    Some((decoded, 2))
}

fn percent_escape(text: &str) -> Option<(char, usize)> {
    let mut bytes = Vec::new();
    for at in [0, 3, 6, 9] {
        let digits = text.get(at..at + 3)?.strip_prefix('%')?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        if let Ok(character) = str::from_utf8(&bytes) {
            return Some((character.chars().next()?, at + 3));
        }
    }
    None
}

/// The length of the code that `text` starts with, as a terminal gets it or as a language prints it.
fn colour_code(text: &str) -> Option<usize> {
    let spellings = [
        "\x1B", r"\u001b", r"\u001B", r"\x1b", r"\x1B", r"\033", r"\e",
    ];
    let rest = spellings.iter().find_map(|it| text.strip_prefix(it))?;
    let after = match rest.strip_prefix('[') {
        Some(code) => code
            .trim_start_matches(|c| matches!(c, '0'..='?'))
            .strip_prefix(|c: char| c.is_ascii_alphabetic())?,
        // `tput sgr0` also resets the character set.
        None => rest.strip_prefix("(B")?,
    };
    Some(text.len() - after.len())
}

/// The length of a backslash that ends a line, with the next line's indentation.
fn continuation(text: &str) -> Option<usize> {
    let next = text.strip_prefix("\\\n").or(text.strip_prefix("\\\r\n"))?;
    Some(text.len() - next.trim_start_matches([' ', '\t']).len())
}

/// In either alphabet of base64, without its padding.
pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | is_one_of(byte, b"+/-_")
}

fn base64_run(text: &str) -> usize {
    text.bytes().take_while(|byte| is_base64(*byte)).count()
}

/// The text that the base64 at the start of `source` stands for, if any, and the length of that base64.
fn wrapped_base64(source: &str) -> (Option<String>, usize) {
    /// The widths that tools wrap it at.
    const WIDTHS: [usize; 3] = [60, 64, 76];
    let mut line = 0..base64_run(source);
    if !may_open_text(&source[..SHORTEST_BASE64.min(line.end)]) {
        return (None, line.end);
    }
    let mut full_lines = line.end;
    while WIDTHS.contains(&line.len()) && source[line.end..].starts_with(['\r', '\n']) {
        full_lines = line.end;
        let rest = &source[line.end..];
        let next = source.len() - rest.trim_start_matches(['\r', '\n']).len();
        line = next..next + base64_run(&source[next..]);
    }
    let padded = source.len() - source[line.end..].trim_start_matches('=').len();
    match base64_text(&source[..padded]) {
        // What follows a full line may be the first word of other text.
        None => (base64_text(&source[..full_lines]), full_lines),
        text => (text, padded),
    }
}

/// Most runs of base64's characters are names or images, which their first bytes show.
fn may_open_text(opening: &str) -> bool {
    let mut bytes = [0; SHORTEST_BASE64];
    let mut alphabets = ALPHABETS.iter();
    let Some(length) = alphabets.find_map(|it| it.decode_slice(opening, &mut bytes).ok()) else {
        return false;
    };
    !str::from_utf8(&bytes[..length]).is_err_and(|fault| fault.error_len().is_some())
}

/// The bytes that base64 of either alphabet stands for, whether or not it is wrapped and padded.
pub fn from_base64(coded: &str) -> Option<Vec<u8>> {
    start_of_base64(coded, usize::MAX)
}

/// As [`from_base64`], for at `most` so many of its digits.
pub fn start_of_base64(coded: &str, most: usize) -> Option<Vec<u8>> {
    let bare = coded.trim_ascii_end().trim_end_matches('=').bytes();
    let digits = Vec::from_iter(bare.filter(|byte| !byte.is_ascii_whitespace()).take(most));
    ALPHABETS.iter().find_map(|it| it.decode(&digits).ok())
}

/// What the base64 stands for, if that is text.
pub fn base64_text(coded: &str) -> Option<String> {
    let text = String::from_utf8(from_base64(coded)?).ok()?;
    let is_binary = |c: char| c.is_control() && !"\t\r\n\x1B".contains(c);
    (!text.contains(is_binary)).then_some(text)
}

/// The text with every level of JSON's escapes decoded.
pub fn decoded(text: &str) -> Cow<'_, str> {
    let decode = |text: &str| Decoded::of(text, Codings::Escapes);
    std::iter::successors(decode(text), |outer| decode(&outer.text))
        .take(DEEPEST)
        .last()
        .map_or(Cow::Borrowed(text), |inner| Cow::Owned(inner.text))
}

/// What `find` gives for the text as written and at each level of JSON's escapes, as ranges of
/// `text`. They are in order. Where two overlap, they become one with the value of the first.
pub fn find_through_escapes<T>(
    text: &str,
    find: &mut impl FnMut(&str) -> Vec<(Range<usize>, T)>,
) -> Vec<(Range<usize>, T)> {
    merged(find_through(text, Codings::Escapes, find), |_, _| false)
}

/// What `find` gives for the text as written and at each level of decoding, as ranges of `text`.
pub fn find_through<T>(
    text: &str,
    codings: Codings,
    find: &mut impl FnMut(&str) -> Vec<(Range<usize>, T)>,
) -> Vec<(Range<usize>, T)> {
    let mut found = find(text);
    let mut levels: Vec<Decoded> = Vec::new();
    while levels.len() < DEEPEST
        && let Some(inner) = Decoded::of(levels.last().map_or(text, |it| &it.text), codings)
    {
        let deeper = find(&inner.text);
        levels.push(inner);
        for (range, value) in deeper {
            let outwards = levels.iter().rev();
            found.push((outwards.fold(range, |range, it| it.in_source(range)), value));
        }
    }
    found
}

/// In order, with those that overlap made one. It has the first value that no other `outranks`.
pub fn merged<T>(
    mut found: Vec<(Range<usize>, T)>,
    outranks: impl Fn(&T, &T) -> bool,
) -> Vec<(Range<usize>, T)> {
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(later, other), (earlier, kept)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
            if outranks(other, kept) {
                std::mem::swap(other, kept);
            }
        }
        overlaps
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written<'a>(text: &'a str, wanted: &str) -> Vec<&'a str> {
        let mut find = |text: &str| {
            text.match_indices(wanted)
                .map(|(at, _)| (at..at + wanted.len(), ()))
                .collect()
        };
        find_through_escapes(text, &mut find)
            .into_iter()
            .map(|(range, ())| &text[range])
            .collect()
    }

    #[test]
    fn ranges_point_at_the_text_as_written() {
        assert_eq!(
            written(r#"{"a":"\u90e8\u7f72 \ud83d\ude00!"}"#, "署 😀"),
            [r"\u7f72 \ud83d\ude00"]
        );
        assert_eq!(
            written(r#"say \\\"hi\\\"\\n"#, "\"hi\"\n"),
            [r#"\\\"hi\\\"\\n"#]
        );
        assert_eq!(written(r"C:\\new", r"C:\new"), [r"C:\\new"]);
    }

    #[test]
    fn broken_escapes_are_text() {
        assert_eq!(written(r"\ud83d \u12 \uя \q x\n\", "x\n"), [r"x\n"]);
    }
}
