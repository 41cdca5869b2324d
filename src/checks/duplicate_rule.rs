//! A rule that the system prompt holds twice.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::finding::{kind_of, named, quote};
use super::{Check, CheckReport, CheckStep, Finding, Observer, SharedRow};
use crate::memo::{Memo, TextMemo};
use crate::model::{Area, Basis, Section, hash_of};
use crate::text::{CodeSpans, likeness, prose, sentences_by_line};

pub const CHECK: Check = Check {
    name: "duplicate-rule",
    fires: "the system prompt holds a passage twice, or two sources hold nearly the same",
    rationale: "\
A rule that is kept in two places is paid for twice on every call, and sooner or later only one copy gets
edited. Sentences are compared without case and punctuation, and short ones and code are left out. One that shares four
fifths of its words with a sentence of another source is a copy that has drifted. Where no source is known, or a loop
wrote both, it takes a paragraph or a quarter of the text, since lines of data repeat too. A text that is nearly all
copies from its first call on is padding, and a note.",
    example: "\
prompts/policy.md       Ask the on-call engineer before any refund of more than 100 euros.
skills/refund/SKILL.md  Ask the on-call engineer before any refund of more than 500 euros.",
    observer: || Box::new(DuplicateRules::default()),
};

const LEAST_WORDS: usize = 6;
const LEAST_WEIGHT: usize = 30;
/// Only a sentence of this many words can have drifted and still be the same one.
const DRIFTING: Range<usize> = 8..200;
const LEAST_LIKENESS: f32 = 0.8;
/// Where no source is known, a long document may repeat a sentence on purpose. Such copies count
/// only from this many bytes, or from a quarter of the block.
const PARAGRAPH: usize = 300;

/// The sentences of a text that are long enough to be a rule.
#[derive(Default)]
struct Sentences {
    list: Vec<Sentence>,
    /// The hashes of all their words.
    words: Vec<u64>,
}

struct Sentence {
    range: Range<usize>,
    /// Among [`Sentences::words`].
    words: Range<usize>,
    hash: u64,
}

impl Sentences {
    fn of(text: &str) -> Sentences {
        let (words, code) = (prose::words(text), CodeSpans::of(text));
        let long = prose::sentences(text, &words).filter(|words| {
            prose::spoken(words) >= LEAST_WORDS
                && prose::weight(words) >= LEAST_WEIGHT
                && !code.holds(&prose::span(words))
        });
        let mut sentences = Sentences::default();
        sentences.words.reserve(words.len());
        for words in long {
            let start = sentences.words.len();
            sentences.words.extend(words.iter().map(|word| word.hash));
            sentences.list.push(Sentence {
                range: prose::span(words),
                words: start..sentences.words.len(),
                hash: prose::hash(words),
            });
        }
        sentences
    }

    fn words_of(&self, nth: usize) -> &[u64] {
        &self.words[self.list[nth].words.clone()]
    }
}

/// What two leaves have in common. A place is a leaf and one of its sentences, by index.
struct Overlap {
    /// The first copy that has drifted or, if none has, the first copy.
    places: [(usize, usize); 2],
    drifted: bool,
    /// The length of all the copies.
    bytes: usize,
}

#[derive(Default)]
struct DuplicateRules {
    /// By the fingerprint of the text.
    sentences: TextMemo<u64, Arc<Sentences>, 1024>,
    /// By the texts and files of a system prompt's leaves.
    overlaps: Memo<u64, Vec<Overlap>>,
    /// By the fingerprint of the text.
    repeats: TextMemo<u64, Option<Range<usize>>>,
}

