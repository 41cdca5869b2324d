//! The pickers of bots, scenarios and modes.

use crate::model::Name;
use crate::ui::state::{Asks, Author, Choice, Item, Table};
use crate::ui::theme::Tone;
use crate::workspace::{Bot, Scenario, Selection};

/// Picking a scenario also picks its bot and its mode.
pub fn selecting(scenario: &Scenario, now: &Selection) -> Selection {
    Selection {
        bot: scenario.bot.clone().or(now.bot.clone()),
        scenario: Some(scenario.name.clone()),
        mode: None,
    }
}

fn creating(what: &str, asks: Asks) -> Item {
    Item::new(
        [(format!("new {what}…"), Tone::Accent)],
        Choice::Ask(format!("Name of the new {what}"), String::new(), asks),
    )
}

fn picker(
    headings: Vec<&'static str>,
    items: Vec<Item>,
    is_current: impl Fn(&Selection) -> bool,
) -> Table {
    let selected = items.iter().position(
        |item| matches!(&item.choice, Choice::Select(selection, _) if is_current(selection)),
    );
    Table {
        headings,
        items,
        selected: selected.unwrap_or(0),
        ..Table::default()
    }
}

pub fn bots(author: &Author) -> Table {
    let choice =
        |bot: Option<Name>| Choice::Select(Author::selection_for(&author.workspace, bot), None);
    let item = |bot: &Bot| {
        let mode = format!(
            "{}{}",
            bot.mode(),
            if bot.advanced { ", advanced" } else { "" }
        );
        Item::new(
            [
                (bot.id.to_string(), Tone::Text),
                (mode, Tone::Dim),
                (bot.description.clone(), Tone::Dim),
            ],
            choice(Some(bot.id.clone())),
        )
    };
    let mut items: Vec<_> = author.workspace.bots().iter().map(item).collect();
    items.push(Item::new(
        [
            ("no bot", Tone::Text),
            ("", Tone::Dim),
            ("the workspace's own layer", Tone::Dim),
        ],
        choice(None),
    ));
    items.push(creating("bot", Asks::NewBot));
    picker(vec!["BOT", "MODE", "DESCRIPTION"], items, |selection| {
        selection.bot == author.selection.bot
    })
}

pub fn scenarios(author: &Author) -> Table {
    let now = &author.selection;
    let item = |scenario: &Scenario| {
        let about = if scenario.description.is_empty() {
            &scenario.task
        } else {
            &scenario.description
        };
        let cells = [
            (&*scenario.name, Tone::Text),
            (scenario.bot.as_deref().unwrap_or_default(), Tone::Dim),
            (about, Tone::Dim),
        ];
        Item::new(cells, Choice::Select(selecting(scenario, now), None))
    };
    let mut items: Vec<_> = author.workspace.scenarios().iter().map(item).collect();
    items.push(Item::new(
        [("no scenario", Tone::Text)],
        Choice::Select(
            Selection {
                scenario: None,
                ..now.clone()
            },
            None,
        ),
    ));
    items.push(creating("scenario", Asks::NewScenario));
    picker(vec!["SCENARIO", "BOT", "ABOUT"], items, |selection| {
        selection.scenario == now.scenario
    })
}

pub fn modes(author: &Author) -> Table {
    let item = |mode: Option<&Name>| {
        let selection = Selection {
            mode: mode.cloned(),
            ..author.selection.clone()
        };
        Item::new(
            [(
                mode.map_or("as the scenario or the bot says", |mode| mode),
                Tone::Text,
            )],
            Choice::Select(selection, None),
        )
    };
    let items = [None]
        .into_iter()
        .chain(author.workspace.modes().map(Some))
        .map(item)
        .collect();
    picker(vec!["MODE"], items, |selection| {
        selection.mode == author.selection.mode
    })
}
