//! Writing, listing and deleting notes.

use std::path::Path;

use crate::Result;
use crate::model::Trace;
use crate::notes::{Anchor, Note, Notebook};
use crate::ui::action::Action;
use crate::ui::state::{Asks, Choice, Document, ListKind, NoteDraft, Overlay, Prompt, Review};
use crate::ui::{App, tables};

/// The notes of each notebook, placed in the trace.
pub(super) fn read(notebooks: &[Notebook], trace: &Trace) -> Review {
    let mut review = Review::default();
    for notebook in notebooks {
        match notebook.read() {
            Ok(notes) => {
                review.notes.extend(
                    notes
                        .resolve(trace)
                        .into_iter()
                        .map(|placed| (notebook.clone(), placed)),
                );
                review
                    .problems
                    .extend(notes.problems.iter().map(ToString::to_string));
            }
            Err(error) => review.problems.push(error.to_string()),
        }
    }
    review
}

impl App {
    pub(super) fn notebooks(&self) -> Vec<Notebook> {
        self.run.files().map(Notebook::beside).collect()
    }

    pub(super) fn start_note(&mut self) {
        let (turn, trace) = (&self.trace_view.turn, &self.run.trace);
        let Some(file) = self
            .run
            .files()
            .find(|file| *file == Path::new(&*turn.place.file))
        else {
            return self
                .warn("notes are kept beside the trace, and this one comes from a pipe; save it to a file first");
        };
        // The top groups and the rows of accounting stand for the turn as a whole.
        let is_own = |id: &&str| {
            turn.find(id).is_some() && !turn.sections.iter().any(|area| &*area.id == *id)
        };
        let section = self
            .trace_view
            .tree
            .selected()
            .map(|section| &*section.id)
            .filter(is_own);
        let blank = |section| Note::new(Anchor::new(trace, turn, section), "", false);
        let elsewhere = section.map(|_| blank(None));
        self.ask_for_note(NoteDraft {
            notebook: Notebook::beside(file),
            note: blank(section),
            flagged: false,
            elsewhere,
        });
    }

    fn ask_for_note(&mut self, draft: NoteDraft) {
        self.overlays.push(Overlay::prompt(
            draft.title(),
            &draft.note.text.clone(),
            Asks::Note(Box::new(draft)),
        ));
    }

    /// Flags the note being typed, or moves it between its section and its turn.
    pub(super) fn adjust_note(prompt: &mut Prompt, action: Action) {
        let Asks::Note(draft) = &mut prompt.asks else {
            return;
        };
        match (action, &mut draft.elsewhere) {
            (Action::FlagNote, _) => draft.flagged = !draft.flagged,
            (Action::SwitchPane, Some(elsewhere)) => std::mem::swap(&mut draft.note, elsewhere),
            _ => {}
        }
        prompt.title = draft.title();
    }

    /// Saves the note being typed, if there is one. If that fails, its prompt stays open.
    pub(super) fn save_open_note(&mut self) -> Result<()> {
        let is_note = |overlay: &Overlay| matches!(overlay, Overlay::Prompt(prompt) if matches!(prompt.asks, Asks::Note(_)));
        let Some(index) = self.overlays.iter().rposition(is_note) else {
            return Ok(());
        };
        if let Overlay::Prompt(prompt) = &self.overlays[index]
            && let Asks::Note(draft) = &prompt.asks
        {
            let new = draft.note.edited(prompt.field.text().trim(), draft.flagged);
            if new != draft.note {
                draft.notebook.replace(&draft.note, &new)?;
                let saved = format!("noted in {}", draft.notebook.path().display());
                self.tell(saved);
            }
        }
        self.overlays.truncate(index);
        self.reload_notes();
        Ok(())
    }

    pub(super) fn open_notes(&mut self) {
        self.overlays
            .push(Overlay::list(ListKind::Notes, "Notes", Default::default()));
        self.reload_notes();
    }

    fn reload_notes(&mut self) {
        self.review = Review {
            findings: self.review.findings.clone(),
            ..read(&self.notebooks(), &self.run.trace)
        };
        self.run.marks = super::analysis::marks(&self.run.trace, &self.review);
        self.trace_view.detail_of = None;
        self.fill_list(ListKind::Notes, tables::notes(&self.review.notes));
    }

    pub(super) fn act_on_note(&mut self, index: usize, action: Action) {
        let Some((notebook, placed)) = self.review.notes.get(index).cloned() else {
            return;
        };
        let note = placed.note;
        match action {
            Action::Edit => self.ask_for_note(NoteDraft {
                notebook,
                flagged: note.flagged,
                note,
                elsewhere: None,
            }),
            Action::FlagNote => self.after_change(
                notebook
                    .replace(&note, &note.edited(&note.text, !note.flagged))
                    .map(drop),
            ),
            Action::Delete => {
                let words = Document::remark(&note.text);
                self.overlays.push(Overlay::question(
                    "Delete this note?",
                    words,
                    Choice::DeleteNote(notebook, Box::new(note)),
                ));
            }
            _ => {}
        }
    }

    pub(super) fn after_change(&mut self, changed: Result<()>) {
        if let Err(error) = changed {
            self.warn(error);
        }
        self.reload_notes();
    }
}
