//! A proposed section, with what deciding on it and sending it take.

use super::Assembler;
use crate::model::{Lifetime, Name, RecordedSection, Role, Status, Trust};
use crate::workspace::formats::Step;
use crate::workspace::{ToolCall, ToolSpec, Unresolved};

#[derive(Debug, Clone, Default)]
pub struct Item {
    pub section: RecordedSection,
    /// The id and source of the group that it is shown in.
    pub group: Option<(Name, Name)>,
    pub form: Form,
    pub topic: Option<String>,
    pub unresolved: Vec<Unresolved>,
    /// The budget never takes it.
    pub pinned: bool,
    /// The budget may take its last lines and leave the rest.
    pub cuttable: bool,
    /// Parts of the history that have the same number go together.
    pub unit: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub enum Form {
    /// Text in the system prompt or in a message.
    #[default]
    Text,
    /// Sent only if one of the next so many items is.
    Heading(usize),
    /// Its text is a heading, under which the offered tools and these other lines are listed.
    ToolSummary(Vec<String>),
    /// A definition, and the ids of the skills that it is offered for.
    Tool(ToolSpec, Vec<Name>),
    Call(ToolCall),
    Result {
        call: String,
    },
}

impl Item {
    pub fn new(id: &str, kind: &str, source: &str, trust: Trust, reason: &str, text: &str) -> Item {
        let section = RecordedSection {
            id: id.into(),
            kind: Some(kind.into()),
            source: Some(source.into()),
            trust: Some(trust),
            reason: Some(reason.into()),
            text: Some(text.into()),
            ..RecordedSection::default()
        };
        Item {
            section,
            ..Item::default()
        }
    }

    /// Takes what the step declares over the producer's own choices.
    pub fn under(mut self, step: &Step, lifetime: Lifetime) -> Item {
        self.section.kind = step.kind.clone().or(self.section.kind);
        self.section.trust = step.trust.max(self.section.trust);
        self.section.lifetime = step.lifetime.or(Some(lifetime));
        self.section.role = self.section.role.or(Some(step.role));
        self
    }

    pub fn text(&self) -> &str {
        self.section.text.as_deref().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.section.kind.as_deref().unwrap_or_default()
    }

    pub fn role(&self) -> Role {
        self.section.role.unwrap_or_default()
    }

    pub fn is_sent(&self) -> bool {
        self.section.status.unwrap_or_default().reached_model()
    }

    pub fn drop(&mut self, reason: &str) {
        self.section.status = Some(Status::Dropped);
        self.section.reason = Some(reason.into());
    }

    /// Dropped for this reason, if there is one.
    pub fn unless(mut self, reason: Option<String>) -> Item {
        reason.inspect(|reason| self.drop(reason));
        self
    }
}

/// `items` after a heading that is sent only with them.
pub fn headed(id: &str, heading: Option<&str>, items: Vec<Item>) -> Vec<Item> {
    let (Some(heading), Some(first)) = (heading, items.first()) else {
        return items;
    };
    let mut head = Item::new(
        id,
        "heading",
        "pipeline",
        Trust::Trusted,
        "heads what follows",
        heading,
    );
    (head.section.role, head.section.lifetime) = (first.section.role, first.section.lifetime);
    head.form = Form::Heading(items.len());
    [head].into_iter().chain(items).collect()
}

impl Assembler<'_> {
    pub(super) fn add_group(
        &mut self,
        id: &str,
        source: &str,
        heading: Option<&str>,
        items: Vec<Item>,
    ) {
        let items = headed(&format!("{id}/heading"), heading, items).into_iter();
        self.items.extend(items.map(|item| Item {
            group: Some((id.into(), source.into())),
            ..item
        }));
    }
}
