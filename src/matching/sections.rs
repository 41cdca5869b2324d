//! Turns marks into sections: a leaf that is partly matched is split, and a template that spans
//! several leaves becomes one. Joined, the leaves still give the same text.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::choice::Choice;
use super::marks::{self, Mark};
use super::search::Block;
use super::{rivals, tools};
use crate::model::rewrite::{Replacements, rewrite, uncounted};
use crate::model::{
    Basis, Description, Fact, Match, MatchedText, Section, SectionId, SourceMap, Text, walk,
};

type Piece<'a> = (Range<usize>, Option<&'a Mark>);

/// The row with its sources. `choices` has one for each group of rivals in the `blocks`, in order.
pub fn of_row(row: &Arc<Section>, blocks: &[Block], mut choices: &[Choice]) -> Arc<Section> {
    let mut replacements = Replacements::default();
    let mut ids = Ids::of(row);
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
            let texts = matched.map(|(pointer, text)| (pointer, Arc::new(text)));
            tool(
                &block.leaves[0],
                texts.collect(),
                exported.first(),
                &mut replacements,
            );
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
            text(
                &marks,
                &Arc::new(matched),
                &block.leaves,
                &mut ids,
                &mut replacements,
            );
        }
    }
    rewrite(row, &replacements).unwrap_or_else(|| row.clone())
}

/// The ids that are taken in one row.
struct Ids(FxHashSet<SectionId>);

impl Ids {
    fn of(row: &Arc<Section>) -> Ids {
        Ids(walk(std::slice::from_ref(row))
            .map(|section| section.id.clone())
            .collect())
    }

    fn take(&mut self, parent: &str, name: &str) -> SectionId {
        let mut id = SectionId::from(format!("{parent}/{name}"));
        let mut number = 1;
        while !self.0.insert(id.clone()) {
            number += 1;
            id = format!("{parent}/{name}#{number}").into();
        }
        id
    }
}

/// The matched text is the `leaves` joined.
fn text(
    marks: &[Mark],
    matched: &Arc<MatchedText>,
    leaves: &[Arc<Section>],
    ids: &mut Ids,
    replacements: &mut Replacements,
) {
    if marks.is_empty() {
        return;
    }
    let text = matched.text.peek();
    let mut ends: Vec<usize> = Vec::new();
    for leaf in leaves {
        ends.push(ends.last().unwrap_or(&0) + leaf.text.len());
    }
    let mut done = 0;
    for (leaf, end) in leaves.iter().zip(&ends) {
        let own = end - leaf.text.len()..*end;
        let pieces = pieces(marks, &text, done.max(own.start)..own.end);
        done = pieces.last().map_or(done, |(last, _)| last.end);
        let mut sections = Vec::new();
        for (range, mark) in &pieces {
            let mut section = uncounted(leaf);
            if *range != own {
                section.text = text[range.clone()].into();
            }
            let closed = ends.binary_search(&range.end);
            section.cache_marker = closed.is_ok_and(|index| leaves[index].cache_marker);
            if let Some(mark) = mark {
                give_source(&mut section, mark);
            }
            if !matched.matches.is_empty() || !matched.ties.is_empty() {
                section.details.get_or_insert_default().source_map = Some(SourceMap::Text {
                    whole: matched.clone(),
                    start: range.start,
                });
            }
            sections.push(section);
        }
        let replacement = match &pieces[..] {
            [] => None,
            [(range, mark)] => sections.pop().map(|mut only| {
                let (parent, heading) = leaf.id.rsplit_once('/').unwrap_or_default();
                // A heading that the leaf no longer begins and ends with would name it wrongly.
                let is_misnamed = heading.split('#').next() == Some("text") || *range != own;
                if let Some(Mark {
                    name,
                    in_workspace: None,
                    places,
                    ..
                }) = mark
                    && places.len() == 1
                    && is_misnamed
                    && !parent.is_empty()
                {
                    only.id = ids.take(parent, name);
                }
                only
            }),
            _ => {
                for (section, (_, mark)) in sections.iter_mut().zip(&pieces) {
                    section.id = ids.take(&leaf.id, name_of(*mark));
                }
                Some(Section {
                    children: sections.into_iter().map(Arc::new).collect(),
                    text: Text::default(),
                    part: None,
                    cache_marker: false,
                    ..uncounted(leaf)
                })
            }
        };
        replacements.insert(Arc::as_ptr(leaf), replacement.map(Arc::new));
    }
}

