//! Amazon Bedrock's Converse API. A block is an object with one key, which says what it is.

mod events;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::api::{Grammar, Spec};
use super::cache::CacheRules;
use super::node::Node;
use super::parts::{
    answering, content, definition, labels, or_unknown, retrieved, string, text, tool_call,
    tool_result, unknown,
};
use super::recognise::mentions;
use super::rules::{self, Submitted, Violation};
use super::stream::{append, arguments, overlay};
use super::values::{count, error_message, has_any, is_listed, items, name, role, sum};
use super::wire::Wire;
use super::{Answer, Api, Sign, media};
use crate::model::{CallLink, Form, Gaps, Json, Message, Part, PartAt, Role, SchemaPlace, Usage};

pub struct Bedrock;

/// The keys that say what a block is.
const KINDS: &str = "text json guardContent reasoningContent toolUse toolResult image document video \
    audio citationsContent searchResult";

const SPEC: Spec = Spec {
    name: "bedrock",
    prompt_fields: [&["system"], &["toolConfig"], &["messages"]],
    history_fields: &[],
    wire: WIRE,
    grammar: GRAMMAR,
    endpoint: None,
    cache_rules: Some(&CACHE),
    schema_places: &[SchemaPlace::new(
        "outputConfig",
        "/textFormat",
        "/structure/jsonSchema/schema",
    )],
    known_fields: "toolUseId format signature cachePoint toolChoice stopReason metrics trace \
        citations qualifiers bucketOwner modelId inferenceConfig guardrailConfig performanceConfig \
        serviceTier outputConfig promptVariables requestMetadata additionalModelRequestFields \
        additionalModelResponseFieldPaths projectIdentifier ResponseMetadata $metadata message \
        Error __type",
};

const WIRE: Wire = Wire {
    calls: &[
        "/converse",
        "/converse-stream",
        "/invoke",
        "/invoke-with-response-stream",
    ],
    other_jobs: &["/count-tokens"],
    last_event: r#""stopReason""#,
    cut: "max_tokens",
    withheld: "guardrail_intervened content_filtered",
    malformed: "malformed_model_output malformed_tool_use",
    ..Wire::BARE
};

const GRAMMAR: Grammar = Grammar {
    model_field: None,
    required: &["source", "content", "name", "title"],
    tool_choice: &["toolChoice"],
    empty_result: "[]",
    cache_point: Some("cachePoint"),
    alternates: true,
    calls_need_tools: true,
    ..Grammar::USUAL
};

/// For Amazon's own models. Claude keeps Anthropic's rules here.
const CACHE: CacheRules = CacheRules {
    minimums: &[("amazon-nova", 1000)],
    needs_marker: |_| true,
    lifetime: super::anthropic::cache_lifetime,
    settings: &[],
    images_invalidate: false,
};

impl Api for Bedrock {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shows(&self, sign: Sign) -> bool {
        match sign {
            Sign::Path(path) => path.ends_with("/converse") || path.ends_with("/converse-stream"),
            Sign::Fields(request) => {
                has_any(request, &["modelId", "toolConfig", "inferenceConfig"])
            }
            Sign::Response(body) => {
                body["output"]["message"].is_object() || body["messageStart"].is_object()
            }
            Sign::Message(json) => mentions(json, &["toolUseId"]),
            Sign::Model(_) => false,
        }
    }

    fn gaps(&self, request: &Json) -> Gaps {
        // The variables fill a prompt that is stored with the provider.
        Gaps {
            system: request.has("promptVariables"),
            ..Gaps::default()
        }
    }

    fn system(&self, field: Node) -> Vec<Part> {
        blocks(field, block)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        blocks(field.field("tools"), |tool| {
            let spec = tool.field("toolSpec").or(tool.field("systemTool")).or(tool);
            vec![definition(
                tool,
                spec,
                spec.field("inputSchema").field("json"),
            )]
        })
    }

    fn message(&self, item: Node) -> Message {
        let parts = if item.field("content").exists() {
            blocks(item.field("content"), block)
        } else {
            vec![unknown(item)]
        };
        Message::new(role(&item["role"]), parts)
    }

    fn join_stream(&self, events: &[Value]) -> Value {
        let mut body = Map::new();
        let mut fragments: BTreeMap<u64, Map<String, Value>> = BTreeMap::new();
        for event in events {
            overlay(&mut body, &event["messageStop"]);
            overlay(&mut body, &event["metadata"]);
            let mut fields = event.as_object().into_iter().flatten();
            if let Some((kind, details)) = fields.find(|(key, _)| key.ends_with("Exception")) {
                body.insert("__type".into(), kind.as_str().into());
                overlay(&mut body, details);
            }
            if let Some(piece) = event
                .get("contentBlockStart")
                .or(event.get("contentBlockDelta"))
            {
                let block = fragments
                    .entry(piece["contentBlockIndex"].as_u64().unwrap_or(0))
                    .or_default();
                overlay(block, &piece["start"]["toolUse"]);
                if let Some(result) = piece["start"].get("toolResult") {
                    block.insert("toolResult".into(), result.clone());
                }
                if let Some(Value::Object(result)) = block.get_mut("toolResult")
                    && let Value::Array(content) = result.entry("content").or_insert(json!([]))
                {
                    content.extend_from_slice(items(&piece["delta"]["toolResult"]));
                }
                let (delta, thought) = (&piece["delta"], &piece["delta"]["reasoningContent"]);
                append(block, "text", &delta["text"]);
                append(block, "redacted", &thought["redactedContent"]);
                append(block, "input", &delta["toolUse"]["input"]);
                append(block, "reasoning", &thought["text"]);
            }
        }
        let content: Vec<_> = fragments.into_values().map(finish_block).collect();
        body.insert(
            "output".into(),
            json!({"message": {"role": "assistant", "content": content}}),
        );
        body.into()
    }

