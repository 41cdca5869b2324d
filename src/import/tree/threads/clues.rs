//! An index from hashes of a turn's history and reply to that turn, so that its successor can find
//! it.

use rustc_hash::FxHashMap;

use crate::model::{Name, TurnId, hash_of};

/// How many turns without a successor are kept for one clue. A clue that so many share identifies
/// none of them anyway.
const MOST_WAITING: usize = 32;

/// Every number is a hash: of a whole history, a reply, a system prompt or a message.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Clue {
    /// A history with, where they are given, the reply that it got and its system prompt.
    History {
        messages: u64,
        reply: Option<u64>,
        system: Option<u64>,
    },
    /// The rest are for histories that were cut, doubled or reordered.
    LastTwo(u64, u64),
    LastAndReply(u64, u64),
    Reply(u64),
}

impl Clue {
    /// The clues of one history, the most exact first and the history alone last.
    pub fn of_history(
        messages: u64,
        reply: Option<u64>,
        system: u64,
    ) -> impl Iterator<Item = Clue> {
        let replies = reply.map(Some).into_iter().chain([None]);
        replies.flat_map(move |reply| {
            [Some(system), None].map(|system| Clue::History {
                messages,
                reply,
                system,
            })
        })
    }
}

/// What is kept of each turn.
pub struct Remembered {
    /// A hash of its messages, if it has any and can be found by them.
    pub history: Option<u64>,
    pub system: u64,
    pub reply: Option<u64>,
    pub failed: bool,
    pub has_successor: bool,
}

/// Each user has clues of their own.
pub type User<'a> = Option<&'a Name>;

/// Most histories are sent once. Such a turn is filed under its history alone, and under its more
/// exact clues only when a second turn sends the same.
#[derive(Default)]
pub struct Clues {
    /// One for each turn so far.
    pub turns: Vec<Remembered>,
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

/// The turns that left a clue.
#[derive(Clone, Copy)]
pub struct Leavers<'a> {
    pub latest: TurnId,
    /// Those before it that may still wait. `None` if there never was one.
    earlier: Option<&'a [TurnId]>,
}

impl Leavers<'_> {
    pub fn newest_first(self) -> impl Iterator<Item = TurnId> {
        let earlier = self.earlier.into_iter().flatten().rev();
        [self.latest].into_iter().chain(earlier.copied())
    }

    pub fn is_one(self) -> bool {
        self.earlier.is_none()
    }
}

impl Clues {
    /// Files a turn, which must be in [`Clues::turns`], under the history that it sent.
    pub fn leave_history(&mut self, messages: u64, user: User, turn: TurnId) {
        let Some(before) = self.filed(alone(messages), user) else {
            return self.leave(alone(messages), user, turn);
        };
        if before.is_one() {
            let first = before.latest;
            for clue in self
                .of_turn(first, messages)
                .filter(|it| *it != alone(messages))
            {
                self.leave(clue, user, first);
            }
        }
        for clue in self.of_turn(turn, messages) {
            self.leave(clue, user, turn);
        }
    }

    pub fn leave(&mut self, clue: Clue, user: User, turn: TurnId) {
        let key = hash_of((clue, user));
        let Some(before) = self.latest.insert(packed(key), turn) else {
            return;
        };
        let earlier = self.earlier.entry(key).or_default();
        earlier.push(before);
        earlier.retain(|turn| !self.turns[turn.index()].has_successor);
        if earlier.len() > MOST_WAITING {
            earlier.remove(0);
        }
    }

    /// `None` if no turn left the clue.
    pub fn leavers(&self, clue: Clue, user: User) -> Option<Leavers<'_>> {
        if let Clue::History { messages, .. } = clue {
            let all = self.filed(alone(messages), user)?;
            if all.is_one() {
                let mut own = self.of_turn(all.latest, messages);
                return own.any(|own| own == clue).then_some(all);
            }
        }
        self.filed(clue, user)
    }

    fn filed(&self, clue: Clue, user: User) -> Option<Leavers<'_>> {
        let key = hash_of((clue, user));
        Some(Leavers {
            latest: *self.latest.get(&packed(key))?,
            earlier: self.earlier.get(&key).map(Vec::as_slice),
        })
    }

    fn of_turn(&self, id: TurnId, messages: u64) -> impl Iterator<Item = Clue> + use<> {
        let turn = &self.turns[id.index()];
        Clue::of_history(messages, turn.reply, turn.system)
    }
}

fn alone(messages: u64) -> Clue {
    Clue::History {
        messages,
        reply: None,
        system: None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_history_is_found_by_each_of_its_clues(turns in vec((0..4u64, option::of(0..2u64), 0..2u64), 1..12)) {
            let mut clues = Clues::default();
            let mut left: Vec<(Clue, TurnId)> = Vec::new();
            for (index, &(messages, reply, system)) in turns.iter().enumerate() {
                let id = TurnId::at(index);
                clues.turns.push(Remembered { history: None, system, reply, failed: false, has_successor: false });
                clues.leave_history(messages, None, id);
                left.extend(Clue::of_history(messages, reply, system).map(|clue| (clue, id)));
            }
            for (messages, reply, system) in turns {
                for clue in Clue::of_history(messages, Some(reply.unwrap_or(1)), 1 - system) {
                    let same = left.iter().rev().filter(|(own, _)| *own == clue);
                    let expected: Vec<_> = same.map(|(_, id)| *id).collect();
                    let leavers = clues.leavers(clue, None);
                    prop_assert_eq!(leavers.is_some_and(Leavers::is_one), expected.len() == 1);
                    let found: Vec<_> = leavers.into_iter().flat_map(Leavers::newest_first).collect();
                    prop_assert_eq!(found, expected);
                }
            }
        }
    }
}
