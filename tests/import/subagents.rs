//! Agents that other agents start.

use promptscope::internals::model::{Trace, Trust};
use promptscope::internals::transcript::{EntryKind, entries, person_said};
use serde_json::{Value, json};

use crate::fixtures::{answers, assistant, entry, item, otlp, rollout, says, span, user};
use crate::support::Sandbox;
use crate::{as_extract, found_as, load, sent, trust_of};

const QUESTION: &str = "When should we sail?";
const BRIEF: &str = "Look up high tide at Wick.";

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn delegates(briefs: &[&str]) -> Value {
    let call = |(index, brief)| {
        let function = json!({"name": "ask", "arguments": json!({"task": brief}).to_string()});
        json!({"id": format!("c{index}"), "type": "function", "function": function})
    };
    json!({"role": "assistant", "tool_calls": Vec::from_iter(briefs.iter().enumerate().map(call))})
}

fn result(text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": "c0", "content": text})
}

/// A line of a request log. The last of `messages` is the reply.
fn call(system: &str, messages: &[Value]) -> Value {
    let (reply, history) = messages.split_last().unwrap();
    let messages = [&[said("system", system)], history].concat();
    json!({"request": {"model": "gpt-4o", "messages": messages}, "response": {"choices": [{"message": reply}]}})
}

/// A skipper asks a pilot, who asks a clerk.
fn three_deep() -> Vec<Value> {
    let inner = "Read page nine of the almanac.";
    let skipper = [
        said("user", QUESTION),
        delegates(&[BRIEF]),
        result("Six."),
        said("assistant", "At five."),
    ];
    let pilot = [
        said("user", BRIEF),
        delegates(&[inner]),
        result("06:02"),
        said("assistant", "Six."),
    ];
    vec![
        call("skipper", &skipper[..2]),
        call("pilot", &pilot[..2]),
        call("clerk", &[said("user", inner), said("assistant", "06:02")]),
        call("pilot", &pilot),
        call("skipper", &skipper),
    ]
}

fn with(field: &str, value: &str, mut lines: Vec<Value>) -> Vec<Value> {
    lines.iter_mut().for_each(|line| line[field] = value.into());
    lines
}

/// For each turn, the turn that started its conversation and the one before it, or 0.
fn links(trace: &Trace) -> Vec<(usize, usize)> {
    let turns = trace.turns.iter();
    let links = turns.map(|turn| (turn.started_by().map(|call| call.turn), turn.predecessor));
    let number = |id: Option<_>| id.map_or(0, promptscope::internals::model::TurnId::number);
    links
        .map(|(by, before)| (number(by), number(before)))
        .collect()
}

const THREE_DEEP: [(usize, usize); 5] = [(0, 0), (1, 0), (2, 0), (1, 2), (0, 1)];

#[test]
fn a_subagent_hangs_under_its_call_however_the_log_files_it() {
    let logs = [
        three_deep(),
        with("thread", "s", three_deep()),
        with("trace_id", "t", three_deep()),
    ];
    for trace in logs.iter().flat_map(|log| [load(log), as_extract(log)]) {
        assert_eq!(links(&trace), THREE_DEEP);
        let threads = Vec::from_iter(trace.turns.iter().map(|turn| &turn.thread));
        assert!(threads[0] == threads[4] && threads[1] == threads[3]);
        assert!(threads[0] != threads[1] && threads[1] != threads[2]);
        let speaks = trace.turns.iter().map(|turn| person_said(turn).is_some());
        assert_eq!(Vec::from_iter(speaks), [true, false, false, false, false]);
        assert_eq!(trust_of(&trace.turns[3], BRIEF), Trust::Contextual);
        let all = trace.turns.iter().flat_map(|turn| entries(&trace, turn));
        assert!(
            all.map(|entry| entry.kind)
                .all(|kind| kind != EntryKind::Cut)
        );
    }
}

