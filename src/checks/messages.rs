//! What the checks of a conversation's history have in common.

use std::sync::Arc;

use super::finding::quote;
use crate::analysis::spoken;
use crate::model::{Area, Gaps, Message, MessageAt, Part, PartAt, Role, Section, Turn};

pub fn user_speaks(message: &Message) -> bool {
    spoken(message).next().is_some()
}

/// Whether the log holds the history as it was sent. It may still lack the instructions or the tools.
pub fn has_whole_history(turn: &Turn) -> bool {
    let in_history = Gaps {
        system: false,
        tools: false,
        ..turn.gaps
    };
    !in_history.any()
}

/// The seconds from the end of one call to the start of another, if the log has their times.
pub fn pause(before: &Turn, turn: &Turn) -> Option<i64> {
    let [start, next] = [before, turn].map(|turn| turn.time.as_ref()?.instant());
    let taken = before.exchange.duration.unwrap_or_default().as_secs();
    Some(
        next?
            .duration_since(start?)
            .as_secs()
            .saturating_sub_unsigned(taken),
    )
}

/// Where the model last began to speak before message `end`. Some APIs give one reply several messages.
pub fn last_reply_start(turn: &Turn, end: usize) -> Option<usize> {
    let is_models = |index: &usize| turn.prompt.messages[*index].role == Role::Assistant;
    let last = (0..end).rev().find(is_models)?;
    (0..=last).rev().take_while(is_models).last()
}

pub fn largest_leaf(turn: &Turn) -> Option<&Arc<Section>> {
    turn.sent_leaves().max_by_key(|leaf| leaf.tokens())
}

/// The leaf that shows a part or, if the part is cut into several, the first of them.
pub fn leaf_at(turn: &Turn, at: PartAt) -> Option<&Arc<Section>> {
    let part = turn.prompt.part(at);
    let shows_it = |leaf: &&Arc<Section>| match (&leaf.part, part) {
        (Some(own), Some(part)) => own.text == part.text && own.call_id() == part.call_id(),
        (None, Some(part)) => leaf.text == part.text,
        (_, None) => false,
    };
    let row = match at.message {
        MessageAt::System(_) => turn.area(Area::System),
        MessageAt::Tools => turn.area(Area::Tools),
        MessageAt::Schema => turn.area(Area::Schema),
        MessageAt::History(index) if rows_are_messages(turn) => turn.history().get(index),
        MessageAt::History(_) => return turn.leaves().find(shows_it),
    }?;
    row.leaves().find(shows_it).or(row.leaves().next())
}

/// The leaf that shows the last part of a message in the history.
pub fn leaf_of_message(turn: &Turn, index: usize) -> Option<&Arc<Section>> {
    let parts = turn.prompt.messages.get(index)?.parts.len();
    leaf_at(turn, PartAt::in_history(index, parts.saturating_sub(1)))
}

/// Whether row `n` of the history is message `n`. Recorded sections can be cut in any way.
pub fn rows_are_messages(turn: &Turn) -> bool {
    turn.recorded.is_none() && turn.history().len() == turn.prompt.messages.len()
}

pub fn quote_part(part: &Part) -> String {
    quote(&part.text.peek(), 0..part.text.len())
}

pub fn quote_message(message: &Message) -> String {
    let part = spoken(message).last().or(message.parts.last());
    part.map_or_else(|| "an empty message".to_owned(), |part| quote_part(part))
}
