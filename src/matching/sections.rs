//! Turns marks into sections: a leaf that is partly matched is split, and a template that spans
//! several leaves becomes one. Joined, the leaves still give the same text.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::choice::Choice;
use super::conditions::LeftOut;
use super::evidence::TELLING_WEIGHT;
use super::marks::{self, Mark};
use super::pieces::{self, Origin, Piece};
use super::search::Block;
use super::squeezed::weight;
use super::{rivals, tools};
use crate::model::rewrite::{Replacements, rewrite, uncounted, with_children};
use crate::model::{
    Basis, Description, Details, Fact, Ids, Match, MatchedText, Name, Section, SectionId, Sequence,
    Source, SourceMap, Status, Text, Trust, walk,
};
use crate::sources::plain_words;
use crate::text::after_line_breaks;

pub const FOUND_NOWHERE: &str = "in no file: probably from a database or a service";
/// How many places of a tie are listed. All are counted.
const MOST_CANDIDATES: usize = 8;

type Stretch<'a> = (Range<usize>, Option<&'a Mark>);
type Parents = FxHashMap<*const Section, SectionId>;
/// The groups whose rows are to take their place.
type Loose = FxHashSet<*const Section>;

/// The row with its sources. `choices` has one for each group of rivals in the `blocks`, in order.
/// `uses_sources` says that they are the application's, so that it means something if they lack a text.
pub fn of_row(
    row: &Arc<Section>,
    blocks: &[Block],
    mut choices: &[Choice],
    uses_sources: bool,
) -> Arc<Section> {
    let mut replacements = Replacements::default();
    let mut ids = Ids::from_iter(walk(std::slice::from_ref(row)).map(|it| it.id.clone()));
    let parents = parents_in(row);
    let mut loose = Loose::default();
    for block in blocks {
        let mut matched = block.texts.iter().map(|(pointer, text)| {
            let (own, rest) = choices.split_at(text.groups.len());
            choices = rest;
            (
                pointer.clone(),
                rivals::matched(&text.text, &text.groups, own),
            )
        });
        let exported = &block.texts[0].1.exported;
        if block.leaves[0].is_tool_definition() {
            let leaf = &block.leaves[0];
            let descriptions = tools::descriptions(&leaf.text, matched);
            if let Some(tool) = tool(leaf, descriptions, exported.first()) {
                replacements.insert(Arc::as_ptr(leaf), Some(Arc::new(tool)));
            }
        } else if let Some((_, mut matched)) = matched.next() {
            let marks = [
                marks::marks(&matched, &matched.text.peek()),
                exported.clone(),
            ]
            .concat();
            // A workspace's template is given to its section, in the place of a map.
            let is_in_file = |found: &Arc<Match>| found.in_workspace.is_none();
            matched.matches.retain(is_in_file);
            matched.ties.retain(|tie| tie.iter().all(is_in_file));
            let mut rows = Rows {
                matched: Arc::new(matched),
                ids: &mut ids,
                parents: &parents,
                loose: &mut loose,
                uses_sources,
            };
            rows.replace(&block.leaves, &marks, &mut replacements);
        }
    }
    rewrite(row, &replacements).map_or_else(|| row.clone(), |row| dissolved(&row, &loose))
}

fn parents_in(row: &Arc<Section>) -> Parents {
    let mut parents = Parents::default();
    for group in walk(std::slice::from_ref(row)) {
        let children = group.children.iter();
        parents.extend(children.map(|child| (Arc::as_ptr(child), group.id.clone())));
    }
    parents
}

fn dissolved(section: &Arc<Section>, loose: &Loose) -> Arc<Section> {
    if loose.is_empty() || section.is_leaf() {
        return section.clone();
    }
    let mut children = Vec::new();
    for child in section.children.iter() {
        if loose.contains(&Arc::as_ptr(child)) {
            children.extend(child.children.iter().cloned());
        } else {
            children.push(dissolved(child, loose));
        }
    }
    with_children(section, Sequence::from_iter(children))
}

