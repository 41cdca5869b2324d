//! A turn as a request that is complete, and that makes the provider do nothing but reply.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Setup;
use super::destination::Destination;
use crate::model::{Exchange, Json, Trace, Turn};
use crate::provider::{self, Api, Edit, Endpoint, Outgoing, Sign, Submitted, service};
use crate::tokens::Models;
use crate::{Error, Result, display, import};

pub struct Request {
    pub turn: Arc<Turn>,
    pub destination: Destination,
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
    /// The name of its stored replies. It is equal for the same body to the same URL, in the same
    /// comparison.
    pub hash: u128,
    /// The turn's count of tokens may not be the body's.
    pub is_edited: bool,
    /// Its replies are only ever taken in turns with those of the other sides of a comparison.
    pub is_in_turns: bool,
    api: &'static dyn Api,
    model: String,
    taken_out: Vec<String>,
    notes: Vec<&'static str>,
}

impl Request {
    /// The turn as it was recorded, to be sent by itself.
    pub fn alone(turn: &Arc<Turn>, setup: &Setup) -> Result<Request> {
        Request::new(turn, &[], false, setup)
    }

    /// One side of a comparison. What a change would make invalid is taken out of both sides.
    pub fn compared(turn: &Arc<Turn>, edits: &[Edit], setup: &Setup) -> Result<Request> {
        Request::new(turn, edits, true, setup)
    }

    /// Gives the sides of a comparison stored replies of their own. A reply from another time would be
    /// no control, since the server may have changed.
    pub fn taken_in_turns(mut sides: Vec<Request>) -> Vec<Arc<Request>> {
        if sides.len() > 1 {
            let all: Vec<u128> = sides.iter().map(|side| side.hash).collect();
            for (index, side) in sides.iter_mut().enumerate() {
                side.hash = hash_of(&format!("{index} of {all:?}"));
                side.is_in_turns = true;
            }
        }
        sides.into_iter().map(Arc::new).collect()
    }

    fn new(turn: &Arc<Turn>, edits: &[Edit], is_compared: bool, setup: &Setup) -> Result<Request> {
        let (api, endpoint, recorded) = require_whole(turn)?;
        let went_to = service::of_turn(turn, endpoint.maker());
        let destination = Destination::of(endpoint.maker(), went_to, setup)?;
        let stand_in = destination
            .model
            .iter()
            .map(|model| Edit::SetModel(model.into()));
        let edits: Vec<Edit> = stand_in.chain(edits.iter().cloned()).collect();
        let mut body = recorded.clone();
        if provider::refers_to_history(api, recorded, &turn.prompt) {
            body = provider::with_held_history(api, recorded, &turn.prompt);
        }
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
        let (path, query) = destination.path_and_query();
        let mut outgoing = Outgoing {
            turn,
            body: body.parse().map_err(Error::Unsendable)?,
            model: model.map(ToString::to_string).unwrap_or_default(),
            is_compared: is_compared || !edits.is_empty(),
            to: destination.service,
            path: path.to_owned(),
            query: Vec::from_iter(query.map(str::to_owned)),
            headers: Vec::new(),
            taken_out: Vec::new(),
            notes: Vec::new(),
        };
        endpoint.make_ready(&mut outgoing);

        let url = destination.url(&outgoing.path, &outgoing.query);
        let body = Value::Object(outgoing.body).to_string();
        let request = Request {
            turn: turn.clone(),
            hash: hash_of(&format!("{url}\n{body}")),
            destination,
            url,
            headers: outgoing.headers,
            body: body.into(),
            is_edited: !edits.is_empty(),
            is_in_turns: false,
            api,
            model: outgoing.model,
            taken_out: outgoing.taken_out,
            notes: outgoing.notes,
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
        let (api, model) = (self.api.name(), json!(self.model));
        let line = format!(
            r#"{{"promptscope":1,"api":"{api}","model":{model},"request":{{"body":{body}}},"response":{response}}}"#
        );
        import::load_lines("reply", &line, models)
    }

    /// How it differs from what the application sent, apart from the edits.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<_> = self.notes.iter().map(|&note| note.to_owned()).collect();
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
                // The recorded reply may have been a stale one.
                exchange: Arc::new(Exchange {
                    rerun: None,
                    ..Exchange::clone(&self.turn.exchange)
                }),
                error: None,
                ..Turn::clone(&self.turn)
            }),
            _ => Err(format!(
                "the response is no reply of the API {}",
                self.api.name()
            )),
        }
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

fn hash_of(text: &str) -> u128 {
    let digest = Sha256::digest(text);
    let bytes = digest.iter();
    bytes.fold(0, |hash, byte| hash << 8 | u128::from(*byte))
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
        let sendable = provider::every().filter(|api| api.endpoint().is_some());
        let names: Vec<_> = sendable.map(|api| api.name()).collect();
        refusal(format!(
            "its API is {}, and only these can be sent: {}",
            api.name(),
            names.join(", ")
        ))
    })?;
    Ok((api, endpoint, request))
}
