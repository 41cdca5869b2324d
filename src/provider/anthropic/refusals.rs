//! The requests that Anthropic refuses.

use rustc_hash::FxHashSet;

use crate::model::{Form, PartAt, Prompt, Role};
use crate::provider::rules::{self, Submitted, Violation};

const MOST_CACHE_MARKERS: usize = 4;
const LONGEST_TOOL_NAME: usize = 128;

pub fn violations(request: &Submitted) -> Vec<Violation> {
    let prompt = request.prompt;
    let all = [
        rules::empty_block(prompt, |text| text.trim().is_empty()),
        rules::too_many_cache_markers(prompt, MOST_CACHE_MARKERS),
        rules::bad_tool_name(prompt, LONGEST_TOOL_NAME),
        rules::late_result(prompt),
        repeated_call_id(prompt),
        prefill_ends_in_space(prompt),
        unbound_thinking(request).or_else(|| lost_thinking(request)),
    ];
    all.into_iter().flatten().collect()
}

fn repeated_call_id(prompt: &Prompt) -> Option<Violation> {
    let mut seen = FxHashSet::default();
    let calls = prompt.parts().filter(|(_, part)| part.is_call());
    let mut ids = calls.filter_map(|(at, part)| Some((at, &part.call.as_ref()?.id)));
    let (at, id) = ids.find(|(_, id)| !seen.insert(*id))?;
    let problem = format!("two tool calls have the id {id}");
    Some(Violation::new(at, problem, "send each call once"))
}

fn prefill_ends_in_space(prompt: &Prompt) -> Option<Violation> {
    let message = prompt.messages.last()?;
    let part = message.parts.last()?;
    let is_prefill = message.role == Role::Assistant && matches!(part.form, Form::Text);
    if !is_prefill || !part.text.peek().ends_with(char::is_whitespace) {
        return None;
    }
    Some(Violation::new(
        PartAt::in_history(prompt.messages.len() - 1, message.parts.len() - 1),
        "the last message is the model's and ends in white space",
        "trim its end",
    ))
}

/// A thinking block is bound to the system prompt, the tools and the messages before it.
fn unbound_thinking(request: &Submitted) -> Option<Violation> {
    if !request.was_refused_for("thinking") || !request.was_refused_for("signature") {
        return None;
    }
    let mut parts = request.prompt.parts();
    let (at, _) = parts.find(|(_, part)| part.is_reasoning())?;
    Some(Violation::new(
        at,
        "a thinking block was altered, or is sent back after the prompt before it has changed",
        "leave the block and what precedes it as they were, or leave the thinking out",
    ))
}

/// Only the provider's error shows this fault, since newer models accept a missing thinking block.
fn lost_thinking(request: &Submitted) -> Option<Violation> {
    if !request.was_refused_for("thinking") || request.was_refused_for("budget") {
        return None;
    }
    let (number, message) = rules::calls_in_progress(request.prompt).next()?;
    (!rules::has_reasoning(message)).then(|| rules::without_reasoning(number, "thinking block"))
}
