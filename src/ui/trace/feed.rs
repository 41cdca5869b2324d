//! The turns and findings of the open trace, as background threads make them.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use super::TraceScreen;
use crate::analysis::Marks;
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::import::{self, Event, Input, Mode, Progress};
use crate::model::{Problem, Trace, Turn};
use crate::run::Refiner;
use crate::ui::shell::{Lane, Shell};
use crate::workspace::Workspace;
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Feed {
    /// As it was read.
    recorded: Trace,
    /// With the sources and trust that analysis has added so far.
    trace: Trace,
    findings: Arc<Vec<Finding>>,
    loading: Option<Progress>,
    /// Last lines that are still being written.
    unfinished: Vec<Problem>,
    restarts: usize,
    is_checking: bool,
    needs_analysis: bool,
    failure: Option<Error>,
    unread_sources: Option<String>,
    refiner: Option<Arc<Mutex<Refiner>>>,
    workspace: Option<Workspace>,
    cancel: Cancel,
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Feed {
    pub fn open(inputs: Vec<Input>, workspace: Option<&Workspace>, shell: &mut Shell) -> Feed {
        shell.jobs.cancel(Lane::Analysis);
        let mut feed = Feed::default();
        feed.loading = Some(Progress {
            bytes_read: 0,
            bytes_total: inputs.iter().map(Input::size).sum(),
        });
        feed.is_checking = true;
        feed.workspace = workspace.cloned();
        feed.refiner = Some(Arc::new(Mutex::new(Refiner::new(
            &shell.setup.sources,
            &shell.setup.folders,
        ))));
        let post = shell.jobs.post();
        let cancel = feed.cancel.clone();
        let models = shell.setup.models.clone();
        std::thread::spawn(move || {
            let send = |event: Result<Option<Event>>| {
                let cancel = cancel.clone();
                post.send(move |screen: &mut TraceScreen, shell| {
                    if !cancel.is_cancelled() {
                        screen.feed.receive(event, shell);
                    }
                })
            };
            let mut settled = false;
            let ended = import::stream(&inputs, &models, Mode::Follow, |event| {
                // Waking the screen for nothing would cost CPU while idle.
                let is_news = !(settled && matches!(event, Event::Idle));
                settled = matches!(event, Event::Idle | Event::CaughtUp(_));
                if cancel.is_cancelled() || (is_news && !send(Ok(Some(event)))) {
                    return ControlFlow::Break(());
                }
                ControlFlow::Continue(())
            });
            send(ended.map(|()| None));
        });
        feed
    }

    pub fn set_workspace(&mut self, workspace: &Workspace) {
        self.workspace = Some(workspace.clone());
        self.needs_analysis = true;
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    pub fn marks(&self, turn: &Turn) -> Marks {
        Marks::of(&self.trace, turn)
    }

    pub fn findings(&self) -> &Arc<Vec<Finding>> {
        &self.findings
    }

    pub fn is_checking(&self) -> bool {
        self.is_checking
    }

    /// `None` once everything written so far is loaded.
    pub fn loading(&self) -> Option<Progress> {
        self.loading
    }

    /// How often the files were replaced, and so read again.
    pub fn restarts(&self) -> usize {
        self.restarts
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Problem> {
        self.recorded.problems.iter().chain(&self.unfinished)
    }

    /// Why the sources could not be read.
    pub fn unread_sources(&self) -> Option<&str> {
        self.unread_sources.as_deref()
    }

    /// What ended the loading.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    fn receive(&mut self, event: Result<Option<Event>>, shell: &mut Shell) {
        match event {
            Ok(Some(Event::Turn(turn, progress))) => {
                self.recorded.turns.push(turn.clone());
                self.trace.turns.push(turn);
                self.loading = Some(progress);
                self.needs_analysis = true;
            }
            Ok(Some(Event::Problem(problem))) => self.recorded.problems.push(problem),
            Ok(Some(Event::CaughtUp(unfinished))) => {
                self.unfinished = unfinished;
                self.loading = None;
            }
            Ok(Some(Event::Restarted)) => {
                shell.jobs.cancel(Lane::Analysis);
                self.recorded = Trace::default();
                self.trace = Trace::default();
                self.findings = Arc::default();
                self.is_checking = true;
                self.restarts += 1;
            }
            Ok(Some(Event::Idle)) => {}
            Ok(None) => self.loading = None,
            Err(error) => {
                self.loading = None;
                self.failure = Some(error);
            }
        }
    }

    /// A file is analysed once it is loaded. A pipe may never end, so it is analysed as it goes.
    pub fn analyse(&mut self, shell: &mut Shell) {
        let is_loading_files = self
            .loading
            .is_some_and(|progress| progress.bytes_total.is_some());
        if !self.needs_analysis || is_loading_files || shell.jobs.is_busy(Lane::Analysis) {
            return;
        }
        let Some(refiner) = self.refiner.clone() else {
            return;
        };
        self.needs_analysis = false;
        let recorded = self.recorded.clone();
        let workspace = self.workspace.clone();
        let checks = shell.setup.checks.clone();
        let models = shell.setup.models.clone();
        let work = move |_: &Cancel| {
            let mut refiner = refiner.lock().unwrap_or_else(PoisonError::into_inner);
            let (trace, unread) = match refiner.refine(&recorded, workspace.as_ref(), &models) {
                Ok(trace) => (trace, None),
                Err(error) => (recorded, Some(error.to_string())),
            };
            (checks.trace(&trace, workspace.as_ref()), trace, unread)
        };
        shell.jobs.run(
            Lane::Analysis,
            work,
            |screen: &mut TraceScreen, (findings, mut trace, unread), _| {
                let feed = &mut screen.feed;
                let analysed = trace.turns.len();
                trace
                    .turns
                    .extend(feed.trace.turns.iter().skip(analysed).cloned());
                feed.trace = trace;
                feed.findings = Arc::new(findings);
                feed.unread_sources = unread;
                feed.is_checking = false;
            },
        );
    }
}
