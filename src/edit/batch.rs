//! Changes to several files that are undone and redone as one.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::journal::{Entry, Record};
use super::{Direction, Edits, Operation};
use crate::{Error, Result};

/// Neighbouring entries with the same batch belong together. No file is in one batch twice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    id: u32,
    /// What the history calls it.
    pub action: Operation,
    pub path: String,
}

impl Edits {
    /// A copy whose changes are all one step in the history.
    pub fn in_batch(&self, action: Operation, path: &str) -> Result<Edits> {
        let batch = Batch {
            id: getrandom::u32().map_err(Error::system("draw a random number"))?,
            action,
            path: path.to_owned(),
        };
        Ok(Edits {
            batch: Some(batch),
            ..self.clone()
        })
    }

    /// The records of the next step in a direction: one, or a whole batch.
    pub(super) fn next_records(&self, direction: Direction) -> Result<Vec<(Record, Entry)>> {
        let mut records = self.journal(direction).newest_first();
        let first = records.next().ok_or(match direction {
            Direction::Undo => Error::NothingToUndo,
            Direction::Redo => Error::NothingToRedo,
        })?;
        let entry = first.entry()?;
        let batch = entry.batch.clone();
        let mut step = vec![(first, entry)];
        for record in records {
            match record.entry() {
                Ok(entry) if batch.is_some() && entry.batch == batch => step.push((record, entry)),
                _ => break,
            }
        }
        Ok(step)
    }

    /// Whether a deletion that can still be undone removed this file, or a folder above it.
    pub fn was_deleted(&self, path: &str) -> bool {
        let records = self.journal(Direction::Undo).newest_first();
        records
            .filter_map(|record| record.entry().ok())
            .any(|entry| {
                entry.batch.is_some_and(|batch| {
                    let is_within = entry.path == path || Path::new(path).starts_with(&batch.path);
                    batch.action == Operation::Deletion && is_within
                })
            })
    }

    /// Removes the empty folders among `path` and those above it, except the top-level one.
    pub fn remove_empty_folders(&self, path: &str) {
        for folder in Path::new(path).ancestors() {
            if folder.components().count() > 1 {
                // This fails, as it should, if the folder holds anything.
                let _ = std::fs::remove_dir(self.root.join(folder));
            }
        }
    }
}
