//! A history that tells the conversation in another order than it happened.

use rustc_hash::FxHashMap;

use super::messages::{has_whole_history, leaf_of_message, quote_message};
use super::{Check, CheckReport, CheckStep, Finding};
use crate::model::{Message, Part, Role, hash_of};

pub const CHECK: Check = Check {
    name: "reordered-history",
    fires: "earlier messages come back in another order",
    rationale: "\
The model takes the last message for the newest, so it answers from a state that is long gone. The usual cause is
a query that sorts newest first. The history is compared with the order in which the conversation's calls were
asked and answered. Context that the application moves about, and anything that was said twice, is left out.",
    example: "\
turn 3  assistant  Added a bicycle.
        user       Add a bicycle.
        assistant  Booked two seats.
        user       Book two seats.",
    observer: || Box::new(observe),
};

/// How many earlier calls the history is compared with.
const MOST_CALLS: usize = 32;

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let turn = step.turn;
    let Some(link) = &step.succession else { return };
    if link.only_appends() || !has_whole_history(turn) {
        return;
    }
    let messages = &turn.prompt.messages;
    let ages = ages(step);
    // The last message is this turn's own question, even if it was asked before.
    let history = messages.iter().take(messages.len().saturating_sub(1));
    let mut known: Vec<(usize, usize)> = history
        .enumerate()
        .filter_map(|(index, message)| Some((index, (*ages.get(&key_of(message)?)?)?)))
        .collect();
    let mut copies = [0; 2 * MOST_CALLS];
    for (_, age) in &known {
        copies[*age] += 1;
    }
    known.retain(|(_, age)| copies[*age] == 1);
    let Some(pair) = known.windows(2).find(|pair| pair[0].1 < pair[1].1) else {
        return;
    };
    let (newer, older) = (pair[0].0, pair[1].0);
    report.add_in_message(step, older, (), || {
        let what = format!(
            "{} stands before {}, which was said first",
            quote_message(&messages[newer]),
            quote_message(&messages[older])
        );
        Finding::near(
            leaf_of_message(turn, newer),
            format!("{what}; sort the history oldest first"),
        )
    });
}

/// What the calls before were asked and answered, each with how many things were said since. That is
/// `None` for what was said more than once.
fn ages(step: &CheckStep) -> FxHashMap<u64, Option<usize>> {
    let trace = step.subject.trace;
    let earlier = std::iter::successors(step.predecessor, |turn| trace.predecessor(turn));
    let said = earlier.take(MOST_CALLS).flat_map(|turn| {
        let reply = turn
            .answer_leaves()
            .last()
            .and_then(|leaf| leaf.part.as_ref());
        let asked = turn.prompt.messages.last();
        [
            reply.map(|part| key(Role::Assistant, part)),
            asked.and_then(|message| key_of(message)),
        ]
    });
    let mut ages = FxHashMap::default();
    for (age, key) in said.flatten().enumerate() {
        ages.entry(key)
            .and_modify(|known| *known = None)
            .or_insert(Some(age));
    }
    ages
}

fn key_of(message: &Message) -> Option<u64> {
    let part = message.parts.last()?;
    let is_context = message.role.instructs() || part.injected.is_some();
    (!is_context).then(|| key(message.role, part))
}

fn key(role: Role, part: &Part) -> u64 {
    hash_of((role, &part.text, part.call_id()))
}
