//! What gateways and frameworks make of a call on its way to the log.

use promptscope::internals::model::{Trace, Trust};
use serde_json::{Value, json};

use crate::{as_extract, completion, found_as, load, sent, trust_of, verdict};

fn says(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

fn litellm(messages: Value) -> Value {
    json!({"call_type": "acompletion", "startTime": 1_796_000_000, "model": "m", "messages": messages, "response": completion("Hello.")})
}

fn langsmith(messages: Value) -> Value {
    json!({"run_type": "llm", "inputs": {"messages": messages}, "outputs": completion("Hello.")})
}

/// Two calls, of which the second could go on from the first.
fn calls_of(users: [&str; 2], record: fn(&str, Value) -> Value) -> [Value; 2] {
    let greeting = says("user", "Hi.");
    let longer = json!([
        greeting,
        says("assistant", "Hello."),
        says("user", "Any Austen?")
    ]);
    [
        record(users[0], json!([greeting])),
        record(users[1], longer),
    ]
}

#[test]
fn users_are_kept_apart_wherever_a_gateway_names_them() {
    fn filed(messages: Value, metadata: Value) -> Value {
        let mut payload = litellm(messages);
        payload["metadata"] = metadata;
        payload
    }
    let records: [fn(&str, Value) -> Value; 6] = [
        |user, messages| filed(messages, json!({"user_api_key_user_id": user})),
        |user, messages| {
            filed(
                messages,
                json!({"user_api_key_user_id": "app", "user_api_key_end_user_id": user}),
            )
        },
        |user, messages| {
            filed(
                messages,
                json!({"user_api_key_user_id": "app", "requester_metadata": {"user_id": user}}),
            )
        },
        |user, messages| {
            filed(
                messages,
                json!({"requester_metadata": {"session_id": user}}),
            )
        },
        |user, messages| json!({"request": {"model": "m", "user_id": user, "messages": messages}, "response": completion("Hello.")}),
        |user, messages| json!({"schemaType": "ModelInvocationLog", "modelId": "m", "requestMetadata": {"user_id": user}, "input": {"inputBodyJson": {"messages": messages}}, "output": {"outputBodyJson": completion("Hello.")}}),
    ];
    let is_joined = |trace: Trace| trace.turns[1].predecessor.is_some();
    for record in records {
        let strangers = calls_of(["ann", "bob"], record);
        assert!(!is_joined(load(&strangers)), "{}", strangers[0]);
        assert!(!is_joined(as_extract(&strangers)), "{}", strangers[0]);
        assert!(is_joined(load(&calls_of(["ann", "ann"], record))));
    }
}

#[test]
fn litellm_gives_the_error_and_a_history_in_geminis_shape() {
    let result = json!({"functionResponse": {"name": "find", "response": {"title": "Emma"}}});
    let mut payload = litellm(json!([{"role": "user", "parts": [result]}]));
    payload["status"] = json!("failure");
    payload["error_information"] = json!({"error_message": "Over quota"});
    let trace = load(&[payload]);
    assert_eq!(trace.turns[0].error.as_deref(), Some("Over quota"));
    assert_eq!(trust_of(&trace.turns[0], "Emma"), Trust::Untrusted);
}

#[test]
fn reasoning_that_is_sent_back_as_a_list_was_sent() {
    for (key, block) in [
        (
            "reasoning_details",
            json!({"type": "reasoning.text", "text": "Shelf nine."}),
        ),
        (
            "thinking_blocks",
            json!({"type": "thinking", "thinking": "Shelf nine."}),
        ),
    ] {
        let reply = json!({"role": "assistant", "content": "Yes.", key: [block]});
        let trace = load(&[litellm(json!([says("user", "Any Austen?"), reply]))]);
        assert_eq!(found_as(&trace, "Shelf nine."), ["sent"]);
    }
}

#[test]
fn what_a_provider_retrieved_into_a_field_of_its_own_may_have_been_read() {
    let mut payload = litellm(json!([says("user", "Any Austen?")]));
    payload["response"]["choices"][0]["message"]["context"] =
        json!({"citations": [{"content": "Emma"}]});
    assert!(verdict(&load(&[payload]), "Emma").starts_with("the model may have read it"));
}

#[test]
fn a_call_that_langchain_keeps_twice_was_sent_once() {
    let block = json!({"type": "tool_use", "id": "c1", "name": "find", "input": {}});
    let mut reply = says("assistant", json!([block]));
    reply["tool_calls"] = json!([{"id": "c1", "name": "find", "args": {"n": 1}}]);
    let trace = load(&[langsmith(json!([says("user", "Hi."), reply]))]);
    assert_eq!(
        sent(&trace.turns[0]),
        ["user: Hi.", "calls find: {\"n\":1}"]
    );
}

#[test]
fn the_result_of_a_providers_tool_is_untrusted_in_a_span() {
    for block in [
        json!({"type": "file_search_call", "results": [{"text": "Emma"}]}),
        json!({"type": "server_tool_call_response", "server_tool_call_response": {"text": "Emma"}}),
    ] {
        let trace = load(&[langsmith(json!([
            says("user", "Hi."),
            says("assistant", json!([block]))
        ]))]);
        assert_eq!(trust_of(&trace.turns[0], "Emma"), Trust::Untrusted);
    }
}

#[test]
fn a_cache_point_that_a_serializer_left_null_hides_no_block() {
    let message = says("user", json!([{"text": "Hi.", "cachePoint": null}]));
    let trace = load(&[json!({"modelId": "m", "messages": [message]})]);
    assert_eq!(sent(&trace.turns[0]), ["user: Hi."]);
}

#[test]
fn an_empty_text_beside_a_functions_result_does_not_hide_it() {
    let part =
        json!({"text": "", "functionResponse": {"name": "find", "response": {"title": "Emma"}}});
    let trace = load(&[json!({"contents": [{"role": "user", "parts": [part]}]})]);
    assert_eq!(found_as(&trace, "Emma"), ["sent"]);
    assert_eq!(trust_of(&trace.turns[0], "Emma"), Trust::Untrusted);
}

#[test]
fn an_empty_id_continues_nobodys_response() {
    let call = |text: &str| {
        let request = json!({"model": "gpt-5", "input": text, "previous_response_id": ""});
        json!({"request": request, "response": {"id": "", "output": [says("assistant", "Yes.")]}})
    };
    let trace = load(&[call("Any Austen?"), call("Any Eliot?")]);
    assert_eq!(sent(&trace.turns[1]), ["user: Any Eliot?"]);
    assert_eq!(trace.turns[1].predecessor, None);
    assert!(!trace.turns[1].gaps.any());
}

#[test]
fn litellm_s_response_is_read_whatever_its_counts_are_called() {
    let mut payload = litellm(json!([says("user", "Hi.")]));
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello."}]});
    payload["call_type"] = json!("responses");
    payload["response"] = json!({"output": [said], "usage": {"prompt_tokens": 60}});
    let trace = load(&[payload]);
    assert_eq!(crate::pairs(&trace), ["Hi. > Hello."]);
    assert_eq!(trace.turns[0].usage.input, Some(60));
}

#[test]
fn a_reply_that_was_logged_as_its_repr_is_the_model_s_and_a_gap() {
    let printed = "Message(content='Hello.', role='assistant')";
    let trace = load(&[litellm(json!([says("user", "Hi."), printed]))]);
    assert!(trace.turns[0].gaps.dropped);
    assert_eq!(trust_of(&trace.turns[0], "Message("), Trust::Contextual);
}

#[test]
fn langchain_s_chat_model_is_a_call() {
    let mut run = langsmith(json!([says("user", "Hi.")]));
    run["run_type"] = json!("chat_model");
    assert_eq!(crate::pairs(&load(&[run])), ["Hi. > Hello."]);
}

#[test]
fn a_fact_reads_the_same_in_a_response_and_beside_it() {
    let request = json!({"model": "m", "messages": [says("user", "Hi.")]});
    for (name, value) in [
        ("error", json!({})),
        ("error", json!("None")),
        (
            "usage",
            json!({"prompt_tokens": 900, "prompt_cache_hit_tokens": 800}),
        ),
        (
            "usage",
            json!({"input_tokens": 900, "input_tokens_details": {"cached_tokens": 800}}),
        ),
    ] {
        let mut within = json!({"request": request, "response": completion("Hello.")});
        within["response"][name] = value.clone();
        let beside = json!({"request": request, "response": "Hello.", name: value});
        let trace = load(&[within, beside]);
        let [within, beside] = [0, 1].map(|at| (trace.turns[at].usage, &trace.turns[at].error));
        assert_eq!((within, beside.1), (beside, &None), "{value}");
    }
}

#[test]
fn langchain_s_messages_read_the_same_in_a_log_and_in_a_run() {
    let messages = json!([
        {"type": "human", "content": "Rain?"},
        {"type": "ai", "content": "", "tool_calls": [{"name": "w", "args": {}, "id": "c", "type": "tool_call"}]},
        {"type": "tool", "content": "Yes.", "tool_call_id": "c"},
    ]);
    let logged = json!({"model": "m", "messages": messages, "response": "Yes."});
    let [logged, run] = [logged, langsmith(messages)].map(|it| crate::sent(&load(&[it]).turns[0]));
    assert_eq!(logged, run);
}
