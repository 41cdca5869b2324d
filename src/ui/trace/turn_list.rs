//! A list of a trace's turns.

use std::sync::Arc;

use crate::display;
use crate::model::{Time, Trace, Turn, TurnId};
use crate::text::{clip, thousands};
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::timeline::{Badge, Timeline};
use crate::ui::widgets::Toned;

const GIST_BYTES: usize = 400;
const GIST_CELLS: usize = 120;

struct TurnRows<C> {
    trace: Trace,
    timeline: Timeline,
    /// A column that would be the same in every row is left empty.
    shows_thread: bool,
    shows_model: bool,
    choose: C,
}

/// The turns that `timeline` lacks have no badge.
pub fn turn_table(
    trace: Trace,
    timeline: Timeline,
    selected: Option<TurnId>,
    choose: impl Fn(&Arc<Turn>, &mut Shell) + Send + Sync + 'static,
) -> Table {
    let turns = &trace.turns;
    let rows = TurnRows {
        shows_thread: turns.iter().any(|turn| turn.thread != turns[0].thread),
        shows_model: turns.iter().any(|turn| turn.model != turns[0].model),
        trace,
        timeline,
        choose,
    };
    let headings = [
        Right("TURN"),
        Left(""),
        Left("THREAD"),
        Left("TIME"),
        Left("MODEL"),
        Right("TOKENS"),
        Right("REPORTED"),
        Left("REPLY, OR NEWEST MESSAGE"),
    ];
    Table::new(&headings, rows).selecting(selected.map(TurnId::index))
}

impl<C: Fn(&Arc<Turn>, &mut Shell) + Send + Sync + 'static> Rows for TurnRows<C> {
    fn count(&self) -> usize {
        self.trace.turns.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let turn = &self.trace.turns[index];
        let badge = if index < self.timeline.turns() {
            self.timeline.badge(index..index + 1)
        } else {
            None
        };
        let (sign, tone) = badge.map_or(("", Tone::Text), Badge::look);
        let mut signs = sign.to_owned();
        if index < self.timeline.turns() && self.timeline.is_cut(index..index + 1) {
            signs += Badge::Compaction.look().0;
        }
        let thread = if self.shows_thread {
            turn.thread.to_string()
        } else {
            String::new()
        };
        let model = if self.shows_model {
            turn.model.as_deref()
        } else {
            None
        };
        let outcome = match &turn.error {
            Some(error) => (error.clone(), Tone::Error),
            None => (gist(turn), Tone::Text),
        };
        vec![
            (turn.id.to_string(), Tone::Text),
            (signs, tone),
            (thread, Tone::Dim),
            (
                turn.time.as_ref().map(clock).unwrap_or_default().to_owned(),
                Tone::Dim,
            ),
            (model.unwrap_or_default().to_owned(), Tone::Dim),
            (display::tokens(turn, turn.tokens()), Tone::Text),
            (
                turn.usage.input.map(thousands).unwrap_or_default(),
                Tone::Dim,
            ),
            outcome,
        ]
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        (self.choose)(&self.trace.turns[index], shell);
    }
}

/// The time of day as the log wrote it, and so in the log's own zone.
fn clock(time: &Time) -> &str {
    let written = time.as_str();
    written
        .split_once('T')
        .and_then(|(_, clock)| clock.get(..8))
        .unwrap_or(written)
}

/// The first words of the reply or, if there is none, of the newest message.
fn gist(turn: &Turn) -> String {
    let reply = turn
        .reply_leaves()
        .filter(|leaf| !leaf.text.is_empty())
        .last();
    let newest = || turn.sections.last()?.children.last()?.leaves().last();
    let Some(leaf) = reply.or_else(newest) else {
        return String::new();
    };
    let start = &leaf.text[..leaf.text.floor_char_boundary(GIST_BYTES)];
    let words = start.split_whitespace().collect::<Vec<_>>().join(" ");
    match &leaf.tool {
        Some(tool) if leaf.is_tool_call() => clip(&format!("→ {tool} {words}"), GIST_CELLS),
        _ => clip(&words, GIST_CELLS),
    }
}
