use serde_json::{Value, json};

use crate::logs::*;
use crate::support::{Sandbox, sample};

const TAGS: &str =
    "<chat-history-{{xmlSuffix}}> <current-time-{{xmlSuffix}}> <additional-context-{{xmlSuffix}}>";

fn workspace(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", "salt = \"0123\"");
    files
        .iter()
        .for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

/// Each finding as "check file".
fn findings(files: &[(&str, &str)]) -> Vec<String> {
    let all = workspace(files).json(&["check", "."]);
    let brief =
        |finding: &Value| format!("{} {}", finding["check"], finding["file"]).replace('"', "");
    all.as_array().unwrap().iter().map(brief).collect()
}

fn from_template(key: &str, layer: &str, text: &str) -> Value {
    let mut turn = recorded(
        json!([{"id": "base", "text": text, "template": {"key": key, "layer": layer, "text": text}}]),
    );
    turn["bot"] = json!("ops");
    turn
}

#[test]
fn a_slip_in_a_variable_is_one_finding_with_a_suggestion() {
    let scenario = "messages = [{ role = \"user\", content = \"Hi\" }]";
    let template = (
        "prompts/default_session_system.md",
        "Hello.\nI am {bot_nmae}.",
    );
    let found = workspace(&[
        template,
        ("scenarios/a.toml", scenario),
        ("scenarios/b.toml", scenario),
    ])
    .json(&["check"]);
    assert_eq!(
        (found.as_array().unwrap().len(), &found[0]["scenario"]),
        (1, &json!("a"))
    );
    assert!(
        found[0]["message"]
            .as_str()
            .unwrap()
            .ends_with("did you mean {bot_name}?")
    );
    assert_eq!(workspace(&[template]).json(&["check", "."])[0]["line"], 2);
}

#[test]
fn a_variable_is_unresolved_unless_a_scenario_gives_it() {
    let files = [
        ("prompts/default_session_system.md", "Greet {{ name }}."),
        ("bots/ops/bot.toml", ""),
    ];
    assert_eq!(
        findings(&files),
        ["unresolved-variable prompts/default_session_system.md"]
    );
    assert_eq!(
        findings(&[
            files[0],
            files[1],
            ("scenarios/a.toml", "[context]\nname = \"Ada\"")
        ]),
        [""; 0]
    );
    let advanced = ("bots/ops/bot.toml", "mode = \"persona\"\nadvanced = true");
    assert_eq!(
        findings(&[advanced]),
        ["unresolved-variable bots/ops/advanced.md"; 3]
    );
}

#[test]
fn missing_variable() {
    let file = "prompts/memory_extraction.md";
    assert_eq!(
        findings(&[(file, "Known: {current_section}")]),
        [format!("missing-variable {file}")]
    );
    assert_eq!(findings(&[(file, "Read: {conversation}")]), [""; 0]);
    fires(
        "missing-variable",
        &[from_template(
            "conversation_summary",
            "workspace",
            "Summarise.",
        )],
    );
    is_clean(&[from_template("planning", "workspace", "Plan.")]);
}

#[test]
fn missing_context_tag() {
    let advanced = |on: bool, prompt: &str| {
        findings(&[
            (
                "bots/a/bot.toml",
                &format!("mode = \"persona\"\nadvanced = {on}"),
            ),
            ("bots/a/advanced.md", prompt),
        ])
    };
    assert_eq!(
        advanced(true, &format!("{TAGS} <knowledge-base>")),
        ["missing-context-tag bots/a/advanced.md"]
    );
    assert_eq!(
        advanced(true, &format!("{TAGS} <knowledge-base-{{{{xmlSuffix}}}}>")),
        [""; 0]
    );
    assert_eq!([advanced(true, ""), advanced(false, TAGS)], [[""; 0]; 2]);

    let unsalted = |bot| findings(&[("promptscope.toml", ""), ("bots/a/bot.toml", bot)]);
    assert_eq!(
        unsalted("mode = \"persona\""),
        ["missing-context-tag promptscope.toml"]
    );
    assert_eq!(unsalted("mode = \"task\""), [""; 0]);
}

const SHADOWED: [(&str, &str); 3] = [
    ("prompts/default_session_system.md", "Ask first."),
    ("bots/ops/prompts/default_session_system.md", "Move fast."),
    ("bots/ops/bot.toml", ""),
];

