//! Gathers matches into one hit for each section and status.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Excerpt, Found, Hit};
use crate::memo::OrderedMap;
use crate::model::{Name, Section, SectionId, Sequence, Turn, TurnId};

#[derive(Default)]
pub struct Hits {
    pub list: OrderedMap<(SectionId, Found), Hit>,
    /// The last turn with a hit other than in its error.
    pub latest: Option<TurnId>,
    /// The places in the list that got a match since this was last cleared.
    pub touched: Vec<usize>,
}

/// For each turn whose list of rows or messages was searched: the index of each item that has a hit,
/// and that hit's place in [`Hits::list`]. The next turn need only search the items that it adds.
#[derive(Default)]
pub struct HitsInLists(FxHashMap<TurnId, Sequence<(usize, usize)>>);

impl HitsInLists {
    /// Gives `turn` the hits in the first `shared` items of its predecessor. Returns how many items
    /// that settles.
    pub fn carry_over(&mut self, turn: &Turn, shared: usize, hits: &mut Hits) -> usize {
        let Some(known) = turn.predecessor.and_then(|before| self.0.get(&before)) else {
            self.0.insert(turn.id, Sequence::new());
            return 0;
        };
        let kept = known.start(known.iter().take_while(|(item, _)| *item < shared).count());
        kept.iter().for_each(|(_, at)| hits.again(turn, *at));
        self.0.insert(turn.id, kept);
        shared
    }

    pub fn add(&mut self, turn: &Turn, item: usize, at: usize) {
        self.0.entry(turn.id).or_default().push((item, at));
    }
}

impl Hits {
    /// `text` is the section's own, or the original that it was cut from.
    pub fn in_section(
        &mut self,
        turn: &Turn,
        section: &Section,
        status: Found,
        text: &str,
        range: Range<usize>,
    ) {
        let is_own_text = text.len() == section.text.len();
        let place = range.clone();
        let reason = section.reason.as_ref().map(|reason| &reason.value);
        let hit = self.add(turn, &section.id, status, reason, text, range);
        hit.source.get_or_insert_with(|| {
            if is_own_text {
                section.source_of(place)
            } else {
                section.source.value.clone()
            }
        });
    }

    pub fn add(
        &mut self,
        turn: &Turn,
        id: &str,
        status: Found,
        reason: Option<&Name>,
        text: &str,
        range: Range<usize>,
    ) -> &mut Hit {
        let entry = self.list.entry((id.into(), status));
        let at = entry.index();
        entry.or_insert_with(|| Hit {
            section: id.into(),
            status,
            turns: Vec::new(),
            reason: reason.cloned(),
            source: None,
            excerpt: Excerpt::around(text, range.clone()),
            range,
        });
        self.touched.push(at);
        self.again(turn, at);
        &mut self.list[at]
    }

    /// Notes that the hit at this place in the list is in `turn` too.
    pub fn again(&mut self, turn: &Turn, at: usize) {
        let hit = &mut self.list[at];
        if hit.status != Found::Error {
            self.latest = Some(turn.id);
        }
        if hit.turns.last() != Some(&turn.id) {
            hit.turns.push(turn.id);
        }
    }
}
