//! Lists of rules: the workspace's policies, a bot's permissions and the user's constraints.

use super::Assembler;
use super::proposal::Proposal;
use crate::model::{Lifetime, Trust};
use crate::workspace::files::SETTINGS;
use crate::workspace::formats::{Producer, Rule, Step};

/// Some rules, and what the sections made from them share.
struct RuleList<'a> {
    rules: &'a [Rule],
    kind: &'static str,
    source: String,
    trust: Trust,
    lifetime: Lifetime,
    reason: &'static str,
}

impl<'a> Assembler<'a> {
    pub(super) fn rules(&mut self, step: &Step) {
        let list = self.rule_list(step);
        let mut proposals = Vec::new();
        for (index, rule) in list.rules.iter().enumerate() {
            let Some(text) = rule.line() else { continue };
            let id = format!("{}/{}", step.id, index + 1);
            let mut proposal =
                Proposal::new(&id, list.kind, &list.source, list.trust, list.reason, &text);
            proposal.topic = rule.topic.clone();
            proposals.push(proposal.under(step, list.lifetime));
        }
        self.add_group(&step.id, &list.source, step.heading.as_deref(), proposals);
    }

    /// Constraints that the mode has no place for are shown as dropped, so that they do not vanish.
    pub(super) fn unused_constraints(&mut self) {
        if self.pipeline.has(Producer::Constraints) || self.pipeline.internal {
            return;
        }
        let first = self.proposals.len();
        self.rules(&Step {
            id: "constraints".into(),
            from: Some(Producer::Constraints),
            ..Step::default()
        });
        let reason = format!("{} mode sends no constraints", self.pipeline.name);
        for proposal in &mut self.proposals[first..] {
            proposal.reject(&reason);
        }
    }

    fn rule_list(&self, step: &Step) -> RuleList<'a> {
        match step.from {
            Some(Producer::Policies) => RuleList {
                rules: &self.workspace.settings().rules,
                kind: "policy",
                source: SETTINGS.to_owned(),
                trust: Trust::Trusted,
                lifetime: Lifetime::LongLived,
                reason: "rule of the workspace",
            },
            Some(Producer::Permissions) => RuleList {
                rules: &self.bot.rules,
                kind: "permission",
                source: self.bot.path(),
                trust: Trust::Trusted,
                lifetime: Lifetime::LongLived,
                reason: "rule of the bot",
            },
            _ => RuleList {
                rules: &self.scenario.constraints,
                kind: "constraints",
                source: self.scenario.source(),
                trust: Trust::User,
                lifetime: Lifetime::Task,
                reason: "set by the user",
            },
        }
    }
}
