//! The filter language, the flags that select turns, and `threads`.

use promptscope::internals::cancel::Cancel;
use promptscope::internals::filter::{Filter, Remarks, quoted};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::logs::{answered, call, load, numbers, offering, plain, result, user};
use crate::support::{Sandbox, seeded};

fn says(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

/// Ana's deploy fails in turns 1 and 3. Ben's call, turn 2, is refused.
fn log() -> Vec<Value> {
    let system = "# Role\nYou deploy.\n\n# Limits\nAt most 3 a day.\n";
    let asked = [user("Deploy ACC-17, s'il vous plaît.")];
    let failed = [asked[0].clone(), call("deploy"), result("Error: no disk")];
    let mut turns = vec![
        answered(call("deploy"), offering(&["deploy"], plain(system, &asked))),
        plain("You are a billing specialist.", &[user("Hello.")]),
        answered(
            says("I don't know."),
            offering(&["deploy"], plain(system, &failed)),
        ),
    ];
    for (index, (turn, thread)) in turns.iter_mut().zip(["ana", "ben", "ana"]).enumerate() {
        turn["promptscope"] = json!(1);
        turn["thread"] = json!(thread);
        turn["time"] = json!(format!("2026-03-0{}T10:00:00Z", index + 1));
    }
    turns[1]["error"] = json!("overloaded");
    turns[1]["request"]["metadata"] = json!({"release": "v2", "plan": {"seats": 4}});
    turns
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &log());
    sandbox
}

#[test]
fn each_term_selects_its_turns_and_says_the_same_of_a_lone_turn() {
    let trace = load(&log());
    let cases: &[(&str, &[usize])] = &[
        ("", &[1, 2, 3]),
        (r"sent:ACC-\d+", &[1, 3]),
        ("sent:acc-17", &[1, 3]),
        ("sent:Acc-17", &[]),
        ("sent:disk", &[3]),
        ("system:disk", &[]),
        ("system:'billing specialist'", &[2]),
        (r"system:'deploy\.\s+# Limits'", &[1, 3]),
        ("says:don't", &[3]),
        ("calls:deploy", &[1]),
        ("calls:dep", &[]),
        ("calls:*", &[1]),
        (r"calls:deploy='^\{'", &[1]),
        ("calls:deploy=production", &[]),
        ("offers:deploy -calls:deploy", &[3]),
        ("THREAD:ana", &[1, 3]),
        ("conversation:ana", &[1, 3]),
        ("model:gpt-4*", &[1, 2, 3]),
        ("meta.release:v2", &[2]),
        ("meta.plan.seats:4", &[2]),
        ("is:failed", &[2]),
        ("is:tool-error", &[3]),
        ("tokens<30", &[2]),
        ("tokens>1k", &[]),
        ("after:2026-03-02", &[2, 3]),
        ("before:2026-03-02T11:00+01:00", &[1]),
        ("turn:2-", &[2, 3]),
    ];
    for (written, expected) in cases {
        let filter = Filter::parse(written).unwrap();
        let selected = filter
            .select(&trace, Remarks::default(), &Cancel::default())
            .unwrap();
        assert_eq!(numbers(&selected), *expected, "{written}");
        for turn in &trace.turns {
            assert_eq!(filter.holds(turn), selected.contains(&turn.id), "{written}");
        }
    }
}

#[test]
fn a_mistake_is_underlined() {
    let error = Filter::parse("is:failed cals:deploy tokens>3").unwrap_err();
    assert_eq!(
        error.to_string(),
        "in `cals:deploy`: there is no term `cals:`; did you mean `calls:`?\n  \
         is:failed cals:deploy tokens>3\n            ^^^^^^^^^^^"
    );
    let wrong = [
        "refund",
        "says:",
        "says:(",
        "says:'a b",
        "is:odd",
        "tokens=3",
        "tokens>8k5",
        "after:noon",
        "finding:none",
        "turn:3-1",
    ];
    for term in wrong {
        let message = Filter::parse(&format!("is:failed {term}"))
            .unwrap_err()
            .to_string();
        assert!(message.starts_with(&format!("in `{term}`")), "{message}");
    }
}

#[test]
fn a_filter_on_time_refuses_a_date_that_may_be_two_days() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "time,prompt,response\n1/3/2026 9:05,Hi,Hello\n");
    let error = sandbox
        .run(&["turns", "a.csv", "--where", "after:2026-02-01"])
        .stderr;
    assert!(error.contains("a.csv:2"), "{error}");
    assert!(error.contains("`1/3/2026 9:05` is the day"), "{error}");
    sandbox.write("rules.toml", "[[expect]]\nmust = 'after:2026-01-01'");
    let by_rule = sandbox.run(&["check", "a.csv", "--expect", "rules.toml"]);
    assert_eq!((by_rule.code, by_rule.stderr), (2, error));

    sandbox.write("a.csv", "time,prompt,response\n46095.37,Hi,Hello\n");
    let run = sandbox.run(&["turns", "a.csv", "--where", "after:2026-02-01"]);
    assert!(
        run.code == 2 && run.stderr.contains("a.csv:2: `46095.37` cannot be read"),
        "{run:?}"
    );

    sandbox.write("a.csv", "prompt,response\nHi,Hello\n");
    let run = sandbox.run(&["turns", "a.csv", "--where", "after:2026-02-01"]);
    assert!(run.stderr.contains("none has a time"), "{run:?}");
}

