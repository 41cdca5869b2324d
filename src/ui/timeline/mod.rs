//! The current conversation in two lines: each turn's size, and under it what happened there. Adding
//! a turn and drawing take about the same time however long the conversation is.

mod badge;
mod draw;
mod peaks;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use badge::Badge;
use badge::BadgeSet;
use peaks::Peaks;

use super::action::Way;
use crate::analysis::{Marks, Thread, has_tool_error};
use crate::checks::Finding;
use crate::model::{Sequence, Turn, TurnId};
use crate::transcript::person_said;

#[derive(Default, Clone)]
pub struct Timeline {
    /// The size and the badges of every turn of the run.
    run: Sequence<(i64, BadgeSet)>,
    findings: Arc<Vec<Finding>>,
    /// The turns of the run in which a finding first appears.
    with_findings: BTreeSet<TurnId>,
    with_notes: BTreeSet<TurnId>,
    shown: ShownConversation,
}

/// A turn's place is its index in `turns`.
#[derive(Default, Clone)]
struct ShownConversation {
    turns: Vec<TurnId>,
    sizes: Peaks<i64>,
    events: Peaks<Option<Badge>>,
    /// A cut is drawn among the bars, where no other sign can hide it.
    cuts: Peaks<bool>,
    /// The places at which a finding first appears in this conversation, and those with a note.
    with_findings: BTreeSet<usize>,
    with_notes: BTreeSet<usize>,
    is_annotated: bool,
}

impl Timeline {
    /// How many turns of the run it has taken in.
    pub fn turns(&self) -> usize {
        self.run.len()
    }

    /// The turns of the conversation that is shown, ascending.
    pub fn conversation(&self) -> &[TurnId] {
        &self.shown.turns
    }

    /// The turn next to `id` in that conversation.
    pub fn beside(&self, id: TurnId, way: Way) -> Option<TurnId> {
        let turns = self.conversation();
        let place = turns.binary_search(&id).ok()?;
        turns.get(place.checked_add_signed(way.sign())?).copied()
    }

    pub fn push(&mut self, turn: &Turn, marks: Marks) {
        let mut badges = BadgeSet::default();
        badges.set(Badge::Person, person_said(turn).is_some());
        badges.set(Badge::Change, marks.instructions);
        badges.set(Badge::Compaction, marks.compaction);
        badges.set(Badge::ToolError, has_tool_error(turn));
        badges.set(Badge::Failure, turn.error.is_some());
        self.run.push((turn.tokens(), badges));
    }

    pub fn set_findings(&mut self, findings: Arc<Vec<Finding>>) {
        self.with_findings = errors(&findings).filter_map(Finding::turn).collect();
        self.findings = findings;
        self.shown.is_annotated = false;
    }

    pub fn set_notes(&mut self, turns: impl Iterator<Item = TurnId>) {
        self.with_notes = turns.collect();
        self.shown.is_annotated = false;
    }

    /// Shows this conversation or, if it is shown already, adds its new turns.
    pub fn show(&mut self, thread: &Thread) {
        if self.shown.turns.first() != thread.turns.first() {
            self.shown = ShownConversation::default();
        }
        let shown = &mut self.shown;
        for place in shown.turns.len()..thread.turns.len() {
            let id = thread.turns[place];
            let Some(&(size, badges)) = self.run.get(id.index()) else {
                break;
            };
            shown.turns.push(id);
            shown.sizes.push(size);
            shown
                .events
                .push(badges.iter().find(|badge| *badge != Badge::Compaction));
            shown.cuts.push(badges.has(Badge::Compaction));
        }
        if !shown.is_annotated {
            let first_places = errors(&self.findings)
                .filter_map(|finding| first_place(&shown.turns, &finding.turns));
            shown.with_findings = first_places.collect();
            let noted = self
                .with_notes
                .iter()
                .filter_map(|id| shown.turns.binary_search(id).ok());
            shown.with_notes = noted.collect();
            shown.is_annotated = true;
        }
    }

    /// All the badges of a turn of the run, the greatest first.
    pub fn badges(&self, id: TurnId) -> Vec<Badge> {
        let mut badges = self
            .run
            .get(id.index())
            .map(|(_, badges)| *badges)
            .unwrap_or_default();
        let place = self.shown.turns.binary_search(&id);
        let has_finding = self.with_findings.contains(&id)
            || place.is_ok_and(|place| self.shown.with_findings.contains(&place));
        badges.set(Badge::Finding, has_finding);
        badges.set(Badge::Note, self.with_notes.contains(&id));
        badges.iter().collect()
    }

    /// Whether a turn has one of the badges that do not come from findings or notes.
    pub fn has(&self, id: TurnId, badge: Badge) -> bool {
        self.run
            .get(id.index())
            .is_some_and(|(_, badges)| badges.has(badge))
    }
}

/// A finding that is only a note is marked at its section, and not at its turn.
fn errors(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    findings.iter().filter(|finding| finding.is_error())
}

/// The first place in `conversation` of any of `turns`. It reads the shorter of the two.
fn first_place(conversation: &[TurnId], turns: &[TurnId]) -> Option<usize> {
    if turns.len() < conversation.len() {
        turns
            .iter()
            .find_map(|id| conversation.binary_search(id).ok())
    } else {
        conversation
            .iter()
            .position(|id| turns.binary_search(id).is_ok())
    }
}
