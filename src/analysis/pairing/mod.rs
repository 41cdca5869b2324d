//! Pairs each call of a new run with the recorded call that stands in its place.
//!
//! Calls are paired as they arrive, since each must be answered before the next is made.
//!
//! 1. A request that is byte for byte a recorded one takes the first of those that is still free. So
//!    retries get their failures and their successes in order.
//! 2. Otherwise `index` finds a few free calls that share something rare with it: the reply that it
//!    goes on from, what was said since, or a line. The work does not grow with the recording.
//! 3. `likeness` ranks those, and says whether the best has the same job and the same place in its
//!    conversation. If not, the call is a new one.
//! 4. `sameness` then says whether the pair differs in more than clocks and fresh ids.
//!
//! A new call can look like an edit of one that is yet to come. When that one does come unchanged, it
//! takes its pair back, so the last call that names a recorded turn is its pair.

mod index;
mod likeness;
mod outline;
mod sameness;
mod ticks;
mod written;

use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Json, Trace, Turn, TurnId};
use crate::provider::{self, Api};
use index::Index;
use likeness::Likeness;
use outline::{Outline, Outliner};
use sameness::Sameness;
pub use ticks::Moments;
pub use written::Written;

pub struct Pairing {
    outliner: Outliner,
    recorded: Vec<Recorded>,
    index: Index,
    /// When the first call of each run was made.
    starts: [Option<Timestamp>; 2],
    /// The recorded instructions that the new run has sent unchanged.
    kept_instructions: FxHashSet<u64>,
    /// The recorded turns whose pairs differ, or follow one that does.
    diverged: FxHashSet<TurnId>,
    /// The files of the application that makes the new run.
    pub written: Written,
}

struct Recorded {
    turn: Arc<Turn>,
    outline: Outline,
    is_taken: bool,
    /// Its pair is the same request, so no other call can be a better one.
    is_settled: bool,
}

/// A call of the new run.
pub struct Arrival<'a> {
    pub api: &'static dyn Api,
    pub body: &'a Json,
    /// As the body or the path names it.
    pub model: &'a str,
    pub time: Option<Timestamp>,
}

pub struct Pair {
    pub recorded: Arc<Turn>,
    pub sameness: Sameness,
    /// It differs, or an earlier call of its conversation did.
    pub has_diverged: bool,
    /// Another recorded call fits it just as well.
    pub is_guess: bool,
}

impl Pairing {
    /// Turns whose request was not recorded are nobody's pair.
    pub fn with(recording: &Trace) -> Pairing {
        let mut outliner = Outliner::knowing(recording);
        let mut index = Index::default();
        let mut recorded = Vec::new();
        for turn in &recording.turns {
            let Some(arrival) = Arrival::of(turn) else {
                continue;
            };
            let outline = outliner.outline(&arrival);
            index.add(recorded.len(), &outline);
            recorded.push(Recorded {
                turn: turn.clone(),
                outline,
                is_taken: false,
                is_settled: false,
            });
        }
        let start = recorded.iter().filter_map(|one| one.outline.time).min();
        Pairing {
            outliner,
            recorded,
            index,
            starts: [start, None],
            kept_instructions: FxHashSet::default(),
            diverged: FxHashSet::default(),
            written: Written::default(),
        }
    }

    /// For each turn of `old` that has a pair in `new`, that pair.
    pub fn between<'a>(old: &Trace, new: &'a Trace) -> FxHashMap<TurnId, &'a Arc<Turn>> {
        let mut pairing = Pairing::with(old);
        let pair =
            |turn: &'a Arc<Turn>| Some((pairing.pair(&Arrival::of(turn)?)?.recorded.id, turn));
        new.turns.iter().filter_map(pair).collect()
    }

    pub fn pair(&mut self, arrival: &Arrival) -> Option<Pair> {
        let new = self.outliner.outline(arrival);
        self.starts[1] = self.starts[1].or(new.time);
        let (place, is_tie) = self.place_of(&new)?;
        let sameness = self.compare(place, &new);
        let recorded = &mut self.recorded[place];
        let turn = recorded.turn.clone();
        let is_same = sameness.mismatch.is_none();
        recorded.is_taken = true;
        recorded.is_settled = is_same;
        if is_same {
            self.kept_instructions.insert(recorded.outline.role);
            self.diverged.remove(&turn.id);
        }
        let follows = turn
            .predecessor
            .is_some_and(|id| self.diverged.contains(&id));
        if follows || !is_same {
            self.diverged.insert(turn.id);
        }
        Some(Pair {
            recorded: turn,
            sameness,
            has_diverged: follows || !is_same,
            is_guess: is_tie && !is_same,
        })
    }

    /// The place of its pair, and whether another would do as well.
    fn place_of(&mut self, new: &Outline) -> Option<(usize, bool)> {
        let recorded = &self.recorded;
        let is_open = |place: usize| !recorded[place].is_settled;
        if self.index.has_request(new) {
            return self
                .index
                .identical(new, is_open)
                .map(|place| (place, false));
        }
        let places = self
            .index
            .candidates(new, |place| !recorded[place].is_taken);
        let mut ranked: Vec<(usize, Likeness)> = places
            .into_iter()
            .map(|place| {
                (
                    place,
                    Likeness::of(&recorded[place].outline, new, &self.index),
                )
            })
            .collect();
        ranked.sort_by(|a, b| b.1.score().total_cmp(&a.1.score()).then(a.0.cmp(&b.0)));
        ranked.retain(|(place, likeness)| self.may_pair(*place, likeness, new));
        let Some((best, likeness)) = ranked.first() else {
            return self.wrongly_taken(new).map(|place| (place, false));
        };
        let is_rival = |(place, other): &(usize, Likeness)| {
            let [own, others] = [best, place].map(|it| self.recorded[*it].outline.whole);
            other.score() == likeness.score() && own != others
        };
        Some((*best, ranked.iter().any(is_rival)))
    }

    /// A call that an edited one was paired with, although this one is the same but for its clocks.
    fn wrongly_taken(&self, new: &Outline) -> Option<usize> {
        let mut places = self.index.with_history_of(new);
        places.find(|place| {
            !self.recorded[*place].is_settled && self.compare(*place, new).mismatch.is_none()
        })
    }

    fn may_pair(&self, place: usize, likeness: &Likeness, new: &Outline) -> bool {
        let old = &self.recorded[place].outline;
        let may_be_rewritten = !self.kept_instructions.contains(&old.role);
        let is_last_of_its_kind = || {
            let mut peers = self.index.peers(old);
            !old.instructions.is_empty()
                && peers.all(|it| it == place || self.recorded[it].is_taken)
        };
        likeness.has_same_job(may_be_rewritten)
            && (likeness.has_same_place() || (old.depth == new.depth && is_last_of_its_kind()))
    }

    fn compare(&self, place: usize, new: &Outline) -> Sameness {
        let old = &self.recorded[place].outline;
        let moments = Moments {
            calls: [old.time, new.time],
            starts: self.starts,
        };
        Sameness::of(old, new, moments, &self.written)
    }
}

impl Arrival<'_> {
    fn of(turn: &Turn) -> Option<Arrival<'_>> {
        let body = turn.request.as_ref()?;
        Some(Arrival {
            api: provider::named(turn.prompt.api)?,
            body,
            model: turn.model.as_deref().unwrap_or_default(),
            time: turn.time.as_ref().and_then(|time| time.instant()),
        })
    }
}
