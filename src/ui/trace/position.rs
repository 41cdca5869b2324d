//! Opening a trace where its reader stopped last time.

use super::{TraceScreen, View};
use crate::cancel::Cancel;
use crate::model::TurnId;
use crate::notes::{Anchor, Anchors, Bookmark, Spot};
use crate::ui::shell::{Lane, Shell};
use crate::ui::viewer::Jump;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Resume {
    /// The stored position is to be looked for once the trace has loaded.
    Due,
    /// It is being looked for, or was not found.
    Begun,
    /// The position was restored, or the user acted first.
    Over,
}

impl TraceScreen {
    /// After a key, the screen must not move by itself.
    pub fn give_up_resuming(&mut self) {
        self.resume = Resume::Over;
    }

    pub fn remember_position(&self, shell: &Shell) {
        // Do not overwrite a stored position that has not been restored yet.
        if self.current.is_none() || self.resume != Resume::Over {
            return;
        }
        if let Some(bookmark) = self.bookmark(shell) {
            let section = self.viewer.selected().map(|section| section.id.as_str());
            // A position is a convenience, so failing to keep it must not fail the program.
            let _ = bookmark.save(&Anchor::new(self.feed.trace(), self.viewer.turn(), section));
        }
    }

    pub(super) fn look_for_position(&mut self, shell: &mut Shell) {
        if self.resume != Resume::Due || !self.is_settled() {
            return;
        }
        self.resume = Resume::Begun;
        let Some(bookmark) = self.bookmark(shell) else {
            return;
        };
        let trace = self.feed.trace().clone();
        let work = move |_: &Cancel| {
            let anchor = bookmark.load()?;
            Anchors::of(&trace).resolve(&anchor)
        };
        shell.jobs.run(Lane::Position, work, TraceScreen::resume_at);
    }

    fn resume_at(&mut self, spot: Option<Spot>, shell: &mut Shell) {
        if let Some(spot) = spot
            && self.resume == Resume::Begun
        {
            if spot.turn > TurnId::FIRST {
                shell.tell(format!("resumed at turn {}, where you stopped", spot.turn));
            } else if self.view == View::Overview {
                return;
            }
            self.jump(Jump::to(spot.turn, spot.section));
        }
    }

    fn bookmark(&self, shell: &Shell) -> Option<Bookmark> {
        Some(Bookmark::of(self.files().next()?, &shell.setup.folders))
    }
}
