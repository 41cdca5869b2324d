//! The marks that loggers and tracing libraries leave where they cut text short or hide it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::memo::Memo;
use crate::model::{Gaps, Json, Text, parse_json};
use crate::provider;
use crate::text::pattern;

/// What is written in place of hidden content.
const REDACTIONS: [&str; 7] = [
    "__REDACTED__",
    "[REDACTED]",
    "<redacted>",
    "REDACTED",
    "redacted-by-litellm",
    "<fully masked due to failed mask function>",
    "<elided>",
];
/// LiteLLM cuts the middle out of a long text.
pub const CUT_BY_LITELLM: &str = "(litellm_truncated";

/// Whether the whole text stands for hidden content.
pub fn is_redaction(text: &str) -> bool {
    REDACTIONS
        .iter()
        .any(|mark| text.eq_ignore_ascii_case(mark))
}

/// Whether the text ends in a mark such as `[truncated 500 chars]`, or has LiteLLM's.
pub fn is_cut(text: &str) -> bool {
    static AT_END: LazyLock<Regex> = LazyLock::new(|| {
        let in_brackets = r"[\[<(][. ]*(?:\d+ \w+ )?truncated\b[^\]>)\n]{0,40}[\]>)]";
        let counted = r"(?:\.\.\.|…) ?[\[(]?\d+ more (?:chars|characters|bytes)[\])]?";
        pattern(&format!(r"(?i)(?:{in_brackets}|{counted})[.…]*\z"))
    });
    AT_END.is_match(text) || text.contains(CUT_BY_LITELLM)
}

/// Looks for marks in requests that went through a logger. It remembers each message, since most
/// come again in the next request.
#[derive(Default)]
pub struct Marks(Memo<u64, Gaps>);

impl Marks {
    /// What the marks show to be missing.
    pub fn in_request(&mut self, request: &Json) -> Gaps {
        let mut gaps = Gaps::default();
        let fields = request.fields().iter();
        for (_, field) in fields.filter(|(key, _)| provider::is_prompt_field(key)) {
            for json in field.raw().into_iter().chain(field.items()) {
                gaps = gaps | *self.0.get_or(json.fingerprint(), || in_json(json));
            }
        }
        gaps
    }
}

fn in_json(json: &Text) -> Gaps {
    // This spares nearly all JSON from being parsed.
    static HINT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)truncated|redacted|masked|elided|\d more "));
    if !HINT.is_match(json) {
        return Gaps::default();
    }
    in_value(&parse_json(json).unwrap_or_default())
}

fn in_value(value: &Value) -> Gaps {
    let add = |gaps: Gaps, inner: &Value| gaps | in_value(inner);
    match value {
        Value::String(text) => Gaps {
            redacted: is_redaction(text),
            cut: is_cut(text),
            ..Gaps::default()
        },
        Value::Array(items) => items.iter().fold(Gaps::default(), add),
        Value::Object(fields) => {
            let mut gaps = fields.values().fold(Gaps::default(), add);
            // Applications shorten a tool's output before they send it, and the mark is sent too.
            gaps.cut &= !is_tool_output(value);
            gaps
        }
        _ => Gaps::default(),
    }
}

fn is_tool_output(object: &Value) -> bool {
    let kind = object["type"].as_str().unwrap_or_default();
    object["role"] == "tool"
        || kind.ends_with("_result")
        || kind.ends_with("_output")
        || object["toolResult"].is_object()
        || object["functionResponse"].is_object()
}
