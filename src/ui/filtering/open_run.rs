//! Everything that a filter can ask about the open run, to take to another thread.

use std::sync::Arc;

use crate::Result;
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::filter::{Filter, Remarks};
use crate::model::{Trace, TurnId};
use crate::notes::{PlacedNote, Verdicts};
use crate::ui::notes::Review;
use crate::ui::screen::Screen;
use crate::ui::shell::Shell;
use crate::ui::trace::TraceScreen;

pub struct OpenRun {
    pub trace: Trace,
    pub findings: Arc<Vec<Finding>>,
    pub notes: Vec<PlacedNote>,
    pub verdicts: Arc<Verdicts>,
}

impl OpenRun {
    /// Gathers it from the features that hold its parts.
    pub fn fetch(shell: &mut Shell, then: impl FnOnce(OpenRun, &mut Shell) + Send + 'static) {
        shell.send(move |review: &mut Review, shell| {
            let notes: Vec<_> = review.notes().cloned().collect();
            let verdicts = review.verdicts().clone();
            shell.send(move |screen: &mut TraceScreen, shell| {
                then(OpenRun::with(screen, notes, verdicts), shell)
            });
        });
    }

    pub fn of(screen: &dyn Screen, review: &Review) -> OpenRun {
        OpenRun::with(
            screen,
            review.notes().cloned().collect(),
            review.verdicts().clone(),
        )
    }

    fn with(screen: &dyn Screen, notes: Vec<PlacedNote>, verdicts: Arc<Verdicts>) -> OpenRun {
        OpenRun {
            trace: screen.trace(),
            findings: screen.findings().clone(),
            notes,
            verdicts,
        }
    }

    pub fn remarks(&self) -> Remarks<'_> {
        Remarks {
            findings: &self.findings,
            notes: &self.notes,
            verdicts: &self.verdicts,
        }
    }

    pub fn select(&self, filter: &Filter, cancel: &Cancel) -> Result<Vec<TurnId>> {
        filter.select(&self.trace, self.remarks(), cancel)
    }
}
