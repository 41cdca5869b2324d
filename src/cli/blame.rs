//! `blame`: the sentence that causes a reply.

use std::path::PathBuf;

use serde_json::json;

use super::author::replay::Base;
use super::sending::{Sending, print};
use super::{Context, Outcome, warn};
use crate::experiment::{Blame, proposed_filter};
use crate::filter::Filter;
use crate::results::Experiment;
use crate::secrets::redact::Redactor;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A trace file, or - for standard input
    trace: PathBuf,
    /// The turn, counted from 1
    #[arg(long, value_name = "N")]
    turn: usize,
    /// The behaviour to explain, such as 'calls:deploy' or 'says:refund'
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    when: Option<String>,
    #[command(flatten)]
    base: Base,
    #[command(flatten)]
    sending: Sending,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let when = self.when.as_deref().map(Filter::of_reply).transpose()?;
        let has_files = self.base.prepare_if_possible(&self.trace, context)?;
        let trace = context.trace(&self.trace)?;
        let turn = trace.numbered(self.turn)?;
        let Some(when) = when else {
            let example = proposed_filter(turn).unwrap_or_else(|| "calls:deploy".to_owned());
            return Err(Error::Usage(format!(
                "say which behaviour to explain, as in --when {}",
                shell_words::quote(&example)
            )));
        };
        let blame = Blame::plan(trace, turn, when, self.sending.setup(context))?;
        let result = self
            .sending
            .run(&blame.quote, |watcher| blame.run(watcher))?;
        let redactor = Redactor::of(trace);
        match &result.experiment {
            Experiment::Blame(blamed) if self.json => {
                let mut object = json!(blamed);
                object["notes"] = json!(result.notes);
                redactor.json(&mut object);
                context.out.json(&object)?;
            }
            _ => print(&result, &redactor, &mut context.out),
        }
        if result.causes().is_empty() {
            return Ok(Outcome::Negative);
        }
        if !has_files {
            warn("for the file and line, run it again with --sources DIR; the replies are kept");
        }
        Ok(Outcome::Success)
    }
}
