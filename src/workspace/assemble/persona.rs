//! Persona mode: context inside tags whose suffix an outsider cannot guess.

use serde_json::json;

use super::Assembler;
use super::proposal::Proposal;
use crate::model::{Lifetime, Role, Trust};
use crate::template::Syntax;
use crate::workspace::formats::Step;
use crate::workspace::prompts::{SUFFIX, flatten, transcript};
use crate::workspace::{ToolSpec, slots};

pub const CONTEXT_TAGS: [&str; 4] = [
    "chat-history",
    "knowledge-base",
    "current-time",
    "additional-context",
];
pub const SYSTEM_TOOL: &str = "switchToState";

pub fn system_tool() -> ToolSpec {
    let state = json!({"type": "string", "description": "The name of the state to continue in."});
    ToolSpec {
        name: SYSTEM_TOOL.into(),
        description: "Move the conversation to another state, such as handing it over to a person."
            .to_owned(),
        parameters: json!({"type": "object", "properties": {"state": state}, "required": ["state"]}),
        strict: false,
        high_risk: false,
    }
}

/// The context tags that a persona template does not name with `{{xmlSuffix}}`, each with what to do.
/// An empty template is a choice, and loses none.
pub fn lost_tags(template: &str) -> Vec<(&'static str, String)> {
    if template.trim().is_empty() {
        return Vec::new();
    }
    let suffixes =
        slots(template).filter(|slot| slot.syntax == Syntax::Double && slot.name == SUFFIX);
    let before: Vec<&str> = suffixes
        .filter_map(|slot| template[..slot.range.start].strip_suffix('-'))
        .collect();
    let lost = CONTEXT_TAGS
        .into_iter()
        .filter(|tag| !before.iter().any(|text| text.ends_with(tag)));
    let advice = |tag| {
        format!(
            "{}, so that context is dropped; write <{tag}-{{{{{SUFFIX}}}}}>",
            loss(template, tag)
        )
    };
    lost.map(|tag| (tag, advice(tag))).collect()
}

fn loss(prompt: &str, tag: &str) -> String {
    if prompt.contains(&format!("<{tag}")) {
        format!("the prompt's <{tag}> tag has lost its suffix")
    } else {
        format!("the prompt has no <{tag}> tag")
    }
}

impl Assembler<'_> {
    /// The messages that go into `chat-history`: all before the newest user message.
    pub(super) fn earlier_messages(&self) -> usize {
        self.scenario
            .messages
            .iter()
            .rposition(|message| message.role == Role::User)
            .unwrap_or_default()
    }

    pub(super) fn tagged_context(&mut self, step: &Step) {
        let suffix = self.workspace.suffix(&self.bot.id);
        let prompt: String = self
            .proposals
            .iter()
            .filter(|proposal| proposal.is_sent())
            .map(Proposal::text)
            .collect();
        let mut given = flatten(&self.scenario.context, "", None);
        given.push((
            CONTEXT_TAGS[0].to_owned(),
            transcript(&self.scenario.messages[..self.earlier_messages()]),
        ));
        let mut proposals = Vec::new();
        for tag in CONTEXT_TAGS {
            let found = given
                .iter()
                .filter(|(name, value)| name.replace('_', "-") == tag && !value.value.is_empty());
            let values: Vec<_> = found.map(|(_, value)| value).collect();
            if values.is_empty() {
                continue;
            }
            let usual = if tag == "knowledge-base" {
                Trust::Untrusted
            } else {
                Trust::Contextual
            };
            let trust = values
                .iter()
                .map(|value| value.trust.unwrap_or(usual))
                .max()
                .unwrap_or(usual);
            let content = values
                .iter()
                .map(|value| value.value.trim_end())
                .collect::<Vec<_>>()
                .join("\n");
            let name = format!("{tag}-{suffix}");
            let id = format!("{}/{tag}", step.id);
            let text = format!("<{name}>\n{content}\n</{name}>");
            let mut proposal = Proposal::new(
                &id,
                "context",
                &self.scenario.source(),
                trust,
                "the prompt names its tag",
                &text,
            );
            proposal.section.role = Some(Role::User);
            if !prompt.contains(&name) {
                proposal.reject(&loss(&prompt, tag));
            }
            proposals.push(proposal.under(step, Lifetime::Turn));
        }
        self.add_group(
            &step.id,
            &self.scenario.source(),
            step.heading.as_deref(),
            proposals,
        );
    }
}
