//! Our own trace format: a request log with a version and recorded sections.

use super::request_log::RequestLog;
use super::{Container, Record, Rejection};
use crate::import::call::Call;
use crate::import::dialects::mentions;
use crate::model::{FORMAT_VERSION, Json};

#[derive(Default)]
pub struct TraceFormat(RequestLog);

impl Container for TraceFormat {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (start.contains("\"promptscope\":") || (start.contains("\"sections\":") && mentions(start, &["request"])))
            .then_some("promptscope")
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("promptscope") || record.has("sections")
    }

    fn read(&mut self, record: Record, calls: &mut Vec<Call>) -> Result<(), Rejection> {
        let says_so = check_version(&record.json)?;
        let before = calls.len();
        self.0.read(record, calls)?;
        if says_so && calls.len() == before {
            return Err("a turn needs `sections`, or a `request` with messages".to_owned().into());
        }
        Ok(())
    }
}

/// Whether the record says that it is in our format.
fn check_version(record: &Json) -> Result<bool, Rejection> {
    let Some(version) = record.get("promptscope") else { return Ok(false) };
    match version.to_string().trim_matches('"').parse::<f64>() {
        Ok(number) if number > FORMAT_VERSION as f64 => Err(Rejection::File(format!(
            "trace format version {number} is newer than this promptscope, which reads version {FORMAT_VERSION}; upgrade it"
        ))),
        Ok(_) => Ok(true),
        Err(_) => Err(format!("`promptscope` must be the format's version, {FORMAT_VERSION}").into()),
    }
}
