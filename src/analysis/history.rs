//! How a conversation changed over time: one section's history, and the marks of the timeline.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::prompts::is_routine_change;
use crate::analysis::{Change, Compaction, Delta, LeafChange};
use crate::model::{Section, Trace, Turn, TurnId, words};

words!(
    SectionEvent, "event" {
        Entered = "entered",
        Changed = "changed",
        Moved = "moved",
        /// It is gone, or is still listed but was not sent.
        Left = "left",
    }
);

/// A turn in which something happened to a section.
#[derive(Debug, Clone)]
pub struct Milestone {
    pub turn: TurnId,
    pub event: SectionEvent,
    /// What it cost from this turn on.
    pub tokens: i64,
    /// The section as that turn has it, with its status and reason. `None` if it is gone.
    pub section: Option<Arc<Section>>,
}

/// One section through its whole conversation.
#[derive(Debug, Clone, Default)]
pub struct SectionHistory {
    pub steps: Vec<Milestone>,
    /// Every turn of the conversation, with what the section cost in it.
    pub tokens: Vec<(TurnId, i64)>,
}

impl SectionHistory {
    /// The history of the leaf or group `id`, before and after `turn`.
    pub fn of(trace: &Trace, turn: &Turn, id: &str) -> SectionHistory {
        let mut history = SectionHistory::default();
        let mut before: Option<&Arc<Section>> = None;
        for turn in conversation(trace, turn) {
            let listed = turn.find(id);
            let sent = listed.filter(|section| section.is_sent());
            let event = match (before, sent) {
                (None, None) => None,
                (None, Some(_)) => Some(SectionEvent::Entered),
                (Some(_), None) => Some(SectionEvent::Left),
                (Some(old), Some(new)) if new.id.is_in_reply() => {
                    (!says_the_same(old, new)).then_some(SectionEvent::Changed)
                }
                (Some(old), Some(new)) => {
                    Delta::of(trace, turn).and_then(|delta| event_between(old, new, &delta))
                }
            };
            let tokens = sent.map_or(0, |section| section.tokens());
            history.steps.extend(event.map(|event| Milestone {
                turn: turn.id,
                event,
                tokens,
                section: listed.cloned(),
            }));
            history.tokens.push((turn.id, tokens));
            before = sent;
        }
        history
    }
}

/// What became of a section that two calls in a row sent. It goes by their `delta`, as a diff does.
fn event_between(old: &Arc<Section>, new: &Arc<Section>, delta: &Delta) -> Option<SectionEvent> {
    let leaves = || new.leaves().chain(old.leaves());
    let mut changes = delta.changes.iter();
    let own = changes.find(|it| leaves().any(|leaf| leaf.id == it.leaf.id))?;
    Some(if own.change == Change::Moved && new.is_leaf() {
        SectionEvent::Moved
    } else {
        SectionEvent::Changed
    })
}

fn says_the_same(old: &Arc<Section>, new: &Arc<Section>) -> bool {
    let [old, new] = [old, new].map(|section| section.leaves().map(|leaf| &leaf.text));
    old.eq(new)
}

/// The chain of calls through `turn`. Where it forks, the branch that ends last is followed.
fn conversation<'a>(trace: &'a Trace, turn: &'a Turn) -> Vec<&'a Turn> {
    let mut descendants = FxHashSet::from_iter([turn.id]);
    let mut last = turn;
    for later in trace.turns.iter().skip(turn.id.number()) {
        if later
            .predecessor
            .is_some_and(|before| descendants.contains(&before))
        {
            descendants.insert(later.id);
            last = later;
        }
    }
    let mut chain: Vec<_> = std::iter::successors(Some(last), |turn| {
        trace.predecessor(turn).map(|turn| &**turn)
    })
    .collect();
    chain.reverse();
    chain
}

/// What the timeline shows for a turn, compared with its predecessor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks {
    /// Instructions, tools or the model changed, in more than a clock, an id or a counter.
    pub instructions: bool,
    /// History was taken out.
    pub compaction: bool,
}

impl Marks {
    pub fn of(trace: &Trace, turn: &Turn) -> Marks {
        let Some(before) = trace.predecessor(turn) else {
            return Marks::default();
        };
        let delta = Delta::between(before, turn);
        Marks {
            instructions: turn.has_other_model(before) || !is_routine(trace, before, &delta),
            compaction: delta.drops_history()
                && (!turn.lacks_history_of(before)
                    || Compaction::within(&delta, before, turn).is_some()),
        }
    }
}

/// Whether the instructions changed, if at all, only in what an application fills in anew for each call.
fn is_routine(trace: &Trace, before: &Turn, delta: &Delta) -> bool {
    let earlier = trace.predecessor(before).map(|turn| &**turn);
    let mut changes = delta.changes.iter().filter(|it| it.leaf.role.instructs());
    changes.all(|LeafChange { leaf, change, .. }| {
        if *change != Change::Changed || !leaf.is_instruction() {
            return false;
        }
        let [old, older] =
            [Some(before), earlier].map(|turn| Some(turn?.find(&leaf.id)?.text.peek()));
        old.is_some_and(|old| is_routine_change(older.as_deref(), &old, &leaf.text.peek()))
    })
}
