//! Sections that somebody wrote: templates, the task and runtime state.

use super::Assembler;
use super::proposal::{Proposal, headed};
use crate::model::{Lifetime, TemplateUse, Trust};
use crate::workspace::formats::Step;
use crate::workspace::prompts::{Filling, flatten};
use crate::workspace::{Key, Winner};

impl Assembler<'_> {
    /// A step with a `key` or a `text`. `condition` says why its `when` holds.
    pub(super) fn template(&mut self, step: &Step, condition: Option<String>) {
        let inline = step.inline_key();
        let declared = step
            .key
            .as_ref()
            .and_then(|key| self.workspace.key(key).ok());
        let key = declared.unwrap_or(&inline);
        let bot = self.bot.chosen();
        for problem in self.workspace.unreadable(key, bot) {
            self.fail_on(problem);
        }
        let winner = self.workspace.winner(key, bot);
        let filling = Filling {
            workspace: self.workspace,
            key,
            bot: self.bot,
            scenario: self.scenario,
        };
        let filled = filling.fill(&winner).unwrap_or_else(|error| {
            if !self.errors.contains(&error.to_string()) {
                self.errors.push(error.to_string());
                self.template_errors.push(error.to_string());
            }
            Default::default()
        });
        let depends_on_scenario = step.when.is_some() && step.when != self.bot.reasoning;
        let lifetime = if filled.uses_scenario {
            Lifetime::Turn
        } else if depends_on_scenario {
            Lifetime::Task
        } else {
            Lifetime::LongLived
        };
        let reason = declared.map_or("written in the mode".to_owned(), |_| winner.reason());
        let mut reason = match condition {
            Some(condition) => format!("{condition}; {reason}"),
            None => reason,
        };
        if let Some(jinja) = &filled.jinja
            && !jinja.includes.is_empty()
        {
            let files: Vec<&str> = jinja.includes.keys().map(String::as_str).collect();
            reason += &format!("; includes {}", files.join(", "));
        }
        let mut proposal = Proposal::new(
            &step.id,
            &step.id,
            &winner.source(),
            Trust::Trusted,
            &reason,
            &filled.text,
        );
        if step.role.instructs() && filled.uses_untrusted {
            proposal.section.trust = Some(Trust::Untrusted);
        }
        proposal.section.template = Some(TemplateUse {
            key: key.name.clone(),
            layer: Some(winner.layer),
            text: Some(winner.text.clone()),
            variables: filled.variables,
            jinja: filled.jinja,
        });
        proposal.unresolved = filled.unresolved;
        proposal.cuttable = true;
        let empty = filled
            .text
            .trim()
            .is_empty()
            .then(|| format!("empty ({reason})"));
        let proposal = proposal.under(step, lifetime).unless(empty);
        let hidden = self.hidden_layers(step, key, &winner, &proposal);
        let heading_id = format!("{}/heading", step.id);
        self.proposals
            .extend(headed(&heading_id, step.heading.as_deref(), vec![proposal]));
        self.proposals.extend(hidden);
    }

    /// The overrides that lose to the winner. They are listed, so that a search finds their text.
    fn hidden_layers(
        &self,
        step: &Step,
        key: &Key,
        winner: &Winner,
        shown: &Proposal,
    ) -> Vec<Proposal> {
        let mut hidden = Vec::new();
        for lower in self.workspace.stack(key, self.bot.chosen()) {
            if lower.target.is_some() && lower.target != winner.target {
                let (id, source) = (format!("{}@{}", step.id, lower.layer), lower.source());
                let mut proposal =
                    Proposal::new(&id, shown.kind(), &source, Trust::Trusted, "", &lower.text);
                proposal.reject(&format!("overridden by {}", winner.source()));
                hidden.push(proposal.under(step, Lifetime::LongLived));
            }
        }
        hidden
    }

    pub(super) fn task(&mut self, step: &Step) {
        let task = self.scenario.task.trim();
        self.add_text(
            step,
            "task",
            Trust::User,
            Lifetime::Task,
            "the current task",
            task,
        );
    }

    pub(super) fn runtime(&mut self, step: &Step) {
        let values = flatten(&self.scenario.runtime, "", None);
        let lines: Vec<_> = values
            .iter()
            .map(|(name, value)| format!("- {name}: {}", value.value))
            .collect();
        let trust = values
            .iter()
            .filter_map(|(_, value)| value.trust)
            .max()
            .unwrap_or(Trust::Contextual);
        self.add_text(
            step,
            "state",
            trust,
            Lifetime::Turn,
            "the scenario's [runtime]",
            &lines.join("\n"),
        );
    }

    fn add_text(
        &mut self,
        step: &Step,
        kind: &str,
        trust: Trust,
        lifetime: Lifetime,
        reason: &str,
        text: &str,
    ) {
        if !text.is_empty() {
            let text = match &step.heading {
                Some(heading) => format!("{heading}\n\n{text}"),
                None => text.to_owned(),
            };
            let proposal = Proposal::new(
                &step.id,
                kind,
                &self.scenario.source(),
                trust,
                reason,
                &text,
            );
            self.proposals.push(Proposal {
                cuttable: true,
                ..proposal.under(step, lifetime)
            });
        }
    }
}
