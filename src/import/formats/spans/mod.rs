//! What tracing formats share: spans, several of which may report one model call.

mod attributes;
mod chat;
mod request;
mod response;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::Rejection;
use crate::import::call::Call;
use crate::model::{Gaps, Store, Time};
pub use attributes::Attributes;
use request::{Remarks, Request};

/// How far up a span's wrappers are looked for. Parents in a damaged file may form a circle.
const FARTHEST_ANCESTOR: usize = 64;

/// A span, or a log event that belongs to one.
#[derive(Default)]
pub struct Span {
    pub line: usize,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub start: Option<Timestamp>,
    pub error: Option<String>,
    pub attributes: Attributes,
    /// The name and body of each event that holds one message.
    pub events: Vec<(String, Value)>,
    /// The format itself says that this is a model call.
    pub is_call: bool,
}

/// Spans arrive in any order, so calls are held back until the input ends or falls quiet.
#[derive(Default)]
pub struct Spans {
    reports: Vec<Report>,
    by_id: FxHashMap<(String, String), usize>,
    remarks: Remarks,
    store: Store,
}

#[derive(Default)]
struct Report {
    span: Span,
    request: Option<Request>,
    handed_on: bool,
    amended: bool,
}

impl Spans {
    pub fn add(&mut self, mut span: Span) {
        span.is_call |= !span.events.is_empty() || span.attributes.describe_a_call();
        // Reading the request now shares its history with the calls before, and frees the attributes.
        let request = if span.is_call {
            request::take(&mut span.attributes, &mut self.store)
        } else {
            None
        };
        if !span.is_call {
            span.attributes = Attributes::default();
        }
        self.remarks.extend(request::remarks_in(&span));
        let next = self.reports.len();
        let index = match span.id.as_str() {
            "" => next,
            _ => *self
                .by_id
                .entry((span.trace.clone(), span.id.clone()))
                .or_insert(next),
        };
        if index == next {
            return self.reports.push(Report {
                span,
                request,
                ..Report::default()
            });
        }
        let report = &mut self.reports[index];
        report.amended = report.handed_on;
        report.request = report.request.take().or(request);
        report.span.absorb(span);
    }

    pub fn flush(&mut self, calls: &mut Vec<Call>) -> Result<(), Rejection> {
        for report in self
            .reports
            .iter_mut()
            .filter(|report| report.request.is_none())
        {
            report.request = request::of_events(&report.span, &self.remarks, &mut self.store);
        }
        let mut chosen = self.one_for_each_call();
        let kept: FxHashSet<usize> = chosen.iter().copied().collect();
        let mut reports = self.reports.iter().enumerate();
        let is_late = reports
            .any(|(index, report)| report.amended || (report.handed_on && !kept.contains(&index)));
        chosen.sort_by_key(|index| self.reports[*index].span.start);
        for index in chosen {
            let report = &mut self.reports[index];
            if !std::mem::replace(&mut report.handed_on, true) {
                calls.push(report.call());
            }
        }
        if is_late {
            Err(Rejection::Late)
        } else {
            Ok(())
        }
    }

    /// Of the spans that report one call, the innermost that has its content.
    fn one_for_each_call(&self) -> Vec<usize> {
        let candidates =
            || (0..self.reports.len()).filter(|index| self.reports[*index].span.is_call);
        let wrappers: FxHashSet<usize> = candidates()
            .filter_map(|index| self.wrapper_of(index))
            .collect();
        let mut chosen: Vec<usize> = Vec::new();
        let mut by_response = FxHashMap::default();
        for innermost in candidates().filter(|index| !wrappers.contains(index)) {
            let index = self.with_content(innermost);
            let Span {
                trace, attributes, ..
            } = &self.reports[index].span;
            let key = attributes
                .response_id()
                .map(|id| (trace, id, attributes.usage().input));
            let place = key.map_or(chosen.len(), |key| {
                *by_response.entry(key).or_insert(chosen.len())
            });
            match chosen.get_mut(place) {
                Some(twin)
                    if self.reports[*twin].request.is_none()
                        && self.reports[index].request.is_some() =>
                {
                    *twin = index
                }
                Some(_) => {}
                None => chosen.push(index),
            }
        }
        chosen
    }

    fn with_content(&self, innermost: usize) -> usize {
        let input = |index: usize| self.reports[index].span.attributes.usage().input;
        let outward = std::iter::successors(Some(innermost), |index| self.wrapper_of(*index))
            .take(FARTHEST_ANCESTOR);
        let mut same_call = outward.take_while(|index| input(*index) == input(innermost));
        same_call
            .find(|index| self.reports[*index].request.is_some())
            .unwrap_or(innermost)
    }

    /// The nearest span above that looks like a model call too, unless it had another response.
    fn wrapper_of(&self, index: usize) -> Option<usize> {
        let span = |index: usize| &self.reports[index].span;
        let parent = |index: &usize| {
            self.by_id
                .get(&(span(*index).trace.clone(), span(*index).parent.clone()))
                .copied()
        };
        let mut ancestors = std::iter::successors(parent(&index), parent).take(FARTHEST_ANCESTOR);
        let above = ancestors.find(|above| span(*above).is_call && *above != index)?;
        let ids = span(index)
            .attributes
            .response_id()
            .zip(span(above).attributes.response_id());
        ids.is_none_or(|(inner, outer)| inner == outer)
            .then_some(above)
    }
}

impl Span {
    /// Takes in what another record says of the same span.
    fn absorb(&mut self, other: Span) {
        self.is_call |= other.is_call;
        self.start = self.start.into_iter().chain(other.start).min();
        self.error = self.error.take().or(other.error);
        self.attributes.0.extend(other.attributes.0);
        self.events.extend(other.events);
        if self.parent.is_empty() {
            self.parent = other.parent;
        }
    }
}

impl Report {
    fn call(&self) -> Call {
        let span = &self.span;
        let response = response::of(span);
        let request = self
            .request
            .clone()
            .unwrap_or_else(|| request::unrecorded(&span.attributes));
        let calls_a_tool = response
            .as_ref()
            .is_some_and(|body| body["choices"][0]["message"]["tool_calls"].is_array());
        Call {
            line: span.line,
            api: request.api,
            gaps: Gaps {
                tools: request.gaps.tools || (calls_a_tool && !request.body.has("tools")),
                ..request.gaps
            },
            request: Some(request.body),
            response,
            error: span.error.clone(),
            usage: Some(span.attributes.usage()).filter(|usage| usage.input.is_some()),
            time: span
                .start
                .and_then(|start| Time::from_json(&start.as_second().into())),
            model: span.attributes.model().map(Into::into),
            rebuilt: true,
            ..Call::default()
        }
    }
}
