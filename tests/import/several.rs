//! Records that hold more than one call.

use serde_json::{Value, json};

use crate::fixtures::ask;
use crate::support::shown;
use crate::{MODELS, completion, lines, load, load_lines, pairs};

fn call(number: usize) -> Value {
    json!({"request": ask("s", &format!("q{number}")), "response": completion(&format!("a{number}"))})
}

fn as_text(number: usize) -> Value {
    json!({"prompt": format!("q{number}"), "response": format!("a{number}")})
}

#[test]
fn each_call_of_a_record_is_read_with_its_own_reply() {
    for call in [call, as_text] {
        let mut with_list = call(1);
        with_list["steps"] = json!([call(2), call(3)]);
        let mut with_keys = call(1);
        with_keys["judge"] = call(2);
        with_keys["answer"] = call(3);
        for record in [
            json!({"a": call(1), "b": call(2), "c": call(3)}),
            json!({"store": {"table": {"1": call(1), "2": call(2), "3": call(3)}}}),
            json!({"first": call(1), "later": {"all": [call(2), call(3)]}}),
            json!({"rows": [[1, call(1).to_string()], [2, call(2)], [3, call(3)]]}),
            json!({"body": {"a": call(1), "b": call(2), "c": call(3)}}),
            with_list,
            with_keys,
        ] {
            let trace = load(std::slice::from_ref(&record));
            assert_eq!(pairs(&trace), ["q1 > a1", "q2 > a2", "q3 > a3"], "{record}");
        }
    }
}

#[test]
fn a_request_without_a_reply_is_not_given_another_s() {
    let trace = load(&[
        json!({"rewrite": {"request": ask("s", "q1")}, "answer": call(2)}),
        json!({"a": ask("s", "q3"), "b": ask("s", "q4")}),
    ]);
    assert_eq!(pairs(&trace), ["q1 > ", "q2 > a2", "q3 > ", "q4 > "]);
}

#[test]
fn a_copy_a_summary_or_an_example_is_no_second_call() {
    let beside = |key: &str, value: Value| {
        let mut record = call(1);
        record[key] = value;
        record
    };
    for record in [
        beside("original", ask("before the gateway", "q1")),
        beside("upstream", call(1)),
        beside("summary", as_text(1)),
        beside("examples", json!([as_text(2)])),
        beside("metadata", json!({"prompt": "v3", "model": "m"})),
        json!({"prompt": "in short", "response": "a1", "calls": [call(1)]}),
        json!({"payload": ask("s", "q1"), "raw": call(1)}),
    ] {
        let trace = load(std::slice::from_ref(&record));
        assert_eq!(pairs(&trace), ["q1 > a1"], "{record}");
    }
    let log = lines(&[beside("unmasked", ask("s", "other"))]);
    let trace = load_lines("log", &log, &MODELS).unwrap();
    assert_eq!((trace.turns.len(), trace.problems.len()), (1, 1));
}

#[test]
fn a_call_takes_the_ids_around_it_and_not_its_neighbour_s() {
    let mut first = call(1);
    first["session_id"] = json!("own");
    let trace = load(&[
        json!({"a": first, "b": call(2)}),
        json!({"session_id": "all", "a": call(3), "b": call(4)}),
    ]);
    let threads: Vec<_> = trace.turns.iter().map(|turn| shown(&turn.thread)).collect();
    assert_eq!(threads, ["own", "#1", "all", "all"]);
}

#[cfg(unix)]
#[test]
fn a_command_reads_more_files_than_may_be_open_at_once() {
    let sandbox = crate::support::Sandbox::new();
    for number in 0..100 {
        let messages = json!([{"role": "user", "content": format!("Question {number}")}]);
        sandbox.write_lines(
            &format!("{number}.jsonl"),
            &[json!({"model": "m", "messages": messages})],
        );
    }
    let script = r#"ulimit -n 32 && exec "$0" turns *.jsonl --json"#;
    let mut command = std::process::Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_promptscope")]);
    let output = command
        .current_dir(sandbox.root())
        .envs(sandbox.environment())
        .output()
        .unwrap();
    let turns: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(turns.len(), 100);
}
