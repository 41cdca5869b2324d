//! The kinds of part that every API has, each made from the JSON that holds it.

use serde_json::Value;

use super::media;
use super::node::Node;
use super::values::{first_key, is_listed, name, text_or_json};
use crate::model::{CallLink, Form, Name, Part, Tool};

const CACHE_MARKERS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

/// The fields of a function's definition, in all APIs.
const TOOL_FIELDS: &str = "type name description parameters input_schema inputSchema strict function \
    custom toolSpec format input_examples defer_loading allowed_callers eager_input_streaming \
    output_schema short_description parametersJsonSchema parameters_json_schema response behavior \
    responseJsonSchema response_json_schema annotations cache_control prompt_cache_breakpoint";

/// What a provider needs to reach a server or a search engine for the caller. The model never sees it.
const CONNECTION_FIELDS: &str =
    "authorization authorization_token headers api_key apiKey auth_config authConfig";

/// A part whose text is this string. `None` if it is no string.
pub fn string(form: Form, node: Node) -> Option<Part> {
    Some(Part::new(form, node.string()?).at(node.position()))
}

pub fn text(node: Node) -> Option<Part> {
    string(Form::Text, node)
}

/// Those of these fields that are strings, such as the title that the model is told with a document.
pub fn labels(object: Node, keys: [&str; 2]) -> impl Iterator<Item = Part> {
    keys.into_iter()
        .filter_map(move |key| text(object.field(key)))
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

/// A block that we cannot read is kept as JSON, never dropped. If its name suggests that a tool wrote
/// it, it is taken for a tool's output.
pub fn unknown(block: Node) -> Part {
    let kind = block["type"]
        .as_str()
        .or(first_key(&block))
        .unwrap_or("unknown");
    let mut json = without_marker(&block);
    media::hide_base64(&mut json);
    let mut part = Part::new(Form::Unknown(kind.into()), json.to_string()).at(block.position());
    part.retrieved = names_tool_output(kind) || is_call_with_result(kind, block);
    part
}

fn names_tool_output(kind: &str) -> bool {
    let kind = kind.to_ascii_lowercase().replace(['_', '-'], "");
    let endings = [
        "result",
        "results",
        "output",
        "toolresponse",
        "callresponse",
        "functionresponse",
        "toolreturn",
        "listtools",
        "toollisting",
    ];
    endings.iter().any(|ending| kind.ends_with(ending))
}

/// The fields in which a call to one of OpenAI's own tools holds its result.
pub const RESULT_FIELDS: [&str; 3] = ["output", "results", "outputs"];

fn is_call_with_result(kind: &str, block: Node) -> bool {
    kind.ends_with("_call") && block.first_of(&RESULT_FIELDS).exists()
}

pub fn retrieved(part: Part) -> Part {
    Part {
        retrieved: true,
        ..part
    }
}

/// The parts that were read from a block or, if there are none, the block as [`unknown`].
pub fn or_unknown(block: Node, mut parts: Vec<Part>) -> Vec<Part> {
    if parts.is_empty() {
        parts.push(unknown(block));
    }
    parts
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
        call: Some(Box::new(link)),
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
        part.call = Some(Box::new(link.clone()));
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
        output: None,
    };
    let mut shown = tool.definition.clone();
    if is_function(function) {
        for field in unknown_tool_fields(whole, function) {
            remove_field(&mut shown, whole, field);
        }
    } else {
        remove_connection(&mut shown);
    }
    let text = shown.to_string();
    Part {
        cache_marker: has_marker(whole),
        ..Part::new(Form::Definition(Box::new(tool)), text).at(whole.position())
    }
}

/// Whether the caller defines this tool. A provider's own tool has options in place of a schema.
fn is_function(function: Node) -> bool {
    let kind = function["type"].as_str();
    function["name"].is_string() && matches!(kind, None | Some("function" | "custom"))
}

/// The fields of a function's definition that no API shows to the model.
pub fn unknown_tool_fields<'a>(whole: Node<'a>, function: Node<'a>) -> Vec<Node<'a>> {
    if !is_function(function) {
        return Vec::new();
    }
    let mut fields: Vec<Node> = whole.children().collect();
    if function.position() != whole.position() {
        fields.extend(function.children());
    }
    fields.retain(|field| {
        let is_known = field.key().is_none_or(|key| is_listed(TOOL_FIELDS, key));
        !is_known && field.position() != function.position()
    });
    fields
}

/// Takes out of `copy`, a copy of `whole`, a field of `whole` or of an object in it.
fn remove_field(copy: &mut Value, whole: Node, field: Node) {
    let Some((key, parent)) = field.key().zip(field.parent()) else {
        return;
    };
    let object = match parent.key() {
        Some(inner) if parent.position() != whole.position() => copy.get_mut(inner),
        _ => Some(copy),
    };
    if let Some(Value::Object(fields)) = object {
        fields.shift_remove(key);
    }
}

fn remove_connection(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !is_listed(CONNECTION_FIELDS, key));
            fields.values_mut().for_each(remove_connection);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_connection),
        _ => {}
    }
}

/// Puts the block's cache marker, if it has one, on the last of its parts.
pub fn marked(block: Node, mut parts: Vec<Part>) -> Vec<Part> {
    if let Some(last) = parts.last_mut() {
        last.cache_marker |= has_marker(block);
    }
    parts
}

fn has_marker(block: Node) -> bool {
    CACHE_MARKERS.iter().any(|key| !block[key].is_null())
}

/// A copy of the block without its cache marker, which the model never reads.
fn without_marker(block: &Value) -> Value {
    let mut block = block.clone();
    if let Some(fields) = block.as_object_mut() {
        fields.retain(|key, _| !CACHE_MARKERS.contains(&key.as_str()));
    }
    block
}
