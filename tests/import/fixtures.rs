//! One made-up conversation in every format: a question, a tool call, its result and an answer.

use serde_json::{Value, json};

pub const SYSTEM: &str = "You run a library.";
pub const QUESTION: &str = "Is Middlemarch in?";
pub const ARGUMENTS: &str = r#"{"title":"Middlemarch"}"#;
pub const RESULT: &str = r#"{"copies":2}"#;
pub const ANSWER: &str = "Yes, two copies.";

/// The second call of the conversation, as `sent` gives it.
pub fn whole() -> Vec<String> {
    vec![
        format!("system: {SYSTEM}"),
        "offers find".into(),
        format!("user: {QUESTION}"),
        format!("calls find: {ARGUMENTS}"),
        format!("find gives: {RESULT}"),
    ]
}

/// Each format's name and records. The last call reports 90 tokens.
pub fn all() -> Vec<(&'static str, Vec<Value>)> {
    vec![
        ("request log", vec![chat()]),
        ("request log", vec![anthropic()]),
        ("request log", responses()),
        ("request log", vec![gemini()]),
        ("request log", vec![bedrock()]),
        ("promptscope", vec![annotated()]),
        (
            "HAR",
            vec![har(json!({"text": chat()["response"].to_string()}))],
        ),
        ("OpenTelemetry", vec![otlp(&[span("1", "", 1, gen_ai())])]),
        ("OpenTelemetry", vec![flat_span(open_inference())]),
        ("OpenTelemetry", vec![flat_span(vercel())]),
        ("Langfuse", vec![langfuse()]),
        ("Claude Code", claude_code()),
        ("Codex", codex()),
    ]
}

fn schema() -> Value {
    json!({"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]})
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

/// A bare Chat request with one system prompt and one question.
pub fn ask(system: &str, question: &str) -> Value {
    json!({"model": "gpt-4o", "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}]})
}

pub fn chat() -> Value {
    let call = json!({"id": "c1", "type": "function", "function": {"name": "find", "arguments": ARGUMENTS}});
    json!({
        "request": {
            "model": "gpt-4o",
            "messages": [
                {"role": "system", "content": SYSTEM},
                {"role": "user", "content": QUESTION},
                {"role": "assistant", "content": null, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c1", "content": RESULT},
            ],
            "tools": [{"type": "function", "function": {"name": "find", "parameters": schema()}}],
        },
        "response": {"choices": [{"message": {"role": "assistant", "content": ANSWER}}], "usage": {"prompt_tokens": 90}},
    })
}

pub fn annotated() -> Value {
    let mut turn = chat();
    turn["promptscope"] = json!(1);
    turn["sections"] = json!([
        {"id": "base", "children": [{"id": "role", "text": SYSTEM, "template": {"key": "role", "variables": {"a": "b"}}}]},
        {"id": "tools/find", "kind": "tools"},
        {"id": "fines", "status": "dropped", "text": "Fines are a penny a day."},
    ]);
    turn
}

fn tool_use(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "find", "input": parsed(ARGUMENTS)})
}

fn tool_result(id: &str) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": RESULT})
}

pub fn anthropic() -> Value {
    json!({
        "request": {
            "model": "claude-sonnet-4-5",
            "system": [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
            "tools": [{"name": "find", "input_schema": schema()}],
            "messages": [
                {"role": "user", "content": QUESTION},
                {"role": "assistant", "content": [tool_use("c1")]},
                {"role": "user", "content": [tool_result("c1")]},
            ],
        },
        "response": {"content": [{"type": "text", "text": ANSWER}], "usage": {"input_tokens": 10, "cache_read_input_tokens": 80}},
    })
}

pub fn item(role: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
}

fn function_call() -> Value {
    json!({"type": "function_call", "call_id": "c1", "name": "find", "arguments": ARGUMENTS})
}

fn function_output() -> Value {
    json!({"type": "function_call_output", "call_id": "c1", "output": RESULT})
}

pub fn responses() -> Vec<Value> {
    let tools = json!([{"type": "function", "name": "find", "parameters": schema()}]);
    vec![
        json!({
            "request": {"model": "gpt-5", "instructions": "Not inherited.", "tools": tools, "input": QUESTION},
            "response": {"id": "r1", "output": [function_call()]},
        }),
        json!({
            "request": {"model": "gpt-5", "instructions": SYSTEM, "tools": tools, "previous_response_id": "r1", "input": [function_output()]},
            "response": {"id": "r2", "output": [item("assistant", ANSWER)], "usage": {"input_tokens": 90}},
        }),
    ]
}

pub fn gemini() -> Value {
    let body = json!({
        "systemInstruction": {"parts": [{"text": SYSTEM}]},
        "tools": [{"functionDeclarations": [{"name": "find", "parameters": schema()}]}],
        "contents": [
            {"role": "user", "parts": [{"text": QUESTION}]},
            {"role": "model", "parts": [{"functionCall": {"name": "find", "args": parsed(ARGUMENTS)}}]},
            {"role": "user", "parts": [{"function_response": {"name": "find", "response": parsed(RESULT)}}]},
        ],
    });
    json!({
        "request": {"url": "https://example.test/v1beta/models/gemini-2.5-flash:generateContent?key=SECRET", "body": body},
        "response": {"body": {"candidates": [{"content": {"parts": [{"text": ANSWER}]}}], "usageMetadata": {"promptTokenCount": 90}}},
    })
}

pub fn bedrock() -> Value {
    let body = json!({
        "system": [{"text": SYSTEM}, {"cachePoint": {"type": "default"}}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "find", "inputSchema": {"json": schema()}}}]},
        "messages": [
            {"role": "user", "content": [{"text": QUESTION}]},
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "find", "input": parsed(ARGUMENTS)}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"json": parsed(RESULT)}]}}]},
        ],
    });
    json!({
        "request": {"url": "https://example.test/model/us.anthropic.claude-haiku-4-5-v1%3A0/converse", "headers": {"Authorization": "SECRET"}, "body": body},
        "response": {"output": {"message": {"content": [{"text": ANSWER}]}}, "usage": {"inputTokens": 30, "cacheWriteInputTokens": 60}, "ResponseMetadata": {"HTTPHeaders": {"set-cookie": "SECRET"}}},
    })
}

