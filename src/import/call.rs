//! One model call as a format found it, before its request and response are read.

use serde_json::Value;

use super::read::log_line;
use crate::model::{
    Exchange, Gaps, Injected, Json, Name, Sequence, Source, Text, Time, Trust, Usage,
};
use crate::provider::{self, Api, service};
use crate::secrets::request::is_credential_field;

/// SDK calls are often logged as their keyword arguments, with those that belong to the transport.
const TRANSPORT: [&str; 8] = [
    "headers",
    "extra_headers",
    "default_headers",
    "extra_query",
    "http_options",
    "httpOptions",
    "base_url",
    "url",
];

/// What stands for a missing id, without the punctuation around it: `-`, `<nil>`, `[Redacted]`.
const NO_ID: [&str; 8] = [
    "",
    "none",
    "null",
    "nil",
    "undefined",
    "n/a",
    "unknown",
    "redacted",
];

/// A line's ids, as pairs of a name and a value.
pub type Ids = Vec<(String, String)>;

/// How much of a call its line holds, in a log that may spread a call over two lines.
#[derive(Default)]
pub enum Half {
    #[default]
    Whole,
    /// A reply may follow.
    Request(Ids),
    /// `is_sure` is false for what may be the reply of something other than a model.
    Reply { ids: Ids, is_sure: bool },
    /// An error, which may or may not be a call's.
    Trouble(Ids),
}

/// What a log says of who had a call made.
#[derive(Clone, Default, PartialEq)]
pub enum Caller {
    #[default]
    Unsaid,
    /// Another agent.
    Agent,
    /// Another agent, by the tool call with this id.
    ToolCall(Name),
    /// It was made while a tool ran, which a model need not have called.
    Tool,
}

#[derive(Default)]
pub struct Call {
    /// The line on which it starts.
    pub line: usize,
    /// The hash of the record that holds that line. A format need not set it.
    pub record: u64,
    /// The path of the URL. The query is left out, since it can hold a key.
    pub path: Option<String>,
    /// The request's API, if the container knows it.
    pub api: Option<&'static dyn Api>,
    pub request: Option<Json>,
    /// The response body: an object, a stream as text, or a stream's events in an array.
    pub response: Option<Value>,
    pub http_status: Option<u64>,
    /// A failure that the container knows of.
    pub error: Option<String>,
    /// Counts that the container knows of. They win over the response's.
    pub usage: Option<Usage>,
    pub sections: Option<Json>,
    pub thread: Option<Name>,
    pub caller: Caller,
    pub time: Option<Time>,
    pub model: Option<Name>,
    pub bot: Option<Name>,
    pub budget: Option<i64>,
    /// The duration, ids and metadata. The endpoint and the status are filled in from the fields above.
    pub exchange: Exchange,
    pub gaps: Gaps,
    pub rebuilt: bool,
    /// An extract has written into the request what the provider kept.
    pub is_restored: bool,
    /// Texts that an agent or a retriever wrote, with their origins. They apply to later calls too.
    pub injected: Vec<(Text, Injected)>,
    pub half: Half,
    /// Blocks that an agent shortened to their two ends, with the number of bytes that it sent.
    /// They apply to later calls too.
    pub withheld: Vec<(Text, usize)>,
}

impl Caller {
    pub fn agent_if(is_subagent: bool) -> Caller {
        if is_subagent {
            Caller::Agent
        } else {
            Caller::Unsaid
        }
    }

    /// Reads a `started_by` field: the id of a tool call, or `true`.
    pub fn written(value: &Value) -> Caller {
        id_of(value).map_or(Caller::agent_if(*value == true), Caller::ToolCall)
    }

    pub fn is_agent(&self) -> bool {
        matches!(self, Caller::Agent | Caller::ToolCall(_))
    }
}

impl Call {
    /// Notes a guess: the field at `path` was taken for `what`.
    pub fn took(&mut self, path: &str, what: &str) {
        let in_text_line = path
            .strip_prefix(log_line::JSON)
            .and_then(|rest| rest.strip_prefix('.'));
        let guess = match in_text_line.unwrap_or(path) {
            "" | log_line::JSON => format!("a line's JSON as {what}"),
            path => format!("`{path}` as {what}"),
        };
        self.exchange.taken.push(guess.into());
    }

