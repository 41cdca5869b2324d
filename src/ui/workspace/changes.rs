//! `D`: what the uncommitted edits do, to all bots and to each.

use super::{select, selection_for};
use crate::changes::Changes;
use crate::model::Name;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, ListId, Overlays, Rows, Table};
use crate::ui::report::document;
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, Toned};
use crate::workspace::{Selection, Workspace};

const LIST: ListId = ListId("changes");
const REVISION: &str = "HEAD";

struct ChangeRows {
    workspace: Workspace,
    /// All the changes, then those of each bot that has any.
    rows: Vec<(Option<Name>, Changes)>,
}

pub(super) fn open(workspace: &Workspace, shell: &mut Shell) {
    shell.open(List::waiting(LIST, "Uncommitted changes", "Working…"));
    fill(workspace, shell);
}

/// Follows the files, if the pane is open.
pub(super) fn refresh(workspace: &Workspace, overlays: &mut Overlays, shell: &mut Shell) {
    if overlays.list(LIST).is_some() {
        fill(workspace, shell);
    }
}

fn fill(workspace: &Workspace, shell: &mut Shell) {
    let (workspace, models) = (workspace.clone(), shell.setup.models.clone());
    List::fill_later(LIST, shell, move |_| {
        let all = Changes::since(REVISION, &workspace, &models)?;
        Ok(table(workspace, all))
    });
}

fn table(workspace: Workspace, all: Changes) -> Table {
    if all.is_empty() {
        return Table::remark("No prompt has changed since the last commit.");
    }
    let of_bot = |bot: &Name| (Some(bot.clone()), all.of_bot(bot));
    let mut rows: Vec<_> = all.bots().into_iter().map(of_bot).collect();
    rows.insert(0, (None, all));
    let headings = ["BOT", "TOKENS", "TESTS", "CHANGES"].map(Left);
    Table::new(&headings, ChangeRows { workspace, rows })
}

impl Rows for ChangeRows {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let (bot, changes) = &self.rows[index];
        let tests = changes.tests_in_brief();
        vec![
            match bot {
                Some(bot) => (bot.to_string(), Tone::Text),
                None => ("everything".to_owned(), Tone::Title),
            },
            (changes.tokens_in_brief(), Tone::Text),
            (tests.text, tests.tone.into()),
            (changes.texts_in_brief(), Tone::Dim),
        ]
    }

    fn preview(&self, index: usize) -> Option<Document> {
        Some(document(&self.rows[index].1.report(REVISION)))
    }

    /// Goes to a case that has changed, and to a broken one first.
    fn choose(&self, index: usize, shell: &mut Shell) {
        let (bot, changes) = &self.rows[index];
        let selection = match changes.cases.iter().min_by_key(|it| it.breaks.is_empty()) {
            Some(case) => Selection {
                bot: case.bot.clone(),
                scenario: case.scenario.clone(),
                ..Selection::default()
            },
            None if bot
                .as_ref()
                .is_some_and(|it| self.workspace.bot(it).is_ok()) =>
            {
                selection_for(&self.workspace, bot.clone())
            }
            None => return,
        };
        select(selection, None, shell);
    }
}
