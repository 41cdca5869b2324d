//! One request and its response, however the request arrived. It has the whole URL that it is meant for.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{HeaderName, HeaderValue, LOCATION, TRANSFER_ENCODING, UPGRADE};
use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;

use super::bodies::{Capture, Copied, ReadAhead};
use super::{Answer, Peer, Shared, headers, refusal};
use crate::compression::Expanded;
use crate::http::{Body, NoAnswer, host_and_port, root_cause, whole_body};
use crate::provider;
use crate::record::stand_in::{self, Asked, Decision, Reply};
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
    let is_lookup = head.method == Method::GET && provider::is_kept_beside(head.uri.path());
    let chunks = body
        .whole()
        .filter(|_| head.method == Method::POST || is_lookup);
    let decision = decide(&head, chunks.as_deref().unwrap_or_default(), shared);
    let mut capture = chunks
        .map(|chunks| Capture::new(&head, chunks, decision.mark, shared.settings.calls.clone()));
    shared.unrecorded().oversized += usize::from(body.is_oversized());

    let answered = match decision.answer {
        stand_in::Answer::Onward => {
            answer(Request::from_parts(head, body.boxed_unsync()), peer).await
        }
        stand_in::Answer::Reply(reply) => Ok(response_of(reply, &head.uri)),
        stand_in::Answer::HangUp { cause, after } => {
            tokio::time::sleep(after).await;
            let host = host_and_port(&head.uri);
            Err(NoAnswer { host, cause })
        }
    };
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

fn decide(head: &Parts, chunks: &[Bytes], shared: &Shared) -> Decision {
    let Some(stand_in) = &shared.settings.stand_in else {
        return Decision {
            answer: stand_in::Answer::Onward,
            mark: None,
        };
    };
    let body = Expanded::of_sent(chunks.concat(), &headers::encoding(&head.headers));
    stand_in.answer(&Asked {
        path: head.uri.path(),
        query: head.uri.query().unwrap_or_default(),
        body: &body.bytes,
    })
}

fn response_of(reply: Reply, asked: &Uri) -> Response<Body> {
    let mut response = Response::new(whole_body(reply.body));
    *response.status_mut() = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::BAD_GATEWAY);
    for (name, value) in reply.headers {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    if response.status().is_redirection() {
        response.headers_mut().extend(again(asked));
    }
    if !reply.breaks_off {
        return response;
    }
    // With a stated length, the body would count as whole.
    let chunked = HeaderValue::from_static("chunked");
    response.headers_mut().insert(TRANSFER_ENCODING, chunked);
    let failure = async { Some(Err("as it did in the recording".into())) };
    response.map(|body| body.with_trailers(failure).boxed_unsync())
}

/// A trace keeps no address, so a redirect leads back to the one that was asked. The request that
/// follows it is the next recorded call.
fn again(asked: &Uri) -> Option<(HeaderName, HeaderValue)> {
    let route = asked.path().rsplit('/').next()?;
    let query = asked.query().map(|query| format!("?{query}"));
    let relative = format!("./{route}{}", query.unwrap_or_default());
    Some((LOCATION, relative.try_into().ok()?))
}

/// Answers a request to a host that is not intercepted.
pub async fn pass(request: Request<Incoming>, peer: &Arc<Peer>) -> Answer {
    let response = answer(request.map(boxed), peer).await?;
    Ok(response.map(|body| Copied::new(body, None).boxed_unsync()))
}

/// Gets the host's own answer.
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
