//! File formats. A container finds the model calls in a file's records. One format a file.

mod request_log;

use super::call::Call;
use crate::model::Json;

pub struct Record {
    pub line: usize,
    pub json: Json,
}

/// Why a record gave no call.
pub enum Rejection {
    /// The record is skipped and reported.
    Record(String),
    /// The file cannot be read by this release.
    File(String),
}

impl From<String> for Rejection {
    fn from(message: String) -> Rejection {
        Rejection::Record(message)
    }
}

pub trait Container {
    /// Whether the record is in this format, judged by content alone.
    fn claims(&self, record: &Json) -> bool;

    /// Adds the calls that this record completes.
    fn read(&mut self, record: Record, calls: &mut Vec<Call>) -> Result<(), Rejection>;

    /// Adds the calls still held back. Runs whenever the input is drained; more may follow.
    fn flush(&mut self, _calls: &mut Vec<Call>) {}
}

/// Fresh readers for one file, the most specific format first.
pub fn all() -> Vec<Box<dyn Container>> {
    vec![Box::new(request_log::RequestLog)]
}
