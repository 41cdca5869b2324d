//! The pickers of bots, scenarios and modes.

use super::{WorkspaceFiles, WorkspaceScreen, creating, select, selection_for};
use crate::model::Name;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, MenuEntry, OnKey, Overlays};
use crate::ui::theme::Tone;
use crate::workspace::{Scenario, Selection, Target, Workspace};

/// Picking a scenario also picks its bot and its mode.
pub(super) fn selecting(scenario: &Scenario, now: &Selection) -> Selection {
    Selection {
        bot: scenario.bot.clone().or(now.bot.clone()),
        scenario: Some(scenario.name.clone()),
        ..Selection::default()
    }
}

pub(super) fn bots(screen: &WorkspaceScreen) -> List {
    let workspace = screen.workspace();
    let bot_entry = |cells: &[&str], id: Option<Name>| {
        let is_current = id == screen.selection.bot;
        entry(cells, selection_for(workspace, id)).current_if(is_current)
    };
    let mut entries = Vec::new();
    for bot in workspace.bots() {
        let advanced = if bot.advanced { ", advanced" } else { "" };
        let mode = format!("{}{advanced}", bot.mode());
        entries.push(bot_entry(
            &[&bot.id, &mode, &bot.description],
            Some(bot.id.clone()),
        ));
    }
    entries.push(bot_entry(
        &["no bot", "", "the workspace's own layer"],
        None,
    ));
    let mode = screen.shown_mode();
    entries.push(new("bot", |shell| creating::ask_for_bot(mode, shell)));
    let headings = [Left("BOT"), Left("MODE"), Left("DESCRIPTION")];
    List::menu_of("Bots", &headings, entries)
}

pub(super) fn scenarios(workspace: &Workspace, now: &Selection) -> List {
    let scenarios = workspace.scenarios().iter();
    let mut entries: Vec<_> = scenarios.map(|it| scenario_entry(it, now)).collect();
    let without = Selection {
        scenario: None,
        ..now.clone()
    };
    entries.push(entry(&["no scenario"], without.clone()).current_if(now.scenario.is_none()));
    entries.push(new("scenario", |shell| {
        creating::ask_for_scenario(without, shell)
    }));
    let headings = [Left("SCENARIO"), Left("BOT"), Left("ABOUT")];
    List::menu_of("Scenarios", &headings, entries).with_scopes(&[KeyScope::Scenarios])
}

fn scenario_entry(scenario: &Scenario, now: &Selection) -> MenuEntry {
    let about = if scenario.description.is_empty() {
        &scenario.task
    } else {
        &scenario.description
    };
    let bot = scenario.bot.as_deref().unwrap_or_default();
    let selection = selecting(scenario, now);
    let name = scenario.name.clone();
    entry(&[&name, bot, about], selection.clone())
        .current_if(now.scenario == selection.scenario)
        .on_key(Action::Edit, |shell| {
            shell.send(|overlays: &mut Overlays, _| overlays.close_top());
            select(selection, None, shell);
            let target = Target::Scenario { name };
            shell.send(move |files: &mut WorkspaceFiles, shell| files.edit(&target, shell));
        })
}

pub(super) fn modes(workspace: &Workspace, now: &Selection) -> List {
    let mode_entry = |name: &str, mode: Option<Name>| {
        let is_current = mode == now.mode;
        entry(
            &[name],
            Selection {
                mode,
                ..now.clone()
            },
        )
        .current_if(is_current)
    };
    let mut entries = vec![mode_entry("as the scenario or the bot says", None)];
    for mode in workspace.modes() {
        entries.push(mode_entry(mode, Some(mode.clone())));
    }
    List::menu_of("Modes", &[Left("MODE")], entries)
}

fn entry(cells: &[&str], selection: Selection) -> MenuEntry {
    MenuEntry::named(cells, |shell| select(selection, None, shell))
}

/// The last row, which asks for a name.
fn new(what: &str, ask: impl OnKey) -> MenuEntry {
    MenuEntry::new([(format!("new {what}…"), Tone::Accent)], ask)
}
