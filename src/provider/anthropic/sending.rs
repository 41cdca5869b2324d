//! A request to Claude that can be sent again, to Anthropic, Vertex AI or Bedrock.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use crate::provider::google::vertex_path;
use crate::provider::sending::{Endpoint, Outgoing, remove_field};
use crate::provider::values::items;

pub const ENDPOINT: Endpoint = Endpoint {
    maker: "anthropic",
    prepare,
};

/// How the types of the tools that the caller runs start.
const CALLERS_TOOLS: [&str; 7] = [
    "custom",
    "bash_2",
    "text_editor_2",
    "computer_",
    "browser_toolset_",
    "memory_2",
    "wait_2",
];

/// The beta that a piece of a body needs, for logs that have no headers.
const BETAS: [(&str, &str); 11] = [
    ("\"context_management\":{", "context-management-2025-06-27"),
    ("\"type\":\"compact_20260112\"", "compact-2026-01-12"),
    ("\"compaction\":{", "compact-2026-09-04"),
    ("\"type\":\"computer_20241022\"", "computer-use-2024-10-22"),
    ("\"type\":\"computer_20250124\"", "computer-use-2025-01-24"),
    ("\"type\":\"computer_20251124\"", "computer-use-2025-11-24"),
    ("\"speed\":\"fast\"", "fast-mode-2026-02-01"),
    ("\"output_format\":{", "structured-outputs-2025-11-13"),
    ("\"task_budget\":{", "task-budgets-2026-03-13"),
    (
        "\"clear_at\":\"",
        "mid-conversation-system-clear-at-2026-08-21",
    ),
    (
        "\"block_binding\":{",
        "thinking-binding-controls-2026-08-01",
    ),
];

fn prepare(request: &mut Outgoing) {
    let removed = request.keep_tools(is_callers_tool);
    if request.is_compared || !removed.is_empty() {
        forget_absent_tools(request);
    }
    let is_changed = retain_blocks(request, |block| !offers_server_tool(block));
    request.take_out(&["mcp_servers", "container", "thread", "resumption"]);
    // Another model must not answer in this one's place, and a trace must not say who pays.
    request.take_out(&["fallbacks", "fallback_credit_token", "billing_policy"]);
    if request.is_compared || is_changed || !removed.is_empty() {
        take_out_thinking(request);
    }
    if request.is_compared {
        trim_prefill(request);
    }
    address(request);
}

fn is_callers_tool(tool: &Value) -> bool {
    let kind = tool["type"].as_str().unwrap_or("custom");
    CALLERS_TOOLS.iter().any(|start| kind.starts_with(start))
}

/// Whether a block of the history gives the model, or takes from it, a tool that Anthropic runs.
fn offers_server_tool(block: &Value) -> bool {
    let tool = &block["tool"];
    match block["type"].as_str().unwrap_or_default() {
        "mcp_tool_listing" | "container_upload" => true,
        "tool_addition" if tool["type"] == "tool_definition" => {
            !is_callers_tool(&tool["definition"])
        }
        "tool_addition" | "tool_removal" => tool["type"] != "tool_reference",
        _ => false,
    }
}

/// Takes out whatever relies on a tool that is no longer offered.
fn forget_absent_tools(request: &mut Outgoing) {
    request.strip_tools("allowed_callers");
    // Deferred tools need a search to load them, which may be one of the caller's own tools.
    let mut recorded = request.turn.prompt.tools();
    let lost_search = recorded.any(|tool| tool.name.starts_with("tool_search_tool"));
    let mut tools = request.items("tools").iter();
    if lost_search || tools.all(|tool| tool["defer_loading"] == true) {
        request.strip_tools("defer_loading");
    }
    let tools = request.items("tools").iter();
    let mut offered: FxHashSet<Value> = tools.map(|tool| tool["name"].clone()).collect();
    let mut answered = FxHashSet::default();
    let messages = request.items("messages").iter();
    for block in messages.flat_map(|message| items(&message["content"])) {
        answered.insert(block["tool_use_id"].clone());
        offered.insert(block["tool"]["definition"]["name"].clone());
    }
    let is_removed = |name: &Value| name.is_string() && !offered.contains(name);
    retain_blocks(request, |block| {
        remove_field(block, "caller");
        for list in ["/content", "/content/tool_references"] {
            if let Some(Value::Array(inner)) = block.pointer_mut(list) {
                inner.retain(|reference| !is_removed(&reference["tool_name"]));
            }
        }
        // The server would go on with a call that it has not answered.
        let is_servers = block["type"] == "server_tool_use" || block["type"] == "mcp_tool_use";
        let is_open = is_servers && !answered.contains(&block["id"]);
        !is_open && !is_removed(&block["tool"]["name"])
    });
}

