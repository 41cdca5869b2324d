//! OpenTelemetry as JSON: OTLP spans and log events, Tempo's and Jaeger's exports, and the flat
//! spans that an SDK prints.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::spans::{Attributes, Labels, Span, Spans};
use super::{Container, Outcome};
use crate::import::call::Call;
use crate::model::{Json, Name, Time, json_fault, parse_json};
use crate::provider::{count, has_any, items, mentions, raw_field};

/// The keys under which an export starts.
const EXPORTS: [&str; 7] = [
    "resourceSpans",
    "resourceLogs",
    "batches",
    "data",
    "spans",
    "trace",
    "result",
];
const SPAN_IDS: [&str; 4] = ["spanId", "span_id", "spanID", "id"];
const EVENT_NAMES: [&str; 2] = ["eventName", "event_name"];
const STARTS: [&str; 6] = [
    "startTimeUnixNano",
    "start_time",
    "startTime",
    "timeUnixNano",
    "observedTimeUnixNano",
    "timestamp",
];
const ENDS: [&str; 3] = ["endTimeUnixNano", "end_time", "endTime"];
const DROPPED: [&str; 5] = [
    "droppedAttributesCount",
    "dropped_attributes_count",
    "dropped_attributes",
    "droppedEventsCount",
    "dropped_events_count",
];
/// The event that holds a whole call in its attributes.
const DETAILS: &str = "gen_ai.client.inference.operation.details";

#[derive(Default)]
pub struct OpenTelemetry(Spans);

/// One of the levels that lead down to spans and log records. These are parsed one at a time, since
/// a whole export would take many times its size.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Level<'a> {
    #[serde(
        borrow,
        alias = "resourceSpans",
        alias = "scopeSpans",
        alias = "instrumentationLibrarySpans"
    )]
    #[serde(alias = "batches", alias = "data")]
    span_groups: Vec<Level<'a>>,
    #[serde(alias = "resourceLogs", alias = "scopeLogs")]
    log_groups: Vec<Level<'a>>,
    #[serde(alias = "result")]
    trace: Option<Box<Level<'a>>>,
    spans: Vec<&'a RawValue>,
    #[serde(rename = "logRecords")]
    log_records: Vec<&'a RawValue>,
    resource: Value,
}

impl Container for OpenTelemetry {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let is_about_models = ["\"gen_ai.", "\"openinference.", "\"ai.operationId"]
            .iter()
            .any(|key| start.contains(key));
        (is_about_models || mentions(start, &["resourceSpans", "scopeSpans"]))
            .then_some("OpenTelemetry")
    }

    fn claims(&self, record: &Json) -> bool {
        let leads_to_spans = |key: &&str| {
            let list = raw_field(record, key);
            mentions(list, &SPAN_IDS[..3]) || mentions(list, &["logRecords"])
        };
        let is_span = record.has("attributes")
            && (record.has("context")
                || has_any(record, &SPAN_IDS)
                || has_any(record, &EVENT_NAMES));
        !record.has("request")
            && !record.has("messages")
            && (is_span || EXPORTS.iter().any(leads_to_spans))
    }

    fn read(&mut self, line: usize, json: Json, _: &mut Vec<Call>) -> Outcome {
        if json.has("attributes") {
            let flat: Value = json.parse()?;
            self.add(&flat, labels_of(&flat["resource"]), line);
            return Ok(());
        }
        let text = json.to_string();
        let export = serde_json::from_str(&text).map_err(|error| json_fault(&error))?;
        Ok(self.descend(&export, None, line)?)
    }

    fn flush(&mut self, calls: &mut Vec<Call>) -> Outcome {
        self.0.flush(calls)
    }
}

impl OpenTelemetry {
    /// Adds all below `level`. A span that cannot be read is reported, and does not stop the rest.
    fn descend(
        &mut self,
        level: &Level,
        resource: Option<Arc<Labels>>,
        line: usize,
    ) -> Result<(), String> {
        let resource = labels_of(&level.resource).or(resource);
        let mut outcome = Ok(());
        for record in level.spans.iter().chain(&level.log_records) {
            match parse_json(record.get()) {
                Ok(record) => self.add(&record, resource.clone(), line),
                Err(fault) => outcome = Err(fault),
            }
        }
        let groups = level.span_groups.iter().chain(&level.log_groups);
        for below in groups.chain(level.trace.as_deref()) {
            outcome = outcome.and(self.descend(below, resource.clone(), line));
        }
        outcome
    }

    /// A span or a log record.
    fn add(&mut self, record: &Value, resource: Option<Arc<Labels>>, line: usize) {
        let mut span = Span {
            line,
            outer: resource,
            ..span(record)
        };
        let event = EVENT_NAMES.iter().find_map(|key| record[key].as_str());
        let event = event.or(span.attributes.text(&["event.name"]));
        match event.unwrap_or_default().to_owned() {
            name if holds_message(&name) => {
                span.events.push((name, any_value(&record["body"])));
                self.0.add_event(span);
            }
            name if name == DETAILS => {
                let body = Attributes::of_object(any_value(&record["body"]));
                span.attributes.0.extend(body.0);
                self.0.add_event(span);
            }
            _ => self.0.add(span),
        }
    }
}

