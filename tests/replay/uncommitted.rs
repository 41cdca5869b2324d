//! Logs that were made with other files than the newest commit's, or just before an edit.

use std::time::{Duration, SystemTime};

use super::own_files::git;
use super::*;

const COMMITTED: &str = "You are Wren, the assistant of a made-up bookshop.\nBooks may be returned within thirty days.\n";
const PLACE: &str = "The shop is next to the station in Leeds.\n";
/// In seconds since 1970. It is after any commit that a test makes.
const CALL: u64 = 4_000_000_000;

fn repository(name: &str, text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    git(&sandbox, &["init", "-q"]);
    git(&sandbox, &["add", name]);
    git(&sandbox, &["commit", "-qm", "Open the shop"]);
    sandbox
}

fn call(system: &str, seconds_later: u64) -> Value {
    json!({"promptscope": 1, "time": CALL + seconds_later, "request": request(system)})
}

/// Writes the file a tenth of a second after the first call.
fn edit(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(name, text);
    let file = std::fs::File::options()
        .write(true)
        .open(sandbox.path(name));
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(1000 * CALL + 100);
    file.unwrap().set_modified(time).unwrap();
}

/// The replayed system prompt, or else what was said about it.
fn export(sandbox: &Sandbox, flags: &[&str]) -> Result<String, String> {
    let command = ["export", "log.jsonl", "--replayed", "--format", "request"];
    let run = sandbox.run(&[&command, flags].concat());
    let body: Value = serde_json::from_str(&run.stdout).map_err(|_| run.stderr)?;
    Ok(body["messages"][0]["content"].as_str().unwrap().to_owned())
}

fn replay(committed: &str, sent: &str, today: &str, flags: &[&str]) -> Result<String, String> {
    let sandbox = repository("a.md", committed);
    sandbox.write_lines("log.jsonl", &[call(sent, 0)]);
    edit(&sandbox, "a.md", today);
    export(&sandbox, flags)
}

#[test]
fn an_uncommitted_line_is_never_sent_twice() {
    for sent in [[COMMITTED, PLACE].concat(), [PLACE, COMMITTED].concat()] {
        let edits = [
            sent.replace("Leeds", "York"),
            sent.replace("thirty", "ten"),
            sent.replace(PLACE, "Answer in French.\n"),
            format!("{sent}Answer in French.\n"),
        ];
        for today in edits {
            let refusal = replay(COMMITTED, &sent, &today, &[]).unwrap_err();
            assert!(refusal.contains("record again"), "{refusal}");
        }
        assert_eq!(replay(COMMITTED, &sent, &sent, &[]), Ok(sent));
    }
}

#[test]
fn an_uncommitted_line_may_hide_in_a_value() {
    let text = |more: &str| format!("You are talking to {{name}}\n{more}{COMMITTED}");
    let sent = text(PLACE).replace("{name}", "Ada");
    let today = text(PLACE).replace("Leeds", "York");
    assert!(replay(&text(""), &sent, &today, &[]).is_err());
}

#[test]
fn text_that_code_adds_does_not_stop_other_edits() {
    let dated = |text: &str| format!("{text}Today is Monday.");
    let reworded = COMMITTED.replace("thirty days", "ten weeks");
    assert_eq!(
        replay(COMMITTED, &dated(COMMITTED), &reworded, &[]),
        Ok(dated(&reworded))
    );
    let longer = [COMMITTED, PLACE].concat();
    let flags = ["--base", "HEAD"];
    assert_eq!(
        replay(COMMITTED, &dated(COMMITTED), &longer, &flags),
        Ok(dated(&longer))
    );
}

#[test]
fn a_committed_constant_is_matched_in_a_hole_of_todays_template() {
    let code = format!("TONE = 'warm and dry'\nP = f'''Be {{TONE}} with all.\n{COMMITTED}'''");
    let sent = |tone: &str| format!("Be {tone} and dry with all.\n{COMMITTED}");
    let sandbox = repository("a.py", &code);
    sandbox.write_lines("log.jsonl", &[call(&sent("warm"), 0)]);
    edit(&sandbox, "a.py", &code.replace("warm", "cold"));
    assert_eq!(export(&sandbox, &[]), Ok(sent("cold")));
}

