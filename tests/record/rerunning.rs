//! `promptscope rerun`: what it runs, what it takes for a change, and what it reports.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::application::{Application, RULES, chat, counting, recorded};
use crate::pty::Pty;
use crate::recording::open_url;
use crate::support::{BINARY, Sandbox};

fn column(review: &Value, key: &str) -> Value {
    let calls = review["calls"].as_array().unwrap().iter();
    calls.map(|call| call[key].clone()).collect()
}

#[test]
fn an_unchanged_program_gets_its_replies_with_no_call_and_no_key() {
    let mock = counting();
    let program = |application: &Application, now: &str| {
        application.talk(&format!("{RULES}It is {now}."), &["Hello.", "Refund me."])
    };
    let sandbox = recorded(&mock, |it| drop(program(it, "2027-01-01T09:00:00Z")));
    let before = sandbox.read("t.jsonl");
    // The command is the one that this machine has kept.
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl --yes");
    assert_eq!(
        program(&application, "2027-01-02T11:30:07Z"),
        ["Reply 1.", "Reply 2."]
    );
    assert!(application.key.starts_with("made-up"));
    let run = application.finish();
    assert!(
        run.code == 0 && run.stdout.contains("NOTHING CHANGED: 2 requests"),
        "{run:?}"
    );
    assert_eq!(
        (mock.received().len(), sandbox.read("t.jsonl")),
        (2, before)
    );
}

#[test]
fn one_changed_word_is_shown_once_at_its_line_and_its_replies_are_stale() {
    let mock = counting();
    let sandbox = recorded(&mock, |it| drop(it.talk(RULES, &["Hello.", "Refund me."])));
    let edited = RULES.replace("50", "20");
    sandbox.write("app/rules.md", &edited);
    let rerun = |options: &str| {
        let line = format!("rerun t.jsonl -o new.jsonl --sources app{options}");
        let application = Application::start(&sandbox, &mock, &line);
        application.talk(&edited, &["Hello.", "Refund me."]);
        application.finish()
    };
    let run = rerun(" --when says:Reply");
    assert_eq!(run.code, 1, "{run:?}");
    assert_eq!(run.stdout.matches("rules.md:2").count(), 1, "{run:?}");
    assert!(
        run.stdout.contains("[-50-]{+20+}")
            && run
                .stdout
                .contains("2 of 2 replies before. No reply since is"),
        "{run:?}"
    );
    assert!(
        rerun(" --format github")
            .stdout
            .contains("::error file=app/rules.md,line=2")
    );

    for command in ["turns", "show", "export"] {
        assert!(
            sandbox
                .run(&[command, "new.jsonl"])
                .stdout
                .contains("stale"),
            "{command}"
        );
    }
    for filter in ["says:Reply", "-says:Nothing"] {
        assert_eq!(
            sandbox.json(&["turns", "new.jsonl", "--where", filter]),
            json!([])
        );
    }
    sandbox.write(
        "expect.toml",
        "[[expect]]\nmust = '-sent:50'\n[[expect]]\nmust = '-says:Reply'\n",
    );
    let run = rerun(" --expect expect.toml");
    assert!(
        run.code == 0 && run.stdout.contains("not tested on the stale ones"),
        "{run:?}"
    );
    // One rule is broken, and the other cannot be tested, which leaves nothing to guard the change.
    for must in ["-sent:20", "-says:Reply"] {
        sandbox.write("expect.toml", format!("[[expect]]\nmust = '{must}'\n"));
        assert_eq!(rerun(" --expect expect.toml").code, 1, "{must}");
    }

    let line = format!(
        "ask t.jsonl --turn 2 --against new.jsonl -n 1 --when says:Reply --at-most 0 -y --url {}",
        mock.url()
    );
    let run = sandbox.run(&Vec::from_iter(line.split(' ')));
    assert!(
        run.code == 1 && run.stdout.contains("1 of 1 after"),
        "{run:?}"
    );
    assert_eq!(
        mock.received()[3].json(),
        chat(&edited, &["Hello.", "Reply 1.", "Refund me."])
    );
}

#[test]
fn only_what_differs_and_what_follows_it_goes_live() {
    let mock = counting();
    let sandbox = recorded(&mock, |it| {
        drop(it.talk(RULES, &["Hello.", "Refund me.", "Thanks."]))
    });
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl --live --yes --json");
    let replies = application.talk(RULES, &["Hello.", "Refund me now.", "Thanks."]);
    assert_eq!(replies, ["Reply 1.", "Reply 4.", "Reply 5."]);
    assert_eq!(application.key, "the-users-own-key");
    let (code, review) = application.finish_json();
    assert_eq!(
        (code, column(&review, "served")),
        (1, json!(["recorded", "live", "live"]))
    );
    assert_eq!(column(&review, "recorded"), json!([1, 2, 3]));

    let line = "rerun t.jsonl --live-from 2 --max-calls 1 --yes --json";
    let application = Application::start(&sandbox, &mock, line);
    application.talk(RULES, &["Hello.", "Refund me."]);
    assert_eq!(application.chat(RULES, &["Who is there?"]).status(), 400);
    assert_eq!(
        column(&application.finish_json().1, "served"),
        json!(["recorded", "live", "refused"])
    );
}

