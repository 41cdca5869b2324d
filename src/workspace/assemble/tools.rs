//! Tools: the registry, narrowed to what the skills need and the bot is permitted.

use rustc_hash::FxHashSet;

use super::proposal::{Payload, Proposal, id_in};
use super::{Assembler, persona, skills};
use crate::model::{Area, Lifetime, Name, Trust};
use crate::workspace::files::REGISTRY;
use crate::workspace::formats::{Producer, Step};
use crate::workspace::{SYSTEM_TOOL, Skill, ToolSpec};

pub const NOT_PERMITTED: &str = "the bot is not permitted";

impl Assembler<'_> {
    /// The part of the prompt that describes the tools. Its list is filled in once they are decided.
    pub(super) fn tool_summary(&mut self, step: &Step) {
        let heading = step.heading.as_deref().unwrap_or_default();
        let mut lines = Vec::new();
        let (reason, lifetime) = if step.from == Some(Producer::Resources) {
            let resources = self
                .workspace
                .settings()
                .resources
                .iter()
                .chain(&self.bot.resources);
            lines.extend(resources.map(|resource| line(&resource.name, &resource.description)));
            ("lists the bot's tools and resources", Lifetime::LongLived)
        } else {
            ("describes the tools that are offered", Lifetime::Task)
        };
        let proposal = Proposal::new(
            &step.id,
            Area::Tools.as_str(),
            "generated",
            Trust::Trusted,
            reason,
            heading,
        );
        self.proposals.push(Proposal {
            payload: Payload::ToolSummary(lines),
            ..proposal.under(step, lifetime)
        });
    }

    pub(super) fn tools(&mut self) {
        if self.pipeline.internal {
            return;
        }
        let scoped = self.pipeline.has(Producer::ScopedTools);
        let has_system_tool = self.pipeline.has(Producer::TaggedContext);
        if !self.bot.tools.is_empty() {
            self.needs(REGISTRY);
        }
        let registry = self
            .workspace
            .tools()
            .iter()
            .filter(|tool| !(has_system_tool && &*tool.name == SYSTEM_TOOL));
        let sent = self.proposals.iter().filter(|proposal| proposal.is_sent());
        let sent: FxHashSet<&str> = sent.map(|proposal| &*proposal.section.id).collect();
        let skills = self.workspace.skills().iter();
        let active: Vec<&Skill> = skills
            .filter(|it| scoped && sent.contains(&*skills::id_of(it)))
            .collect();
        // Without a bot, only its row tells the checks that a word is the name of a tool.
        let lists_all = self.lists_all || self.bot.chosen().is_none();
        let mut proposals: Vec<Proposal> = registry
            .filter(|tool| lists_all || self.bot.permits(&tool.name))
            .map(|tool| self.registered(tool, scoped, &active))
            .filter(|proposal| lists_all || proposal.is_sent())
            .collect();
        if has_system_tool {
            let reason = if self.bot.advanced {
                "system tool, switched on"
            } else {
                "system tool, always on"
            };
            let off =
                (!self.bot.has_system_tool()).then(|| "switched off in advanced mode".to_owned());
            proposals.push(
                definition(&persona::system_tool(), "built-in", reason, Vec::new()).unless(off),
            );
        }
        proposals.sort_by_key(|proposal| !proposal.is_sent());
        self.add_group(Area::Tools.as_str(), "registry", None, proposals);
    }

    fn registered(&self, tool: &ToolSpec, scoped: bool, active: &[&Skill]) -> Proposal {
        let needing = active.iter().filter(|skill| skills::needs(skill, tool));
        let users: Vec<Name> = needing.map(|skill| skills::id_of(skill).into()).collect();
        let needed = format!("needed by {}", users.join(", "));
        let rejection = if scoped && users.is_empty() {
            Some("no active skill needs it".to_owned())
        } else if self.bot.permits(&tool.name) {
            None
        } else if scoped {
            Some(format!("{needed}, but {NOT_PERMITTED}"))
        } else {
            Some(NOT_PERMITTED.to_owned())
        };
        let reason = if scoped {
            format!("{needed}; permitted")
        } else {
            "the bot is permitted".to_owned()
        };
        definition(tool, REGISTRY, &reason, users).unless(rejection)
    }
}

fn definition(tool: &ToolSpec, source: &str, reason: &str, users: Vec<Name>) -> Proposal {
    let mut proposal = Proposal::new(
        &id_in(Area::Tools, &tool.name),
        Area::Tools.as_str(),
        source,
        Trust::Trusted,
        reason,
        "",
    );
    proposal.section.lifetime = Some(if users.is_empty() {
        Lifetime::LongLived
    } else {
        Lifetime::Task
    });
    if tool.high_risk {
        proposal.section.meta = serde_json::json!({"risk": "high"});
    }
    Proposal {
        payload: Payload::Tool(tool.clone(), users),
        ..proposal
    }
}

pub fn describe(tool: &ToolSpec) -> String {
    let name = if tool.high_risk {
        format!("{} (high risk)", tool.name)
    } else {
        tool.name.to_string()
    };
    line(&name, &tool.description)
}

fn line(name: &str, description: &str) -> String {
    match description.trim().lines().next() {
        Some(first) => format!("- {name}: {first}"),
        None => format!("- {name}"),
    }
}