#[test]
fn a_person_is_not_taken_for_a_caller() {
    let opening = |question: &str| [said("user", question), said("assistant", "Six.")];
    let asks = |brief: &str| call("desk", &[said("user", QUESTION), delegates(&[brief])]);
    let of = |user: &str, line: Value| with("user_id", user, vec![line]).remove(0);
    let answered = [
        said("user", QUESTION),
        delegates(&[BRIEF]),
        result("Six."),
        said("assistant", "Six."),
    ];
    for (why, log) in [
        (
            "a router passes the question on",
            vec![asks(QUESTION), call("pilot", &opening(QUESTION))],
        ),
        (
            "the same bot is asked that",
            vec![asks(BRIEF), call("desk", &opening(BRIEF))],
        ),
        (
            "it is one word",
            vec![
                asks("Kirkwall-by-Sea"),
                call("pilot", &opening("Kirkwall-by-Sea")),
            ],
        ),
        (
            "another user asks",
            vec![
                of("a", asks(BRIEF)),
                of("b", call("pilot", &opening(BRIEF))),
            ],
        ),
        (
            "the call has ended",
            vec![
                asks(BRIEF),
                call("desk", &answered),
                call("pilot", &opening(BRIEF)),
            ],
        ),
    ] {
        let trace = load(&log);
        assert!(
            trace.turns.iter().all(|turn| turn.delegation.is_none()),
            "{why}"
        );
    }
}

#[test]
fn a_brief_is_known_behind_the_application_s_own_words() {
    let brief = "Look up high tide at Wick, and say how sure you are.";
    let log = |opening: String| {
        vec![
            call("skipper", &[said("user", QUESTION), delegates(&[brief])]),
            call(
                "pilot",
                &[said("user", &opening), said("assistant", "Six.")],
            ),
        ]
    };
    let after_a_date = log(format!("It is Monday.\n\n{brief}"));
    let in_a_template = with("trace_id", "t", log(format!("Task: {brief} Be quick.")));
    for log in [after_a_date, in_a_template] {
        assert_eq!(links(&load(&log)), [(0, 0), (1, 0)]);
    }
}

#[test]
fn subagents_with_one_brief_each_get_a_call() {
    let child = call("pilot", &[said("user", BRIEF), said("assistant", "Six.")]);
    let parent = call(
        "skipper",
        &[said("user", QUESTION), delegates(&[BRIEF, BRIEF])],
    );
    let trace = load(&with("thread", "s", vec![parent, child.clone(), child]));
    let children = trace.turns.iter().skip(1);
    let mut calls =
        Vec::from_iter(children.map(|it| format!("{} {}", it.started_by().unwrap().id, it.thread)));
    calls.sort();
    assert!(calls[0].starts_with("c0 s/ask") && calls[1].starts_with("c1 s/ask"));
    assert_ne!(trace.turns[1].thread, trace.turns[2].thread);
}

fn call_span(id: &str, parent: &str, second: u64, line: &Value) -> Value {
    let attributes = json!({"openinference.span.kind": "LLM", "input.value": line["request"], "output.value": line["response"]});
    span(id, parent, second, attributes)
}

#[test]
fn a_call_within_a_tool_s_span_is_a_subagent_s_if_a_model_called_the_tool() {
    let tool = span("tool", "", 2, json!({"openinference.span.kind": "TOOL"}));
    let child = call(
        "pilot",
        &[said("user", "Reworded."), said("assistant", "Six.")],
    );
    let child = call_span("2", "tool", 3, &child);
    let parent = call_span("1", "", 1, &three_deep()[0]);
    let trace = load(&[otlp(&[parent, tool.clone(), child.clone()])]);
    assert_eq!(links(&trace), [(0, 0), (1, 0)]);
    assert!(person_said(&load(&[otlp(&[tool, child])]).turns[0]).is_some());
}

#[test]
fn a_tool_s_span_gives_its_result_to_a_call_whose_request_is_not_recorded() {
    let output = json!({"content": [{"type": "text", "text": "Low at noon."}]});
    let trace = load(&[otlp(&[
        call_span("1", "run", 1, &three_deep()[0]),
        span(
            "2",
            "run",
            2,
            json!({"openinference.span.kind": "TOOL", "tool.name": "ask", "output.value": output}),
        ),
        span(
            "3",
            "run",
            3,
            json!({"openinference.span.kind": "LLM", "output.value": "At six."}),
        ),
    ])]);
    let last = &trace.turns[1];
    assert_eq!(sent(last), ["ask gives: Low at noon."]);
    assert_eq!(found_as(&trace, "Low at noon"), ["sent"]);
    assert!(last.gaps.history);
    assert!(
        entries(&trace, last)
            .iter()
            .all(|it| it.kind != EntryKind::Cut)
    );
}

/// For each listed conversation, the turn that started it.
fn started_by(sandbox: &Sandbox, files: &[&str]) -> Value {
    let threads = sandbox.json(&[&["threads"], files].concat());
    let threads = threads.as_array().unwrap().iter();
    threads.map(|it| it["started_by"]["turn"].clone()).collect()
}

