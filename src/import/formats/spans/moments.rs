//! Some libraries write a span for each moment of a call, such as `openai.chat.success-16`. Only the
//! first has the prompt, and a later one may have the reply.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Report, Spans, response};
use crate::model::Name;
use crate::provider::items;

const LATER_MOMENTS: [&str; 5] = ["success", "finish", "end", "new_token", "newToken"];

impl Spans {
    /// Gives each such reply to the call that started last before it, in the same trace.
    pub(super) fn join_moments(&mut self) {
        let mut calls = self.calls();
        calls.sort_by_key(|index| self.reports[*index].span.start);
        let mut newest: FxHashMap<Name, usize> = FxHashMap::default();
        for index in calls {
            let report = &self.reports[index];
            if !report.is_a_later_moment() {
                newest.insert(report.span.trace.clone(), index);
                continue;
            }
            if let Some((reply, _)) = response::of(&report.span) {
                let Some(call) = newest.get(&report.span.trace) else {
                    continue;
                };
                if response::of(&self.reports[*call].span).is_some() {
                    continue;
                }
                let is_partial = report
                    .span
                    .attributes
                    .list_lacks_its_start("llm.output_messages");
                let call = &mut self.reports[*call];
                call.span
                    .attributes
                    .set([("output.value", &as_one_text(reply))]);
                call.span.has_dropped_some |= is_partial;
                call.amended |= call.handed_on.is_some();
            }
            self.reports[index].span.is_call = false;
        }
    }
}

impl Report {
    fn is_a_later_moment(&self) -> bool {
        let last_word = self.span.name.rsplit('.').next().unwrap_or_default();
        LATER_MOMENTS.contains(&last_word.split('-').next().unwrap_or_default())
            && self.request.is_none()
            && self.span.error.is_none()
            && self.span.attributes.usage().input.unwrap_or(0) == 0
    }
}

/// A streamed reply is listed with a message for each token.
fn as_one_text(mut reply: Value) -> Value {
    if let Some(content) = reply.pointer_mut("/choices/0/message/content")
        && content.is_array()
    {
        let texts = items(content).iter().map(|block| block["text"].as_str());
        if let Some(text) = texts.collect::<Option<String>>() {
            *content = text.into();
        }
    }
    reply
}
