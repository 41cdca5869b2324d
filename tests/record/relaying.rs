//! The application cannot tell that it is recorded.

use std::io::Write;
use std::sync::{Barrier, Mutex, mpsc};

use flate2::write::GzEncoder;
use proptest::prelude::*;
use serde_json::json;

use crate::mock::{CHAT_END, Mock, Reply, chat_event};
use crate::recording::{BEARER, Recording, question};
use crate::support::{Sandbox, seeded};

/// A mock whose one reply is streamed as the test sends its chunks.
fn paced() -> (Mock, mpsc::Sender<String>) {
    let (sender, chunks) = mpsc::channel::<String>();
    let chunks = Mutex::new(Some(chunks));
    let mock = Mock::start(move |_| Reply::stream(chunks.lock().unwrap().take().unwrap()));
    (mock, sender)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// One block that is stored as it is, and an empty last one.
fn brotli(bytes: &[u8]) -> Vec<u8> {
    let length = u32::from(u16::try_from(bytes.len() - 1).unwrap());
    let header = (length << 4 | 1 << 20).to_le_bytes();
    [&header[..3], bytes, &[0b11]].concat()
}

#[test]
fn a_call_passes_unchanged_and_opens_as_a_turn() {
    let mock = Mock::start(|_| Reply::chat("Hello, Ada.").header("X-Request-Id", "r1"));
    let recording = Recording::of(&mock);
    let body = "{\r\n \"model\": \"gpt-4o\", \"seed\": 123456789012345678901234567890,\n \"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}]}";
    let headers = [BEARER, "X-Odd-CASE: 1"];
    let response = recording.post(
        "OPENAI_BASE_URL",
        "/chat/completions?a=1",
        &headers,
        body.as_bytes(),
    );
    assert_eq!(
        response.json()["choices"][0]["message"]["content"],
        "Hello, Ada."
    );
    let names: Vec<_> = response.headers.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["Content-Type", "X-Request-Id", "Content-Length"]);

    let received = &mock.received()[0];
    assert_eq!(
        (received.target(), received.text()),
        ("/v1/chat/completions?a=1", body)
    );
    assert!(
        received
            .headers
            .contains(&("X-Odd-CASE".into(), "1".into()))
    );
    assert_eq!(received.header("Host"), mock.url().strip_prefix("http://"));
    assert_eq!(received.headers.len(), 4);

    let ended = recording.stop();
    let line = &ended.lines[0];
    assert_eq!(line["request"]["url"], "/v1/chat/completions");
    assert_eq!(line["response"]["status_code"], 200);
    assert!(line["duration_ms"].is_u64() && line["time"].is_string() && line["error"].is_null());
    assert!(
        ended
            .sandbox
            .read("t.jsonl")
            .contains("123456789012345678901234567890")
    );
    assert!(ended.shown().contains("Hello, Ada."));
    assert!(
        ended
            .said
            .ends_with("recorded 1 call, with 0 findings. To see them:\n  promptscope t.jsonl\n"),
        "{}",
        ended.said
    );
}

#[test]
fn each_chunk_arrives_before_the_next_is_made() {
    let (mock, upstream) = paced();
    let recording = Recording::of(&mock);
    let mut connection = recording.begin_chat(&[], &question("Count"));
    assert_eq!(connection.head().unwrap().status(), 200);
    for chunk in [chat_event("One, "), chat_event("two."), CHAT_END.into()] {
        upstream.send(chunk.clone()).unwrap();
        assert_eq!(connection.chunk().unwrap().unwrap(), chunk.as_bytes());
    }
    // As SDKs do, it hangs up at the last event, and does not wait for the end of the body.
    drop(connection);
    let ended = recording.stop();
    assert!(ended.lines[0]["error"].is_null());
    assert!(ended.shown().contains("One, two."));
}

#[test]
fn hanging_up_after_the_last_event_is_no_failure_however_it_is_spaced() {
    for last in [
        "data: [DONE]\r\n\r\n",
        "data:[DONE]\n\n",
        "{\"done\": true}\n",
    ] {
        let (mock, upstream) = paced();
        let recording = Recording::of(&mock);
        let mut connection = recording.begin_chat(&[], &question("Count"));
        upstream.send(last.into()).unwrap();
        connection.head().unwrap();
        connection.chunk().unwrap();
        drop(connection);
        assert!(recording.stop().lines[0]["error"].is_null(), "{last:?}");
    }
}

