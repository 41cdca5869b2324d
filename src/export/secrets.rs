//! The credentials of a trace, and their removal from an export.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::Exported;
use super::patterns::Patterns;
use crate::model::joined::fingerprint;
use crate::model::{Json, Section, Text, Trace, Turn, parse_json};
use crate::secrets::redact::Redactor;

/// Redacts credentials, and then what the user's patterns match. The default keeps everything.
#[derive(Default)]
pub struct Secrets {
    credentials: Option<Redactor>,
    patterns: Patterns,
    /// What [`Secrets::shared_text`] has made, by the fingerprint of the original.
    done: RefCell<FxHashMap<u64, Text>>,
}

impl Secrets {
    pub fn are_kept(&self) -> bool {
        self.credentials.is_none()
    }

    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Whether one of the user's patterns matches.
    pub fn matches(&self, text: &str) -> bool {
        self.patterns.matches(text)
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(redactor) = &self.credentials else {
            return Cow::Borrowed(text);
        };
        match redactor.text(text) {
            Cow::Borrowed(text) => self.patterns.text(text),
            Cow::Owned(clean) => Cow::Owned(self.patterns.text(&clean).into_owned()),
        }
    }

    /// As [`Secrets::text`], for a text that may be long and asked for again.
    pub fn shared_text(&self, text: &Text) -> Text {
        let clean = || match self.text(text) {
            Cow::Borrowed(_) => text.clone(),
            Cow::Owned(clean) => clean.into(),
        };
        let mut done = self.done.borrow_mut();
        done.entry(text.fingerprint()).or_insert_with(clean).clone()
    }

    /// The leaf with its text redacted, and nothing else. Lay text out or cut it only after this,
    /// since a credential is known by its shape and by what stands beside it.
    pub fn leaf(&self, leaf: &Section) -> Section {
        Section {
            text: self.shared_text(&leaf.text),
            ..leaf.clone()
        }
    }

    /// Redacts the value of the field `name`, and says whether that changed it.
    pub fn json(&self, name: &str, value: &mut Value) -> bool {
        let Some(redactor) = &self.credentials else {
            return false;
        };
        let had_credential = redactor.json_under(name, value);
        let had_match = self.patterns.json(name, value);
        had_credential || had_match
    }

    /// Finds the matches of the user's patterns that run from one leaf into the next.
    pub fn learn_blocks(&mut self, trace: &Trace, turns: &[Arc<Turn>]) {
        let Some(redactor) = &self.credentials else {
            return;
        };
        let mut seen = FxHashSet::default();
        for turn in turns {
            let before = trace.predecessor(turn).filter(|before| {
                turns
                    .binary_search_by_key(&before.id, |turn| turn.id)
                    .is_ok()
            });
            let shared = before.map_or(0, |before| turn.shared_history(before));
            let leaves: Vec<_> = turn.leaves_after(shared).collect();
            for block in leaves.chunk_by(|one, next| one.same_part(next)) {
                if block.len() == 1 || !seen.insert(fingerprint(block)) {
                    continue;
                }
                // The patterns get each text after its credentials are gone.
                let without_credentials = |leaf: &&Arc<Section>| {
                    Arc::new(Section {
                        text: redactor.text(&leaf.text).into_owned().into(),
                        ..Section::clone(leaf)
                    })
                };
                let clean: Vec<_> = block.iter().map(without_credentials).collect();
                self.patterns.learn_block(&clean.iter().collect::<Vec<_>>());
            }
        }
    }

    /// What has been taken out so far.
    pub fn outcome(&self) -> Exported {
        Exported {
            redacted: self.credentials.as_ref().map(Redactor::removed),
            matched: self.has_patterns().then(|| self.patterns.removed()),
        }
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
        for json in [turn.request.as_ref(), turn.recorded.as_deref()]
            .into_iter()
            .flatten()
        {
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

    pub fn finish(self, patterns: Patterns) -> Secrets {
        Secrets {
            credentials: Some(self.redactor),
            patterns,
            done: RefCell::default(),
        }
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
