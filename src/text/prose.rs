//! Text as words, in any script, for telling when two passages say the same.

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::FxHasher;

use super::{Script, is_unspaced};

/// A run of letters and digits, or one character of a script that has no spaces.
#[derive(Debug, Clone)]
pub struct Word {
    pub range: Range<usize>,
    /// The same in any letter case.
    pub hash: u64,
    /// How much it says, in Latin letters. Digits say nothing, so dates and ids weigh little.
    pub weight: usize,
    /// Only punctuation separates it from the word before, as in a path or an identifier.
    pub is_attached: bool,
}

pub fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::with_capacity(text.len() / 6);
    let mut is_attached = false;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let mut length = first.len_utf8();
        if is_unspaced(first) {
            words.push(Word {
                range: start..start + length,
                hash: first.into(),
                weight: Script::of(first).weight(),
                is_attached: false,
            });
            is_attached = false;
        } else if first.is_alphanumeric() {
            let word = spaced_word(rest, start, is_attached);
            length = word.range.len();
            words.push(word);
            is_attached = true;
        } else if first.is_whitespace() {
            is_attached = false;
        }
        rest = &rest[length..];
    }
    words
}

/// The run of letters and digits that `rest` begins with. `start` is where that is in the whole text.
fn spaced_word(rest: &str, start: usize, is_attached: bool) -> Word {
    let mut hasher = FxHasher::default();
    let mut weight = 0;
    let mut end = start;
    for c in rest.chars() {
        if c.is_ascii_alphanumeric() {
            hasher.write_u32(c.to_ascii_lowercase().into());
            weight += usize::from(c.is_ascii_alphabetic());
        } else if !c.is_ascii() && c.is_alphanumeric() && !is_unspaced(c) {
            hasher.write_u32(c.to_lowercase().next().unwrap_or(c).into());
            let is_wide_latin = c >= '\u{FF00}';
            if c.is_alphabetic() {
                weight += if is_wide_latin {
                    1
                } else {
                    Script::of(c).weight()
                };
            }
        } else {
            break;
        }
        end += c.len_utf8();
    }
    Word {
        range: start..end,
        hash: hasher.finish(),
        weight,
        is_attached,
    }
}

pub fn weight(words: &[Word]) -> usize {
    words.iter().map(|word| word.weight).sum()
}

/// How many words a reader would count: a path is one, and a number none.
pub fn spoken(words: &[Word]) -> usize {
    words
        .iter()
        .enumerate()
        .filter(|(at, word)| word.weight > 0 && (*at == 0 || !word.is_attached))
        .count()
}

/// Equal for the same words in the same order.
pub fn hash(words: &[Word]) -> u64 {
    let mut hasher = FxHasher::default();
    words.iter().for_each(|word| hasher.write_u64(word.hash));
    hasher.finish()
}

/// The bytes from the first word to the last.
pub fn span(words: &[Word]) -> Range<usize> {
    words
        .first()
        .zip(words.last())
        .map_or(0..0, |(first, last)| first.range.start..last.range.end)
}

/// The words of `text`, cut into its [`sentences`](super::sentences). The number of a list's item is
/// no word of its sentence.
pub fn sentences<'a>(text: &'a str, words: &'a [Word]) -> impl Iterator<Item = &'a [Word]> {
    let mut rest = words;
    super::sentences(text).into_iter().filter_map(move |range| {
        let own = rest.split_off(..rest.partition_point(|word| word.range.start < range.end))?;
        match own {
            [] => None,
            [first, others @ ..]
                if first.weight == 0
                    && text[first.range.end..].starts_with(". ")
                    && !others.is_empty() =>
            {
                Some(others)
            }
            _ => Some(own),
        }
    })
}

/// Each line with its offset.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let rest = text.as_bytes().get(start..).filter(|it| !it.is_empty())?;
        end += memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
        Some((start, &text[start..end]))
    })
}

/// Whether it can be part of an id, or of the name of a tool.
pub fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Where `name` stands whole in `text`: `a.rs` is not named by `data.rs`.
pub fn places_of_name(text: &str, name: &str) -> impl Iterator<Item = usize> {
    let places = text.match_indices(name).map(|(at, _)| at);
    places.filter(|at| {
        !text[..*at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
    })
}
