//! What each provider documents that it refuses. It shares no code with what it judges.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

type Verdict = Result<(), String>;

/// `beta` is the `anthropic-beta` header.
pub fn judge(target: &str, beta: &str, body: &Value) -> Verdict {
    let path = target.split('?').next().unwrap_or(target);
    if path.ends_with("/v1/messages") {
        require(body["model"].is_string(), "model: Field required")?;
        require(body["anthropic_version"].is_null(), "anthropic_version")?;
        anthropic(beta, body)
    } else if path.ends_with("/chat/completions") {
        chat(body)
    } else if path.ends_with("/responses") {
        responses(body)
    } else if path.ends_with(":generateContent") {
        gemini(body)
    } else if path == "/api/chat" {
        require(!list(&body["messages"]).is_empty(), "no messages")
    } else {
        Err(format!("no route {path}"))
    }
}

/// The signature of a thinking block that follows the first `messages` of a request.
pub fn signature(body: &Value, messages: usize) -> String {
    let mut hasher = DefaultHasher::new();
    let before = &list(&body["messages"])[..messages];
    (&body["system"], &body["tools"], before).hash(&mut hasher);
    hasher.finish().to_string()
}

fn require(holds: bool, rule: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| rule.to_owned())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn of_type<'a>(items: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items.iter().filter(move |item| item["type"] == kind)
}

fn ids<'a>(items: impl Iterator<Item = &'a Value>, key: &str) -> BTreeSet<&'a str> {
    items.map(|item| text(&item[key])).collect()
}

fn has_tool(body: &Value, start: &str) -> bool {
    let mut tools = list(&body["tools"]).iter();
    tools.any(|tool| text(&tool["type"]).starts_with(start))
}

fn has_the_word_json(messages: &Value) -> bool {
    messages.to_string().to_lowercase().contains("json")
}

/// A deferred tool needs a search to load it, and another caller than the model needs its tool.
fn helpers_are_offered(body: &Value, runs_code: &str) -> Verdict {
    for tool in list(&body["tools"]) {
        let is_loadable = tool["defer_loading"] != true || has_tool(body, "tool_search");
        require(is_loadable, "defer_loading needs a tool search")?;
        let is_direct = list(&tool["allowed_callers"])
            .iter()
            .all(|it| it == "direct");
        require(is_direct || has_tool(body, runs_code), "allowed_callers")?;
    }
    Ok(())
}

fn choice_is_offered(body: &Value, name: &Value) -> Verdict {
    let tools = list(&body["tools"]);
    require(
        body["tool_choice"].is_null() || !tools.is_empty(),
        "tool_choice needs tools",
    )?;
    let is_named = |tool: &Value| tool["name"] == *name || tool["function"]["name"] == *name;
    require(
        name.is_null() || tools.iter().any(is_named),
        "tool_choice names no tool",
    )
}

fn anthropic(beta: &str, body: &Value) -> Verdict {
    let has_beta = body["context_management"].is_null() || beta.contains("context-management");
    require(
        has_beta,
        "context_management: Extra inputs are not permitted",
    )?;
    let clears_thinking = body["context_management"]
        .to_string()
        .contains("clear_thinking");
    require(
        !clears_thinking || body["thinking"].is_object(),
        "clear_thinking needs thinking",
    )?;
    require(
        !has_tool(body, "mcp_") || body["mcp_servers"].is_array(),
        "no MCP server",
    )?;
    helpers_are_offered(body, "code_execution")?;
    choice_is_offered(body, &body["tool_choice"]["name"])?;
    let messages = list(&body["messages"]);
    require(!messages.is_empty(), "at least one message is required")?;
    for block in list(&body["system"]) {
        require(
            !text(&block["text"]).trim().is_empty(),
            "system: empty text",
        )?;
    }
    let mut awaited = BTreeSet::new();
    for (number, message) in messages.iter().enumerate() {
        let content = &message["content"];
        let blocks = list(content);
        require(
            !blocks.is_empty() || !text(content).trim().is_empty(),
            "empty message",
        )?;
        let answered = ids(of_type(blocks, "tool_result"), "tool_use_id");
        require(
            answered == awaited,
            "each tool_use needs its tool_result next",
        )?;
        awaited = ids(of_type(blocks, "tool_use"), "id");
        for block in blocks {
            anthropic_block(block, number, body)?;
        }
    }
    let last = &messages[messages.len() - 1];
    let is_prefill = last["role"] == "assistant";
    require(
        !is_prefill || !text(&last["content"]).ends_with(' '),
        "trailing whitespace",
    )?;
    let goes_on = of_type(list(&last["content"]), "tool_result").count() > 0;
    let has_thought = body["messages"].to_string().contains("\"signature\"");
    let needs_thought = goes_on && body["thinking"]["type"] == "enabled";
    require(
        has_thought || !needs_thought,
        "Expected `thinking`, but found `tool_use`",
    )
}

