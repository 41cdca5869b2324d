//! Finds the source of text that was recorded without one. A wrong source is worse than none.
//!
//! `templates` matches a workspace's templates whole, and recovers their variables. `index` and
//! `align` match any other file sentence by sentence. `mark` turns the results into sections.

mod align;
mod index;
mod mark;
mod templates;
mod words;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::model::rewrite::{Changed, Replacements, Same, change_rows, rewrite};
use crate::model::{
    Basis, Form, Name, Role, Section, Source, Status, TemplateUse, Text, Turn, Values,
};
use crate::tokens::{self, Models, Profile};
use crate::workspace::{Target, Workspace};
use index::Index;
use templates::Templates;

/// A stretch of a text, and where it may have come from.
#[derive(Debug, Clone)]
struct Mark {
    range: Range<usize>,
    /// One place is a source. More are only candidates.
    places: Vec<Source>,
    template: Option<TemplateUse>,
    other_readings: Vec<Values>,
    /// Neighbours with the same number continue one passage.
    passage: usize,
}

/// Keep one for as long as a trace is open: it matches each distinct text once.
#[derive(Default)]
pub struct Matcher {
    templates: Templates,
    skills: Index,
    sources: Index,
    texts: FxHashMap<(Text, Option<Name>), Arc<[Mark]>>,
    sections: FxHashMap<(Same<Section>, Option<Name>), Arc<Section>>,
}

impl Matcher {
    /// Reads and indexes the files under `sources`, which takes a moment for a large repository.
    /// The workspace's own files are left to [`Matcher::set_workspace`].
    pub fn new(workspace: Option<&Workspace>, sources: &[PathBuf]) -> Result<Matcher> {
        Ok(Matcher {
            sources: Index::of_folders(sources, workspace)?,
            ..Matcher::default()
        })
    }

    /// Matches against this state of the workspace from now on, without reading the sources again.
    /// `replaced` holds texts that its overrides no longer have, which an older log still does.
    pub fn set_workspace(&mut self, workspace: &Workspace, replaced: &[(Target, String)]) {
        *self = Matcher {
            templates: Templates::of(workspace, replaced),
            skills: Index::of_skills(workspace),
            sources: std::mem::take(&mut self.sources),
            ..Matcher::default()
        };
    }

    /// The turn with the sources that were found. `predecessor` is what this gave for the turn before.
    pub fn turn(
        &mut self,
        turn: &Arc<Turn>,
        predecessor: Option<Changed>,
        models: &Models,
    ) -> Arc<Turn> {
        let was_matched = predecessor.is_some_and(|before| !std::ptr::eq(before.from, before.to));
        if self.templates.is_empty() && self.sources.is_empty() && !was_matched {
            return turn.clone();
        }
        let profile = models.profile(turn.model.as_deref().unwrap_or_default());
        let Some(sections) = change_rows(turn, predecessor, |row| self.section(row, turn, profile))
        else {
            return turn.clone();
        };
        let mut matched = turn.with_sections(sections);
        tokens::count_after(&mut matched, predecessor.map(|before| before.to), profile);
        Arc::new(matched)
    }

    /// The system prompt, or one message.
    fn section(&mut self, section: &Arc<Section>, turn: &Turn, profile: &Profile) -> Arc<Section> {
        if section.role == Role::Assistant || (section.is_leaf() && !is_open(section)) {
            return section.clone();
        }
        let key = (Same::of(section), turn.bot.clone());
        if let Some(known) = self.sections.get(&key) {
            return known.clone();
        }
        let leaves: Vec<&Arc<Section>> = section.leaves().filter(|leaf| is_open(leaf)).collect();
        // A template may span the pieces that a part was split into, but never recorded sections.
        let adjoin =
            |a: &&Arc<Section>, b: &&Arc<Section>| turn.recorded.is_none() && a.same_part(b);
        let mut replacements = Replacements::default();
        for run in leaves.chunk_by(adjoin) {
            let text = match run {
                [only] => only.text.clone(),
                _ => run
                    .iter()
                    .map(|leaf| leaf.text.as_str())
                    .collect::<String>()
                    .into(),
            };
            mark::apply(&self.marks(&text, turn), &text, run, &mut replacements);
        }
        let mut matched = rewrite(section, &replacements).unwrap_or_else(|| section.clone());
        tokens::count_section(&mut matched, profile);
        self.sections.insert(key, matched.clone());
        matched
    }

    /// In order, and without overlaps.
    fn marks(&mut self, text: &Text, turn: &Turn) -> Arc<[Mark]> {
        let found = self
            .texts
            .entry((text.clone(), turn.bot.clone()))
            .or_insert_with(|| {
                let mut marks = self.templates.find(text, turn.bot.as_deref());
                let mut sentences =
                    align::find(text, &[&self.skills, &self.sources], &turn.place.file);
                sentences.retain(|sentence| {
                    !marks
                        .iter()
                        .any(|mark| overlap(&mark.range, &sentence.range))
                });
                marks.extend(sentences);
                marks.sort_by_key(|mark| mark.range.start);
                marks.into()
            });
        found.clone()
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Whether a leaf's source is open to question. What a model or a tool wrote came from them, even
/// where it quotes a file.
fn is_open(leaf: &Section) -> bool {
    let is_prose = leaf
        .part
        .as_ref()
        .is_some_and(|part| matches!(part.form, Form::Text) && part.call.is_none());
    let is_authored = leaf.role.instructs() || leaf.role == Role::User;
    is_authored
        && is_prose
        && leaf.status == Status::Sent
        && leaf.source.basis == Basis::Inferred
        && leaf.template().is_none()
}
