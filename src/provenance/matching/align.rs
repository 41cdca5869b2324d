//! Lines a text up with indexed files. A sentence is matched only if every word of it is in the
//! file, in order, or stands where the file has a placeholder.

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::Mark;
use super::index::{File, Index, KEY_WORDS};
use super::words::{CLOSES, OPENS, is_hole, scan, weight};
use crate::model::{Source, hash_of};

/// Fewer letters than this are alike in many places by chance.
const LEAST_WEIGHT: usize = 36;
/// The most words that a placeholder stands for.
const LONGEST_VALUE: usize = 40;
/// Passages are followed for this many steps a word in all, so that repetitive text cannot take long.
const STEPS_A_WORD: usize = 64;
const MOST_CANDIDATES: usize = 8;

struct Prose<'a> {
    text: &'a str,
    words: Vec<u32>,
    ranges: Vec<Range<usize>>,
    /// For each word, the number of its sentence.
    sentence_of: Vec<usize>,
    /// The first word and the first byte of each sentence, then the ends of both.
    starts: Vec<(usize, usize)>,
}

impl Prose<'_> {
    fn new(text: &str) -> Prose<'_> {
        let mut prose = Prose {
            text,
            words: Vec::new(),
            ranges: Vec::new(),
            sentence_of: Vec::new(),
            starts: Vec::new(),
        };
        scan(text, false, |hash, range| {
            let start = prose.ranges.last().map_or(Some(0), |last| {
                Some(last.end + sentence_break(&text[last.end..range.start])?)
            });
            prose
                .starts
                .extend(start.map(|byte| (prose.words.len(), byte)));
            prose.sentence_of.push(prose.starts.len() - 1);
            prose.words.push(hash);
            prose.ranges.push(range);
        });
        prose.starts.push((prose.words.len(), text.len()));
        prose
    }

    fn words_of(&self, sentence: usize) -> Range<usize> {
        self.starts[sentence].0..self.starts[sentence + 1].0
    }

    /// The word of the file that each word stands for, going from `word` and `at` in one direction.
    fn follow(&self, file: &File, mut word: usize, mut at: usize, step: isize) -> Vec<usize> {
        let next = |index: usize, steps: usize| index.wrapping_add_signed(step * steps as isize);
        let mut path = Vec::new();
        while let (Some(ours), Some(theirs)) = (self.words.get(word), file.words.get(at)) {
            let taken = if is_hole(*theirs) {
                let in_sentence = |count: &usize| {
                    self.sentence_of.get(next(word, *count)) == Some(&self.sentence_of[word])
                };
                let room = (0..LONGEST_VALUE).take_while(in_sentence).count();
                let resumes = |count: usize, words: usize| {
                    (0..words).all(|steps| {
                        self.words
                            .get(next(word, count + steps))
                            .is_some_and(|ours| file.words.get(next(at, steps + 1)) == Some(ours))
                    })
                };
                // At the edge of a sentence, the file's next word may be code, not the prompt's.
                let at_edge = theirs & if step > 0 { CLOSES } else { OPENS } != 0;
                let surely = (0..=room).find(|count| resumes(*count, 2));
                let count = surely
                    .or(at_edge.then_some(room))
                    .or_else(|| (0..=room).find(|count| resumes(*count, 1)));
                let Some(count) = count else { break };
                count
            } else if ours == theirs {
                1
            } else {
                break;
            };
            path.extend(std::iter::repeat_n(at, taken));
            (word, at) = (next(word, taken), next(at, 1));
        }
        path
    }
}

/// Where in the gap between two words a new sentence starts, if one does.
fn sentence_break(gap: &str) -> Option<usize> {
    let after = |(at, end): (usize, &str)| at + end.len();
    let spaced = || {
        [". ", "! ", "? "]
            .iter()
            .find_map(|end| gap.match_indices(end).next().map(after))
    };
    gap.rfind('\n')
        .map(|at| at + 1)
        .or_else(spaced)
        .or_else(|| gap.match_indices(['。', '！', '？']).next().map(after))
}

