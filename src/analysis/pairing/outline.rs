//! A request in the few pieces that pairing looks at. Each distinct message is read only once.

use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Arrival;
use crate::model::{Json, Name, Part, Role, Text, Trace, hash_of, parse_json};
use crate::provider::{Api, Field};
use crate::secrets::request::BodyKeys;

/// The form of the reply is the caller's to choose anew.
const ABOUT_THE_REPLYS_FORM: [&str; 2] = ["stream", "stream_options"];

pub struct Outline {
    pub api: &'static str,
    pub time: Option<Timestamp>,
    /// The system field, and the instructions that open the history.
    pub instructions: Vec<Arc<Item>>,
    pub tools: Vec<Text>,
    /// The other fields as JSON, by name. The model is one, wherever it is named.
    pub settings: Vec<(Name, Text)>,
    pub history: Vec<Arc<Item>>,
    /// Where in the history the messages after the model's last reply start.
    tail: usize,
    /// Stands for that reply, or for the id by which the request names it.
    pub last_reply: Option<u64>,
    /// How many times the model has replied in the history.
    pub depth: usize,
    /// Equal for equal requests.
    pub whole: u64,
    /// Equal for equal instructions and tools.
    pub role: u64,
}

/// A message, or a system field.
pub struct Item {
    pub raw: Text,
    pub role: Role,
    pub is_result: bool,
    /// Equal for the same words, however they are wrapped.
    pub said: u64,
    /// It is one of several replies to equal requests. Which caller gets which is chance, so `said` is
    /// equal for all of them.
    pub is_interchangeable: bool,
    pub lines: Vec<Text>,
}

pub struct Outliner {
    items: FxHashMap<Text, Arc<Item>>,
    /// For each part of a reply to a request that was made more than once, that request.
    interchangeable: FxHashMap<u64, u64>,
}

impl Outline {
    /// What was said since the model's last reply.
    pub fn tail(&self) -> &[Arc<Item>] {
        &self.history[self.tail..]
    }

    pub fn opening(&self) -> &[Arc<Item>] {
        &self.history[..self.history.len().min(1)]
    }
}

/// Stands for what the items say.
pub fn said(items: &[Arc<Item>]) -> u64 {
    hash_of(Vec::from_iter(items.iter().map(|item| item.said)))
}

impl Outliner {
    pub fn knowing(recording: &Trace) -> Outliner {
        let mut by_request: FxHashMap<u64, Vec<_>> = FxHashMap::default();
        for turn in recording.turns.iter().filter(|turn| turn.error.is_none()) {
            let prompt = &turn.prompt;
            let messages = prompt.system.iter().chain(&prompt.messages);
            let request = hash_of(Vec::from_iter(messages.map(|message| message.content)));
            by_request.entry(request).or_default().push(turn);
        }
        let mut interchangeable = FxHashMap::default();
        for (request, turns) in by_request.into_iter().filter(|(_, turns)| turns.len() > 1) {
            let leaves = turns.iter().flat_map(|turn| turn.reply_leaves());
            let parts = leaves.filter_map(|leaf| leaf.part.as_deref());
            interchangeable.extend(parts.map(|part| (words_of(part), request)));
        }
        Outliner {
            items: FxHashMap::default(),
            interchangeable,
        }
    }

    pub fn outline(&mut self, call: &Arrival) -> Outline {
        let api = call.api;
        let mut instructions = Vec::new();
        let mut tools = Vec::new();
        let mut history = Vec::new();
        let mut settings = vec![("model".into(), Value::from(call.model).to_string().into())];
        let keys = keys_in(call);
        // A recording has a mark in place of each key.
        let keyless = |text: Text| match keys.is_empty() {
            true => text,
            false => keys.taken_out_of(text.to_string()).into(),
        };
        for (key, value) in call.body.fields() {
            match api.field(key) {
                _ if value.is_null() => {}
                Field::System => {
                    instructions.push(self.item(api, Field::System, &keyless(text_of(value))));
                }
                Field::Tools => tools.push(keyless(text_of(value))),
                Field::Messages => {
                    let items = value.raw().into_iter().chain(value.items());
                    let items = items.cloned().map(keyless);
                    history.extend(items.map(|raw| self.item(api, Field::Messages, &raw)));
                }
                Field::Setting if key == "model" || ABOUT_THE_REPLYS_FORM.contains(&&**key) => {}
                Field::Setting => settings.push((key.clone(), keyless(text_of(value)))),
            }
        }
        settings.sort_by(|a, b| a.0.cmp(&b.0));
        let opening = history.iter().take_while(|item| item.role.instructs());
        let opening = opening.count();
        instructions.extend(history.drain(..opening));

        let is_models = |item: &Arc<Item>| item.role == Role::Assistant;
        let last = history.iter().rposition(is_models);
        let held = api.continuation(call.body, &Value::Null);
        let held = held.and_then(|held| held.previous).map(hash_of);
        let runs = history.chunk_by(|a, b| is_models(a) == is_models(b));
        let raw = |items: &[Arc<Item>]| hash_of(Vec::from_iter(items.iter().map(|it| &it.raw)));
        let role = hash_of((raw(&instructions), &tools));
        Outline {
            api: api.name(),
            time: call.time,
            tail: last.map_or(0, |last| last + 1),
            last_reply: last.map(|last| history[last].said).or(held),
            depth: runs.filter(|run| is_models(&run[0])).count() + usize::from(held.is_some()),
            whole: hash_of((api.name(), role, &settings, raw(&history))),
            role,
            instructions,
            tools,
            settings,
            history,
        }
    }

    fn item(&mut self, api: &dyn Api, field: Field, raw: &Text) -> Arc<Item> {
        if let Some(known) = self.items.get(raw) {
            return known.clone();
        }
        let message = api.read(field, &parse_json(&raw.peek()).unwrap_or_default());
        let parts = || message.parts.iter().filter(|part| !part.is_reasoning());
        let words: Vec<u64> = parts().map(|part| words_of(part)).collect();
        let requests = words.iter().map(|it| self.interchangeable.get(it));
        let request = requests.collect::<Option<Vec<_>>>();
        let request = request.and_then(|all| all.first().copied());
        let request = request.filter(|_| message.role == Role::Assistant);
        let lines = parts().flat_map(|part| part.text.lines());
        let item = Arc::new(Item {
            raw: raw.clone(),
            role: message.role,
            is_result: parts().any(|part| part.is_result()),
            said: request.copied().unwrap_or_else(|| hash_of(&words)),
            is_interchangeable: request.is_some(),
            lines: (lines.filter(|line| !line.trim().is_empty()))
                .map(Text::from)
                .collect(),
        });
        self.items.insert(raw.clone(), item.clone());
        item
    }
}

/// Without white space, since applications lay out a call's arguments anew.
fn words_of(part: &Part) -> u64 {
    let inked: String = part.text.peek().split_whitespace().collect();
    let tool = part.call.as_ref().filter(|_| part.is_call());
    hash_of((inked, tool.map(|call| &call.tool)))
}

fn text_of(value: &Json) -> Text {
    let raw = value.raw().cloned();
    raw.unwrap_or_else(|| value.to_string().into())
}

fn keys_in(call: &Arrival) -> BodyKeys {
    let fields = call.body.fields().iter();
    let fields =
        fields.filter(|(key, _)| matches!(call.api.field(key), Field::Tools | Field::Setting));
    BodyKeys::of_fields(fields.map(|(key, value)| (&**key, text_of(value))))
}
