//! A message, or a run of them, that the history holds twice.

use rustc_hash::FxHashMap;

use super::messages::{
    has_whole_history, last_reply_start, leaf_of_message, quote_message, user_speaks,
};
use super::{Check, CheckReport, CheckStep, Finding};
use crate::analysis::Succession;
use crate::model::{Form, Message, Role, Turn};

pub const CHECK: Check = Check {
    name: "repeated-message",
    fires: "a message, or a run of them, is sent twice",
    rationale: "\
The model may act on a request twice, and a history that doubles soon fills the window. The usual cause is that
both the application and its framework store each message. People repeat themselves too, so a question and its
answer count as repeated only if they occur more often than the calls before explain. It is a note where the log
has no call before, and where a message came again after a call that got no answer.",
    example: "\
turn 2  user  Add a bicycle to that booking.
        user  Add a bicycle to that booking.",
    observer: || Box::new(observe),
};

/// In bytes. People do send "hello?" twice.
const SHORTEST: usize = 10;
const ADVICE: &str = "find the two places that add it to the history, and keep one";

/// A message of the user and the start of the reply to it, by their contents.
type Pair = (u64, u64);

fn observe(step: &CheckStep, report: &mut CheckReport) {
    if !has_whole_history(step.turn) {
        return;
    }
    twice_in_a_row(step, report);
    match &step.succession {
        Some(link) if gains_one_reply(link) => {}
        Some(link) if link.goes_on() => more_than_were_said(step, link.before, report),
        _ => opening_twice(step, report),
    }
}

fn twice_in_a_row(step: &CheckStep, report: &mut CheckReport) {
    let turn = step.turn;
    let messages = &turn.prompt.messages;
    // A transcript keeps a prompt that was interrupted and typed again, whether or not both were sent.
    if turn.rebuilt && turn.gaps.any() {
        return;
    }
    for index in step.first_new_message().max(1)..messages.len() {
        let message = &messages[index];
        if message.content != messages[index - 1].content || !is_distinctive(message) {
            continue;
        }
        let is_retry = step.succession.as_ref().is_some_and(|link| {
            link.only_appends() && link.shared == index && link.before.reply.is_none()
        });
        report.add_in_message(step, index, ("in a row", message.role, is_retry), || {
            let what = format!("{} is sent twice in a row", quote_message(message));
            let leaf = leaf_of_message(turn, index);
            if is_retry {
                let advice = "when you try a call again, do not add its message again";
                return Finding::near(leaf, format!("{what}; {advice}")).note();
            }
            Finding::near(leaf, format!("{what}; {ADVICE}"))
        });
    }
}

/// Whether a copy of it is suspect. Calls and results without ids can be equal by chance.
fn is_distinctive(message: &Message) -> bool {
    message.parts.iter().any(|part| {
        if part.unread.is_some() {
            return false;
        }
        if part.call.is_some() {
            return !part.call_id().is_empty();
        }
        matches!(part.form, Form::Text) && part.injected.is_none() && part.text.len() >= SHORTEST
    })
}

/// Whether the turn only appends, with at most one reply. This usual case needs no search of the
/// history.
fn gains_one_reply(link: &Succession) -> bool {
    let last_reply = last_reply_start(link.turn, link.turn.prompt.messages.len());
    link.only_appends() && last_reply.is_none_or(|at| at <= link.shared)
}

/// Each pair, with the index of its first message.
fn pairs(turn: &Turn) -> impl Iterator<Item = (usize, Pair)> {
    let messages = &turn.prompt.messages;
    let neighbours = messages.iter().zip(messages.iter().skip(1)).enumerate();
    neighbours
        .filter(|(_, (asked, reply))| user_speaks(asked) && reply.role == Role::Assistant)
        .map(|(index, (asked, reply))| (index, (asked.content, reply.content)))
}

fn more_than_were_said(step: &CheckStep, before: &Turn, report: &mut CheckReport) {
    let mut said: FxHashMap<Pair, usize> = FxHashMap::default();
    for (_, pair) in pairs(before) {
        *said.entry(pair).or_default() += 1;
    }
    let last_asked = before.prompt.messages.last().map(|last| last.content);
    let explained =
        |pair: Pair| said.get(&pair).unwrap_or(&0) + usize::from(last_asked == Some(pair.0));
    // An unknown pair means that the log lacks some calls, which could explain a copy too.
    if pairs(step.turn).any(|(_, pair)| explained(pair) == 0) {
        return;
    }
    let mut sent: FxHashMap<Pair, usize> = FxHashMap::default();
    // Where each pair first comes once too often.
    let mut copies = Vec::new();
    for (index, pair) in pairs(step.turn) {
        let times = sent.entry(pair).or_default();
        *times += 1;
        if *times == explained(pair) + 1 {
            copies.push(index);
        }
    }
    // A log without replies may hold only a sample of the calls, so one copy proves nothing there.
    let has_reply = before.reply_leaves().any(|leaf| !leaf.text.is_empty());
    if let Some(&index) = copies.first()
        && (has_reply || copies.len() > 1)
    {
        report.add_in_message(step, index + 1, "run", || describe(step.turn, index));
    }
}

/// With no call before, only a history that starts over after two exchanges or more is suspect.
fn opening_twice(step: &CheckStep, report: &mut CheckReport) {
    let messages = &step.turn.prompt.messages;
    let Some((first, opening)) = pairs(step.turn).next() else {
        return;
    };
    let Some((again, _)) = pairs(step.turn).skip(1).find(|(_, pair)| *pair == opening) else {
        return;
    };
    let is_copied = |index: usize| {
        let copy = messages.get(index + again - first);
        copy.is_some_and(|copy| copy.content == messages[index].content)
    };
    if again - first >= 4 && (first..again).all(is_copied) {
        report.add_in_message(step, again + 1, "opening", || {
            describe(step.turn, again).note()
        });
    }
}

fn describe(turn: &Turn, index: usize) -> Finding {
    let asked = quote_message(&turn.prompt.messages[index]);
    Finding::near(
        leaf_of_message(turn, index),
        format!("{asked} and the reply to it are in the history a second time; {ADVICE}"),
    )
}