#[test]
fn a_lost_text_is_refused() {
    let [sent, today] = ["ten", "five"].map(|days| COMMITTED.replace("thirty", days));
    let refusal = replay(COMMITTED, &sent, &today, &[]).unwrap_err();
    assert!(refusal.contains("no known text of it fits"), "{refusal}");
}

#[test]
fn a_text_that_was_wholly_rewritten_without_git_is_refused() {
    let code = |system: &str, task: &str| format!("SYSTEM = {system:?}\nTASK = {task:?}\n");
    let task = "Find a book about {topic} for the reader below.";
    let exit_code = |name: &str, today: &str| {
        let sandbox = Sandbox::new();
        let mut line = call(COMMITTED, 0);
        line["request"]["messages"][1]["content"] = task.replace("{topic}", "owls").into();
        sandbox.write_lines("log.jsonl", &[line]);
        sandbox.write("app.py", code(COMMITTED, task));
        edit(&sandbox, name, today);
        sandbox.run(&["replay", "log.jsonl", "--sources", "."]).code
    };
    assert_eq!(exit_code("app.py", &code("Answer in French.", task)), 1);
    assert_eq!(exit_code("app.py", &code(COMMITTED, "Suggest {topic}.")), 1);
    assert_eq!(exit_code("app.py", &format!("TASK = {task:?}")), 1);
    assert_eq!(exit_code("app.py", &code(COMMITTED, task)), 0);
    assert_eq!(exit_code("output.txt", "Here is a book about owls."), 0);
}

#[test]
fn an_edit_right_after_the_call_counts() {
    let today = COMMITTED.replace("days.", "days");
    assert_eq!(replay(COMMITTED, COMMITTED, &today, &[]), Ok(today));
}

#[test]
fn each_turn_is_matched_to_the_text_of_its_time() {
    let text = |days: u32| {
        format!(
            "{{% set days = {days} %}}{}",
            COMMITTED.replace("thirty", "{{ days }}")
        )
    };
    let sent = |days: &str| COMMITTED.replace("thirty", days);
    let sandbox = repository("a.j2", &text(30));
    sandbox.write_lines("log.jsonl", &[call(&sent("30"), 0), call(&sent("14"), 5)]);
    edit(&sandbox, "a.j2", &text(14));
    assert!(
        export(&sandbox, &["--turn", "1"])
            .unwrap_err()
            .contains("logic")
    );
    assert_eq!(export(&sandbox, &["--turn", "2"]), Ok(sent("14")));
}

#[test]
fn a_committed_deletion_of_the_last_line_is_replayed() {
    let sent = [COMMITTED, PLACE].concat();
    let sandbox = repository("a.md", &sent);
    sandbox.write_lines("log.jsonl", &[request(&sent)]);
    edit_after_the_call(&sandbox, "a.md", COMMITTED);
    git(&sandbox, &["commit", "-qam", "Move the shop"]);
    assert_eq!(export(&sandbox, &[]), Ok(COMMITTED.to_owned()));
}

#[test]
fn an_edit_inside_a_submodule_is_replayed() {
    let prompts = repository("a.md", COMMITTED);
    let sandbox = repository("main.py", "print(1)\n");
    let address = prompts.root().to_str().unwrap();
    let add = [
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        address,
        "prompts",
    ];
    git(&sandbox, &add);
    git(&sandbox, &["commit", "-qm", "Add the prompts"]);
    sandbox.write_lines("log.jsonl", &[call(COMMITTED, 0)]);
    let today = COMMITTED.replace("thirty", "ten");
    edit(&sandbox, "prompts/a.md", &today);
    assert_eq!(export(&sandbox, &[]), Ok(today.clone()));
    git(
        &sandbox,
        &["-C", "prompts", "commit", "-qam", "Be stricter"],
    );
    assert_eq!(export(&sandbox, &[]), Ok(today));
}