    /// Takes what is safe to keep of the request's URL and headers.
    pub fn set_url<'a>(
        &mut self,
        url: &'a str,
        headers: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) {
        let (_, path, _) = provider::parts_of_url(url);
        self.path = Some(path.to_owned());
        self.exchange.sent_to = provider::sent_to(url, headers);
    }

    /// Takes the service from what a tracing library knows of it: its host, or else a label.
    pub fn set_service(&mut self, host: Option<&str>, label: Option<&str>) {
        let service = match host {
            Some(host) => Some(service::at(host, "")),
            None => label.and_then(service::of_label),
        };
        self.exchange.sent_to.service = service.map(|service| service.name.as_str().into());
    }

    /// Adds what a later line says of this call.
    pub fn take_reply(&mut self, reply: Call) {
        self.response = reply.response;
        self.http_status = reply.http_status;
        self.error = reply.error;
        self.usage = reply.usage.or(self.usage);
        self.model = self.model.take().or(reply.model);
        let exchange = &mut self.exchange;
        exchange.duration = reply.exchange.duration.or(exchange.duration);
        exchange.taken.extend(reply.exchange.taken);
        let mut metadata = std::mem::take(&mut exchange.metadata).into_vec();
        for (name, value) in reply.exchange.metadata {
            match metadata.iter().find(|(own, _)| *own == name) {
                None => metadata.push((name, value)),
                Some((_, own)) if *own == value => {}
                Some(_) => metadata.push((format!("reply.{name}").into(), value)),
            }
        }
        exchange.metadata = metadata.into();
    }

    /// Its API, or `None` if its URL is one that does not call a model.
    pub fn api(&self) -> Option<&'static dyn Api> {
        provider::of_call(provider::Seen {
            path: self.path.as_deref(),
            api: self.api,
            request: self.request.as_ref(),
            response: self.response.as_ref(),
        })
    }
}

/// A logged request as the API received it: unwrapped, and without headers or keys.
pub fn body_of(mut logged: Json) -> Json {
    // Gemini CLI's endpoint wraps the request, and Google's SDKs group the instructions under `config`.
    let is_gemini = logged.has("contents")
        || logged
            .get("request")
            .is_some_and(|inner| inner.has("contents"));
    let nested = if is_gemini {
        logged.take("request").or_else(|| logged.take("config"))
    } else {
        None
    };
    let nested = nested.and_then(|json| Some(Json::from_value(&json.parse().ok()?)));
    if let Json::Object(fields) = &mut logged {
        fields.extend(nested.iter().flat_map(Json::fields).cloned());
        let is_transport = |key: &str| TRANSPORT.iter().any(|it| key.eq_ignore_ascii_case(it));
        fields.retain(|(key, _)| !is_transport(key) && !is_credential_field(key));
    }
    logged
}

/// A string or a number as an id. `None` for what programs write when they have no id, since that
/// would join strangers.
pub fn id_of(value: &Value) -> Option<Name> {
    let is_placeholder = |id: &str| {
        let word = id.trim_matches(|c: char| c.is_ascii_punctuation() || c.is_whitespace());
        NO_ID.iter().any(|none| word.eq_ignore_ascii_case(none))
    };
    match value {
        Value::String(id) if !is_placeholder(id) => Some(id.as_str().into()),
        Value::Number(id) => Some(id.to_string().into()),
        _ => None,
    }
}

/// The origin of a text that stands in some role, although the log does not say who wrote it.
pub fn unattributed() -> Injected {
    Injected {
        source: Source::NotRecorded,
        ..Injected::new("text", "", Trust::Unknown)
    }
}

/// The field under which a rebuilt request lists these messages. Gemini's have `parts`.
pub fn history_key(messages: &Sequence<Text>) -> &'static str {
    let is_gemini = messages.first().is_some_and(|first| {
        provider::mentions(first, &["parts"]) && !provider::mentions(first, &["content"])
    });
    if is_gemini { "contents" } else { "messages" }
}

/// Gemini and Bedrock name the model in the URL.
pub fn model_in(path: &str) -> Option<Name> {
    let in_gemini = path
        .split_once("/models/")
        .and_then(|(_, rest)| rest.split_once(':'));
    let (model, _) = in_gemini.or_else(|| path.split_once("/model/")?.1.rsplit_once('/'))?;
    Some(model.replace("%3A", ":").replace("%2F", "/").into())
}
