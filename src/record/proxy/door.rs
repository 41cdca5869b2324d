//! Takes the program's connections, and sorts the requests on them.

use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{HeaderValue, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::hello::TLS_HANDSHAKE;
use super::{Answer, Onward, Peer, Shared, exchange, refusal, route, tunnel};
use crate::http::{Body, Cause, Stream};
use crate::record::address::OWN_HOST;

const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

pub async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    for number in 0.. {
        let descriptor = shared.descriptors.inward().await;
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            continue;
        };
        let peer = Arc::new(Peer {
            shared: shared.clone(),
            onward: Onward::new(number, shared.clone()),
            _descriptor: descriptor,
        });
        tokio::spawn(async move {
            if let Ok(stream) = opened(stream, &peer.shared).await {
                serve(stream, |request| dispatch(request, peer.clone())).await;
            }
        });
    }
}

/// The port speaks TLS too, for a base URL in HTTPS and for SDKs that make a `wss://` address of any.
async fn opened(stream: TcpStream, shared: &Shared) -> Result<Stream, Cause> {
    // Without it, small chunks of a stream would wait for each other.
    stream.set_nodelay(true)?;
    let mut first = [0];
    stream.peek(&mut first).await?;
    if first != [TLS_HANDSHAKE] {
        return Ok(Box::new(stream));
    }
    let tls = TlsAcceptor::from(shared.settings.authority.server(OWN_HOST)?);
    let stream = tls.accept(stream).await.inspect_err(|_| {
        shared.unrecorded().distrusted_hosts.insert(OWN_HOST.into());
    });
    Ok(Box::new(stream?))
}

/// Answers the requests on one connection until it closes.
pub async fn serve<F>(stream: Stream, answer: impl Fn(Request<Incoming>) -> F)
where
    F: Future<Output = Answer>,
{
    let connection = http1::Builder::new()
        .preserve_header_case(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(stream), service_fn(answer));
    // The error can be ignored: a call that it cuts short is marked so in the trace.
    let _ = connection.with_upgrades().await;
}

/// A request for one of our own paths comes from an SDK. Any other treats us as its proxy.
async fn dispatch(request: Request<Incoming>, peer: Arc<Peer>) -> Answer {
    let shared = &peer.shared;
    let uri = request.uri();
    let is_connect = request.method() == Method::CONNECT;
    if !is_connect && (uri.host().is_none() || shared.is_own_address(uri)) {
        return route::follow(request, &peer).await;
    }
    let login = request.headers().get(PROXY_AUTHORIZATION);
    if !login.is_some_and(|login| shared.settings.entrance.is_proxy_login(login)) {
        return Ok(ask_for_login());
    }
    let is_intercepted = shared.is_intercepted(uri);
    if !is_intercepted {
        shared.note_passed(uri);
    }
    match (is_connect, is_intercepted) {
        (true, true) => Ok(tunnel::intercept(request, peer)),
        (true, false) => Ok(tunnel::pass(request, peer).await),
        (false, true) => exchange::record(request, &peer).await,
        (false, false) => exchange::pass(request, &peer).await,
    }
}

fn ask_for_login() -> Response<Body> {
    let advice = "use the login in the HTTPS_PROXY of this recording";
    let mut response = refusal(StatusCode::PROXY_AUTHENTICATION_REQUIRED, advice);
    let challenge = HeaderValue::from_static("Basic realm=\"promptscope\"");
    response.headers_mut().insert(PROXY_AUTHENTICATE, challenge);
    response
}
