//! Where sections lie in the parts of their prompt.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Edit;
use crate::model::{PartAt, Section, Text, Turn};

/// The bytes of one part that a leaf shows.
#[derive(Debug, Clone)]
pub struct Span<'a> {
    pub leaf: &'a Arc<Section>,
    pub part: PartAt,
    pub range: Range<usize>,
}

impl Span<'_> {
    /// The edit that puts `text` in the leaf's place.
    pub fn replaced_by(&self, text: impl Into<Text>) -> Edit {
        Edit::ReplaceText {
            part: self.part,
            range: self.range.clone(),
            text: text.into(),
        }
    }
}

/// The parts with the same text that no leaf has used up yet, and the offset reached in the first.
#[derive(Default)]
struct Uncovered {
    parts: VecDeque<PartAt>,
    offset: usize,
}

/// The spans of the `wanted` leaves and of the other leaves of the same parts, in the tree's order.
///
/// A message that is sent twice is one shared value, so a leaf's place follows from the order alone:
/// leaves cover their parts from start to end, with only white space between them.
pub fn spans<'a>(turn: &'a Turn, wanted: &[&Arc<Section>]) -> Vec<Span<'a>> {
    let mut by_text: FxHashMap<&Text, Uncovered> = wanted
        .iter()
        .filter_map(|leaf| Some((&leaf.part.as_ref()?.text, Uncovered::default())))
        .collect();
    for (at, part) in turn.prompt.parts() {
        if let Some(uncovered) = by_text.get_mut(&part.text) {
            uncovered.parts.push_back(at);
        }
    }
    let mut spans = Vec::new();
    for leaf in turn.leaves() {
        let Some(part) = &leaf.part else { continue };
        let Some(uncovered) = by_text.get_mut(&part.text) else {
            continue;
        };
        let mut found = part.text[uncovered.offset..].find(leaf.text.as_str());
        if found.is_none() && uncovered.parts.len() > 1 {
            uncovered.next_part();
            found = part.text.find(leaf.text.as_str());
        }
        let (Some(found), Some(at)) = (found, uncovered.parts.front()) else {
            continue;
        };
        let start = uncovered.offset + found;
        uncovered.offset = start + leaf.text.len();
        spans.push(Span {
            leaf,
            part: *at,
            range: start..uncovered.offset,
        });
        if uncovered.offset == part.text.len() {
            uncovered.next_part();
        }
    }
    spans
}

impl Uncovered {
    fn next_part(&mut self) {
        self.parts.pop_front();
        self.offset = 0;
    }
}
