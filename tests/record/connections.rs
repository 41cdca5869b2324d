//! A call that works without `record` works with it, however connections come and go.

use std::process::Command;
use std::time::Duration;

use crate::mock::{CHAT_END, Mock, Reply, Then, chat_event};
use crate::recording::{Recording, question};
use crate::support::{BINARY, Sandbox};

#[test]
fn a_connection_that_the_program_has_left_is_not_used_again() {
    for then in [|| Then::Close, || Then::Forget] {
        let mock = Mock::start(move |_| Reply::chat("Hello.").then(then()));
        let recording = Recording::of(&mock);
        for _ in 0..100 {
            assert_eq!(recording.chat("Hi").status(), 200);
        }
        assert_eq!(mock.received().len(), 100);
    }
}

#[test]
fn a_connection_that_the_host_has_closed_is_replaced() {
    let mock = Mock::start(|_| Reply::chat("Hello.").then(Then::Close));
    let recording = Recording::of(&mock);
    let (mut connection, base) = recording.open("OPENAI_BASE_URL");
    for _ in 0..3 {
        let response = connection.ask(&format!("POST {base}/responses"), &[], &question("Hi"));
        assert_eq!(response.unwrap().status(), 200);
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(mock.received().len(), 3);
}

#[test]
fn the_program_hears_that_the_host_will_close() {
    let mock = Mock::start(|_| {
        let reply = Reply::chat("Hello.").header("Connection", "close");
        reply.then(Then::Close)
    });
    let response = Recording::of(&mock).chat("Hi");
    assert_eq!(response.header("Connection"), Some("close"));
}

#[test]
fn a_request_that_the_host_may_have_read_is_not_sent_again() {
    let mock = Mock::start(|_| Reply::chat("Hello.").then(Then::Forget));
    let recording = Recording::start(Sandbox::new(), &[], &[("OPENAI_BASE_URL", &mock.url())]);
    let (mut connection, base) = recording.open("OPENAI_BASE_URL");
    let mut ask = || connection.ask(&format!("POST {base}/responses"), &[], &question("Hi"));
    assert!(ask().is_ok());
    assert!(ask().is_err());
    assert_eq!(mock.received().len(), 1);
}

#[test]
fn streams_wait_when_there_are_too_few_file_descriptors() {
    const STREAMS: usize = 60;
    let mock = Mock::start(|_| {
        let chunks = [chat_event("Slow."), CHAT_END.to_owned()].into_iter();
        Reply::stream(chunks.inspect(|_| std::thread::sleep(Duration::from_millis(30))))
    });
    let sandbox = Sandbox::new();
    let script = format!(
        "ulimit -n 97; exec '{BINARY}' record -o t.jsonl --upstream {}",
        mock.url()
    );
    let mut command = Command::new("sh");
    command.args(["-c", &script]).current_dir(sandbox.root());
    command.env_clear().envs(sandbox.environment());
    let recording = Recording::start_as(sandbox, command);

    // Each connection stays open after its reply, as in a client's pool.
    let begin = |_| recording.begin_chat(&[], &question("Hi"));
    let mut connections: Vec<_> = (0..STREAMS).map(begin).collect();
    for connection in &mut connections {
        let head = connection.head().unwrap();
        assert_eq!(head.status(), 200);
        let body = connection.body(&head).unwrap();
        assert!(body.ends_with(CHAT_END.as_bytes()));
    }
    assert_eq!(recording.stop().lines.len(), STREAMS);
}
