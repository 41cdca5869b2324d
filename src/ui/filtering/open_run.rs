//! Everything that a filter can ask about the open run, to take to another thread.

use std::sync::Arc;

use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::filter::{Filter, Remarks};
use crate::model::{Trace, TurnId};
use crate::notes::PlacedNote;
use crate::ui::notes::Review;
use crate::ui::screen::Screen;
use crate::ui::shell::Shell;
use crate::ui::trace::TraceScreen;

pub struct OpenRun {
    pub trace: Trace,
    pub findings: Arc<Vec<Finding>>,
    pub notes: Vec<PlacedNote>,
}

impl OpenRun {
    /// Gathers it from the features that hold its parts.
    pub fn fetch(shell: &mut Shell, then: impl FnOnce(OpenRun, &mut Shell) + Send + 'static) {
        shell.send(move |review: &mut Review, shell| {
            let notes: Vec<_> = review.notes().cloned().collect();
            shell.send(move |screen: &mut TraceScreen, shell| {
                then(OpenRun::of(screen, notes), shell)
            });
        });
    }

    pub fn of(screen: &dyn Screen, notes: Vec<PlacedNote>) -> OpenRun {
        OpenRun {
            trace: screen.trace(),
            findings: screen.findings().clone(),
            notes,
        }
    }

    pub fn remarks(&self) -> Remarks<'_> {
        Remarks {
            findings: &self.findings,
            notes: &self.notes,
        }
    }

    /// The turns that match. Empty if cancelled, since the result is then dropped anyway.
    pub fn select(&self, filter: &Filter, cancel: &Cancel) -> Vec<TurnId> {
        let selected = filter.select_until(&self.trace, self.remarks(), cancel);
        selected.unwrap_or_default()
    }
}
