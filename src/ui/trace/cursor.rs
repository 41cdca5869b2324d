//! Which turn is shown, and which is to be shown as more arrive.

use std::fmt::Display;

use super::Feed;
use crate::model::{Turn, TurnId};
use crate::text::counted;
use crate::ui::shell::Shell;

#[derive(Default)]
pub(super) struct TurnCursor {
    /// The turn in the viewer.
    pub current: Option<TurnId>,
    /// The number of a turn to go to as soon as it has loaded. That turn may not exist.
    pub wanted: Option<usize>,
    /// The record that was shown when the file was replaced. A trimmed log has it at another number.
    wanted_record: Option<u64>,
    pub follows: bool,
    pub stays_in_thread: bool,
}

impl TurnCursor {
    /// The turn that should be on screen now.
    pub fn due(&mut self, feed: &Feed, shell: &mut Shell) -> TurnId {
        let mut due = self.current.unwrap_or(TurnId::FIRST);
        if let Some(record) = self.wanted_record
            && let Some(number) = self.wanted
        {
            let same = feed.trace().turns.iter().filter(|it| it.record == record);
            match same.min_by_key(|turn| turn.id.number().abs_diff(number)) {
                _ if !feed.is_settled() => return due,
                Some(turn) => self.wanted = Some(turn.id.number()),
                None => {}
            }
        }
        self.wanted_record = None;
        if let Some(number) = self.wanted {
            if let Ok(turn) = feed.trace().numbered(number) {
                due = turn.id;
                self.wanted = None;
            } else if !feed.is_loading() {
                self.wanted = None;
                if feed.restarts() == 0 {
                    warn_of_no_turn(number, feed, shell);
                }
            }
        }
        match feed.trace().turns.last() {
            Some(newest) if self.follows => newest.id,
            _ => due,
        }
    }

    /// The turn whose number was typed, if it is there. One that may still come is waited for.
    pub fn typed(&mut self, typed: &str, feed: &Feed, shell: &mut Shell) -> Option<TurnId> {
        match typed.parse().ok().and_then(TurnId::numbered) {
            Some(id) if feed.trace().get(id).is_some() => return Some(id),
            Some(id) if feed.is_loading() => self.wanted = Some(id.number()),
            _ => warn_of_no_turn(typed, feed, shell),
        }
        None
    }

    /// Waits for the same turn of the file that is read again.
    pub fn restart(&mut self, shown: &Turn) {
        if self.current.is_some() {
            self.wanted_record = Some(shown.record);
        }
        self.wanted = self.current.take().map(TurnId::number).or(self.wanted);
    }
}

fn warn_of_no_turn(asked: impl Display, feed: &Feed, shell: &mut Shell) {
    let turns = counted(feed.turn_count(), "turn");
    shell.warn(format!("there is no turn {asked}: the trace has {turns}"));
}
