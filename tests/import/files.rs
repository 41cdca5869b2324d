//! Files as people really save them, through the real binary.

use serde_json::json;

use crate::fixtures::{self, ask, chat};
use crate::formats::gzipped;
use crate::lines;
use crate::support::Sandbox;

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    [0xFEFF]
        .into_iter()
        .chain(text.encode_utf16())
        .flat_map(bytes)
        .collect()
}

#[test]
fn every_layout_and_encoding_gives_the_same_turns() {
    let records = [
        chat(),
        ask("Отвечай кратко.", "部署了吗？"),
        fixtures::anthropic(),
    ];
    let clean = lines(&records);
    let pretty: String = records
        .iter()
        .map(|record| format!("{record:#}\n"))
        .collect();
    let sandbox = Sandbox::new();
    let turns = |bytes: &[u8]| {
        sandbox.write("log.txt", bytes);
        let mut turns = sandbox.json(&["turns", "log.txt"]);
        turns
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|turn| turn["line"] = json!(0));
        turns
    };
    let expected = turns(clean.as_bytes());
    assert_eq!(expected.as_array().unwrap().len(), 3);
    for (name, bytes) in [
        ("array", json!(records).to_string().into_bytes()),
        ("pretty array", format!("{:#}", json!(records)).into_bytes()),
        ("pretty values", pretty.clone().into_bytes()),
        ("no line breaks", clean.replace('\n', "").into_bytes()),
        ("blank lines", clean.replace('\n', "\n \n\n").into_bytes()),
        ("CRLF", pretty.replace('\n', "\r\n").into_bytes()),
        (
            "a BOM on each line",
            clean
                .lines()
                .flat_map(|line| format!("\u{FEFF}{line}\n").into_bytes())
                .collect(),
        ),
        ("UTF-16 LE", utf_16(&clean, u16::to_le_bytes)),
        ("UTF-16 BE", utf_16(&clean, u16::to_be_bytes)),
        (
            "gzip in members",
            clean.split_inclusive('\n').flat_map(gzipped).collect(),
        ),
        (
            "zstd in frames",
            clean
                .split_inclusive('\n')
                .flat_map(crate::formats::zstd)
                .collect(),
        ),
        ("gzipped UTF-16", gzipped(utf_16(&clean, u16::to_le_bytes))),
    ] {
        assert_eq!(turns(&bytes), expected, "{name}");
    }
}

#[test]
fn standard_input_is_read_like_a_file() {
    let sandbox = Sandbox::new();
    let transcript = lines(&fixtures::claude_code());
    sandbox.write("log", &transcript);
    let from_file = sandbox.run(&["show", "log"]).stdout;
    assert!(from_file.starts_with("turn 2/2"), "{from_file}");
    assert_eq!(
        sandbox
            .run_with_input(&["show", "-"], gzipped(transcript))
            .stdout,
        from_file
    );
}

#[test]
fn odd_characters_load_and_a_torn_line_is_reported_by_number() {
    let line = |text: &str| ask("s", "TEXT").to_string().replace("TEXT", text);
    let sandbox = Sandbox::new();
    sandbox.write(
        "log",
        [
            &line("good"),
            &line(r"half \ud83d"),
            &line("a\u{2028}b"),
            &line("torn")[..50],
        ]
        .join("\n"),
    );
    let run = sandbox.run(&["turns", "log"]);
    assert_eq!((run.code, run.stdout.lines().count()), (0, 1 + 3));
    assert!(run.stderr.contains("log: line 4: cut off"), "{run:?}");
}

#[test]
fn a_line_torn_anywhere_costs_only_that_line() {
    let line = chat().to_string();
    for cut in 1..line.len() {
        let trace = crate::load_lines(
            "log",
            &format!("{line}\n{}\n{line}\n{line}\n", &line[..cut]),
            &crate::MODELS,
        )
        .unwrap();
        let read: Vec<_> = trace.turns.iter().map(|turn| turn.place.line).collect();
        let skipped: Vec<_> = trace
            .problems
            .iter()
            .map(|problem| problem.place.line)
            .collect();
        assert_eq!((read, skipped), (vec![1, 3, 4], vec![2]), "cut at {cut}");
    }
}

