//! Decides which matches get a row. A template is one row, with its short values and the short
//! templates in them. An included template, and a long value, have rows of their own.

use std::ops::Range;
use std::sync::Arc;

use crate::model::{Match, MatchedText, Name, RecoveredUse, Source};

/// In bytes.
const LONG_TEMPLATE: usize = 400;
const LONG_VALUE: usize = 400;
const MOST_CANDIDATES: usize = 8;

/// A stretch of a text, and where it may have come from.
#[derive(Debug, Clone)]
pub struct Mark {
    pub range: Range<usize>,
    /// One place is a source. More are only candidates.
    pub places: Vec<Source>,
    /// Of its template.
    pub name: Name,
    pub in_workspace: Option<Arc<RecoveredUse>>,
}

/// In order, and without overlaps.
pub fn marks(matched: &MatchedText, text: &str) -> Vec<Mark> {
    let winners = matched.matches.iter().map(std::slice::from_ref);
    let mut all: Vec<&[Arc<Match>]> = winners
        .chain(matched.ties.iter().map(Vec::as_slice))
        .collect();
    // The outer ones first, so that those inside are drawn over them.
    all.sort_by_key(|rivals| std::cmp::Reverse(rivals[0].range.len()));
    let mut owners: Vec<(Range<usize>, usize)> = Vec::new();
    for (index, rivals) in all.iter().enumerate() {
        let found = &rivals[0];
        let extent = found.extent();
        let mut holes = all[..index].iter().flat_map(|outer| &outer[0].holes);
        let around =
            holes.rfind(|hole| hole.range.start <= extent.start && extent.end <= hole.range.end);
        let is_long = found.fixed().map(Range::len).sum::<usize>() >= LONG_TEMPLATE;
        if around.is_some_and(|hole| !hole.is_include && !is_long) {
            continue;
        }
        erase(&mut owners, &found.range);
        owners.push((found.range.clone(), index));
        for hole in &found.holes {
            let inside = all.iter().map(|inner| inner[0].extent());
            let inside = inside
                .filter(|inner| hole.range.start <= inner.start && inner.end <= hole.range.end);
            let unexplained = hole
                .range
                .len()
                .saturating_sub(inside.map(|inner| inner.len()).sum());
            if unexplained >= LONG_VALUE {
                erase(&mut owners, &hole.range);
            }
        }
    }
    owners.retain(|(range, _)| !text[range.clone()].trim().is_empty());
    owners.sort_by_key(|(range, _)| range.start);
    let marks = owners.into_iter().map(|(range, index)| {
        let start = range.end - text[range.clone()].trim_start().len();
        let place = |found: &Arc<Match>| found.source_from(text, start);
        let places: Vec<Source> = all[index].iter().take(MOST_CANDIDATES).map(place).collect();
        Mark {
            range: start..range.start + text[range].trim_end().len(),
            places,
            name: all[index][0].name.clone(),
            in_workspace: all[index][0].in_workspace.clone(),
        }
    });
    marks.collect()
}

fn erase(owners: &mut Vec<(Range<usize>, usize)>, range: &Range<usize>) {
    for (own, owner) in std::mem::take(owners) {
        let sides = [
            own.start..own.end.min(range.start),
            own.start.max(range.end)..own.end,
        ];
        owners.extend(
            sides
                .into_iter()
                .filter(|side| !side.is_empty())
                .map(|side| (side, owner)),
        );
    }
}
