//! `export`: something to share.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::cli::{Context, Outcome, warn};
use crate::export::Export;
use crate::model::Trace;
use crate::notes::{Notebook, PlacedNote};
use crate::replay::replay_to_send;
use crate::workspace::Workspace;
use crate::{Result, display};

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
        let (recorded, workspace) = context.trace(&self.trace)?;
        let last = recorded.numbered(self.turn.unwrap_or(recorded.turns.len()))?;
        let only = (self.turn.is_some() || self.format == Format::Request).then_some(last.id);
        let mut trace = recorded.clone();
        if self.replayed {
            let workspace = workspace
                .clone()
                .map_or_else(|| Workspace::require(None), Ok)?;
            replay_to_send(&mut trace, only, &workspace, &context.models)?
                .iter()
                .for_each(warn);
        }
        let export = Export::of(&trace, only)?;
        let export = if self.no_redact {
            export.unredacted()
        } else {
            export
        };
        let (findings, notes) = match self.format {
            Format::Markdown => (
                context.checks(&[])?.trace(&trace, workspace.as_ref()),
                notes(&self.trace, &recorded)?,
            ),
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
        if let Some(gaps) = display::gaps(last.gaps).filter(|_| self.format == Format::Request) {
            warn(format!(
                "the request lacks what the file does not record: {gaps}"
            ));
        }
        Ok(Outcome::Success)
    }
}

fn notes(path: &Path, trace: &Trace) -> Result<Vec<PlacedNote>> {
    let notes = Notebook::beside(path).read()?;
    notes.problems.iter().for_each(warn);
    Ok(notes.resolve(trace))
}
