//! Spans: one call is one turn, however many of them report it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::fixtures::{ask, chat, flat_span, gen_ai, otlp, span, whole};
use crate::{completion, load, pairs, replied, sent};
use promptscope::internals::display;
use promptscope::internals::model::{Time, Turn};

fn without_content() -> Value {
    json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 90})
}

fn with_response(mut attributes: Value, id: &str) -> Value {
    attributes["gen_ai.response.id"] = json!(id);
    attributes
}

#[test]
fn wrappers_and_twins_are_one_turn_with_the_content() {
    let agent = json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 90});
    for spans in [
        vec![
            span("in", "mid", 3, gen_ai()),
            span("mid", "out", 2, json!({})),
            span("out", "", 1, without_content()),
        ],
        vec![
            span("in", "out", 2, without_content()),
            span("out", "", 1, gen_ai()),
        ],
        vec![
            span("a", "up", 1, with_response(without_content(), "r")),
            span("b", "up", 1, with_response(gen_ai(), "r")),
            span("up", "", 0, agent),
        ],
    ] {
        let one_a_line: Vec<_> = spans.chunks(1).map(otlp).collect();
        for records in [vec![otlp(&spans)], one_a_line] {
            assert_eq!(
                load(&records)
                    .turns
                    .iter()
                    .map(|turn| sent(turn))
                    .collect::<Vec<_>>(),
                [whole()]
            );
        }
    }
}

#[test]
fn a_call_made_during_another_is_its_own_turn_and_turns_go_by_start_time() {
    let trace = load(&[otlp(&[
        span("in", "out", 2, with_response(gen_ai(), "b")),
        span("out", "", 1, with_response(without_content(), "a")),
    ])]);
    assert_eq!(
        trace
            .turns
            .iter()
            .map(|turn| sent(turn).len())
            .collect::<Vec<_>>(),
        [0, 5]
    );
}

#[test]
fn a_span_without_content_is_all_unrecorded() {
    let mut failed = span("1", "", 1, without_content());
    failed["status"] = json!({"code": 2, "message": "timed out"});
    let turn = &load(&[otlp(&[failed])]).turns[0];
    assert_eq!(
        display::gaps(turn.gaps).unwrap(),
        "system prompt, tool schemas, earlier history"
    );
    assert_eq!(
        (
            &*display::rows(turn).last().unwrap().id,
            turn.error.as_deref()
        ),
        ("unrecorded", Some("timed out"))
    );
}

#[test]
fn log_events_join_their_span_and_history_gets_back_what_they_leave_out() {
    let call = json!([{"id": "c1", "function": {"name": "find", "arguments": "{}"}}]);
    let event = |span: &str, name: &str, body: Value| json!({"traceId": "t", "spanId": span, "eventName": name, "body": body});
    let logs = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [
        event("1", "gen_ai.user.message", json!({"kvlistValue": {"values": [{"key": "content", "value": {"stringValue": "q"}}]}})),
        event("1", "gen_ai.choice", json!({"message": {"content": "Looking.", "tool_calls": call}})),
        event("2", "gen_ai.user.message", json!({"content": "q"})),
        event("2", "gen_ai.assistant.message", json!({"tool_calls": call})),
        event("2", "gen_ai.tool.message", json!({"id": "c1", "content": "2"})),
    ]}]}]});
    let trace = load(&[
        otlp(&[span("1", "", 1, without_content())]),
        logs,
        otlp(&[span("2", "", 2, without_content())]),
    ]);
    assert_eq!(
        replied(&trace.turns[0]),
        ["assistant: Looking.", "calls find: {}"]
    );
    assert_eq!(
        sent(&trace.turns[1]),
        [
            "user: q",
            "assistant: Looking.",
            "calls find: {}",
            "find gives: 2"
        ]
    );
    assert!(
        trace
            .turns
            .iter()
            .all(|turn| turn.gaps.tools && turn.usage.input == Some(90))
    );
}