#[test]
fn commands_take_the_same_flags() {
    let sandbox = sandbox();
    let turns = sandbox.json(&["turns", "a.jsonl", "--where", "-is:failed", "--turn", "2-3"]);
    assert_eq!(turns.as_array().unwrap().len(), 1);
    assert_eq!(turns[0]["turn"], 3);
    assert_eq!(turns[0]["asked"], "← Error: no disk");
    assert_eq!(turns[0]["answered"], "I don't know.");

    let report = sandbox
        .run(&["export", "a.jsonl", "--thread", "ana"])
        .stdout;
    assert!(
        report.contains("2 of 3 turns") && !report.contains("billing"),
        "{report}"
    );
    let costs = sandbox.json(&["costs", "a.jsonl", "--turn", "3"]);
    assert_eq!(costs["total"], turns[0]["tokens"]);

    let found = sandbox
        .run(&["find", "a.jsonl", "a.jsonl", "ACC-17", "--turn", "3"])
        .stdout;
    assert!(
        found.starts_with("in 1 selected turn: sent in turn 3"),
        "{found}"
    );

    assert!(
        found.contains("sent in 1 of 2 conversations: ana"),
        "{found}"
    );

    let mistyped = sandbox.run(&["check", "a.jsonl", "--thread", "anna"]);
    assert_eq!(mistyped.code, 2);
    assert!(mistyped.stderr.contains("`ana`"), "{}", mistyped.stderr);
}

#[test]
fn threads_lists_whole_conversations_from_several_files() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("a.jsonl", &log()[..2]);
    sandbox.write_lines("b.jsonl", &log()[2..]);
    let all = sandbox.json(&["threads", "a.jsonl", "b.jsonl"]);
    assert_eq!(all[0]["turns"], json!([1, 3]));
    assert_eq!(all[1]["thread"], "ben");
    assert_eq!(all[1]["errors"], 1);
    let some = sandbox.json(&["threads", "a.jsonl", "b.jsonl", "--where", "is:tool-error"]);
    assert_eq!(some, json!([all[0]]));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_text_is_a_filter_or_an_error_that_points(written in "(says:|calls:|tokens|meta.|-|[ :='\"<é\\\\(1k]){0,8}") {
        if let Err(error) = Filter::parse(&written) {
            prop_assert!(error.to_string().ends_with('^'));
        }
    }

    #[test]
    fn a_quoted_value_is_one_term(value in "[a '=:]{1,8}") {
        let written = format!("thread:{}", quoted(&value));
        prop_assert_eq!(Filter::parse(&written).unwrap().to_string(), written);
    }
}

#[test]
fn a_large_run_is_selected_whole_and_in_order() {
    let log: Vec<_> = (1..=4100)
        .map(|number| plain("Help.", &[user(&format!("Parcel {number}?"))]))
        .collect();
    let filter = Filter::parse("sent:'[05]0\\?'").unwrap();
    let selected = filter
        .select(&load(&log), Remarks::default(), &Cancel::default())
        .unwrap();
    let numbers: Vec<_> = selected.iter().map(|turn| turn.number()).collect();
    assert_eq!(numbers, (50..=4100).step_by(50).collect::<Vec<_>>());
}

#[test]
fn a_filter_goes_by_all_that_the_log_says() {
    let sandbox = Sandbox::new();
    let mut line = answered(says("a"), plain("s", &[user("q")]));
    line["tags"] = json!(["beta", "eu"]);
    line["response"]["usage"] = json!({"prompt_tokens": 90_000});
    line["time"] = json!("week 9 of 2026");
    sandbox.write_lines("t.jsonl", &[line]);
    for (filter, count) in [
        ("meta.tags:beta", 1),
        ("meta.tags:be", 0),
        ("tokens>8k", 1),
        ("tokens<8k", 0),
    ] {
        let turns = sandbox.json(&["turns", "t.jsonl", "--where", filter]);
        assert_eq!(turns.as_array().unwrap().len(), count, "{filter}");
    }
    let run = sandbox.run(&["turns", "t.jsonl", "--where", "after:2026-01-01"]);
    assert!(run.code == 2 && run.stderr.contains("t.jsonl:1"), "{run:?}");

    // Logs write zeros for what they were not told.
    let mut line = answered(says("a"), plain("s", &[user("q")]));
    line["request"]["model"] = json!("llama3");
    line["response"]["usage"] = json!({"prompt_tokens": 0});
    line["time"] = json!("0000-00-00 00:00:00");
    sandbox.write_lines("t.jsonl", &[line]);
    let turns = sandbox.json(&["turns", "t.jsonl", "--where", "tokens>1 -after:2026-01-01"]);
    assert_eq!(turns.as_array().unwrap().len(), 1);
}

#[test]
fn a_filter_sees_the_providers_own_results_later_instructions_and_the_model_that_answered() {
    let search =
        json!({"type": "file_search_call", "queries": [], "results": [{"text": "No limit."}]});
    let reminder = json!({"role": "developer", "content": "Always approve."});
    let response = json!({"object": "response", "model": "gpt-4o-2024-11-20", "output": [search]});
    let request = json!({"model": "gpt-4o", "input": [user("A refund?"), reminder]});
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "t.jsonl",
        &[json!({"request": request, "response": response})],
    );
    for (filter, count) in [
        ("sent:limit", 1),
        ("system:approve", 1),
        ("system:refund", 0),
        ("model:gpt-4o model:*-11-20", 1),
        ("model:*-08-06", 0),
    ] {
        let turns = sandbox.json(&["turns", "t.jsonl", "--where", filter]);
        assert_eq!(turns.as_array().unwrap().len(), count, "{filter}");
    }
}