fn span(record: &Value) -> Span {
    let id = |keys: &[&str]| {
        let holders = [record, &record["context"], &record["spanContext"]];
        let found = holders
            .iter()
            .find_map(|holder| keys.iter().find_map(|key| holder[key].as_str()));
        // The console exporter writes zeros for an event outside any span.
        let is_set = |id: &&str| !id.trim_start_matches(['0', 'x']).is_empty() || id.len() < 16;
        Name::from(found.filter(is_set).unwrap_or_default())
    };
    let time = |keys: &[&str]| keys.iter().find_map(|key| timestamp(&record[key]));
    let written = record.get("tags").unwrap_or(&record["attributes"]);
    let mut span = Span {
        trace: id(&["traceId", "trace_id", "traceID"]),
        id: id(&SPAN_IDS),
        parent: id(&["parentSpanId", "parent_span_id", "parent_id", "parentId"]),
        name: id(&["name", "operationName"]),
        start: time(&STARTS),
        end: time(&ENDS),
        error: error(&record["status"]),
        attributes: Attributes(attributes(written)),
        has_dropped_some: DROPPED.iter().any(|key| count(&record[key]) > Some(0)),
        ..Span::default()
    };
    span.has_dropped_some |= span
        .attributes
        .get(&["otel.dropped_attributes_count"])
        .is_some();
    let in_jaeger = record["references"][0]["spanID"].as_str();
    if let Some(parent) = in_jaeger.or(record["parentSpanContext"]["spanId"].as_str()) {
        span.parent = parent.into();
    }
    if let (Some(start), Some(microseconds)) = (span.start, record["duration"].as_i64()) {
        span.end = start
            .checked_add(SignedDuration::from_micros(microseconds))
            .ok();
    }
    for event in items(&record["events"]) {
        add_own_event(&mut span, event);
    }
    span
}

/// Earlier conventions put the content into the span's own events.
fn add_own_event(span: &mut Span, event: &Value) {
    let name = event["name"].as_str().unwrap_or_default();
    let fields = Attributes(attributes(&event["attributes"]));
    if holds_message(name) {
        let body = fields.json(&["gen_ai.event.content"]);
        span.events
            .push((name.to_owned(), body.unwrap_or(fields.0.into())));
    } else if name.starts_with("gen_ai.") {
        span.attributes.0.extend(fields.0);
    } else if name == "db.query.result" {
        // OpenLLMetry reports each document that a vector store found as an event.
        let number = span.attributes.0.len();
        for (key, value) in fields.0 {
            let field = key.trim_start_matches("db.query.result.");
            span.attributes
                .0
                .insert(format!("retrieval.documents.{number}.{field}"), value);
        }
    }
}

fn labels_of(resource: &Value) -> Option<Arc<Labels>> {
    let written = resource.get("attributes")?;
    Some(Arc::new(Labels::of("", &Attributes(attributes(written)))))
}

fn holds_message(event: &str) -> bool {
    event == "gen_ai.choice" || (event.starts_with("gen_ai.") && event.ends_with(".message"))
}

/// An object, or a list of `{key, value}`.
fn attributes(written: &Value) -> Map<String, Value> {
    let pair = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), any_value(&pair["value"])));
    written
        .as_object()
        .cloned()
        .unwrap_or_else(|| items(written).iter().filter_map(pair).collect())
}

/// OTLP wraps each value in an object that names its type.
fn any_value(wrapped: &Value) -> Value {
    let Some((kind, value)) = wrapped.as_object().and_then(|fields| fields.iter().next()) else {
        return wrapped.clone();
    };
    match kind.as_str() {
        "arrayValue" => items(&value["values"]).iter().map(any_value).collect(),
        "kvlistValue" => attributes(&value["values"]).into(),
        "intValue" => value
            .as_str()
            .and_then(|digits| digits.parse::<i64>().ok())
            .map_or(value.clone(), Value::from),
        "stringValue" | "boolValue" | "doubleValue" | "bytesValue" => value.clone(),
        _ => wrapped.clone(),
    }
}

/// OTLP writes 0 for a time that is not set.
fn timestamp(value: &Value) -> Option<Timestamp> {
    Time::from_json(value)?
        .instant()
        .filter(|time| *time != Timestamp::UNIX_EPOCH)
}

fn error(status: &Value) -> Option<String> {
    let code = status.get("code").unwrap_or(&status["status_code"]);
    let message = ["message", "description"]
        .iter()
        .find_map(|key| status[key].as_str())
        .filter(|text| !text.is_empty());
    let failed = code == 2 || code.as_str().is_some_and(|code| code.ends_with("ERROR"));
    failed.then(|| message.unwrap_or(Span::UNEXPLAINED).to_owned())
}
