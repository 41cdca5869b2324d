//! `check`: the findings in a trace or workspace.

pub mod formats;
pub mod github;

use std::path::PathBuf;

use crate::checks::{Checked, Finding};
use crate::cli::format::{Format, FormatArgs};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::filter::{Expectation, Waivers};
use crate::model::Trace;
use crate::secrets::redact::Redactor;
use crate::text::counted;
use crate::workspace::{SETTINGS, Workspace};
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, - for standard input, or a workspace's folder [default: the workspace]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Also test the rules in this TOML file; can be repeated
    #[arg(long, value_name = "FILE")]
    expect: Vec<PathBuf>,
    /// Leave out this check; can be repeated, or a list with commas
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    silence: Vec<String>,
    #[command(flatten)]
    format: FormatArgs,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let checks = context.checks(&self.silence)?;
        let mut waivers;
        let (all, trace, root, is_complete) = match self.paths.first().map(PathBuf::as_path) {
            Some(path) if !path.is_dir() && !path.ends_with(SETTINGS) => {
                let mut rules = Expectation::read_all(&self.expect)?;
                waivers = Waivers::beside(self.paths.first())?;
                for file in &self.expect {
                    waivers = waivers.and(file)?;
                }
                if !checks.tests_rules() {
                    rules.clear();
                }
                let selected =
                    self.selection
                        .load_with_rules(&self.paths, Some(checks), &rules, context)?;
                let trace = selected.run.trace().clone();
                let root = selected.run.workspace().map(|it| it.root().to_owned());
                let is_complete = trace.problems.is_empty();
                (selected.findings(&rules)?, trace, root, is_complete)
            }
            _ if self.paths.len() > 1
                || !self.selection.is_everything()
                || !self.expect.is_empty() =>
            {
                let message = "a workspace is checked alone and whole; to select turns or to test rules, name trace files";
                return Err(Error::Usage(message.to_owned()));
            }
            folder => {
                let workspace = Workspace::require(folder.or(context.workspace.as_deref()))?;
                waivers = Waivers::of_workspace(workspace.root())?;
                let Checked { findings, skipped } = checks.workspace(&workspace, &context.models);
                workspace
                    .problems()
                    .iter()
                    .filter(|problem| !problem.broken)
                    .for_each(warn);
                skipped.iter().for_each(warn);
                let root = Some(workspace.root().to_owned());
                (findings, Trace::default(), root, skipped.is_empty())
            }
        };
        let (waived, findings): (Vec<_>, _) = all.into_iter().partition(|it| waivers.cover(it));
        if !waived.is_empty() {
            warn(format!("{} waived", counted(waived.len(), "finding")));
        }
        let out = &mut context.out;
        let format = self.format.chosen();
        let mut redactor = Redactor::default();
        if !findings.is_empty() {
            redactor.learn_run(&trace);
        }
        match format {
            Format::Text => out.redacted(formats::report(&findings, &trace), &redactor),
            Format::Json => out.json(&formats::json(&findings, &trace, &redactor))?,
            Format::Github => github::print(&findings, &trace, root.as_deref(), &redactor, out)?,
        }
        if !is_complete {
            return Ok(Outcome::Error);
        }
        Ok(Outcome::negative_if(findings.iter().any(Finding::is_error)))
    }
}
