//! One thing that a conversation has or lacks, and how to say it.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::Described;
use super::measures::Measure;
use super::sides::Member;
use crate::analysis::{self, InstructionReader, Slot, calls};
use crate::filter::{Filter, Topic};
use crate::model::{Area, Hole, Name, Role, Section, Turn, TurnId};
use crate::secrets::redact::{self, Redactor};
use crate::text::{ValueKind, in_quotes, line_start};

/// In cells.
const LONGEST_QUOTE: usize = 240;
/// More features than this in one row are of no use to a reader.
const MOST_TOGETHER: usize = 12;

#[derive(Clone)]
pub struct Feature<'a> {
    pub kind: Kind<'a>,
    /// The feature is that some call does not have `kind`.
    pub is_lacking: bool,
    /// The conversations that have it, ascending.
    pub members: Vec<Member>,
    /// Where the first of them first has it, unless `kind` lists its turns.
    pub first_turn: Option<TurnId>,
}

/// A leaf is the first that had the feature.
#[derive(Clone)]
pub enum Kind<'a> {
    Slot(&'a Slot, &'a analysis::Value),
    /// A value in a message that was matched to a template.
    Hole(&'a Section, Box<Hole>),
    /// These bytes of the leaf.
    Passage(&'a Section, Range<usize>),
    Offered(&'a Section),
    /// Of a tool, or of the output.
    Definition(&'a Section),
    /// A path in a tool's result, and its value.
    Returned(&'a Section, Box<(String, Value)>),
    ToolError(&'a Section),
    Model(&'a Name),
    Agent(&'a Name),
    /// A path among the settings or the metadata, and its value.
    Field(Box<(String, Value)>),
    /// A check, and the turns in which it finds something.
    Finding(&'static str, Vec<TurnId>),
    Measure(Measure, i64),
}

impl<'a> Feature<'a> {
    pub fn new(kind: Kind<'a>, members: Vec<Member>) -> Feature<'a> {
        Feature {
            kind,
            is_lacking: false,
            members,
            first_turn: None,
        }
    }

    pub fn measure(&self) -> Option<Measure> {
        match self.kind {
            Kind::Measure(measure, _) => Some(measure),
            _ => None,
        }
    }

    /// Among features that always occur together, the lowest leads: what is plainly broken, then
    /// what can be edited, then what only describes the call.
    pub fn rank(&self) -> (u8, bool) {
        let rank = match &self.kind {
            Kind::Slot(_, value) if value.shape.is_missing() => 0,
            Kind::Hole(_, hole) if ValueKind::of(hole.value.trim()).is_missing() => 0,
            Kind::Passage(..) if !self.is_lacking => 1,
            Kind::Slot(..) | Kind::Hole(..) | Kind::Passage(..) => 2,
            Kind::Offered(_) | Kind::Definition(_) => 3,
            Kind::ToolError(_) | Kind::Returned(..) => 4,
            Kind::Model(_) | Kind::Agent(_) | Kind::Field(_) => 5,
            Kind::Finding(..) => 6,
            Kind::Measure(..) => 7,
        };
        (rank, self.is_lacking)
    }

    fn leaf(&self) -> Option<&'a Section> {
        match self.kind {
            Kind::Hole(leaf, _)
            | Kind::Passage(leaf, _)
            | Kind::Offered(leaf)
            | Kind::Definition(leaf)
            | Kind::Returned(leaf, _)
            | Kind::ToolError(leaf) => Some(leaf),
            _ => None,
        }
    }

    pub fn is_implied_by(&self, filter: &Filter, reader: &InstructionReader) -> bool {
        let is_about = |leaf: &Section, text: &str| {
            let section = &leaf.id;
            filter.is_about(Topic::Text { text, section })
        };
        let tool = self.leaf().and_then(|leaf| leaf.tool_name());
        let has_failed = |leaf: &Section| leaf.part.as_deref().is_some_and(analysis::is_tool_error);
        if tool.is_some_and(|tool| filter.is_about(Topic::Tool(tool)))
            || (self.leaf().is_some_and(has_failed) && filter.is_about(Topic::ToolError))
        {
            return true;
        }
        match &self.kind {
            Kind::Slot(_, value) => value.whereabouts(reader).is_some_and(|place| {
                is_about(
                    &place.section,
                    line_around(&place.section.text, &place.range),
                )
            }),
            Kind::Hole(leaf, hole) => is_about(leaf, line_around(&leaf.text, &hole.range)),
            Kind::Passage(leaf, range) => is_about(leaf, line_around(&leaf.text, range)),
            Kind::Offered(leaf)
            | Kind::Definition(leaf)
            | Kind::Returned(leaf, _)
            | Kind::ToolError(leaf) => is_about(leaf, &leaf.text),
            Kind::Model(_) => filter.is_about(Topic::Model),
            Kind::Agent(_) => filter.is_about(Topic::Agent),
            Kind::Field(field) => filter.is_about(Topic::Field(&field.0)),
            Kind::Finding(check, _) => filter.is_about(Topic::Finding(check)),
            Kind::Measure(measure, _) if measure.is_time() => filter.is_about(Topic::Time),
            Kind::Measure(..) => filter.is_about(Topic::Length),
        }
    }

    /// The turn to look at, and to test, among those of its first conversation: the last in which
    /// the model acted on it with a tool, or else the last that has it.
    pub fn example_in(&self, turns: &[&Arc<Turn>]) -> TurnId {
        let has_it = |turn: &Turn| match (&self.kind, self.leaf()) {
            (Kind::Slot(_, value), _) => value.turns.binary_search(&turn.id).is_ok(),
            (Kind::Finding(_, found), _) => found.binary_search(&turn.id).is_ok(),
            (Kind::Passage(leaf, range), _) => {
                let mut leaves = turn.sent_leaves();
                leaves.any(|it| it.text.contains(&leaf.text[range.clone()])) != self.is_lacking
            }
            (_, Some(leaf)) => turn.sent_leaves().any(|it| it.text == leaf.text) != self.is_lacking,
            (_, None) => self.first_turn.is_none_or(|first| first <= turn.id),
        };
        let latest = || turns.iter().rev();
        let acting = latest().find(|turn| calls(turn).next().is_some() && has_it(turn));
        let found = acting.or_else(|| latest().find(|turn| has_it(turn)));
        let found = found.map(|turn| turn.id).or(self.first_turn);
        found.unwrap_or(turns[0].id)
    }

    pub fn described(&self, reader: &InstructionReader, redactor: &Redactor) -> Described {
        let mut section = self.leaf().map(|leaf| leaf.id.clone());
        let source = match &self.kind {
            Kind::Slot(_, value) => value.whereabouts(reader).and_then(|place| {
                section = Some(place.section.id.clone());
                place.source
            }),
            Kind::Hole(_, hole) => Some(hole.source.clone()),
            Kind::Passage(leaf, range) => Some(leaf.source_at(range.start)),
            _ => self.leaf().map(|leaf| leaf.source.value.clone()),
        };
        Described {
            what: redactor.text(&self.phrase(reader, redactor)).into_owned(),
            // An id is made of the section's first words.
            section: section.map(|id| (&*redactor.text(&id)).into()),
            source: source.filter(|source| source.path().is_some()),
        }
    }

    fn phrase(&self, reader: &InstructionReader, redactor: &Redactor) -> String {
        // Text is redacted before it is cut, since half a credential is not recognised.
        let quoted = |text: &str| match redactor.text(text).trim() {
            "" => "blank".to_owned(),
            text => in_quotes(text, LONGEST_QUOTE),
        };
        let excerpt = |leaf: &Section, range: &Range<usize>| {
            let secrets = redact::ranges(&leaf.text);
            quoted(&redact::without(&leaf.text, range.clone(), secrets))
        };
        let shown = |(path, value): &(String, Value)| {
            let mut value = value.clone();
            redactor.json_under(path.rsplit('.').next().unwrap_or(path), &mut value);
            value.as_str().map_or_else(|| value.to_string(), quoted)
        };
        let tool = self.leaf().and_then(|leaf| leaf.tool_name());
        let tool = tool.unwrap_or("a tool");
        let is = if self.is_lacking { "is not" } else { "is" };
        match &self.kind {
            Kind::Slot(slot, value) => {
                let expression = value.whereabouts(reader).and_then(|it| it.expression);
                let name = expression.as_deref().unwrap_or("the value");
                format!(
                    "{name} in {} is {}",
                    quoted(&slot.label_with("{}")),
                    quoted(&value.text(reader))
                )
            }
            Kind::Hole(leaf, hole) => {
                format!("{} is {}", hole.expression, excerpt(leaf, &hole.range))
            }
            Kind::Passage(leaf, range) => {
                let holder = match leaf.role {
                    _ if self.is_lacking => "the instructions lack".to_owned(),
                    _ if leaf.is_tool_result() => format!("{tool} returned"),
                    Role::System | Role::Developer => "the instructions have".to_owned(),
                    _ => "a message has".to_owned(),
                };
                format!("{holder} {}", excerpt(leaf, range))
            }
            Kind::Definition(leaf) if leaf.area == Some(Area::Schema) => {
                format!("the output schema {is} {}", quoted(&leaf.text))
            }
            Kind::Offered(_) => format!("the tool {tool} {is} offered"),
            Kind::Definition(leaf) => {
                format!("the tool {tool} {is} defined as {}", quoted(&leaf.text))
            }
            Kind::Returned(_, field) if field.0.is_empty() => {
                format!("{tool} returned {}", shown(field))
            }
            Kind::Returned(_, field) => format!("{tool} returned {}: {}", field.0, shown(field)),
            Kind::ToolError(_) => format!("{tool} failed"),
            Kind::Model(model) => format!("the model {is} {model}"),
            Kind::Agent(agent) => format!("the agent {is} {agent}"),
            Kind::Field(field) => format!("{} {is} {}", field.0, shown(field)),
            Kind::Finding(check, _) => format!("it has the finding {check}"),
            Kind::Measure(measure, threshold) => measure.phrase(*threshold),
        }
    }

    /// Takes in the next feature of its row, if that only goes on with it or says it again.
    fn absorbs(&mut self, next: &Feature) -> bool {
        let is_same_way = self.is_lacking == next.is_lacking;
        match (&mut self.kind, &next.kind) {
            (Kind::Passage(leaf, range), Kind::Passage(other, more)) => {
                let between = leaf.text.get(range.end..more.start);
                let goes_on = is_same_way
                    && std::ptr::eq(*leaf, *other)
                    && between.is_some_and(|between| between.trim().is_empty());
                if goes_on {
                    range.end = more.end;
                }
                goes_on
            }
            (Kind::Offered(one) | Kind::Definition(one), Kind::Definition(other)) => {
                one.tool() == other.tool()
            }
            (Kind::Model(_), Kind::Model(_)) | (Kind::Agent(_), Kind::Agent(_)) => !is_same_way,
            (Kind::Field(one), Kind::Field(other)) => one.0 == other.0 && !is_same_way,
            _ => false,
        }
    }
}

/// The features of one row without those that add nothing. They come without their conversations.
pub fn telling<'a>(together: &[&Feature<'a>]) -> Vec<Feature<'a>> {
    let mut kept: Vec<Feature> = Vec::new();
    for feature in together {
        if !kept.iter_mut().any(|it| it.absorbs(feature)) && kept.len() < MOST_TOGETHER {
            kept.push(Feature {
                kind: feature.kind.clone(),
                members: Vec::new(),
                ..**feature
            });
        }
    }
    kept
}

/// The whole lines that hold these bytes.
fn line_around<'t>(text: &'t str, range: &Range<usize>) -> &'t str {
    let start = line_start(text, range.start);
    let end = text[range.end..]
        .find('\n')
        .map_or(text.len(), |at| range.end + at);
    &text[start..end]
}
