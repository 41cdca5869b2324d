//! One node of a turn's tree.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::{Fact, Lifetime, Name, Part, Role, Status, TemplateUse, Text, Trust, Values};

/// A leaf with text, or a group. Turns share the sections that did not change between them.
#[derive(Debug, Clone, Default)]
pub struct Section {
    pub id: Name,
    pub kind: Name,
    pub role: Role,
    pub source: Fact<Name>,
    pub trust: Fact<Trust>,
    /// `None` where only the section's age is known: see [`Ages`](super::Ages).
    pub reason: Option<Fact<Name>>,
    pub status: Status,
    pub lifetime: Option<Lifetime>,
    pub text: Text,
    pub children: Vec<Arc<Section>>,
    /// The block of the request that this leaf is, or is a piece of.
    pub part: Option<Arc<Part>>,
    /// The tool that this leaf defines, calls or answers for.
    pub tool: Option<Name>,
    /// A cache marker follows this leaf.
    pub cache_marker: bool,
    /// The JSON of the message that holds it.
    pub raw: Option<Text>,
    pub details: Option<Box<Details>>,
    pub cost: Tokens,
}

/// What few sections have.
#[derive(Debug, Clone, Default)]
pub struct Details {
    /// The whole text of a truncated section.
    pub original: Option<Text>,
    pub template: Option<TemplateUse>,
    pub priority: Value,
    pub score: Value,
    pub version: Value,
    pub meta: Value,
    /// Places that hold this text, where there are too many to call one its source.
    pub candidates: Vec<Name>,
    /// Other values of a matched template's variables that would give the same text.
    pub other_readings: Vec<Values>,
}

/// A count that the token counter fills in later, so that the first screen need not wait for it.
pub type Tokens = OnceLock<i64>;

impl Section {
    /// A group that takes its role and trust from its children.
    pub fn group(
        id: impl Into<Name>,
        kind: impl Into<Name>,
        source: Name,
        children: Vec<Arc<Section>>,
    ) -> Section {
        let mut levels = children
            .iter()
            .filter(|child| child.is_sent())
            .map(|child| child.trust.value);
        let shared = levels
            .next()
            .filter(|first| levels.all(|other| other == *first));
        Section {
            id: id.into(),
            kind: kind.into(),
            role: children.first().map_or(Role::System, |child| child.role),
            source: Fact::inferred(source),
            trust: Fact::inferred(shared.unwrap_or_default()),
            children,
            ..Section::default()
        }
    }

    /// The id, without what the id of its parent already says.
    pub fn label(&self, parent: &str) -> &str {
        let own = self
            .id
            .strip_prefix(parent.trim_end_matches('/'))
            .and_then(|rest| rest.strip_prefix('/'));
        own.filter(|own| !own.is_empty() && !parent.is_empty())
            .unwrap_or(&self.id)
    }

    /// Its trust with the mark of its basis or, for a group that holds several levels, "mixed".
    pub fn trust_label(&self) -> String {
        let is_mixed = self.trust == Fact::inferred(Trust::Unknown) && !self.is_leaf();
        if is_mixed {
            "mixed".to_owned()
        } else {
            self.trust.marked()
        }
    }

    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    pub fn is_sent(&self) -> bool {
        self.status.reached_model()
    }

    pub fn is_tool_result(&self) -> bool {
        self.role == Role::Tool || self.part.as_ref().is_some_and(|part| part.is_result())
    }

    pub fn is_tool_call(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.is_call())
    }

    pub fn is_tool_definition(&self) -> bool {
        self.part
            .as_ref()
            .is_some_and(|part| part.definition().is_some())
    }

    /// Whether it is text that the model takes as orders, as opposed to a tool's definition.
    pub fn is_instruction(&self) -> bool {
        self.role.instructs() && !self.is_tool_definition()
    }

    /// What it costs or, if it was dropped, would have cost. Zero until counted.
    pub fn tokens(&self) -> i64 {
        self.cost.get().copied().unwrap_or(0)
    }

    pub fn template(&self) -> Option<&TemplateUse> {
        self.details.as_ref()?.template.as_ref()
    }

    pub fn original(&self) -> Option<&Text> {
        self.details.as_ref()?.original.as_ref()
    }

    /// Its text, with whatever was cut off.
    pub fn whole_text(&self) -> &Text {
        self.original().unwrap_or(&self.text)
    }

    /// Whether both are pieces of one block of the request.
    pub fn same_part(&self, other: &Section) -> bool {
        self.part
            .as_ref()
            .zip(other.part.as_ref())
            .is_some_and(|(own, other)| Arc::ptr_eq(own, other))
    }

    /// Whether the model would see no difference between the two.
    pub fn same_content(&self, other: &Section) -> bool {
        let media = |section: &Section| Some(section.part.as_ref()?.media()?.fingerprint);
        self.text == other.text && self.role == other.role && media(self) == media(other)
    }

    /// The leaves at or below this section, in order.
    pub fn leaves(self: &Arc<Section>) -> impl Iterator<Item = &Arc<Section>> {
        walk(std::slice::from_ref(self)).filter(|section| section.is_leaf())
    }
}

/// Every section of a tree, parents before their children.
pub fn walk(roots: &[Arc<Section>]) -> impl Iterator<Item = &Arc<Section>> {
    let mut levels = vec![roots.iter()];
    std::iter::from_fn(move || {
        loop {
            match levels.last_mut()?.next() {
                Some(section) if section.is_leaf() => return Some(section),
                Some(section) => {
                    levels.push(section.children.iter());
                    return Some(section);
                }
                None => drop(levels.pop()),
            }
        }
    })
}
