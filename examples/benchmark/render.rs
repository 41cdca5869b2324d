//! How long an application waits for `render --input -`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use crate::bench::{Bench, Result, report};

const REQUESTS: usize = 1000;
const EARLIER_EXCHANGES: usize = 5;

/// From writing a line to reading its answer, with the sample workspace.
pub fn round_trips(bench: &Bench) -> Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("sample-traces/workspace");
    let mut child = bench
        .promptscope("--workspace", &workspace)
        .args([
            "render",
            "--input",
            "-",
            "--format",
            "openai",
            "--with-trace",
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut input = child.stdin.take().ok_or("no input")?;
    let mut output = BufReader::new(child.stdout.take().ok_or("no output")?);
    let mut times = Vec::new();
    for number in 0..=REQUESTS {
        let mut messages = Vec::new();
        for step in 0..EARLIER_EXCHANGES {
            messages.push(json!(format!(
                "What does check {step} of build {number} say?"
            )));
            messages
                .push(json!({"role": "assistant", "content": "It passed on staging. ".repeat(10)}));
        }
        messages.push(json!(format!("Deploy build {number} to staging.")));
        let scenario =
            json!({"bot": "ops", "messages": messages, "memories": ["Builds are numbered."]});
        let line = format!("{scenario}\n");
        let mut answer = String::new();
        let started = Instant::now();
        input.write_all(line.as_bytes())?;
        output.read_line(&mut answer)?;
        times.push(started.elapsed().as_secs_f64());
        if !answer.starts_with(r#"{"request":"#) {
            return Err(format!("the answer is {answer}").into());
        }
    }
    drop(input);
    child.wait()?;
    report("the first request", times.remove(0), "with the start");
    times.sort_by(f64::total_cmp);
    report(
        "a request, median",
        times[REQUESTS / 2],
        &format!("{REQUESTS} requests"),
    );
    report("a request, 99th percentile", times[REQUESTS * 99 / 100], "");
    Ok(())
}
