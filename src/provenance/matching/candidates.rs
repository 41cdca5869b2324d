//! Every template that could have written some of a text, and how much each match proves.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use super::align;
use super::contains;
use super::graph::Graph;
use super::holes::Found;
use super::squeezed::{Squeezed, weight};
use crate::model::{Dating, Match};
use crate::provenance::library::{Library, Standing};
use crate::provenance::reading::{Language, Template};

/// A match of this many letters is no coincidence.
pub const TELLING_WEIGHT: usize = 36;
/// The weight that a shorter template needs: as a line of instructions, as a whole text, and in any
/// case.
const LINE_WEIGHT: usize = 20;
const ALONE_WEIGHT: usize = 10;
const LEAST_WEIGHT: usize = 5;
/// The weight that it needs if its values could be nearly anything.
const OPEN_WEIGHT: usize = 14;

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

/// Whether the match is all the text of a file, on lines of its own.
fn is_document(found: &Match, template: &Template, weight: usize, text: &str, kind: Kind) -> bool {
    let (before, after) = (&text[..found.range.start], &text[found.range.end..]);
    let is_enough = match kind {
        Kind::Instructions => weight >= ALONE_WEIGHT,
        // A whole message this short may well have been typed.
        Kind::User => {
            weight >= OPEN_WEIGHT && !(before.trim().is_empty() && after.trim().is_empty())
        }
        Kind::Description | Kind::Assistant => false,
    };
    let is_blank = |line: Option<&str>| line.unwrap_or_default().trim().is_empty();
    is_enough
        && found.is_whole
        && template.tags.is_empty()
        && template.name.is_none()
        && is_blank(before.rsplit('\n').next())
        && is_blank(after.split('\n').next())
        && matches!(
            Language::of(&found.file.path),
            Language::Prose | Language::Jinja | Language::Handlebars
        )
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
    candidates.retain(|old| {
        !is_assumed(old)
            || !today.iter().any(|(new, weight)| {
                new.file.label == old.found.file.label
                    && *weight > old.weight
                    && contains(&new.extent(), &old.found.extent())
            })
    });
}

/// Whether the match needs support, or `None` if not even that would make it a source.
fn judge(found: &Match, weight: usize, text: &str, kind: Kind, standing: Standing) -> Option<bool> {
    let range = &found.range;
    let opens_text = text[..range.start].trim().is_empty();
    let is_alone = opens_text && text[range.end..].trim().is_empty();
    let is_aside = standing == Standing::Aside;
    if kind == Kind::Assistant {
        let is_example = is_alone && found.is_whole && found.holes.is_empty() && !is_aside;
        return (is_example && weight >= LINE_WEIGHT).then_some(true);
    }
    if found.is_whole && weight >= TELLING_WEIGHT {
        return Some(false);
    }
    if !stands_apart(text, range) {
        return None;
    }
    if !found.is_whole {
        // Frameworks cut descriptions out of docstrings.
        let is_description = kind == Kind::Description && is_alone && weight >= ALONE_WEIGHT;
        if weight < TELLING_WEIGHT && !is_description {
            return None;
        }
        return Some(is_aside || weight < TELLING_WEIGHT);
    }

    let extent = found.extent();
    let mut inner = found
        .holes
        .iter()
        .filter(|hole| extent.contains(&hole.range.start));
    let spans_lines = inner.any(|hole| hole.value.contains('\n'));
    let opens_with_value = range.start < extent.start;
    if weight < LEAST_WEIGHT
        || (weight < OPEN_WEIGHT && (opens_with_value || (spans_lines && !opens_text)))
    {
        return None;
    }
    let is_enough = match kind {
        _ if opens_with_value && extent.end < range.end => false,
        Kind::Instructions if opens_text && !found.holes.is_empty() => true,
        Kind::Instructions => weight >= LINE_WEIGHT || (is_alone && weight >= ALONE_WEIGHT),
        Kind::Description => is_alone && weight >= ALONE_WEIGHT,
        Kind::User | Kind::Assistant => {
            is_alone && weight >= OPEN_WEIGHT && !found.holes.is_empty()
        }
    };
    Some(is_aside || !is_enough)
}

/// Whether the range is a line or a sentence, perhaps after a prefix such as `- ` or `read: `.
fn stands_apart(text: &str, range: &Range<usize>) -> bool {
    let before = text[..range.start].trim_end_matches([' ', '\t']);
    let after = text[range.end..].trim_start_matches([' ', '\t']);
    let opens = !before.ends_with(|c: char| c.is_alphanumeric() || c == ',');
    let ends_clause = text[range.clone()].ends_with(['.', '!', '?', ':', '。']);
    opens && (ends_clause || !after.starts_with(|c: char| c.is_alphanumeric() || ",-(".contains(c)))
}
