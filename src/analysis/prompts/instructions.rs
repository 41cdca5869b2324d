//! A turn's instructions as one text.

use std::ops::Range;
use std::sync::Arc;

use crate::model::joined::{Joined, is_sent_prose};
use crate::model::{Area, Section, Turn};

pub struct Instructions<'a> {
    pub text: String,
    leaves: Vec<&'a Arc<Section>>,
    /// Where each leaf lies in the text.
    spans: Vec<Range<usize>>,
}

impl<'a> Instructions<'a> {
    /// The system prompt or, if there is none, the first message.
    pub fn of(turn: &'a Turn) -> Instructions<'a> {
        let mut leaves = Instructions::leaves(turn);
        if leaves.is_empty() {
            leaves = Instructions::first_message(turn);
        }
        let Joined { text, spans } = Joined::of(&leaves, "\n");
        Instructions {
            text,
            leaves,
            spans,
        }
    }

    pub fn leaves(turn: &Turn) -> Vec<&Arc<Section>> {
        let leaves = turn
            .area(Area::System)
            .into_iter()
            .flat_map(Section::leaves);
        leaves.filter(|leaf| leaf.is_sent()).collect()
    }

    /// The leaves of the text that opens the history.
    pub fn first_message(turn: &Turn) -> Vec<&Arc<Section>> {
        let leaves = turn.history().first().into_iter().flat_map(Section::leaves);
        leaves.filter(|leaf| is_sent_prose(leaf)).collect()
    }

    /// The leaf that holds a byte of the text, and the byte's offset in it.
    pub fn leaf_at(&self, offset: usize) -> Option<(&'a Arc<Section>, usize)> {
        let index = self.spans.iter().rposition(|span| span.start <= offset)?;
        let span = &self.spans[index];
        Some((self.leaves[index], offset.min(span.end) - span.start))
    }
}
