//! Decides which matches get a row. A template is one row, with its values and the short templates
//! in them, and so are the literals of one function or list that were sent one after the other. An
//! included template, and a long value, have rows of their own.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::conditions::{self, LeftOut};
use super::contains;
use super::evidence::TELLING_WEIGHT;
use super::pieces::{self, Origin, Piece};
use super::squeezed::weight;
use crate::model::{Match, MatchedText, Name, RecoveredUse, Source};

/// In bytes.
const LONG_TEMPLATE: usize = 400;
const LONG_VALUE: usize = 400;

/// A stretch of a text, and where it may have come from.
#[derive(Debug, Clone, Default)]
pub struct Mark {
    pub range: Range<usize>,
    /// One place is a source. More are only candidates.
    pub places: Vec<Source>,
    /// Of its template.
    pub name: Name,
    pub in_workspace: Option<Arc<RecoveredUse>>,
    /// What it is made of, with its headings and separators still apart.
    pub pieces: Vec<Piece>,
}

/// Bytes that one match gave, by its place among all.
type Stretch = (Range<usize>, usize);

/// In order, and without overlaps.
pub fn marks(matched: &MatchedText, text: &str) -> Vec<Mark> {
    let winners = matched.matches.iter().map(std::slice::from_ref);
    let mut all: Vec<&[Arc<Match>]> = winners
        .chain(matched.ties.iter().map(Vec::as_slice))
        .collect();
    // The outer ones first, so that those inside are drawn over them.
    all.sort_by_key(|rivals| std::cmp::Reverse(rivals[0].range.len()));
    let (stretches, rows) = stretches(&all, text);
    let mut left_out = left_out(&all, &stretches, text);
    let has_pieces = |index: usize| all[index].len() == 1 && all[index][0].in_workspace.is_none();
    let mut marks: Vec<Mark> = Vec::new();
    let mut last_row = None;
    for (place, (range, index)) in stretches.iter().enumerate() {
        let (found, row) = (&all[*index][0], &all[rows[*index]][0]);
        let mut pieces = Vec::new();
        if has_pieces(*index) {
            pieces = pieces::of_stretch(found, range, std::mem::take(&mut left_out[place]), text);
        }
        let own_row = has_pieces(*index).then_some((&row.file.label, &row.name));
        let is_next = |last: &&mut Mark| {
            own_row.is_some()
                && own_row == last_row
                && !text[last.range.end..range.start].contains(char::is_alphabetic)
        };
        if let Some(last) = marks.last_mut().filter(is_next) {
            last.range.end = range.end;
            last.pieces.extend(pieces);
            continue;
        }
        last_row = own_row;
        let rivals = all[*index].iter();
        marks.push(Mark {
            range: range.clone(),
            places: rivals.map(|it| it.source_from(text, range.start)).collect(),
            name: row.name.clone(),
            in_workspace: found.in_workspace.clone(),
            pieces,
        });
    }
    // What lies between two templates in a value is not the text of the template around them.
    let is_value = |piece: &Piece| matches!(piece.origin, Origin::Value(_));
    marks.retain(|mark| mark.pieces.is_empty() || !mark.pieces.iter().all(is_value));
    marks
}

/// The stretches in order and, for each match, the one whose row it is part of.
fn stretches(all: &[&[Arc<Match>]], text: &str) -> (Vec<Stretch>, Vec<usize>) {
    let is_mostly_unknown = |hole: &Range<usize>| {
        let inside = all.iter().map(|inner| inner[0].extent());
        let known = inside
            .filter(|inner| contains(hole, inner))
            .map(|it| it.len());
        hole.len().saturating_sub(known.sum()) >= LONG_VALUE
    };
    let mut owners: Vec<Stretch> = Vec::new();
    let mut rows: Vec<usize> = Vec::new();
    for (index, rivals) in all.iter().enumerate() {
        let found = &rivals[0];
        let extent = found.extent();
        let around = (0..index).rev().find_map(|outer| {
            let mut holes = all[outer][0].holes.iter();
            Some((outer, holes.rfind(|hole| contains(&hole.range, &extent))?))
        });
        let is_long = found.fixed().map(Range::len).sum::<usize>() >= LONG_TEMPLATE;
        let around = around.filter(|(outer, hole)| {
            let file = &all[*outer][0].file;
            // A library's row would hide the application's own text.
            let may_hold_it = file.root.is_some() || file.label == found.file.label;
            may_hold_it
                && (all[*outer].len() == 1 || hole.is_inline())
                && !(hole.is_include || is_long || is_mostly_unknown(&hole.range))
        });
        rows.push(around.map_or(index, |(outer, _)| rows[outer]));
        let has_logic = found.conditions.reasons.iter().any(Option::is_some);
        // A few words may be a value that the code only looks for.
        let is_telling = || weight(&text[extent.clone()]) >= TELLING_WEIGHT;
        if around.is_some_and(|(outer, hole)| {
            let stands_apart = has_logic || (is_line(&hole.range, text) && is_telling());
            (hole.is_inline() && !stands_apart) || rivals.len() > 1 || all[outer].len() > 1
        }) {
            continue;
        }
        erase(&mut owners, &found.range);
        owners.push((found.range.clone(), index));
        for hole in found.holes.iter().filter(|it| is_mostly_unknown(&it.range)) {
            erase(&mut owners, &hole.range);
        }
    }
    for (range, _) in &mut owners {
        let own = &text[range.clone()];
        let start = range.end - own.trim_start().len();
        *range = start..start + own.trim().len();
    }
    owners.retain(|(range, _)| !range.is_empty());
    owners.sort_by_key(|(range, _)| range.start);
    (owners, rows)
}

/// For each stretch, the branches that were left out in it or right after it. Each is given once.
fn left_out(all: &[&[Arc<Match>]], stretches: &[Stretch], text: &str) -> Vec<Vec<LeftOut>> {
    let mut by_stretch = vec![Vec::new(); stretches.len()];
    let mut seen = FxHashSet::default();
    for (index, rivals) in all.iter().enumerate() {
        let [found] = rivals else { continue };
        for branch in conditions::left_out(found, text) {
            let mut own = (0..stretches.len()).filter(|at| stretches[*at].1 == index);
            let before = own.clone().rfind(|at| stretches[*at].0.start < branch.at);
            let first = branch.matched.matches[0].steps[0].fixed;
            if let Some(place) = before.or(own.next())
                && seen.insert((&found.file.label, found.template, first))
            {
                by_stretch[place].push(branch);
            }
        }
    }
    by_stretch
}

/// Whether these bytes are on a line of their own, and so read as no part of another's sentence.
fn is_line(range: &Range<usize>, text: &str) -> bool {
    let before = text[..range.start].chars().next_back();
    let after = text[range.end..].chars().next();
    [before, after]
        .iter()
        .flatten()
        .all(|next| "\r\n".contains(*next))
}

fn erase(owners: &mut Vec<Stretch>, range: &Range<usize>) {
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
