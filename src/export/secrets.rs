//! The run's redactor as an export uses it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::Exported;
use crate::model::joined::fingerprint;
use crate::model::{Section, Text, Trace, Turn};
use crate::secrets::redact::{Pattern, Patterns, Redactor};

/// The default keeps everything.
#[derive(Default)]
pub struct Secrets {
    redactor: Option<Redactor>,
    /// What [`Secrets::shared_text`] has made, by the fingerprint of the original.
    done: RefCell<FxHashMap<u64, Text>>,
}

impl Secrets {
    pub fn new(redactor: Redactor) -> Secrets {
        Secrets {
            redactor: Some(redactor),
            done: RefCell::default(),
        }
    }

    pub fn are_kept(&self) -> bool {
        self.redactor.is_none()
    }

    /// The user's patterns, if there are any.
    pub fn patterns(&self) -> Option<&Patterns> {
        Some(&self.redactor.as_ref()?.patterns).filter(|patterns| !patterns.is_empty())
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match &self.redactor {
            Some(redactor) => redactor.text(text),
            None => Cow::Borrowed(text),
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
        let redactor = self.redactor.as_ref();
        redactor.is_some_and(|redactor| redactor.json_under(name, value))
    }

    /// What has been taken out so far.
    pub fn outcome(&self) -> Exported {
        let removed = self.redactor.as_ref().map(Redactor::removed);
        Exported {
            redacted: removed.map(|[credentials, _]| credentials),
            matched: self.patterns().and(removed).map(|[_, others]| others),
        }
    }
}

/// The user's patterns, knowing their matches that run from one leaf of the turns into the next.
pub fn patterns_over(patterns: &[Pattern], trace: &Trace, turns: &[Arc<Turn>]) -> Patterns {
    let mut patterns = Patterns::new(patterns.to_vec());
    if patterns.is_empty() {
        return patterns;
    }
    let mut seen = FxHashSet::default();
    let is_exported = |it: &&Arc<Turn>| turns.binary_search_by_key(&it.id, |turn| turn.id).is_ok();
    for turn in turns {
        let before = trace.predecessor(turn).filter(is_exported);
        let shared = before.map_or(0, |before| turn.shared_history(before));
        let leaves: Vec<_> = turn.leaves_after(shared).collect();
        for block in leaves.chunk_by(|one, next| one.same_part(next)) {
            if block.len() > 1 && seen.insert(fingerprint(block)) {
                patterns.learn_block(block);
            }
        }
    }
    patterns
}
