//! Every template that could have written some of a text.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::{TELLING_WEIGHT, is_document, is_verbatim, needs_support};
use super::graph::Graph;
use super::holes::Found;
use super::squeezed::{Squeezed, weight};
use super::workspace::Bots;
use super::{align, built, contains, overlap, workspace};
use crate::model::rewrite::Same;
use crate::model::{Dating, Match, SourceFile};
use crate::sources::{
    File, Indexed, Key, Language, Library, Moment, Standing, Version, is_documentation,
};
use crate::template::{Logic, Template, names_in};

/// Who usually writes a text, which decides how readily it is taken for the application's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Instructions,
    /// Of a tool or a parameter.
    Description,
    User,
    /// Matched only as a whole or as a field, as the answer of an example is.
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
    /// Its template has holes or logic.
    pub is_template: bool,
    /// Code joins it of several literals.
    pub is_built: bool,
    /// Its lines were also broken and ended as the template has them.
    pub is_verbatim: bool,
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
        let numbers = library.search(self.text.keys());
        if numbers.is_empty() {
            return Vec::new();
        }
        let keys: FxHashSet<Key> = self.text.keys().collect();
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
            for (index, dating) in versions {
                let version = &file.versions()[index];
                let mut fitting = Vec::new();
                for indexed in &version.templates {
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
                            && file.standing < Standing::Installed;
                        if is_enough {
                            fitting.push((candidate, template));
                        } else if is_constant && let Some(name) = &template.name {
                            constants.push((name.clone(), candidate));
                        }
                    }
                }
                candidates.extend(built::without_superseded(fitting));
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
            // The sentences of a built text are found as those of its literals.
            if (!matches.is_empty() && !has_macro) || !template.code.parts.is_empty() {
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
        let is_telling_library = file.standing == Standing::Installed && weight >= TELLING_WEIGHT;
        let needs_support = if is_document(&found, template, weight, text, self.kind) {
            Some(file.standing >= Standing::Installed && !is_telling_library)
        } else {
            needs_support(&found, weight, text, self.kind, file.standing)
        };
        let candidate = Candidate {
            is_verbatim: is_verbatim(&found, template, text),
            is_template: !found.holes.is_empty() || template.tags.iter().any(|tag| tag.is_logic()),
            is_built: !template.code.parts.is_empty(),
            found: Arc::new(Match {
                is_named_by_code: is_loaded_by_code,
                ..found
            }),
            weight,
            needs_support: needs_support.unwrap_or(false),
            standing: file.standing,
            is_code: Language::of(&file.name.path).is_code(),
        };
        (candidate, needs_support.is_some())
    }
}

/// Whether a constant is the whole value of a hole that names it, as `TONE` is of `{TONE}`.
fn fills_its_hole(name: &str, constant: &Candidate, others: &[Candidate]) -> bool {
    let sure = others.iter().filter(|other| !other.needs_support);
    sure.flat_map(|other| &other.found.holes).any(|hole| {
        let mut words = names_in(&hole.expression);
        hole.range == constant.found.range && words.any(|word| word.eq_ignore_ascii_case(name))
    })
}

/// A page of the documentation may only quote a prompt, so it usually needs support. It does not if
/// nothing else wrote its bytes, and it was sent whole or where a retrieved passage would be.
pub fn admit_documents(candidates: &mut [Candidate], kind: Kind) {
    let sure = candidates.iter().filter(|it| !it.needs_support);
    let sure: Vec<Arc<Match>> = sure.map(|it| it.found.clone()).collect();
    for page in candidates.iter_mut().filter(|it| it.needs_support) {
        let extent = page.found.extent();
        let mut holes = sure.iter().flat_map(|other| &other.holes);
        let mut written = sure.iter().flat_map(|other| other.fixed());
        if is_documentation(&page.found.file.path)
            && page.weight >= TELLING_WEIGHT
            && !written.any(|range| overlap(range, &extent))
            && (page.found.is_whole
                || kind == Kind::User
                || holes.any(|hole| contains(&hole.range, &extent)))
        {
            page.needs_support = false;
        }
    }
}

/// Whether enough of the text is unexplained that a library may have written it. A user's own short
/// message is not worth a search.
pub fn leaves_room(candidates: &[Candidate], text: &str, kind: Kind) -> bool {
    let mut unexplained = text.as_bytes().to_vec();
    let is_likely = |it: &&Candidate| !it.needs_support || it.standing == Standing::Written;
    for found in candidates.iter().filter(is_likely) {
        let values = found.found.holes.iter().filter(|hole| hole.is_inline());
        for range in found.found.fixed().chain(values.map(|hole| &hole.range)) {
            unexplained[range.clone()].fill(b' ');
        }
    }
    let letters = weight(&String::from_utf8_lossy(&unexplained));
    match kind {
        Kind::Instructions | Kind::Description => letters >= TELLING_WEIGHT / 2,
        Kind::User => letters >= TELLING_WEIGHT && text.trim().contains('\n'),
        Kind::Assistant => false,
    }
}
