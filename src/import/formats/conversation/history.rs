//! What has been said in one conversation so far, and the call that would send it.

use serde_json::{Value, json};

use super::message::Message;
use crate::import::call::{Call, history_key};
use crate::import::formats::home_grown::{Identity, names};
use crate::model::{Gaps, Json, Name, Sequence, Text, hash_of};
use crate::provider::{OpenAiResponses, raw_field};

#[derive(Default)]
pub struct History {
    /// The line of the first message that no call has.
    pub line: usize,
    pub identity: Identity,
    pub messages: Sequence<Text>,
    pub hash: u64,
    /// The application's fields of the messages since the last reply, for the next call's metadata.
    pub notes: Vec<(Name, Json)>,
    /// The fields that say when the last message was written.
    pub time: Vec<(Name, Json)>,
    pub has_system: bool,
    /// It holds more than instructions.
    pub has_begun: bool,
    pub has_call: bool,
    pub ends_in_reply: bool,
    /// It is mini-swe-agent's, which stops without sending the output of its last command.
    pub is_trajectory: bool,
    /// Its last messages were handed on without a reply, because the input had ended.
    pub was_given_up: bool,
    /// Some content is a list of blocks, so the messages must tell which API they are in.
    has_blocks: bool,
    has_items: bool,
}

impl History {
    /// Notes what the message shows of the conversation's API.
    pub fn learn_from(&mut self, message: &Message) {
        self.has_blocks |= raw_field(&message.sent, "content").starts_with('[');
        self.has_items |= message.is_item;
        self.is_trajectory |= message.is_command_result();
    }

    pub fn push(&mut self, line: usize, message: &Message) {
        if self.messages.is_empty() || (self.has_call && self.ends_in_reply) {
            self.line = line;
        }
        let instructs = message.role == "system" || message.role == "developer";
        self.has_system |= instructs;
        self.has_begun |= !instructs;
        let text = Text::from(message.sent.to_string());
        self.hash = hash_of((self.hash, text.fingerprint()));
        self.ends_in_reply = message.is_reply;
        let fields = message.rest.fields().iter();
        let time = fields.filter(|(name, _)| names::is_time(name));
        self.time = time.cloned().collect();
        self.messages.push(text);
    }

    /// Whether it ends in messages that may have been sent, and that no call has.
    pub fn has_unanswered(&self) -> bool {
        let has_ended = self.is_trajectory && self.has_call;
        !(self.messages.is_empty() || self.ends_in_reply || has_ended || self.was_given_up)
    }

    pub fn call(&self, line: usize) -> Call {
        let key = if self.has_items {
            "input"
        } else {
            history_key(&self.messages)
        };
        let messages = Json::List(self.messages.clone());
        let mut call = Call {
            line,
            api: self.has_items.then_some(&OpenAiResponses),
            request: Some(Json::object([(key, Some(messages))])),
            thread: self.identity.thread.clone(),
            gaps: Gaps {
                system: !self.has_system,
                ..Gaps::default()
            },
            rebuilt: true,
            ..Call::default()
        };
        call.exchange.ids.user = self.identity.user.clone();
        call
    }

    pub fn response(&self, message: &Json) -> Option<Value> {
        let message: Value = message.parse().ok()?;
        Some(if self.has_items {
            json!({"output": [message]})
        } else if message["parts"].is_array() {
            json!({"candidates": [{"content": message}]})
        } else if self.has_blocks && message["tool_calls"].is_null() {
            message
        } else {
            json!({"choices": [{"message": message}]})
        })
    }
}
