//! Lists of turns, and the menu of filters.

use std::sync::Arc;

use crate::display;
use crate::model::{Status, Time, Trace, Trust, Turn};
use crate::text::{clip, thousands};
use crate::ui::state::{Choice, Filter, Item, Mark, Table};
use crate::ui::theme::Tone;

pub fn turns(
    trace: &Trace,
    marks: &[Option<Mark>],
    current: usize,
    choice: impl Fn(&Arc<Turn>) -> Choice,
) -> Table {
    let differs = |same: fn(&Turn, &Turn) -> bool| {
        trace.turns.iter().any(|turn| !same(&trace.turns[0], turn))
    };
    let (threads, models) = (
        differs(|a, b| a.thread == b.thread),
        differs(|a, b| a.model == b.model),
    );
    let item = |turn: &Arc<Turn>| {
        let (sign, sign_tone) = marks
            .get(turn.id.number() - 1)
            .copied()
            .flatten()
            .map_or(("", Tone::Text), Mark::look);
        let time = turn.time.as_ref().map(Time::as_str).unwrap_or_default();
        let cells = [
            (turn.id.number().to_string(), Tone::Text),
            (sign.to_owned(), sign_tone),
            (
                if threads {
                    turn.thread.to_string()
                } else {
                    String::new()
                },
                Tone::Dim,
            ),
            (
                time.split_once('T')
                    .and_then(|(_, clock)| clock.get(..8))
                    .unwrap_or(time)
                    .to_owned(),
                Tone::Dim,
            ),
            (
                turn.model
                    .as_deref()
                    .filter(|_| models)
                    .unwrap_or_default()
                    .to_owned(),
                Tone::Dim,
            ),
            (display::tokens(turn, turn.tokens()), Tone::Text),
            (
                turn.usage.input.map(thousands).unwrap_or_default(),
                Tone::Dim,
            ),
            turn.error
                .clone()
                .map_or_else(|| (gist(turn), Tone::Text), |error| (error, Tone::Error)),
        ];
        Item::new(cells, choice(turn))
    };
    Table {
        headings: vec![
            ">TURN",
            "",
            "THREAD",
            "TIME",
            "MODEL",
            ">TOKENS",
            ">REPORTED",
            "REPLY, OR NEWEST MESSAGE",
        ],
        items: trace.turns.iter().map(item).collect(),
        selected: current.saturating_sub(1),
        ..Table::default()
    }
}

fn gist(turn: &Turn) -> String {
    let reply = turn
        .reply_leaves()
        .filter(|leaf| !leaf.text.is_empty())
        .last();
    let newest = || turn.sections.last()?.children.last()?.leaves().last();
    let Some(leaf) = reply.or_else(newest) else {
        return String::new();
    };
    let words: Vec<&str> = leaf.text[..leaf.text.floor_char_boundary(400)]
        .split_whitespace()
        .collect();
    let call = leaf
        .tool
        .as_ref()
        .filter(|_| leaf.is_tool_call())
        .map(|tool| format!("→ {tool} "))
        .unwrap_or_default();
    clip(&(call + &words.join(" ")), 120)
}

pub fn filters(turn: &Turn, current: Filter) -> Table {
    let count = |filter: Filter| {
        let fits = |leaf: &&Arc<crate::model::Section>| match filter {
            Filter::Trust(trust) => leaf.trust.value == trust,
            Filter::Status(status) => leaf.status == status,
            _ => true,
        };
        turn.leaves().filter(fits).count().to_string()
    };
    let trusts = Trust::ALL
        .iter()
        .map(|trust| (Filter::Trust(*trust), trust.as_str(), Tone::from(*trust)));
    let statuses = Status::ALL
        .iter()
        .map(|status| (Filter::Status(*status), status.as_str(), Tone::Text));
    let all: Vec<_> = [(Filter::All, "everything", Tone::Text)]
        .into_iter()
        .chain(trusts)
        .chain(statuses)
        .collect();
    Table {
        headings: vec!["TRUST OR STATUS", ">SECTIONS"],
        selected: all
            .iter()
            .position(|(filter, ..)| *filter == current)
            .unwrap_or(0),
        items: all
            .into_iter()
            .map(|(filter, name, tone)| {
                Item::new(
                    [(name.to_owned(), tone), (count(filter), Tone::Dim)],
                    Choice::Filter(filter),
                )
            })
            .collect(),
        ..Table::default()
    }
}
