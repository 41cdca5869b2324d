//! `mark`, and verdicts in lists, filters and exports.

use serde_json::{Value, json};

use crate::logs::{answered, call, plain, user};
use crate::support::{Run, Sandbox};

fn opening(name: &str) -> Value {
    let mut line = answered(
        call("greet"),
        plain("Help.", &[user(&format!("I am {name}."))]),
    );
    line["thread"] = json!(name);
    line
}

fn three() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", &["ana", "ben", "cy"].map(opening));
    sandbox
}

fn mark(sandbox: &Sandbox, author: &str, args: &[&str]) -> String {
    let mut command = sandbox.command(&[&["mark", "t.jsonl"], args].concat());
    let output = command.env("PROMPTSCOPE_AUTHOR", author).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Each conversation's id, verdict and tags.
fn listed(sandbox: &Sandbox, more: &[&str]) -> Value {
    let threads = sandbox.json(&[&["threads", "t.jsonl"], more].concat());
    let rows = threads.as_array().unwrap().iter();
    rows.map(|it| json!([it["thread"], it["verdict"], it["tags"]]))
        .collect()
}

fn export(sandbox: &Sandbox, format: &str, more: &[&str]) -> Run {
    let run = sandbox.run(&[&["export", "t.jsonl", "--format", format], more].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run
}

#[test]
fn a_verdict_follows_its_conversation_as_the_log_grows_and_is_sorted() {
    let sandbox = three();
    let said = mark(
        &sandbox,
        "Ada",
        &["--thread", "ben", "FAIL", "--tag", " too  rude"],
    );
    assert_eq!(
        said,
        "ben: fail (too rude)\n1 of 3 reviewed: 0 pass, 1 fail\n"
    );
    let mut more = opening("ben");
    more["request"]["messages"][1]["content"] = json!("Me again.");
    sandbox.write_lines("t.jsonl", &[more, opening("cy"), opening("ben")]);
    assert_eq!(
        listed(&sandbox, &[]),
        json!([["ben", "fail", ["too rude"]], ["cy", null, []]])
    );
    let said = mark(
        &sandbox,
        "Ada",
        &["--thread", "ben", "pass", "--untag", "Too Rude"],
    );
    assert!(
        said.starts_with("ben: pass; it was fail (too rude)"),
        "{said}"
    );
    assert_eq!(sandbox.read("t.jsonl.notes").lines().count(), 1);

    sandbox.write_lines("t.jsonl", &[opening("cy")]);
    assert!(
        sandbox
            .run(&["threads", "t.jsonl"])
            .stderr
            .contains("not in the trace: 1 verdict")
    );
}

#[test]
fn reviewers_merge_and_their_disagreement_stays_visible() {
    let sandbox = three();
    mark(
        &sandbox,
        "Ada",
        &["--thread", "ana", "fail", "--tag", "slow"],
    );
    mark(
        &sandbox,
        "Ada",
        &["--thread", "ben", "fail", "--tag", "rude"],
    );
    mark(
        &sandbox,
        "Ada",
        &["--thread", "cy", "fail", "--tag", "rude"],
    );
    let base = sandbox.read("t.jsonl.notes");
    mark(&sandbox, "Ada", &["--thread", "cy", "clear"]);
    let adas = sandbox.read("t.jsonl.notes");
    sandbox.write("t.jsonl.notes", &base);
    let said = mark(&sandbox, "Bo", &["--thread", "ana", "pass"]);
    assert!(
        said.contains("Ada: fail (slow)") && said.contains("1 disputed"),
        "{said}"
    );
    mark(&sandbox, "Bo", &["--rename-tag", "rude", "tone"]);
    let bos = sandbox.read("t.jsonl.notes");
    // At worst, a merge keeps every line that either side ever had.
    for merged in [[&*adas, &bos, &base], [&*base, &bos, &adas]] {
        sandbox.write("t.jsonl.notes", merged.concat());
        assert_eq!(
            listed(&sandbox, &[]),
            json!([
                ["ana", "disputed", ["slow"]],
                ["ben", "fail", ["tone"]],
                ["cy", null, []]
            ])
        );
    }
    for format in ["markdown", "html"] {
        let page = export(&sandbox, format, &[]).stdout;
        assert!(
            page.contains("Reviewers disagree") && page.contains("Bo: pass"),
            "{page}"
        );
    }
}

#[test]
fn reviewers_who_mark_at_once_lose_nothing() {
    let sandbox = three();
    std::thread::scope(|scope| {
        for tag in ["a", "b", "c", "d", "e", "f"] {
            let sandbox = &sandbox;
            scope.spawn(move || mark(sandbox, "Ada", &["--thread", "ana", "--tag", tag]));
        }
    });
    assert_eq!(listed(&sandbox, &[])[0][2].as_array().unwrap().len(), 6);
}

#[test]
fn tags_merge_and_filters_select_by_what_reviewers_wrote() {
    let sandbox = three();
    mark(
        &sandbox,
        "Ada",
        &["--thread", "ana", "fail", "--tag", "Rude", "--tag", "curt"],
    );
    mark(
        &sandbox,
        "Ada",
        &["--thread", "ben", "--tag", "rude", "--note", "Ask Finance."],
    );
    mark(&sandbox, "Bo", &["--rename-tag", "curt", "rude"]);
    assert_eq!(listed(&sandbox, &[])[0], json!(["ana", "fail", ["Rude"]]));
    for (filter, wanted) in [
        ("verdict:fail", "ana"),
        ("verdict:pass", ""),
        ("verdict:none", "ben cy"),
        ("tag:ru*", "ana ben"),
        ("-is:reviewed", "cy"),
        ("note:finance", "ben"),
        ("is:flagged", ""),
    ] {
        let rows = listed(&sandbox, &["--where", filter]);
        let ids = rows
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row[0].as_str().unwrap());
        assert_eq!(Vec::from_iter(ids).join(" "), wanted, "{filter}");
    }
}

#[test]
fn a_mistake_changes_nothing_and_says_what_to_do() {
    let sandbox = three();
    for (args, advice) in [
        (
            &["--thread", "bne", "fail"][..],
            "`promptscope conversations` lists them",
        ),
        (&["--thread", "ben"], "required"),
        (&["--thread", "ben", "fail", "--tag", " "], "needs a name"),
        (&["--rename-tag", "a", "b"], "tag"),
    ] {
        let run = sandbox.run(&[&["mark", "t.jsonl"], args].concat());
        assert!(run.code == 2 && run.stderr.contains(advice), "{run:?}");
    }
    let piped = sandbox.run_with_input(
        &["mark", "-", "--thread", "ben", "pass"],
        sandbox.read("t.jsonl"),
    );
    assert!(piped.stderr.contains("save it"), "{piped:?}");
    assert!(!sandbox.path("t.jsonl.notes").exists());
}

#[test]
fn a_sample_is_repeatable_and_a_larger_one_holds_it() {
    let sandbox = Sandbox::new();
    let lines = (0..40).map(|number| opening(&format!("c{number}")));
    sandbox.write_lines("t.jsonl", &Vec::from_iter(lines));
    let sample = |size, seed| listed(&sandbox, &["--sample", size, "--seed", seed]);
    let (few, more) = (sample("5", "1"), sample("12", "1"));
    assert_ne!(few, sample("5", "2"));
    let (few, more) = (few.as_array().unwrap(), more.as_array().unwrap());
    assert_eq!((few.len(), more.len()), (5, 12));
    assert!(few.iter().all(|row| more.contains(row)));
}

#[test]
fn reports_open_on_the_tally_of_their_own_conversations() {
    let sandbox = three();
    mark(
        &sandbox,
        "Ada",
        &["--thread", "ana", "fail", "--tag", "<b>rude"],
    );
    mark(&sandbox, "Ada", &["--thread", "ben", "pass"]);
    for format in ["markdown", "html"] {
        let page = export(&sandbox, format, &[]).stdout;
        let at = |text| {
            page.find(text)
                .unwrap_or_else(|| panic!("no {text} in {page}"))
        };
        assert!(at("2 of 3 reviewed: 1 pass, 1 fail") < at("I am ana."));
        assert!(at("I am ana.") < at("Turn 1") && !page.contains("<b>rude"));
        let page = export(&sandbox, format, &["--thread", "ben"]).stdout;
        assert!(
            page.contains("1 of 1 reviewed") && !page.contains("rude"),
            "{page}"
        );
    }
}

#[test]
fn tables_are_redacted_and_no_cell_is_a_formula() {
    let sandbox = Sandbox::new();
    let mut lines = ["=ana", "ben"].map(opening);
    lines[0]["request"]["messages"][1]["content"] = json!("\t@SUM(1), \"x\";-2\n+3");
    lines[1]["request"]["messages"][1]["content"] = json!("password = hunter2SECRET");
    sandbox.write_lines("t.jsonl", &lines);
    let marked = [
        "--thread",
        "=ana",
        "fail",
        "--tag",
        "+1",
        "--note",
        "Sent hunter2SECRET",
    ];
    mark(&sandbox, "Ada", &marked);
    let table = export(&sandbox, "csv", &[]).stdout;
    let rows: Vec<_> = table.lines().collect();
    assert!(
        rows.len() == 3 && rows[0].starts_with("thread,verdict,tags,notes,"),
        "{table}"
    );
    let start = r#"'=ana,fail,'+1,Sent [redacted],Ada: fail (+1),"'@SUM(1), ""x"";'-2 +3","#;
    assert!(
        rows[1].starts_with(start) && !table.contains("SECRET"),
        "{table}"
    );

    let dataset = export(&sandbox, "dataset", &[]).stdout;
    assert!(
        dataset.lines().count() == 2 && !dataset.contains("SECRET"),
        "{dataset}"
    );
    assert_eq!(
        serde_json::from_str::<Value>(dataset.lines().next().unwrap()).unwrap(),
        json!({
            "thread": "=ana", "turn": 1, "request": lines[0]["request"],
            "reply": {"text": "", "calls": [{"name": "greet", "arguments": "{}"}]},
            "verdict": "fail", "tags": ["+1"], "notes": ["Sent [redacted]"],
        })
    );
}

#[test]
fn every_selected_request_is_exported() {
    let sandbox = three();
    let bodies = export(&sandbox, "request", &["--where", "-thread:ben"]).stdout;
    let bodies = bodies
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(
        Vec::from_iter(bodies),
        ["ana", "cy"].map(|name| opening(name)["request"].take())
    );
    assert_eq!(export(&sandbox, "request", &[]).stdout.lines().count(), 1);
}

#[test]
fn the_page_marks_a_finding_in_every_conversation_that_has_it() {
    let sandbox = Sandbox::new();
    let lines = ["ana", "ben", "cy"].map(|name| {
        let mut line = opening(name);
        line["request"]["messages"][0]["content"] = json!("You are talking to {{ user_name }}.");
        line
    });
    sandbox.write_lines("t.jsonl", &lines);
    let page = export(&sandbox, "html", &[]).stdout;
    assert_eq!(page.matches(">finding</span>").count(), 3, "{page}");
    assert_eq!(page.matches("href=\"#finding-1\"").count(), 3);
}

#[test]
fn a_verdict_outlasts_the_first_line_of_its_conversation() {
    let sandbox = Sandbox::new();
    let mut last = opening("ben");
    last["request"]["messages"][1]["content"] = json!("Me again.");
    sandbox.write_lines("t.jsonl", &[opening("ben"), last.clone()]);
    mark(&sandbox, "Ada", &["--thread", "ben", "fail"]);
    sandbox.write_lines("t.jsonl", &[last]);
    assert_eq!(listed(&sandbox, &[]), json!([["ben", "fail", []]]));
    mark(&sandbox, "Ada", &["--thread", "ben", "--tag", "rude"]);
    assert_eq!(listed(&sandbox, &[]), json!([["ben", "fail", ["rude"]]]));
}

#[test]
fn a_verdict_never_passes_to_somebody_else_who_said_the_same() {
    let sandbox = Sandbox::new();
    let said_by = |name: &str| {
        let mut line = opening("same");
        line["thread"] = json!(name);
        line
    };
    sandbox.write_lines("t.jsonl", &[said_by("ines"), said_by("tomas")]);
    sandbox.run(&["mark", "t.jsonl", "--conversation", "ines", "fail"]);
    let failed = || sandbox.json(&["turns", "t.jsonl", "--where", "verdict:fail"]);
    assert_eq!(failed()[0]["thread"], "ines");
    let mut with_user = said_by("ines");
    with_user["user_id"] = json!("u-1");
    sandbox.write_lines("t.jsonl", &[said_by("tomas"), with_user]);
    assert_eq!(failed()[0]["thread"], "ines");
    sandbox.write_lines("t.jsonl", &[said_by("tomas")]);
    assert_eq!(failed(), json!([]));
}
