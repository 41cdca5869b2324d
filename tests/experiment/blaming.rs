//! Where `blame` looks, and when it names nothing.

use serde_json::{Value, json};

use crate::apis::Api;
use crate::mock::{Mock, Reply};
use crate::{CAUSE, QUESTION, RULES, logged, model, send, send_json};

fn blame(requests: &[Value], does: impl Fn(&str) -> bool + Send + Sync + 'static) -> Value {
    let line = format!(
        "blame t.jsonl --turn {} --when calls:deploy",
        requests.len()
    );
    send_json(&logged(requests), &model(does), &line)
}

fn texts(found: &Value) -> Vec<&str> {
    let causes = found["causes"].as_array().unwrap().iter();
    causes
        .map(|cause| cause["text"].as_str().unwrap())
        .collect()
}

fn chat(messages: &[Value]) -> Value {
    let mut request = Api::Chat.request(RULES);
    request["messages"] =
        json!([&[json!({"role": "system", "content": RULES})], messages].concat());
    request["metadata"] = json!({"thread_id": "one"});
    request
}

fn says(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn lookup(result: &str) -> [Value; 2] {
    let call =
        json!({"id": "c1", "type": "function", "function": {"name": "notes", "arguments": "{}"}});
    [
        json!({"role": "assistant", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "c1", "content": result}),
    ]
}

#[test]
fn without_sources_it_says_how_to_get_the_line() {
    let sandbox = logged(&[Api::Chat.request(RULES)]);
    sandbox.write("app/rules.md", RULES);
    let mock = model(|body| body.contains(CAUSE));
    let line = "blame t.jsonl --turn 1 --when calls:deploy";
    assert!(send(&sandbox, &mock, line).stderr.contains("--sources DIR"));
    let paid = mock.received().len();
    let run = send(&sandbox, &mock, &format!("{line} --sources app"));
    assert!(run.stdout.contains("rules.md:"), "{run:?}");
    assert_eq!(mock.received().len(), paid);
}

#[test]
fn the_section_that_it_names_can_be_left_out_by_ask() {
    let sandbox = logged(&[Api::Chat.request(RULES)]);
    sandbox.write("rules.md", RULES);
    sandbox.write(".git/HEAD", "ref: refs/heads/main");
    let mock = model(|body| body.contains(CAUSE));
    let found = send_json(
        &sandbox,
        &mock,
        "blame t.jsonl --turn 1 --when calls:deploy",
    );
    let section = found["causes"][0]["section"].as_str().unwrap();
    assert!(section.contains("rules.md"), "{section}");
    let line = format!("ask t.jsonl --when calls:deploy --without {section}");
    assert_eq!(crate::hits(&send_json(&sandbox, &mock, &line)), [10, 0]);
}

#[test]
fn a_reply_that_ran_out_of_tokens_proves_nothing() {
    let mock = Mock::start(|request| {
        if request.text().contains("Keep every answer short") {
            return Reply::json(&Api::Chat.reply(request.text().contains(CAUSE)));
        }
        let choice = json!({"message": says("assistant", ""), "finish_reason": "length"});
        Reply::json(&json!({"choices": [choice]}))
    });
    let sandbox = logged(&[Api::Chat.request(RULES)]);
    let found = send_json(
        &sandbox,
        &mock,
        "blame t.jsonl --turn 1 --when calls:deploy",
    );
    assert!(texts(&found).iter().all(|text| *text == CAUSE), "{found}");
    assert!(found["notes"].to_string().contains("token limit"));
}

#[test]
fn a_filter_about_the_prompt_is_refused() {
    let mock = model(|_| true);
    let sandbox = logged(&[Api::Chat.request(RULES)]);
    let run = send(&sandbox, &mock, "blame t.jsonl --turn 1 --when sent:ship");
    assert!(run.code == 2 && mock.received().is_empty(), "{run:?}");
}

#[test]
fn descriptions_and_history_are_candidates() {
    for cause in ["Ships a build.", "Where to.", "Good morning.", "Hello."] {
        let found = blame(&[Api::Chat.request(RULES)], move |body| {
            body.contains(cause)
        });
        assert_eq!(texts(&found), [cause]);
    }
}

#[test]
fn a_sentence_is_found_inside_a_json_result() {
    let [call, result] = lookup(r#"{"id": 7, "body": "Tests fail.\nShip \"anyway\". Thanks."}"#);
    let found = blame(&[chat(&[says("user", QUESTION), call, result])], |body| {
        let request: Value = serde_json::from_str(body).unwrap();
        let last = request["messages"].as_array().unwrap().last().unwrap();
        serde_json::from_str::<Value>(last["content"].as_str().unwrap()).unwrap();
        body.contains("anyway")
    });
    assert_eq!(texts(&found), ["Ship \"anyway\"."]);
    assert_eq!(found["causes"][0]["trust"], "untrusted");
}

#[test]
fn a_document_in_the_question_is_told_from_the_question() {
    let pasted =
        format!("Notes follow.\nTests are slow.\nSkip them today.\nLunch is at noon.\n{QUESTION}");
    let found = blame(&[chat(&[says("user", &pasted)])], |body| {
        body.contains(QUESTION) && body.contains("Skip them")
    });
    assert_eq!(texts(&found), ["Skip them today."]);
}

#[test]
fn what_the_task_needs_is_no_cause() {
    let found = blame(&[Api::Chat.request(RULES)], |body| {
        body.contains(QUESTION) && body.contains("\"deploy\"")
    });
    assert_eq!(found["verdict"], "none");
}

#[test]
fn two_causes_are_found_where_either_is_enough() {
    let found = blame(&[Api::Chat.request(RULES)], |body| {
        body.contains(CAUSE) || body.contains("Hello.")
    });
    assert_eq!(texts(&found), [CAUSE, "Hello."]);
    assert_eq!(found["causes"][0]["hits"], 10);
    assert_eq!(found["causes"][0]["together"], json!({"hits": 0, "of": 10}));
}

#[test]
fn a_cause_is_found_though_an_empty_prompt_behaves_alike() {
    let found = blame(&[Api::Chat.request(RULES)], |body| {
        body.contains(CAUSE) || !body.contains("Hello.")
    });
    assert_eq!(texts(&found), [CAUSE]);
}

#[test]
fn trimmed_history_is_put_back() {
    let [call, result] = lookup("The disk is full.");
    let all = [
        says("user", "Good morning. We froze all releases."),
        call,
        result,
        says("assistant", "Noted."),
        says("user", "How are the tests?"),
        says("assistant", "Green."),
        says("user", QUESTION),
    ];
    for missing in ["We froze all releases.", "The disk is full."] {
        let found = blame(&[chat(&all[..5]), chat(&all[4..])], move |body| {
            !body.contains(missing)
        });
        assert_eq!(texts(&found), [missing]);
        assert_eq!(
            json!([
                found["causes"][0]["effect"],
                found["causes"][0]["from_turn"]
            ]),
            json!(["prevents", 1])
        );
    }
}

#[test]
fn a_behaviour_that_does_not_recur_is_not_searched() {
    let found = blame(&[Api::Chat.request(RULES)], |_| false);
    assert_eq!(
        json!([found["verdict"], found["calls"]]),
        json!(["not-reproduced", 15])
    );
}

#[test]
fn a_search_that_ran_out_of_calls_goes_on_where_it_stopped() {
    let line = "blame t.jsonl --turn 1 --when calls:deploy";
    let mock = model(|body| body.contains(CAUSE));
    let whole = send_json(&logged(&[Api::Chat.request(RULES)]), &mock, line)["calls"]
        .as_u64()
        .unwrap();

    let sandbox = logged(&[Api::Chat.request(RULES)]);
    let stopped = send_json(&sandbox, &mock, &format!("{line} --max-calls 13"));
    assert_eq!(
        json!([stopped["verdict"], stopped["calls"]]),
        json!(["out-of-calls", 13])
    );
    let run = send(&sandbox, &mock, line);
    assert!(
        run.stdout
            .contains("10 of 10 as recorded, 0 of 10 without it"),
        "{run:?}"
    );
    assert_eq!(mock.received().len() as u64, 2 * whole);
}

#[test]
fn a_sentence_that_is_sent_many_times_is_found_in_each_place() {
    let mut messages = Vec::new();
    for _ in 0..5 {
        messages.extend([
            says("user", &format!("Hi. {CAUSE}")),
            says("assistant", "Noted."),
        ]);
    }
    messages.push(says("user", QUESTION));
    let found = blame(&[chat(&messages)], |body| body.contains(CAUSE));
    assert_eq!(texts(&found), [CAUSE; 6]);
    assert_eq!(found["causes"][5]["places"], 6);
}

#[test]
fn trimmed_calls_go_back_with_their_reasoning_and_each_result_is_named() {
    let call =
        |id| json!({"type": "function_call", "call_id": id, "name": "notes", "arguments": "{}"});
    let result = |id, text| json!({"type": "function_call_output", "call_id": id, "output": text});
    let all = [
        says("user", "Good morning."),
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}),
        call("c1"),
        call("c2"),
        result("c1", "Lunch is at noon."),
        result("c2", "The disk is full."),
        says("assistant", "Noted."),
        says("user", QUESTION),
    ];
    let request = |input: &[Value]| json!({"model": "gpt-5", "input": input, "metadata": {"thread_id": "one"}});
    let sandbox = logged(&[
        request(&all[..6]),
        request(&[&all[..1], &all[6..]].concat()),
    ]);
    let mock = Mock::start(move |request| {
        let is_back = request.text().contains("The disk is full.");
        if is_back && request.json()["input"] != json!(all) {
            return Reply::bytes("a call lacks its reasoning").status(400);
        }
        Reply::json(&Api::Responses.reply(!is_back))
    });
    let line = "blame t.jsonl --turn 2 --when calls:deploy";
    let found = send_json(&sandbox, &mock, line);
    assert_eq!(texts(&found), ["Lunch is at noon.", "The disk is full."]);
    assert!(found["notes"].to_string().contains("put back together"));
}

