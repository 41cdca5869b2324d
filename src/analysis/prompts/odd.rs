//! Values that are unlike the others of their slot.

use super::Prompt;
use super::shape::Shape;
use super::slot::{Slot, SlotKind, Value};
use crate::analysis::conversations;
use crate::model::{Trace, TurnId};

/// Odd values are in at most one conversation in this many.
const RARITY: usize = 10;
/// A number is only judged by its size in a slot with few values, such as a limit.
const FEW_NUMBERS: usize = 12;
/// How many times larger than all others such a number must be.
const FAR_LARGER: f64 = 50.0;

impl Prompt {
    /// The slot's values that are rare and of another kind than the rest. A rare name is not odd.
    pub fn odd_values<'a>(&self, slot: &'a Slot, trace: &Trace) -> Vec<&'a Value> {
        if slot.kind != SlotKind::Inline || self.conversations() < RARITY {
            return Vec::new();
        }
        let Some(usual) = slot.usual_shape() else {
            return Vec::new();
        };
        let turns: usize = slot.by_shape.iter().sum();
        let mut odd = Vec::new();
        if slot.by_shape[usual as usize] < turns {
            odd.extend(
                slot.values
                    .iter()
                    .filter(|value| is_unlike(value.shape, usual)),
            );
        }
        if usual == Shape::Number {
            odd.extend(far_larger(slot, trace));
        }
        if odd.is_empty() {
            return odd;
        }
        let turns_of = |values: &[&Value]| -> Vec<TurnId> {
            values
                .iter()
                .flat_map(|value| value.turns.clone())
                .collect()
        };
        // A slot in an optional passage is not in every conversation.
        let mut all = self.conversations();
        if turns < self.turns.len() {
            all = conversations(trace, &turns_of(&slot.commonest_first())).len();
        }
        if RARITY * conversations(trace, &turns_of(&odd)).len() > all {
            odd.clear();
        }
        odd
    }
}

fn is_unlike(shape: Shape, usual: Shape) -> bool {
    match (usual, shape) {
        (Shape::Blank | Shape::Null, _) => false,
        (_, Shape::Blank | Shape::Null) => true,
        (Shape::Number | Shape::Clock, Shape::Words) => true,
        // Ids and names come in all shapes.
        _ => false,
    }
}

/// The largest number, if it dwarfs the others, as cents among dollars do.
fn far_larger<'a>(slot: &'a Slot, trace: &Trace) -> Option<&'a Value> {
    if slot.values.len() > FEW_NUMBERS {
        return None;
    }
    let number = |value: &'a Value| {
        let number: f64 = value.text(trace).replace(',', "").parse().ok()?;
        Some((number, value))
    };
    let mut numbers: Vec<_> = slot.values.iter().filter_map(number).collect();
    numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (largest, value) = numbers.pop()?;
    // Numbers that start at 0 or 1 are probably counts, and those vary widely.
    let is_count = numbers.first()?.0 <= 1.0;
    (!is_count && largest >= FAR_LARGER * numbers.last()?.0).then_some(value)
}
