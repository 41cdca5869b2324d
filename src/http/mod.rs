//! The HTTP client, which is the only way out to the network.
//!
//! It verifies certificates as the platform does, uses the proxy that the environment names, and
//! keeps connections open. It follows no redirect, so a key goes only to the host it was meant for.

mod connect;
pub mod keys;
mod proxies;
mod single;
mod tls;

use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::PROXY_AUTHORIZATION;
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::sync::OwnedSemaphorePermit;

use connect::Connector;
pub use connect::Stream;
pub use proxies::{Exception, NO_PROXY, Proxies, is_loopback};
pub use single::{Connection, Unanswered};
pub use tls::{added_roots, cryptography};

/// Servers close idle connections after a while, and a request that meets the close is lost.
const LONGEST_IDLE: Duration = Duration::from_secs(30);

pub type Cause = Box<dyn std::error::Error + Send + Sync>;
pub type Body = UnsyncBoxBody<Bytes, Cause>;

/// A body that is all in memory.
pub fn whole_body(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into())
        .map_err(|never| match never {})
        .boxed_unsync()
}

/// No response came. It names the host, but no path or query, which could hold a key.
#[derive(Debug, thiserror::Error)]
#[error("no answer from {host}: {cause}")]
pub struct NoAnswer {
    pub host: String,
    pub cause: String,
}

impl NoAnswer {
    fn new(uri: &Uri, error: &dyn std::error::Error) -> NoAnswer {
        NoAnswer {
            host: host_and_port(uri),
            cause: root_cause(error),
        }
    }
}

/// Its clones share their connections. It must be used inside a tokio runtime.
#[derive(Clone)]
pub struct Client {
    connector: Connector,
    pool: legacy::Client<Connector, Body>,
}

impl Client {
    /// Goes through the user's [`Proxies`].
    pub fn from_environment() -> Client {
        let connector = Connector::from_environment();
        let pool = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(LONGEST_IDLE)
            .build(connector.clone());
        Client { connector, pool }
    }

    /// Sends a request that has a whole URL. Only connecting has a time limit.
    pub async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, NoAnswer> {
        let uri = request.uri().clone();
        self.add_proxy_login(&mut request);
        let sent = self.pool.request(request).await;
        sent.map_err(|error| NoAnswer::new(&uri, &error))
    }

    /// A bare connection to the host of `uri`, for a caller that speaks TLS itself.
    pub async fn tunnel(&self, uri: &Uri) -> Result<Stream, NoAnswer> {
        let opened = self.connector.tunnel(uri).await;
        opened.map_err(|error| NoAnswer::new(uri, &*error))
    }

    /// A connection to the host of `uri` that is no part of the pool. It holds `permit` until it closes.
    pub async fn connect(
        &self,
        uri: &Uri,
        permit: OwnedSemaphorePermit,
    ) -> Result<Connection, NoAnswer> {
        let link = self.connector.clone().connect(uri.clone()).await;
        let link = link.map_err(|error| NoAnswer::new(uri, &*error))?;
        let started = Connection::over(link.holding(permit), uri.clone()).await;
        started.map_err(|error| NoAnswer::new(uri, &error))
    }

    /// Sends a request that has a whole URL, on a connection to that URL's host.
    pub async fn send_on(
        &self,
        connection: &mut Connection,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Unanswered> {
        self.add_proxy_login(&mut request);
        connection.send(request).await
    }

    fn add_proxy_login(&self, request: &mut Request<Body>) {
        if let Some(login) = self.connector.login_for_plain_request(request.uri()) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
    }
}

/// A URL's host in lower case, and with no brackets round an IPv6 address.
pub fn bare_host(uri: &Uri) -> String {
    let host = uri.host().unwrap_or_default();
    host.trim_matches(['[', ']']).to_ascii_lowercase()
}

/// The port that a URL names, or else its scheme's.
pub fn port(uri: &Uri) -> u16 {
    match uri.port_u16() {
        Some(port) => port,
        None if uri.scheme_str() == Some("http") => 80,
        None => 443,
    }
}

/// The part of a URL that is safe to show.
pub fn host_and_port(uri: &Uri) -> String {
    let host = uri.host().unwrap_or_default();
    match uri.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}

/// The innermost error. Those round it say little more than "client error".
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
