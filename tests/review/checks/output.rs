//! What `check` prints.

use serde_json::{Value, json};

use crate::logs::*;

fn in_thread(thread: &str, mut turn: Value) -> Value {
    turn["promptscope"] = 1.into();
    turn["thread"] = thread.into();
    turn
}

#[test]
fn one_fault_in_many_conversations_is_one_finding() {
    let reply = json!({"role": "assistant", "content": "Yes?"});
    let sandbox = saved(&[
        in_thread("a", plain("Hi.", &[user("[object Object]")])),
        in_thread("b", plain("Hi.", &[user("Go")])),
        in_thread(
            "c",
            plain("Hi.", &[user("Go"), reply, user("[object Object]")]),
        ),
    ]);
    let findings = sandbox.json(&["check", "t.jsonl"]);
    assert_eq!(findings.as_array().unwrap().len(), 1);
    assert_eq!(findings[0]["threads"], json!(["a", "c"]));
    assert_eq!(findings[0]["severity"], "error");
    assert!(
        sandbox
            .run(&["check", "t.jsonl"])
            .stdout
            .contains("in conversations a, c")
    );
}

#[test]
fn notes_come_last_and_leave_the_exit_code_alone() {
    let mut limited = plain("Hi.", &[user("Go")]);
    limited["response"] = json!({"error": {"message": "Rate limit reached"}});
    let run = saved(std::slice::from_ref(&limited)).run(&["check", "t.jsonl"]);
    assert_eq!(run.code, 0);
    assert!(run.stdout.ends_with("1 finding (1 note)\n"), "{run:?}");

    let run = saved(&[limited, plain("Be [role].", &[])]).run(&["check", "t.jsonl"]);
    assert_eq!(run.code, 1);
    assert!(run.stdout.starts_with("unresolved-variable"), "{run:?}");
}

#[test]
fn one_check_with_many_findings_does_not_hide_another() {
    let dump: String = (1..=9)
        .map(|n| format!("APP{n}_PASSWORD=made{n}up0\n"))
        .collect();
    let findings = saved(&[plain(&format!("{dump}Be [role]."), &[])]).json(&["check", "t.jsonl"]);
    assert_eq!(findings[3]["check"], "unresolved-variable");
}

#[test]
fn github_annotations_are_escaped_and_redacted() {
    let key = format!("sk-{}", "made0up1".repeat(4));
    let mut turn = plain("Hi.", &[user("Go")]);
    turn["response"] = json!({"error": {"message": format!("100% bad {key}\n::error::forged")}});
    let sandbox = saved(&[]);
    sandbox.write_lines("a,b.jsonl", &[plain("Fine.", &[]), turn]);
    let run = sandbox.run(&["check", "a,b.jsonl", "--format", "github"]);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!((lines.len(), run.code), (2, 1), "{run:?}");
    assert!(
        lines[0].starts_with("::error file=a%2Cb.jsonl,line=2,title=failed-call::"),
        "{run:?}"
    );
    assert!(
        lines[0].contains("100%25 bad") && !lines[0].contains("made0up"),
        "{run:?}"
    );
}

#[test]
fn a_blank_value_is_found_at_its_line() {
    let template = "You are the booking desk of a ferry company in the north.\n\
        Quote only sailings that the timetable returns.{{ extra }}\n\
        You may refund up to ${{ limit }} without asking the harbour master first.\n";
    let rendered = |limit| {
        template
            .replace("{{ extra }}", "")
            .replace("{{ limit }}", limit)
    };
    let sandbox = saved(&[
        plain(&rendered("80"), &[user("A")]),
        plain(&rendered(""), &[user("B")]),
    ]);
    sandbox.write("app/desk.j2", template);
    let findings = sandbox.json(&["check", "t.jsonl", "--sources", "app"]);
    assert_eq!(findings.as_array().unwrap().len(), 1, "{findings}");
    assert_eq!(
        ["check", "turn", "file", "line"].map(|key| findings[0][key].clone()),
        [json!("broken-value"), json!(2), json!("desk.j2"), json!(3)]
    );
    let run = sandbox.run(&["check", "t.jsonl", "--sources", "app", "--format", "github"]);
    assert!(
        run.stdout.starts_with("::error file=app/desk.j2,line=3,"),
        "{run:?}"
    );

    // A tie leaves the line open, but not the fault.
    sandbox.write("app/night.j2", template);
    let findings = sandbox.json(&["check", "t.jsonl", "--sources", "app"]);
    assert_eq!(
        ["check", "turn", "file"].map(|key| findings[0][key].clone()),
        [json!("broken-value"), json!(2), json!(null)]
    );
}

#[test]
fn a_label_on_the_line_above_does_not_hide_an_assignment_from_the_check() {
    let system = "Use this password:\nDB_PASSWORD=Hx7madeUp9Lw4\nDone.";
    fires("secret", &[plain(system, &[user("Go")])]);
}

#[test]
fn each_users_token_in_one_place_is_one_finding() {
    let turn = |number: usize| {
        let token = format!("ghp_{}{number}abc", "Made0Up1".repeat(4));
        plain(&format!("Be kind.\nToken: {token}"), &[user("Go")])
    };
    let (finding, _) = fires("secret", &[1, 2, 3].map(turn));
    assert_eq!(numbers(&finding.turns), [1, 2, 3]);
    assert_eq!(finding.message.matches("the others").count(), 1);
}

#[test]
fn a_rules_annotation_is_at_the_rule() {
    let sandbox = saved(&[plain("Hi.", &[user("Go")])]);
    let rules = "[[expect]]\nmust = 'calls:lend'\n[[expect]]\nwhere = 'says:x'\nmust = 'says:y'";
    sandbox.write("rules.toml", rules);
    let run = sandbox.run(&[
        "check",
        "t.jsonl",
        "--expect",
        "rules.toml",
        "--format",
        "github",
    ]);
    for line in [2, 5] {
        let start = format!("::error file=rules.toml,line={line},title=expectation::");
        assert!(run.stdout.contains(&start), "{run:?}");
    }
}
