//! The overview as the list of a review: its sample, its cursor, and its verdicts.

use std::sync::Arc;

use super::conversations::{self, ConversationRows, Listing};
use super::{CONVERSATIONS, FINDINGS, Overview};
use crate::Error;
use crate::model::TurnId;
use crate::notes::{Tally, Verdicts};
use crate::ui::findings;
use crate::ui::overlays::LinePrompt;
use crate::ui::shell::Shell;
use crate::ui::viewer::Jump;

const USUAL_SAMPLE: usize = 30;

impl Overview {
    pub fn verdicts(&self) -> &Verdicts {
        &self.verdicts
    }

    /// Of the listed conversations. `None` until they are listed.
    pub fn tally(&self) -> Option<&Tally> {
        self.listing.as_ref().map(|(_, tally)| tally)
    }

    pub fn set_verdicts(&mut self, verdicts: &Arc<Verdicts>, shell: &mut Shell) {
        self.verdicts = verdicts.clone();
        if let Some((listing, _)) = self.listing.take() {
            self.list(listing, shell);
        }
    }

    /// The cursor stays on its conversation, so that a key never lands on one that has just moved
    /// under it.
    pub(super) fn list(&mut self, listing: Arc<Listing>, shell: &mut Shell) {
        let first = self.conversation_under_cursor();
        let tally = self.verdicts.tally(listing.rows().map(|thread| &thread.id));
        let table = conversations::table(listing.clone(), self.verdicts.clone(), &tally);
        let list = &mut self.lists[CONVERSATIONS];
        list.fill(table, shell);
        if list.has_moved() {
            list.select(first.and_then(|first| listing.index_of(first)).unwrap_or(0));
        }
        self.listing = Some((listing, tally));
    }

    pub fn ask_for_sample(&self, shell: &mut Shell) {
        let accept = |overview: &mut Overview, typed: &str, shell: &mut Shell| {
            let size = typed.parse::<usize>().ok().filter(|size| *size > 0);
            if size.is_none() && !typed.is_empty() {
                return Err(Error::Usage("type a number, such as 30".to_owned()));
            }
            overview.sample = size;
            overview.start_over(shell);
            overview.focus_on_conversations();
            Ok(())
        };
        let title = "How many conversations, drawn at random? None shows all";
        let size = self.sample.unwrap_or(USUAL_SAMPLE).to_string();
        shell.open(LinePrompt::new(title, &size, accept).allowing_nothing());
    }

    pub fn focus_on_conversations(&mut self) {
        self.focus = CONVERSATIONS;
    }

    /// The first turn of the conversation under the cursor, unless the findings have the keys.
    pub fn conversation(&self) -> Option<TurnId> {
        self.conversation_under_cursor()
            .filter(|_| self.focus == CONVERSATIONS)
    }

    /// Where the row under the cursor points, in either list.
    pub fn place(&self) -> Option<Jump> {
        match self.focus {
            FINDINGS => findings::selected_place(&self.lists[FINDINGS]),
            _ => Some(Jump::to(self.conversation()?, None)),
        }
    }

    fn conversation_under_cursor(&self) -> Option<TurnId> {
        let (rows, index) = self.lists[CONVERSATIONS].selection::<ConversationRows>()?;
        Some(rows.listing.row(index).turns[0])
    }

    /// Puts the cursor on the conversation that starts with `first`, if it is listed.
    pub fn select(&mut self, first: TurnId) {
        if let Some(index) = self.listing.as_ref().and_then(|(it, _)| it.index_of(first)) {
            self.lists[CONVERSATIONS].select(index);
            self.focus_on_conversations();
        }
    }

    /// The next conversation after that of `first`, going round, that nobody has reviewed. Failing
    /// that, it is one that only others have, for a second opinion.
    pub fn next_unreviewed(&self, first: TurnId, author: &str) -> Option<TurnId> {
        let (listing, _) = self.listing.as_ref()?;
        let next = listing.index_of(first).map_or(0, |index| index + 1);
        let mut rows = listing.rows().skip(next).chain(listing.rows().take(next));
        let verdicts = &self.verdicts;
        let unreviewed = rows.clone().find(|it| !verdicts.is_reviewed(&it.id));
        let found = unreviewed.or_else(|| {
            rows.find(|it| verdicts.marks_on(&it.id).all(|mark| mark.author != author))
        });
        Some(found?.turns[0])
    }
}
