//! Text as words and sentences, in any script, for telling when two passages say the same.

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::FxHasher;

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

/// The weight of a character that is a word by itself.
fn unspaced_weight(c: char) -> Option<usize> {
    match c {
        '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}' => Some(3),
        '\u{3041}'..='\u{30FF}' => Some(2),
        '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' => Some(1),
        _ => None,
    }
}

pub fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::with_capacity(text.len() / 6);
    let mut is_attached = false;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let mut length = first.len_utf8();
        if let Some(weight) = unspaced_weight(first) {
            words.push(Word {
                range: start..start + length,
                hash: first.into(),
                weight,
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
        } else if !c.is_ascii() && c.is_alphanumeric() && unspaced_weight(c).is_none() {
            hasher.write_u32(c.to_lowercase().next().unwrap_or(c).into());
            // A Hangul syllable is two or three letters.
            weight += if matches!(c, '\u{AC00}'..='\u{D7A3}') {
                2
            } else {
                usize::from(c.is_alphabetic())
            };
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

/// The words of `text`, cut into sentences. A line break ends one, unless the line was only wrapped.
pub fn sentences<'a>(text: &'a str, words: &'a [Word]) -> impl Iterator<Item = &'a [Word]> {
    words.chunk_by(|a, b| {
        let between = &text[a.range.end..b.range.start];
        let is_wrapped = || {
            between.matches('\n').count() == 1
                && between.trim_start_matches(',').trim().is_empty()
                && text[b.range.clone()].starts_with(char::is_lowercase)
        };
        let stops = between.contains(['。', '！', '？', '；'])
            || (between.contains(['.', '!', '?']) && !b.is_attached);
        !stops && (!between.contains('\n') || is_wrapped())
    })
}

/// The byte ranges of fenced and inline code, in order.
pub fn code(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut fence = None;
    for (start, line) in lines(text) {
        let is_fence = ["```", "~~~"]
            .iter()
            .any(|marker| line.trim_start().starts_with(marker));
        match fence {
            Some(opened) if is_fence => {
                spans.push(opened..start + line.len());
                fence = None;
            }
            Some(_) => {}
            None if is_fence && line.matches("```").count() < 2 => fence = Some(start),
            None => {
                let ticks: Vec<usize> = line.match_indices('`').map(|(at, _)| start + at).collect();
                let runs: Vec<&[usize]> = ticks.chunk_by(|a, b| a + 1 == *b).collect();
                spans.extend(
                    runs.chunks_exact(2)
                        .map(|pair| pair[0][0]..pair[1][0] + pair[1].len()),
                );
            }
        }
    }
    spans.extend(fence.map(|opened| opened..text.len()));
    spans
}

/// Whether one of the ordered `spans` holds all of `range`.
pub fn is_within(spans: &[Range<usize>], range: &Range<usize>) -> bool {
    spans
        .get(spans.partition_point(|span| span.end < range.end))
        .is_some_and(|span| span.start <= range.start)
}

/// Each line with its offset.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        let start = *end;
        *end += line.len();
        Some((start, line))
    })
}
