//! Small replacements in a matched text, and where they move its matches to.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::model::{Hole, Match, MatchedText};
use crate::text::diff::{DiffTag, edits_until};
use crate::text::likeness::{shared_end, shared_start};

#[derive(Clone)]
pub struct Cut {
    pub range: Range<usize>,
    pub text: String,
}

/// The words that differ between `old`, which begins at `offset`, and `new`.
pub fn between(old: &str, new: &str, offset: usize) -> Vec<Cut> {
    let head = shared_start(old, new);
    let tail = shared_end(&old[head..], &new[head..]);
    let [old, new] = [old, new].map(|text| {
        let middle = &text[head..text.len() - tail];
        middle
            .split_inclusive(char::is_whitespace)
            .collect::<Vec<_>>()
    });
    let mut at = offset + head;
    let mut cuts = Vec::new();
    for op in edits_until(&old, &new, Instant::now() + Duration::from_millis(50)) {
        let length: usize = old[op.old_range()].iter().map(|word| word.len()).sum();
        if op.tag() != DiffTag::Equal {
            cuts.push(Cut {
                range: at..at + length,
                text: new[op.new_range()].concat(),
            });
        }
        at += length;
    }
    cuts
}

/// Where an offset is after the cuts, which are in order. Text that is put in right there follows it.
pub fn moved(offset: usize, cuts: &[Cut]) -> usize {
    let mut moved = offset;
    for cut in cuts.iter().take_while(|cut| cut.range.start < offset) {
        moved = moved + cut.text.len() - (cut.range.end.min(offset) - cut.range.start);
    }
    moved
}

/// Whether they overlap, or one ends where the other starts.
pub fn touch(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start <= b.end && b.start <= a.end
}

/// The text after the cuts. It keeps the holes that they leave alone, so that checks still see them.
pub fn applied(matched: &MatchedText, cuts: &[Cut]) -> MatchedText {
    let mut text = matched.text.to_string();
    for cut in cuts.iter().rev() {
        text.replace_range(cut.range.clone(), &cut.text);
    }
    let shift =
        |range: &mut Range<usize>| *range = moved(range.start, cuts)..moved(range.end, cuts);
    let shifted = |found: &Arc<Match>| {
        let mut found = Match::clone(found);
        let is_cut = |hole: &Hole| cuts.iter().any(|cut| touch(&cut.range, &hole.range));
        found.holes.retain(|hole| !is_cut(hole));
        shift(&mut found.range);
        for step in &mut found.steps {
            shift(&mut step.range);
        }
        for hole in &mut found.holes {
            shift(&mut hole.range);
        }
        Arc::new(found)
    };
    MatchedText {
        text: text.into(),
        matches: matched.matches.iter().map(shifted).collect(),
        ties: Vec::new(),
    }
}
