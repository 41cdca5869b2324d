//! Whether two sentences are one with other values in it, and where they differ.

use std::ops::Range;

use super::diff::{self, DiffTag};
use super::is_unspaced;

/// Stands for a slot in a sentence. It is Unicode's object replacement character.
pub const SLOT: &str = "\u{FFFC}";
/// If more words than this lie between the first difference and the last, they count as one.
const MOST_WORDS_COMPARED: usize = 400;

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

/// In a script without spaces, each character is a word of its own.
fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() && !is_unspaced(character)
}

fn is_word(token: &str) -> bool {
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
        for edit in diff::edits(&old[head..old_end], &new[head..new_end]) {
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
    diff::edits(&old_items, &new_items)
        .iter()
        .filter(|edit| edit.tag() == DiffTag::Equal)
        .flat_map(|edit| edit.old_range().zip(edit.new_range()))
        .map(|(old, new)| (old_places[old], new_places[new]))
        .collect()
}

/// The share of the items of two lists that both have in the same order, from 0 to 1.
pub fn overlap(old: &[u64], new: &[u64]) -> f32 {
    (2 * in_both(old, new).len()) as f32 / (old.len() + new.len()).max(1) as f32
}

/// How many bytes both texts start with, in whole characters.
pub fn shared_start(old: &str, new: &str) -> usize {
    let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b);
    new.floor_char_boundary(same.count())
}

/// As [`shared_start`], at their ends.
pub fn shared_end(old: &str, new: &str) -> usize {
    let backwards = old.chars().rev().zip(new.chars().rev());
    let same = backwards.take_while(|(a, b)| a == b);
    same.map(|(c, _)| c.len_utf8()).sum()
}
