//! `--where`, `--conversation` and `--turn`, which every command that reads many turns takes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Context, warn};
use crate::cancel::Cancel;
use crate::checks::{Checks, Finding};
use crate::filter::{Expectation, Filter, Remarks, TurnRange, Waivers};
use crate::import::{Input, Mode};
use crate::model::{Trace, Turn, TurnId};
use crate::notes::{KnownSpots, Notebook, PlacedNote, Verdicts};
use crate::run::Run;
use crate::text::closest;
use crate::{Error, Result};

#[derive(clap::Args, Default)]
pub struct Selection {
    /// Only the turns that this filter holds for, such as 'calls:refund -says:sorry'
    ///
    /// Terms must all hold, and - negates one: sent:PATTERN, system:PATTERN, says:PATTERN,
    /// calls:NAME, calls:NAME=PATTERN, offers:NAME, conversation:ID, model:NAME, agent:NAME,
    /// meta.KEY:VALUE, is:failed, is:tool-error, is:noted, is:flagged, note:PATTERN,
    /// verdict:pass|fail|disputed|none, tag:NAME, is:reviewed, finding:CHECK, tokens>N, tokens<N,
    /// after:TIME, before:TIME, turn:A-B
    #[arg(long = "where", value_name = "FILTER", allow_hyphen_values = true)]
    filters: Vec<String>,
    /// Only this conversation; can be repeated
    #[arg(long = "conversation", visible_alias = "thread", value_name = "ID")]
    threads: Vec<String>,
    /// Only this turn, or these, counted from 1
    #[arg(long, value_name = "A-B")]
    turn: Option<TurnRange>,
}

/// A whole run, and the turns of it that were asked for.
pub struct Selected {
    pub run: &'static Run,
    /// Ascending.
    pub turns: Vec<TurnId>,
}

impl Selection {
    /// Whether none of the flags was given.
    pub fn is_everything(&self) -> bool {
        self.filters.is_empty() && self.threads.is_empty() && self.turn.is_none()
    }

    /// Loads the files as one run, which has findings if `checks` is given.
    pub fn load(
        &self,
        paths: &[PathBuf],
        checks: Option<Checks>,
        context: &Context,
    ) -> Result<Selected> {
        self.load_with_rules(paths, checks, &[], context)
    }

    /// `finding:expectation` selects by `rules` or, if there are none, by those beside the trace.
    pub fn load_with_rules(
        &self,
        paths: &[PathBuf],
        mut checks: Option<Checks>,
        rules: &[Expectation],
        context: &Context,
    ) -> Result<Selected> {
        let filter = self.filter()?;
        if checks.is_none() && filter.needs_findings() {
            checks = Some(context.checks(&[])?);
        }
        let mut beside = Vec::new();
        if rules.is_empty() && filter.needs_rules() {
            let file = Expectation::file_beside(paths.first().map(PathBuf::as_path));
            beside = Expectation::read_all(&[file])?;
        }
        let run = context.run_of(paths, checks)?;
        let mut findings = Vec::new();
        if filter.needs_findings() {
            let whole = Selected {
                run,
                turns: run.trace().turns.iter().map(|turn| turn.id).collect(),
            };
            findings = whole.findings(if rules.is_empty() { &beside } else { rules })?;
            findings = Waivers::beside(paths.first())?.without_waived(findings);
        }
        let turns = self.select(&filter, run.trace(), &findings)?;
        Ok(Selected { run, turns })
    }

    /// All turns and the selected ones as they were recorded, for a command that needs no sources.
    pub fn load_recorded(
        &self,
        paths: &[PathBuf],
        needs_counts: bool,
        context: &Context,
    ) -> Result<(&'static Trace, Trace)> {
        let filter = self.filter()?;
        if filter.needs_findings() {
            let selected = self.load(paths, None, context)?;
            return Ok((selected.run.trace(), selected.trace()));
        }
        let inputs: Vec<_> = paths.iter().map(|path| Input::named(path)).collect();
        let mode = if needs_counts || filter.needs_counts() {
            Mode::Once
        } else {
            Mode::Uncounted
        };
        let trace = context.read(&inputs, mode)?;
        let selected = trace.only(&self.select(&filter, &trace, &[])?);
        // Freeing a large trace takes longer than letting the process end.
        Ok((Box::leak(Box::new(trace)), selected))
    }

    fn filter(&self) -> Result<Filter> {
        let mut filter = self.turn.map(Filter::of_turns).unwrap_or_default();
        if !self.threads.is_empty() {
            filter = filter.and(Filter::of_threads(&self.threads));
        }
        for written in &self.filters {
            filter = filter.and(Filter::parse(written)?);
        }
        Ok(filter)
    }

