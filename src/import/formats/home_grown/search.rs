//! Looks into a record: through its objects, and through the JSON in its strings.
//!
//! A record's inner objects stay raw text until something is found in them. They are then *open*,
//! as a [`Json::Object`], and their other fields count as the line's own.

use super::messages;
use super::names;
use crate::import::formats::metadata::is_private;
use crate::import::read::{Parser, log_line};
use crate::model::Json;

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
        [outer, inner].concat()
    } else {
        [outer, inner].join(".")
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
        &["content", "user"],
    ];
    if names::is_among(name, &said) {
        return None;
    }
    let line = log_line::parse(&text, parser)?;
    (line.has_json && line.unread.is_none()).then_some(line.record)
}

/// The list that a field is or, as a string, holds.
fn any_list(value: &Json, parser: &mut Parser) -> Option<Json> {
    Some(match value {
        Json::List(_) => value.clone(),
        Json::Raw(raw) if raw.starts_with('[') => parser.parse(raw.as_bytes()).ok()?,
        Json::Raw(raw) if raw.starts_with("\"[") => parser
            .parse(value.parse::<String>().ok()?.as_bytes())
            .ok()?,
        _ => return None,
    })
}

/// The list of messages that a field is or, as a string, holds.
pub fn as_messages(value: &Json, parser: &mut Parser) -> Option<Json> {
    let list = any_list(value, parser)?;
    messages::is_message(list.items().first()?).then_some(list)
}

/// The records in a list, unless it is one of messages. Loki lists each as `[time, "JSON"]`.
pub fn records_in(value: &Json, parser: &mut Parser) -> Vec<Json> {
    let Some(list) = any_list(value, parser) else {
        return Vec::new();
    };
    let mut items = list.items().iter().peekable();
    if items
        .peek()
        .is_some_and(|first| messages::is_message(first))
    {
        return Vec::new();
    }
    let mut records = Vec::new();
    for item in items {
        let item = Json::Raw(item.clone());
        match any_list(&item, parser) {
            Some(row) => {
                let cells = row.items().iter().map(|cell| Json::Raw(cell.clone()));
                records.extend(cells.filter_map(|cell| as_object("", &cell, parser)));
            }
            None => records.extend(as_object("", &item, parser)),
        }
    }
    records
}
