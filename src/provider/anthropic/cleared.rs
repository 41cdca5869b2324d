//! What Anthropic took out of a prompt before the model read it. The response says how much it
//! cleared, and it clears the oldest first.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::model::{Name, Part, PartAt, Prompt, Unread, parse_json};
use crate::provider::UnreadParts;
use crate::provider::node::Outline;
use crate::provider::values::{count, items};

pub fn parts(prompt: &Prompt, response: &Value) -> UnreadParts {
    let mut cleared = Vec::new();
    for edit in items(&response["context_management"]["applied_edits"]) {
        let amount = |key: &str| usize::try_from(count(&edit[key])?).ok();
        if let Some(uses) = amount("cleared_tool_uses") {
            cleared.extend(tool_uses(prompt, &edit["type"], uses));
        }
        if let Some(turns) = amount("cleared_thinking_turns") {
            cleared.extend(thinking(prompt, turns));
        }
    }
    for change in items(&response["input_transformations"]) {
        if change["type"] == "thinking_dropped" {
            cleared.extend(
                change["path"]
                    .as_str()
                    .and_then(|path| part_at(prompt, path)),
            );
        }
    }
    cleared
        .into_iter()
        .map(|at| (at, Unread::Cleared))
        .collect()
}

/// The results of the oldest calls and, if the request's rule of this `kind` says so, their arguments.
fn tool_uses(prompt: &Prompt, kind: &Value, uses: usize) -> Vec<PartAt> {
    let settings = prompt.setting("context_management").unwrap_or_default();
    let rule = items(&settings["edits"])
        .iter()
        .find(|rule| rule["type"] == *kind);
    let rule = rule.unwrap_or(&Value::Null);
    let lists = |key: &str, tool: &Option<Name>| {
        items(&rule[key])
            .iter()
            .any(|listed| listed.as_str() == tool.as_deref())
    };
    let mut ids = FxHashSet::default();
    let mut cleared = Vec::new();
    for (at, part) in prompt.parts() {
        let Some(link) = &part.call else { continue };
        if part.is_result() {
            if ids.contains(&link.id) {
                cleared.push(at);
            }
        } else if ids.len() < uses && !lists("exclude_tools", &link.tool) {
            ids.insert(&link.id);
            if rule["clear_tool_inputs"] == true || lists("clear_tool_inputs", &link.tool) {
                cleared.push(at);
            }
        }
    }
    cleared
}

/// The thinking of the oldest `turns` answers. An answer runs up to the user's next own message.
fn thinking(prompt: &Prompt, turns: usize) -> Vec<PartAt> {
    let mut cleared = Vec::new();
    let mut finished = 0;
    let mut has_thought = false;
    for (number, message) in prompt.messages.iter().enumerate() {
        if message.is_question() && has_thought {
            finished += 1;
            has_thought = false;
        }
        if finished == turns {
            break;
        }
        for (index, part) in message.parts.iter().enumerate() {
            if part.is_reasoning() {
                has_thought = true;
                cleared.push(PartAt::in_history(number, index));
            }
        }
    }
    cleared
}

/// The part at a path such as `messages.3.content.0`.
fn part_at(prompt: &Prompt, path: &str) -> Option<PartAt> {
    let (item, inside) = path.strip_prefix("messages.")?.split_once('.')?;
    // Messages with the system role that open the request's list are not in the history.
    let opening = prompt
        .system
        .iter()
        .filter(|message| message.raw.starts_with('{'))
        .count();
    let number = item.parse::<usize>().ok()?.checked_sub(opening)?;
    let message = prompt.messages.get(number)?;
    let value: Value = parse_json(&message.raw).ok()?;
    let outline = Outline::of(&value);
    let block = outline
        .root()
        .pointed_at(&format!("/{}", inside.replace('.', "/")))?;
    let is_it = |part: &Arc<Part>| part.is_reasoning() && block.extent().contains(&part.position);
    let index = message.parts.iter().position(is_it)?;
    Some(PartAt::in_history(number, index))
}
