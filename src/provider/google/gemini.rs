//! Gemini's `generateContent`. The REST API spells its keys in camelCase, and the SDKs in snake_case.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::model::{
    CallLink, Form, Gaps, Json, Message, Name, Part, Role, SchemaPlace, Time, Usage,
};
use crate::provider::api::{Grammar, Spec};
use crate::provider::node::Node;
use crate::provider::parts::{
    answering, content, data, definition, named_definition, or_unknown, retrieved, string, text,
    tool_call, tool_result,
};
use crate::provider::rules::{self, Submitted, Violation};
use crate::provider::stream::overlay;
use crate::provider::values::{count, first_key, items, name, role};
use crate::provider::wire::Wire;
use crate::provider::{Answer, Api, Choice, Sign, media};

pub struct Gemini;

const SPEC: Spec = Spec {
    name: "gemini",
    prompt_fields: [
        &["systemInstruction", "system_instruction"],
        &["tools"],
        &["contents"],
    ],
    history_fields: &[],
    wire: WIRE,
    grammar: GRAMMAR,
    endpoint: Some(&super::sending::ENDPOINT),
    cache_rules: Some(&super::CACHE),
    schema_places: &[
        SchemaPlace::new("generationConfig", "/responseSchema", ""),
        SchemaPlace::new("generationConfig", "/responseJsonSchema", ""),
        SchemaPlace::new("generationConfig", "/response_schema", ""),
        SchemaPlace::new("generationConfig", "/response_json_schema", ""),
        SchemaPlace::new("generation_config", "/responseSchema", ""),
        SchemaPlace::new("generation_config", "/responseJsonSchema", ""),
        SchemaPlace::new("generation_config", "/response_schema", ""),
        SchemaPlace::new("generation_config", "/response_json_schema", ""),
    ],
    known_fields: "mimeType mime_type thoughtSignature thought_signature finishReason \
        finish_reason language toolType tool_type outcome safetyRatings safety_ratings \
        usageMetadata usage_metadata modelVersion model_version responseId response_id createTime \
        create_time logprobsResult logprobs_result displayName display_name mediaResolution \
        media_resolution generationConfig generation_config toolConfig tool_config safetySettings \
        safety_settings cachedContent cached_content labels project session_id user_prompt_id \
        traceId response_mime_type responseMimeType thinking_config thinkingConfig \
        response_modalities stop_sequences automatic_function_calling_history",
};

const WIRE: Wire = Wire {
    calls: &[":generateContent", ":streamGenerateContent"],
    other_jobs: &[":countTokens"],
    lookups: &[":embedContent", ":batchEmbedContents", ":predict"],
    last_event: r#""finishReason""#,
    cut: "MAX_TOKENS CONTINUATION TOO_MANY_TOOL_CALLS",
    withheld: "SAFETY RECITATION LANGUAGE OTHER BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR ESCALATION \
        IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION IMAGE_OTHER PUP_LIMITED_DISABLED \
        MISSING_THOUGHT_SIGNATURE",
    malformed: "MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL",
    ..Wire::BARE
};

const GRAMMAR: Grammar = Grammar {
    model_field: None,
    blocks_field: "parts",
    required: &["response"],
    tool_choice: &["toolConfig", "tool_config"],
    empty_result: "{}",
    alternates: true,
    ..Grammar::USUAL
};

