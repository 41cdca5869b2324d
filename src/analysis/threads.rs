//! A run's conversations, each summed up as its turns arrive.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::has_tool_error;
use crate::model::{Sequence, ThreadId, Trace, Turn, TurnId};

/// One conversation.
#[derive(Debug, Clone, Default)]
pub struct Thread {
    pub id: ThreadId,
    /// Ascending, and never empty.
    pub turns: Sequence<TurnId>,
    /// The input of all its turns, by our count.
    pub tokens: i64,
    pub is_estimated: bool,
    /// How many of its calls failed.
    pub errors: usize,
    /// How many of its turns answer a tool's error.
    pub tool_errors: usize,
}

/// The conversations, in the order in which they began. Cloning is cheap. A clone is a snapshot:
/// turns are only ever added to the original.
#[derive(Debug, Clone, Default)]
pub struct Threads {
    pub list: Sequence<Thread>,
    /// Each conversation's place in the list. Snapshots share it, so it may be ahead of theirs.
    places: Arc<RwLock<FxHashMap<ThreadId, usize>>>,
}

impl Threads {
    pub fn of(trace: &Trace) -> Threads {
        let mut threads = Threads::default();
        for turn in &trace.turns {
            threads.add(turn);
        }
        threads
    }

    /// How many conversations a trace has.
    pub fn count_in(trace: &Trace) -> usize {
        let ids: FxHashSet<_> = trace.turns.iter().map(|turn| &turn.thread).collect();
        ids.len()
    }

    pub fn add(&mut self, turn: &Turn) {
        let mut places = self.places.write().unwrap_or_else(PoisonError::into_inner);
        let place = *places.entry(turn.thread.clone()).or_insert(self.list.len());
        if place == self.list.len() {
            self.list.push(Thread {
                id: turn.thread.clone(),
                ..Thread::default()
            });
        }
        let thread = self.list.get_mut(place);
        thread.turns.push(turn.id);
        thread.tokens += turn.tokens();
        thread.is_estimated |= turn.is_estimated();
        thread.errors += usize::from(turn.error.is_some());
        thread.tool_errors += usize::from(has_tool_error(turn));
    }

    /// The conversation's place in [`Threads::list`].
    pub fn place(&self, id: &ThreadId) -> Option<usize> {
        let places = self.places.read().unwrap_or_else(PoisonError::into_inner);
        places.get(id).copied().filter(|at| *at < self.list.len())
    }

    pub fn get(&self, id: &ThreadId) -> Option<&Thread> {
        self.list.get(self.place(id)?)
    }

    /// At most `size` of these places, drawn at random, ascending. A conversation's lot depends only
    /// on its id and the seed, so a larger sample holds a smaller one.
    pub fn sample(&self, mut places: Vec<usize>, size: usize, seed: u64) -> Vec<usize> {
        places.sort_by_cached_key(|place| {
            xxh3_64_with_seed(self.list[*place].id.to_string().as_bytes(), seed)
        });
        places.truncate(size);
        places.sort_unstable();
        places
    }

    /// The places of the conversations that these turns are in, ascending and each once.
    pub fn places_of(&self, trace: &Trace, turns: &[TurnId]) -> Vec<usize> {
        let mut places: Vec<_> = turns
            .iter()
            .filter_map(|id| self.place(&trace.get(*id)?.thread))
            .collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}
