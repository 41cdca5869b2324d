//! Going from turn to turn.

use super::position::Resume;
use super::{TraceScreen, View};
use crate::analysis::{Change, Delta, Marks};
use crate::model::{SectionId, Turn, TurnId};
use crate::transcript::EntryKind;
use crate::ui::action::Way;
use crate::ui::shell::Shell;
use crate::ui::timeline::Badge;

impl TraceScreen {
    /// Shows a turn that the user chose. That ends following, resuming and waiting for another turn.
    pub(super) fn go_to(&mut self, id: TurnId) {
        self.wanted = None;
        self.resume = Resume::Over;
        self.follows = false;
        self.leave_overview();
        if self.current != Some(id) {
            self.show(id);
        }
    }

    /// The wheel over the timeline goes to the neighbouring turn there.
    pub fn scroll_timeline(&mut self, way: Way) {
        let turns = self.timeline.conversation();
        let place = turns.binary_search(&self.viewer.turn().id).ok();
        if let Some(&id) = place.and_then(|place| turns.get(place.checked_add_signed(way.sign())?))
        {
            self.go_to(id);
        }
    }

    /// A transcript is of one conversation, so stepping stays in it.
    fn keeps_to_thread(&self) -> bool {
        self.stays_in_thread || (self.view == View::Transcript && self.has_several_conversations())
    }

    pub(super) fn step_to_person(&mut self, way: Way, shell: &mut Shell) {
        let is_wanted = |screen: &TraceScreen, turn: &Turn| {
            turn.thread == screen.viewer.turn().thread
                && screen.timeline.has(turn.id, Badge::Person)
        };
        if self.step_to(way, "message from this person", shell, is_wanted) {
            self.open_transcript_at(|entry| entry.kind == EntryKind::Person);
        }
    }

    pub(super) fn step_to_tool_error(&mut self, way: Way, shell: &mut Shell) {
        if self.step_to(way, "tool error", shell, |screen, turn| {
            screen.timeline.has(turn.id, Badge::ToolError)
        }) {
            self.open_transcript_at(|entry| entry.kind == EntryKind::ToolError);
        }
    }

    pub(super) fn step(&mut self, way: Way, shell: &mut Shell) {
        let count = self.turn_count();
        let is_on_newest = self.viewer.turn().id.number() == count;
        if way == Way::Forward && is_on_newest && self.is_loading() && !self.keeps_to_thread() {
            self.wanted = Some(self.wanted.unwrap_or(count) + 1);
        } else {
            self.step_to(way, "turn", shell, |_, _| true);
        }
    }

    pub(super) fn step_to_failure(&mut self, way: Way, shell: &mut Shell) {
        if self.step_to(way, "failed call", shell, |_, turn| turn.error.is_some()) {
            if self.view == View::Transcript {
                return self.open_transcript_at(|entry| entry.kind == EntryKind::Failure);
            }
            self.viewer.select(&SectionId::REPLY.into());
        }
    }

    pub(super) fn step_to_change(&mut self, way: Way, shell: &mut Shell) {
        let what = "change of instructions, tools or model, and no cut in the history";
        if !self.step_to(way, what, shell, |screen, turn| {
            screen.feed.marks(turn) != Marks::default()
        }) {
            return;
        }
        let Some(delta) = Delta::of(self.feed.trace(), self.viewer.turn()) else {
            return;
        };
        let instructions = delta
            .changes
            .iter()
            .filter(|(leaf, _)| leaf.role.instructs());
        // A section that left or entered says more than a clock that changes on every turn.
        if let Some((leaf, _)) = instructions.min_by_key(|(_, change)| *change == Change::Changed) {
            self.viewer.select(&leaf.id);
        }
    }

    /// Goes to the nearest turn that is wanted, or says that there is no `what` that way.
    fn step_to(
        &mut self,
        way: Way,
        what: &str,
        shell: &mut Shell,
        is_wanted: impl Fn(&TraceScreen, &Turn) -> bool,
    ) -> bool {
        let here = self.viewer.turn();
        let turns = &self.feed.trace().turns;
        let fits = |index: &usize| {
            let turn = &turns[*index];
            (!self.keeps_to_thread() || turn.thread == here.thread) && is_wanted(self, turn)
        };
        let found = match way {
            Way::Back => (0..here.id.index()).rev().find(fits),
            Way::Forward => (here.id.index() + 1..turns.len()).find(fits),
        };
        if let Some(index) = found {
            self.go_to(TurnId::at(index));
        } else {
            let side = if way == Way::Back { "earlier" } else { "later" };
            let scope = if self.keeps_to_thread() {
                " in this thread"
            } else {
                ""
            };
            shell.tell(format!("no {side} {what}{scope}"));
        }
        found.is_some()
    }

    pub(super) fn go_to_typed(&mut self, typed: &str, shell: &mut Shell) {
        match typed.parse().ok().and_then(TurnId::numbered) {
            Some(id) if self.feed.trace().get(id).is_some() => self.go_to(id),
            Some(id) if self.is_loading() => self.wanted = Some(id.number()),
            _ => self.warn_of_no_turn(typed, shell),
        }
    }

    pub(super) fn toggle_following(&mut self) {
        if self.follows {
            self.follows = false;
        } else if let Some(newest) = self.feed.trace().turns.last() {
            self.go_to(newest.id);
            self.follows = true;
        }
    }
}
