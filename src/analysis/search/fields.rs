//! Search in what has no row: a call's settings, ids and other bookkeeping.

use std::ops::Range;

use serde_json::Value;

use super::{Found, Query, Search};
use crate::model::{Json, Name, SectionId, Text, ThreadId, Turn, parse_json};

/// A string this long without white space is a file or a signature, which holds any word by chance.
const OPAQUE: usize = 1024;

/// A string of some JSON that matches.
#[derive(Clone)]
pub struct InField {
    /// The name of the field that holds it.
    key: Option<Name>,
    text: Text,
    range: Range<usize>,
}

impl Search<'_> {
    /// Searches every string of the turn's request and response.
    pub(super) fn fields(&mut self, turn: &Turn, before: Option<&Turn>) {
        let history = turn.request.as_ref().and_then(Json::history);
        for (key, value) in turn.request.iter().flat_map(|request| request.fields()) {
            let is_history = history.is_some_and(|history| std::ptr::eq(history, value));
            let mut settled = 0;
            if is_history {
                let earlier = before.and_then(|before| before.request.as_ref()?.history());
                let shared =
                    earlier.map_or(0, |it| value.items().common_start(it.items(), Text::eq));
                settled = self.in_request.carry_over(turn, shared, &mut self.hits);
            }
            if let Some(json) = value.raw() {
                self.in_request_field(turn, key, json);
            }
            for (index, json) in value.items().iter().enumerate().skip(settled) {
                if let Some(at) = self
                    .in_request_field(turn, key, json)
                    .filter(|_| is_history)
                {
                    self.in_request.add(turn, index, at);
                }
            }
        }
        if let Some(reply) = &turn.reply
            && let Some(found) = self.in_json(&reply.raw)
        {
            let reason = found
                .key
                .map(|field| format!("in the response's field {field}").into());
            let id = SectionId::from(SectionId::REPLY);
            let status = if turn.error.is_some() {
                Found::Error
            } else {
                Found::Setting
            };
            self.hits
                .add(turn, &id, status, reason.as_ref(), &found.text, found.range);
        }
    }

    /// Searches the value of the field `key`, or an item of it. Returns the place of its hit in the list.
    fn in_request_field(&mut self, turn: &Turn, key: &Name, json: &Text) -> Option<usize> {
        let found = self.in_json(json)?;
        let leaf = turn.leaves().find(|leaf| leaf.raw.as_ref() == Some(json));
        let id = leaf.map_or_else(|| format!("settings/{key}").into(), |leaf| leaf.id.clone());
        let field = found.key.as_ref().unwrap_or(key);
        let reason = format!("in the request's field {field}").into();
        let (text, range) = (&found.text, found.range);
        self.hits
            .add(turn, &id, Found::Setting, Some(&reason), text, range);
        self.hits.touched.pop()
    }

    /// Searches what the log has for the call outside its request and response.
    pub(super) fn beside_the_bodies(&mut self, turn: &Turn) {
        let ids = &turn.exchange.ids;
        let thread = match &turn.thread {
            ThreadId::Recorded(name) => Some(name),
            ThreadId::Inferred(_) => None,
        };
        let named = [
            ("thread", thread),
            ("bot", turn.bot.as_ref()),
            ("user", ids.user.as_ref()),
            ("trace", ids.trace.as_ref()),
            ("span", ids.span.as_ref()),
        ];
        let named = named
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?.as_str())));
        let metadata = turn
            .exchange
            .metadata
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()));
        for (key, value) in named.chain(metadata) {
            if self.hits.latest != Some(turn.id)
                && let Some(range) = self.query.first(value)
            {
                let reason = format!("in the log's field {key}").into();
                self.hits.add(
                    turn,
                    &format!("log/{key}"),
                    Found::Setting,
                    Some(&reason),
                    value,
                    range,
                );
            }
        }
    }

    fn in_json(&mut self, json: &Text) -> Option<InField> {
        let found = self.in_field.for_text(json, || {
            let query = self.query;
            // Pieces are cut at white space, so a word lies within one.
            let holds_word = |piece: &Text| {
                let holds = || (self.word.as_ref()).is_none_or(|word| word.first(piece).is_some());
                *self.word_in_piece.for_text(piece, holds)
            };
            if json.pieces().len() > 1 && !json.pieces().iter().any(holds_word) {
                return None;
            }
            let json = json.peek();
            // This also matches keys, but it spares most JSON from being parsed.
            query.first(&json)?;
            first_string(query, &parse_json(&json).ok()?, None).map(Box::new)
        });
        found.as_deref().cloned()
    }
}

fn first_string(query: &Query, value: &Value, key: Option<&str>) -> Option<InField> {
    match value {
        Value::String(text) if text.len() < OPAQUE || text.contains(char::is_whitespace) => {
            Some(InField {
                range: query.first(text)?,
                key: key.map(Name::from),
                text: text.as_str().into(),
            })
        }
        Value::Array(items) => items.iter().find_map(|item| first_string(query, item, key)),
        Value::Object(fields) => fields
            .iter()
            .find_map(|(key, field)| first_string(query, field, Some(key))),
        _ => None,
    }
}
