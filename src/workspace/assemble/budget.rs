//! Fits a turn to its budget. Every attempt is counted like a recorded turn, so the two agree.

use std::cmp::Reverse;

use super::proposal::{Payload, Proposal};
use super::{Api, Assembler, Assembly};
use crate::Result;
use crate::model::Status;
use crate::text::thousands;
use crate::tokens::Models;

const NEVER_DROPPED: [&str; 4] = ["policy", "role", "task", "constraints"];

impl Assembler<'_> {
    pub(super) fn budget(&self) -> Option<u32> {
        self.scenario
            .budget
            .or(self.bot.budget)
            .or(self.workspace.settings().budget)
    }

    pub(super) fn fit(&self, api: Option<Api>, models: &Models) -> Result<Assembly> {
        let whole = self.finish(self.proposals.clone(), api, models)?;
        let budget = match self.budget().map(i64::from) {
            Some(budget) if self.pipeline.fit_budget && whole.turn.tokens() > budget => budget,
            _ => return Ok(whole),
        };
        let attempt = |proposals| self.finish(proposals, api, models);
        let fits =
            |proposals| attempt(proposals).is_ok_and(|assembly| assembly.turn.tokens() <= budget);
        let reason = format!(
            "over budget ({} of {} tokens)",
            thousands(whole.turn.tokens()),
            thousands(budget)
        );
        let removal_order = self.removal_order();
        let without = |count: usize| {
            let mut proposals = self.proposals.clone();
            for index in removal_order[..count].iter().flatten() {
                proposals[*index].reject(&reason);
            }
            proposals
        };
        // The fewest removals that make it fit.
        let count =
            Vec::from_iter(0..=removal_order.len()).partition_point(|count| !fits(without(*count)));
        if count > removal_order.len() {
            let mut least = attempt(without(removal_order.len()))?;
            least.errors.push(format!(
                "policy, role, task, constraints and the newest user message take {} tokens, over the budget of {}; \
                 raise `budget` or shorten them",
                thousands(least.turn.tokens()),
                thousands(budget)
            ));
            return Ok(least);
        }

        // Cutting the end off the last section to be dropped may be enough.
        let last = removal_order[count - 1][0];
        let cut_at = |end: usize| {
            let mut proposals = without(count - 1);
            cut(&mut proposals[last], end, &reason);
            proposals
        };
        let ends = line_ends(&self.proposals[last]);
        match ends.partition_point(|end| fits(cut_at(*end))) {
            0 => attempt(without(count)),
            fitting => attempt(cut_at(ends[fitting - 1])),
        }
    }

    /// What can go, in the order that it goes: lowest priority first; within a kind the last first,
    /// but history oldest first. What came after the newest user message ranks as state.
    fn removal_order(&self) -> Vec<Vec<usize>> {
        let settings = self.workspace.settings();
        let newest = self
            .proposals
            .iter()
            .position(|proposal| proposal.pinned)
            .unwrap_or(usize::MAX);
        let can_go = |index: &usize| {
            let proposal = &self.proposals[*index];
            let follows_others = matches!(
                proposal.payload,
                Payload::Heading(_) | Payload::ToolSummary(_)
            );
            proposal.is_sent()
                && !proposal.pinned
                && !follows_others
                && !NEVER_DROPPED.contains(&proposal.kind())
        };
        let indexes: Vec<usize> = (0..self.proposals.len()).filter(can_go).collect();
        let is_one_exchange = |a: &usize, b: &usize| {
            self.proposals[*a].exchange.is_some()
                && self.proposals[*a].exchange == self.proposals[*b].exchange
        };
        let mut removal_order: Vec<Vec<usize>> =
            indexes.chunk_by(is_one_exchange).map(Vec::from).collect();
        removal_order.sort_by_key(|together| {
            let proposal = &self.proposals[together[0]];
            let kind = if proposal.exchange.is_some() && together[0] > newest {
                "state"
            } else {
                proposal.kind()
            };
            (
                Reverse(settings.rank(kind)),
                proposal.exchange,
                Reverse(together[0]),
            )
        });
        removal_order
    }
}

/// Where the proposal can be cut so that more than a heading stays.
fn line_ends(proposal: &Proposal) -> Vec<usize> {
    let text = if proposal.cuttable {
        proposal.text()
    } else {
        ""
    };
    let ends = text
        .match_indices('\n')
        .map(|(at, _)| at)
        .filter(|at| *at > 0 && !text[..*at].ends_with('\n'));
    ends.skip(usize::from(text.starts_with('#'))).collect()
}

fn cut(proposal: &mut Proposal, end: usize, reason: &str) {
    let whole = proposal.section.text.take().unwrap_or_default();
    let kept = whole.slice(0..end);
    let reason = format!(
        "{reason}: cut to {} of {} lines",
        kept.lines().count(),
        whole.lines().count()
    );
    proposal.unresolved.retain(|name| name.range.end <= end);
    let section = &mut proposal.section;
    section.status = Some(Status::Truncated);
    section.reason = Some(reason.into());
    section.text = Some(kept);
    section.original = Some(whole);
}
