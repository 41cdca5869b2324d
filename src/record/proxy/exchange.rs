//! One request and its response, however the request arrived. It has the whole URL that it is meant for.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::UPGRADE;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;

use super::bodies::{Capture, Copied, ReadAhead};
use super::{Answer, Peer, refusal};
use crate::http::{Body, root_cause};
use crate::record::trace::Ending;

/// Answers a request, and keeps a copy if it may be a model call.
pub async fn record(request: Request<Incoming>, peer: &Arc<Peer>) -> Answer {
    let shared = &peer.shared;
    shared.unrecorded().requests += 1;
    // The body is read first, so that the trace has it even if no host ever does.
    let (head, body) = request.into_parts();
    let body = match ReadAhead::of(body, &head.headers).await {
        Ok(body) => body,
        Err(error) => return Ok(refusal(StatusCode::BAD_REQUEST, &root_cause(&error))),
    };
    let chunks = body.whole().filter(|_| head.method == Method::POST);
    let mut capture =
        chunks.map(|chunks| Capture::new(&head, chunks, shared.settings.calls.clone()));
    shared.unrecorded().oversized += usize::from(body.is_oversized());

    let answered = answer(Request::from_parts(head, body.boxed_unsync()), peer).await;
    match answered {
        Ok(response) => {
            let is_socket = response.status() == StatusCode::SWITCHING_PROTOCOLS;
            shared.unrecorded().web_sockets += usize::from(is_socket);
            if let Some(capture) = &mut capture {
                capture.begin_response(&response);
            }
            Ok(response.map(|body| Copied::new(body, capture).boxed_unsync()))
        }
        Err(failure) => {
            if let Some(capture) = &mut capture {
                // The trace names no host.
                let error = format!("no answer from the upstream: {}", failure.cause);
                capture.end(Ending::Failed(error));
            }
            let silent = &mut shared.unrecorded().silent_hosts;
            silent.insert(failure.host.clone(), failure.cause.clone());
            Err(failure)
        }
    }
}

/// Answers a request to a host that is not intercepted.
pub async fn pass(request: Request<Incoming>, peer: &Arc<Peer>) -> Answer {
    let response = answer(request.map(boxed), peer).await?;
    Ok(response.map(|body| Copied::new(body, None).boxed_unsync()))
}

/// The one place that decides who answers. What comes before and after it takes any response.
async fn answer(mut request: Request<Body>, peer: &Arc<Peer>) -> Answer {
    let may_upgrade = request.headers().contains_key(UPGRADE);
    let program = may_upgrade.then(|| hyper::upgrade::on(&mut request));
    let mut response = peer.onward.send(request).await?;
    if let Some(program) = program
        && response.status() == StatusCode::SWITCHING_PROTOCOLS
    {
        let host = hyper::upgrade::on(&mut response);
        tokio::spawn(join(program, host, peer.clone()));
    }
    Ok(response.map(boxed))
}

fn boxed(body: Incoming) -> Body {
    body.map_err(Into::into).boxed_unsync()
}

/// Copies a WebSocket's bytes both ways. The peer is held for as long as its connection is open.
async fn join(program: OnUpgrade, host: OnUpgrade, _peer: Arc<Peer>) {
    if let (Ok(program), Ok(host)) = (program.await, host.await) {
        let (mut program, mut host) = (TokioIo::new(program), TokioIo::new(host));
        // Either side learns of a failure by the close of its connection.
        let _ = tokio::io::copy_bidirectional(&mut program, &mut host).await;
    }
}
