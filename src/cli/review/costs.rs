//! `costs`: where the tokens of a whole run go.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::Result;
use crate::analysis::{CacheBreak, Compaction, CostDetail, Costs, Uncached};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome};
use crate::model::Turn;
use crate::secrets::redact::Redactor;

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// How many rows each table has at most
    #[arg(long, value_name = "N", default_value_t = 20, conflicts_with = "json")]
    top: usize,
    /// Print JSON, with every row
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let selected = self.selection.load(&self.traces, None, context)?;
        let whole = selected.run.trace();
        let trace = selected.trace();
        let costs = Costs::of(&trace);
        let redactor = Redactor::of(whole);
        if self.json {
            let breaks = trace.turns.iter().filter_map(|turn| {
                let mut row = break_json(turn, &CacheBreak::of(whole, turn)?);
                let uncached = Uncached::between(whole.predecessor(turn)?, turn);
                row["uncached"] = json!(uncached.map(Uncached::as_str));
                Some(row)
            });
            let mut json = json!(costs);
            json["prefix_breaks"] = breaks.collect();
            json["compactions"] = json!(Compaction::all(&trace, whole));
            redactor.json(&mut json);
            context.out.json(&json)?;
        } else {
            let report = costs.report(&trace, whole, CostDetail::Top(self.top));
            context.out.redacted(report, &redactor);
        }
        Ok(Outcome::Success)
    }
}

/// Also the `prefix_break` of `diff`.
pub fn break_json(turn: &Turn, broken: &CacheBreak) -> Value {
    json!({
        "turn": turn.id,
        "section": broken.section.id,
        "tokens_after": broken.tokens_after,
        "variable": broken.variable,
        "setting": broken.setting,
        "cached_tokens": turn.usage.cached,
    })
}
