//! The matches within the turn on screen.

use std::ops::Range;

use crate::analysis::Query;
use crate::model::SectionId;
use crate::ui::action::Way;
use crate::ui::detail::leaf_text;
use crate::ui::shell::{Intent, Shell};
use crate::ui::viewer::{Jump, Viewer};

/// Keeps a search for one letter in a huge turn fast.
const MOST_MATCHES: usize = 10_000;

struct LeafMatch {
    /// The leaf's place among the turn's leaves.
    leaf: usize,
    id: SectionId,
    range: Range<usize>,
}

pub(super) fn go_to_first_in(
    section: &SectionId,
    query: &Query,
    viewer: &Viewer,
    shell: &mut Shell,
) {
    let matches = all(query, viewer);
    if let Some(index) = matches.iter().position(|found| found.id == *section) {
        go_to(&matches, index, shell);
    }
}

/// Goes on from the match that is pointed at, or else from the selected section. It wraps around.
pub(super) fn go_to_next(query: &Query, way: Way, viewer: &Viewer, shell: &mut Shell) {
    let matches = all(query, viewer);
    if matches.is_empty() {
        return shell.tell(format!(
            "no match for \"{}\" in this turn; / searches them all",
            query.as_str()
        ));
    }
    let selected = viewer
        .selected()
        .and_then(|section| section.leaves().next());
    let leaf = viewer
        .tree()
        .all_leaves()
        .position(|leaf| selected.is_some_and(|selected| selected.id == leaf.id));
    let here = (
        leaf.unwrap_or(0),
        viewer.reader().pointed().map(|range| range.start),
    );
    let place = |found: &LeafMatch| (found.leaf, Some(found.range.start));
    let index = match way {
        Way::Forward => matches
            .iter()
            .position(|found| place(found) > here)
            .unwrap_or(0),
        Way::Back => matches
            .iter()
            .rposition(|found| place(found) < here)
            .unwrap_or(matches.len() - 1),
    };
    go_to(&matches, index, shell);
}

fn go_to(matches: &[LeafMatch], index: usize, shell: &mut Shell) {
    let found = &matches[index];
    shell.ask(Intent::Jump(Jump {
        section: Some(found.id.clone()),
        range: Some(found.range.clone()),
        ..Jump::default()
    }));
    let more = if matches.len() == MOST_MATCHES {
        "+"
    } else {
        ""
    };
    shell.tell(format!("match {}/{}{more} here", index + 1, matches.len()));
}

fn all(query: &Query, viewer: &Viewer) -> Vec<LeafMatch> {
    let mut matches = Vec::new();
    for (leaf, section) in viewer.tree().all_leaves().enumerate() {
        for range in query.ranges(&leaf_text(section).text) {
            if matches.len() == MOST_MATCHES {
                return matches;
            }
            matches.push(LeafMatch {
                leaf,
                id: section.id.clone(),
                range,
            });
        }
    }
    matches
}
