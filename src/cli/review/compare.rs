//! `compare`: what did the deploy change?

use std::path::{Path, PathBuf};

use crate::analysis::RunComparison;
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome};
use crate::model::Trace;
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
            context.out.json(&comparison)?;
        } else {
            context.out.report(&comparison.report());
        }
        // A skipped line may have held a change, so the comparison cannot be trusted.
        if comparison.skipped > 0 {
            return Ok(Outcome::Error);
        }
        Ok(Outcome::negative_if(!comparison.changes.is_empty()))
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
