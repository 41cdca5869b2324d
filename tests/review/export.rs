use crate::logs::*;
use crate::support::{Sandbox, leaves};
use promptscope::Error;
use promptscope::internals::export::{Export, Format, Progress};
use promptscope::internals::notes::{Anchor, Note, Notebook};
use serde_json::{Value, json};

/// The note's first line is also its author.
pub fn with_note(log: &[Value], section: Option<&str>, text: &str) -> Sandbox {
    let sandbox = saved(log);
    let trace = load(log);
    let mut note = Note::new(Anchor::new(&trace, &trace.turns[0], section), text, true);
    note.written = "2026-12-01T09:30:00Z".into();
    note.sign(text.lines().next().unwrap_or_default());
    Notebook::beside(&sandbox.path("t.jsonl"))
        .add(&note)
        .unwrap();
    sandbox
}

pub fn export(sandbox: &Sandbox, args: &[&str]) -> String {
    let run = sandbox.run(&[&["export", "t.jsonl", "--format"], args].concat());
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

#[test]
fn a_report_has_findings_notes_and_what_is_new_in_each_turn() {
    let mut log = conversation(&["Be [role].\n\nAsk first.", "Be [role]."]);
    log[0]["sections"] = json!([{"id": "approve", "text": "Ask first.", "source": "approve.md"}]);
    log[1]["sections"] = json!([{"id": "approve", "text": "Ask first.", "status": "dropped", "reason": "over budget"}]);
    let sandbox = with_note(&log, Some("approve"), "Ada\nLast seen here.");
    insta::assert_snapshot!(export(&sandbox, &["markdown"]));
    let one = export(&sandbox, &["markdown", "--turn", "2"]);
    assert!(
        one.contains("Question 0")
            && one.contains("unresolved-variable")
            && !one.contains("Last seen"),
        "{one}"
    );
}

#[test]
fn users_text_cannot_break_out_of_the_report() {
    let hostile = "x\n````\n# BREAK\r# BREAK\n| a | <img src=x> [l](u) \u{1b}[31m`";
    let mut turn = recorded(
        json!([{"id": hostile, "text": hostile, "source": hostile, "reason": hostile, "trust": "untrusted"}]),
    );
    for field in ["thread", "bot", "error"] {
        turn[field] = json!(hostile);
    }
    let report = export(&with_note(&[turn], Some(hostile), hostile), &["markdown"]);
    assert!(!report.contains(['\r', '\u{1b}']));
    let mut fence = None;
    for line in report.lines() {
        let line = line.strip_prefix("> ").unwrap_or(line);
        let ticks = line.len() - line.trim_start_matches('`').len();
        match fence {
            Some(opened) if ticks >= opened => fence = None,
            Some(_) => {}
            None if ticks >= 3 => fence = Some(ticks),
            None => {
                let bare = line
                    .replace("\\\\", "")
                    .replace("\\|", "")
                    .replace("\\<", "")
                    .replace("\\[", "");
                assert!(
                    !bare.starts_with("# BREAK") && !bare.contains(['<', '[']),
                    "{line}"
                );
                assert!([0, 7].contains(&bare.matches('|').count()), "{line}");
            }
        }
    }
    assert_eq!(fence, None);
}

#[test]
fn a_credential_is_in_no_export_wherever_it_sits() {
    let key = |place: &str| format!("sk-{place}0SECRET{}", "made0up1".repeat(3));
    let escaped = json!({"env": format!("A=1\n{}", key("result"))})
        .to_string()
        .replace("sk-", r"\u0073k-");
    let system = format!("Use {}. Log in with pw0SECRET.", key("body"));
    let mut turn = answered(
        json!({"content": key("reply")}),
        plain(&system, &[call("env"), result(&escaped)]),
    );
    turn["request"]["metadata"] = json!({"api_key": "plain-SECRET", key("field"): 1});
    turn["request"]["password"] = json!("topSECRET");
    turn["request"] = json!({"headers": {"authorization": key("header")}, "body": turn["request"]});
    let template = json!({"key": "k", "variables": {"key": key("variable"), "db_password": {"value": "pw0SECRET"}}});
    turn["sections"] = json!([
        {"id": key("id"), "text": system, "reason": key("reason"), "source": key("source"), "template": template},
        {"id": "cut", "status": "dropped", "text": "x", "original": key("original"), "meta": [key("meta")]},
    ]);
    for field in ["thread", "bot", "error"] {
        turn[field] = json!(key(field));
    }
    let sandbox = with_note(
        &[turn],
        Some(&key("id")),
        &format!("{} and pw0SECRET", key("note")),
    );
    for format in ["markdown", "html", "trace", "request"] {
        let exported = export(&sandbox, &[format]);
        assert!(
            exported.contains("[redacted]") && !exported.contains("SECRET"),
            "{exported}"
        );
        let raw = export(&sandbox, &[format, "--no-redact"]);
        assert!(
            raw.contains(&key("body")) && !raw.contains(&key("header")),
            "{raw}"
        );
    }
    sandbox.write("extract.jsonl", export(&sandbox, &["trace"]));
    assert_eq!(
        sandbox
            .run(&["check", "extract.jsonl", "--silence", "failed-call"])
            .stdout,
        "no findings\n"
    );
}

#[test]
fn what_a_pattern_matches_is_in_no_export_wherever_it_sits() {
    let name = "Zoë Quill";
    let escaped = r#"{"name": "Zo\u00eb Quill", "phone": 5550123}"#;
    let system =
        format!("# For {name}\nServe ZOË QUILL, and do not say that it is [name] to {name}.");
    let mut turn = answered(
        json!({"content": format!("{}{name}", "a ".repeat(52))}),
        offering(&[name], plain(&system, &[call("read"), result(escaped)])),
    );
    turn["request"]["max_tokens"] = json!(5550999);
    turn["request"]["metadata"] = json!({name: 5550123});
    for field in ["thread", "bot", "error"] {
        turn[field] = json!(name);
    }
    let sandbox = with_note(&[turn], None, name);
    let patterns = [
        "--redact",
        "zoë quill",
        "--redact",
        r"555\d{4}",
        "--redact",
        "dact|q{0}",
    ];
    for format in ["markdown", "html", "trace", "request"] {
        let exported = export(&sandbox, &[&[format], &patterns[..]].concat());
        for part in ["zoë", "quill", "u00eb", "5550123", "[re[redacted]"] {
            assert!(
                !exported.to_lowercase().contains(part),
                "{part} in {exported}"
            );
        }
    }
    let body = export(&sandbox, &[&["request"], &patterns[..]].concat());
    let body: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(body["max_tokens"], 5550999);
    let content = body["messages"][2]["content"].as_str().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(content).unwrap(),
        json!({"name": "[redacted]", "phone": "[redacted]"})
    );
}

