//! Small made-up logs.

use crate::support::Sandbox;
use promptscope::internals::analysis::Marks;
use promptscope::internals::checks::{Checks, Finding};
use promptscope::internals::model::{Trace, TurnId};
use promptscope::tokens::Models;
use serde_json::{Value, json};

pub fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

pub fn call(tool: &str) -> Value {
    let call =
        json!({"id": "c1", "type": "function", "function": {"name": tool, "arguments": "{}"}});
    json!({"role": "assistant", "content": null, "tool_calls": [call]})
}

pub fn result(text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": "c1", "content": text})
}

/// A call in a plain log.
pub fn plain(system: &str, messages: &[Value]) -> Value {
    let messages = [&[json!({"role": "system", "content": system})], messages].concat();
    json!({"request": {"model": "gpt-4o", "messages": messages}})
}

/// A conversation with one call for each system prompt.
pub fn conversation(systems: &[impl AsRef<str>]) -> Vec<Value> {
    let mut messages = vec![user("Question 0")];
    let turn = |system: &_| {
        let turn = plain(AsRef::as_ref(system), &messages);
        messages.extend([
            json!({"role": "assistant", "content": "Noted."}),
            user(&format!("Question {}", messages.len())),
        ]);
        turn
    };
    systems.iter().map(turn).collect()
}

/// A turn of our format that has only sections.
pub fn recorded(sections: Value) -> Value {
    json!({"promptscope": 1, "thread": "t", "model": "gpt-4o", "sections": sections})
}

pub fn offering(tools: &[&str], mut turn: Value) -> Value {
    let define = |name| json!({"type": "function", "function": {"name": name, "parameters": {"type": "object"}}});
    turn["request"]["tools"] = tools.iter().map(define).collect();
    turn
}

pub fn answered(message: Value, mut turn: Value) -> Value {
    turn["response"] = json!({"choices": [{"message": message}]});
    turn
}

/// Numbered lines that share no sentence.
pub fn rules(count: usize) -> String {
    (1..=count)
        .map(|number| format!("Rule {number} applies.\n"))
        .collect()
}

pub fn load(records: &[Value]) -> Trace {
    let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
    let trace =
        promptscope::internals::import::load_lines("t.jsonl", &lines, &Models::builtin()).unwrap();
    assert_eq!(trace.turns.len(), records.len(), "{:?}", trace.problems);
    trace
}

/// A sandbox with these records in `t.jsonl`.
pub fn saved(records: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", records);
    sandbox
}

/// The one finding in a log, which must be of this check, and the exact text it points at.
#[track_caller]
pub fn fires(check: &str, records: &[Value]) -> (Finding, String) {
    fires_among(&Checks::default(), check, records)
}

/// As [`fires`], with only these checks.
#[track_caller]
pub fn fires_among(checks: &Checks, check: &str, records: &[Value]) -> (Finding, String) {
    let trace = load(records);
    let findings = checks.trace(&trace, None);
    assert_eq!(
        findings
            .iter()
            .map(|finding| finding.check)
            .collect::<Vec<_>>(),
        [check],
        "{findings:#?}"
    );
    let finding = findings[0].clone();
    let section = trace.turns[finding.turns[0].index()]
        .find(finding.section.as_ref().unwrap())
        .unwrap();
    let text = finding
        .range
        .clone()
        .map(|range| section.text[range].to_owned());
    (finding, text.unwrap_or_default())
}

#[track_caller]
pub fn is_clean(records: &[Value]) {
    let findings = Checks::default().trace(&load(records), None);
    assert!(findings.is_empty(), "{findings:#?}");
}

pub fn numbers(turns: &[TurnId]) -> Vec<usize> {
    turns.iter().map(|turn| turn.number()).collect()
}

pub fn marks_of(trace: &Trace) -> Vec<Marks> {
    Vec::from_iter(trace.turns.iter().map(|turn| Marks::of(trace, turn)))
}
