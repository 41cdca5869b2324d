//! `u`, `U` and `H`: undoing and redoing changes to files, and listing them.

use super::{WorkspaceFiles, follow_rename};
use crate::Result;
use crate::edit::{Caution, Change, Direction, Step, Undone};
use crate::text::visible;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, MenuEntry, Page, Table};
use crate::ui::shell::{Feature, Shell};
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder, changes};
use crate::workspace::{Target, Writer};

impl WorkspaceFiles {
    pub fn step_in_history(&mut self, direction: Direction, shell: &mut Shell) {
        confirm(self.writer.preview(direction), shell, WorkspaceFiles::take);
    }

    pub fn open_history(&self, shell: &mut Shell) {
        open_list(workspace_entries(self.writer.history()), shell);
    }

    fn take(&mut self, step: &Step, shell: &mut Shell) {
        let taken = self.writer.take(step);
        if taken.is_ok()
            && let Some((old, new)) = Writer::renamed_by(step)
        {
            follow_rename(old, new, shell);
        }
        self.reload(shell);
        self.last_edit = None;
        report(step.direction, taken, shell);
    }
}

/// Undoes or redoes this window's own last change at once, and asks first for any other.
pub fn confirm<F: Feature>(
    step: Result<Step>,
    shell: &mut Shell,
    take: impl Fn(&mut F, &Step, &mut Shell) + Send + 'static,
) {
    let step = match step {
        Ok(step) => step,
        Err(error) => return shell.warn(error),
    };
    let Some(caution) = step.caution else {
        return shell.send(move |feature: &mut F, shell| take(feature, &step, shell));
    };
    let title = match step.direction {
        Direction::Undo => "Undo this?",
        Direction::Redo => "Redo this?",
    };
    shell.open(Page::question(
        title,
        question(&step, caution),
        move |feature: &mut F, shell| take(feature, &step, shell),
    ));
}

pub fn report(direction: Direction, taken: Result<Undone>, shell: &mut Shell) {
    let back = match direction {
        Direction::Undo => "U redoes it",
        Direction::Redo => "u undoes it",
    };
    let verb = direction.past_tense();
    shell.report(taken.map(|done| format!("{verb} the {} of {}; {back}", done.action, done.path)));
}

/// A workspace's changes, each as a row that opens its file.
pub fn workspace_entries(history: Vec<Change>) -> Vec<MenuEntry> {
    entries(history, |path, shell| {
        let target = Target::at(path);
        shell.send(move |files: &mut WorkspaceFiles, shell| files.edit(&target, shell));
    })
}

/// `edit` opens the file of the change that is chosen.
pub fn entries(
    history: Vec<Change>,
    edit: impl Fn(&str, &mut Shell) + Clone + Send + Sync + 'static,
) -> Vec<MenuEntry> {
    let entry = |change: Change| {
        let tone = if change.is_undone {
            Tone::Dim
        } else {
            Tone::Text
        };
        let edit = edit.clone();
        let cells = change.columns().map(|text| (text, tone));
        let is_in_effect = !change.is_undone;
        MenuEntry::new(cells, move |shell| edit(&change.path, shell)).current_if(is_in_effect)
    };
    history.into_iter().map(entry).collect()
}

pub fn open_list(entries: Vec<MenuEntry>, shell: &mut Shell) {
    if entries.is_empty() {
        return shell.tell("no file has been changed here yet");
    }
    let headings = Change::HEADINGS.map(Left);
    let advice = "After Esc, u undoes and U redoes.";
    let table =
        Table::of_menu(&headings, entries).with_summary(vec![(advice.to_owned(), Tone::Dim)]);
    shell.open(List::menu("History of edits", table));
}

fn question(step: &Step, caution: Caution) -> Document {
    let mut page = DocumentBuilder::default();
    page.line(Tone::Text, &visible(&format!("This would {step}.")))
        .line(Tone::Warning, &format!("Note that {caution}."))
        .gap();
    let legend = match (&step.before, &step.after) {
        (Some(_), None) => "The file would be deleted.",
        (None, Some(_)) => "The file would be created.",
        _ => "[-goes-] {+comes+}",
    };
    page.line(Tone::Dim, legend).append(&changes(
        step.before.as_deref().unwrap_or_default(),
        step.after.as_deref().unwrap_or_default(),
    ));
    page.finish()
}
