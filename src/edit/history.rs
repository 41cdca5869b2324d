//! Reading the history: the changes, and the texts that files had before them.

use jiff::Timestamp;

use super::journal::{Entry, Journal, Record};
use super::{Direction, Edits, Operation, disk};

/// One change in the history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub action: Operation,
    pub path: String,
    pub is_undone: bool,
    /// When it was last made or undone.
    pub time: Option<Timestamp>,
    /// Whether this window did that.
    pub is_own: bool,
}

/// What a file held before a change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EarlierText {
    pub path: String,
    pub bytes: Vec<u8>,
    /// When the change was made.
    pub replaced: Option<Timestamp>,
}

impl Edits {
    /// The entries that a step in this direction takes.
    pub(super) fn journal(&self, direction: Direction) -> Journal {
        let name = match direction {
            Direction::Undo => "undo",
            Direction::Redo => "redo",
        };
        Journal {
            folder: self.store.join(name),
        }
    }

    /// Every change, newest first. So those that are undone come first, and the last of them is
    /// the next to be redone.
    pub fn history(&self) -> Vec<Change> {
        let changes = |direction| -> Vec<Change> {
            let records = self.journal(direction).newest_first();
            let read = records.filter_map(|record| Some((record.entry().ok()?, record)));
            let mut entries: Vec<_> = read.collect();
            entries.dedup_by(|(a, _), (b, _)| a.batch.is_some() && a.batch == b.batch);
            let change = |(entry, record): &(Entry, Record)| self.change(direction, record, entry);
            entries.iter().map(change).collect()
        };
        let mut history = changes(Direction::Redo);
        history.reverse();
        history.extend(changes(Direction::Undo));
        history
    }

    /// The texts that the `wanted` paths had before each change, newest first, read as they are needed.
    pub fn earlier_texts(
        &self,
        wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = EarlierText> {
        let records = self.journal(Direction::Undo).newest_first();
        records.filter_map(move |record| {
            let entry = record.entry().ok()?;
            if !wanted(&entry.path) {
                return None;
            }
            let bytes = disk::bytes(&record.replaced()).ok()??;
            Some(EarlierText {
                replaced: record.time(&entry),
                path: entry.path,
                bytes,
            })
        })
    }

    pub(super) fn change(&self, direction: Direction, record: &Record, entry: &Entry) -> Change {
        let window = entry.stamp.as_ref().map(|stamp| stamp.window);
        let (action, path) = match &entry.batch {
            Some(batch) => (batch.action, &batch.path),
            None => (entry.action, &entry.path),
        };
        Change {
            action,
            path: path.clone(),
            is_undone: direction == Direction::Redo,
            time: record.time(entry),
            is_own: window == Some(self.window),
        }
    }
}

impl Change {
    pub const HEADINGS: [&str; 5] = ["WHEN", "ACTION", "STATE", "WINDOW", "FILE"];

    /// What a list of changes shows under [`Change::HEADINGS`].
    pub fn columns(&self) -> [String; 5] {
        let state = if self.is_undone { "undone" } else { "made" };
        let window = if self.is_own { "this" } else { "another" };
        [
            self.local_time(),
            self.action.to_string(),
            state.to_owned(),
            window.to_owned(),
            self.path.clone(),
        ]
    }

    /// Such as "2026-03-01 14:05", in the user's time zone.
    pub fn local_time(&self) -> String {
        let Some(time) = self.time else {
            return "an unknown time".to_owned();
        };
        let local = time.to_zoned_datetime(jiff::tz::TimeZone::system());
        local.strftime("%Y-%m-%d %H:%M").to_string()
    }
}
