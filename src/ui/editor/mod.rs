//! The inline editor. It edits any [`OpenDraft`], and shows whatever a [`Previewer`] makes of it.

mod completion;
mod conflict;
mod draw;
mod outside;
mod plugs;

use std::any::Any;
use std::sync::{Arc, Mutex};

pub use outside::edit_outside;
pub use plugs::{EditPreview, Editing, OpenDraft, Previewer};

use super::action::{Action, Motion};
use super::detail::Tab;
use super::overlays::Page;
use super::shell::{Effect, Intent, Lane, Shell};
use super::theme::Tone;
use super::viewer::Viewer;
use super::widgets::layout::preview_width;
use super::widgets::{Document, TextField, TextReader, Toned, changes};
use crate::cancel::Cancel;
use crate::edit::{Draft, Editable, Saved};
use crate::parallel::locked;
use crate::text::likeness::shared_start;
use crate::workspace::{Target, line_of_body};
use crate::{Error, Result};

/// How an edit ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Nothing was saved. The draft was kept, or discarded.
    Left,
    /// It was saved, but there was nothing to write.
    Unchanged,
    Written,
}

pub struct Editor {
    /// Its text lags behind the field's until [`Editor::settle`] or the next frame.
    draft: Box<dyn OpenDraft>,
    field: TextField,
    previewer: Option<Arc<dyn Previewer>>,
    preview: EditPreview,
    reader: TextReader,
    /// Whether the file was changed from outside.
    has_conflict: bool,
    /// Whether the preview and the kept draft are behind the field.
    is_stale: bool,
    /// The width that the preview was made for.
    cells: usize,
    /// Set to false to cancel pending background writes. A late one would recreate a draft that was
    /// just saved or discarded.
    may_keep: Arc<Mutex<bool>>,
}

/// The banner for a file that was left with a draft.
pub fn draft_reminder(path: &str, advice: Option<&str>) -> String {
    let advice = advice.unwrap_or("Editing it again resumes it.");
    format!("There is an unsaved draft of {path}. {advice}")
}

impl Editor {
    /// Opens the editor over the screen.
    pub fn open(draft: Box<dyn OpenDraft>, shell: &mut Shell) {
        if draft.is_changed() {
            shell.tell("this is your unsaved draft; Ctrl-G discards it");
        }
        shell.ask(Intent::OpenEditor(Box::new(Editor::new(draft))));
    }

    pub fn new(draft: Box<dyn OpenDraft>) -> Editor {
        let mut field = TextField::page(draft.text());
        // Typing above the front matter would make it part of the prompt.
        field.go_to_line(line_of_body(draft.text()).unwrap_or(1));
        Editor {
            field,
            draft,
            previewer: None,
            preview: EditPreview::default(),
            reader: TextReader::default(),
            has_conflict: false,
            is_stale: true,
            cells: 0,
            may_keep: Arc::new(Mutex::new(true)),
        }
    }

    pub fn plug(&mut self, previewer: Arc<dyn Previewer>) {
        self.previewer = Some(previewer);
        self.is_stale = true;
    }

    /// Puts the cursor on the line, counted from 1, that `find` finds in the text.
    pub fn go_to_line(&mut self, find: impl FnOnce(&str) -> Option<usize>) {
        if let Some(line) = find(&self.field.text()) {
            self.field.go_to_line(line);
        }
    }

    /// Puts the cursor where these words start on its line, so that typing changes them and not the
    /// code around them.
    pub fn go_to_words(&mut self, words: &str) {
        self.field.go_to_words(words);
    }

