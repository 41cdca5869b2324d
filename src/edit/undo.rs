//! Undo and redo. A step is first looked at, and then taken exactly as it was seen.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use super::journal::{Entry, Record, hash};
use super::{Caution, Change, Edits, Operation, disk};
use crate::text::read_text;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

impl Direction {
    /// "undid" or "redid".
    pub fn past_tense(self) -> &'static str {
        match self {
            Direction::Undo => "undid",
            Direction::Redo => "redid",
        }
    }

    fn opposite(self) -> Direction {
        match self {
            Direction::Undo => Direction::Redo,
            Direction::Redo => Direction::Undo,
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Direction::Undo => "undo",
            Direction::Redo => "redo",
        })
    }
}

/// What an undo or a redo would do. `Display` gives "undo the save of a.md, from 2026-03-01 14:05".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub direction: Direction,
    pub change: Change,
    /// The file's text now, and after the step. `None` where there is no file.
    pub before: Option<String>,
    pub after: Option<String>,
    /// If there is one, show the step and ask before [`Edits::take`].
    pub caution: Option<Caution>,
    record: Record,
    entry: Entry,
    /// The file is as the step would leave it, so the step only removes its record.
    is_done: bool,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Change { action, path, .. } = &self.change;
        let since = if self.change.is_undone {
            "undone at"
        } else {
            "from"
        };
        write!(
            f,
            "{} the {action} of {path}, {since} {}",
            self.direction,
            self.change.local_time()
        )
    }
}

/// What a step took back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undone {
    pub action: Operation,
    pub path: String,
    /// A copy of the text that the step replaced.
    pub kept: Option<PathBuf>,
}

impl Edits {
    /// The next step in a direction. Fails if there is none, or if its file has changed since.
    pub fn preview(&self, direction: Direction) -> Result<Step> {
        let mut steps = self.steps(direction)?;
        let mut step = steps.swap_remove(0);
        step.caution = step
            .caution
            .or(steps.iter().find_map(|other| other.caution));
        if step.entry.batch.is_some() {
            // The text of one of its files would mislead.
            step.before = None;
            step.after = None;
        }
        Ok(step)
    }

    /// One for each file that the next step changes.
    fn steps(&self, direction: Direction) -> Result<Vec<Step>> {
        let records = self.next_records(direction)?.into_iter();
        records
            .map(|(record, entry)| self.step(direction, record, entry))
            .collect()
    }

    fn step(&self, direction: Direction, record: Record, entry: Entry) -> Result<Step> {
        let place = self.place_of(&entry.path)?;
        let bytes = disk::bytes(&place)?;
        let now = bytes.as_deref().map(hash);
        let is_link_back = entry.link.is_some() && place.is_symlink();
        let is_done = now != entry.after || is_link_back;
        if is_done && now != entry.before {
            return Err(changed_since(direction, &entry, &record));
        }
        let caution = if is_done {
            None
        } else if record.has_gap_after() {
            Some(Caution::NotLast)
        } else {
            self.caution(&entry.path, entry.stamp.as_ref())
        };
        Ok(Step {
            direction,
            change: self.change(direction, &record, &entry),
            before: bytes.as_deref().map(shown),
            after: replaced_bytes(&entry, &record)?.as_deref().map(shown),
            caution,
            record,
            entry,
            is_done,
        })
    }

    /// Takes a step that was previewed, unless the history or the file has moved on meanwhile.
    pub fn take(&self, step: &Step) -> Result<Undone> {
        let _lock = self.lock()?;
        if self.preview(step.direction)? != *step {
            return Err(Error::NotApplicable(format!(
                "something changed while that was shown, so nothing was done; {} again to see it",
                step.direction
            )));
        }
        let mut kept = None;
        for part in self.steps(step.direction)? {
            if !part.is_done {
                kept = self.reverse(&part)?;
            }
            if part.entry.batch.is_some() {
                self.remove_empty_folders(&part.entry.path);
            }
            part.record.remove()?;
        }
        Ok(Undone {
            action: step.change.action,
            path: step.change.path.clone(),
            kept,
        })
    }

    /// Takes back this window's last change. Any step with a [`Caution`] is refused.
    pub fn undo(&self) -> Result<Undone> {
        let step = self.preview(Direction::Undo)?;
        match step.caution {
            None => self.take(&step),
            Some(caution) => Err(Error::NotApplicable(format!(
                "this would {step}, but {caution}; `promptscope undo` shows it and asks"
            ))),
        }
    }

