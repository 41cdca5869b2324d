//! The scenario's messages, with each tool result tied to its call.

use std::collections::VecDeque;

use super::proposal::{Payload, Proposal, id_in};
use super::{Assembler, wire};
use crate::model::{Area, Lifetime, Role};
use crate::workspace::formats::Producer;
use crate::workspace::{ChatMessage, Part, ToolCall};

/// The conversation, as far as it has been read.
struct Conversation {
    source: String,
    /// The index of the newest user message, and why that is sent.
    newest: usize,
    newest_reason: &'static str,
    /// The index of the message that began the present exchange.
    exchange: usize,
    /// Calls that have no result yet.
    open: VecDeque<ToolCall>,
    proposals: Vec<Proposal>,
    errors: Vec<String>,
}

impl Assembler<'_> {
    pub(super) fn messages(&mut self) {
        let scenario = self.scenario;
        let task = [ChatMessage::user(scenario.task.trim())];
        let (messages, newest_reason) = if scenario.messages.is_empty() {
            (&task[..], "the task, as the scenario has no messages")
        } else {
            (&scenario.messages[..], "the newest user message")
        };
        let newest = self.earlier_messages();
        let mut conversation = Conversation {
            source: scenario.source(),
            newest,
            newest_reason,
            exchange: 0,
            open: VecDeque::new(),
            proposals: Vec::new(),
            errors: Vec::new(),
        };
        // Persona mode has sent the earlier ones inside a tag.
        let first = if self.pipeline.has(Producer::TaggedContext) {
            newest
        } else {
            0
        };
        for (index, message) in messages.iter().enumerate().skip(first) {
            conversation.read(index, message);
        }
        let Conversation {
            source,
            open,
            proposals,
            errors,
            ..
        } = conversation;
        self.errors.extend(errors);
        if let Some(call) = open.front() {
            self.errors.push(format!(
                "{source}: the call to {} has no result; add a `tool` message",
                call.name
            ));
        }
        self.add_group(Area::Messages.as_str(), &source, None, proposals);
    }
}

impl Conversation {
    fn read(&mut self, index: usize, message: &ChatMessage) {
        // The budget drops whole exchanges, so that the history still opens with a user message.
        // After the newest user message, each assistant message starts an exchange.
        if message.role == Role::User || (index > self.newest && message.role == Role::Assistant) {
            self.exchange = index;
        }
        let parts = message.all_parts();
        let has_images = parts.iter().any(|part| matches!(part, Part::Image { .. }));
        if message.role != Role::User && has_images {
            return self.fail(index, "has images, which only a user's message can have");
        }
        if message.role == Role::Tool {
            return self.read_result(index, message);
        }
        if let Some(call) = std::mem::take(&mut self.open).front() {
            let fault = format!(
                "comes before the result of the call to {}; add a `tool` message",
                call.name
            );
            self.fail(index, &fault);
        }
        let is_user = message.role == Role::User;
        if message.role.instructs() || (is_user && !message.tool_calls.is_empty()) {
            let fault =
                "must be from `user`, `assistant` or `tool`, and only an assistant makes calls";
            return self.fail(index, fault);
        }
        self.read_parts(index, message, parts);
        for (place, call) in message.tool_calls.iter().enumerate() {
            let mut call = call.clone();
            if call.id.is_empty() {
                call.id = format!("call_{}_{}", index + 1, place + 1);
            }
            self.open.push_back(call.clone());
            let label = format!("call {}", call.name);
            let text = call.arguments.to_string();
            self.add(
                index,
                message.role,
                "recent context",
                &text,
                Payload::Call(call),
                &label,
            );
        }
    }

    fn read_parts(&mut self, index: usize, message: &ChatMessage, mut parts: Vec<Part>) {
        let role = message.role;
        let reason = if role == Role::User && index == self.newest {
            self.newest_reason
        } else {
            "recent context"
        };
        parts.retain(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
        let mut speaker = message.name.as_ref();
        for (place, part) in parts.into_iter().enumerate() {
            let follows = place > 0;
            match part {
                Part::Text(text) => {
                    // The name goes in the text: an API's field for the speaker, if any, refuses many names.
                    let text = match speaker.take() {
                        Some(name) => format!("{name}: {text}"),
                        None => text,
                    };
                    let payload = if follows {
                        Payload::MoreText
                    } else {
                        Payload::Text
                    };
                    self.add(index, role, reason, &text, payload, role.as_str());
                }
                Part::Image { url, detail } => {
                    let is_remote = url.starts_with("https://") || url.starts_with("http://");
                    if !is_remote && wire::inline_image(&url).is_none() {
                        let fault = "has an image that is no URL; write https://… or data:image/png;base64,…";
                        return self.fail(index, fault);
                    }
                    let payload = Payload::Image {
                        url,
                        detail,
                        follows,
                    };
                    self.add(index, role, "an image", "", payload, "image");
                }
            }
        }
    }

    fn read_result(&mut self, index: usize, message: &ChatMessage) {
        let wanted = message.tool_call_id.as_ref();
        let answered = self
            .open
            .iter()
            .position(|call| wanted.is_none_or(|id| *id == call.id));
        let Some(call) = answered.and_then(|at| self.open.remove(at)) else {
            let fault = "is a tool result without a call; give the assistant message before it `tool_calls`";
            return self.fail(index, fault);
        };
        let reason = format!("answers call to {}", call.name);
        let payload = Payload::Result { call: call.id };
        self.add(
            index,
            Role::Tool,
            &reason,
            &message.text(),
            payload,
            &call.name,
        );
    }

    /// `label` ends the section's id.
    fn add(
        &mut self,
        index: usize,
        role: Role,
        reason: &str,
        text: &str,
        payload: Payload,
        label: &str,
    ) {
        let id = id_in(Area::Messages, &format!("{}/{label}", index + 1));
        let mut proposal = Proposal::new(
            &id,
            "message",
            &self.source,
            role.usual_trust(),
            reason,
            text,
        );
        proposal.section.role = Some(role);
        proposal.section.lifetime = Some(Lifetime::Turn);
        proposal.payload = payload;
        proposal.exchange = Some(self.exchange);
        proposal.pinned = index == self.newest;
        self.proposals.push(proposal);
    }

    fn fail(&mut self, index: usize, fault: &str) {
        self.errors
            .push(format!("{}: message {} {fault}", self.source, index + 1));
    }
}
