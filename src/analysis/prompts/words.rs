//! Cuts instructions into sentences and words, and compares two sentences.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Stands for a slot in a sentence. It is Unicode's object replacement character.
pub const SLOT: &str = "\u{FFFC}";
/// If more words than this lie between the first difference and the last, they count as one.
const MOST_WORDS_COMPARED: usize = 400;
const ABBREVIATIONS: &[&str] = &[
    "Dr", "Mr", "Mrs", "Ms", "Prof", "St", "Inc", "Ltd", "Co", "Jr", "Sr", "No", "e.g", "i.e",
];

/// The sentences of a text, without the white space round them. A line break always ends one.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    let mut start = 0;
    // 0xE3 is the first byte of the full stop of Chinese and Japanese.
    let stops = memchr::memchr3_iter(b'\n', b'.', 0xE3, text.as_bytes());
    let ends = stops.filter_map(|at| sentence_end(text, at));
    for end in ends.chain([text.len()]) {
        let sentence = text[start..end].trim_start();
        let first = end - sentence.len();
        if !sentence.is_empty() {
            sentences.push(first..first + sentence.trim_end().len());
        }
        start = end;
    }
    sentences
}

fn sentence_end(text: &str, stop: usize) -> Option<usize> {
    let (before, rest) = text.split_at(stop);
    if rest.starts_with('\n') {
        return Some(stop + 1);
    }
    if rest.starts_with('。') {
        return Some(stop + '。'.len_utf8());
    }
    if !rest.starts_with(". ") {
        return None;
    }
    let word = before.rsplit([' ', '\n']).next().unwrap_or_default();
    let is_initial = word.len() == 1 && word.starts_with(char::is_uppercase);
    let before_word = before[..before.len() - word.len()].trim_end_matches(' ');
    let numbers_an_item = (before_word.is_empty() || before_word.ends_with('\n'))
        && word.bytes().all(|byte| byte.is_ascii_digit());
    if is_initial || numbers_an_item || ABBREVIATIONS.contains(&word) || is_day(word, &rest[2..]) {
        return None;
    }
    Some(stop + 1)
}

/// Whether a word before a full stop is the day of a date such as `2. März 2026`.
fn is_day(word: &str, rest: &str) -> bool {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    (1..=2).contains(&word.len())
        && digits(word) == word.len()
        && rest
            .trim_start_matches(char::is_alphabetic)
            .strip_prefix(' ')
            .is_some_and(|year| digits(year) == 4)
}

/// Words, and every other character on its own. A number, time, id or address is one word.
pub fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        tokens.push(token);
        rest = after;
    }
    tokens
}

fn token_length(text: &str) -> usize {
    let mut characters = text.char_indices().peekable();
    let Some((_, mut last)) = characters.next() else {
        return 0;
    };
    if !is_in_word(last) {
        return last.len_utf8();
    }
    while let Some((at, character)) = characters.next() {
        let next = characters.peek().map_or(' ', |(_, next)| *next);
        let goes_on = match character {
            '-' | '_' | '.' | '/' | '@' | '+' | '\'' => is_in_word(next),
            ':' | ',' => last.is_ascii_digit() && next.is_ascii_digit(),
            _ => is_in_word(character),
        };
        if !goes_on {
            return at;
        }
        last = character;
    }
    text.len()
}

/// Chinese and Japanese have no spaces, so each of their characters is a word of its own.
fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() && !matches!(character, '\u{3040}'..='\u{9FFF}')
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(char::is_alphanumeric)
}

/// A stretch of two sentences: tokens that both have, or that differ.
pub struct Stretch<'a> {
    pub old: Vec<&'a str>,
    pub new: Vec<&'a str>,
    pub is_shared: bool,
}

/// The stretches of two sentences, in order. Differences with only spaces between them are one.
pub fn stretches<'a>(old: &'a str, new: &'a str) -> Vec<Stretch<'a>> {
    let (old, new) = (tokens(old), tokens(new));
    let edits = edits(&old, &new);
    let mut stretches: Vec<Stretch> = Vec::new();
    for (index, (is_equal, old_range, new_range)) in edits.iter().cloned().enumerate() {
        let is_inner = index > 0 && index + 1 < edits.len();
        let is_spaces = old[old_range.clone()].iter().all(|token| *token == " ");
        let is_shared = is_equal && !(is_inner && is_spaces);
        match stretches.last_mut() {
            Some(last) if last.is_shared == is_shared => {
                last.old.extend(&old[old_range]);
                last.new.extend(&new[new_range]);
            }
            _ => stretches.push(Stretch {
                old: old[old_range].to_vec(),
                new: new[new_range].to_vec(),
                is_shared,
            }),
        }
    }
    stretches
}

/// Each edit says whether its two ranges are equal.
fn edits(old: &[&str], new: &[&str]) -> Vec<(bool, Range<usize>, Range<usize>)> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let from_the_end = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = from_the_end.take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let mut edits = vec![(true, 0..head, 0..head)];
    if old_end.max(new_end) - head > 2 * MOST_WORDS_COMPARED {
        edits.push((false, head..old_end, head..new_end));
    } else {
        let (mut old_at, mut new_at) = (head, head);
        for edit in capture_diff_slices(Algorithm::Myers, &old[head..old_end], &new[head..new_end])
        {
            let (tag, old_range, new_range) = edit.as_tag_tuple();
            let old_range = old_at..old_at + old_range.len();
            let new_range = new_at..new_at + new_range.len();
            old_at = old_range.end;
            new_at = new_range.end;
            edits.push((tag == DiffTag::Equal, old_range, new_range));
        }
    }
    edits.push((true, old_end..old.len(), new_end..new.len()));
    edits.retain(|(_, old, new)| !old.is_empty() || !new.is_empty());
    edits
}

/// Whether two sentences are one with different values: they share half their words, or open with
/// the same few words or the same label.
pub fn are_alike(stretches: &[Stretch]) -> bool {
    const LONG_OPENING: usize = 4;
    let words = |tokens: &[&str]| tokens.iter().filter(|token| is_word(token)).count();
    let (mut shared, mut old, mut new) = (0, 0, 0);
    for stretch in stretches {
        old += words(&stretch.old);
        new += words(&stretch.new);
        if stretch.is_shared {
            shared += words(&stretch.old);
        }
    }
    let opens_alike = stretches.first().is_some_and(|first| {
        let is_label = first
            .old
            .iter()
            .any(|token| [":", "：", "=", ">"].contains(token));
        first.is_shared && (is_label || words(&first.old) >= LONG_OPENING)
    });
    shared > 0 && (2 * shared >= old.max(new) || opens_alike)
}

/// The places of the items that both lists have in the same order, as few as possible left out.
pub fn in_both(old: &[u64], new: &[u64]) -> Vec<(usize, usize)> {
    // The comparison is slow where much differs, so what only one list has is taken out first.
    let places = |own: &[u64], other: &[u64]| -> (Vec<usize>, Vec<u64>) {
        let other: rustc_hash::FxHashSet<_> = other.iter().collect();
        let items = own.iter().copied().enumerate();
        items.filter(|(_, item)| other.contains(item)).unzip()
    };
    let (old_places, old_items) = places(old, new);
    let (new_places, new_items) = places(new, old);
    capture_diff_slices(Algorithm::Myers, &old_items, &new_items)
        .iter()
        .filter(|edit| edit.tag() == DiffTag::Equal)
        .flat_map(|edit| edit.old_range().zip(edit.new_range()))
        .map(|(old, new)| (old_places[old], new_places[new]))
        .collect()
}
