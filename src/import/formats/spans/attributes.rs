//! A span's attributes, under the names that each convention gives them.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::model::{Json, Usage, parse_json};
use crate::provider;

/// Dotted names nest no deeper than this.
const DEEPEST_NAME: usize = 12;

/// Attributes that say what kind of step a span is.
const KINDS: [&str; 4] = [
    "openinference.span.kind",
    "langsmith.span.kind",
    "langfuse.observation.type",
    "traceloop.span.kind",
];
const OPERATIONS: [&str; 2] = ["gen_ai.operation.name", "llm.request.type"];
const CALL_OPERATIONS: [&str; 4] = ["chat", "completion", "text_completion", "generate_content"];
/// An operation with one of these words in its name is no call, though it may have messages.
const OTHER_OPERATIONS: [&str; 8] = [
    "agent", "workflow", "task", "chain", "tool", "embed", "retriev", "rerank",
];

#[derive(Default)]
pub struct Attributes(pub Map<String, Value>);

impl Attributes {
    /// The fields of an object. Anything else has none.
    pub fn of_object(value: Value) -> Attributes {
        match value {
            Value::Object(fields) => Attributes(fields),
            _ => Attributes::default(),
        }
    }

    /// Sets those that are not null.
    pub fn set<const N: usize>(&mut self, attributes: [(&str, &Value); N]) {
        for (key, value) in attributes {
            if !value.is_null() {
                self.0.insert(key.to_owned(), value.clone());
            }
        }
    }

    /// As [`Attributes::get`], with null for one that is absent.
    pub fn value(&self, keys: &[&str]) -> &Value {
        self.get(keys).unwrap_or(&Value::Null)
    }

