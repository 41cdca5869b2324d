//! The credentials of a trace, and their removal from an export.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::model::{Json, Text, Turn, parse_json};
use crate::secrets::redact::Redactor;

/// Redacts, unless the user asked for the text as it is.
pub struct Secrets(Option<Redactor>);

impl Secrets {
    pub const fn kept() -> Secrets {
        Secrets(None)
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match &self.0 {
            Some(redactor) => redactor.text(text),
            None => Cow::Borrowed(text),
        }
    }

    /// Redacts the value of the field `name`, and says whether that changed it.
    pub fn json(&self, name: &str, value: &mut Value) -> bool {
        match &self.0 {
            Some(redactor) => redactor.json_under(name, value),
            None => false,
        }
    }

    /// How many credentials have been taken out, or `None` if they are kept.
    pub fn removed(&self) -> Option<usize> {
        self.0.as_ref().map(Redactor::removed)
    }
}

/// Collects credentials. It reads each distinct piece of JSON once.
#[derive(Default)]
pub struct Learner {
    redactor: Redactor,
    seen: FxHashSet<(String, u64)>,
}

impl Learner {
    pub fn turn(&mut self, turn: &Turn) {
        for json in [&turn.request, &turn.recorded].into_iter().flatten() {
            self.json("", json);
        }
        if let Some(reply) = &turn.reply {
            self.piece("", &reply.raw);
        }
        if let Some(error) = &turn.error {
            self.text(error);
        }
    }

    pub fn text(&mut self, text: &str) {
        self.redactor.learn(text);
    }

    pub fn finish(self) -> Secrets {
        Secrets(Some(self.redactor))
    }

    fn json(&mut self, name: &str, json: &Json) {
        match json {
            Json::Raw(piece) => self.piece(name, piece),
            Json::List(items) => items.iter().for_each(|item| self.piece("", item)),
            Json::Object(fields) => fields.iter().for_each(|(name, json)| self.json(name, json)),
        }
    }

    fn piece(&mut self, name: &str, piece: &Text) {
        if self.seen.insert((name.to_owned(), piece.fingerprint())) {
            match parse_json(piece) {
                Ok(value) => self.redactor.learn_under(name, &value),
                Err(_) => self.redactor.learn(piece),
            }
        }
    }
}
