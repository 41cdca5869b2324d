//! The open run, which the commands and the interface share. Each turn is matched to its sources,
//! traced for trust and checked as it arrives, at the cost of what is new in it.

mod live;

use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};

pub use live::{LiveRun, Snapshot};

use crate::Result;
use crate::analysis::Threads;
use crate::batches::in_batches;
use crate::cancel::Cancel;
use crate::checks::{Checker, Checks, Finding, Subject};
use crate::import::{self, Event, Input, Maps, Mode, Progress};
use crate::matching::{Coverage, Matcher};
use crate::model::rewrite::Changed;
use crate::model::{Problem, Trace, Turn};
use crate::sources::Sources;
use crate::tokens::Models;
use crate::trust::TrustTracer;
use crate::workspace::{Workspace, Writer};

/// What a run is opened with.
#[derive(Clone)]
pub struct Options {
    pub models: Arc<Models>,
    pub maps: Maps,
    pub sources: Sources,
    pub workspace: Option<Workspace>,
    /// `None` if nobody will ask for findings.
    pub checks: Option<Checks>,
}

pub struct Run {
    options: Options,
    /// The turns as they were read, with their sources matched, and with their trust traced too. A
    /// turn that a step leaves alone is the same `Arc` before and after it.
    recorded: Trace,
    matched: Trace,
    traced: Trace,
    threads: Threads,
    matcher: Matcher,
    coverage: Coverage,
    tracer: TrustTracer,
    checker: Option<Checker>,
}

impl Run {
    /// A run with no turns yet. This reads the sources, which takes a moment for a large repository.
    pub fn new(options: Options) -> Result<Run> {
        let mut matcher = Matcher::new(options.workspace.as_ref(), &options.sources.paths)?;
        matcher.look_back(&options.sources)?;
        let mut run = Run::with_matcher(options, matcher);
        run.match_against_workspace();
        Ok(run)
    }

    /// Every turn of the inputs. They are read on other threads while this one appends them,
    /// and calls `on_turn` for each. An error from that stops the loading.
    pub fn load(
        inputs: &[Input],
        options: Options,
        mut on_turn: impl FnMut(Progress) -> Result<()>,
    ) -> Result<Run> {
        let (sender, events) = mpsc::channel();
        let inputs = inputs.to_vec();
        let (maps, models) = (options.maps.clone(), options.models.clone());
        let loader = std::thread::spawn(move || {
            let sink = |event| forward(&sender, event);
            import::stream(&inputs, &maps, &models, Mode::Once, sink)
        });
        let mut run = Run::new(options)?;
        for event in in_batches(events) {
            match event {
                Event::Turn(turn, progress) => {
                    run.append(turn);
                    on_turn(progress)?;
                }
                Event::Problem(problem) => run.skip(problem),
                _ => {}
            }
        }
        loader
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        run.settle();
        Ok(run)
    }

    /// Adds the next turn. It is matched once, against the workspace as it is now, so it stays tied to
    /// its template when that is edited. That is what lets a plain log be replayed.
    pub fn append(&mut self, turn: Arc<Turn>) {
        let models = &self.options.models;
        let matched =
            self.matcher
                .turn(&turn, earlier(&turn, &self.recorded, &self.matched), models);
        self.recorded.turns.push(turn);
        self.matched.turns.push(matched.clone());
        if !self.options.sources.paths.is_empty() {
            let before = self.matched.predecessor(&matched);
            self.coverage.add(&matched, before.map(|it| &**it));
        }
        let traced = self.tracer.turn(
            &self.matched,
            &matched,
            earlier(&matched, &self.matched, &self.traced),
            models,
        );
        self.traced.turns.push(traced.clone());
        self.threads.add(&traced);
        self.check(&traced);
    }

    /// Where several files hold a text, later turns may show which one wrote it. If that changes an
    /// earlier turn's source, every turn is matched again. Returns whether that happened.
    pub fn settle(&mut self) -> bool {
        if !self.matcher.take_overturned() {
            return false;
        }
        let fresh = Run::with_matcher(self.options.clone(), std::mem::take(&mut self.matcher));
        let old = std::mem::replace(self, fresh);
        for turn in &old.recorded.turns {
            self.append(turn.clone());
        }
        self.traced.problems = old.traced.problems;
        true
    }

    /// `None` if there are no sources, or they hold nearly all.
    pub fn coverage(&self) -> Option<Coverage> {
        let is_known = !self.options.sources.paths.is_empty() && !self.traced.turns.is_empty();
        (is_known && self.coverage.is_news()).then_some(self.coverage)
    }

    /// Notes a line that could not be read.
    pub fn skip(&mut self, problem: Problem) {
        self.traced.problems.push(problem);
    }

    /// The turns so far, with the sources and the trust that were found for them.
    pub fn trace(&self) -> &Trace {
        &self.traced
    }

    pub fn threads(&self) -> &Threads {
        &self.threads
    }

    pub fn workspace(&self) -> Option<&Workspace> {
        self.options.workspace.as_ref()
    }

    /// The findings so far, the most important first.
    pub fn findings(&self) -> Vec<Finding> {
        self.checker
            .as_ref()
            .map(|checker| checker.findings(&self.traced))
            .unwrap_or_default()
    }

    /// Takes the workspace as it is now, and checks every turn against it again. If that is
    /// cancelled, the findings are incomplete.
    pub fn set_workspace(&mut self, workspace: Workspace, cancel: &Cancel) -> Result<()> {
        self.options.workspace = Some(workspace);
        self.match_against_workspace();
        self.checker = self.options.checks.as_ref().map(Checker::new);
        for turn in &self.traced.turns.clone() {
            cancel.check()?;
            self.check(turn);
        }
        Ok(())
    }

    /// Forgets the turns, but not the sources that it has read.
    pub fn emptied(mut self) -> Run {
        self.matcher.forget_turns();
        Run::with_matcher(self.options, self.matcher)
    }

    fn with_matcher(options: Options, matcher: Matcher) -> Run {
        Run {
            checker: options.checks.as_ref().map(Checker::new),
            options,
            recorded: Trace::default(),
            matched: Trace::default(),
            traced: Trace::default(),
            threads: Threads::default(),
            coverage: Coverage::of_files(matcher.files_read()),
            matcher,
            tracer: TrustTracer::default(),
        }
    }

    fn match_against_workspace(&mut self) {
        if let Some(workspace) = &self.options.workspace {
            let replaced = Writer::new(workspace, &self.options.sources.folders).replaced_texts();
            self.matcher.set_workspace(workspace, &replaced);
        }
    }

    fn check(&mut self, turn: &Arc<Turn>) {
        if let Some(checker) = &mut self.checker {
            let subject = Subject {
                trace: &self.traced,
                arrivals: self.tracer.arrivals(),
                workspace: self.options.workspace.as_ref(),
                assembly: None,
            };
            checker.observe(subject, turn);
        }
    }
}

/// Stops the loading once nobody listens.
fn forward<T>(sender: &mpsc::Sender<T>, message: T) -> ControlFlow<()> {
    match sender.send(message) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    }
}

/// The turn's predecessor before a step, and after it.
fn earlier<'a>(turn: &Turn, before: &'a Trace, after: &'a Trace) -> Option<Changed<'a>> {
    Some(Changed {
        from: before.predecessor(turn)?,
        to: after.predecessor(turn)?,
    })
}
