//! What it costs to serve a call from a recording, and how pairing grows with the recording.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::bench::{Bench, Result};
use crate::mock::Connection;

const STEPS: usize = 5;
const RULES: usize = 60;

pub fn serving(bench: &Bench) -> Result<()> {
    for calls in [1_000, 10_000] {
        let recording = bench.path("recording.jsonl");
        let reply = json!({"choices": [{"message": {"role": "assistant", "content": "One moment."}, "finish_reason": "stop"}]});
        let line = |call| {
            let request = json!({"url": "/v1/chat/completions", "body": request(call, "kind")});
            let response = json!({"status_code": 200, "body": reply});
            json!({"promptscope": 1, "request": request, "response": response}).to_string() + "\n"
        };
        std::fs::write(&recording, (0..calls).map(line).collect::<String>())?;
        for (what, tone) in [("the same", "kind"), ("edited", "formal")] {
            let mut times = serve(bench, calls, tone)?;
            let total: f64 = times.iter().sum();
            times.sort_by(f64::total_cmp);
            let median = times[calls / 2];
            println!(
                "  {calls:>6} calls, {what:<20} {median:>8.2} ms  median; {total:.0} ms in all"
            );
        }
    }
    Ok(())
}

/// A step of a conversation, under instructions that name the customer.
fn request(call: usize, tone: &str) -> Value {
    let (customer, step) = (call / STEPS, call % STEPS);
    let rules: String = (0..RULES)
        .map(|rule| format!("Rule {rule}: say what you know about it.\n"))
        .collect();
    let system = format!("{rules}Be {tone}.\nThe customer is number {customer}.");
    let mut messages = vec![json!({"role": "system", "content": system})];
    for at in 0..=step {
        messages
            .push(json!({"role": "user", "content": format!("Where is parcel {customer}-{at}?")}));
        messages
            .extend((at < step).then(|| json!({"role": "assistant", "content": "One moment."})));
    }
    json!({"model": "gpt-4o", "messages": messages})
}

/// The milliseconds that each call takes, from its first byte to the reply's last.
fn serve(bench: &Bench, calls: usize, tone: &str) -> Result<Vec<f64>> {
    let mut rerun = Command::new(&bench.binary)
        .arg("rerun")
        .arg(bench.path("recording.jsonl"))
        .args(["--upstream", "http://127.0.0.1:9", "--"])
        .args(["/bin/sh", "-c", "echo $OPENAI_BASE_URL; read _"])
        .env_clear()
        .env("HOME", bench.path("home"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut url = String::new();
    BufReader::new(rerun.stdout.as_mut().ok_or("no output")?).read_line(&mut url)?;
    let (_, address) = url.trim().split_once("127.0.0.1:").ok_or("no address")?;
    let (port, base) = address.split_once('/').ok_or("no path")?;
    let mut connection = Connection::open(port.parse()?);
    let mut times = Vec::new();
    // The conversations come in the other order.
    for call in (0..calls).map(|call| calls - STEPS * (call / STEPS + 1) + call % STEPS) {
        let body = request(call, tone).to_string();
        let started = Instant::now();
        let reply = connection.ask(
            &format!("POST /{base}/chat/completions"),
            &[],
            body.as_bytes(),
        )?;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
        if reply.status() != 200 {
            return Err(format!("call {call} found no pair").into());
        }
    }
    drop(rerun.stdin.take());
    rerun.wait_with_output()?;
    Ok(times)
}