/// Makes the rows of one matched text.
struct Rows<'a> {
    matched: Arc<MatchedText>,
    ids: &'a mut Ids,
    parents: &'a Parents,
    loose: &'a mut Loose,
    uses_sources: bool,
}

impl Rows<'_> {
    /// The matched text is the `leaves` joined.
    fn replace(&mut self, leaves: &[Arc<Section>], marks: &[Mark], into: &mut Replacements) {
        if marks.is_empty() && !self.uses_sources {
            return;
        }
        let matched = self.matched.clone();
        let text = matched.text.peek();
        let mut ends: Vec<usize> = Vec::new();
        for leaf in leaves {
            ends.push(ends.last().unwrap_or(&0) + leaf.text.len());
        }
        let cached = leaves.iter().zip(&ends).filter(|it| it.0.cache_marker);
        let cached: Vec<usize> = cached.map(|(_, end)| *end).collect();
        let mut done = 0;
        for (leaf, end) in leaves.iter().zip(&ends) {
            let own = end - leaf.text.len()..*end;
            let free = done.max(own.start)..own.end;
            let stretches = stretches(marks, &text, free, leaf.is_instruction());
            done = stretches.last().map_or(done, |(last, _)| last.end);
            let replacement = match &stretches[..] {
                [] if own.is_empty() => continue,
                [] => None,
                [only] => {
                    let id = self.id_in_place_of(leaf, only.0 == own, only);
                    Some(Arc::new(self.row(leaf, id, only, &text, &cached)))
                }
                several => {
                    // A heading that one template wrote says nothing of the texts after it.
                    let (first, mark) = &several[0];
                    let is_misnamed =
                        is_unnamed(leaf) || first.start > own.start || has_name(*mark);
                    let parent = self.parents.get(&Arc::as_ptr(leaf)).filter(|_| is_misnamed);
                    if parent.is_some() {
                        self.ids.give_back(&leaf.id);
                    }
                    let rows = several.iter().map(|stretch| {
                        let name = self.name_of(stretch);
                        let id = self.ids.under(parent.unwrap_or(&leaf.id), &name);
                        self.row(leaf, id, stretch, &text, &cached)
                    });
                    let group = Arc::new(group(uncounted(leaf), rows.collect()));
                    self.loose.extend(parent.map(|_| Arc::as_ptr(&group)));
                    Some(group)
                }
            };
            into.insert(Arc::as_ptr(leaf), replacement);
        }
    }

    fn id_in_place_of(&mut self, leaf: &Arc<Section>, is_same: bool, only: &Stretch) -> SectionId {
        // A heading that the leaf no longer begins and ends with would name it wrongly.
        let is_misnamed = !is_same || (is_unnamed(leaf) && has_name(only.1));
        let is_in_workspace = only.1.is_some_and(|mark| mark.in_workspace.is_some());
        match self.parents.get(&Arc::as_ptr(leaf)) {
            Some(parent) if is_misnamed && !is_in_workspace => {
                self.ids.give_back(&leaf.id);
                let name = self.name_of(only);
                self.ids.under(parent, &name)
            }
            _ => leaf.id.clone(),
        }
    }

    /// That of its template or, if it has none, of the expression that gave it. It may be empty.
    fn name_of(&self, (range, mark): &Stretch) -> Name {
        match mark {
            Some(mark) if mark.places.len() == 1 => mark.name.clone(),
            Some(_) => Name::default(),
            None => pieces::longest_name(self.expression_of(range).as_deref().unwrap_or_default()),
        }
    }

    /// The expression whose value is most of the range.
    fn expression_of(&self, range: &Range<usize>) -> Option<Name> {
        let hole = self.matched.hole_at(range.start + range.len() / 2)?;
        (2 * hole.range.len() > range.len()).then(|| hole.expression.clone())
    }

    /// `cached` are the offsets that a cache marker follows.
    fn row(
        &mut self,
        leaf: &Section,
        id: SectionId,
        (range, mark): &Stretch,
        text: &str,
        cached: &[usize],
    ) -> Section {
        let mut row = self.part_of(leaf, id, range, text, cached);
        let Some(mark) = mark else {
            self.note_unmatched(&mut row, self.expression_of(range));
            return row;
        };
        give_source(&mut row, mark);
        let pieces = pieces::tidied(mark.pieces.clone(), range, text);
        let mut reasons = pieces.iter().filter(|it| it.is_sent()).map(|it| &it.reason);
        let first = reasons.next().cloned().flatten();
        if reasons.all(|other| *other == first) {
            give_reason(&mut row, first);
        }
        if pieces.iter().all(Piece::is_written) && pieces.len() <= 1 {
            return row;
        }
        let children = pieces.into_iter().map(|piece| {
            let name = match &*piece.name {
                "" => self.name_of(&(piece.range.clone(), None)),
                _ => piece.name,
            };
            let id = self.ids.under(&row.id, &name);
            let mut child = self.part_of(leaf, id, &piece.range, text, cached);
            give_reason(&mut child, piece.reason);
            match piece.origin {
                Origin::Written(source) => child.source = Fact::matched(source),
                Origin::Value(expression) => self.note_unmatched(&mut child, Some(expression)),
                Origin::LeftOut(branch) => child = dropped(child, branch),
            }
            child
        });
        let children = children.collect();
        group(row, children)
    }

    fn part_of(
        &self,
        leaf: &Section,
        id: SectionId,
        range: &Range<usize>,
        text: &str,
        cached: &[usize],
    ) -> Section {
        let mut section = Section {
            id,
            cache_marker: cached.contains(&range.end),
            ..uncounted(leaf)
        };
        if *section.text.peek() != text[range.clone()] {
            section.text = text[range.clone()].into();
        }
        if !self.matched.matches.is_empty() || !self.matched.ties.is_empty() {
            section.details.get_or_insert_default().source_map = Some(SourceMap::Text {
                whole: self.matched.clone(),
                start: range.start,
            });
        }
        section
    }

    /// Says what is known of instructions that no file holds. They may be the value of an expression.
    fn note_unmatched(&self, section: &mut Section, expression: Option<Name>) {
        if !section.is_instruction() {
            return;
        }
        if let Some(expression) = expression {
            section.source = Fact::inferred(Source::Value(expression));
        }
        // The code itself may well have made data, but somebody wrote sentences.
        let is_written =
            |text: &str| weight(text) >= 2 * TELLING_WEIGHT && plain_words(text).1 > 0.75;
        if self.uses_sources && is_written(&section.text.peek()) {
            section.reason.get_or_insert(Fact::inferred(FOUND_NOWHERE));
        }
    }
}

