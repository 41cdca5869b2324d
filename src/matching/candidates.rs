//! Every template that could have written some of a text.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{is_document, needs_support};
use super::graph::Graph;
use super::holes::Found;
use super::squeezed::{Squeezed, weight};
use super::workspace::Bots;
use super::{align, workspace};
use crate::model::rewrite::Same;
use crate::model::{Dating, Match, SourceFile};
use crate::sources::{File, Indexed, Key, Language, Library, Moment, Standing, Version};
use crate::template::{Logic, Template};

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
    /// The letters of its fixed text.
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

/// One text to search, with what is known of its call.
pub struct Query<'a> {
    pub text: &'a Squeezed<'a>,
    pub kind: Kind,
    pub moment: Moment,
    /// The workspace's bot that the turn names.
    pub bot: Option<&'a str>,
    pub bots: &'a Bots,
}

/// The graph of each template that was needed, whole or by its clauses.
#[derive(Default)]
pub struct Graphs(FxHashMap<(Same<SourceFile>, usize, bool), Graph>);

impl Query<'_> {
    /// For each file, those of its likeliest version come first.
    pub fn candidates(&self, library: &mut Library, graphs: &mut Graphs) -> Vec<Candidate> {
        if library.is_empty() {
            return Vec::new();
        }
        let (keys, numbers) = library.search(self.text.keys());
        let mut candidates = Vec::new();
        // Too short to be a source by themselves, each with the name that it is given to.
        let mut constants = Vec::new();
        for number in numbers {
            let versions = library.open(number, &self.moment);
            let file = library.file(number);
            if file
                .layer
                .as_ref()
                .is_some_and(|layer| !workspace::may_have_written(layer, self))
            {
                continue;
            }
            let all = versions.into_iter().flat_map(|(index, dating)| {
                let version = &file.versions()[index];
                version
                    .templates
                    .iter()
                    .map(move |one| (version, one, dating))
            });
            for (version, indexed, dating) in all {
                let template = &indexed.template;
                for found in self.aligned(version, indexed, dating, &keys, graphs) {
                    if let Some(layer) = &file.layer {
                        candidates.extend(workspace::confirmed(layer, template, found, self));
                        continue;
                    }
                    let is_loaded = library.is_loaded_by_code(file);
                    let (candidate, is_enough) = self.weighed(found, template, file, is_loaded);
                    let is_constant = candidate.found.is_whole
                        && template.tags.is_empty()
                        && file.standing != Standing::Aside;
                    if is_enough {
                        candidates.push(candidate);
                    } else if is_constant && let Some(name) = &template.name {
                        constants.push((name.clone(), candidate));
                    }
                }
            }
        }
        constants.retain(|(name, constant)| fills_its_hole(name, constant, &candidates));
        candidates.extend(constants.into_iter().map(|(_, constant)| constant));
        candidates
    }

    /// Each use of the whole template or, without one, each run of its sentences. `keys` are those
    /// that the text has.
    fn aligned(
        &self,
        version: &Version,
        indexed: &Indexed,
        dating: Dating,
        keys: &FxHashSet<Key>,
        graphs: &mut Graphs,
    ) -> Vec<Match> {
        let mut matches = Vec::new();
        if !indexed.keys.iter().any(|key| keys.contains(key)) {
            return matches;
        }
        let template = &indexed.template;
        for is_whole in [true, false] {
            let known = graphs
                .0
                .entry((Same::of(&version.file), indexed.number, is_whole));
            let make = if is_whole {
                Graph::of_whole
            } else {
                Graph::of_clauses
            };
            let graph = &*known.or_insert_with(|| make(template));
            let paths = if is_whole {
                align::whole(graph, self.text)
            } else {
                align::passages(graph, self.text, keys)
            };
            let found = Found {
                version,
                indexed,
                graph,
                is_whole,
                dating,
            };
            matches.extend(paths.iter().map(|path| found.along(path, self.text.text)));
            // A macro's text is sent somewhere else than where it stands.
            let has_macro = template.arms.iter().any(|arm| arm.kind == Logic::Indirect);
            if !matches.is_empty() && !has_macro {
                break;
            }
        }
        matches
    }

    /// The match as a candidate, and whether it has enough evidence to be one.
    fn weighed(
        &self,
        found: Match,
        template: &Template,
        file: &File,
        is_loaded_by_code: bool,
    ) -> (Candidate, bool) {
        let text = self.text.text;
        let weight = found
            .fixed()
            .map(|range| weight(&text[range.clone()]))
            .sum();
        let needs_support = if is_document(&found, template, weight, text, self.kind) {
            Some(file.standing == Standing::Aside)
        } else {
            needs_support(&found, weight, text, self.kind, file.standing)
        };
        let candidate = Candidate {
            is_template: !found.holes.is_empty() || template.tags.iter().any(|tag| tag.is_logic()),
            found: Arc::new(Match {
                is_named_by_code: is_loaded_by_code,
                ..found
            }),
            weight,
            needs_support: needs_support.unwrap_or(false),
            standing: file.standing,
            is_code: Language::of(&file.name.path).is_code(),
            is_loaded_by_code,
        };
        (candidate, needs_support.is_some())
    }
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
