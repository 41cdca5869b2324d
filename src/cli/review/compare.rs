//! `compare`: what did the deploy change?

use std::path::{Path, PathBuf};

use clap::builder::styling::Style;
use serde_json::json;

use crate::analysis::{Change, Difference, RunComparison, Shift};
use crate::cli::output::{BAD, BOLD, Cell, GOOD, Output, PLAIN, WARNING};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome};
use crate::model::Trace;
use crate::secrets::redact;
use crate::text::visible;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier trace, such as a baseline that is committed
    old: PathBuf,
    /// The later trace, or - for standard input
    new: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let old = self.load(&self.old, context)?;
        let new = self.load(&self.new, context)?;
        let comparison = RunComparison::between(&old, &new);
        if self.json {
            let mut json = json!(comparison);
            redact::json(&mut json);
            context.out.json(&json)?;
        } else {
            print(&comparison, &mut context.out)?;
        }
        // A skipped line may have held a change, so the comparison cannot be trusted.
        if !old.problems.is_empty() || !new.problems.is_empty() {
            Ok(Outcome::Error)
        } else if comparison.changes.is_empty() {
            Ok(Outcome::Success)
        } else {
            Ok(Outcome::Negative)
        }
    }

    fn load(&self, path: &Path, context: &Context) -> Result<Trace> {
        let trace = self
            .selection
            .load(&[path.to_owned()], None, context)?
            .trace();
        if trace.turns.is_empty() {
            return Err(Error::invalid(path, None, "there is no turn to compare"));
        }
        Ok(trace)
    }
}

fn print(comparison: &RunComparison, out: &mut Output) -> Result<()> {
    let style = if comparison.changes.is_empty() {
        GOOD
    } else {
        BOLD
    };
    out.line(style, &comparison.headline())?;
    for difference in &comparison.changes {
        print_difference(difference, out)?;
    }
    out.line(PLAIN, "")?;
    let rows: Vec<_> = comparison.behaviour.iter().map(row).collect();
    out.table(&["BEHAVIOUR", "OLD", "NEW"], &rows)
}

fn print_difference(difference: &Difference, out: &mut Output) -> Result<()> {
    let change = difference.change;
    let style = match change {
        Change::Added => GOOD,
        Change::Removed => BAD,
        Change::Changed | Change::Moved => WARNING,
    };
    out.line(style, &visible(&difference.title()))?;
    if change == Change::Moved {
        return print_text(PLAIN, ' ', &difference.after, out);
    }
    print_text(BAD, '-', &difference.before, out)?;
    print_text(GOOD, '+', &difference.after, out)
}

fn print_text(style: Style, sign: char, text: &Option<String>, out: &mut Output) -> Result<()> {
    let mut lines = text.iter().flat_map(|text| text.lines());
    lines.try_for_each(|line| out.line(style, &format!("    {sign} {line}")))
}

fn row(shift: &Shift) -> Vec<Cell> {
    let [before, after] = shift.figures();
    vec![
        Cell::left(shift.name()),
        Cell::right(before),
        Cell::right(after),
    ]
}
