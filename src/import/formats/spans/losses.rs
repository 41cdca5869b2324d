//! What a tracing library cut short or hid.

use serde_json::Value;

use crate::import::formats::marks;
use crate::import::read::Nesting;
use crate::model::{Gaps, parse_json};

/// What is missing from an attribute that should hold a whole list or object, or plain text.
pub fn of_attribute(value: &Value) -> Gaps {
    let mut gaps = of_strings(value, None);
    gaps.cut |= is_cut_json(value);
    gaps
}

/// What the strings inside a value show to be missing. `limit` is the number of characters at which
/// another attribute of the span was cut.
pub fn of_strings(value: &Value, limit: Option<usize>) -> Gaps {
    let add = |gaps: Gaps, inner: &Value| gaps | of_strings(inner, limit);
    match value {
        Value::String(text) => Gaps {
            redacted: marks::is_redaction(text),
            cut: marks::is_cut(text) || limit.is_some_and(|limit| text.chars().count() == limit),
            ..Gaps::default()
        },
        Value::Array(items) => items.iter().fold(Gaps::default(), add),
        Value::Object(fields) => fields.values().fold(Gaps::default(), add),
        _ => Gaps::default(),
    }
}

/// Whether the value is a string with a list of objects or an object in it that does not end.
pub fn is_cut_json(value: &Value) -> bool {
    let Some(text) = value.as_str() else {
        return false;
    };
    let inside = text.trim_start_matches(|c: char| c == '[' || c.is_whitespace());
    let starts_an_object = inside.strip_prefix('{').map(str::trim_start);
    starts_an_object.is_some_and(|rest| rest.starts_with('"'))
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err_and(|error| error.is_eof())
}

/// As much of JSON that was cut short as can be read. Any other value is left as it is.
pub fn mended(value: Value) -> Value {
    if is_cut_json(&value)
        && let Some(closed) = value.as_str().and_then(closed)
    {
        return closed;
    }
    value
}

fn closed(text: &str) -> Option<Value> {
    let open = Open::at_end_of(text);
    // The cut may fall inside an escape, of which a pair of surrogates is the longest.
    for end in (text.len().saturating_sub(12)..=text.len()).rev() {
        if let Some(value) = text.get(..end).and_then(|start| open.close(start)) {
            return Some(value);
        }
    }
    // It fell inside a key, or before a value.
    let whole_items = &text[..open.last_comma?];
    Open::at_end_of(whole_items).close(whole_items)
}

/// What is still open at the end of some JSON.
#[derive(Default)]
struct Open {
    closers: Vec<char>,
    nesting: Nesting,
    last_comma: Option<usize>,
}

impl Open {
    fn at_end_of(text: &str) -> Open {
        let mut open = Open::default();
        for (at, byte) in text.bytes().enumerate() {
            open.nesting.step(byte);
            open.closers.truncate(open.nesting.depth);
            match byte {
                _ if open.nesting.in_string => {}
                b'{' => open.closers.push('}'),
                b'[' => open.closers.push(']'),
                b',' => open.last_comma = Some(at),
                _ => {}
            }
        }
        open
    }

    fn close(&self, text: &str) -> Option<Value> {
        let mut json = text.to_owned();
        if self.nesting.in_string {
            json.push('"');
        }
        json.extend(self.closers.iter().rev());
        parse_json(&json).ok()
    }
}
