//! The server on loopback. It runs on one thread, and never parses a body or touches the disk.
//!
//! A request arrives in one of three ways: at a base URL of ours (`route`), inside a tunnel to an
//! intercepted host (`tunnel`), or in plain at an HTTP proxy (`door`). Each gives it the whole URL that
//! it is meant for, and hands it to `exchange`, which keeps a copy and gets the answer from `onward`.
//! Nothing before that last step opens a connection to a model's host.

mod bodies;
mod descriptors;
mod door;
mod exchange;
mod headers;
mod hello;
mod onward;
mod route;
mod tunnel;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode, Uri};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::address::{Entrance, Intercepted};
use super::authority::Authority;
use super::trace::Calls;
use super::{StandIn, Warn};
use crate::http::{Body, Client, NoAnswer, bare_host, host_and_port, whole_body};
use crate::parallel::locked;
use crate::{Error, Result};
use descriptors::Descriptors;
use onward::Onward;
pub use route::{Choice, Detour, Route};

const MOST_HOSTS_REMEMBERED: usize = 100;

/// With an error, the program's connection is closed and nothing is said on it.
type Answer = Result<Response<Body>, NoAnswer>;

pub struct Settings {
    pub entrance: Entrance,
    pub routes: Vec<Route>,
    pub intercepted: Vec<Intercepted>,
    pub authority: Authority,
    pub calls: Calls,
    pub stand_in: Option<Arc<dyn StandIn>>,
    pub warn: Warn,
}

/// Traffic that may explain why a call is not in the trace.
#[derive(Debug, Default)]
pub struct Unrecorded {
    /// Every request that was read, whether it called a model or not.
    pub requests: usize,
    pub web_sockets: usize,
    /// Requests too large to keep.
    pub oversized: usize,
    /// Hosts that the program reached through us, and that were not intercepted.
    pub passed_hosts: BTreeSet<String>,
    /// Intercepted hosts to which a client spoke only HTTP/2, as gRPC does.
    pub foreign_hosts: BTreeSet<String>,
    /// Intercepted hosts for which a client would not take our certificate.
    pub distrusted_hosts: BTreeSet<String>,
    /// Hosts that gave no answer, each with the last cause.
    pub silent_hosts: BTreeMap<String, String>,
}

pub struct Proxy {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
    shared: Arc<Shared>,
}

/// What all connections share.
struct Shared {
    settings: Settings,
    client: Client,
    descriptors: Descriptors,
    verdicts: tunnel::Verdicts,
    uploads: route::Uploads,
    unrecorded: Mutex<Unrecorded>,
}

/// One connection from the program.
struct Peer {
    shared: Arc<Shared>,
    onward: Onward,
    _descriptor: descriptors::Inward,
}

impl Proxy {
    pub fn start(listener: std::net::TcpListener, settings: Settings) -> Result<Proxy> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::system("start the proxy"))?;
        let listener = {
            let _inside = runtime.enter();
            let listener = listener
                .set_nonblocking(true)
                .and_then(|()| TcpListener::from_std(listener));
            listener.map_err(Error::system("start the proxy"))?
        };
        let shared = Arc::new(Shared {
            settings,
            client: Client::from_environment(),
            descriptors: Descriptors::new(),
            verdicts: Default::default(),
            uploads: Default::default(),
            unrecorded: Mutex::default(),
        });
        runtime.spawn(door::accept(listener, shared.clone()));
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::spawn(move || {
            let _ = runtime.block_on(stopped);
            // This drops the open calls, which hands them to the trace. It does not wait for a
            // name lookup that hangs.
            runtime.shutdown_background();
        });
        Ok(Proxy {
            stop,
            thread,
            shared,
        })
    }

    /// Raises our limit on open files. A program that is started afterwards would inherit it.
    pub fn allow_more_connections(&self) {
        self.shared.descriptors.raise_limit();
    }

    pub fn stop(self) -> Unrecorded {
        drop(self.stop);
        if let Err(panic) = self.thread.join() {
            std::panic::resume_unwind(panic);
        }
        std::mem::take(&mut self.shared.unrecorded())
    }
}

impl Shared {
    fn unrecorded(&self) -> MutexGuard<'_, Unrecorded> {
        locked(&self.unrecorded)
    }

    fn is_intercepted(&self, uri: &Uri) -> bool {
        let mut intercepted = self.settings.intercepted.iter();
        intercepted.any(|host| host.covers(uri))
    }

    fn note_passed(&self, uri: &Uri) {
        let hosts = &mut self.unrecorded().passed_hosts;
        if hosts.len() < MOST_HOSTS_REMEMBERED && !self.is_own_address(uri) {
            hosts.insert(bare_host(uri));
        }
    }

    fn is_own_address(&self, uri: &Uri) -> bool {
        host_and_port(uri) == self.settings.entrance.host_and_port()
    }
}

/// An error of our own, in the shape from which the SDKs show a message.
fn refusal(status: StatusCode, message: &str) -> Response<Body> {
    let error = json!({"type": "proxy_error", "message": format!("promptscope record: {message}")});
    let body = json!({"type": "error", "error": error});
    let mut response = Response::new(whole_body(body.to_string()));
    *response.status_mut() = status;
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(CONTENT_TYPE, json);
    response
}