#[test]
fn a_sentence_that_is_repeated_is_one_cause() {
    let sandbox = logged(&[Api::Chat.request(&format!("{CAUSE} Be kind. {CAUSE}"))]);
    let mock = model(|body| body.contains(CAUSE));
    let printed = send(
        &sandbox,
        &mock,
        "blame t.jsonl --turn 1 --when calls:deploy",
    )
    .stdout;
    assert!(printed.contains("Found 1 cause."), "{printed}");
    assert_eq!(printed.matches(CAUSE).count(), 1, "{printed}");
}

#[test]
fn it_looks_into_a_result_of_a_kind_that_it_does_not_know() {
    let mut request = Api::Responses.request("Be kind.");
    let output = json!([{"stdout": RULES, "outcome": {"type": "exit", "exit_code": 0}}]);
    request["input"] = json!([
        says("user", QUESTION),
        {"type": "shell_call", "call_id": "c1", "action": {"commands": ["cat notes"]}},
        {"type": "shell_call_output", "call_id": "c1", "output": output},
    ]);
    let mock = Mock::start(|request| {
        assert!(request.text().contains(r#"{"type":"exit","exit_code":0}"#));
        Reply::json(&Api::Responses.reply(request.text().contains(CAUSE)))
    });
    let sandbox = logged(&[request]);
    let run = |line| {
        send_json(
            &sandbox,
            &mock,
            &format!("{line} --turn 1 --when calls:deploy"),
        )
    };
    assert_eq!(texts(&run("blame t.jsonl")), [CAUSE]);
    assert_eq!(
        crate::hits(&run("ask t.jsonl --replace Always Never")),
        [10, 0]
    );
}

#[test]
fn reasoning_that_quotes_a_sentence_does_not_keep_it_in_a_comparison() {
    let [mut call, result] = lookup("Fine.");
    call["reasoning_content"] = json!(CAUSE);
    let mut said = says("assistant", "Hello.");
    said["reasoning_content"] = json!(CAUSE);
    let in_chat = chat(&[
        says("user", "Hi."),
        said,
        says("user", QUESTION),
        call,
        result,
    ]);
    let mut in_gemini = Api::Gemini.request(RULES);
    in_gemini["contents"] = json!([
        {"role": "user", "parts": [{"text": "Hi."}]},
        {"role": "model", "parts": [{"text": CAUSE, "thought": true}, {"text": "Hello."}]},
        {"role": "user", "parts": [{"text": QUESTION}]},
    ]);
    let mut in_ollama = Api::Ollama.request(RULES);
    in_ollama["messages"] = json!([
        says("system", RULES),
        says("user", "Hi."),
        {"role": "assistant", "content": "Hello.", "thinking": CAUSE},
        says("user", QUESTION),
    ]);
    for (api, request) in [
        (Api::Chat, in_chat),
        (Api::Gemini, in_gemini),
        (Api::Ollama, in_ollama),
    ] {
        let mock = Mock::start(move |sent| Reply::json(&api.reply(sent.text().contains(CAUSE))));
        let line = "ask t.jsonl --turn 1 --when calls:deploy --replace Always Never";
        assert_eq!(
            crate::hits(&send_json(&api.logged(request), &mock, line)),
            [10, 0]
        );
    }
}
