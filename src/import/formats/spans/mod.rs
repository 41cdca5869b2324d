//! What tracing formats share: spans, several of which may report one model call.

mod attributes;
mod blocks;
mod chat;
mod choose;
mod documents;
mod events;
mod fields;
mod labels;
mod losses;
mod moments;
mod request;
mod response;
mod results;
mod script;
mod settings;
mod twins;

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{Outcome, Rejection};
use crate::import::call::{Call, Caller, unattributed};
use crate::model::{Exchange, Injected, Name, RecordedIds, Store, Text, Time, hash_of};
pub use attributes::Attributes;
pub use chat::messages as chat_messages;
pub use labels::Labels;
use request::{Remarks, Request};

/// How far up a span's ancestors are followed. Parents in a damaged file may form a circle.
const FARTHEST_ANCESTOR: usize = 64;

/// A span, or a log event that belongs to one.
#[derive(Default)]
pub struct Span {
    pub line: usize,
    pub trace: Name,
    pub id: Name,
    pub parent: Name,
    pub name: Name,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub error: Option<String>,
    pub attributes: Attributes,
    /// The name and body of each event that holds one message.
    pub events: Vec<(String, Value)>,
    /// The labels of what holds the span: its resource, or Langfuse's trace.
    pub outer: Option<Arc<Labels>>,
    /// The exporter says that it left out attributes or events.
    pub has_dropped_some: bool,
    /// The format itself says that this is a model call.
    pub is_call: bool,
}

/// Spans arrive in any order, so calls are held back until the input ends or falls quiet.
#[derive(Default)]
pub struct Spans {
    reports: Vec<Report>,
    /// By trace and span id.
    by_id: FxHashMap<(Name, Name), usize>,
    /// The report that the next message event of each span adds to.
    open_events: FxHashMap<(Name, Name), usize>,
    /// What was retrieved and has not been handed on with a call yet.
    retrievals: Vec<Retrieved>,
    remarks: Remarks,
    store: Store,
}

/// What one span retrieved.
struct Retrieved {
    start: Option<Timestamp>,
    texts: Vec<(Text, Injected)>,
}

/// All that the file has said about one span.
#[derive(Default)]
struct Report {
    span: Span,
    labels: Labels,
    request: Option<Request>,
    is_tool: bool,
    /// What a tool returned, as a message.
    result: Option<Text>,
    /// For a call whose request is not recorded, the results that came since the call before it.
    results_before: Vec<Text>,
    /// It was made from log events, and has not been joined to a span.
    is_event: bool,
    /// A hash of the ids that its call was handed on with.
    handed_on: Option<u64>,
    /// More of it arrived after its call was handed on.
    amended: bool,
}

impl Spans {
    pub fn add(&mut self, span: Span) {
        let report = self.read(span);
        if !report.span.id.is_empty() {
            let key = (report.span.trace.clone(), report.span.id.clone());
            if let Some(index) = self.by_id.get(&key) {
                return self.reports[*index].absorb(report);
            }
            self.by_id.insert(key, self.reports.len());
        }
        self.reports.push(report);
    }

    /// Reading the request now shares its history with the calls before, and frees the attributes.
    fn read(&mut self, mut span: Span) -> Report {
        span.is_call |= !span.events.is_empty() || span.attributes.describe_a_call();
        let mut labels = Labels::of(&span.name, &span.attributes);
        labels.share(&mut self.store);
        self.remarks.extend(request::remarks_in(&span));
        let is_tool = span.attributes.is_kind("tool", "execute_tool");
        let (mut request, mut result) = (None, None);
        if span.is_call {
            request = request::take(&mut span.attributes, &mut self.store);
        } else {
            let mut texts = documents::of(&span);
            for (text, _) in &mut texts {
                self.store.share(text);
            }
            if !texts.is_empty() {
                let start = span.start;
                self.retrievals.push(Retrieved { start, texts });
            }
            result = documents::result_message(&span).map(|it| self.store.shared(&it));
            span.attributes = Attributes::default();
        }
        Report {
            span,
            labels,
            request,
            is_tool,
            result,
            ..Report::default()
        }
    }

    pub fn flush(&mut self, calls: &mut Vec<Call>) -> Outcome {
        self.join_events();
        for report in &mut self.reports {
            if report.request.is_none() {
                report.request = request::of_events(&report.span, &self.remarks, &mut self.store);
            }
        }
        self.join_moments();
        self.join_twins();
        let mut chosen = self.one_for_each_call();
        let is_late = self.contradicts_earlier_calls(&chosen);
        chosen.retain(|index| self.reports[*index].handed_on.is_none());
        chosen.sort_by_key(|index| self.reports[*index].span.start);
        self.retrievals
            .sort_by_key(|retrieved| Reverse(retrieved.start));
        self.hand_results_to(&chosen);
        for index in chosen {
            let mut labels = Labels::default();
            for outer in self.labels_around(index) {
                labels.inherit(outer);
            }
            self.reports[index].handed_on = Some(self.hash_of_ids(index));
            let mut call = self.reports[index].call(labels);
            if self
                .ancestors(index)
                .any(|above| self.reports[above].is_tool)
            {
                call.caller = Caller::Tool;
            }
            let start = self.reports[index].span.start;
            let came_before =
                |retrieved: &mut Retrieved| start.is_none() || retrieved.start <= start;
            while let Some(retrieved) = self.retrievals.pop_if(came_before) {
                call.injected.extend(retrieved.texts);
            }
            calls.push(call);
        }
        if is_late {
            Err(Rejection::Late)
        } else {
            Ok(())
        }
    }

