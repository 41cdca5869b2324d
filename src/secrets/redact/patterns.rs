//! What the user wants taken out besides credentials.

use std::ops::Range;
use std::sync::Arc;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::{MARK, wherever};
use crate::model::joined::Joined;
use crate::model::{Section, hash_of};
use crate::text::users_pattern;
use crate::{Error, Result};

/// A regular expression whose matches are redacted. It ignores case, since a miss would be a leak.
#[derive(Debug, Clone)]
pub struct Pattern(Regex);

impl Pattern {
    pub fn parse(written: &str) -> Result<Pattern> {
        let regex = users_pattern(written, true);
        regex
            .map(Pattern)
            .map_err(|why| Error::Usage(format!("`{written}` is {why}")))
    }
}

#[derive(Default)]
pub struct Patterns {
    patterns: Vec<Pattern>,
    /// By the hash of a leaf's text, its shares of the matches that run over its edges.
    shares: FxHashMap<u64, Vec<Range<usize>>>,
}

impl Patterns {
    pub fn new(patterns: Vec<Pattern>) -> Patterns {
        Patterns {
            patterns,
            shares: FxHashMap::default(),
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

    /// The matches, however they are coded. One inside an earlier `[redacted]` is ignored.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut found = wherever(text, |text| {
            let all = self.patterns.iter().flat_map(|it| it.0.find_iter(text));
            all.map(|found| found.range())
                .filter(|range| !range.is_empty() && !is_in_mark(text, range.clone()))
                .collect()
        });
        let shares = self.shares.get(&hash_of(text));
        found.extend(shares.into_iter().flatten().cloned());
        found
    }
}

fn is_in_mark(text: &str, found: Range<usize>) -> bool {
    let mut starts = found.end.saturating_sub(MARK.len())..=found.start;
    starts.any(|start| text.as_bytes()[start..].starts_with(MARK.as_bytes()))
}
