//! The bots, and under the current one the scenarios that fit it.

use super::{WorkspaceScreen, pickers, selection_for};
use crate::ui::shell::Shell;
use crate::ui::side_list::{SideList, SideRow};
use crate::ui::theme::Tone;
use crate::workspace::{Bot, Scenario};

enum Listed<'a> {
    /// `None` is the workspace's own layer.
    Bot(Option<&'a Bot>),
    Scenario(&'a Scenario),
}

impl WorkspaceScreen {
    fn listed(&self) -> Vec<Listed<'_>> {
        let mut rows = Vec::new();
        for bot in self.workspace.bots().iter().map(Some).chain([None]) {
            rows.push(Listed::Bot(bot));
            if self.is_current(bot) {
                let scenarios = self.workspace.scenarios().iter();
                let fitting = scenarios.filter(|scenario| {
                    scenario.bot.is_none() || scenario.bot == self.selection.bot
                });
                rows.extend(fitting.map(Listed::Scenario));
            }
        }
        rows
    }

    fn is_current(&self, bot: Option<&Bot>) -> bool {
        bot.map(|bot| &bot.id) == self.selection.bot.as_ref()
    }
}

impl SideList for WorkspaceScreen {
    fn title(&self) -> &'static str {
        "Bots and scenarios"
    }

    fn count(&self) -> usize {
        self.listed().len()
    }

    fn selected(&self) -> usize {
        let is_selected = |row: &Listed| match row {
            Listed::Bot(bot) => self.is_current(*bot),
            Listed::Scenario(scenario) => self.selection.scenario.as_ref() == Some(&scenario.name),
        };
        self.listed().iter().rposition(is_selected).unwrap_or(0)
    }

    fn row(&self, index: usize) -> SideRow {
        let (name, tone, about) = match self.listed()[index] {
            Listed::Bot(bot) => {
                let arrow = if self.is_current(bot) { '▾' } else { '▸' };
                let name = bot.map_or("no bot", |bot| &bot.id);
                let about = bot.map_or("the workspace's own layer", |bot| &bot.description);
                (format!("{arrow} {name}  "), Tone::Title, about)
            }
            Listed::Scenario(scenario) => (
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

    fn choose(&mut self, index: usize, shell: &mut Shell) {
        let selection = match self.listed()[index] {
            Listed::Bot(bot) => selection_for(&self.workspace, bot.map(|bot| bot.id.clone())),
            Listed::Scenario(scenario) => pickers::selecting(scenario, &self.selection),
        };
        self.select(selection, None, shell);
    }

    fn is_heading(&self, index: usize) -> bool {
        matches!(self.listed().get(index), Some(Listed::Bot(bot)) if self.is_current(*bot))
    }
}
