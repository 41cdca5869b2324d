//! Text as words, in any script, for telling when two passages say the same.

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::FxHasher;

use super::{Script, as_number, is_letter, is_unspaced, places};
use crate::memo::hash_of;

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
    let mut reader = WordReader {
        text,
        words: Vec::with_capacity(text.len() / 5),
        is_attached: false,
    };
    let mut start = 0;
    for gap in places(text, |byte| byte.is_ascii() & !byte.is_ascii_alphanumeric()) {
        reader.read_between_gaps(start..gap);
        reader.is_attached &= !char::from(text.as_bytes()[gap]).is_whitespace();
        start = gap + 1;
    }
    reader.read_between_gaps(start..text.len());
    reader.words
}

struct WordReader<'a> {
    text: &'a str,
    words: Vec<Word>,
    is_attached: bool,
}

impl WordReader<'_> {
    /// Reads text that has no ASCII but letters and digits. Most is one short word.
    #[inline(always)]
    fn read_between_gaps(&mut self, range: Range<usize>) {
        match short_ascii(self.text, &range) {
            Some(measure) => self.add_spaced(range, measure),
            None if range.is_empty() => {}
            None => self.read_characters(range),
        }
    }

    fn read_characters(&mut self, Range { mut start, end }: Range<usize>) {
        let is_in_word = |c: char| (is_letter(c) || c.is_numeric()) && !is_unspaced(c);
        while let Some(first) = self.text[start..end].chars().next() {
            let mut range = start..start + first.len_utf8();
            if is_unspaced(first) {
                self.words.push(Word {
                    range: range.clone(),
                    hash: first.into(),
                    weight: Script::of(first).weight(),
                    is_attached: false,
                });
                self.is_attached = false;
            } else if is_in_word(first) {
                range.end = end - self.text[start..end].trim_start_matches(is_in_word).len();
                let measure = short_ascii(self.text, &range)
                    .unwrap_or_else(|| by_character(&self.text[range.clone()]));
                self.add_spaced(range.clone(), measure);
            } else if first.is_whitespace() {
                self.is_attached = false;
            }
            start = range.end;
        }
    }

    fn add_spaced(&mut self, range: Range<usize>, (hash, weight): (u64, usize)) {
        self.words.push(Word {
            range,
            hash,
            weight,
            is_attached: std::mem::replace(&mut self.is_attached, true),
        });
    }
}

/// The hash and the weight of a word of a few ASCII letters and digits.
#[inline]
fn short_ascii(text: &str, word: &Range<usize>) -> Option<(u64, usize)> {
    const EACH_BYTE: u128 = u128::MAX / 0xFF;
    let bytes = as_number(text.as_bytes(), word.clone())?;
    // Only a letter has this bit, and the one below it makes the letter lower-case.
    let letters = bytes & (0x40 * EACH_BYTE);
    let lower_case = bytes | (letters >> 1);
    let weight = (letters >> 6).wrapping_mul(EACH_BYTE) >> 120;
    (bytes & (0x80 * EACH_BYTE) == 0).then(|| (hash_of(lower_case), weight as usize))
}

/// The hash and the weight of any other run of letters and digits.
fn by_character(word: &str) -> (u64, usize) {
    let lower_case = word.chars().map(|c| c.to_lowercase().next().unwrap_or(c));
    // The Turkish `İ` is ASCII in lower case.
    if !word.is_ascii() && lower_case.clone().all(|c| c.is_ascii()) {
        let ascii = String::from_iter(lower_case.clone());
        if let Some(measure) = short_ascii(&ascii, &(0..ascii.len())) {
            return measure;
        }
    }
    let mut hasher = FxHasher::default();
    lower_case.for_each(|c| hasher.write_u32(c.into()));
    let is_wide_latin = |c: char| c >= '\u{FF00}';
    let weight = |c: char| {
        if is_wide_latin(c) {
            1
        } else {
            Script::of(c).weight()
        }
    };
    let letters = word.chars().filter(|c| is_letter(*c));
    (hasher.finish(), letters.map(weight).sum())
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
        let is_own = |word: &&Word| word.range.start < range.end;
        let own = rest.split_off(..rest.iter().take_while(is_own).count())?;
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A word, the same in another case, and its weight.
    const WORDS: [(&str, &str, usize); 8] = [
        ("a", "A", 1),
        ("zip90", "ZIP90", 3),
        ("2027", "2027", 0),
        ("fifteenletterss", "FifteenLetterSS", 15),
        ("sixteenlettersss", "SixteenLetterSSS", 16),
        ("iade", "İade", 4),
        ("заказ", "Заказ", 5),
        ("café", "CAFÉ", 4),
    ];
    /// What stands between two words, and whether that attaches them.
    const GAPS: [(&str, bool); 6] = [
        (" ", false),
        (", ", false),
        ("\u{A0}", false),
        ("_", true),
        ("’", true),
        ("/.", true),
    ];

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_word_reads_the_same_in_any_case_and_place(
            chosen in prop::collection::vec((0..WORDS.len(), any::<bool>(), 0..GAPS.len()), 0..30),
        ) {
            let mut text = String::new();
            let mut expected = Vec::new();
            let mut is_attached = false;
            for (word, is_lower, gap) in chosen {
                let (lower, other, weight) = WORDS[word];
                let start = text.len();
                text += if is_lower { lower } else { other };
                expected.push((start..text.len(), words(lower)[0].hash, weight, is_attached));
                text += GAPS[gap].0;
                is_attached = GAPS[gap].1;
            }
            let read = words(&text).into_iter().map(|it| (it.range, it.hash, it.weight, it.is_attached));
            prop_assert_eq!(Vec::from_iter(read), expected);
        }
    }

    #[test]
    fn different_words_have_different_hashes() {
        let all = words("a b ab ba a1 aq 1 q 11 部 署");
        let hashes = std::collections::HashSet::<u64>::from_iter(all.iter().map(|it| it.hash));
        assert_eq!(hashes.len(), 11);
    }
}
