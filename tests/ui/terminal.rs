//! The real binary in a pseudo-terminal.

use std::io::Write;

use super::*;

const ROLE: &str = "workspace/bots/ops/prompts/role.md";
const CTRL_S: &str = "\x13";

#[test]
fn the_demo_runs_anywhere_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    let mut pty = shell(&sandbox, "exec promptscope demo");
    pty.wait_for("turn 1/").send("]").wait_for("turn 2/");
    pty.send("eHi")
        .wait_for("HiYou work")
        .send(CTRL_S)
        .wait_for("saved bots/");
    pty.resize(1, 1);
    pty.resize(150, 40);
    pty.send("w").wait_for("agent mode").send("q");
    assert_eq!(pty.finish(), 0);
    assert!(pty.is_restored());
    assert_eq!(std::fs::read_dir(sandbox.root()).unwrap().count(), 0);
}

#[test]
fn the_terminal_is_restored_after_a_signal_and_after_an_error() {
    let sandbox = samples();
    let mut pty = shell(&sandbox, "exec promptscope deploy-incident.jsonl");
    pty.wait_for("turn 1/").signal("TERM");
    pty.finish();
    assert!(pty.is_restored());

    let mut pty = shell(&sandbox, "(sleep 0.5; echo '{}') | promptscope -");
    assert_eq!(pty.finish(), 2);
    assert!(pty.is_restored() && pty.screen().contains("standard input: no model call found"));
}

#[test]
fn suspending_gives_the_terminal_back() {
    let sandbox = samples();
    let mut pty = shell(
        &sandbox,
        "set -m; promptscope deploy-incident.jsonl; echo stopped; read line; fg",
    );
    pty.wait_for("turn 1/").send("\x1a").wait_for("stopped");
    assert!(pty.is_restored());
    pty.send("\n")
        .wait_for("turn 1/")
        .send("]")
        .wait_for("turn 2/")
        .send("q")
        .finish();
}

#[test]
fn a_pipe_is_read_while_keys_come_from_the_terminal() {
    let sandbox = samples();
    let mut pty = shell(
        &sandbox,
        "(head -n 2 deploy-incident.jsonl; while [ ! -e go ]; do sleep 0.1; done; tail -n 1 deploy-incident.jsonl) | promptscope -",
    );
    pty.wait_for("turn 1/2").send("F").wait_for("turn 2/2");
    pty.send("/zebra")
        .wait_for("Still loading. In the first 2 turns: never sent");
    sandbox.write("go", "");
    assert_eq!(
        pty.wait_for("turn 3/3")
            .wait_for_no("Still loading")
            .send("\x03")
            .finish(),
        0
    );
}

#[test]
fn a_review_follows_other_reviewers_and_outlasts_a_trimmed_log() {
    let sandbox = Sandbox::new();
    let line = |number| json!({"thread": format!("c{number}"), "request": chat("Help.", &["Hi"])});
    let lines = Vec::from_iter((1..=12).map(line));
    let trim = |count: usize| {
        sandbox.write_lines("new", &lines[count..]);
        std::fs::rename(sandbox.path("new"), sandbox.path("log.jsonl")).unwrap();
    };
    trim(0);
    let mut pty = shell(&sandbox, "exec promptscope log.jsonl");
    pty.wait_for("c12");
    sandbox.run(&["mark", "log.jsonl", "--conversation", "c9", "pass"]);
    pty.wait_for("1/12 reviewed");

    pty.send("jjj\r").wait_for("Transcript · c4");
    pty.send("#rude").wait_for("Fail c4");
    trim(1);
    pty.wait_for("/11").send("\r").wait_for("nothing is tagged");
    pty.wait_for("turn 3/11").send("f").wait_for("c4: fail");
    trim(2);
    pty.wait_for("/10").send("u").wait_for("undone");
}

#[test]
fn a_growing_file_is_followed_through_half_lines_and_rotation() {
    let sandbox = Sandbox::new();
    let line = |text: &str| format!("{}\n", chat(text, &[text]));
    sandbox.write("log.jsonl", line("first"));
    let mut log = std::fs::File::options()
        .append(true)
        .open(sandbox.path("log.jsonl"))
        .unwrap();
    let mut pty = shell(&sandbox, "exec promptscope log.jsonl");
    pty.wait_for("turn 1/1").send("F").wait_for("following");
    let second = line("second");
    log.write_all(&second.as_bytes()[..30]).unwrap();
    pty.wait_for("waiting for the rest");
    log.write_all(&second.as_bytes()[30..]).unwrap();
    pty.wait_for("turn 2/2")
        .wait_for("second")
        .wait_for_no("waiting for the rest");
    std::fs::rename(sandbox.path("log.jsonl"), sandbox.path("log.1")).unwrap();
    sandbox.write("log.jsonl", line("rotated"));
    assert_eq!(
        pty.wait_for("turn 1/1")
            .wait_for("rotated")
            .send("q")
            .finish(),
        0
    );
}

#[test]
fn an_open_search_keeps_up_with_a_growing_file() {
    let sandbox = Sandbox::new();
    let calls = ["horse", "zebra"].map(|animal| chat("Be kind.", &[animal]));
    sandbox.write_lines("log.jsonl", &calls[..1]);
    let mut pty = shell(&sandbox, "promptscope log.jsonl");
    pty.wait_for("turn 1/1")
        .send("/zebra")
        .wait_for("never sent");
    sandbox.write_lines("log.jsonl", &calls);
    pty.wait_for("sent in turn 2");
}

