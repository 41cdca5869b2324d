//! What retrievers and tools returned, so that it is known wherever it is pasted into a prompt.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Span;
use super::attributes::unquoted;
use super::fields::first;
use crate::model::{Injected, Retrieval, Source, Text, Trust};
use crate::provider::text_or_json;
use crate::text::escapes;

const LISTS: [&str; 2] = ["gen_ai.retrieval.documents", "db.query.retrieved_documents"];
const FLAT_LISTS: [&str; 2] = ["retrieval.documents", "reranker.output_documents"];
const CONTENT: [&str; 5] = ["content", "page_content", "pageContent", "text", "document"];
const SOURCES: [&str; 6] = ["source", "file_path", "file_name", "url", "uri", "title"];
const SCORES: [&str; 3] = ["score", "relevance_score", "similarity"];
const TOOL_OUTPUT: [&str; 3] = [
    "gen_ai.tool.call.result",
    "ai.toolCall.result",
    "output.value",
];

/// A shorter output, such as "No orders were found", may well stand in the instructions too.
const SHORTEST_TOOL_OUTPUT: usize = 64;

/// Each text that the span retrieved, with its origin.
pub fn of(span: &Span) -> Vec<(Text, Injected)> {
    let mut found = Vec::new();
    for document in listed(span) {
        found.extend(read(&document, &span.name));
    }
    found.extend(tool_output(span));
    // A template that is given a list or an object writes its strings with escapes.
    let mut escaped = Vec::new();
    for (text, origin) in &found {
        let json = escapes::escaped(text);
        let python = json.replace("\\\"", "\"").replace('\'', "\\'");
        if json != text.as_str() {
            escaped.push((Text::from(json.as_str()), origin.clone()));
        }
        if python != json && python != text.as_str() {
            escaped.push((Text::from(python), origin.clone()));
        }
    }
    found.extend(escaped);
    found
}

fn listed(span: &Span) -> Vec<Value> {
    let attributes = &span.attributes;
    let mut list = attributes.list(&FLAT_LISTS);
    list = list.or_else(|| attributes.json(&LISTS));
    if list.is_none() && attributes.is_kind("retriever", "retrieval") {
        list = attributes.json(&["output.value", "langfuse.observation.output"]);
    }
    let list = list.unwrap_or_default();
    match first(&list, &["documents", "output", "results", "nodes"]).unwrap_or(&list) {
        Value::Array(documents) => documents.clone(),
        Value::Null => Vec::new(),
        only => vec![only.clone()],
    }
}

fn read(written: &Value, retriever: &str) -> Option<(Text, Injected)> {
    let wrapped = first(written, &["document", "kwargs", "node"]).filter(|inner| inner.is_object());
    let document = wrapped.unwrap_or(written);
    let field = |holder: &Value, keys: &[&str]| {
        let prefixed = |key: &&str| first(holder, &[key, &format!("document.{key}")]).cloned();
        keys.iter().find_map(prefixed)
    };
    let text = field(document, &CONTENT).unwrap_or_else(|| document.clone());
    let metadata = field(document, &["metadata"])
        .map(unquoted)
        .unwrap_or_default();
    let source = field(&metadata, &SOURCES)
        .or_else(|| field(document, &SOURCES))
        .or_else(|| field(document, &["id"]));
    let source = match source {
        Some(source) => text_or_json(&source),
        None => format!("retriever {retriever}").trim_end().to_owned(),
    };
    let score = [document, written, &metadata]
        .into_iter()
        .find_map(|holder| field(holder, &SCORES));
    // Some exporters write every attribute as a string.
    let score = score.and_then(|score| text_or_json(&score).parse::<f64>().ok());
    let origin = Injected {
        retrieval: Some(Arc::new(Retrieval {
            score: score.into(),
        })),
        ..Injected::new("retrieved", &source, Trust::Untrusted)
    };
    Some((text.as_str()?.trim().into(), origin))
}

/// What a tool's span returned, as the message that gives it to a model.
pub fn result_message(span: &Span) -> Option<Text> {
    let returned = returned(span)?;
    let written = unquoted(returned.clone());
    // MCP's tools return a list of blocks, which an export may hold as text.
    let blocks = written.get("content").unwrap_or(&written);
    let content = match blocks[0]["text"] {
        Value::String(_) => blocks.clone(),
        _ => text_or_json(returned).into(),
    };
    let message = json!({"role": "tool", "name": tool_name(span), "content": content});
    Some(message.to_string().into())
}

fn returned(span: &Span) -> Option<&Value> {
    let attributes = &span.attributes;
    if !attributes.is_kind("tool", "execute_tool")
        && attributes.get(&["ai.toolCall.name"]).is_none()
    {
        return None;
    }
    let output = attributes.get(&TOOL_OUTPUT)?;
    // LangSmith and LangChain each wrap the output.
    let output = output.get("output").unwrap_or(output);
    Some(output.get("content").unwrap_or(output))
}

fn tool_name(span: &Span) -> &str {
    let keys = ["gen_ai.tool.name", "tool.name", "ai.toolCall.name"];
    span.attributes.text(&keys).unwrap_or(&span.name)
}

fn tool_output(span: &Span) -> Option<(Text, Injected)> {
    let attributes = &span.attributes;
    let text = returned(span)?.as_str()?.trim();
    let input = attributes.value(&[
        "gen_ai.tool.call.arguments",
        "ai.toolCall.args",
        "input.value",
    ]);
    let is_echo = text_or_json(input).contains(text);
    if text.len() < SHORTEST_TOOL_OUTPUT || is_echo {
        return None;
    }
    let origin = Injected {
        label: "tool output".into(),
        source: Source::Tool(Some(tool_name(span).into())),
        trust: Trust::Untrusted,
        retrieval: Some(Arc::default()),
    };
    Some((text.into(), origin))
}
