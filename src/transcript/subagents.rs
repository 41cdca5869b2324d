//! The subagents that a turn started, as entries of its transcript.

use std::collections::BTreeMap;

use super::{Entry, EntryKind, asked_of, first_words};
use crate::analysis::{Thread, Threads, calls, said};
use crate::model::{Trace, Turn};
use crate::text::counted;

/// A turn's entries, with one for each of its subagents under the call that started it.
pub fn with_subagents(
    mut entries: Vec<Entry>,
    turn: &Turn,
    trace: &Trace,
    threads: &Threads,
) -> Vec<Entry> {
    for place in threads.started_in(turn.id).iter().rev() {
        let thread = &threads.list[*place];
        let turns = thread.turns.iter().filter_map(|id| trace.get(*id));
        let turns: Vec<&Turn> = turns.map(|turn| &**turn).collect();
        let Some(call) = turns.first().and_then(|first| first.started_by()) else {
            continue;
        };
        let is_the_call = |entry: &Entry| entry.section.as_ref().is_some_and(|it| call.is(it));
        let at = entries.iter().rposition(is_the_call);
        entries.insert(at.map_or(entries.len(), |at| at + 1), entry(thread, &turns));
    }
    entries
}

/// There is at least one turn.
fn entry(thread: &Thread, turns: &[&Turn]) -> Entry {
    let (first, last) = (turns[0], turns[turns.len() - 1]);
    let mut lines = Vec::new();
    lines.extend(asked_of(first).map(|brief| format!("brief: {}", first_words(brief.block()))));
    let mut tools: BTreeMap<&str, usize> = BTreeMap::new();
    for (tool, _) in turns.iter().flat_map(|turn| calls(turn)) {
        *tools.entry(tool).or_default() += 1;
    }
    if !tools.is_empty() {
        let tools = tools.iter().map(|(tool, count)| format!("{tool} ×{count}"));
        lines.push(format!("called: {}", Vec::from_iter(tools).join(", ")));
    }
    lines.push(match &last.error {
        Some(error) => format!("failed: {error}"),
        None if last.reply.is_none() || calls(last).next().is_some() => {
            "the log has no last answer".to_owned()
        }
        None => format!("returned: {}", said(last).trim()),
    });
    let name = first
        .bot
        .as_ref()
        .map_or_else(|| thread.id.to_string(), ToString::to_string);
    let title = format!("subagent {name}, {}", counted(turns.len(), "turn"));
    Entry {
        text: lines.join("\n").into(),
        tokens: thread.tokens,
        leads_to: Some(first.id),
        ..Entry::event(EntryKind::Subagent, title)
    }
}
