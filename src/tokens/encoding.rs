//! Exact token counts of plain text.

use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use serde::Deserialize;
use twox_hash::XxHash3_64;

use super::vocabulary::{CL100K, O200K, Vocabulary};
use crate::memo::{Memo, TextMemo};
use crate::model::{Name, Text, hash_of};
use crate::parallel::locked;
use crate::text::{as_number, places};

/// A very long run of one class of character takes fifty times its size in memory to count whole.
/// Cutting such a run can add a token at each cut; no real text has one.
const LONGEST_RUN: usize = 2048;

/// This keeps the table of passages to a megabyte.
const MOST_REMEMBERED: usize = 56_000;

/// Counts of texts, paragraphs, lines and words already seen. A prompt that differs in one line costs
/// one line to count, and most words of a new line have been met before.
static COUNTED: LazyLock<Mutex<Counted>> = LazyLock::new(Mutex::default);

/// Words are kept apart, so that a flood of new lines does not push them out.
#[derive(Default)]
struct Counted {
    passages: TextMemo<u64, i64, MOST_REMEMBERED>,
    words: Memo<u64, i64, { 4 * MOST_REMEMBERED }>,
}

/// What is counted. A stored text has its hash already, so one that was counted before is not read.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Borrowed(&'a str),
    Stored(&'a Text),
}

impl Input<'_> {
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    fn len(self) -> usize {
        match self {
            Input::Borrowed(text) => text.len(),
            Input::Stored(text) => text.len(),
        }
    }
}

impl Counted {
    fn sum(&mut self, input: Input, seed: u64, cost: &impl Fn(&str) -> i64) -> i64 {
        let key = seed
            ^ match input {
                Input::Borrowed(text) => XxHash3_64::oneshot(text.as_bytes()),
                Input::Stored(text) => text.fingerprint(),
            };
        if let Some(known) = self.passages.get(&key, input.len()) {
            return *known;
        }
        let sum = match input {
            Input::Stored(text) if are_independent(text.pieces()) => {
                let piece_cost = |piece| self.sum(Input::Stored(piece), seed, cost);
                text.pieces().iter().map(piece_cost).sum()
            }
            Input::Stored(text) => self.sum_anew(&text.peek(), seed, cost),
            Input::Borrowed(text) => self.sum_anew(text, seed, cost),
        };
        *self.passages.get_or(key, input.len(), || sum)
    }

    fn sum_anew(&mut self, text: &str, seed: u64, cost: &impl Fn(&str) -> i64) -> i64 {
        let mut starts = passage_starts(text).peekable();
        if starts.peek().is_none() {
            return self.sum_of_line(text, seed, cost);
        }
        let passage_cost = |range| self.sum(Input::Borrowed(&text[range]), seed, cost);
        cut(text, starts).map(passage_cost).sum()
    }

    /// Cuts before each space that follows something visible, which no token spans.
    fn sum_of_line(&mut self, line: &str, seed: u64, cost: &impl Fn(&str) -> i64) -> i64 {
        let ends_word = |at: &usize| line[..*at].ends_with(|c: char| !c.is_whitespace());
        let spaces = places(line, |byte| byte == b' ').filter(ends_word);
        let mut sum = 0;
        for word in cut(line, spaces) {
            let key = seed ^ key_of_word(line, word.clone());
            sum += self.words.get_or(key, || cost(&line[word]));
        }
        sum
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
pub enum Encoding {
    #[default]
    #[serde(rename = "o200k_base")]
    O200k,
    #[serde(rename = "cl100k_base")]
    Cl100k,
}

impl Encoding {
    pub fn name(self) -> Name {
        match self {
            Encoding::O200k => arcstr::literal!("o200k_base"),
            Encoding::Cl100k => arcstr::literal!("cl100k_base"),
        }
    }

    pub fn count(self, text: &str) -> i64 {
        self.count_input(Input::Borrowed(text))
    }

    pub(super) fn count_input(self, input: Input) -> i64 {
        self.sum_of_words(input, 0, |word| self.count_word(word))
    }

    /// Adds up the `cost` of each word. Sums are remembered, so each way of costing a word needs a
    /// `method` number of its own.
    pub(super) fn sum_of_words(self, input: Input, method: u64, cost: impl Fn(&str) -> i64) -> i64 {
        let mut counted = locked(&COUNTED);
        counted.sum(input, method ^ self as u64, &cost)
    }

    pub(super) fn count_word(self, word: &str) -> i64 {
        let pieces = cut_in_long_runs(word);
        if pieces.len() <= 1 {
            return self.vocabulary().count(word) as i64;
        }
        let repeats = pieces.chunk_by(|a, b| a == b);
        repeats
            .map(|same| same.len() as i64 * self.count_word(same[0]))
            .sum()
    }

    fn vocabulary(self) -> &'static Vocabulary {
        match self {
            Encoding::O200k => &O200K,
            Encoding::Cl100k => &CL100K,
        }
    }
}

/// Where each later paragraph of a text starts or, if it is one, each later line. Only line breaks
/// that no token can span count, so the pieces' counts add up exactly.
fn passage_starts(text: &str) -> impl Iterator<Item = usize> {
    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    let lines = lines.filter(|at| starts_afresh(&text[*at..]));
    let starts_paragraph = |at: usize| text[..at].ends_with("\n\n");
    let has_paragraphs = lines.clone().any(starts_paragraph);
    lines.filter(move |at| !has_paragraphs || starts_paragraph(*at))
}

/// Whether no token runs from a line break into this text.
fn starts_afresh(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_whitespace() && c != '/')
}

