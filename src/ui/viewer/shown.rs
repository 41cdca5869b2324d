//! The turn in the viewer, and what is known around it.

use std::fmt;
use std::sync::Arc;

use crate::analysis::Ages;
use crate::checks::Finding;
use crate::model::Turn;
use crate::notes::PlacedNote;
use crate::results::Stored;

#[derive(Default)]
pub struct ShownTurn {
    pub turn: Arc<Turn>,
    pub baseline: Option<Baseline>,
    pub ages: Ages,
    pub findings: Vec<Finding>,
    pub notes: Vec<PlacedNote>,
    pub results: Vec<Stored>,
}

/// The turn that another is compared with. `Display` names it, as in "pinned turn 3".
#[derive(Clone)]
pub struct Baseline {
    pub turn: Arc<Turn>,
    pub kind: BaselineKind,
}

#[derive(Clone, PartialEq, Eq)]
pub enum BaselineKind {
    PreviousCall,
    Pinned,
    /// Pinned before the trace's file was replaced.
    PinnedInEarlierFile,
    /// Pinned in the trace with this file name.
    PinnedIn(String),
    /// What the workspace assembled before its files changed.
    BeforeLastChange,
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let id = self.turn.id;
        match &self.kind {
            BaselineKind::PreviousCall => write!(f, "turn {id}"),
            BaselineKind::Pinned => write!(f, "pinned turn {id}"),
            BaselineKind::PinnedInEarlierFile => write!(f, "turn {id} of the earlier file"),
            BaselineKind::PinnedIn(file) => write!(f, "turn {id} of {file}"),
            BaselineKind::BeforeLastChange => f.write_str("before the last change"),
        }
    }
}
