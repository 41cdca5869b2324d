//! LangSmith's runs: exported whole, or as the `post` and `patch` records that its SDK sends.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value};

use super::spans::{Attributes, Span, Spans};
use super::{Container, Outcome};
use crate::import::call::Call;
use crate::model::{Json, Time};
use crate::provider::{self, error_message, field_mentions, items, mentions, name};

/// Fields that only a run has.
const MARKS: [&str; 2] = ["run_type", "dotted_order"];
/// The keys under which a record lists runs.
const LISTS: [&str; 4] = ["post", "patch", "runs", "child_runs"];

#[derive(Default)]
pub struct LangSmith {
    spans: Spans,
    /// Runs whose start or end has not arrived, by id, each with its first line.
    unfinished: FxHashMap<String, (usize, Map<String, Value>)>,
    /// Those of them that were handed on as they stood.
    shown: FxHashSet<String>,
}

impl Container for LangSmith {
    fn suspects(&self, start: &str) -> Option<&'static str> {
        mentions(start, &MARKS).then_some("LangSmith")
    }

    fn claims(&self, record: &Json) -> bool {
        let lists_runs = |key: &&str| field_mentions(record, key, &MARKS);
        let is_run = record.has("dotted_order")
            || (record.has("run_type") && (record.has("inputs") || record.has("outputs")));
        !record.has("request") && (is_run || LISTS.iter().any(lists_runs))
    }

    fn read(&mut self, line: usize, json: Json, _: &mut Vec<Call>) -> Outcome {
        self.add(json.parse()?, line);
        Ok(())
    }

    fn flush(&mut self, calls: &mut Vec<Call>) -> Outcome {
        let mut waiting: Vec<_> = self.unfinished.iter().collect();
        waiting.sort_by_key(|(id, (line, _))| (*line, *id));
        for (id, (line, run)) in waiting {
            if self.shown.insert(id.clone()) {
                self.spans.add(span(&run.clone().into(), *line));
            }
        }
        self.spans.flush(calls)
    }
}

impl LangSmith {
    /// Adds a run, and any runs that the record lists.
    fn add(&mut self, record: Value, line: usize) {
        let Value::Object(mut fields) = record else {
            return;
        };
        for key in LISTS {
            if let Some(Value::Array(runs)) = fields.shift_remove(key) {
                for run in runs {
                    self.add(run, line);
                }
            }
        }
        fields.retain(|_, value| {
            !value.is_null() && value.as_object().is_none_or(|inner| !inner.is_empty())
        });
        let Some(id) = fields.get("id").and_then(Value::as_str).map(str::to_owned) else {
            return self.spans.add(span(&fields.into(), line));
        };
        let (line, mut run) = self.unfinished.remove(&id).unwrap_or((line, Map::new()));
        merge(&mut run, fields);
        if ["run_type", "inputs", "outputs"]
            .iter()
            .all(|key| run.contains_key(*key))
        {
            self.spans.add(span(&run.into(), line));
        } else {
            self.shown.remove(&id);
            self.unfinished.insert(id, (line, run));
        }
    }
}

/// A patch replaces a run's fields, but may hold only a part of `extra`.
fn merge(run: &mut Map<String, Value>, patch: Map<String, Value>) {
    for (key, value) in patch {
        match (run.get_mut(&key), value) {
            (Some(Value::Object(known)), Value::Object(more)) if key == "extra" => {
                known.extend(more);
            }
            (_, value) => {
                run.insert(key, value);
            }
        }
    }
}

fn span(run: &Value, line: usize) -> Span {
    let text = |key: &str| name(&run[key]).unwrap_or_default();
    let time = |key: &str| Time::from_json(&run[key])?.instant();
    Span {
        line,
        trace: text("trace_id"),
        id: text("id"),
        parent: text("parent_run_id"),
        name: text("name"),
        start: time("start_time"),
        end: time("end_time"),
        error: error_message(&run["error"]),
        attributes: attributes(run),
        ..Span::default()
    }
}

/// The run's fields under the names of a span's attributes. Its `session_id` is left out: that names
/// a project, not a conversation.
fn attributes(run: &Value) -> Attributes {
    let extra = &run["extra"];
    let metadata = extra.get("metadata").unwrap_or(&run["metadata"]);
    let parameters = &extra["invocation_params"];
    let outputs = &run["outputs"];
    let generation = &outputs["generations"][0];
    let message = &items(generation).first().unwrap_or(generation)["message"];
    let usage = first_set([
        &outputs["usage_metadata"],
        &message["kwargs"]["usage_metadata"],
        &message["usage_metadata"],
        &metadata["usage_metadata"],
        &outputs["llm_output"]["token_usage"],
    ]);
    let model = first_set([
        &metadata["ls_model_name"],
        &parameters["model"],
        &parameters["model_name"],
        &run["inputs"]["model"],
    ]);
    let [usage, of_run] = [usage, run].map(provider::usage);
    let (input, output) = (usage.input.or(of_run.input), usage.output.or(of_run.output));
    let mut attributes = Attributes::default();
    attributes.set([
        ("langsmith.span.kind", &run["run_type"]),
        ("input.value", &run["inputs"]),
        ("output.value", outputs),
        ("metadata", metadata),
        ("llm.invocation_parameters", parameters),
        ("gen_ai.request.model", model),
        ("gen_ai.usage.input_tokens", &input.into()),
        ("gen_ai.usage.output_tokens", &output.into()),
        ("gen_ai.usage.cache_read.input_tokens", &usage.cached.into()),
    ]);
    attributes
}

fn first_set<const N: usize>(values: [&Value; N]) -> &Value {
    let found = values.into_iter().find(|value| !value.is_null());
    found.unwrap_or(&Value::Null)
}
