//! Rules over a log: `check --expect`, and the rules that are made from a turn.

use promptscope::internals::filter::{Expectation, Proposal, Remarks};
use serde_json::{Value, json};

use crate::logs::{load, plain, user};
use crate::prompts::library;
use crate::support::{Run, Sandbox};

fn log() -> Vec<Value> {
    library(3, 1, |index| ["14", "", "14"][index])
}

fn check(rules: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", &log());
    sandbox.write("rules.toml", rules);
    sandbox.run(&["check", "t.jsonl", "--expect", "rules.toml", "--json"])
}

fn broken(rules: &str) -> Vec<Value> {
    let mut findings: Vec<Value> = serde_json::from_str(&check(rules).stdout).unwrap();
    findings.retain(|finding| finding["check"] == "expectation");
    findings
}

#[test]
fn a_broken_rule_names_its_turns_and_its_line() {
    let rules = "\u{FEFF}[[expect]]\r\nmust = 'offers:lend'\r\n\r\n[[expect]]\r\nname = 'has a period'\r\nwhere = \"system:'a library'\"\r\nmust = 'sent:\\d+.days'\r\n";
    let found = broken(rules);
    assert_eq!(found.len(), 1);
    assert_eq!(
        json!([found[0]["turn"], found[0]["file"], found[0]["line"]]),
        json!([2, "rules.toml", 7])
    );
    assert_eq!(check(rules).code, 1);
}

#[test]
fn a_rule_about_no_turn_is_broken() {
    let found = broken("[[expect]]\nwhere = 'system:museum'\nmust = 'calls:lend'");
    assert!(
        found[0]["message"]
            .as_str()
            .unwrap()
            .contains("tests nothing")
    );
}

#[test]
fn a_rule_about_turns_that_are_not_selected_is_left_out() {
    let sandbox = Sandbox::new();
    let log = ["A museum.", "A zoo."].map(|system| plain(system, &[user("Hi")]));
    sandbox.write_lines("t.jsonl", &log);
    let rule = "[[expect]]\nwhere = 'system:museum'\nmust = 'calls:lend'";
    sandbox.write("rules.toml", rule);
    let check = |turn| sandbox.run(&["check", "t.jsonl", "--expect", "rules.toml", "--turn", turn]);
    assert_eq!([check("1").code, check("2").code], [1, 0]);
}

#[test]
fn a_mistake_in_the_file_is_an_error_with_its_line() {
    let cases = [
        ("", "rules.toml: there is no rule"),
        ("[[expect]]\nmust = ' '", "rules.toml:2: `must` is empty"),
        (
            "[[expect]]\nmust = 'call:lend'",
            "rules.toml:2: in `call:lend`",
        ),
        (
            "[[expect]]\nmust = 'calls:lend'\nwhen = 'x'",
            "rules.toml:3: unknown field `when`",
        ),
    ];
    for (rules, message) in cases {
        let run = check(rules);
        assert!(run.code == 2 && run.stderr.contains(message), "{run:?}");
    }
}

#[test]
fn a_rule_made_from_a_turn_fails_on_that_turn_alone_and_holds_no_credential() {
    let mut log = log();
    log.push(plain(
        "Say \"it's (fine)\" with password=x9Kq2Lm7Zp4w please.",
        &[user("Hi")],
    ));
    let trace = load(&log);
    let sandbox = Sandbox::new();
    sandbox.write("rules.toml", "# Ours\n");
    let path = sandbox.path("rules.toml");
    let (waived, leaky) = (&trace.turns[1], &trace.turns[3]);
    Proposal::against(waived, None).save(waived, &path).unwrap();
    let blamed = Some((&**leaky.leaves().next().unwrap(), 0));
    Proposal::against(leaky, blamed).save(leaky, &path).unwrap();
    assert!(
        Proposal::against(waived, None)
            .save(&trace.turns[0], &path)
            .is_err()
    );

    let written = sandbox.read("rules.toml");
    assert!(
        written.starts_with("# Ours\n\n[[expect]]") && !written.contains("x9Kq"),
        "{written}"
    );
    let rules = Expectation::read_all(&[path]).unwrap();
    let turns = |rule: &Expectation| {
        rule.finding(&trace, Remarks::default())
            .unwrap()
            .unwrap()
            .turns
    };
    assert_eq!(
        rules.iter().map(turns).collect::<Vec<_>>(),
        [[waived.id], [leaky.id]]
    );
}

#[test]
fn a_rule_is_silenced_and_filtered_by_as_a_check_is() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", &log());
    let select = ["turns", "t.jsonl", "--where", "finding:expectation"];
    assert!(sandbox.run(&select).stderr.contains("expect.toml"));
    sandbox.write("expect.toml", "[[expect]]\nmust = '-turn:2'");
    let turns = sandbox.json(&select);
    assert_eq!(json!([turns[0]["turn"], turns[1]]), json!([2, null]));

    let check = ["check", "t.jsonl", "--expect", "expect.toml"];
    let reports = |flags: &[&str]| {
        let run = sandbox.run(&[&check[..], flags].concat());
        assert_ne!(run.code, 2, "{run:?}");
        run.stdout.contains("is broken")
    };
    assert!(reports(&["--where", "finding:expectation"]));
    assert!(!reports(&["--silence", "expectation"]));
}
