//! The three views of a trace, and going from one to another.

use ratatui::layout::{Constraint, Position, Rect};

use super::TraceScreen;
use super::position::Resume;
use crate::analysis::Query;
use crate::model::{SectionId, TurnId};
use crate::transcript::{Entry, EntryKind};
use crate::ui::action::{Action, Motion, Way};
use crate::ui::screen::{Body, Screen};
use crate::ui::shell::{Effect, Shell};

use crate::ui::transcript::{Conversation, TranscriptView};
use crate::ui::widgets::Canvas;
use crate::ui::widgets::layout::{Split, WIDE_FOR_READING};

/// A run with this many conversations opens on the overview.
const MANY_CONVERSATIONS: usize = 10;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Sections,
    Transcript,
    Overview,
}

impl TraceScreen {
    pub fn view(&self) -> View {
        self.view
    }

    /// Opens the transcript at a turn that was chosen in the overview.
    pub fn read_from(&mut self, turn: TurnId) {
        self.reads_to_review = true;
        self.go_to(turn);
        self.view = View::Transcript;
        self.viewer.leave_side_list();
        self.open_transcript_at(|entry| matches!(entry.kind, EntryKind::Person | EntryKind::Brief));
    }

    pub fn open_overview(&mut self) {
        self.view = View::Overview;
    }

    /// For an action on the selected section, which the overview does not show.
    pub fn leave_overview(&mut self) {
        if self.view == View::Overview {
            self.view = View::Sections;
        }
    }

    /// True if there was a view to leave.
    pub fn back_to_sections(&mut self) -> bool {
        let was_elsewhere = self.view != View::Sections;
        self.view = View::Sections;
        was_elsewhere
    }

    pub(super) fn keep_overview_up(&mut self, shell: &mut Shell) {
        if self.resume != Resume::Over && self.feed.threads().list.len() >= MANY_CONVERSATIONS {
            self.view = View::Overview;
        }
        if self.is_reviewing() {
            let feed = &self.feed;
            self.overview
                .keep_up(feed.trace(), feed.threads(), self.rules.findings(), shell);
        }
    }

    /// False if the action is not the view's own.
    pub(super) fn act_in_view(&mut self, action: Action, shell: &mut Shell) -> bool {
        match (self.view, action) {
            (View::Overview, Action::Overview) | (View::Transcript, Action::Transcript) => {
                self.view = View::Sections
            }
            (_, Action::Overview) => self.open_overview(),
            (_, Action::Sample) => {
                self.open_overview();
                self.overview.ask_for_sample(shell);
            }
            (View::Overview, Action::Transcript) => self.read_from(self.viewer.turn().id),
            (_, Action::Transcript) => {
                let selected = self.viewer.selected().map(|section| section.id.clone());
                self.view = View::Transcript;
                self.viewer.leave_side_list();
                self.open_transcript_at(|entry| {
                    entry
                        .section
                        .as_ref()
                        .is_some_and(|own| Some(&own.id) == selected.as_ref())
                });
            }
            (View::Overview, _) => return self.overview.act(action, shell),
            (View::Transcript, _) => return self.act_in_transcript(action, shell),
            (View::Sections, _) => return false,
        }
        true
    }

    fn act_in_transcript(&mut self, action: Action, shell: &mut Shell) -> bool {
        match action {
            Action::Move(motion) => self.in_transcript(|view, of| view.go(of, motion)),
            Action::ScrollText(way) => {
                self.in_transcript(|view, of| view.go(of, Motion::nudge(way)))
            }
            Action::ToggleFold => self.in_transcript(|view, _| view.unfold(None)),
            Action::Left => self.in_transcript(|view, _| view.unfold(Some(false))),
            Action::Right => self.in_transcript(|view, _| view.unfold(Some(true))),
            Action::FoldAll(fold) => self.in_transcript(|view, _| view.unfold_all(!fold)),
            Action::Copy => self.in_transcript(|view, of| {
                shell.perform(Effect::Copy(view.selected(of).text.to_string()))
            }),
            Action::SwitchPane if self.transcript_panes(shell.area).first.is_empty() => {
                shell.tell("the transcript is the only pane here; v shows the sections");
            }
            Action::SwitchPane => self.viewer.enter_side_list(),
            Action::Accept => self.open_entry(),
            Action::OpenTab(_) | Action::Sort | Action::Filter | Action::NewOnly => {
                self.view = View::Sections;
                return false;
            }
            _ => return false,
        }
        true
    }

    /// Goes to a subagent, or back to the call that started it. Any other entry opens in the tree.
    fn open_entry(&mut self) {
        let mut target = None;
        self.in_transcript(|view, of| target = view.selected(of).leads_to);
        let Some(turn) = target else {
            self.view = View::Sections;
            return;
        };
        let left = self.timeline.conversation().first().copied();
        let goes_down = left < Some(turn);
        self.go_to(turn);
        self.open_transcript_at(|entry| {
            if goes_down {
                entry.kind == EntryKind::Brief
            } else {
                entry.leads_to == left
            }
        });
    }

