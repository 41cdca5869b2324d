//! Our own trace format: a request log with a version and recorded sections.

use serde::Deserialize;

use super::request_log::RequestLog;
use super::{Container, Record, Rejection};
use crate::import::call::Call;
use crate::model::{FORMAT_VERSION, Injected, Json, Name, Source, Text, Trust};
use crate::provider::{self, mentions};

#[derive(Default)]
pub struct TraceFormat(RequestLog);

impl Container for TraceFormat {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (start.contains("\"promptscope\":")
            || (start.contains("\"sections\":") && mentions(start, &["request"])))
        .then_some("promptscope")
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("promptscope") || record.has("sections")
    }

    fn read(&mut self, record: Record, calls: &mut Vec<Call>) -> Result<(), Rejection> {
        let says_so = check_version(&record.json)?;
        let (before, line) = (calls.len(), record.json.clone());
        self.0.read(record, calls)?;
        if says_so {
            let call = calls
                .get_mut(before)
                .ok_or("a turn needs `sections`, or a `request` with messages".to_owned())?;
            restore(&line, call);
        }
        Ok(())
    }
}

/// What an extract keeps of the format that its turn came from.
fn restore(line: &Json, call: &mut Call) {
    #[derive(Deserialize)]
    struct Written {
        text: Text,
        label: Name,
        source: Name,
        trust: Trust,
    }
    call.rebuilt = line.field("rebuilt").unwrap_or_default();
    call.api = line
        .field::<String>("api")
        .and_then(|name| provider::named(&name));
    call.gaps = line.field("unrecorded").unwrap_or_default();
    call.usage = line.field("reported");
    let injected = line.field::<Vec<Written>>("injected").into_iter().flatten();
    call.injected = injected
        .map(
            |Written {
                 text,
                 label,
                 source,
                 trust,
             }| {
                (
                    text,
                    Injected {
                        label,
                        source: Source::from(&*source),
                        trust,
                    },
                )
            },
        )
        .collect();
}

/// Whether the record says that it is in our format.
fn check_version(record: &Json) -> Result<bool, Rejection> {
    let Some(version) = record.get("promptscope") else {
        return Ok(false);
    };
    match version.to_string().trim_matches('"').parse::<f64>() {
        Ok(number) if number > FORMAT_VERSION as f64 => Err(Rejection::File(format!(
            "trace format version {number} is newer than this promptscope, which reads version {FORMAT_VERSION}; upgrade it"
        ))),
        Ok(_) => Ok(true),
        Err(_) => {
            Err(format!("`promptscope` must be the format's version, {FORMAT_VERSION}").into())
        }
    }
}