impl Observer for DuplicateRules {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        const SYSTEM: SharedRow = SharedRow::Area(Area::System);
        let sent: Vec<_> = step.new_sent().filter(|(row, _)| *row == SYSTEM).collect();
        for (_, leaf) in &sent {
            let text = &leaf.text;
            if let Some(range) = self.repeats.for_text(text, || repeat_within(text)) {
                report.add_in(step, SYSTEM, kind_of(leaf), || describe_repeat(leaf, range));
            }
        }
        if sent.len() < 2 {
            return;
        }
        let mut leaves = Vec::new();
        let mut texts = Vec::new();
        for (_, leaf) in sent {
            let text = self
                .sentences
                .for_text(&leaf.text, || Sentences::of(&leaf.text).into());
            if !text.list.is_empty() {
                leaves.push(leaf);
                texts.push(text.clone());
            }
        }
        // Within one block of no known source, only exact copies are reported, and most have none.
        let needs_copy = leaves
            .iter()
            .all(|leaf| leaf.same_part(leaves[0]) && file_of(leaf).is_none());
        let key = leaves.iter().fold(u64::from(needs_copy), |key, leaf| {
            hash_of((key, &leaf.text, file_of(leaf)))
        });
        let find = || {
            if needs_copy && !has_copy(&texts) {
                return Vec::new();
            }
            overlaps(&leaves, &texts)
        };
        for overlap in self.overlaps.get_or(key, find) {
            let [(first, first_range), (copy, range)] = overlap
                .places
                .map(|(at, nth)| (leaves[at], texts[at].list[nth].range.clone()));
            let sources = [
                first.source_at(first_range.start),
                copy.source_at(range.start),
            ];
            let is_from_a_loop = sources[0].line().is_some() && sources[0] == sources[1];
            if is_from_a_loop || file_of(first).or(file_of(copy)).is_none() {
                let smaller = first.block().len().min(copy.block().len());
                let is_parallel = overlap.drifted && first.same_part(copy);
                if is_parallel || overlap.bytes < PARAGRAPH.min(smaller / 4) {
                    continue;
                }
            }
            report.add_in(step, SYSTEM, (kind_of(first), kind_of(copy)), || {
                let text = quote(&copy.text, range.clone());
                let what = if overlap.drifted {
                    format!(
                        "{} has {text}, but {} has {}",
                        named(copy),
                        named(first),
                        quote(&first.text, first_range)
                    )
                } else {
                    format!("{} repeats {text} from {}", named(copy), named(first))
                };
                Finding::at(copy, range, advised(&what, copy, overlap.bytes))
            });
        }
    }
}

/// The longest run of sentences that a text has had before, if that is too long to be meant.
fn repeat_within(text: &str) -> Option<Range<usize>> {
    // Most texts have no two equal pieces, which is much quicker to see.
    let pieces = sentences_by_line(text);
    let mut seen = FxHashSet::with_capacity_and_hasher(pieces.len(), Default::default());
    let pieces = pieces
        .into_iter()
        .map(|range| text[range].trim_start_matches(|c: char| !c.is_alphabetic()));
    pieces
        .filter(|piece| piece.len() >= LEAST_WEIGHT)
        .find(|piece| !seen.insert(*piece))?;

    let mut seen = FxHashSet::default();
    let marked: Vec<_> = Sentences::of(text)
        .list
        .into_iter()
        .map(|sentence| (!seen.insert(sentence.hash), sentence.range))
        .collect();
    let bytes =
        |run: &[(bool, Range<usize>)]| run.iter().map(|(_, range)| range.len()).sum::<usize>();
    let runs = marked.chunk_by(|a, b| a.0 == b.0).filter(|run| run[0].0);
    let run = runs.max_by_key(|run| bytes(run))?;
    let range = run[0].1.start..run[run.len() - 1].1.end;
    // Rows of a table or examples can share a sentence, but they have much else between them.
    let is_solid = 2 * bytes(run) >= range.len();
    (is_solid && bytes(run) >= PARAGRAPH.min(text.len() / 4)).then_some(range)
}

fn describe_repeat(leaf: &Section, range: &Range<usize>) -> Finding {
    let what = format!(
        "{} repeats its own {}",
        named(leaf),
        quote(&leaf.text, range.clone())
    );
    let message = advised(&what, leaf, range.len()) + ", and build the prompt anew for each call";
    // A prompt that grows by mistake is first seen with two copies.
    let is_padding = 4 * range.len() > 3 * leaf.text.len();
    Finding::at(leaf, range.clone(), message).note_if(is_padding)
}

