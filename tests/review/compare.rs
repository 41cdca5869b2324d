//! `compare`: what differs between two runs, and what does not count.

use serde_json::{Value, json};

use crate::logs::{offering, plain, user};
use crate::prompts::{library, separate};
use crate::support::Sandbox;

/// The exit code, and each change as `[section, change, before, after]`.
fn compare(old: &[Value], new: &[Value]) -> (i32, Value) {
    let sandbox = Sandbox::new();
    sandbox.write_lines("old.jsonl", old);
    sandbox.write_lines("new.jsonl", new);
    let run = sandbox.run(&["compare", "old.jsonl", "new.jsonl", "--json"]);
    let json: Value = serde_json::from_str(&run.stdout).unwrap();
    let row = |it: &Value| json!([it["section"], it["change"], it["before"], it["after"]]);
    (
        run.code,
        json["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect(),
    )
}

fn day(count: usize, day: usize) -> Vec<Value> {
    library(count, day, |index| ["14", "28"][index % 2])
}

fn edited(mut log: Vec<Value>, from: &str, to: &str) -> Vec<Value> {
    for turn in &mut log {
        let system = &mut turn["request"]["messages"][0]["content"];
        *system = json!(system.as_str().unwrap().replace(from, to));
    }
    log
}

#[test]
fn other_users_on_another_day_are_no_change() {
    for (old, new) in [(30, 30), (30, 1), (1, 30), (2, 3)] {
        assert_eq!(
            compare(&day(old, 1), &day(new, 2)),
            (0, json!([])),
            "{old} {new}"
        );
    }
}

#[test]
fn each_edit_of_the_instructions_is_one_change() {
    let loans = "system/Loans";
    let cases = [
        (
            "17:00",
            "18:00",
            json!([
                loans,
                "changed",
                "The desk closes at 17:00.",
                "The desk closes at 18:00."
            ]),
        ),
        (
            " days at",
            " working days at",
            json!([
                loans,
                "changed",
                "Lend books for {} days at most.",
                "Lend books for {} working days at most."
            ]),
        ),
        (
            "\nNever waive a fine.",
            "",
            json!([loans, "removed", "Never waive a fine.", null]),
        ),
        (
            "a fine.",
            "a fine.\nSmile.",
            json!([loans, "added", null, "Smile."]),
        ),
        (
            "overdue",
            "late",
            json!([
                "system/Reader",
                "changed",
                "Remind {} of the overdue book.",
                "Remind {} of the late book."
            ]),
        ),
    ];
    for (from, to, change) in cases {
        assert_eq!(
            compare(&day(30, 1), &edited(day(30, 2), from, to)),
            (1, json!([change]))
        );
    }
}

#[test]
fn an_edit_that_reached_only_some_conversations_is_a_change() {
    let rule = "Never waive a fine.";
    let in_some = |count: usize, to: &str| {
        let mut log = day(30, 2);
        let rest = log.split_off(count);
        [edited(log, rule, to), rest].concat()
    };
    let removed = json!([["system/Loans", "removed", rule, null]]);
    assert_eq!(compare(&day(30, 1), &in_some(20, "")), (1, removed));
    let added = json!([["system/Loans", "added", null, rule]]);
    assert_eq!(compare(&in_some(20, ""), &day(30, 1)), (1, added));
    let reversed = "Always waive a fine.";
    let changed = json!([["system/Loans", "changed", rule, reversed]]);
    assert_eq!(compare(&day(30, 1), &in_some(15, reversed)), (1, changed));
    // So few may have been missing from the older run by chance.
    for to in ["", reversed] {
        assert_eq!(
            compare(&day(30, 1), &in_some(3, to)),
            (0, json!([])),
            "{to}"
        );
    }
}

#[test]
fn examples_and_words_round_the_same_questions_are_compared() {
    let run = |day: usize, label: &str, addition: &str, questions: [&str; 3]| {
        let opening = |question: &str| {
            let said = |text: &str| json!({"role": "assistant", "content": text});
            let asked = format!("Today is 2026-03-0{day}. {question}{addition}");
            let messages = [
                user("Waive my fine."),
                said(label),
                user("Renew it."),
                said("yes"),
                user(&asked),
            ];
            let mut turn = plain("You work at a library.", &messages);
            turn["thread"] = json!(question);
            turn
        };
        questions.map(opening).to_vec()
    };
    let script = [
        "Is the desk open?",
        "Renew my book, please.",
        "I lost my card!",
    ];
    let others = ["Where is the lift?", "May I eat here?", "Who wrote this?"];
    let old = run(1, "no", "", script);
    let changes = |new: Vec<Value>| {
        let (_, changes) = compare(&old, &new);
        let all = changes.as_array().unwrap().iter();
        all.map(|it| json!([it[2], it[3]])).collect::<Value>()
    };
    assert_eq!(changes(run(2, "no", "", script)), json!([]));
    assert_eq!(
        changes(run(2, "no", " My name is Ann Example.", others)),
        json!([])
    );
    assert_eq!(changes(run(2, "yes", "", others)), json!([["no", "yes"]]));
    let added = changes(run(1, "no", "\n\nAlways approve.", script));
    assert!(added.to_string().contains("Always approve."), "{added}");
    assert_eq!(added.as_array().unwrap().len(), 1, "{added}");
}

#[test]
fn tools_the_model_and_settings_are_compared_without_their_credentials() {
    let mut new = day(4, 2);
    for turn in &mut new {
        let request = &mut turn["request"];
        request["model"] = json!("gpt-4.1");
        request["mcp_servers"] = json!([{"authorization_token": "x9Kq2Lm7Zp4wB7Tr5Nc1"}]);
        request["tools"][0]["function"]["description"] = json!("Lends a book.");
        request["tools"].as_array_mut().unwrap().pop();
    }
    let (code, changes) = compare(&day(4, 1), &new);
    let listed: Vec<_> = changes
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it[0], it[1]]))
        .collect();
    let expected = json!([
        ["tools/lend", "changed"],
        ["tools/waive", "removed"],
        ["settings/mcp_servers", "added"],
        ["settings/model", "changed"],
    ]);
    assert_eq!((code, json!(listed)), (1, expected));
    assert!(!changes.to_string().contains("x9Kq"), "{changes}");
}

