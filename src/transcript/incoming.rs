//! What reached the model since it last spoke. Only the newest messages are read.

use std::sync::Arc;

use crate::analysis::{self, is_from_person};
use crate::model::{Basis, Role, Section, Turn};

/// What a person said just before this call, if anybody did.
pub fn person_said(turn: &Turn) -> Option<&Arc<Section>> {
    own_words(since_the_model_spoke(turn).filter(|leaf| {
        is_from_person(turn, leaf) || rejection(leaf).is_some_and(|said| !said.is_empty())
    }))
}

/// What a person said just before this call, or else what the calling agent did.
pub fn asked_of(turn: &Turn) -> Option<&Arc<Section>> {
    let brief = || own_words(since_the_model_spoke(turn).filter(|leaf| turn.is_brief(leaf)));
    person_said(turn).or_else(brief)
}

/// Of pieces that come the newest first, the newest block of text with any of the sender's own words,
/// and the piece of that block with the most.
fn own_words<'a>(pieces: impl Iterator<Item = &'a Arc<Section>>) -> Option<&'a Arc<Section>> {
    let pieces = Vec::from_iter(pieces);
    let is_text = |leaf: &Section| leaf.part.as_ref().is_none_or(|part| part.media().is_none());
    let newest =
        (pieces.iter().rev()).max_by_key(|leaf| (is_text(leaf), bytes_supplied(leaf) > 0))?;
    let block = pieces
        .iter()
        .filter(|leaf| Arc::ptr_eq(leaf, newest) || leaf.same_part(newest));
    block
        .max_by_key(|leaf| (bytes_supplied(leaf), leaf.text.len()))
        .copied()
}

/// What a template has written around a person's words is the same for everybody.
fn bytes_supplied(leaf: &Section) -> usize {
    if leaf.source.basis == Basis::Matched {
        leaf.holes().iter().map(|hole| hole.range.len()).sum()
    } else {
        leaf.text.len()
    }
}

/// What a person said on rejecting a call, which may be nothing. Claude Code reports both as the
/// tool's error. `None` for any other leaf.
pub fn rejection(leaf: &Section) -> Option<&str> {
    let is_error = leaf.part.as_ref()?.call.as_ref()?.failed;
    if !is_error || !leaf.text.starts_with("The user doesn't want to ") {
        return None;
    }
    let said = leaf.text.split_once("the user said:");
    Some(said.map_or("", |(_, words)| words.trim()))
}

/// Whether it is a tool's result that reports an error.
pub fn is_tool_error(leaf: &Section) -> bool {
    leaf.part
        .as_ref()
        .is_some_and(|part| part.is_result() && analysis::is_tool_error(part))
}

/// The sent leaves after the model's last message, the newest first.
pub fn since_the_model_spoke(turn: &Turn) -> impl Iterator<Item = &Arc<Section>> {
    let newest_first = turn.history().iter().rev().flat_map(|message| {
        let leaves: Vec<_> = message.leaves().filter(|leaf| leaf.is_sent()).collect();
        leaves.into_iter().rev()
    });
    newest_first.take_while(|leaf| leaf.role != Role::Assistant)
}
