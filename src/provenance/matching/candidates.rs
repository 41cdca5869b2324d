//! Every template that could have written some of a text.

use std::sync::Arc;

use super::align;
use super::evidence::{is_document, judge};
use super::graph::Graph;
use super::holes::Found;
use super::squeezed::{Squeezed, weight};
use crate::model::Match;
use crate::provenance::library::{Library, Moment, Standing};
use crate::provenance::reading::Language;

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
pub fn find(library: &mut Library, text: &Squeezed, kind: Kind, moment: &Moment) -> Vec<Candidate> {
    if library.is_empty() {
        return Vec::new();
    }
    let (keys, numbers) = library.search(text.keys());
    let mut candidates = Vec::new();
    // Too short to be a source by themselves, each with the name that it is given to.
    let mut constants = Vec::new();
    for number in numbers {
        let versions = library.open(number, moment);
        let file = library.file(number);
        let all = versions.into_iter().flat_map(|(index, dating)| {
            let version = &file.versions()[index];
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
                    let name = template.name.clone().filter(|_| is_constant);
                    let candidate = Candidate {
                        is_template: !found.holes.is_empty()
                            || template.tags.iter().any(|tag| tag.is_logic()),
                        found: Arc::new(found),
                        weight,
                        needs_support: judged.unwrap_or(false),
                        standing: file.standing,
                        is_code: Language::of(&file.name.path).is_code(),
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
