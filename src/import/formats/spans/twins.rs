//! Two libraries that know nothing of each other may each report a call, as a framework and the SDK
//! below it do. One span then lasts through the other, although it is not named as its parent.

use rustc_hash::{FxHashMap, FxHashSet};

use super::choose::message_text;
use super::{Labels, Report, Span, Spans, response};
use crate::model::{Json, Sequence, hash_of};
use crate::provider;
use crate::text::escapes::escaped;

/// Of the calls that end alike, only so many are tried, so that a long queue takes no quadratic time.
const MOST_TRIED: usize = 64;

impl Spans {
    /// Puts each such span below its twin, where it is chosen from as any other wrapped call is.
    pub(super) fn join_twins(&mut self) {
        let mut calls = self.calls();
        calls.retain(|index| self.reports[*index].span.duration().is_some());
        calls.sort_by_key(|index| self.reports[*index].span.start);
        let mut by_mark: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        let mut wrappers = FxHashSet::default();
        for inner in calls {
            let marks = marks_of(&self.reports[inner].span);
            let alike = marks.iter().filter_map(|mark| by_mark.get(mark));
            let mut earlier = alike.flat_map(|calls| calls.iter().rev().take(MOST_TRIED));
            if let Some(wrapper) = self.wrapper_of(inner) {
                wrappers.insert(wrapper);
            } else if let Some(&outer) =
                earlier.find(|outer| !wrappers.contains(*outer) && self.are_twins(**outer, inner))
            {
                wrappers.insert(outer);
                self.put_below(outer, inner);
            }
            for mark in marks {
                by_mark.entry(mark).or_default().push(inner);
            }
        }
    }

    fn are_twins(&self, outer: usize, inner: usize) -> bool {
        let [one, other] = [outer, inner].map(|index| &self.reports[index]);
        one.span.name != other.span.name
            && one.span.end >= other.span.end
            && end_alike(&one.span, &other.span)
            && !differ_in_model(&one.span, &other.span)
            && !differ_in_prompt(one, other)
            && !differ_in_reply(&one.span, &other.span)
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

/// Hashes of what a span says about its end. Twins share at least one.
fn marks_of(span: &Span) -> Vec<u64> {
    let usage = span.attributes.usage();
    let marks = [
        span.attributes.response_id().map(hash_of),
        usage.input.map(|count| hash_of(("input", count))),
        usage.output.map(|count| hash_of(("output", count))),
        span.error.as_ref().map(|_| hash_of("failed")),
    ];
    marks.into_iter().flatten().collect()
}

/// One library may add the provider before the name, or a date or version after it. `Kinship` would not
/// do: it takes a name with no version for any model, and joining two calls loses one.
fn differ_in_model(one: &Span, other: &Span) -> bool {
    let is_within = |long: &str, short: &str| {
        let after = long.split_once(short).map(|(_, after)| after);
        let names_another = |c: char| c.is_alphabetic() || c == '.';
        after.is_some_and(|after| !after.trim_start_matches('-').starts_with(names_another))
    };
    let models = one.attributes.model().zip(other.attributes.model());
    models.is_some_and(|(one, other)| !is_within(one, other) && !is_within(other, one))
}

fn differ_in_prompt(one: &Report, other: &Report) -> bool {
    let requests = one.request.as_ref().zip(other.request.as_ref());
    let requests = requests.filter(|(one, other)| !one.gaps.redacted && !other.gaps.redacted);
    let Some((one, other)) = requests else {
        return false;
    };
    let bodies = [&one.body, &other.body];
    let jsons = bodies.map(Json::to_string);
    [Sequence::first, Sequence::last]
        .into_iter()
        .any(|place| neither_holds_the_other(&jsons, &bodies.map(|body| message_text(body, place))))
}

/// Each side's text is looked for in all of the other's JSON, since libraries lay out one message in
/// different ways.
fn neither_holds_the_other(jsons: &[String; 2], texts: &[String; 2]) -> bool {
    !jsons[0].contains(&escaped(&texts[1])) && !jsons[1].contains(&escaped(&texts[0]))
}

fn differ_in_reply(one: &Span, other: &Span) -> bool {
    let said = |span: &Span| {
        let (body, _) = response::of(span).filter(|(_, gaps)| !gaps.redacted)?;
        let parts = provider::of_response(&body)?.answer(&body).parts;
        let text = parts
            .iter()
            .rfind(|part| !part.is_call() && !part.is_reasoning())?;
        Some((body.to_string(), text.text.trim().to_owned()))
    };
    let replies = said(one).zip(said(other));
    replies.is_some_and(|((json, text), (other_json, other_text))| {
        neither_holds_the_other(&[json, other_json], &[text, other_text])
    })
}

/// Whether both give one error, name one response, or agree on the tokens. A library that follows a stream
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
        None if one.error.is_some() => {
            let errors = one.error.as_deref().zip(other.error.as_deref());
            let fits = |whole: &str, part: &str| part == Span::UNEXPLAINED || whole.contains(part);
            errors.is_some_and(|(ours, theirs)| fits(ours, theirs) || fits(theirs, ours))
        }
        None => counts.peek().is_some() && counts.all(|(a, b)| a == b),
    }
}