/// Whether there are several, and their counts add up exactly.
fn are_independent(pieces: &[Text]) -> bool {
    let is_cut_cleanly = |pair: &[Text]| pair[0].ends_with('\n') && starts_afresh(&pair[1]);
    pieces.len() > 1 && pieces.windows(2).all(is_cut_cleanly)
}

/// A hash of a word's bytes and length.
fn key_of_word(line: &str, word: Range<usize>) -> u64 {
    match as_number(line.as_bytes(), word.clone()) {
        Some(bytes) => hash_of(bytes | (word.len() as u128) << 120),
        None => XxHash3_64::oneshot(&line.as_bytes()[word]),
    }
}

fn cut(text: &str, cuts: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    cuts.chain([text.len()])
        .map(move |end| std::mem::replace(&mut start, end)..end)
}

fn cut_in_long_runs(text: &str) -> Vec<&str> {
    if text.len() <= LONGEST_RUN {
        return Vec::new();
    }
    let mut pieces = Vec::new();
    let mut piece_start = 0;
    let mut run_start = 0;
    let mut run_class = None;
    for (at, c) in text.char_indices() {
        // ASCII punctuation ends a word, but combining marks do not.
        let class = Some((c.is_whitespace(), c.is_numeric(), c.is_ascii_punctuation()));
        if class != run_class {
            run_start = at;
            run_class = class;
        } else if at - run_start >= LONGEST_RUN {
            pieces.push(&text[piece_start..at]);
            piece_start = at;
            run_start = at;
        }
    }
    pieces.push(&text[piece_start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chinese_is_counted_by_the_real_vocabulary() {
        let text = "部署到生产环境之前必须先获得批准。";
        assert_eq!(
            (Encoding::O200k.count(text), Encoding::Cl100k.count(text)),
            (10, 23)
        );
    }

    const PIECES: &[&str] = &[
        "\n", "\n\n", "\r\n", " ", "  ", "/", ".", "word", "'s", "12", "部署", "#", "\t", "Я",
        "\u{301}", "\u{A0}", "\u{85}", "Ab",
    ];

    proptest::proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn counting_in_pieces_equals_counting_whole(text in crate::text_of(PIECES, 0..30)) {
            for encoding in [Encoding::O200k, Encoding::Cl100k] {
                let whole = encoding.vocabulary().count(&text);
                assert_eq!(encoding.count(&text), whole as i64);
            }
        }

        #[test]
        fn a_text_that_is_stored_in_pieces_counts_as_the_whole(one in crate::text_of(PIECES, 1..9), other in crate::text_of(PIECES, 1..9)) {
            let whole = Text::new(format!("{one}{other}"));
            let stored = crate::model::Store::default().in_pieces(&whole, [one.len()]);
            let cost = |word: &str| Encoding::O200k.count_word(word);
            let sum = Counted::default().sum(Input::Stored(&stored), 0, &cost);
            assert_eq!(sum, O200K.count(&whole) as i64);
        }
    }

    #[test]
    fn megabytes_of_one_character_are_counted() {
        assert_eq!(Encoding::O200k.count(&" ".repeat(2 << 20)), (2 << 20) / 128);
        assert_eq!(Encoding::O200k.count(&"a".repeat(2 << 20)), (2 << 20) / 8);
    }
}
