//! What differs between the inputs of two turns, leaf by leaf.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Section, Turn};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Changed,
    Moved,
}

impl Change {
    pub fn as_str(self) -> &'static str {
        match self {
            Change::Added => "added",
            Change::Removed => "removed",
            Change::Changed => "changed",
            Change::Moved => "moved",
        }
    }

    pub fn sign(self) -> char {
        match self {
            Change::Added => '+',
            Change::Removed => '-',
            Change::Changed => '~',
            Change::Moved => '↕',
        }
    }
}

/// Only what reached the model is compared, so a section that gets dropped is removed.
#[derive(Debug, Clone, Default)]
pub struct Delta {
    /// Each leaf as the later turn has it, then the removed ones as the earlier turn had them.
    pub changes: Vec<(Arc<Section>, Change)>,
}

/// The first place where a prompt cache stops matching.
#[derive(Debug, Clone)]
pub struct PrefixBreak {
    pub section: Arc<Section>,
    /// What the earlier turn had in that place.
    pub replaced: Arc<Section>,
    /// The tokens of that section and of every section after it.
    pub tokens_after: i64,
}

impl Delta {
    pub fn between(before: &Turn, after: &Turn) -> Delta {
        let old: Vec<_> = before.sent_leaves().collect();
        let new: Vec<_> = after.sent_leaves().collect();
        let same = |(a, b): &(&&Arc<Section>, &&Arc<Section>)| Arc::ptr_eq(a, b) || (a.id == b.id && a.same_content(b));
        let shared = old.iter().zip(&new).take_while(same).count();
        let (old, new) = (&old[shared..], &new[shared..]);

        let mut unmatched: FxHashMap<&str, usize> = old.iter().enumerate().map(|(at, leaf)| (&*leaf.id, at)).collect();
        let was_at: Vec<_> = new.iter().map(|leaf| unmatched.remove(&*leaf.id)).collect();
        let stayed = longest_in_order(&was_at);
        let kept = new.iter().zip(&was_at).zip(stayed).filter_map(|((leaf, was_at), stayed)| {
            let change = match was_at {
                None => Change::Added,
                Some(at) if !old[*at].same_content(leaf) => Change::Changed,
                Some(_) if !stayed => Change::Moved,
                Some(_) => return None,
            };
            Some((Arc::clone(leaf), change))
        });
        let removed = old.iter().filter(|leaf| unmatched.contains_key(&*leaf.id));
        Delta { changes: kept.chain(removed.map(|leaf| (Arc::clone(leaf), Change::Removed))).collect() }
    }

    /// Whether instructions or tools changed, as opposed to the history alone.
    pub fn touches_instructions(&self) -> bool {
        self.changes.iter().any(|(leaf, _)| leaf.role.instructs())
    }

    /// Whether history was taken out, as a compaction or a sliding window does.
    pub fn drops_history(&self) -> bool {
        self.changes.iter().any(|(leaf, change)| *change == Change::Removed && !leaf.role.instructs())
    }
}

impl PrefixBreak {
    /// `None` if `after` only adds to the end of `before`, or stops short of it.
    pub fn between(before: &Turn, after: &Turn) -> Option<PrefixBreak> {
        let mut rest = in_cache_order(after);
        let (replaced, section) = in_cache_order(before).zip(&mut rest).find(|(old, new)| !old.same_content(new))?;
        let tokens_after = section.tokens() + rest.map(|leaf| leaf.tokens()).sum::<i64>();
        Some(PrefixBreak { section: section.clone(), replaced: replaced.clone(), tokens_after })
    }
}

/// Providers cache tools first, then the system prompt, then messages.
fn in_cache_order(turn: &Turn) -> impl Iterator<Item = &Arc<Section>> {
    let areas = [Turn::TOOLS, Turn::SYSTEM, Turn::MESSAGES].into_iter().filter_map(|id| turn.area(id));
    areas.flat_map(Section::leaves).filter(|leaf| leaf.is_sent())
}

/// Marks a longest increasing subsequence, so that the fewest leaves count as moved.
fn longest_in_order(positions: &[Option<usize>]) -> Vec<bool> {
    let mut tails: Vec<usize> = Vec::new();
    let mut previous = vec![None; positions.len()];
    for (index, position) in positions.iter().enumerate().filter(|(_, position)| position.is_some()) {
        let length = tails.partition_point(|&tail| positions[tail] < *position);
        previous[index] = length.checked_sub(1).map(|shorter| tails[shorter]);
        if length == tails.len() { tails.push(index) } else { tails[length] = index }
    }
    let mut in_order = vec![false; positions.len()];
    std::iter::successors(tails.last().copied(), |&index| previous[index]).for_each(|index| in_order[index] = true);
    in_order
}