/// An archive of a page, a count of tokens, and the call, whose response has this `content`.
pub fn har(content: Value) -> Value {
    let post = |url: &str| {
        let request = json!({"url": url, "headers": [{"name": "x-api-key", "value": "SECRET"}], "postData": {"text": chat()["request"].to_string()}});
        json!({"request": request, "response": {"status": 200, "content": content}})
    };
    let page = json!({"request": {"url": "https://example.test/"}, "response": {"status": 200}});
    let entries = [
        page,
        post("https://example.test/v1/messages/count_tokens"),
        post("https://example.test/v1/chat/completions?k=SECRET"),
    ];
    json!({"log": {"creator": {"name": "test"}, "entries": entries}})
}

/// Attributes as OTLP lists them.
fn listed(attributes: &Value) -> Value {
    let typed = |value: &Value| match value {
        Value::Number(number) => json!({"intValue": number.to_string()}),
        Value::String(text) => json!({"stringValue": text}),
        nested => json!({"stringValue": nested.to_string()}),
    };
    attributes
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| json!({"key": key, "value": typed(value)}))
        .collect()
}

pub fn span(id: &str, parent: &str, second: u64, attributes: Value) -> Value {
    let start = ((1_790_000_000 + second) * 1_000_000_000).to_string();
    json!({"traceId": "t", "spanId": id, "parentSpanId": parent, "startTimeUnixNano": start, "attributes": listed(&attributes)})
}

pub fn otlp(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
}

pub fn flat_span(attributes: Value) -> Value {
    json!({"context": {"trace_id": "0x1", "span_id": "0x2"}, "start_time": "2026-12-01T09:30:00Z", "attributes": attributes})
}

pub fn gen_ai() -> Value {
    json!({
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.system_instructions": [{"type": "text", "content": SYSTEM}],
        "gen_ai.tool.definitions": [{"type": "function", "name": "find", "parameters": schema()}],
        "gen_ai.input.messages": [
            {"role": "user", "parts": [{"type": "text", "content": QUESTION}]},
            {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "find", "arguments": parsed(ARGUMENTS)}]},
            {"role": "user", "parts": [{"type": "tool_call_response", "id": "c1", "response": RESULT}]},
        ],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "text", "content": ANSWER}]}],
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.cache_read.input_tokens": 80,
        "http.request.header.authorization": "SECRET",
    })
}

