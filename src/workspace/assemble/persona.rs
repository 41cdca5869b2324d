//! Persona mode: context inside tags whose suffix an outsider cannot guess.

use serde_json::json;

use super::Assembler;
use super::item::Item;
use crate::model::{Lifetime, Role, Trust};
use crate::workspace::formats::Step;
use crate::workspace::template::{SUFFIX, flatten, transcript};
use crate::workspace::{Syntax, ToolSpec, slots};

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
    lost.filter(|_| !template.trim().is_empty())
        .map(|tag| (tag, advice(tag)))
        .collect()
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
            .items
            .iter()
            .filter(|item| item.is_sent())
            .map(Item::text)
            .collect();
        let mut given = flatten(&self.scenario.context, "", None);
        given.push((
            CONTEXT_TAGS[0].to_owned(),
            transcript(&self.scenario.messages[..self.earlier_messages()]),
        ));
        let mut items = Vec::new();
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
            let (id, text) = (
                format!("{}/{tag}", step.id),
                format!("<{name}>\n{content}\n</{name}>"),
            );
            let mut item = Item::new(
                &id,
                "context",
                &self.scenario.source(),
                trust,
                "the prompt names its tag",
                &text,
            );
            item.section.role = Some(Role::User);
            items.push(
                item.under(step, Lifetime::Turn)
                    .unless((!prompt.contains(&name)).then(|| loss(&prompt, tag))),
            );
        }
        self.add_group(
            &step.id,
            &self.scenario.source(),
            step.heading.as_deref(),
            items,
        );
    }
}