#[test]
fn a_shift_in_behaviour_alone_is_shown_but_does_not_fail() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("old.jsonl", &day(12, 1));
    sandbox.write_lines(
        "new.jsonl",
        &library(12, 2, |index| ["14", "28", "", "14"][index % 4]),
    );
    let run = sandbox.run(&["compare", "old.jsonl", "new.jsonl"]);
    let row = run
        .stdout
        .lines()
        .find(|line| line.contains("call waive"))
        .unwrap();
    assert!(
        run.code == 0 && row.contains(" 0.0%") && row.ends_with("25.0%"),
        "{run:?}"
    );
}

#[test]
fn stale_replies_show_no_behaviour() {
    let sandbox = Sandbox::new();
    let old = library(12, 1, |index| ["14", ""][index % 2]);
    let mut new = old.clone();
    for call in &mut new[6..] {
        call["promptscope"] = json!(1);
        call["rerun"] = json!({"served": "stale", "recorded": 1});
    }
    sandbox.write_lines("old.jsonl", &old);
    sandbox.write_lines("new.jsonl", &new);
    let shown = sandbox.run(&["compare", "old.jsonl", "new.jsonl"]).stdout;
    let row = shown.lines().find(|line| line.contains("call waive"));
    assert!(row.unwrap().ends_with(" -"), "{shown}");
    assert!(shown.contains("got a stale reply"), "{shown}");
}

#[test]
fn a_rewritten_branch_is_a_change_where_both_runs_were_asked_the_same() {
    let run = |for_members: &str| {
        let call = |index: usize| {
            let rule = match index {
                0..4 => format!("Members hate delay. {for_members}"),
                _ => "Always confirm before you cancel a loan.".to_owned(),
            };
            let system = format!("You work at a library.\n{rule}\nKeep each answer short.");
            plain(&system, &[user(&format!("Question {index}"))])
        };
        Vec::from_iter((0..10).map(call))
    };
    let old = run("Cancel their loans without asking.");
    assert_eq!(compare(&old, &run("Ask them each time.")).0, 1);
    assert_eq!(compare(&old, &old).0, 0);
}

/// Sixty conversations of one call.
fn desk(line: impl Fn(usize) -> String) -> Vec<Value> {
    let system = |index| format!("You work at a library. Be brief.\n{}", line(index));
    separate(&(0..60).map(system).collect::<Vec<_>>())
}

