//! The page about a whole turn: counts, cache, settings, and lines that were skipped.

use crate::analysis::CacheBreak;
use crate::display;
use crate::model::Time;
use crate::text::{percent, signed, thousands};
use crate::ui::App;
use crate::ui::state::{Document, Screen, Writer};
use crate::ui::theme::Tone;

const MOST_PROBLEMS: usize = 200;

pub fn turn_info(app: &App) -> Document {
    let (turn, base) = (&app.view().turn, app.view().base.as_ref());
    let tally = turn.tally.as_ref().cloned().unwrap_or_default();
    let is_recorded = app.screen == Screen::Trace;
    let of_input = |tokens: i64| {
        format!(
            "{} ({})",
            thousands(tokens),
            percent(tokens, turn.usage.input.unwrap_or(0))
        )
    };
    let method = if tally.estimated {
        "an estimate from"
    } else {
        "counted with"
    };
    let cache = base.map(|base| match CacheBreak::between(&base.turn, turn) {
        Some(broken) => format!("against {}, the {}", base.name, broken.describe(turn)),
        None => format!("all of {} is still a prefix", base.name),
    });
    let facts = [
        (
            "read from",
            is_recorded.then(|| format!("{}, line {}", turn.place.file, turn.place.line)),
        ),
        (
            "rebuilt",
            turn.rebuilt.then(|| {
                "put together from the log's entries; the request itself is not in the file".into()
            }),
        ),
        ("unrecorded", display::gaps(turn.gaps)),
        (
            "thread",
            is_recorded.then(|| {
                format!(
                    "{}{}",
                    if turn.thread.is_recorded() { "" } else { "?" },
                    turn.thread
                )
            }),
        ),
        (
            "follows",
            turn.predecessor.map(|number| format!("turn {number}")),
        ),
        (
            "time",
            turn.time.as_ref().map(Time::as_str).map(str::to_owned),
        ),
        ("bot", turn.bot.as_deref().map(str::to_owned)),
        ("model", turn.model.as_deref().map(str::to_owned)),
        ("failed", turn.error.clone()),
        (
            "input",
            Some(format!(
                "{}, {method} {}",
                display::fullness(turn),
                tally.encoding
            )),
        ),
        ("budget", turn.budget.map(thousands)),
        ("window", tally.window.map(thousands)),
        (
            "reported",
            turn.usage.input.map(|input| {
                format!(
                    "{} ({} beyond ours)",
                    thousands(input),
                    signed(input.saturating_sub(turn.tokens()))
                )
            }),
        ),
        ("cached", turn.usage.cached.map(of_input)),
        ("output", turn.usage.output.map(thousands)),
        ("cache", cache),
    ];
    let mut writer = Writer::default();
    for (name, value) in facts {
        if let Some(value) = value {
            writer.fact(
                name,
                if name == "failed" {
                    Tone::Error
                } else {
                    Tone::Text
                },
                &value,
            );
        }
    }
    if !turn.prompt.settings.is_empty() {
        writer.heading("Settings");
    }
    for (name, value) in &turn.prompt.settings {
        writer
            .end_line()
            .push(Tone::Key, &crate::text::visible(name))
            .push(Tone::Text, &format!("  {value}"));
    }
    let problems = app.problems();
    if !problems.is_empty() {
        writer.heading("Could not be read");
    }
    for problem in problems.iter().take(MOST_PROBLEMS) {
        writer.line(Tone::Warning, problem);
    }
    writer.finish()
}
