//! Sorts out the candidates for one text. The one that explains the most wins its bytes. Those that
//! explain the same bytes are rivals, and `choice` decides between them.

use std::ops::Range;
use std::sync::Arc;

use super::candidates::Candidate;
use super::choice::{Choice, UsedFile};
use super::evidence::TELLING_WEIGHT;
use super::holes::range_with_holes;
use super::{contains, overlap};
use crate::model::{Match, MatchedText, Text};

/// Only the heaviest candidates of a text are compared.
const MOST_CANDIDATES: usize = 2000;

/// The candidates for the same bytes.
pub struct Rivals {
    /// Never empty. The first explains the most.
    pub all: Vec<Candidate>,
    /// Some rival is a copy of another, with the values filled in or several templates joined.
    pub has_copy: bool,
    /// It has bytes of an earlier group, and counts only if that leaves them free.
    is_shadowed: bool,
}

impl Rivals {
    /// The file that this group shows to be in use, with the line if that is certain too.
    pub fn used_file(&self) -> Option<UsedFile> {
        let best = self.all.iter().map(|rival| rival.standing).min()?;
        let mut likely = self.all.iter().filter(|rival| rival.standing == best);
        let first = likely.next()?;
        let label = &first.found.file.label;
        let is_sure = !self.is_shadowed && !first.needs_support && !self.has_copy;
        if !is_sure || likely.any(|other| other.found.file.label != *label) {
            return None;
        }
        let line = if self.all.len() == 1 {
            first.line()
        } else {
            None
        };
        Some((label.clone(), line))
    }
}

/// In the order in which they get their bytes.
pub fn groups(mut candidates: Vec<Candidate>, text: &str) -> Vec<Rivals> {
    // A whole template is stronger evidence than a few of its sentences.
    let rank = |one: &Candidate| {
        if one.found.is_whole {
            2 * one.weight + 1
        } else {
            one.weight
        }
    };
    candidates.sort_by_key(|one| std::cmp::Reverse(rank(one)));
    candidates.truncate(MOST_CANDIDATES);
    let wholes: Vec<Arc<Match>> = candidates
        .iter()
        .filter(|one| one.found.is_whole)
        .map(|one| one.found.clone())
        .collect();
    let mut groups: Vec<Rivals> = Vec::new();
    'candidates: for candidate in candidates {
        let mut is_shadowed = false;
        for group in &mut groups {
            let first = &group.all[0];
            if !conflict(&first.found, &candidate.found) {
                continue;
            }
            let is_twin = |rival: &Candidate| {
                (rival.found.is_whole, rival.weight) == (candidate.found.is_whole, candidate.weight)
                    && rival.found.fixed().eq(candidate.found.fixed())
            };
            if group.all.iter().any(is_twin) {
                if !group
                    .all
                    .iter()
                    .any(|rival| is_other_version(&rival.found, &candidate.found))
                {
                    group.has_copy |= first.is_template != candidate.is_template;
                    group.all.push(candidate);
                }
                continue 'candidates;
            }
            if !group.has_copy
                && (is_copied_by(&candidate, first, &wholes)
                    || is_part_of_twin(&candidate, first, &wholes, text))
            {
                group.has_copy = true;
                group.all.push(candidate);
                continue 'candidates;
            }
            if !group.has_copy && !first.needs_support && !group.is_shadowed {
                continue 'candidates;
            }
            is_shadowed = true;
        }
        groups.push(Rivals {
            all: vec![candidate],
            has_copy: false,
            is_shadowed,
        });
    }
    groups
}

fn is_other_version(a: &Match, b: &Match) -> bool {
    a.file.label == b.file.label && !Arc::ptr_eq(&a.file, &b.file)
}

/// Whether `copy` reads like `template` with its values written in, and with what else was sent.
fn is_copied_by(template: &Candidate, copy: &Candidate, wholes: &[Arc<Match>]) -> bool {
    let (own, other) = (&template.found, &copy.found);
    let is_inside = |range: &Range<usize>| other.fixed().any(|outer| contains(outer, range));
    if copy.is_template
        || !template.is_template
        || !own.is_whole
        || template.weight < TELLING_WEIGHT
        || (own.file.label == other.file.label && (copy.is_built || template.is_built))
        || !own.fixed().all(is_inside)
    {
        return false;
    }
    let extent = other.extent();
    let mut is_explained = vec![false; extent.len()];
    let parts = wholes
        .iter()
        .filter(|part| part.file.label != other.file.label && !part.fixed().eq(other.fixed()));
    for range in parts.flat_map(|part| part.fixed()).chain([&own.extent()]) {
        if contains(&extent, range) {
            is_explained[range.start - extent.start..range.end - extent.start].fill(true);
        }
    }
    2 * is_explained.iter().filter(|byte| **byte).count() >= extent.len()
}

