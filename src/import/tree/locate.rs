//! Finds where in a request each recorded section was sent. If they disagree, the request wins.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::model::{Message, Part, Prompt, Role, Text};

/// A match within a line of another role needs this many bytes. A shorter one may be chance.
const SURE_IN_ANOTHER_ROLE: usize = 24;
/// How many more places are kept for a text than it needs, since others may claim some.
const SPARE_PLACES: usize = 1024;
/// Up to this many texts are searched for one by one, and more with one automaton.
const FEW_TEXTS: usize = 1000;
/// Bounds the matches to this many a byte, since texts such as `a`, `aa`, `aaa` all match
/// everywhere in a run of `a`.
const MOST_OVERLAP: usize = 16;

/// One part of one message, and the ranges of it that are claimed.
pub struct Slot<'a> {
    pub message: &'a Arc<Message>,
    /// The message's index among the prompt's messages, or `None` in the system prompt.
    pub index: Option<usize>,
    pub part: &'a Arc<Part>,
    /// The part's index in its message.
    pub nth: usize,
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
        let messages = prompt
            .messages
            .iter()
            .enumerate()
            .map(|(index, message)| (Some(index), message));
        let slots = system.chain(messages).flat_map(|(index, message)| {
            message
                .parts
                .iter()
                .enumerate()
                .map(move |(nth, part)| Slot {
                    nth,
                    message,
                    index,
                    part,
                    claims: BTreeMap::new(),
                })
        });
        slots.collect()
    }

    fn role(&self) -> Role {
        if self.part.is_result() {
            Role::Tool
        } else {
            self.message.role
        }
    }

    fn suits(&self, role: Role) -> bool {
        let own = self.role();
        own == role || (own.instructs() && role.instructs())
    }

    /// The stretches that nothing claims.
    pub fn free(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.claims.values().copied());
        starts
            .zip(self.claims.keys().copied().chain([self.part.text.len()]))
            .map(|(start, end)| start..end)
    }

    fn is_free(&self, range: &Range<usize>) -> bool {
        self.claims
            .range(..range.end)
            .next_back()
            .is_none_or(|(_, end)| *end <= range.start)
    }

    fn is_whole_lines(&self, range: &Range<usize>) -> bool {
        let text = self.part.text.as_bytes();
        let breaks = |at: usize| matches!(text[at], b'\n' | b'\r');
        let starts = range.start == 0 || breaks(range.start - 1) || breaks(range.start);
        starts && (range.end == text.len() || breaks(range.end) || breaks(range.end - 1))
    }
}

/// A spot for each wanted text that was sent, with no two overlapping.
pub fn locate(slots: &mut [Slot], wanted: &[(Role, &Text)]) -> Vec<Option<Spot>> {
    let mut spots: Vec<Option<Spot>> = vec![None; wanted.len()];
    let claim = |slots: &mut [Slot], spot: &Spot| {
        slots[spot.slot]
            .claims
            .insert(spot.range.start, spot.range.end)
    };

    // Usually each section starts where the one before it ended, which takes no searching.
    let mut cursor = (0, 0);
    for (index, (role, text)) in wanted.iter().enumerate() {
        if let Some(spot) = next_in_order(slots, cursor, *role, text) {
            claim(slots, &spot);
            cursor = (spot.slot, spot.range.end);
            spots[index] = Some(spot);
        }
    }
    // Messages and tool results are mostly recorded whole, which takes no searching either.
    let mut whole: FxHashMap<(Role, Text), Vec<usize>> = FxHashMap::default();
    for (index, slot) in slots
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, slot)| slot.claims.is_empty())
    {
        whole
            .entry((slot.role(), slot.part.text.clone()))
            .or_default()
            .push(index);
    }
    for ((role, text), spot) in wanted
        .iter()
        .zip(&mut spots)
        .filter(|(_, spot)| spot.is_none())
    {
        if let Some(slot) = whole
            .get_mut(&(*role, Text::clone(text)))
            .and_then(Vec::pop)
        {
            claim(
                slots,
                spot.insert(Spot {
                    slot,
                    range: 0..text.len(),
                }),
            );
        }
    }
    // Longest first, so that a short text cannot take a bite out of a longer one.
    let mut rest: Vec<usize> = (0..wanted.len()).collect();
    rest.sort_by_key(|index| std::cmp::Reverse(wanted[*index].1.len()));
    for form in [std::convert::identity, str::trim] {
        let key = |index: usize| (wanted[index].0, form(wanted[index].1));
        rest.retain(|index| spots[*index].is_none() && !key(*index).1.is_empty());
        let mut candidates = candidates(slots, rest.iter().map(|index| key(*index)));
        for &index in &rest {
            let mut ranks = candidates.get_mut(&key(index)).into_iter().flatten();
            spots[index] = ranks.find_map(|rank| {
                std::iter::from_fn(|| rank.pop_front())
                    .find(|spot| slots[spot.slot].is_free(&spot.range))
            });
            if let Some(spot) = &spots[index] {
                claim(slots, spot);
            }
        }
    }
    spots
}

