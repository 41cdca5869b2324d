//! Cuts one record into its fields and messages, and has serde check each. One that is byte for byte
//! what stood in its place last time is not read again.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::non_finite;
use crate::limits;
use crate::memo::Memo;
use crate::model::{Json, Name, Text, hash_of, json_fault, parse_json};
use crate::text::thousands;

/// A log whose keys are data would otherwise fill the table of fields.
const MOST_FIELDS: usize = 256;

#[derive(Default)]
pub struct Parser {
    /// For each message, by fingerprint, the one that last came after it. A history that is forgotten
    /// is stored a second time, so there is room for a long one from the start.
    successors: Memo<u64, Text, 100_000, 14_000>,
    /// The value that each field had last. Most, the tools among them, are the same in every call.
    latest: FxHashMap<Name, Text>,
}

enum Fault {
    /// Serde words what is wrong.
    NotJson,
    TooManyItems,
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
        let mut rest = Rest(record.trim_ascii_start());
        match self.opened(&mut rest, 0) {
            Ok(json) if rest.0.is_empty() => Ok(json),
            Ok(_) | Err(Fault::NotJson) => Err(fault_in(record)),
            Err(Fault::TooManyItems) => {
                let limit = thousands(limits::LIST_ITEMS as i64);
                Err(format!("a list is over the limit of {limit} items"))
            }
        }
    }

    /// An object as its fields, or an array as its items.
    fn opened(&mut self, rest: &mut Rest, depth: usize) -> Result<Json, Fault> {
        if depth == limits::JSON_DEPTH {
            return Err(Fault::NotJson);
        }
        Ok(match rest.0.first() {
            Some(b'{') => Json::Object(rest.each(b'}', |rest| self.field(rest, depth))?),
            Some(b'[') => Json::List(rest.each(b']', |rest| Ok(rest.value()?.into()))?.into()),
            _ => Json::Raw(rest.value()?.into()),
        })
    }

    fn field(&mut self, rest: &mut Rest, depth: usize) -> Result<(Name, Json), Fault> {
        let key = rest.key()?;
        let (name, latest) = match self.latest.get_key_value(&*key) {
            Some((name, latest)) => (name.clone(), latest.clone()),
            None => (self.new_field(&key), Text::default()),
        };
        let value = if Json::holds_object(&name) {
            self.opened(rest, depth + 1)?
        } else if rest.0.starts_with(b"[") && Json::holds_list(&name) {
            self.history(rest, &name)?
        } else if rest.skip_known(&latest) {
            Json::Raw(latest)
        } else {
            let value = Text::new(rest.value()?);
            if let Some(latest) = self.latest.get_mut(&name) {
                *latest = value.clone();
            }
            Json::Raw(value)
        };
        Ok((name, value))
    }

    fn new_field(&mut self, key: &str) -> Name {
        let name = Name::from(key);
        if self.latest.len() < MOST_FIELDS {
            self.latest.insert(name.clone(), Text::default());
        }
        name
    }

    fn history(&mut self, rest: &mut Rest, name: &str) -> Result<Json, Fault> {
        let mut previous = hash_of(name);
        let items = rest.each(b']', |rest| {
            let item = match self.successors.get(&previous) {
                Some(guess) if rest.skip_known(guess) => guess.clone(),
                _ => {
                    let item = Text::new(rest.value()?);
                    // The numbers of an embedding's input would push the messages out.
                    if item.starts_with('{') {
                        self.successors.insert(previous, item.clone());
                    }
                    item
                }
            };
            previous = item.fingerprint();
            Ok(item)
        })?;
        Ok(Json::List(items.into()))
    }
}

/// The rest of a record. It never starts with white space.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn skip(&mut self, length: usize) {
        self.0 = self.0[length..].trim_ascii_start();
    }

    fn skip_sign(&mut self, sign: u8) -> bool {
        let is_next = self.0.first() == Some(&sign);
        if is_next {
            self.skip(1);
        }
        is_next
    }

    /// Skips the next value if it is `known`.
    fn skip_known(&mut self, known: &str) -> bool {
        let is_next = match self.0.strip_prefix(known.as_bytes()) {
            // `1` is also how `12` starts.
            Some(after) => {
                !known.is_empty()
                    && after
                        .trim_ascii_start()
                        .first()
                        .is_some_and(|sign| b",]}".contains(sign))
            }
            None => false,
        };
        if is_next {
            self.skip(known.len());
        }
        is_next
    }

    /// The next value, as it is written.
    fn value(&mut self) -> Result<&'a str, Fault> {
        let mut values = serde_json::Deserializer::from_slice(self.0).into_iter::<IgnoredAny>();
        values.next().and_then(Result::ok).ok_or(Fault::NotJson)?;
        let value = &self.0[..values.byte_offset()];
        self.skip(value.len());
        simdutf8::basic::from_utf8(value).map_err(|_| Fault::NotJson)
    }

    /// A field's name, and the colon after it.
    fn key(&mut self) -> Result<Cow<'a, str>, Fault> {
        let written = self.value()?;
        if !written.starts_with('"') || !self.skip_sign(b':') {
            Err(Fault::NotJson)
        } else if written.as_bytes().contains(&b'\\') {
            parse_json(written).map_err(|_| Fault::NotJson)
        } else {
            Ok(written[1..written.len() - 1].into())
        }
    }

    /// What `read` gives for each item between the next bracket and its `closer`.
    fn each<T>(
        &mut self,
        closer: u8,
        mut read: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let mut items = Vec::new();
        self.skip(1);
        while !self.skip_sign(closer) {
            if !items.is_empty() && !self.skip_sign(b',') {
                return Err(Fault::NotJson);
            }
            if closer == b']' && items.len() == limits::LIST_ITEMS {
                return Err(Fault::TooManyItems);
            }
            items.push(read(self)?);
        }
        Ok(items)
    }
}

fn fault_in(record: &[u8]) -> String {
    let Ok(text) = str::from_utf8(record) else {
        return "not UTF-8 text; save the file as UTF-8".into();
    };
    match serde_json::from_str::<IgnoredAny>(text) {
        Err(error) => json_fault(&error),
        // What is only skipped may be nested to any depth.
        Ok(_) => parse_json::<Value>(text).err().unwrap_or_default(),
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

    const PIECES: &[&str] = &[
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        " ",
        "1",
        "2",
        "null",
        "\"a\"",
        "\"a\":1",
        "\"\\u0061\":",
        "{\"body\":",
        "{\"messages\":[",
        "{}",
        "\"",
        "]}",
    ];

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn it_takes_what_serde_takes_and_nothing_else(records in vec(crate::text_of(PIECES, 0..6), 1..24)) {
            let mut parser = Parser::default();
            for record in records {
                let own = parser.parse(record.as_bytes()).map(|json| json.parse::<Value>().unwrap());
                prop_assert_eq!(own.ok(), serde_json::from_str::<Value>(&record).ok(), "{}", record);
            }
        }
    }

    #[test]
    fn a_value_that_starts_as_the_last_did_is_read_whole() {
        let mut parser = Parser::default();
        for number in [1, 12, 1] {
            let json = parser.parse(format!("{{\"n\": {number} }}").as_bytes());
            assert_eq!(json.unwrap().field("n"), Some(number));
        }
    }
}
