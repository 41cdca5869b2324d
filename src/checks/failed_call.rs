//! A call that failed, with the section that its error is about.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::messages::leaf_at;
use super::{
    Check, CheckReport, CheckStep, Finding, invalid_request, over_budget, unpaired_tool_call,
};
use crate::model::{Json, MessageAt, Name, PartAt, Section, Turn};
use crate::provider::{Fault, says_too_long};
use crate::secrets::redact;
use crate::text::prose::{is_in_name, places_of_name};
use crate::text::{in_quotes, pattern};

pub const CHECK: Check = Check {
    name: "failed-call",
    fires: "a call failed, and no other check says why",
    rationale: "\
The finding points at the section that the error names by a call's id, a message's index or a tool's name. If the
prompt was too long, it points at the largest section. Errors that differ only in numbers and ids are one finding.
A rate limit, an overloaded server, a timeout or a cancelled call says nothing about the prompt, and is a note.",
    example: "turn 7  400  messages.4.content.0.image: the image is larger than 5 MB",
    observer: || Box::new(observe),
};

const LONGEST_ERROR: usize = 200;
/// A shorter id could be any word of an error.
const SHORTEST_ID: usize = 5;

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let turn = step.turn;
    let Some(error) = &turn.error else { return };
    if turn.is_stale() || is_explained(step, error) {
        return;
    }
    let words = error.split_whitespace();
    let kind: Vec<_> = words
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '_'))
        .collect();
    report.add(turn.id, (turn.exchange.status, kind), || {
        describe(turn, error)
    });
}

fn is_explained(step: &CheckStep, error: &str) -> bool {
    let has = |check: &Check| step.fired.contains(&check.name);
    if says_too_long(error) {
        return has(&over_budget::CHECK);
    }
    is_refused(step.turn) && (has(&unpaired_tool_call::CHECK) || has(&invalid_request::CHECK))
}

/// Whether the call failed because of what its body holds, as far as the log tells.
pub fn is_refused(turn: &Turn) -> bool {
    fault(turn) == Some(Fault::Body) && turn.exchange.status.is_none_or(|status| status >= 400)
}

/// The provider's words for a refused call, to follow what a check says about it. Else nothing.
pub fn refusal(turn: &Turn) -> String {
    match &turn.error {
        Some(error) if is_refused(turn) => format!(" (the call failed: {})", quoted(error)),
        _ => String::new(),
    }
}

fn fault(turn: &Turn) -> Option<Fault> {
    let error = turn.error.as_deref()?;
    let body = turn.reply.as_ref().map(|reply| reply.raw.as_str());
    match Fault::of(turn.exchange.status, error) {
        // An error's code is only in the body.
        _ if body.is_some_and(|body| Fault::of(None, body) == Fault::Spent) => Some(Fault::Spent),
        fault => Some(fault),
    }
}

fn quoted(error: &str) -> String {
    in_quotes(&redact::text(error), LONGEST_ERROR)
}

fn describe(turn: &Turn, error: &str) -> Finding {
    let failed = format!("the call failed: {}", quoted(error));
    if says_too_long(error)
        && let Some(finding) = over_budget::too_long(turn, &failed)
    {
        return finding;
    }
    match fault(turn) {
        Some(Fault::Passing) => {
            return Finding::new(format!("{failed}; try such calls again after a pause")).note();
        }
        Some(Fault::Spent) => {
            return Finding::new(format!(
                "{failed}; the account's credit or quota is used up"
            ));
        }
        _ => {}
    }
    let named = by_call_id(turn, error)
        .or_else(|| by_index(turn, error))
        .or_else(|| by_tool_name(turn, error));
    let advice = match (named, turn.exchange.status) {
        (Some(leaf), _) => format!("that is about {}, so mend what writes it", leaf.id),
        (None, Some(401..=404)) => "check the key, the address and the model's name".to_owned(),
        (None, _) => match turn.predecessor {
            Some(before) => format!(
                "see what is new in it with `promptscope diff LOG {before} {}`",
                turn.id
            ),
            None => format!(
                "see what was sent with `promptscope show LOG --turn {}`",
                turn.id
            ),
        },
    };
    Finding::near(named, format!("{failed}; {advice}"))
}

fn by_call_id<'a>(turn: &'a Turn, error: &str) -> Option<&'a Arc<Section>> {
    let words: Vec<_> = error.split(|c| !is_in_name(c)).collect();
    let is_named = |id: &Name| id.len() >= SHORTEST_ID && words.contains(&id.as_str());
    turn.leaves()
        .find(|leaf| leaf.call_id().is_some_and(is_named))
}

/// For `messages.3.content.1`, `input[3]`, `tools[0]` and the like.
fn by_index<'a>(turn: &'a Turn, error: &str) -> Option<&'a Arc<Section>> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let lists = Json::HISTORIES.join("|");
        pattern(&format!(
            r"(?i)\b(?:({lists}|tools|system)[.\[]+|(message) (?:at )?(?:index )?)(\d+)\]?(?:\.(?:content|parts)[.\[]+(\d+))?",
        ))
    });
    let found = PATH.captures(error)?;
    let list = found.get(1).map_or("messages", |list| list.as_str());
    let index: usize = found[3].parse().ok()?;
    let part = found.get(4).and_then(|part| part.as_str().parse().ok());
    let at = match &*list.to_ascii_lowercase() {
        "tools" => PartAt {
            message: MessageAt::Tools,
            index,
        },
        "system" => PartAt {
            message: MessageAt::System(0),
            index,
        },
        list => PartAt {
            message: message_at(turn, list, index)?,
            index: part.unwrap_or(0),
        },
    };
    if at.message == MessageAt::Tools {
        turn.prompt.part(at)?;
    }
    leaf_at(turn, at)
}

/// Counts from the end, since a request's list can start with instructions, or continue a history
/// that the provider keeps.
fn message_at(turn: &Turn, list: &str, index: usize) -> Option<MessageAt> {
    let sent = turn.request.as_ref()?.get(list)?.items().len();
    let from_end = sent.checked_sub(index).filter(|count| *count > 0)?;
    let (system, history) = (turn.prompt.system.len(), turn.prompt.messages.len());
    if from_end <= history {
        return Some(MessageAt::History(history - from_end));
    }
    Some(MessageAt::System((system + history).checked_sub(from_end)?))
}

/// A name that is a plain word, such as `search`, counts only in quotation marks.
fn by_tool_name<'a>(turn: &'a Turn, error: &str) -> Option<&'a Arc<Section>> {
    let is_named = |name: &str| {
        let is_plain_word = name.bytes().all(|byte| byte.is_ascii_lowercase());
        places_of_name(error, name)
            .any(|at| !is_plain_word || error[..at].ends_with(['\'', '"', '`']))
    };
    turn.leaves()
        .find(|leaf| leaf.tool_name().is_some_and(is_named))
}
