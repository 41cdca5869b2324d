//! Our own trace format: a request log with a version and recorded sections.

use serde::Deserialize;

use super::request_log::RequestLog;
use super::{Container, Fit, Outcome, Rejection};
use crate::import::call::{Call, Caller, Half, id_of};
use crate::model::{FORMAT_VERSION, Injected, Json, Name, Retrieval, SentTo, Text, Trust};
use crate::provider::{self, mentions, raw_field};

/// The fields that a request log has too. A field in neither of these lists is metadata.
const SHARED_FIELDS: [&str; 16] = [
    "request",
    "response",
    "sections",
    "thread",
    "time",
    "timestamp",
    "model",
    "bot",
    "budget",
    "error",
    "duration_ms",
    "url",
    "status_code",
    "trace_id",
    "span_id",
    "user_id",
];
const OWN_FIELDS: [&str; 16] = [
    "restored",
    "links",
    "pasted",
    "started_by",
    "rerun",
    "promptscope",
    "sent_to",
    "metadata",
    "rebuilt",
    "from_text",
    "api",
    "unrecorded",
    "reported",
    "injected",
    "matched",
    "withheld",
];

#[derive(Default)]
pub struct TraceFormat(RequestLog);

impl Container for TraceFormat {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (start.contains("\"promptscope\":")
            || (start.contains("\"sections\":") && mentions(start, &["request"])))
        .then_some("promptscope")
    }

    fn fit(&self) -> Fit {
        Fit::Line
    }

    fn claims(&self, record: &Json) -> bool {
        record.has("promptscope") || record.has("sections")
    }

    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome {
        if !check_version(&json)? {
            return self.0.read(line, json, calls);
        }
        let fields = json
            .fields()
            .iter()
            .filter(|(key, _)| !OWN_FIELDS.contains(&&**key));
        // The version may also stand among the fields of a bare request.
        let is_bare = !json.has("request") && provider::is_request(&json);
        let (shared, other) = fields
            .cloned()
            .partition(|(key, _)| is_bare || SHARED_FIELDS.contains(&&**key));
        let before = calls.len();
        self.0.read(line, Json::Object(shared), calls)?;
        let Some(call) = calls
            .get_mut(before)
            .filter(|call| call.request.is_some() || call.sections.is_some())
        else {
            calls.truncate(before);
            return Err("a turn needs `sections`, or a `request` with messages".into());
        };
        call.half = Half::Whole;
        // Here it is the conversation, even if it reads like a thread of the program.
        let thread = json.field("thread").as_ref().and_then(id_of);
        call.thread = thread.or(call.thread.take());
        restore(&json, call);
        let reader = &mut self.0.line_reader;
        let metadata = raw_field(&json, "metadata");
        if metadata.starts_with('{') {
            let metadata = reader.parser.parse(metadata.as_bytes())?;
            reader.keep(call, &metadata);
        }
        reader.keep(call, &Json::Object(other));
        Ok(())
    }
}

/// Restores what an exported turn keeps from its original format: its API, gaps, counts and
/// origins.
fn restore(line: &Json, call: &mut Call) {
    #[derive(Deserialize)]
    struct Written {
        text: Text,
        label: Name,
        source: Name,
        trust: Trust,
        retrieved: Option<serde_json::Value>,
    }
    #[derive(Deserialize)]
    struct Withheld {
        text: Text,
        sent: usize,
    }
    call.rebuilt |= line.field("rebuilt") == Some(true);
    call.is_restored = line.field("restored") == Some(true);
    call.exchange.from_text |= line.field("from_text") == Some(true);
    call.api = line
        .field::<String>("api")
        .and_then(|name| provider::named(&name));
    if let Some(SentTo { service, headers }) = line.field("sent_to") {
        let headers = headers.iter().map(|(name, value)| (&**name, &**value));
        let headers = provider::kept_headers(headers);
        call.exchange.sent_to = SentTo { service, headers };
    }
    call.caller = Caller::written(&line.field("started_by").unwrap_or_default());
    call.exchange.links = line.field("links");
    call.exchange.pasted = line.field("pasted").unwrap_or_default();
    call.exchange.rerun = line.field("rerun");
    call.gaps = line.field("unrecorded").unwrap_or_default();
    call.usage = line.field("reported");
    call.exchange.matched = line.field("matched").unwrap_or_default();
    for written in line.field::<Vec<Written>>("injected").unwrap_or_default() {
        let mut origin = Injected::new(&written.label, &written.source, written.trust);
        if let Some(retrieved) = written.retrieved {
            let score = retrieved["score"].clone();
            origin.retrieval = Some(Retrieval { score }.into());
        }
        call.injected.push((written.text, origin));
    }
    for block in line.field::<Vec<Withheld>>("withheld").unwrap_or_default() {
        call.withheld.push((block.text, block.sent));
    }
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