fn group(row: Section, children: Vec<Section>) -> Section {
    let mut details = row.details;
    if let Some(details) = &mut details {
        details.source_map = None;
    }
    Section {
        children: children.into_iter().map(Arc::new).collect(),
        text: Text::default(),
        part: None,
        cache_marker: false,
        details,
        ..row
    }
}

fn dropped(place: Section, branch: LeftOut) -> Section {
    let matched = branch.matched;
    Section {
        id: place.id,
        kind: place.kind,
        role: place.role,
        source: Fact::matched(matched.matches[0].source_from(&matched.text, 0)),
        trust: Fact::inferred(Trust::Trusted),
        reason: Some(Fact::matched(branch.reason)),
        status: Status::Dropped,
        text: matched.text.clone(),
        details: Some(Box::new(Details {
            source_map: Some(SourceMap::Text {
                whole: matched,
                start: 0,
            }),
            ..Details::default()
        })),
        ..Section::default()
    }
}

fn give_reason(section: &mut Section, reason: Option<Name>) {
    let is_recorded = |known: &Fact<Name>| known.basis == Basis::Recorded;
    if reason.is_some() && !section.reason.as_ref().is_some_and(is_recorded) {
        section.reason = reason.map(Fact::matched);
    }
}

/// A tool stays one row. Its source is that of its description, or else of a parameter's.
/// `None` if nothing was found.
fn tool(leaf: &Section, descriptions: Vec<Description>, kept: Option<&Mark>) -> Option<Section> {
    let mut tool = leaf.clone();
    if let Some(mark) = kept {
        give_source(&mut tool, mark);
        return Some(tool);
    }
    let first = descriptions.iter().find_map(|one| {
        let found = one.matched.matches.first()?;
        Some(found.source_from(&one.matched.text, 0))
    });
    let tie = descriptions
        .iter()
        .find_map(|one| Some((&one.matched.text, one.matched.ties.first()?)));
    match (first, tie) {
        (Some(source), _) => tool.source = Fact::matched(source),
        (None, Some((text, rivals))) => {
            let places = rivals.iter().map(|rival| rival.source_from(text, 0));
            give_candidates(&mut tool, places.collect());
        }
        (None, None) => return None,
    }
    tool.details.get_or_insert_default().source_map = Some(SourceMap::Tool(descriptions));
    Some(tool)
}

