//! A recorded turn as the fields of a scenario.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use crate::model::{Form, Role, Section, SectionKind, TemplateUse, Turn, Variable};
use crate::workspace::{CONTEXT_PREFIX, CONTEXT_TAGS, REQUEST_PREFIX, Workspace};

use super::without_blanks;

pub fn inputs(workspace: &Workspace, turn: &Turn, section: &Section) -> Value {
    let templated: Vec<_> = turn
        .templated()
        .map(|(leaf, template)| (&**leaf, template))
        .collect();
    let keys: Vec<&str> = templated
        .iter()
        .map(|(_, template)| &*template.key)
        .collect();
    let mut sections = [section]
        .into_iter()
        .chain(templated.iter().map(|(leaf, _)| *leaf));
    let bot = sections.find_map(|section| workspace.bot_of(turn, section));
    // A plain log names no bot, but its text may.
    let named = || {
        templated.iter().find_map(|(_, template)| {
            workspace.recorded_bot(&template.variables.get("bot_name")?.value)
        })
    };
    let bot = bot.or_else(named);
    let (mut context, mut request) = (Map::new(), Map::new());
    for (_, template) in &templated {
        for (name, variable) in &template.variables {
            let own = name.trim_start_matches(CONTEXT_PREFIX);
            let value = typed(variable, own, template);
            if let Some(name) = name.strip_prefix(REQUEST_PREFIX) {
                put(&mut request, name, value);
            } else if !crate::workspace::comes_from_bot(name) {
                put(&mut context, own, value);
            }
        }
    }
    for tag in CONTEXT_TAGS {
        let lines: Vec<&str> = turn
            .find(&format!("context/{tag}"))
            .iter()
            .flat_map(|leaf| leaf.text.lines())
            .collect();
        if let [_, inside @ .., _] = &lines[..] {
            context.insert(tag.to_owned(), inside.join("\n").into());
        }
    }
    let texts = |kind: SectionKind| -> Vec<String> {
        let own = turn
            .sent_leaves()
            .filter(|leaf| leaf.kind == kind && leaf.template().is_none());
        own.map(|leaf| bare(&leaf.text).to_owned())
            .filter(|text| !text.is_empty())
            .collect()
    };
    let state = texts(SectionKind::State).join("\n");
    let runtime: Map<_, _> = state
        .lines()
        .filter_map(|line| bare(line).split_once(": "))
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect();
    json!({
        "description": "",
        "bot": bot,
        "mode": workspace.mode_using(&keys, bot),
        "model": turn.model,
        "budget": turn.budget,
        "group": keys.contains(&"group_chat"),
        "task": texts(SectionKind::Task).join("\n\n"),
        "constraints": texts(SectionKind::Constraints),
        "expect": null,
        "context": context,
        "request": request,
        "runtime": runtime,
        "messages": messages(turn),
    })
}

/// A variable is recorded as text. Jinja tells a list or a `false` from its text, and records those too.
fn typed(variable: &Variable, name: &str, template: &TemplateUse) -> Value {
    let pointer = format!("/{}", name.replace('.', "/"));
    let typed = (template.jinja.as_ref()).and_then(|jinja| jinja.values.pointer(&pointer));
    let value = typed.cloned().unwrap_or_else(|| json!(variable.value));
    match variable.trust {
        Some(trust) => json!({"value": value, "trust": trust}),
        None => value,
    }
}

/// Puts a value such as `user.name` into the table that its name leads to.
fn put(table: &mut Map<String, Value>, name: &str, value: Value) {
    if let Some((outer, inner)) = name.split_once('.')
        && let Value::Object(table) = table.entry(outer).or_insert(json!({}))
    {
        return put(table, inner, value);
    }
    table.insert(name.to_owned(), value);
}

/// A section's text without the heading or bullet that an assembler put before it.
fn bare(text: &str) -> &str {
    let text = if text.starts_with('#') {
        text.split_once('\n').map_or("", |(_, rest)| rest)
    } else {
        text
    };
    text.trim().trim_start_matches("- ")
}

/// The conversation, without what the pipeline adds, and without half of a tool call.
fn messages(turn: &Turn) -> Vec<Value> {
    let is_added = |leaf: &&Arc<Section>| {
        matches!(leaf.kind, SectionKind::Context | SectionKind::Memory)
            || (leaf.template().is_some() && leaf.kind != SectionKind::Message)
    };
    let added: FxHashSet<_> = turn
        .leaves()
        .filter(is_added)
        .filter_map(|leaf| Some(&leaf.part.as_ref()?.text))
        .collect();
    let parts = || {
        turn.prompt
            .messages
            .iter()
            .flat_map(|message| &message.parts)
    };
    let ids = |calls: bool| -> FxHashSet<&str> {
        parts()
            .filter(|part| part.is_call() == calls)
            .filter_map(|part| Some(&*part.call.as_ref()?.id))
            .collect()
    };
    let called = ids(true);
    let answered = ids(false);
    let mut messages: Vec<Value> = Vec::new();
    for message in turn
        .prompt
        .messages
        .iter()
        .filter(|message| !message.role.instructs())
    {
        let mut texts = Vec::new();
        let mut calls = Vec::new();
        for part in message
            .parts
            .iter()
            .filter(|part| !added.contains(&part.text))
        {
            match (&part.call, &part.form) {
                (Some(call), _) if !called.contains(&*call.id) || !answered.contains(&*call.id) => {
                }
                (Some(call), Form::ToolCall) => {
                    let object = serde_json::from_str(&part.text)
                        .ok()
                        .filter(Value::is_object);
                    let arguments = object.unwrap_or_else(|| json!({"input": part.text}));
                    calls.push(
                        json!({"id": call.id, "name": call.tool.as_deref().unwrap_or("tool"), "arguments": arguments}),
                    );
                }
                (Some(call), _) => add_result(&mut messages, &call.id, &part.text),
                (None, Form::Text | Form::Media(_)) => texts.push(part.text.as_str()),
                _ => {}
            }
        }
        let role = if message.role == Role::Assistant {
            Role::Assistant
        } else {
            Role::User
        };
        let open = messages
            .last_mut()
            .and_then(|last| last.get_mut("tool_calls")?.as_array_mut());
        match open {
            // Some APIs give each of several parallel calls a message of its own.
            Some(open) if role == Role::Assistant => open.extend(calls),
            _ if texts.is_empty() && calls.is_empty() => {}
            _ => messages.push(without_blanks(
                json!({"role": role, "content": texts.join("\n"), "tool_calls": calls}),
            )),
        }
    }
    messages
}

/// The parts of one tool result become one message.
fn add_result(messages: &mut Vec<Value>, call: &str, text: &str) {
    if let Some(last) = messages.last_mut()
        && !call.is_empty()
        && last["tool_call_id"] == call
    {
        let earlier = last["content"].as_str().unwrap_or_default();
        last["content"] = format!("{earlier}\n{text}").into();
    } else {
        let message = json!({"role": Role::Tool, "tool_call_id": call, "content": text});
        messages.push(without_blanks(message));
    }
}
