//! What differs between the inputs of two turns, leaf by leaf.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;

use crate::model::{Area, Name, Section, SectionId, Text, Trace, Turn, words};
use crate::provider;
use crate::report::Tone;

words!(
    Change, "change" {
        Added = "added",
        Removed = "removed",
        Changed = "changed",
        Moved = "moved",
    }
);

impl Change {
    pub fn tone(self) -> Tone {
        match self {
            Change::Added => Tone::Good,
            Change::Removed => Tone::Bad,
            Change::Changed | Change::Moved => Tone::Warning,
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

#[derive(Debug, Clone)]
pub struct LeafChange {
    /// As the later turn has it or, if it was removed, as the earlier one had it.
    pub leaf: Arc<Section>,
    pub change: Change,
    /// What it was in the earlier turn, where it may have had another id. `None` if it was added.
    pub old: Option<Arc<Section>>,
}

impl LeafChange {
    /// `None` if it was removed.
    pub fn now(&self) -> Option<&Arc<Section>> {
        (self.change != Change::Removed).then_some(&self.leaf)
    }

    /// Whether history was taken out. Reasoning goes in the normal course of a conversation.
    fn is_cut(&self) -> bool {
        self.change == Change::Removed && !self.leaf.role.instructs() && !self.leaf.is_reasoning()
    }

    pub fn added_tokens(&self) -> i64 {
        let tokens = |leaf: Option<&Arc<Section>>| leaf.map_or(0, |leaf| leaf.tokens());
        tokens(self.now()) - tokens(self.old.as_ref())
    }
}

/// Only what reached the model is compared, so a section that gets dropped is removed.
#[derive(Debug, Clone, Default)]
pub struct Delta {
    /// In the order of the later turn, and then the removed ones.
    pub changes: Vec<LeafChange>,
    /// The old and the new id of each message that has another number, as others were put before it.
    pub renumbered: Vec<(SectionId, SectionId)>,
}

impl Delta {
    /// What changed since the turn's predecessor, if it has one.
    pub fn of(trace: &Trace, turn: &Turn) -> Option<Delta> {
        Some(Delta::between(trace.predecessor(turn)?, turn))
    }

    pub fn between(before: &Turn, after: &Turn) -> Delta {
        let [old, new] = differing_leaves(before, after, &Area::STANDING);
        let same = |(a, b): &(&&Arc<Section>, &&Arc<Section>)| {
            Arc::ptr_eq(a, b) || (a.id == b.id && a.same_content(b))
        };
        let shared = old.iter().zip(&new).take_while(same).count();
        let (old, new) = (&old[shared..], &new[shared..]);

        let was_at = counterparts(old, new);
        let stayed = longest_in_order(&was_at);
        let mut delta = Delta::default();
        let mut is_kept = vec![false; old.len()];
        for (index, leaf) in new.iter().copied().enumerate() {
            let Some(at) = was_at[index] else {
                delta.add(leaf, Change::Added, None);
                continue;
            };
            is_kept[at] = true;
            if old[at].id != leaf.id {
                delta.renumbered.push((old[at].id.clone(), leaf.id.clone()));
            }
            if !reads_alike(&old[at..], &new[index..]) {
                delta.add(leaf, Change::Changed, Some(old[at]));
            } else if !stayed[index] {
                delta.add(leaf, Change::Moved, Some(old[at]));
            }
        }
        for (leaf, _) in old.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
            delta.add(leaf, Change::Removed, Some(leaf));
        }
        delta
    }

    fn add(&mut self, leaf: &Arc<Section>, change: Change, old: Option<&Arc<Section>>) {
        self.changes.push(LeafChange {
            leaf: leaf.clone(),
            change,
            old: old.cloned(),
        });
    }

    /// Whether history was taken out, as a compaction or a sliding window does.
    pub fn drops_history(&self) -> bool {
        self.changes.iter().any(LeafChange::is_cut)
    }
}

/// For each new leaf, the index of the old leaf that it stands for. That is the one with its id,
/// unless the leaf is a message that the old turn had under another number.
fn counterparts(old: &[&Arc<Section>], new: &[&Arc<Section>]) -> Vec<Option<usize>> {
    let mut free: FxHashMap<&str, usize> = old
        .iter()
        .enumerate()
        .map(|(at, leaf)| (&*leaf.id, at))
        .collect();
    let mut was_at = vec![None; new.len()];
    // The last pair of messages that are the same in every way.
    let mut last_same = None;
    for (index, leaf) in new.iter().enumerate() {
        if let Some(&at) = free.get(&*leaf.id)
            && old[at].same_content(leaf)
        {
            was_at[index] = free.remove(&*leaf.id);
            if !leaf.role.instructs() {
                last_same = Some((at, index));
            }
        }
    }
    let mut by_text: FxHashMap<&Text, VecDeque<usize>> = FxHashMap::default();
    for (at, leaf) in old.iter().enumerate() {
        if !leaf.role.instructs() && free.contains_key(&*leaf.id) {
            by_text.entry(&leaf.text).or_default().push_back(at);
        }
    }
    for (index, leaf) in new.iter().enumerate() {
        let Some(alike) = by_text.get_mut(&leaf.text) else {
            continue;
        };
        // A "Yes" that left the start of the history is not the "Yes" that has just been said.
        let is_said_again = |at: usize| last_same.is_some_and(|(old, new)| at < old && index > new);
        if was_at[index].is_none()
            && let Some(at) =
                alike.pop_front_if(|at| old[*at].same_content(leaf) && !is_said_again(*at))
        {
            was_at[index] = free.remove(&*old[at].id);
        }
    }
    for (was_at, leaf) in was_at.iter_mut().zip(new) {
        if was_at.is_none() {
            *was_at = free.remove(&*leaf.id);
        }
    }
    was_at
}

/// The sent leaves of both turns: those of the `instructions` areas in that order, then the history.
/// Of the history that both start with, only the first and the last row are listed.
pub(super) fn differing_leaves<'a>(
    before: &'a Turn,
    after: &'a Turn,
    instructions: &[Area],
) -> [Vec<&'a Arc<Section>>; 2] {
    let resume = after.shared_history(before).saturating_sub(1).max(1);
    [before, after].map(|turn| {
        let areas = instructions.iter().filter_map(|area| turn.area(*area));
        let history = turn
            .history()
            .first()
            .into_iter()
            .chain(turn.history().iter().skip(resume));
        let mut leaves = Vec::with_capacity(16);
        for row in areas.chain(history) {
            leaves.extend(row.leaves().filter(|leaf| leaf.is_sent()));
        }
        leaves
    })
}

/// Whether the first leaves say the same. Instructions that only gain or lose their last line breaks
/// because another section now follows them count as the same.
pub(super) fn reads_alike(old: &[&Arc<Section>], new: &[&Arc<Section>]) -> bool {
    let only_joins = || {
        let [was, is] = [old, new].map(|leaves| {
            (
                leaves[0].role,
                leaves[0].text.trim_end_matches(['\r', '\n']),
            )
        });
        let [was_before, is_before] = [old, new].map(|leaves| leaves.get(1).map(|next| &next.id));
        was == is
            && old[0].text != new[0].text
            && was_before != is_before
            && old[0].role.instructs()
    };
    old[0].same_content(new[0]) || only_joins()
}

/// A field of the request besides its text, such as the model or the temperature, that differs.
#[derive(Debug, Clone, Serialize)]
pub struct SettingChange {
    pub setting: Name,
    /// Null where the request does not have it.
    pub before: Value,
    pub after: Value,
}

impl SettingChange {
    pub fn between(before: &Turn, after: &Turn) -> Vec<SettingChange> {
        let value = |turn: &Turn, name: &str| match name {
            "model" => turn.model.as_deref().into(),
            _ => turn.prompt.setting_beside_schema(name),
        };
        let listed = [before, after]
            .into_iter()
            .flat_map(|turn| turn.prompt.settings.iter())
            .map(|(name, _)| &**name);
        // What names the call before differs on every call, so it is no change.
        let links =
            provider::named(after.prompt.api).map_or(&[][..], |api| api.spec().history_fields);
        let names: BTreeSet<&str> = listed
            .chain(["model"])
            .filter(|name| !links.contains(name))
            .collect();
        let pair = |name: &str| SettingChange {
            setting: name.into(),
            before: value(before, name),
            after: value(after, name),
        };
        names
            .into_iter()
            .map(pair)
            .filter(|pair| pair.before != pair.after)
            .collect()
    }

    /// Both values as people read them.
    pub fn texts(&self) -> [String; 2] {
        [&self.before, &self.after].map(|value| {
            if value.is_null() {
                "not set".to_owned()
            } else {
                value.to_string()
            }
        })
    }
}

/// Marks a longest increasing subsequence, so that the fewest leaves count as moved.
fn longest_in_order(positions: &[Option<usize>]) -> Vec<bool> {
    let mut tails: Vec<usize> = Vec::new();
    let mut previous = vec![None; positions.len()];
    for (index, position) in positions
        .iter()
        .enumerate()
        .filter(|(_, position)| position.is_some())
    {
        let length = tails.partition_point(|&tail| positions[tail] < *position);
        previous[index] = length.checked_sub(1).map(|shorter| tails[shorter]);
        if length == tails.len() {
            tails.push(index)
        } else {
            tails[length] = index
        }
    }
    let mut in_order = vec![false; positions.len()];
    let mut next = tails.last().copied();
    while let Some(index) = next {
        in_order[index] = true;
        next = previous[index];
    }
    in_order
}
