//! The screen of a recorded trace: which turn is shown, and keeping up as turns arrive.

mod baselines;
mod cursor;
mod feed;
mod position;
mod reviewing;
mod side_list;
mod status;
mod stepping;
mod turn_list;
mod views;

use std::sync::Arc;

use baselines::Baselines;
use cursor::TurnCursor;
pub use feed::Feed;
pub use position::Resume;
use ratatui::layout::Rect;
pub use turn_list::{topic, turn_table};
pub use views::View;

use super::action::{Action, Way};
use super::overlays::{LinePrompt, List, ListId};
use super::overview::Overview;
use super::rules::Rules;
use super::screen::Screen;
use super::shell::{Intent, Lane, Shell};
use super::timeline::Timeline;
use super::transcript::TranscriptView;
use super::viewer::{Baseline, BaselineKind, Jump, Viewer};
use super::widgets::Canvas;
use crate::checks::Finding;
use crate::filter::Expectation;
use crate::import::Input;
use crate::model::TurnId;
use crate::workspace::Workspace;

/// Keeps its parts on the same turn. The default is the screen before any trace is opened.
#[derive(Default)]
pub struct TraceScreen {
    pub feed: Feed,
    pub overview: Overview,
    pub rules: Rules,
    pub resume: Resume,
    cursor: TurnCursor,
    baselines: Baselines,
    view: View,
    /// A transcript has been opened from the overview, so transcripts take verdicts too.
    reads_to_review: bool,
    viewer: Viewer,
    transcript: TranscriptView,
    timeline: Timeline,
    /// The feed's count of restarts when the screen last caught up with it.
    restarts: usize,
    findings: Arc<Vec<Finding>>,
    /// A trace that was named on the command line ends the program if it gives no turn.
    is_required: bool,
    greeting: Option<String>,
}

impl TraceScreen {
    /// Opens where the reader stopped last time.
    pub fn open(
        inputs: Vec<Input>,
        workspace: Option<&Workspace>,
        shell: &mut Shell,
    ) -> TraceScreen {
        shell.jobs.cancel(Lane::Overview);
        shell.jobs.cancel(Lane::Rules);
        TraceScreen {
            feed: Feed::open(inputs, workspace, shell),
            viewer: Viewer::new(shell.setup.can_replay(workspace)),
            resume: Resume::Due,
            ..TraceScreen::default()
        }
    }

    /// Applies what the command line asked for.
    pub fn launched(mut self, turn: Option<usize>, greeting: Option<String>) -> TraceScreen {
        if turn.is_some() {
            self.resume = Resume::Over;
        }
        self.cursor.wanted = turn;
        self.greeting = greeting;
        self.is_required = true;
        self
    }

    pub fn current(&self) -> Option<TurnId> {
        self.cursor.current
    }

    pub fn greeting(&self) -> Option<&str> {
        let is_on_first = self.current() == Some(TurnId::FIRST);
        self.greeting.as_deref().filter(|_| is_on_first)
    }

    pub fn remember_position(&self, shell: &Shell) {
        if self.current().is_some() {
            self.resume.remember(&self.feed, &self.viewer, shell);
        }
    }

    pub fn set_workspace(&mut self, workspace: &Workspace) {
        self.feed.set_workspace(workspace);
        self.viewer.detail_mut().outdate();
    }

    pub fn set_noted_turns(&mut self, turns: impl Iterator<Item = TurnId>) {
        self.timeline.set_notes(turns);
        self.rules.outdate();
        self.viewer.outdate_annotations();
    }

    pub fn act(&mut self, action: Action, shell: &mut Shell) {
        if self.act_in_view(action, shell) {
            return;
        }
        if !matches!(action, Action::Turns | Action::FilterTurns) {
            self.leave_overview();
        }
        match action {
            Action::Step(way, landmark) => self.step(way, landmark, shell),
            Action::GoToTurn => {
                let go = |screen: &mut TraceScreen, typed: &str, shell: &mut Shell| {
                    if let Some(id) = screen.cursor.typed(typed, &screen.feed, shell) {
                        screen.go_to(id);
                    }
                    Ok(())
                };
                shell.open(LinePrompt::new("Go to turn", "", go));
            }
            Action::Turns | Action::FilterTurns => {
                let table = turn_table(
                    self.trace(),
                    self.timeline.clone(),
                    self.cursor.current,
                    |turn, shell| {
                        shell.ask(Intent::Jump(Jump::to(turn.id, None)));
                    },
                );
                if action == Action::Turns {
                    shell.open(List::new(ListId("turns"), "Turns", table));
                } else {
                    let title =
                        "Turns that match: sent: system: says: calls: conversation: is:failed";
                    shell.open(List::new(ListId("turns"), title, table).narrowed_by_typing());
                }
            }
            Action::StayInThread => self.cursor.stays_in_thread = !self.cursor.stays_in_thread,
            Action::Follow if self.cursor.follows => self.cursor.follows = false,
            Action::Follow => {
                self.go_to(TurnId::at(self.feed.turn_count().saturating_sub(1)));
                self.cursor.follows = true;
            }
            Action::Pin if self.baselines.pinned.is_some() => self.pin(None, shell),
            Action::Pin => self.pin(
                Some(Baseline {
                    turn: self.viewer.turn().clone(),
                    kind: BaselineKind::Pinned,
                }),
                shell,
            ),
            _ => self.viewer.act(action, shell),
        }
    }

