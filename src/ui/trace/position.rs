//! Opening a trace where its reader stopped last time.

use super::{Feed, TraceScreen, View};
use crate::cancel::Cancel;
use crate::model::TurnId;
use crate::notes::{Anchor, Anchors, Bookmark, Spot};
use crate::ui::shell::{Lane, Shell};
use crate::ui::viewer::{Jump, Viewer};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Resume {
    /// The stored position is to be looked for once the trace has loaded.
    Due,
    /// It is being looked for, or was not found.
    Begun,
    /// The position was restored, or the user acted first. The screen must not move by itself.
    #[default]
    Over,
}

impl Resume {
    pub(super) fn keep_up(&mut self, feed: &Feed, shell: &mut Shell) {
        if *self != Resume::Due || !feed.is_settled() {
            return;
        }
        *self = Resume::Begun;
        if let Some(bookmark) = bookmark(feed, shell) {
            let trace = feed.trace().clone();
            let work = move |_: &Cancel| {
                let anchor = bookmark.load()?;
                Anchors::of(&trace).resolve(&anchor)
            };
            shell.jobs.run(Lane::Position, work, resume_at);
        }
    }

    /// Stores the viewer's position, unless the stored one has not been restored yet.
    pub(super) fn remember(self, feed: &Feed, viewer: &Viewer, shell: &Shell) {
        if self == Resume::Over
            && let Some(bookmark) = bookmark(feed, shell)
        {
            let section = viewer.selected().map(|section| section.id.as_str());
            // A position is a convenience, so failing to keep it must not fail the program.
            let _ = bookmark.save(&Anchor::new(feed.trace(), viewer.turn(), section));
        }
    }
}

fn resume_at(screen: &mut TraceScreen, spot: Option<Spot>, shell: &mut Shell) {
    if let Some(spot) = spot
        && screen.resume == Resume::Begun
    {
        if spot.turn > TurnId::FIRST {
            shell.tell(format!("resumed at turn {}, where you stopped", spot.turn));
        } else if screen.view == View::Overview {
            return;
        }
        screen.jump(Jump::to(spot.turn, spot.section));
    }
}

fn bookmark(feed: &Feed, shell: &Shell) -> Option<Bookmark> {
    Some(Bookmark::of(feed.files().next()?, &shell.setup.folders))
}