fn open_inference() -> Value {
    json!({
        "openinference.span.kind": "LLM",
        "llm.model_name": "gpt-4o",
        "llm.invocation_parameters": json!({"temperature": 0, "api_key": "SECRET"}).to_string(),
        "llm.tools.0.tool.json_schema": chat()["request"]["tools"][0].to_string(),
        "llm.input_messages.10.message.role": "tool",
        "llm.input_messages.10.message.tool_call_id": "c1",
        "llm.input_messages.10.message.content": RESULT,
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": SYSTEM,
        "llm.input_messages.1.message.role": "user",
        "llm.input_messages.1.message.contents.0.message_content.type": "text",
        "llm.input_messages.1.message.contents.0.message_content.text": QUESTION,
        "llm.input_messages.2.message.role": "assistant",
        "llm.input_messages.2.message.tool_calls.0.tool_call.id": "c1",
        "llm.input_messages.2.message.tool_calls.0.tool_call.function.name": "find",
        "llm.input_messages.2.message.tool_calls.0.tool_call.function.arguments": ARGUMENTS,
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": ANSWER,
        "llm.token_count.prompt": 90,
    })
}

fn vercel() -> Value {
    let messages = json!([
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
        {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c1", "toolName": "find", "input": parsed(ARGUMENTS)}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c1", "output": {"type": "json", "value": parsed(RESULT)}}]},
    ]);
    json!({
        "ai.operationId": "ai.streamText.doStream",
        "ai.model.id": "gpt-4o",
        "ai.request.headers.authorization": "SECRET",
        "ai.prompt.messages": messages.to_string(),
        "ai.prompt.tools": [json!({"name": "find", "inputSchema": schema()}).to_string()],
        "ai.response.text": ANSWER,
        "ai.usage.inputTokens": 90,
    })
}

fn langfuse() -> Value {
    let request = &chat()["request"];
    let mut input = request["messages"].as_array().unwrap().clone();
    input.push(json!({"role": "tool", "content": request["tools"][0]}));
    json!({
        "trace": {"id": "t", "projectId": "p"},
        "observations": [
            {"id": "outer", "traceId": "t", "type": "GENERATION", "input": QUESTION, "usageDetails": {"input": 4}},
            {
                "id": "inner", "traceId": "t", "type": "GENERATION", "parentObservationId": "outer", "model": "gpt-4o",
                "input": json!(input).to_string(),
                "output": {"role": "assistant", "content": ANSWER},
                "usageDetails": {"input": 10, "input_cache_read": 80, "output": 5},
            },
        ],
    })
}

/// A record of a Claude Code transcript. An empty `parent` is none.
pub fn entry(uuid: &str, parent: &str, mut fields: Value) -> Value {
    fields["uuid"] = json!(uuid);
    fields["parentUuid"] = json!(Some(parent).filter(|parent| !parent.is_empty()));
    fields["sessionId"] = json!("5e551011-0000");
    fields
}

pub fn user(content: Value) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

pub fn assistant(id: &str, block: Value) -> Value {
    let usage =
        json!({"input_tokens": 2, "cache_creation_input_tokens": 8, "cache_read_input_tokens": 80});
    json!({"type": "assistant", "message": {"id": id, "model": "claude-opus-4-6", "role": "assistant", "content": [block], "usage": usage}})
}

pub fn says(id: &str, text: &str) -> Value {
    assistant(id, json!({"type": "text", "text": text}))
}

pub fn calls(id: &str, call: &str) -> Value {
    assistant(id, tool_use(call))
}

pub fn answers(call: &str) -> Value {
    user(json!([tool_result(call)]))
}

pub fn claude_code() -> Vec<Value> {
    vec![
        json!({"type": "permission-mode", "permissionMode": "default"}),
        entry("1", "", user(json!(QUESTION))),
        entry("2", "1", calls("m1", "c1")),
        entry("3", "2", json!({"type": "progress"})),
        entry("4", "3", answers("c1")),
        entry("5", "4", says("m2", ANSWER)),
    ]
}

/// A line of a Codex rollout.
pub fn rollout(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-12-01T09:30:00Z", "type": kind, "payload": payload})
}

pub fn token_count(last: i64, total: i64) -> Value {
    let info = json!({"last_token_usage": {"input_tokens": last}, "total_token_usage": {"input_tokens": total}});
    rollout("event_msg", json!({"type": "token_count", "info": info}))
}

pub fn codex() -> Vec<Value> {
    vec![
        rollout(
            "session_meta",
            json!({"id": "0100-aa", "base_instructions": {"text": SYSTEM}}),
        ),
        rollout("turn_context", json!({"model": "gpt-5"})),
        rollout("response_item", item("user", QUESTION)),
        rollout(
            "event_msg",
            json!({"type": "user_message", "message": QUESTION}),
        ),
        rollout("response_item", function_call()),
        rollout("response_item", function_output()),
        token_count(60, 60),
        rollout("response_item", item("assistant", ANSWER)),
        token_count(60, 60),
        token_count(90, 150),
    ]
}