impl Api for Gemini {
    fn spec(&self) -> &'static Spec {
        &SPEC
    }

    fn shows(&self, sign: Sign) -> bool {
        let Sign::Response(body) = sign else {
            return false;
        };
        let keys = [
            "candidates",
            "usageMetadata",
            "usage_metadata",
            "promptFeedback",
            "prompt_feedback",
        ];
        keys.iter().any(|key| !unwrapped(body)[key].is_null())
    }

    fn gaps(&self, request: &Json) -> Gaps {
        let cached = request.has("cachedContent") || request.has("cached_content");
        Gaps {
            system: cached,
            tools: cached,
            history: cached,
            ..Gaps::default()
        }
    }

    fn system(&self, field: Node) -> Vec<Part> {
        content(field.field("parts").or(field), block)
    }

    fn tools(&self, field: Node) -> Vec<Part> {
        field.one_or_many().into_iter().flat_map(tool).collect()
    }

    fn message(&self, item: Node) -> Message {
        Message::new(role(&item["role"]), self.system(item))
    }

    fn join_stream(&self, events: &[Value]) -> Value {
        let mut body = Map::new();
        let mut candidates: BTreeMap<u64, (Map<String, Value>, Vec<Value>)> = BTreeMap::new();
        for event in events.iter().map(unwrapped) {
            overlay(&mut body, event);
            for (place, piece) in (0..).zip(items(&event["candidates"])) {
                let index = piece["index"].as_u64().unwrap_or(place);
                let (candidate, parts) = candidates.entry(index).or_default();
                add_fields(candidate, piece);
                for part in items(&piece["content"]["parts"]) {
                    add_part(parts, part);
                }
            }
        }
        let finished = candidates.into_values().map(|(mut candidate, parts)| {
            candidate.insert("content".into(), json!({"role": "model", "parts": parts}));
            candidate
        });
        body.insert("candidates".into(), finished.collect());
        body.into()
    }

    fn response(&self, body: Node) -> Answer {
        let body = body.field("response").or(body);
        // The Agent Development Kit logs the one candidate and the usage side by side.
        let candidates = if body["candidates"].is_array() {
            body.field("candidates").items().collect()
        } else {
            vec![body]
        };
        let usage = get(body, "usageMetadata");
        let mut answer = Answer::of_choices(candidates.into_iter().map(choice));
        let blocked_for = name(&get(get(body, "promptFeedback"), "blockReason"));
        Answer {
            is_refusal: blocked_for.is_some(),
            stop: answer.stop.take().or(blocked_for),
            usage: Usage {
                input: count(&get(usage, "promptTokenCount")),
                cached: count(&get(usage, "cachedContentTokenCount")),
                output: count(&get(usage, "candidatesTokenCount")),
            },
            model: name(&get(body, "modelVersion")),
            time: Time::from_json(&get(body, "createTime")),
            ..answer
        }
    }

    fn violations(&self, request: &Submitted) -> Vec<Violation> {
        let mut all = Vec::from_iter(lost_signature(request));
        // An empty text beside other parts is accepted, and often carries a signature.
        if request.was_refused_for("empty") || request.was_refused_for("text parameter") {
            all.extend(rules::empty_block(request.prompt, str::is_empty));
        }
        all
    }

    fn runs_calls_of(&self, message: &Message) -> bool {
        !rules::has_word(message, &["functionCall", "function_call"])
    }

    fn text_message(&self, role: Role, text: &str) -> Option<Value> {
        let role = match role {
            Role::User => "user",
            Role::Assistant => "model",
            _ => return None,
        };
        Some(json!({"role": role, "parts": [{"text": text}]}))
    }

    fn system_field(&self, text: &str) -> Option<(&'static str, Value)> {
        Some(("systemInstruction", json!({"parts": [{"text": text}]})))
    }
}

/// Gemini 3 wants the signature of each step back until the user speaks again.
fn lost_signature(request: &Submitted) -> Option<Violation> {
    if !request.model.contains("gemini-3") && !request.was_refused_for("signature") {
        return None;
    }
    let is_signed =
        |message: &Message| rules::has_word(message, &["thoughtSignature", "thought_signature"]);
    let (number, _) =
        rules::calls_in_progress(request.prompt).find(|(_, message)| !is_signed(message))?;
    Some(rules::without_reasoning(number, "thoughtSignature"))
}

/// Adds an event's fields to its candidate. An event lists only the passages that are new.
fn add_fields(candidate: &mut Map<String, Value>, piece: &Value) {
    let earlier = candidate
        .get_mut("groundingMetadata")
        .and_then(|grounding| grounding.get_mut("groundingChunks"));
    let mut chunks = match earlier.map(Value::take) {
        Some(Value::Array(chunks)) => chunks,
        _ => Vec::new(),
    };
    let listed = items(&piece["groundingMetadata"]["groundingChunks"]);
    // Some servers repeat the whole list all the same.
    let new = listed.strip_prefix(&chunks[..]).unwrap_or(listed);
    chunks.extend_from_slice(new);
    overlay(candidate, piece);
    if let Some(Value::Object(grounding)) = candidate.get_mut("groundingMetadata")
        && !chunks.is_empty()
    {
        grounding.insert("groundingChunks".into(), chunks.into());
    }
}

/// Adds a streamed part. Text goes on from the text before it.
fn add_part(parts: &mut Vec<Value>, part: &Value) {
    let open = parts
        .last_mut()
        .filter(|last| last["thought"] == part["thought"]);
    let holds_more = |part: &Value| {
        let kinds = ["functionCall", "function_call", "inlineData", "inline_data"];
        kinds.iter().any(|kind| part[kind].is_object())
    };
    match (
        open.filter(|last| !holds_more(last))
            .and_then(|last| last.get_mut("text")),
        part["text"].as_str(),
    ) {
        (_, Some("")) if holds_more(part) => parts.push(part.clone()),
        (Some(Value::String(text)), Some(more)) => text.push_str(more),
        (_, Some("")) => {}
        _ => parts.push(part.clone()),
    }
}

