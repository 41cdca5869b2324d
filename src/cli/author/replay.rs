//! `replay`: recorded turns under today's templates.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::report_problems;
use crate::checks::{Comparison, Finding};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::filter::Waivers;
use crate::model::TurnId;
use crate::replay::{Replayed, Replayer, Why};
use crate::repository::repository_of;
use crate::secrets::redact::Redactor;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// A trace file, or - for standard input
    trace: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    base: Base,
}

/// What every command that replays takes.
#[derive(clap::Args)]
pub struct Base {
    /// The git revision of the sources that the trace was recorded with
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

impl Base {
    /// Call this before the trace is loaded. With neither sources nor a workspace, the sources are
    /// the git repository that the user is in.
    pub fn prepare(&self, trace: &Path, context: &mut Context) -> Result<()> {
        if self.prepare_if_possible(trace, context)? {
            return Ok(());
        }
        Err(Error::Usage(
            "there is nothing to replay with: name your prompts' folder with --sources, or a workspace with -w".into(),
        ))
    }

    /// As [`Base::prepare`], for a command that can do without files. Returns whether it has any.
    pub fn prepare_if_possible(&self, trace: &Path, context: &mut Context) -> Result<bool> {
        context.base = self.base.clone();
        let has_workspace = context.workspace_near(Some(trace))?.is_some();
        if has_workspace && self.base.is_none() {
            return Ok(true);
        }
        if context.sources.is_empty() {
            context.sources.extend(repository_of(Path::new(".")));
        }
        Ok(!context.sources.is_empty())
    }
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        self.base.prepare(&self.trace, context)?;
        let paths = std::slice::from_ref(&self.trace);
        let selected = self.selection.load(paths, None, context)?;
        let trace = selected.run.trace();
        let workspace = selected.run.workspace();
        let outcome = workspace.map_or(Outcome::Success, report_problems);
        // The checks need the whole run.
        let today = context.today(workspace);
        let mut run = Replayer::new(&today, &context.models).run(trace);
        let mut findings = run.findings(&context.checks(&[])?);
        let waivers = Waivers::beside(Some(&self.trace))?;
        findings.retain(|finding| !waivers.cover(finding));
        if !self.selection.is_everything() {
            let is_selected = |id: &TurnId| selected.turns.binary_search(id).is_ok();
            run.turns.retain(|turn| is_selected(&turn.recorded.id));
            findings.retain(|finding| finding.turns.iter().any(is_selected));
        }
        if self.json {
            let rows = run.turns.iter().map(|turn| row_json(turn, &findings));
            context.out.json(&Vec::from_iter(rows))?;
            run.cautions().iter().for_each(warn);
        } else if !run.turns.is_empty() || self.selection.is_everything() {
            let mut redactor = Redactor::of(trace);
            let changes = run.turns.iter().flat_map(|turn| &turn.changed);
            changes.for_each(|change| redactor.learn_paragraphs(&change.replayed.text));
            let report = run.report(&findings, &redactor);
            context.out.redacted(report, &redactor);
        }
        Ok(if !run.refused().is_empty() {
            Outcome::Negative
        } else if run.turns.iter().any(|turn| turn.proven > 0) {
            Outcome::Success
        } else {
            // A broken file may be why nothing was matched.
            outcome
        })
    }
}

fn row_json(turn: &Replayed, findings: &Comparison) -> Value {
    let here = |findings: &[Finding]| -> Vec<&str> {
        let own = findings
            .iter()
            .filter(|finding| finding.turns.binary_search(&turn.recorded.id).is_ok());
        own.map(|finding| finding.check).collect()
    };
    let (mut outdated, mut unproven) = (Vec::new(), Vec::new());
    for refusal in &turn.refusals {
        match &refusal.why {
            Why::Outdated(sentence) => outdated.push(sentence),
            _ => unproven.push(json!({"section": refusal.section, "reason": refusal.reason()})),
        }
    }
    json!({
        "turn": turn.recorded.id,
        "changed": turn.changed.iter().map(|change| &change.recorded.id).collect::<Vec<_>>(),
        "token_delta": turn.token_delta(),
        "tokens": turn.turn.tokens(),
        "overflow": turn.overflow(),
        "findings": {"appeared": here(&findings.appeared), "gone": here(&findings.gone)},
        "outdated": outdated,
        "proven": turn.proven,
        "unmatched": turn.unmatched(),
        "unproven": unproven,
    })
}