    /// Goes to the next match in the conversation. False if there is none.
    pub fn find_in_transcript(&mut self, query: &Query, way: Way) -> bool {
        let mut is_found = false;
        self.in_transcript(|view, of| is_found = view.find(of, query, way));
        is_found
    }

    /// Goes to where a leaf of this turn came into its conversation, if the transcript shows that.
    pub fn find_up_to(&mut self, turn: TurnId, leaf: &SectionId, query: &Query) -> bool {
        self.go_to(turn);
        let Some(leaf) = self.viewer.turn().find(leaf).cloned() else {
            return false;
        };
        let mut is_found = false;
        self.in_transcript(|view, of| {
            is_found = view.find_up_to(of, turn, query, |entry| entry.shows(&leaf));
        });
        is_found
    }

    /// Puts the transcript's cursor, and with it the tree's, on an entry of the current turn.
    pub(super) fn open_transcript_at(&mut self, is_wanted: impl Fn(&Entry) -> bool) {
        let turn = self.viewer.turn().id;
        self.in_transcript(|view, of| view.open_at(of, turn, is_wanted));
    }

    /// Changes the transcript, and has the rest of the screen follow its cursor. So a note or an
    /// edit is on the entry that is selected there.
    fn in_transcript(&mut self, change: impl FnOnce(&mut TranscriptView, Conversation)) {
        let of = Conversation {
            trace: self.feed.trace(),
            threads: self.feed.threads(),
            turns: self.timeline.conversation(),
        };
        let current = self.viewer.turn().id;
        if of.turns.is_empty() {
            return;
        }
        if self.transcript.turn() != current {
            self.transcript.open_at(of, current, |_| true);
        }
        change(&mut self.transcript, of);
        let section = self.transcript.selected(of).section.clone();
        if self.transcript.turn() != current {
            self.go_to(self.transcript.turn());
        }
        if let Some(section) = section
            && self
                .viewer
                .selected()
                .is_none_or(|selected| selected.id != section.id)
        {
            self.viewer.select(&section.id);
        }
    }

    /// The side list, then the transcript.
    fn transcript_panes(&self, body: Rect) -> Split {
        if body.width < WIDE_FOR_READING || self.viewer.is_zoomed() || self.side_list().count() < 2
        {
            return Split::only_second(body);
        }
        Split::beside(body, Constraint::Length((body.width / 3).min(64)))
    }
}

impl Body for TraceScreen {
    fn side_pane(&self, body: Rect) -> Rect {
        match self.view {
            View::Sections => self.viewer.side_pane(body),
            View::Transcript => self.transcript_panes(body).first,
            View::Overview => Rect::ZERO,
        }
    }

    fn fit(&mut self, body: Rect) {
        let pane = self.transcript_panes(body).second;
        let is_verbatim = self.viewer.detail().wants_verbatim();
        match self.view {
            View::Sections => self.viewer.fit(body),
            View::Transcript => self.in_transcript(|view, of| view.fit(of, pane, is_verbatim)),
            View::Overview => self.overview.fit(body),
        }
    }

    fn wheel(&mut self, at: Position, motion: Motion, body: Rect) {
        match self.view {
            View::Sections => self.viewer.wheel(at, motion, body),
            View::Transcript => self.in_transcript(|view, of| view.go(of, motion)),
            View::Overview => self.overview.wheel(at, motion, body),
        }
    }

    fn click(&mut self, at: Position, body: Rect, shell: &mut Shell) {
        let pane = self.transcript_panes(body).second;
        self.resume = Resume::Over;
        match self.view {
            View::Sections => self.viewer.click(at, body, shell),
            View::Transcript => {
                self.viewer.leave_side_list();
                self.in_transcript(|view, _| view.click(at, pane));
            }
            View::Overview => self.overview.click(at, body, shell),
        }
    }

    fn draw(&self, canvas: &mut Canvas, body: Rect, screen: &dyn Screen, has_keys: bool) {
        match self.view {
            View::Sections => self.viewer.draw(canvas, body, screen, has_keys),
            View::Transcript => {
                let mut title = vec!["Transcript".to_owned()];
                if self.feed.has_several_conversations() {
                    title.push(self.viewer.turn().thread.to_string());
                }
                let opinion = self.overview.verdicts().of(&self.viewer.turn().thread);
                title.extend((!opinion.is_empty()).then(|| opinion.to_string()));
                title.extend(self.modes());
                let pane = self.transcript_panes(body).second;
                let focused = has_keys && !self.viewer.is_in_side_list();
                self.transcript
                    .draw(canvas, pane, &title.join(" · "), &self.timeline, focused);
            }
            View::Overview => self.overview.draw(canvas, body),
        }
    }
}
