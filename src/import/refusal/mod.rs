//! What to tell someone whose file holds no call that we can read, or more than we could.

mod suggest;
mod survey;

use std::path::Path;

use regex::bytes::Regex;

use super::account::Shortfall;
use super::file::{Ending, MOST_BAD_LINES_AT_START};
use crate::Error;
use crate::model::{Json, Problem};
use crate::text::thousands;
use survey::Survey;

const RECORD: &str = "to capture a program's calls, run `promptscope record -- COMMAND`";

/// A kind of file that people try, the pattern of its start, and what to do instead.
const KINDS: [(&str, &str, &str); 11] = [
    (
        "a SQLite database",
        r"\ASQLite format 3",
        "export the calls as JSON; for the `llm` tool, run `llm logs --json -n 0`",
    ),
    (
        "an archive, or compressed with something other than gzip or zstd",
        r"(?s)\A(?:PK\x03\x04|BZh\d|\xFD7zXZ|7z\xBC\xAF|\x04\x22\x4D\x18|.{257}ustar)",
        "unpack it first",
    ),
    ("a Parquet table", r"\APAR1", "export it as JSON Lines"),
    (
        "mitmproxy's own file of flows",
        r"\A\d+:\d+:[a-z_]+;",
        "convert it with `mitmdump -nr FILE --set hardump=calls.har`",
    ),
    (
        "an SDK's debug log, which does not hold whole calls as JSON",
        r"Request options: \{'|_base_client|\[log_[0-9a-f]+\] sending request|OpenAI:DEBUG|LiteLLM:DEBUG",
        RECORD,
    ),
    (
        "what OpenTelemetry's console exporter prints in Node, which is not JSON",
        r"(?m)^\s+(?:instrumentationScope: \{|traceId: ')",
        RECORD,
    ),
    (
        "requests printed as Python's or JavaScript's own text, which is not JSON",
        r"'role': '|\brole: '",
        "log them with `json.dumps` or `JSON.stringify`, or run `promptscope record -- COMMAND`",
    ),
    (
        "the output of a batch, which has the replies but not the requests",
        r#"\A\{[^\n]*"custom_id"[^\n]*"(?:response|result)""#,
        "open the batch's input file",
    ),
    (
        "an export of Claude chats, which does not say what the model was sent",
        r#""chat_messages":\s*[{\[]"#,
        RECORD,
    ),
    (
        "a web page",
        r"(?i)\A<(?:!doctype html|html)",
        "if you meant to download a log, check the address and that you are signed in",
    ),
    (
        "a binary file",
        r"[\x01-\x08]",
        "promptscope reads text; export the calls as JSON",
    ),
];

pub fn no_call(ending: &Ending, problem: Option<Problem>) -> Error {
    let (start, recognised) = (&ending.start[..], ending.recognised);
    if ending.is_mapped {
        return not_mapped(ending, problem);
    }
    let seems = KINDS.iter().find(|(_, pattern, _)| {
        let pattern = Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid");
        pattern.is_match(start)
    });
    let is_text_log = ending.is_text_log;
    let why = match (seems, problem) {
        (Some((kind, _, advice)), _) if !recognised => {
            format!(": this seems to be {kind}; {advice}")
        }
        (_, Some(problem)) if ending.is_given_up => format!(
            " in {} bad lines, so the rest was not read (line {}: {}); if calls follow, remove those lines",
            thousands(MOST_BAD_LINES_AT_START as i64),
            problem.place.line,
            problem.message
        ),
        (_, Some(problem)) => format!(
            " (line {}: {}); {RECORD}",
            problem.place.line, problem.message
        ),
        _ if recognised => {
            format!(" (its format is known, but it records no request to a model); {RECORD}")
        }
        _ if start.is_empty() => format!(": the file is empty; {RECORD}"),
        _ if ending.sample.is_empty() => format!(": the file has no records; {RECORD}"),
        _ if is_text_log => {
            format!(": this seems to be a text log with no request in it as JSON; {RECORD}")
        }
        _ => format!(": no record has `messages` or a `prompt` for a model; {RECORD}"),
    };
    let is_of_records = !recognised && !is_text_log;
    let advice = is_of_records.then(|| fields_and_map(&ending.sample, None));
    let message = format!("no model call found{why}{}", advice.unwrap_or_default());
    Error::invalid(Path::new(&*ending.file), None, message)
}

/// For a file that was read by a guess which does not account for it.
pub fn not_whole(ending: &Ending, shortfall: &Shortfall) -> Error {
    let message = format!(
        "cannot be read whole: {}{}\nTo see only what was found, add: --map .",
        shortfall.what,
        fields_and_map(&ending.sample, shortfall.reply.as_deref())
    );
    Error::invalid(Path::new(&*ending.file), Some(shortfall.line), message)
}

fn not_mapped(ending: &Ending, problem: Option<Problem>) -> Error {
    let why = match problem {
        Some(problem) => format!("line {}: {}", problem.place.line, problem.message),
        None => "nothing that it yields has a `prompt`, `messages` or a `request`".to_owned(),
    };
    let advice = fields_and_map(&ending.sample, None);
    let message = format!("no model call found with the map: {why}{advice}");
    Error::invalid(Path::new(&*ending.file), None, message)
}

/// The lines that follow a refusal. There are none if the file has no fields.
fn fields_and_map(sample: &[Json], reply: Option<&str>) -> String {
    let survey = Survey::of(sample);
    let fields = survey.lines().join("\n");
    if fields.is_empty() {
        return fields;
    }
    let advice = match suggest::map_for(sample, &survey, reply) {
        Some(map) => format!("A map to try: --map {}", shell_words::quote(&map)),
        None => {
            "Say where the calls are with a map: --map '{prompt: .FIELD, response: .FIELD}'".into()
        }
    };
    format!("\nIts fields:\n{fields}\n{advice}")
}
