//! A message as one turn has it. Turns share a message's text, but whether the model read it, and
//! whether an automatic cache marker follows it, depends on the rest of each request.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::model::rewrite::Same;
use crate::model::{Message, MessageAt, Prompt, Role, Sequence, Unread};
use crate::provider::UnreadParts;

/// How a turn's copy of a message differs from the one that was read.
#[derive(Default, PartialEq, Eq, Hash)]
struct Difference {
    /// By the part's index.
    unread: Vec<(usize, Unread)>,
    ends_in_marker: bool,
}

#[derive(Default)]
pub struct Variants(FxHashMap<(Same<Message>, Difference), Arc<Message>>);

impl Variants {
    /// Marks the `unread` parts of a prompt and, with `marks_the_end`, puts a cache marker on its last.
    pub fn apply(&mut self, prompt: &mut Prompt, unread: UnreadParts, marks_the_end: bool) {
        let mut differences: BTreeMap<MessageAt, Difference> = BTreeMap::new();
        for (at, why) in unread {
            differences
                .entry(at.message)
                .or_default()
                .unread
                .push((at.index, why));
        }
        if marks_the_end && let Some(last) = prompt.messages.len().checked_sub(1) {
            differences
                .entry(MessageAt::History(last))
                .or_default()
                .ends_in_marker = true;
        }
        for (at, difference) in differences {
            let Some(message) = prompt.message(at) else {
                continue;
            };
            let variant = self.of(message, difference);
            match at {
                MessageAt::System(index) => prompt.system[index] = variant,
                MessageAt::Tools => prompt.tools = Some(variant),
                MessageAt::Schema => prompt.schema = Some(variant),
                MessageAt::History(index) => prompt.messages.set(index, variant),
            }
        }
    }

    /// Marks the thinking before the newest exchange. The first `known` messages were marked for an
    /// earlier request, so only an exchange after them can hide any more.
    pub fn hide_earlier_thinking(&mut self, messages: &mut Sequence<Arc<Message>>, known: usize) {
        let Some(newest) = newest_exchange(messages, known..messages.len()) else {
            return;
        };
        for at in newest_exchange(messages, 0..known).unwrap_or(0)..newest {
            let parts = messages[at].parts.iter().enumerate();
            let thoughts = parts.filter(|(_, part)| part.is_reasoning() && part.unread.is_none());
            let difference = Difference {
                unread: Vec::from_iter(thoughts.map(|(index, _)| (index, Unread::EarlierThinking))),
                ends_in_marker: false,
            };
            if !difference.unread.is_empty() {
                messages.set(at, self.of(&messages[at], difference));
            }
        }
    }

    fn of(&mut self, message: &Arc<Message>, difference: Difference) -> Arc<Message> {
        let known = self.0.entry((Same::of(message), difference));
        known
            .or_insert_with_key(|(message, difference)| variant(&message.0, difference))
            .clone()
    }
}

/// The last place in `range` at which the user speaks after the model has. What the user says right
/// after a tool's result is part of the exchange that is under way.
pub fn newest_exchange(messages: &Sequence<Arc<Message>>, range: Range<usize>) -> Option<usize> {
    range.rev().find(|at| {
        let mut earlier = (0..*at).rev().map(|before| messages[before].role);
        messages[*at].is_question() && earlier.find(|it| !it.instructs()) == Some(Role::Assistant)
    })
}

fn variant(message: &Message, difference: &Difference) -> Arc<Message> {
    let mut message = Message {
        cost: OnceLock::new(),
        ..message.clone()
    };
    for &(index, why) in &difference.unread {
        Arc::make_mut(&mut message.parts[index]).unread = Some(why);
    }
    if difference.ends_in_marker
        && let Some(last) = message.parts.last_mut()
    {
        Arc::make_mut(last).cache_marker = true;
    }
    Arc::new(message)
}
