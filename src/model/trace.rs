//! The turns of one or more files, in order.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::{Place, Sequence, Turn, TurnId};
use crate::{Error, Result};

/// Cloning is cheap, so a background job can take a snapshot.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub turns: Sequence<Arc<Turn>>,
    /// What had to be skipped.
    pub problems: Sequence<Problem>,
}

/// A line that could not be read.
#[derive(Debug, Clone)]
pub struct Problem {
    pub place: Place,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: line {}: {}",
            self.place.file, self.place.line, self.message
        )
    }
}

impl Trace {
    /// A trace of one turn, such as one that was just assembled.
    pub fn of_one(turn: Arc<Turn>) -> Trace {
        Trace {
            turns: Sequence::from_iter([turn]),
            ..Trace::default()
        }
    }

    pub fn get(&self, id: TurnId) -> Option<&Arc<Turn>> {
        if let Some(turn) = self.turns.get(id.index())
            && turn.id == id
        {
            return Some(turn);
        }
        // In a selection, the turns are in order but some are left out.
        let mut candidates = 0..self.turns.len().min(id.index());
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            match self.turns[middle].id.cmp(&id) {
                Ordering::Equal => return Some(&self.turns[middle]),
                Ordering::Less => candidates.start = middle + 1,
                Ordering::Greater => candidates.end = middle,
            }
        }
        None
    }

    /// These ascending turns alone. They keep their ids, so find them with [`Trace::get`] and not by
    /// index. A predecessor that is left out is not found.
    pub fn only(&self, turns: &[TurnId]) -> Trace {
        if turns.len() == self.turns.len() {
            return self.clone();
        }
        Trace {
            turns: turns
                .iter()
                .filter_map(|id| self.get(*id).cloned())
                .collect(),
            ..self.clone()
        }
    }

    /// The turn with a number that a user typed, counted from 1.
    pub fn numbered(&self, number: usize) -> Result<&Arc<Turn>> {
        let found = TurnId::numbered(number).and_then(|id| self.get(id));
        found.ok_or(Error::NoSuchTurn {
            number,
            turns: self.turns.len(),
        })
    }

    /// The number of the last turn that is no subagent's, or else of the last.
    pub fn last_number(&self) -> usize {
        let own = self.turns.iter().rev().find(|it| it.delegation.is_none());
        own.map_or(self.turns.len(), |turn| turn.id.number())
    }

    pub fn predecessor(&self, turn: &Turn) -> Option<&Arc<Turn>> {
        self.get(turn.predecessor?)
    }
}