    /// If it edits a `T`, looks at the file again, of which `begin` gives a fresh draft. An untouched
    /// editor takes a new text, and any other shows the conflict.
    pub fn follow_file<T: Editable>(
        &mut self,
        begin: impl FnOnce(&Editing<T>) -> Result<Draft<T>>,
    ) {
        let Some(open) = self.draft_as::<Editing<T>>().cloned() else {
            return;
        };
        let Ok(fresh) = begin(&open) else {
            return;
        };
        self.has_conflict = fresh.base != open.draft.base;
        if !open.is_changed() && (self.has_conflict || fresh.start != open.draft.start) {
            // Typing that was undone again may have left a draft behind.
            let _ = open.discard();
            *self = Editor::new(Box::new(Editing {
                draft: fresh,
                ..open
            }));
        }
    }

    /// What follows any save. From a trace, its replay is what one wants to see.
    pub fn after_writing(&self, shell: &mut Shell) {
        shell.warn_if_unrecorded(self.draft.take_unrecorded());
        show_the_replay(shell);
    }

    /// The draft with everything typed so far, if it is a `D`.
    pub fn draft_as<D: OpenDraft>(&mut self) -> Option<&D> {
        self.settle();
        let draft: &dyn Any = &*self.draft;
        draft.downcast_ref()
    }

    pub fn previewer_and_text(&self) -> Option<(Arc<dyn Previewer>, String)> {
        Some((self.previewer.clone()?, self.field.text()))
    }

    /// Whether the edited file has layers to switch between.
    pub fn has_layers(&self) -> bool {
        let draft: &dyn Any = &*self.draft;
        draft.is::<Editing<Target>>()
    }

    pub fn reader(&self) -> &TextReader {
        &self.reader
    }

    pub fn banner(&self) -> Option<Toned> {
        if !self.has_conflict {
            return None;
        }
        let path = self.draft.path();
        Some((
            format!("{path} was changed from outside. Your draft is kept; Ctrl-S shows both."),
            Tone::Error,
        ))
    }

    /// `change` returns whether it changed the text.
    pub fn type_with(&mut self, change: impl FnOnce(&mut TextField) -> bool) {
        self.is_stale |= change(&mut self.field);
    }

    pub fn act(&mut self, action: Action, shell: &mut Shell) {
        if let Err(error) = self.try_act(action, shell) {
            shell.warn(error);
        }
    }

    fn try_act(&mut self, action: Action, shell: &mut Shell) -> Result<()> {
        match action {
            Action::Save => self.save(shell)?,
            Action::Back => self.leave(shell)?,
            Action::EditOutside => {
                self.leave(shell)?;
                edit_outside(self.draft.duplicate(), shell)?;
            }
            Action::Copy => match self.field.take_selection() {
                Some(text) => shell.perform(Effect::Copy(text)),
                None => shell.ask(Intent::Act(Action::Quit)),
            },
            Action::CopyAll => shell.perform(Effect::Copy(self.field.text())),
            Action::Discard => {
                let page = changes(self.draft.start(), &self.field.text());
                shell.open(Page::question(
                    "Discard these changes?",
                    page,
                    Editor::discard,
                ));
            }
            Action::ScrollText(way) => self.reader.scroll(Motion::nudge(way)),
            Action::Complete => {
                let first = self.completions().into_iter().next();
                let text = first.map_or("    ".to_owned(), |completion| completion.rest);
                self.type_with(|field| field.insert(&text));
            }
            _ => {}
        }
        Ok(())
    }

    /// Stores the draft now.
    pub fn keep(&mut self) -> Result<()> {
        self.settle();
        self.draft.keep()
    }

    /// Copies the field's text into the draft, and cancels pending background writes.
    fn settle(&mut self) {
        *locked(&self.may_keep) = false;
        self.may_keep = Arc::new(Mutex::new(true));
        self.draft.set_text(self.field.text());
        self.is_stale = true;
    }

    fn leave(&mut self, shell: &mut Shell) -> Result<()> {
        self.keep().map_err(|error| {
            Error::NotApplicable(format!(
                "no draft can be kept, so save with Ctrl-S or discard with Ctrl-G: {error}"
            ))
        })?;
        if self.draft.is_changed() {
            shell.tell("not saved; the draft is kept, and e goes on with it");
        }
        shell.ask(Intent::CloseEditor(Ending::Left));
        Ok(())
    }

