//! Reads requests into the messages that the turns of one model have in common.

use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use serde_json::Value;
use smallvec::SmallVec;

use super::injected;
use super::origins::Origins;
use super::sections::key_of;
use super::split::leaf_ends;
use super::variants::{Variants, newest_exchange};
use crate::memo::Memo;
use crate::model::{
    Effect, Json, Message, Name, Part, Prompt, Role, Sequence, Store, Text, hash_of, parse_json,
};
use crate::provider::{self, Api, Caching, Field};
use crate::text::places;
use crate::tokens::Profile;

/// A list of messages longer than this is remembered, so that its next version is read from where
/// it differs.
const LONG_LIST: usize = 32;
/// Instructions of this many bytes are stored in pieces, which prompts that differ a little can share.
const LONG_INSTRUCTIONS: usize = 1024;
/// A text up to this long is stored as a slice of its message's JSON, unless it has escapes.
const SHORT_TEXT: usize = 512;

/// As JSON writes it.
static BLANK_LINE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r"\n\n"));

#[derive(Default)]
pub struct Messages {
    /// Unless a request says otherwise, the model is not shown its thinking in earlier exchanges.
    hides_thinking: bool,
    /// One copy of each text that is no slice. The same text comes again when its cache marker moves,
    /// and when a reply is sent back as history.
    texts: Store,
    /// The settings of the last request. The next usually has the same.
    settings: Arc<[(Name, Json)]>,
    /// By a hash of their field and JSON. The turns keep them all anyway.
    messages: FxHashMap<u64, Arc<Message>>,
    /// The newest long list of each conversation, by one of its messages and whether it hides thinking.
    lists: FxHashMap<(u64, bool), (Sequence<Text>, List)>,
    /// Several lists of tools as one, by their raw JSON.
    tool_lists: FxHashMap<u64, Arc<Message>>,
    /// The output schema in each setting that may hold one.
    schemas: Memo<(Name, Text), Option<Arc<Message>>>,
    variants: Variants,
    /// Some message had an [`Effect`]. Until one does, no history is searched for them.
    has_effects: bool,
}

/// What it takes to read a request.
pub struct Reading<'a> {
    pub api: &'a dyn Api,
    /// The messages that the provider put before the request's own.
    pub earlier: &'a Sequence<Text>,
    pub origins: &'a Origins,
    /// The request was rebuilt from an account of it, which lacks its settings.
    pub is_retold: bool,
    /// The items of earlier responses, by id.
    pub items: &'a FxHashMap<Name, Text>,
}

/// A request's list of messages, once read.
#[derive(Clone, Default)]
struct List {
    /// The stored copy of each item.
    raw: Sequence<Text>,
    /// The instructions that it starts with.
    opening: Vec<Arc<Message>>,
    rest: Sequence<Arc<Message>>,
}

impl Messages {
    pub fn new(profile: Option<&Profile>) -> Messages {
        Messages {
            hides_thinking: profile.is_some_and(|profile| !profile.keeps_thinking),
            ..Messages::default()
        }
    }