    /// The first of these that is neither null nor empty.
    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter()
            .filter_map(|key| self.0.get(*key))
            .find(|value| !value.is_null() && *value != "")
    }

    pub fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    /// An attribute that may be JSON inside a string.
    pub fn json(&self, keys: &[&str]) -> Option<Value> {
        self.get(keys).cloned().map(unquoted)
    }

    /// The fields of such an attribute.
    pub fn object(&self, keys: &[&str]) -> Attributes {
        Attributes::of_object(self.json(keys).unwrap_or_default())
    }

    fn count(&self, keys: &[&str]) -> Option<i64> {
        provider::count(self.get(keys)?)
    }

    /// The first list that was flattened into `PREFIX.0.role`, `PREFIX.0.content` and so on.
    pub fn list(&self, prefixes: &[&str]) -> Option<Value> {
        prefixes.iter().find_map(|prefix| self.list_below(prefix))
    }

    fn list_below(&self, prefix: &str) -> Option<Value> {
        let below = self
            .0
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix(prefix)?.strip_prefix('.')?, value)));
        let numbered: Vec<_> = below
            .filter(|(name, _)| name.starts_with(|c: char| c.is_ascii_digit()))
            .collect();
        Some(nested(numbered, 0)).filter(Value::is_array)
    }

    /// Whether a flattened list lacks its first items. Past its limit, an SDK drops the oldest attributes.
    pub fn list_lacks_its_start(&self, prefix: &str) -> bool {
        let number = |key: &String| {
            let below = key.strip_prefix(prefix)?.strip_prefix('.')?;
            below.split('.').next()?.parse::<usize>().ok()
        };
        // Some libraries count from 1.
        self.0.keys().filter_map(number).min() > Some(1)
    }

    /// Whether the span is of this kind or, in the `gen_ai` convention, does this operation.
    pub fn is_kind(&self, kind: &str, operation: &str) -> bool {
        let is = |key: &str, word: &str| {
            self.text(&[key])
                .is_some_and(|own| own.eq_ignore_ascii_case(word))
        };
        KINDS.iter().any(|key| is(key, kind)) || is(OPERATIONS[0], operation)
    }

    /// Whether the span is a call to a model, and not an agent, a tool or an embedding.
    pub fn describe_a_call(&self) -> bool {
        if let Some(kind) = self.text(&["openinference.span.kind", "langsmith.span.kind"]) {
            return kind.eq_ignore_ascii_case("llm") || kind == "chat_model";
        }
        if self.text(&["langfuse.observation.type"]) == Some("generation") {
            return true;
        }
        if let Some(operation) = self.text(&["ai.operationId"]) {
            return operation.ends_with(".doGenerate") || operation.ends_with(".doStream");
        }
        // MLflow writes each value as JSON.
        let mlflow = self.text(&["mlflow.spanType"]).unwrap_or_default();
        if ["CHAT_MODEL", "LLM"].contains(&mlflow.trim_matches('"')) || self.have_logfire_request()
        {
            return true;
        }
        let prompts = [
            "gen_ai.input.messages",
            "gen_ai.prompt",
            "gen_ai.prompt.0.role",
            "gen_ai.prompt.0.content",
            "llm.input_messages.0.message.role",
        ];
        let has_prompt = self.get(&prompts).is_some();
        let Some(operation) = self.text(&OPERATIONS).map(str::to_ascii_lowercase) else {
            return has_prompt || (self.model().is_some() && self.usage().input.is_some());
        };
        let is_other = OTHER_OPERATIONS.iter().any(|word| operation.contains(word));
        CALL_OPERATIONS.contains(&operation.as_str()) || (has_prompt && !is_other)
    }

    /// Logfire repeats the request in a log record when a stream ends.
    fn have_logfire_request(&self) -> bool {
        let request = self.json(&["request_data"]);
        request.is_some_and(|request| provider::is_request(&Json::from_value(&request)))
            && self.text(&["logfire.span_type"]) != Some("log")
    }

    pub fn model(&self) -> Option<&str> {
        self.text(&[
            "gen_ai.request.model",
            "llm.model_name",
            "ai.model.id",
            "gen_ai.response.model",
            "langfuse.observation.model.name",
        ])
    }

    pub fn response_id(&self) -> Option<&str> {
        self.text(&["gen_ai.response.id", "ai.response.id"])
    }

    pub fn usage(&self) -> Usage {
        let input = self.count(&[
            "gen_ai.usage.input_tokens",
            "gen_ai.usage.prompt_tokens",
            "llm.token_count.prompt",
            "ai.usage.inputTokens",
            "ai.usage.promptTokens",
        ]);
        let cached = self.count(&[
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "llm.token_count.prompt_details.cache_read",
            "ai.usage.cachedInputTokens",
        ]);
        let written = self.count(&[
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
            "gen_ai.usage.cache_write.input_tokens",
        ]);
        let output = self.count(&[
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "llm.token_count.completion",
            "ai.usage.outputTokens",
            "ai.usage.completionTokens",
        ]);
        // The input should include the cache, but some exporters copy Anthropic's count, which does not.
        let cache = cached.unwrap_or(0).saturating_add(written.unwrap_or(0));
        Usage {
            input: input.map(|input| {
                if cache > input {
                    input.saturating_add(cache)
                } else {
                    input
                }
            }),
            cached,
            output,
        }
    }
}

/// The object or array in a string, or else the value as it is.
pub fn unquoted(value: Value) -> Value {
    match &value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            parse_json(text).unwrap_or(value)
        }
        _ => value,
    }
}

/// The lists and objects that dotted names stand for.
fn nested(entries: Vec<(&str, &Value)>, depth: usize) -> Value {
    let mut groups: BTreeMap<(Option<u64>, &str), Vec<_>> = BTreeMap::new();
    for (name, value) in entries {
        if name.is_empty() || depth == DEEPEST_NAME {
            return value.clone();
        }
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        groups
            .entry((first.parse().ok(), first))
            .or_default()
            .push((rest, value));
    }
    let is_list = groups.keys().all(|(number, _)| number.is_some());
    let fields = groups
        .into_iter()
        .map(|((_, key), entries)| (key, nested(entries, depth + 1)));
    if fields.len() == 0 {
        Value::Null
    } else if is_list {
        fields.map(|(_, value)| value).collect()
    } else {
        fields.collect()
    }
}
