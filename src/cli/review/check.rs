//! `check`: the findings in a trace or workspace.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::checks::{Checked, Finding};
use crate::cli::output::{BOLD, GOOD, Output, PLAIN, WARNING};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::secrets::redact;
use crate::text::{counted, visible};
use crate::workspace::Workspace;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, - for standard input, or a workspace's folder [default: the workspace]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// Leave out this check; can be repeated, or a list with commas
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    silence: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let checks = context.checks(&self.silence)?;
        let (findings, is_complete) = match self.paths.first().map(PathBuf::as_path) {
            Some(path) if !path.is_dir() && !path.ends_with("promptscope.toml") => {
                let selected = self.selection.load(&self.paths, Some(checks), context)?;
                (
                    selected.findings(),
                    selected.run.trace().problems.is_empty(),
                )
            }
            _ if self.paths.len() > 1 || !self.selection.is_everything() => {
                let message =
                    "a workspace is checked alone and whole; to select turns, name trace files";
                return Err(Error::Usage(message.to_owned()));
            }
            folder => {
                let workspace = Workspace::require(folder.or(context.workspace.as_deref()))?;
                let Checked { findings, skipped } = checks.workspace(&workspace, &context.models);
                workspace
                    .problems()
                    .iter()
                    .filter(|problem| !problem.broken)
                    .for_each(warn);
                skipped.iter().for_each(warn);
                (findings, skipped.is_empty())
            }
        };
        if self.json {
            context
                .out
                .json(&findings.iter().map(finding_json).collect::<Value>())?;
        } else {
            print(&findings, &mut context.out)?;
        }
        Ok(match findings.is_empty() {
            _ if !is_complete => Outcome::Error,
            true => Outcome::Success,
            false => Outcome::Negative,
        })
    }
}

fn finding_json(finding: &Finding) -> Value {
    let mut json = json!({
        "check": finding.check,
        "turn": finding.turn(),
        "section": finding.section,
        "message": finding.message,
        "last_turn": finding.turns.last(),
        "range": finding.range,
        "file": finding.file,
        "line": finding.line,
        "bot": finding.bot,
        "scenario": finding.scenario,
    });
    redact::json(&mut json);
    json
}

fn print(findings: &[Finding], out: &mut Output) -> Result<()> {
    for finding in findings {
        let (check, place) = (
            out.paint(WARNING, finding.check),
            out.paint(BOLD, &visible(&finding.place())),
        );
        writeln!(out, "{check}  {place}").map_err(Error::Output)?;
        out.line(PLAIN, &format!("  {}\n", visible(&finding.message)))?;
    }
    if findings.is_empty() {
        out.line(GOOD, "no findings")
    } else {
        out.line(BOLD, &counted(findings.len(), "finding"))
    }
}
