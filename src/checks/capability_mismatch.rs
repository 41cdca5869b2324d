//! A prompt and a list of tools that disagree.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{Check, CheckReport, CheckStep, Finding, Observer, SharedRow};
use crate::memo::Memo;
use crate::model::{Name, Section, Turn, TurnId, hash_of};
use crate::text::prose::is_in_name;
use crate::workspace::Workspace;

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
    observer: || Box::new(CapabilityMismatch::default()),
};

#[derive(Default)]
struct CapabilityMismatch {
    /// Empty until some turn lists a tool.
    scopes: FxHashMap<u64, Scope>,
    /// For each turn that has any, the tools and instructions in its history, each with its row.
    in_history: FxHashMap<TurnId, Vec<(usize, Arc<Section>)>>,
    /// The words of each text that are written as a tool's name would be.
    mentions: Memo<u64, Vec<Range<usize>>>,
}

/// Turns that are expected to have the same tools.
#[derive(Default)]
struct Scope {
    /// Every tool that any of them listed.
    tools: Arc<FxHashSet<Name>>,
    turns: Vec<TurnId>,
}

impl Observer for CapabilityMismatch {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let turn = step.turn;
        self.note_history(step);
        if turn.gaps.tools {
            return;
        }
        let leaves = self.leaves(turn);
        let names: Vec<&str> = listed_tools(&leaves).map(|(name, _)| name).collect();
        if self.scopes.is_empty() {
            if names.is_empty() {
                // Only a workspace can know of a tool that no turn has listed.
                if step.subject.workspace.is_some() {
                    self.examine(turn, step.subject.workspace, report);
                }
                return;
            }
            for earlier in step
                .subject
                .trace
                .turns
                .iter()
                .take(turn.id.index())
                .filter(|earlier| !earlier.gaps.tools)
            {
                for key in scopes(earlier) {
                    self.scopes.entry(key).or_default().turns.push(earlier.id);
                }
            }
        }
        let mut to_examine = BTreeSet::from([turn.id]);
        let mut own_tools = None;
        for key in scopes(turn) {
            let scope = self.scopes.entry(key).or_default();
            if names.iter().any(|name| !scope.tools.contains(*name)) {
                let own = own_tools.get_or_insert_with(|| {
                    Arc::new(
                        names
                            .iter()
                            .map(|name| Name::from(*name))
                            .collect::<FxHashSet<_>>(),
                    )
                });
                if scope.tools.is_empty() {
                    scope.tools = own.clone();
                } else {
                    Arc::make_mut(&mut scope.tools).extend(own.iter().cloned());
                }
                // A word in an earlier prompt may only now turn out to be a tool's name.
                to_examine.extend(&scope.turns);
            }
            scope.turns.push(turn.id);
        }
        for id in to_examine {
            self.examine(
                &step.subject.trace.turns[id.index()],
                step.subject.workspace,
                report,
            );
        }
    }
}

impl CapabilityMismatch {
    fn note_history(&mut self, step: &CheckStep) {
        let earlier = step
            .turn
            .predecessor
            .and_then(|before| self.in_history.get(&before));
        let mut found: Vec<_> = earlier
            .into_iter()
            .flatten()
            .filter(|(row, _)| *row < step.kept_history)
            .cloned()
            .collect();
        for &(row, leaf) in &step.new_leaves {
            if let SharedRow::History(index) = row
                && (leaf.is_instruction() || tool_name(leaf).is_some())
            {
                found.push((index, leaf.clone()));
            }
        }
        if !found.is_empty() {
            self.in_history.insert(step.turn.id, found);
        }
    }

    /// The turn's instructions and tools, wherever they stand.
    fn leaves(&self, turn: &Turn) -> Vec<Arc<Section>> {
        let in_history = self
            .in_history
            .get(&turn.id)
            .into_iter()
            .flatten()
            .map(|(_, leaf)| leaf);
        turn.leaves_after(turn.history().len())
            .chain(in_history)
            .cloned()
            .collect()
    }

