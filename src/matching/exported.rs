//! Matches that travel with an exported trace, so that a reader without the files still sees them.

use super::marks::Mark;
use crate::model::{Basis, KeptMatch, Section, Source, Tool, Turn};

/// The turn's matches to the user's own files, in order, each with its leaf.
pub fn kept_matches(turn: &Turn) -> Vec<(&Section, KeptMatch)> {
    let leaves = turn
        .sent_leaves()
        .filter(|leaf| leaf.source.basis == Basis::Matched && leaf.template().is_none());
    let kept = leaves.map(|leaf| {
        let tool = leaf.part.as_ref().and_then(|part| part.definition());
        let name = leaf.id.rsplit('/').next().unwrap_or_default();
        let kept = KeptMatch {
            text: tool.map_or(leaf.text.trim(), first_description).into(),
            name: name.split('#').next().unwrap_or(name).into(),
            source: leaf.source.value.to_string().into(),
        };
        (&**leaf, kept)
    });
    kept.collect()
}

fn first_description(tool: &Tool) -> &str {
    tool.descriptions().first().map_or("", |(_, text)| text)
}

/// Those of the kept matches that `text` holds.
pub fn marks(kept: &[KeptMatch], text: &str) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut at = 0;
    for one in kept.iter().filter(|one| !one.text.is_empty()) {
        if let Some(start) = text[at..].find(one.text.as_str()).map(|start| at + start) {
            at = start + one.text.len();
            marks.push(Mark {
                range: start..at,
                places: vec![Source::from(&*one.source)],
                name: one.name.clone(),
                ..Mark::default()
            });
        }
    }
    marks
}
