//! A turn as a request that is complete, and that makes the provider do nothing but reply.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Setup;
use super::destination::Destination;
use crate::model::{Json, Text, Trace, Turn, parse_json};
use crate::provider::{self, Api, Edit, Endpoint, Field, Outgoing, Sign, Submitted};
use crate::tokens::Models;
use crate::{Error, Result, display, import};

pub struct Request {
    pub turn: Arc<Turn>,
    pub destination: Destination,
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
    /// Equal for the same body to the same URL.
    pub hash: u128,
    /// The turn's count of tokens may not be the body's.
    pub is_edited: bool,
    api: &'static dyn Api,
    path: String,
    taken_out: Vec<String>,
}

impl Request {
    pub fn new(turn: &Arc<Turn>, edits: &[Edit], setup: &Setup) -> Result<Request> {
        let (api, endpoint, recorded) = require_whole(turn)?;
        let destination = Destination::of(endpoint, setup)?;
        let stand_in = destination
            .model
            .iter()
            .map(|model| Edit::SetModel(model.into()));
        let edits: Vec<Edit> = stand_in.chain(edits.iter().cloned()).collect();
        let mut body = with_held_history(turn, recorded, api, endpoint);
        if !edits.is_empty() {
            let request = Some(body);
            body = provider::write(
                &Turn {
                    request,
                    ..Turn::clone(turn)
                },
                &edits,
            )?;
        }
        let other_model = edits.iter().rev().find_map(|edit| match edit {
            Edit::SetModel(model) => Some(model),
            _ => None,
        });
        let model = other_model.or(turn.model.as_ref());
        let mut outgoing = Outgoing {
            body: body.parse().map_err(Error::Unsendable)?,
            model: model.map(ToString::to_string).unwrap_or_default(),
            recorded_path: turn.exchange.endpoint.as_deref().unwrap_or_default().into(),
            ..Outgoing::default()
        };
        endpoint.make_ready(&mut outgoing);

        let url = destination.url(&outgoing.path);
        let body = Value::Object(outgoing.body).to_string();
        let digest = Sha256::digest(format!("{url}\n{body}"));
        let request = Request {
            turn: turn.clone(),
            hash: digest
                .iter()
                .fold(0, |hash, byte| hash << 8 | u128::from(*byte)),
            destination,
            url,
            headers: outgoing.headers,
            body: body.into(),
            is_edited: !edits.is_empty(),
            api,
            path: format!("{}{}", endpoint.version, outgoing.path),
            taken_out: outgoing.taken_out,
        };
        if edits.iter().any(|edit| !matches!(edit, Edit::SetModel(_))) {
            request.require_no_new_violation(&setup.models)?;
        }
        Ok(request)
    }

    /// Fails if the edits break a rule of the API that the recorded request kept, as when they take
    /// out reasoning that must be sent back.
    fn require_no_new_violation(&self, models: &Models) -> Result<()> {
        let violations = |turn: &Turn| {
            self.api.violations(&Submitted {
                prompt: &turn.prompt,
                model: turn.model.as_deref().unwrap_or_default(),
                refusal: None,
            })
        };
        let recorded = violations(&self.turn);
        let edited = self.as_trace(&Value::Null, models)?;
        for violation in edited.turns.iter().flat_map(|turn| violations(turn)) {
            if recorded.iter().all(|old| old.advice != violation.advice) {
                return Err(Error::Unsendable(format!(
                    "the API would refuse turn {} with this change: {}",
                    self.turn.id, violation.problem
                )));
            }
        }
        Ok(())
    }