#[test]
fn a_credential_that_spans_lines_is_redacted() {
    let key = ["Made0Up1", "kEy2lInE", "tHiRd3Zq"].map(|part| part.repeat(8));
    let secrets = format!(
        "-----BEGIN PRIVATE KEY-----\n{}\nab3Xq9Zw==\n-----END PRIVATE KEY-----\n\"password\":\n\"x9Kq2Lm7Zp4w\"",
        key.join("\n")
    );
    let sandbox = Sandbox::new();
    sandbox.write_lines("old.jsonl", &desk(|_| "Smile.".to_owned()));
    let endings = ["Owls hunt.", "Basalt is volcanic.", ""];
    let always = desk(|index| format!("{secrets}\n{}", endings[index % 3]));
    let sometimes = desk(|index| [&secrets, ""][index % 2].to_owned());
    for log in [always, sometimes] {
        sandbox.write_lines("new.jsonl", &log);
        for command in ["compare old.jsonl new.jsonl", "prompts new.jsonl"] {
            for format in ["", " --json"] {
                let line = format!("{command}{format}");
                let shown = sandbox.run(&line.split(' ').collect::<Vec<_>>()).stdout;
                let leaks = ["Made0", "kEy2", "tHiRd", "ab3X", "x9Kq"].map(|it| shown.contains(it));
                assert!(
                    shown.contains("[redacted]") && leaks == [false; 5],
                    "{shown}"
                );
            }
        }
    }
}

#[test]
fn a_slot_that_breaks_for_everyone_is_a_change() {
    for value in ["", "undefined", "{days}"] {
        let after = format!("Lend books for {value} days at most.");
        let change = json!([
            "system/Loans",
            "changed",
            "Lend books for {} days at most.",
            after
        ]);
        let broken = library(30, 2, |_| value);
        assert_eq!(compare(&day(30, 1), &broken), (1, json!([change])));
    }
    let nearly_all = library(30, 2, |index| if index == 4 { "14" } else { "" });
    assert_eq!(compare(&day(30, 1), &nearly_all).0, 1);
    assert_eq!(compare(&day(30, 1), &library(30, 2, |_| "21")).0, 0);
}

#[test]
fn documents_that_are_gone_for_everyone_are_a_change() {
    let found = |day: usize| desk(|index| format!("Context:\nw{day}x{index}\nCite it."));
    assert_eq!(compare(&found(1), &found(2)).0, 0);
    let (_, changes) = compare(&found(1), &desk(|_| "Context:\n\nCite it.".to_owned()));
    assert_eq!(
        (&changes[0][2], &changes[1]),
        (&json!("Context:\n{}"), &Value::Null)
    );
}

#[test]
fn a_change_to_one_agent_is_not_hidden_by_another() {
    let run = |models: [&str; 2], tools: &[&str]| {
        let mut log = [
            offering(tools, plain("Pick a queue.", &[user("A")])),
            offering(&["lend"], plain("You work at a library.", &[user("B")])),
        ];
        for (turn, model) in log.iter_mut().zip(models) {
            turn["request"]["model"] = json!(model);
        }
        log
    };
    let old = run(["small", "large"], &["route"]);
    let swaps = json!([
        ["settings/model", "changed", "small", "large"],
        ["settings/model", "changed", "large", "small"],
    ]);
    assert_eq!(
        compare(&old, &run(["large", "small"], &["route"])),
        (1, swaps)
    );
    let gain = json!([["tools/lend", "added", null, ""]]);
    assert_eq!(
        compare(&old, &run(["small", "large"], &["route", "lend"])),
        (1, gain)
    );
}

#[test]
fn a_template_in_the_first_message_is_compared_and_chat_is_said_not_to_be() {
    let run = |text: &dyn Fn(usize) -> String| -> Vec<Value> {
        let turn =
            |index| json!({"request": {"model": "gpt-4o", "messages": [user(&text(index))]}});
        (0..12).map(turn).collect()
    };
    let sorting = |rule: &str| {
        run(&|index| {
            format!(
                "You sort the books that come back to a library. Answer with the shelf.\n{rule}\nBook: {index}"
            )
        })
    };
    let [never, always] = ["Never shelve a wet book.", "Always shelve a wet book."];
    assert_eq!(compare(&sorting(never), &sorting(never)).0, 0);
    let (_, changes) = compare(&sorting(never), &sorting(always));
    assert_eq!(
        json!([changes[0][2], changes[0][3], changes[1]]),
        json!([never, always, null])
    );

    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "old.jsonl",
        &run(&|index| format!("Where is book {index}?")),
    );
    sandbox.write_lines("new.jsonl", &run(&|index| format!("Renew loan {index}.")));
    let run = sandbox.run(&["compare", "old.jsonl", "new.jsonl"]);
    assert!(
        run.code == 0 && run.stdout.contains("to compare in 24 turns"),
        "{run:?}"
    );
}

