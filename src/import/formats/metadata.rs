//! A log's other fields as metadata. Headers, keys and the queries of URLs are left out, at any depth.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{Name, Text, parse_json};
use crate::provider::text_or_json;
use crate::text;

/// Whether a field of this name may hold a header or a credential.
pub fn is_private(name: &str) -> bool {
    static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
        let anywhere = "header|api[-_ ]?key|authorization|cookie|secret|passw|credential|bearer\
            |http_?options|http_?response|extra_?query|query_?(?:string|param)";
        let pattern = format!(r"(?i-u){anywhere}|(?:key|token|\bauth|_auth|jwt)$");
        text::pattern(&pattern)
    });
    PRIVATE.is_match(name)
}

/// `None` for a field that says nothing, or that must not be kept.
pub fn entry(name: &str, mut value: Value) -> Option<(Name, Text)> {
    if value.is_null() || !may_keep(name, &value) {
        return None;
    }
    scrub(&mut value);
    let text = text_or_json(&value);
    (!["", "{}", "[]"].contains(&text.as_str())).then(|| (name.into(), text.into()))
}

/// A fraction such as `time_to_first_token` is no credential.
fn may_keep(name: &str, value: &Value) -> bool {
    value.is_f64() || !is_private(name)
}

/// Takes out of a value whatever must not be kept.
pub fn scrub(value: &mut Value) {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r#"(://)(?:[^/@\s]*@)?([^?\s"']*)(?:\?[^\s"']*)?|(^/[^?\s]*)\?\S*"#)
    });
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| may_keep(name, field));
            fields.values_mut().for_each(scrub);
        }
        Value::Array(items) => items.iter_mut().for_each(scrub),
        Value::String(text) => {
            if text.starts_with(['{', '['])
                && let Ok(inner) = parse_json::<Value>(text)
            {
                let mut scrubbed = inner.clone();
                scrub(&mut scrubbed);
                if scrubbed != inner {
                    *text = scrubbed.to_string();
                }
            } else if let Cow::Owned(clean) = URL.replace_all(text, "$1$2$3") {
                *text = clean;
            }
        }
        _ => {}
    }
}
