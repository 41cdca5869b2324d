//! The screen of a recorded trace: which turn is shown, and keeping up as turns arrive.

mod feed;
mod position;
mod side_list;
mod status;
mod stepping;
mod turn_list;
mod views;

use std::path::Path;
use std::sync::Arc;

use feed::Feed;
use position::Resume;
use ratatui::layout::Rect;
use rustc_hash::FxHashMap;
pub use turn_list::{topic, turn_table};
pub use views::View;

use super::action::Action;
use super::detail::Tab;
use super::overlays::{LinePrompt, List, ListId};
use super::overview::Overview;
use super::rules::Rules;
use super::screen::Screen;
use super::shell::{Intent, Lane, Shell};
use super::timeline::Timeline;
use super::transcript::TranscriptView;
use super::viewer::{Baseline, BaselineKind, Jump, Viewer};
use super::widgets::Canvas;
use crate::analysis::Ages;
use crate::checks::Finding;
use crate::filter::Expectation;
use crate::import::Input;
use crate::model::{ThreadId, TurnId};
use crate::run::Options;
use crate::text::counted;
use crate::workspace::Workspace;

/// A shorter conversation's ages are cheap to recompute, so they are not cached.
const FEWEST_CALLS_WORTH_KEEPING: usize = 32;

pub struct TraceScreen {
    inputs: Vec<Input>,
    feed: Feed,
    view: View,
    viewer: Viewer,
    transcript: TranscriptView,
    overview: Overview,
    rules: Rules,
    timeline: Timeline,
    /// The turn in the viewer.
    current: Option<TurnId>,
    /// The number of a turn to go to as soon as it has loaded. That turn may not exist.
    wanted: Option<usize>,
    resume: Resume,
    pinned: Option<Baseline>,
    /// The ages of the long conversations that were shown before this one.
    ages_elsewhere: FxHashMap<ThreadId, Ages>,
    stays_in_thread: bool,
    follows: bool,
    /// The feed's count of restarts when the screen last caught up with it.
    restarts: usize,
    findings: Arc<Vec<Finding>>,
    /// A trace that was named on the command line ends the program if it gives no turn.
    is_required: bool,
    greeting: Option<String>,
}

impl TraceScreen {
    /// The screen before any trace is opened.
    pub fn empty(has_workspace: bool) -> TraceScreen {
        TraceScreen {
            inputs: Vec::new(),
            feed: Feed::default(),
            findings: Arc::default(),
            viewer: Viewer::new(if has_workspace {
                Tab::ALL
            } else {
                Tab::WITHOUT_REPLAY
            }),
            view: View::Sections,
            transcript: TranscriptView::default(),
            overview: Overview::default(),
            rules: Rules::default(),
            timeline: Timeline::default(),
            current: None,
            wanted: None,
            resume: Resume::Over,
            pinned: None,
            ages_elsewhere: FxHashMap::default(),
            stays_in_thread: false,
            follows: false,
            restarts: 0,
            is_required: false,
            greeting: None,
        }
    }

    /// Opens where the reader stopped last time.
    pub fn open(
        inputs: Vec<Input>,
        workspace: Option<&Workspace>,
        shell: &mut Shell,
    ) -> TraceScreen {
        shell.jobs.cancel(Lane::Overview);
        shell.jobs.cancel(Lane::Rules);
        TraceScreen {
            feed: Feed::open(inputs.clone(), workspace, shell),
            inputs,
            resume: Resume::Due,
            ..TraceScreen::empty(workspace.is_some() || !shell.setup.sources.is_empty())
        }
    }

    /// Applies what the command line asked for.
    pub fn launched(mut self, turn: Option<usize>, greeting: Option<String>) -> TraceScreen {
        if turn.is_some() {
            self.resume = Resume::Over;
        }
        TraceScreen {
            wanted: turn,
            greeting,
            is_required: true,
            ..self
        }
    }

    pub fn is_open(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub fn current(&self) -> Option<TurnId> {
        self.current
    }

    /// The files among the inputs.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs
            .iter()
            .filter(|input| input.size().is_some())
            .map(Input::name)
    }

    /// What the run is read with. `None` before a trace is opened.
    pub fn run_options(&self) -> Option<&Options> {
        self.feed.options()
    }

    pub fn rules_mut(&mut self) -> &mut Rules {
        &mut self.rules
    }

    pub fn turn_count(&self) -> usize {
        self.feed.trace().turns.len()
    }

    /// How often the files were replaced, which outdates whatever was made from the old turns.
    pub fn restarts(&self) -> usize {
        self.feed.restarts()
    }

    pub fn is_loading(&self) -> bool {
        self.feed.loading().is_some()
    }

    /// Whether the files have been loaded to their end. A pipe may never end, so it counts as loaded.
    pub fn is_settled(&self) -> bool {
        self.feed.findings().is_some()
    }

    pub fn awaits_first_turn(&self) -> bool {
        self.is_loading() && self.turn_count() == 0
    }

