//! Finds the recorded calls that share something with a new one, the rarest things first.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::likeness::words;
use super::outline::{Outline, said};
use crate::model::{Text, hash_of};

const MOST_CANDIDATES: usize = 16;
/// How many free calls each shared thing puts forward.
const MOST_FOR_A_CLUE: usize = 4;
/// A line or a word that more calls have tells none of them apart.
const COMMON: usize = 64;
/// The words of a line are listed for this many of its calls. The later ones have a reply to go by.
const MOST_CALLS_FOR_WORDS: usize = 8;
/// A line that at most this many calls end with is evidence of a pair.
const RARE: usize = 3;
const FEWEST_WORDS_IN_EVIDENCE: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    Request(u64),
    History(u64),
    LastReply(u64),
    Tail(u64),
    /// The first message, at a depth.
    Opening(u64, usize),
    /// The instructions and tools, at a depth.
    Role(u64, usize),
    Depth(usize),
    Line(u64),
    Word(u64),
}

#[derive(Default)]
pub struct Index {
    /// The places of all the calls that have each clue, ascending.
    all: FxHashMap<Clue, Vec<usize>>,
    /// Without those that a search has found taken. Made when a clue is first used.
    left: FxHashMap<Clue, BTreeSet<usize>>,
}

impl Index {
    pub fn add(&mut self, place: usize, call: &Outline) {
        for clue in places_of(call).chain([Clue::Request(call.whole)]) {
            self.all.entry(clue).or_default().push(place);
        }
        for line in lines_of(call) {
            if self.add_if_rare(Clue::Line(line.fingerprint()), place) <= MOST_CALLS_FOR_WORDS {
                for word in words(line) {
                    self.add_if_rare(Clue::Word(word), place);
                }
            }
        }
    }

    /// Returns how many calls have the clue.
    fn add_if_rare(&mut self, clue: Clue, place: usize) -> usize {
        let places = self.all.entry(clue).or_default();
        if places.len() <= COMMON && places.last() != Some(&place) {
            places.push(place);
        }
        places.len()
    }

    pub fn has_request(&self, call: &Outline) -> bool {
        self.all.contains_key(&Clue::Request(call.whole))
    }

    /// The first open call with this very request.
    pub fn identical(&mut self, call: &Outline, is_open: impl Fn(usize) -> bool) -> Option<usize> {
        self.first(Clue::Request(call.whole), 1, &is_open).pop()
    }

    pub fn candidates(&mut self, call: &Outline, is_free: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut in_text = Vec::new();
        for line in lines_of(call) {
            match Clue::Line(line.fingerprint()) {
                known if self.all.contains_key(&known) => in_text.push(known),
                _ => in_text.extend(words(line).map(Clue::Word)),
            }
        }
        in_text.retain(|clue| (1..=COMMON).contains(&self.having(*clue).len()));
        let mut clues: Vec<Clue> = places_of(call).collect();
        clues.sort_by_key(|clue| self.having(*clue).len());
        in_text.sort_by_key(|clue| self.having(*clue).len());

        // Its text and its place each put forward their share, so that neither crowds out the other.
        let mut found = BTreeSet::new();
        for clues in [in_text, clues] {
            let most = found.len() + MOST_CANDIDATES / 2;
            for clue in clues {
                if found.len() >= most {
                    break;
                }
                found.extend(self.first(clue, MOST_FOR_A_CLUE, &is_free));
            }
        }
        found.into_iter().collect()
    }

    /// A few of the calls whose history says the same.
    pub fn with_history_of(&self, call: &Outline) -> impl Iterator<Item = usize> + '_ {
        let places = self.having(Clue::History(said(&call.history)));
        places.iter().copied().take(MOST_CANDIDATES)
    }

    /// The calls with the same instructions and tools, and as many replies behind them. The last
    /// comes first, since it is the likeliest to be free.
    pub fn peers(&self, call: &Outline) -> impl Iterator<Item = usize> + '_ {
        let places = self.having(Clue::Role(call.role, call.depth));
        places.iter().rev().copied()
    }

    /// Whether the new call has the line that marks a recorded one out: the last of the rarest lines
    /// that it ends with. Among pasted documents, that is the user's question.
    pub fn share_the_mark(&self, old: &Outline, new: &Outline) -> bool {
        let [old, mut new] = [old, new].map(|call| call.tail().iter().flat_map(|item| &item.lines));
        let calls = |line: &&Text| self.having(Clue::Line(line.fingerprint())).len();
        let lines = old.rev().filter(|line| calls(line) <= RARE);
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(calls);
        let mark = lines
            .iter()
            .find(|line| words(line).count() >= FEWEST_WORDS_IN_EVIDENCE);
        mark.is_some_and(|mark| new.any(|line| line == *mark))
    }

    fn having(&self, clue: Clue) -> &[usize] {
        self.all.get(&clue).map_or(&[], Vec::as_slice)
    }

    /// The first free calls with a clue. Those that are taken are never looked at again.
    fn first(&mut self, clue: Clue, most: usize, is_free: &impl Fn(usize) -> bool) -> Vec<usize> {
        let Some(all) = self.all.get(&clue) else {
            return Vec::new();
        };
        let left = self.left.entry(clue);
        let left = left.or_insert_with(|| all.iter().copied().collect());
        let mut found = Vec::new();
        while found.len() < most
            && let Some(place) = left.pop_first()
        {
            found.extend(is_free(place).then_some(place));
        }
        left.extend(&found);
        found
    }
}

/// What says where a call stands in its conversation.
fn places_of(call: &Outline) -> impl Iterator<Item = Clue> {
    let always = [
        Clue::History(said(&call.history)),
        Clue::Tail(said(call.tail())),
        Clue::Opening(said(call.opening()), call.depth),
        Clue::Role(call.role, call.depth),
        Clue::Depth(call.depth),
    ];
    let after_reply = call.last_reply.map(|reply| Clue::LastReply(hash_of(reply)));
    after_reply.into_iter().chain(always)
}

fn lines_of(call: &Outline) -> impl Iterator<Item = &Text> {
    let items = call.instructions.iter().chain(call.tail());
    items.flat_map(|item| &item.lines)
}
