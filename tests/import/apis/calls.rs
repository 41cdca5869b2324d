//! Small calls, and a mark to look for in them.

use promptscope::internals::analysis::{Found, Query, search};
use promptscope::internals::model::Trace;
use serde_json::{Value, json};

pub const MARK: &str = "PLATYPUS";

/// The statuses under which `find` has the mark.
pub fn found(trace: &Trace) -> Vec<Found> {
    let answer = search(trace, &Query::new(MARK).unwrap(), None);
    let mut statuses: Vec<Found> = answer.hits.iter().map(|hit| hit.status).collect();
    statuses.dedup();
    statuses
}

pub fn says(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

pub fn claude(messages: &[Value]) -> Value {
    let request =
        json!({"model": "claude-opus-4-6", "system": "Lend books.", "messages": messages});
    json!({"request": request, "response": {"content": [{"type": "text", "text": "Yes."}]}})
}

pub fn gpt(input: Value) -> Value {
    json!({"request": {"model": "gpt-5.4", "input": input}})
}
