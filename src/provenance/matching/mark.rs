//! Turns marks into sections: a leaf that is partly matched is split, and a template that spans
//! several leaves becomes one. Joined, the leaves still give the same text.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Mark;
use crate::model::rewrite::{Replacements, uncounted};
use crate::model::{Basis, Fact, Section, Text};

type Piece<'a> = (Range<usize>, Option<&'a Mark>);

/// `text` is the `leaves` joined.
pub fn apply(
    marks: &[Mark],
    text: &Text,
    leaves: &[&Arc<Section>],
    replacements: &mut Replacements,
) {
    if marks.is_empty() {
        return;
    }
    let (mut start, mut done) = (0, 0);
    for leaf in leaves {
        let range = start..start + leaf.text.len();
        start = range.end;
        let pieces = pieces(marks, text, done.max(range.start)..range.end);
        done = pieces.last().map_or(done, |(last, _)| last.end);
        if matches!(&pieces[..], [(only, None)] if *only == range) {
            continue;
        }
        let mut names = FxHashMap::default();
        let mut sections: Vec<Section> = pieces
            .iter()
            .map(|piece| section(leaf, text, piece, &mut names))
            .collect();
        for (section, (range, _)) in sections.iter_mut().zip(&pieces) {
            let last = if range.end == text.len() {
                leaves[leaves.len() - 1]
            } else {
                leaf
            };
            section.cache_marker = last.cache_marker && range.end >= start;
        }
        let replacement = match sections.len() {
            0 | 1 => sections.pop().map(|only| Section {
                id: leaf.id.clone(),
                ..only
            }),
            _ => {
                let children = sections.into_iter().map(Arc::new).collect();
                Some(Section {
                    children,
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

/// The pieces that start within `range`. Only a template's may end beyond it.
fn pieces<'a>(marks: &'a [Mark], text: &str, range: Range<usize>) -> Vec<Piece<'a>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut at = range.start;
    let is_blank = |range: Range<usize>| text[range].trim().is_empty();
    let first = marks.partition_point(|mark| mark.range.end <= range.start);
    for mark in marks[first..]
        .iter()
        .take_while(|mark| mark.range.start < range.end)
    {
        if at >= range.end {
            break;
        }
        let (start, mut end) = (mark.range.start.max(at), mark.range.end);
        if !is_blank(at..start) {
            pieces.push((at..start, None));
            at = start;
        }
        // The line breaks after a piece are part of it.
        let gap = &text[end..text.len() - text[end..].trim_start().len()];
        end += if end + gap.len() == text.len() {
            gap.len()
        } else {
            gap.rfind('\n').map_or(0, |last| last + 1)
        };
        end = if mark.template.is_some() {
            end
        } else {
            end.min(range.end)
        };
        match pieces.last_mut() {
            Some((last, Some(known)))
                if known.passage == mark.passage && known.places.len() == mark.places.len() =>
            {
                last.end = end
            }
            _ => pieces.push((at..end, Some(mark))),
        }
        at = end;
    }
    match pieces.last_mut() {
        _ if at >= range.end => {}
        Some((last, _)) if is_blank(at..range.end) => last.end = range.end,
        _ => pieces.push((at..range.end, None)),
    }
    pieces
}

/// `names` counts the labels that its siblings have taken.
fn section(
    leaf: &Section,
    text: &Text,
    (range, mark): &Piece,
    names: &mut FxHashMap<String, usize>,
) -> Section {
    let mut section = Section {
        text: text.slice(range.clone()),
        ..uncounted(leaf)
    };
    let mut label = "text";
    match mark {
        Some(Mark {
            places,
            template,
            other_readings,
            ..
        }) if places.len() == 1 => {
            section.source = Fact::matched(places[0].clone());
            label = places[0]
                .path()
                .unwrap_or_default()
                .rsplit(['/', '\\'])
                .next()
                .unwrap_or(label);
            if let Some(template) = template {
                label = &template.key;
                let reason = format!(
                    "template {}, {} layer",
                    template.key,
                    template.layer.unwrap_or_default()
                );
                section.reason = section
                    .reason
                    .filter(|known| known.basis == Basis::Recorded)
                    .or(Some(Fact::matched(reason)));
                let details = section.details.get_or_insert_default();
                (details.template, details.other_readings) =
                    (Some(template.clone()), other_readings.clone());
            }
        }
        Some(Mark { places, .. }) => {
            section.details.get_or_insert_default().candidates = places.clone()
        }
        None => {}
    }
    let uses = names
        .entry(label.to_owned())
        .and_modify(|uses| *uses += 1)
        .or_insert(1);
    let number = if *uses > 1 {
        format!("#{uses}")
    } else {
        String::new()
    };
    Section {
        id: format!("{}/{label}{number}", leaf.id).into(),
        ..section
    }
}
