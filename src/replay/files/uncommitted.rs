//! Signs that a call was made with changes that no known text of its file has. Such a change hides
//! in the text next to a match or in one of its values, and carrying the edit would send it twice.

use std::ops::Range;
use std::sync::Arc;

use super::cuts::Cut;
use crate::model::{Dating, Match, MatchedText};
use crate::provenance::reading::Template;

/// Fewer bytes in common may be chance.
const TELLING_LENGTH: usize = 12;

/// What an edit adds to a recorded text.
pub struct Additions<'a> {
    /// The recorded bytes that the edited text made.
    pub range: Range<usize>,
    pub cuts: &'a [Cut],
    /// Whether it adds words before the first of those bytes, and after the last.
    pub at_ends: [bool; 2],
    pub old: &'a [Template],
    pub new: &'a [Template],
}

/// Whether the cuts add words at the start of `range`, and at its end.
pub fn grown_ends(recorded: &str, range: &Range<usize>, cuts: &[Cut]) -> [bool; 2] {
    let words = |text: &str| text.split_whitespace().count();
    // An addition that begins or ends like the old text is cut in a little further inside.
    let reaches = |cut: &Cut, rest: Range<usize>| {
        words(&cut.text) > words(&recorded[cut.range.clone()])
            && cut.text.contains(recorded[rest].trim())
    };
    [
        cuts.first()
            .is_some_and(|cut| reaches(cut, range.start..cut.range.start)),
        cuts.last()
            .is_some_and(|cut| reaches(cut, cut.range.end..range.end)),
    ]
}

/// Whether the recording may hold these additions already, or an earlier form of them.
pub fn may_be_recorded(added: &Additions, found: &Match, matched: &MatchedText) -> bool {
    let is_assumed = match found.dating {
        Dating::Certain | Dating::Later { .. } => return false,
        Dating::Named => false,
        Dating::Assumed { .. } => true,
    };
    let recorded = matched.text.peek();
    let mut stretches = unexplained(found, matched);
    stretches.retain(|one| one.start <= added.range.end && added.range.start <= one.end);
    let has_words = |range: Range<usize>| recorded[range].contains(char::is_alphanumeric);
    let touches_grown_end = |one: &Range<usize>| {
        (added.at_ends[0] && has_words(one.start.min(added.range.start)..added.range.start))
            || (added.at_ends[1] && has_words(added.range.end..one.end.max(added.range.end)))
    };
    let repeats_cut = |one: &Range<usize>| {
        let mut cuts = added.cuts.iter();
        cuts.any(|cut| is_repeated(cut, &recorded, one))
    };
    let texts = stretches.iter().map(|one| &recorded[one.clone()]);
    (is_assumed && stretches.iter().any(touches_grown_end))
        || stretches.iter().any(repeats_cut)
        || echo(added, texts.collect())
}

/// The values, and the text with no source. What another text of the same file explains is among it.
fn unexplained(found: &Match, matched: &MatchedText) -> Vec<Range<usize>> {
    let all = matched.matches.iter().chain(matched.ties.iter().flatten());
    let explaining = all.filter(|other| {
        other.file.label != found.file.label || Arc::ptr_eq(&other.file, &found.file)
    });
    let mut fixed: Vec<&Range<usize>> = explaining.flat_map(|other| other.fixed()).collect();
    fixed.sort_by_key(|range| range.start);
    let mut stretches = Vec::new();
    let mut at = 0;
    for range in fixed {
        stretches.push(at..range.start);
        at = at.max(range.end);
    }
    stretches.push(at..matched.text.len());
    stretches.retain(|stretch| !stretch.is_empty());
    stretches
}

/// Whether the stretch has the words that the cut puts in, right beside it.
fn is_repeated(cut: &Cut, recorded: &str, stretch: &Range<usize>) -> bool {
    let words = cut.text.trim();
    let before = recorded.get(stretch.start..cut.range.start);
    let after = recorded.get(cut.range.end..stretch.end);
    cut.range.is_empty()
        && words.chars().filter(|c| c.is_alphanumeric()).count() > 1
        && before.zip(after).is_some_and(|(before, after)| {
            before.trim_end().ends_with(words) || after.trim_start().starts_with(words)
        })
}

/// Whether one of the texts holds a new clause, or a line that is much like one.
fn echo(added: &Additions, texts: Vec<&str>) -> bool {
    let old = clauses(added.old);
    let mut new = clauses(added.new);
    new.retain(|clause| clause.len() >= TELLING_LENGTH && !old.contains(clause));
    new.iter().any(|clause| {
        let is_reworded = old.iter().any(|old| are_alike(old, clause));
        let mut lines = texts.iter().flat_map(|text| text.lines());
        lines.any(|line| line.contains(clause) || (!is_reworded && are_alike(line.trim(), clause)))
    })
}

fn clauses(templates: &[Template]) -> Vec<&str> {
    let texts = templates.iter().flat_map(|template| &template.fixed);
    let all = texts.flat_map(|fixed| fixed.clauses().map(|range| &fixed.text[range]));
    all.collect()
}

/// Whether they begin and end alike for more than half of their length.
fn are_alike(a: &str, b: &str) -> bool {
    let is_same = |(a, b): &(u8, u8)| a == b;
    let head = a.bytes().zip(b.bytes()).take_while(is_same).count();
    let backwards = a.bytes().rev().zip(b.bytes().rev());
    let common = head + backwards.take_while(is_same).count();
    common >= TELLING_LENGTH && 2 * common > a.len().max(b.len())
}
