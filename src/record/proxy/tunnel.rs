//! `CONNECT`, with which a program asks its HTTPS proxy for a tunnel to a host.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_rustls::TlsAcceptor;

use super::{Shared, refusal, relay, serve};
use crate::http::{Body, Stream, host_and_port, whole_body};

/// The first byte of every TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;

/// Joins the program to the host, and reads nothing of what they say.
pub async fn pass(request: Request<Incoming>, shared: &Shared) -> Response<Body> {
    let Ok(host) = origin("https", request.uri()).parse() else {
        return refusal(StatusCode::BAD_REQUEST, "the host is not valid");
    };
    // Some programs ask their proxy even for our own base URLs.
    if shared.is_own_address(&host) {
        return join(
            request,
            tokio::net::TcpStream::connect(host_and_port(&host)).await,
        );
    }
    join(request, shared.client.tunnel(&host).await)
}

fn join<S, E>(request: Request<Incoming>, upstream: Result<S, E>) -> Response<Body>
where
    S: tokio::io::AsyncRead + tokio::io::AsyncWrite + Send + Unpin + 'static,
    E: ToString,
{
    let mut upstream = match upstream {
        Ok(upstream) => upstream,
        Err(failure) => return refusal(StatusCode::BAD_GATEWAY, &failure.to_string()),
    };
    tokio::spawn(async move {
        if let Ok(program) = hyper::upgrade::on(request).await {
            // Either side learns of a failure by the close of its connection.
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(program), &mut upstream).await;
        }
    });
    Response::new(whole_body(""))
}

/// Answers in the host's name, and relays each request to it.
pub fn intercept(
    request: Request<Incoming>,
    tls: Arc<ServerConfig>,
    shared: Arc<Shared>,
) -> Response<Body> {
    let host = request.uri().clone();
    tokio::spawn(pose_as(host, hyper::upgrade::on(request), tls, shared));
    Response::new(whole_body(""))
}

async fn pose_as(host: Uri, line: OnUpgrade, tls: Arc<ServerConfig>, shared: Arc<Shared>) {
    let Ok(line) = line.await else { return };
    let mut line = BufReader::new(TokioIo::new(line));
    let Ok(&[first, ..]) = line.fill_buf().await else {
        return;
    };
    // Node asks for a tunnel for plain HTTP too.
    if first != TLS_HANDSHAKE {
        return relay_all(Box::new(line), origin("http", &host), shared).await;
    }
    match TlsAcceptor::from(tls).accept(line).await {
        Ok(line) => relay_all(Box::new(line), origin("https", &host), shared).await,
        Err(_) => {
            let host = host.host().unwrap_or_default().to_owned();
            shared.unrecorded().distrusted_hosts.insert(host);
        }
    }
}

/// Every request goes to the host that the tunnel was opened to, whatever host it names.
async fn relay_all(line: Stream, origin: String, shared: Arc<Shared>) {
    let answer = move |mut request: Request<Incoming>| {
        let rest = request
            .uri()
            .path_and_query()
            .map_or("/", |rest| rest.as_str());
        let upstream = format!("{origin}/{}", rest.strip_prefix('/').unwrap_or(rest)).parse();
        let shared = shared.clone();
        async move {
            let Ok(upstream) = upstream else {
                return refusal(StatusCode::BAD_REQUEST, "the path is not valid");
            };
            *request.uri_mut() = upstream;
            relay::record(request, &shared).await
        }
    };
    serve(line, answer).await;
}

fn origin(scheme: &str, host: &Uri) -> String {
    format!("{scheme}://{}", host_and_port(host))
}
