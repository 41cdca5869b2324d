//! One turn as a check sees it.

use std::sync::Arc;

use super::messages::rows_are_messages;
use crate::analysis::{Course, Succession};
use crate::model::{Area, Form, Role, Section, TemplateUse, Trace, Turn};
use crate::trust::Arrivals;
use crate::workspace::{Assembly, Workspace};

/// What the turns of a run are checked against.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// It holds the turn that is being checked and all before it.
    pub trace: &'a Trace,
    pub arrivals: &'a Arrivals,
    pub workspace: Option<&'a Workspace>,
    /// Set if the trace is one turn that the workspace has just assembled.
    pub assembly: Option<&'a Assembly>,
}

/// The unit in which turns share sections: the system prompt, the tools, or one row of the history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SharedRow {
    Area(Area),
    History(usize),
}

pub struct CheckStep<'a> {
    pub subject: Subject<'a>,
    pub turn: &'a Arc<Turn>,
    pub predecessor: Option<&'a Arc<Turn>>,
    /// How the history follows from the predecessor's.
    pub succession: Option<Succession<'a>>,
    /// How many rows at the start of the history the predecessor had too.
    pub kept_history: usize,
    /// The leaves of the rows that the predecessor did not have, in order.
    pub new_leaves: Vec<(SharedRow, &'a Arc<Section>)>,
    /// The checks before this one that have found a fault in the turn.
    pub fired: Vec<&'static str>,
}

impl<'a> CheckStep<'a> {
    pub fn new(subject: Subject<'a>, turn: &'a Arc<Turn>) -> CheckStep<'a> {
        let predecessor = subject.trace.predecessor(turn);
        let mut step = CheckStep {
            subject,
            turn,
            predecessor,
            succession: predecessor.map(|before| Succession::between(before, turn)),
            kept_history: 0,
            new_leaves: Vec::with_capacity(16),
            fired: Vec::new(),
        };
        if let Some(before) = step.comparable() {
            step.kept_history = turn.shared_history(before);
        }
        let areas = Area::STANDING
            .into_iter()
            .filter_map(|area| Some((SharedRow::Area(area), turn.area(area)?)));
        let history = turn.history().iter().enumerate().skip(step.kept_history);
        for (row, section) in
            areas.chain(history.map(|(index, row)| (SharedRow::History(index), row)))
        {
            if !step.keeps(row) {
                step.new_leaves
                    .extend(section.leaves().map(|leaf| (row, leaf)));
            }
        }
        step
    }

    /// Whether the predecessor had this very row, so that its faults are this turn's too.
    pub fn keeps(&self, row: SharedRow) -> bool {
        match row {
            SharedRow::History(index) => index < self.kept_history,
            SharedRow::Area(area) => {
                let before = self.comparable().and_then(|before| before.area(area));
                before
                    .zip(self.turn.area(area))
                    .is_some_and(|(old, new)| Arc::ptr_eq(old, new))
            }
        }
    }

    /// The new leaves that reached the model.
    pub fn new_sent(&self) -> impl Iterator<Item = (SharedRow, &'a Arc<Section>)> {
        self.new_leaves
            .iter()
            .copied()
            .filter(|(_, leaf)| leaf.is_sent())
    }

    /// The new text that the application gave the model: not the model's own, and no JSON of ours.
    pub fn new_supplied(&self) -> impl Iterator<Item = (SharedRow, &'a Arc<Section>)> {
        self.new_sent().filter(|(_, leaf)| {
            let is_text = leaf
                .part
                .as_ref()
                .is_none_or(|part| matches!(part.form, Form::Text));
            is_text && leaf.role != Role::Assistant
        })
    }

    /// The index of the first message that the predecessor may not have had in its place.
    pub fn first_new_message(&self) -> usize {
        if rows_are_messages(self.turn) {
            self.kept_history
        } else {
            0
        }
    }

    /// The new leaves that were made from a template.
    pub fn new_templated(
        &self,
    ) -> impl Iterator<Item = (SharedRow, &'a Arc<Section>, &'a TemplateUse)> {
        self.new_sent()
            .filter_map(|(row, leaf)| Some((row, leaf, leaf.template()?)))
    }

    /// How the predecessor followed from the call before it.
    pub fn earlier_course(&self) -> Option<Course> {
        let before = self.predecessor?;
        let earlier = self.subject.trace.predecessor(before)?;
        Some(Succession::between(earlier, before).course)
    }

    /// The predecessor, unless it is another bot's: the same text can be at fault for one bot only.
    fn comparable(&self) -> Option<&'a Arc<Turn>> {
        self.predecessor
            .filter(|before| before.bot == self.turn.bot)
    }
}
