//! Log events. The span that an event names may be its call, or may enclose many calls.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Span, Spans};

pub const CHOICE: &str = "gen_ai.choice";

impl Spans {
    /// Adds an event that holds a whole call, or one message of a call. It is kept as a child of its
    /// span until we know what that span is.
    pub fn add_event(&mut self, mut event: Span) {
        event.parent = std::mem::take(&mut event.id);
        event.is_call = true;
        let key = (event.trace.clone(), event.parent.clone());
        let mut report = self.read(event);
        report.is_event = true;
        if !report.span.events.is_empty() {
            let open = self.open_events.get(&key).copied();
            if let Some(index) = open
                && !starts_a_call(&self.reports[index].span.events, &report.span.events)
            {
                return self.reports[index].absorb(report);
            }
            self.open_events.insert(key, self.reports.len());
        }
        self.reports.push(report);
    }

    /// Joins each call that events report to its span, if that span is a call and has no other.
    pub(super) fn join_events(&mut self) {
        let mut by_span: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (index, report) in self.reports.iter().enumerate() {
            if report.is_event
                && let Some(span) = self.ancestors(index).next()
                && self.reports[span].span.is_call
            {
                by_span.entry(span).or_default().push(index);
            }
        }
        for (span, events) in by_span {
            let [index] = events[..] else { continue };
            if !self.may_share_a_response(index, span) {
                continue;
            }
            let event = std::mem::take(&mut self.reports[index]);
            self.reports[span].amended |= event.handed_on.is_some();
            let key = (event.span.trace.clone(), event.span.parent.clone());
            if let Some(open) = self.open_events.get_mut(&key) {
                *open = span;
            }
            self.reports[span].absorb(event);
        }
    }
}

/// A message that follows a prompt and its reply belongs to the next call.
fn starts_a_call(so_far: &[(String, Value)], next: &[(String, Value)]) -> bool {
    let is_reply = |(name, _): &(String, Value)| name == CHOICE;
    let has_prompt = so_far.first().is_some_and(|first| !is_reply(first));
    has_prompt && so_far.last().is_some_and(is_reply) && !next.iter().all(is_reply)
}
