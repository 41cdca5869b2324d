//! What filled the context: calls and their results by tool, and by the file that they are about.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::analysis::files::{file_of_call, file_put_in};
use crate::memo::OrderedMap;
use crate::model::{Name, Section, SectionId, Turn, TurnId, hash_of};

/// All that one tool, or one file, put into the history.
#[derive(Debug, Clone, Serialize)]
pub struct Filler {
    pub name: Name,
    /// Summed over the turns that sent it.
    pub tokens: i64,
    /// With each call and result counted once.
    pub added: i64,
    /// How many times the tool was called, or the file was read, written or put in.
    pub times: usize,
    pub largest: Largest,
}

/// Where the largest of a filler's sections is first sent.
#[derive(Debug, Clone, Serialize)]
pub struct Largest {
    pub turn: TurnId,
    pub section: SectionId,
    pub tokens: i64,
}

#[derive(Default)]
pub struct Filling {
    tools: OrderedMap<Name, Filler>,
    files: OrderedMap<Name, Filler>,
    /// Hashes of what has been counted as added. A leaf is made anew when its cache marker moves.
    added: FxHashSet<u64>,
}

impl Filling {
    /// Takes a sent leaf, with the number of `turns` that it counts for.
    pub fn add(&mut self, leaf: &Section, turn: &Turn, turns: usize) {
        let Some(part) = &leaf.part else { return };
        if part.call.is_none() && part.injected.is_none() {
            return;
        }
        let call = leaf.answers.as_ref().or(part.is_call().then_some(part));
        let file = call.and_then(|call| file_of_call(&call.text.peek()));
        let file = file.or_else(|| file_put_in(leaf));
        let is_new = self
            .added
            .insert(hash_of((&turn.thread, leaf.call_id(), &leaf.text)));
        // A result belongs to its call, and a file that is put in may be cut into many leaves.
        let is_another_time =
            leaf.answers.is_none() && leaf.block().starts_with(leaf.text.as_str());
        let names = [
            (&mut self.tools, leaf.tool().cloned()),
            (&mut self.files, file),
        ];
        for (fillers, name) in names {
            let Some(name) = name else { continue };
            let entry = fillers.entry(name);
            let filler = entry.or_insert_with_key(|name| Filler::new(name, leaf, turn));
            filler.tokens += leaf.tokens() * turns as i64;
            if is_new {
                filler.grow(leaf, turn, is_another_time);
            }
        }
    }

    /// The tools and the files, each with the dearest first.
    pub fn finish(self) -> [Vec<Filler>; 2] {
        [self.tools, self.files].map(|fillers| {
            let mut fillers = Vec::from_iter(fillers.into_values());
            fillers.sort_by_key(|filler| Reverse(filler.tokens));
            fillers
        })
    }
}

impl Filler {
    fn new(name: &Name, leaf: &Section, turn: &Turn) -> Filler {
        Filler {
            name: name.clone(),
            tokens: 0,
            added: 0,
            times: 0,
            largest: Largest::of(leaf, turn),
        }
    }

    fn grow(&mut self, leaf: &Section, turn: &Turn, is_another_time: bool) {
        self.added += leaf.tokens();
        self.times = (self.times + usize::from(is_another_time)).max(1);
        if leaf.tokens() > self.largest.tokens {
            self.largest = Largest::of(leaf, turn);
        }
    }
}

impl Largest {
    fn of(leaf: &Section, turn: &Turn) -> Largest {
        Largest {
            turn: turn.id,
            section: leaf.id.clone(),
            tokens: leaf.tokens(),
        }
    }
}
