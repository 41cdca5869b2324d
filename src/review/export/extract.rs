//! Turns written back as JSON. What needs no redaction keeps the bytes it was logged with.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Secrets;
use crate::model::{Basis, FORMAT_VERSION, Json, Text, Turn, parse_json};

pub struct Cleaner {
    secrets: Secrets,
    done: FxHashMap<(String, u64), Text>,
}

impl Cleaner {
    pub fn new(secrets: Secrets) -> Cleaner {
        Cleaner { secrets, done: FxHashMap::default() }
    }

    /// One line of our trace format.
    pub fn line(&mut self, turn: &Turn) -> Json {
        let head = json!({
            "promptscope": FORMAT_VERSION,
            "thread": (turn.thread.basis == Basis::Recorded).then_some(&turn.thread.value),
            "time": turn.time,
            "model": turn.model,
            "bot": turn.bot,
            "budget": turn.budget,
            "error": turn.error,
        });
        let mut fields = Json::from_value(&head).fields().to_vec();
        fields.retain(|(_, value)| value.raw().is_none_or(|raw| &**raw != "null"));
        let response =
            turn.reply.as_ref().filter(|reply| !reply.raw.is_empty()).map(|reply| Json::Raw(reply.raw.clone()));
        let bodies = [("sections", turn.recorded.clone()), ("request", turn.request.clone()), ("response", response)];
        fields.extend(bodies.into_iter().filter_map(|(name, body)| Some((name.into(), body?))));
        self.json("", &Json::Object(fields))
    }

    /// The value of the field `name`, redacted and on one line.
    pub fn json(&mut self, name: &str, json: &Json) -> Json {
        match json {
            Json::Raw(piece) => Json::Raw(self.piece(name, piece)),
            Json::List(items) => Json::List(items.iter().map(|item| self.piece("", item)).collect()),
            Json::Object(fields) => Json::Object(
                fields.iter().map(|(name, value)| (self.secrets.text(name).into(), self.json(name, value))).collect(),
            ),
        }
    }

    fn piece(&mut self, name: &str, piece: &Text) -> Text {
        let clean = || {
            // What cannot be read cannot be vouched for, so it is kept as a string.
            let parsed = parse_json::<Value>(piece);
            let is_verbatim = parsed.is_ok() && !piece.contains(['\n', '\r']);
            let mut value = parsed.unwrap_or_else(|_| piece.as_str().into());
            let changed = self.secrets.0.as_ref().is_some_and(|redactor| redactor.json_under(name, &mut value));
            if is_verbatim && !changed { piece.clone() } else { value.to_string().into() }
        };
        self.done.entry((name.to_owned(), piece.fingerprint())).or_insert_with(clean).clone()
    }
}