    /// Forgets the last change without taking it back, so that the one before can be reached.
    pub fn skip(&self) -> Result<Undone> {
        let _lock = self.lock()?;
        let records = self.next_records(Direction::Undo)?;
        let Change { action, path, .. } =
            self.change(Direction::Undo, &records[0].0, &records[0].1);
        let mut kept = None;
        for (record, _) in records {
            kept = self.keep_copy(disk::bytes(&record.replaced())?.as_deref())?;
            record.remove()?;
        }
        Ok(Undone { action, path, kept })
    }

    /// Changes the file, and records that for the opposite direction. Returns a copy of what it held.
    fn reverse(&self, step: &Step) -> Result<Option<PathBuf>> {
        let entry = &step.entry;
        let place = self.place_of(&entry.path)?;
        let bytes = disk::bytes(&place)?;
        let mut opposite = Entry {
            before: entry.after.clone(),
            after: entry.before.clone(),
            link: None,
            mode: None,
            stamp: Some(self.stamp(&entry.path)),
            ..entry.clone()
        };
        if opposite.after.is_none() {
            opposite.mode = disk::mode(&place);
        }
        // A reset removes a link itself. Every other change goes through it.
        let is_reset = entry.action == Operation::Reset && step.direction == Direction::Redo;
        if is_reset {
            opposite.link = place.read_link().ok();
        }
        if opposite.link.is_none() {
            disk::require_writable(&place, &entry.path)?;
        }
        let kept = self.keep_copy(bytes.as_deref())?;
        let journal = self.journal(step.direction.opposite());
        let record = journal.push(&opposite, bytes.as_deref())?;
        record.keep_if_ok(if is_reset {
            disk::remove(&place)
        } else {
            self.restore(step, &place)
        })?;
        Ok(kept)
    }

    /// Makes the file what it was before the step's entry.
    fn restore(&self, step: &Step, place: &Path) -> Result<()> {
        let entry = &step.entry;
        if let Some(link) = &entry.link {
            return disk::make_link(link, place);
        }
        let file = disk::resolve(&self.root, Path::new(&entry.path))?;
        let Some(bytes) = replaced_bytes(entry, &step.record)? else {
            disk::remove(&file)?;
            if entry.action == Operation::Create
                && let Some(folder) = file.parent()
                && *folder != *self.root
            {
                // The folder that was made for the file goes with it. This fails if it holds more.
                let _ = fs::remove_dir(folder);
            }
            return Ok(());
        };
        disk::write(&file, &bytes)?;
        match entry.mode {
            Some(mode) => disk::set_mode(&file, mode),
            None => Ok(()),
        }
    }

    /// Stores bytes where the next change does not remove them, and says where that is.
    fn keep_copy(&self, bytes: Option<&[u8]>) -> Result<Option<PathBuf>> {
        let Some(bytes) = bytes else {
            return Ok(None);
        };
        let copy = self.store.join("undone").join(hash(bytes));
        disk::write(&copy, bytes)?;
        Ok(Some(copy))
    }
}

fn replaced_bytes(entry: &Entry, record: &Record) -> Result<Option<Vec<u8>>> {
    if entry.before.is_none() {
        return Ok(None);
    }
    let path = record.replaced();
    fs::read(&path).map(Some).map_err(Error::io("read", &path))
}

/// A file's bytes as a preview shows them.
fn shown(bytes: &[u8]) -> String {
    match read_text(bytes, Path::new("")) {
        Ok(text) => text.replace("\r\n", "\n"),
        Err(_) => "(not text that can be shown)\n".to_owned(),
    }
}

fn changed_since(direction: Direction, entry: &Entry, record: &Record) -> Error {
    let action = entry.action;
    let (mut message, stored) = match direction {
        Direction::Undo => (
            format!(
                "has changed since that {action}, so it is left as it is \
                 (`promptscope undo --skip` goes past it)"
            ),
            "the text from before",
        ),
        Direction::Redo => (
            format!("has changed since that {action} was undone, so it is left as it is"),
            "the text that was undone",
        ),
    };
    if entry.before.is_some() {
        message += &format!("; {stored} is in {}", record.replaced().display());
    }
    Error::invalid(Path::new(&entry.path), None, message)
}
