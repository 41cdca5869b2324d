//! `replay`: recorded turns under today's templates.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::report_problems;
use crate::checks::{Comparison, Finding};
use crate::cli::output::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, WARNING};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::model::{Text, TurnId};
use crate::replay::{Replayed, ReplayedTrace, Replayer, Why};
use crate::repository::repository_of;
use crate::text::{counted, ranges, signed, thousands, turns_named, visible};
use crate::{Error, Result};

/// With a variable that changes every turn, each turn would have a difference of its own.
const MOST_DIFFS: usize = 10;
const MOST_REFUSALS: usize = 20;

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
        if !self.selection.is_everything() {
            let is_selected = |id: &TurnId| selected.turns.binary_search(id).is_ok();
            run.turns.retain(|turn| is_selected(&turn.recorded.id));
            for list in [&mut findings.appeared, &mut findings.gone] {
                list.retain(|finding| finding.turns.iter().any(is_selected));
            }
        }
        if self.json {
            context.out.json(
                &run.turns
                    .iter()
                    .map(|turn| row_json(turn, &findings))
                    .collect::<Vec<_>>(),
            )?;
            cautions(&run).iter().for_each(warn);
        } else if !run.turns.is_empty() || self.selection.is_everything() {
            print(&run, &findings, context)?;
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

fn print(run: &ReplayedTrace, findings: &Comparison, context: &mut Context) -> Result<()> {
    print_diffs(run, context)?;
    let changed: Vec<&Replayed> = run
        .turns
        .iter()
        .filter(|turn| !turn.changed.is_empty())
        .collect();
    let rows: Vec<_> = changed
        .chunk_by(|a, b| summary(a) == summary(b))
        .map(row)
        .collect();
    context.out.table(&["TURNS", "TOKENS", "CHANGED"], &rows)?;
    let all = counted(run.turns.len(), "turn");
    let proven = run.turns.iter().map(|turn| turn.proven).sum();
    let cautions = cautions(run);
    let refused = run.refused().len();
    let verdict = match changed.len() {
        _ if refused > 0 => format!("{} of {all} cannot be replayed.", thousands(refused as i64)),
        0 if proven == 0 && cautions.is_empty() => {
            "Nothing to replay: no section records a template, or matches one of the workspace or the sources."
                .to_owned()
        }
        0 => format!(
            "No change in {all}; {} gave back the recorded bytes.",
            counted(proven, "template")
        ),
        count => format!(
            "{} of {all} would change. Tokens in all: {}.",
            thousands(count as i64),
            signed(run.token_delta())
        ),
    };
    context.out.line(BOLD, &verdict)?;
    if changed.is_empty()
        && proven > 0
        && refused == 0
        && let Some(blind_spot) = run.blind_spot()
    {
        context.out.line(WARNING, &blind_spot)?;
    }
    for caution in &cautions {
        context.out.line(WARNING, &visible(caution))?;
    }
    if refused > 0 {
        context.out.line(
            PLAIN,
            "To see what such an edit does, `record` the application again and `compare` the two logs.",
        )?;
    }
    for (style, label, findings) in [
        (BAD, "new finding", &findings.appeared),
        (GOOD, "finding gone", &findings.gone),
    ] {
        for finding in findings {
            let line = format!(
                "{label}: {}, {}: {}",
                finding.check,
                finding.place(),
                finding.message
            );
            context.out.line(style, &visible(&line))?;
        }
    }
    if !changed.is_empty() {
        let kept = if context.sources.is_empty() {
            "Tools, skills, memories and history stay as they were recorded."
        } else {
            "Values, branches taken and replies stay as they were recorded."
        };
        context.out.line(DIM, kept)?;
    }
    Ok(())
}

fn summary(turn: &Replayed) -> (i64, String) {
    (
        turn.token_delta(),
        turn.changed
            .iter()
            .map(|change| &*change.recorded.id)
            .collect::<Vec<_>>()
            .join(", "),
    )
}

fn row(alike: &[&Replayed]) -> Vec<Cell> {
    let numbers: Vec<usize> = alike.iter().map(|turn| turn.recorded.id.number()).collect();
    let (delta, sections) = summary(alike[0]);
    vec![
        Cell::left(ranges(&numbers)),
        Cell::right(signed(delta)),
        Cell::left(sections),
    ]
}

/// One difference for each pair of old and new template.
fn print_diffs(run: &ReplayedTrace, context: &mut Context) -> Result<()> {
    let mut seen: Vec<(Option<&str>, [Option<Text>; 2])> = Vec::new();
    for change in run.turns.iter().flat_map(|turn| &turn.changed) {
        let (old, new) = (&change.recorded, &change.replayed);
        let pair = [old, new].map(|section| {
            section
                .template()
                .and_then(|template| template.text.clone())
        });
        // A file's rows differ from turn to turn in their values, but have the same edit.
        let pair = (old.template().is_none().then_some(&*old.id), pair);
        if seen.len() == MOST_DIFFS || seen.contains(&pair) {
            continue;
        }
        seen.push(pair);
        let was = old.source.value.path().unwrap_or_default();
        let now = new.source.value.to_string();
        let source = if was == now || old.source == new.source {
            now
        } else {
            format!("was {was}, now {now}")
        };
        context
            .out
            .line(BOLD, &visible(&format!("{}: {source}", old.id)))?;
        let [old, new] = [old, new].map(|section| section.text.lines().collect::<Vec<_>>());
        let diff = TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_slices(&old, &new);
        for line in diff
            .iter_all_changes()
            .filter(|line| line.tag() != ChangeTag::Equal)
        {
            let style = if line.tag() == ChangeTag::Insert {
                GOOD
            } else {
                BAD
            };
            context
                .out
                .line(style, &format!("{} {}", line.tag(), line.value()))?;
        }
        context.out.line(PLAIN, "")?;
    }
    Ok(())
}

/// Each refusal once, and the overflow, with their turns.
fn cautions(run: &ReplayedTrace) -> Vec<String> {
    let mut cautions = run.refusals();
    cautions.truncate(MOST_REFUSALS);
    if let Some(most) = run.turns.iter().filter_map(Replayed::overflow).max() {
        let caution = format!("would be over budget, by up to {} tokens", thousands(most));
        cautions.push((caution, run.overflowing()));
    }
    let line =
        |(caution, turns): (String, Vec<usize>)| format!("{}: {caution}", turns_named(&turns));
    cautions.into_iter().map(line).collect()
}
