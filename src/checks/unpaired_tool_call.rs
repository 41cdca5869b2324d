//! A tool call without its result, or a result without its call.

use super::failed_call::refusal;
use super::messages::{has_whole_history, last_reply_start, leaf_at};
use super::{Check, CheckReport, CheckStep, Finding};
use crate::model::{CallLink, Message, PartAt, Role, Turn};
use crate::provider;

pub const CHECK: Check = Check {
    name: "unpaired-tool-call",
    fires: "a call has no result, or a result has no call",
    rationale: "\
Most providers refuse such a history, and go on refusing it for the rest of the conversation. The usual causes
are trimming that cuts between a call and its result, and a tool that was interrupted. Tools that the provider
runs itself need no result. A request that was rebuilt from spans or a transcript is only reported if the call
failed, since such logs often lose the pairing.",
    example: "\
turn 3  tool       call_7: 07:10, 11:40      (the call was trimmed away)
        assistant  At 07:10.",
    observer: || Box::new(observe),
};

/// How far a partner is looked for. Without a bound, a history of orphans would take quadratic time.
const FARTHEST: usize = 512;

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let turn = step.turn;
    if !has_whole_history(turn) || (turn.is_retold && turn.error.is_none()) {
        return;
    }
    let messages = &turn.prompt.messages;
    let first_new = step.first_new_message();
    // The calls that the kept history ends with may have lost their results, or gained them.
    let start = last_reply_start(turn, first_new).unwrap_or(first_new);
    let last_reply = last_reply_start(turn, messages.len()).unwrap_or(0);
    for (index, message) in messages.iter().enumerate().skip(start) {
        for (nth, part) in message.parts.iter().enumerate() {
            let Some(link) = &part.call else { continue };
            let leaf = || leaf_at(turn, PartAt::in_history(index, nth));
            if part.is_result() {
                if !has_call(turn, index, link) {
                    report.add_in_message(step, index, "no call", || {
                        Finding::near(leaf(), without_call(turn, link))
                    });
                }
            } else if !has_result(turn, index, nth, link) && !is_providers(turn, message) {
                let describe = || Finding::near(leaf(), without_result(turn, link));
                if index < last_reply {
                    report.add_in_message(step, last_reply, "no result", describe);
                } else {
                    report.add(turn.id, "no result", describe);
                }
            }
        }
    }
}

/// Where an API gives calls no ids, it goes by their order. Clients put all sorts in a result's name.
fn are_paired(a: &CallLink, b: &CallLink) -> bool {
    a.id.is_empty() || b.id.is_empty() || a.id == b.id
}

fn has_call(turn: &Turn, index: usize, result: &CallLink) -> bool {
    let earlier = (0..=index).rev().take(FARTHEST);
    let mut calls = (earlier.clone())
        .flat_map(|index| &turn.prompt.messages[index].parts)
        .filter(|part| part.is_call())
        .filter_map(|part| part.call.as_ref());
    calls.any(|call| are_paired(call, result))
        || (index >= FARTHEST && are_one_round(turn, earlier))
}

/// Whether the model does not speak anew in these messages, so that a partner may lie beyond them.
fn are_one_round(turn: &Turn, mut indexes: impl Iterator<Item = usize>) -> bool {
    indexes.all(|index| turn.prompt.messages[index].role != Role::Assistant)
}

/// `call` is part `nth` of message `index`.
fn has_result(turn: &Turn, index: usize, nth: usize, call: &CallLink) -> bool {
    let messages = &turn.prompt.messages;
    let mut end = messages.len().min(index + FARTHEST);
    let mut served_first = 0;
    if call.id.is_empty() {
        // Without ids, results answer the calls in order, and before the model speaks again.
        let is_models = |index: &usize| messages[*index].role == Role::Assistant;
        let mut after_reply = (index..end).skip_while(is_models);
        end = after_reply.find(is_models).unwrap_or(end);
        let earlier = messages[index].parts[..nth].iter();
        served_first = earlier.filter(|part| part.is_call()).count();
    }
    let is_out_of_reach = || end == index + FARTHEST && are_one_round(turn, index + 1..end);
    (index..end)
        .flat_map(|index| &messages[index].parts)
        .filter(|part| part.is_result())
        .filter_map(|part| part.call.as_ref())
        .filter(|result| are_paired(call, result))
        .nth(served_first)
        .is_some()
        || is_out_of_reach()
}

fn is_providers(turn: &Turn, message: &Message) -> bool {
    provider::named(turn.prompt.api).is_some_and(|api| api.runs_calls_of(message))
}

fn without_call(turn: &Turn, result: &CallLink) -> String {
    format!(
        "the result {} answers no call in the history{}; when you trim, drop a call and its results together",
        named(result),
        refusal(turn)
    )
}

fn without_result(turn: &Turn, call: &CallLink) -> String {
    format!(
        "the call {} has no result{}; send a result for every call, also one that was interrupted",
        named(call),
        refusal(turn)
    )
}

fn named(link: &CallLink) -> String {
    match &link.tool {
        Some(tool) if link.id.is_empty() => format!("of {tool}"),
        Some(tool) => format!("{} of {tool}", link.id),
        None if link.id.is_empty() => "of a tool".to_owned(),
        None => link.id.to_string(),
    }
}
