//! The open trace, and where the reader is in it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Base;
use crate::checks::Finding;
use crate::import::{Input, Progress};
use crate::model::{Problem, Trace};
use crate::notes::{Notebook, PlacedNote};
use crate::ui::theme::Tone;

#[derive(Default)]
pub struct Run {
    pub inputs: Vec<Input>,
    /// As it was read.
    pub recorded: Trace,
    /// With the sources and trust that analysis has added so far.
    pub trace: Trace,
    /// Each turn's tokens and mark, for the timeline.
    pub sizes: Vec<i64>,
    pub marks: Vec<Option<Mark>>,
    /// The number of the turn on screen, or 0 before there is one.
    pub current: usize,
    /// The turn to go to as soon as it has loaded.
    pub wanted: Option<usize>,
    /// Whether to go to where the reader stopped last time.
    pub resume: bool,
    pub pinned: Option<Base>,
    pub in_thread: bool,
    pub following: bool,
    /// `None` once everything written so far is loaded.
    pub loading: Option<Progress>,
    /// Last lines that are still being written.
    pub unfinished: Vec<Problem>,
    /// Something has changed since the analysis was started.
    pub stale: bool,
    /// How many turns the analysis has covered.
    pub analysed: usize,
    /// How often the files were replaced, which outdates work on the old turns.
    pub restarts: usize,
    pub lease: Lease,
}

/// What analysis and the reviewer have to say about the trace.
#[derive(Default)]
pub struct Review {
    pub findings: Arc<Vec<Finding>>,
    pub notes: Vec<(Notebook, PlacedNote)>,
    /// What is wrong with the notes file.
    pub problems: Vec<String>,
}

/// Lets threads that work for one loading of a trace see that it is over.
#[derive(Default)]
pub struct Lease(Ticket);

#[derive(Default, Clone)]
pub struct Ticket(Arc<AtomicBool>);

impl Lease {
    pub fn ticket(&self) -> Ticket {
        self.0.clone()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

impl Ticket {
    pub fn has_expired(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Run {
    pub fn name(&self) -> String {
        let first = self
            .inputs
            .first()
            .map(|input| input.name().file_name().unwrap_or(input.name().as_os_str()));
        let first = first.unwrap_or_default().to_string_lossy();
        if self.inputs.len() > 1 {
            format!("{first} +{}", self.inputs.len() - 1)
        } else {
            first.into_owned()
        }
    }

    /// The files among the inputs.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.inputs
            .iter()
            .filter(|input| input.size().is_some())
            .map(Input::name)
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.recorded.problems.iter().chain(&self.unfinished)
    }
}

/// What the timeline shows under a turn. The greatest wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Compaction,
    Change,
    Note,
    Finding,
    Failure,
}

impl Mark {
    pub const ALL: [(Mark, &str); 5] = [
        (Mark::Change, "instructions, tools or the model changed"),
        (Mark::Compaction, "history was compacted or cut"),
        (Mark::Finding, "a finding starts here"),
        (Mark::Note, "the turn has a note"),
        (Mark::Failure, "the call failed"),
    ];

    pub fn look(self) -> (&'static str, Tone) {
        match self {
            Mark::Compaction => ("▼", Tone::Accent),
            Mark::Change => ("~", Tone::Changed),
            Mark::Note => ("*", Tone::Accent),
            Mark::Finding => ("!", Tone::Error),
            Mark::Failure => ("✗", Tone::Error),
        }
    }
}
