//! `turns`: one row a turn.

use std::path::PathBuf;

use serde::Serialize;

use super::output::{BAD, Cell};
use super::{Context, Outcome};
use crate::import::Input;
use crate::model::{ThreadId, Time, Turn, TurnId};
use crate::text::thousands;
use crate::{Result, display};

#[derive(clap::Args)]
pub struct Args {
    /// A trace file, or - for standard input
    trace: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The fields that `turns` and `show` have in common.
#[derive(Serialize)]
pub struct Summary<'a> {
    turn: TurnId,
    thread: &'a ThreadId,
    time: Option<&'a str>,
    model: Option<&'a str>,
    tokens: i64,
    reported_tokens: Option<i64>,
    error: Option<&'a str>,
    cached_tokens: Option<i64>,
    estimated: bool,
    predecessor: Option<TurnId>,
    bot: Option<&'a str>,
    budget: Option<i64>,
    rebuilt: bool,
    line: usize,
}

impl Summary<'_> {
    pub fn of(turn: &Turn) -> Summary<'_> {
        Summary {
            turn: turn.id,
            thread: &turn.thread,
            time: turn.time.as_ref().map(Time::as_str),
            model: turn.model.as_deref(),
            tokens: turn.tokens(),
            reported_tokens: turn.usage.input,
            error: turn.error.as_deref(),
            cached_tokens: turn.usage.cached,
            estimated: turn.is_estimated(),
            predecessor: turn.predecessor,
            bot: turn.bot.as_deref(),
            budget: turn.budget,
            rebuilt: turn.rebuilt,
            line: turn.place.line,
        }
    }
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let trace = context.recorded(&[Input::named(&self.trace)])?;
        if self.json {
            context.out.json(
                &trace
                    .turns
                    .iter()
                    .map(|turn| Summary::of(turn))
                    .collect::<Vec<_>>(),
            )?;
        } else {
            let headings = [
                "TURN", "THREAD", "TIME", "MODEL", "TOKENS", "REPORTED", "CACHED", "ERROR",
            ];
            context.out.table(
                &headings,
                &trace.turns.iter().map(|turn| row(turn)).collect::<Vec<_>>(),
            )?;
        }
        // Freeing a large trace takes longer than letting the process end.
        std::mem::forget(trace);
        Ok(Outcome::Success)
    }
}

fn row(turn: &Turn) -> Vec<Cell> {
    vec![
        Cell::right(turn.id),
        Cell::left(&turn.thread),
        Cell::left(turn.time.as_ref().map(Time::as_str).unwrap_or_default()),
        Cell::left(turn.model.as_deref().unwrap_or_default()),
        Cell::right(display::tokens(turn, turn.tokens())),
        Cell::right(turn.usage.input.map(thousands).unwrap_or_default()),
        Cell::right(turn.usage.cached.map(thousands).unwrap_or_default()),
        Cell::left(turn.error.as_deref().unwrap_or_default()).styled(BAD),
    ]
}
