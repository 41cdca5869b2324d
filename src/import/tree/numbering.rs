//! Numbers a conversation's messages, so that they keep their ids from turn to turn.

use std::sync::Arc;

use crate::model::{Message, Sequence};
use crate::text::diff::edits;

/// The numbers of one turn's messages.
#[derive(Default)]
pub struct Numbering {
    pub numbers: Sequence<u32>,
    /// The highest number that the conversation has used.
    highest: u32,
}

type Messages = Sequence<Arc<Message>>;

impl Numbering {
    /// The numbering of `new`, the next turn's messages, given that this one is of `old`. A message
    /// keeps its number, also when it was edited in place, unless others were put before it: the
    /// numbers always ascend.
    pub fn next(&self, old: &Messages, new: &Messages) -> Numbering {
        let common = new.common_start(old, |a, b| a.content == b.content);
        let mut kept = vec![None; new.len() - common];
        if common < old.len() {
            let contents = |messages: &Messages| -> Vec<u64> {
                messages
                    .iter()
                    .skip(common)
                    .map(|message| message.content)
                    .collect()
            };
            for edit in edits(&contents(old), &contents(new)) {
                let pairs = edit.old_range().zip(edit.new_range());
                for (was, is) in
                    pairs.take_while(|(was, is)| old[common + was].role == new[common + is].role)
                {
                    kept[is] = Some(self.numbers[common + was]);
                }
            }
        }
        let mut next = Numbering {
            numbers: self.numbers.start(common),
            highest: self.highest,
        };
        let last_kept = kept.iter().rposition(Option::is_some);
        let mut previous = next.numbers.last().copied().unwrap_or(0);
        let number = |(index, kept)| {
            previous = match kept {
                Some(number) if number > previous => number,
                _ if last_kept.is_some_and(|last| index <= last) => previous + 1,
                _ => next.highest + 1,
            };
            next.highest = next.highest.max(previous);
            previous
        };
        next.numbers
            .extend(kept.into_iter().enumerate().map(number));
        next
    }
}
