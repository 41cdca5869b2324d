//! How much a new call resembles a recorded one.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::index::Index;
use super::outline::{Item, Outline};
use crate::model::{Text, hash_of};
use crate::text::ValueKind;
use crate::text::likeness::tokens;

/// The share of words from which one text is taken for an edit of the other.
const EDITED: f32 = 0.5;

/// Each share is from 0 to 1.
pub struct Likeness {
    instructions: f32,
    opening: f32,
    tail: f32,
    has_same_api: bool,
    has_same_tools: bool,
    has_same_settings: bool,
    has_same_depth: bool,
    follows_same_reply: bool,
    has_same_mark: bool,
}

impl Likeness {
    pub fn of(old: &Outline, new: &Outline, index: &Index) -> Likeness {
        Likeness {
            has_same_mark: index.share_the_mark(old, new),
            instructions: shared(&old.instructions, &new.instructions),
            opening: shared(old.opening(), new.opening()),
            tail: shared(old.tail(), new.tail()),
            has_same_api: old.api == new.api,
            has_same_tools: old.tools == new.tools,
            has_same_settings: old.settings == new.settings,
            has_same_depth: old.depth == new.depth,
            follows_same_reply: old.last_reply.is_some() && old.last_reply == new.last_reply,
        }
    }

    /// What was just said counts most, since an edit usually changes the instructions.
    pub fn score(&self) -> f32 {
        4.0 * self.tail
            + 2.0 * (self.instructions + f32::from(self.follows_same_reply))
            + 2.0 * f32::from(self.has_same_mark)
            + self.opening
            + f32::from(self.has_same_tools)
            + 0.5 * (f32::from(self.has_same_depth) + f32::from(self.has_same_settings))
    }

    /// Unrelated instructions are another job's, such as a classifier's that reads the same message,
    /// unless all else is as it was and the recorded ones `may_be_rewritten`.
    pub fn has_same_job(&self, may_be_rewritten: bool) -> bool {
        let is_rewritten = may_be_rewritten && self.has_same_tools && self.has_same_settings;
        self.has_same_api && (self.instructions >= EDITED || is_rewritten)
    }

    pub fn has_same_place(&self) -> bool {
        let is_as_far_on = self.has_same_depth && self.opening == 1.0;
        self.follows_same_reply || self.has_same_mark || self.tail >= EDITED || is_as_far_on
    }
}

/// The words of a line but for its clocks, which would only ever agree by chance.
pub fn words(line: &Text) -> impl Iterator<Item = u64> {
    let all = tokens(line).into_iter();
    all.filter(|token| token.starts_with(char::is_alphanumeric))
        .filter(|word| ValueKind::of(word) != ValueKind::Clock)
        .map(hash_of)
}

/// The share of their words that both have. Only the lines that differ are cut into words.
fn shared(old: &[Arc<Item>], new: &[Arc<Item>]) -> f32 {
    /// Roughly, with its space.
    const BYTES_IN_A_WORD: usize = 6;
    if old.len() == new.len() && old.iter().zip(new).all(|(a, b)| a.said == b.said) {
        return 1.0;
    }
    let mut lines: FxHashMap<&Text, [usize; 2]> = FxHashMap::default();
    for (side, items) in [old, new].into_iter().enumerate() {
        for line in items.iter().flat_map(|item| &item.lines) {
            lines.entry(line).or_default()[side] += 1;
        }
    }
    let mut in_both = 0;
    let mut counts: FxHashMap<u64, [usize; 2]> = FxHashMap::default();
    for (line, [in_old, in_new]) in lines {
        let same = in_old.min(in_new);
        in_both += same * line.len().div_ceil(BYTES_IN_A_WORD);
        if in_old != in_new {
            for word in words(line) {
                let count = counts.entry(word).or_default();
                count[0] += in_old - same;
                count[1] += in_new - same;
            }
        }
    }
    let mut in_one = 0;
    for [in_old, in_new] in counts.into_values() {
        in_both += in_old.min(in_new);
        in_one += in_old.abs_diff(in_new);
    }
    if in_one == 0 {
        return 1.0;
    }
    (2 * in_both) as f32 / (2 * in_both + in_one) as f32
}
