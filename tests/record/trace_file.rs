//! What reaches the disk.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::mock::{Mock, Reply};
use crate::recording::{BEARER, KEY, Recording, question};
use crate::support::Sandbox;

fn writing_to(file: &str, sandbox: Sandbox) -> (Recording, Mock) {
    let mock = Mock::start(|_| Reply::chat("Hello."));
    let args = ["-o", file, "--upstream", &mock.url()];
    (Recording::start(sandbox, &args, &[]), mock)
}

fn mode(path: &std::path::Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn no_header_or_query_is_written_even_if_the_reply_repeats_a_key() {
    let mock = Mock::start(|request| {
        let message = format!("Bad key {KEY} for {}", request.target());
        let reply = Reply::json(&json!({"error": {"message": message}}));
        reply.status(401).header("Set-Cookie", "id=OKAPI")
    });
    let recording = Recording::of(&mock);
    let path = "/chat/completions?key=OKAPI-in-the-query";
    let response = recording.post(
        "OPENAI_BASE_URL",
        path,
        &[BEARER, "X-Team: OKAPI"],
        &question("Hi"),
    );
    assert!(response.text().contains(KEY));
    let base = recording.open("OPENAI_BASE_URL").1;
    let ended = recording.stop();
    let written = ended.sandbox.read("t.jsonl") + &ended.said;
    assert!(written.contains("Bad key [redacted]"), "{written}");
    for private in [KEY, "OKAPI", &base[1..20]] {
        assert!(!written.contains(private), "{written}");
    }
}

#[test]
fn a_key_in_the_body_is_passed_on_and_not_written() {
    let mock = Mock::start(|_| Reply::chat("Hello."));
    let recording = Recording::of(&mock);
    let body = [
        format!(r#"{{"api_key":"{KEY}","#).as_bytes(),
        &question("Hi")[1..],
    ]
    .concat();
    recording.post("OPENAI_BASE_URL", "/chat/completions", &[], &body);
    let written = recording.stop().sandbox.read("t.jsonl");
    assert!(mock.received()[0].text().contains(KEY));
    assert!(written.contains(r#""api_key":"[redacted]""#), "{written}");
}

#[test]
fn the_key_of_a_tool_s_server_or_a_data_source_is_not_written_either() {
    let mock = Mock::start(|_| Reply::chat("Hello."));
    let recording = Recording::of(&mock);
    let headers =
        json!({"Authorization": "Bearer OKAPI-in-a-header", "Accept": "application/json"});
    let body = json!({
        "model": "m",
        "messages": [{"role": "user", "content": "Hi, customer-1234567. <|endoftext|> Any documentation, administrator?"}],
        "metadata": {"prior_authorization": "awaiting documentation", "secret": "administrator"},
        "prompt_cache_key": "customer-1234567",
        "eos_token": "<|endoftext|>",
        "tools": [{"type": "mcp", "server_label": "a", "authorization": "OKAPI-of-a-tool", "headers": headers}],
        "mcp_servers": [{"authorization_token": "OKAPI-of-a-server"}],
        "data_sources": [{"parameters": {"authentication": {"type": "api_key", "key": "OKAPI-of-a-source"}}}],
    });
    recording.post(
        "OPENAI_BASE_URL",
        "/chat/completions",
        &[],
        body.to_string().as_bytes(),
    );
    let written = recording.stop().sandbox.read("t.jsonl");
    assert_eq!(mock.received()[0].json(), body);
    assert_eq!(written.matches("[redacted]").count(), 5, "{written}");
    assert!(written.contains("Any documentation, administrator?"));
    assert!(!written.contains("OKAPI"), "{written}");
}

#[test]
fn a_header_for_a_tool_s_server_is_a_key_under_each_of_its_names() {
    let mock = Mock::start(|_| Reply::chat("Hello."));
    let recording = Recording::of(&mock);
    let names = [
        "Cookie",
        "X-JWT",
        "X-Shop-PAT",
        "X-Auth",
        "X-Key-Id",
        "X-Path",
    ];
    for name in names {
        let tool =
            json!({"type": "mcp", "server_label": "a", "headers": {name: "OKAPI-0123456789"}});
        let body = json!({"model": "m", "input": "Hi", "tools": [tool]}).to_string();
        recording.post("OPENAI_BASE_URL", "/responses", &[], body.as_bytes());
    }
    let written = recording.stop().sandbox.read("t.jsonl");
    assert_eq!(written.matches("[redacted]").count(), 5, "{written}");
    assert!(written.contains(r#""X-Path":"OKAPI"#), "{written}");
}

#[test]
fn a_key_is_taken_out_however_the_reply_repeats_it() {
    let mock = Mock::start(|request| {
        let cookies = request.header("Cookie").unwrap();
        let message = format!("{} {cookies} OKAPI/in/a/signature", request.target());
        Reply::json(&json!({"error": {"message": message}})).status(401)
    });
    let recording = Recording::of(&mock);
    recording.post(
        "OPENAI_BASE_URL",
        "/chat/completions?team=OKAPI&sig=OKAPI%2Fin%2Fa%2Fsignature",
        &["Cookie: session=OKAPI-in-a-cookie; theme=dark"],
        &question("Hi"),
    );
    let written = recording.stop().sandbox.read("t.jsonl");
    assert!(written.contains("theme=dark"), "{written}");
    assert!(!written.contains("OKAPI"), "{written}");
}

#[test]
fn only_model_calls_are_written() {
    let (recording, mock) = writing_to("t.jsonl", Sandbox::new());
    let others = [
        (
            "/embeddings",
            json!({"model": "small", "input": "text"})
                .to_string()
                .into(),
        ),
        (
            "/oauth/token",
            json!({"refresh_token": "OKAPI"}).to_string().into(),
        ),
        ("/messages/count_tokens", question("Hi")),
    ];
    for (path, body) in others {
        assert_eq!(
            recording.post("OPENAI_BASE_URL", path, &[], &body).status(),
            200
        );
    }
    assert_eq!(mock.received().len(), 3);
    let ended = recording.stop();
    assert!(!ended.sandbox.path("t.jsonl").exists());
    for advice in ["no model calls", "3 other requests", "--intercept"] {
        assert!(ended.said.contains(advice), "{}", ended.said);
    }
}

#[test]
fn a_recording_is_private_and_listed_before_other_traces() {
    let mock = Mock::start(|_| Reply::chat("Hello."));
    let recording = Recording::start(Sandbox::new(), &["--upstream", &mock.url()], &[]);
    recording.chat("You are {bot_name}.");
    let ended = recording.stop();
    ended.sandbox.write("logs/newer.jsonl", question("Hi"));
    let listed = ended.sandbox.run(&["logs"]).stdout;
    let first = std::path::Path::new(listed.lines().next().unwrap());
    assert!(
        first.starts_with(ended.sandbox.path("data/promptscope/recordings")),
        "{listed}"
    );
    assert!(ended.said.contains(first.to_str().unwrap()));
    assert_eq!([mode(first), mode(first.parent().unwrap())], [0o600, 0o700]);
}

#[test]
fn calls_are_added_to_an_existing_trace_as_they_end() {
    let sandbox = Sandbox::new();
    sandbox.write("t.jsonl", question("No line break after me"));
    let (recording, _mock) = writing_to("t.jsonl", sandbox);
    recording.chat("Second");
    recording.wait_for_trace("Second");
    let ended = recording.stop();
    assert_eq!(ended.lines.len(), 2);
    assert_eq!(mode(&ended.sandbox.path("t.jsonl")), 0o600);
    assert!(
        ended.said.contains("recorded 1 call; the whole file has"),
        "{}",
        ended.said
    );
}

#[test]
fn calls_go_to_the_file_that_the_path_names_whatever_is_done_to_it() {
    for (meddling, lines) in [
        ("cp t.jsonl new; mv new t.jsonl", 3),
        ("mv t.jsonl old; touch t.jsonl", 2),
        ("rm t.jsonl", 2),
        ("printf '{\"half' >>t.jsonl", 4),
    ] {
        let (recording, _mock) = writing_to("t.jsonl", Sandbox::new());
        recording.chat("First");
        recording.wait_for_trace("First");
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", meddling])
            .current_dir(recording.sandbox.root());
        assert!(shell.status().unwrap().success());
        recording.chat("Second");
        recording.chat("Third");
        let ended = recording.stop();
        assert_eq!(ended.lines.len(), lines, "{meddling}");
        let text = |line: usize| &ended.lines[line]["request"]["body"]["messages"][0]["content"];
        assert_eq!([text(lines - 2), text(lines - 1)], ["Second", "Third"]);
        assert_eq!(
            ended.said.contains("may lack calls"),
            lines < 3,
            "{}",
            ended.said
        );
    }
}

#[test]
fn a_file_that_more_lines_would_spoil_is_refused_before_the_program_starts() {
    for (name, content) in [
        ("calls.har", r#"{"log": {"entries": []}}"#),
        ("package.json", "{\"name\": \"shop\"}\n"),
        ("pretty.jsonl", "{\n  \"a\": 1\n}\n"),
        ("app.py", "print(1)\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, content);
        let run = sandbox.run(&["record", "-o", name, "--", "echo", "started"]);
        assert!(run.code == 2 && run.stdout.is_empty(), "{run:?}");
        assert!(run.stderr.contains("give -o another name"), "{run:?}");
        assert_eq!(sandbox.read(name), content);
    }
}

#[test]
fn calls_go_through_when_the_trace_cannot_be_written() {
    for file in ["app.py/t.jsonl", "folder"] {
        let sandbox = Sandbox::new();
        sandbox.write("app.py", "print(1)\n");
        sandbox.write("folder/a", "");
        let (recording, _mock) = writing_to(file, sandbox);
        assert_eq!(
            [
                recording.chat("One").status(),
                recording.chat("Two").status()
            ],
            [200; 2]
        );
        let ended = recording.stop();
        assert_eq!(
            ended.said.matches("calls still go through").count(),
            1,
            "{}",
            ended.said
        );
        assert!(
            ended.said.contains("2 calls could not be written"),
            "{}",
            ended.said
        );
        assert_eq!(ended.sandbox.read("app.py"), "print(1)\n");
    }
}
