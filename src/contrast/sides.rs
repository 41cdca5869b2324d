//! The conversations that are compared, and which of their calls count.

use std::sync::Arc;

use crate::Result;
use crate::analysis::by_conversation;
use crate::cancel::Cancel;
use crate::filter::{Filter, Remarks};
use crate::model::{Trace, Turn, TurnId};
use crate::results::Rate;

/// A conversation's place in [`Sides::conversations`].
pub type Member = u32;

pub struct Sides<'a> {
    /// The selected ones, and then the others. A selected one ends at its last selected turn, since
    /// what came later cannot have caused anything.
    pub conversations: Vec<Vec<&'a Arc<Turn>>>,
    pub selected: usize,
    /// How many were left out because their replies are no evidence.
    pub stale: usize,
    /// For each turn of the trace, the conversation in which it counts.
    members: Vec<Option<Member>>,
}

impl<'a> Sides<'a> {
    pub fn of(
        trace: &'a Trace,
        remarks: Remarks,
        filter: &Filter,
        among: &Filter,
        cancel: &Cancel,
    ) -> Result<Sides<'a>> {
        let selected = filter.select(trace, remarks, cancel)?;
        let admitted = among.select(trace, remarks, cancel)?;
        let is_in = |ids: &[TurnId], turn: &Turn| ids.binary_search(&turn.id).is_ok();
        let judges_replies = filter.describes_reply() || filter.needs_verdicts();
        let (mut conversations, mut others, mut stale) = (Vec::new(), Vec::new(), 0);
        for mut turns in by_conversation(&trace.turns) {
            if !turns.iter().any(|turn| is_in(&admitted, turn)) {
                continue;
            }
            if judges_replies && turns.iter().any(|turn| turn.is_stale()) {
                stale += 1;
            } else if let Some(last) = turns.iter().rposition(|turn| is_in(&selected, turn)) {
                turns.truncate(last + 1);
                conversations.push(turns);
            } else {
                others.push(turns);
            }
        }
        let selected = conversations.len();
        conversations.extend(others);
        let mut members = vec![None; trace.turns.last().map_or(0, |last| last.id.number())];
        for (member, turns) in (0..).zip(&conversations) {
            for turn in turns {
                members[turn.id.index()] = Some(member);
            }
        }
        Ok(Sides {
            conversations,
            selected,
            stale,
            members,
        })
    }

    pub fn others(&self) -> usize {
        self.conversations.len() - self.selected
    }

    /// The turns that count, ascending.
    pub fn turns(&self) -> Vec<TurnId> {
        let indexes = (0..self.members.len()).filter(|index| self.members[*index].is_some());
        indexes.map(TurnId::at).collect()
    }

    /// The conversations in which these turns count, ascending.
    pub fn members_with(&self, turns: &[TurnId]) -> Vec<Member> {
        let member = |turn: &TurnId| *self.members.get(turn.index())?;
        let mut members: Vec<_> = turns.iter().filter_map(member).collect();
        members.sort_unstable();
        members.dedup();
        members
    }

    /// How many of the selected conversations, and of the others, are among these ascending ones.
    pub fn rates(&self, members: &[Member]) -> [Rate; 2] {
        let hits = members.partition_point(|member| (*member as usize) < self.selected);
        self.split(members.len(), hits)
    }

    /// The same for `count` conversations, of which `hits` are selected.
    pub fn split(&self, count: usize, hits: usize) -> [Rate; 2] {
        [(hits, self.selected), (count - hits, self.others())].map(|(hits, of)| Rate { hits, of })
    }
}
