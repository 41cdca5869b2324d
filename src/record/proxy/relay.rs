//! Sends one request on, and its response back.

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue, UPGRADE};
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Version};
use hyper_util::rt::TokioIo;

use super::bodies::{Capture, ReadAhead, Relayed};
use super::{Shared, headers, refusal};
use crate::http::{Body, NoAnswer, root_cause, whole_body};
use crate::record::trace::Ending;

/// Relays a request that has the upstream's URL, and keeps a copy if it may be a model call.
pub async fn record(request: Request<Incoming>, shared: &Shared) -> Response<Body> {
    shared.unrecorded().requests += 1;
    if request.headers().contains_key(UPGRADE) && request.method() == Method::GET {
        shared.unrecorded().web_sockets += 1;
    }
    if request.method() != Method::POST || !headers::may_be_json(request.headers()) {
        return pass(request, shared).await;
    }
    // The body is read first, so that the trace has it even if the upstream never does.
    let (mut head, body) = request.into_parts();
    let body = match ReadAhead::of(body).await {
        Ok(body) => body,
        Err(error) => return refusal(StatusCode::BAD_REQUEST, &root_cause(&error)),
    };
    let mut capture = None;
    match body.whole() {
        Some(chunks) => capture = Some(Capture::new(&head, chunks, shared.settings.calls.clone())),
        None => shared.unrecorded().oversized += 1,
    }
    headers::accept_only_known_encodings(&mut head.headers);
    exchange(
        Request::from_parts(head, body.boxed_unsync()),
        capture,
        shared,
    )
    .await
}

/// Relays a request unread.
pub async fn pass(request: Request<Incoming>, shared: &Shared) -> Response<Body> {
    let request = request.map(|body| body.map_err(Into::into).boxed_unsync());
    if request.method() == Method::GET && request.headers().contains_key(UPGRADE) {
        return upgrade(request, shared).await;
    }
    exchange(request, None, shared).await
}

async fn exchange(
    mut request: Request<Body>,
    mut capture: Option<Capture>,
    shared: &Shared,
) -> Response<Body> {
    headers::remove_hop_by_hop(request.headers_mut());
    *request.version_mut() = Version::HTTP_11;
    match shared.client.send(request).await {
        Ok(response) => {
            if let Some(capture) = &mut capture {
                capture.begin_response(&response);
            }
            passed_back(response, capture)
        }
        Err(failure) => {
            if let Some(capture) = &mut capture {
                // The trace names no host.
                let error = format!("no answer from the upstream: {}", failure.cause);
                capture.end(Ending::Failed(error));
            }
            bad_gateway(&failure)
        }
    }
}

fn passed_back(mut response: Response<Incoming>, capture: Option<Capture>) -> Response<Body> {
    headers::remove_hop_by_hop(response.headers_mut());
    *response.version_mut() = Version::HTTP_11;
    response.map(|body| Relayed::new(body, capture).boxed_unsync())
}

fn bad_gateway(failure: &NoAnswer) -> Response<Body> {
    refusal(StatusCode::BAD_GATEWAY, &failure.to_string())
}

/// Opens a WebSocket, and then copies its bytes both ways.
async fn upgrade(mut request: Request<Body>, shared: &Shared) -> Response<Body> {
    let program = hyper::upgrade::on(&mut request);
    let headers = request.headers_mut();
    let protocol = headers.remove(UPGRADE);
    headers::remove_hop_by_hop(headers);
    headers.extend(protocol.map(|protocol| (UPGRADE, protocol)));
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    match shared.client.send(request).await {
        Ok(mut response) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
            tokio::spawn(join(program, hyper::upgrade::on(&mut response)));
            response.map(|_| whole_body(""))
        }
        Ok(response) => passed_back(response, None),
        Err(failure) => bad_gateway(&failure),
    }
}

async fn join(program: OnUpgrade, upstream: OnUpgrade) {
    if let (Ok(program), Ok(upstream)) = (program.await, upstream.await) {
        // Either side learns of a failure by the close of its connection.
        let _ =
            tokio::io::copy_bidirectional(&mut TokioIo::new(program), &mut TokioIo::new(upstream))
                .await;
    }
}
