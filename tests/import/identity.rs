//! Whose call a line of a log is.

use serde_json::{Value, json};

use crate::fixtures::ask;
use crate::support::shown;
use crate::{MODELS, completion, load, load_lines, pairs};

fn line(mut fields: Value, request: Value) -> Value {
    fields["request"] = request;
    fields["response"] = completion("Hello.");
    fields
}

fn thread_of(fields: Value) -> String {
    shown(&load(&[line(fields, ask("s", "q"))]).turns[0].thread).to_owned()
}

#[test]
fn a_thread_of_the_program_is_no_conversation() {
    for (fields, thread) in [
        (json!({"thread": "ticket-4"}), "ticket-4"),
        (json!({"thread": "ticket-4", "session_id": "s"}), "ticket-4"),
        (json!({"thread": "thread-4", "level": "INFO"}), "thread-4"),
        (json!({"thread": 4}), "4"),
        (json!({"promptscope": 1, "thread": "Thread-4"}), "Thread-4"),
        (json!({"thread": "https-jsse-nio-443-exec-2"}), "#1"),
        (json!({"thread": "main", "level": "INFO"}), "#1"),
        (
            json!({"thread": "io", "threadId": 9, "loggerName": "a.B"}),
            "#1",
        ),
        (
            json!({"thread": "io", "level": "INFO", "session_id": "s"}),
            "s",
        ),
        (json!({"thread": {"id": 9, "name": "io"}}), "#1"),
    ] {
        assert_eq!(thread_of(fields.clone()), thread, "{fields}");
    }
}

#[test]
fn the_best_name_wins_whether_it_is_on_the_line_or_in_the_request() {
    let (session, conversation) = (json!({"session_id": "s"}), json!({"conversation_id": "c"}));
    for (on_line, in_request) in [(&session, &conversation), (&conversation, &session)] {
        let mut request = ask("s", "q");
        request["metadata"] = in_request.clone();
        let trace = load(&[line(on_line.clone(), request)]);
        assert_eq!(shown(&trace.turns[0].thread), "c");
    }
}

#[test]
fn a_placeholder_is_no_id() {
    for none in ["None", "null", "-", "<nil>", "undefined", "[Redacted]", " "] {
        assert_eq!(thread_of(json!({"session_id": none})), "#1", "{none}");
        assert_eq!(thread_of(json!({"thread": none, "chat_id": "c"})), "c");
    }
}

#[test]
fn strangers_who_got_the_same_greeting_stay_apart() {
    let mut next = ask("s", "q");
    next["messages"].as_array_mut().unwrap().extend([
        json!({"role": "assistant", "content": "Hello."}),
        json!({"role": "user", "content": "more"}),
    ]);
    for fields in [
        r#"{"user": "ID"}"#,
        r#"{"userName": "ID"}"#,
        r#"{"user_email": "ID@h.test"}"#,
        r#"{"customer": {"id": "ID"}}"#,
        r#"{"session": "ID"}"#,
        r#"{"session": {"id": "ID"}}"#,
        r#"{"ctx": {"session_id": "ID"}}"#,
        r#"{"mdc": {"userId": "ID"}}"#,
    ] {
        let of = |id: &str| serde_json::from_str(&fields.replace("ID", id)).unwrap();
        for (second, is_joined) in [("ann", true), ("bo", false)] {
            let trace = load(&[
                line(of("ann"), ask("s", "q")),
                line(of(second), next.clone()),
            ]);
            assert_eq!(trace.turns[1].predecessor.is_some(), is_joined, "{fields}");
        }
    }
}

#[test]
fn a_reply_to_one_user_is_not_given_to_another_s_request() {
    let log = format!(
        "INFO user=ann {}\nINFO user=bo {}\n",
        ask("s", "q"),
        completion("a")
    );
    let trace = load_lines("log", &log, &MODELS).unwrap();
    assert_eq!(pairs(&trace), ["q > "]);
    assert_eq!(trace.problems.len(), 1);
}
