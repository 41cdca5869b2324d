//! How many turns send each row of a history, found without reading the row in each of them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::{Trace, Turn};

/// What becomes of the rows that one turn is the first to send.
#[derive(Default)]
pub struct NewRows {
    /// The index of the first. Those before it are an earlier turn's.
    pub start: usize,
    /// How many turns, this one included, send each.
    pub turns: Vec<usize>,
}

/// One for each turn of the trace.
pub fn new_rows(trace: &Trace) -> Vec<NewRows> {
    let earlier = earlier_turns(trace);
    let mut all = Vec::new();
    // For each turn, how many later ones keep its history up to each length.
    let mut kept: FxHashMap<usize, BTreeMap<usize, usize>> = FxHashMap::default();
    for (place, turn) in trace.turns.iter().enumerate().rev() {
        let start = earlier[place].map_or(0, |before| turn.shared_history(&trace.turns[before]));
        let mut lengths = kept.remove(&place).unwrap_or_default();
        let beyond_start = lengths.split_off(&(start + 1));
        let mut senders = 1;
        let mut turns = vec![0; turn.history().len() - start];
        for (offset, count) in turns.iter_mut().enumerate().rev() {
            senders += beyond_start.get(&(start + offset + 1)).unwrap_or(&0);
            *count = senders;
        }
        all.push(NewRows { start, turns });
        if let Some(before) = earlier[place] {
            *lengths.entry(start).or_default() += senders;
            add_all(kept.entry(before).or_default(), lengths);
        }
    }
    all.reverse();
    all
}

/// The place of each turn's predecessor or, where a filter has left that out, of the last turn of its
/// conversation.
fn earlier_turns(trace: &Trace) -> Vec<Option<usize>> {
    let (mut by_id, mut by_thread) = (FxHashMap::default(), FxHashMap::default());
    let earlier = |(place, turn): (usize, &Turn)| {
        by_id.insert(turn.id, place);
        let last = by_thread.insert(turn.thread.clone(), place);
        let predecessor = turn.predecessor.and_then(|id| by_id.get(&id).copied());
        predecessor.or(last)
    };
    let turns = trace.turns.iter().map(|turn| &**turn);
    turns.enumerate().map(earlier).collect()
}

fn add_all(counts: &mut BTreeMap<usize, usize>, mut more: BTreeMap<usize, usize>) {
    if counts.len() < more.len() {
        std::mem::swap(counts, &mut more);
    }
    for (length, count) in more {
        *counts.entry(length).or_default() += count;
    }
}
