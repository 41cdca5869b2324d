//! A request in either of OpenAI's APIs that can be sent again.

use serde_json::{Value, json};

use super::OpenAiResponses;
use crate::provider::Api;
use crate::provider::sending::{Endpoint, Outgoing, remove_field, retain_tools};

pub const CHAT: Endpoint = Endpoint {
    maker: "openai",
    prepare: prepare_chat,
};

pub const RESPONSES: Endpoint = Endpoint {
    maker: "openai",
    prepare: prepare_responses,
};

fn prepare_chat(request: &mut Outgoing) {
    address(request, "/chat/completions");
    request.keep_tools(|tool| matches!(tool["type"].as_str(), None | Some("function" | "custom")));
    // OpenAI's own search, and those of xAI, Azure and OpenRouter.
    request.take_out(&[
        "web_search_options",
        "search_parameters",
        "data_sources",
        "plugins",
    ]);
    // OpenAI takes metadata only with a call that it stores.
    if request.body.get("store") == Some(&Value::Bool(true)) {
        request.take_out(&["store", "metadata"]);
    }
    request.take_out(&["seed", "n"]);
    if !request.is_compared {
        return;
    }
    take_out_thinking(request);
    let format = request.body.get("response_format");
    if format.is_some_and(|format| format["type"] == "json_object") {
        keep_the_word_json(request, "messages");
    }
}

/// Gateways carry Claude's signed thinking in fields of their own. Other models want those fields
/// back beside a tool call, but take any text that is not signed.
fn take_out_thinking(request: &mut Outgoing) {
    let is_claude = request.model.contains("claude");
    let mut has_removed = false;
    for message in request.items("messages") {
        let is_wanted = !is_claude && !message["tool_calls"][0].is_null();
        for field in [
            "thinking_blocks",
            "reasoning_details",
            "reasoning_content",
            "reasoning",
        ] {
            if !is_wanted {
                has_removed |= remove_field(message, field);
            } else if let Some(Value::String(text)) = message.get_mut(field) {
                *text = "…".to_owned();
                has_removed = true;
            }
        }
    }
    if has_removed {
        request.note_reasoning_taken_out();
    }
}

fn prepare_responses(request: &mut Outgoing) {
    address(request, "/responses");
    request.keep_tools(is_callers_tool);
    let mut removed_from_history = Vec::new();
    for item in request.items("input") {
        if item.is_string() {
            *item = json!({"role": "user", "content": item.take()});
        }
        if let Some(tools) = item.get_mut("tools")
            && tools[0]["type"].is_string()
        {
            removed_from_history.extend(retain_tools(tools, is_callers_tool));
        }
    }
    request.taken_out.extend(removed_from_history);
    // Only the provider's own tools call others, and a deferred tool needs a search to load it.
    request.strip_tools("allowed_callers");
    if !(request.items("tools").iter()).any(|tool| tool["type"] == "tool_search") {
        request.strip_tools("defer_loading");
    }
    request.take_out(OpenAiResponses.spec().history_fields);
    request.take_out(&["store", "storage_routing", "seed"]);
    request.take_out(&["background", "background_options"]);
    // This API stores a response unless it is told not to.
    request.body.insert("store".into(), false.into());
    if !request.is_compared {
        return;
    }
    if (request.turn.prompt.parts()).any(|(_, part)| part.is_reasoning()) {
        take_out_reasoning(request);
    }
    let text = request.body.get("text");
    if text.is_some_and(|text| text["format"]["type"] == "json_object") {
        keep_the_word_json(request, "input");
    }
}

fn is_callers_tool(tool: &Value) -> bool {
    match tool["type"].as_str().unwrap_or("function") {
        "function"
        | "custom"
        | "namespace"
        | "local_shell"
        | "apply_patch"
        | "computer"
        | "computer_use_preview" => true,
        "shell" => tool["environment"]["type"] == "local",
        _ => tool["execution"] == "client",
    }
}

/// OpenAI silently drops reasoning that follows a change, so only one side would have it.
fn take_out_reasoning(request: &mut Outgoing) {
    let Some(Value::Array(items)) = request.body.get_mut("input") else {
        return;
    };
    items.retain(|item| item["type"] != "reasoning");
    // An item that keeps its id is refused without the reasoning that led to it.
    for item in items {
        if item["role"] == "assistant" || item["call_id"].is_string() {
            remove_field(item, "id");
        }
    }
    request.note_reasoning_taken_out();
}

/// `json_object` is refused unless a message has the word.
fn keep_the_word_json(request: &mut Outgoing, field: &str) {
    let Some(history) = request.body.get_mut(field) else {
        return;
    };
    if history.is_string() {
        if has_the_word_json(history) {
            return;
        }
        *history = json!([{"role": "user", "content": history.take()}]);
    }
    if let Value::Array(messages) = history
        && !(messages.iter()).any(|message| has_the_word_json(&message["content"]))
    {
        messages.insert(0, json!({"role": "system", "content": "Answer in JSON."}));
        request.notes.push(
            "Where a change took out the word JSON, which the API insists on, \"Answer in JSON.\" was added.",
        );
    }
}

fn has_the_word_json(content: &Value) -> bool {
    content.to_string().to_lowercase().contains("json")
}

/// The base URLs of this API include its version, so only a bare host gets one.
fn address(request: &mut Outgoing, route: &str) {
    let is_azure = request.to.name == "azure";
    let base = match request.path.trim_end_matches(route) {
        "" if is_azure || request.to.name == "bedrock" => "/openai/v1",
        "" => request.to.own_path().unwrap_or("/v1"),
        base => base,
    };
    let needs_version = is_azure && !base.ends_with("/v1");
    request.path = format!("{base}{route}");
    let has_version = (request.query.iter()).any(|pair| pair.starts_with("api-version="));
    if needs_version && !has_version {
        let version = request.recorded_header("api-version");
        (request.query).extend(version.map(|version| format!("api-version={version}")));
    }
    if let Some(beta) = request.recorded_header("openai-beta") {
        request.headers.push(("openai-beta", beta));
    }
    let deployment = request.turn.exchange.deployment();
    let is_recorded_model = request.turn.model.as_deref() == Some(&request.model);
    match deployment.map(Value::from) {
        Some(deployment) if (is_azure && is_recorded_model) || request.model.is_empty() => {
            request.body.insert("model".into(), deployment);
        }
        _ if request.model.is_empty() => {}
        _ => {
            let model = json!(request.model);
            request.body.entry("model").or_insert(model);
        }
    }
}
