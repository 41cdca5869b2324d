//! A run's conversations, each summed up as its turns arrive.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};
use twox_hash::XxHash3_64;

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
    pub is_subagent: bool,
    /// The place of the conversation that started it, and the turn that did.
    pub parent: Option<(usize, TurnId)>,
}

/// Which conversations hang under which.
#[derive(Debug, Default)]
struct Nesting {
    /// Every place with its depth, each after its parent's.
    order: Vec<(usize, usize)>,
    /// For each place, its index in `order`.
    ranks: Vec<usize>,
    by_turn: FxHashMap<TurnId, Vec<usize>>,
}

/// The conversations, in the order in which they began. Cloning is cheap. A clone is a snapshot:
/// turns are only ever added to the original.
#[derive(Debug, Clone, Default)]
pub struct Threads {
    pub list: Sequence<Thread>,
    /// Each conversation's place in the list. Snapshots share it, so it may be ahead of theirs.
    places: Arc<RwLock<FxHashMap<ThreadId, usize>>>,
    /// Worked out when it is asked for. `None` while no conversation has a parent.
    nesting: Option<Arc<OnceLock<Nesting>>>,
}

impl Thread {
    /// What stands before its name in a list, at this depth.
    pub fn indent(&self, depth: usize) -> String {
        const DEEPEST: usize = 4;
        if self.is_subagent {
            format!("{}↳ ", "  ".repeat(depth.clamp(1, DEEPEST) - 1))
        } else {
            String::new()
        }
    }
}

impl Threads {
    pub fn of(trace: &Trace) -> Threads {
        Threads::of_turns(&trace.turns)
    }

    pub fn of_turns<'a>(turns: impl IntoIterator<Item = &'a Arc<Turn>>) -> Threads {
        let mut threads = Threads::default();
        for turn in turns {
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
            let call = turn.started_by();
            let parent = call.and_then(|call| Some((*places.get(&call.thread)?, call.turn)));
            if parent.is_some() || self.nesting.is_some() {
                self.nesting = Some(Arc::default());
            }
            self.list.push(Thread {
                id: turn.thread.clone(),
                is_subagent: turn.delegation.is_some(),
                parent,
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

    /// The places of the subagents that a turn's reply started.
    pub fn started_in(&self, turn: TurnId) -> &[usize] {
        let started = self.nesting().and_then(|it| it.by_turn.get(&turn));
        started.map_or(&[], Vec::as_slice)
    }

    /// The place and the depth of the conversation that has this rank in [`Threads::nested`] of all.
    pub fn at_rank(&self, rank: usize) -> (usize, usize) {
        self.nesting().map_or((rank, 0), |it| it.order[rank])
    }

    pub fn rank(&self, place: usize) -> usize {
        self.nesting().map_or(place, |it| it.ranks[place])
    }

    /// These places with their depths, each subagent under its parent if that is among them. A family
    /// stands where its first member did.
    pub fn nested(&self, places: &[usize]) -> Vec<(usize, usize)> {
        if self.nesting.is_none() {
            return places.iter().map(|place| (*place, 0)).collect();
        }
        let mut waiting: FxHashSet<usize> = places.iter().copied().collect();
        let mut parents = FxHashMap::default();
        let mut children: FxHashMap<usize, Vec<(TurnId, usize)>> = FxHashMap::default();
        for &place in places {
            if let Some((parent, turn)) = self.list[place].parent
                && waiting.contains(&parent)
            {
                parents.insert(place, parent);
                children.entry(parent).or_default().push((turn, place));
            }
        }
        let mut order = Vec::with_capacity(places.len());
        for place in places {
            if !waiting.contains(place) {
                continue;
            }
            let root = std::iter::successors(Some(place), |it| parents.get(*it)).last();
            let mut unlisted = vec![(*root.unwrap_or(place), 0)];
            while let Some((place, depth)) = unlisted.pop() {
                waiting.remove(&place);
                order.push((place, depth));
                let mut own = children.remove(&place).unwrap_or_default();
                own.sort_unstable();
                unlisted.extend(own.iter().rev().map(|(_, child)| (*child, depth + 1)));
            }
        }
        order
    }

    fn nesting(&self) -> Option<&Nesting> {
        Some(self.nesting.as_ref()?.get_or_init(|| {
            let order = self.nested(&Vec::from_iter(0..self.list.len()));
            let mut ranks = vec![0; order.len()];
            let mut by_turn: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (rank, &(place, _)) in order.iter().enumerate() {
                ranks[place] = rank;
                if let Some((_, turn)) = self.list[place].parent {
                    by_turn.entry(turn).or_default().push(place);
                }
            }
            Nesting {
                order,
                ranks,
                by_turn,
            }
        }))
    }

    /// At most `size` of these places, drawn at random, ascending. A conversation's lot depends only
    /// on its id and the seed, so a larger sample holds a smaller one.
    pub fn sample(&self, mut places: Vec<usize>, size: usize, seed: u64) -> Vec<usize> {
        places.sort_by_cached_key(|place| {
            XxHash3_64::oneshot_with_seed(seed, self.list[*place].id.to_string().as_bytes())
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
