//! Text that is shaped like a credential. `patterns.toml` has the shapes, with examples.

mod columns;
mod judge;
mod labelled;
pub mod looks;
mod patterns;
pub mod private_key;
mod sieve;

use std::ops::Range;
use std::sync::{LazyLock, Mutex};

use crate::memo::{LONG_TEXT, Memo, hash_of};
use crate::parallel::locked;
use crate::text::escapes::{Codings, find_through, merged};
use judge::Verdict;
use patterns::{PATTERNS, Shape};
use sieve::{Search, searches_for};

/// One credential in a text.
#[derive(Debug, Clone)]
pub struct Credential {
    pub range: Range<usize>,
    /// Such as "an API key".
    pub kind: &'static str,
    /// Unmistakable enough to report. The rest are only worth hiding.
    pub certain: bool,
}

/// The credentials in `text`, however they are coded, in order.
pub fn credentials(text: &str) -> Vec<Credential> {
    /// The hashes of long texts that have none. A text is searched for a finding, again for the
    /// redactor to learn from, and again when it is written out.
    static CLEAN: LazyLock<Mutex<Memo<u64, (), 100_000>>> = LazyLock::new(Mutex::default);
    if text.len() < LONG_TEXT {
        return search(text);
    }
    let key = hash_of(text);
    if locked(&CLEAN).get(&key).is_some() {
        return Vec::new();
    }
    let found = search(text);
    if found.is_empty() {
        locked(&CLEAN).insert(key, ());
    }
    found
}

fn search(text: &str) -> Vec<Credential> {
    let mut find = |text: &str| {
        let found = as_written(text).into_iter();
        found.map(|found| (found.range.clone(), found)).collect()
    };
    let outranks = |later: &Credential, earlier: &Credential| later.certain && !earlier.certain;
    merged(find_through(text, Codings::All, &mut find), outranks)
        .into_iter()
        .map(|(range, found)| Credential { range, ..found })
        .collect()
}

/// Whether a name such as `Idempotency-Key` is that of a key which opens nothing.
pub fn names_harmless_key(name: &str) -> bool {
    let name = looks::squashed(name);
    let mut owners = name.match_indices("key").map(|(at, _)| &name[..at]);
    owners.any(|owner| looks::ends_with_any(owner, &PATTERNS.keys.harmless))
}

/// The credentials that show without any decoding, in no order.
pub(super) fn as_written(text: &str) -> Vec<Credential> {
    let mut found = Vec::new();
    for search in searches_for(text) {
        match search {
            Search::Shape(shape) => find_shape(shape, text, &mut found),
            Search::Labelled => found.extend(labelled::assigned(text)),
            Search::Flagged => found.extend(labelled::after_flags(text)),
            Search::Columns => found.extend(columns::find(text)),
            Search::PrivateKey => found.extend(private_key::find(text)),
        }
    }
    found
}

fn find_shape(shape: &'static Shape, text: &str, found: &mut Vec<Credential>) {
    let matches = shape.regex().captures_iter(text);
    for secret in matches.filter_map(|groups| groups.name("secret")) {
        let start = secret.start();
        let bare = secret.as_str().trim_end_matches(['.', ')', ']', '}', '>']);
        let verdict = shape.judge.verdict(&text[..start], bare);
        if verdict != Verdict::Harmless {
            found.push(Credential {
                range: start..start + bare.len(),
                kind: &shape.kind,
                certain: verdict == Verdict::Certain,
            });
        }
    }
}
