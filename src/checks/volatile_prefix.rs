use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::finding::quote;
use super::{Check, Finding, Report, Subject};
use crate::analysis::CacheBreak;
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
prompt. A change is only reported if text behind it stayed the same, and so could have been reused.",
    example: "\
turn 1  system  It is 09:30:01. You are Ops. [3,000 tokens of rules]
turn 2  system  It is 09:30:07. You are Ops. [3,000 tokens of rules]
turn 3  system  It is 09:30:12. You are Ops. [3,000 tokens of rules]",
    in_turns,
    in_files: None,
};

/// Fewer tokens than this behind a break are not worth moving anything for.
const LEAST_LOST: i64 = 50;
/// This much of a system prompt's start or end tells one agent from another.
const SAMPLE: usize = 48;

/// The calls of one agent, compared in pairs.
#[derive(Default)]
struct Agent<'a> {
    pairs: usize,
    /// The pairs that break in each section.
    breaks: FxHashMap<SectionId, Vec<(&'a Turn, &'a Turn)>>,
}

fn in_turns(subject: &Subject, report: &mut Report) {
    let mut volatile = Vec::new();
    for agent in agents(subject.trace).into_values() {
        let is_usual = |count: usize| {
            (count > 2 && 2 * count > agent.pairs) || (count == 2 && agent.pairs == 2)
        };
        for (id, pairs) in agent
            .breaks
            .iter()
            .filter(|(_, pairs)| is_usual(pairs.len()))
        {
            volatile.extend(
                pairs
                    .iter()
                    .map(|pair| (id.clone(), *pair, pairs.len(), agent.pairs)),
            );
        }
    }
    volatile.sort_by_key(|(_, (_, turn), ..)| turn.id);
    for (id, (before, turn), count, pairs) in volatile {
        report.add(turn, id, || {
            let often = format!(
                "on {} of {} turns",
                thousands(count as i64),
                thousands(pairs as i64)
            );
            CacheBreak::between(before, turn)
                .map(|broken| describe(&broken, before, turn, &often))
                .unwrap_or_default()
        });
    }
}

fn agents(trace: &Trace) -> FxHashMap<TurnId, Agent<'_>> {
    let mut agents: FxHashMap<TurnId, Agent> = FxHashMap::default();
    // An agent goes by the number of its first turn.
    let mut agent_of: FxHashMap<TurnId, TurnId> = FxHashMap::default();
    let mut latest: FxHashMap<u64, &Arc<Turn>> = FxHashMap::default();
    for turn in &trace.turns {
        let traits = traits(turn);
        let before = trace
            .predecessor(turn)
            .or_else(|| traits.iter().find_map(|key| latest.get(key).copied()));
        latest.extend(traits.into_iter().map(|key| (key, turn)));
        let number = before
            .and_then(|before| agent_of.get(&before.id))
            .map_or(turn.id, |number| *number);
        agent_of.insert(turn.id, number);
        let Some(before) = before.filter(|before| !turn.has_other_model(before)) else {
            continue;
        };
        let agent = agents.entry(number).or_default();
        agent.pairs += 1;
        // Unrelated calls are expected to differ in their messages.
        let counts =
            |broken: &CacheBreak| broken.section.role.instructs() || turn.predecessor.is_some();
        if let Some(broken) = CacheBreak::between(before, turn).filter(counts)
            && lost(&broken, before, turn) >= LEAST_LOST
        {
            let id = if broken.section.is_tool_definition() {
                Area::Tools.as_str().into()
            } else {
                broken.section.id.clone()
            };
            agent.breaks.entry(id).or_default().push((before, turn));
        }
    }
    agents
}

/// Two things that calls with one system prompt share, one of which outlasts a clock at either end.
fn traits(turn: &Turn) -> Vec<u64> {
    let texts = || {
        turn.prompt
            .system
            .iter()
            .flat_map(|message| &message.parts)
            .flat_map(|part| part.text.bytes())
    };
    let is_stable = |byte: &u8| !byte.is_ascii_digit();
    let samples: [Vec<u8>; 2] = [
        texts().filter(is_stable).take(SAMPLE).collect(),
        texts().rev().filter(is_stable).take(SAMPLE).collect(),
    ];
    let tools = turn
        .prompt
        .tools()
        .fold(0, |sum: u64, tool| sum.wrapping_add(hash_of(&tool.name)));
    samples
        .iter()
        .map(|sample| hash_of((&turn.model, &turn.bot, tools, sample)))
        .collect()
}

/// The tokens behind the break that the earlier turn also had.
fn lost(broken: &CacheBreak, before: &Turn, turn: &Turn) -> i64 {
    let section = &broken.section;
    let texts: FxHashSet<u64> = before
        .sent_leaves()
        .map(|leaf| leaf.text.fingerprint())
        .collect();
    let behind = turn
        .in_cache_order()
        .skip_while(|leaf| !Arc::ptr_eq(leaf, section))
        .skip(1);
    let kept = behind.filter(|leaf| texts.contains(&leaf.text.fingerprint()));
    let own_tail =
        (section.text.len() - broken.range.end) as f64 / section.text.len().max(1) as f64;
    kept.map(|leaf| leaf.tokens()).sum::<i64>() + (own_tail * section.tokens() as f64) as i64
}

fn describe(broken: &CacheBreak, before: &Turn, turn: &Turn, often: &str) -> Finding {
    let section = &broken.section;
    let cost = format!(
        "so what follows cannot be read from the cache ({} tokens in turn {})",
        display::tokens(turn, broken.tokens_after),
        turn.id
    );
    if section.is_tool_definition() {
        let [old, new] = [before, turn].map(|turn| {
            turn.prompt
                .tools()
                .map(|tool| &tool.name)
                .collect::<FxHashSet<_>>()
        });
        let what = match old == new {
            true if section.tool == broken.replaced.tool => "a tool's definition",
            true => "the order of the tools",
            false => "the list of tools",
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
