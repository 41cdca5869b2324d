//! The blocks of a message, from any library's shape to that of OpenAI Chat.

use serde_json::{Value, json};

use super::fields::{first, object, with_unclaimed};
use crate::provider::{items, text_or_json};

const TEXT_FIELDS: &str = "type id text content thinking signature";
const CALL_FIELDS: &str = "type id call_id toolCallId name toolName arguments input args function \
    tool_call status index";
const RESULT_FIELDS: &str = "type id call_id toolCallId tool_use_id name toolName response result \
    output content status";
const MEDIA_FIELDS: &str = "type content data image image_url source uri modality mime_type mediaType \
    mimeType";

pub enum Block {
    Empty,
    Content(Value),
    /// `rest` holds the fields that are not its text.
    Thinking {
        text: String,
        rest: Value,
    },
    Call(Value),
    /// A whole message in the tool's role.
    Result(Value),
}

pub fn read(written: &Value) -> Block {
    let block = written.get("message_content").unwrap_or(written);
    let text = first(block, &["text", "content", "thinking"]).unwrap_or(block);
    let kind = block["type"].as_str().unwrap_or_default().replace('-', "_");
    match (kind.as_str(), text.as_str()) {
        ("" | "text" | "input_text" | "output_text", Some("")) => Block::Empty,
        ("" | "text" | "input_text" | "output_text", Some(text)) => {
            let rebuilt = json!({"type": "text", "text": text});
            Block::Content(with_unclaimed(rebuilt, block, TEXT_FIELDS))
        }
        ("reasoning" | "thinking", Some(text)) => Block::Thinking {
            text: text.to_owned(),
            rest: with_unclaimed(json!({}), block, TEXT_FIELDS),
        },
        ("tool_call" | "tool_use" | "function_call", _) => Block::Call(call(block)),
        ("tool_call_response" | "tool_result" | "function_call_output", _) => {
            Block::Result(result(block))
        }
        ("", _) if block["toolName"].is_string() => Block::Call(call(block)),
        _ => Block::Content(media(block).unwrap_or_else(|| block.clone())),
    }
}

pub fn call(written: &Value) -> Value {
    let call = written.get("tool_call").unwrap_or(written);
    let function = call.get("function").unwrap_or(call);
    let arguments = first(function, &["arguments", "input", "args"]);
    let rebuilt = json!({
        "id": first(call, &["call_id", "toolCallId", "id"]),
        "type": "function",
        "function": {
            "name": first(function, &["name", "toolName"]),
            "arguments": arguments.map(text_or_json).unwrap_or_default(),
        },
    });
    with_unclaimed(
        with_unclaimed(rebuilt, call, CALL_FIELDS),
        function,
        CALL_FIELDS,
    )
}

fn result(block: &Value) -> Value {
    let id = first(block, &["call_id", "toolCallId", "tool_use_id", "id"]);
    let mut message = object([
        ("role", "tool".into()),
        ("name", first(block, &["name", "toolName"]).cloned().into()),
        ("tool_call_id", id.cloned().into()),
        ("content", "".into()),
    ]);
    if let Some(mut output) = first(block, &["response", "result", "output", "content"]) {
        // Vercel's AI SDK tags the output with its type.
        if block["type"] == "tool-result"
            && let Some(value) = output.get("value")
        {
            message = with_unclaimed(message, output, "type value");
            output = value;
        }
        message["content"] = result_content(output);
    }
    with_unclaimed(message, block, RESULT_FIELDS)
}

/// A tool's output as text or, if it holds a file, as blocks.
fn result_content(output: &Value) -> Value {
    if !items(output).iter().any(|item| media(item).is_some()) {
        return text_or_json(output).into();
    }
    let block = |item: &Value| match item["text"].as_str() {
        Some(text) => with_unclaimed(json!({"type": "text", "text": text}), item, "type text"),
        None => media(item).unwrap_or_else(|| item.clone()),
    };
    items(output).iter().map(block).collect()
}

/// `None` unless the block is an image or a file.
fn media(block: &Value) -> Option<Value> {
    let source = block.get("source").unwrap_or(block);
    let data = match block["type"].as_str()? {
        "blob" => &block["content"],
        "uri" if block["modality"] == "image" => &block["uri"],
        "input_image" => &block["image_url"],
        "image" if block["image"].is_object() => &block["image"]["image"]["url"],
        "file" | "image" | "media" | "image-data" | "file-data" | "document"
            if source["type"] != "text" =>
        {
            first(source, &["data", "image"])?
        }
        _ => return None,
    };
    let media_type = first(
        source,
        &["mime_type", "mediaType", "mimeType", "media_type"],
    );
    let media_type = media_type.and_then(Value::as_str).unwrap_or("image/*");
    let data = data.as_str()?;
    let url = if data.contains(':') {
        data.to_owned()
    } else {
        format!("data:{media_type};base64,{data}")
    };
    let rebuilt = if media_type.starts_with("image") {
        json!({"type": "image_url", "image_url": {"url": url}})
    } else {
        json!({"type": "file", "file": {"file_data": url}})
    };
    Some(with_unclaimed(rebuilt, block, MEDIA_FIELDS))
}
