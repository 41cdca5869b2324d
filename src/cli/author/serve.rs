//! Scenarios as JSON: one in a file, or one a line from an application.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write, stdin};
use std::path::Path;

use serde_json::{Value, json};

use crate::cli::Outcome;
use crate::cli::output::Output;
use crate::limits::{SCENARIO_BYTES, in_mib};
use crate::text::decoder;
use crate::workspace::Scenario;
use crate::{Error, Result};

const READ_AT_MOST: u64 = SCENARIO_BYTES as u64 + 1;

pub fn read_scenario(path: &Path) -> Result<Scenario> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| decoder(file).take(READ_AT_MOST).read_to_end(&mut bytes))
        .map_err(Error::io("read", path))?;
    parse(&bytes).map_err(|error| Error::invalid(path, None, error.to_string()))
}

/// Answers each line of standard input that is not blank with one line, at once.
pub fn serve(
    out: &mut Output,
    mut answer: impl FnMut(Scenario) -> Result<Value>,
) -> Result<Outcome> {
    let unreadable = |error| Error::io("read", Path::new("standard input"))(error);
    let mut input = BufReader::new(decoder(stdin()));
    let mut outcome = Outcome::Success;
    loop {
        let mut line = Vec::new();
        let read = input
            .by_ref()
            .take(READ_AT_MOST)
            .read_until(b'\n', &mut line);
        if read.map_err(unreadable)? == 0 {
            return Ok(outcome);
        }
        if line.len() > SCENARIO_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n').map_err(unreadable)?;
        } else if line.trim_ascii().is_empty() {
            continue;
        }
        let reply = parse(&line).and_then(&mut answer).unwrap_or_else(|error| {
            outcome = Outcome::Error;
            json!({"error": error.to_string()})
        });
        // JSON leaves these unescaped, but some programs treat them as line breaks.
        let reply = reply
            .to_string()
            .replace('\u{85}', "\\u0085")
            .replace('\u{2028}', "\\u2028")
            .replace('\u{2029}', "\\u2029");
        out.document(&format!("{reply}\n"))?;
        out.flush().map_err(Error::Output)?;
    }
}

fn parse(bytes: &[u8]) -> Result<Scenario> {
    if bytes.len() > SCENARIO_BYTES {
        let limit = in_mib(SCENARIO_BYTES);
        return Err(Error::Usage(format!(
            "the scenario is over the limit of {limit}"
        )));
    }
    let text =
        str::from_utf8(bytes).map_err(|_| Error::Usage("the scenario is not UTF-8 text".into()))?;
    Scenario::from_json(text.trim_end())
}