    /// Compares every turn with `baseline` or, if there is none, with its previous call again.
    pub fn pin(&mut self, baseline: Option<Baseline>, shell: &mut Shell) {
        match &baseline {
            Some(baseline) => shell.tell(format!(
                "every turn is now compared with {baseline}; p unpins"
            )),
            None => shell.tell("each turn is compared with its previous call again"),
        }
        self.baselines.pinned = baseline;
        if let Some(current) = self.cursor.current {
            self.show(current);
        }
    }

    pub fn jump(&mut self, jump: Jump) {
        if let Some(turn) = jump.turn.or(self.cursor.current) {
            self.go_to(turn);
        }
        self.leave_overview();
        if jump.section.is_some() {
            self.view = View::Sections;
        }
        self.viewer.jump(jump);
    }

    /// Shows a turn that the user chose. That ends following, resuming and waiting for another turn.
    fn go_to(&mut self, id: TurnId) {
        self.cursor.wanted = None;
        self.cursor.follows = false;
        self.resume = Resume::Over;
        self.leave_overview();
        if self.cursor.current != Some(id) {
            self.show(id);
        }
    }

    pub fn scroll_timeline(&mut self, way: Way) {
        if let Some(turn) = self.timeline.beside(self.viewer.turn().id, way) {
            self.go_to(turn);
        }
    }

    pub fn click_timeline(&mut self, area: Rect, x: u16) {
        if let Some(turn) = self.timeline.turn_at(area, x) {
            self.go_to(turn);
        }
    }

    pub fn draw_timeline(&self, canvas: &mut Canvas, area: Rect) {
        let turn = self.viewer.turn();
        let threads = self.feed.threads();
        let labels = match threads.place(&turn.thread) {
            Some(place) if self.feed.has_several_conversations() => [
                turn.thread.to_string(),
                format!("{}/{}", place + 1, threads.list.len()),
            ],
            _ => ["turns".to_owned(), String::new()],
        };
        self.timeline.draw(canvas, area, labels, turn.id);
    }

    /// Takes in what the feed has delivered since the last call.
    pub fn keep_up(&mut self, shell: &mut Shell) {
        if self.restarts != self.feed.restarts() {
            self.restart(shell);
        }
        for index in self.timeline.turns()..self.feed.turn_count() {
            let turn = &self.feed.trace().turns[index];
            // The first turn is shown before it is counted, but has no size until then.
            if turn.tally.is_none() {
                break;
            }
            self.timeline.push(turn, self.feed.marks(turn));
            self.is_required = false;
        }
        let file = Expectation::file_beside(self.feed.files().next());
        if let Some(of_checks) = self.feed.findings()
            && self.rules.is_behind(&file, of_checks)
        {
            self.rules.test(file, of_checks.clone(), shell);
        }
        if let Some(findings) = self.rules.findings()
            && !Arc::ptr_eq(&self.findings, findings)
        {
            self.findings = findings.clone();
            self.timeline.set_findings(findings.clone());
            self.viewer.outdate_annotations();
            shell.ask(Intent::FindingsChanged);
        }
        match self.feed.take_failure() {
            Some(error) if self.is_required => shell.fail(error),
            Some(error) => shell.warn(error),
            None => self.show_due_turn(shell),
        }
        self.show_conversation();
        self.resume.keep_up(&self.feed, shell);
        self.keep_overview_up(shell);
    }

    fn show_conversation(&mut self) {
        if let Some(thread) = self.feed.threads().get(&self.viewer.turn().thread) {
            self.timeline.show(thread);
        }
    }

    fn restart(&mut self, shell: &mut Shell) {
        self.restarts = self.feed.restarts();
        self.timeline = Timeline::default();
        self.findings = Arc::default();
        self.cursor.restart(self.viewer.turn());
        self.viewer.clear();
        self.baselines.restart();
        self.transcript = TranscriptView::default();
        self.overview.restart(shell);
        self.rules = Rules::default();
        shell.jobs.cancel(Lane::Rules);
        shell.tell("the file was replaced, and is read again");
    }

    fn show_due_turn(&mut self, shell: &mut Shell) {
        let due = self.cursor.due(&self.feed, shell);
        // The first turn is replaced once it has been counted.
        let turn = self.feed.trace().get(due);
        if turn.is_some_and(|turn| !Arc::ptr_eq(turn, self.viewer.turn())) {
            self.show(due);
        }
    }

    fn show(&mut self, id: TurnId) {
        let trace = self.feed.trace();
        let Some(turn) = trace.get(id) else { return };
        self.baselines.show(trace, turn, &mut self.viewer);
        self.cursor.current = Some(id);
        self.show_conversation();
    }
}