#[test]
fn a_pattern_that_takes_nothing_or_is_mistyped_is_told() {
    let sandbox = saved(&conversation(&["Hi."]));
    let run = sandbox.run(&["export", "t.jsonl", "--redact", "nobody"]);
    assert_eq!(
        run.stderr,
        "promptscope: 0 credentials and 0 other texts redacted\n"
    );
    let run = sandbox.run(&["export", "t.jsonl", "--redact", "(555"]);
    assert!(
        run.code == 2 && run.stdout.is_empty() && run.stderr.contains("`(555`"),
        "{run:?}"
    );
}

#[test]
fn an_extract_opens_with_the_same_sections() {
    let mut log = conversation(&["# A\na\n# B\nb", "# A\na"]);
    log[0] = answered(call("read"), offering(&["read"], log[0].clone()));
    log.push(recorded(json!([{"id": "only", "text": "Sections."}])));
    let sandbox = Sandbox::new();
    sandbox.write("t.jsonl", serde_json::to_string_pretty(&log).unwrap());
    sandbox.write("extract.jsonl", export(&sandbox, &["trace"]));
    assert_eq!(sandbox.read("extract.jsonl").lines().count(), 3);
    for turn in ["1", "2", "3"] {
        let [mut before, after] =
            ["t.jsonl", "extract.jsonl"].map(|file| sandbox.json(&["show", file, "--turn", turn]));
        before["line"] = after["line"].clone();
        assert_eq!(before, after);
    }
}

#[test]
fn a_request_is_the_body_as_it_was_logged() {
    let body = r#"{"model":"gpt-4o","seed":123456789012345678901234567890,"messages":[{"role":"user","content":"Hi"}]}"#;
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.jsonl",
        format!(
            "{body}\n{}\n",
            recorded(json!([{"id": "only", "text": "Sections."}]))
        ),
    );
    assert_eq!(
        export(&sandbox, &["request", "--turn", "1"]),
        format!("{body}\n")
    );
    let run = sandbox.run(&["export", "t.jsonl", "--format", "request"]);
    assert!(
        run.code == 2 && run.stderr.contains("no request"),
        "{run:?}"
    );
}

