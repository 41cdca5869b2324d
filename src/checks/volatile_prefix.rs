//! Something early in the prompt that changes so often that the cache is of no use.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::finding::quote;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::{CacheBreak, Uncached, cached_from};
use crate::display;
use crate::model::{Area, SectionId, Trace, Turn, TurnId, hash_of};
use crate::text::thousands;

pub const CHECK: Check = Check {
    name: "volatile-prefix",
    fires: "something early changes on most turns, so the cacheable prefix breaks",
    rationale: "\
Providers reuse a prompt only up to the first byte that differs, reading tools, then the system prompt, then
messages. A clock or a shuffled tool list therefore makes everything behind it full price on every call. Each
turn is compared with its predecessor or, if it has none, with the last call that had the same kind of system
prompt. A change is only reported if text behind it stayed the same, and so could have been reused: not in a
prompt under the model's minimum, after the cache has expired, or behind the last cache marker. A setting that
the provider writes into the prompt, such as `tool_choice`, counts as a change.",
    example: "\
turn 1  system  It is 09:30:01. You are Ops. [3,000 tokens of rules]
turn 2  system  It is 09:30:07. You are Ops. [3,000 tokens of rules]
turn 3  system  It is 09:30:12. You are Ops. [3,000 tokens of rules]",
    observer: || Box::new(VolatilePrefix::default()),
};

/// Fewer tokens than this behind a break are not worth moving anything for.
const LEAST_LOST: i64 = 50;
/// This much of a system prompt's start or end tells one agent from another.
const SAMPLE: usize = 48;

/// An agent is the calls with one kind of system prompt. Its id is that of its first turn.
type AgentId = TurnId;

#[derive(Default)]
struct VolatilePrefix {
    /// For each turn so far.
    agent_of: Vec<AgentId>,
    /// The latest turn with each of the [`traits`].
    latest: FxHashMap<u64, TurnId>,
    agents: FxHashMap<AgentId, Agent>,
    /// The agents that have broken the prefix more than once.
    suspects: BTreeSet<AgentId>,
}

/// The calls of one agent, compared in pairs.
#[derive(Default)]
struct Agent {
    pairs: usize,
    breaks: BTreeMap<SectionId, Breaks>,
}

/// The turns whose prefix broke in one section.
struct Breaks {
    /// What the first of them was compared with.
    compared_with: TurnId,
    turns: Vec<TurnId>,
}

impl Observer for VolatilePrefix {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        let turn = step.turn;
        let traits = traits(turn);
        let alike = traits.iter().find_map(|key| self.latest.get(key).copied());
        let before = turn
            .predecessor
            .or(alike)
            .and_then(|id| step.subject.trace.get(id));
        self.latest.extend(traits.map(|key| (key, turn.id)));
        let id = before.map_or(turn.id, |before| self.agent_of[before.id.index()]);
        self.agent_of.push(id);
        let Some(before) = before.filter(|before| !turn.has_other_model(before)) else {
            return;
        };

        let agent = self.agents.entry(id).or_default();
        agent.pairs += 1;
        let Some(broken) = CacheBreak::between(before, turn) else {
            return;
        };
        // Unrelated calls are expected to differ in their messages.
        let is_expected = turn.predecessor.is_none() && !broken.section.role.instructs();
        // A missing marker is easy to add, so that break still counts. A prompt that is too short,
        // or whose cache has expired, would gain nothing.
        let is_moot = broken.is_behind_markers(turn)
            || Uncached::between(before, turn).is_some_and(|why| why != Uncached::NoMarker);
        if is_expected || is_moot || lost(&broken, before, turn) < LEAST_LOST {
            return;
        }
        let section = if broken.section.is_tool_definition() {
            Area::Tools.as_str().into()
        } else {
            broken.section.id.clone()
        };
        let breaks = agent.breaks.entry(section).or_insert(Breaks {
            compared_with: before.id,
            turns: Vec::new(),
        });
        breaks.turns.push(turn.id);
        if breaks.turns.len() > 1 {
            self.suspects.insert(id);
        }
    }

    fn conclude(&self, trace: &Trace, report: &mut CheckReport) {
        for Agent { pairs, breaks } in self.suspects.iter().map(|id| &self.agents[id]) {
            for (section, breaks) in breaks {
                let turns = &breaks.turns;
                let count = turns.len();
                let is_usual = (count > 2 && 2 * count > *pairs) || (count == 2 && *pairs == 2);
                if !is_usual {
                    continue;
                }
                report.add_all(turns, section, || {
                    let often = format!(
                        "on {} of {} turns",
                        thousands(count as i64),
                        thousands(*pairs as i64)
                    );
                    let [before, turn] =
                        [breaks.compared_with, turns[0]].map(|id| &trace.turns[id.index()]);
                    let broken = CacheBreak::between(before, turn);
                    broken
                        .map(|broken| describe(&broken, before, turn, &often))
                        .unwrap_or_default()
                });
            }
        }
    }
}

