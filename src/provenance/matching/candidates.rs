//! Every template that could have written some of a text.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use super::align;
use super::evidence::{is_document, judge};
use super::graph::Graph;
use super::holes::Found;
use super::squeezed::{Squeezed, weight};
use super::{contains, overlap};
use crate::model::{Dating, Match};
use crate::provenance::library::{Library, Standing};

/// Who usually writes a text, which decides how readily it is taken for the application's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Instructions,
    /// Of a tool or a parameter.
    Description,
    User,
    /// Matched only as a whole, as the answer of an example is.
    Assistant,
}

pub struct Candidate {
    pub found: Arc<Match>,
    pub weight: usize,
    /// It could be chance, so it counts only if the run uses its file elsewhere.
    pub needs_support: bool,
    pub standing: Standing,
    pub is_code: bool,
    pub is_loaded_by_code: bool,
    /// Its template has holes or logic.
    pub is_template: bool,
}

impl Candidate {
    /// Where its template begins.
    pub fn line(&self) -> Option<u32> {
        Some(self.found.steps.first()?.lines.first()?.1)
    }
}

/// For each file, those of its likeliest version come first.
pub fn find(
    library: &mut Library,
    text: &Squeezed,
    kind: Kind,
    recorded: SystemTime,
) -> Vec<Candidate> {
    if library.is_empty() {
        return Vec::new();
    }
    let (keys, numbers) = library.open(text.keys());
    let mut candidates = Vec::new();
    // Too short to be a source by themselves, each with the name that it is given to.
    let mut constants = Vec::new();
    for file in numbers.into_iter().map(|number| library.file(number)) {
        let versions = file.versions_at(recorded).into_iter();
        let all = versions.flat_map(|(version, dating)| {
            let templates = version.templates.iter();
            templates.map(move |indexed| (version, dating, indexed))
        });
        for (version, dating, indexed) in all {
            if !indexed.keys.iter().any(|key| keys.contains(key)) {
                continue;
            }
            let template = &indexed.template;
            let whole = indexed.whole.get_or_init(|| Graph::of_whole(template));
            let mut searches = vec![(whole, true, align::whole(whole, text))];
            if searches[0].2.is_empty() || template.has_indirect_text() {
                let clauses = indexed.clauses.get_or_init(|| Graph::of_clauses(template));
                searches.push((clauses, false, align::passages(clauses, text, &keys)));
            }
            for (graph, is_whole, paths) in searches {
                for path in &paths {
                    let found = Found {
                        version,
                        indexed,
                        graph,
                        is_whole,
                        dating,
                    }
                    .along(path, text.text);
                    let weight = found
                        .fixed()
                        .map(|range| weight(&text.text[range.clone()]))
                        .sum();
                    let is_aside = file.standing == Standing::Aside;
                    let judged = if is_document(&found, template, weight, text.text, kind) {
                        Some(is_aside)
                    } else {
                        judge(&found, weight, text.text, kind, file.standing)
                    };
                    let is_constant = is_whole && template.tags.is_empty() && !is_aside;
                    let name = template.name.as_deref().filter(|_| is_constant);
                    let candidate = Candidate {
                        is_template: !found.holes.is_empty()
                            || template.tags.iter().any(|tag| tag.is_logic()),
                        found: Arc::new(found),
                        weight,
                        needs_support: judged.unwrap_or(false),
                        standing: file.standing,
                        is_code: file.is_code,
                        is_loaded_by_code: library.is_loaded_by_code(file),
                    };
                    match (judged, name) {
                        (Some(_), _) => candidates.push(candidate),
                        (None, Some(name)) => constants.push((name, candidate)),
                        (None, None) => {}
                    }
                }
            }
        }
    }
    constants.retain(|(name, constant)| fills_its_hole(name, constant, &candidates));
    candidates.extend(constants.into_iter().map(|(_, constant)| constant));
    drop_outgrown(&mut candidates);
    candidates
}

/// Whether a constant is the whole value of a hole that names it, as `TONE` is of `{TONE}`.
fn fills_its_hole(name: &str, constant: &Candidate, others: &[Candidate]) -> bool {
    let sure = others.iter().filter(|other| !other.needs_support);
    sure.flat_map(|other| &other.found.holes).any(|hole| {
        let mut words = hole
            .expression
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        hole.range == constant.found.range && words.any(|word| word.eq_ignore_ascii_case(name))
    })
}

/// Drops what an assumed text of a file gave, where today's text explains that and more, if only in
/// part. The call was then made with changes that had not been committed.
fn drop_outgrown(candidates: &mut Vec<Candidate>) {
    let is_assumed = |one: &Candidate| matches!(one.found.dating, Dating::Assumed { .. });
    let is_uncommitted = |one: &&Candidate| {
        one.found.dating
            == Dating::Later {
                is_uncommitted: true,
            }
            && !one.needs_support
    };
    let today = candidates.iter().filter(is_uncommitted);
    let today: Vec<_> = today.map(|one| (one.found.clone(), one.weight)).collect();
    let outgrows = |new: &Match, old: &Match| {
        // Text in one of its holes is not explained by it.
        let is_fixed = |range: &Range<usize>| new.fixed().any(|own| overlap(own, range));
        new.file.label == old.file.label
            && contains(&new.extent(), &old.extent())
            && old.fixed().all(is_fixed)
    };
    candidates.retain(|old| {
        let mut heavier = today.iter().filter(|(_, weight)| *weight > old.weight);
        !is_assumed(old) || !heavier.any(|(new, _)| outgrows(new, &old.found))
    });
}
