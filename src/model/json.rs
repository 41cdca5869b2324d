//! JSON kept as the text it was written in, cut where calls repeat each other.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Name, Sequence, Store, Text};
use crate::limits;
use crate::text::pattern;

/// A JSON value whose pieces are shared between turns. `Display` writes it out whole.
#[derive(Debug, Clone)]
pub enum Json {
    Raw(Text),
    /// An array, each item as raw JSON.
    List(Sequence<Text>),
    Object(Vec<(Name, Json)>),
}

impl Json {
    /// The fields in which the APIs keep a request's messages.
    pub const HISTORIES: [&str; 3] = ["messages", "input", "contents"];

    /// An object's fields are cut apart, and so are the items of its history.
    pub fn from_value(value: &Value) -> Json {
        let Value::Object(fields) = value else {
            return Json::Raw(Text::of_json(value));
        };
        let field = |key: &str, value: &Value| match value {
            Value::Array(items) if Json::holds_list(key) => {
                Json::List(items.iter().map(Text::of_json).collect())
            }
            _ if Json::holds_object(key) => Json::from_value(value),
            _ => Json::Raw(Text::of_json(value)),
        };
        Json::Object(
            fields
                .iter()
                .map(|(key, value)| (key.as_str().into(), field(key, value)))
                .collect(),
        )
    }

    /// An object of the fields that have a value.
    pub fn object<const N: usize>(fields: [(&str, Option<Json>); N]) -> Json {
        Json::Object(
            fields
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), value?)))
                .collect(),
        )
    }

    /// Whether an array under `key` is a [`Json::List`].
    pub fn holds_list(key: &str) -> bool {
        Json::HISTORIES.contains(&key) || key == "sections"
    }

    /// Whether an object under `key` is a [`Json::Object`].
    pub fn holds_object(key: &str) -> bool {
        matches!(key, "request" | "body")
    }

    /// A field of an object. `null` counts as absent.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Json> {
        let (_, found) = self.fields().iter().rfind(|(name, _)| &**name == key)?;
        (!found.is_null()).then_some(found)
    }

    /// A request's messages, whichever API it is for.
    pub fn history(&self) -> Option<&Json> {
        Json::HISTORIES.iter().find_map(|key| self.get(key))
    }

    pub fn is_null(&self) -> bool {
        self.raw()
            .is_some_and(|raw| raw.len() == "null".len() && raw.as_str() == "null")
    }

    #[inline]
    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Gives an object's field a value, in its place if it has one already.
    pub fn set(&mut self, key: &str, value: Json) {
        let Json::Object(fields) = self else { return };
        match fields.iter_mut().rfind(|(name, _)| &**name == key) {
            Some((_, old)) => *old = value,
            None => fields.push((key.into(), value)),
        }
    }

    /// Removes a field and returns it.
    pub fn take(&mut self, key: &str) -> Option<Json> {
        self.get(key)?;
        let Json::Object(fields) = self else {
            return None;
        };
        let index = fields.iter().rposition(|(name, _)| &**name == key)?;
        Some(fields.remove(index).1)
    }

    pub fn fields(&self) -> &[(Name, Json)] {
        if let Json::Object(fields) = self {
            fields
        } else {
            &[]
        }
    }

    /// Frees the room for more fields, before the value is kept for good.
    pub fn shrink(&mut self) {
        if let Json::Object(fields) = self {
            fields.shrink_to_fit();
        }
    }

    pub fn fields_mut(&mut self) -> &mut [(Name, Json)] {
        if let Json::Object(fields) = self {
            fields
        } else {
            &mut []
        }
    }

    pub fn items(&self) -> &Sequence<Text> {
        static NONE: Sequence<Text> = Sequence::new();
        if let Json::List(items) = self {
            items
        } else {
            &NONE
        }
    }

    pub fn raw(&self) -> Option<&Text> {
        if let Json::Raw(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        match self {
            Json::Raw(text) => parse_json(&text.peek()),
            _ => parse_json(&self.to_string()),
        }
    }

    /// A field, if it is there and has the wanted type.
    pub fn field<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.get(key)?.parse().ok()
    }

    /// Swaps every piece for the copy in `store`, before it is kept for good.
    pub fn share(&mut self, store: &mut Store) {
        match self {
            Json::Raw(text) => store.share(text),
            Json::List(items) => *items = items.iter().map(|item| store.shared(item)).collect(),
            Json::Object(fields) => fields.iter_mut().for_each(|(_, value)| value.share(store)),
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let comma = |index: usize| if index == 0 { "" } else { "," };
        match self {
            Json::Raw(text) => text.fmt(f),
            Json::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str("]")
            }
            Json::Object(fields) => {
                f.write_str("{")?;
                for (index, (key, value)) in fields.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(index), Value::from(&**key))?;
                }
                f.write_str("}")
            }
        }
    }
}

