//! The kinds of part that every API has, each made from the JSON that holds it.

use serde_json::Value;

use super::node::Node;
use super::values::{first_key, name, text_or_json};
use crate::model::{CallLink, Form, Name, Part, Tool};

const CACHE_MARKERS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

/// A part whose text is this string. `None` if it is no string.
pub fn string(form: Form, node: Node) -> Option<Part> {
    Some(Part::new(form, node.string()?).at(node.position()))
}

pub fn text(node: Node) -> Option<Part> {
    string(Form::Text, node)
}

/// A part whose text is this value: a string as it is, and anything else as JSON.
pub fn data(node: Node) -> Part {
    Part::text(text_or_json(&node)).at(node.position())
}

/// Content that is a string, a block, a list of blocks or absent.
pub fn content(node: Node, block: fn(Node) -> Vec<Part>) -> Vec<Part> {
    match node.value() {
        Value::Null => Vec::new(),
        Value::String(_) => vec![data(node)],
        Value::Array(_) => node.items().flat_map(|item| content(item, block)).collect(),
        _ => block(node),
    }
}

/// A block that we cannot read is kept as JSON, never dropped.
pub fn unknown(block: Node) -> Part {
    let kind = block["type"].as_str().or(first_key(&block));
    let form = Form::Unknown(kind.unwrap_or("unknown").into());
    Part::new(form, without_marker(&block).to_string()).at(block.position())
}

/// `call` is the object that makes the call, and `arguments` a field of it.
pub fn tool_call(call: Node, id: &Value, tool: Option<Name>, arguments: Node) -> Part {
    let link = CallLink {
        id: name(id).unwrap_or_default(),
        tool,
        failed: false,
        position: call.position(),
    };
    let text = if arguments.is_null() {
        String::new()
    } else {
        text_or_json(&arguments)
    };
    Part {
        call: Some(link),
        ..Part::new(Form::ToolCall, text).at(arguments.or(call).position())
    }
}

/// The link from `result`, the object that answers a call, to the call with this id.
pub fn answering(result: Node, id: &Value) -> CallLink {
    CallLink {
        id: name(id).unwrap_or_default(),
        position: result.position(),
        ..CallLink::default()
    }
}

/// Marks `parts` as the answer to a call. An empty result still gets a row.
pub fn tool_result(link: CallLink, mut parts: Vec<Part>) -> Vec<Part> {
    if parts.is_empty() {
        parts.push(Part::default().at(link.position));
    }
    for part in &mut parts {
        part.call = Some(link.clone());
    }
    parts
}

/// `function` is the object with the name; for flat definitions it is `whole` itself.
pub fn definition(whole: Node, function: Node, parameters: Node) -> Part {
    let named = name(&function["name"]).or_else(|| name(&whole["type"]));
    named_definition(named, whole, function, parameters)
}

pub fn named_definition(name: Option<Name>, whole: Node, function: Node, parameters: Node) -> Part {
    let description = function["description"].as_str().unwrap_or_default();
    let tool = Tool {
        name: name.unwrap_or_else(|| "tool".into()),
        description: description.to_owned(),
        parameters: parameters.value().clone(),
        definition: without_marker(&whole),
        function_position: function.position(),
        parameters_position: parameters.position(),
    };
    let text = tool.definition.to_string();
    Part {
        cache_marker: has_marker(&whole),
        ..Part::new(Form::Definition(Box::new(tool)), text).at(whole.position())
    }
}

/// Puts the block's cache marker, if it has one, on the last of its parts.
pub fn marked(block: Node, mut parts: Vec<Part>) -> Vec<Part> {
    if let Some(last) = parts.last_mut() {
        last.cache_marker |= has_marker(&block);
    }
    parts
}

fn has_marker(block: &Value) -> bool {
    CACHE_MARKERS.iter().any(|key| !block[key].is_null())
}

/// Cache markers are not content.
fn without_marker(block: &Value) -> Value {
    let mut block = block.clone();
    if let Some(fields) = block.as_object_mut() {
        fields.retain(|key, _| !CACHE_MARKERS.contains(&key.as_str()));
    }
    block
}