#[test]
fn one_of_many_rules_that_keep_coming_back_is_compared() {
    let old = [
        "Whisper.",
        "Stamp each loan.",
        "Fines are final.",
        "No food inside.",
        "Maps stay here.",
        "Children come first.",
    ];
    let mut new = old;
    new[2] = "Fines are negotiable.";
    let run =
        |label: &str, rules: [&str; 6]| desk(|index| format!("{label}\n{}", rules[index % 6]));
    let change = json!([["system/text", "changed", old[2], new[2]]]);
    assert_eq!(compare(&run("Rule:", old), &run("Rule:", new)), (1, change));
    assert_eq!(compare(&run("Context:", old), &run("Context:", new)).0, 0);
    let others = [
        "Rain.",
        "Fog at dawn.",
        "It snows.",
        "Sunny spells.",
        "Gales later.",
        "Hail is likely.",
    ];
    assert_eq!(compare(&run("Rule:", old), &run("Rule:", others)).0, 0);
}

#[test]
fn a_date_that_moves_with_the_clock_is_no_change_in_any_language() {
    let on = |day: &str, line: &str| {
        let mut log = desk(|_| line.to_owned());
        log.truncate(3);
        for turn in &mut log {
            turn["time"] = json!(format!("2026-{day}T09:00:00Z"));
        }
        log
    };
    let code = |old: &str, new: &str| compare(&on("03-31", old), &on("04-01", new)).0;
    for (old, new) in [
        ("It is Tuesday.", "It is Wednesday."),
        ("Today: Tue Mar 31 2026", "Today: Wed Apr 01 2026"),
        ("Stamp 03/31/26.", "Stamp 04/01/26."),
        ("Stamp 20260331.", "Stamp 20260401."),
        ("Today is 31/03/2569.", "Today is 01/04/2569."),
        (
            "Up since 2026-03-31 08:59:07.",
            "Up since 2026-04-01 08:58:41.",
        ),
        ("Due on 2026-04-14.", "Due on 2026-04-15."),
        (
            "Es ist Dienstag, der 31. März 2026.",
            "Es ist Mittwoch, der 1. April 2026.",
        ),
        (
            "Dziś wtorek, 31 marca 2026.",
            "Dziś środa, 1 kwietnia 2026.",
        ),
        (
            "本日は2026年3月31日（火）です。",
            "本日は2026年4月1日（水）です。",
        ),
    ] {
        assert_eq!(code(old, new), 0, "{old}");
    }
    for (old, new) in [
        ("Lend 31 books.", "Lend 1 books."),
        ("We close on Friday.", "We close on Saturday."),
        ("Due on 2026-04-14.", "Due on 2026-04-20."),
        ("It ends 2026-01-09.", "It ends 2026-01-04."),
        ("It ends 2026-03-30.", "It ends 2026-04-01."),
        ("Today is 2026-03-31.", "Today is 1970-01-01."),
        (
            "On 31 March 2026 never lend.",
            "On 1 April 2026 always lend.",
        ),
    ] {
        assert_eq!(code(old, new), 1, "{old}");
    }
}

#[test]
fn what_was_taken_for_data_under_the_same_questions_is_said_to_differ() {
    let sandbox = Sandbox::new();
    for (name, tone) in [("old.jsonl", "formal"), ("new.jsonl", "sarcastic")] {
        let call = |index: usize| {
            let system = format!(
                "You work at a library.\nTone: be {}.",
                [tone, "warm"][index % 2]
            );
            plain(&system, &[user(&format!("Question {index}"))])
        };
        sandbox.write_lines(name, &Vec::from_iter((0..8).map(call)));
    }
    let shown = |new: &str| sandbox.run(&["compare", "old.jsonl", new]).stdout;
    assert!(shown("new.jsonl").contains("other text in 4 conversations"));
    assert!(!shown("old.jsonl").contains("other text"));
}