    /// Reads a request, and swaps its pieces for the copies that are already stored.
    pub fn prompt(&mut self, body: &mut Json, reading: &Reading) -> Result<Prompt, String> {
        let mut prompt = Prompt {
            api: reading.api.name(),
            ..Prompt::default()
        };
        let mut tools = Vec::new();
        let mut conversation = SmallVec::<[_; 1]>::new();
        let mut settings = Vec::new();
        let hides_thinking = match reading.api.keeps_thinking(body) {
            Some(keeps) => !keeps,
            None => self.hides_thinking && !reading.is_retold,
        };
        body.shrink();
        for (key, value) in body
            .fields_mut()
            .iter_mut()
            .filter(|(_, value)| !value.is_null())
        {
            match reading.api.field(key) {
                Field::System => {
                    let messages = self.read_field(reading, Field::System, value)?;
                    prompt.system.reserve_exact(messages.len());
                    prompt.system.extend(messages);
                }
                Field::Tools => tools.extend(self.read_field(reading, Field::Tools, value)?),
                Field::Messages => conversation.push(value),
                Field::Setting => {
                    value.share(&mut self.texts);
                    settings.push((key.clone(), value.clone()));
                }
            }
        }
        let list = match &mut conversation[..] {
            [Json::List(items)] if reading.earlier.is_empty() => {
                let list = self.read_list(reading, items, hides_thinking)?;
                *items = list.raw.clone();
                list
            }
            fields => {
                let mut items = reading.earlier.clone();
                for field in fields {
                    field.share(&mut self.texts);
                    items.extend(field.raw().into_iter().chain(field.items()).cloned());
                }
                self.read_list(reading, &items, hides_thinking)?
            }
        };
        prompt.messages = list.rest;
        prompt.system.reserve_exact(list.opening.len());
        for message in list.opening {
            if message.lists_tools() {
                prompt.opening_tools.push(message.raw.clone());
                tools.push(message);
            } else {
                prompt.system.push(message);
            }
        }
        prompt.system.retain(|message| !message.parts.is_empty());
        let mut fields = settings.iter();
        prompt.schema = fields.find_map(|(key, json)| self.schema(reading.api, key, json.raw()?));
        prompt.settings = self.share_settings(settings);
        tools.retain(|list| list.lists_tools());
        prompt.tools = if tools.len() > 1 {
            Some(self.one_list(&tools))
        } else {
            tools.pop()
        };
        Ok(prompt)
    }

    fn schema(&mut self, api: &dyn Api, setting: &Name, json: &Text) -> Option<Arc<Message>> {
        if !provider::may_hold_schema(api, setting) {
            return None;
        }
        let read = || provider::schema_in(api, setting, json).map(Arc::new);
        self.schemas
            .get_or((setting.clone(), json.clone()), read)
            .clone()
    }

    fn share_settings(&mut self, settings: Vec<(Name, Json)>) -> Arc<[(Name, Json)]> {
        let same = |((key, value), (old_key, old)): (&(Name, Json), &(Name, Json))| {
            key == old_key && value.raw().is_some() && value.raw() == old.raw()
        };
        if settings.len() != self.settings.len()
            || !settings.iter().zip(self.settings.iter()).all(same)
        {
            self.settings = settings.into();
        }
        self.settings.clone()
    }

    fn read_field(
        &mut self,
        reading: &Reading,
        field: Field,
        value: &mut Json,
    ) -> Result<Vec<Arc<Message>>, String> {
        let mut messages = Vec::new();
        for raw in value.raw().into_iter().chain(value.items()) {
            messages.push(self.message(reading, field, raw)?);
        }
        if let (Json::Raw(raw), [only]) = (value, &messages[..]) {
            *raw = only.raw.clone();
        }
        Ok(messages)
    }

    fn read_list(
        &mut self,
        reading: &Reading,
        items: &Sequence<Text>,
        hides_thinking: bool,
    ) -> Result<List, String> {
        let key = items
            .get(LONG_LIST)
            .map(|item| (item.fingerprint(), hides_thinking));
        let mut list = List::default();
        if let Some((known_items, known)) = key.and_then(|key| self.lists.get(&key)) {
            let common = known_items.common_start(items, Text::eq);
            let mut kept = common.saturating_sub(known.opening.len());
            // An exchange that is gone no longer hides the thinking before it.
            if hides_thinking && newest_exchange(&known.rest, kept..known.rest.len()).is_some() {
                kept = newest_exchange(&known.rest, 0..kept).unwrap_or(0);
            }
            if kept > 0 {
                list = List {
                    raw: known.raw.start(known.opening.len() + kept),
                    opening: known.opening.clone(),
                    rest: known.rest.start(kept),
                };
            }
        }
        let mut new = Vec::with_capacity(items.len() - list.raw.len());
        for raw in items.iter().skip(list.raw.len()) {
            new.push(self.message(reading, Field::Messages, raw)?);
        }
        list.raw
            .extend(new.iter().map(|message| message.raw.clone()));
        if list.rest.is_empty() {
            let opening = new
                .iter()
                .take_while(|message| message.role.instructs())
                .count();
            list.opening.extend(new.drain(..opening));
        }
        let kept = list.rest.len();
        list.rest.extend(new);
        if hides_thinking {
            self.variants.hide_earlier_thinking(&mut list.rest, kept);
        }
        if let Some(key) = key {
            self.lists.insert(key, (items.clone(), list.clone()));
        }
        Ok(list)
    }

