//! The commands that explain and review a run.

pub mod check;
mod compare;
mod contrast;
mod costs;
mod diff;
mod export;
mod find;
mod mark;
mod prompts;

use super::{Context, Outcome};
use crate::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether the model saw a text, and in which turns
    Find(find::Args),
    /// Show what changed between two turns
    Diff(diff::Args),
    /// Show a run's instructions as templates, with the values of each slot
    Prompts(prompts::Args),
    /// Show what changed between two runs, users' data aside; exits 1 if anything did
    Compare(compare::Args),
    /// Show where the tokens of a whole run go
    Costs(costs::Args),
    /// List the findings in a trace or workspace
    Check(check::Args),
    /// Pass or fail a conversation, and tag it
    Mark(mark::Args),
    /// Show what sets some conversations apart from the others
    Contrast(contrast::Args),
    /// Print a report, a table, a trace extract or requests, with credentials redacted
    Export(export::Args),
}

impl Command {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Command::Find(args) => args.run(context),
            Command::Diff(args) => args.run(context),
            Command::Prompts(args) => args.run(context),
            Command::Compare(args) => args.run(context),
            Command::Costs(args) => args.run(context),
            Command::Check(args) => args.run(context),
            Command::Mark(args) => args.run(context),
            Command::Contrast(args) => args.run(context),
            Command::Export(args) => args.run(context),
        }
    }
}
