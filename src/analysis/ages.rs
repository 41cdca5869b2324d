//! Since when each section of a turn has read as it does.

use rustc_hash::FxHashMap;

use super::{Change, Delta};
use crate::model::{Fact, Name, Section, SectionId, Trace, Turn, TurnId};

/// The default is for a turn that belongs to no trace, such as one that was just assembled.
#[derive(Debug, Default)]
pub struct Ages {
    turn: Option<TurnId>,
    first_of_thread: TurnId,
    last_change: FxHashMap<SectionId, (TurnId, Change)>,
}

impl Ages {
    pub fn of(trace: &Trace, turn: &Turn) -> Ages {
        let mut ages = Ages {
            turn: Some(turn.id),
            ..Ages::default()
        };
        // For a message that had another id in `later`, the id that it has in `turn`.
        let mut renumbered: FxHashMap<SectionId, SectionId> = FxHashMap::default();
        let mut later = turn;
        while let Some(earlier) = trace.predecessor(later) {
            let delta = Delta::between(earlier, later);
            let id_now = |id: &SectionId| renumbered.get(id).unwrap_or(id).clone();
            for (leaf, change) in &delta.changes {
                if *change != Change::Moved {
                    ages.last_change
                        .entry(id_now(&leaf.id))
                        .or_insert((later.id, *change));
                }
            }
            let older: Vec<_> = delta
                .renumbered
                .iter()
                .map(|(old, new)| (old.clone(), id_now(new)))
                .collect();
            renumbered.extend(older);
            later = earlier;
        }
        ages.first_of_thread = later.id;
        ages
    }

    /// The turn in which the section entered or last changed.
    pub fn since(&self, section: &Section) -> TurnId {
        let of_children = section.children.iter().map(|child| self.since(child)).max();
        let own = self.last_change.get(&section.id).map(|(turn, _)| *turn);
        of_children.or(own).unwrap_or(self.first_of_thread)
    }

    /// The section's reason or, where none is known, its age.
    pub fn reason(&self, section: &Section) -> Fact<Name> {
        if let Some(reason) = &section.reason {
            return reason.clone();
        }
        let Some(turn) = self.turn else {
            return Fact::inferred("assembled");
        };
        let since = self.since(section);
        if since != turn {
            Fact::inferred(format!("unchanged since turn {since}"))
        } else if self.is_new(section, turn) {
            Fact::inferred("new this turn")
        } else {
            Fact::inferred("changed this turn")
        }
    }

    fn is_new(&self, section: &Section, turn: TurnId) -> bool {
        if section.is_leaf() {
            self.first_of_thread == turn
                || self.last_change.get(&section.id) == Some(&(turn, Change::Added))
        } else {
            section
                .children
                .iter()
                .all(|child| self.is_new(child, turn))
        }
    }
}
