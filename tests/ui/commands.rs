//! What the command line does around the interface.

use std::process::Stdio;

use super::*;

#[test]
fn help_lists_every_command() {
    insta::assert_snapshot!(Sandbox::new().run(&["--help"]).stdout);
}

#[test]
fn redirected_output_gets_what_show_prints() {
    let sandbox = samples();
    let shown = sandbox.run(&["show", INCIDENT, "--turn", "14"]).stdout;
    assert_eq!(sandbox.run(&[INCIDENT, "--turn", "14"]).stdout, shown);
    assert_eq!(
        sandbox
            .run_with_input(&["--turn", "14"], sandbox.read(INCIDENT))
            .stdout,
        shown
    );
    insta::assert_snapshot!(shown);
    assert!(
        sandbox
            .run(&["show", INCIDENT, "--color=always"])
            .stdout
            .contains("\x1b[")
    );
    assert!(sandbox.run(&["workspace"]).stdout.contains("policy"));
    assert!(sandbox.run(&["."]).stdout.contains(INCIDENT));
}

#[test]
fn errors_name_the_file_and_exit_2() {
    let sandbox = samples();
    let fails = |args: &[&str], message: &str| {
        let run = sandbox.run(args);
        assert!(run.code == 2 && run.stderr.contains(message), "{run:?}");
    };
    fails(&["absent.jsonl"], "absent.jsonl: cannot read");
    fails(&["show", INCIDENT, "--turn", "0"], "there is no turn 0");
    sandbox.write("config/promptscope/config.toml", "\nmuose = false");
    fails(&["turns", INCIDENT], "config.toml:2: unknown field `muose`");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = samples();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox
        .command(&["show", INCIDENT, "--json"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn completions_and_the_manual_cover_the_commands() {
    let sandbox = Sandbox::new();
    for args in [
        &["completions", "bash"][..],
        &["completions", "fish"],
        &["man"],
    ] {
        let text = sandbox.run(args).stdout;
        assert!(
            ["replay", "against", "scenario"]
                .iter()
                .all(|word| text.contains(word)),
            "{args:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_slow_load_shows_its_progress_within_the_terminals_width() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("log.jsonl", &[chat("Be brief.", &["Hello."])]);
    let slow = "while sleep 0.05 && cat log.jsonl; do :; done";
    let mut pty = shell(
        &sandbox,
        &format!("stty cols 14; {slow} | promptscope turns -"),
    );
    pty.wait_for("reading: ").wait_for("…");
    assert!(!pty.screen().contains("turns"), "{}", pty.screen());
    pty.send("\x03");
}
