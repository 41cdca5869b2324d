//! How much of a run's instructions has a known source.

use std::fmt;

use crate::model::{Area, Basis, Section, Turn};
use crate::text::counted;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Coverage {
    pub files_read: usize,
    /// In tokens of the system prompts, over all turns.
    matched: i64,
    all: i64,
}

impl Coverage {
    pub fn of_files(files_read: usize) -> Coverage {
        Coverage {
            files_read,
            ..Coverage::default()
        }
    }

    pub fn add(&mut self, turn: &Turn) {
        for leaf in turn
            .area(Area::System)
            .into_iter()
            .flat_map(Section::leaves)
        {
            self.all += leaf.sent_tokens();
            if leaf.source.basis != Basis::Inferred {
                self.matched += leaf.sent_tokens();
            }
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "read {} of the sources; ",
            counted(self.files_read, "file")
        )?;
        match (100 * self.matched).checked_div(self.all) {
            Some(share) => write!(f, "{share}% of the instructions were matched"),
            None => f.write_str("the trace has no system prompt to match"),
        }
    }
}
