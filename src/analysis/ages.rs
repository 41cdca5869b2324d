//! The turn in which each section of a turn last changed.

use std::iter::successors;

use rustc_hash::FxHashMap;

use super::{Change, Delta, LeafChange};
use crate::model::{Section, SectionId, Trace, Turn, TurnId};

/// When a leaf last changed, and how.
type Age = (TurnId, Change);

/// The default is for a turn that belongs to no trace, such as one that was just assembled.
#[derive(Debug, Default)]
pub struct Ages {
    turn: Option<TurnId>,
    /// The calls that were compared, each the predecessor of the next. `turn` is among them.
    chain: Vec<TurnId>,
    /// For each id, its ages in order, each with the turn from which it applies.
    changes: FxHashMap<SectionId, Vec<(TurnId, Age)>>,
}

impl Ages {
    pub fn of(trace: &Trace, turn: &Turn) -> Ages {
        let mut ages = Ages::default();
        ages.move_to(trace, turn);
        ages
    }

    /// Makes these the ages of another turn of the trace. Calls that were compared before are not
    /// compared again, so a step costs the same however long the conversation is.
    pub fn move_to(&mut self, trace: &Trace, turn: &Turn) {
        self.turn = Some(turn.id);
        let unseen: Vec<&Turn> = successors(Some(turn), |later| {
            trace.predecessor(later).map(|turn| &**turn)
        })
        .take_while(|turn| self.chain.binary_search(&turn.id).is_err())
        .collect();
        if let Some(oldest) = unseen.last() {
            self.forget_after(oldest.predecessor);
        }
        for later in unseen.into_iter().rev() {
            self.chain.push(later.id);
            self.take_in(later.id, Delta::of(trace, later).unwrap_or_default());
        }
    }

    fn take_in(&mut self, turn: TurnId, delta: Delta) {
        // A message that only got another number keeps its age.
        let mut ages = Vec::new();
        for (old, new) in delta.renumbered {
            let known = self.changes.get(&old).and_then(|changes| changes.last());
            ages.push((
                new,
                known.map_or((self.first_of_thread(), Change::Added), |(_, age)| *age),
            ));
        }
        for LeafChange { leaf, change, .. } in delta.changes {
            if change != Change::Moved {
                ages.push((leaf.id.clone(), (turn, change)));
            }
        }
        for (id, age) in ages {
            self.changes.entry(id).or_default().push((turn, age));
        }
    }

    /// How many calls it would take to make these ages again.
    pub fn calls_compared(&self) -> usize {
        self.chain.len()
    }

    /// Forgets the calls after `fork`, where another branch starts. `None` forgets them all.
    fn forget_after(&mut self, fork: Option<TurnId>) {
        if self.chain.last().copied() == fork {
            return;
        }
        self.chain.retain(|turn| Some(*turn) <= fork);
        self.changes.retain(|_, changes| {
            changes.retain(|(turn, _)| Some(*turn) <= fork);
            !changes.is_empty()
        });
    }

    fn first_of_thread(&self) -> TurnId {
        self.chain.first().copied().unwrap_or_default()
    }

    fn last_change(&self, section: &Section) -> Option<Age> {
        let changes = self.changes.get(&section.id)?;
        let so_far = changes.partition_point(|(turn, _)| Some(*turn) <= self.turn);
        changes[..so_far].last().map(|(_, age)| *age)
    }

    /// The turn in which the section entered or last changed.
    pub fn since(&self, section: &Section) -> TurnId {
        if section.is_leaf() {
            return self
                .last_change(section)
                .map_or(self.first_of_thread(), |(turn, _)| turn);
        }
        let mut latest = self.first_of_thread();
        // What is new is at the end of a history, and nothing can be newer than this turn.
        for child in section.children.iter().rev() {
            latest = latest.max(self.since(child));
            if Some(latest) == self.turn {
                break;
            }
        }
        latest
    }

    /// What this turn did to the section. In the first call of a conversation, nothing is news.
    pub fn mark(&self, section: &Section) -> Option<Change> {
        let turn = self.turn.filter(|turn| *turn != self.first_of_thread())?;
        (self.since(section) == turn).then(|| match self.is_new(section, turn) {
            true => Change::Added,
            false => Change::Changed,
        })
    }

    /// Such as "new this turn". `None` for a turn that belongs to no trace, and for the reply.
    pub fn in_words(&self, section: &Section) -> Option<String> {
        if section.id.is_in_reply() {
            return None;
        }
        let (turn, since) = (self.turn?, self.since(section));
        Some(if since != turn {
            format!("unchanged since turn {since}")
        } else if self.is_new(section, turn) {
            "new this turn".to_owned()
        } else {
            "changed this turn".to_owned()
        })
    }

    fn is_new(&self, section: &Section, turn: TurnId) -> bool {
        if section.is_leaf() {
            self.first_of_thread() == turn
                || self.last_change(section) == Some((turn, Change::Added))
        } else {
            section
                .children
                .iter()
                .all(|child| self.is_new(child, turn))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::model::Area;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn moving_gives_what_starting_afresh_gives(
            calls in prop::collection::vec((any::<Option<Index>>(), "[ab]"), 1..12),
            visits in prop::collection::vec(any::<Index>(), 1..12),
        ) {
            let mut trace = Trace::default();
            for (index, (follows, text)) in calls.into_iter().enumerate() {
                let rule = Section { id: "system/rule".into(), text: text.into(), ..Section::default() };
                let earlier = follows.map(|follows| TurnId::at(follows.index(index.max(1))));
                trace.turns.push(Arc::new(Turn {
                    id: TurnId::at(index),
                    predecessor: if index == 0 { None } else { earlier },
                    sections: vec![Arc::new(Section::of_area(Area::System, vec![Arc::new(rule)]))],
                    ..Turn::default()
                }));
            }
            let mut moved = Ages::default();
            for visit in visits {
                let turn = &trace.turns[visit.index(trace.turns.len())];
                moved.move_to(&trace, turn);
                let system = &turn.sections[0];
                prop_assert_eq!(moved.in_words(system), Ages::of(&trace, turn).in_words(system));
            }
        }
    }
}