    fn examine(&mut self, turn: &Turn, workspace: Option<&Workspace>, report: &mut CheckReport) {
        let leaves = self.leaves(turn);
        let instructions: Vec<_> = leaves
            .iter()
            .filter(|leaf| leaf.is_sent() && leaf.is_instruction())
            .collect();
        let offered: Vec<_> = listed_tools(&leaves)
            .filter(|(_, leaf)| leaf.is_sent())
            .collect();

        let known = scopes(turn).filter_map(|key| self.scopes.get(&key));
        let mut withheld: FxHashSet<&str> = known
            .flat_map(|scope| scope.tools.iter())
            .map(|name| &**name)
            .collect();
        // The nearest workspace may have nothing to do with this trace.
        if let (Some(workspace), Some(bot)) = (workspace, &turn.bot)
            && workspace.recorded_bot(bot).is_some()
        {
            withheld.extend(workspace.tools().iter().map(|tool| &*tool.name));
        }
        for (name, _) in &offered {
            withheld.remove(name);
        }

        if !withheld.is_empty() {
            for leaf in &instructions {
                for range in self
                    .mentions
                    .get_or(leaf.text.fingerprint(), || mentions(&leaf.text))
                {
                    let name = &leaf.text[range.clone()];
                    if withheld.contains(name) {
                        report.add(turn.id, ("promised", name), || promised(leaf, range, name));
                    }
                }
            }
        }
        for call in turn.answer_leaves().filter(|leaf| leaf.is_tool_call()) {
            if let Some(name) = call.tool_name().filter(|name| withheld.contains(name)) {
                report.add(turn.id, ("called", name), || called(call, name));
            }
        }
        for (name, tool) in offered.into_iter().filter(|(_, tool)| is_high_risk(tool)) {
            if !turn.gaps.system && !instructions.iter().any(|leaf| leaf.text.contains(name)) {
                report.add(turn.id, ("undescribed", name), || undescribed(tool, name));
            }
        }
    }
}

fn promised(leaf: &Section, range: &Range<usize>, name: &str) -> Finding {
    let advice = "offer it, or take it out of the text";
    Finding::at(
        leaf,
        range.clone(),
        format!("the prompt names the tool {name}, which is not offered; {advice}"),
    )
}

fn called(call: &Section, name: &str) -> Finding {
    let advice = "offer it, or tell the model that it is gone";
    Finding::about(
        call,
        format!("the model called {name}, which this turn does not offer; {advice}"),
    )
}

fn undescribed(tool: &Section, name: &str) -> Finding {
    let advice = "say there when it may be used, or do not offer it";
    Finding::about(
        tool,
        format!("the high-risk tool {name} is offered, but the prompt never names it; {advice}"),
    )
}

/// Who shares tools with this turn: its conversation, its bot, and calls with the same system prompt.
fn scopes(turn: &Turn) -> impl Iterator<Item = u64> + use<> {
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
fn listed_tools(leaves: &[Arc<Section>]) -> impl Iterator<Item = (&str, &Arc<Section>)> {
    leaves
        .iter()
        .filter_map(|leaf| Some((tool_name(leaf)?, leaf)))
}

fn tool_name(leaf: &Section) -> Option<&str> {
    if leaf.is_tool_definition() {
        return leaf.tool_name();
    }
    if !leaf.is_sent() && leaf.kind.is_about_tools() {
        return leaf.id.rsplit(['/', ':']).next();
    }
    None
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

/// The words that are written as a tool's name would be.
fn mentions(text: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let mut found = Vec::new();
    for piece in text.split_inclusive(|c| !is_in_name(c)) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_identifier =
            word.contains(['_', '-']) || word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
        if !word.is_empty() && (is_identifier || piece.ends_with(['`', '('])) {
            found.push(start..start + word.len());
        }
        start += piece.len();
    }
    found
}
