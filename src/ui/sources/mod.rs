//! The user's own files: editing the one that a section was matched to, undoing that, and noticing
//! when another program changes one.

mod catalogue;
mod editing;
mod history;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::editor::{Editor, draft_reminder, edit_outside};
use super::overlays::Heading::Left;
use super::overlays::{List, MenuEntry};
use super::shell::{LOOK_EVERY, Lane, Shell, Watcher};
use super::theme::Tone;
use super::trace::TraceScreen;
use super::viewer::Viewer;
use crate::cancel::Cancel;
use crate::edit::{Draft, Editable, Edits, WholeFile};
use crate::model::{Section, Source, Turn};
use crate::sources::{Location, locate};
use crate::workspace::{Workspace, edits_of_sources};
pub use catalogue::Catalogue;
use editing::{Place, SourceDraft, SourcePreviewer, edit_in_place};

#[derive(Default)]
pub struct SourceFiles {
    /// Started when the first turn with a match is shown.
    watcher: Option<Watcher>,
    watched_turn: Option<Arc<Turn>>,
    /// Each watched file's text when it was first shown. The line numbers of matches refer to it.
    first_texts: FxHashMap<PathBuf, String>,
    has_changed: bool,
    own_change: Option<Instant>,
    /// A file that has an unsaved draft.
    drafted: Option<String>,
}

impl SourceFiles {
    /// `e` or `E`. False if the selected section was matched to no file of the sources.
    pub fn edit_selected(&self, viewer: &Viewer, is_outside: bool, shell: &mut Shell) -> bool {
        let places = viewer.selected().map(places_of).unwrap_or_default();
        if let Some(place) = pointed_place(viewer, &places) {
            self.open(&place, is_outside, shell);
            return true;
        }
        match &places[..] {
            [] => return false,
            [only] => self.open(only, is_outside, shell),
            _ => {
                let headings = [Left("SOURCE"), Left("TEMPLATE"), Left("TEXT")];
                let entries = places
                    .into_iter()
                    .map(|place| menu_entry(place, is_outside));
                shell.open(List::menu_of("Edit which?", &headings, entries.collect()));
            }
        }
        true
    }

    /// Edits one line of the section's files. False if `source` is none of them.
    pub fn edit_line(&self, section: &Arc<Section>, source: Source, shell: &mut Shell) -> bool {
        let mut places = places_of(section).into_iter();
        let Some(place) = places.find(|place| place.source.path() == source.path()) else {
            return false;
        };
        self.open(&Place { source, ..place }, false, shell);
        true
    }

    fn open(&self, place: &Place, is_outside: bool, shell: &mut Shell) {
        let path = place.root.join(&place.path);
        let first = self.first_texts.get(&path).map(String::as_str);
        let kept_draft = || place.resume(shell).ok().filter(|it| it.draft.is_changed());
        let opened = if is_outside && let Some(draft) = kept_draft() {
            edit_outside(Box::new(draft), shell)
        } else if is_outside {
            place.file().read(&place.root).map(|text| {
                let line = place.line_in(&text.unwrap_or_default(), first);
                let root = place.root.to_path_buf();
                edit_in_place(Location { path, line, root }, shell);
            })
        } else {
            place.edit(first, shell)
        };
        shell.warn_if_failed(opened);
    }

    /// Watches the files of the turn on screen. True if one has changed since the last call.
    pub fn keep_up(&mut self, turn: &Arc<Turn>, shell: &Shell) -> bool {
        let is_new = self
            .watched_turn
            .as_ref()
            .is_none_or(|known| !Arc::ptr_eq(known, turn));
        if is_new && !shell.setup.sources.is_empty() {
            self.watched_turn = Some(turn.clone());
            for (found, _) in turn.sent_leaves().flat_map(|leaf| leaf.matches()) {
                let Some(root) = &found.file.root else {
                    continue;
                };
                let path = root.join(&found.file.path);
                if !self.first_texts.contains_key(&path) {
                    let file = WholeFile {
                        path: found.file.path.clone(),
                    };
                    let text = file.read(root).ok().flatten().unwrap_or_default();
                    self.first_texts.insert(path.clone(), text);
                    self.watcher
                        .get_or_insert_with(|| Watcher::start(shell.jobs.post(), Self::take_change))
                        .add(path);
                }
            }
        }
        std::mem::take(&mut self.has_changed)
    }

    /// If the editor has one of these files, tells it what is on disk and gives it a preview.
    pub fn connect(
        &self,
        editor: &mut Editor,
        trace: &TraceScreen,
        workspace: Option<&Workspace>,
        shell: &Shell,
    ) {
        editor.follow_file(|open: &SourceDraft| {
            Draft::begin(&open.draft.target, open.edits.root(), "")
        });
        if let Some(open) = editor.draft_as::<SourceDraft>() {
            let previewer = SourcePreviewer::new(open, workspace, trace, &shell.setup);
            editor.plug(Arc::new(previewer));
        }
    }

