//! What a provider charges for a whole request.
//!
//! The framing is what a provider adds around messages, tools and calls, less the rows that it keeps
//! from the model, so it can be negative. The rules for images and Anthropic's tool preambles are the
//! published ones. The other constants come from chat templates and real calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::profile::Style;
use super::{Profile, preamble, schema};
use crate::model::{Form, HistoryCost, Message, MessageCost, Part, Role, Turn};

/// The tokens, and whether they are an estimate.
pub fn cost(turn: &Turn, history: HistoryCost, profile: &Profile) -> (i64, bool) {
    let prompt = &turn.prompt;
    let mut instructions: Vec<_> = prompt.system.iter().collect();
    if preamble::shows_tools(prompt, profile) {
        instructions.extend(&prompt.tools);
    }
    let instructions: i64 = instructions
        .iter()
        .map(|message| i64::from(message_cost(message, profile).whole))
        .sum();
    let before_history =
        i64::from(profile.per_request) + instructions + preamble::cost(turn, profile);
    let total = before_history + history.whole;
    (total, profile.estimated || history.is_rough)
}

/// The cost of the turn's messages, going on from that of `before` if the turn only adds to them.
pub fn history_cost(turn: &Turn, before: Option<&Turn>, profile: &Profile) -> HistoryCost {
    let messages = &turn.prompt.messages;
    let (mut history, known) = match before {
        Some(Turn {
            tally: Some(tally),
            prompt,
            ..
        }) if messages.starts_with(&prompt.messages, Arc::ptr_eq) => {
            (tally.history, prompt.messages.len())
        }
        _ => (HistoryCost::default(), 0),
    };
    for message in messages.iter().skip(known) {
        let cost = message_cost(message, profile);
        history.whole += i64::from(cost.whole);
        history.has_image |= cost.has_image;
        history.is_rough |= cost.is_rough;
    }
    history
}

pub fn part_cost(part: &Part, profile: &Profile) -> i64 {
    match &part.form {
        Form::Media(media) if &*media.kind == "image" => profile.image.cost(media),
        Form::Media(media) if !media.is_text => 0,
        // Gemini can send a signature as a part of its own.
        Form::Unknown(kind) if matches!(&**kind, "thoughtSignature" | "thought_signature") => 0,
        Form::Definition(tool) if tool.output.is_some() => {
            if is_charged_schema(part, profile) {
                profile.text(&schema::output(tool, profile.style))
            } else {
                0
            }
        }
        // OpenAI repeats a loaded tool in the search's result, where it is counted.
        Form::Definition(tool)
            if tool.is_deferred() && part.unread.is_none() && profile.style != Style::Anthropic =>
        {
            0
        }
        Form::Definition(tool) => profile.text(&schema::tool(tool, profile.style)),
        _ => profile.stored(&part.text),
    }
}

fn is_charged_schema(part: &Part, profile: &Profile) -> bool {
    profile.reads_output_schema && part.schema_place().is_some_and(|place| place.is_in_prompt)
}

pub fn message_cost(message: &Message, profile: &Profile) -> MessageCost {
    *message.cost.get_or_init(|| count_message(message, profile))
}

fn count_message(message: &Message, profile: &Profile) -> MessageCost {
    let is_unread = !message.parts.is_empty() && message.parts.iter().all(|it| it.unread.is_some());
    let mut whole = if is_unread {
        0
    } else {
        framing(message, profile)
    };
    let (mut has_image, mut is_rough) = (false, false);
    for part in message.parts.iter().filter(|part| part.unread.is_none()) {
        if let Some(image) = part.media().filter(|media| &*media.kind == "image") {
            has_image = true;
            is_rough |= !profile.image.is_exact(image);
        }
        whole += part_cost(part, profile);
        if part.is_reasoning() {
            whole += i64::from(profile.per_thought);
        }
    }
    MessageCost {
        // A message is no longer than a record, so its count fits.
        whole: i32::try_from(whole).unwrap_or(i32::MAX),
        has_image,
        is_rough,
    }
}

fn framing(message: &Message, profile: &Profile) -> i64 {
    if let [part] = &message.parts[..]
        && part.schema_place().is_some()
    {
        return i64::from(is_charged_schema(part, profile)) * i64::from(profile.per_output_schema);
    }
    if message.lists_tools() {
        let shown = message.parts.iter().filter(|part| part.unread.is_none());
        return shown.count() as i64 * i64::from(profile.per_tool);
    }
    let around = if message.role == Role::System {
        profile.system_framing()
    } else {
        i64::from(profile.per_message)
    };
    let calls: Vec<i64> = message
        .parts
        .iter()
        .filter(|part| part.is_call() && part.unread.is_none())
        .map(|call| call_framing(call, profile))
        .collect();
    let parallel = if calls.len() > 1 {
        calls.len() as i64 * i64::from(profile.per_parallel_call)
    } else {
        0
    };
    let name = message
        .name
        .as_ref()
        .map_or(0, |name| 1 + profile.text(name));
    around + name + parallel + calls.iter().sum::<i64>()
}

fn call_framing(call: &Part, profile: &Profile) -> i64 {
    let name = call
        .call
        .as_ref()
        .and_then(|link| link.tool.as_ref())
        .map_or(0, |tool| profile.text(tool));
    // OpenAI and Gemini repeat the name in the result.
    let names = if matches!(profile.style, Style::Anthropic | Style::Json) {
        name
    } else {
        2 * name
    };
    let arguments = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&call.text)
        .map_or(0, |named| named.len());
    i64::from(profile.per_tool_call) + names + arguments as i64 * i64::from(profile.per_argument)
}
