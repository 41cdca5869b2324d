//! Images and files become a placeholder with their type and size. A text file's content follows it.

use serde_json::Value;

use super::node::Node;
use crate::model::{Form, Media, Part, hash_of};
use crate::text::escapes::{from_base64, is_base64, start_of_base64};
use crate::text::{byte_size, clip};

/// A JPEG can carry this much metadata before it gives its dimensions.
const HEADER_BASE64: usize = 256 * 1024;

/// A shorter string of such characters may well be an id or a signature.
const SHORTEST_FILE: usize = 1024;

/// Puts a placeholder for each file inside JSON that we cannot read.
pub fn hide_base64(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some(part) = as_file(text) {
                *text = part.text.to_string();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(hide_base64),
        // The model reads encrypted results, and their length is the best guess at their tokens.
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| !key.starts_with("encrypted"))
            .for_each(|(_, field)| hide_base64(field)),
        _ => {}
    }
}

fn as_file(text: &str) -> Option<Part> {
    if let Some((media_type, data)) = data_url(text) {
        return Some(of_base64(kind_of(media_type), media_type, data));
    }
    let is_coded = |byte: u8| is_base64(byte) || byte == b'=';
    (text.len() >= SHORTEST_FILE && text.bytes().all(is_coded)).then(|| of_base64("file", "", text))
}

/// The media type and the base64 of a `data:` URL.
fn data_url(url: &str) -> Option<(&str, &str)> {
    let (header, data) = url.strip_prefix("data:")?.split_once(',')?;
    let is_base64 = header
        .split(';')
        .any(|it| it.trim().eq_ignore_ascii_case("base64"));
    is_base64.then_some((header.split(';').next()?, data))
}

/// An image given as a URL, with the level of detail that OpenAI's APIs take.
pub fn image(url: Node, detail: &Value) -> Option<Part> {
    let mut part = linked("image", url)?;
    if let Form::Media(media) = &mut part.form {
        media.detail = super::name(detail);
        // The model is shown another image.
        if let Some(detail) = media.detail.as_ref().filter(|detail| *detail != "auto") {
            media.fingerprint = hash_of((media.fingerprint, detail));
        }
    }
    Some(part)
}

/// `image` for `image/png`.
pub fn kind_of(media_type: &str) -> &'static str {
    ["image", "audio", "video"]
        .into_iter()
        .find(|kind| media_type.starts_with(kind))
        .unwrap_or("file")
}

/// Media given as a URL, which may be a `data:` URL. `None` if that is no string.
pub fn linked(kind: &str, node: Node) -> Option<Part> {
    let url = node.string()?;
    let part = match data_url(url) {
        Some((media_type, data)) => of_base64(kind, media_type, data),
        None => placeholder(kind, format!("[{kind}: {}]", clip(url, 200)), None, url),
    };
    Some(part.at(node.position()))
}

/// Media given as base64. `None` if that is no string.
pub fn inline(kind: &str, media_type: &str, data: Node) -> Option<Part> {
    Some(of_base64(kind, media_type, data.string()?).at(data.position()))
}

pub fn of_base64(kind: &str, media_type: &str, data: &str) -> Part {
    let header = start_of_base64(data, HEADER_BASE64).unwrap_or_default();
    let pixels = imagesize::blob_size(&header)
        .ok()
        .map(|size| (size.width as u32, size.height as u32));
    let mut facts = Vec::new();
    if !media_type.is_empty() {
        facts.push(media_type.to_owned());
    }
    if let Some((width, height)) = pixels {
        facts.push(format!("{width}x{height}"));
    }
    facts.push(byte_size(data.len() as u64 * 3 / 4));
    let label = format!("[{kind}: {}]", facts.join(", "));
    let mut part = placeholder(kind, label, pixels, data);
    if let Some(content) = text_of_file(media_type, data)
        && let Form::Media(media) = &mut part.form
    {
        media.is_text = true;
        part.text = format!("{}\n{content}", part.text).into();
    }
    part
}

/// The content of a file that the model reads as text. Bedrock names a type by its extension.
fn text_of_file(media_type: &str, data: &str) -> Option<String> {
    let named = ["application/json", "txt", "md", "csv", "html"];
    if !media_type.starts_with("text/") && !named.contains(&media_type) {
        return None;
    }
    String::from_utf8(from_base64(data)?).ok()
}

fn placeholder(kind: &str, text: String, pixels: Option<(u32, u32)>, content: &str) -> Part {
    Part::new(
        Form::Media(Box::new(Media {
            kind: kind.into(),
            pixels,
            detail: None,
            is_text: false,
            fingerprint: hash_of(content),
        })),
        text,
    )
}