#[test]
fn the_request_as_it_was_sent_is_preferred() {
    let attributes = json!({
        "openinference.span.kind": "LLM",
        "input.value": chat()["request"].to_string(),
        "llm.input_messages.0.message.content": "an abridged copy",
    });
    assert_eq!(sent(&load(&[flat_span(attributes)]).turns[0]), whole());
}

#[test]
fn jaeger_and_older_attribute_names_are_read() {
    let tags = [
        ("gen_ai.prompt.0.role", "user"),
        ("gen_ai.prompt.0.content", "q"),
        ("gen_ai.completion.0.content", "a"),
    ];
    let tags = tags.map(|(key, value)| json!({"key": key, "type": "string", "value": value}));
    let trace = load(&[
        json!({"data": [{"spans": [{"traceID": "t", "spanID": "1", "startTime": 1_790_000_000_000_000_i64, "tags": tags}]}]}),
    ]);
    let turn = &trace.turns[0];
    assert_eq!(
        [sent(turn), replied(turn)].concat(),
        ["user: q", "assistant: a"]
    );
    assert_eq!(
        turn.time.as_ref().map(Time::as_str),
        Some("2026-09-21T14:13:20Z")
    );
}

/// A call's thread, agent and user.
fn filed_under(turn: &Turn) -> [String; 3] {
    let name = |name: Option<&str>| name.unwrap_or_default().to_owned();
    [
        turn.thread.to_string(),
        name(turn.bot.as_deref()),
        name(turn.exchange.ids.user.as_deref()),
    ]
}

fn metadata<'a>(turn: &'a Turn, key: &str) -> Option<&'a str> {
    let found = turn.exchange.metadata.iter().find(|(own, _)| &**own == key);
    found.map(|(_, value)| value.as_str())
}

