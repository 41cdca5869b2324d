//! Saving a draft, from the inline editor or from `$EDITOR`, and settling conflicts.

use std::time::{Duration, Instant};

use similar::TextMerge;

use crate::ui::state::{Effect, ListKind, Overlay, Resolution};
use crate::ui::{App, tables};
use crate::workspace::{Draft, Saved, Target};
use crate::{Error, Result};

const MARKERS: [&str; 2] = ["<<<<<<< yours", ">>>>>>> the file's"];
const QUICKEST_EDIT: Duration = Duration::from_secs(2);

impl App {
    /// If it fails, the editor stays open.
    pub(super) fn save(&mut self) -> Result<()> {
        let (Some(author), Some(editor)) = (&mut self.author, &mut self.editor) else {
            return Ok(());
        };
        let draft = editor.settled_draft();
        if let Some(line) = draft.text.lines().position(|line| MARKERS.contains(&line)) {
            return Err(Error::NotApplicable(format!(
                "not saved: line {} still marks the conflict; take the marks out",
                line + 1
            )));
        }
        let target = draft.target.clone();
        match author
            .writer
            .save(draft)
            .map_err(|error| Error::NotSaved(error.into()))?
        {
            Saved::Conflict { theirs } => {
                let table = tables::conflict(&draft.text, theirs);
                self.overlays.push(Overlay::list(
                    ListKind::Plain,
                    format!("{} was changed from outside", target.path()),
                    table,
                ));
            }
            Saved::Unchanged => {
                self.editor = None;
                self.reload();
                self.tell("no change, so nothing was written");
            }
            Saved::Written => {
                self.editor = None;
                self.reload();
                self.tell(format!("saved {}; u undoes it", target.path()));
                self.author()?.last_edit = Some(target);
                self.show_the_replay();
            }
        }
        Ok(())
    }

    pub(super) fn resolve_conflict(&mut self, resolution: Resolution, theirs: Option<String>) {
        let Some(editor) = &mut self.editor else {
            return;
        };
        let (mine, their_text) = (editor.field.text(), theirs.clone().unwrap_or_default());
        let began_with = editor.draft.start.clone();
        editor.draft.overrule(theirs);
        (editor.conflict, editor.stale) = (None, true);
        match resolution {
            Resolution::SaveMine => self.save().unwrap_or_else(|error| self.warn(error)),
            Resolution::TakeTheirs => editor.field.replace(&their_text),
            Resolution::Merge => editor
                .field
                .replace(&merged(&began_with, &mine, &their_text)),
        }
    }

    /// `$EDITOR` works on a copy, so that its result is saved, and can be undone, like any other edit.
    pub(super) fn edit_outside(&mut self, target: &Target) -> Result<()> {
        let author = self.author()?;
        let draft = author.writer.resume(&author.workspace, target)?;
        let (path, started) = (author.writer.lend(&draft)?, Instant::now());
        let then = move |app: &mut App, ended| {
            app.take_back(draft, ended, started.elapsed())
                .unwrap_or_else(|error| app.warn(error));
        };
        self.effects.push(Effect::RunEditor {
            path,
            line: None,
            then: Box::new(then),
        });
        Ok(())
    }

    fn take_back(&mut self, lent: Draft, ended: Result<(), String>, took: Duration) -> Result<()> {
        let draft = self.author()?.writer.take_back(lent.clone())?;
        match ended {
            // It may have only opened a window, so its file stays.
            Ok(()) if draft == lent && took < QUICKEST_EDIT => {
                self.tell(
                    "the editor returned at once; give $EDITOR its --wait option. What you save there becomes a draft",
                );
            }
            Ok(()) => {
                self.open_editor(draft);
                self.save()?;
            }
            Err(why) if draft.is_changed() => {
                self.open_editor(draft);
                self.warn(format!("{why}, so this is not saved yet"));
            }
            Err(why) => {
                self.author()?.writer.discard(&draft)?;
                self.warn(why);
            }
        }
        Ok(())
    }
}

/// Both sets of changes. Where they touch the same lines, both versions stand between the markers.
fn merged(start: &str, mine: &str, theirs: &str) -> String {
    let [start, mine, theirs] = [start, mine, theirs].map(|text| format!("{text}\n"));
    let merged = TextMerge::from_lines(&start, &mine, &theirs)
        .labels("", "yours", "the file's")
        .to_string();
    merged.strip_suffix('\n').unwrap_or(&merged).to_owned()
}
