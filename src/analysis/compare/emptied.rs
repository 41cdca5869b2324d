//! Slots that one run fills and the next does not. A value is data, but its loss for everyone is a change.

use rustc_hash::FxHashMap;

use super::side::{FEWEST_WITNESSES, Side};
use crate::analysis::Difference;
use crate::analysis::prompts::{Filling, Frequency, Statement};
use crate::text::ValueKind;
use crate::text::likeness::{SLOT, stretches};

/// The share of turns that may be exceptions to "always filled" or "never filled".
const EXCEPTIONS: f64 = 0.1;

/// For two sentences that differ only in data: a slot of the old is a gap, a null or a placeholder in the new.
pub fn in_sentence(sides: [&Side; 2], before: &Statement, after: &Statement) -> Option<Difference> {
    if !is_witnessed(sides[0], before) || !is_witnessed(sides[1], after) {
        return None;
    }
    let mut fillings = before.fillings.iter();
    let mut is_emptied = false;
    for stretch in stretches(&before.text, &after.text) {
        let slots = stretch.old.iter().filter(|token| **token == SLOT).count();
        let filled = fillings
            .by_ref()
            .take(slots)
            .filter(|it| is_filled(it))
            .count();
        // With words in it too, another slot may just have taken in this one.
        let is_slot_alone = stretch.old.concat().trim() == SLOT;
        is_emptied |= filled > 0 && is_slot_alone && is_no_value(&stretch.new.concat());
    }
    is_emptied.then(|| sides[1].difference(after, Some(&before.text), Some(&after.text)))
}

/// For the sentences that both have: a slot is now almost never filled, or the passage after it is gone.
pub fn in_kept_text(old: &Side, new: &Side) -> Vec<Difference> {
    let mut earlier = FxHashMap::default();
    for before in old.statements.iter().filter(|it| is_witnessed(old, it)) {
        // A sentence that comes twice cannot be told from its twin.
        earlier
            .entry(&before.text)
            .and_modify(|it| *it = None)
            .or_insert(Some(before));
    }
    let mut found = Vec::new();
    for (index, after) in new.statements.iter().enumerate() {
        let Some(before) = earlier.get(&after.text).copied().flatten() else {
            continue;
        };
        if !is_witnessed(new, after) {
            continue;
        }
        if let Some(text) = with_lost_values(before, after) {
            found.push(new.difference(after, Some(&before.text), Some(&text)));
        }
        let next = new.statements.get(index + 1);
        let is_closed_up = next
            .is_none_or(|it| it.frequency == Frequency::Always && earlier.contains_key(&it.text));
        if is_closed_up && before.data_after.as_ref().is_some_and(is_filled) {
            let with_passage = format!("{}\n{SLOT}", before.text);
            found.push(new.difference(after, Some(&with_passage), Some(&after.text)));
        }
    }
    found
}

/// The sentence with what now stands in the slots that used to be filled. `None` if there is no such slot.
fn with_lost_values(before: &Statement, after: &Statement) -> Option<String> {
    let mut pieces = after.text.split(SLOT);
    let mut text = pieces.next()?.to_owned();
    let mut is_any_lost = false;
    for (piece, (old, new)) in pieces.zip(before.fillings.iter().zip(&after.fillings)) {
        let is_lost = is_filled(old) && new.missing_share >= 1.0 - EXCEPTIONS;
        is_any_lost |= is_lost;
        text.extend([if is_lost { &new.missing } else { SLOT }, piece]);
    }
    is_any_lost.then_some(text)
}

fn is_witnessed(side: &Side, statement: &Statement) -> bool {
    match statement.frequency {
        Frequency::Always => side.prompt.conversations() >= FEWEST_WITNESSES,
        Frequency::Sometimes { conversations } => conversations >= FEWEST_WITNESSES,
        Frequency::Among { .. } | Frequency::Data => false,
    }
}

fn is_filled(filling: &Filling) -> bool {
    filling.missing_share <= EXCEPTIONS
}

fn is_no_value(text: &str) -> bool {
    let text = text.trim();
    let is_placeholder =
        text.trim_start_matches('$').starts_with('{') && text.ends_with('}') && !text.contains(':');
    is_placeholder
        || text.starts_with("[object ")
        || text.split(' ').all(|word| ValueKind::of(word).is_missing())
}
