//! Slow work, off the drawing thread. A job ends by sending its result to a feature.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::Sender;

use crossterm::event::Event;

use super::{Feature, Intent, Shell, Update};
use crate::cancel::Cancel;

type Job = Box<dyn FnOnce(&Cancel) -> Update + Send>;

/// What the event loop sleeps until.
pub enum Wakeup {
    Input(Vec<Event>),
    Update(Update),
    /// A signal asked us to end, or the terminal is gone.
    Terminate,
}

/// A lane runs one job at a time, and keeps only the newest of those that wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Highlight,
    Drafts,
    Position,
    Notes,
    Checks,
    Rules,
    Search,
    List,
    Narrowing,
    Overview,
    Detail,
    Assembly,
    Draft,
    Preview,
    Expectation,
    Experiment,
    Rerun,
}

struct BusyLane {
    cancel: Cancel,
    waiting: Option<Job>,
}

pub struct Jobs {
    sender: Sender<Wakeup>,
    busy: HashMap<Lane, BusyLane>,
}

impl Jobs {
    pub(super) fn new(sender: Sender<Wakeup>) -> Jobs {
        Jobs {
            sender,
            busy: HashMap::new(),
        }
    }

    /// Cancels the lane's job, does `work` on another thread, and hands its result to the feature `F`.
    pub fn run<F: Feature, T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce(&Cancel) -> T + Send + 'static,
        apply: impl FnOnce(&mut F, T, &mut Shell) + Send + 'static,
    ) {
        self.cancel(lane);
        self.queue(lane, work, apply);
    }

    /// Like [`Jobs::run`], but a job that has begun is left to finish.
    pub fn queue<F: Feature, T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce(&Cancel) -> T + Send + 'static,
        apply: impl FnOnce(&mut F, T, &mut Shell) + Send + 'static,
    ) {
        let job: Job = Box::new(|cancel| {
            let result = work(cancel);
            Update::to(|feature, shell| apply(feature, result, shell))
        });
        match self.busy.get_mut(&lane) {
            Some(busy) => busy.waiting = Some(job),
            None => self.start(lane, job),
        }
    }

    /// Tells the lane's job to stop. Whether or not it does, its result is dropped.
    pub fn cancel(&mut self, lane: Lane) {
        if let Some(busy) = self.busy.get_mut(&lane) {
            busy.cancel.cancel();
            busy.waiting = None;
        }
    }

    fn start(&mut self, lane: Lane, job: Job) {
        let cancel = Cancel::default();
        self.busy.insert(
            lane,
            BusyLane {
                cancel: cancel.clone(),
                waiting: None,
            },
        );
        let post = self.post();
        std::thread::spawn(move || {
            // A panic is passed on to the main thread, which would otherwise wait for ever.
            let ended = catch_unwind(AssertUnwindSafe(|| job(&cancel)));
            post.send(move |(): &mut (), shell| {
                let update = ended.unwrap_or_else(|panic| resume_unwind(panic));
                shell.jobs.start_next(lane);
                if !cancel.is_cancelled() {
                    shell.ask(Intent::Update(update));
                }
            })
        });
    }

    fn start_next(&mut self, lane: Lane) {
        if let Some(job) = self.busy.remove(&lane).and_then(|busy| busy.waiting) {
            self.start(lane, job);
        }
    }

    pub fn is_busy(&self, lane: Lane) -> bool {
        self.busy.contains_key(&lane)
    }

    pub fn is_idle(&self) -> bool {
        self.busy.is_empty()
    }

    pub fn post(&self) -> Post {
        Post(self.sender.clone())
    }
}

/// Lets a long-lived thread reach a feature.
pub struct Post(Sender<Wakeup>);

impl Post {
    /// Does nothing once the interface has ended.
    pub fn send<F: Feature>(&self, change: impl FnOnce(&mut F, &mut Shell) + Send + 'static) {
        let _ = self.0.send(Wakeup::Update(Update::to(change)));
    }

    /// An empty update is enough to have the screen drawn again.
    pub fn redraw(&self) {
        self.send(|(): &mut (), _| {});
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_newer_job_tells_the_running_one_to_stop() {
        let (sender, wakeups) = mpsc::channel();
        let mut jobs = Jobs::new(sender);
        let until_cancelled = |cancel: &Cancel| {
            while !cancel.is_cancelled() {
                std::thread::yield_now();
            }
        };
        jobs.run(Lane::Search, until_cancelled, |(): &mut (), (), _| {});
        jobs.run(Lane::Search, |_| {}, |(): &mut (), (), _| {});
        assert!(matches!(wakeups.recv(), Ok(Wakeup::Update(_))));
        assert!(jobs.busy[&Lane::Search].waiting.is_some());
    }
}