/// Keys for the start and the end of the system prompt. If one end holds a clock, the other still
/// identifies the agent.
fn traits(turn: &Turn) -> [u64; 2] {
    let parts = turn.prompt.system.iter().flat_map(|message| &message.parts);
    let pieces = parts.flat_map(|part| part.text.pieces());
    let bytes = pieces.flat_map(|piece| piece.bytes());
    let samples = [sample(bytes.clone()), sample(bytes.rev())];
    let tools = turn
        .prompt
        .tools()
        .fold(0, |sum: u64, tool| sum.wrapping_add(hash_of(&tool.name)));
    samples.map(|sample| hash_of((&turn.model, &turn.bot, tools, sample)))
}

/// A hash of the first bytes that are not digits.
fn sample(bytes: impl Iterator<Item = u8>) -> u64 {
    let mut hasher = FxHasher::default();
    let stable = bytes.filter(|byte| !byte.is_ascii_digit());
    stable.take(SAMPLE).for_each(|byte| hasher.write_u8(byte));
    hasher.finish()
}

/// The tokens behind the break that the earlier turn also had.
fn lost(broken: &CacheBreak, before: &Turn, turn: &Turn) -> i64 {
    let section = &broken.section;
    let texts: FxHashSet<u64> = before
        .sent_leaves()
        .map(|leaf| leaf.text.fingerprint())
        .collect();
    let behind = cached_from(turn, section).skip(1);
    let kept = behind.filter(|leaf| texts.contains(&leaf.text.fingerprint()));
    let own_tail =
        (section.text.len() - broken.range.end) as f64 / section.text.len().max(1) as f64;
    kept.map(|leaf| leaf.tokens()).sum::<i64>() + (own_tail * section.tokens() as f64) as i64
}

fn describe(broken: &CacheBreak, before: &Turn, turn: &Turn, often: &str) -> Finding {
    let section = &broken.section;
    let mut cost = format!(
        "so what follows cannot be read from the cache ({} tokens in turn {})",
        display::tokens(turn, broken.tokens_after),
        turn.id
    );
    if Uncached::between(before, turn) == Some(Uncached::NoMarker) {
        cost += ", even once the request has a cache marker";
    }
    if let Some(setting) = broken.setting {
        return Finding::about(
            section,
            format!("{setting} changes {often}, {cost}; keep it the same"),
        );
    }
    if section.is_tool_definition() {
        let [old, new] = [before, turn].map(|turn| {
            turn.prompt
                .tools()
                .map(|tool| &tool.name)
                .collect::<FxHashSet<_>>()
        });
        let what = if old != new {
            "the list of tools"
        } else if section.tool() == broken.replaced.tool() {
            "a tool's definition"
        } else {
            "the order of the tools"
        };
        return Finding::about(
            section,
            format!("{what} changes {often}, {cost}; send the same tools in the same order"),
        );
    }
    let what = broken
        .variable
        .as_ref()
        .map_or(section.id.to_string(), |name| {
            format!("the variable {name} in {}", section.id)
        });
    let now = if broken.range.is_empty() {
        String::new()
    } else {
        format!(" (here {})", quote(&section.text, broken.range.clone()))
    };
    let message = format!(
        "{what} changes {often}{now}, {cost}; move what changes to the end of the last message"
    );
    Finding::at(section, broken.range.clone(), message)
}