#[test]
fn a_client_that_hangs_up_stops_the_upstream_and_leaves_what_it_got() {
    let (mock, upstream) = paced();
    let recording = Recording::of(&mock);
    let mut connection = recording.begin_chat(&[], &question("Count"));
    upstream.send(chat_event("One")).unwrap();
    connection.head().unwrap();
    connection.chunk().unwrap();
    drop(connection);
    // The mock drops its end of the channel once its connection is closed.
    while upstream.send(chat_event(" more")).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let line = &recording.stop().lines[0];
    assert!(line["error"].as_str().unwrap().contains("hung up"));
    assert!(line["response"]["body"].as_str().unwrap().contains("One"));
}

#[test]
fn a_call_that_is_open_at_the_end_is_kept() {
    let (mock, _upstream) = paced();
    let recording = Recording::of(&mock);
    let mut connection = recording.begin_chat(&[], &question("Still there?"));
    connection.head().unwrap();
    assert!(recording.stop().lines[0]["error"].is_string());
}

#[test]
fn a_stream_that_breaks_off_does_so_for_the_client_too() {
    let mock = Mock::start(|_| Reply::stream([chat_event("Half")]).cut());
    let recording = Recording::of(&mock);
    let mut connection = recording.begin_chat(&[], &question("Hi"));
    connection.head().unwrap();
    assert_eq!(
        connection.chunk().unwrap().unwrap(),
        chat_event("Half").as_bytes()
    );
    assert!(connection.chunk().is_err());
    assert!(
        recording.stop().lines[0]["error"]
            .as_str()
            .unwrap()
            .contains("broke off")
    );
}

#[test]
fn an_error_passes_with_its_status_and_headers() {
    let error = json!({"error": {"message": "Slow down."}});
    let sent = error.clone();
    let mock = Mock::start(move |_| Reply::json(&sent).status(429).header("Retry-After", "7"));
    let recording = Recording::of(&mock);
    let response = recording.chat("Hi");
    assert_eq!(
        (response.status(), response.header("Retry-After")),
        (429, Some("7"))
    );
    assert_eq!(response.json(), error);
    let ended = recording.stop();
    assert!(ended.shown().contains("Slow down."));
}

#[test]
fn an_upstream_that_is_down_gives_an_error_and_a_failed_turn() {
    // A socket that is bound but does not listen refuses connections, and keeps its port ours.
    let down = tokio::net::TcpSocket::new_v4().unwrap();
    down.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", down.local_addr().unwrap());
    let recording = Recording::start(Sandbox::new(), &["-o", "t.jsonl", "--upstream", &url], &[]);
    let response = recording.chat("Anybody?");
    assert_eq!(response.status(), 502);
    assert!(response.text().contains("no answer from 127.0.0.1"));
    let ended = recording.stop();
    assert!(
        ended.lines[0]["error"]
            .as_str()
            .unwrap()
            .contains("refused")
    );
    assert!(!ended.sandbox.read("t.jsonl").contains("127.0.0.1"));
    assert_eq!(ended.sandbox.run(&["find", "t.jsonl", "Anybody"]).code, 0);
}

#[test]
fn where_the_programs_own_address_is_down_its_connection_fails() {
    let down = tokio::net::TcpSocket::new_v4().unwrap();
    down.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", down.local_addr().unwrap());
    let recording = Recording::start(
        Sandbox::new(),
        &["-o", "t.jsonl"],
        &[("OPENAI_BASE_URL", &url)],
    );
    assert!(
        recording
            .begin_chat(&[], &question("Anybody?"))
            .head()
            .is_err()
    );
    let ended = recording.stop();
    assert!(
        ended.lines[0]["error"]
            .as_str()
            .unwrap()
            .contains("refused")
    );
    assert!(
        ended.said.contains("no answer from 127.0.0.1"),
        "{}",
        ended.said
    );
}

