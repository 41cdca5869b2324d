//! `replay`: recorded turns under today's templates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::report_problems;
use crate::checks::{Comparison, Finding};
use crate::cli::output::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, WARNING};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::model::{Text, Trace, TurnId};
use crate::provenance::{changed_paths, repository_of};
use crate::replay::{Replayed, ReplayedTrace, Replayer};
use crate::text::{counted, ranges, signed, thousands, turns_named, visible};
use crate::{Error, Result};

/// With a variable that changes every turn, each turn would have a difference of its own.
const MOST_DIFFS: usize = 10;
const MOST_FILES_NAMED: usize = 5;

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

    /// Warns of changed files that no text was matched to. They may still affect the prompt's values.
    pub fn warn_of_unseen_changes(&self, trace: &Trace, context: &Context) -> Result<()> {
        let mut changed = Vec::new();
        for root in context.sources.iter().filter(|source| source.is_dir()) {
            let root = root
                .canonicalize()
                .map_err(Error::io("read the sources", root))?;
            let paths = match &self.base {
                Some(base) => changed_paths(&root, base)?,
                // Sources need not be in a repository.
                None => changed_paths(&root, "HEAD").unwrap_or_default(),
            };
            changed.extend(paths.into_iter().map(|path| (root.join(&path), path)));
        }
        if !changed.is_empty() {
            let seen = files_seen(trace, context);
            changed.retain(|(place, _)| !seen.contains(place));
            warn_of_files(changed.into_iter().map(|(_, path)| path).collect());
        }
        Ok(())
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
        let mut run = Replayer::of_saved(workspace, &context.models).run(trace);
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
        self.base.warn_of_unseen_changes(trace, context)?;
        // A broken file matters only if it may be why a section was not replayed.
        let is_whole = run.turns.iter().all(|turn| turn.unproven.is_empty())
            && run.turns.iter().any(|turn| turn.proven > 0);
        Ok(if is_whole { Outcome::Success } else { outcome })
    }
}

/// The files whose changes a replay accounts for: those that were matched, a workspace's, and the log.
fn files_seen(trace: &Trace, context: &Context) -> BTreeSet<PathBuf> {
    let mut matched = BTreeSet::new();
    for leaf in trace.turns.iter().flat_map(|turn| turn.sent_leaves()) {
        for (found, _) in leaf.matches() {
            let root = found.file.root.as_deref();
            matched.extend(root.map(|root| (root, found.file.path.as_str())));
        }
    }
    let mut seen: BTreeSet<PathBuf> = matched.iter().map(|(root, path)| root.join(path)).collect();
    let logs: BTreeSet<&str> = trace.turns.iter().map(|turn| &*turn.place.file).collect();
    let logs = logs.iter().map(Path::new);
    seen.extend(logs.clone().filter_map(|log| log.canonicalize().ok()));
    if let Ok(Some(workspace)) = context.workspace_near(logs.min()) {
        seen.extend(workspace.paths().map(|path| workspace.root().join(path)));
    }
    seen
}

fn warn_of_files(mut unseen: Vec<String>) {
    if !unseen.is_empty() {
        let count = counted(unseen.len(), "changed file");
        let more = if unseen.len() > MOST_FILES_NAMED {
            ", …"
        } else {
            ""
        };
        unseen.truncate(MOST_FILES_NAMED);
        warn(format!(
            "no text was matched to {count}, so any effect is not shown: {}{more}",
            unseen.join(", ")
        ));
    }
}

fn row_json(turn: &Replayed, findings: &Comparison) -> Value {
    let here = |findings: &[Finding]| -> Vec<&str> {
        let own = findings
            .iter()
            .filter(|finding| finding.turns.binary_search(&turn.recorded.id).is_ok());
        own.map(|finding| finding.check).collect()
    };
    let unproven = turn
        .unproven
        .iter()
        .map(|one| json!({"section": one.section, "reason": one.doubt.to_string()}));
    json!({
        "turn": turn.recorded.id,
        "changed": turn.changed.iter().map(|change| &change.recorded.id).collect::<Vec<_>>(),
        "token_delta": turn.token_delta(),
        "tokens": turn.turn.tokens(),
        "overflow": turn.overflow(),
        "findings": {"appeared": here(&findings.appeared), "gone": here(&findings.gone)},
        "outdated": turn.outdated,
        "proven": turn.proven,
        "unmatched": turn.unmatched(),
        "unproven": unproven.collect::<Vec<_>>(),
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
    let refused = run
        .turns
        .iter()
        .filter(|turn| turn.refusal().is_some())
        .count();
    let verdict = match changed.len() {
        0 if refused > 0 => format!("{} of {all} cannot be replayed.", thousands(refused as i64)),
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

/// Each doubt, unfilled variable and overflow once, with its turns.
fn cautions(run: &ReplayedTrace) -> Vec<String> {
    let mut turns_by_caution: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let most = run
        .turns
        .iter()
        .filter_map(Replayed::overflow)
        .max()
        .unwrap_or_default();
    for turn in &run.turns {
        let doubts = turn
            .unproven
            .iter()
            .map(|one| format!("{} was not replayed: {}", one.section, one.doubt));
        let unfilled = turn.changed.iter().flat_map(|change| {
            change.unresolved.iter().map(|name| {
                format!(
                    "{}: the turn recorded no value for {}",
                    change.recorded.id, name.written
                )
            })
        });
        let overflow = turn
            .overflow()
            .map(|_| format!("would be over budget, by up to {} tokens", thousands(most)));
        for caution in doubts
            .chain(unfilled)
            .chain(overflow)
            .chain(turn.outdated.iter().cloned())
        {
            turns_by_caution
                .entry(caution)
                .or_default()
                .push(turn.recorded.id.number());
        }
    }
    let lines = turns_by_caution.into_iter().map(|(caution, mut turns)| {
        turns.dedup();
        format!("{}: {caution}", turns_named(&turns))
    });
    lines.collect()
}
