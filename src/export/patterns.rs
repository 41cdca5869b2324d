//! What the user wants taken out of an export besides credentials.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::model::joined::Joined;
use crate::model::{Section, hash_of};
use crate::secrets::holds_media;
use crate::secrets::redact::{MARK, without};
use crate::text::escapes::find_through_escapes;
use crate::{Error, Result};

/// Fields that an export needs in order to be read again, and that say nothing of anybody. Their
/// numbers are kept, as are those of fields that count tokens.
const BOOKKEEPING: [&str; 13] = [
    "promptscope",
    "duration_ms",
    "status_code",
    "budget",
    "input",
    "cached",
    "output",
    "sent",
    "index",
    "created",
    "created_at",
    "temperature",
    "top_p",
];

/// A regular expression whose matches are redacted. It ignores case, since a miss would be a leak.
#[derive(Debug, Clone)]
pub struct Pattern(Regex);

impl Pattern {
    pub fn parse(written: &str) -> Result<Pattern> {
        let mut builder = RegexBuilder::new(written);
        builder.case_insensitive(true).multi_line(true).crlf(true);
        builder.build().map(Pattern).map_err(|error| {
            let fault = error.to_string();
            let fault = fault.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::Usage(format!(
                "`{written}` is not a regular expression ({fault}); put \\ before a sign that stands for itself"
            ))
        })
    }
}

#[derive(Default)]
pub struct Patterns {
    patterns: Vec<Pattern>,
    /// By the hash of a leaf's text, its shares of the matches that run over its edges.
    shares: FxHashMap<u64, Vec<Range<usize>>>,
    /// Hashes of what has been taken out.
    removed: RefCell<FxHashSet<u64>>,
}

impl Patterns {
    pub fn new(patterns: Vec<Pattern>) -> Patterns {
        Patterns {
            patterns,
            ..Patterns::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Reports redact leaf by leaf, but a match may run through several leaves of one block.
    pub fn learn_block(&mut self, leaves: &[&Arc<Section>]) {
        let joined = Joined::of(leaves, "");
        for found in self.find(&joined.text) {
            for (leaf, share) in joined.shares(found.clone()) {
                if share.len() < found.len() && !share.is_empty() {
                    let key = hash_of(&*leaves[leaf].text);
                    self.shares.entry(key).or_default().push(share);
                }
            }
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// How many different texts have been taken out so far.
    pub fn removed(&self) -> usize {
        self.removed.borrow().len()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.find(text);
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        let clean = without(text, 0..text.len(), found.iter().cloned());
        // A call's arguments are JSON in a string, and `{"phone": [redacted]}` is not JSON.
        if text.starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(&clean).is_err()
            && let Ok(mut value) = serde_json::from_str::<Value>(text)
            && self.json("", &mut value)
            && !self.matches(&value.to_string())
        {
            return Cow::Owned(value.to_string());
        }
        let hashes = found.into_iter().map(|range| hash_of(&text[range]));
        self.removed.borrow_mut().extend(hashes);
        Cow::Owned(clean)
    }

    /// Redacts the strings, numbers and keys in the field `name`, and says whether there were any.
    pub fn json(&self, name: &str, value: &mut Value) -> bool {
        if self.is_empty() {
            return false;
        }
        let written = match value {
            Value::Array(items) => {
                let mut changed = false;
                for item in items {
                    changed |= self.json(name, item);
                }
                return changed;
            }
            Value::Object(fields) => return self.object(fields),
            Value::String(text) if !holds_media(name, text) => text.clone(),
            Value::Number(number) if !is_bookkeeping(name) => number.to_string(),
            _ => return false,
        };
        let Cow::Owned(clean) = self.text(&written) else {
            return false;
        };
        *value = clean.into();
        true
    }

    fn object(&self, fields: &mut Map<String, Value>) -> bool {
        let mut changed = false;
        for (key, mut value) in std::mem::take(fields) {
            changed |= self.json(&key, &mut value);
            let mut name = self.text(&key).into_owned();
            changed |= name != key;
            // Two fields never become one.
            if fields.contains_key(&name) {
                name = format!("{name} {}", fields.len() + 1);
            }
            fields.insert(name, value);
        }
        changed
    }

    /// The matches in order, also behind escapes. A match inside an earlier `[redacted]` is
    /// ignored.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut find = |text: &str| {
            let all = self
                .patterns
                .iter()
                .flat_map(|pattern| pattern.0.find_iter(text));
            all.filter(|found| !found.is_empty() && !is_in_mark(text, found.range()))
                .map(|found| (found.range(), ()))
                .collect()
        };
        let found = find_through_escapes(text, &mut find).into_iter();
        let mut found: Vec<_> = found.map(|(range, ())| range).collect();
        let shares = self.shares.get(&hash_of(text));
        found.extend(shares.into_iter().flatten().cloned());
        found.sort_by_key(|range| range.start);
        found
    }
}

fn is_in_mark(text: &str, found: Range<usize>) -> bool {
    let mut starts = found.end.saturating_sub(MARK.len())..=found.start;
    starts.any(|start| text.as_bytes()[start..].starts_with(MARK.as_bytes()))
}

fn is_bookkeeping(name: &str) -> bool {
    BOOKKEEPING.contains(&name) || name.ends_with("tokens") || name.ends_with("TokenCount")
}