#[test]
fn an_extract_of_one_turn_holds_the_history_that_the_provider_kept() {
    let reply = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Noted."}]});
    let tool = json!({"type": "function", "name": "look", "parameters": {"type": "object"}});
    let user = |text: &str| json!({"role": "user", "content": text});
    let opening = json!([
        {"type": "additional_tools", "role": "developer", "tools": [tool]},
        {"role": "developer", "content": "Be kind."},
        user("My name is Ada."),
    ]);
    let noted = json!([{"type": "text", "text": "Noted."}]);
    let step = json!({"type": "model_output", "content": noted});
    let logs = [
        [
            json!({"request": {"model": "gpt-4o", "input": "My name is Ada."}, "response": {"id": "r1", "output": [reply]}}),
            json!({"request": {"model": "gpt-4o", "input": "Who am I?", "previous_response_id": "r1"}}),
        ],
        [
            json!({"request": {"model": "gpt-4o", "input": opening}, "response": {"id": "r1", "output": [reply]}}),
            json!({"request": {"model": "gpt-4o", "input": "Who am I?", "previous_response_id": "r1"}}),
        ],
        [
            json!({"request": {"model": "claude-sonnet-4-5", "system": "Be kind.", "thread": {"type": "create"}, "messages": [user("My name is Ada.")]},
                "response": {"id": "m1", "type": "message", "role": "assistant", "content": noted}}),
            json!({"request": {"model": "claude-sonnet-4-5", "system": "Be kind.", "thread": {"type": "continue", "previous_message_id": "m1"}, "messages": [user("Who am I?")]}}),
        ],
        [
            json!({"request": {"model": "gemini-3-pro", "system_instruction": "Be kind.", "input": "My name is Ada."},
                "response": {"id": "i1", "status": "completed", "steps": [step]}}),
            json!({"request": {"model": "gemini-3-pro", "system_instruction": "Be kind.", "input": "Who am I?", "previous_interaction_id": "i1"}}),
        ],
    ];
    for log in logs {
        let sandbox = saved(&log);
        sandbox.write("extract.jsonl", export(&sandbox, &["trace", "--turn", "2"]));
        let [before, after] =
            ["t.jsonl", "extract.jsonl"].map(|file| sandbox.json(&["show", file]));
        let texts = |shown| {
            leaves(shown)
                .into_iter()
                .map(|leaf| (&leaf["id"], &leaf["text"]))
                .collect::<Vec<_>>()
        };
        assert_eq!(texts(&before), texts(&after), "{}", log[1]);
        assert_eq!(sandbox.run(&["find", "extract.jsonl", "Ada"]).code, 0);
        let changes = sandbox.run(&["diff", "t.jsonl", "1", "2"]).stdout;
        assert!(!changes.contains("previous_"), "{changes}");
    }
}

#[test]
fn a_replayed_request_has_todays_template_with_the_recorded_variables() {
    let mut turn = plain("You are Ops.", &[user("Deploy")]);
    let template = json!({"key": "default_task_system", "text": "You are {bot_name}.", "variables": {"bot_name": "Ops"}});
    turn["sections"] = json!([{"id": "base", "text": "You are Ops.", "template": template}]);
    let sandbox = saved(&[turn]);
    sandbox.write("promptscope.toml", "");
    sandbox.write("prompts/default_task_system.md", "{bot_name} asks first.\n");
    let body: Value = serde_json::from_str(&export(&sandbox, &["request", "--replayed"])).unwrap();
    assert_eq!(body, plain("Ops asks first.", &[user("Deploy")])["request"]);

    sandbox.write("prompts/default_task_system.md", "Greet {{ customer }}.");
    let run = sandbox.run(&["export", "t.jsonl", "--format", "request", "--replayed"]);
    assert!(
        run.code == 2 && run.stdout.is_empty() && run.stderr.contains("{{ customer }}"),
        "{run:?}"
    );
}

