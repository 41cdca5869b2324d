//! The scenario's messages, with each tool result tied to its call.

use std::collections::VecDeque;

use super::Assembler;
use super::item::{Form, Item};
use crate::model::{Area, Lifetime, Role};
use crate::workspace::formats::Producer;
use crate::workspace::{ChatMessage, ToolCall, ToolSpec};

impl Assembler<'_> {
    pub(super) fn messages(&mut self) {
        let (scenario, source) = (self.scenario, self.scenario.source());
        let task = [ChatMessage::user(scenario.task.trim())];
        let messages = if scenario.messages.is_empty() {
            &task[..]
        } else {
            &scenario.messages
        };
        let newest = self.earlier_messages();
        let tagged = if self.pipeline.has(Producer::TaggedContext) {
            newest
        } else {
            0
        };
        let mut items = Vec::new();
        let mut open: VecDeque<ToolCall> = VecDeque::new();
        let mut unit = 0;
        for (index, message) in messages.iter().enumerate().skip(tagged) {
            // Earlier history goes an exchange at a time, so that what is left still opens with the user.
            if message.role == Role::User || (index > newest && message.role == Role::Assistant) {
                unit = index;
            }
            let mut add = |label: &str, reason: &str, text: &str, form: Form| {
                let id = format!("{}/{}/{label}", Area::Messages.as_str(), index + 1);
                let mut item = Item::new(
                    &id,
                    "message",
                    &source,
                    message.role.usual_trust(),
                    reason,
                    text,
                );
                (item.section.role, item.section.lifetime) =
                    (Some(message.role), Some(Lifetime::Turn));
                items.push(Item {
                    form,
                    unit: Some(unit),
                    pinned: index == newest,
                    ..item
                });
            };
            let mut fail = |fault: &str| {
                self.errors
                    .push(format!("{source}: message {} {fault}", index + 1))
            };
            if message.role == Role::Tool {
                let answers = |call: &ToolCall| {
                    message
                        .tool_call_id
                        .as_ref()
                        .is_none_or(|id| *id == call.id)
                };
                match open.iter().position(answers).and_then(|at| open.remove(at)) {
                    Some(call) => {
                        let reason = format!("answers call to {}", call.name);
                        add(
                            &call.name,
                            &reason,
                            &message.content,
                            Form::Result { call: call.id },
                        );
                    }
                    None => fail(
                        "is a tool result without a call; give the assistant message before it `tool_calls`",
                    ),
                }
                continue;
            }
            if let Some(call) = std::mem::take(&mut open).front() {
                fail(&format!(
                    "comes before the result of the call to {}; add a `tool` message",
                    call.name
                ));
            }
            if message.role.instructs()
                || (message.role == Role::User && !message.tool_calls.is_empty())
            {
                fail(
                    "must be from `user`, `assistant` or `tool`, and only an assistant makes calls",
                );
                continue;
            }
            if let Some(call) = message
                .tool_calls
                .iter()
                .find(|call| !ToolSpec::accepts_name(&call.name))
            {
                fail(&format!(
                    "calls `{}`, which {}",
                    call.name,
                    ToolSpec::REFUSED_NAME
                ));
            }
            if !message.content.trim().is_empty() {
                let reason = match index == newest && message.role == Role::User {
                    true if scenario.messages.is_empty() => {
                        "the task, as the scenario has no messages"
                    }
                    true => "the newest user message",
                    false => "recent context",
                };
                // Not every API has a field for the speaker, and none takes a name in any script.
                let speaker = message
                    .name
                    .as_ref()
                    .map(|name| format!("{name}: "))
                    .unwrap_or_default();
                add(
                    message.role.as_str(),
                    reason,
                    &(speaker + &message.content),
                    Form::Text,
                );
            }
            for (place, call) in message.tool_calls.iter().enumerate() {
                let id = if call.id.is_empty() {
                    format!("call_{}_{}", index + 1, place + 1)
                } else {
                    call.id.clone()
                };
                let call = ToolCall { id, ..call.clone() };
                open.push_back(call.clone());
                add(
                    &format!("call {}", call.name),
                    "recent context",
                    &call.arguments.to_string(),
                    Form::Call(call),
                );
            }
        }
        if let Some(call) = open.front() {
            self.errors.push(format!(
                "{source}: the call to {} has no result; add a `tool` message",
                call.name
            ));
        }
        self.add_group(Area::Messages.as_str(), &source, None, items);
    }
}