impl Text {
    /// A value as compact JSON.
    pub fn of_json(value: &Value) -> Text {
        /// Most fit in this, and growing a string step by step takes longer than writing it.
        const USUAL_BYTES: usize = 1024;
        let mut json = Vec::with_capacity(USUAL_BYTES);
        serde_json::to_writer(&mut json, value).expect("a value can be written to memory");
        Text::new(simdutf8::basic::from_utf8(&json).expect("JSON is written as UTF-8"))
    }
}

/// Parses JSON as applications write it, which includes the lone surrogates of JavaScript.
pub fn parse_json<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    serde_json::from_str(json)
        .or_else(|error| match mend_surrogates(json) {
            Cow::Borrowed(_) => Err(error),
            Cow::Owned(mended) => serde_json::from_str(&mended),
        })
        .map_err(|error| json_fault(&error))
}

/// The strings, numbers, words and punctuation of valid JSON, as written. A [`Value`] would round
/// the numbers, and keep only one of two fields with the same name.
pub fn json_tokens(json: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|[-+.0-9a-zA-Z]+|\[\]|\{\}|\S"#));
    TOKEN.find_iter(json).map(|token| token.as_str())
}

/// JSON laid out for reading. Anything else stays as it is.
pub fn pretty_json(json: &str) -> String {
    if parse_json::<Value>(json).is_err() {
        return json.to_owned();
    }
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth));
    let (mut pretty, mut depth) = (String::new(), 0);
    for token in json_tokens(json) {
        match token {
            "{" | "[" => {
                depth += 1;
                pretty.extend([token, &new_line(depth)]);
            }
            "}" | "]" => {
                depth -= 1;
                pretty.extend([&new_line(depth), token]);
            }
            "," => pretty.extend([token, &new_line(depth)]),
            ":" => pretty += ": ",
            // Letters are shown in place of their escapes.
            _ => match parse_json(token) {
                Ok(Value::String(text)) => pretty += &Value::from(text).to_string(),
                _ => pretty += token,
            },
        }
    }
    pretty
}

/// What is wrong, without serde's position, which is within one piece and not the file.
pub fn json_fault(error: &serde_json::Error) -> String {
    let message = error.to_string();
    if message.starts_with("recursion limit") {
        return format!(
            "JSON is nested deeper than the limit of {} levels",
            limits::JSON_DEPTH
        );
    }
    message
        .rsplit_once(" at line ")
        .map_or(&*message, |(cause, _)| cause)
        .to_owned()
}

fn mend_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}";
        Regex::new(pattern).expect("the pattern is valid")
    });
    if !json.contains("\\ud") && !json.contains("\\uD") {
        return Cow::Borrowed(json);
    }
    const LONE: usize = r"\ud83d".len();
    ESCAPE.replace_all(json, |found: &Captures| {
        if found[0].len() == LONE {
            r"\ufffd"
        } else {
            &found[0]
        }
        .to_owned()
    })
}

/// Every string in the value, in the order in which they are written. Keys are left out.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let mut unread = vec![value];
    std::iter::from_fn(move || {
        loop {
            match unread.pop()? {
                Value::String(text) => return Some(text.as_str()),
                Value::Array(items) => unread.extend(items.iter().rev()),
                Value::Object(fields) => unread.extend(fields.values().rev()),
                _ => {}
            }
        }
    })
}

/// Whether a string that is not empty stands anywhere in the value.
pub fn holds_text(value: &Value) -> bool {
    strings(value).any(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let text: String = parse_json(r#""\ud83d \ud83d\ude00 \\ud83d \uDE00""#).unwrap();
        assert_eq!(text, "\u{FFFD} 😀 \\ud83d \u{FFFD}");
    }

    #[test]
    fn pretty_json_is_as_serde_s_but_keeps_numbers_and_repeated_fields() {
        let value = json!({"a": [1, {}, [], {"é": "x\", [y]\\"}], "b": null});
        assert_eq!(pretty_json(&value.to_string()), format!("{value:#}"));
        assert_eq!(
            pretty_json(r#"{"a": 19.90, "a": 89014103211118510720, "b": "\u00e9"}"#),
            "{\n  \"a\": 19.90,\n  \"a\": 89014103211118510720,\n  \"b\": \"é\"\n}"
        );
    }

    #[test]
    fn pieces_join_to_the_same_value() {
        let value = json!({"request": {"messages": [{"a": 1}, "b"], "k\"ey": null}, "z": [1]});
        assert_eq!(Json::from_value(&value).parse::<Value>().unwrap(), value);
    }
}
