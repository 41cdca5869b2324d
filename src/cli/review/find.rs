//! `find`: did the model see this?

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::analysis::{Found, Hit, Query, conversations, search};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::model::{Source, Trace};
use crate::report::{Cell, Tone};
use crate::text::{counted, visible};
use crate::{Result, display};

#[derive(clap::Args)]
#[command(override_usage = "promptscope find [OPTIONS] <TRACE>... <TEXT>")]
pub struct Args {
    /// Trace files, or - for standard input
    trace: PathBuf,
    /// Literal text; case is ignored unless it has a capital
    #[arg(allow_hyphen_values = true)]
    text: String,
    // With several traces, the text is the last of these. A list of traces before the text would
    // keep it from starting with a dash.
    #[arg(hide = true)]
    more: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let mut words = vec![self.text];
        words.extend(self.more);
        let query = Query::new(&words.pop().unwrap_or_default())?;
        let mut traces = vec![self.trace];
        traces.extend(words.into_iter().map(PathBuf::from));
        let selected = self.selection.load(&traces, None, context)?;
        let mut answer = search(&selected.trace(), &query, selected.run.workspace());
        if !self.selection.is_everything() {
            let turns = counted(selected.turns.len(), "selected turn");
            answer.verdict.insert_str(0, &format!("in {turns}: "));
        }
        let out = &mut context.out;
        if self.json {
            let hits = answer
                .hits
                .iter()
                .map(|hit| hit_json(hit, selected.run.trace()));
            out.json(&Value::from_iter(hits))?;
            // An empty list cannot tell "never" from "not in what was recorded".
            if !answer.was_sent() {
                warn(&answer.verdict);
            }
        } else {
            let tone = if answer.was_sent() {
                Tone::Good
            } else {
                Tone::Warning
            };
            out.line(tone, &visible(&answer.verdict));
            if let Some(spread) = answer.spread(selected.run.trace()) {
                out.line(Tone::Text, &visible(&spread));
            }
            let headings = ["SECTION", "STATUS", "WHEN", "SOURCE", "REASON", "TEXT"];
            out.table(&headings, answer.hits.iter().map(row));
        }
        Ok(Outcome::negative_if(!answer.was_sent()))
    }
}

fn hit_json(hit: &Hit, trace: &Trace) -> Value {
    json!({
        "section": hit.section,
        "status": hit.status,
        "turns": hit.turns,
        "threads": conversations(trace, &hit.turns),
        "source": hit.source,
        "reason": hit.reason,
        "excerpt": hit.excerpt.text,
    })
}

fn row(hit: &Hit) -> Vec<Cell> {
    let tone = match hit.status {
        Found::Sent | Found::Reply => Tone::Text,
        _ => Tone::Warning,
    };
    let source = hit.source.as_ref().map(Source::to_string);
    vec![
        Cell::left(&hit.section),
        Cell::left(hit.status.as_str()).styled(tone),
        Cell::left(display::turns(&hit.turns)),
        Cell::left(source.unwrap_or_default()),
        Cell::left(hit.reason.as_deref().unwrap_or_default()),
        Cell::quoted(&hit.excerpt.text, usize::MAX),
    ]
}
