//! What proxies, gateways and test recorders keep of HTTP calls.

use std::io::Write;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use crate::fixtures::{ANSWER, ask, bedrock, chat, whole};
use crate::formats::gzipped;
use crate::{MODELS, load, load_lines, load_text, replied, sent};

fn entry(second: u32, body: Option<&str>) -> Value {
    json!({
        "startedDateTime": format!("2026-05-01T10:00:0{second}Z"), "time": 120, "comment": "checkout",
        "request": {"method": "POST", "url": "https://h.test/v1/chat/completions", "postData": {"text": body}},
        "response": {"status": 200},
    })
}

#[test]
fn an_archive_is_sorted_by_time_and_reports_each_call_that_lost_its_body() {
    let body = |question: &str| ask("s", question).to_string();
    let mut preflight = entry(0, None);
    preflight["request"]["method"] = json!("OPTIONS");
    let entries = [
        preflight,
        entry(5, Some(&body("second"))),
        entry(1, Some(&body("first"))),
        entry(6, None),
        entry(7, Some(&body("cut")[..40])),
    ];
    let archive = json!({"log": {"pages": [{"title": "\"entries\": ["}], "entries": entries, "after": [{"a": "]}"}]}});
    for text in [archive.to_string(), format!("{archive:#}")] {
        let trace = load_lines("log", &text, &MODELS).unwrap();
        let asked: Vec<_> = trace
            .turns
            .iter()
            .map(|turn| sent(turn).remove(1))
            .collect();
        assert_eq!(asked, ["user: first", "user: second"]);
        assert_eq!(trace.problems.len(), 2, "{:?}", trace.problems);
        let exchange = &trace.turns[0].exchange;
        assert_eq!(exchange.duration, Some(Duration::from_millis(120)));
        assert_eq!(*exchange.metadata, [("comment".into(), "checkout".into())]);
    }
}

#[test]
fn an_archive_that_is_cut_off_keeps_its_whole_entries() {
    let one = entry(1, Some(&ask("s", "q").to_string()));
    let archive = json!({"log": {"entries": [one, one]}}).to_string();
    let trace = load_lines("log", &archive[..archive.len() - 30], &MODELS).unwrap();
    assert_eq!((trace.turns.len(), trace.problems.len()), (1, 1));
}

#[test]
fn a_cassette_is_read_in_each_of_its_layouts() {
    let call = chat();
    let request = json!(call["request"].to_string());
    let response = &call["response"];
    let packed = STANDARD.encode(gzipped(response.to_string()));
    let url = "https://h.test/v1/chat/completions?k=SECRET";
    let asked =
        format!("{{uri: '{url}', method: POST, headers: {{x: [SECRET]}}, body: {request}}}");
    for cassette in [
        format!("interactions:\n- request: {asked}\n  response:\n    body:\n      string: !!binary |\n        {packed}\nversion: 1\n"),
        format!("# Recorded.\r\n---\r\ninteractions:\r\n- request: {asked}\r\n  response: {{parsed_body: {response}}}\r\n"),
        format!("requests:\n- {asked}\nresponses:\n- body: {{string: !!binary {packed}}}\n"),
        json!({"http_interactions": [{"request": {"uri": url, "body": {"string": request}}, "response": {"body": {"base64_string": packed}}}]}).to_string(),
    ] {
        let trace = load_text(&cassette);
        assert_eq!(sent(&trace.turns[0]), whole(), "{cassette}");
        assert_eq!(replied(&trace.turns[0]), [format!("assistant: {ANSWER}")]);
        assert!(!format!("{trace:?}").contains("SECRET"));
    }
}

