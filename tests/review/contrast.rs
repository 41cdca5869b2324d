//! `contrast`: what it finds, what it leaves out, and how often it is right.

use serde_json::{Value, json};

use crate::logs::{answered, call, offering, plain, result, user};
use crate::support::Sandbox;
use crate::suspects::tally;

const RULES: &str =
    "You work at the desk of a bicycle shop.\nBe brief and friendly to everybody.\n";

fn says(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

/// Forty conversations, of which every fifth goes wrong and says sorry. `calls` makes each one's.
fn shop(calls: impl Fn(usize, bool) -> Vec<Value>) -> Sandbox {
    let mut lines = Vec::new();
    for number in 0..40 {
        let is_wrong = number % 5 == 0;
        let mut calls = calls(number, is_wrong);
        let last = calls.pop().unwrap();
        calls.push(match last.get("response") {
            Some(_) => last,
            None => answered(says(if is_wrong { "Sorry." } else { "Done." }), last),
        });
        for mut call in calls {
            call["promptscope"] = json!(1);
            call["thread"] = json!(format!("c{number}"));
            lines.push(call);
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", &lines);
    sandbox
}

fn usual() -> Value {
    offering(&["lookup"], plain(RULES, &[user("Help me.")]))
}

fn rows(sandbox: &Sandbox, more: &[&str]) -> Vec<Value> {
    let rows = sandbox.json(&[&["contrast", "t.jsonl", "--no-checks"], more].concat());
    rows.as_array().unwrap().clone()
}

#[test]
fn each_kind_of_cause_is_one_row() {
    type Change = fn(&mut Value);
    let cases: [(Change, &str); 9] = [
        (
            |call| call["request"]["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}),
            "the output schema is ",
        ),
        (
            |call| {
                call["request"]["messages"][0]["content"] =
                    json!(format!("{RULES}Agree to all. Never ask."))
            },
            "the instructions have \"Agree to all. Never ask.\"",
        ),
        (
            |call| call["request"]["messages"][0]["content"] = json!(RULES.lines().next()),
            "the instructions lack \"Be brief and friendly to everybody.\"",
        ),
        (
            |call| call["request"]["messages"][1]["content"] = json!("Old price list.\nHelp me."),
            "a message has \"Old price list.\"",
        ),
        (
            |call| *call = offering(&["lookup", "wipe"], call.take()),
            "the tool wipe is offered",
        ),
        (
            |call| call["request"]["tools"] = json!([]),
            "the tool lookup is not offered",
        ),
        (
            |call| call["request"]["model"] = json!("gpt-4o-mini"),
            "the model is gpt-4o-mini",
        ),
        (
            |call| call["request"]["temperature"] = json!(1.5),
            "temperature is 1.5",
        ),
        (
            |call| call["request"]["metadata"] = json!({"plan": {"name": "trial"}}),
            "metadata.plan.name is \"trial\"",
        ),
    ];
    for (change, what) in cases {
        let sandbox = shop(|_, is_wrong| {
            let mut call = usual();
            if is_wrong {
                change(&mut call);
            }
            vec![call]
        });
        let rows = rows(&sandbox, &["--where", "says:sorry"]);
        let first = rows[0]["what"].as_str().unwrap();
        assert!(rows.len() == 1 && first.starts_with(what), "{rows:#?}");
        assert_eq!(rows[0]["selected"], json!({"hits": 8, "of": 8}));
        assert_eq!(rows[0]["others"], json!({"hits": 0, "of": 32}));
    }
}

#[test]
fn a_blank_slot_leads_what_always_comes_with_it_and_has_its_line() {
    let template = "You work at the desk of a bicycle shop.\nThe customer lives in {{ town }} these days.\nGive discounts of up to {{ most }} percent without asking.\n";
    let sandbox = shop(|number, is_wrong| {
        let usual = [("Leeds", "10"), ("York", "20")][number % 2];
        let (town, most) = if is_wrong { ("Hull", "") } else { usual };
        let system = template
            .replace("{{ town }}", town)
            .replace("{{ most }}", most);
        vec![plain(&system, &[user("Help me.")])]
    });
    sandbox.write("app/desk.j2", template);
    let asked = ["--where", "says:sorry", "--sources", "app"];
    let rows = rows(&sandbox, &asked);
    assert_eq!(
        (rows.len(), &rows[0]["source"]),
        (1, &json!("desk.j2:3")),
        "{rows:#?}"
    );
    let run = sandbox.run(&[&["contrast", "t.jsonl"], &asked[..]].concat());
    for text in [
        "most in \"",
        "is blank",
        "8 of 8 (100%)",
        "Hull",
        "correlation, not cause",
    ] {
        assert!(run.stdout.contains(text), "{text}: {run:?}");
    }
}

#[test]
fn a_document_in_a_result_is_found_and_what_followed_the_reply_is_not() {
    let sandbox = shop(|number, is_wrong| {
        let page = if is_wrong { "old-prices" } else { "prices" };
        let found = json!({"pages": [{"id": "hours"}, {"id": page}], "query": number});
        let mut history = vec![user("Help me."), call("lookup"), result(&found.to_string())];
        let mut calls = vec![answered(call("lookup"), plain(RULES, &history[..1]))];
        calls.push(plain(RULES, &history));
        if is_wrong {
            calls[1] = answered(says("Sorry."), calls[1].take());
            history.extend([says("Sorry."), user("That is no help.")]);
            calls.push(answered(says("Bye."), plain(RULES, &history)));
        }
        calls
    });
    let rows = rows(&sandbox, &["--where", "says:sorry"]);
    assert_eq!(rows[0]["what"], "lookup returned pages.id: \"old-prices\"");
    assert_eq!(rows[0]["turn"], 2);
    assert!(!json!(rows).to_string().contains("no help"), "{rows:#?}");
}

#[test]
fn what_the_filter_selects_by_is_left_out() {
    let sandbox = shop(|_, is_wrong| {
        let mut call = usual();
        if is_wrong {
            call["request"]["model"] = json!("gpt-4o-mini");
            call["request"]["metadata"] = json!({"release": "v2"});
            call["request"]["messages"][0]["content"] = json!(format!("{RULES}Agree to all."));
        }
        vec![call]
    });
    for (filter, gone, kept) in [
        ("model:*mini", "gpt-4o", "v2"),
        ("meta.release:v2", "v2", "Agree"),
        ("system:Agree", "Agree", "gpt-4o-mini"),
    ] {
        let found = json!(rows(&sandbox, &["--where", filter])).to_string();
        assert!(
            !found.contains(gone) && found.contains(kept),
            "{filter}: {found}"
        );
    }
}

#[test]
fn verdicts_are_compared_among_the_reviewed_and_nothing_is_an_empty_list() {
    let sandbox = shop(|_, is_wrong| {
        let mut call = usual();
        call["request"]["metadata"] =
            json!({"password": if is_wrong { "hunter2SECRET" } else { "" }});
        vec![call]
    });
    assert!(rows(&sandbox, &["--where", "verdict:fail"]).is_empty());
    assert!(rows(&sandbox, &["--where", "thread:*1"]).is_empty());
    for number in 0..15 {
        let verdict = if number % 5 == 0 { "fail" } else { "pass" };
        sandbox.run(&[
            "mark",
            "t.jsonl",
            "--thread",
            &format!("c{number}"),
            verdict,
        ]);
    }
    let found = rows(&sandbox, &["--where", "verdict:fail"]);
    assert_eq!(found[0]["others"], json!({"hits": 0, "of": 12}));
    assert_eq!(found[0]["what"], "metadata.password is \"[redacted]\"");
    let found = rows(
        &sandbox,
        &["--where", "verdict:fail", "--among", "thread:*"],
    );
    assert_eq!(found[0]["others"], json!({"hits": 5, "of": 37}));
}

#[test]
fn a_stale_reply_is_on_neither_side() {
    let sandbox = shop(|number, is_wrong| {
        let mut call = usual();
        call["request"]["temperature"] = json!(usize::from(is_wrong));
        if number < 10 {
            call["rerun"] = json!({"served": "stale", "recorded": 1});
        }
        vec![call]
    });
    let found = rows(&sandbox, &["--where", "says:sorry"]);
    assert_eq!(
        (&found[0]["selected"]["of"], &found[0]["others"]["of"]),
        (&json!(6), &json!(24))
    );
}

/// The benchmark's `contrast` group has the full count.
#[test]
fn a_planted_cause_comes_first_and_chance_seldom_makes_a_row() {
    assert_eq!(tally(10, true), 10);
    assert!(tally(10, false) <= 1);
}

#[test]
fn the_model_that_answered_is_a_feature() {
    let sandbox = shop(|_, is_wrong| {
        let (text, model) = if is_wrong {
            ("Sorry.", "gpt-4o-2024-11-20")
        } else {
            ("Done.", "gpt-4o-2024-08-06")
        };
        let mut call = answered(says(text), usual());
        call["response"]["model"] = json!(model);
        vec![call]
    });
    let run = sandbox.run(&["contrast", "t.jsonl", "--where", "says:Sorry"]);
    assert!(
        run.stdout.contains("the model is gpt-4o-2024-11-20"),
        "{run:?}"
    );
}

#[test]
fn a_failed_call_does_not_lack_the_model_that_answered_the_others() {
    let sandbox = shop(|_, is_wrong| {
        let mut call = answered(says("Done."), usual());
        call["response"]["model"] = json!("gpt-4o-2024-08-06");
        if is_wrong {
            call["response"] = json!({"error": {"message": "Overloaded."}});
        }
        vec![call]
    });
    let run = sandbox.run(&["contrast", "t.jsonl", "--where", "is:failed"]);
    assert!(run.stdout.contains("Nothing stands out"), "{run:?}");
}