/// `what`, with the cost of so many repeated bytes of the leaf and what to do.
fn advised(what: &str, leaf: &Section, bytes: usize) -> String {
    let wasted = (leaf.tokens() as f64 * bytes as f64 / leaf.text.len() as f64).ceil();
    format!("{what}, which wastes about {wasted} tokens a turn; keep one copy")
}

/// Where a leaf is known to come from, without the line. An agent's own text is nobody's to edit.
fn file_of(leaf: &Section) -> Option<&str> {
    let is_agents = leaf.part.as_ref().is_some_and(|it| it.injected.is_some());
    let unnamed = (!is_agents).then_some("");
    let path = leaf.source.value.path().or(unnamed);
    path.filter(|_| leaf.source.basis != Basis::Inferred)
}

/// Whether some sentence is there twice.
fn has_copy(texts: &[Arc<Sentences>]) -> bool {
    let count = texts.iter().map(|text| text.list.len()).sum();
    let mut seen = FxHashSet::with_capacity_and_hasher(count, Default::default());
    let mut sentences = texts.iter().flat_map(|text| &text.list);
    sentences.any(|sentence| !seen.insert(sentence.hash))
}

fn overlaps(leaves: &[&Arc<Section>], texts: &[Arc<Sentences>]) -> Vec<Overlap> {
    let mut exact: FxHashMap<u64, (usize, usize)> = FxHashMap::default();
    let mut by_words: FxHashMap<u64, (usize, usize)> = FxHashMap::default();
    by_words.reserve(texts.iter().map(|text| text.words.len()).sum());
    let mut found: BTreeMap<(usize, usize), Overlap> = BTreeMap::new();
    for (at, text) in texts.iter().enumerate() {
        for (nth, sentence) in text.list.iter().enumerate() {
            let words = text.words_of(nth);
            let is_drifted = |(other, nth): &(usize, usize)| {
                let is_one_file =
                    file_of(leaves[at]).is_some() && file_of(leaves[at]) == file_of(leaves[*other]);
                !is_one_file && are_alike(texts[*other].words_of(*nth), words)
            };
            let same = exact.get(&sentence.hash).copied();
            let Some(first) = same.or_else(|| closest(words, &by_words).filter(is_drifted)) else {
                continue;
            };
            let (places, drifted) = ([first, (at, nth)], same.is_none());
            let overlap = found.entry((first.0, at)).or_insert(Overlap {
                places,
                drifted,
                bytes: 0,
            });
            if drifted && !overlap.drifted {
                overlap.places = places;
                overlap.drifted = true;
            }
            overlap.bytes += sentence.range.len();
        }
        for (nth, sentence) in text.list.iter().enumerate() {
            exact.entry(sentence.hash).or_insert((at, nth));
            by_words.extend(threes(text.words_of(nth)).map(|three| (three, (at, nth))));
        }
    }
    found.into_values().collect()
}

/// A hash of each run of three words.
fn threes(words: &[u64]) -> impl Iterator<Item = u64> {
    words
        .windows(3)
        .map(|three| three[0] ^ three[1].rotate_left(21) ^ three[2].rotate_left(42))
}

/// The earlier sentence that shares the most runs of three words with this one.
fn closest(words: &[u64], by_words: &FxHashMap<u64, (usize, usize)>) -> Option<(usize, usize)> {
    let mut votes: Vec<_> = threes(words)
        .filter_map(|three| by_words.get(&three).copied())
        .collect();
    votes.sort_unstable();
    votes
        .chunk_by(|a, b| a == b)
        .filter(|same| same.len() > 1)
        .max_by_key(|same| same.len())
        .map(|same| same[0])
}

fn are_alike(a: &[u64], b: &[u64]) -> bool {
    // A cheap upper bound on the likeness, which rules out most pairs.
    let at_most = || {
        (2 * a.iter().filter(|word| b.contains(word)).count()) as f32 / (a.len() + b.len()) as f32
    };
    [a, b].iter().all(|words| DRIFTING.contains(&words.len()))
        && at_most() >= LEAST_LIKENESS
        && likeness::overlap(a, b) >= LEAST_LIKENESS
}
