//! Of the spans that report one call, which one becomes the turn.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{FARTHEST_ANCESTOR, Report, Spans, response};
use crate::model::{Json, Sequence, Text, parse_json};
use crate::text::escapes::escaped;

/// A message is looked for by this many of its first bytes, since a span may hold no more of it.
const OPENING_BYTES: usize = 48;

impl Spans {
    /// For each call, the innermost span that has its content.
    pub(super) fn one_for_each_call(&self) -> Vec<usize> {
        let candidates = self.calls();
        let wrappers: FxHashSet<usize> = candidates
            .iter()
            .filter_map(|index| self.wrapper_of(*index))
            .collect();
        let has_content = |index: usize| self.reports[index].request.is_some();
        let mut chosen: Vec<usize> = Vec::new();
        let mut by_response = FxHashMap::default();
        for innermost in candidates {
            if wrappers.contains(&innermost) {
                continue;
            }
            let index = self.with_content(innermost);
            let span = &self.reports[index].span;
            let Some(response) = span.attributes.response_id() else {
                chosen.push(index);
                continue;
            };
            // Two libraries may each report the same call, side by side.
            let key = (&span.trace, response, span.attributes.usage().input);
            let place = *by_response.entry(key).or_insert(chosen.len());
            if place == chosen.len() {
                chosen.push(index);
            } else if has_content(index) && !has_content(chosen[place]) {
                chosen[place] = index;
            }
        }
        chosen
    }

    /// The span itself or, if it has no content, the nearest wrapper of the same call that has.
    fn with_content(&self, innermost: usize) -> usize {
        let input = |index: usize| self.reports[index].span.attributes.usage().input;
        std::iter::successors(Some(innermost), |index| self.wrapper_of(*index))
            .take(FARTHEST_ANCESTOR)
            .take_while(|index| input(*index) == input(innermost))
            .find(|index| self.reports[*index].request.is_some())
            .unwrap_or(innermost)
    }

    /// The nearest span above that looks like a model call too, unless it was another call.
    pub(super) fn wrapper_of(&self, index: usize) -> Option<usize> {
        // A call that a tool makes is not the call that asked for the tool.
        let above = self
            .ancestors(index)
            .take_while(|above| !self.reports[*above].is_tool)
            .find(|above| self.reports[*above].span.is_call && *above != index)?;
        let is_other = !self.may_share_a_response(index, above)
            || asks_something_else(&self.reports[above], &self.reports[index]);
        (!is_other).then_some(above)
    }

    pub(super) fn may_share_a_response(&self, one: usize, other: usize) -> bool {
        let response = |index: usize| self.reports[index].span.attributes.response_id();
        match (response(one), response(other)) {
            (Some(one), Some(other)) => one == other,
            _ => true,
        }
    }
}

/// Whether a span has a model, a prompt and a reply of its own, and the span within it was asked
/// other things. A wrapper often has only the question that the inner prompt was made of.
fn asks_something_else(outer: &Report, inner: &Report) -> bool {
    let (Some(outer_request), Some(inner_request)) = (&outer.request, &inner.request) else {
        return false;
    };
    let is_hidden = outer_request.gaps.redacted || inner_request.gaps.redacted;
    if is_hidden || outer.span.attributes.model().is_none() {
        return false;
    }
    let holds_opening = |body: &Json, other: &Json| {
        let text = message_text(other, Sequence::last);
        let opening = &text[..text.floor_char_boundary(OPENING_BYTES)];
        body.to_string().contains(&escaped(opening))
    };
    let (outer_body, inner_body) = (&outer_request.body, &inner_request.body);
    let are_alike = holds_opening(inner_body, outer_body) || holds_opening(outer_body, inner_body);
    !are_alike && response::of(&outer.span).is_some()
}

/// The main text of the message at a place in the history, or nothing.
pub fn message_text(body: &Json, place: fn(&Sequence<Text>) -> Option<&Text>) -> String {
    let list = body.history();
    let message = list.and_then(|list| place(list.items()).or(list.raw()));
    let message: Value = message
        .and_then(|message| parse_json(message).ok())
        .unwrap_or_default();
    let content = message.get("content").or(message.get("parts"));
    longest_text(content.unwrap_or(&message)).trim().to_owned()
}

fn longest_text(value: &Value) -> &str {
    let longest = match value {
        Value::String(text) => Some(text.as_str()),
        Value::Array(items) => items.iter().map(longest_text).max_by_key(|text| text.len()),
        Value::Object(fields) => {
            let said = fields.iter().filter(|(key, _)| *key != "type");
            said.map(|(_, field)| longest_text(field))
                .max_by_key(|text| text.len())
        }
        _ => None,
    };
    longest.unwrap_or_default()
}
