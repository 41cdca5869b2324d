//! Takes credentials out of whatever leaves the program.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use rustc_hash::FxHashSet;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::credentials::looks::{
    ends_in_encoded_data, has_random_part, is_base64, is_mixed, is_uuid,
};
use super::credentials::{credentials, private_key};
use super::fields::Field;
use crate::model::hash_of;
use crate::text::escapes::{decoded, find_through_escapes};

/// What stands in place of a credential.
pub const MARK: &str = "[redacted]";
/// No key is longer, and looking for a longer text everywhere would be slow.
const LONGEST_LEARNT: usize = 8192;
/// A shorter piece of a credential could be anything.
const SHORTEST_PIECE: usize = 6;

/// `text` without its credentials.
pub fn text(text: &str) -> Cow<'_, str> {
    let mut redactor = Redactor::default();
    redactor.learn(text);
    redactor.text(text)
}

/// Where [`text`] finds credentials, in order. It is for a text that will be shown in pieces.
pub fn ranges(text: &str) -> Vec<Range<usize>> {
    let mut redactor = Redactor::default();
    redactor.learn(text);
    let mut secrets = labelled_by("", text);
    secrets.extend(redactor.known_in(text));
    merged(secrets)
}

/// A URL's path without its random segments, since a gateway may take its key there. It needs none
/// of the patterns, which are large once compiled.
pub fn url_path(path: &str) -> String {
    let clean = |segment| {
        if has_random_part(segment) || is_uuid(segment) {
            MARK
        } else {
            segment
        }
    };
    path.split('/').map(clean).collect::<Vec<_>>().join("/")
}

/// Takes the credentials out of every string and key of `value`.
pub fn json(value: &mut Value) {
    let mut redactor = Redactor::default();
    redactor.learn_json(value);
    redactor.json(value);
}

/// Redacts several texts as one. A password is known by the words beside it, so once it has been
/// learnt in one place, it is also taken out where it stands alone.
#[derive(Default)]
pub struct Redactor {
    known: BTreeSet<String>,
    /// The same, each spelt backwards, to look one up by its end.
    backwards: BTreeSet<String>,
    /// Finds the known ones. It is built when it is first needed.
    finder: OnceCell<Option<AhoCorasick>>,
    /// Hashes of what has been taken out.
    removed: RefCell<FxHashSet<u64>>,
}

impl Redactor {
    /// Remembers the credentials in `text`.
    pub fn learn(&mut self, text: &str) {
        self.learn_text(Field::default(), text);
    }

    /// Remembers the credentials in `value`.
    pub fn learn_json(&mut self, value: &Value) {
        self.learn_under("", value);
    }

    /// As [`Redactor::learn_json`], for the value of the field `name`.
    pub fn learn_under(&mut self, name: &str, value: &Value) {
        self.learn_value(Field::named(name), value);
        // A tool may return a file as a list of lines, and then no one string holds a whole key.
        if !value.is_string() {
            self.learn_key_lines(&value.to_string());
        }
    }

