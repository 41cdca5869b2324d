//! A run that a thread of its own keeps up with its files, for the interface to look at.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::{Options, Run, forward};
use crate::analysis::{Marks, Threads};
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::import::{self, Event, Input, Mode, Progress};
use crate::matching::Coverage;
use crate::model::{Problem, Sequence, Trace};
use crate::workspace::Workspace;
use crate::{Error, Result};

/// While turns pour in, a snapshot is made this often.
const SNAPSHOT_EVERY: Duration = Duration::from_millis(40);

/// A run at one moment. It shares nearly everything with the snapshots before it.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    /// The first snapshot may hold a preview: the first turn, not yet counted or matched. Later ones
    /// have another `Arc` in its place, and from then on turns are added, or get better sources.
    pub trace: Trace,
    /// One for each turn.
    pub marks: Sequence<Marks>,
    /// Empty while the trace is a preview.
    pub threads: Threads,
    /// `None` until files have been loaded to their end. A pipe may never end, so it has findings as it goes.
    pub findings: Option<Arc<Vec<Finding>>>,
    /// `None` once everything written so far is loaded.
    pub loading: Option<Progress>,
    /// Last lines that are still being written.
    pub unfinished: Vec<Problem>,
    /// How often the files were replaced. Each time, the trace starts again from no turns.
    pub restarts: usize,
    pub coverage: Option<Coverage>,
}

/// A handle on the thread. Dropping it stops the loading and the checks.
pub struct LiveRun {
    sender: Sender<Message>,
    cancel: Cancel,
}

enum Message {
    Loader(Event),
    LoaderEnded(Result<()>),
    Workspace(Workspace),
    Stop,
}

impl LiveRun {
    /// Loads the inputs and follows them. `publish` is called on another thread, with each snapshot
    /// and each error. After an error the run goes on as far as it can, and a snapshot follows.
    pub fn open(
        inputs: Vec<Input>,
        options: Options,
        mut publish: impl FnMut(Result<Snapshot>) + Send + 'static,
    ) -> LiveRun {
        let (sender, messages) = mpsc::channel();
        let live = LiveRun {
            sender,
            cancel: Cancel::default(),
        };
        live.start_loader(inputs.clone(), &options);
        let cancel = live.cancel.clone();
        std::thread::spawn(move || {
            let progress = Progress {
                bytes_read: 0,
                bytes_total: inputs.iter().map(Input::size).sum(),
            };
            let state = Snapshot {
                loading: Some(progress),
                ..Snapshot::default()
            };
            if let Some(turn) = inputs
                .first()
                .and_then(|first| import::preview(first, &options.maps))
            {
                let marks = Sequence::from_iter([Marks::default()]);
                publish(Ok(Snapshot {
                    trace: Trace::of_one(turn),
                    marks,
                    ..state.clone()
                }));
            }
            let run = Run::new(options.clone()).or_else(|error| {
                publish(Err(error));
                let mut options = options;
                options.sources.paths.clear();
                Run::new(options)
            });
            if let Ok(run) = run {
                Worker {
                    run,
                    state,
                    cancel,
                    publish: &mut publish,
                }
                .work(&messages);
            }
        });
        live
    }

    /// The findings are made again, and turns that arrive later are matched against this workspace.
    pub fn set_workspace(&self, workspace: Workspace) {
        // The thread only ends when this handle is dropped.
        let _ = self.sender.send(Message::Workspace(workspace));
    }

    fn start_loader(&self, inputs: Vec<Input>, options: &Options) {
        let sender = self.sender.clone();
        let (maps, models) = (options.maps.clone(), options.models.clone());
        std::thread::spawn(move || {
            let sink = |event| forward(&sender, Message::Loader(event));
            let ended = import::stream(&inputs, &maps, &models, Mode::Follow, sink);
            // Sending fails only if the run was closed.
            let _ = sender.send(Message::LoaderEnded(ended));
        });
    }
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        self.cancel.cancel();
        // This only wakes the thread, which may have ended already.
        let _ = self.sender.send(Message::Stop);
    }
}