#[test]
fn claude_code_s_subagents_are_found_beside_their_session() {
    let id = "5e551011-0000-4000-8000-000000000000";
    let task = json!({"type": "tool_use", "id": "c1", "name": "Task", "input": {"prompt": BRIEF}});
    let parent = [
        entry("1", "", user(json!(QUESTION))),
        entry("2", "1", assistant("m1", task)),
        entry("3", "2", answers("c1")),
        entry("4", "3", says("m2", "At five.")),
    ];
    let child = |session: &str| {
        let mut lines = vec![
            entry("a", "", user(json!(BRIEF))),
            entry("b", "a", says("m3", "Six.")),
        ];
        lines
            .iter_mut()
            .for_each(|line| line["isSidechain"] = true.into());
        with("sessionId", session, lines)
    };
    let session = format!("{id}.jsonl");
    for folder in [format!("{id}/subagents"), ".".to_owned()] {
        let sandbox = Sandbox::new();
        let own = format!("{folder}/agent-a.jsonl");
        sandbox.write_lines(&session, &parent);
        sandbox.write_lines(&own, &child(id));
        sandbox.write_lines(&format!("{folder}/agent-new.jsonl"), &child(id)[..1]);
        sandbox.write_lines("agent-other.jsonl", &child("another"));
        assert_eq!(started_by(&sandbox, &[&session]), json!([null, 1]));
        assert_eq!(started_by(&sandbox, &[&session, &own]), json!([null, 1]));
        assert_eq!(sandbox.json(&["show", &session])["turn"], 2);
        assert!(person_said(&load(&child(id)).turns[0]).is_none());
    }
}

#[test]
fn codex_s_subagents_are_found_by_their_parent_s_id() {
    let session = |id: &str, parent: Option<&str>, asked: &str, brief: &str| {
        let source =
            parent.map(|id| json!({"subagent": {"thread_spawn": {"parent_thread_id": id}}}));
        let spawn = json!({"type": "function_call", "call_id": id, "name": "spawn_agent", "arguments": json!({"message": brief}).to_string()});
        [
            rollout("session_meta", json!({"id": id, "source": source})),
            rollout("response_item", item("user", asked)),
            rollout("response_item", spawn),
        ]
    };
    let sandbox = Sandbox::new();
    let inner = "Read page nine of the almanac.";
    for (name, lines) in [
        ("12/31/rollout-1-a", session("a", None, QUESTION, BRIEF)),
        ("12/31/rollout-2-x", session("x", Some("y"), BRIEF, "")),
        ("12/31/rollout-3-b", session("b", Some("a"), BRIEF, inner)),
    ] {
        sandbox.write_lines(&format!("2026/{name}.jsonl"), &lines);
    }
    sandbox.write_lines(
        "2027/01/01/rollout-4-c.jsonl",
        &session("c", Some("b"), inner, ""),
    );
    assert_eq!(
        started_by(&sandbox, &["2026/12/31/rollout-1-a.jsonl"]),
        json!([null, 1, 2])
    );
}

#[test]
fn lists_and_reports_put_a_subagent_under_its_call() {
    let mut log = with("thread", "s", three_deep());
    let stranger = call("desk", &[said("user", "Hello."), said("assistant", "Hi.")]);
    log.insert(1, stranger);
    let sandbox = Sandbox::new();
    sandbox.write_lines("log", &log);
    let listed = sandbox.run(&["threads", "log"]).stdout;
    let names = listed
        .lines()
        .skip(1)
        .map(|line| line.chars().take(12).collect::<String>());
    assert_eq!(
        Vec::from_iter(names.map(|name| name.trim_end().to_owned())),
        ["s", "↳ s/ask", "  ↳ s/ask-2", "#1"]
    );
    assert!(listed.contains("ask in turn 3"), "{listed}");

    let page = sandbox.run(&["export", "log", "--format", "html"]).stdout;
    let order = [1, 3, 4, 5, 6, 2].map(|turn| page.find(&format!("id=\"turn-{turn}\"")).unwrap());
    assert!(order.is_sorted());
    assert_eq!(page.matches("speech person").count(), 2);
    assert_eq!(
        page.matches("<section").count(),
        page.matches("</section>").count()
    );
    let markdown = sandbox
        .run(&["export", "log", "--format", "markdown"])
        .stdout;
    assert!(markdown.contains("a subagent, started by ask in turn 1"));
}
