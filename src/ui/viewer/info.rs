//! What is said of the turn as a whole: in the header, and on the page that `i` opens.

use super::Viewer;
use crate::analysis::CacheBreak;
use crate::display;
use crate::model::{Time, Turn};
use crate::text::{percent, signed, thousands, visible};
use crate::ui::overlays::Page;
use crate::ui::theme::Tone;
use crate::ui::widgets::{DocumentBuilder, HeaderPart};

const MOST_PROBLEMS: usize = 200;

/// The model and the counts, then `tallies`, then the time and the size of the reply.
pub fn header_parts(turn: &Turn, width: u16, tallies: Vec<HeaderPart>) -> Vec<HeaderPart> {
    let mut parts = vec![HeaderPart::name(
        4,
        Tone::Text,
        &display::model(turn).unwrap_or_default(),
    )];
    if turn.tally.is_some() {
        let is_over = turn
            .binding_limit()
            .is_some_and(|limit| turn.tokens() > limit);
        let mut fullness = display::fullness(turn);
        if width < 100 {
            fullness = fullness.replace(" / ", "/").replace(" tokens", "");
        }
        parts.push(HeaderPart::new(
            7,
            if is_over { Tone::Error } else { Tone::Text },
            fullness,
        ));
    }
    parts.push(HeaderPart::new(
        2,
        Tone::Dim,
        display::usage(turn.usage).unwrap_or_default(),
    ));
    parts.extend(tallies);
    if let Some(time) = &turn.time {
        parts.push(HeaderPart::new(0, Tone::Dim, time.as_str()));
    }
    if let Some(output) = turn.usage.output {
        parts.push(HeaderPart::new(
            0,
            Tone::Dim,
            format!("{} out", thousands(output)),
        ));
    }
    parts
}

/// `is_recorded` is false for a turn that was just assembled, which has no file and no thread.
pub fn turn_info(viewer: &Viewer, is_recorded: bool, problems: &[String]) -> Page {
    let turn = viewer.turn();
    let mut page = DocumentBuilder::default();
    write_origin(&mut page, turn, is_recorded);
    write_counts(&mut page, turn);
    if let Some(baseline) = viewer.baseline() {
        let verdict = CacheBreak::verdict(&baseline.turn, turn);
        page.fact(
            "cache",
            Tone::Text,
            &format!("against {baseline}, {verdict}"),
        );
    }
    if !turn.prompt.settings.is_empty() {
        page.heading("Settings");
    }
    for (name, value) in turn.prompt.settings.iter() {
        page.end_line()
            .push(Tone::Key, &visible(name))
            .push(Tone::Text, &format!("  {value}"));
    }
    if !problems.is_empty() {
        page.heading("Could not be read");
    }
    for problem in problems.iter().take(MOST_PROBLEMS) {
        page.line(Tone::Warning, problem);
    }
    Page::new("This turn", page.finish())
}

fn write_origin(page: &mut DocumentBuilder, turn: &Turn, is_recorded: bool) {
    if is_recorded {
        page.fact(
            "read from",
            Tone::Text,
            &format!("{}, line {}", turn.place.file, turn.place.line),
        );
    }
    if !turn.exchange.taken.is_empty() {
        page.fact("taken", Tone::Text, &turn.exchange.taken.join(", "));
    }
    if turn.rebuilt {
        page.fact(
            "rebuilt",
            Tone::Text,
            "put together from the log's entries; the request itself is not in the file",
        );
    }
    page.known_fact("unrecorded", display::gaps(turn.gaps));
    if is_recorded {
        let sign = if turn.thread.is_recorded() { "" } else { "?" };
        page.fact(
            "part of",
            Tone::Text,
            &format!("conversation {sign}{}", turn.thread),
        );
    }
    page.known_fact("follows", turn.predecessor.map(|id| format!("turn {id}")))
        .known_fact("time", turn.time.as_ref().map(Time::as_str))
        .known_fact("bot", turn.bot.as_deref())
        .known_fact("model", turn.model.as_deref())
        .known_fact("answered by", turn.answered_by().map(|name| &**name));
    if let Some(error) = &turn.error {
        page.fact("failed", Tone::Error, error);
    }
}

fn write_counts(page: &mut DocumentBuilder, turn: &Turn) {
    let tally = turn.tally.clone().unwrap_or_default();
    let usage = turn.usage;
    let method = if tally.estimated {
        "an estimate from"
    } else {
        "counted with"
    };
    let reported = usage.input.map(|input| {
        format!(
            "{} ({} beyond ours)",
            thousands(input),
            signed(input.saturating_sub(turn.tokens()))
        )
    });
    let cached = usage.cached.map(|cached| {
        format!(
            "{} ({})",
            thousands(cached),
            percent(cached, usage.input.unwrap_or(0))
        )
    });
    page.fact(
        "input",
        Tone::Text,
        &format!("{}, {method} {}", display::fullness(turn), tally.encoding),
    )
    .known_fact("budget", turn.budget.map(thousands))
    .known_fact("window", tally.window.map(thousands))
    .known_fact("reported", reported)
    .known_fact("cached", cached)
    .known_fact("output", usage.output.map(thousands));
}