    fn as_events(&self, body: Value) -> Vec<Value> {
        events::of(&body)
    }

    fn response(&self, body: Node) -> Answer {
        let usage = &body["usage"];
        Answer {
            parts: blocks(
                body.field("output").field("message").field("content"),
                block,
            ),
            usage: Usage {
                input: sum(
                    usage,
                    &[
                        "inputTokens",
                        "cacheReadInputTokens",
                        "cacheWriteInputTokens",
                    ],
                ),
                cached: count(&usage["cacheReadInputTokens"]),
                output: count(&usage["outputTokens"]),
            },
            stop: name(&body["stopReason"]),
            error: exception(&body),
            ..Answer::default()
        }
    }

    fn violations(&self, request: &Submitted) -> Vec<Violation> {
        let prompt = request.prompt;
        let all = [
            rules::empty_block(prompt, |text| text.trim().is_empty()),
            rules::too_many_cache_markers(prompt, 4),
            rules::bad_tool_name(prompt, 64),
            model_speaks_first(request),
            calls_without_tools(request),
        ];
        all.into_iter().flatten().collect()
    }

    fn runs_calls_of(&self, message: &Message) -> bool {
        rules::has_word(message, &["server_tool_use"])
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        matches!(role, Role::User | Role::Assistant)
            .then(|| json!({"role": role, "content": [{"text": text}]}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("system", json!([{"text": text}])))
    }
}

fn model_speaks_first(request: &Submitted) -> Option<Violation> {
    let first = request.prompt.messages.first()?;
    (first.role == Role::Assistant).then(|| {
        Violation::new(
            PartAt::in_history(0, 0),
            "the history begins with the model's message",
            "begin it with the user's, also after trimming",
        )
    })
}

fn calls_without_tools(request: &Submitted) -> Option<Violation> {
    if request.prompt.tools().next().is_some() {
        return None;
    }
    let (at, _) = request.prompt.parts().find(|(_, part)| part.is_call())?;
    let problem = "the history has tool calls, but no tool is offered";
    Some(Violation::new(at, problem, "send toolConfig with it"))
}

/// An error as the service or boto3 writes it.
fn exception(body: &Value) -> Option<String> {
    let (kind, message) = match body.get("Error") {
        Some(error) => (&error["Code"], &error["Message"]),
        None => (&body["__type"], &body["message"]),
    };
    let kind = kind.as_str()?;
    Some(
        error_message(message)
            .map_or_else(|| kind.to_owned(), |message| format!("{kind}: {message}")),
    )
}

fn finish_block(mut block: Map<String, Value>) -> Value {
    if let Some(text) = block.get("reasoning") {
        return json!({"reasoningContent": {"reasoningText": {"text": text}}});
    }
    if let Some(data) = block.get("redacted") {
        return json!({"reasoningContent": {"redactedContent": data}});
    }
    if let Some(Value::String(json)) = block.shift_remove("input") {
        block.insert("input".into(), arguments(json));
    }
    if block.contains_key("toolUseId") {
        json!({"toolUse": block})
    } else {
        block.into()
    }
}

/// A cache point is a block of its own here. It marks the part before it.
fn blocks(list: Node, read: fn(Node) -> Vec<Part>) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for block in list.one_or_many() {
        if block["cachePoint"].is_null() {
            parts.extend(content(block, read));
        } else if let Some(last) = parts.last_mut() {
            last.cache_marker = true;
        }
    }
    parts
}

fn block(block: Node) -> Vec<Part> {
    or_unknown(block, known_block(block).unwrap_or_default())
}

/// A file, or a document that is given as text, after its labels.
fn attachment(kind: &str, file: Node) -> Option<Vec<Part>> {
    let source = file.field("source");
    let format = file["format"].as_str().unwrap_or_default();
    let media = media::inline(kind, format, source.field("bytes"))
        .or_else(|| media::linked(kind, source.field("s3Location").field("uri")));
    if kind != "document" {
        return Some(vec![media?]);
    }
    let body = match media {
        Some(media) => vec![media],
        None => content(source.first_of(&["text", "content"]), block),
    };
    let labels = labels(file, ["name", "context"]);
    (!body.is_empty()).then(|| labels.chain(body).collect())
}

fn search_result(result: Node) -> Vec<Part> {
    let labels = labels(result, ["title", "source"]);
    let parts = labels.chain(content(result.field("content"), block));
    parts.map(retrieved).collect()
}

fn known_block(outer: Node) -> Option<Vec<Part>> {
    let inner = outer.field_where(|key| is_listed(KINDS, key));
    let part = match inner.key()? {
        "text" => text(inner)?,
        "json" => Part::text(inner.to_string()).at(inner.position()),
        "guardContent" => text(inner.field("text").field("text"))?,
        "reasoningContent" => {
            media::inline("redacted thinking", "", inner.field("redactedContent"))
                .or_else(|| string(Form::Thinking, inner.field("reasoningText").field("text")))?
        }
        "toolUse" => tool_call(
            inner,
            &inner["toolUseId"],
            name(&inner["name"]),
            inner.field("input"),
        ),
        "toolResult" if inner["toolUseId"].is_string() => return Some(result(inner)),
        kind @ ("image" | "document" | "video" | "audio") => return attachment(kind, inner),
        "citationsContent" => return Some(content(inner.field("content"), block)),
        "searchResult" => return Some(search_result(inner)),
        _ => return None,
    };
    Some(vec![part])
}

fn result(result: Node) -> Vec<Part> {
    let link = CallLink {
        failed: result["status"] == "error",
        ..answering(result, &result["toolUseId"])
    };
    tool_result(link, content(result.field("content"), block))
}