/// Whether `part` and other templates, put one after the other, say all that `joined` says.
fn is_part_of_twin(
    part: &Candidate,
    joined: &Candidate,
    wholes: &[Arc<Match>],
    text: &str,
) -> bool {
    let extent = joined.found.extent();
    let is_smaller = |other: &Match| {
        contains(&extent, &other.extent())
            && other.extent() != extent
            && !is_other_version(other, &joined.found)
    };
    if !part.found.is_whole || part.needs_support || !is_smaller(&part.found) {
        return false;
    }
    let mut is_said = vec![false; extent.len()];
    for range in wholes
        .iter()
        .filter(|other| is_smaller(other))
        .flat_map(|other| other.fixed())
    {
        is_said[range.start - extent.start..range.end - extent.start].fill(true);
    }
    let mut own = joined.found.fixed().flat_map(Range::clone);
    own.all(|at| is_said[at - extent.start] || text.as_bytes()[at].is_ascii_whitespace())
}

/// Two matches can both be true only if they lie apart, or one lies in a hole of the other.
fn conflict(a: &Match, b: &Match) -> bool {
    let touches = |one: &Match, range: Range<usize>| one.fixed().any(|own| overlap(own, &range));
    overlap(&a.extent(), &b.extent()) && touches(a, b.extent()) && touches(b, a.extent())
}

/// The text with its winners and its ties, each in the order of the text.
pub fn matched(text: &Text, groups: &[Rivals], choices: &[Choice]) -> MatchedText {
    let mut matches: Vec<Arc<Match>> = Vec::new();
    let mut ties: Vec<Vec<Arc<Match>>> = Vec::new();
    for (group, choice) in groups.iter().zip(choices).filter(|(_, it)| !it.is_empty()) {
        let rival = |index: &usize| group.all[*index].found.clone();
        let mut chosen: Vec<Arc<Match>> = choice.iter().map(rival).collect();
        let mut taken = matches.iter().chain(ties.iter().map(|tie| &tie[0]));
        if taken.any(|known| conflict(known, &chosen[0])) {
            continue;
        }
        if chosen.len() == 1 {
            matches.append(&mut chosen);
        } else {
            ties.push(chosen);
        }
    }
    let all: Vec<Arc<Match>> = matches
        .iter()
        .chain(ties.iter().map(|tie| &tie[0]))
        .cloned()
        .collect();
    for found in &mut matches {
        if found.range != found.extent() {
            *found = Arc::new(clipped(found, &all, &text.peek()));
        }
    }
    matches.sort_by_key(|found| found.range.start);
    MatchedText {
        text: text.clone(),
        matches,
        ties,
    }
}

/// Shortens the values at either end of a match, whose length was a guess, where they run into
/// another match.
fn clipped(found: &Match, all: &[Arc<Match>], text: &str) -> Match {
    let extent = found.extent();
    let mut room = found.range.clone();
    for other in all
        .iter()
        .filter(|other| !contains(&found.range, &other.extent()))
    {
        for range in other.fixed() {
            if range.end <= extent.start {
                room.start = room.start.max(range.end);
            } else if range.start >= extent.end {
                room.end = room.end.min(range.start);
            }
        }
    }
    let mut found = found.clone();
    // A value that is cut away entirely is dropped: it is unknown, not empty.
    found.holes.retain_mut(|hole| {
        if contains(&room, &hole.range) {
            return true;
        }
        let range = hole.range.start.max(room.start)..hole.range.end.min(room.end);
        let value = text.get(range.clone()).unwrap_or_default();
        let start = range.start + value.len() - value.trim_start().len();
        hole.range = start..start + value.trim().len();
        hole.value = value.trim().into();
        !hole.range.is_empty()
    });
    found.range = range_with_holes(&found);
    found
}
