//! Finds where in a request each recorded section was sent. The request is the truth.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

use crate::model::{Message, Part, Prompt, Role};

/// Shorter text that is not on lines of its own may be in another role by coincidence.
const SURE_IN_ANOTHER_ROLE: usize = 24;

/// One part of one message, and the ranges of it that are claimed.
pub struct Slot<'a> {
    pub message: &'a Arc<Message>,
    /// The message's index among the prompt's messages, or `None` in the system prompt.
    pub index: Option<usize>,
    pub part: &'a Arc<Part>,
    /// From each claim's start to its end.
    pub claims: BTreeMap<usize, usize>,
}

#[derive(Clone)]
pub struct Spot {
    pub slot: usize,
    pub range: Range<usize>,
}

impl Slot<'_> {
    pub fn all(prompt: &Prompt) -> Vec<Slot<'_>> {
        let system = prompt.system.iter().map(|message| (None, message));
        let messages = prompt.messages.iter().enumerate().map(|(index, message)| (Some(index), message));
        let slots = system.chain(messages).flat_map(|(index, message)| {
            message.parts.iter().map(move |part| Slot { message, index, part, claims: BTreeMap::new() })
        });
        slots.collect()
    }

    fn suits(&self, role: Role) -> bool {
        let own = if self.part.is_result() { Role::Tool } else { self.message.role };
        own == role || (own.instructs() && role.instructs())
    }

    /// The stretches that nothing claims.
    pub fn free(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.claims.values().copied());
        starts.zip(self.claims.keys().copied().chain([self.part.text.len()])).map(|(start, end)| start..end)
    }

    fn is_whole_lines(&self, range: &Range<usize>) -> bool {
        let text = self.part.text.as_bytes();
        let breaks = |at: usize| matches!(text[at], b'\n' | b'\r');
        let starts = range.start == 0 || breaks(range.start - 1) || breaks(range.start);
        starts && (range.end == text.len() || breaks(range.end) || breaks(range.end - 1))
    }
}

/// A spot for each wanted text that was sent, with no two overlapping.
pub fn locate(slots: &mut [Slot], wanted: &[(Role, &str)]) -> Vec<Option<Spot>> {
    let mut spots = vec![None; wanted.len()];
    let claim = |slots: &mut [Slot], spot: &Spot| slots[spot.slot].claims.insert(spot.range.start, spot.range.end);

    // Usually each section starts where the one before it ended, which takes no searching.
    let mut cursor = (0, 0);
    for (index, (role, text)) in wanted.iter().enumerate() {
        if let Some(spot) = next_in_order(slots, cursor, *role, text) {
            claim(slots, &spot);
            cursor = (spot.slot, spot.range.end);
            spots[index] = Some(spot);
        }
    }
    // Longest first, so that a short text cannot take a bite out of a longer one.
    let mut rest: Vec<usize> = (0..wanted.len()).filter(|index| spots[*index].is_none()).collect();
    rest.sort_by_key(|index| std::cmp::Reverse(wanted[*index].1.len()));
    for index in rest {
        let (role, text) = wanted[index];
        spots[index] = search(slots, role, text).or_else(|| search(slots, role, text.trim()));
        if let Some(spot) = &spots[index] {
            claim(slots, spot);
        }
    }
    spots
}

/// `text` on lines of its own, at the cursor or at the start of the next part.
fn next_in_order(slots: &[Slot], (slot, offset): (usize, usize), role: Role, text: &str) -> Option<Spot> {
    [(slot, offset), (slot + 1, 0)].into_iter().find_map(|(index, offset)| {
        let slot = slots.get(index).filter(|slot| slot.suits(role))?;
        let rest = &slot.part.text[offset..];
        let indent = |text: &str| text.len() - text.trim_start().len();
        let start = offset + indent(rest).checked_sub(indent(text))?;
        let range = start..start + text.len();
        (slot.part.text.get(range.clone()) == Some(text) && slot.is_whole_lines(&range))
            .then_some(Spot { slot: index, range })
    })
}

fn search(slots: &[Slot], role: Role, text: &str) -> Option<Spot> {
    if text.is_empty() {
        return None;
    }
    let finder = memmem::Finder::new(text);
    [true, false].into_iter().find_map(|in_role| {
        let mut loose = None;
        for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.suits(role) == in_role) {
            for free in slot.free() {
                for at in finder.find_iter(&slot.part.text.as_bytes()[free.clone()]) {
                    let spot = Spot { slot: index, range: free.start + at..free.start + at + text.len() };
                    if slot.is_whole_lines(&spot.range) {
                        return Some(spot);
                    }
                    loose.get_or_insert(spot);
                }
            }
        }
        loose.filter(|_| in_role || text.len() >= SURE_IN_ANOTHER_ROLE)
    })
}
