//! What reports and tables say: which turns they cover, and the findings, notes and verdicts that
//! concern those.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::secrets::Secrets;
use crate::checks::Finding;
use crate::filter::Remarks;
use crate::model::{Section, ThreadId, Time, Trace, Turn, TurnId};
use crate::notes::{PlacedNote, Verdicts};
use crate::report::Report;
use crate::text::counted;
use crate::{display, results};

pub struct Review<'a> {
    pub trace: &'a Trace,
    /// Ascending.
    pub turns: &'a [Arc<Turn>],
    /// Each has only the turns that the report covers.
    pub findings: Vec<Finding>,
    pub notes: Vec<&'a PlacedNote>,
    pub verdicts: &'a Verdicts,
    pub results: Vec<&'a results::Placed>,
    pub secrets: &'a Secrets,
}

impl<'a> Review<'a> {
    pub fn new(
        trace: &'a Trace,
        turns: &'a [Arc<Turn>],
        remarks: Remarks<'a>,
        results: &'a [results::Placed],
        secrets: &'a Secrets,
    ) -> Review<'a> {
        let mut review = Review {
            trace,
            turns,
            findings: Vec::new(),
            notes: Vec::new(),
            verdicts: remarks.verdicts,
            results: Vec::new(),
            secrets,
        };
        // What belongs to no turn, such as an orphaned note, is only in a report on the whole trace.
        let is_whole = turns.len() == trace.turns.len();
        for finding in remarks.findings {
            let finding = review.narrowed(finding);
            if is_whole || !finding.turns.is_empty() {
                review.findings.push(finding);
            }
        }
        for placed in remarks.notes {
            if is_whole || placed.turn().is_some_and(|turn| review.has(turn)) {
                review.notes.push(placed);
            }
        }
        for placed in results {
            if review.has(placed.turn) {
                review.results.push(placed);
            }
        }
        review
    }

    /// The finding with only the report's turns. Its quotation and range are from the first turn that
    /// had it, which may be in a conversation that the report's readers are not meant to see.
    fn narrowed(&self, finding: &Finding) -> Finding {
        let mut narrowed = finding.clone();
        narrowed.turns.retain(|turn| self.has(*turn));
        if narrowed.turn() == finding.turn() {
            return narrowed;
        }
        let texts = [finding, &narrowed].map(|each| self.section_of(each).map(|found| &found.text));
        if texts[0].is_none_or(|text| text.is_empty()) || texts[0] != texts[1] {
            narrowed.range = None;
            narrowed.message = without_quotations(&finding.message);
        }
        narrowed
    }

    fn section_of(&self, finding: &Finding) -> Option<&'a Arc<Section>> {
        let turn = self.trace.get(finding.turn()?)?;
        turn.find(finding.section.as_ref()?)
    }

    pub fn has(&self, id: TurnId) -> bool {
        self.turns.binary_search_by_key(&id, |turn| turn.id).is_ok()
    }

    /// The nearest call before this one in its conversation that the report covers. A turn is told as
    /// what differs from that one, so history is not repeated even where a filter leaves gaps.
    pub fn earlier(&self, turn: &Turn) -> Option<&'a Arc<Turn>> {
        let mut earlier = self.trace.predecessor(turn)?;
        while !self.has(earlier.id) {
            earlier = self.trace.predecessor(earlier)?;
        }
        Some(earlier)
    }

    /// Names the files without their folders, which may be private.
    pub fn title(&self) -> String {
        let files: BTreeSet<&str> = self.turns.iter().map(|turn| &*turn.place.file).collect();
        let first = files.first().and_then(|file| Path::new(file).file_name());
        let name = first.unwrap_or_default().to_string_lossy();
        match files.len() {
            0 | 1 => format!("Review of {name}"),
            all => format!("Review of {name} and {}", counted(all - 1, "other file")),
        }
    }

    /// Such as "3 of 22 turns, 2 findings, 1 note."
    pub fn summary(&self) -> String {
        let all = self.trace.turns.len();
        let scope = match self.turns {
            turns if turns.len() == all => counted(all, "turn"),
            [turn] => format!("Turn {} of {all}", turn.id),
            turns => format!("{} of {}", turns.len(), counted(all, "turn")),
        };
        let findings = counted(self.findings.len(), "finding");
        let notes = counted(self.notes.len(), "note");
        let mut summary = format!("{scope}, {findings}, {notes}.");
        if !self.trace.problems.is_empty() {
            let lines = counted(self.trace.problems.len(), "line");
            summary += &format!(" {lines} of the file could not be read.");
        }
        summary
    }

    /// The words of each conversation's notes, not yet redacted.
    pub fn notes_by_conversation(&self) -> FxHashMap<&'a ThreadId, Vec<&'a str>> {
        let mut notes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for placed in self.notes.iter().filter(|it| !it.note.text.is_empty()) {
            if let Some(turn) = placed.turn().and_then(|id| self.trace.get(id)) {
                notes
                    .entry(&turn.thread)
                    .or_default()
                    .push(&*placed.note.text);
            }
        }
        notes
    }

    /// What `ask` or `blame` found, whole and redacted.
    pub fn report_of(&self, placed: &results::Placed) -> Report {
        placed
            .result
            .report(None)
            .redacted(|text| self.secrets.text(text))
    }

    /// What a note is about. An orphan has none.
    pub fn evidence_for_note(&self, placed: &PlacedNote) -> Vec<Evidence> {
        let Some(turn) = placed.turn().and_then(|id| self.trace.get(id)) else {
            return Vec::new();
        };
        match placed.section().and_then(|id| turn.find(id)) {
            Some(section) => Evidence::of_section(section, self.secrets),
            None => Evidence::of_turn(turn, self.secrets),
        }
    }

    pub fn evidence_for_finding(&self, finding: &Finding) -> Option<Evidence> {
        let section = self.section_of(finding)?;
        Evidence::around(section, finding.range.clone()?, self.secrets)
    }

    /// The finding's message, redacted. A quotation may hold half of a match, which the user's
    /// patterns would miss, so it is dropped wherever the section may have a match.
    pub fn message_of(&self, finding: &Finding) -> String {
        let may_hold_match = self.secrets.patterns().is_some_and(|patterns| {
            let has_match = |leaf: &Arc<Section>| !patterns.find(&leaf.text).is_empty();
            self.section_of(finding)
                .is_none_or(|section| section.leaves().any(has_match))
        });
        let message = if may_hold_match {
            without_quotations(&finding.message)
        } else {
            finding.message.clone()
        };
        self.secrets.text(&message).into_owned()
    }
}