/// A thinking block is bound to the system prompt, the tools and the messages before it.
fn take_out_thinking(request: &mut Outgoing) {
    let is_thinking =
        |block: &Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
    // An edit may have taken out the recorded turn's thinking already.
    let had_some = (request.turn.prompt.parts()).any(|(_, part)| part.is_reasoning());
    if !retain_blocks(request, |block| !is_thinking(block)) && !had_some {
        return;
    }
    request.note_reasoning_taken_out();
    let newest = request.items("messages").iter();
    let newest = newest.rev().find(|message| message["role"] != "system");
    let goes_on = newest.is_some_and(|message| {
        let mut blocks = items(&message["content"]).iter();
        message["role"] == "assistant" || blocks.any(|block| block["type"] == "tool_result")
    });
    // With a budget for thinking, a turn that is under way must have begun with some.
    let setting = request.body.get("thinking");
    if goes_on && setting.is_some_and(|thinking| thinking["type"] == "enabled") {
        request.body.shift_remove("thinking");
        request
            .notes
            .push("Thinking is off, since a turn cannot go on with it once its start is gone.");
        let management = request.body.get_mut("context_management");
        if let Some(Value::Array(edits)) = management.and_then(|it| it.get_mut("edits")) {
            edits.retain(|edit| !edit["type"].to_string().contains("clear_thinking"));
        }
    }
}

/// Keeps the blocks that `keep` wants, and the messages that still have one. Says if any went.
fn retain_blocks(request: &mut Outgoing, mut keep: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(Value::Array(messages)) = request.body.get_mut("messages") else {
        return false;
    };
    let mut has_removed = false;
    messages.retain_mut(|message| {
        let Some(Value::Array(blocks)) = message.get_mut("content") else {
            return true;
        };
        let before = blocks.len();
        blocks.retain_mut(&mut keep);
        has_removed |= blocks.len() < before;
        before == 0 || !blocks.is_empty()
    });
    has_removed
}

/// The start of a reply that the model is to go on from must not end in white space.
fn trim_prefill(request: &mut Outgoing) {
    let last = request.items("messages").last_mut();
    let text = match last.filter(|message| message["role"] == "assistant") {
        Some(message) => match message.get_mut("content") {
            Some(Value::Array(blocks)) => blocks.last_mut().and_then(|it| it.get_mut("text")),
            whole => whole,
        },
        None => None,
    };
    if let Some(Value::String(text)) = text {
        text.truncate(text.trim_end().len());
    }
}

/// Each service wants the model, the version and the betas in a place of its own.
fn address(request: &mut Outgoing) {
    let betas = betas(request);
    request.body.shift_remove("anthropic_version");
    let model = request.model_in_path();
    let is_bedrocks_own = request.to.name == "bedrock" && request.path.is_empty();
    if is_bedrocks_own {
        request.path = format!("/model/{model}/invoke");
        request.body.shift_remove("stream");
        name_in_body(request, "bedrock-2023-05-31");
        if !betas.is_empty() {
            request.body.insert("anthropic_beta".into(), json!(betas));
        }
        return;
    }
    if request.to.name == "vertex" {
        let is_streamed = request.body.get("stream") == Some(&Value::Bool(true));
        let method = if is_streamed {
            "streamRawPredict"
        } else {
            "rawPredict"
        };
        request.path = vertex_path(&request.path, "anthropic", &model, method);
        name_in_body(request, "vertex-2023-10-16");
    } else {
        request.route("/v1", "/messages");
        let model = json!(request.model);
        request.body.entry("model").or_insert(model);
        let version = request.recorded_header("anthropic-version");
        let version = version.unwrap_or_else(|| "2023-06-01".into());
        request.headers.push(("anthropic-version", version));
    }
    if !betas.is_empty() {
        request.headers.push(("anthropic-beta", betas.join(",")));
    }
}

/// Where the path names the model, the body names the API's version instead.
fn name_in_body(request: &mut Outgoing, version: &str) {
    request.body.shift_remove("model");
    request
        .body
        .insert("anthropic_version".into(), version.into());
}

/// The SDKs take betas as an argument, Bedrock as a field, and Anthropic as a header.
fn betas(request: &mut Outgoing) -> Vec<String> {
    let header = request.recorded_header("anthropic-beta");
    let in_header = header.iter().flat_map(|names| names.split(','));
    let mut betas: Vec<String> = in_header.map(str::to_owned).collect();
    for field in ["betas", "anthropic_beta"] {
        let names = request.body.shift_remove(field).unwrap_or_default();
        let names = items(&names).iter().filter_map(Value::as_str);
        betas.extend(names.map(str::to_owned));
    }
    if betas.is_empty() {
        let body = json!(request.body).to_string();
        let needed = BETAS.iter().filter(|(piece, _)| body.contains(piece));
        betas.extend(needed.map(|(_, beta)| (*beta).to_owned()));
    }
    betas
}
