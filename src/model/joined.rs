//! The leaves of one message, put back together as the model read them.

use std::ops::Range;
use std::sync::Arc;

use super::{Form, Section, hash_of};

/// Whether it is a leaf that was sent as text: not a call, a definition or media.
pub fn is_sent_prose(section: &Section) -> bool {
    section.is_sent()
        && section.is_leaf()
        && section
            .part
            .as_ref()
            .is_some_and(|part| matches!(part.form, Form::Text))
}

/// Whether two neighbouring leaves are text of one message, or of one tool result.
pub fn same_message(a: &&Arc<Section>, b: &&Arc<Section>) -> bool {
    let answered = |leaf: &Section| Some(leaf.part.as_ref()?.call.as_ref()?.id.clone());
    a.same_part(b)
        || (a.raw == b.raw
            && a.raw.as_ref().is_some_and(|raw| !raw.is_empty())
            && answered(a) == answered(b))
}

/// Equal for leaves with the same texts.
pub fn fingerprint(leaves: &[&Arc<Section>]) -> u64 {
    leaves
        .iter()
        .fold(0, |hash, leaf| hash_of((hash, leaf.text.fingerprint())))
}

pub struct Joined {
    pub text: String,
    /// Where each leaf lies in the text.
    pub spans: Vec<Range<usize>>,
}

impl Joined {
    /// Leaves of one block keep the whitespace that was between them. Blocks are joined by `glue`.
    pub fn of(leaves: &[&Arc<Section>], glue: &str) -> Joined {
        let mut joined = Joined {
            text: String::with_capacity(length_of(leaves)),
            spans: Vec::with_capacity(leaves.len()),
        };
        for block in leaves.chunk_by(|a, b| a.same_part(b)) {
            if !joined.spans.is_empty() {
                joined.text += glue;
            }
            let whole = block[0].block();
            let has_gaps = whole.len() != length_of(block);
            let whole = if has_gaps { whole.peek() } else { "".into() };
            let mut rest = &*whole;
            for leaf in block {
                let gap = if !has_gaps {
                    None
                } else if rest.starts_with(&*leaf.text) {
                    Some(0)
                } else {
                    rest.find(&*leaf.text)
                };
                if let Some(gap) = gap {
                    joined.text += &rest[..gap];
                    rest = &rest[gap + leaf.text.len()..];
                }
                joined
                    .spans
                    .push(joined.text.len()..joined.text.len() + leaf.text.len());
                joined.text += &leaf.text;
            }
        }
        joined
    }

    /// The leaves that `range` touches, each with its own share of the range.
    pub fn shares(&self, range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = self.spans.partition_point(|span| span.end <= range.start);
        let touched = self
            .spans
            .iter()
            .enumerate()
            .skip(first)
            .take_while(move |(_, span)| span.start < range.end);
        touched.map(move |(at, span)| {
            (
                at,
                range.start.saturating_sub(span.start)..range.end.min(span.end) - span.start,
            )
        })
    }
}

pub fn length_of(leaves: &[&Arc<Section>]) -> usize {
    leaves.iter().map(|leaf| leaf.text.len()).sum()
}
