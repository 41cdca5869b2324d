//! What `record` adds to a call, beside the same call made directly.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::bench::{Bench, Result, high_water_mark, megabytes};
use crate::mock::{Connection, Mock, Reply};

const CALLS: usize = 300;
const REQUEST_BYTES: usize = 200_000;
const REPLY_WORDS: usize = 200;
/// An agent runs a tool between its calls.
const PAUSE: Duration = Duration::from_millis(5);

/// The time to the first chunk of a streamed reply, and the recorder's memory.
pub fn first_byte(bench: &Bench) -> Result<()> {
    let mock = Mock::start(|_| Reply::chat_stream(&"word ".repeat(REPLY_WORDS)));
    let mut recorder = Command::new(&bench.binary)
        .args(["record", "--upstream", &mock.url(), "-o"])
        .arg(bench.path("recorded.jsonl"))
        .env_clear()
        .env("HOME", bench.path("home"))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let measured = compare(&mock, &mut recorder);
    recorder.kill()?;
    recorder.wait()?;
    measured
}

fn compare(mock: &Mock, recorder: &mut Child) -> Result<()> {
    let (port, base) = address(recorder)?;
    let mut direct = Connection::open(mock.port());
    let mut recorded = Connection::open(port);
    let body = request();
    let mut direct_times = Vec::new();
    let mut recorded_times = Vec::new();
    // In turns, so that a busy moment costs both the same.
    for _ in 0..CALLS {
        direct_times.push(call(&mut direct, "v1", &body)?);
        recorded_times.push(call(&mut recorded, &base, &body)?);
    }
    let direct = report("direct", direct_times);
    let recorded = report("recorded", recorded_times);
    println!("  {:<34} {:>8.2} ms", "added", recorded - direct);
    let memory = megabytes(high_water_mark(recorder.id()));
    println!("  {:<34} {memory:>11}", "most memory while relaying");
    Ok(())
}

/// The port and path that the recorder gives OpenAI's SDK.
fn address(recorder: &mut Child) -> Result<(u16, String)> {
    let output = BufReader::new(recorder.stdout.as_mut().ok_or("no output")?);
    for line in output.lines() {
        if let Some((_, address)) = line?.split_once("127.0.0.1:")
            && let Some((port, path)) = address.trim_end_matches('\'').split_once('/')
            && path.ends_with("/v1")
        {
            return Ok((port.parse()?, path.to_owned()));
        }
    }
    Err("the recorder gave no address".into())
}

fn request() -> Vec<u8> {
    let text = "A line of a made-up \"file\".\n".repeat(64);
    let message = json!({"role": "user", "content": text});
    let messages = vec![&message; REQUEST_BYTES.div_ceil(message.to_string().len())];
    let body = json!({"model": "gpt-4o", "stream": true, "messages": messages});
    body.to_string().into()
}

/// The milliseconds until the first chunk.
fn call(connection: &mut Connection, base: &str, body: &[u8]) -> Result<f64> {
    std::thread::sleep(PAUSE);
    let started = Instant::now();
    connection.send(&format!("POST /{base}/chat/completions"), &[], body)?;
    let status = connection.head()?.status();
    if status != 200 {
        return Err(format!("a call got the status {status}").into());
    }
    connection.chunk()?;
    let elapsed = started.elapsed();
    while connection.chunk()?.is_some() {}
    Ok(elapsed.as_secs_f64() * 1000.0)
}

/// Prints the times, and gives their median.
fn report(what: &str, mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    let slow = times[times.len() * 95 / 100];
    println!("  {what:<34} {median:>8.2} ms  median of {CALLS}; 95% within {slow:.2} ms");
    median
}
