//! Two libraries that know nothing of each other may each report a call, as a framework and the SDK
//! below it do. One span then lasts through the other, although it is not named as its parent.

use super::choose::asks_something_else;
use super::{Labels, Span, Spans};

impl Spans {
    /// Puts each such span below its twin, where it is chosen from as any other wrapped call is.
    pub(super) fn join_twins(&mut self) {
        let mut calls = self.calls();
        calls.retain(|index| self.reports[*index].span.duration().is_some());
        calls.sort_by_key(|index| self.reports[*index].span.start);
        // The calls under way that have no twin yet.
        let mut open: Vec<usize> = Vec::new();
        for inner in calls {
            let start = self.reports[inner].span.start;
            open.retain(|outer| self.reports[*outer].span.end >= start);
            if let Some(wrapper) = self.wrapper_of(inner) {
                open.retain(|outer| *outer != wrapper);
            } else if let Some(at) = open.iter().rposition(|it| self.are_twins(*it, inner)) {
                self.put_below(open.remove(at), inner);
            }
            open.push(inner);
        }
    }

    fn are_twins(&self, outer: usize, inner: usize) -> bool {
        let [one, other] = [outer, inner].map(|index| &self.reports[index]);
        let models = one
            .span
            .attributes
            .model()
            .zip(other.span.attributes.model());
        one.span.name != other.span.name
            && one.span.end >= other.span.end
            && end_alike(&one.span, &other.span)
            && models.is_none_or(|(one, other)| one.contains(other) || other.contains(one))
            && !asks_something_else(one, other)
            && !self.ancestors(inner).any(|above| above == outer)
    }

    fn put_below(&mut self, outer: usize, inner: usize) {
        let mut labels = Labels::default();
        for around in self.labels_around(inner) {
            labels.inherit(around);
        }
        let input = self.reports[inner].span.attributes.usage().input;
        let outer = &mut self.reports[outer].span;
        outer
            .attributes
            .set([("gen_ai.usage.input_tokens", &input.into())]);
        let place = (outer.trace.clone(), outer.id.clone());
        let inner = &mut self.reports[inner];
        inner.labels = labels;
        (inner.span.trace, inner.span.parent) = place;
    }
}

/// Whether both failed, name one response, or agree on the tokens. A library that follows a stream
/// may miss a count, and write 0.
fn end_alike(one: &Span, other: &Span) -> bool {
    let [ours, theirs] = [one, other].map(|span| span.attributes.usage());
    let counts = [ours.input.zip(theirs.input), ours.output.zip(theirs.output)];
    let mut counts = counts
        .into_iter()
        .flatten()
        .filter(|(a, b)| *a > 0 && *b > 0)
        .peekable();
    match one
        .attributes
        .response_id()
        .zip(other.attributes.response_id())
    {
        // A stand-in for a provider gives every response one id.
        Some((id, others)) => id == others && counts.next().is_none_or(|(a, b)| a == b),
        None if one.error.is_some() => other.error.is_some(),
        None => counts.peek().is_some() && counts.all(|(a, b)| a == b),
    }
}
