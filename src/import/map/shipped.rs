//! Formats that are only a matter of where their fields lie. Each is a map in this folder.

use std::sync::OnceLock;

use super::Map;
use crate::model::Json;
use crate::provider::raw_field;

struct Shipped {
    name: &'static str,
    /// What the start of such a file has in it.
    marks: [&'static str; 2],
    /// Whether a record is in the format.
    claims: fn(&Json) -> bool,
    code: &'static str,
}

const ALL: [Shipped; 7] = [
    Shipped {
        name: "MLflow",
        marks: ["mlflow.span", "trace_id"],
        claims: is_mlflow,
        code: include_str!("mlflow.jq"),
    },
    Shipped {
        name: "promptfoo",
        marks: ["\"gradingResult\"", "\"promptIdx\""],
        claims: is_promptfoo,
        code: include_str!("promptfoo.jq"),
    },
    Shipped {
        name: "Inspect",
        marks: ["\"eval\"", "\"inspect_ai\""],
        claims: is_inspect,
        code: include_str!("inspect.jq"),
    },
    Shipped {
        name: "ChatGPT",
        marks: ["\"mapping\"", "\"create_time\""],
        claims: is_chatgpt,
        code: include_str!("chatgpt.jq"),
    },
    Shipped {
        name: "Gemini CLI",
        marks: ["\"projectHash\"", "\"sessionId\""],
        claims: is_gemini_cli,
        code: include_str!("gemini_cli.jq"),
    },
    Shipped {
        name: "Copilot CLI",
        marks: ["\"session.start\"", "\"copilotVersion\""],
        claims: is_copilot_cli,
        code: include_str!("copilot_cli.jq"),
    },
    Shipped {
        name: "pi",
        marks: ["{\"type\":\"session\",", "\"cwd\""],
        claims: is_pi,
        code: include_str!("pi.jq"),
    },
];

/// The name of the format that a file which starts with this text is probably in.
pub fn suspect(start: &str) -> Option<&'static str> {
    let has_marks = |format: &&Shipped| format.marks.iter().all(|mark| start.contains(mark));
    ALL.iter().find(has_marks).map(|format| format.name)
}

/// The map of the record's format, if it has one.
pub fn map_of(record: &Json) -> Option<Map> {
    static COMPILED: [OnceLock<Map>; ALL.len()] = [const { OnceLock::new() }; ALL.len()];
    let index = ALL.iter().position(|format| (format.claims)(record))?;
    let compile = || Map::new(ALL[index].code).expect("the map is valid");
    Some(COMPILED[index].get_or_init(compile).clone())
}

/// Whether the JSON of a field has this text in it.
fn holds(record: &Json, key: &str, text: &str) -> bool {
    raw_field(record, key).contains(text)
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

/// Whether the record has the field, even as null.
fn has_key(record: &Json, key: &str) -> bool {
    record.fields().iter().any(|(name, _)| &**name == key)
}

/// Its events are such as `assistant.message`, each with its `data`.
fn is_copilot_cli(record: &Json) -> bool {
    const FAMILIES: [&str; 6] = ["session", "user", "assistant", "tool", "subagent", "system"];
    let family = raw_field(record, "type")
        .trim_start_matches('"')
        .split_once('.');
    family.is_some_and(|(family, _)| FAMILIES.contains(&family))
        && record.has("data")
        && (has_key(record, "parentId") || holds(record, "data", "\"copilot-agent\""))
}

fn is_pi(record: &Json) -> bool {
    let has_all = |keys: &[&str]| keys.iter().all(|key| has_key(record, key));
    match raw_field(record, "type").trim_matches('"') {
        "session" => has_all(&["id", "timestamp", "cwd"]) && !record.has("messages"),
        // The first version had no ids, but a time both beside the message and in it.
        "message" => {
            has_all(&["timestamp"])
                && holds(record, "message", "\"role\"")
                && holds(record, "message", "\"timestamp\"")
                && (has_all(&["id", "parentId"]) || record.fields().len() == 3)
        }
        "compaction" => has_all(&["summary", "tokensBefore"]),
        "branch_summary"
        | "custom_message"
        | "custom"
        | "label"
        | "session_info"
        | "model_change"
        | "thinking_level_change" => has_all(&["id", "parentId", "timestamp"]),
        _ => false,
    }
}
