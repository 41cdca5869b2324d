//! Replays edits of the user's own files, without running any of their code.
//!
//! `edit` compares a file as it was matched with the file today. `filled` cuts the recorded text into
//! fixed texts and values under each of the `styles`, and `carry` puts the values into the edited
//! template. `rewrite` joins these changes with those of `lists`, unless `surroundings` or
//! `uncommitted` finds a reason to doubt them. The result is what the application would send, or
//! else a [`Refusal`].

mod arms;
mod carry;
mod cuts;
mod edit;
mod filled;
mod lists;
mod marks;
mod refusal;
mod rewrite;
mod styles;
mod surroundings;
mod uncommitted;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use refusal::{Refusal, Why};

use super::splice::{Described, Revision};
use crate::edit::{Editable, WholeFile};
use crate::model::rewrite::Same;
use crate::model::{
    Dating, Match, MatchedText, Role, Section, SectionId, SourceFile, SourceMap, Turn,
};
use crate::provenance::reading::Template;
use crate::text::read_file;
use edit::FileEdit;
use rewrite::{Rewritten, rewrite};

/// What the sources hold today.
#[derive(Debug, Clone, Default)]
pub struct Files {
    drafts: Vec<(PathBuf, String)>,
}

impl Files {
    /// The files as they are on disk.
    pub fn saved() -> Files {
        Files::default()
    }

    /// As if the file at this absolute path held `text`.
    pub fn with_draft(mut self, path: PathBuf, text: String) -> Files {
        self.drafts.push((path, text));
        self
    }

    /// Whether a saved file has a line that ends in `\n` alone. A draft keeps its file's endings.
    fn has_bare_lf(&self, place: &Path) -> bool {
        let is_bare = |text: String| text.matches('\n').count() > text.matches("\r\n").count();
        self.drafts.iter().all(|(drafted, _)| drafted != place)
            && read_file(place).is_ok_and(is_bare)
    }

    fn text(&self, root: &Path, path: &str) -> Option<String> {
        let place = root.join(path);
        match self.drafts.iter().rfind(|(drafted, _)| *drafted == place) {
            Some((_, text)) => Some(text.clone()),
            None => WholeFile {
                path: path.to_owned(),
            }
            .read(root)
            .ok()?,
        }
    }
}

/// What today's files do to one turn.
#[derive(Default)]
pub struct Carried<'a> {
    pub revisions: Vec<Revision<'a>>,
    pub described: Vec<Described<'a>>,
    pub refused: Vec<(SectionId, Refusal)>,
    /// How many of its templates were found whole.
    pub proven: usize,
    pub outdated: BTreeSet<String>,
}

/// Reads each file once, and works out each distinct text once.
pub struct Carrier {
    files: Files,
    edits: FxHashMap<Same<SourceFile>, Result<Arc<FileEdit>, Refusal>>,
    texts: FxHashMap<Same<MatchedText>, Result<Option<Rewritten>, Refusal>>,
    strays: FxHashMap<(Same<Section>, Same<FileEdit>), Option<u32>>,
}

impl Carrier {
    pub fn new(files: Files) -> Carrier {
        Carrier {
            files,
            edits: FxHashMap::default(),
            texts: FxHashMap::default(),
            strays: FxHashMap::default(),
        }
    }

    pub fn turn<'a>(&mut self, turn: &'a Turn) -> Carried<'a> {
        let mut carried = Carried::default();
        let mut edited: Vec<(Arc<SourceFile>, Arc<FileEdit>)> = Vec::new();
        for leaf in turn.sent_leaves() {
            for found in texts_opened_by(leaf).iter().flat_map(|text| &text.matches) {
                if found.file.root.is_none() {
                    continue;
                }
                carried.proven += usize::from(found.is_whole);
                if !found.is_whole && leaf.is_instruction() {
                    carried.note_partial(leaf, found);
                }
                if let Ok(edit) = self.edit_of(&found.file)
                    && !edit.is_empty()
                    && !edited.iter().any(|(_, known)| Arc::ptr_eq(known, &edit))
                {
                    edited.push((found.file.clone(), edit));
                }
            }
            if let Err(refusal) = self.leaf(leaf, &mut carried) {
                carried.refuse(leaf, refusal);
            }
        }
        for (file, edit) in &edited {
            carried.require_lists(turn, file, edit);
            for leaf in turn.sent_leaves() {
                let known = self.strays.entry((Same::of(leaf), Same::of(edit)));
                if let Some(line) = known.or_insert_with(|| stray_edit(leaf, edit)) {
                    carried.refuse(leaf, Why::Unmatched.at(file, *line));
                }
            }
        }
        carried
    }

    fn leaf<'a>(
        &mut self,
        leaf: &'a Arc<Section>,
        carried: &mut Carried<'a>,
    ) -> Result<(), Refusal> {
        match leaf.source_map() {
            None => {}
            Some(SourceMap::Text { whole, start }) => {
                let Some(rewritten) = self.rewritten(whole, false)? else {
                    return Ok(());
                };
                let (cuts, new) = &*rewritten;
                let end = match start + leaf.text.len() {
                    end if end == whole.text.len() => new.text.len(),
                    end => cuts::moved(end, cuts),
                };
                let start = cuts::moved(*start, cuts);
                if new.text[start..end] != *leaf.text {
                    carried
                        .revisions
                        .push(Revision::of_file(leaf, new, start..end));
                }
            }
            Some(SourceMap::Tool(descriptions)) => {
                for description in descriptions {
                    if let Some(rewritten) = self.rewritten(&description.matched, true)? {
                        carried.described.push(Described {
                            leaf,
                            pointer: description.pointer.clone(),
                            text: rewritten.1.text.clone(),
                        });
                    }
                }
            }
        }
        Ok(())
    }

    fn edit_of(&mut self, file: &Arc<SourceFile>) -> Result<Arc<FileEdit>, Refusal> {
        let known = self.edits.entry(Same::of(file)).or_insert_with(|| {
            // A workspace's skills stay as recorded.
            let Some(root) = &file.root else {
                return Ok(Arc::default());
            };
            let today = self.files.text(root, &file.path);
            let today = today.ok_or_else(|| Why::FileGone.at(file, 1))?;
            Ok(Arc::new(FileEdit {
                has_lost_crlf: file.has_crlf && self.files.has_bare_lf(&root.join(&file.path)),
                ..edit::of_file(file, &today)?
            }))
        });
        known.clone()
    }

    /// `None` if the text stays as it is.
    fn rewritten(
        &mut self,
        matched: &Arc<MatchedText>,
        is_description: bool,
    ) -> Result<Option<Rewritten>, Refusal> {
        if let Some(known) = self.texts.get(&Same::of(matched)) {
            return known.clone();
        }
        let outcome = rewrite(matched, is_description, |file| self.edit_of(file));
        self.texts.insert(Same::of(matched), outcome.clone());
        outcome
    }
}

