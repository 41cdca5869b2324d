//! The piece of a turn that a report quotes beside a note or a finding.

use std::ops::Range;
use std::sync::Arc;

use super::secrets::Secrets;
use crate::model::{Section, Turn};
use crate::transcript::{LaidOutLine, asked_of, laid_out, since_the_model_spoke};

/// In bytes.
const LONGEST_QUOTE: usize = 700;
/// How many bytes are quoted on either side of a finding's text.
const SURROUNDINGS: usize = 160;
const MOST_LEAVES: usize = 3;

/// Its text is redacted before it is cut, since half a credential is not recognised.
pub struct Evidence {
    /// As the trace has it, so not redacted.
    pub leaf: Arc<Section>,
    pub text: String,
    /// The bytes of `text` that a finding is about.
    pub marked: Range<usize>,
}

impl Evidence {
    /// The start of a leaf, or of a group's first leaves.
    pub fn of_section(section: &Arc<Section>, secrets: &Secrets) -> Vec<Evidence> {
        Evidence::of_leaves(section.leaves(), secrets)
    }

    /// What the model was answering, and its reply.
    pub fn of_turn(turn: &Turn, secrets: &Secrets) -> Vec<Evidence> {
        let asked = asked_of(turn).or_else(|| since_the_model_spoke(turn).next());
        let reply = turn.reply_leaves().filter(|leaf| !leaf.is_reasoning());
        Evidence::of_leaves(asked.into_iter().chain(reply), secrets)
    }

    /// These bytes of a leaf, with what stands round them.
    pub fn around(leaf: &Arc<Section>, range: Range<usize>, secrets: &Secrets) -> Option<Evidence> {
        let wanted = leaf.text.get(range.clone())?;
        let clean = secrets.shared_text(&leaf.text);
        let found = if clean == leaf.text {
            range
        } else {
            // Redaction has moved the text, and may have changed it.
            let nth = leaf.text[..range.start].matches(wanted).count();
            let wanted = secrets.text(wanted);
            let (start, _) = clean.match_indices(&*wanted).nth(nth)?;
            start..start + wanted.len()
        };
        let marked_end = clean.floor_char_boundary(found.end.min(found.start + LONGEST_QUOTE));
        let start = clean.floor_char_boundary(found.start.saturating_sub(SURROUNDINGS));
        let end = clean.floor_char_boundary(marked_end + SURROUNDINGS);
        let opening = if start > 0 { "…" } else { "" };
        let closing = if end < clean.len() { "…" } else { "" };
        let moved = |at: usize| opening.len() + at - start;
        Some(Evidence {
            leaf: leaf.clone(),
            text: format!("{opening}{}{closing}", &clean[start..end]),
            marked: moved(found.start)..moved(marked_end),
        })
    }

    fn of_leaves<'a>(
        leaves: impl Iterator<Item = &'a Arc<Section>>,
        secrets: &Secrets,
    ) -> Vec<Evidence> {
        leaves
            .filter(|leaf| !leaf.text.trim().is_empty())
            .take(MOST_LEAVES)
            .map(|leaf| Evidence::start_of(leaf, secrets))
            .collect()
    }

    fn start_of(leaf: &Arc<Section>, secrets: &Secrets) -> Evidence {
        let clean = secrets.leaf(leaf);
        let mut text = match laid_out(&clean) {
            Some(lines) => {
                let whole = |line: LaidOutLine| line.label + &line.text;
                lines.into_iter().map(whole).collect::<Vec<_>>().join("\n")
            }
            None => clean.text.trim().to_owned(),
        };
        if text.len() > LONGEST_QUOTE {
            text.truncate(text.floor_char_boundary(LONGEST_QUOTE));
            text.push('…');
        }
        Evidence {
            leaf: leaf.clone(),
            text,
            marked: 0..0,
        }
    }
}
