//! Langfuse exports: a trace with its observations, a page of the API, or one observation a line.

use serde_json::Value;

use super::spans::{Attributes, Span, Spans};
use super::{Container, Record, Rejection};
use crate::import::call::Call;
use crate::model::Json;
use crate::provider::{items, mentions};

#[derive(Default)]
pub struct Langfuse(Spans);

impl Container for Langfuse {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        (mentions(start, &["projectId"]) && mentions(start, &["trace", "traceId", "observations"]))
            .then_some("Langfuse")
    }

    fn claims(&self, record: &Json) -> bool {
        let lists_some = |key: &&str| {
            record
                .get(key)
                .and_then(Json::raw)
                .is_some_and(|list| mentions(list, &["GENERATION"]))
        };
        let is_observation = ["traceId", "startTime", "type"]
            .iter()
            .all(|key| record.has(key));
        !record.has("request")
            && (is_observation || ["observations", "data"].iter().any(lists_some))
    }

    fn read(&mut self, record: Record, _: &mut Vec<Call>) -> Result<(), Rejection> {
        let listed = record.json.get("observations").or(record.json.get("data"));
        let value: Value = listed.unwrap_or(&record.json).parse()?;
        for observation in if listed.is_some() {
            items(&value)
        } else {
            std::slice::from_ref(&value)
        } {
            self.0.add(Span {
                line: record.line,
                ..span(observation)
            });
        }
        Ok(())
    }

    fn flush(&mut self, calls: &mut Vec<Call>) -> Result<(), Rejection> {
        self.0.flush(calls)
    }
}

fn span(observation: &Value) -> Span {
    let text = |key: &str| observation[key].as_str().unwrap_or_default().to_owned();
    let is_call = observation["type"] == "GENERATION";
    let message = observation["statusMessage"]
        .as_str()
        .unwrap_or("the observation ended in an error");
    Span {
        trace: text("traceId"),
        id: text("id"),
        parent: text("parentObservationId"),
        start: text("startTime").parse().ok(),
        error: (observation["level"] == "ERROR").then(|| message.to_owned()),
        attributes: if is_call {
            attributes(observation)
        } else {
            Attributes::default()
        },
        is_call,
        ..Span::default()
    }
}

/// The attributes of the span that the observation was made from, and its own fields under their names.
fn attributes(observation: &Value) -> Attributes {
    let fields = Attributes(observation.as_object().cloned().unwrap_or_default());
    let metadata = Attributes(
        fields
            .json(&["metadata"])
            .as_ref()
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default(),
    );
    let mut all = metadata
        .json(&["attributes"])
        .as_ref()
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();

    // Langfuse takes cached tokens out of `input` and lists them beside it.
    let usage = fields.json(&["usageDetails", "usage"]).unwrap_or_default();
    let total = |words: &[&str]| {
        let counts = usage
            .as_object()?
            .iter()
            .filter(|(key, _)| words.iter().any(|word| key.contains(word)));
        counts
            .filter_map(|(_, count)| count.as_i64())
            .reduce(i64::saturating_add)
    };
    let own = [
        ("input.value", observation["input"].clone()),
        ("output.value", observation["output"].clone()),
        (
            "llm.invocation_parameters",
            observation["modelParameters"].clone(),
        ),
        (
            "gen_ai.request.model",
            fields.get(&["model", "providedModelName"]).cloned().into(),
        ),
        ("gen_ai.usage.input_tokens", total(&["input"]).into()),
        (
            "gen_ai.usage.cache_read.input_tokens",
            total(&["cache_read", "cached"]).into(),
        ),
        ("gen_ai.usage.output_tokens", total(&["output"]).into()),
    ];
    all.extend(
        own.into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.to_owned(), value)),
    );
    Attributes(all)
}
