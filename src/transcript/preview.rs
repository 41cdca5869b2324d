//! One line that says what a section holds.

use serde_json::Value;

use super::incoming::rejection;
use super::layout::{parse, without_tags};
use crate::model::Section;
use crate::text::one_line;

const PREVIEW_BYTES: usize = 400;
/// A preview is made for every row of a frame, so longer arguments are not parsed.
const LONGEST_PARSED: usize = 32 * 1024;
/// The arguments that say most about a call, the most telling first.
const TELLING: [&str; 9] = [
    "command",
    "cmd",
    "file_path",
    "filePath",
    "pattern",
    "query",
    "path",
    "url",
    "description",
];

/// A call's command or path, a tool's description, an output schema's fields, or else the first words.
pub fn preview(leaf: &Section) -> String {
    if let Some(tool) = leaf.part.as_ref().and_then(|part| part.definition()) {
        let fields = tool.parameters["properties"].as_object();
        return match fields.filter(|_| tool.output.is_some()) {
            Some(fields) => first_words(&Vec::from_iter(fields.keys().cloned()).join(", ")),
            None => first_words(&tool.description),
        };
    }
    match rejection(leaf) {
        Some("") => return "rejected".to_owned(),
        Some(said) => return format!("rejected: {}", first_words(said)),
        None => {}
    }
    if leaf.text.len() <= LONGEST_PARSED
        && let Some(value) = parse(&leaf.text)
    {
        let telling = TELLING.iter().find_map(|name| value.get(name));
        return match telling {
            Some(argument) if leaf.is_tool_call() => end_of_path(first_words(&flat(argument))),
            _ => first_words(&flat(&value)),
        };
    }
    first_words(without_heading(without_tags(leaf, &leaf.text)))
}

/// The start of a text, on one line.
pub fn first_words(text: &str) -> String {
    let text = text.trim_start();
    let start = &text[..text.floor_char_boundary(PREVIEW_BYTES)];
    one_line(start)
}

/// The files of one project differ at the end of their paths. Other text is left alone.
fn end_of_path(text: String) -> String {
    match text.rmatch_indices('/').nth(1) {
        Some((at, _)) if at > 0 && text.starts_with('/') && !text.contains(' ') => {
            format!("…{}", &text[at..])
        }
        _ => text,
    }
}

/// A section that starts with a heading is already named after it.
fn without_heading(text: &str) -> &str {
    match text.trim_start().split_once('\n') {
        Some((first, rest)) if first.starts_with('#') && !rest.trim().is_empty() => rest,
        _ => text,
    }
}

fn flat(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(flat).collect::<Vec<_>>().join(" ")
        }
        Value::Object(fields) if !fields.is_empty() => {
            let pairs = fields
                .iter()
                .map(|(name, value)| format!("{name}: {}", flat(value)));
            pairs.collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}
