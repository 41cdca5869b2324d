//! Takes credentials out of whatever leaves the program.
//!
//! Output that is meant to be shared goes through [`Redactor::of`] its run. The free functions know
//! only the text that they are given.

mod json;
mod known;
mod learn;
mod patterns;

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashSet;
use serde::de::IgnoredAny;

use super::credentials::credentials;
use super::credentials::looks::has_random_part;
use super::fields::Field;
use crate::memo::Memo;
use crate::model::hash_of;
use crate::text::escapes::{self, Codings, base64_text, decoded, find_through};
use crate::text::{is_uuid, with_marks};
use known::Known;
pub use patterns::{Pattern, Patterns};

/// What stands in place of a credential.
pub const MARK: &str = "[redacted]";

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
    redactor.credentials_in(Field::default(), text)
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

/// Redacts several texts as one. A password is known by the words beside it, so once it has been
/// learnt in one place, it is also taken out where it stands alone.
#[derive(Default)]
pub struct Redactor {
    /// What the user wants taken out too.
    pub patterns: Patterns,
    known: Known,
    /// Hashes of the pieces of a run that have been learnt from.
    read: Memo<u64, (), 100_000>,
    /// Hashes of the credentials that have been taken out, and of what the patterns have.
    removed: RefCell<[FxHashSet<u64>; 2]>,
}

impl Redactor {
    /// `text` without the credentials that it shows or that have been learnt.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.clean_text(Field::default(), text)
    }

    /// How many different credentials have been taken out so far, and how many other texts.
    pub fn removed(&self) -> [usize; 2] {
        self.removed.borrow().each_ref().map(FxHashSet::len)
    }

    /// In order.
    fn credentials_in(&self, field: Field, text: &str) -> Vec<Range<usize>> {
        let labelled = under_label(field.label, text);
        let lead = labelled.len() - text.len();
        let in_text = |range: Range<usize>| Some(range.start.checked_sub(lead)?..range.end - lead);
        let shown = credentials(&labelled).into_iter();
        let mut secrets: Vec<_> = shown.filter_map(|found| in_text(found.range)).collect();
        if !field.is_structure {
            secrets.extend(self.known.find(text));
        }
        merged(secrets)
    }

    fn clean_text<'a>(&self, field: Field, text: &'a str) -> Cow<'a, str> {
        if let Some(data) = field.file_in(text) {
            return self.clean_file(text, data);
        }
        let found = [self.credentials_in(field, text), self.patterns.find(text)];
        if found.iter().all(Vec::is_empty) {
            return Cow::Borrowed(text);
        }
        let clean = without(text, 0..text.len(), merged(found.concat()));
        // A call's arguments are JSON in a string, and `{"password": [redacted]}` is not JSON.
        if text.starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(&clean).is_err()
            && let Ok(value) = serde_json::from_str(text)
            && let Some(json) = self.clean_value(field, &value).map(|it| it.to_string())
            && self.patterns.find(&json).is_empty()
        {
            return Cow::Owned(json);
        }
        for (removed, ranges) in self.removed.borrow_mut().iter_mut().zip(found) {
            removed.extend(ranges.into_iter().map(|it| hash_of(&*decoded(&text[it]))));
        }
        Cow::Owned(clean)
    }

    /// `text` ends in `data`, a file in base64. A text file is redacted and stays a file.
    fn clean_file<'a>(&self, text: &'a str, data: &str) -> Cow<'a, str> {
        match self.text(&base64_text(data).unwrap_or_default()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(clean) => {
                let header = &text[..text.len() - data.len()];
                Cow::Owned(format!("{header}{}", BASE64_STANDARD.encode(clean)))
            }
        }
    }
}

/// What `find` gives for the text, however that is coded.
fn wherever(text: &str, mut find: impl FnMut(&str) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut find = |text: &str| find(text).into_iter().map(|range| (range, ())).collect();
    let found = find_through(text, Codings::All, &mut find).into_iter();
    merged(found.map(|(range, ())| range).collect())
}

/// In order, with those that overlap made one.
fn merged(ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let ranges = ranges.into_iter().map(|range| (range, ())).collect();
    let merged = escapes::merged(ranges, |_, _| false).into_iter();
    merged.map(|(range, ())| range).collect()
}

/// A field's text after its name, which may say that it is a credential.
fn under_label<'a>(label: &str, text: &'a str) -> Cow<'a, str> {
    match label {
        "" => Cow::Borrowed(text),
        _ => Cow::Owned(format!("{label}=\"{text}")),
    }
}

/// `range` of `text`, with a mark in place of each of the ordered `secrets`.
pub fn without(
    text: &str,
    range: Range<usize>,
    secrets: impl IntoIterator<Item = Range<usize>>,
) -> String {
    with_marks(text, range, secrets, MARK)
}

#[cfg(test)]
mod tests;
