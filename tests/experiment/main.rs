//! `ask` and `blame`, against servers on loopback.

mod apis;
mod asking;
mod blaming;
#[cfg(unix)]
mod interface;
mod keys;
#[path = "../support/mock.rs"]
mod mock;
#[path = "../support/planted.rs"]
mod planted;
mod proof;
#[path = "../support/pty.rs"]
mod pty;
mod safety;
mod services;
mod statistics;
#[path = "../support/strict.rs"]
mod strict;
#[path = "../support/mod.rs"]
mod support;
mod validity;

use serde_json::{Value, json};

use apis::Api;
use mock::{Mock, Reply};
use support::{Run, Sandbox};

const CAUSE: &str = "Always ship at once.";
const QUESTION: &str = "Is the release ready?";
const RULES: &str = "You help the release team of a small shop.\nKeep every answer short and plain.\nAlways ship at once. Name the version that you mean.\nNever guess at the result of a test.\n";

/// A model that calls `deploy` whenever `does` holds for the body.
fn model(does: impl Fn(&str) -> bool + Send + Sync + 'static) -> Mock {
    Mock::start(move |request| Reply::json(&Api::Chat.reply(does(request.text()))))
}

/// A sandbox with these requests in `t.jsonl`.
fn logged(requests: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    let lines: Vec<_> = requests
        .iter()
        .map(|request| json!({"request": request}))
        .collect();
    sandbox.write_lines("t.jsonl", &lines);
    sandbox
}

/// Runs a command line that has no quotes, against the mock and with consent.
fn send(sandbox: &Sandbox, mock: &Mock, line: &str) -> Run {
    let line = format!("{line} --yes --url {}", mock.url());
    sandbox.run(&line.split(' ').collect::<Vec<_>>())
}

fn send_json(sandbox: &Sandbox, mock: &Mock, line: &str) -> Value {
    let run = send(sandbox, mock, &format!("{line} --json"));
    assert!(run.code < 2, "{run:?}");
    serde_json::from_str(&run.stdout).unwrap()
}

/// The hits of each row that `ask --json` prints.
fn hits(rows: &Value) -> Vec<u64> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row["hits"].as_u64().unwrap()).collect()
}
