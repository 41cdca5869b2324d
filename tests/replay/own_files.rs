//! The loop on an application's own files, through the real binary.

use super::*;

const SYSTEM: &str = "You are Wren, the assistant of a made-up bookshop.\nYou are talking to {{ name }}.\n\n{% include \"refunds.j2\" %}\n\nNever promise a delivery date.\n";
const REFUNDS: &str =
    "## Refunds\nYou may refund up to ${{ limits[country] }} without asking anybody.\n";
const APP: &str = "LIMITS = {\"GB\": 80}\nTOOLS = [tool(\"refund\", \"Pay an order back to its card.\", order=\"The number of the order\")]\n";

fn line(name: &str, limit: &str) -> Value {
    let system = format!(
        "You are Wren, the assistant of a made-up bookshop.\nYou are talking to {name}.\n\n## Refunds\nYou may refund up to ${limit} without asking anybody.\n\nNever promise a delivery date."
    );
    let order = json!({"type": "string", "description": "The number of the order"});
    let mut line = request(&system);
    line["tools"] = json!([{"type": "function", "function": {
        "name": "refund",
        "description": "Pay an order back to its card.",
        "parameters": {"type": "object", "properties": {"order": order}},
    }}]);
    line
}

pub fn git(sandbox: &Sandbox, arguments: &[&str]) {
    let mut git = std::process::Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    git.args(arguments)
        .current_dir(sandbox.root())
        .envs(sandbox.environment());
    assert!(git.output().unwrap().status.success());
}

/// A repository with one commit, and a log of two turns.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/system.j2", SYSTEM);
    sandbox.write("app/refunds.j2", REFUNDS);
    sandbox.write("app/app.py", APP);
    sandbox.write_lines("log.jsonl", &[line("Ada", "80"), line("Bo", "")]);
    git(&sandbox, &["init", "-q"]);
    git(&sandbox, &["add", "app"]);
    git(&sandbox, &["commit", "-qm", "Open the shop"]);
    sandbox
}

fn export(sandbox: &Sandbox) -> support::Run {
    let flags = [
        "--sources",
        "app",
        "--base",
        "HEAD",
        "--replayed",
        "--format",
        "request",
    ];
    sandbox.run(&[&["export", "log.jsonl"], &flags[..]].concat())
}

#[test]
fn a_template_is_a_row_with_its_holes() {
    let sandbox = shop();
    let turn = matched(&line("Bo", ""), None, &[sandbox.path("app")]);
    let refunds = turn
        .leaves()
        .find(|leaf| leaf.source.value.path() == Some("refunds.j2"))
        .unwrap();
    let [hole] = &refunds.holes()[..] else {
        panic!("{:?}", refunds.holes())
    };
    assert_eq!((&*hole.expression, &*hole.value), ("limits[country]", ""));
    assert_eq!(hole.source.to_string(), "refunds.j2:2");
    assert!(refunds.text[..hole.range.start].ends_with('$'));

    let tool = turn.find("tools/refund").unwrap();
    let offset = tool.text.find("number of the order").unwrap();
    assert_eq!(tool.source_at(offset).to_string(), "app.py:2");
}

#[test]
fn edits_of_an_include_and_of_descriptions_reach_the_request() {
    let sandbox = shop();
    let edit = |text: &str| {
        text.replace("anybody", "a \\\"manager\\\"")
            .replace("its card", "the card")
            .replace("The number", "The id")
    };
    sandbox.write(
        "app/refunds.j2",
        REFUNDS.replace("anybody", "a \"manager\""),
    );
    sandbox.write("app/app.py", edit(APP));
    assert_eq!(
        export(&sandbox).stdout.trim(),
        edit(&line("Bo", "").to_string())
    );

    let rows = sandbox.json(&["replay", "log.jsonl", "--base", "HEAD"]);
    assert_eq!(
        rows[0]["changed"],
        json!(["system/Refunds/refunds.j2", "tools/refund"])
    );
}

#[test]
fn what_cannot_be_known_is_refused_with_its_line() {
    let cases = [
        (
            "refunds.j2",
            REFUNDS.replace("anybody", "{{ boss }}"),
            "refunds.j2:2: `boss` is new",
        ),
        (
            "refunds.j2",
            format!("{{% if a %}}{REFUNDS}{{% endif %}}"),
            "refunds.j2:1: the template's logic",
        ),
        ("app.py", APP.replace("80", "90"), "app.py:1: code"),
    ];
    for (name, text, reason) in cases {
        let sandbox = shop();
        sandbox.write(&format!("app/{name}"), text);
        let run = export(&sandbox);
        assert!(
            run.stdout.is_empty() && run.stderr.contains(reason),
            "{}",
            run.stderr
        );
        let replayed = sandbox.run(&["replay", "log.jsonl"]);
        assert!(replayed.stdout.contains("`compare`"), "{replayed:?}");
    }
}

#[test]
fn an_exported_trace_keeps_its_matched_sources() {
    let sandbox = shop();
    let run = sandbox.run(&[
        "export",
        "log.jsonl",
        "--sources",
        "app",
        "--format",
        "trace",
    ]);
    assert!(
        run.stderr.contains("read 3 files of the sources; 100%"),
        "{}",
        run.stderr
    );
    sandbox.write("extract.jsonl", run.stdout);
    let sources = |arguments: &[&str]| {
        let shown = sandbox.json(&[&["show"], arguments].concat());
        let leaves = support::leaves(&shown).into_iter();
        leaves
            .map(|leaf| json!([leaf["id"], leaf["source"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        sources(&["extract.jsonl"]),
        sources(&["log.jsonl", "--sources", "app"])
    );
}

#[test]
fn a_later_turn_settles_a_tie() {
    let sandbox = Sandbox::new();
    let shared = "Think about the task before you touch any of the files.";
    let own = "You sort the post of a small made-up office, one letter at a time.";
    sandbox.write(
        "app/a.yaml",
        format!("plan: {shared}\nsystem: You do something else here.\n"),
    );
    sandbox.write("app/b.yaml", format!("plan: {shared}\nsystem: {own}\n"));
    sandbox.write_lines("log.jsonl", &[request(shared), request(own)]);
    let run = sandbox.run(&["show", "log.jsonl", "--sources", "app", "--turn", "1"]);
    assert!(run.stdout.contains("b.yaml:1"), "{}", run.stdout);
}

#[test]
fn a_changed_file_that_wrote_no_text_is_named() {
    let sandbox = shop();
    sandbox.write("app/limits.py", "GB = 90\n");
    git(&sandbox, &["add", "app"]);
    git(&sandbox, &["add", "log.jsonl"]);
    for flags in [&["--base", "HEAD"][..], &[]] {
        let run = sandbox.run(&[&["replay", "log.jsonl"], flags].concat());
        assert!(
            run.stderr.contains("not shown: app/limits.py\n"),
            "{}",
            run.stderr
        );
    }
}
