//! What a turn is compared with, and how old its sections are.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::Ages;
use crate::model::{ThreadId, Trace, Turn};
use crate::ui::viewer::{Baseline, BaselineKind, Viewer};

/// A shorter conversation's ages are cheap to recompute, so they are not cached.
const FEWEST_CALLS_WORTH_KEEPING: usize = 32;

#[derive(Default)]
pub(super) struct Baselines {
    /// Without one, each turn is compared with its previous call.
    pub pinned: Option<Baseline>,
    /// The ages of the long conversations that were shown before this one.
    ages_elsewhere: FxHashMap<ThreadId, Ages>,
}

impl Baselines {
    /// Puts the turn in the viewer, with its baseline and its ages.
    pub fn show(&mut self, trace: &Trace, turn: &Arc<Turn>, viewer: &mut Viewer) {
        let previous = trace.predecessor(turn).map(|turn| Baseline {
            turn: turn.clone(),
            kind: BaselineKind::PreviousCall,
        });
        let mut ages = viewer.take_ages();
        let left = &viewer.turn().thread;
        if *left != turn.thread {
            if ages.calls_compared() >= FEWEST_CALLS_WORTH_KEEPING {
                self.ages_elsewhere.insert(left.clone(), ages);
            }
            ages = self.ages_elsewhere.remove(&turn.thread).unwrap_or_default();
        }
        ages.move_to(trace, turn);
        viewer.show(turn.clone(), self.pinned.clone().or(previous), ages);
    }

    pub fn restart(&mut self) {
        self.ages_elsewhere.clear();
        if let Some(pinned) = &mut self.pinned
            && pinned.kind == BaselineKind::Pinned
        {
            pinned.kind = BaselineKind::PinnedInEarlierFile;
        }
    }
}
