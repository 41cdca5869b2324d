//! Formats that are only a matter of where their fields lie. Each is a map in this folder.

use std::sync::OnceLock;

use super::Map;
use crate::model::Json;

struct Shipped {
    /// Whether a record has the format's marks.
    claims: fn(&Json) -> bool,
    code: &'static str,
    compiled: OnceLock<Map>,
}

impl Shipped {
    const fn new(claims: fn(&Json) -> bool, code: &'static str) -> Shipped {
        Shipped {
            claims,
            code,
            compiled: OnceLock::new(),
        }
    }
}

static ALL: [Shipped; 5] = [
    Shipped::new(is_mlflow, include_str!("mlflow.jq")),
    Shipped::new(is_promptfoo, include_str!("promptfoo.jq")),
    Shipped::new(is_inspect, include_str!("inspect.jq")),
    Shipped::new(is_chatgpt, include_str!("chatgpt.jq")),
    Shipped::new(is_gemini_cli, include_str!("gemini_cli.jq")),
];

/// The map of the record's format, if it has one.
pub fn map_of(record: &Json) -> Option<Map> {
    let format = ALL.iter().find(|format| (format.claims)(record))?;
    let compile = || Map::new(format.code).expect("the map is valid");
    Some(format.compiled.get_or_init(compile).clone())
}

/// Whether the JSON of a field has this text in it.
fn holds(record: &Json, key: &str, text: &str) -> bool {
    let raw = record.get(key).and_then(Json::raw);
    raw.is_some_and(|raw| raw.contains(text))
}

fn is_mlflow(record: &Json) -> bool {
    let has_spans = |key: &str| holds(record, key, "mlflow.span");
    let is_row = || record.has("trace_id") || record.has("request_id");
    (record.has("info") && has_spans("data"))
        || ((has_spans("trace") || has_spans("spans")) && is_row())
}

fn is_promptfoo(record: &Json) -> bool {
    let is_row = record.has("promptIdx") && holds(record, "prompt", "\"raw\"");
    is_row || (holds(record, "results", "\"gradingResult\"") && holds(record, "results", "\"raw\""))
}

fn is_inspect(record: &Json) -> bool {
    record.has("eval") && holds(record, "samples", "\"events\"")
}

fn is_chatgpt(record: &Json) -> bool {
    record.has("current_node") && record.has("mapping")
}

fn is_gemini_cli(record: &Json) -> bool {
    record.has("projectHash") && record.has("sessionId") && record.has("messages")
}
