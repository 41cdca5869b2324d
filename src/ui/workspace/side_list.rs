//! The bots, and under the current one the scenarios that fit it.

use super::{pickers, selection_for};

use crate::ui::side_list::{SideList, SideRow};
use crate::ui::theme::Tone;
use crate::workspace::{Bot, Scenario, Selection, Workspace};

enum BotOrScenario<'a> {
    /// `None` is the workspace's own layer.
    Bot(Option<&'a Bot>),
    Scenario(&'a Scenario),
}

pub(super) struct BotSideList<'a> {
    workspace: &'a Workspace,
    selection: &'a Selection,
    rows: Vec<BotOrScenario<'a>>,
}

impl<'a> BotSideList<'a> {
    pub fn of(workspace: &'a Workspace, selection: &'a Selection) -> BotSideList<'a> {
        let mut rows = Vec::new();
        for bot in workspace.bots().iter().map(Some).chain([None]) {
            rows.push(BotOrScenario::Bot(bot));
            if bot.map(|bot| &bot.id) == selection.bot.as_ref() {
                let scenarios = workspace.scenarios().iter();
                let fitting = scenarios.filter(|it| it.bot.is_none() || it.bot == selection.bot);
                rows.extend(fitting.map(BotOrScenario::Scenario));
            }
        }
        BotSideList {
            workspace,
            selection,
            rows,
        }
    }

    /// The selection that a row leads to.
    pub fn selection_at(&self, index: usize) -> Selection {
        match self.rows[index] {
            BotOrScenario::Bot(bot) => selection_for(self.workspace, bot.map(|bot| bot.id.clone())),
            BotOrScenario::Scenario(scenario) => pickers::selecting(scenario, self.selection),
        }
    }

    fn is_current(&self, bot: Option<&Bot>) -> bool {
        bot.map(|bot| &bot.id) == self.selection.bot.as_ref()
    }
}

impl SideList for BotSideList<'_> {
    fn title(&self) -> &'static str {
        "Bots and scenarios"
    }

    fn count(&self) -> usize {
        self.rows.len()
    }

    fn selected(&self) -> usize {
        let is_selected = |row: &BotOrScenario| match row {
            BotOrScenario::Bot(bot) => self.is_current(*bot),
            BotOrScenario::Scenario(scenario) => {
                self.selection.scenario.as_ref() == Some(&scenario.name)
            }
        };
        self.rows.iter().rposition(is_selected).unwrap_or(0)
    }

    fn row(&self, index: usize) -> SideRow {
        let (name, tone, about) = match self.rows[index] {
            BotOrScenario::Bot(bot) => {
                let arrow = if self.is_current(bot) { '▾' } else { '▸' };
                let name = bot.map_or("no bot", |bot| &bot.id);
                let about = bot.map_or("the workspace's own layer", |bot| &bot.description);
                (format!("{arrow} {name}  "), Tone::Title, about)
            }
            BotOrScenario::Scenario(scenario) => (
                format!("   {}  ", scenario.name),
                Tone::Text,
                &*scenario.description,
            ),
        };
        SideRow {
            words: vec![(name, tone), (about.to_owned(), Tone::Dim)],
            figure: (String::new(), Tone::Dim),
        }
    }

    fn is_heading(&self, index: usize) -> bool {
        matches!(self.rows.get(index), Some(BotOrScenario::Bot(bot)) if self.is_current(*bot))
    }
}
