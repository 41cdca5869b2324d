//! Gets replies: the stored ones first, then new ones, a few at a time and within the limit.
//!
//! Each reply is stored as it comes, and is given out once in a run. So samples are independent, and
//! a run that is repeated takes the same steps without a call.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use super::Setup;
use super::call::{Failure, FailureKind, call};
use super::request::Request;
use crate::cancel::Cancel;
use crate::http::Client;
use crate::model::Turn;
use crate::provider::Fault;
use crate::results::Journal;
use crate::text::counted;
use crate::{Error, Result};

/// How often to check for cancellation.
const TICK: Duration = Duration::from_millis(25);
const MOST_TRIES: u32 = 8;
/// A server that has never answered is more likely mistyped than busy.
const MOST_TRIES_TO_REACH: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(5);

/// Whoever waits for an experiment.
pub struct Watcher<'a> {
    pub cancel: &'a Cancel,
    pub on_progress: &'a mut dyn FnMut(&Progress),
}

#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// What the replies are for, such as "confirming".
    pub step: String,
    pub replies: usize,
    /// Failed calls count too.
    pub calls: usize,
    /// Why it waits to try again.
    pub waiting: Option<String>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: {} in, {}",
            self.step,
            self.replies,
            counted(self.calls, "call")
        )?;
        match &self.waiting {
            Some(why) => write!(f, "; waiting after {why}"),
            None => Ok(()),
        }
    }
}

pub struct Sender<'a> {
    setup: &'a Setup,
    cancel: &'a Cancel,
    on_progress: &'a mut dyn FnMut(&Progress),
    pub progress: Progress,
    runtime: Arc<Runtime>,
    client: Client,
    /// The stored responses that this run has not used yet, by the request's hash.
    unused: FxHashMap<u128, VecDeque<String>>,
    /// The requests whose stored responses a fresh run has replaced.
    replaced: FxHashSet<u128>,
    /// The requests that this run has replies to.
    asked: FxHashSet<u128>,
    has_new_reply: bool,
    paused_until: Instant,
}

/// One reply that is still wanted.
#[derive(Clone, Copy)]
struct Wanted {
    request: usize,
    failures: u32,
}

/// The stored responses to the request with this hash.
pub fn journal(hash: u128, setup: &Setup) -> Journal {
    Journal::named(&setup.folders.data.join("replies"), hash)
}

/// Requests take turns, so that a server that drifts does so for all alike. The order follows the
/// Thue–Morse sequence, since a fixed one would give each of two servers behind a load balancer a
/// request of its own.
pub fn order_in_round(round: usize, requests: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..requests).collect();
    if round.count_ones() % 2 == 1 {
        order.reverse();
    }
    order
}

