//! `costs`: where the tokens of a whole run go.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::analysis::{CacheBreak, Costs, SectionCost, Threads, Uncached};
use crate::cli::output::{BOLD, Cell, DIM, Output, PLAIN};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome};
use crate::model::Turn;
use crate::text::{counted, percent, thousands};
use crate::{Result, display};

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
        let breaks = trace
            .turns
            .iter()
            .filter_map(|turn| Some((&**turn, CacheBreak::of(whole, turn)?)));
        let uncached = |turn: &Turn| Uncached::between(whole.predecessor(turn)?, turn);
        let out = &mut context.out;
        if self.json {
            let mut json = json!(costs);
            json["prefix_breaks"] = breaks
                .map(|(turn, broken)| {
                    let mut row = break_json(turn, &broken);
                    row["uncached"] = json!(uncached(turn).map(Uncached::as_str));
                    row
                })
                .collect();
            out.json(&json)?;
            return Ok(Outcome::Success);
        }

        out.line(BOLD, &costs.headline(trace.turns.len()))?;
        let conversations = Threads::count_in(&trace);
        if conversations > 1 {
            let each = costs.marked(costs.total / conversations as i64);
            out.line(
                PLAIN,
                &format!(
                    "{}, with {each} each on average",
                    counted(conversations, "conversation")
                ),
            )?;
        }
        let tables = [
            ("AREA", &costs.areas),
            ("SECTION", &costs.sections),
            ("TOOL NEVER CALLED", &costs.unused_tools),
        ];
        for (heading, rows) in tables {
            let row = |cost: &SectionCost| {
                let numbers = [
                    costs.marked(cost.tokens),
                    percent(cost.tokens, costs.total),
                    thousands(cost.turns as i64),
                    costs.marked(cost.tokens / cost.turns as i64),
                ];
                [Cell::left(&cost.section)]
                    .into_iter()
                    .chain(numbers.map(Cell::right))
                    .collect()
            };
            self.table(
                &[heading, "TOKENS", "SHARE", "TURNS", "A TURN"],
                rows.iter().map(row).collect(),
                out,
            )?;
        }
        let headings = [
            "TURN",
            "PREFIX BREAKS AT",
            "VARIABLE",
            "BEHIND IT",
            "CACHED",
        ];
        self.table(
            &headings,
            breaks
                .map(|(turn, broken)| break_row(turn, &broken, uncached(turn)))
                .collect(),
            out,
        )?;
        Ok(Outcome::Success)
    }

    fn table(&self, headings: &[&str], rows: Vec<Vec<Cell>>, out: &mut Output) -> Result<()> {
        if !rows.is_empty() {
            out.line(PLAIN, "")?;
        }
        out.table(headings, &rows[..rows.len().min(self.top)])?;
        match rows.len().saturating_sub(self.top) {
            0 => Ok(()),
            more => out.line(
                DIM,
                &format!("and {} more; see --top", thousands(more as i64)),
            ),
        }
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

fn break_row(turn: &Turn, broken: &CacheBreak, uncached: Option<Uncached>) -> Vec<Cell> {
    let cached = uncached
        .map(|why| why.as_str().to_owned())
        .or(turn.usage.cached.map(thousands));
    vec![
        Cell::right(turn.id),
        Cell::left(&broken.section.id),
        Cell::left(
            broken
                .variable
                .as_deref()
                .or(broken.setting)
                .unwrap_or_default(),
        ),
        Cell::right(display::tokens(turn, broken.tokens_after)),
        Cell::right(cached.unwrap_or_default()),
    ]
}
