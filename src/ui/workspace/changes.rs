//! `D`: what the uncommitted edits do, to all bots and to each.

use super::{select, selection_for};
use crate::changes::Changes;
use crate::model::Name;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, ListId, MenuEntry, Overlays, Table};
use crate::ui::report::document;
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::workspace::{Selection, Workspace};

const LIST: ListId = ListId("changes");
const REVISION: &str = "HEAD";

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
        Ok(table(&workspace, &all))
    });
}

fn table(workspace: &Workspace, all: &Changes) -> Table {
    if all.is_empty() {
        return Table::remark("No prompt has changed since the last commit.");
    }
    let of_bot = |bot| entry(workspace, Some(bot), &all.of_bot(bot));
    let mut entries = vec![entry(workspace, None, all)];
    entries.extend(all.bots().into_iter().map(of_bot));
    Table::new(&["BOT", "TOKENS", "TESTS", "CHANGES"].map(Left), entries)
}

/// It leads to a case that has changed, and to a broken one first.
fn entry(workspace: &Workspace, bot: Option<&Name>, changes: &Changes) -> MenuEntry {
    let tests = changes.tests_in_brief();
    let cells = [
        match bot {
            Some(bot) => (bot.to_string(), Tone::Text),
            None => ("everything".to_owned(), Tone::Title),
        },
        (changes.tokens_in_brief(), Tone::Text),
        (tests.text, tests.tone.into()),
        (changes.texts_in_brief(), Tone::Dim),
    ];
    let selection = match changes.cases.iter().min_by_key(|it| it.breaks.is_empty()) {
        Some(case) => Some(Selection {
            bot: case.bot.clone(),
            scenario: case.scenario.clone(),
            ..Selection::default()
        }),
        None => (bot.filter(|bot| workspace.bot(bot).is_ok()))
            .map(|bot| selection_for(workspace, Some(bot.clone()))),
    };
    let choose = move |shell: &mut Shell| {
        if let Some(selection) = selection {
            select(selection, None, shell);
        }
    };
    MenuEntry::new(cells, choose).with_preview(document(&changes.report(REVISION)))
}
