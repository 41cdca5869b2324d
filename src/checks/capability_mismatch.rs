use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{Check, Finding, Report, Subject};
use crate::model::{Section, Turn, hash_of};

pub const CHECK: Check = Check {
    name: "capability-mismatch",
    fires: "the prompt promises, or the model calls, a known tool that is not offered; or a tool marked high-risk \
            is offered and never described",
    rationale: "\
A model that is told of a tool it does not have will call it and fail, or claim that it did. One that holds a
dangerous tool with no word on when to use it will guess. A tool is known if the same conversation or bot was
offered it, if it is recorded as dropped, or if it is in the workspace's registry. A name that is also an
ordinary word counts only in backticks or before `(`. A tool is high-risk if its definition, or its section's
`meta`, has `\"risk\": \"high\"`.",
    example: "\
turn 1  system  Use rollback_release if a deploy fails.   tools: deploy, rollback_release
turn 2  system  Use rollback_release if a deploy fails.   tools: deploy",
    in_turns,
    in_files: None,
};

fn in_turns(subject: &Subject, report: &mut Report) {
    let turns = || subject.trace.turns.iter().filter(|turn| !turn.gaps.tools);
    let mut known: FxHashMap<u64, FxHashSet<&str>> = FxHashMap::default();
    for turn in turns() {
        let tools: Vec<_> = listed_tools(turn).map(|(name, _)| name).collect();
        for scope in scopes(turn).filter(|_| !tools.is_empty()) {
            known.entry(scope).or_default().extend(&tools);
        }
    }
    let registry: FxHashSet<_> = subject
        .workspace
        .iter()
        .flat_map(|workspace| workspace.tools())
        .map(|tool| &*tool.name)
        .collect();
    let mut mentions = Mentions::default();
    for turn in turns() {
        let offered: FxHashSet<_> = listed_tools(turn)
            .filter(|(_, leaf)| leaf.is_sent())
            .map(|(name, _)| name)
            .collect();
        let mut known: Vec<_> = scopes(turn).filter_map(|scope| known.get(&scope)).collect();
        // The nearest workspace may have nothing to do with this trace.
        let is_its_bot = subject
            .workspace
            .zip(turn.bot.as_ref())
            .is_some_and(|(ours, bot)| ours.recorded_bot(bot).is_some());
        known.extend(is_its_bot.then_some(&registry));
        let is_withheld =
            |name: &str| !offered.contains(name) && known.iter().any(|known| known.contains(name));
        for leaf in
            instructions(turn).filter(|_| known.iter().any(|known| !known.is_subset(&offered)))
        {
            for (name, range) in mentions
                .of(leaf)
                .iter()
                .filter(|(name, _)| is_withheld(name))
            {
                report.add(turn, ("promised", name), || {
                    let message = format!(
                        "the prompt names the tool {name}, which is not offered; offer it, or take it out of the text"
                    );
                    Finding::at(leaf, range.clone(), message)
                });
            }
        }
        for call in turn.reply_leaves().filter(|leaf| leaf.is_tool_call()) {
            if let Some(name) = call.tool.as_deref().filter(|name| is_withheld(name)) {
                report.add(turn, ("called", name), || {
                    let advice = "offer it, or tell the model that it is gone";
                    Finding::about(
                        call,
                        format!(
                            "the model called {name}, which this turn does not offer; {advice}"
                        ),
                    )
                });
            }
        }
        for (name, leaf) in
            listed_tools(turn).filter(|(_, leaf)| leaf.is_sent() && is_high_risk(leaf))
        {
            if !turn.gaps.system && !instructions(turn).any(|text| text.text.contains(name)) {
                report.add(turn, ("undescribed", name), || {
                    let advice = "say there when it may be used, or do not offer it";
                    Finding::about(
                        leaf,
                        format!("the high-risk tool {name} is offered, but the prompt never names it; {advice}"),
                    )
                });
            }
        }
    }
}

/// Who shares tools with this turn: its conversation, its bot, and calls with the same system prompt.
fn scopes(turn: &Turn) -> impl Iterator<Item = u64> {
    let system: Vec<u64> = turn
        .prompt
        .system
        .iter()
        .map(|message| message.content)
        .collect();
    // One recorded thread may hold the calls of several bots, each with its own tools.
    let thread = hash_of((&turn.thread, &turn.bot));
    let bot = turn.bot.as_ref().map(hash_of);
    let prompt = (!system.is_empty() && turn.thread.is_inferred()).then(|| hash_of(system));
    [Some(thread), bot, prompt].into_iter().flatten()
}

/// The tools that are offered or recorded as dropped, by name.
fn listed_tools(turn: &Turn) -> impl Iterator<Item = (&str, &Arc<Section>)> {
    turn.leaves().filter_map(|leaf| match leaf.tool.as_deref() {
        Some(name) if leaf.is_tool_definition() => Some((name, leaf)),
        _ if !leaf.is_sent() && matches!(&*leaf.kind, "tools" | "tool") => {
            Some((leaf.id.rsplit(['/', ':']).next()?, leaf))
        }
        _ => None,
    })
}

fn instructions(turn: &Turn) -> impl Iterator<Item = &Arc<Section>> {
    turn.sent_leaves().filter(|leaf| leaf.is_instruction())
}

fn is_high_risk(tool: &Section) -> bool {
    let definition = tool
        .part
        .as_ref()
        .and_then(|part| part.definition())
        .map(|tool| &tool.definition);
    let holders = [
        definition,
        definition.map(|whole| &whole["function"]),
        tool.details.as_ref().map(|details| &details.meta),
    ];
    let risks = holders.into_iter().flatten().map(|holder| &holder["risk"]);
    risks
        .filter_map(Value::as_str)
        .any(|risk| risk.eq_ignore_ascii_case("high"))
}

/// For each distinct text, the words that are written as a tool's name would be.
#[derive(Default)]
struct Mentions<'a>(FxHashMap<u64, Vec<(&'a str, Range<usize>)>>);

impl<'a> Mentions<'a> {
    fn of(&mut self, leaf: &'a Section) -> &[(&'a str, Range<usize>)] {
        self.0.entry(leaf.text.fingerprint()).or_insert_with(|| {
            let text = leaf.text.as_str();
            let mut start = 0;
            let mut found = Vec::new();
            for piece in
                text.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
            {
                let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
                let is_identifier = word.contains(['_', '-'])
                    || word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
                if !word.is_empty() && (is_identifier || piece.ends_with(['`', '('])) {
                    found.push((word, start..start + word.len()));
                }
                start += piece.len();
            }
            found
        })
    }
}