/// A sentence's best claims so far: those of the longest passages that hold it.
#[derive(Default, Clone)]
struct Claims<'a> {
    length: usize,
    passage: usize,
    places: Vec<(&'a File, usize)>,
}

/// A mark for each sentence that a file holds. `trace` is never its own source.
pub fn find(text: &str, indexes: &[&Index], trace: &str) -> Vec<Mark> {
    if text.len() < LEAST_WEIGHT || indexes.iter().all(|index| index.is_empty()) {
        return Vec::new();
    }
    let (prose, trace) = (
        Prose::new(text),
        Path::new(trace).canonicalize().unwrap_or_default(),
    );
    let mut claims = vec![Claims::default(); prose.starts.len() - 1];
    // For each file and offset into it, the word up to which a passage has been followed.
    let mut followed: FxHashMap<(*const File, usize), usize> = FxHashMap::default();
    let mut steps = prose.words.len() * STEPS_A_WORD;
    for (word, key) in prose.words.windows(KEY_WORDS).enumerate() {
        for (file, at) in indexes.iter().flat_map(|index| index.places(key)) {
            let offset = |word: usize, at: usize| (file as *const File, at.wrapping_sub(word));
            if followed
                .get(&offset(word, at))
                .is_some_and(|end| word < *end)
                || file.path.as_os_str() == trace
            {
                continue;
            }
            let mut path = prose.follow(file, word.wrapping_sub(1), at.wrapping_sub(1), -1);
            let first = word - path.len();
            path.reverse();
            path.extend(prose.follow(file, word, at, 1));
            if path.len() <= KEY_WORDS {
                continue;
            }
            // A rival may have been missed, so nothing is certain.
            let Some(left) = steps.checked_sub(path.len().saturating_sub(2 * KEY_WORDS)) else {
                return Vec::new();
            };
            steps = left;
            followed.extend(
                (first..)
                    .zip(&path)
                    .map(|(word, at)| (offset(word, *at), word + 1)),
            );
            claim(&prose, file, first, &path, &mut claims);
        }
    }
    let marks = claims
        .into_iter()
        .enumerate()
        .filter(|(_, claims)| claims.length > 0)
        .map(|(sentence, claims)| {
            let mut places: Vec<_> = claims
                .places
                .iter()
                .map(|(file, word)| file.place(*word))
                .collect();
            places.sort_by_cached_key(Source::to_string);
            places.dedup();
            let range = prose.starts[sentence].1..prose.starts[sentence + 1].1;
            Mark {
                range,
                places,
                template: None,
                other_readings: Vec::new(),
                passage: claims.passage,
            }
        });
    marks.collect()
}

/// Claims the whole sentences of a passage, if they say enough. `path` starts at the word `first`.
fn claim<'a>(
    prose: &Prose,
    file: &'a File,
    first: usize,
    path: &[usize],
    claims: &mut [Claims<'a>],
) {
    let end = first + path.len();
    let is_literal = |word: &usize| !is_hole(file.words[path[word - first]]);
    let is_own = |sentence: &usize| {
        let mut words = prose.words_of(*sentence);
        words.start >= first && words.end <= end && words.any(|word| is_literal(&word))
    };
    let mut touched = prose.sentence_of[first]..=prose.sentence_of[end - 1];
    let Some(opening) = touched.find(is_own) else {
        return;
    };
    let closing = touched.rfind(is_own).unwrap_or(opening);
    let words = prose.words_of(opening).start..prose.words_of(closing).end;
    let said: usize = words
        .clone()
        .filter(is_literal)
        .map(|word| weight(&prose.text[prose.ranges[word].clone()]))
        .sum();
    if said < LEAST_WEIGHT {
        return;
    }
    let passage = hash_of((&file.path, words.start, path[words.start - first])) as usize;
    for (sentence, claims) in claims
        .iter_mut()
        .enumerate()
        .take(closing + 1)
        .skip(opening)
    {
        if words.len() > claims.length {
            *claims = Claims {
                length: words.len(),
                passage,
                places: Vec::new(),
            };
        }
        if words.len() == claims.length && claims.places.len() < MOST_CANDIDATES {
            claims
                .places
                .push((file, path[prose.words_of(sentence).start - first]));
        }
    }
}
