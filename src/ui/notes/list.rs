//! The list of notes, in which one can be edited, flagged or deleted.

use std::sync::Arc;

use super::{FiledNote, NotePrompt, after_change};
use crate::model::TurnId;
use crate::text::visible;
use crate::transcript::first_words;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{ListId, Page, Rows, Table};
use crate::ui::shell::{Intent, Shell};
use crate::ui::theme::Tone;
use crate::ui::viewer::Jump;
use crate::ui::widgets::{Document, DocumentBuilder, Toned};

pub(super) const ID: ListId = ListId("notes");
pub(super) const SCOPES: &[KeyScope] = &[KeyScope::Notes];

pub(super) fn table(notes: &Arc<Vec<FiledNote>>) -> Table {
    if notes.is_empty() {
        return Table::remark("No notes yet; m writes one.");
    }
    Table::new(
        &[Left(""), Left("WHERE"), Left("NOTE"), Left("BY")],
        NoteRows(notes.clone()),
    )
}

struct NoteRows(Arc<Vec<FiledNote>>);

impl Rows for NoteRows {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn turns(&self, index: usize) -> Option<Vec<TurnId>> {
        Some(
            self.0[index]
                .placed
                .spot
                .iter()
                .map(|spot| spot.turn)
                .collect(),
        )
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let placed = &self.0[index].placed;
        let flag = if placed.note.flagged { "flagged" } else { "" };
        let tone = if placed.spot.is_some() {
            Tone::Text
        } else {
            Tone::Warning
        };
        vec![
            (flag.to_owned(), Tone::Warning),
            (placed.place(), tone),
            (first_words(&placed.note.text), Tone::Text),
            (placed.note.author.clone(), Tone::Dim),
        ]
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let placed = &self.0[index].placed;
        let origin = format!("{} · {}", placed.place(), placed.note.byline());
        let mut page = DocumentBuilder::default();
        page.line(Tone::Text, &placed.note.text)
            .line(Tone::Dim, &visible(&origin));
        Some(page.finish())
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        if let Some(spot) = self.0[index].placed.spot.clone() {
            shell.ask(Intent::Jump(Jump::to(spot.turn, spot.section)));
        }
    }

    fn act(&self, index: usize, action: Action, shell: &mut Shell) {
        let FiledNote { notebook, placed } = self.0[index].clone();
        let note = placed.note;
        match action {
            Action::Edit => shell.open(NotePrompt::new(notebook, note, None)),
            Action::FlagNote => after_change(
                notebook.replace(&note, &note.edited(&note.text, !note.flagged)),
                shell,
            ),
            Action::Delete => shell.open(Page::question(
                "Delete this note?",
                Document::remark(&note.text),
                move |(): &mut (), shell| {
                    after_change(notebook.remove(&note), shell);
                },
            )),
            _ => {}
        }
    }
}
