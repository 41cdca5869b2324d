//! What the model did in some turns, counted by conversation.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::calls;
use crate::memo::OrderedMap;
use crate::model::{ThreadId, Trace, Turn, TurnId};
use crate::text::percent;

pub struct Conduct<'a> {
    /// In the order in which they first come.
    pub conversations: Vec<&'a ThreadId>,
    /// For each tool, in how many of them it was called.
    pub calls: BTreeMap<&'a str, usize>,
    /// How many of the turns failed.
    pub errors: usize,
}

/// The conversations that these turns are in, in the order in which they first come.
pub fn conversations<'a>(trace: &'a Trace, turns: &[TurnId]) -> Vec<&'a ThreadId> {
    let mut seen = FxHashSet::default();
    let threads = turns.iter().filter_map(|id| Some(&trace.get(*id)?.thread));
    threads.filter(|thread| seen.insert(*thread)).collect()
}

/// The turns of each conversation, in the order in which those first come.
pub fn by_conversation<'a>(
    turns: impl IntoIterator<Item = &'a Arc<Turn>>,
) -> Vec<Vec<&'a Arc<Turn>>> {
    let mut groups: OrderedMap<_, Vec<_>> = OrderedMap::default();
    for turn in turns {
        groups.entry(&turn.thread).or_default().push(turn);
    }
    groups.into_values().collect()
}

impl<'a> Conduct<'a> {
    pub fn of(trace: &'a Trace, turns: &[TurnId]) -> Conduct<'a> {
        let mut conduct = Conduct {
            conversations: conversations(trace, turns),
            calls: BTreeMap::new(),
            errors: 0,
        };
        let mut seen = FxHashSet::default();
        for turn in turns.iter().filter_map(|id| trace.get(*id)) {
            conduct.errors += usize::from(turn.error.is_some());
            for (tool, _) in calls(turn) {
                if seen.insert((&turn.thread, tool)) {
                    *conduct.calls.entry(tool).or_default() += 1;
                }
            }
        }
        conduct
    }

    /// Such as "escalate never, refund 100%", for the tools that `whole` calls most. `whole` is
    /// what these turns are part of. A tool that all its conversations call tells nothing apart.
    pub fn beside(&self, whole: &Conduct) -> String {
        const MOST_TOOLS: usize = 4;
        let mut tools: Vec<_> = whole.calls.iter().collect();
        tools.retain(|(_, count)| **count < whole.conversations.len());
        tools.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let share = |(tool, _): (&&str, &usize)| match self.calls.get(*tool) {
            Some(count) => {
                let share = percent(*count as i64, self.conversations.len() as i64);
                format!("{tool} {share}")
            }
            None => format!("{tool} never"),
        };
        let mut pieces: Vec<_> = tools.into_iter().take(MOST_TOOLS).map(share).collect();
        if self.errors > 0 {
            pieces.push(format!("{} failed", self.errors));
        }
        pieces.join(", ")
    }
}

/// Such as "conv-1, conv-7 and 12 more".
pub fn conversations_named(conversations: &[&ThreadId]) -> String {
    const MOST_NAMED: usize = 3;
    let named = conversations.iter().take(MOST_NAMED);
    let named = named
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    match conversations.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
