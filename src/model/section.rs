//! One node of a turn's tree.

use std::ops::Range;
use std::sync::Arc;

use arcstr::literal;
use serde_json::Value;

use super::sequence::Iter;
use super::{
    Area, Fact, Lifetime, Name, Part, Role, SectionId, SectionKind, Sequence, Source, SourceMap,
    Status, TemplateUse, Text, Trust, TurnId, Values,
};

/// A leaf with text, or a group. Turns share the sections that did not change between them.
#[derive(Debug, Clone, Default)]
pub struct Section {
    pub id: SectionId,
    /// Set on the sections at the top of a turn.
    pub area: Option<Area>,
    pub kind: SectionKind,
    pub role: Role,
    pub source: Fact<Source>,
    pub trust: Fact<Trust>,
    /// Why it was sent, or left out, if that is known.
    pub reason: Option<Fact<Name>>,
    pub status: Status,
    pub lifetime: Option<Lifetime>,
    pub text: Text,
    pub children: Sequence<Arc<Section>>,
    /// The block of the request that this leaf is, or is a piece of.
    pub part: Option<Arc<Part>>,
    /// For a tool's result, its call.
    pub answers: Option<Arc<Part>>,
    /// A cache marker follows this leaf.
    pub cache_marker: bool,
    /// The JSON of the message that holds it.
    pub raw: Option<Text>,
    pub details: Option<Box<Details>>,
    /// In tokens. `None` until it is counted.
    pub cost: Option<i64>,
}

/// The fields that few sections have, boxed to keep the others small.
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
    pub candidates: Vec<Source>,
    /// Other values of a matched template's variables that would give the same text.
    pub other_readings: Vec<Values>,
    pub source_map: Option<SourceMap>,
    /// The stretches of its text that somebody less trusted supplied, in order.
    pub pasted: Vec<Pasted>,
}

/// A value inside a leaf's text, which keeps the trust of whoever supplied it.
#[derive(Debug, Clone, PartialEq)]
pub struct Pasted {
    pub range: Range<usize>,
    pub trust: Trust,
    pub origin: Source,
    /// In which it arrived. `None` for a document.
    pub turn: Option<TurnId>,
}

impl Section {
    /// A group that takes its role and trust from its children.
    pub fn group(
        id: impl Into<SectionId>,
        kind: SectionKind,
        source: Source,
        children: impl Into<Sequence<Arc<Section>>>,
    ) -> Section {
        let children = children.into();

        Section {
            id: id.into(),
            kind,
            role: children.first().map_or(Role::System, |child| child.role),
            source: Fact::inferred(source),
            trust: Fact::inferred(Section::shared_trust(&children)),
            children,
            ..Section::default()
        }
    }

    /// The trust that all the sent ones have, or else `Unknown`.
    pub fn shared_trust(sections: &Sequence<Arc<Section>>) -> Trust {
        let mut levels = sections
            .iter()
            .filter(|section| section.is_sent())
            .map(|section| section.trust.value);
        let first = levels.next().unwrap_or_default();
        if levels.all(|other| other == first) {
            first
        } else {
            Trust::Unknown
        }
    }

    /// The group at the top of a turn that holds one area.
    pub fn of_area(area: Area, children: impl Into<Sequence<Arc<Section>>>) -> Section {
        let (id, kind) = match area {
            Area::System => (literal!("system"), SectionKind::Instructions),
            Area::Tools => (literal!("tools"), SectionKind::Tools),
            Area::Schema => (literal!("schema"), SectionKind::Schema),
            Area::Messages => (literal!("messages"), SectionKind::Messages),
        };
        Section {
            area: Some(area),
            ..Section::group(id, kind, Source::Request, children)
        }
    }

    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    pub fn is_sent(&self) -> bool {
        self.status.reached_model()
    }

    /// Whether a prompt cache matches it in its place. A deferred tool is written where it is loaded.
    pub fn is_in_prefix(&self) -> bool {
        let tool = self.part.as_ref().and_then(|part| part.definition());
        self.is_sent() && !tool.is_some_and(|tool| tool.is_deferred())
    }

    pub fn is_tool_result(&self) -> bool {
        self.role == Role::Tool || self.part.as_ref().is_some_and(|part| part.is_result())
    }

