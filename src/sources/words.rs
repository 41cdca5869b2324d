//! The keys of a program, from its bare text. Parsing is too slow for every file of a repository, so
//! this takes whatever looks like the start of a clause in a string, and some comments and code too.

use super::Language;
use super::keys::{Key, TELLING_LENGTH, key_of};
use super::reading::unescape;
use crate::text::is_unspaced;

/// What a stretch of a program may be.
pub enum Stretch<'a> {
    /// Several words, as a sentence has them.
    Sentence(Key),
    /// Less than that, at the start of a literal or after a hole.
    Opening(Key),
    /// One word with a dot in it, there.
    FileName(&'a str),
}

/// The bytes at which the fixed text of a literal may end, or a clause of it.
const ENDS: [bool; 256] = {
    let mut ends = [false; 256];
    let marks = b"\n\"'`{}\\$%<>";
    let mut index = 0;
    while index < marks.len() {
        ends[marks[index] as usize] = true;
        index += 1;
    }
    ends
};

pub fn stretches(text: &str, language: Language, mut found: impl FnMut(Stretch)) {
    let text = with_letters(text, language);
    let bytes = text.as_bytes();
    let mut start = 0;
    let mut opens = false;
    while start < bytes.len() {
        let length = bytes[start..].iter().position(|byte| ENDS[*byte as usize]);
        let end = length.map_or(bytes.len(), |length| start + length);
        if end - start >= 4 {
            in_run(&text[start..end], opens, &mut found);
        }
        let rest = &bytes[end..];
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_()".contains(byte);
        opens = match rest {
            [b'\n', ..] => opens && text[start..end].trim().is_empty(),
            _ => true,
        };
        start = end
            + match rest {
                [b'\\', next, ..] if next.is_ascii() => 2,
                [b'%' | b'$', after @ ..] => 1 + after.iter().take_while(is_in_name).count(),
                _ => 1,
            };
    }
}

fn in_run(run: &str, opens: bool, found: &mut impl FnMut(Stretch)) {
    let run = run.trim_ascii();
    if run.is_ascii() && !run.contains(' ') && !run.ends_with(':') {
        if opens && run.contains('.') {
            found(Stretch::FileName(run));
        }
        return;
    }
    if !opens && (run.starts_with("//") || run.starts_with("/*")) {
        return;
    }
    let mut rest = run;
    while !rest.is_empty() {
        let (clause, after) = rest.split_at(clause_length(rest));
        let stretch = if is_sentence(clause) {
            key_of(clause).map(Stretch::Sentence)
        } else if opens && rest.len() == run.len() && is_wording(run) {
            key_of(run).map(Stretch::Opening)
        } else {
            None
        };
        if let Some(stretch) = stretch {
            found(stretch);
        }
        rest = after;
    }
}

fn clause_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends_at = |at: &usize| match bytes[*at] {
        b' ' => matches!(bytes[at - 1], b'.' | b'!' | b'?' | b':'),
        0x82 => bytes[..=*at].ends_with("。".as_bytes()),
        _ => false,
    };
    (1..bytes.len())
        .find(ends_at)
        .map_or(bytes.len(), |at| at + 1)
}

/// Code has few words with only a space between them.
fn is_sentence(clause: &str) -> bool {
    let between_words = |three: &&[u8]| {
        three[1] == b' ' && three[0].is_ascii_alphanumeric() && three[2].is_ascii_alphanumeric()
    };
    let gaps = clause.as_bytes().windows(3).filter(between_words);
    clause.len() >= TELLING_LENGTH && (gaps.take(2).count() == 2 || !clause.is_ascii())
}

fn is_wording(run: &str) -> bool {
    !run.starts_with([')', ']', ';']) && !run.ends_with(['(', '[', '='])
}

/// With the letters that a bundler has written as `\u` escapes.
fn with_letters(text: &str, language: Language) -> std::borrow::Cow<'_, str> {
    if !text.contains("\\u") {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find("\\u") {
        let (letter, length) = unescape(&rest[at..], language).unwrap_or((String::new(), 2));
        plain += &rest[..at];
        plain += &letter;
        rest = &rest[rest.ceil_char_boundary(at + length)..];
    }
    (plain + rest).into()
}

/// How many words have only letters, and their share of all. Code, queries and data have few.
pub fn plain_words(text: &str) -> (usize, f32) {
    let is_plain = |word: &&str| {
        let word = word.trim_end_matches(['.', ',', ':', ';', '!', '?']);
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphabetic() || "'’-".contains(c))
            && word.contains(|c: char| c.is_alphabetic() && !c.is_uppercase())
    };
    let words = || {
        text.split_whitespace()
            .filter(|it| it.contains(char::is_alphanumeric))
    };
    let unspaced = text.matches(is_unspaced).count() / 2;
    let plain = words().filter(is_plain).count() + unspaced;
    (
        plain,
        plain as f32 / (words().count() + unspaced).max(1) as f32,
    )
}
