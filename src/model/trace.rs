//! The turns of one or more files, in order.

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
        self.turns.get(id.index())
    }

    /// The turn with a number that a user typed, counted from 1.
    pub fn numbered(&self, number: usize) -> Result<&Arc<Turn>> {
        let found = TurnId::numbered(number).and_then(|id| self.get(id));
        found.ok_or(Error::NoSuchTurn {
            number,
            turns: self.turns.len(),
        })
    }

    pub fn predecessor(&self, turn: &Turn) -> Option<&Arc<Turn>> {
        self.get(turn.predecessor?)
    }
}