impl<'a> Sender<'a> {
    pub fn new<'w: 'a>(setup: &'a Setup, watcher: Watcher<'w>) -> Result<Sender<'a>> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        Ok(Sender {
            setup,
            cancel: watcher.cancel,
            on_progress: watcher.on_progress,
            progress: Progress::default(),
            runtime: Arc::new(runtime.map_err(Error::system("start the HTTP client"))?),
            client: Client::from_environment(),
            unused: FxHashMap::default(),
            replaced: FxHashSet::default(),
            asked: FxHashSet::default(),
            has_new_reply: false,
            paused_until: Instant::now(),
        })
    }

    /// For each request, `count` turns with a reply that this run has not seen.
    pub fn replies(&mut self, requests: &[Arc<Request>], count: usize) -> Result<Vec<Vec<Turn>>> {
        let mut replies = vec![Vec::new(); requests.len()];
        let mut wanted = VecDeque::new();
        (self.asked).extend(requests.iter().map(|request| request.hash));
        for round in 0..count {
            for index in order_in_round(round, requests.len()) {
                self.cancel.check()?;
                match self.stored(&requests[index])? {
                    Some(reply) => replies[index].push(reply),
                    None => wanted.push_back(Wanted {
                        request: index,
                        failures: 0,
                    }),
                }
            }
        }
        let runtime = self.runtime.clone();
        runtime.block_on(self.send(requests, wanted, &mut replies))?;
        Ok(replies)
    }

    /// Makes one call, whatever is stored.
    pub fn new_reply(&mut self, request: &Arc<Request>) -> Result<()> {
        let wanted = VecDeque::from([Wanted {
            request: 0,
            failures: 0,
        }]);
        let runtime = self.runtime.clone();
        runtime.block_on(self.send(std::slice::from_ref(request), wanted, &mut [Vec::new()]))
    }

    /// Deletes the stored replies to every request of this run.
    pub fn forget_replies(&self) -> Result<()> {
        let mut hashes = self.asked.iter();
        hashes.try_for_each(|hash| journal(*hash, self.setup).clear())
    }

    fn stored(&mut self, request: &Request) -> Result<Option<Turn>> {
        if self.setup.is_fresh {
            return Ok(None);
        }
        if !self.unused.contains_key(&request.hash) {
            let stored = journal(request.hash, self.setup).read()?;
            self.unused.insert(request.hash, stored.into());
        }
        let unused = self.unused.entry(request.hash).or_default();
        while let Some(response) = unused.pop_front() {
            if let Ok(reply) = request.answered(&response, &self.setup.models) {
                self.progress.replies += 1;
                return Ok(Some(reply));
            }
        }
        Ok(None)
    }

    async fn send(
        &mut self,
        requests: &[Arc<Request>],
        mut wanted: VecDeque<Wanted>,
        replies: &mut [Vec<Turn>],
    ) -> Result<()> {
        let mut running = JoinSet::new();
        // Calls that are under way when another fails are paid for, so their replies are still stored.
        let mut fault = None;
        while !(wanted.is_empty() && running.is_empty()) {
            self.cancel.check()?;
            while self.may_start(running.len())
                && let Some(next) = wanted.pop_front()
            {
                if self.progress.calls == self.setup.max_calls {
                    fault = Some(Error::OutOfCalls {
                        limit: self.setup.max_calls,
                    });
                    wanted.clear();
                    break;
                }
                self.progress.calls += 1;
                self.progress.waiting = None;
                let response = call(self.client.clone(), requests[next.request].clone());
                running.spawn(async move { (next, response.await) });
            }
            (self.on_progress)(&self.progress);
            if running.is_empty() {
                tokio::time::sleep(TICK).await;
            }
            let Ok(Some(ended)) = tokio::time::timeout(TICK, running.join_next()).await else {
                continue;
            };
            let (mut one, response) = ended.map_err(Error::system("make a call"))?;
            let request = &requests[one.request];
            match self.receive(request, response)? {
                Ok(reply) => replies[one.request].push(reply),
                Err(_) if fault.is_some() => {}
                Err(failure) => {
                    one.failures += 1;
                    wanted.push_front(one);
                    if let Err(error) = self.pause_after(failure, one.failures, request) {
                        fault = Some(error);
                        wanted.clear();
                    }
                }
            }
        }
        fault.map_or(Ok(()), Err)
    }

    /// The first call goes alone, so that a wrong key costs one, and the others find the prompt cached.
    fn may_start(&self, running: usize) -> bool {
        let most = if self.has_new_reply {
            self.setup.concurrency
        } else {
            1
        };
        running < most && Instant::now() >= self.paused_until
    }

    /// Stores a whole reply. Only a store that cannot be written is an error.
    fn receive(
        &mut self,
        request: &Request,
        response: Result<String, Failure>,
    ) -> Result<Result<Turn, Failure>> {
        let response = match response {
            Ok(response) => response,
            Err(failure) => return Ok(Err(failure)),
        };
        let reply = request.answered(&response, &self.setup.models);
        if reply.is_ok() {
            let journal = journal(request.hash, self.setup);
            // Only now, so that a run that gets no reply loses none that were paid for.
            if self.setup.is_fresh && self.replaced.insert(request.hash) {
                journal.clear()?;
            }
            journal.append(&response)?;
            self.progress.replies += 1;
            self.has_new_reply = true;
        }
        Ok(reply.map_err(|why| match Fault::of(None, &response) {
            Fault::Spent => FailureKind::Lasting.because(why),
            _ => FailureKind::Passing(None).because(why),
        }))
    }

    /// Holds back every call for a while, or fails if another try is of no use.
    fn pause_after(&mut self, failure: Failure, failures: u32, request: &Request) -> Result<()> {
        let host = request.destination.host();
        let mut message = failure.message;
        let (most_tries, asked_for) = match failure.kind {
            FailureKind::BadRequest => {
                let turn = request.turn.id;
                return Err(Error::Unsendable(format!(
                    "{host} refuses turn {turn}: {message}"
                )));
            }
            FailureKind::Lasting => (1, None),
            FailureKind::Unreachable if !self.has_new_reply => (MOST_TRIES_TO_REACH, None),
            FailureKind::Unreachable => (MOST_TRIES, None),
            FailureKind::Passing(asked_for) => (MOST_TRIES, asked_for),
        };
        let pause = asked_for.unwrap_or(LONGEST_PAUSE.min(FIRST_PAUSE * (1 << (failures - 1))));
        if pause > LONGEST_RETRY_AFTER {
            message += &format!("; it asks to wait {} minutes", pause.as_secs() / 60);
        }
        if failures >= most_tries || pause > LONGEST_RETRY_AFTER {
            return Err(Error::NoReply { host, message });
        }
        self.paused_until = self.paused_until.max(Instant::now() + pause);
        self.progress.waiting = Some(message);
        Ok(())
    }
}
