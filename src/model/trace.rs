//! The turns of one or more files, in order.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Change, Delta, Fact, Name, Place, Section, Turn};
use crate::text::counted;
use crate::{Error, Result};

/// Cloning copies a pointer for each turn, so a background job can take a snapshot.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    pub turns: Vec<Arc<Turn>>,
    /// What had to be skipped.
    pub problems: Vec<Problem>,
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
    /// The turn with this number, counted from 1.
    pub fn get(&self, number: usize) -> Option<&Arc<Turn>> {
        self.turns.get(number.checked_sub(1)?)
    }

    /// As [`Trace::get`], for a number that a user typed.
    pub fn turn(&self, number: usize) -> Result<&Arc<Turn>> {
        self.get(number).ok_or_else(|| {
            let count = counted(self.turns.len(), "turn");
            Error::Refused(format!(
                "there is no turn {number}: the trace has {count}, counted from 1"
            ))
        })
    }

    pub fn predecessor(&self, turn: &Turn) -> Option<&Arc<Turn>> {
        self.get(turn.predecessor?)
    }

    /// What changed since the turn's predecessor. Worked out once.
    pub fn delta<'a>(&self, turn: &'a Turn) -> Option<&'a Delta> {
        let before = self.predecessor(turn)?;
        Some(turn.delta.get_or_init(|| Delta::between(before, turn)))
    }
}

/// Since when each section of one turn has read as it does. The default is for a turn of no trace.
#[derive(Debug, Default)]
pub struct Ages {
    turn: usize,
    first_of_thread: usize,
    last_change: FxHashMap<Name, (usize, Change)>,
}

impl Ages {
    pub fn of(trace: &Trace, turn: &Turn) -> Ages {
        let mut ages = Ages {
            turn: turn.number,
            ..Ages::default()
        };
        for step in std::iter::successors(Some(turn), |step| {
            trace.predecessor(step).map(|turn| &**turn)
        }) {
            ages.first_of_thread = step.number;
            for (leaf, change) in trace
                .delta(step)
                .into_iter()
                .flat_map(|delta| &delta.changes)
            {
                if *change != Change::Moved && !ages.last_change.contains_key(&leaf.id) {
                    ages.last_change
                        .insert(leaf.id.clone(), (step.number, *change));
                }
            }
        }
        ages
    }

    /// The turn in which the section entered or last changed.
    pub fn since(&self, section: &Section) -> usize {
        let own = || {
            self.last_change
                .get(&section.id)
                .map_or(self.first_of_thread, |(turn, _)| *turn)
        };
        section
            .children
            .iter()
            .map(|child| self.since(child))
            .max()
            .unwrap_or_else(own)
    }

    /// The section's reason or, where none is known, its age.
    pub fn reason(&self, section: &Section) -> Fact<Name> {
        section.reason.clone().unwrap_or_else(|| {
            Fact::inferred(match self.since(section) {
                _ if self.turn == 0 => "assembled".to_owned(),
                since if since != self.turn => format!("unchanged since turn {since}"),
                _ if self.is_new(section) => "new this turn".to_owned(),
                _ => "changed this turn".to_owned(),
            })
        })
    }

    fn is_new(&self, section: &Section) -> bool {
        if section.is_leaf() {
            self.first_of_thread == self.turn
                || self.last_change.get(&section.id) == Some(&(self.turn, Change::Added))
        } else {
            section.children.iter().all(|child| self.is_new(child))
        }
    }
}