impl Carried<'_> {
    /// A list that no text shows may be data, which the code uses in any way.
    fn require_lists(&mut self, turn: &Turn, file: &Arc<SourceFile>, edit: &FileEdit) {
        for list in &edit.lists {
            let mut texts = turn.sent_leaves().flat_map(|leaf| texts_opened_by(leaf));
            if texts.any(|text| !lists::items(list, file, text).is_empty()) {
                continue;
            }
            for leaf in turn.sent_leaves() {
                self.refuse(leaf, Why::UnclearList.at(file, list.line));
            }
        }
    }

    fn note_partial(&mut self, leaf: &Section, found: &Match) {
        // The file has changed since the call, and nothing shows in what way.
        if found.dating
            == (Dating::Later {
                is_uncommitted: true,
            })
        {
            let why = Why::PartlySent(found.dating);
            let lines = found.steps.first().and_then(|step| step.lines.first());
            let line = lines.map_or(1, |(_, line)| *line);
            return self.refuse(leaf, why.at(&found.file, line));
        }
        let mut note = format!("only some sentences of {} were matched", found.file.label);
        note.extend(refusal::advice(found.dating).map(|advice| format!("; {advice}")));
        self.outdated.insert(note);
    }

    fn refuse(&mut self, leaf: &Section, refusal: Refusal) {
        // All the sections of one text get the same refusal. Report it once, preferably on the
        // section that came from the edited file.
        let is_own = leaf.source.value.path() == refusal.place.path();
        match self.refused.iter_mut().find(|(_, known)| *known == refusal) {
            Some((section, _)) if is_own => *section = leaf.id.clone(),
            Some(_) => {}
            None => self.refused.push((leaf.id.clone(), refusal)),
        }
    }
}

/// The matched texts that begin in a leaf.
fn texts_opened_by(leaf: &Section) -> Vec<&Arc<MatchedText>> {
    match leaf.source_map() {
        Some(SourceMap::Text { whole, start: 0 }) => vec![whole],
        Some(SourceMap::Tool(all)) => all.iter().map(|one| &one.matched).collect(),
        Some(SourceMap::Text { .. }) | None => Vec::new(),
    }
}

/// The line of an edited template that the leaf seems to hold without a match, as a tool's result may.
fn stray_edit(leaf: &Section, edits: &FileEdit) -> Option<u32> {
    let holds = |old: &Template| {
        let texts = old.fixed.iter();
        let clauses = texts.flat_map(|fixed| fixed.clauses().map(|range| &fixed.text[range]));
        let clause = clauses
            .max_by_key(|clause| clause.len())
            .unwrap_or_default();
        let is_stray = |text: &str, matched: &MatchedText, start: usize| {
            text.match_indices(clause)
                .any(|(at, _)| !matched.is_fixed(start + at))
        };
        match leaf.source_map() {
            Some(SourceMap::Text { whole, start }) => is_stray(&leaf.text, whole, *start),
            Some(SourceMap::Tool(all)) => all
                .iter()
                .any(|one| is_stray(&one.matched.text, &one.matched, 0)),
            // A model may quote its instructions.
            None if leaf.role == Role::Assistant => leaf.text.trim() == old.fixed[0].text.trim(),
            None => leaf.text.peek().contains(clause),
        }
    };
    let templates = edits.templates.values().map(|edit| (&edit.old, edit.line));
    let lists = edits.lists.iter();
    let items = lists.flat_map(|list| list.old.iter().map(|item| (item, list.line)));
    let mut all = templates.chain(items);
    all.find(|(old, _)| holds(old)).map(|(_, line)| line)
}
