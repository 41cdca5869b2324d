//! An index from hashes of a turn's history and reply to that turn, so that its successor can find
//! it.

use rustc_hash::FxHashMap;

use crate::model::TurnId;

/// How many turns without a successor are kept for one clue. A clue that so many share identifies
/// none of them anyway.
const MOST_WAITING: usize = 32;

/// Every number is a hash: of a whole history, a reply, a system prompt or a message.
#[derive(Clone, Copy, Hash)]
pub enum Clue {
    History(u64),
    HistoryAndSystem(u64, u64),
    HistoryAndReply(u64, u64),
    HistoryReplyAndSystem(u64, u64, u64),
    /// The rest are for histories that were cut, doubled or reordered.
    LastTwo(u64, u64),
    LastAndReply(u64, u64),
    Reply(u64),
}

#[derive(Default)]
pub struct Clues {
    /// The latest turn that left each clue, by the clue's hash.
    latest: FxHashMap<Packed, TurnId>,
    /// The earlier turns that left it, for the few clues that several did.
    earlier: FxHashMap<u64, Vec<TurnId>>,
}

/// A hash in two halves, which with a turn's id take twelve bytes and not sixteen.
type Packed = (u32, u32);

fn packed(clue: u64) -> Packed {
    (clue as u32, (clue >> 32) as u32)
}

impl Clues {
    /// `waits` says whether an earlier turn still has no successor.
    pub fn leave(&mut self, clue: u64, turn: TurnId, waits: impl Fn(TurnId) -> bool) {
        let Some(before) = self.latest.insert(packed(clue), turn) else {
            return;
        };
        let earlier = self.earlier.entry(clue).or_default();
        earlier.push(before);
        earlier.retain(|turn| waits(*turn));
        if earlier.len() > MOST_WAITING {
            earlier.remove(0);
        }
    }

    /// The latest turn that left the clue, and then those before it that may still wait.
    pub fn turns(&self, clue: u64) -> impl Iterator<Item = TurnId> {
        let earlier = self.earlier.get(&clue).into_iter().flatten().rev();
        self.latest
            .get(&packed(clue))
            .into_iter()
            .chain(earlier)
            .copied()
    }

    pub fn was_left_once(&self, clue: u64) -> bool {
        !self.earlier.contains_key(&clue)
    }
}
