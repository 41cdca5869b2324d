//! `find`: did the model see this?

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::analysis::{Found, Hit, Query, search};
use crate::cli::output::{Cell, GOOD, PLAIN, WARNING};
use crate::cli::{Context, Outcome, warn};
use crate::model::Source;
use crate::text::visible;
use crate::{Result, display};

#[derive(clap::Args)]
pub struct Args {
    /// A trace file, or - for standard input
    trace: PathBuf,
    /// Literal text; case is ignored unless it has a capital
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let query = Query::new(&self.text)?;
        let (trace, workspace) = context.trace(&self.trace)?;
        let answer = search(&trace, &query, workspace.as_ref());
        if self.json {
            context
                .out
                .json(&answer.hits.iter().map(hit_json).collect::<Value>())?;
            // An empty list cannot tell "never" from "not in what was recorded".
            if !answer.was_sent() {
                warn(&answer.verdict);
            }
        } else {
            context.out.line(
                if answer.was_sent() { GOOD } else { WARNING },
                &visible(&answer.verdict),
            )?;
            let rows: Vec<_> = answer.hits.iter().map(row).collect();
            context.out.table(
                &["SECTION", "STATUS", "WHEN", "SOURCE", "REASON", "TEXT"],
                &rows,
            )?;
        }
        Ok(if answer.was_sent() {
            Outcome::Success
        } else {
            Outcome::Negative
        })
    }
}

fn hit_json(hit: &Hit) -> Value {
    json!({
        "section": hit.section,
        "status": hit.status,
        "turns": hit.turns,
        "threads": hit.threads,
        "source": hit.source,
        "reason": hit.reason,
        "excerpt": hit.excerpt.text,
    })
}

fn row(hit: &Hit) -> Vec<Cell> {
    vec![
        Cell::left(&hit.section),
        Cell::left(hit.status.as_str()).styled(
            if matches!(hit.status, Found::Sent | Found::Reply) {
                PLAIN
            } else {
                WARNING
            },
        ),
        Cell::left(display::turns(&hit.turns)),
        Cell::left(
            hit.source
                .as_ref()
                .map(Source::to_string)
                .unwrap_or_default(),
        ),
        Cell::left(hit.reason.as_deref().unwrap_or_default()),
        Cell::left(&hit.excerpt.text),
    ]
}