    fn message(
        &mut self,
        reading: &Reading,
        field: Field,
        raw: &Text,
    ) -> Result<Arc<Message>, String> {
        let key = hash_of((field, raw));
        if let Some(known) = self.messages.get(&key).filter(|known| known.raw == *raw) {
            return Ok(known.clone());
        }
        let value: Value = parse_json(raw)?;
        let referred = reading
            .api
            .reference(&value)
            .and_then(|id| reading.items.get(id));
        let mut message = match referred {
            Some(item) => reading.api.read_referred(&value, &parse_json(item)?),
            None => reading.api.read(field, &value),
        };
        self.has_effects |= message.effect.is_some();
        message.raw = raw.clone();
        message.referred = referred.cloned();
        if message.role.instructs() && !message.lists_tools() && raw.len() >= LONG_INSTRUCTIONS {
            self.store_in_pieces(&mut message);
        } else {
            self.share_texts(&mut message);
        }
        if field != Field::Tools {
            message = injected::mark(message, reading.origins);
        }
        let message = Arc::new(message);
        self.messages.insert(key, message.clone());
        Ok(message)
    }

    pub fn share_texts(&mut self, message: &mut Message) {
        for part in &mut message.parts {
            let text = &mut Arc::make_mut(part).text;
            if text.len() <= SHORT_TEXT
                && message.raw.len() <= 4 * SHORT_TEXT
                && let Some(start) = string_at(&message.raw, text)
            {
                *text = message.raw.slice(start..start + text.len());
            } else {
                self.texts.share(text);
            }
        }
    }

    /// The text is cut where its sections will be, and its JSON at each blank line.
    fn store_in_pieces(&mut self, message: &mut Message) {
        for part in &mut message.parts {
            let part = Arc::make_mut(part);
            part.text = self.texts.in_pieces(&part.text, leaf_ends(&part.text));
        }
        // A heading stays with its text, since a piece of its own would cost more than it holds.
        let json = message.raw.as_bytes();
        let ends_heading = |at: usize| {
            let mut escapes = memchr::memrchr_iter(b'\\', &json[..at]);
            let line_break = escapes.find(|escape| json[escape + 1] == b'n');
            line_break.is_some_and(|escape| json[escape + 2] == b'#')
        };
        let blank_lines = BLANK_LINE.find_iter(json).filter(|at| !ends_heading(*at));
        message.raw = self.texts.in_pieces(&message.raw, blank_lines);
    }

    fn one_list(&mut self, lists: &[Arc<Message>]) -> Arc<Message> {
        let joined = || {
            let parts = lists
                .iter()
                .flat_map(|list| &list.parts)
                .map(|part| part.as_ref().clone());
            let mut joined = Message::new(Role::System, parts.collect());
            joined.extras = lists
                .iter()
                .flat_map(|list| &list.extras)
                .cloned()
                .collect();
            Arc::new(joined)
        };
        self.tool_lists
            .entry(key_of(lists))
            .or_insert_with(joined)
            .clone()
    }

    /// Marks what the provider kept from the model, and where it put a cache marker by itself.
    pub fn apply_provider_rules(
        &mut self,
        prompt: &mut Prompt,
        api: &dyn Api,
        reply: &[Part],
        response: &Value,
    ) {
        let mut unread = provider::unread_parts(api, prompt, reply, response);
        if self.has_effects {
            provider::add_hidden_history(prompt, &mut unread);
        }
        let marks_the_end = Caching::marks_the_end(prompt);
        self.variants.apply(prompt, unread, marks_the_end);
    }

    /// Whether a message stands for something that the file does not hold.
    pub fn refers_elsewhere(&self, prompt: &Prompt) -> bool {
        let mut effects = prompt.messages.iter().map(|message| message.effect);
        self.has_effects && effects.any(|effect| effect == Some(Effect::RefersElsewhere))
    }
}

/// Where in `json` a string starts with this text, written without escapes.
fn string_at(json: &str, text: &str) -> Option<usize> {
    let mut starts = places(json, |byte| byte == b'"').map(|quote| quote + 1);
    starts.find(|start| json[*start..].starts_with(text))
}
