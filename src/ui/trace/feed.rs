//! The open run: its inputs, and the snapshots from the thread that loads, checks and follows them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::analysis::{Marks, Threads};
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::import::{Input, Progress};
use crate::model::{Problem, Trace, Turn};
use crate::run::{LiveRun, Options, Run, Snapshot};
use crate::ui::shell::{Setup, Shell};
use crate::workspace::Workspace;
use crate::{Error, Result};

#[derive(Default)]
pub struct Feed {
    inputs: Vec<Input>,
    run: Option<LiveRun>,
    workspace: Option<Workspace>,
    snapshot: Snapshot,
    /// How many changes to the workspace have not yet come back as a snapshot.
    owed: usize,
    /// The run's last error. Whether it leaves anything to show is known once loading has ended.
    error: Option<Error>,
    /// Keeps snapshots that are already on their way from reaching the next trace's feed.
    cancel: Cancel,
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Feed {
    pub fn open(inputs: Vec<Input>, workspace: Option<&Workspace>, shell: &Shell) -> Feed {
        let options = Options {
            checks: Some(shell.setup.checks.clone()),
            ..shell.setup.options(workspace)
        };
        let mut feed = Feed::default();
        feed.inputs = inputs.clone();
        feed.workspace = workspace.cloned();
        feed.snapshot.loading = Some(Progress {
            bytes_read: 0,
            bytes_total: inputs.iter().map(Input::size).sum(),
        });
        let post = shell.jobs.post();
        let cancel = feed.cancel.clone();
        feed.run = Some(LiveRun::open(inputs, options, move |published| {
            let cancel = cancel.clone();
            post.send(move |feed: &mut Feed, shell| {
                if !cancel.is_cancelled() {
                    feed.receive(published, shell);
                }
            });
        }));
        feed
    }

    fn receive(&mut self, published: Result<Snapshot>, shell: &mut Shell) {
        match published {
            Ok(snapshot) => {
                if let (None, Some(coverage)) = (self.snapshot.coverage, snapshot.coverage) {
                    shell.tell(coverage.to_string());
                }
                self.snapshot = snapshot;
                self.owed = self.owed.saturating_sub(1);
            }
            Err(error) => self.error = Some(error),
        }
    }

    pub fn set_workspace(&mut self, workspace: &Workspace) {
        let Some(run) = &self.run else { return };
        run.set_workspace(workspace.clone());
        self.workspace = Some(workspace.clone());
        if self.loading().is_none() {
            self.owed += 1;
        }
    }

    pub fn is_open(&self) -> bool {
        !self.inputs.is_empty()
    }

    /// The files among the inputs.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.inputs.iter().filter(|input| input.size().is_some());
        files.map(Input::name)
    }

    /// The first input's name, and how many more there are.
    pub fn name(&self) -> String {
        let Some(path) = self.inputs.first().map(Input::name) else {
            return String::new();
        };
        let first = path
            .file_name()
            .unwrap_or(path.as_os_str())
            .to_string_lossy();
        match self.inputs.len() - 1 {
            0 => first.into_owned(),
            others => format!("{first} +{others}"),
        }
    }

    /// Reads another trace as this one is read, so that both runs' sections get the same ids.
    pub fn reader_of(
        &self,
        path: PathBuf,
        setup: &Setup,
    ) -> impl FnOnce(&Cancel) -> Result<Trace> + use<> {
        let options = setup.options(self.workspace.as_ref());
        move |cancel: &Cancel| {
            let run = Run::load(&[Input::File(path)], options, |_| cancel.check())?;
            Ok(run.trace().clone())
        }
    }

    pub fn trace(&self) -> &Trace {
        &self.snapshot.trace
    }

    pub fn turn_count(&self) -> usize {
        self.trace().turns.len()
    }

    pub fn has_several_conversations(&self) -> bool {
        self.threads().list.len() > 1
    }

    pub fn threads(&self) -> &Threads {
        &self.snapshot.threads
    }

    pub fn marks(&self, turn: &Turn) -> Marks {
        self.snapshot.marks[turn.id.index()]
    }

    /// `None` until files have been loaded to their end. A pipe has findings as it goes.
    pub fn findings(&self) -> Option<&Arc<Vec<Finding>>> {
        self.snapshot.findings.as_ref()
    }

    /// Whether findings are still to come, or to be made again.
    pub fn is_checking(&self) -> bool {
        self.run.is_some() && (self.findings().is_none() || self.owed > 0)
    }

    /// `None` once everything written so far is loaded.
    pub fn loading(&self) -> Option<Progress> {
        self.snapshot.loading
    }

    pub fn is_loading(&self) -> bool {
        self.loading().is_some()
    }

    /// Whether the files have been loaded to their end. A pipe may never end, so it counts as loaded.
    pub fn is_settled(&self) -> bool {
        self.findings().is_some()
    }

    pub fn awaits_first_turn(&self) -> bool {
        self.is_loading() && self.turn_count() == 0
    }

    /// How often the files were replaced, which outdates whatever was made from the old turns.
    pub fn restarts(&self) -> usize {
        self.snapshot.restarts
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Problem> {
        self.snapshot
            .trace
            .problems
            .iter()
            .chain(&self.snapshot.unfinished)
    }

    /// An error that did not stop the turns from loading, such as sources that cannot be read.
    pub fn setback(&self) -> Option<String> {
        self.error.as_ref().map(ToString::to_string)
    }

    /// The error that ended the loading before its first turn.
    pub fn take_failure(&mut self) -> Option<Error> {
        if self.loading().is_none() && self.trace().turns.is_empty() {
            self.error.take()
        } else {
            None
        }
    }
}
