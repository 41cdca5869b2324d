//! Text as overlapping phrases, by which a copied passage is found again.

use std::ops::Range;

use crate::text::escapes::find_through_escapes;
use crate::text::prose::{self, Word};

/// A phrase has at least this many words, and this weight.
const PHRASE_WORDS: usize = 4;
const PHRASE_WEIGHT: usize = 22;
/// Past this many tokens without enough words, the text is data.
const LONGEST_PHRASE: usize = 32;
/// Two texts share a few words by chance, so a passage needs this weight to count by itself.
const LONG_PASSAGE: usize = 56;
/// This weight is enough for half of a sentence. Four fifths of a sentence always count.
const FAIR_PASSAGE: usize = 32;

/// The shortest phrase that starts at each word and the shortest that ends at it, each as a range
/// of words and a hash.
pub fn phrases_in(words: &[Word]) -> Vec<(Range<usize>, u64)> {
    let is_enough = |phrase: &[Word]| {
        prose::weight(phrase) >= PHRASE_WEIGHT && prose::spoken(phrase) >= PHRASE_WORDS
    };
    let mut phrases = Vec::new();
    let mut next = 0;
    for end in 1..=words.len() {
        let first = next.max(end.saturating_sub(LONGEST_PHRASE));
        next = (first..end)
            .find(|start| !is_enough(&words[*start..end]))
            .unwrap_or(end);
        let shortest = next
            .checked_sub(1)
            .filter(|start| next == first && is_enough(&words[*start..end]));
        phrases.extend(
            (first..next)
                .chain(shortest)
                .map(|start| (start..end, prose::hash(&words[start..end]))),
        );
    }
    phrases
}

/// The stretches of a line that are made of phrases with an `origin`, and are too long to be chance.
/// Each comes with the origin of its first phrase.
pub fn copied<T: Copy>(line: &str, origin: impl Fn(u64) -> Option<T>) -> Vec<(Range<usize>, T)> {
    find_through_escapes(line, &mut |text: &str| {
        let words = prose::words(text);
        let mut stretches: Vec<(Range<usize>, T)> = Vec::new();
        for (phrase, hash) in phrases_in(&words) {
            let Some(origin) = origin(hash) else { continue };
            match stretches.last_mut() {
                Some((stretch, _)) if phrase.start <= stretch.end => {
                    stretch.end = stretch.end.max(phrase.end)
                }
                _ => stretches.push((phrase, origin)),
            }
        }
        let sentences: Vec<_> = prose::sentences(text, &words).collect();
        let mut found = Vec::new();
        for (stretch, origin) in stretches {
            let range = prose::span(&words[stretch.clone()]);
            let weight = prose::weight(&words[stretch]);
            let first =
                sentences.partition_point(|sentence| prose::span(sentence).end <= range.start);
            let whole = prose::weight(sentences[first]);
            if weight >= LONG_PASSAGE
                || (weight >= FAIR_PASSAGE && 2 * weight >= whole)
                || 5 * weight >= 4 * whole
            {
                found.push((range, origin));
            }
        }
        found
    })
}
