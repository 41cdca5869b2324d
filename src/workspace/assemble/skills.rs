//! Skills: the ones that a bot lists, or the ones that the task calls for.

use rustc_hash::FxHashSet;

use super::Assembler;
use super::proposal::Proposal;
use super::search::{has_trigger, plain, terms};
use crate::model::{Lifetime, Trust};
use crate::workspace::Skill;
use crate::workspace::formats::{Producer, Step};

/// How many terms a task must share with the description of a skill that has no triggers.
const SHARED_TERMS: usize = 2;

pub fn id_of(skill: &Skill) -> String {
    format!("skill/{}", skill.name)
}

impl Assembler<'_> {
    pub(super) fn skills(&mut self, step: &Step) {
        let routed = step.from == Some(Producer::RoutedSkills);
        if routed
            || self
                .bot
                .skills
                .as_ref()
                .is_some_and(|listed| !listed.is_empty())
        {
            self.needs("skills/");
        }
        let task = plain(&self.scenario.query());
        let wanted: FxHashSet<String> = terms(&task).into_iter().collect();
        let proposals = self.workspace.skills().iter().filter_map(|skill| {
            let choice = match self.bot.lists(&skill.name) {
                Some(true) | None if routed => route(skill, &task, &wanted),
                Some(true) => Ok("one of the bot's skills".to_owned()),
                _ => Err("not one of the bot's skills".to_owned()),
            };
            if choice.is_err() && !self.lists_all {
                return None;
            }
            let parts = [
                &format!("### {}", skill.name),
                &skill.description,
                &skill.body,
            ];
            let text = parts
                .map(String::as_str)
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n");
            let reason = choice.as_deref().unwrap_or_default();
            let mut proposal = Proposal::new(
                &id_of(skill),
                "skill",
                &skill.path,
                Trust::Trusted,
                reason,
                &text,
            );
            proposal.section.version = skill.version.clone().into();
            proposal.topic = skill.topic.clone();
            let lifetime = if routed {
                Lifetime::Task
            } else {
                Lifetime::LongLived
            };
            Some(proposal.under(step, lifetime).unless(choice.err()))
        });
        let source = if routed {
            "skill router"
        } else {
            "the bot's skills"
        };
        let mut proposals: Vec<Proposal> = proposals.collect();
        proposals.sort_by_key(|proposal| !proposal.is_sent());
        self.add_group(&step.id, source, step.heading.as_deref(), proposals);
    }
}

/// Why the task calls for the skill, or why it does not. `wanted` are the task's terms.
fn route(skill: &Skill, task: &str, wanted: &FxHashSet<String>) -> Result<String, String> {
    if !skill.triggers.is_empty() {
        let found = skill
            .triggers
            .iter()
            .find(|trigger| has_trigger(task, trigger));
        return found
            .map(|trigger| format!("the task says \"{trigger}\""))
            .ok_or_else(|| format!("the task has none of: {}", skill.triggers.join(", ")));
    }
    let own = skill.terms.get_or_init(|| terms(&skill.description));
    let shared: FxHashSet<_> = own.iter().filter(|it| wanted.contains(*it)).collect();
    if has_trigger(task, &skill.name.replace(['-', '_'], " ")) || has_trigger(task, &skill.name) {
        Ok("the task names it".to_owned())
    } else if shared.len() >= SHARED_TERMS {
        Ok("the task fits its description".to_owned())
    } else {
        Err("the task fits neither its name nor its description".to_owned())
    }
}
