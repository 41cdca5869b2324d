//! The texts that release 0.1.0 made of a message, as fingerprints. It left some values out, showed
//! some blocks as JSON, and cut no text at a retrieved document. The rest it read as we do.

use std::sync::Arc;

use serde_json::Value;
use twox_hash::XxHash3_64;

use crate::model::{Form, Message, Part, Position, Role, Text, parse_json};
use crate::provider::{Node, Outline};

const INTERACTIONS: &str = "gemini-interactions";
/// Where a call in OpenAI's Responses had to keep its arguments.
const ARGUMENTS: [&str; 5] = ["arguments", "input", "action", "queries", "code"];

pub fn texts_of(api: &str, message: &Message) -> Vec<u64> {
    let json = parse_json(&message.raw.peek()).unwrap_or(Value::Null);
    let is_step = json["type"] == "system_input" || !json["role"].is_null();
    if api == INTERACTIONS && message.role == Role::System && !is_step {
        return Vec::new();
    }
    let is_referred = |part: &Arc<Part>| part.position == Position::NOWHERE;
    if api == "openai-responses" && json.is_object() && message.parts.iter().any(is_referred) {
        return vec![XxHash3_64::oneshot(as_json(&json).as_bytes())];
    }
    texts(api, &json, message.blocks())
}

pub fn texts_of_reply(api: &str, body: &Text, parts: &[Arc<Part>]) -> Vec<u64> {
    if api == INTERACTIONS {
        return Vec::new();
    }
    let json = parse_json(body).unwrap_or(Value::Null);
    texts(api, &json, parts.chunks(1))
}

/// Each of `blocks` is the parts that were cut from one value of `json`.
fn texts<'a>(api: &str, json: &Value, blocks: impl Iterator<Item = &'a [Arc<Part>]>) -> Vec<u64> {
    let outline = Outline::of(json);
    let mut texts = Vec::new();
    let mut last_whole = None;
    for parts in blocks {
        let node = outline.at(parts[0].position);
        if let Some((position, text)) = outermost_whole(api, node, &parts[0]) {
            if last_whole.replace(position) != Some(position) {
                texts.push(XxHash3_64::oneshot(text.as_bytes()));
            }
        } else if !was_left_out(api, node) {
            texts.extend(own_texts(parts));
        }
    }
    texts
}

fn own_texts(parts: &[Arc<Part>]) -> Vec<u64> {
    let first = &parts[0];
    if first.media().is_some_and(|media| media.is_text) {
        let placeholder = first.text.lines().next().unwrap_or_default();
        return vec![XxHash3_64::oneshot(placeholder.as_bytes())];
    }
    let is_retrieved = |part: &Arc<Part>| {
        let origin = part.injected.as_ref();
        origin.is_some_and(|origin| origin.retrieval.is_some())
    };
    let is_prose = matches!(first.form, Form::Text) && !first.is_tool_output();
    if is_prose && !parts.iter().any(is_retrieved) {
        return parts.iter().map(|part| part.text.fingerprint()).collect();
    }
    let uncut: String = parts.iter().map(|part| part.text.peek()).collect();
    vec![XxHash3_64::oneshot(uncut.as_bytes())]
}

/// The outermost block around the part that was one text, with that text.
fn outermost_whole(api: &str, node: Node, part: &Part) -> Option<(Position, String)> {
    let is_unknown = matches!(part.form, Form::Unknown(_)) && node.is_object();
    // A part lies inside its block, unless it is all of it.
    let is_block =
        is_unknown || (part.call.as_ref()).is_some_and(|call| call.position == node.position());
    let innermost = if is_block { Some(node) } else { node.parent() };
    let whole = |block: Node| {
        // Protobuf's defaults put an empty text beside a call or a file, and only that was read.
        if api == "gemini" && block["text"] == "" {
            return Some((block.position(), String::new()));
        }
        let is_json =
            was_unknown(api, block) || (is_unknown && block.position() == node.position());
        is_json.then(|| (block.position(), as_json(&block)))
    };
    let around = std::iter::successors(innermost, |block| block.parent());
    around.filter_map(whole).last()
}

/// Whether it showed this block as JSON.
fn was_unknown(api: &str, block: Node) -> bool {
    let kind = block["type"].as_str().unwrap_or_default();
    let has = |keys: &[&str]| keys.iter().any(|key| block.field(key).exists());
    let has_value = |keys: &[&str]| block.first_of(keys).exists();
    match api {
        "anthropic" => match kind {
            "document" => block["source"]["type"] == "content",
            _ => matches!(kind, "compaction" | "search_result" | "web_fetch_result"),
        },
        "bedrock" => {
            let source = block.field("document").field("source");
            source.first_of(&["text", "content"]).exists()
                || has_value(&["citationsContent", "searchResult"])
        }
        "gemini" => {
            let own_tools = [
                ["executableCode", "executable_code"],
                ["codeExecutionResult", "code_execution_result"],
                ["toolCall", "tool_call"],
                ["toolResponse", "tool_response"],
            ];
            !block["text"].is_string() && has_value(own_tools.as_flattened())
        }
        INTERACTIONS => {
            let is_step = block.parent().is_none() && block["type"].is_string();
            is_step && !(kind.ends_with("_call") && has(&["arguments"]))
        }
        "openai-responses" if kind.ends_with("_call") => {
            !has(&ARGUMENTS) && !block["result"].is_string()
        }
        "openai-responses" if kind.ends_with("_output") => !has(&["output", "tools"]),
        "openai-responses" => kind == "program" || has_value(&["input_audio", "audio_url"]),
        _ => kind == "thinking" && block["thinking"].is_array(),
    }
}

/// Whether it made no text of this value.
fn was_left_out(api: &str, node: Node) -> bool {
    let key = node.key().unwrap_or_default();
    let around = || std::iter::successors(Some(node), |node| node.parent());
    let is_under =
        |keys: &[&str]| around().any(|node| node.key().is_some_and(|key| keys.contains(&key)));
    match api {
        "anthropic" | INTERACTIONS => false,
        "bedrock" => matches!(key, "name" | "context") && is_under(&["document"]),
        "gemini" => {
            let in_later_candidate = around().any(|node| {
                let list = node
                    .parent()
                    .filter(|list| list.key() == Some("candidates"));
                let first = list.and_then(|list| list.items().next());
                first.is_some_and(|first| first.position() != node.position())
            });
            in_later_candidate || is_under(&["groundingMetadata", "grounding_metadata"])
        }
        "openai-responses" if key == "result" => {
            let call = node.parent().unwrap_or(node);
            ARGUMENTS.iter().any(|key| call.field(key).exists())
        }
        "openai-responses" => {
            matches!(key, "filename" | "revised_prompt" | "error" | "description")
        }
        _ => {
            let is_ollama_image = around().last().is_some_and(|root| root.is_array());
            let lists = ["reasoning_details", "thinking_blocks", "audio", "images"];
            is_ollama_image || matches!(key, "filename" | "thinking") || is_under(&lists)
        }
    }
}

fn as_json(block: &Value) -> String {
    let mut block = block.clone();
    if let Some(fields) = block.as_object_mut() {
        fields.retain(|key, _| !matches!(&**key, "cache_control" | "prompt_cache_breakpoint"));
    }
    block.to_string()
}