#[test]
fn no_color_means_no_colour_and_copying_falls_back_to_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("log.jsonl", &[chat("# Copy me", &["Hi"])]);
    let mut pty = shell(&sandbox, "NO_COLOR=1 exec promptscope log.jsonl");
    pty.wait_for("Copy me")
        .send("y")
        .wait_for("copied 9 characters")
        .send("q")
        .finish();
    let written = String::from_utf8_lossy(&pty.written);
    assert!(written.contains("\x1b]52;c;IyBDb3B5IG1l") && !written.contains("38;5;"));
}

#[test]
fn an_author_edits_saves_resets_and_undoes() {
    let sandbox = samples();
    let original = sandbox.read(ROLE);
    let mut pty = shell(&sandbox, "cd workspace; exec promptscope ");
    pty.wait_for("agent mode")
        .send("/Move fast\r")
        .wait_for("├ role");
    pty.send("eQuiet. ")
        .wait_for("Quiet. You are Ops")
        .send(CTRL_S)
        .wait_for("saved bots/");
    assert_eq!(sandbox.read(ROLE), format!("Quiet. {original}"));
    pty.send("r")
        .wait_for("takes over")
        .send("y")
        .wait_for("reset: removed");
    assert!(!sandbox.path(ROLE).exists());
    pty.send("u")
        .wait_for("undid the reset")
        .send("u")
        .wait_for("undid the save");
    assert_eq!(sandbox.read(ROLE), original);
    sandbox.write(ROLE, "Changed from outside.\n");
    assert_eq!(pty.wait_for("Changed from outside.").send("q").finish(), 0);
}

#[test]
fn a_draft_survives_kill_9() {
    let sandbox = samples();
    let mut pty = shell(&sandbox, "exec promptscope workspace");
    pty.wait_for("agent mode")
        .send("ePrecious. ")
        .wait_for("Precious. You work");
    // A file that is still being written has another ending.
    let is_kept = || shell(&sandbox, "grep -rq --include='*.json' Precious. data").finish() == 0;
    assert!(
        (0..500).any(|_| is_kept()),
        "the draft never reached the disk"
    );
    pty.signal("KILL");
    let mut pty = shell(&sandbox, "exec promptscope workspace");
    pty.wait_for("unsaved draft")
        .wait_for("You work")
        .send("e")
        .wait_for("Precious. You work");
}

#[test]
fn what_an_outside_editor_saved_outlasts_a_kill() {
    let sandbox = samples();
    sandbox.write("editor", "echo 'Saved outside.' > \"$1\"; kill -9 $PPID");
    shell(
        &sandbox,
        "EDITOR='sh editor' promptscope deploy-incident.jsonl -w workspace",
    )
    .wait_for("turn 1/")
    .send("jjE")
    .finish();
    let mut pty = shell(&sandbox, "promptscope deploy-incident.jsonl -w workspace");
    pty.wait_for("unsaved draft")
        .send("jje")
        .wait_for("Saved outside.");
}

#[test]
fn an_outside_editor_gets_its_arguments_and_the_keyboard() {
    let sandbox = samples();
    sandbox.write(
        "my editor",
        "echo \"editing with $1\"; read line; echo \"$line\" > \"$2\"",
    );
    let mut pty = shell(
        &sandbox,
        "cat deploy-incident.jsonl | EDITOR=\"sh 'my editor' --flag\" promptscope - -w workspace",
    );
    pty.wait_for("turn 1/")
        .send("jjE")
        .wait_for("editing with --flag");
    pty.send("Ask first.\n").wait_for("saved bots/");
    assert_eq!(sandbox.read(ROLE), "Ask first.\n");
    assert_eq!(pty.send("q").finish(), 0);
}

#[test]
fn more_files_are_followed_than_may_be_open_at_once() {
    let sandbox = Sandbox::new();
    let line =
        |text: String| json!({"model": "m", "messages": [{"role": "user", "content": text}]});
    for number in 10..110 {
        sandbox.write_lines(
            &format!("{number}.jsonl"),
            &[line(format!("Question {number}"))],
        );
    }
    let mut pty = shell(&sandbox, "ulimit -n 48; exec promptscope *.jsonl");
    pty.wait_for("100 turns");
    let mut file = std::fs::File::options()
        .append(true)
        .open(sandbox.path("50.jsonl"))
        .unwrap();
    writeln!(file, "{}", line("One more".to_owned())).unwrap();
    pty.wait_for("101 turns");
}

#[test]
fn undo_asks_only_where_its_change_is_on_the_screen() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]);
    sandbox.run_with_input(&["set", "role"], "Be brief.");
    sandbox.commit();
    let mut pty = shell(&sandbox, "promptscope undo > shown.txt");
    assert_eq!(pty.finish(), 2);
    assert!(pty.screen().contains("add --yes"), "{}", pty.screen());

    let mut pty = shell(&sandbox, "promptscope undo");
    pty.wait_for("Go ahead? [y/N]").send("y\r");
    assert_eq!(pty.finish(), 0);
}
