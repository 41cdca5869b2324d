//! The credentials that have been learnt, to be found again where nothing says what they are.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::wherever;
use crate::secrets::credentials::looks::{ends_in_encoded_data, is_mixed};
use crate::text::escapes::is_base64;

/// No key is longer, and looking for a longer text everywhere would be slow.
const LONGEST: usize = 8192;
/// A shorter piece of a credential could be anything.
const SHORTEST_PIECE: usize = 6;
/// The same, beside an ellipsis, which shows that the text was cut there.
const SHORTEST_CUT_PIECE: usize = 3;

#[derive(Default)]
pub struct Known {
    secrets: BTreeSet<String>,
    /// The same, each spelt backwards, to look one up by its end.
    backwards: BTreeSet<String>,
    /// It is built when it is first needed.
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Known {
    pub fn add(&mut self, secret: &str) {
        // A short or plain word would also be found where it means something else.
        let shortest = if is_mixed(secret) { 7 } else { 20 };
        let is_filler = secret.bytes().all(|byte| secret.as_bytes()[0] == byte);
        let is_distinctive = (shortest..LONGEST).contains(&secret.len()) && !is_filler;
        if is_distinctive && self.secrets.insert(secret.into()) {
            self.backwards.insert(secret.chars().rev().collect());
            self.finder.take();
        }
    }

    pub fn add_all(&mut self, other: Known) {
        for secret in &other.secrets {
            self.add(secret);
        }
    }

    pub fn contains(&self, text: &str) -> bool {
        self.secrets.contains(text)
    }

    /// Where one stands whole, however it is coded, or in part where the text was cut.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.secrets.is_empty() {
            return Vec::new();
        }
        let finder = self.finder.get_or_init(|| {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest);
            builder.build(&self.secrets).ok()
        });
        let mut found = wherever(text, |text| {
            let all = finder.iter().flat_map(|finder| finder.find_iter(text));
            let ranges = all.map(|found| found.range());
            ranges.filter(|range| !is_chance(text, range)).collect()
        });
        // A section or a quotation can begin or end anywhere.
        let edges = [(0, ""), (text.len(), "")];
        for (at, mark) in text.match_indices(['…', '"']).chain(edges) {
            let after = at + mark.len();
            let head = piece_of(&self.secrets, text[..at].chars().rev(), mark);
            let rest = piece_of(&self.backwards, text[after..].chars(), mark);
            found.extend(head.map(|length| at - length..at));
            found.extend(rest.map(|length| after..after + length));
        }
        found
    }
}

/// The length of the piece of a credential that reaches a cut. `outwards` is the text from the cut
/// on, and `secrets` are spelt towards it.
fn piece_of(
    secrets: &BTreeSet<String>,
    outwards: impl Iterator<Item = char>,
    mark: &str,
) -> Option<usize> {
    const MOST_READ: usize = 1024;
    let word = outwards.take_while(|c| !c.is_whitespace() && !"…\"".contains(*c));
    let word: Vec<char> = word.take(MOST_READ).collect();
    let word: String = word.into_iter().rev().collect();
    let is_break = |c: char| !u8::try_from(c).is_ok_and(is_base64);
    let after_breaks = word.match_indices(is_break).map(|(at, it)| at + it.len());
    let mut pieces = [0].into_iter().chain(after_breaks).map(|at| &word[at..]);
    let found = pieces.find(|piece| {
        let is_telling = match mark {
            "…" => piece.len() >= SHORTEST_CUT_PIECE,
            _ => piece.len() >= SHORTEST_PIECE && is_mixed(piece),
        };
        let next = || secrets.range(piece.to_string()..).next();
        is_telling && next().is_some_and(|secret| secret.starts_with(piece))
    });
    found.map(str::len)
}

/// Whether a short secret only happens to be spelt here, inside a longer word or encoded data.
fn is_chance(text: &str, found: &Range<usize>) -> bool {
    const SHORT: usize = 16;
    let before = &text[..found.start];
    let after = &text[found.end..];
    let is_encoded = !before.ends_with('\n') && ends_in_encoded_data(before);
    found.len() < SHORT && (is_encoded || after.starts_with(|c: char| c.is_ascii_alphanumeric()))
}
