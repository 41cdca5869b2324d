//! A replayed run in words.

use super::{Replayed, ReplayedTrace};
use crate::checks::Comparison;
use crate::model::Text;
use crate::report::{Cell, Report, Table, Tone};
use crate::secrets::redact::Redactor;
use crate::text::{counted, ranges, signed, thousands, turns_named};

/// With a variable that changes every turn, each turn would have a difference of its own.
const MOST_DIFFS: usize = 10;
const MOST_REFUSALS: usize = 20;

impl ReplayedTrace {
    /// Each edit, the turns that it changes, and what follows from that.
    pub fn report(&self, findings: &Comparison, redactor: &Redactor) -> Report {
        let mut report = self.edits(redactor);
        let changed = Vec::from_iter(self.turns.iter().filter(|turn| !turn.changed.is_empty()));
        let rows = changed
            .chunk_by(|a, b| effect(a) == effect(b))
            .map(|alike| {
                let numbers = Vec::from_iter(alike.iter().map(|turn| turn.recorded.id.number()));
                let (delta, sections) = effect(alike[0]);
                vec![
                    Cell::left(ranges(&numbers)),
                    Cell::right(signed(delta)),
                    Cell::left(sections),
                ]
            });
        report.table(Table::of(&["TURNS", "TOKENS", "CHANGED"], rows));
        report.append(self.conclusion(findings, false));
        report
    }

    /// What the replay does to the run. If it `is_brief`, it takes a few lines whatever that is.
    pub fn conclusion(&self, findings: &Comparison, is_brief: bool) -> Report {
        let mut report = Report::default();
        let is_refused = !self.refused().is_empty();
        report.line(
            if is_refused { Tone::Bad } else { Tone::Title },
            self.verdict(),
        );
        if self.changed().is_empty()
            && self.proven() > 0
            && !is_refused
            && let Some(blind_spot) = self.blind_spot()
        {
            report.line(Tone::Warning, blind_spot);
        }
        for caution in self
            .cautions()
            .into_iter()
            .take(if is_brief { 2 } else { usize::MAX })
        {
            report.line(Tone::Warning, caution);
        }
        if is_refused && !is_brief {
            let advice = "To see what such an edit does, `record` the application again and `compare` the two logs.";
            report.line(Tone::Text, advice);
        }
        for (tone, label, findings) in [
            (Tone::Bad, "new finding", &findings.appeared),
            (Tone::Good, "finding gone", &findings.gone),
        ] {
            if !is_brief {
                for it in findings {
                    report.line(
                        tone,
                        format!("{label}: {}, {}: {}", it.check, it.place(), it.message),
                    );
                }
            } else if !findings.is_empty() {
                let checks = Vec::from_iter(findings.iter().map(|finding| finding.check));
                report.line(tone, format!("{label}: {}", checks.join(", ")));
            }
        }
        let changes = || self.turns.iter().flat_map(|turn| &turn.changed);
        for (is_recorded, kept) in [
            (true, "Tools, skills, memories and history"),
            (false, "Values, branches taken and replies"),
        ] {
            if changes().any(|it| it.recorded.template().is_some() == is_recorded) {
                report.line(Tone::Dim, format!("{kept} stay as they were recorded."));
            }
        }
        report
    }

    /// Each refusal once, and the overflow, with their turns.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = self.refusals();
        cautions.truncate(MOST_REFUSALS);
        if let Some(most) = self.turns.iter().filter_map(Replayed::overflow).max() {
            let caution = format!("would be over budget, by up to {} tokens", thousands(most));
            cautions.push((caution, self.overflowing()));
        }
        let line =
            |(caution, turns): (String, Vec<usize>)| format!("{}: {caution}", turns_named(&turns));
        cautions.into_iter().map(line).collect()
    }

    fn proven(&self) -> usize {
        self.turns.iter().map(|turn| turn.proven).sum()
    }

    fn verdict(&self) -> String {
        let of_all = |count: usize| {
            format!(
                "{} of {}",
                thousands(count as i64),
                counted(self.turns.len(), "turn")
            )
        };
        match (self.refused().len(), self.changed().len(), self.proven()) {
            (0, 0, 0) => "Nothing to replay: no section records a template, or matches one of the workspace or the sources.".to_owned(),
            (0, 0, proven) => format!(
                "No change in {}; {} gave back the recorded bytes.",
                counted(self.turns.len(), "turn"),
                counted(proven, "template")
            ),
            (0, changed, _) => format!("{} would change. Tokens in all: {}.", of_all(changed), signed(self.token_delta())),
            (refused, ..) => format!("{} cannot be replayed.", of_all(refused)),
        }
    }

    /// One difference for each pair of old and new template.
    fn edits(&self, redactor: &Redactor) -> Report {
        let mut report = Report::default();
        let mut seen: Vec<(Option<&str>, [Option<Text>; 2])> = Vec::new();
        for change in self.turns.iter().flat_map(|turn| &turn.changed) {
            let (old, new) = (&change.recorded, &change.replayed);
            let templates = [old, new].map(|section| section.template()?.text.clone());
            // A file's rows differ from turn to turn in their values, but have the same edit.
            let edit = (old.template().is_none().then_some(&*old.id), templates);
            if seen.len() == MOST_DIFFS || seen.contains(&edit) {
                continue;
            }
            seen.push(edit);
            let was = old.source.value.path().unwrap_or_default();
            let mut source = new.source.value.to_string();
            if was != source && old.source != new.source {
                source = format!("was {was}, now {source}");
            }
            // A line alone may not show that it is a credential.
            let [before, after] = [old, new].map(|section| redactor.text(&section.text));
            report
                .line(Tone::Title, format!("{}: {source}", old.id))
                .quote_changed_lines(&before, &after)
                .gap();
        }
        report
    }
}

/// The change in a turn's tokens, and the sections that change.
fn effect(turn: &Replayed) -> (i64, String) {
    let sections = Vec::from_iter(turn.changed.iter().map(|change| &*change.recorded.id));
    (turn.token_delta(), sections.join(", "))
}
