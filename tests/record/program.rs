//! The program keeps its terminal, its signals and its exit code.

use std::os::unix::process::ExitStatusExt;

use portable_pty::CommandBuilder;

use crate::pty::Pty;
use crate::support::{BINARY, Sandbox};

fn in_terminal(sandbox: &Sandbox, words: &[&str]) -> Pty {
    let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
    command.cwd(sandbox.root());
    command.env_clear();
    for (name, value) in sandbox.environment() {
        command.env(name, value);
    }
    Pty::spawn(command, 200, 30)
}

#[test]
fn input_output_arguments_and_the_exit_code_are_the_programs_own() {
    let script = r#"cat; echo "$1 $OPENAI_BASE_URL" | cut -c1-22; exit 7"#;
    let run = Sandbox::new().run_with_input(
        &["record", "--", "sh", "-c", script, "sh", "-o x"],
        "typed\n",
    );
    assert_eq!(
        (run.code, &*run.stdout),
        (7, "typed\n-o x http://127.0.0.1:\n")
    );
    assert!(
        run.stderr.contains("no model calls were recorded"),
        "{run:?}"
    );
}

#[test]
fn a_missing_program_ends_as_it_does_in_a_shell() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&["record", "-o", "t.jsonl", "--", "./absent"]);
    assert!(
        run.code == 127 && run.stderr.contains("./absent: cannot run"),
        "{run:?}"
    );
    assert!(!sandbox.path("t.jsonl").exists());
}

#[test]
fn a_program_that_ignores_its_proxy_is_explained() {
    let run = Sandbox::new().run(&["record", "--intercept", "model.test", "--", "true"]);
    assert!(run.stderr.contains("obeys HTTPS_PROXY"), "{run:?}");
}

#[test]
fn we_die_of_the_signal_that_the_program_died_of() {
    let args = ["record", "--", "sh", "-c", "kill -s TERM $$"];
    let output = Sandbox::new().command(&args).output().unwrap();
    assert_eq!(output.status.signal(), Some(15));
}

#[test]
fn ctrl_c_and_a_signal_to_us_each_reach_the_program_once() {
    let script = r#"n=0; trap 'n=$((n+1)); echo "interrupt $n."' INT; trap 'exit $((40+n))' TERM
        sleep 0.2; test -t 0 && test -t 1 && echo "on a terminal"; while :; do sleep 0.05; done"#;
    let sandbox = Sandbox::new();
    let mut pty = in_terminal(&sandbox, &[BINARY, "record", "--", "sh", "-c", script]);
    // In the other order, the kernel could merge the two while the first still waits for us.
    pty.wait_for("on a terminal").signal("INT");
    pty.wait_for("interrupt 1.").send("\x03");
    pty.wait_for("interrupt 2.").signal("TERM");
    assert_eq!(pty.finish(), 42);
}

#[test]
fn a_program_that_suspends_itself_gives_the_shell_back_and_resumes() {
    let sandbox = Sandbox::new();
    sandbox.write("app.sh", "kill -s STOP $$; echo resumed");
    let script = format!("'{BINARY}' record -- sh app.sh; echo suspended; fg");
    let mut pty = in_terminal(&sandbox, &["sh", "-m", "-c", &script]);
    assert_eq!(pty.finish(), 0);
    let screen = pty.screen();
    assert!(
        screen.find("suspended").unwrap() < screen.find("resumed").unwrap(),
        "{screen}"
    );
}
