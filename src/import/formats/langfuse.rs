//! Langfuse exports: a trace with its observations, a page of the API, or one observation a line.

use std::sync::Arc;

use serde_json::Value;

use super::spans::{Attributes, Labels, Span, Spans};
use super::{Container, Outcome};
use crate::import::call::Call;
use crate::model::{Json, Time};
use crate::provider::{count, field_mentions, has_any, items, mentions};

/// The API writes names in camel case, and exports to blob storage in snake case.
const TRACE_ID: [&str; 2] = ["traceId", "trace_id"];
const START: [&str; 2] = ["startTime", "start_time"];

#[derive(Default)]
pub struct Langfuse(Spans);

impl Container for Langfuse {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        let is_likely = mentions(start, &["projectId", "project_id"])
            && mentions(start, &["trace", "traceId", "trace_id", "observations"]);
        is_likely.then_some("Langfuse")
    }

    fn claims(&self, record: &Json) -> bool {
        let lists_calls = |key: &&str| field_mentions(record, key, &["GENERATION"]);
        let is_observation = record.has("type")
            && has_any(record, &TRACE_ID)
            && has_any(record, &START)
            && !record.has("attributes");
        !record.has("request")
            && (is_observation || ["observations", "data"].iter().any(lists_calls))
    }

    fn read(&mut self, line: usize, json: Json, _: &mut Vec<Call>) -> Outcome {
        self.add(json.parse()?, None, line);
        Ok(())
    }

    fn flush(&mut self, calls: &mut Vec<Call>) -> Outcome {
        self.0.flush(calls)
    }
}

impl Langfuse {
    /// Adds an observation, or those that a trace or a page lists.
    fn add(&mut self, mut record: Value, trace: Option<Arc<Labels>>, line: usize) {
        let key = ["observations", "data"]
            .into_iter()
            .find(|key| items(&record[key]).iter().any(Value::is_object));
        let Some(Value::Array(listed)) = key.map(|key| record[key].take()) else {
            return self.0.add(Span {
                line,
                outer: trace,
                ..span(&Attributes::of_object(record))
            });
        };
        if record["trace"].is_object() {
            record = record["trace"].take();
        }
        let trace = Arc::new(Labels::of("", &filing(&Attributes::of_object(record))));
        for observation in listed {
            self.add(observation, Some(trace.clone()), line);
        }
    }
}

fn span(fields: &Attributes) -> Span {
    let text = |keys: &[&str]| fields.text(keys).unwrap_or_default();
    let time = |keys: &[&str]| Time::from_json(fields.get(keys)?)?.instant();
    let kind = text(&["type"]).to_ascii_uppercase();
    let is_call = kind == "GENERATION";
    let message = fields.text(&["statusMessage", "status_message"]);
    let message = message.unwrap_or("the observation ended in an error");
    let error = (text(&["level"]) == "ERROR").then(|| message.to_owned());
    let mut attributes = filing(fields);
    attributes.set([
        ("input.value", fields.value(&["input"])),
        ("output.value", fields.value(&["output"])),
    ]);
    if is_call {
        describe_call(fields, &mut attributes);
    } else if kind != "SPAN" || attributes.describe_a_call() {
        // Langfuse has already decided that it is no call, whatever its attributes say.
        attributes.set([("openinference.span.kind", &kind.into())]);
    }
    Span {
        trace: text(&TRACE_ID).into(),
        id: text(&["id"]).into(),
        parent: text(&["parentObservationId", "parent_observation_id"]).into(),
        name: text(&["name"]).into(),
        start: time(&START),
        end: time(&["endTime", "end_time"]),
        error,
        attributes,
        is_call,
        ..Span::default()
    }
}

/// The attributes of the span that a trace or an observation was made from, with its session, its
/// user and its metadata.
fn filing(fields: &Attributes) -> Attributes {
    let mut metadata = fields.object(&["metadata"]);
    let mut attributes = metadata.object(&["attributes"]);
    for key in ["attributes", "resourceAttributes", "scope"] {
        metadata.0.shift_remove(key);
    }
    attributes.set([
        ("session.id", fields.value(&["sessionId", "session_id"])),
        ("user.id", fields.value(&["userId", "user_id"])),
    ]);
    for (key, value) in metadata.0 {
        attributes.0.insert(format!("metadata.{key}"), value);
    }
    attributes
}

/// Adds a generation's own fields under the names of a span's attributes.
fn describe_call(fields: &Attributes, attributes: &mut Attributes) {
    // Langfuse takes cached tokens out of `input` and lists them beside it.
    let usage = fields.object(&["usageDetails", "usage_details", "usage"]);
    let total = |words: &[&str]| {
        let counts = usage.0.iter();
        let counts = counts.filter(|(key, _)| words.iter().any(|word| key.contains(word)));
        Value::from(
            counts
                .filter_map(|(_, tokens)| count(tokens))
                .reduce(i64::saturating_add),
        )
    };
    attributes.set([
        (
            "llm.invocation_parameters",
            fields.value(&["modelParameters", "model_parameters"]),
        ),
        (
            "gen_ai.request.model",
            fields.value(&["model", "providedModelName", "provided_model_name"]),
        ),
        ("gen_ai.usage.input_tokens", &total(&["input"])),
        (
            "gen_ai.usage.cache_read.input_tokens",
            &total(&["cache_read", "cached"]),
        ),
        ("gen_ai.usage.output_tokens", &total(&["output"])),
    ]);
}