    fn discard(&mut self, shell: &mut Shell) {
        self.settle();
        shell.report(self.draft.discard().map(|()| "discarded the draft"));
        shell.ask(Intent::CloseEditor(Ending::Left));
    }

    /// If it fails, the editor stays open.
    fn save(&mut self, shell: &mut Shell) -> Result<()> {
        self.settle();
        conflict::refuse_markers(self.draft.text())?;
        let previewer = self.previewer.as_ref().filter(|_| self.draft.is_changed());
        let Some(fault) = previewer.and_then(|it| it.fault(self.draft.text())) else {
            return self.write(shell);
        };
        let question = "Save it with this mistake?";
        shell.open(Page::question(
            question,
            Document::remark(&fault),
            Editor::save_anyway,
        ));
        Ok(())
    }

    fn save_anyway(&mut self, shell: &mut Shell) {
        let written = self.write(shell);
        shell.warn_if_failed(written);
    }

    fn write(&mut self, shell: &mut Shell) -> Result<()> {
        self.settle();
        match self
            .draft
            .save()
            .map_err(|error| Error::NotSaved(error.into()))?
        {
            Saved::Conflict { theirs } => shell.open(conflict::menu(&*self.draft, theirs)),
            Saved::Unchanged => {
                shell.tell("no change, so nothing was written");
                shell.ask(Intent::CloseEditor(Ending::Unchanged));
            }
            Saved::Written => {
                shell.tell(self.draft.when_saved());
                shell.ask(Intent::CloseEditor(Ending::Written));
            }
        }
        Ok(())
    }

    /// Before each frame: highlights the text and, if it has changed, keeps and previews it.
    pub fn keep_up(&mut self, shell: &mut Shell) {
        if let Some(previewer) = &self.previewer {
            self.field.highlight(shell.area.height.into(), |line| {
                let highlights = previewer.highlights(line).into_iter();
                highlights
                    .map(|(range, tone)| (range, shell.setup.theme.style(tone)))
                    .collect()
            });
        }
        let cells = preview_width(shell.area);
        if !self.is_stale && cells == self.cells {
            return;
        }
        self.is_stale = false;
        self.cells = cells;
        self.draft.set_text(self.field.text());
        self.keep_later(shell);
        if let Some(previewer) = self.previewer.clone() {
            let text = self.draft.text().to_owned();
            // A preview that has begun is left to finish, or fast typing would never see one.
            shell.jobs.queue(
                Lane::Preview,
                move |cancel| previewer.preview(text, cells, cancel),
                Editor::show_preview,
            );
        }
    }

    fn keep_later(&self, shell: &mut Shell) {
        let draft = self.draft.duplicate();
        let may_keep = self.may_keep.clone();
        let work = move |_: &Cancel| {
            // The lock is held while writing, so that `settle` waits for a write that has begun.
            let is_wanted = locked(&may_keep);
            if *is_wanted { draft.keep() } else { Ok(()) }
        };
        shell
            .jobs
            .queue(Lane::Draft, work, |(): &mut (), kept, shell| {
                shell.warn_if_failed(
                    kept.map_err(|error| format!("the draft is only in memory: {error}")),
                );
            });
    }

    fn show_preview(&mut self, mut preview: EditPreview, _: &mut Shell) {
        let mut document = std::mem::take(&mut preview.document);
        let shown = &self.reader.document().text;
        if preview.follows_typing && !shown.is_empty() {
            document.focus = shared_start(shown, &document.text);
        }
        self.reader.show(document);
        self.preview = preview;
    }
}

/// The workspace's own viewer has no such tab, and stays as it is.
pub fn show_the_replay(shell: &mut Shell) {
    shell.send(|viewer: &mut Viewer, _| viewer.detail_mut().open(Tab::Replay));
}