#[test]
fn compressed_bodies_pass_as_they_are_and_are_recorded_plain() {
    let gzip = gzip as fn(&[u8]) -> Vec<u8>;
    for (name, compress) in [("gzip", gzip), ("zstd", zstd), ("br", brotli)] {
        let reply = compress((chat_event("Packed.") + CHAT_END).as_bytes());
        let chunks: Vec<_> = reply.chunks(16).map(<[u8]>::to_vec).collect();
        let mock =
            Mock::start(move |_| Reply::stream(chunks.clone()).header("Content-Encoding", name));
        let recording = Recording::of(&mock);
        let body = compress(&question("Unpack me"));
        let headers = [
            &format!("Content-Encoding: {name}"),
            "Accept-Encoding: gzip, br;q=0.9, zstd",
        ];
        let response = recording.post("OPENAI_BASE_URL", "/chat/completions", &headers, &body);
        assert_eq!(response.body, reply);
        assert_eq!(mock.received()[0].body, body);
        assert_eq!(
            mock.received()[0].header("Accept-Encoding"),
            Some("gzip, br;q=0.9, zstd")
        );
        let shown = recording.stop().shown();
        assert!(
            shown.contains("Unpack me") && shown.contains("Packed."),
            "{shown}"
        );
    }
}

#[test]
fn concurrent_calls_do_not_wait_for_each_other_and_keep_their_own_replies() {
    const CALLS: usize = 24;
    let all_arrived = Barrier::new(CALLS);
    let mock = Mock::start(move |request| {
        all_arrived.wait();
        Reply::chat(request.json()["messages"][0]["content"].as_str().unwrap())
    });
    let recording = Recording::of(&mock);
    std::thread::scope(|scope| {
        for call in 0..CALLS {
            let recording = &recording;
            scope.spawn(move || recording.chat(&format!("{call} ").repeat(5000)));
        }
    });
    let lines = recording.stop().lines;
    assert_eq!(lines.len(), CALLS);
    for line in lines {
        assert_eq!(
            line["request"]["body"]["messages"][0]["content"],
            line["response"]["body"]["choices"][0]["message"]["content"]
        );
    }
}

#[test]
fn a_redirect_within_the_upstream_leads_back_through_the_proxy() {
    let mock = Mock::start(|request| match request.target() {
        "/v1/chat/completions" => Reply::bytes("")
            .status(307)
            .header("Location", "/v2/chat/completions"),
        _ => Reply::chat("Moved."),
    });
    let recording = Recording::of(&mock);
    let moved = recording.chat("Hi");
    let (mut connection, _) = recording.open("OPENAI_BASE_URL");
    let again = format!("POST {}", moved.header("Location").unwrap());
    assert!(
        connection
            .ask(&again, &[], &question("Hi"))
            .unwrap()
            .text()
            .contains("Moved.")
    );
    assert_eq!(mock.received()[1].target(), "/v2/chat/completions");
}

#[test]
fn a_web_socket_passes_and_the_user_hears_that_it_was_not_recorded() {
    let mock = Mock::start(|_| Reply::echo_socket());
    let recording = Recording::of(&mock);
    let (plain, base) = recording.open("OPENAI_BASE_URL");
    // Some SDKs make `wss://` of any base URL.
    let (secure, _) = recording.open("OPENAI_BASE_URL");
    let secure = secure.secure("127.0.0.1", &recording.roots("SSL_CERT_FILE"));
    for mut connection in [plain, secure] {
        let headers = ["Connection: Upgrade", "Upgrade: websocket"];
        let response = connection
            .ask(&format!("GET {base}/realtime"), &headers, b"")
            .unwrap();
        assert_eq!(response.status(), 101);
        connection.write(b"ping\n").unwrap();
        assert_eq!(connection.line().unwrap(), "ping");
    }
    let said = recording.stop().said;
    assert!(said.contains("2 WebSockets passed unrecorded"), "{said}");
}

#[test]
fn any_bytes_pass_both_ways_and_leave_the_trace_readable() {
    let mock = Mock::start(|request| {
        let chunks: Vec<_> = request.body.chunks(97).map(<[u8]>::to_vec).collect();
        Reply::stream(chunks)
    });
    let recording = Recording::of(&mock);
    proptest!(seeded(48), |(noise in prop::collection::vec(any::<u8>(), 0..2000), encoding in "gzip|zstd|br|identity")| {
        let body = [b"{", &noise[..]].concat();
        let header = format!("Content-Encoding: {encoding}");
        let response = recording.post("OPENAI_BASE_URL", "/chat/completions", &[&header], &body);
        prop_assert_eq!(response.body, body);
    });
    assert!(!recording.stop().lines.is_empty());
}