    /// For the start, and for the end of each edit.
    pub fn look_for_drafts(shell: &mut Shell) {
        if shell.setup.sources.is_empty() {
            return;
        }
        let (sources, folders) = (shell.setup.sources.clone(), shell.setup.folders.clone());
        let look = move |_: &Cancel| {
            let histories = edits_of_sources(&sources, &folders);
            let mut drafts = histories.iter().flat_map(Edits::drafts::<WholeFile>);
            drafts.next().map(|draft| draft.target.path)
        };
        let keep = |files: &mut SourceFiles, path, _: &mut Shell| files.drafted = path;
        shell.jobs.run(Lane::Drafts, look, keep);
    }

    pub fn draft_reminder(&self) -> Option<String> {
        Some(draft_reminder(self.drafted.as_ref()?, None))
    }

    /// Takes note of a save, if it was of one of these files.
    pub fn after_writing(&mut self, editor: &mut Editor) {
        if editor.draft_as::<SourceDraft>().is_some() {
            self.take_own_change();
        }
    }

    fn take_own_change(&mut self) {
        self.has_changed = true;
        self.own_change = Some(Instant::now());
    }

    /// The watcher also reports our own saves, a moment later. The user is not told of those.
    fn take_change(&mut self, name: &str, shell: &mut Shell) {
        self.has_changed = true;
        if self
            .own_change
            .is_none_or(|time| time.elapsed() > 2 * LOOK_EVERY)
        {
            shell.tell(format!("{name} has changed; R replays the run"));
        }
    }
}

fn menu_entry(place: Place, is_outside: bool) -> MenuEntry {
    let cells = [
        (place.source.to_string(), Tone::Text),
        (place.name.clone(), Tone::Dim),
        (place.words.clone(), Tone::Text),
    ];
    MenuEntry::new(cells, move |shell| {
        shell.send(move |files: &mut SourceFiles, shell| files.open(&place, is_outside, shell));
    })
}

/// The line of the search hit or finding that is marked in the text, if it is in one of these files.
fn pointed_place(viewer: &Viewer, places: &[Place]) -> Option<Place> {
    let leaf = viewer.selected()?;
    let offset = viewer.reader().pointed()?.start;
    if !leaf.is_leaf() || offset > leaf.text.len() {
        return None;
    }
    let source = leaf.source_at(offset);
    let place = places
        .iter()
        .find(|place| source.line().is_some() && place.source.path() == source.path())?;
    Some(Place {
        source,
        ..place.clone()
    })
}

/// Each template that wrote some of the section, once.
fn places_of(section: &Arc<Section>) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::new();
    let mut seen = Vec::new();
    for leaf in section.leaves() {
        let tool = leaf.part.as_ref().and_then(|part| part.definition());
        let sent = tool.map_or_else(
            || leaf.text.clone(),
            |tool| tool.description.as_str().into(),
        );
        for (found, source) in leaf.matches() {
            let template = (found.file.label.clone(), found.template);
            if !seen.contains(&template) {
                seen.push(template);
                let line = found.file.text.lines().nth(source.line().unwrap_or(1) - 1);
                places.extend(found.file.root.clone().map(|root| Place {
                    words: line.unwrap_or_default().trim().to_owned(),
                    name: found.name.to_string(),
                    sent: sent.clone(),
                    ..Place::new(root, &found.file.path, source)
                }));
            }
        }
    }
    places
}

/// Opens the file that the trace itself names for the selected section in `$EDITOR`. False if it
/// names none that may be opened.
pub fn open_outside(viewer: &Viewer, workspace: Option<&Workspace>, shell: &mut Shell) -> bool {
    let Some(section) = viewer.selected() else {
        return false;
    };
    let file_of =
        |section: &Arc<Section>| locate(&section.source.value, workspace, &shell.setup.sources);
    let Some(found) = file_of(section).or_else(|| section.leaves().find_map(file_of)) else {
        return false;
    };
    edit_in_place(found, shell);
    true
}

/// Why `e` does nothing on the selected section.
pub fn why_not_editable(viewer: &Viewer) -> String {
    let Some(section) = viewer.selected() else {
        return "nothing is selected".to_owned();
    };
    if section.has_candidates() {
        return format!(
            "{} is in several places, which Why lists; none is known to be its source",
            section.id
        );
    }
    let mut matches = section.leaves().flat_map(|leaf| leaf.matches());
    if let Some((_, source)) = matches.find(|(found, _)| found.file.root.is_none()) {
        return format!("{source} is not one of your files, so it is not edited in place");
    }
    format!("{} was not matched to a file of the sources", section.id)
}