#[test]
fn a_call_takes_its_ids_from_the_nearest_span_or_resource_that_has_them() {
    let mut call = span("call", "inner", 3, gen_ai());
    call["endTimeUnixNano"] = json!("1790000004500000000");
    let inner =
        json!({"openinference.span.kind": "AGENT", "graph.node.id": "Refunds", "shop.plan": "pro"});
    for conversation in [
        json!({"gen_ai.conversation.id": "chat-7"}),
        json!({"session.id": "chat-7"}),
        json!({"metadata": r#"{"thread_id": "chat-7"}"#}),
        json!({"ai.telemetry.metadata.sessionId": "chat-7"}),
    ] {
        let mut export = otlp(&[
            call.clone(),
            span("inner", "outer", 2, inner.clone()),
            span("outer", "root", 1, json!({"gen_ai.agent.name": "Desk"})),
            span("root", "", 0, conversation),
        ]);
        export["resourceSpans"][0]["resource"] =
            json!({"attributes": {"user.id": "ada", "shop.plan": "free"}});
        let turn = &load(&[export]).turns[0];
        assert_eq!(filed_under(turn), ["chat-7", "Refunds", "ada"]);
        assert_eq!(metadata(turn, "shop.plan"), Some("pro"));
        assert_eq!(turn.exchange.ids.trace.as_deref(), Some("t"));
        assert_eq!(turn.exchange.ids.span.as_deref(), Some("call"));
        assert_eq!(turn.exchange.duration, Some(Duration::from_millis(1500)));
    }
}

fn logs(records: &[Value]) -> Value {
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
}

#[test]
fn calls_that_are_only_logged_stay_apart_inside_one_span_or_none() {
    let whole_call = |text: &str| {
        let messages = json!([{"role": "user", "content": text}]);
        vec![
            json!({"eventName": "gen_ai.client.inference.operation.details", "attributes": {"gen_ai.input.messages": messages}}),
        ]
    };
    let by_message = |text: &str| {
        vec![
            json!({"eventName": "gen_ai.user.message", "body": {"content": text}}),
            json!({"eventName": "gen_ai.choice", "body": {"message": {"content": "a"}}}),
        ]
    };
    for events in [
        ["one", "two"].map(whole_call),
        ["one", "two"].map(by_message),
    ] {
        for parent in [json!("job"), Value::Null] {
            let mut events = events.concat();
            for event in &mut events {
                event["traceId"] = json!("t");
                event["spanId"] = parent.clone();
            }
            let trace = load(&[logs(&events), otlp(&[span("job", "", 0, json!({}))])]);
            let all: Vec<_> = trace.turns.iter().map(|turn| sent(turn)).collect();
            assert_eq!(all, [["user: one"], ["user: two"]]);
        }
    }
}

fn generation(input: Value) -> Value {
    json!({"id": "g", "traceId": "t", "type": "GENERATION", "startTime": "2026-12-01T09:30:00Z", "model": "gpt-4o", "input": input, "output": "a"})
}

#[test]
fn langfuse_is_read_in_snake_case_and_with_its_trace_s_session() {
    let turn = &load(&[json!({
        "id": "g", "trace_id": "t", "type": "GENERATION", "start_time": "2026-12-01 09:30:00.000000",
        "provided_model_name": "gpt-4o", "input": r#"[{"role": "user", "content": "q"}]"#, "usage_details": {"input": 8},
    })]).turns[0];
    assert_eq!(sent(turn), ["user: q"]);
    assert_eq!(
        (turn.model.as_deref(), turn.usage.input),
        (Some("gpt-4o"), Some(8))
    );
    assert_eq!(
        turn.time.as_ref().map(Time::as_str),
        Some("2026-12-01T09:30:00Z")
    );

    let mut call = generation(json!("q"));
    call["output"] = Value::Null;
    call["parentObservationId"] = json!("up");
    let agent = json!({"id": "up", "traceId": "t", "type": "AGENT", "name": "Desk"});
    let moment = json!({"id": "m", "traceId": "t", "type": "GENERATION", "name": "chat.success-2", "startTime": "2026-12-01T09:30:02Z", "output": ["Y", "es."]});
    let trace = load(&[
        json!({"trace": {"sessionId": "chat-7", "userId": "ada"}, "observations": [call, agent, moment]}),
    ]);
    assert_eq!(trace.turns.len(), 1);
    assert_eq!(replied(&trace.turns[0]), ["assistant: Yes."]);
    assert_eq!(filed_under(&trace.turns[0]), ["chat-7", "Desk", "ada"]);
}

fn langchain(class: &str, fields: Value) -> Value {
    json!({"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", class], "kwargs": fields})
}

/// The two halves of a run, as LangSmith's SDK sends them.
fn langsmith_run() -> [Value; 2] {
    let asked = langchain("HumanMessage", json!({"type": "human", "content": "q"}));
    let usage = json!({"input_tokens": 40, "output_tokens": 1});
    let said = langchain(
        "AIMessage",
        json!({"type": "ai", "content": "a", "usage_metadata": usage}),
    );
    let tools = json!([{"type": "function", "function": {"name": "find"}}]);
    [
        json!({
            "id": "r", "trace_id": "t", "dotted_order": "1", "run_type": "llm", "session_id": "the project",
            "start_time": "2026-12-01T09:30:00.5", "inputs": {"messages": [[asked]]}, "outputs": {},
            "extra": {"metadata": {"thread_id": "chat-7"}, "invocation_params": {"model": "gpt-4o", "tools": tools}},
        }),
        json!({
            "id": "r", "trace_id": "t", "dotted_order": "1", "end_time": "2026-12-01T09:30:02.5",
            "outputs": {"generations": [[{"text": "a", "message": said}]]},
        }),
    ]
}

#[test]
fn a_langsmith_run_is_one_turn_however_its_halves_arrive() {
    let [post, patch] = langsmith_run();
    for records in [
        vec![post.clone(), patch.clone()],
        vec![patch.clone(), post.clone()],
        vec![json!({"post": [post], "patch": [patch]})],
    ] {
        let trace = load(&records);
        let [turn] = &trace.turns.to_vec()[..] else {
            panic!("{} turns", trace.turns.len())
        };
        assert_eq!(
            [sent(turn), replied(turn)].concat(),
            ["offers find", "user: q", "assistant: a"]
        );
        assert_eq!(filed_under(turn), ["chat-7", "", ""]);
        assert_eq!(turn.usage.input, Some(40));
        assert_eq!(turn.exchange.duration, Some(Duration::from_secs(2)));
    }
    assert!(load(&[post]).turns[0].reply.is_none());
}

#[test]
fn a_spans_metadata_keeps_no_credential_at_any_depth() {
    let filed = json!({
        "metadata.api_key": "made-up",
        "metadata.hook": "https://ada:made-up@shop.example/in?sig=made-up",
        "metadata.tries": r#"[{"authorization": "made-up", "status": 500}]"#,
    });
    let spans = [
        span("call", "root", 1, gen_ai()),
        span("root", "", 0, filed),
    ];
    let turn = &load(&[otlp(&spans)]).turns[0];
    assert_eq!(metadata(turn, "api_key"), None);
    assert_eq!(metadata(turn, "hook"), Some("https://shop.example/in"));
    assert_eq!(metadata(turn, "tries"), Some(r#"[{"status":500}]"#));
}

fn exchange(question: &str, answer: &str) -> Value {
    let said = |role: &str, text: &str| json!([{"role": role, "content": text}]).to_string();
    json!({
        "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o",
        "gen_ai.input.messages": said("user", question), "gen_ai.output.messages": said("assistant", answer),
    })
}

#[test]
fn a_span_within_another_is_the_same_call_only_if_it_was_asked_the_same() {
    let outer = span("out", "", 1, exchange("High tide?", "At six."));
    let tool = span(
        "tool",
        "out",
        2,
        json!({"gen_ai.operation.name": "execute_tool"}),
    );
    let inner = |parent: &str, question: &str| span("in", parent, 3, exchange(question, "Yes."));
    for (spans, count) in [
        (vec![outer.clone(), tool, inner("tool", "High tide?")], 2),
        (vec![outer.clone(), inner("out", "Is this polite?")], 2),
        (vec![outer, inner("out", "Answer this: High tide?")], 1),
    ] {
        assert_eq!(load(&[otlp(&spans)]).turns.len(), count);
    }
}

#[test]
fn the_bodies_that_mlflow_and_logfire_keep_are_calls() {
    let request = ask("s", "q").to_string();
    let reply = completion("a");
    let trace = load(&[otlp(&[
        span(
            "1",
            "",
            1,
            json!({"mlflow.spanType": "\"CHAT_MODEL\"", "mlflow.spanInputs": request, "mlflow.spanOutputs": reply.to_string()}),
        ),
        span(
            "2",
            "",
            2,
            json!({"request_data": request, "response_data": reply["choices"][0].to_string()}),
        ),
        span(
            "3",
            "",
            3,
            json!({"mlflow.spanType": "\"CHAIN\"", "mlflow.spanInputs": request}),
        ),
        span("4", "", 4, json!({"request_data": r#"{"path": "/"}"#})),
    ])]);
    assert_eq!(pairs(&trace), ["q > a", "q > a"]);
}

#[test]
fn a_call_that_two_libraries_report_in_traces_of_their_own_is_one_turn() {
    let timed = |name: &str, [start, end]: [u64; 2], output: u64, mut attributes: Value| {
        attributes["gen_ai.usage.output_tokens"] = json!(output);
        let id = format!("{name}{start}");
        let mut span = span(&id, "", start, attributes);
        span["endTimeUnixNano"] = json!(((1_790_000_000 + end) * 1_000_000_000).to_string());
        span["traceId"] = json!(id);
        span["name"] = json!(name);
        span
    };
    let sizes = |spans: &[Value]| {
        let trace = load(&[otlp(spans)]);
        Vec::from_iter(trace.turns.iter().map(|turn| sent(turn).len()))
    };
    let outer = |start| timed("framework", [start, 9], 7, gen_ai());
    let inner = |start| timed("sdk", [start, 8], 7, without_content());
    assert_eq!(sizes(&[inner(2), outer(1)]), [5]);
    assert_eq!(sizes(&[timed("sdk", [2, 8], 7, gen_ai()), outer(1)]), [5]);
    assert_eq!(sizes(&[inner(3), inner(4), outer(1), outer(2)]), [5, 5]);
    let streamed = [
        ("sdk", 2, 6, without_content()),
        ("framework", 1, 7, gen_ai()),
    ];
    let streamed = streamed
        .map(|(name, start, output, it)| timed(name, [start, 8], output, with_response(it, "r")));
    assert_eq!(sizes(&streamed), [5]);
    for other in [
        timed("sdk", [2, 10], 7, without_content()),
        timed("sdk", [2, 8], 6, without_content()),
        timed("framework", [2, 8], 7, without_content()),
    ] {
        assert_eq!(sizes(&[other, outer(1)]), [5, 0]);
    }

    let call = |[model, system, reply]: [&str; 3]| {
        let message =
            |role, text: &str| json!({"role": role, "parts": [{"type": "text", "content": text}]});
        json!({
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": model,
            "gen_ai.input.messages": [message("system", &format!("{}{system}", "Read with care. ".repeat(5))), message("user", "You fools")],
            "gen_ai.output.messages": [message("assistant", reply)],
        })
    };
    let first = timed(
        "framework",
        [1, 9],
        1,
        call(["gpt-4o", "Is it rude?", "Rude"]),
    );
    for (other, turns) in [
        (["openai/gpt-4o-2024-08-06", "Is it rude?", "Rude"], 1),
        (["gpt-4o-mini", "Is it rude?", "Rude"], 2),
        (["gpt-4o", "Is it a threat?", "Rude"], 2),
        (["gpt-4o", "Is it rude?", "Polite"], 2),
    ] {
        let second = timed("sdk", [2, 8], 1, call(other));
        assert_eq!(sizes(&[first.clone(), second]).len(), turns, "{other:?}");
    }
    let failed = |name, times, error| {
        let mut span = timed(name, times, 0, without_content());
        span["status"] = json!({"code": 2, "message": error});
        span
    };
    for (error, turns) in [("Error: timed out", 1), ("", 1), ("429", 2)] {
        let spans = [failed("a", [1, 9], error), failed("b", [2, 8], "timed out")];
        assert_eq!(sizes(&spans).len(), turns);
    }
}

#[test]
fn a_span_s_time_and_conversation_are_read_as_a_log_s_are() {
    for count in [
        json!(1_772_359_200),
        json!(1_772_359_200_000_i64),
        json!(1_772_359_200.25),
    ] {
        let mut record = crate::fixtures::flat_span(gen_ai());
        record["start_time"] = count;
        record["attributes"]["metadata"] = json!({"chat_id": "abc"});
        let turn = &load(&[record]).turns[0];
        assert_eq!(
            turn.time.as_ref().map(Time::as_str),
            Some("2026-03-01T10:00:00Z")
        );
        assert_eq!(turn.thread.to_string(), "abc");
    }
}

#[test]
fn what_a_span_or_a_run_says_plainly_is_not_overruled() {
    let mut attributes = gen_ai();
    attributes["metadata"] = json!({"conversation_id": "c", "thread_id": "t"});
    attributes["gen_ai.input.messages"] = json!([
        {"role": "system", "parts": []},
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}]},
    ]);
    let trace = load(&[crate::fixtures::flat_span(attributes)]);
    assert_eq!(trace.turns[0].thread.to_string(), "t");
    assert!(!trace.turns[0].gaps.dropped);

    let messages = json!([{"role": "user", "content": "Hi"}]);
    let outputs = json!({"generations": [[{"text": "Yes."}]], "llm_output": {"token_usage": {}}});
    let run = json!({"id": "1", "run_type": "llm", "inputs": {"messages": messages}, "outputs": outputs, "prompt_tokens": 100});
    assert_eq!(load(&[run]).turns[0].usage.input, Some(100));
}