    /// The id of the call that the leaf makes or answers, if the log gives one.
    pub fn call_id(&self) -> Option<&Name> {
        let id = &self.part.as_ref()?.call.as_ref()?.id;
        (!id.is_empty()).then_some(id)
    }

    /// The tool that this leaf defines, calls or answers for.
    pub fn tool(&self) -> Option<&Name> {
        let part = self.part.as_ref()?;
        match part.definition() {
            Some(tool) => tool.output.is_none().then_some(&tool.name),
            None => (part.call.as_ref()?.tool.as_ref())
                .or_else(|| self.answers.as_ref()?.call.as_ref()?.tool.as_ref()),
        }
    }

    /// As [`Section::tool`].
    pub fn tool_name(&self) -> Option<&str> {
        self.tool().map(Name::as_str)
    }

    /// The call that this result answers, as a leaf without an id.
    pub fn answered_call(&self) -> Option<Section> {
        let call = self.answers.as_ref()?;
        Some(Section {
            role: Role::Assistant,
            text: call.text.clone(),
            part: Some(call.clone()),
            ..Section::default()
        })
    }

    pub fn is_tool_call(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.is_call())
    }

    pub fn is_reasoning(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.is_reasoning())
    }

    /// The output schema counts as one. It has no `tool`.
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
        self.cost.unwrap_or(0)
    }

    /// What it adds to the turn's total.
    pub fn sent_tokens(&self) -> i64 {
        if self.is_sent() { self.tokens() } else { 0 }
    }

    pub fn template(&self) -> Option<&TemplateUse> {
        self.details.as_ref()?.template.as_ref()
    }

    /// Whether several places hold its text, so that none is called its source.
    pub fn has_candidates(&self) -> bool {
        (self.details.as_ref()).is_some_and(|details| !details.candidates.is_empty())
    }

    pub fn pasted(&self) -> &[Pasted] {
        self.details.as_ref().map_or(&[], |details| &details.pasted)
    }

    /// The trust of one byte of a leaf. The leaf's own is that of its least trusted value.
    pub fn trust_at(&self, offset: usize) -> Trust {
        let values = self.pasted().iter().filter(|it| it.range.contains(&offset));
        match values.map(|value| value.trust).max() {
            Some(trust) => trust,
            None if self.pasted().is_empty() => self.trust.value,
            None => self.role.usual_trust(),
        }
    }

    pub fn original(&self) -> Option<&Text> {
        self.details.as_ref()?.original.as_ref()
    }

    /// Its text, with whatever was cut off.
    pub fn whole_text(&self) -> &Text {
        self.original().unwrap_or(&self.text)
    }

    /// The text of the block of the request that it is, or is a piece of.
    pub fn block(&self) -> &Text {
        self.part.as_ref().map_or(&self.text, |part| &part.text)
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
        let failed = |section: &Section| section.part.as_deref().is_some_and(Part::has_failed);
        let is_renamed = match (&self.source.value, &other.source.value) {
            (Source::Speaker { name, .. }, Source::Speaker { name: other, .. }) => name != other,
            _ => false,
        };
        self.text == other.text
            && self.role == other.role
            && media(self) == media(other)
            && failed(self) == failed(other)
            && !is_renamed
    }

    /// The leaves at or below this section, in order.
    pub fn leaves(self: &Arc<Section>) -> impl Iterator<Item = &Arc<Section>> {
        walk(std::slice::from_ref(self)).filter(|section| section.is_leaf())
    }
}

/// Every section of a tree, parents before their children.
pub fn walk(roots: &[Arc<Section>]) -> impl Iterator<Item = &Arc<Section>> {
    let mut roots = roots.iter();
    // Most trees are two levels deep, and so need no list of the levels above.
    let mut siblings: Option<Iter<Arc<Section>>> = None;
    let mut above = Vec::new();
    std::iter::from_fn(move || {
        let section = loop {
            let Some(level) = &mut siblings else {
                break roots.next()?;
            };
            match level.next() {
                Some(section) => break section,
                None => siblings = above.pop(),
            }
        };
        if !section.is_leaf() {
            above.extend(siblings.replace(section.children.iter()));
        }
        Some(section)
    })
}
