//! Going from turn to turn.

use super::{TraceScreen, View};
use crate::analysis::{Change, Delta, Marks};
use crate::model::{SectionId, Trace, Turn, TurnId};
use crate::transcript::EntryKind;
use crate::ui::action::{Landmark, Way};
use crate::ui::shell::Shell;
use crate::ui::timeline::Badge;

impl Landmark {
    /// Ends the sentence "no later …".
    fn name(self) -> &'static str {
        match self {
            Landmark::Turn => "turn",
            Landmark::Change => "change of instructions, tools or model, and no cut in the history",
            Landmark::Failure => "failed call",
            Landmark::Person => "message from this person",
            Landmark::ToolError => "tool error",
        }
    }

    fn is_at(self, turn: &Turn, screen: &TraceScreen) -> bool {
        match self {
            Landmark::Turn => true,
            Landmark::Change => screen.feed.marks(turn) != Marks::default(),
            Landmark::Failure => turn.error.is_some(),
            Landmark::Person => {
                turn.thread == screen.viewer.turn().thread
                    && screen.timeline.has(turn.id, Badge::Person)
            }
            Landmark::ToolError => screen.timeline.has(turn.id, Badge::ToolError),
        }
    }
}

impl TraceScreen {
    /// Goes to the nearest turn that has the landmark, or says that there is none that way.
    pub(super) fn step(&mut self, way: Way, landmark: Landmark, shell: &mut Shell) {
        // A transcript is of one conversation, so stepping stays in it.
        let keeps_to_thread = self.cursor.stays_in_thread
            || (self.view == View::Transcript && self.feed.has_several_conversations());
        let here = self.viewer.turn();
        let turns = &self.feed.trace().turns;
        let fits = |index: &usize| {
            let turn = &turns[*index];
            (!keeps_to_thread || turn.thread == here.thread) && landmark.is_at(turn, self)
        };
        let found = match way {
            Way::Back => (0..here.id.index()).rev().find(fits),
            Way::Forward => (here.id.index() + 1..turns.len()).find(fits),
        };
        let is_to_next_turn = (way, landmark) == (Way::Forward, Landmark::Turn) && !keeps_to_thread;
        if let Some(index) = found {
            self.go_to(TurnId::at(index));
            self.select_landmark(landmark);
        } else if is_to_next_turn && self.feed.is_loading() {
            self.cursor.wanted = Some(self.cursor.wanted.unwrap_or(turns.len()) + 1);
        } else {
            let side = if way == Way::Back { "earlier" } else { "later" };
            let scope = if keeps_to_thread {
                " in this conversation"
            } else {
                ""
            };
            shell.tell(format!("no {side} {}{scope}", landmark.name()));
        }
    }

    fn select_landmark(&mut self, landmark: Landmark) {
        let kind = match landmark {
            Landmark::Person => EntryKind::Person,
            Landmark::ToolError => EntryKind::ToolError,
            Landmark::Failure if self.view == View::Transcript => EntryKind::Failure,
            Landmark::Failure => {
                self.viewer.select(&SectionId::REPLY.into());
                return;
            }
            Landmark::Change => {
                if let Some(id) = changed_instruction(self.feed.trace(), self.viewer.turn()) {
                    self.viewer.select(&id);
                }
                return;
            }
            Landmark::Turn => return,
        };
        self.open_transcript_at(|entry| entry.kind == kind);
    }
}

fn changed_instruction(trace: &Trace, turn: &Turn) -> Option<SectionId> {
    let changes = Delta::of(trace, turn)?.changes;
    let instructions = changes.iter().filter(|it| it.leaf.role.instructs());
    // A section that left or entered says more than a clock that changes on every turn.
    let telling = instructions.min_by_key(|it| it.change == Change::Changed)?;
    Some(telling.leaf.id.clone())
}