/// The passages that a candidate was grounded on, which the model read, and then what it said.
fn choice(candidate: Node) -> Choice {
    let chunks = get(get(candidate, "groundingMetadata"), "groundingChunks").items();
    let passages = chunks.filter_map(|chunk| text(get(chunk, "retrievedContext").field("text")));
    let mut parts: Vec<Part> = passages.map(retrieved).collect();
    parts.extend(content(candidate.field("content").field("parts"), block));
    Choice {
        parts,
        stop: name(&get(candidate, "finishReason")),
    }
}

/// Gemini CLI's own endpoint wraps each response.
fn unwrapped(body: &Value) -> &Value {
    body.get("response").unwrap_or(body)
}

/// A field under either spelling.
fn get<'a>(object: Node<'a>, camel_case: &str) -> Node<'a> {
    let is_snake_case = |key: &str| {
        let letters = key.bytes().filter(|byte| *byte != b'_');
        letters.eq(camel_case.bytes().map(|byte| byte.to_ascii_lowercase()))
    };
    object
        .field(camel_case)
        .or(object.field_where(is_snake_case))
}

/// An entry of `tools`: a list of functions, or one of Google's own, such as `{"googleSearch": {}}`.
fn tool(tool: Node) -> Vec<Part> {
    let functions = get(tool, "functionDeclarations");
    if !functions.is_array() {
        let name = first_key(&tool).map(Name::from);
        return vec![named_definition(name, tool, tool, tool.field("parameters"))];
    }
    let read = |function: Node| {
        let schema = get(function, "parametersJsonSchema");
        if schema.is_null() {
            definition(function, function, function.field("parameters"))
        } else {
            definition(function, function, schema)
        }
    };
    functions.items().map(read).collect()
}

fn block(part: Node) -> Vec<Part> {
    let parts = known_block(part).or_else(|| own_tool(part));
    or_unknown(part, parts.unwrap_or_default())
}

/// A call to a tool that Google runs, or its result.
fn own_tool(part: Node) -> Option<Vec<Part>> {
    const CODE: &str = "code_execution";
    let tool_of = |object: Node| name(&get(object, "toolType"));
    let [code, outcome, call, result] = [
        "executableCode",
        "codeExecutionResult",
        "toolCall",
        "toolResponse",
    ]
    .map(|key| get(part, key));
    if code.is_object() {
        return Some(vec![tool_call(
            code,
            &code["id"],
            Some(CODE.into()),
            code.field("code"),
        )]);
    }
    if outcome.is_object() {
        let link = CallLink {
            tool: Some(CODE.into()),
            failed: outcome["outcome"]
                .as_str()
                .is_some_and(|word| word != "OUTCOME_OK"),
            ..answering(outcome, &outcome["id"])
        };
        return Some(tool_result(
            link,
            Vec::from_iter(text(outcome.field("output"))),
        ));
    }
    if call.is_object() {
        return Some(vec![tool_call(
            call,
            &call["id"],
            tool_of(call),
            call.field("args"),
        )]);
    }
    let link = CallLink {
        tool: tool_of(result),
        ..answering(result, &result["id"])
    };
    result
        .is_object()
        .then(|| tool_result(link, vec![data(result.field("response"))]))
}

fn known_block(part: Node) -> Option<Vec<Part>> {
    let form = if part["thought"] == true {
        Form::Thinking
    } else {
        Form::Text
    };
    let text = string(form, part.field("text"));
    if text.as_ref().is_some_and(|text| !text.text.is_empty()) {
        return Some(Vec::from_iter(text));
    }
    // Protobuf's defaults put an empty text beside a call or a file.
    other_block(part).or(text.map(|text| vec![text]))
}

/// A function's call or result, or a file.
fn other_block(part: Node) -> Option<Vec<Part>> {
    let call = get(part, "functionCall");
    if call.is_object() {
        return Some(vec![tool_call(
            call,
            &call["id"],
            name(&call["name"]),
            call.field("args"),
        )]);
    }
    let result = get(part, "functionResponse");
    if result.is_object() {
        let link = CallLink {
            tool: name(&result["name"]),
            failed: !result["response"]["error"].is_null(),
            ..answering(result, &result["id"])
        };
        let mut parts = vec![data(result.field("response"))];
        parts.extend(content(result.field("parts"), block));
        return Some(tool_result(link, parts));
    }
    let inline = get(part, "inlineData");
    let file = get(part, "fileData");
    let media_type = get(inline, "mimeType")
        .string()
        .or(get(file, "mimeType").string());
    let media_type = media_type.unwrap_or_default();
    let kind = media::kind_of(media_type);
    let media = media::inline(kind, media_type, inline.field("data"))
        .or_else(|| media::linked(kind, get(file, "fileUri")))?;
    Some(vec![media])
}