#[test]
fn line_endings_that_git_converts_are_no_edit() {
    let crlf = |text: &str| text.replace('\n', "\r\n");
    let sandbox = repository(".gitattributes", "*.md text eol=crlf\n");
    sandbox.write("a.md", crlf(COMMITTED));
    git(&sandbox, &["add", "a.md"]);
    git(&sandbox, &["commit", "-qm", "Add the prompt"]);
    sandbox.write_lines("log.jsonl", &[call(COMMITTED, 0)]);
    let today = COMMITTED.replace("thirty", "ten");
    edit(&sandbox, "a.md", &crlf(&today));
    assert_eq!(export(&sandbox, &[]), Ok(today));
}

/// Runs `record` on a program that only appends this call to the trace, as the proxy would.
#[cfg(unix)]
fn record(sandbox: &Sandbox, system: &str) {
    let program = "import json, sys, time, datetime as d\n\
        time.sleep(0.3)\n\
        now = d.datetime.now(d.timezone.utc).isoformat(timespec='milliseconds')\n\
        line = {'promptscope': 1, 'time': now, 'request': json.loads(sys.argv[1])}\n\
        print(json.dumps(line), file=open('log.jsonl', 'a'))\n\
        print(now, file=open('answers.csv', 'a'))";
    let body = request(system).to_string();
    let run = sandbox.run(&[
        "record",
        "-o",
        "log.jsonl",
        "--",
        "python3",
        "-c",
        program,
        &body,
    ]);
    assert_eq!(run.code, 0, "{run:?}");
}

#[cfg(unix)]
#[test]
fn a_recording_keeps_the_files_as_they_were() {
    for in_git in [true, false] {
        let sandbox = if in_git {
            repository("a.md", COMMITTED)
        } else {
            Sandbox::new()
        };
        let dated = |text: &str| format!("{text}Today is Monday.");
        let uncommitted = [COMMITTED, PLACE].concat();
        sandbox.write("a.md", &uncommitted);
        sandbox.write("limits.py", "DAYS = 30\n");
        sandbox.write("answers.csv", "time\n");
        record(&sandbox, &dated(&uncommitted));
        let flags = ["--sources", "."];
        for today in [
            COMMITTED.to_owned(),
            uncommitted.replace("Leeds", "York"),
            format!("{uncommitted}Answer in French.\n"),
        ] {
            sandbox.write("a.md", &today);
            assert_eq!(export(&sandbox, &flags), Ok(dated(&today)), "{in_git}");
        }
        sandbox.write("limits.py", "DAYS = 7\n");
        assert!(
            export(&sandbox, &flags)
                .unwrap_err()
                .contains("limits.py:1: code")
        );
    }
}

#[cfg(unix)]
#[test]
fn a_recording_keeps_its_command_outside_the_trace() {
    use promptscope::internals::config::Folders;
    use promptscope::internals::kept::Recordings;

    let sandbox = repository("a.md", COMMITTED);
    record(&sandbox, COMMITTED);
    let log = sandbox.read("log.jsonl");
    let mut recordings = Recordings::of(&Folders {
        config: sandbox.path("config"),
        data: sandbox.path("data/promptscope"),
    });
    let kept = recordings.recording(&load(&log).turns[0]).unwrap();
    assert_eq!(kept.command.as_ref().unwrap()[..2], ["python3", "-c"]);
    assert_eq!(kept.folder, sandbox.root().canonicalize().unwrap());
    assert!(
        recordings
            .recording(&load(&call(COMMITTED, 0).to_string()).turns[0])
            .is_none()
    );
}

#[cfg(unix)]
#[test]
fn a_recording_copies_no_hidden_file_and_no_credential() {
    let sandbox = repository("a.md", COMMITTED);
    let key = format!("KEY = 'sk-proj-{}'\n", "q7Zr2LmX9vTb4KpW".repeat(3));
    for (name, text) in [(".env", "MODEL=small\n"), ("keys.py", &key)] {
        sandbox.write(name, text);
        record(&sandbox, COMMITTED);
        // With a copy, the same text would be known for no edit.
        edit_after_the_call(&sandbox, name, text);
        let refusal = export(&sandbox, &[]).unwrap_err();
        assert!(
            refusal.contains(&format!("{name}: the file changed")),
            "{refusal}"
        );
        for used in [name, "log.jsonl"] {
            std::fs::remove_file(sandbox.path(used)).unwrap();
        }
    }
}
