//! `threads`: one row a conversation.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Serialize;

use super::selection::{Reviewed, Selection};
use super::turns::{conversation, question, reply};
use super::{Context, Outcome};
use crate::Result;
use crate::analysis::Thread;
use crate::display;
use crate::filter::Waivers;
use crate::model::{Time, Trace, TurnId};
use crate::notes::{Verdict, Verdicts};
use crate::report::{Cell, Tone};
use crate::secrets::redact::Redactor;
use crate::text::marked_count;

const QUESTION_CELLS: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// List only this many, drawn at random
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Another number draws another sample
    #[arg(long, value_name = "S", default_value_t = 0, requires = "sample")]
    seed: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Summary<'a> {
    thread: String,
    /// Null unless it is a subagent's.
    started_by: Option<StartedBy<'a>>,
    turns: Vec<TurnId>,
    tokens: i64,
    errors: usize,
    findings: usize,
    tool_errors: usize,
    checks: Vec<&'static str>,
    time: Option<&'a str>,
    asked: String,
    verdict: Option<Verdict>,
    tags: Vec<String>,
    reviews: Vec<Review>,
}

/// All are null if the log does not hold the call.
#[derive(Serialize)]
struct StartedBy<'a> {
    thread: Option<String>,
    turn: Option<TurnId>,
    tool: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
struct Review {
    author: String,
    verdict: Option<Verdict>,
    tags: Vec<String>,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let checks = context.checks(&[])?;
        let selected = self.selection.load(&self.traces, Some(checks), context)?;
        let trace = selected.run.trace();
        let redactor = Redactor::of(trace);
        let threads = selected.run.threads();
        let mut found = vec![Vec::new(); threads.list.len()];
        let waivers = Waivers::beside(self.traces.first())?;
        for finding in waivers.without_waived(selected.run.findings()) {
            for place in threads.places_of(trace, &finding.turns) {
                found[place].push(finding.check);
            }
        }
        let verdicts = Reviewed::of(trace)?.verdicts;
        let mut places = threads.places_of(trace, &selected.turns);
        if let Some(size) = self.sample {
            places = threads.sample(places, size, self.seed);
        }
        let nested = threads.nested(&places).into_iter();
        let listed = nested.map(|(at, depth)| (&threads.list[at], depth, &found[at]));
        if self.json {
            let summaries: Vec<_> = listed
                .map(|(thread, _, found)| summary(trace, thread, found, &verdicts, &redactor))
                .collect();
            context.out.json(&summaries)?;
        } else {
            let headings = [
                "CONVERSATION",
                "VERDICT",
                "TAGS",
                "TURNS",
                "FROM TURN",
                "STARTED BY",
                "TOKENS",
                "ERRORS",
                "FINDINGS",
                "FIRST ASKED",
                "LAST ANSWERED",
            ];
            let out = &mut context.out;
            out.long_table(&headings, listed, |(thread, depth, found)| {
                row(trace, thread, depth, found, &verdicts, &redactor)
            });
        }
        Ok(Outcome::Success)
    }
}

/// `found` has the check of each of the conversation's findings.
fn summary<'a>(
    trace: &'a Trace,
    thread: &'a Thread,
    found: &[&'static str],
    verdicts: &Verdicts,
    redactor: &Redactor,
) -> Summary<'a> {
    let first = &trace.turns[thread.turns[0].index()];
    let opinion = verdicts.of(&thread.id);
    let reviews = verdicts.marks_on(&thread.id).map(|mark| Review {
        author: mark.author.clone(),
        verdict: mark.opinion.verdict,
        tags: redacted(&mark.opinion.tags, redactor),
    });
    let call = first.started_by();
    Summary {
        thread: conversation(&thread.id, redactor),
        started_by: thread.is_subagent.then(|| StartedBy {
            thread: call.map(|call| conversation(&call.thread, redactor)),
            turn: call.map(|call| call.turn),
            tool: call.map(|call| redactor.text(&call.tool)),
        }),
        turns: thread.turns.to_vec(),
        tokens: thread.tokens,
        errors: thread.errors,
        findings: found.len(),
        tool_errors: thread.tool_errors,
        checks: distinct(found),
        time: first.time.as_ref().map(Time::as_str),
        asked: question(first, redactor),
        verdict: opinion.verdict,
        tags: redacted(&opinion.tags, redactor),
        reviews: reviews.collect(),
    }
}

fn row(
    trace: &Trace,
    thread: &Thread,
    depth: usize,
    found: &[&'static str],
    verdicts: &Verdicts,
    redactor: &Redactor,
) -> Vec<Cell> {
    let first = &trace.turns[thread.turns[0].index()];
    let last = &trace.turns[thread.turns[thread.turns.len() - 1].index()];
    let errors = match thread.errors {
        0 => String::new(),
        count => count.to_string(),
    };
    let opinion = verdicts.of(&thread.id);
    let tone = match opinion.verdict {
        Some(Verdict::Pass) => Tone::Good,
        Some(Verdict::Fail) => Tone::Bad,
        _ => Tone::Warning,
    };
    let name = conversation(&thread.id, redactor);
    let started_by = first.started_by().map(display::starting_call);
    vec![
        Cell::left(format!("{}{name}", thread.indent(depth))),
        Cell::left(opinion.verdict.map_or("", Verdict::as_str)).styled(tone),
        Cell::left(redacted(&opinion.tags, redactor).join(", ")),
        Cell::right(thread.turns.len()),
        Cell::right(first.id),
        Cell::left(redactor.text(&started_by.unwrap_or_default())),
        Cell::right(marked_count(thread.tokens, thread.is_estimated)),
        Cell::right(errors).styled(Tone::Bad),
        Cell::left(distinct(found).join(", ")).styled(Tone::Warning),
        Cell::quoted(&question(first, redactor), QUESTION_CELLS),
        Cell::quoted(&reply(last, redactor), QUESTION_CELLS),
    ]
}

fn redacted(tags: &[String], redactor: &Redactor) -> Vec<String> {
    tags.iter().map(|tag| redactor.text(tag).into()).collect()
}

fn distinct(checks: &[&'static str]) -> Vec<&'static str> {
    let mut checks = checks.to_vec();
    checks.sort_unstable();
    checks.dedup();
    checks
}
