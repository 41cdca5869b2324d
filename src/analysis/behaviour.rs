//! What happened in one turn: what was asked, what the model said and called, and what failed.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Form, Message, Part, Role, Section, Status, Trust, Turn, parse_json};

/// A longer result is not read to see whether it reports an error.
const LONGEST_ERROR_JSON: usize = 4096;

/// The tools that the reply calls, each with its arguments.
pub fn calls(turn: &Turn) -> impl Iterator<Item = (&str, &str)> {
    turn.answer_leaves()
        .filter(|leaf| leaf.is_tool_call())
        .filter_map(|leaf| Some((leaf.tool_name()?, leaf.text.as_str())))
}

/// The parts of the model's answer. A call that failed has none.
pub fn answer_parts(turn: &Turn) -> impl Iterator<Item = &Arc<Part>> {
    let leaves = turn.answer_leaves().filter(|_| turn.error.is_none());
    // A long part is shown as several leaves.
    let mut last = None;
    let parts = leaves.filter_map(|leaf| leaf.part.as_ref());
    parts.filter(move |part| {
        last.replace(*part)
            .is_none_or(|last| !Arc::ptr_eq(last, part))
    })
}

pub fn is_speech(part: &Part) -> bool {
    matches!(part.form, Form::Text) && !part.is_tool_output()
}

/// What the user wrote in a message, as opposed to what a tool or a harness put there.
pub fn spoken(message: &Message) -> impl Iterator<Item = &Arc<Part>> {
    message.parts.iter().filter(|part| {
        message.role == Role::User
            && is_speech(part)
            && part.injected.is_none()
            && part.unread.is_none()
    })
}

/// An application also puts files, reminders and retrieved text into the user's messages, and a
/// subagent has its brief there.
pub fn is_from_person(turn: &Turn, leaf: &Section) -> bool {
    let injected = leaf.part.as_ref().and_then(|part| part.injected.as_ref());
    leaf.role == Role::User
        && !leaf.is_tool_result()
        && (matches!(leaf.trust.value, Trust::User | Trust::Unknown) || !leaf.pasted().is_empty())
        && injected.is_none_or(|injected| injected.is_typed())
        && !turn.is_brief(leaf)
}

/// The text of the reply, without its reasoning and its calls. A blank line parts several choices.
pub fn said(turn: &Turn) -> Cow<'_, str> {
    match turn.reply.as_ref().filter(|_| turn.is_answered()) {
        None => Cow::Borrowed(""),
        Some(reply) if reply.has_choices => {
            let choices = reply.section.children.iter().map(speech_in);
            let choices = Vec::from_iter(choices.filter(|text| !text.is_empty()));
            choices.join("\n\n").into()
        }
        Some(reply) => speech_in(&reply.section),
    }
}

fn speech_in(reply: &Arc<Section>) -> Cow<'_, str> {
    let mut said = Cow::Borrowed("");
    for leaf in reply.leaves() {
        if leaf.status == Status::Setting || !leaf.part.as_ref().is_none_or(|it| is_speech(it)) {
            continue;
        }
        if said.is_empty() {
            said = Cow::Borrowed(leaf.text.as_str());
        } else {
            said.to_mut().push_str(&leaf.text);
        }
    }
    said
}

/// What the turn answers: the newest thing that the user wrote since the model last spoke or, if
/// there is none, the newest tool result.
pub fn asked(turn: &Turn) -> Option<&Arc<Part>> {
    let is_users = |part: &&Arc<Part>| is_speech(part) && part.injected.is_none();
    unanswered(turn)
        .find(is_users)
        .or_else(|| {
            let typed = unanswered(turn).filter(|part| part.typed().is_some());
            typed.max_by_key(|part| part.text.len())
        })
        .or_else(|| unanswered(turn).next())
}

/// Whether a result that this turn answers is an error. Older ones in its history do not count.
pub fn has_tool_error(turn: &Turn) -> bool {
    unanswered(turn).any(|part| is_tool_error(part))
}

/// Some APIs have no flag for a failed tool, so a result also counts if it plainly says so.
pub fn is_tool_error(part: &Part) -> bool {
    let Some(call) = part.call.as_ref() else {
        return false;
    };
    if call.failed {
        return true;
    }
    let text = part.text.peek();
    let text = text.trim_start();
    let openings = [
        "Error:",
        "error:",
        "ERROR:",
        "Traceback (most recent call last)",
        // Codex's tool that runs code.
        "Script failed\n",
        "Script error:\n",
    ];
    let reports_error = |json: Value| match &json["error"] {
        Value::String(message) => !message.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        other => *other == true,
    };
    openings.iter().any(|opening| text.starts_with(opening))
        || (text.len() <= LONGEST_ERROR_JSON
            && text.contains("\"error\"")
            && parse_json(text).is_ok_and(reports_error))
}

/// The parts that came after the model last spoke, the newest first.
fn unanswered(turn: &Turn) -> impl Iterator<Item = &Arc<Part>> {
    let newest_first = turn.prompt.messages.iter().rev();
    newest_first
        .take_while(|message| message.role != Role::Assistant)
        .filter(|message| !message.role.instructs())
        .flat_map(|message| message.parts.iter().rev())
}
