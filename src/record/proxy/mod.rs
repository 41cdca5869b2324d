//! The server on loopback. It runs on one thread, and never parses a body or touches the disk.

mod bodies;
mod headers;
mod relay;
mod route;
mod tunnel;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::Warn;
use super::address::{Entrance, Intercepted};
use super::trace::Calls;
use crate::http::{Body, Client, Stream, host_and_port, whole_body};
use crate::{Error, Result};
pub use route::{OwnApi, Route};

/// How long to wait when the process is out of file descriptors.
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
const MOST_HOSTS_REMEMBERED: usize = 100;

pub struct Settings {
    pub entrance: Entrance,
    pub routes: Vec<Route>,
    pub intercepted: Vec<Intercepted>,
    /// For posing as the intercepted hosts. Without it, requests to act as a proxy are refused.
    pub tls: Option<Arc<ServerConfig>>,
    pub calls: Calls,
    pub warn: Warn,
}

/// Traffic that may explain why a call is not in the trace.
#[derive(Debug, Default)]
pub struct Unrecorded {
    /// Every request that was relayed, whether it called a model or not.
    pub requests: usize,
    pub web_sockets: usize,
    /// Requests too large to keep.
    pub oversized: usize,
    /// Whether the program was given us as its proxy, so that the hosts below can be known.
    pub is_intercepting: bool,
    /// Hosts that the program reached through us, and that were not intercepted.
    pub passed_hosts: BTreeSet<String>,
    /// Intercepted hosts for which the program would not take our certificate.
    pub distrusted_hosts: BTreeSet<String>,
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
    unrecorded: Mutex<Unrecorded>,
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
        let unrecorded = Unrecorded {
            is_intercepting: settings.tls.is_some(),
            ..Unrecorded::default()
        };
        let shared = Arc::new(Shared {
            settings,
            client: Client::from_environment(),
            unrecorded: Mutex::new(unrecorded),
        });
        runtime.spawn(accept(listener, shared.clone()));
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
        self.unrecorded
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn is_intercepted(&self, uri: &hyper::Uri) -> bool {
        self.settings
            .intercepted
            .iter()
            .any(|host| host.covers(uri))
    }

    fn note_passed(&self, uri: &hyper::Uri) {
        let hosts = &mut self.unrecorded().passed_hosts;
        if hosts.len() < MOST_HOSTS_REMEMBERED && !self.is_own_address(uri) {
            hosts.insert(uri.host().unwrap_or_default().to_owned());
        }
    }

    fn is_own_address(&self, uri: &hyper::Uri) -> bool {
        host_and_port(uri) == self.settings.entrance.host_and_port()
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        // Without it, small chunks of a stream would wait for each other.
        let _ = stream.set_nodelay(true);
        let shared = shared.clone();
        tokio::spawn(serve(Box::new(stream), move |request| {
            dispatch(request, shared.clone())
        }));
    }
}

/// Answers the requests on one connection until it closes.
async fn serve<F>(stream: Stream, answer: impl Fn(Request<Incoming>) -> F)
where
    F: Future<Output = Response<Body>>,
{
    let service = service_fn(|request| {
        let response = answer(request);
        async { Ok::<_, std::convert::Infallible>(response.await) }
    });
    let connection = http1::Builder::new()
        .preserve_header_case(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(stream), service);
    // The error can be ignored: a call that it cuts short is marked so in the trace.
    let _ = connection.with_upgrades().await;
}

/// A request for one of our own paths comes from an SDK. Any other treats us as its proxy.
async fn dispatch(request: Request<Incoming>, shared: Arc<Shared>) -> Response<Body> {
    let uri = request.uri().clone();
    let is_connect = request.method() == Method::CONNECT;
    if !is_connect && (uri.host().is_none() || shared.is_own_address(&uri)) {
        return route::follow(request, &shared).await;
    }
    let Some(tls) = shared.settings.tls.clone() else {
        return refusal(
            StatusCode::FORBIDDEN,
            "this is a proxy only with --intercept",
        );
    };
    let login = request.headers().get(PROXY_AUTHORIZATION);
    if !login.is_some_and(|login| shared.settings.entrance.is_proxy_login(login)) {
        let advice = "use the login in the HTTPS_PROXY of this recording";
        let mut response = refusal(StatusCode::PROXY_AUTHENTICATION_REQUIRED, advice);
        let challenge = HeaderValue::from_static("Basic realm=\"promptscope\"");
        response.headers_mut().insert(PROXY_AUTHENTICATE, challenge);
        return response;
    }
    let is_intercepted = shared.is_intercepted(&uri);
    if is_intercepted && is_connect {
        return tunnel::intercept(request, tls, shared);
    }
    if is_intercepted {
        return relay::record(request, &shared).await;
    }
    shared.note_passed(&uri);
    if is_connect {
        tunnel::pass(request, &shared).await
    } else {
        relay::pass(request, &shared).await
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
