//! A list of a trace's turns.

use std::sync::Arc;

use crate::analysis::Thread;
use crate::display;
use crate::model::{Time, Trace, Turn, TurnId};
use crate::text::thousands;
use crate::transcript::{asked_of, first_words, person_said, preview};
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::timeline::Timeline;
use crate::ui::widgets::Toned;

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
        Left("CONVERSATION"),
        Left("TIME"),
        Left("MODEL"),
        Right("TOKENS"),
        Right("REPORTED"),
        Left("WHAT WAS ASKED, OR DONE"),
    ];
    Table::new(&headings, rows).selecting(selected.map(TurnId::index))
}

impl<C: Fn(&Arc<Turn>, &mut Shell) + Send + Sync + 'static> Rows for TurnRows<C> {
    fn count(&self) -> usize {
        self.trace.turns.len()
    }

    fn turns(&self, index: usize) -> Option<Vec<TurnId>> {
        Some(vec![self.trace.turns[index].id])
    }

    fn trace(&self) -> Option<&Trace> {
        Some(&self.trace)
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let turn = &self.trace.turns[index];
        let badges = self.timeline.badges(turn.id);
        let signs: String = badges.iter().map(|badge| badge.look().0).collect();
        let tone = badges.first().map_or(Tone::Text, |badge| badge.look().1);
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
            gist(turn),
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

/// Why the call failed, or what the person said, or what the model did, or else the newest message.
pub(super) fn gist(turn: &Turn) -> Toned {
    if let Some(error) = &turn.error {
        return (first_words(error), Tone::Error);
    }
    if let Some(leaf) = person_said(turn) {
        return (preview(leaf), Tone::User);
    }
    if let Some(brief) = asked_of(turn) {
        return (format!("brief: {}", preview(brief)), Tone::Text);
    }
    let reply = turn
        .reply_leaves()
        .filter(|leaf| !leaf.text.is_empty())
        .last();
    let newest = || turn.history().last()?.leaves().last();
    let words = match reply.or_else(newest) {
        Some(leaf) if leaf.is_tool_call() => format!(
            "→ {} {}",
            leaf.tool_name().unwrap_or_default(),
            preview(leaf)
        ),
        Some(leaf) => preview(leaf),
        None => String::new(),
    };
    (words, Tone::Text)
}

/// How a conversation begins.
pub fn topic(trace: &Trace, thread: &Thread) -> String {
    trace
        .get(thread.turns[0])
        .map(|turn| gist(turn).0)
        .unwrap_or_default()
}
