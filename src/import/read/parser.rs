//! Parses one record with serde, except for history that is byte for byte what was seen before.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::non_finite;
use crate::limits;
use crate::memo::Memo;
use crate::model::{Json, Name, Text, json_fault};
use crate::text::thousands;

/// Stands in for the history while the rest of the record is parsed.
const STAND_IN: &str = "promptscope-history";

#[derive(Default)]
pub struct Parser {
    /// For each message, by fingerprint, the one that last came after it.
    successors: Memo<u64, Text, 100_000>,
    latest: RefCell<Latest>,
}

/// The value that each field had last. Most fields, the tools among them, are the same in every call.
#[derive(Default)]
struct Latest(FxHashMap<Name, Text>);

impl Latest {
    /// A log whose keys are data would otherwise fill the table.
    const MOST_FIELDS: usize = 256;

    fn key(&mut self, key: &str) -> Name {
        if let Some((known, _)) = self.0.get_key_value(key) {
            return known.clone();
        }
        let key = Name::from(key);
        if self.0.len() < Latest::MOST_FIELDS {
            self.0.insert(key.clone(), Text::default());
        }
        key
    }

    fn value(&mut self, key: &str, raw: &str) -> Text {
        let Some(known) = self.0.get_mut(key) else {
            return raw.into();
        };
        if known.as_str() != raw {
            *known = raw.into();
        }
        known.clone()
    }
}

impl Parser {
    pub fn parse(&mut self, record: &[u8]) -> Result<Json, String> {
        let fault = match self.parse_strictly(record) {
            Ok(json) => return Ok(json),
            Err(fault) => fault,
        };
        match non_finite::as_null(record) {
            Some(mended) => self.parse_strictly(&mended),
            None => Err(fault),
        }
    }

    fn parse_strictly(&mut self, record: &[u8]) -> Result<Json, String> {
        if let Some((range, items)) = self.history(record) {
            let rest = [
                &record[..range.start],
                b"\"",
                STAND_IN.as_bytes(),
                b"\"",
                &record[range.end..],
            ]
            .concat();
            let history = Cell::new(Some(items));
            let cut = Cut {
                history: &history,
                latest: &self.latest,
            };
            // If nothing took the history, that array was nested somewhere else.
            if let Ok(json) = cut.parse(&rest)
                && history.take().is_none()
            {
                return Ok(json);
            }
        }
        let cut = Cut {
            history: &Cell::new(None),
            latest: &self.latest,
        };
        cut.parse(record)
            .map_err(|error| match str::from_utf8(record) {
                Ok(_) => json_fault(&error),
                Err(_) => "not UTF-8 text; save the file as UTF-8".into(),
            })
    }

    /// The first array that looks like a history, and its items.
    fn history(&mut self, record: &[u8]) -> Option<(Range<usize>, Vec<Text>)> {
        static OPENING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)"(?:messages|input|contents)": ?\[ ?\{"#)
                .expect("the pattern is valid")
        });
        let opening = OPENING.find(record)?;
        let start = opening.start() + memchr::memchr(b'[', opening.as_bytes())?;
        let mut rest = &record[opening.end() - 1..];
        let mut items: Vec<Text> = Vec::new();
        loop {
            let previous = items.last().map_or(0, Text::fingerprint);
            let item = match self.successors.get(&previous) {
                // An object ends at its brace, so a matching prefix is the whole item.
                Some(guess) if rest.starts_with(guess.as_bytes()) => guess.clone(),
                _ if !rest.starts_with(b"{") => return None,
                _ => {
                    let raw: &RawValue = serde_json::Deserializer::from_slice(rest)
                        .into_iter()
                        .next()?
                        .ok()?;
                    let item = Text::new(raw.get());
                    self.successors.insert(previous, item.clone());
                    item
                }
            };
            let (separator, after) = rest[item.len()..].trim_ascii_start().split_first()?;
            items.push(item);
            match separator {
                b',' if items.len() < limits::LIST_ITEMS => rest = after.trim_ascii_start(),
                b']' => return Some((start..record.len() - after.len(), items)),
                _ => return None,
            }
        }
    }
}

/// Reads a value as a [`Json`], in one pass.
#[derive(Clone, Copy)]
struct Cut<'a> {
    history: &'a Cell<Option<Vec<Text>>>,
    latest: &'a RefCell<Latest>,
}

impl Cut<'_> {
    fn parse(self, record: &[u8]) -> serde_json::Result<Json> {
        let mut deserializer = serde_json::Deserializer::from_slice(record);
        let json = self.deserialize(&mut deserializer)?;
        deserializer.end().map(|()| json)
    }

    fn field(self, key: &str, raw: &str) -> serde_json::Result<Json> {
        if Json::holds_list(key) {
            if raw.starts_with('[') {
                return self.parse(raw.as_bytes());
            }
            if raw.trim_matches('"') == STAND_IN
                && let Some(items) = self.history.take()
            {
                return Ok(Json::List(items.into()));
            }
        }
        Ok(Json::Raw(self.latest.borrow_mut().value(key, raw)))
    }
}

impl<'de> DeserializeSeed<'de> for Cut<'_> {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// A field's name, which is borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

fn scalar<E>(value: impl Into<Value>) -> Result<Json, E> {
    Ok(Json::Raw(value.into().to_string().into()))
}

impl<'de> Visitor<'de> for Cut<'_> {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let mut fields = Vec::new();
        while let Some(Key(key)) = map.next_key()? {
            let key = self.latest.borrow_mut().key(&key);
            let value = if Json::holds_object(&key) {
                map.next_value_seed(self)?
            } else {
                let raw = map.next_value::<&RawValue>()?.get();
                self.field(&key, raw).map_err(A::Error::custom)?
            };
            fields.push((key, value));
        }
        Ok(Json::Object(fields))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element::<&RawValue>()? {
            if list.len() == limits::LIST_ITEMS {
                let limit = thousands(limits::LIST_ITEMS as i64);
                return Err(A::Error::custom(format!(
                    "a list is over the limit of {limit} items"
                )));
            }
            list.push(item.get().into());
        }
        Ok(Json::List(list.into()))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Json, E> {
        scalar(text)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Json, E> {
        scalar(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Json, E> {
        scalar(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Json, E> {
        scalar(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Json, E> {
        scalar(value)
    }

    fn visit_unit<E: Error>(self) -> Result<Json, E> {
        scalar(Value::Null)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn record() -> impl Strategy<Value = Value> {
        let message = (0..3usize).prop_map(|count| json!({"content": "]},".repeat(count)}));
        (vec(message, 0..6), 0..4).prop_map(|(messages, shape)| match shape {
            0 => json!({"messages": messages}),
            1 => json!({"request": {"body": {"a": 1, "messages": messages}}, "response": {"input": [{}]}}),
            2 => json!({"tools": [{"input": messages}], "messages": [1, messages]}),
            _ => json!({"note": "\"messages\":[{", "request": {"contents": messages}}),
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn skipping_known_history_never_changes_the_value(records in vec(record(), 1..12)) {
            let mut parser = Parser::default();
            for record in records {
                let json = parser.parse(record.to_string().as_bytes()).unwrap();
                prop_assert_eq!(json.parse::<Value>().unwrap(), record);
            }
        }
    }
}