    /// `text` without the credentials that it shows or that have been learnt.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.clean_text(Field::default(), text)
    }

    /// As [`Redactor::text`], for every string and key. Returns whether anything changed.
    pub fn json(&self, value: &mut Value) -> bool {
        self.json_under("", value)
    }

    /// As [`Redactor::json`], for the value of the field `name`.
    pub fn json_under(&self, name: &str, value: &mut Value) -> bool {
        let Some(clean) = self.clean_value(Field::named(name), value) else {
            return false;
        };
        *value = clean;
        true
    }

    /// How many different credentials have been taken out so far.
    pub fn removed(&self) -> usize {
        self.removed.borrow().len()
    }

    fn learn_value(&mut self, field: Field, value: &Value) {
        match value {
            Value::String(text) => self.learn_text(field, text),
            Value::Array(items) => items.iter().for_each(|item| self.learn_value(field, item)),
            Value::Object(object) => {
                for (key, value) in object {
                    self.learn_value(field.child(object, key), value);
                }
            }
            _ => {}
        }
    }

    fn learn_text(&mut self, field: Field, text: &str) {
        if field.holds_media(text) {
            return;
        }
        for range in labelled_by(field.label, text) {
            self.remember(&text[range.clone()]);
            self.learn_key_lines(&text[range]);
        }
    }

    /// Another tool may show some lines of a private key without its markers.
    fn learn_key_lines(&mut self, text: &str) {
        if text.contains("PRIVATE KEY") {
            for line in private_key::lines(&decoded(text)) {
                self.remember(line);
            }
        }
    }

    fn remember(&mut self, secret: &str) {
        // A short or plain word would also be found where it means something else.
        let shortest = if is_mixed(secret) { 7 } else { 20 };
        let is_filler = secret.bytes().all(|byte| secret.as_bytes()[0] == byte);
        let is_distinctive = (shortest..LONGEST_LEARNT).contains(&secret.len()) && !is_filler;
        if is_distinctive && self.known.insert(secret.into()) {
            self.backwards.insert(secret.chars().rev().collect());
            self.finder.take();
        }
    }

    /// `None` if there is nothing to take out.
    fn clean_value(&self, field: Field, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => match self.clean_text(field, text) {
                Cow::Owned(clean) => Some(clean.into()),
                Cow::Borrowed(_) => None,
            },
            Value::Number(number) => {
                let digits = number.to_string();
                if labelled_by(field.label, &digits).is_empty() {
                    return None;
                }
                self.count(&digits);
                Some(MARK.into())
            }
            Value::Array(items) => self.clean_array(field, items).map(Value::Array),
            Value::Object(object) => self.clean_object(field, object).map(Value::Object),
            Value::Null | Value::Bool(_) => None,
        }
    }

    fn clean_array(&self, field: Field, items: &[Value]) -> Option<Vec<Value>> {
        let mut copy = None;
        for (index, item) in items.iter().enumerate() {
            if let Some(clean) = self.clean_value(field, item) {
                copy.get_or_insert_with(|| items.to_vec())[index] = clean;
            }
        }
        copy
    }

    fn clean_object(
        &self,
        field: Field,
        object: &Map<String, Value>,
    ) -> Option<Map<String, Value>> {
        let mut copy = None;
        for (index, (key, value)) in object.iter().enumerate() {
            if let Some(clean) = self.clean_value(field.child(object, key), value) {
                copy.get_or_insert_with(|| object.clone())[key] = clean;
            }
            if let Some(clean) = self.clean_key(key) {
                rename(
                    copy.get_or_insert_with(|| object.clone()),
                    index,
                    key,
                    &clean,
                );
            }
        }
        copy
    }

    /// A JSON key is redacted only if it is itself a credential, not if it merely contains a learnt
    /// one.
    fn clean_key(&self, key: &str) -> Option<String> {
        let field = Field {
            label: "",
            is_structure: !self.known.contains(key),
        };
        match self.clean_text(field, key) {
            Cow::Owned(clean) => Some(clean),
            Cow::Borrowed(_) => None,
        }
    }

    fn clean_text<'a>(&self, field: Field, text: &'a str) -> Cow<'a, str> {
        if field.holds_media(text) {
            return Cow::Borrowed(text);
        }
        let mut secrets = labelled_by(field.label, text);
        if !field.is_structure {
            secrets.extend(self.known_in(text));
            secrets.extend(self.cut_at_an_edge(text));
        }
        if secrets.is_empty() {
            return Cow::Borrowed(text);
        }
        let secrets = merged(secrets);
        let clean = without(text, 0..text.len(), secrets.iter().cloned());
        // A call's arguments are JSON in a string, and `{"password": [redacted]}` is not JSON.
        if text.starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(&clean).is_err()
            && let Ok(value) = serde_json::from_str(text)
            && let Some(value) = self.clean_value(field, &value)
        {
            return Cow::Owned(value.to_string());
        }
        for range in secrets {
            self.count(&text[range]);
        }
        Cow::Owned(clean)
    }

    fn count(&self, secret: &str) {
        self.removed.borrow_mut().insert(hash_of(&*decoded(secret)));
    }

    fn known_in(&self, text: &str) -> Vec<Range<usize>> {
        if self.known.is_empty() {
            return Vec::new();
        }
        let finder = self.finder.get_or_init(|| {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest);
            builder.build(&self.known).ok()
        });
        let Some(finder) = finder else {
            return Vec::new();
        };
        let mut find = |text: &str| {
            let found = finder.find_iter(text).map(|found| found.range());
            let meant = found.filter(|range| !is_chance(text, range));
            meant.map(|range| (range, ())).collect()
        };
        let found = find_through_escapes(text, &mut find).into_iter();
        found.map(|(range, ())| range).collect()
    }

    /// The end of a known credential that opens `text`, and the start of one that closes it: a
    /// section can begin or be cut anywhere.
    fn cut_at_an_edge(&self, text: &str) -> Vec<Range<usize>> {
        let is_break = |c: char| !u8::try_from(c).is_ok_and(is_base64);
        let first = text.split(is_break).next().unwrap_or_default();
        let last = text.rsplit(is_break).next().unwrap_or_default();
        let mut pieces = Vec::new();
        if starts_any(&self.backwards, first.chars().rev().collect()) {
            pieces.push(0..first.len());
        }
        if starts_any(&self.known, last.to_owned()) {
            pieces.push(text.len() - last.len()..text.len());
        }
        pieces
    }
}