/// A tool stays one row. Its source is that of its description, or else of a parameter's.
fn tool(
    leaf: &Arc<Section>,
    texts: Vec<(Option<String>, Arc<MatchedText>)>,
    kept: Option<&Mark>,
    replacements: &mut Replacements,
) {
    let mut taken = Vec::new();
    let mut descriptions = Vec::new();
    for (pointer, matched) in texts {
        let spelled = tools::spelled(&leaf.text, &matched.text, &taken);
        taken.extend(spelled.clone());
        descriptions.push(Description {
            pointer,
            spelled,
            matched,
        });
    }
    let mut tool = Section::clone(leaf);
    if let Some(mark) = kept {
        give_source(&mut tool, mark);
        replacements.insert(Arc::as_ptr(leaf), Some(Arc::new(tool)));
        return;
    }
    let first = descriptions.iter().find_map(|one| {
        Some(
            one.matched
                .matches
                .first()?
                .source_from(&one.matched.text, 0),
        )
    });
    let tie = descriptions
        .iter()
        .find_map(|one| Some((&one.matched.text, one.matched.ties.first()?)));
    match (first, tie) {
        (Some(source), _) => tool.source = Fact::matched(source),
        (None, Some((text, rivals))) => {
            let places = rivals.iter().map(|rival| rival.source_from(text, 0));
            tool.details.get_or_insert_default().candidates = places.collect();
        }
        (None, None) => return,
    }
    tool.details.get_or_insert_default().source_map = Some(SourceMap::Tool(descriptions));
    replacements.insert(Arc::as_ptr(leaf), Some(Arc::new(tool)));
}

/// The pieces that start within `range`. A marked one may end beyond it.
fn pieces<'a>(marks: &'a [Mark], text: &str, range: Range<usize>) -> Vec<Piece<'a>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut at = range.start;
    // A dash or a rule that code put between two templates is not worth a row.
    let is_filler = |range: Range<usize>, mark: &Mark| match mark.in_workspace {
        Some(_) => text[range].trim().is_empty(),
        None => !text[range].contains(char::is_alphanumeric),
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
        if !is_filler(at..start, mark) {
            pieces.push((at..start, None));
            at = start;
        }
        // The line breaks after a piece are part of it.
        let rest = &text[mark.range.end..];
        let gap = &rest[..rest.len() - rest.trim_start().len()];
        let breaks = if gap.len() == rest.len() {
            gap.len()
        } else {
            gap.rfind('\n').map_or(0, |last| last + 1)
        };
        let end = mark.range.end + breaks;
        pieces.push((at..end, Some(mark)));
        at = end;
    }
    match pieces.last_mut() {
        _ if at >= range.end => {}
        Some((last, Some(mark))) if is_filler(at..range.end, mark) => last.end = range.end,
        _ => pieces.push((at..range.end, None)),
    }
    pieces
}

fn name_of(mark: Option<&Mark>) -> &str {
    let sure = mark.filter(|mark| mark.places.len() == 1);
    sure.map_or("text", |mark| &mark.name)
}

fn give_source(section: &mut Section, mark: &Mark) {
    let [place] = &mark.places[..] else {
        section.details.get_or_insert_default().candidates = mark.places.clone();
        return;
    };
    section.source = Fact::matched(place.clone());
    if let Some(used) = &mark.in_workspace {
        let template = &used.template;
        let layer = template.layer.unwrap_or_default();
        if section
            .reason
            .as_ref()
            .is_none_or(|known| known.basis != Basis::Recorded)
        {
            let reason = format!("template {}, {layer} layer", template.key);
            section.reason = Some(Fact::matched(reason));
        }
        let details = section.details.get_or_insert_default();
        details.template = Some(template.clone());
        details.other_readings = used.other_readings.clone();
    }
}