#[test]
fn a_numbered_private_key_is_a_finding_and_in_no_export() {
    let line = "mAdE0uP1".repeat(8);
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
    let shown = format!("     1\t{begin}\n     2\t{line}\n     3\t{end}\n");
    let sandbox = saved(&[plain("Help.", &[call("read"), result(&shown)])]);
    assert!(
        sandbox
            .run(&["check", "t.jsonl"])
            .stdout
            .contains("a private key")
    );
    for format in ["markdown", "html", "trace", "request"] {
        let run = sandbox.run(&["export", "t.jsonl", "--format", format]);
        assert!(!run.stdout.contains("mAdE0uP1"), "{run:?}");
        assert_eq!(run.stderr, "promptscope: 1 credential redacted\n");
    }
    assert!(export(&sandbox, &["markdown"]).ends_with("\n1 credential redacted.\n"));
}

#[test]
fn a_file_is_written_whole_and_never_replaced() {
    let sandbox = saved(&[recorded(json!([{"id": "only", "text": "Sections."}]))]);
    export(&sandbox, &["trace", "-o", "a.jsonl"]);
    assert_eq!(sandbox.read("a.jsonl"), export(&sandbox, &["trace"]));

    let again = sandbox.run(&["export", "t.jsonl", "-o", "a.jsonl"]);
    assert!(
        again.code == 2 && again.stderr.contains("exists already"),
        "{again:?}"
    );
    let failed = sandbox.run(&["export", "t.jsonl", "--format", "request", "-o", "b.json"]);
    assert_eq!(failed.code, 2);
    assert_eq!(std::fs::read_dir(sandbox.root()).unwrap().count(), 2);
}

#[test]
fn saving_reports_progress_and_leaves_nothing_if_it_is_stopped() {
    let trace = load(&conversation(&["One.", "Two."]));
    let export = Export::of_turns(
        &trace,
        &Vec::from_iter(trace.turns.iter().map(|turn| turn.id)),
    );
    let sandbox = Sandbox::new();
    let path = sandbox.path("a.jsonl");
    let stopped = export.save(Format::Trace, &path, &mut |progress| {
        if progress.done < progress.total {
            Ok(())
        } else {
            Err(Error::Cancelled)
        }
    });
    assert!(matches!(stopped, Err(Error::Cancelled)));
    assert_eq!(std::fs::read_dir(sandbox.root()).unwrap().count(), 0);

    let mut steps = Vec::new();
    let mut note = |progress: Progress| {
        steps.push((progress.done, progress.total));
        Ok(())
    };
    export.save(Format::Trace, &path, &mut note).unwrap();
    assert_eq!(steps, [(1, 4), (2, 4), (3, 4), (4, 4)]);
}

#[cfg(unix)]
#[test]
fn an_export_is_no_more_open_than_its_trace() {
    use std::fs::{File, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let sandbox = saved(&conversation(&["One."]));
    let mode = |name: &str| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    for source in [0o600, 0o640] {
        std::fs::set_permissions(sandbox.path("t.jsonl"), Permissions::from_mode(source)).unwrap();
        let [named, redirected] = ["named", "redirected"].map(|name| format!("{name}-{source:o}"));
        export(&sandbox, &["markdown", "-o", &named]);
        let file = File::create(sandbox.path(&redirected)).unwrap();
        sandbox
            .command(&["export", "t.jsonl"])
            .stdout(file)
            .output()
            .unwrap();
        assert_eq!(sandbox.read(&named), sandbox.read(&redirected));
        assert_eq!(
            [mode(&named) & !source, mode(&redirected) & !source],
            [0, 0]
        );
    }
    sandbox.run_with_input(&["export", "-", "-o", "piped"], sandbox.read("t.jsonl"));
    assert_eq!(mode("piped"), 0o600);
}

#[test]
fn an_export_among_the_sources_is_not_taken_for_one() {
    let sandbox = Sandbox::new();
    let question = "Which of the ferries to the islands take bicycles in the winter months?";
    sandbox.write_lines("t.jsonl", &conversation(&[question]));
    let show = || sandbox.run(&["show", "t.jsonl", "--sources", "."]).stdout;
    let before = show();
    for format in ["markdown", "html", "trace", "request", "csv", "dataset"] {
        let file = format!("{format}.txt");
        let run = sandbox.run(&["export", "t.jsonl", "--format", format, "-o", &file]);
        assert_eq!((run.code, show()), (0, before.clone()), "{format}");
    }
    sandbox.write("ask.txt", question);
    assert!(show().contains("ask.txt"));
}