    /// Whether calls that were handed on have changed since. A parent span is written after its
    /// children, so it may name their conversation, user or agent late.
    fn contradicts_earlier_calls(&self, chosen: &[usize]) -> bool {
        let chosen: FxHashSet<usize> = chosen.iter().copied().collect();
        self.reports.iter().enumerate().any(|(index, report)| {
            let has_changed = |ids| !chosen.contains(&index) || ids != self.hash_of_ids(index);
            report.amended || report.handed_on.is_some_and(has_changed)
        })
    }

    fn hash_of_ids(&self, index: usize) -> u64 {
        let mut ids = Labels::default();
        for outer in self.labels_around(index) {
            ids.inherit_ids(outer);
        }
        hash_of((ids.thread, ids.user, ids.agent))
    }

    /// The spans that look like calls to a model.
    fn calls(&self) -> Vec<usize> {
        let all = 0..self.reports.len();
        all.filter(|index| self.reports[*index].span.is_call)
            .collect()
    }

    /// The labels that apply to a span, nearest first.
    fn labels_around(&self, index: usize) -> impl Iterator<Item = &Labels> {
        let spans = std::iter::once(index).chain(self.ancestors(index));
        spans
            .map(|index| &self.reports[index].labels)
            .chain(self.reports[index].span.outer.as_deref())
    }

    fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        let parent = |index: &usize| {
            let span = &self.reports[*index].span;
            let key = (span.trace.clone(), span.parent.clone());
            self.by_id.get(&key).copied()
        };
        std::iter::successors(parent(&index), parent).take(FARTHEST_ANCESTOR)
    }
}

impl Report {
    /// Takes in what another record says of the same span.
    fn absorb(&mut self, other: Report) {
        self.amended |= self.handed_on.is_some();
        self.request = self.request.take().or(other.request);
        self.labels.inherit(&other.labels);
        self.is_tool |= other.is_tool;
        self.result = self.result.take().or(other.result);
        let span = &mut self.span;
        if span.parent.is_empty() && other.span.parent != span.id {
            span.parent = other.span.parent;
        }
        span.has_dropped_some |= other.span.has_dropped_some;
        span.is_call |= other.span.is_call;
        span.start = span.start.into_iter().chain(other.span.start).min();
        span.end = span.end.max(other.span.end);
        span.error = span.error.take().or(other.span.error);
        span.attributes.0.extend(other.span.attributes.0);
        span.events.extend(other.span.events);
    }

    fn call(&self, labels: Labels) -> Call {
        let span = &self.span;
        let (response, lost) = response::of(span).unzip();
        let request = self
            .request
            .clone()
            .unwrap_or_else(|| request::unrecorded(&span.attributes, &self.results_before));
        let calls_a_tool = response
            .as_ref()
            .is_some_and(|body| body["choices"][0]["message"]["tool_calls"].is_array());
        let mut gaps = request.gaps | lost.unwrap_or_default();
        // A body as it was sent is whole, whatever else the span lost.
        gaps.dropped |= span.has_dropped_some && request.api.is_some();
        let injected = request
            .unattributed
            .into_iter()
            .map(|text| (text, unattributed()));
        gaps.tools |= calls_a_tool && !request.body.has("tools");
        let usage = span.attributes.usage();
        let mut call = Call {
            line: span.line,
            api: request.api,
            gaps,
            request: Some(request.body),
            response,
            error: span.error.clone(),
            usage: usage.input.is_some().then_some(usage),
            time: span.start.map(Time::at),
            model: span.attributes.model().map(Into::into),
            thread: labels.thread,
            bot: labels.agent,
            exchange: Exchange {
                duration: span.duration(),
                ids: RecordedIds {
                    response: span.attributes.response_id().map(Name::from),
                    trace: unless_empty(&span.trace),
                    span: unless_empty(&span.id).or(unless_empty(&span.parent)),
                    user: labels.user,
                },
                metadata: labels.metadata.into(),
                ..Exchange::default()
            },
            injected: injected.collect(),
            rebuilt: true,
            ..Call::default()
        };
        let labels = ["gen_ai.provider.name", "llm.provider", "ai.model.provider"];
        let host = span.attributes.text(&["server.address"]);
        call.set_service(host, span.attributes.text(&labels));
        call
    }
}

impl Span {
    /// The error of one that gives no message.
    pub const UNEXPLAINED: &str = "the span ended in an error";

    fn duration(&self) -> Option<std::time::Duration> {
        self.end?.duration_since(self.start?).try_into().ok()
    }
}

fn unless_empty(id: &Name) -> Option<Name> {
    (!id.is_empty()).then(|| id.clone())
}