/// `text` on lines of its own, at the cursor or at the start of the next part.
fn next_in_order(
    slots: &[Slot],
    (slot, offset): (usize, usize),
    role: Role,
    text: &str,
) -> Option<Spot> {
    [(slot, offset), (slot + 1, 0)]
        .into_iter()
        .find_map(|(index, offset)| {
            let slot = slots.get(index).filter(|slot| slot.suits(role))?;
            let rest = &slot.part.text[offset..];
            let indent = |text: &str| text.len() - text.trim_start().len();
            let start = offset + indent(rest).checked_sub(indent(text))?;
            let range = start..start + text.len();
            (slot.part.text.get(range.clone()) == Some(text) && slot.is_whole_lines(&range))
                .then_some(Spot { slot: index, range })
        })
}

/// The places of one text, best first: in its role on lines of its own, elsewhere in its role, and
/// the same two in other roles.
type Ranks = [VecDeque<Spot>; 4];

fn candidates<'a>(
    slots: &[Slot],
    wanted: impl Iterator<Item = (Role, &'a str)>,
) -> FxHashMap<(Role, &'a str), Ranks> {
    let mut copies: FxHashMap<(Role, &str), usize> = FxHashMap::default();
    wanted.for_each(|key| *copies.entry(key).or_default() += 1);
    let (keys, copies): (Vec<_>, Vec<_>) = copies.into_iter().unzip();
    let mut found: Vec<Ranks> = vec![Ranks::default(); keys.len()];
    each_occurrence(slots, &keys, |which, spot| {
        let (slot, (role, text)) = (&slots[spot.slot], keys[which]);
        let (astray, loose) = (!slot.suits(role), !slot.is_whole_lines(&spot.range));
        let rank = &mut found[which][2 * usize::from(astray) + usize::from(loose)];
        if rank.len() < copies[which] + SPARE_PLACES
            && !(astray && loose && text.len() < SURE_IN_ANOTHER_ROLE)
        {
            rank.push_back(spot);
        }
    });
    keys.into_iter().zip(found).collect()
}

/// Visits each place in the unclaimed text where one of the texts stands.
fn each_occurrence(slots: &[Slot], keys: &[(Role, &str)], mut visit: impl FnMut(usize, Spot)) {
    if keys.is_empty() {
        return;
    }
    let texts = || keys.iter().map(|(_, text)| *text);
    // Building the automaton costs more than hundreds of scans do.
    let automaton = if keys.len() > FEW_TEXTS {
        AhoCorasick::new(texts()).ok()
    } else {
        None
    };
    let finders: Vec<_> = if automaton.is_none() {
        texts().map(memmem::Finder::new).collect()
    } else {
        Vec::new()
    };
    for (index, slot) in slots.iter().enumerate() {
        for free in slot.free() {
            let haystack = &slot.part.text.as_bytes()[free.clone()];
            let mut visit = |which: usize, at: usize| {
                visit(
                    which,
                    Spot {
                        slot: index,
                        range: free.start + at..free.start + at + keys[which].1.len(),
                    },
                );
            };
            if let Some(automaton) = &automaton {
                let found = automaton
                    .find_overlapping_iter(haystack)
                    .take(haystack.len() * MOST_OVERLAP);
                found.for_each(|found| visit(found.pattern().as_usize(), found.start()));
            } else {
                for (which, finder) in finders.iter().enumerate() {
                    finder.find_iter(haystack).for_each(|at| visit(which, at));
                }
            }
        }
    }
}
