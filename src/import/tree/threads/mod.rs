//! Puts each turn into a conversation, after its predecessor.
//!
//! Recorded ids come first, then the trace of spans, then shared history. When in doubt, the turn
//! starts a new conversation, which does less harm than showing it in another person's.
//! A subagent has a conversation of its own, under whichever ids it was filed.

mod callers;
mod clues;
mod history;
mod subagents;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::import::call::{Caller, id_of};
use crate::model::{
    Delegation, Json, Message, Name, Prompt, RecordedIds, ThreadId, Time, Turn, TurnId, hash_of,
};
use crate::provider;
use callers::Callers;
use history::Histories;
use subagents::Subagents;

/// Helpers interleave their calls with a conversation's. This many are told apart.
const MOST_BRANCHES: usize = 8;

/// What is known of a call before it is linked.
pub struct Arrival<'a> {
    pub thread: Option<Name>,
    pub ids: &'a RecordedIds,
    pub caller: &'a Caller,
    pub bot: Option<&'a Name>,
    pub time: Option<&'a Time>,
    /// Fields of the request, among them any that name earlier calls.
    pub links: Option<&'a Json>,
    pub prompt: &'a Prompt,
    /// `None` if the log has no reply, or the call failed.
    pub reply: Option<&'a Message>,
    pub failed: bool,
}

pub struct Link {
    pub thread: ThreadId,
    pub predecessor: Option<TurnId>,
}

#[derive(Default)]
pub struct Threads {
    histories: Histories,
    /// For each conversation with a recorded id or trace, the last turn of each branch, newest last.
    branches: FxHashMap<ThreadId, Vec<TurnId>>,
    /// The conversation of each trace of spans, by the trace and its user.
    traces: FxHashMap<u64, ThreadId>,
    /// The turn that each id of a response, or of a conversation that the provider keeps, leads to.
    kept_by_provider: FxHashMap<u64, TurnId>,
    inferred: u32,
    callers: Callers,
    subagents: Subagents,
    delegations: FxHashMap<ThreadId, Arc<Delegation>>,
}

impl Threads {
    /// Links the turn that comes after `turns`.
    pub fn link(&mut self, arrival: &Arrival, turns: &[Arc<Turn>]) -> Link {
        let id = TurnId::at(turns.len());
        let trace = arrival
            .ids
            .trace
            .as_ref()
            .map(|trace| hash_of((trace, &arrival.ids.user)));
        let named = arrival.thread.clone().map(ThreadId::Recorded);
        let known = named.or_else(|| self.traces.get(&trace?).cloned());
        let continued = self.continued_by_id(arrival, id);

        let in_subagent =
            (known.as_ref()).and_then(|filed| self.subagents.predecessor(filed, arrival, turns));
        let mut link = match (in_subagent, known.clone()) {
            (Some(before), _) => Link {
                thread: turns[before.index()].thread.clone(),
                predecessor: Some(before),
            },
            (None, Some(thread)) => {
                let continued = continued.filter(|before| turns[before.index()].thread == thread);
                let predecessor =
                    continued.or_else(|| self.branch_of(&thread, arrival.prompt, turns));
                Link {
                    thread,
                    predecessor,
                }
            }
            (None, None) => {
                let predecessor = continued.or_else(|| self.histories.predecessor(arrival, turns));
                let thread = match predecessor {
                    Some(before) => turns[before.index()].thread.clone(),
                    None => self.start_thread(),
                };
                Link {
                    thread,
                    predecessor,
                }
            }
        };
        let filed = known.clone().unwrap_or_else(|| link.thread.clone());
        if in_subagent.is_none() && (known.is_some() || link.predecessor.is_none()) {
            self.notice_subagent(&mut link, arrival, turns);
        }
        let before = link.predecessor.map(|id| &*turns[id.index()]);
        self.histories.remember(arrival, before);
        self.callers.remember(arrival, link.predecessor, turns);
        if let Some(trace) = trace {
            self.traces.insert(trace, filed.clone());
        }
        if link.thread != filed {
            self.subagents.remember(filed, id, link.predecessor);
        } else if trace.is_some() || link.thread.is_recorded() {
            self.add_to_branches(&link, id, arrival.prompt, turns);
        }
        link
    }

    /// Set if the conversation is a subagent's.
    pub fn delegation(&self, thread: &ThreadId) -> Option<Arc<Delegation>> {
        self.delegations.get(thread).cloned()
    }

    /// If the call is a subagent's first, notes that, and takes it out of its parent's conversation.
    fn notice_subagent(&mut self, link: &mut Link, arrival: &Arrival, turns: &[Arc<Turn>]) {
        if arrival.caller.is_agent() && self.delegations.contains_key(&link.thread) {
            return;
        }
        let Some(delegation) = self.callers.delegation(arrival, turns) else {
            return;
        };
        if link.predecessor.take().is_some() {
            let tool = delegation.call.as_ref().map(|call| &call.tool);
            let agent = arrival.bot.or(tool).map_or("agent", |name| &**name);
            link.thread = match &link.thread {
                ThreadId::Recorded(parent) => {
                    ThreadId::Recorded(self.subagents.name(parent, agent))
                }
                ThreadId::Inferred(_) => self.start_thread(),
            };
        }
        self.delegations
            .insert(link.thread.clone(), Arc::new(delegation));
    }

    fn start_thread(&mut self) -> ThreadId {
        self.inferred += 1;
        ThreadId::Inferred(self.inferred)
    }

    /// The turn that the request names as the one before it.
    fn continued_by_id(&mut self, arrival: &Arrival, id: TurnId) -> Option<TurnId> {
        let kept = provider::continuation_in(arrival.links?).unwrap_or_default();
        let named = kept.previous.and_then(|name| id_of(&name.as_str().into()));
        let continued = named
            .and_then(|name| self.kept_by_provider.get(&hash_of(name)))
            .copied();
        for name in arrival.ids.response.iter().chain(&kept.names) {
            self.kept_by_provider.insert(hash_of(name), id);
        }
        continued
    }

    /// The newest branch whose history the prompt goes on from, or else the conversation's last turn.
    fn branch_of(&self, thread: &ThreadId, prompt: &Prompt, turns: &[Arc<Turn>]) -> Option<TurnId> {
        let branches = self.branches.get(thread)?;
        let continued = branches
            .iter()
            .rfind(|last| goes_on_from(prompt, &turns[last.index()]));
        continued.or(branches.last()).copied()
    }

    fn add_to_branches(&mut self, link: &Link, id: TurnId, prompt: &Prompt, turns: &[Arc<Turn>]) {
        let branches = self.branches.entry(link.thread.clone()).or_default();
        if let Some(before) = link.predecessor
            && goes_on_from(prompt, &turns[before.index()])
        {
            branches.retain(|last| *last != before);
        }
        if branches.len() == MOST_BRANCHES {
            branches.remove(0);
        }
        branches.push(id);
    }
}

fn goes_on_from(prompt: &Prompt, before: &Turn) -> bool {
    let old = &before.prompt.messages;
    !old.is_empty()
        && prompt.messages.len() > old.len()
        && prompt
            .messages
            .starts_with(old, |a, b| a.content == b.content)
}
