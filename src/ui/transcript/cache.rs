//! The transcript's rows, made only around the place that is read, so that a conversation of any
//! length scrolls alike.

use rustc_hash::{FxHashMap, FxHashSet};

use super::rows::{EntryForm, TranscriptRow, rows};
use crate::analysis::Threads;
use crate::model::{Trace, TurnId};
use crate::transcript::{Entry, EntryKind, entries, with_subagents};
use crate::ui::action::Way;

/// Beyond this many turns, what was laid out is forgotten.
const MOST_TURNS_KEPT: usize = 500;

/// What the transcript is of.
#[derive(Clone, Copy)]
pub struct Conversation<'a> {
    pub trace: &'a Trace,
    pub threads: &'a Threads,
    /// Ascending.
    pub turns: &'a [TurnId],
}

impl Conversation<'_> {
    fn subagent_turns(&self, id: TurnId) -> usize {
        let started = self.threads.started_in(id).iter();
        started
            .map(|place| self.threads.list[*place].turns.len())
            .sum()
    }
}

/// The position of a row in the transcript. Positions sort in reading order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowAt {
    pub turn: TurnId,
    pub entry: usize,
    pub row: usize,
}

#[derive(Default)]
pub(super) struct RowCache {
    entries: FxHashMap<TurnId, Vec<Entry>>,
    rows: FxHashMap<(TurnId, usize), Vec<TranscriptRow>>,
    /// For each turn with entries, how many turns its subagents had when those were made.
    subagent_turns: FxHashMap<TurnId, usize>,
    cells: usize,
    is_verbatim: bool,
    are_all_unfolded: bool,
    /// The entries whose fold is the opposite of `are_all_unfolded`.
    exceptions: FxHashSet<(TurnId, usize)>,
}

impl RowCache {
    /// True if the width or the form changed, so that the rows are laid out anew.
    pub fn set_form(&mut self, cells: usize, is_verbatim: bool) -> bool {
        let differs = self.cells != cells || self.is_verbatim != is_verbatim;
        if differs || self.entries.len() > MOST_TURNS_KEPT {
            self.entries.clear();
            self.subagent_turns.clear();
            self.rows.clear();
        }
        self.cells = cells;
        self.is_verbatim = is_verbatim;
        differs
    }

    /// Forgets the turns whose subagents have gone on, and returns them.
    pub fn forget_outdated(&mut self, of: Conversation) -> Vec<TurnId> {
        let outdated =
            (self.subagent_turns).extract_if(|id, known| of.subagent_turns(*id) != *known);
        let outdated: Vec<_> = outdated.map(|(id, _)| id).collect();
        for id in &outdated {
            self.entries.remove(id);
            self.rows.retain(|(turn, _), _| turn != id);
        }
        outdated
    }

    pub fn is_verbatim(&self) -> bool {
        self.is_verbatim
    }

    pub fn is_unfolded(&self, at: RowAt) -> bool {
        self.are_all_unfolded != self.exceptions.contains(&(at.turn, at.entry))
    }

    pub fn set_unfolded(&mut self, at: RowAt, is_unfolded: bool) {
        let key = (at.turn, at.entry);
        self.rows.remove(&key);
        if is_unfolded == self.are_all_unfolded {
            self.exceptions.remove(&key);
        } else {
            self.exceptions.insert(key);
        }
    }

    pub fn set_all_unfolded(&mut self, are_unfolded: bool) {
        self.are_all_unfolded = are_unfolded;
        self.exceptions.clear();
        self.rows.clear();
    }

    /// Never empty.
    pub fn entries(&mut self, of: Conversation, id: TurnId) -> &[Entry] {
        self.entries.entry(id).or_insert_with(|| {
            self.subagent_turns.insert(id, of.subagent_turns(id));
            let mut found = of
                .trace
                .get(id)
                .map(|turn| with_subagents(entries(of.trace, turn), turn, of.trace, of.threads))
                .unwrap_or_default();
            if found.is_empty() {
                found.push(Entry::event(
                    EntryKind::Context,
                    "nothing new was sent, and no reply is recorded".into(),
                ));
            }
            found
        })
    }

    /// The rows of the entry that `at` is in. Never empty.
    pub fn rows(&mut self, of: Conversation, at: RowAt) -> &[TranscriptRow] {
        let key = (at.turn, at.entry);
        if !self.rows.contains_key(&key) {
            let form = EntryForm {
                cells: self.cells,
                is_unfolded: self.is_unfolded(at),
                is_verbatim: self.is_verbatim,
                is_estimated: of
                    .trace
                    .get(at.turn)
                    .is_some_and(|turn| turn.is_estimated()),
            };
            let made = rows(&self.entries(of, at.turn)[at.entry], form);
            self.rows.insert(key, made);
        }
        &self.rows[&key]
    }

    /// The row before or after, unless the conversation ends there.
    pub fn beside(&mut self, of: Conversation, at: RowAt, way: Way) -> Option<RowAt> {
        let place = of.turns.binary_search(&at.turn).ok();
        match way {
            Way::Forward if at.row + 1 < self.rows(of, at).len() => Some(RowAt {
                row: at.row + 1,
                ..at
            }),
            Way::Forward if at.entry + 1 < self.entries(of, at.turn).len() => Some(RowAt {
                entry: at.entry + 1,
                row: 0,
                ..at
            }),
            Way::Forward => Some(RowAt {
                turn: *of.turns.get(place? + 1)?,
                entry: 0,
                row: 0,
            }),
            Way::Back if at.row > 0 => Some(RowAt {
                row: at.row - 1,
                ..at
            }),
            Way::Back => {
                let mut before = match at.entry {
                    0 => self.last_entry(of, of.turns[place?.checked_sub(1)?]),
                    entry => RowAt {
                        entry: entry - 1,
                        ..at
                    },
                };
                before.row = self.rows(of, before).len() - 1;
                Some(before)
            }
        }
    }

    /// The row that is `count` rows away, or the last one that way.
    pub fn walk(&mut self, of: Conversation, mut at: RowAt, way: Way, count: usize) -> RowAt {
        for _ in 0..count {
            match self.beside(of, at, way) {
                Some(next) => at = next,
                None => break,
            }
        }
        at
    }

    /// The entry before or after, going round at the ends. It lays nothing out.
    pub fn next_entry(&mut self, of: Conversation, at: RowAt, way: Way) -> RowAt {
        let place = of.turns.binary_search(&at.turn).unwrap_or_default();
        let turn_after = |steps: usize| of.turns[(place + steps) % of.turns.len()];
        let (turn, entry) = match way {
            Way::Forward if at.entry + 1 < self.entries(of, at.turn).len() => {
                (at.turn, at.entry + 1)
            }
            Way::Forward => (turn_after(1), 0),
            Way::Back if at.entry > 0 => (at.turn, at.entry - 1),
            Way::Back => return self.last_entry(of, turn_after(of.turns.len() - 1)),
        };
        RowAt {
            turn,
            entry,
            row: 0,
        }
    }

    pub fn last_entry(&mut self, of: Conversation, turn: TurnId) -> RowAt {
        RowAt {
            turn,
            entry: self.entries(of, turn).len() - 1,
            row: 0,
        }
    }
}
