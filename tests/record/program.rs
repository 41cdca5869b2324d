//! The program keeps its terminal, its signals and its exit code.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::Duration;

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
    let script = r#"cat; echo "$1 ${OPENAI_BASE_URL-unset}"; exit 7"#;
    let run = Sandbox::new().run_with_input(
        &["record", "--", "sh", "-c", script, "sh", "-o x"],
        "typed\n",
    );
    assert_eq!((run.code, &*run.stdout), (7, "typed\n-o x unset\n"));
    assert!(
        run.stderr.contains("no model calls were recorded"),
        "{run:?}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn huge_pages_are_not_turned_off_for_it() {
    let words = ["record", "--", "grep", "THP_enabled", "/proc/self/status"];
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    // A kernel may be built without them.
    if own.contains("THP_enabled:\t1") {
        assert_eq!(Sandbox::new().run(&words).stdout, "THP_enabled:\t1\n");
    }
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
fn a_program_that_ignores_its_proxy_gets_the_command_to_try() {
    let sandbox = Sandbox::new();
    for args in [
        &["record", "--", "true", "a b"][..],
        &["record", "true", "a b"],
    ] {
        let mut command = sandbox.command(args);
        let output = command.env("ANTHROPIC_API_KEY", "made-up").output();
        let said = String::from_utf8(output.unwrap().stderr).unwrap();
        let advice = "promptscope record --upstream anthropic -- true 'a b'\n";
        assert!(said.contains(advice), "{said}");
    }
}

#[test]
fn the_program_keeps_its_limit_on_open_files_and_the_signals_that_it_was_to_ignore() {
    let script = format!(
        "ulimit -Sn 100; trap '' HUP; '{BINARY}' record -- sh -c 'kill -s HUP $$; ulimit -Sn'"
    );
    let sandbox = Sandbox::new();
    let mut pty = in_terminal(&sandbox, &["sh", "-c", &script]);
    assert_eq!(pty.finish(), 0);
    assert!(pty.screen().lines().any(|line| line.trim() == "100"));
}

#[test]
fn a_signal_to_the_whole_group_reaches_the_program_once() {
    // It counts each delivery, as a shell's trap would not. The last signal goes to us alone.
    let program = "
import os, signal, sys
deliveries, sink = os.pipe()
os.set_blocking(sink, False)
signal.set_wakeup_fd(sink)
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, lambda *_: None)
print('ready', flush=True)
while True:
    number = os.read(deliveries, 1)[0]
    print(signal.Signals(number).name, flush=True)
    if number == signal.SIGUSR1:
        sys.exit(7)
";
    for name in ["INT", "TERM"] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&["record", "--", "python3", "-c", program]);
        command.process_group(0).stderr(Stdio::null());
        let mut recorder = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(recorder.stdout.take().unwrap()).lines();
        let mut next = || said.next().unwrap().unwrap();
        let kill = |name: &str, whom: String| {
            let script = format!("kill -s {name} -- {whom}");
            Command::new("sh").args(["-c", &script]).status().unwrap();
        };
        assert_eq!(next(), "ready");
        kill(name, format!("-{}", recorder.id()));
        assert_eq!(next(), format!("SIG{name}"));
        std::thread::sleep(Duration::from_millis(200));
        kill("USR1", recorder.id().to_string());
        assert_eq!(next(), "SIGUSR1");
        assert_eq!(recorder.wait().unwrap().code(), Some(7));
    }
}

#[test]
fn ctrl_z_stops_the_job_once_and_fg_lets_it_finish() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "app.sh",
        "sleep 0.2; echo ready; read line; sleep 0.2; exit 7",
    );
    let script =
        format!("'{BINARY}' record -- sh app.sh; echo suspended; fg; echo \"exit code $?.\"");
    let mut pty = in_terminal(&sandbox, &["sh", "-m", "-c", &script]);
    pty.wait_for("ready").send("\x1a");
    pty.wait_for("suspended").send("go on\n");
    pty.wait_for("exit code");
    assert!(pty.screen().contains("exit code 7."), "{}", pty.screen());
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
