//! Going through the overview's conversations, there or as transcripts.

use super::{TraceScreen, View};
use crate::model::TurnId;
use crate::ui::action::Action;
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::HeaderPart;

impl TraceScreen {
    /// Whether the keys that give verdicts apply.
    pub fn is_reviewing(&self) -> bool {
        self.view == View::Overview || (self.view == View::Transcript && self.reads_to_review)
    }

    pub fn is_on_conversation_row(&self) -> bool {
        self.view == View::Overview && self.overview.conversation().is_some()
    }

    /// Makes the overview's row under the cursor the current turn, if the action is about that turn.
    pub fn aim_from_overview(&mut self, action: Action) {
        use Action::*;
        let keeps_overview = match action {
            Note | Export | Transcript | Pin => true,
            Edit | EditOutside | Reset | Info | SaveScenario | Ask | Blame | Copy | OpenTab(_) => {
                false
            }
            _ => return,
        };
        if self.view != View::Overview {
            return;
        }
        if let Some(place) = self.overview.place() {
            self.jump(place);
        }
        self.view = if keeps_overview {
            View::Overview
        } else {
            View::Sections
        };
    }

    /// The first turn of the conversation that a verdict would be on.
    pub fn conversation_to_mark(&mut self, shell: &mut Shell) -> Option<TurnId> {
        if self.view != View::Overview && self.cursor.wanted.is_some() {
            shell.tell("nothing is marked yet, since the file is still being read");
            return None;
        }
        if self.view != View::Overview {
            return Some(self.feed.threads().get(&self.viewer.turn().thread)?.turns[0]);
        }
        let first = self.overview.conversation();
        if first.is_none() {
            self.overview.focus_on_conversations();
            shell.tell("nothing is marked yet: choose a conversation, and press the key again");
        }
        first
    }

    /// Goes on from the conversation that starts with `first` to the next one that is unreviewed.
    pub fn review_next(&mut self, first: TurnId, author: &str, shell: &mut Shell) {
        match self.overview.next_unreviewed(first, author) {
            Some(next) => self.review(next),
            None if self.overview.tally().is_none() => {}
            None => shell.tell(
                "all of these are reviewed; * shows what sets the failed ones apart, and O exports",
            ),
        }
    }

    /// Goes to the conversation that starts with `first`.
    pub fn review(&mut self, first: TurnId) {
        self.overview.select(first);
        if self.view == View::Transcript {
            self.read_from(first);
        }
    }

    /// How far the review of the overview's conversations has come, for the header.
    pub fn progress(&self) -> Option<HeaderPart> {
        let tally = self.overview.tally().filter(|tally| tally.reviewed > 0)?;
        let rank = if self.is_reviewing() { 8 } else { 1 };
        let (reviewed, all, failed) = (tally.reviewed, tally.conversations, tally.failed);
        let text = format!("{reviewed}/{all} reviewed, {failed} fail");
        Some(HeaderPart::new(rank, Tone::Accent, text))
    }
}
