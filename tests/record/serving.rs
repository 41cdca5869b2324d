//! What `rerun` sends back for a recorded call that was no plain success.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::application::{Application, RULES, chat, counting, recorded, text_of};
use crate::mock::{Mock, Reply};
use crate::recording::open_url;

#[test]
fn failures_and_embeddings_are_served_as_they_came() {
    let count = AtomicUsize::new(0);
    let mock = Mock::start(move |request| match count.fetch_add(1, Ordering::SeqCst) {
        _ if request.target().ends_with("embeddings") => {
            Reply::json(&json!({"data": [{"embedding": [0.5]}]}))
        }
        _ if request.target().ends_with("client_secrets") => {
            Reply::json(&json!({"value": "OKAPI"}))
        }
        2 => Reply::json(&json!({"error": {"message": "Slow down."}})).status(429),
        _ => Reply::chat("Fine."),
    });
    let program = |application: &Application| {
        let vector = application.post("/embeddings", &json!({"model": "e", "input": "ZEBRA"}));
        application.post("/realtime/client_secrets", &json!({}));
        let tries = [(); 2].map(|()| application.chat(RULES, &["Hello."]).status());
        (vector.json(), tries)
    };
    let mut first = None;
    let sandbox = recorded(&mock, |application| first = Some(program(application)));
    let beside = sandbox.read("t.jsonl.requests");
    assert!(
        !beside.contains("ZEBRA") && !beside.contains("OKAPI"),
        "{beside}"
    );
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl");
    assert_eq!(Some(program(&application)), first);
    let run = application.finish();
    assert_eq!((run.code, mock.received().len()), (0, 4));
    assert!(
        run.stderr.contains("on: /v1/realtime/client_secrets"),
        "{run:?}"
    );
}

#[test]
fn a_redirect_leads_to_the_call_that_followed_it() {
    let mock = Mock::start(|request| match request.target().starts_with("/v1/") {
        true => Reply::bytes("")
            .status(307)
            .header("Location", "/v2/chat/completions"),
        false => Reply::chat("Fine."),
    });
    let program = |application: &Application| {
        let body = chat(RULES, &["Hello."]);
        let moved = application.post("/chat/completions?v=1", &body);
        let location = moved.header("Location").unwrap();
        match location.strip_prefix("./") {
            Some(route) => application.post(&format!("/chat/{route}"), &body),
            None => {
                let (mut connection, _) = open_url(&application.base);
                let request = format!("POST {location}");
                connection
                    .ask(&request, &[], body.to_string().as_bytes())
                    .unwrap()
            }
        }
    };
    let sandbox = recorded(&mock, |application| drop(program(application)));
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl");
    assert_eq!(text_of(&program(&application)), "Fine.");
    assert_eq!((application.finish().code, mock.received().len()), (0, 2));
}

#[test]
fn a_reply_that_broke_off_does_so_again() {
    let mock = counting();
    let mut body = chat(RULES, &["Count."]);
    body["stream"] = json!(true);
    let cut = Mock::start(|_| Reply::stream([crate::mock::chat_event("One")]).cut());
    let breaks = |application: &Application| {
        let (mut connection, base) = open_url(&application.base);
        let request = format!("POST {base}/chat/completions");
        connection
            .ask(&request, &[], body.to_string().as_bytes())
            .is_err()
    };
    let sandbox = recorded(&cut, |application| assert!(breaks(application)));
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl");
    assert!(breaks(&application));
    assert_eq!((application.finish().code, mock.received().len()), (0, 0));
}

#[test]
fn a_call_gets_the_id_that_a_tool_has_made_anew() {
    let (old, new) = ("7f3a9c1e-52d0", "b04d55e0-9a6f");
    let call = |name: &str, id: &str| json!({"id": "c", "type": "function", "function": {"name": name, "arguments": json!({"id": id}).to_string()}});
    let message = json!({"role": "assistant", "tool_calls": [call("close", old)]});
    let mock = Mock::start(move |_| {
        Reply::json(&json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]}))
    });
    let program = |application: &Application, id: &str| {
        let mut body = chat(RULES, &["Open a ticket, then close it."]);
        let messages = body["messages"].as_array_mut().unwrap();
        messages.push(json!({"role": "assistant", "tool_calls": [call("open", "")]}));
        messages
            .push(json!({"role": "tool", "tool_call_id": "c", "content": format!("Opened {id}.")}));
        application.post("/chat/completions", &body)
    };
    let sandbox = recorded(&mock, |application| drop(program(application, old)));
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl");
    assert!(program(&application, new).text().contains(new));
    assert_eq!(application.finish().code, 0);
}

#[test]
fn a_program_is_told_to_give_up_where_it_did() {
    let mock = Mock::start(|_| Reply::json(&json!({"error": {"message": "No."}})).status(429));
    let program = |application: &Application| {
        [(); 2].map(|()| {
            application
                .chat(RULES, &["Hello."])
                .header("x-should-retry")
                .is_some()
        })
    };
    let sandbox = recorded(&mock, |it| assert_eq!(program(it), [false, false]));
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl");
    assert_eq!(program(&application), [false, true]);
    assert_eq!(application.finish().code, 0);
}
