//! Looks into a record: through its objects, and through the JSON in its strings.
//!
//! A record's inner objects stay raw text until something is found in them. They are then *open*,
//! as a [`Json::Object`], and their other fields count as the line's own.

use serde_json::{Map, Value};

use super::names::{self, plain};
use crate::import::formats::metadata::is_private;
use crate::import::read::{Parser, log_line};
use crate::model::{Json, parse_json};

/// Each level is parsed once more, so the search must end somewhere.
const DEEPEST: usize = 24;

/// The first object for which `pick` gives something, outermost first, and its path.
pub fn find<T>(
    record: &mut Json,
    parser: &mut Parser,
    pick: &mut impl FnMut(&mut Json, &mut Parser) -> Option<T>,
) -> Option<(String, T)> {
    find_within(record, DEEPEST, parser, pick)
}

fn find_within<T>(
    object: &mut Json,
    levels: usize,
    parser: &mut Parser,
    pick: &mut impl FnMut(&mut Json, &mut Parser) -> Option<T>,
) -> Option<(String, T)> {
    if let Some(picked) = pick(object, parser) {
        return Some((String::new(), picked));
    }
    let levels = levels.checked_sub(1)?;
    for (name, value) in object.fields_mut() {
        let Some(mut inner) = as_object(name, value, parser) else {
            continue;
        };
        if let Some((path, picked)) = find_within(&mut inner, levels, parser, pick) {
            *value = inner;
            return Some((joined(name, &path), picked));
        }
    }
    None
}

pub fn joined(outer: &str, inner: &str) -> String {
    if outer.is_empty() || inner.is_empty() {
        format!("{outer}{inner}")
    } else {
        format!("{outer}.{inner}")
    }
}

/// The object that a field is or, as a string, holds.
pub fn as_object(name: &str, value: &Json, parser: &mut Parser) -> Option<Json> {
    let raw = match value {
        Json::Object(_) => return Some(value.clone()),
        Json::List(_) => return None,
        Json::Raw(raw) => raw,
    };
    if raw.starts_with('[') || !raw.contains('{') || is_private(name) {
        return None;
    }
    if raw.starts_with('{') {
        return parser.parse(raw.as_bytes()).ok();
    }
    let text: String = value.parse().ok()?;
    if text.trim_start().starts_with('{') {
        return parser.parse(text.as_bytes()).ok();
    }
    // JSON that is quoted within a prompt or a reply is what somebody said, not a call.
    let said = [
        names::PROMPT,
        names::MAYBE_PROMPT,
        names::SYSTEM,
        names::REPLY,
        names::LIKELY_REPLY,
        &["content"],
    ];
    let name = plain(name);
    if said.iter().any(|names| names.contains(&&*name)) {
        return None;
    }
    let line = log_line::parse(&text, parser)?;
    (line.has_json && line.unread.is_none()).then_some(line.record)
}

/// The list of objects that a field is or, as a string, holds.
pub fn as_list(value: &Json, parser: &mut Parser) -> Option<Json> {
    let list = match value {
        Json::List(_) => value.clone(),
        Json::Raw(raw) if raw.starts_with('[') => parser.parse(raw.as_bytes()).ok()?,
        Json::Raw(raw) if raw.starts_with("\"[") => parser
            .parse(value.parse::<String>().ok()?.as_bytes())
            .ok()?,
        _ => return None,
    };
    list.items().first()?.starts_with('{').then_some(list)
}

/// As [`as_list`], if the objects are messages.
pub fn as_messages(value: &Json, parser: &mut Parser) -> Option<Json> {
    let list = as_list(value, parser)?;
    let first = with_role(list.items().first()?)?;
    (first.get("content").is_some() || first.get("parts").is_some()).then_some(list)
}

/// A message as an API spells it. `None` if it has no role.
pub fn with_role(message: &str) -> Option<Value> {
    let fields: Map<String, Value> = parse_json(message).ok()?;
    let mut fields: Map<String, Value> = fields
        .into_iter()
        .map(|(name, value)| (name.to_lowercase(), value))
        .collect();
    if !fields.contains_key("role") {
        let role = match fields.shift_remove("type")?.as_str()? {
            "human" => "user",
            "ai" => "assistant",
            "system" => "system",
            "tool" => "tool",
            _ => return None,
        };
        fields.shift_insert(0, "role".into(), role.into());
    }
    Some(fields.into())
}