/// Whether a short secret only happens to be spelt here, inside a longer word or encoded data.
fn is_chance(text: &str, found: &Range<usize>) -> bool {
    const SHORT: usize = 16;
    let before = &text[..found.start];
    let after = &text[found.end..];
    let is_encoded = !before.ends_with('\n') && ends_in_encoded_data(before);
    found.len() < SHORT && (is_encoded || after.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

fn starts_any(secrets: &BTreeSet<String>, piece: String) -> bool {
    if piece.len() < SHORTEST_PIECE || !is_mixed(&piece) {
        return false;
    }
    let next = secrets.range::<String, _>(&piece..).next();
    next.is_some_and(|secret| secret.starts_with(&piece))
}

/// Gives the field at `index` a new name. Two fields never become one.
fn rename(object: &mut Map<String, Value>, index: usize, old: &str, new: &str) {
    let name = if object.contains_key(new) {
        format!("{new} {}", index + 1)
    } else {
        new.to_owned()
    };
    if let Some(value) = object.shift_remove(old) {
        object.shift_insert(index, name, value);
    }
}

/// In order, with those that overlap made one.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    ranges
}

/// `range` of `text`, with a mark in place of each of the ordered `secrets`.
pub fn without(
    text: &str,
    range: Range<usize>,
    secrets: impl IntoIterator<Item = Range<usize>>,
) -> String {
    let mut clean = String::new();
    let mut done = range.start;
    for secret in secrets {
        if secret.end <= range.start || secret.start >= range.end {
            continue;
        }
        if secret.start >= done || clean.is_empty() {
            clean.extend([&text[done..secret.start.max(done)], MARK]);
        }
        done = secret.end.clamp(done, range.end);
    }
    clean + &text[done..range.end]
}

/// The credentials in a field's text, given that its `label` may say that it is one.
fn labelled_by(label: &str, text: &str) -> Vec<Range<usize>> {
    if label.is_empty() {
        return credentials(text)
            .into_iter()
            .map(|found| found.range)
            .collect();
    }
    let lead = format!("{label}=\"");
    credentials(&format!("{lead}{text}"))
        .into_iter()
        .filter(|found| found.range.start >= lead.len())
        .map(|found| found.range.start - lead.len()..found.range.end - lead.len())
        .collect()
}

#[cfg(test)]
mod tests;
