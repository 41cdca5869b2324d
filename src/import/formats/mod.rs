//! File formats. A container finds the model calls in a file's records. One format a file.

mod atif;
mod batch;
mod bedrock_log;
mod body;
mod claude_code;
mod claude_tap;
mod codex;
mod conversation;
mod event_stream;
mod fine_tuning;
mod har;
mod home_grown;
mod langfuse;
mod langsmith;
mod litellm;
mod mapped;
mod marks;
mod metadata;
mod open_telemetry;
mod request_log;
mod session;
mod spans;
mod trace_format;
mod vcr;

pub use home_grown::{HomeGrown, names};
pub use metadata::scrub;
pub use request_log::RequestLog;

use super::call::Call;
use crate::model::Json;

/// Whether a record could be read, whatever calls it gave.
pub type Outcome = Result<(), Rejection>;

/// Why a record gave no call.
pub enum Rejection {
    /// The record is skipped and reported.
    Record(String),
    /// The file cannot be read by this release.
    File(String),
    /// A call that was already handed on has turned out to be incomplete.
    Late,
}

impl From<String> for Rejection {
    fn from(message: String) -> Rejection {
        Rejection::Record(message)
    }
}

impl From<&str> for Rejection {
    fn from(message: &str) -> Rejection {
        Rejection::Record(message.to_owned())
    }
}

/// How surely a record that a container claims is in its format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// The record has the format's marks, and the file's other records are that program's too.
    File,
    /// The record has the format's marks, and says nothing about the other lines.
    Line,
    /// A map yielded the record, so its fields mean what they are called.
    Told,
    /// The record has only the shape of a request.
    Plain,
    /// The record may be anything. No guess is made in a file that fits a format as a whole.
    Guess,
}

pub trait Container {
    /// The format's name, if a file that starts with this text is probably in it.
    fn suspects(&self, start: &str) -> Option<&'static str>;

    fn fit(&self) -> Fit {
        Fit::File
    }

    /// Whether the record is in this format, judged by content alone.
    fn claims(&self, record: &Json) -> bool;

    /// Adds the calls that this record completes.
    fn read(&mut self, line: usize, json: Json, calls: &mut Vec<Call>) -> Outcome;

    /// Whether a record that gives no call now may still be part of one.
    fn holds_back(&self) -> bool {
        true
    }

    /// Adds the calls that the end of an array of records completes.
    fn end_list(&mut self, _calls: &mut Vec<Call>) {}

    /// Adds the calls still held back. Runs when the input ends or falls quiet; more may follow.
    fn flush(&mut self, _calls: &mut Vec<Call>) -> Outcome {
        Ok(())
    }
}

/// Fresh readers for one file, the most specific format first.
pub fn all() -> Vec<Box<dyn Container>> {
    vec![
        Box::new(trace_format::TraceFormat::default()),
        Box::new(claude_code::ClaudeCode::default()),
        Box::new(codex::Codex::default()),
        Box::new(session::Session::default()),
        Box::new(har::Har::default()),
        Box::new(vcr::Vcr::default()),
        Box::new(atif::Atif),
        Box::new(bedrock_log::BedrockLog::default()),
        Box::new(litellm::LiteLlm::default()),
        Box::new(claude_tap::ClaudeTap::default()),
        Box::new(langsmith::LangSmith::default()),
        Box::new(langfuse::Langfuse::default()),
        Box::new(open_telemetry::OpenTelemetry::default()),
        Box::new(batch::Batch),
        Box::new(mapped::Mapped::default()),
        Box::new(fine_tuning::FineTuning),
        Box::new(conversation::Conversation::default()),
        Box::new(RequestLog::default()),
        Box::new(HomeGrown::default()),
    ]
}
