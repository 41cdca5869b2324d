//! Turns a path through a template into a match, with the value of each hole.

use std::ops::Range;

use super::align::Path;
use super::graph::Graph;
use crate::model::{Dating, Hole, Match, Source, Step};
use crate::sources::{Indexed, Version};
use crate::template::{Tag, TagKind, Template};

pub struct Found<'a> {
    pub version: &'a Version,
    pub indexed: &'a Indexed,
    pub graph: &'a Graph,
    pub is_whole: bool,
    pub dating: Dating,
}

impl Found<'_> {
    pub fn along(&self, path: &Path, text: &str) -> Match {
        let template = &self.indexed.template;
        let mut steps = Vec::with_capacity(path.len());
        let mut holes = Vec::new();
        // The holes since the last fixed bytes, by their tags, and where those bytes ended.
        let mut waiting: Vec<usize> = Vec::new();
        let mut end = None;
        let mut fill = |waiting: &mut Vec<usize>, gap: (Option<usize>, Option<usize>)| {
            for (tags, range) in values(template, waiting, text, gap) {
                holes.extend(self.hole(tags, range, text));
            }
            waiting.clear();
        };
        for (index, range) in path {
            let piece = &self.graph.pieces[*index];
            if let Some(range) = range {
                fill(&mut waiting, (end, Some(range.start)));
                end = Some(range.end);
            }
            let at = end.unwrap_or(0);
            steps.push(Step {
                fixed: piece.fixed,
                range: range.clone().unwrap_or(at..at),
                lines: piece.lines.clone(),
            });
            if piece.is_last && template.tags.get(piece.fixed).is_some_and(Tag::is_hole) {
                waiting.push(piece.fixed);
            }
        }
        fill(&mut waiting, (end, None));
        let mut found = Match {
            is_named_by_code: true,
            file: self.version.file.clone(),
            template: self.indexed.number,
            name: self.indexed.name.clone(),
            range: 0..0,
            steps,
            holes,
            conditions: self.graph.conditions.clone(),
            is_whole: self.is_whole,
            dating: self.dating,
            in_workspace: None,
        };
        found.range = range_with_holes(&found);
        found
    }

    /// `None` where the braces were sent as they are written, and so are no hole.
    fn hole(&self, tags: &[usize], range: Range<usize>, text: &str) -> Option<Hole> {
        let reasons = &self.graph.conditions.reasons;
        let reason = &reasons[tags[0]];
        let has_one_reason = tags.iter().all(|tag| reasons[*tag] == *reason);
        let tags: Vec<&Tag> = tags
            .iter()
            .map(|tag| &self.indexed.template.tags[*tag])
            .collect();
        let value = &text[range.clone()];
        if tags
            .iter()
            .any(|tag| value == tag.written || tag.expression == "\\")
        {
            return None;
        }
        let expressions: Vec<&str> = tags.iter().map(|tag| tag.expression.as_str()).collect();
        Some(Hole {
            value: value.into(),
            range,
            expression: expressions.join(", ").into(),
            source: Source::file(self.version.file.label.clone(), Some(tags[0].line as usize)),
            is_include: tags.iter().any(|tag| tag.kind == TagKind::Include),
            is_joined: tags.iter().all(|tag| tag.is_joined),
            reason: reason.clone().filter(|_| has_one_reason),
        })
    }
}

pub fn range_with_holes(found: &Match) -> Range<usize> {
    let mut range = found.extent();
    for hole in &found.holes {
        range = range.start.min(hole.range.start)..range.end.max(hole.range.end);
    }
    range
}

/// Shares the text between two fixed bytes among its holes. Those that cannot be told apart get one
/// value together.
fn values<'a>(
    template: &Template,
    tags: &'a [usize],
    text: &str,
    gap: (Option<usize>, Option<usize>),
) -> Vec<(&'a [usize], Range<usize>)> {
    let (Some(first), Some(last)) = (tags.first(), tags.last()) else {
        return Vec::new();
    };
    let before = template.fixed[*first].text.as_str();
    let after = template.fixed[last + 1].text.as_str();
    let margin_before = &before[before.trim_ascii_end().len()..];
    let margin_after = &after[..after.len() - after.trim_ascii_start().len()];
    let gap = match gap {
        (Some(start), Some(end)) => start..end,
        (Some(start), None) => start..open_end(text, start, margin_before),
        (None, Some(end)) => open_start(text, end, margin_after)..end,
        (None, None) => return Vec::new(),
    };
    let value = text[gap.clone()].trim_ascii();
    if value.is_empty() {
        let at = gap.end.min(gap.start + margin_before.len());
        return tags.chunks(1).map(|tag| (tag, at..at)).collect();
    }
    let mut start = gap.end - text[gap].trim_ascii_start().len();
    let end = start + value.len();
    let mut values = Vec::new();
    for (index, next) in tags.iter().enumerate().skip(1) {
        let between = template.fixed[*next].text.as_str();
        let is_clear =
            !between.is_empty() && text[start..end].matches(between).count() == tags.len() - index;
        if !is_clear {
            values.push((&tags[index - 1..], start..end));
            return values;
        }
        let length = text[start..end].find(between).unwrap_or_default();
        values.push((&tags[index - 1..index], start..start + length));
        start += length + between.len();
    }
    values.push((&tags[tags.len() - 1..], start..end));
    values
}

/// Nothing ends a template's last value, so it is taken to be the rest of its line or, if it has
/// lines of its own, of its paragraph.
fn open_end(text: &str, start: usize, margin: &str) -> usize {
    let rest = &text[start..];
    let length = if margin.contains('\n') {
        let skipped = rest.len() - rest.trim_ascii_start().len();
        rest[skipped..].find("\n\n").map(|length| skipped + length)
    } else {
        rest.find('\n')
    };
    start + length.unwrap_or(rest.len())
}

/// As [`open_end`], for a template's first value.
fn open_start(text: &str, end: usize, margin: &str) -> usize {
    let start = if margin.contains('\n') {
        text[..end].trim_ascii_end().rfind("\n\n")
    } else {
        text[..end].rfind('\n')
    };
    start.map_or(0, |start| start + 1)
}