    /// The request and this response, read as a line of a log is.
    fn as_trace(&self, response: &Value, models: &Models) -> Result<Trace> {
        let body = String::from_utf8_lossy(&self.body);
        let path = json!(self.path);
        let line = format!(r#"{{"request":{{"url":{path},"body":{body}}},"response":{response}}}"#);
        import::load_lines("reply", &line, models)
    }

    /// How it differs from what the application sent, apart from the edits.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.taken_out.is_empty() {
            notes.push(format!(
                "Taken out, so that no tool runs, nothing is stored and each reply is a new one: {}.",
                self.taken_out.join(", ")
            ));
        }
        if let Some(model) = &self.destination.model {
            notes.push(format!("{model} stands in for the recorded model."));
        }
        if self.turn.rebuilt {
            notes.push(
                "The request was rebuilt from the log, and may differ from the one sent.".into(),
            );
        }
        notes
    }

    /// The turn with `response` as its reply. The error says why that is no whole reply.
    pub fn answered(&self, response: &str, models: &Models) -> Result<Turn, String> {
        let reply = json!({"status_code": 200, "body": response});
        let trace = self
            .as_trace(&reply, models)
            .map_err(|error| error.to_string())?;
        let read = trace.turns.first();
        if let Some(error) = read.and_then(|turn| turn.error.clone()) {
            return Err(error);
        }
        match read {
            Some(read) if self.is_of_its_api(response) => Ok(Turn {
                reply: read.reply.clone(),
                usage: read.usage,
                error: None,
                ..Turn::clone(&self.turn)
            }),
            _ => Err(format!(
                "the response is no reply of the API {}",
                self.api.name()
            )),
        }
    }

    /// Whether the model stopped because it reached the request's limit on output tokens.
    pub fn ran_out_of_tokens(&self, answered: &Turn) -> bool {
        const STOPS: [&str; 4] = ["length", "max_tokens", "MAX_TOKENS", "max_output_tokens"];
        let body = answered.reply.as_ref().map(|reply| parse_json(&reply.raw));
        let Some(Ok(body)) = body else {
            return false;
        };
        let stop = self.api.answer(&body).stop;
        stop.is_some_and(|stop| STOPS.contains(&&*stop))
    }

    /// Whether the response has this API's shape. The importer accepts bare text as a reply, so it
    /// would accept a web page too.
    fn is_of_its_api(&self, response: &str) -> bool {
        let first_line = response.lines().next().unwrap_or_default();
        let shows = |body: &Value| self.api.shows(Sign::Response(body));
        [response, first_line]
            .into_iter()
            .any(|text| match provider::unpack(text.into()) {
                Value::Array(events) => events.iter().any(shows),
                body => shows(&body),
            })
    }
}

fn require_whole(turn: &Turn) -> Result<(&'static dyn Api, &'static Endpoint, &Json)> {
    let refusal =
        |why: String| Error::Unsendable(format!("turn {} cannot be sent: {why}", turn.id));
    let advice = "`promptscope record -- COMMAND` captures whole requests";
    let (Some(api), Some(request)) = (provider::named(turn.prompt.api), &turn.request) else {
        return Err(refusal(format!("its request was not recorded. {advice}")));
    };
    // A prompt that is stored with the provider can bring tools which the provider runs.
    if let Some(gaps) = display::gaps(turn.gaps | api.gaps(request)) {
        return Err(refusal(format!(
            "part of its prompt was not recorded ({gaps}). {advice}"
        )));
    }
    let endpoint = api.endpoint().ok_or_else(|| {
        refusal(format!(
            "its API is {}, and only OpenAI's, Anthropic's, Gemini's generateContent and Ollama's can be sent",
            api.name()
        ))
    })?;
    Ok((api, endpoint, request))
}

/// Writes out the history that the request only refers to, which the trace has from earlier turns.
fn with_held_history(turn: &Turn, request: &Json, api: &dyn Api, endpoint: &Endpoint) -> Json {
    if !endpoint
        .history_fields
        .iter()
        .any(|field| request.has(field))
    {
        return request.clone();
    }
    let is_field = |raw: &Text| {
        request
            .fields()
            .iter()
            .any(|(key, value)| api.field(key) == Field::System && value.raw() == Some(raw))
    };
    let opening = turn
        .prompt
        .system
        .iter()
        .filter(|message| !is_field(&message.raw));
    let history = opening.chain(&turn.prompt.messages);
    let history = Json::List(history.map(|message| message.raw.clone()).collect());
    let mut whole = request.clone();
    for (key, value) in whole.fields_mut() {
        if api.field(key) == Field::Messages {
            *value = history.clone();
        }
    }
    whole
}
