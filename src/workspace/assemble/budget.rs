//! Fits a turn to its budget. Every attempt is counted like a recorded turn, so the two agree.

use std::cmp::Reverse;

use super::item::{Form, Item};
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
        let whole = self.finish(self.items.clone(), api, models)?;
        let budget = self
            .budget()
            .filter(|_| self.pipeline.fit_budget)
            .map_or(i64::MAX, i64::from);
        if whole.turn.tokens() <= budget {
            return Ok(whole);
        }
        let attempt = |items| self.finish(items, api, models);
        let fits = |items| attempt(items).is_ok_and(|assembly| assembly.turn.tokens() <= budget);
        let reason = format!(
            "over budget ({} of {} tokens)",
            thousands(whole.turn.tokens()),
            thousands(budget)
        );
        let victims = self.victims();
        let without = |count: usize| {
            let mut items = self.items.clone();
            victims[..count]
                .iter()
                .flatten()
                .for_each(|index| items[*index].drop(&reason));
            items
        };
        let count =
            Vec::from_iter(0..=victims.len()).partition_point(|count| !fits(without(*count)));
        if count > victims.len() {
            let mut least = attempt(without(victims.len()))?;
            least.errors.push(format!(
                "policy, role, task, constraints and the newest user message take {} tokens, over the budget of {}; \
                 raise `budget` or shorten them",
                thousands(least.turn.tokens()),
                thousands(budget)
            ));
            return Ok(least);
        }

        // The last to go may only need to lose its end.
        let last = victims[count - 1][0];
        let cut_at = |end: usize| {
            let mut items = without(count - 1);
            cut(&mut items[last], end, &reason);
            items
        };
        let ends = line_ends(&self.items[last]);
        match ends.partition_point(|end| fits(cut_at(*end))) {
            0 => attempt(without(count)),
            fitting => attempt(cut_at(ends[fitting - 1])),
        }
    }

    /// What can go, in the order that it goes: lowest priority first; within a kind the last first,
    /// but history oldest first. What came after the newest user message ranks as state.
    fn victims(&self) -> Vec<Vec<usize>> {
        let settings = self.workspace.settings();
        let newest = self
            .items
            .iter()
            .position(|item| item.pinned)
            .unwrap_or(usize::MAX);
        let can_go = |index: &usize| {
            let item = &self.items[*index];
            let follows_others = matches!(item.form, Form::Heading(_) | Form::ToolSummary(_));
            item.is_sent()
                && !item.pinned
                && !follows_others
                && !NEVER_DROPPED.contains(&item.kind())
        };
        let indexes: Vec<usize> = (0..self.items.len()).filter(can_go).collect();
        let together = |a: &usize, b: &usize| {
            self.items[*a].unit.is_some() && self.items[*a].unit == self.items[*b].unit
        };
        let mut victims: Vec<Vec<usize>> = indexes.chunk_by(together).map(Vec::from).collect();
        victims.sort_by_key(|unit| {
            let item = &self.items[unit[0]];
            let kind = if item.unit.is_some() && unit[0] > newest {
                "state"
            } else {
                item.kind()
            };
            (Reverse(settings.rank(kind)), item.unit, Reverse(unit[0]))
        });
        victims
    }
}

/// Where the item can be cut so that more than a heading stays.
fn line_ends(item: &Item) -> Vec<usize> {
    let text = if item.cuttable { item.text() } else { "" };
    let ends = text
        .match_indices('\n')
        .map(|(at, _)| at)
        .filter(|at| *at > 0 && !text[..*at].ends_with('\n'));
    ends.skip(usize::from(text.starts_with('#'))).collect()
}

fn cut(item: &mut Item, end: usize, reason: &str) {
    let whole = item.section.text.take().unwrap_or_default();
    let kept = whole.slice(0..end);
    let reason = format!(
        "{reason}: cut to {} of {} lines",
        kept.lines().count(),
        whole.lines().count()
    );
    item.unresolved.retain(|name| name.range.end <= end);
    let section = &mut item.section;
    (section.status, section.reason) = (Some(Status::Truncated), Some(reason.into()));
    (section.text, section.original) = (Some(kept), Some(whole));
}
