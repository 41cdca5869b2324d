//! What filled the context: calls and their results by tool, and by the file that they are about.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::analysis::files::{file_of_call, file_put_in};
use crate::memo::OrderedMap;
use crate::model::{Name, Section, SectionId, ThreadId, Turn, TurnId, hash_of};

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
pub struct Filling<'a> {
    tools: OrderedMap<Name, Filler>,
    files: OrderedMap<Name, Filler>,
    /// The file of each call, for its result.
    files_of_calls: FxHashMap<(&'a ThreadId, &'a Name), Option<Name>>,
    /// The latest calls that have no id and no result yet. Results come in their order.
    unanswered: Vec<&'a Arc<Section>>,
    /// The latest result that has no id, and its call.
    answered: Option<(&'a Arc<Section>, Option<&'a Arc<Section>>)>,
    /// The tools that each conversation has called, for results that have no id.
    called: FxHashSet<(&'a ThreadId, Option<&'a Name>)>,
    /// Hashes of what has been counted as added. A leaf is made anew when its cache marker moves.
    added: FxHashSet<u64>,
}

impl<'a> Filling<'a> {
    /// Takes a turn's sent leaves in their order, each with the number of `turns` that it counts for.
    pub fn add(&mut self, leaf: &'a Arc<Section>, turn: &'a Turn, turns: usize) {
        let Some(part) = &leaf.part else { return };
        if part.call.is_none() && part.injected.is_none() {
            return;
        }
        let call_without_id = self.call_by_order(leaf);
        let call = leaf.call_id().map(|id| (&turn.thread, id));
        let file = if leaf.is_tool_call() {
            let file = file_of_call(leaf);
            self.files_of_calls
                .extend(call.map(|call| (call, file.clone())));
            file
        } else {
            let of_call = call.and_then(|call| self.files_of_calls.get(&call)?.clone());
            of_call
                .or_else(|| file_of_call(call_without_id?))
                .or_else(|| file_put_in(leaf))
        };
        let is_new = self
            .added
            .insert(hash_of((&turn.thread, leaf.call_id(), &leaf.text)));
        // A result belongs to its call, and a file that is put in may be cut into many leaves.
        let tool = (&turn.thread, leaf.tool.as_ref());
        if leaf.is_tool_call() {
            self.called.insert(tool);
        }
        let has_call = leaf.is_tool_result() && (call.is_some() || self.called.contains(&tool));
        let is_another_time = !has_call && leaf.block().starts_with(leaf.text.as_str());
        let names = [
            (&mut self.tools, leaf.tool.clone()),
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

    /// The call that a result answers, where neither has an id.
    fn call_by_order(&mut self, leaf: &'a Arc<Section>) -> Option<&'a Arc<Section>> {
        let place = |leaf: &Section| Some(leaf.part.as_ref()?.call.as_ref()?.position);
        if leaf.call_id().is_some() || place(leaf).is_none() {
            return None;
        }
        if leaf.is_tool_call() {
            let is_later_message = self.unanswered.last().is_some_and(|it| it.raw != leaf.raw);
            if self.answered.take().is_some() || is_later_message {
                self.unanswered.clear();
            }
            self.unanswered.push(leaf);
            return None;
        }
        let call = match self.answered {
            Some((piece, call)) if piece.raw == leaf.raw && place(piece) == place(leaf) => call,
            _ => {
                let first = self.unanswered.iter().position(|it| it.tool == leaf.tool);
                first.map(|at| self.unanswered.remove(at))
            }
        };
        self.answered = Some((leaf, call));
        call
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