/// The stretches that start within `range`. A marked one may end beyond it.
fn stretches<'a>(
    marks: &'a [Mark],
    text: &str,
    range: Range<usize>,
    is_instruction: bool,
) -> Vec<Stretch<'a>> {
    let mut stretches: Vec<Stretch> = Vec::new();
    let mut at = range.start;
    // A dash, a number, a rule or a tag that code put between two templates is not worth a row.
    let is_filler = |range: Range<usize>, mark: &Mark| match mark.in_workspace {
        Some(_) => text[range].trim().is_empty(),
        None => is_separator(&text[range]),
    };
    let first = marks.partition_point(|mark| mark.range.end <= range.start);
    for mark in marks[first..]
        .iter()
        .take_while(|mark| mark.range.start < range.end)
    {
        if at >= range.end {
            break;
        }
        let start = mark.range.start.max(at);
        let is_its_heading =
            is_instruction && mark.in_workspace.is_none() && pieces::is_heading(&text[at..start]);
        if !is_filler(at..start, mark) && !is_its_heading {
            stretches.push((at..start, None));
            at = start;
        }
        // The line breaks after a stretch are part of it.
        let end = after_line_breaks(text, mark.range.end);
        stretches.push((at..end, Some(mark)));
        at = end;
    }
    match stretches.last_mut() {
        _ if at >= range.end => {}
        Some((last, Some(mark))) if is_filler(at..range.end, mark) => last.end = range.end,
        _ => stretches.push((at..range.end, None)),
    }
    stretches
}

fn is_separator(text: &str) -> bool {
    let is_tag =
        |line: &str| line.starts_with('<') && line.find([' ', '>']) == Some(line.len() - 1);
    let rest: String = text.lines().filter(|line| !is_tag(line.trim())).collect();
    !rest.contains(char::is_alphabetic) && rest.matches(char::is_numeric).count() <= 2
}

/// Whether no heading or tag has given the leaf a name.
fn is_unnamed(leaf: &Section) -> bool {
    let name = leaf.id.rsplit('/').next().unwrap_or_default();
    name.split('#').next() == Some("text")
}

/// Whether it is known to be one template of the user's files.
fn has_name(mark: Option<&Mark>) -> bool {
    mark.is_some_and(|mark| mark.in_workspace.is_none() && mark.places.len() == 1)
}

fn give_candidates(section: &mut Section, mut places: Vec<Source>) {
    if let [first, second, others @ ..] = &places[..] {
        let more = if others.is_empty() { "" } else { ", …" };
        let reason = format!("found in {} places: {first}, {second}{more}", places.len());
        section.reason.get_or_insert(Fact::inferred(reason));
    }
    places.truncate(MOST_CANDIDATES);
    places.shrink_to_fit();
    section.details.get_or_insert_default().candidates = places;
}

fn give_source(section: &mut Section, mark: &Mark) {
    let [place] = &mark.places[..] else {
        return give_candidates(section, mark.places.clone());
    };
    section.source = Fact::matched(place.clone());
    if let Some(used) = &mark.in_workspace {
        let template = &used.template;
        let layer = template.layer.unwrap_or_default();
        let reason = format!("template {}, {layer} layer", template.key);
        give_reason(section, Some(reason.into()));
        let details = section.details.get_or_insert_default();
        details.template = Some(template.clone());
        details.other_readings = used.other_readings.clone();
    }
}