    pub fn greeting(&self) -> Option<&str> {
        if self.current == Some(TurnId::FIRST) {
            self.greeting.as_deref()
        } else {
            None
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
            Action::StepToPerson(way) => self.step_to_person(way, shell),
            Action::StepToToolError(way) => self.step_to_tool_error(way, shell),
            Action::Step(way) => self.step(way, shell),
            Action::StepToChange(way) => self.step_to_change(way, shell),
            Action::StepToFailure(way) => self.step_to_failure(way, shell),
            Action::GoToTurn => shell.open(LinePrompt::new(
                "Go to turn",
                "",
                |screen: &mut TraceScreen, typed, shell| {
                    screen.go_to_typed(typed, shell);
                    Ok(())
                },
            )),
            Action::Turns | Action::FilterTurns => {
                let table = turn_table(
                    self.trace(),
                    self.timeline.clone(),
                    self.current,
                    |turn, shell| {
                        shell.ask(Intent::Jump(Jump::to(turn.id, None)));
                    },
                );
                if action == Action::Turns {
                    shell.open(List::new(ListId("turns"), "Turns", table));
                } else {
                    let title = "Turns that match: sent: system: says: calls: thread: is:failed";
                    shell.open(List::new(ListId("turns"), title, table).narrowed_by_typing());
                }
            }
            Action::StayInThread => self.stays_in_thread = !self.stays_in_thread,
            Action::Follow => self.toggle_following(),
            Action::Pin if self.pinned.is_some() => self.pin(None, shell),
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
        self.pinned = baseline;
        if let Some(current) = self.current {
            self.show(current);
        }
    }

    pub fn jump(&mut self, jump: Jump) {
        if let Some(turn) = jump.turn.or(self.current) {
            self.go_to(turn);
        }
        self.leave_overview();
        if jump.section.is_some() {
            self.view = View::Sections;
        }
        self.viewer.jump(jump);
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
            Some(place) if self.has_several_conversations() => [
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
        for index in self.timeline.turns()..self.turn_count() {
            let turn = &self.feed.trace().turns[index];
            // The first turn is shown before it is counted, but has no size until then.
            if turn.tally.is_none() {
                break;
            }
            self.timeline.push(turn, self.feed.marks(turn));
            self.is_required = false;
        }
        let file = Expectation::file_beside(self.files().next());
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
        self.look_for_position(shell);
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
        self.wanted = self.current.take().map(TurnId::number).or(self.wanted);
        self.viewer.clear();
        self.ages_elsewhere.clear();
        self.transcript = TranscriptView::default();
        self.overview = Overview::default();
        shell.jobs.cancel(Lane::Overview);
        self.rules = Rules::default();
        shell.jobs.cancel(Lane::Rules);
        if let Some(pinned) = &mut self.pinned
            && pinned.kind == BaselineKind::Pinned
        {
            pinned.kind = BaselineKind::PinnedInEarlierFile;
        }
        shell.tell("the file was replaced, and is read again");
    }

    fn show_due_turn(&mut self, shell: &mut Shell) {
        let mut due = self.current.unwrap_or(TurnId::FIRST);
        if let Some(number) = self.wanted {
            if let Ok(turn) = self.feed.trace().numbered(number) {
                due = turn.id;
                self.wanted = None;
            } else if !self.is_loading() {
                self.wanted = None;
                if self.restarts == 0 {
                    self.warn_of_no_turn(number, shell);
                }
            }
        }
        if self.follows
            && let Some(newest) = self.feed.trace().turns.last()
        {
            due = newest.id;
        }
        // The first turn is replaced once it has been counted.
        if self
            .feed
            .trace()
            .get(due)
            .is_some_and(|turn| !Arc::ptr_eq(turn, self.viewer.turn()))
        {
            self.show(due);
        }
    }

    fn warn_of_no_turn(&self, asked: impl std::fmt::Display, shell: &mut Shell) {
        shell.warn(format!(
            "there is no turn {asked}: the trace has {}",
            counted(self.turn_count(), "turn")
        ));
    }

    fn show(&mut self, id: TurnId) {
        let trace = self.feed.trace();
        let Some(turn) = trace.get(id) else { return };
        let previous = trace.predecessor(turn).map(|turn| Baseline {
            turn: turn.clone(),
            kind: BaselineKind::PreviousCall,
        });
        let mut ages = self.viewer.take_ages();
        let left = &self.viewer.turn().thread;
        if *left != turn.thread {
            if ages.calls_compared() >= FEWEST_CALLS_WORTH_KEEPING {
                self.ages_elsewhere.insert(left.clone(), ages);
            }
            ages = self.ages_elsewhere.remove(&turn.thread).unwrap_or_default();
        }
        ages.move_to(trace, turn);
        self.viewer
            .show(turn.clone(), self.pinned.clone().or(previous), ages);
        self.current = Some(id);
        self.show_conversation();
    }
}
