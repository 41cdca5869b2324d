//! Skills: the ones that a bot lists, or the ones that the task calls for.

use rustc_hash::FxHashSet;

use super::Assembler;
use super::proposal::Proposal;
use super::search::{has_trigger, plain, terms};
use crate::model::{Lifetime, Trust};
use crate::workspace::formats::{Producer, Step, covers};
use crate::workspace::{Skill, ToolSpec};

/// How many terms a task must share with the description of a skill that has no triggers.
const SHARED_TERMS: usize = 2;

pub const NOT_LISTED: &str = "not one of the bot's skills";

pub fn id_of(skill: &Skill) -> String {
    format!("skill/{}", skill.name)
}

#[derive(Default)]
struct Task {
    /// As [`plain`] gives it.
    text: String,
    terms: FxHashSet<String>,
}

impl Task {
    fn of(said: &str) -> Task {
        let text = plain(said);
        let terms = terms(&text).into_iter().collect();
        Task { text, terms }
    }
}

pub fn needs(skill: &Skill, tool: &ToolSpec) -> bool {
    skill.tools.iter().any(|entry| covers(entry, &tool.name))
}

pub fn is_called_for(skill: &Skill, said: &str) -> bool {
    route(skill, &Task::of(said)).is_ok()
}

impl Assembler<'_> {
    /// A task lasts until a newer message calls for a skill, so an answer such as "1042" does not end it.
    fn current_task(&self) -> Task {
        let mut tasks = self.scenario.task_statements().map(|said| Task::of(&said));
        let is_allowed = |skill: &&Skill| self.bot.lists(&skill.name) != Some(false);
        let calls_for_a_skill = |task: &Task| {
            let mut skills = self.workspace.skills().iter().filter(is_allowed);
            skills.any(|skill| route(skill, task).is_ok())
        };
        tasks.find(calls_for_a_skill).unwrap_or_default()
    }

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
        let task = if routed {
            self.current_task()
        } else {
            Task::default()
        };
        let proposals = self.workspace.skills().iter().filter_map(|skill| {
            let choice = match self.bot.lists(&skill.name) {
                Some(true) | None if routed => route(skill, &task),
                Some(true) => Ok("one of the bot's skills".to_owned()),
                _ => Err(NOT_LISTED.to_owned()),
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

/// Why the task calls for the skill, or why it does not.
fn route(skill: &Skill, task: &Task) -> Result<String, String> {
    let Task {
        text: task,
        terms: wanted,
    } = task;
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
