//! `CONNECT`, with which a program asks its HTTPS proxy for a tunnel to a host.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use hyper::body::Incoming;
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tokio_rustls::TlsAcceptor;

use super::hello::{self, Fingerprint, Hello};
use super::{Peer, Shared, door, exchange, locked, refusal};
use crate::http::{Body, Cause, Stream, bare_host, host_and_port, whole_body};

/// What each kind of client has made of our certificate for each host. One that rejects it is let
/// through unread from then on, while the program's other clients are still recorded.
#[derive(Default)]
pub struct Verdicts(Mutex<HashMap<(String, Fingerprint), Verdict>>);

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Accepted,
    Rejected,
}

/// Joins the program to the host, and reads nothing of what they say.
pub async fn pass(request: Request<Incoming>, peer: Arc<Peer>) -> Response<Body> {
    let descriptor = peer.shared.descriptors.any().await;
    let mut host = match open(request.uri(), &peer.shared).await {
        Ok(host) => host,
        Err(failure) => return refusal(StatusCode::BAD_GATEWAY, &failure.to_string()),
    };
    tokio::spawn(async move {
        let _held = (peer, descriptor);
        if let Ok(program) = hyper::upgrade::on(request).await {
            // Either side learns of a failure by the close of its connection.
            let _ = copy_bidirectional(&mut TokioIo::new(program), &mut host).await;
        }
    });
    Response::new(whole_body(""))
}

/// Answers in the host's name, if the client will have it.
pub fn intercept(request: Request<Incoming>, peer: Arc<Peer>) -> Response<Body> {
    // The program learns of a failure by the close of its connection.
    tokio::spawn(pose_as_host(request, peer));
    Response::new(whole_body(""))
}

async fn pose_as_host(request: Request<Incoming>, peer: Arc<Peer>) -> Result<(), Cause> {
    let shared = &peer.shared;
    let host = request.uri().clone();
    let line = TokioIo::new(hyper::upgrade::on(request).await?);
    let (hello, line) = hello::overhear(Box::new(line)).await?;
    let (scheme, line) = match hello {
        Hello::Plain => ("http", line),
        Hello::Foreign => {
            shared.unrecorded().foreign_hosts.insert(bare_host(&host));
            return join_unread(line, &host, shared).await;
        }
        Hello::Tls(fingerprint) => {
            let client = (bare_host(&host), fingerprint);
            if shared.verdicts.of(&client) == Some(Verdict::Rejected) {
                return join_unread(line, &host, shared).await;
            }
            ("https", shake_hands(line, client, shared).await?)
        }
    };
    let origin = format!("{scheme}://{}", host_and_port(&host));
    door::serve(line, |request| record(request, &origin, &peer)).await;
    Ok(())
}

async fn shake_hands(
    line: Stream,
    client: (String, Fingerprint),
    shared: &Shared,
) -> Result<Stream, Cause> {
    let host = client.0.clone();
    let tls = TlsAcceptor::from(shared.settings.authority.server(&host)?);
    let failure = match tls.accept(line).await {
        Ok(line) => {
            shared.verdicts.set(client, Verdict::Accepted);
            return Ok(Box::new(line));
        }
        Err(failure) => failure,
    };
    // Many clients reject a certificate by hanging up. One that has taken it before was only stopped.
    let has_said_why = failure.kind() == io::ErrorKind::InvalidData;
    if has_said_why || shared.verdicts.of(&client).is_none() {
        shared.verdicts.set(client, Verdict::Rejected);
        let is_news = shared.unrecorded().distrusted_hosts.insert(host.clone());
        if is_news {
            (shared.settings.warn)(format!(
                "a client did not accept our certificate for {host}, so its calls now pass unrecorded"
            ));
        }
    }
    Err(failure.into())
}

/// Every request goes to the host that the tunnel was opened to, whatever host it names.
async fn record(mut request: Request<Incoming>, origin: &str, peer: &Arc<Peer>) -> super::Answer {
    let rest = request.uri().path_and_query();
    let rest = rest.map_or("/", |rest| rest.as_str());
    let Ok(whole) = format!("{origin}/{}", rest.strip_prefix('/').unwrap_or(rest)).parse() else {
        return Ok(refusal(StatusCode::BAD_REQUEST, "the path is not valid"));
    };
    *request.uri_mut() = whole;
    exchange::record(request, peer).await
}

async fn join_unread(mut program: Stream, host: &Uri, shared: &Shared) -> Result<(), Cause> {
    let stand_in = shared.settings.stand_in.as_ref();
    if stand_in.is_some_and(|stand_in| stand_in.is_offline()) {
        return Err("nothing may reach a model".into());
    }
    let _descriptor = shared.descriptors.any().await;
    copy_bidirectional(&mut program, &mut open(host, shared).await?).await?;
    Ok(())
}

async fn open(host: &Uri, shared: &Shared) -> Result<Stream, Cause> {
    let url = format!("https://{}", host_and_port(host)).parse()?;
    Ok(shared.client.tunnel(&url).await?)
}

impl Verdicts {
    fn of(&self, client: &(String, Fingerprint)) -> Option<Verdict> {
        locked(&self.0).get(client).copied()
    }

    fn set(&self, client: (String, Fingerprint), verdict: Verdict) {
        locked(&self.0).insert(client, verdict);
    }
}
