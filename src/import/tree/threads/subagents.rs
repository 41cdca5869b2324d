//! The subagents that a log files under their parent's conversation or trace. Each gets its own.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::callers::is_opening;
use super::{Arrival, goes_on_from};
use crate::model::{Name, ThreadId, Turn, TurnId};

/// This many of a conversation's newest subagents are told apart.
const MOST_AT_ONCE: usize = 64;

#[derive(Default)]
pub struct Subagents {
    /// By the conversation that they were filed under, the last turn of each, newest last.
    last_turns: FxHashMap<ThreadId, Vec<TurnId>>,
    /// How many have each name.
    names: FxHashMap<String, usize>,
}

impl Subagents {
    /// Such as `s-17/researcher`, and `s-17/researcher-2` for the next.
    pub fn name(&mut self, parent: &str, agent: &str) -> Name {
        let name = format!("{parent}/{agent}");
        let uses = self.names.entry(name.clone()).or_default();
        *uses += 1;
        match *uses {
            1 => name.into(),
            number => format!("{name}-{number}").into(),
        }
    }

    /// Notes a subagent's newest turn, in the place of the one before it.
    pub fn remember(&mut self, filed: ThreadId, turn: TurnId, before: Option<TurnId>) {
        let last_turns = self.last_turns.entry(filed).or_default();
        last_turns.retain(|last| Some(*last) != before);
        if last_turns.len() == MOST_AT_ONCE {
            last_turns.remove(0);
        }
        last_turns.push(turn);
    }

    /// The subagent's turn that a call goes on from, or tries again.
    pub fn predecessor(
        &self,
        filed: &ThreadId,
        arrival: &Arrival,
        turns: &[Arc<Turn>],
    ) -> Option<TurnId> {
        let last_turns = self.last_turns.get(filed)?.iter().rev();
        let mut in_trace = last_turns
            .map(|last| &turns[last.index()])
            .filter(|last| last.exchange.ids.trace == arrival.ids.trace);
        let continued = in_trace
            .clone()
            .find(|last| goes_on_from(arrival.prompt, last));
        let reworked = || {
            in_trace.find(|last| {
                (last.error.is_some() || !is_opening(arrival.prompt)) && opens_alike(arrival, last)
            })
        };
        Some(continued.or_else(reworked)?.id)
    }
}

fn opens_alike(arrival: &Arrival, last: &Turn) -> bool {
    let [own, other] = [arrival.prompt, &last.prompt].map(|prompt| {
        let opening = prompt.system.iter().chain(prompt.messages.first());
        opening.map(|message| message.content)
    });
    own.eq(other)
}
