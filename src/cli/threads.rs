//! `threads`: one row a conversation.

use std::path::PathBuf;

use serde::Serialize;

use super::output::{BAD, Cell, WARNING};
use super::selection::Selection;
use super::turns::{question, reply};
use super::{Context, Outcome};
use crate::Result;
use crate::analysis::Thread;
use crate::model::{ThreadId, Time, Trace, TurnId};
use crate::secrets::redact::Redactor;
use crate::text::{clip, marked_count};

const QUESTION_CELLS: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Summary<'a> {
    thread: &'a ThreadId,
    turns: Vec<TurnId>,
    tokens: i64,
    errors: usize,
    findings: usize,
    tool_errors: usize,
    checks: Vec<&'static str>,
    time: Option<&'a str>,
    asked: String,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let checks = context.checks(&[])?;
        let selected = self.selection.load(&self.traces, Some(checks), context)?;
        let trace = selected.run.trace();
        let redactor = Redactor::of(trace);
        let threads = selected.run.threads();
        let mut found = vec![Vec::new(); threads.list.len()];
        for finding in selected.run.findings() {
            for place in threads.places_of(trace, &finding.turns) {
                found[place].push(finding.check);
            }
        }
        let places = threads.places_of(trace, &selected.turns);
        let listed = places.iter().map(|at| (&threads.list[*at], &found[*at]));
        if self.json {
            let summaries: Vec<_> = listed
                .map(|(thread, found)| summary(trace, thread, found, &redactor))
                .collect();
            context.out.json(&summaries)?;
        } else {
            let headings = [
                "THREAD",
                "TURNS",
                "FROM TURN",
                "TOKENS",
                "ERRORS",
                "FINDINGS",
                "FIRST ASKED",
                "LAST ANSWERED",
            ];
            let rows: Vec<_> = listed
                .map(|(thread, found)| row(trace, thread, found, &redactor))
                .collect();
            context.out.table(&headings, &rows)?;
        }
        Ok(Outcome::Success)
    }
}

/// `found` has the check of each of the conversation's findings.
fn summary<'a>(
    trace: &'a Trace,
    thread: &'a Thread,
    found: &[&'static str],
    redactor: &Redactor,
) -> Summary<'a> {
    let first = &trace.turns[thread.turns[0].index()];
    Summary {
        thread: &thread.id,
        turns: thread.turns.to_vec(),
        tokens: thread.tokens,
        errors: thread.errors,
        findings: found.len(),
        tool_errors: thread.tool_errors,
        checks: distinct(found),
        time: first.time.as_ref().map(Time::as_str),
        asked: question(first, redactor),
    }
}

fn row(trace: &Trace, thread: &Thread, found: &[&'static str], redactor: &Redactor) -> Vec<Cell> {
    let first = &trace.turns[thread.turns[0].index()];
    let last = &trace.turns[thread.turns[thread.turns.len() - 1].index()];
    let errors = match thread.errors {
        0 => String::new(),
        count => count.to_string(),
    };
    vec![
        Cell::left(&thread.id),
        Cell::right(thread.turns.len()),
        Cell::right(first.id),
        Cell::right(marked_count(thread.tokens, thread.is_estimated)),
        Cell::right(errors).styled(BAD),
        Cell::left(distinct(found).join(", ")).styled(WARNING),
        Cell::left(clip(&question(first, redactor), QUESTION_CELLS)),
        Cell::left(clip(&reply(last, redactor), QUESTION_CELLS)),
    ]
}

fn distinct(checks: &[&'static str]) -> Vec<&'static str> {
    let mut checks = checks.to_vec();
    checks.sort_unstable();
    checks.dedup();
    checks
}
