//! Decides who answers each call: the recording, the model, or nobody.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use jiff::Timestamp;

use super::tape::{Tape, refusal};
use crate::analysis::{Arrival, Pair, Pairing, Written};
use crate::import::BodyReader;
use crate::model::{Rerun, Served, Trace};
use crate::parallel::locked;
use crate::provider::service::{self, Service};
use crate::provider::{self, Framing};
use crate::record::{Answer, Asked, Decision, StandIn};
use crate::secrets::redact;
use crate::{Error, Result};

/// Which calls go to the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Offline,
    /// Those that differ, what follows them, and those with no pair.
    Live,
    /// All but those whose pair comes before the turn with this number.
    LiveFrom(usize),
}

/// A recording that stands in for the model.
pub struct Recorded {
    mode: Mode,
    most_live_calls: usize,
    tape: Tape,
    /// The services that the recording called.
    pub services: Vec<&'static Service>,
    state: Mutex<State>,
}

struct State {
    reader: BodyReader,
    pairing: Pairing,
    live_calls: usize,
    /// The routes of requests for embeddings and the like that the recording lacks.
    unanswered: BTreeSet<String>,
    /// The paths of requests that no recording keeps, such as uploads and telemetry.
    refused_paths: BTreeSet<String>,
}

impl Recorded {
    pub fn new(path: &Path, trace: &Trace, mode: Mode, most_live_calls: usize) -> Result<Recorded> {
        if trace
            .turns
            .iter()
            .all(|turn| turn.request.is_none() || turn.reply.is_none())
        {
            let advice = "it has no call with its request and its response; make a recording with `promptscope record -- COMMAND`";
            return Err(Error::invalid(path, None, advice));
        }
        let tape = Tape::read(path, trace)?;
        let mut services =
            Vec::from_iter(tape.other_services().filter_map(|it| service::named(it)));
        for turn in &trace.turns {
            let endpoint = provider::named(turn.prompt.api).and_then(|api| api.endpoint());
            let maker = endpoint.map(|endpoint| endpoint.maker());
            let named = turn
                .exchange
                .sent_to
                .service
                .as_deref()
                .and_then(service::named);
            // A gateway is called with the SDK, and the variables, of the API's maker.
            let used = named.filter(|it| *it != service::other()).or(maker);
            services.extend(used.filter(|it| !services.contains(it)));
        }
        let state = State {
            reader: BodyReader::default(),
            pairing: Pairing::with(trace),
            live_calls: 0,
            unanswered: BTreeSet::new(),
            refused_paths: BTreeSet::new(),
        };
        Ok(Recorded {
            mode,
            most_live_calls,
            tape,
            services,
            state: Mutex::new(state),
        })
    }

    /// Says that the application is about to run in this folder.
    pub fn begin_in(&self, folder: PathBuf) {
        self.state().pairing.written = Written::below(folder);
    }

    /// The routes of requests for embeddings and the like that were refused.
    pub fn unanswered(&self) -> Vec<String> {
        self.state().unanswered.iter().cloned().collect()
    }

    pub fn refused_paths(&self) -> Vec<String> {
        const MOST_NAMED: usize = 8;
        let state = self.state();
        state
            .refused_paths
            .iter()
            .take(MOST_NAMED)
            .cloned()
            .collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    fn answer_call(&self, request: &Asked) -> Decision {
        let mut state = self.state();
        let paired = state.pair(request);
        let pair = paired.as_ref().map(|(pair, _)| pair);
        let goes_live = match self.mode {
            Mode::Offline => false,
            Mode::Live => pair.is_none_or(|it| it.has_diverged || it.recorded.is_stale()),
            Mode::LiveFrom(first) => pair.is_none_or(|it| it.recorded.id.number() >= first),
        };
        let (served, answer) = match &paired {
            _ if goes_live && state.live_calls == self.most_live_calls => {
                let why = "the limit of calls to the model is reached; raise --max-calls";
                (Served::Refused, refusal(why))
            }
            _ if goes_live => {
                state.live_calls += 1;
                (Served::Live, Answer::Onward)
            }
            Some((pair, framing)) => {
                let served = match pair.has_diverged || pair.recorded.is_stale() {
                    true => Served::Stale,
                    false => Served::Recorded,
                };
                let fresh_ids = &pair.sameness.fresh_ids;
                (
                    served,
                    self.tape.answer(&pair.recorded, *framing, fresh_ids),
                )
            }
            None => {
                let why = "the recording has no call in this place; --live sends it to the model";
                (Served::Refused, refusal(why))
            }
        };
        let mismatch = pair.and_then(|pair| pair.sameness.mismatch.clone());
        let mark = Rerun {
            served,
            recorded: pair.map(|pair| pair.recorded.id.number()),
            differs_in: mismatch.map(|field| field.into()),
            has_ticks: pair.is_some_and(|pair| pair.sameness.has_ticks),
            is_guess: pair.is_some_and(|pair| pair.is_guess),
        };
        Decision {
            answer,
            mark: Some(mark),
        }
    }

    fn answer_other(&self, request: &Asked) -> Answer {
        let is_kept = provider::is_kept_beside(request.path);
        match is_kept.then(|| self.tape.other(request.path, request.body)) {
            Some(Some(answer)) => answer,
            _ if self.mode != Mode::Offline => Answer::Onward,
            _ => {
                match request.path.rsplit('/').next().filter(|_| is_kept) {
                    Some(route) => self.state().unanswered.insert(route.to_owned()),
                    None => self
                        .state()
                        .refused_paths
                        .insert(redact::url_path(request.path)),
                };
                refusal("the recording has no answer to this request; --live sends it on")
            }
        }
    }
}

impl State {
    fn pair(&mut self, request: &Asked) -> Option<(Pair, Framing)> {
        let (api, body, model) = self.reader.read(request.path, request.body)?;
        let pair = self.pairing.pair(&Arrival {
            api,
            body: &body,
            model: &model,
            time: Some(Timestamp::now()),
        })?;
        Some((
            pair,
            Framing::asked(api, request.path, request.query, &body),
        ))
    }
}

impl StandIn for Recorded {
    fn answer(&self, request: &Asked) -> Decision {
        if provider::is_call(request.path, &String::from_utf8_lossy(request.body)) {
            return self.answer_call(request);
        }
        Decision {
            answer: self.answer_other(request),
            mark: None,
        }
    }

    fn is_offline(&self) -> bool {
        self.mode == Mode::Offline
    }
}