fn anthropic_block(block: &Value, message: usize, body: &Value) -> Verdict {
    match text(&block["type"]) {
        "text" => require(!text(&block["text"]).trim().is_empty(), "empty text block"),
        "thinking" => require(
            block["signature"] == signature(body, message),
            "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
        ),
        "tool_use" => require(
            block["caller"].is_null() || has_tool(body, "code_execution"),
            "caller needs its tool",
        ),
        "tool_result" => {
            let is_empty = list(&block["content"]).is_empty() && text(&block["content"]).is_empty();
            require(!is_empty || block["is_error"] != true, "empty error")
        }
        "container_upload" => require(has_tool(body, "code_execution"), "container_upload"),
        _ => Ok(()),
    }
}

fn chat(body: &Value) -> Verdict {
    require(body["model"].is_string(), "you must provide a model")?;
    require(
        body["tools"] != Value::Array(Vec::new()),
        "tools: empty array",
    )?;
    require(
        body["metadata"].is_null() || body["store"] == true,
        "metadata needs store",
    )?;
    let has_tools = body["tools"].is_array();
    require(
        body["parallel_tool_calls"].is_null() || has_tools,
        "parallel_tool_calls",
    )?;
    choice_is_offered(body, &body["tool_choice"]["function"]["name"])?;
    let wants_json = body["response_format"]["type"] == "json_object";
    require(
        !wants_json || has_the_word_json(&body["messages"]),
        "must contain the word 'json'",
    )?;
    let mut awaited = BTreeSet::new();
    for message in list(&body["messages"]) {
        if message["role"] == "tool" {
            require(
                awaited.remove(text(&message["tool_call_id"])),
                "a result has no call",
            )?;
            continue;
        }
        require(awaited.is_empty(), "a call has no result")?;
        awaited = ids(list(&message["tool_calls"]).iter(), "id");
        require(
            !message["content"].is_null() || !awaited.is_empty(),
            "content is null",
        )?;
    }
    require(awaited.is_empty(), "a call has no result")
}

fn responses(body: &Value) -> Verdict {
    helpers_are_offered(body, "programmatic_tool_calling")?;
    choice_is_offered(body, &body["tool_choice"]["name"])?;
    require(
        body["background"] != true || body["store"] != false,
        "background needs store",
    )?;
    let wants_json = body["text"]["format"]["type"] == "json_object";
    require(
        !wants_json || has_the_word_json(&body["input"]),
        "must contain the word 'json'",
    )?;
    let items = list(&body["input"]);
    let calls = ids(of_type(items, "function_call"), "call_id");
    let results = ids(of_type(items, "function_call_output"), "call_id");
    require(calls == results, "each call needs its output")?;
    for (number, item) in items.iter().enumerate() {
        if item["type"] == "reasoning" {
            let next = items.get(number + 1).unwrap_or(&Value::Null);
            let is_models = next["type"] == "function_call" || next["role"] == "assistant";
            require(is_models, "reasoning without its required following item")?;
        } else if text(&item["id"]).starts_with("fc_") {
            let has_reasoning = number > 0 && items[number - 1]["type"] == "reasoning";
            require(has_reasoning, "without its required 'reasoning' item")?;
        }
    }
    Ok(())
}

fn gemini(body: &Value) -> Verdict {
    require(body["model"].is_null(), "Unknown name \"model\"")?;
    require(
        body["toolConfig"].is_null() || body["tools"].is_array(),
        "toolConfig needs tools",
    )?;
    let contents = list(&body["contents"]);
    require(!contents.is_empty(), "contents is not specified")?;
    let mut awaited = 0;
    for content in contents {
        let parts = list(&content["parts"]);
        let count = |kind: &str| parts.iter().filter(|part| part[kind].is_object()).count();
        require(!parts.is_empty(), "parts must not be empty")?;
        require(parts.iter().all(|part| part["text"] != ""), "empty text")?;
        require(
            count("functionResponse") == awaited,
            "as many responses as calls",
        )?;
        awaited = count("functionCall");
        let first_call = parts.iter().find(|part| part["functionCall"].is_object());
        let is_signed = first_call.is_none_or(|call| call["thoughtSignature"].is_string());
        require(is_signed, "Function call is missing a thought_signature")?;
    }
    Ok(())
}
