//! What reached the model since it last spoke. Only the newest messages are read.

use std::sync::Arc;

use crate::analysis;
use crate::model::{Role, Section, Trust, Turn};

/// What a person said just before this call, if anybody did. Of several pieces, it is the longest text.
pub fn person_said(turn: &Turn) -> Option<&Arc<Section>> {
    let is_text = |leaf: &Section| leaf.part.as_ref().is_none_or(|part| part.media().is_none());
    let pieces = since_the_model_spoke(turn).filter(|leaf| {
        is_from_person(leaf) || rejection(leaf).is_some_and(|said| !said.is_empty())
    });
    pieces.max_by_key(|leaf| (is_text(leaf), leaf.text.len()))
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

/// An application also puts files, reminders and retrieved text into the user's messages.
pub(super) fn is_from_person(leaf: &Section) -> bool {
    let injected = leaf.part.as_ref().and_then(|part| part.injected.as_ref());
    leaf.role == Role::User
        && !leaf.is_tool_result()
        && (matches!(leaf.trust.value, Trust::User | Trust::Unknown) || !leaf.pasted().is_empty())
        && injected.is_none_or(|injected| injected.is_typed())
}

/// The sent leaves after the model's last message, the newest first.
pub fn since_the_model_spoke(turn: &Turn) -> impl Iterator<Item = &Arc<Section>> {
    let newest_first = turn.history().iter().rev().flat_map(|message| {
        let leaves: Vec<_> = message.leaves().filter(|leaf| leaf.is_sent()).collect();
        leaves.into_iter().rev()
    });
    newest_first.take_while(|leaf| leaf.role != Role::Assistant)
}