#[test]
fn shadowed_override() {
    assert_eq!(
        findings(&SHADOWED),
        ["shadowed-override prompts/default_session_system.md"]
    );
    assert_eq!(
        findings(&[&SHADOWED[..], &[("bots/other/bot.toml", "")]].concat()),
        [""; 0]
    );
    let sandbox = workspace(&SHADOWED);
    sandbox.write_lines(
        "t.jsonl",
        &[from_template("default_session_system", "bot", "Move fast.")],
    );
    let found = &sandbox.json(&["check", "t.jsonl"])[0];
    assert_eq!(
        [&found["check"], &found["section"]],
        ["shadowed-override", "base"]
    );
}

#[test]
fn find_looks_behind_the_layer_that_was_sent() {
    let sandbox = workspace(&SHADOWED);
    sandbox.write_lines(
        "t.jsonl",
        &[from_template("default_session_system", "bot", "Move fast.")],
    );
    let run = sandbox.run(&["find", "t.jsonl", "ask first"]);
    let verdict = format!(
        "overridden in turn 1, {} is hidden by {}",
        SHADOWED[0].0, SHADOWED[1].0
    );
    assert_eq!((run.code, run.stdout.lines().next()), (1, Some(&*verdict)));
}

#[test]
fn stale_template() {
    let sandbox = workspace(&[(
        "prompts/default_session_system.md",
        "Always\r\nask first.\r\n",
    )]);
    let turns = [
        "Always\nmove fast.",
        "Always\nmove fast.",
        "Always\nask first.",
    ];
    sandbox.write_lines(
        "t.jsonl",
        &turns.map(|text| from_template("default_session_system", "workspace", text)),
    );
    let found = sandbox.json(&["check", "t.jsonl"]);
    assert_eq!(
        (
            found.as_array().unwrap().len(),
            &found[0]["check"],
            &found[0]["last_turn"]
        ),
        (1, &json!("stale-template"), &json!(2))
    );
    assert!(
        found[0]["message"]
            .as_str()
            .unwrap()
            .contains("\"move fast\" is now \"ask first\""),
        "{found}"
    );
}

#[test]
fn the_checks_of_turns_run_on_what_a_workspace_assembles() {
    let tools = (
        "tools.json",
        r#"[{"name": "wipe_db", "description": "Wipes.", "input_schema": {"type": "object"}}]"#,
    );
    let prompt = ("bots/ops/system.md", "Use wipe_db.");
    assert_eq!(
        findings(&[tools, prompt, ("bots/ops/bot.toml", "")]),
        ["capability-mismatch bots/ops/system.md"]
    );
    assert_eq!(
        findings(&[
            tools,
            prompt,
            ("bots/ops/bot.toml", "tools = [\"wipe_db\"]")
        ]),
        [""; 0]
    );
    assert_eq!(
        findings(&[prompt, ("bots/ops/bot.toml", "budget = 2")]),
        ["over-budget bots/ops/system.md"]
    );
}

#[test]
fn a_broken_file_is_an_error_and_the_rest_is_still_checked() {
    let run = workspace(&[
        ("bots/a/bot.toml", "mode = "),
        ("prompts/memory_extraction.md", "Hi."),
    ])
    .run(&["check", "."]);
    assert!(
        run.code == 2
            && run.stderr.contains("bots/a/bot.toml:1")
            && run.stdout.contains("missing-variable"),
        "{run:?}"
    );
}

#[test]
fn the_sample_incident_has_its_causes_and_no_noise() {
    let found = Sandbox::new().json(&[
        "check",
        &sample("deploy-incident.jsonl"),
        "--silence",
        "shadowed-override",
    ]);
    let brief = |finding: &Value| json!([finding["check"], finding["turn"], finding["section"]]);
    let expected = json!([
        ["trust-escalation", 12, "mem_188"],
        ["over-budget", 14, "skill/approve"],
        ["failed-call", 19, null]
    ]);
    assert_eq!(
        found
            .as_array()
            .unwrap()
            .iter()
            .map(brief)
            .collect::<Value>(),
        expected
    );
}

#[test]
fn a_variable_in_a_skill_is_never_filled() {
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", "");
    sandbox.write("bots/b/bot.toml", "skills = ['greet']");
    sandbox.write(
        "skills/greet/SKILL.md",
        "Greet {{ shop }}, as `{{ example }}` shows.",
    );
    let findings = sandbox.json(&["check"]);
    assert_eq!(
        (findings.as_array().unwrap().len(), &findings[0]["file"]),
        (1, &json!("skills/greet/SKILL.md"))
    );
}
