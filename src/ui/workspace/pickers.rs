//! The pickers of bots, scenarios and modes.

use super::{WorkspaceScreen, selection_for};
use crate::Result;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{Heading, LinePrompt, List, Overlays, Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::Toned;
use crate::workspace::{Scenario, Selection, Target, Workspace};

/// Picking a scenario also picks its bot and its mode.
pub(super) fn selecting(scenario: &Scenario, now: &Selection) -> Selection {
    Selection {
        bot: scenario.bot.clone().or(now.bot.clone()),
        scenario: Some(scenario.name.clone()),
        ..Selection::default()
    }
}

pub(super) fn bots(workspace: &Workspace, now: &Selection) -> List {
    let mut picker = Picker::creating("bot", WorkspaceScreen::create_bot);
    for bot in workspace.bots() {
        let mode = format!(
            "{}{}",
            bot.mode(),
            if bot.advanced { ", advanced" } else { "" }
        );
        picker.add(
            &[&bot.id, &mode, &bot.description],
            selection_for(workspace, Some(bot.id.clone())),
        );
    }
    picker.add(
        &["no bot", "", "the workspace's own layer"],
        selection_for(workspace, None),
    );
    picker.into_menu(
        "Bots",
        &[Left("BOT"), Left("MODE"), Left("DESCRIPTION")],
        |selection| selection.bot == now.bot,
    )
}

pub(super) fn scenarios(workspace: &Workspace, now: &Selection) -> List {
    let mut picker = Picker::creating("scenario", WorkspaceScreen::create_scenario);
    for scenario in workspace.scenarios() {
        let about = if scenario.description.is_empty() {
            &scenario.task
        } else {
            &scenario.description
        };
        picker.add(
            &[
                &scenario.name,
                scenario.bot.as_deref().unwrap_or_default(),
                about,
            ],
            selecting(scenario, now),
        );
    }
    picker.add(
        &["no scenario"],
        Selection {
            scenario: None,
            ..now.clone()
        },
    );
    let headings = [Left("SCENARIO"), Left("BOT"), Left("ABOUT")];
    picker
        .into_menu("Scenarios", &headings, |selection| {
            selection.scenario == now.scenario
        })
        .with_scopes(&[KeyScope::Scenarios])
}

pub(super) fn modes(workspace: &Workspace, now: &Selection) -> List {
    let mut picker = Picker::default();
    picker.add(
        &["as the scenario or the bot says"],
        Selection {
            mode: None,
            ..now.clone()
        },
    );
    for mode in workspace.modes() {
        picker.add(
            &[mode],
            Selection {
                mode: Some(mode.clone()),
                ..now.clone()
            },
        );
    }
    picker.into_menu("Modes", &[Left("MODE")], |selection| {
        selection.mode == now.mode
    })
}

type Create = fn(&mut WorkspaceScreen, &str, &mut Shell) -> Result<()>;

/// A row for each selection, and perhaps a last one that creates something new.
#[derive(Default)]
struct Picker {
    options: Vec<(Vec<Toned>, Selection)>,
    create: Option<(&'static str, Create)>,
}

impl Picker {
    fn creating(what: &'static str, create: Create) -> Picker {
        Picker {
            options: Vec::new(),
            create: Some((what, create)),
        }
    }

    /// The first cell is the name.
    fn add(&mut self, cells: &[&str], selection: Selection) {
        let mut cells: Vec<Toned> = cells
            .iter()
            .map(|&text| (text.to_owned(), Tone::Dim))
            .collect();
        cells[0].1 = Tone::Text;
        self.options.push((cells, selection));
    }

    fn into_menu(
        self,
        title: &str,
        headings: &[Heading],
        is_current: impl Fn(&Selection) -> bool,
    ) -> List {
        let selected = self
            .options
            .iter()
            .position(|(_, selection)| is_current(selection));
        List::menu(title, Table::new(headings, self).selecting(selected))
    }
}

impl Rows for Picker {
    fn count(&self) -> usize {
        self.options.len() + usize::from(self.create.is_some())
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        match (self.options.get(index), self.create) {
            (Some((cells, _)), _) => cells.clone(),
            (None, Some((what, _))) => vec![(format!("new {what}…"), Tone::Accent)],
            (None, None) => Vec::new(),
        }
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        if let Some((_, selection)) = self.options.get(index).cloned() {
            shell.send(|screen: &mut WorkspaceScreen, shell| screen.select(selection, None, shell));
        } else if let Some((what, create)) = self.create {
            shell.open(LinePrompt::new(
                format!("Name of the new {what}"),
                "",
                create,
            ));
        }
    }

    /// Only the picker of scenarios has a key of its own.
    fn act(&self, index: usize, action: Action, shell: &mut Shell) {
        let name = self
            .options
            .get(index)
            .and_then(|(_, selection)| selection.scenario.clone());
        if let Some(name) = name
            && action == Action::Edit
        {
            shell.send(|overlays: &mut Overlays, _| overlays.close_top());
            self.choose(index, shell);
            shell.send(|screen: &mut WorkspaceScreen, shell| {
                screen.edit(&Target::Scenario { name }, shell)
            });
        }
    }
}
