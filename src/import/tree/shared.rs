//! The messages and sections that the turns of one model have in common.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::infer;
use super::injected::{self, Origins};
use crate::model::{Json, Message, Prompt, Role, Section, Store, Text, hash_of, parse_json};
use crate::provider::{Dialect, Field};
use crate::tokens::{self, Profile};

#[derive(Default)]
pub struct Shared {
    /// A message is read again when its cache marker moves, and a reply when it is sent back.
    texts: Store,
    messages: FxHashMap<(Field, Text), Arc<Message>>,
    /// Several lists of tools as one, by their raw JSON.
    tool_lists: FxHashMap<u64, Arc<Message>>,
    /// The system and tools groups, by the raw JSON they were made from.
    groups: FxHashMap<u64, Arc<Section>>,
    /// By raw JSON, number, and the message before, which names the tool of a result.
    sections: FxHashMap<(u64, u32, u64), Arc<Section>>,
}

/// A request, and what it takes to read it.
pub struct Request<'a> {
    pub dialect: &'a dyn Dialect,
    pub body: &'a Json,
    /// The messages that the provider put before the request's own.
    pub earlier: &'a [Text],
    pub origins: &'a Origins,
    pub profile: &'a Profile,
}

impl Shared {
    pub fn prompt(&mut self, request: &Request) -> Result<Prompt, String> {
        let mut prompt = Prompt {
            dialect: request.dialect.name(),
            ..Prompt::default()
        };
        let mut tools = Vec::new();
        let mut messages = Vec::new();
        for raw in request.earlier {
            messages.push(self.message(request, Field::Messages, raw)?);
        }
        let is_null = |value: &Json| value.raw().is_some_and(|raw| &**raw == "null");
        for (key, value) in request
            .body
            .fields()
            .iter()
            .filter(|(_, value)| !is_null(value))
        {
            let field = request.dialect.field(key);
            let list = match field {
                Field::System => &mut prompt.system,
                Field::Tools => &mut tools,
                Field::Messages => &mut messages,
                Field::Setting => {
                    prompt.settings.push((key.clone(), value.clone()));
                    continue;
                }
            };
            list.reserve_exact(value.items().len());
            for raw in value.raw().into_iter().chain(value.items()) {
                list.push(self.message(request, field, raw)?);
            }
        }
        let opening = messages
            .iter()
            .take_while(|message| message.role.instructs())
            .count();
        for message in messages.drain(..opening) {
            if message.lists_tools() {
                &mut tools
            } else {
                &mut prompt.system
            }
            .push(message);
        }
        prompt.messages = messages.into();
        prompt.system.retain(|message| !message.parts.is_empty());
        tools.retain(|list| list.lists_tools());
        prompt.tools = if tools.len() > 1 {
            Some(self.one_list(&tools))
        } else {
            tools.pop()
        };
        Ok(prompt)
    }

    fn message(
        &mut self,
        request: &Request,
        field: Field,
        raw: &Text,
    ) -> Result<Arc<Message>, String> {
        let key = (field, raw.clone());
        if let Some(known) = self.messages.get(&key) {
            return Ok(known.clone());
        }
        let value: Value = parse_json(raw)?;
        let message = match field {
            Field::System => Message::new(Role::System, request.dialect.system(&value)),
            Field::Tools => Message::new(Role::System, request.dialect.tools(&value)),
            _ => injected::mark(
                self.with_shared_texts(request.dialect.message(&value)),
                request.origins,
            ),
        };
        let mut message = Message {
            raw: raw.clone(),
            ..message
        };
        tokens::count_message(&mut message, request.profile);
        let message = Arc::new(message);
        self.messages.insert(key, message.clone());
        Ok(message)
    }

    pub fn with_shared_texts(&mut self, mut message: Message) -> Message {
        message
            .parts
            .iter_mut()
            .for_each(|part| self.texts.share(&mut Arc::make_mut(part).text));
        message
    }

    fn one_list(&mut self, lists: &[Arc<Message>]) -> Arc<Message> {
        let parts = lists
            .iter()
            .flat_map(|list| &list.parts)
            .cloned()
            .map(Arc::unwrap_or_clone);
        let joined = || Arc::new(Message::new(Role::System, parts.collect()));
        self.tool_lists
            .entry(key_of(lists))
            .or_insert_with(joined)
            .clone()
    }

    pub fn group(
        &mut self,
        messages: &[Arc<Message>],
        profile: &Profile,
        make: impl FnOnce() -> Arc<Section>,
    ) -> Arc<Section> {
        self.groups
            .entry(key_of(messages))
            .or_insert_with(|| {
                let mut group = make();
                tokens::count_section(&mut group, profile);
                group
            })
            .clone()
    }

    pub fn message_sections(
        &mut self,
        prompt: &Prompt,
        numbers: &[u32],
        profile: &Profile,
    ) -> Vec<Arc<Section>> {
        let mut before = 0;
        let section = |(index, (message, number)): (usize, (&Arc<Message>, &u32))| {
            let key = (
                message.raw.fingerprint() ^ message.content,
                *number,
                std::mem::replace(&mut before, message.content),
            );
            self.sections
                .entry(key)
                .or_insert_with(|| {
                    let mut section =
                        infer::message(infer::History::up_to(&prompt.messages, index), *number);
                    tokens::count_section(&mut section, profile);
                    section
                })
                .clone()
        };
        prompt
            .messages
            .iter()
            .zip(numbers)
            .enumerate()
            .map(section)
            .collect()
    }
}

fn key_of(messages: &[Arc<Message>]) -> u64 {
    hash_of(
        messages
            .iter()
            .map(|message| (&message.raw, message.content))
            .collect::<Vec<_>>(),
    )
}