#[test]
fn a_body_is_expanded_as_its_header_says_unless_the_recorder_has_done_so() {
    let call = chat();
    let plain = call["response"].to_string().into_bytes();
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflated.write_all(&plain).unwrap();
    let deflated = deflated.finish().unwrap();
    // One stored block, and the empty last one.
    let header = ((plain.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes();
    let brotli = [&header[..3], &plain, &[3]].concat();
    let logs = |encoding: &str, bytes: &[u8]| {
        let mut archived = entry(1, Some(&call["request"].to_string()));
        archived["response"]["headers"] = json!([{"name": "content-encoding", "value": encoding}]);
        archived["response"]["content"] =
            json!({"encoding": "base64", "text": STANDARD.encode(bytes)});
        let taped = json!({
            "request": {"uri": archived["request"]["url"], "body": call["request"].to_string()},
            "response": {"headers": {"Content-Encoding": [encoding]}, "body": {"base64_string": STANDARD.encode(bytes)}},
        });
        [
            json!({"log": {"entries": [archived]}}),
            json!({"interactions": [taped]}),
        ]
        .map(|log| load_text(&log.to_string()).turns[0].clone())
    };
    for (encoding, bytes) in [("deflate", &deflated), ("br", &brotli), ("br", &plain)] {
        for turn in logs(encoding, bytes) {
            assert_eq!(
                replied(&turn),
                [format!("assistant: {ANSWER}")],
                "{encoding}"
            );
            assert_eq!(turn.error, None);
        }
    }
    for (encoding, bytes) in [
        ("gzip", &gzipped(call["response"].to_string())[..30]),
        ("lzma", &deflated),
    ] {
        for turn in logs(encoding, bytes) {
            let error = turn.error.as_deref().unwrap_or_default();
            assert!(error.starts_with("the reply cannot be read"), "{error}");
        }
    }
}

fn frame(header: &str, kind: &str, payload: Value) -> Vec<u8> {
    let number = |number: usize| (number as u32).to_be_bytes();
    let with_checksum = |mut bytes: Vec<u8>| {
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        bytes.extend(checksum.sum().to_be_bytes());
        bytes
    };
    let headers = [
        &[header.len() as u8],
        header.as_bytes(),
        &[7, 0, kind.len() as u8],
        kind.as_bytes(),
    ]
    .concat();
    let payload = payload.to_string().into_bytes();
    let prelude = with_checksum(
        [
            number(16 + headers.len() + payload.len()),
            number(headers.len()),
        ]
        .concat(),
    );
    with_checksum([prelude, headers, payload].concat())
}

#[test]
fn a_binary_event_stream_is_a_reply_or_its_failure() {
    let event = |kind: &str, payload: Value| frame(":event-type", kind, payload);
    let delta = |text: &str| {
        event(
            "contentBlockDelta",
            json!({"contentBlockIndex": 0, "delta": {"text": text}}),
        )
    };
    let start = [
        event("messageStart", json!({"role": "assistant"})),
        delta("At "),
        delta("six."),
    ]
    .concat();
    let stop = event("messageStop", json!({"stopReason": "end_turn"}));
    for (end, error) in [
        (stop.clone(), None),
        (
            stop[..20].to_vec(),
            Some("the stream ends before the reply does"),
        ),
        (
            frame(
                ":exception-type",
                "throttlingException",
                json!({"message": "Wait."}),
            ),
            Some("throttlingException: Wait."),
        ),
    ] {
        let body = STANDARD.encode([&start[..], &end].concat());
        let response = json!({"status_code": 200, "encoding": "base64", "body": body});
        let turn = &load(&[
            json!({"promptscope": 1, "request": bedrock()["request"], "response": response}),
        ])
        .turns[0];
        assert_eq!(replied(turn), ["assistant: At six."]);
        assert_eq!(turn.error.as_deref(), error);
    }
}

#[test]
fn an_invocation_log_gives_the_call_or_says_where_its_request_is() {
    let call = bedrock();
    let log = |input: Value| {
        json!({"schemaType": "ModelInvocationLog", "modelId": "amazon.nova-pro-v1:0", "operation": "Converse", "region": "eu-west-1",
            "input": input, "output": {"outputBodyJson": call["response"]}})
    };
    let body = call["request"].get("body").unwrap_or(&call["request"]);
    let records = [
        log(json!({"inputBodyJson": body})),
        log(json!({"inputBodyS3Path": "s3://logs/1"})),
    ];
    let trace = load_lines("log", &crate::lines(&records), &MODELS).unwrap();
    assert_eq!(sent(&trace.turns[0]), whole());
    assert_eq!(trace.turns[0].usage.input, Some(90));
    assert!(trace.problems[0].message.contains("inputBodyS3Path"));
}

#[test]
fn a_litellm_payload_has_its_tools_and_its_failure() {
    let call = chat();
    let payload = json!({
        "call_type": "acompletion", "startTime": 1_777_000_000.5, "endTime": 1_777_000_002.0, "model": "gpt-4o",
        "messages": call["request"]["messages"], "model_parameters": {"tools": call["request"]["tools"], "extra_headers": {"x": "SECRET"}},
        "metadata": {"user_api_key_hash": "SECRET"}, "status": "failure", "error_str": "Over the limit.", "response": {},
    });
    let embedding = json!({"call_type": "aembedding", "startTime": 1, "messages": [{"role": "user", "content": "q"}]});
    let trace = load(&[payload, embedding]);
    let turn = trace.turns.last().unwrap();
    assert_eq!(sent(turn), whole());
    assert_eq!(turn.error.as_deref(), Some("Over the limit."));
    assert_eq!(turn.exchange.duration, Some(Duration::from_millis(1500)));
    assert!(!format!("{trace:?}").contains("SECRET"));
}
