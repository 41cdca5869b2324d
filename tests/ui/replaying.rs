//! The loop: from a recorded turn to its template, and back.

use insta::assert_snapshot;

use super::*;

#[test]
fn the_editor_replays_the_run_under_the_draft() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    ui.resize(100, 30);
    assert_snapshot!(ui.press(": 14 Enter j j e Ask Space first. Space").screen());
    assert_shows(
        ui.press("{oops}").press("Space {bot_nam}"),
        &[
            "22 of 22 turns cannot be replayed.",
            "turns 1-22: role: `{oops}` is new",
        ],
    );
}

#[test]
fn a_reset_from_the_trace_is_replayed_and_marks_the_recording_as_stale() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert_shows(ui.press("j j 6"), &["byte for byte"]);
    assert_snapshot!("tab", ui.press("r y").screen());
    assert_snapshot!("run", ui.press("R").screen());
    assert_shows(
        ui.press("Esc 1 g ! / stale Enter"),
        &["├ role", "replayed:"],
    );
    assert_lacks(ui.press("u !"), "stale-template");
}

#[test]
fn a_template_that_does_not_give_the_recorded_bytes_is_not_replayed() {
    let sandbox = samples();
    let template = json!({"key": "role", "layer": "workspace", "text": "Other words."});
    sandbox.write_lines(
        "log.jsonl",
        &[json!({"sections": [{"id": "role", "text": "Sent words.", "template": template}]})],
    );
    assert_shows(
        open(&sandbox, Some("log.jsonl"), Some("workspace")).press("j 6"),
        &["role: the text from before the edit does not give"],
    );
}

#[test]
fn a_plain_log_is_matched_edited_and_replayed() {
    let sandbox = Sandbox::new();
    sandbox.write("w/promptscope.toml", "");
    sandbox.write(
        "w/prompts/default_session_system.md",
        "You are {bot_name}, and you answer questions about orders and refunds.\n",
    );
    sandbox.write_lines(
        "log.jsonl",
        &[chat(
            "You are Fern, and you answer questions about orders and refunds.",
            &["Hi"],
        )],
    );
    let mut ui = open(&sandbox, Some("log.jsonl"), Some("w"));
    assert_shows(ui.press("j"), &["=prompts/default_session_system.md"]);
    assert_shows(
        ui.press("e Hello. Space"),
        &[
            "Writes prompts/default_session_system.md",
            "Hello. You are Fern",
        ],
    );
    assert_shows(ui.press("Ctrl-S"), &["replayed:", "Hello. You are Fern"]);
}

#[cfg(unix)]
#[test]
fn a_matched_source_opens_at_its_line_but_a_path_outside_does_not() {
    let sandbox = Sandbox::new();
    let rule = "Never promise a refund before the order has been looked up in the system.";
    sandbox.write(
        "repo/prompt.py",
        format!("import os\n\nRULE = \"{rule}\"\n"),
    );
    sandbox.write("secret.txt", "not yours");
    sandbox.write("editor", "echo \"$@\" > opened");
    let outside = json!({"sections": [{"id": "a", "text": "Short.", "source": "../secret.txt"}]});
    sandbox.write_lines("log.jsonl", &[chat(rule, &["Hi"]), outside]);
    let mut pty = shell(
        &sandbox,
        "EDITOR='sh editor' exec promptscope log.jsonl --sources repo --turn 2",
    );
    pty.wait_for("turn 2/2")
        .send("jE")
        .wait_for("was not matched to a file");
    assert!(!sandbox.path("opened").exists());
    pty.send("[")
        .wait_for("=prompt.py:3")
        .send("E]")
        .wait_for("turn 2/2")
        .send("q")
        .finish();
    assert!(
        sandbox.read("opened").starts_with("+3 /")
            && sandbox.read("opened").ends_with("repo/prompt.py\n")
    );
}

#[cfg(unix)]
#[test]
fn from_the_incident_to_a_saved_fix_that_a_test_guards() {
    let sandbox = samples();
    let mut pty = shell(
        &sandbox,
        "exec promptscope deploy-incident.jsonl -w workspace --turn 14",
    );
    pty.wait_for("turn 14/").send("jj").wait_for("Move fast");
    pty.send("eAlways ask before a production deploy.\r")
        .wait_for("22 of 22 turns would change")
        .send("\x13")
        .wait_for("saved bots/ops");
    pty.send("S")
        .wait_for("saved scenarios/turn-14-role.toml")
        .send("q");
    assert_eq!(pty.finish(), 0);

    assert_eq!(
        sandbox.read(INCIDENT),
        std::fs::read_to_string(support::sample(INCIDENT)).unwrap()
    );
    assert_eq!(
        sandbox.json(&["replay", INCIDENT, "-w", "workspace"])[13]["changed"],
        json!(["role"])
    );
    assert_eq!(sandbox.run(&["test", "-w", "workspace"]).code, 0);
    sandbox.write("workspace/bots/ops/prompts/role.md", "Move fast.");
    assert_eq!(sandbox.run(&["test", "-w", "workspace"]).code, 1);
}

#[cfg(unix)]
#[test]
fn typing_after_e_changes_the_prompt_and_not_the_code_around_it() {
    let sandbox = Sandbox::new();
    let rule = "Answer every question about the ferry in two short sentences, and never guess.";
    sandbox.write("repo/prompt.py", format!("Answer = \"{rule}\"\n"));
    sandbox.write_lines("log.jsonl", &[chat(rule, &["Hi"])]);
    let mut pty = shell(&sandbox, "exec promptscope log.jsonl --sources repo");
    pty.wait_for("=prompt.py:1")
        .send("je")
        .wait_for("Answer = \"Answer")
        .send("Now. ")
        .wait_for("Answer = \"Now. Answer");
}

#[test]
fn a_waived_finding_neither_comes_nor_goes_with_an_edit() {
    let sandbox = samples();
    let rules = "[[waive]]\ncheck = 'trust-escalation'\nabout = 'turn'\nreason = 'known'\n\
        [[expect]]\nmust = 'calls:nothing'";
    sandbox.write("expect.toml", rules);
    let mut ui = incident(&sandbox);
    ui.resize(120, 40);
    assert_shows(ui.press("j j e"), &["No change in 22 turns"]);
    assert_lacks(&mut ui, "trust-escalation");
    assert_lacks(&mut ui, "expectation");
}

#[test]
fn a_workspace_leaves_out_the_findings_that_it_waives() {
    let (sandbox, _) = starter();
    sandbox.write("w/prompts/default_session_system.md", "I am {bot_nmae}.\n");
    assert_shows(open_starter(&sandbox).press("!"), &["unresolved-variable"]);
    let waiver = "[[waive]]\ncheck = 'unresolved-variable'\nabout = 'nmae'\nreason = 'known'";
    sandbox.write("w/expect.toml", waiver);
    assert_lacks(open_starter(&sandbox).press("!"), "unresolved-variable");
}