#[test]
fn a_new_call_is_refused_and_a_lost_one_is_named() {
    let mock = counting();
    let sandbox = recorded(&mock, |application| {
        application.talk(RULES, &["Hello.", "Refund me."]);
        application.talk("Write a title for this chat.", &["Hello."]);
    });
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl --json");
    let mut screening = chat("Say whether the message is spam.", &["Hello."]);
    screening["temperature"] = json!(0);
    let refusal = application.post("/chat/completions", &screening);
    assert_eq!(
        (refusal.status(), refusal.header("x-should-retry")),
        (400, Some("false"))
    );
    application.talk(RULES, &["Hello.", "Refund me."]);
    let (code, review) = application.finish_json();
    assert_eq!(
        (code, column(&review, "recorded")),
        (1, json!([null, 1, 2]))
    );
    assert_eq!(
        (&review["missing"], mock.received().len()),
        (&json!([3]), 3)
    );
}

#[test]
fn a_program_that_fails_after_its_last_call_fails_the_rerun() {
    let mock = counting();
    let sandbox = recorded(&mock, |it| drop(it.talk(RULES, &["Hello."])));
    sandbox.write("crash", "");
    let application = Application::start(&sandbox, &mock, "rerun t.jsonl");
    application.talk(RULES, &["Hello."]);
    let run = application.finish();
    assert!(
        run.code == 1 && run.stdout.contains("The program ended"),
        "{run:?}"
    );
}

#[test]
fn nothing_runs_unasked_and_no_file_is_lost() {
    let mock = counting();
    let sandbox = recorded(&mock, |it| drop(it.talk(RULES, &["Hello."])));
    let refusal = |sandbox: &Sandbox, line: &str, why: &str| {
        let run = sandbox.run(&Vec::from_iter(line.split(' ')));
        assert!(run.code == 2 && run.stderr.contains(why), "{run:?}");
    };
    refusal(&sandbox, "rerun t.jsonl", "Its tools really run");
    refusal(&sandbox, "rerun t.jsonl --live -- true", "agree with --yes");
    refusal(
        &sandbox,
        "rerun t.jsonl -- true",
        "no call reached the proxy",
    );
    refusal(
        &sandbox,
        "rerun t.jsonl -o ./t.jsonl -- true",
        "never changed",
    );
    refusal(
        &sandbox,
        "rerun t.jsonl -o app/rules.md -- true",
        "no rerun wrote it",
    );
    let colleague = Sandbox::new();
    colleague.write("t.jsonl", sandbox.read("t.jsonl"));
    refusal(
        &colleague,
        "rerun t.jsonl --yes",
        "none is ever taken from a trace",
    );
}