    fn select(&self, filter: &Filter, trace: &Trace, findings: &[Finding]) -> Result<Vec<TurnId>> {
        if let Some(range) = self.turn {
            trace.numbered(range.first)?;
        }
        for id in &self.threads {
            require_thread(trace, id)?;
        }
        let reviewed = Reviewed::if_needed(filter.needs_notes(), trace)?;
        let turns = filter.select(trace, reviewed.with(findings), &Cancel::default())?;
        if turns.is_empty() && !filter.is_empty() {
            let mut times = trace.turns.iter().filter_map(|turn| turn.time.as_ref());
            let why = if filter.needs_times() && !times.any(|time| time.instant().is_some()) {
                ", since none has a time that can be read, such as 2026-03-01T14:30"
            } else {
                ""
            };
            warn(format!("no turn matches {filter}{why}"));
        }
        Ok(turns)
    }
}

impl Selected {
    /// The selected turns alone. They keep their numbers.
    pub fn trace(&self) -> Trace {
        self.run.trace().only(&self.turns)
    }

    fn is_whole(&self) -> bool {
        self.turns.len() == self.run.trace().turns.len()
    }

    /// The rules that the selected turns break, then their other findings, each with those turns alone.
    pub fn findings(&self, rules: &[Expectation]) -> Result<Vec<Finding>> {
        let mut findings = self.run.findings();
        if !self.is_whole() {
            for finding in &mut findings {
                finding
                    .turns
                    .retain(|turn| self.turns.binary_search(turn).is_ok());
            }
            findings.retain(|finding| !finding.turns.is_empty());
        }
        let needs_notes = rules.iter().any(Expectation::needs_notes);
        let reviewed = Reviewed::if_needed(needs_notes, self.run.trace())?;
        let remarks = reviewed.with(&findings);
        let trace = self.trace();
        let mut all = Vec::new();
        for rule in rules {
            let is_about_other_turns = !self.is_whole()
                && rule.covered(&trace, remarks)?.is_empty()
                && !rule.covered(self.run.trace(), remarks)?.is_empty();
            if !is_about_other_turns {
                all.extend(rule.finding(&trace, remarks)?);
            }
        }
        all.extend(findings);
        Ok(all)
    }
}

/// The conversation's first turn. Fails on an unknown id, which would otherwise select nothing and so
/// report no findings.
pub fn require_thread<'a>(trace: &'a Trace, id: &str) -> Result<&'a Turn> {
    let turns = || trace.turns.iter();
    if let Some(first) = turns().find(|turn| turn.thread.to_string() == id) {
        return Ok(first);
    }
    let known: BTreeSet<String> = turns().map(|turn| turn.thread.to_string()).collect();
    let advice = match closest(id, known.iter().map(String::as_str)) {
        Some(meant) => {
            format!("the nearest is `{meant}`, and `promptscope conversations` lists them")
        }
        None => "`promptscope conversations` lists them".to_owned(),
    };
    Err(Error::UnknownName {
        what: "conversation",
        name: id.to_owned(),
        advice: Some(advice),
    })
}

/// The notes and verdicts that are kept beside a trace's files.
#[derive(Default)]
pub struct Reviewed {
    pub notes: Vec<PlacedNote>,
    pub verdicts: Verdicts,
}

impl Reviewed {
    pub fn of(trace: &Trace) -> Result<Reviewed> {
        let files: BTreeSet<&str> = trace.turns.iter().map(|turn| &*turn.place.file).collect();
        let (mut reviewed, mut spots) = (Reviewed::default(), KnownSpots::default());
        for file in files {
            let notes = Notebook::beside(Path::new(file)).read()?;
            notes.problems.iter().for_each(warn);
            let placed = notes.place(trace, &mut spots, &mut reviewed.verdicts);
            reviewed.notes.extend(placed);
        }
        reviewed
            .verdicts
            .orphans_remark()
            .into_iter()
            .for_each(warn);
        Ok(reviewed)
    }

    /// Reading them takes time, and may warn of them.
    pub fn if_needed(is_needed: bool, trace: &Trace) -> Result<Reviewed> {
        if !is_needed {
            return Ok(Reviewed::default());
        }
        Reviewed::of(trace)
    }

    pub fn with<'a>(&'a self, findings: &'a [Finding]) -> Remarks<'a> {
        Remarks {
            findings,
            notes: &self.notes,
            verdicts: &self.verdicts,
        }
    }
}
