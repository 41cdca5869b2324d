//! What the loader tells whoever waits for turns.

use std::sync::Arc;

use crate::model::{Problem, Trace, Turn};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Once,
    /// Once, and with no count of tokens, which on real text takes half of the time.
    Uncounted,
    /// Keep watching the files.
    Follow,
}

#[derive(Debug)]
pub enum Event {
    Turn(Arc<Turn>, Progress),
    Problem(Problem),
    /// Everything written so far is loaded. The problems are last lines that are not finished yet.
    CaughtUp(Vec<Problem>),
    /// A file was truncated or replaced, or added to a turn that was already sent. Every turn is about to be sent again.
    Restarted,
    /// Nothing has changed. Sent while following, so that the receiver can stop the loader.
    Idle,
}

impl Event {
    /// Adds its turn or its problem, if it has one.
    pub fn add_to(self, trace: &mut Trace) {
        match self {
            Event::Turn(turn, _) => trace.turns.push(turn),
            Event::Problem(problem) => trace.problems.push(problem),
            Event::CaughtUp(_) | Event::Restarted | Event::Idle => {}
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    pub bytes_read: u64,
    /// Unknown for pipes.
    pub bytes_total: Option<u64>,
}