struct Worker<'a> {
    run: Run,
    /// The next snapshot, as far as it is known.
    state: Snapshot,
    cancel: Cancel,
    publish: &'a mut dyn FnMut(Result<Snapshot>),
}

impl Worker<'_> {
    fn work(mut self, messages: &Receiver<Message>) {
        // When the next snapshot is due. `None` if nothing has changed since the last.
        let mut due: Option<Instant> = None;
        while !self.cancel.is_cancelled() {
            if due.take_if(|due| *due <= Instant::now()).is_some() {
                self.publish_snapshot();
            }
            let wait = due.map_or(Duration::MAX, |due| {
                due.saturating_duration_since(Instant::now())
            });
            let message = match messages.recv_timeout(wait) {
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                Ok(Message::Loader(Event::Idle)) | Err(RecvTimeoutError::Timeout) => continue,
                Ok(message) => message,
            };
            let is_one_of_many = matches!(
                message,
                Message::Loader(Event::Turn(..) | Event::Problem(_))
            );
            let is_first_turn =
                matches!(message, Message::Loader(Event::Turn(..))) && self.state.marks.is_empty();
            if is_one_of_many && !is_first_turn {
                due.get_or_insert_with(|| Instant::now() + SNAPSHOT_EVERY);
            } else {
                due = Some(Instant::now());
            }
            self = self.take(message);
        }
    }

    fn take(mut self, message: Message) -> Self {
        match message {
            Message::Loader(Event::Turn(turn, progress)) => {
                self.run.append(turn.clone());
                let trace = self.run.trace();
                self.state
                    .marks
                    .push(Marks::of(trace, &trace.turns[turn.id.index()]));
                self.state.loading = Some(progress);
            }
            Message::Loader(Event::Problem(problem)) => self.run.skip(problem),
            Message::Loader(Event::CaughtUp(unfinished)) => {
                if self.run.settle() {
                    let trace = self.run.trace();
                    self.state.marks = trace
                        .turns
                        .iter()
                        .map(|turn| Marks::of(trace, turn))
                        .collect();
                }
                self.state.coverage = self.run.coverage();
                self.state.unfinished = unfinished;
                self.state.loading = None;
            }
            Message::Loader(Event::Restarted) => {
                self.run = self.run.emptied();
                self.state = Snapshot {
                    restarts: self.state.restarts + 1,
                    // Only files restart. Without a size this would pass for a pipe, whose turns so
                    // far count as all.
                    loading: Some(Progress {
                        bytes_read: 0,
                        bytes_total: Some(0),
                    }),
                    ..Snapshot::default()
                };
            }
            Message::LoaderEnded(ended) => {
                self.state.loading = None;
                self.report(ended);
            }
            Message::Workspace(workspace) => {
                let checked = self.run.set_workspace(workspace, &self.cancel);
                self.report(checked);
            }
            Message::Loader(Event::Idle) | Message::Stop => {}
        }
        self
    }

    fn report(&mut self, outcome: Result<()>) {
        match outcome {
            Ok(()) | Err(Error::Cancelled) => {}
            Err(error) => (self.publish)(Err(error)),
        }
    }

    fn publish_snapshot(&mut self) {
        let is_loading_files = self
            .state
            .loading
            .is_some_and(|progress| progress.bytes_total.is_some());
        if !is_loading_files {
            self.state.findings = Some(Arc::new(self.run.findings()));
        }
        // A snapshot with no turn yet would take the preview away.
        if is_loading_files && self.state.marks.is_empty() {
            return;
        }
        (self.publish)(Ok(Snapshot {
            trace: self.run.trace().clone(),
            threads: self.run.threads().clone(),
            ..self.state.clone()
        }));
    }
}