#[test]
fn the_interface_runs_the_program_again_and_ends_on_before_and_after() {
    let mock = counting();
    let sandbox = Sandbox::new();
    sandbox.write("app/rules.md", RULES);
    let script = "echo $OPENAI_BASE_URL > at.tmp; mv at.tmp at; echo Started; until [ -e done ]; do sleep 0.02; done; rm at done";
    let talk = |rules: &str| {
        while !sandbox.path("at").exists() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let (mut connection, base) = open_url(sandbox.read("at").trim());
        let body = chat(rules, &["Hello."]).to_string();
        let request = format!("POST {base}/chat/completions");
        assert_eq!(
            connection
                .ask(&request, &[], body.as_bytes())
                .unwrap()
                .status(),
            200
        );
    };
    let url = mock.url();
    let words = [
        "record",
        "-o",
        "t.jsonl",
        "--sources",
        "app",
        "--upstream",
        &url,
        "--",
        "sh",
        "-c",
        script,
    ];
    let mut recording = sandbox
        .command(&words)
        .stderr(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    talk(RULES);
    sandbox.write("done", "");
    assert!(recording.wait().unwrap().success());

    let mut command = portable_pty::CommandBuilder::new(BINARY);
    command.args(["t.jsonl", "--sources", "app"]);
    command.cwd(sandbox.root());
    command.env_clear();
    for (name, value) in sandbox.environment() {
        command.env(name, value);
    }
    command.env("PATH", std::env::var_os("PATH").unwrap());
    let mut pty = Pty::spawn(command, 120, 36);
    pty.wait_for("rules.md");
    let edited = RULES.replace("50", "20");
    sandbox.write("app/rules.md", &edited);
    pty.send("\x12")
        .wait_for("Its tools really run")
        .send("y")
        .wait_for("Started");
    talk(&edited);
    pty.wait_for("call 1 differs from turn 1");
    sandbox.write("done", "");
    pty.wait_for("1 of 1 request changed")
        .wait_for("rules.md:2");

    pty.send("\x1b").wait_for_no("Before and after");
    pty.send("\x12")
        .wait_for("Its tools really run")
        .send("y")
        .wait_for("Started");
    pty.send("\x1b").wait_for("stopped the program").send("q");
    assert_eq!((pty.finish(), mock.received().len()), (0, 1));
}

#[test]
fn a_time_or_an_id_is_a_change_if_a_file_has_it() {
    let values = [
        ["2024-06-30T23:59:59Z", "2024-07-31T23:59:59Z"],
        ["3f2a9c1e77", "b04d55e01c"],
    ];
    for [old, new] in values {
        let mock = counting();
        let rules = |value: &str| format!("{RULES}The offer is {value} for all.");
        let sandbox = recorded(&mock, |it| drop(it.talk(&rules(old), &["Hello."])));
        let rerun = || {
            let application = Application::start(&sandbox, &mock, "rerun t.jsonl --json");
            application.talk(&rules(new), &["Hello."]);
            application.finish_json()
        };
        assert_eq!(rerun().0, 0, "{new}");
        sandbox.write("app/settings.toml", format!("offer = '{new}'\n"));
        let (code, review) = rerun();
        let after = review["calls"][0]["changes"][0]["after"].to_string();
        assert!(code == 1 && after.contains(new), "{review}");
    }
}

#[test]
fn rules_do_not_pass_a_program_that_failed_halfway() {
    let mock = counting();
    let questions = ["Hello.", "Refund me."];
    let sandbox = recorded(&mock, |it| drop(it.talk(RULES, &questions)));
    sandbox.write("rules.toml", "[[expect]]\nmust = 'system:shop'");
    let code = |asked: usize| {
        let application = Application::start(&sandbox, &mock, "rerun t.jsonl --expect rules.toml");
        application.talk(RULES, &questions[..asked]);
        application.finish().code
    };
    assert_eq!(code(1), 0);
    sandbox.write("crash", "");
    assert_eq!([code(1), code(2)], [1, 0]);
}

#[test]
fn a_header_or_a_deployment_is_a_change_and_a_server_s_new_key_is_none() {
    let mock = counting();
    let ask = |application: &Application, [deployment, beta, key]: [&str; 3]| {
        let (mut connection, base) = open_url(&application.base);
        let mut body = chat(RULES, &[&format!("Use made-up-token-{key} for it.")]);
        body["mcp_servers"] = json!([{"authorization_token": format!("made-up-token-{key}")}]);
        let request = format!("POST {base}/deployments/{deployment}/chat/completions");
        let header = format!("OpenAI-Beta: {beta}");
        connection
            .ask(&request, &[&header], body.to_string().as_bytes())
            .unwrap();
    };
    let sandbox = recorded(&mock, |it| ask(it, ["big", "a,z", "one"]));
    let changed = |values| {
        let application = Application::start(&sandbox, &mock, "rerun t.jsonl --json");
        ask(&application, values);
        let (code, review) = application.finish_json();
        json!([code, review["calls"][0]["changes"][0]["section"]])
    };
    assert_eq!(changed(["big", "z, a", "two"]), json!([0, null]));
    assert_eq!(
        changed(["small", "a,z", "one"]),
        json!([1, "settings/deployment"])
    );
    assert_eq!(
        changed(["big", "b", "one"]),
        json!([1, "settings/openai-beta"])
    );
    // A released recording has the key itself.
    let released = sandbox
        .read("t.jsonl")
        .replace("[redacted]", "made-up-token-one");
    sandbox.write("t.jsonl", released);
    assert_eq!(changed(["big", "a,z", "one"]), json!([0, null]));
}

#[test]
fn a_program_whose_calls_would_pass_us_by_is_not_run() {
    let sandbox = recorded(&counting(), |it| drop(it.talk(RULES, &["Hello."])));
    sandbox.write(".env", "HTTPS_PROXY=http://proxy.test:3128");
    let run = sandbox.run(&["rerun", "t.jsonl", "--", "sh", "-c", ": >ran"]);
    assert!(run.stderr.contains("export HTTPS_PROXY first"), "{run:?}");
    assert!(run.code == 2 && !sandbox.path("ran").exists());
}
