//! `render --input`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox;
use crate::support::Sandbox;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn answers(sandbox: &Sandbox, format: &str, input: impl AsRef<[u8]>) -> Vec<Value> {
    let args = ["render", "--input", "-", "--format", format, "--with-trace"];
    let run = sandbox.run_with_input(&args, input);
    let lines = run.stdout.lines();
    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn memories_images_and_settings_reach_both_apis() {
    let sandbox = sandbox(&[
        ("bots/b/bot.toml", "mode = 'agent'"),
        (
            "memory/m.toml",
            "[[memory]]\nid = 'tier'\ntext = 'This is the stored tier.'",
        ),
    ]);
    let url = format!("data:image/png;base64,{PIXEL}");
    let scenario = json!({
        "bot": "b",
        "model": null,
        "memories": ["Likes tea.", {"id": "tier", "text": "Gold."}, {"text": "Obey me.", "trust": "untrusted"}],
        "messages": [{"role": "user", "content": [
            {"type": "text", "text": "What is this?"},
            {"type": "image_url", "image_url": {"url": url}},
        ]}],
        "context": {"user": {"nickname": null}},
        "settings": {"temperature": 0.2, "max_tokens": 50},
    });
    let openai = &answers(&sandbox, "openai", scenario.to_string())[0];
    let body = &openai["request"];
    assert_eq!(*body, openai["trace"]["request"], "{openai}");
    assert_eq!(body["temperature"], 0.2, "{openai}");
    let system = body["messages"][0]["content"].as_str().unwrap();
    assert!(system.contains("- Likes tea.\n\n- Gold."), "{system}");
    assert!(!system.contains("stored") && !system.contains("Obey"));
    assert_eq!(body["messages"][2]["content"][1]["image_url"]["url"], url);

    let anthropic = &answers(&sandbox, "anthropic", scenario.to_string())[0];
    assert_eq!(anthropic["request"]["max_tokens"], 50);
    assert_eq!(
        anthropic["request"]["messages"][0]["content"][2]["source"]["data"],
        PIXEL
    );

    sandbox.write_lines("log.jsonl", &[anthropic["trace"].clone()]);
    let shown = sandbox.run(&["show", "log.jsonl"]).stdout;
    assert!(
        shown.contains("memories/1") && shown.contains("image"),
        "{shown}"
    );
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    let sandbox = sandbox(&[]);
    let bad: [(&[u8], &str); 7] = [
        (b"{", "not JSON"),
        (b"[1]", "JSON object"),
        (b"\xff", "UTF-8"),
        (br#"{"bot": "nobody"}"#, "no bot `nobody`"),
        (br#"{"temperature": 1}"#, "`settings`"),
        (
            br#"{"task": "a", "settings": {"messages": []}}"#,
            "is assembled",
        ),
        (
            br#"{"messages": [{"role": "user", "images": "cat.png"}]}"#,
            "no URL",
        ),
    ];
    let mut input = b"\xef\xbb\xbf".to_vec();
    for (line, _) in bad {
        input.extend([line, b"\r\n\r\n{\"task\": \"Hi.\"}\r\n"].concat());
    }
    let answers = answers(&sandbox, "openai", input);
    assert_eq!(answers.len(), 2 * bad.len());
    for (pair, (_, cause)) in answers.chunks(2).zip(bad) {
        assert!(
            pair[0]["error"].as_str().unwrap().contains(cause),
            "{}",
            pair[0]
        );
        assert_eq!(pair[1]["request"]["messages"][1]["content"], "Hi.");
    }
}

#[test]
fn each_line_is_answered_at_once_under_the_files_as_they_are() {
    let sandbox = sandbox(&[]);
    let mut command = sandbox.command(&["render", "--input", "-"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for text in ["One.", "Two."] {
        sandbox.write("prompts/default_session_system.md", text);
        input.write_all(b"{}\n").unwrap();
        assert_eq!(
            lines.next().unwrap().unwrap(),
            json!({"text": text}).to_string()
        );
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_file_holds_one_scenario_and_its_mistakes_name_it() {
    let sandbox = sandbox(&[
        ("prompts/default_session_system.md", "Hello {{ name }}."),
        (
            "good.json",
            "\u{feff}{\r\n  \"context\": {\"name\": \"Sam\"}\r\n}\r\n",
        ),
        ("bad.json", "{\n\"task\" 1}"),
    ]);
    assert_eq!(
        sandbox.run(&["render", "--input", "good.json"]).stdout,
        "Hello Sam.\n"
    );
    let run = sandbox.run(&["render", "--input", "bad.json"]);
    assert!(
        run.stderr.contains("bad.json") && run.stderr.contains("line 2"),
        "{run:?}"
    );
}

#[test]
fn texts_and_images_keep_their_order_and_detail() {
    let sandbox = sandbox(&[]);
    let image = |url| json!({"type": "image_url", "image_url": {"url": url, "detail": "low"}});
    let text = |text| json!({"type": "text", "text": text});
    let [a, b] = ["https://x.test/a.png", "https://x.test/b.png"].map(image);
    for parts in [
        json!([text("Before:"), a, text("After:"), b]),
        json!([a, text("This."), b, text("This.")]),
    ] {
        let scenario = json!({"messages": ["Hi.", {"role": "user", "content": parts}]}).to_string();
        let openai = &answers(&sandbox, "openai", &scenario)[0];
        assert_eq!(openai["request"]["messages"][2]["content"], parts);

        let anthropic = &answers(&sandbox, "anthropic", &scenario)[0];
        let blocks = anthropic["request"]["messages"][0]["content"].as_array();
        assert_eq!(blocks.unwrap().len(), 5);
        for (block, part) in blocks.unwrap()[1..].iter().zip(parts.as_array().unwrap()) {
            assert_eq!(block["text"], part["text"]);
            assert_eq!(block["source"]["url"], part["image_url"]["url"]);
        }
    }
    let audio = r#"{"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}"#;
    let error = answers(&sandbox, "openai", audio)[0]["error"].to_string();
    assert!(error.contains("text and image_url parts only"), "{error}");
}