#[test]
fn a_torn_gzip_file_keeps_the_turns_before_the_tear() {
    let sandbox = Sandbox::new();
    let member = gzipped(lines(&[chat()]));
    sandbox.write("log", [&member, &member[..member.len() / 2]].concat());
    let run = sandbox.run(&["turns", "log"]);
    assert_eq!((run.code, run.stdout.lines().count()), (0, 1 + 1));
    assert!(
        run.stderr.contains("line 2: the rest cannot be read"),
        "{run:?}"
    );
}

#[test]
fn what_cannot_be_opened_exits_2_with_its_name_and_the_cause() {
    let sandbox = Sandbox::new();
    for (content, cause) in [
        (&b""[..], "no model call found"),
        (
            br#"{"name": "a package", "input": "src/main.js"}"#,
            "no model call found",
        ),
        (
            br#"{"model": "text-embedding-3-small", "input": ["a", "b"]}"#,
            "no model call found",
        ),
        (
            br#"{"messages": [{"id": "greeting", "text": "Hello"}]}"#,
            "no model call found",
        ),
        (b"Dear diary,", "line 1: not a JSON object"),
        (
            &b"Dear diary,\n".repeat(2000),
            "in 1,000 bad lines, so the rest was not read",
        ),
        (
            b"{\"model\": \"m\", \"messages\": [{\"role\": \"user\", \"content\": \"caf\xE9\"}]}",
            "UTF-8",
        ),
        (
            br#"{"promptscope": 2, "sections": []}"#,
            "version 2 is newer",
        ),
        (
            br#"{"promptscope": 1, "sections": [{"id": "a", "trust": "high"}]}"#,
            "unknown trust `high`",
        ),
    ] {
        sandbox.write("odd.jsonl", content);
        let run = sandbox.run(&["turns", "odd.jsonl"]);
        assert!(
            run.code == 2 && run.stderr.contains("odd.jsonl") && run.stderr.contains(cause),
            "{cause}: {run:?}"
        );
    }
}

#[test]
fn a_count_may_be_a_float_or_a_string_and_python_s_nan_is_nothing() {
    let record = json!({"request": ask("s", "NaN, \"Infinity\""), "response": {"usage": {"prompt_tokens": "COUNT"}}});
    let counts = ["325.0", "\"325\"", "NaN", "Infinity", "-Infinity"];
    for layout in [
        format!("{record}\n"),
        format!("{record:#}\n"),
        format!("[{record}]"),
        format!("INFO {record} sent\n"),
    ] {
        let text = counts
            .map(|count| layout.replace("\"COUNT\"", count))
            .concat();
        let trace = crate::load_text(&text);
        let read: Vec<_> = trace.turns.iter().map(|turn| turn.usage.input).collect();
        assert_eq!(read, [Some(325), Some(325), None, None, None], "{layout}");
        assert_eq!(crate::sent(&trace.turns[4])[1], "user: NaN, \"Infinity\"");
    }
}

#[test]
fn a_refusal_says_what_the_file_seems_to_be_and_what_to_do() {
    let sandbox = Sandbox::new();
    for (content, seems, advice) in [
        (
            "2026-05-01 10:00:00 - openai._base_client - DEBUG - Request options: {'json_data': {'messages': [{'role': 'user'}]}}\n",
            "an SDK's debug log",
            "promptscope record",
        ),
        (
            "{\n  traceId: 'ab12',\n  name: 'chat'\n}\n",
            "console exporter",
            "promptscope record",
        ),
        (
            "INFO sending [{'role': 'user', 'content': 'Hi'}]\n",
            "Python's",
            "json.dumps",
        ),
        (
            "INFO started\nINFO stopped\n",
            "a text log",
            "promptscope record",
        ),
        ("SQLite format 3\0", "SQLite", "llm logs --json"),
        ("city,people\nOslo,7\n", ".people", "--map"),
    ] {
        sandbox.write("log", content);
        let run = sandbox.run(&["turns", "log"]);
        assert!(
            run.code == 2 && run.stderr.contains(seems) && run.stderr.contains(advice),
            "{seems}: {run:?}"
        );
    }
}
