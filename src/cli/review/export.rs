//! `export`: something to share.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::check::checks;
use crate::cli::{Context, Outcome, warn};
use crate::model::Trace;
use crate::replay::Replayer;
use crate::review::export::Export;
use crate::review::{Notebook, PlacedNote};
use crate::workspace::Workspace;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A trace file, or - for standard input
    trace: PathBuf,
    /// Only this turn [default: all of them; for a request, the last]
    #[arg(long, value_name = "N")]
    turn: Option<usize>,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Markdown)]
    format: Format,
    /// Export the turns as today's templates would make them
    #[arg(long)]
    replayed: bool,
    /// Keep credentials in the output
    #[arg(long)]
    no_redact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A report with findings, notes and the turns' text
    Markdown,
    /// The turns in promptscope's trace format
    Trace,
    /// One turn's request body, to send again
    Request,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let workspace = context.workspace_near(Some(&self.trace))?;
        let recorded = context.refined(context.recorded_trace(&self.trace)?, workspace.as_ref())?;
        let last = recorded.turn(self.turn.unwrap_or(recorded.turns.len()))?;
        let only = (self.turn.is_some() || self.format == Format::Request).then_some(last.number);
        let trace =
            if self.replayed { replayed(&recorded, only, workspace.clone(), context)? } else { recorded.clone() };
        let export = Export::of(&trace, only)?;
        let export = if self.no_redact { export.unredacted() } else { export };
        let (findings, notes) = match self.format {
            Format::Markdown => {
                (checks(&[], context)?.trace_in(&trace, workspace.as_ref()), notes(&self.trace, &recorded)?)
            }
            Format::Trace | Format::Request => Default::default(),
        };
        let write = |out: &mut dyn Write| match self.format {
            Format::Markdown => export.markdown(&findings, &notes, out),
            Format::Trace => export.trace(out),
            Format::Request => export.request(out),
        };
        if context.out.is_terminal {
            let mut document = Vec::new();
            write(&mut document)?;
            context.out.document(&String::from_utf8_lossy(&document))?;
        } else {
            write(&mut context.out)?;
        }
        if let Some(gaps) = last.gaps.describe().filter(|_| self.format == Format::Request) {
            warn(format!("the request lacks what the file does not record: {gaps}"));
        }
        Ok(Outcome::Success)
    }
}

/// The trace with one turn, or all of them, replayed.
fn replayed(recorded: &Trace, only: Option<usize>, workspace: Option<Workspace>, context: &Context) -> Result<Trace> {
    let workspace = workspace.map_or_else(|| Workspace::require(None), Ok)?;
    if let Some(problem) = workspace.problems().iter().find(|problem| problem.broken) {
        return Err(Error::Refused(problem.to_string()));
    }
    let mut replayer = Replayer::new(&workspace, &context.models);
    let (mut trace, mut cautions, mut is_changed) = (recorded.clone(), BTreeSet::new(), false);
    for turn in trace.turns.iter_mut().filter(|turn| only.is_none_or(|number| number == turn.number)) {
        let replayed = replayer.turn(turn);
        if let Some(name) = replayed.changed.iter().flat_map(|change| &change.unresolved).next() {
            return Err(Error::Refused(format!(
                "turn {} has no value for {}; take it out of the template",
                turn.number, name.written
            )));
        }
        cautions
            .extend(replayed.unproven.iter().map(|one| format!("{} stays as recorded: {}", one.section, one.doubt)));
        cautions.extend(replayed.overflow().map(|_| "the replayed text does not fit the budget".to_owned()));
        is_changed |= !replayed.changed.is_empty();
        *turn = replayed.turn;
    }
    cautions.extend((!is_changed).then(|| "today's templates change nothing; this is what was recorded".to_owned()));
    cautions.iter().for_each(warn);
    Ok(trace)
}

fn notes(path: &Path, trace: &Trace) -> Result<Vec<PlacedNote>> {
    let notes = Notebook::beside(path).read()?;
    notes.problems.iter().for_each(warn);
    Ok(notes.resolve(trace))
}
