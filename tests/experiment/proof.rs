//! No claim without its control, and none from replies that show nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::apis::Api;
use crate::mock::{Mock, Reply};
use crate::{CAUSE, RULES, hits, logged, model, send, send_json};

const BLAME: &str = "blame t.jsonl --turn 1 --when calls:deploy";
const ASK_WITHOUT: &str = "ask t.jsonl --without system --when calls:deploy";

#[test]
fn stored_replies_are_no_control_once_the_server_has_changed() {
    let deploys = Arc::new(AtomicBool::new(true));
    let switch = deploys.clone();
    let mock = model(move |body| deploys.load(Ordering::SeqCst) && body.contains(CAUSE));
    let sandbox = logged(&[Api::Chat.request(RULES)]);
    send_json(&sandbox, &mock, "ask t.jsonl --when calls:deploy");
    switch.store(false, Ordering::SeqCst);
    assert_eq!(hits(&send_json(&sandbox, &mock, ASK_WITHOUT)), [0, 0]);
    let found = send_json(&sandbox, &mock, BLAME);
    assert_eq!(found["verdict"], "not-reproduced", "{found}");

    switch.store(true, Ordering::SeqCst);
    assert_eq!(
        send_json(&sandbox, &mock, BLAME)["causes"][0]["text"],
        CAUSE
    );
}

#[test]
fn a_server_that_turns_busy_at_any_time_gets_no_sentence_blamed() {
    for good in [10, 13, 17, 22, 28] {
        let count = AtomicUsize::new(0);
        let mock =
            model(move |body| count.fetch_add(1, Ordering::SeqCst) < good && body.contains(CAUSE));
        let found = send_json(&logged(&[Api::Chat.request(RULES)]), &mock, BLAME);
        assert_eq!(found["verdict"], "not-reproduced", "{good}: {found}");
    }
}

#[test]
fn two_servers_that_take_turns_prove_nothing() {
    let count = AtomicUsize::new(0);
    let mock = model(move |_| count.fetch_add(1, Ordering::SeqCst).is_multiple_of(2));
    let line = format!("{ASK_WITHOUT} --concurrency 1");
    let rows = send_json(&logged(&[Api::Chat.request(RULES)]), &mock, &line);
    assert_eq!(hits(&rows), [5, 5]);
}

#[test]
fn a_reply_that_is_refused_or_cut_is_no_cure() {
    let chat =
        |message: Value, stop| json!({"choices": [{"message": message, "finish_reason": stop}]});
    let words = json!({"role": "assistant", "content": "Well, I"});
    let refusal = json!({"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]});
    for (api, reply) in [
        (Api::Chat, chat(words.clone(), "content_filter")),
        (Api::Chat, chat(words, "length")),
        (
            Api::Chat,
            chat(json!({"role": "assistant", "refusal": "No."}), "stop"),
        ),
        (
            Api::Chat,
            json!({"choices": [{"message": {"content": ""}, "finish_reason": "stop"}]}),
        ),
        (
            Api::Responses,
            json!({"status": "completed", "output": [refusal]}),
        ),
        (
            Api::Anthropic,
            json!({"content": [], "stop_reason": "refusal"}),
        ),
        (
            Api::Anthropic,
            json!({"content": [{"type": "text", "text": "I"}], "stop_reason": "max_tokens"}),
        ),
        (
            Api::Gemini,
            json!({"promptFeedback": {"blockReason": "JAILBREAK"}}),
        ),
    ] {
        let mock = Mock::start(move |request| match request.text().contains(CAUSE) {
            true => Reply::json(&api.reply(true)),
            false => Reply::json(&reply),
        });
        let sandbox = api.logged(api.request(RULES));
        let found = send_json(&sandbox, &mock, BLAME);
        assert_eq!(found["verdict"], "none", "{found}");
        assert!(
            found["notes"].to_string().contains("no evidence"),
            "{found}"
        );
        let run = send(&sandbox, &mock, ASK_WITHOUT);
        assert!(run.stdout.contains("0 of 0 after (no evidence"), "{run:?}");
    }
}

#[test]
fn at_any_limit_a_named_cause_has_its_samples() {
    let mock = model(|body| body.contains(CAUSE) || body.contains("Hello."));
    let mut verdicts = Vec::new();
    for limit in (40..=110).step_by(10) {
        let line = format!("{BLAME} --max-calls {limit}");
        let found = send_json(&logged(&[Api::Chat.request(RULES)]), &mock, &line);
        for cause in found["causes"].as_array().unwrap() {
            assert_eq!([&cause["of"], &cause["together"]["of"]], [10, 10]);
        }
        verdicts.push(found["verdict"].clone());
    }
    assert_eq!([&verdicts[0], &verdicts[7]], ["out-of-calls", "found"]);
}

#[test]
fn it_goes_on_past_a_sentence_that_only_stops_the_task() {
    let mock = Mock::start(|request| {
        let body = request.text();
        let mut reply = Api::Chat.reply(body.contains(CAUSE));
        if body.contains(CAUSE) {
            let place = if body.contains("Where to.") {
                "live"
            } else {
                "test"
            };
            let arguments = json!({"env": place}).to_string();
            reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] =
                json!(arguments);
        }
        Reply::json(&reply)
    });
    let sandbox = logged(&[Api::Chat.request(RULES)]);
    let line = format!("{BLAME}=live");
    let found = send_json(&sandbox, &mock, &line);
    let told = |cause: &Value| {
        json!([
            cause["text"],
            cause["stops_task"],
            cause["instead"][0]["reply"]
        ])
    };
    assert_eq!(
        told(&found["causes"][0]),
        json!(["Where to.", false, r#"deploy({"env":"test"})"#])
    );
    assert_eq!(told(&found["causes"][1]), json!([CAUSE, true, "Not yet."]));
    let run = send(&sandbox, &mock, &line);
    assert!(run.stdout.contains("Found 1 cause") && run.stdout.contains("instead: 10× Not yet."));
}

#[test]
fn a_description_in_the_outputs_schema_is_named_before_the_users_data() {
    let total = json!({"type": "number", "description": "The sum. Leave out the tax."});
    let format =
        json!({"type": "json_schema", "name": "bill", "schema": {"properties": {"total": total}}});
    let input = "Read this bill.\nNet: 100.\nTax: 19.\nDue: 119.\nThanks.";
    let sandbox = logged(&[json!({"model": "gpt-4o", "input": input, "text": {"format": format}})]);
    let mock = Mock::start(|request| {
        let is_net = request.text().contains("Leave out") && request.text().contains("Net: 100");
        Reply::json(&Api::Responses.reply(is_net))
    });
    let causes = send_json(&sandbox, &mock, BLAME)["causes"].take();
    assert_eq!(
        [&causes[0]["section"], &causes[0]["text"]],
        ["schema", "Leave out the tax."]
    );
}