/// Replaces all between the first and the last quotation mark, since quoted text may hold more of
/// them.
fn without_quotations(message: &str) -> String {
    match (message.find('"'), message.rfind('"')) {
        (Some(first), Some(last)) if first < last => {
            format!("{}…{}", &message[..=first], &message[last..])
        }
        _ => message.to_owned(),
    }
}

/// The line under a turn's heading.
pub fn facts(turn: &Turn) -> Vec<String> {
    let mut facts = Vec::new();
    facts.extend(turn.bot.as_ref().map(ToString::to_string));
    facts.extend(display::delegation(turn));
    facts.extend(display::model(turn));
    facts.extend(turn.time.as_ref().map(Time::to_string));
    facts.push(display::fullness(turn));
    facts
}

/// What a reader should know about how complete the log of a turn is.
pub fn caveats(turn: &Turn) -> Vec<String> {
    let mut caveats = Vec::new();
    caveats.extend(display::usage(turn.usage).map(|usage| format!("the provider {usage}")));
    caveats.extend(turn.is_stale().then(|| display::STALE.to_owned()));
    if turn.rebuilt {
        caveats.push("request reconstructed from the log".to_owned());
    }
    caveats.extend(display::gaps(turn.gaps).map(|gaps| format!("not recorded: {gaps}")));
    caveats
}
