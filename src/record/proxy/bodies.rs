//! Bodies that pass through unchanged while a copy is kept.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Response};
use jiff::Timestamp;

use super::headers;
use crate::http::{self, Cause, root_cause};
use crate::limits::{self, RECORDED_BODY_BYTES};
use crate::model::Rerun;
use crate::provider;
use crate::record::trace::{Call, Calls, Ending};

type Polled = Poll<Option<Result<Frame<Bytes>, Cause>>>;

/// The copy of one call. However the call ends, dropping this hands it to the trace.
pub struct Capture {
    /// `None` once it has been handed on.
    call: Option<Call>,
    started: Instant,
    calls: Calls,
}

impl Capture {
    pub fn new(head: &Parts, request: Vec<Bytes>, rerun: Option<Rerun>, calls: Calls) -> Capture {
        let call = Call {
            started: Timestamp::now(),
            duration: Duration::ZERO,
            path: head.uri.path().to_owned(),
            sent_to: provider::sent_to(&head.uri.to_string(), headers::as_text(&head.headers)),
            rerun,
            request,
            request_encoding: headers::encoding(&head.headers),
            status: None,
            response: Vec::new(),
            response_encoding: String::new(),
            ending: Ending::HungUp,
            keys: headers::keys(&head.headers, &head.uri),
        };
        Capture {
            call: Some(call),
            started: Instant::now(),
            calls,
        }
    }

    pub fn begin_response(&mut self, response: &Response<http::Body>) {
        if let Some(call) = &mut self.call {
            call.status = Some(response.status().as_u16());
            call.response_encoding = headers::encoding(response.headers());
        }
    }

    pub fn end(&mut self, ending: Ending) {
        if let Some(mut call) = self.call.take() {
            call.ending = ending;
            call.duration = self.started.elapsed();
            self.calls.add(call);
        }
    }

    fn add_chunk(&mut self, chunk: &[u8]) {
        let Some(call) = &mut self.call else { return };
        if call.response.len() + chunk.len() <= RECORDED_BODY_BYTES {
            call.response.extend_from_slice(chunk);
        } else {
            let limit = limits::in_mib(RECORDED_BODY_BYTES);
            self.end(Ending::Failed(format!(
                "only {limit} of the reply are recorded"
            )));
        }
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.end(Ending::HungUp);
    }
}

/// A request's body, of which as much has been read as the trace would take.
pub struct ReadAhead {
    chunks: VecDeque<Bytes>,
    unread: Option<Incoming>,
}

impl ReadAhead {
    /// It stops at once if the body cannot be a JSON object, so an upload is never held in memory.
    pub async fn of(mut body: Incoming, headers: &HeaderMap) -> hyper::Result<ReadAhead> {
        let mut may_be_json = (!headers::encoding(headers).is_empty()).then_some(true);
        let mut chunks = VecDeque::new();
        let mut size = 0;
        while size <= RECORDED_BODY_BYTES && may_be_json != Some(false) {
            let Some(frame) = body.frame().await else {
                return Ok(ReadAhead {
                    chunks,
                    unread: None,
                });
            };
            if let Ok(chunk) = frame?.into_data() {
                let first = || chunk.trim_ascii_start().first().map(|first| *first == b'{');
                may_be_json = may_be_json.or_else(first);
                size += chunk.len();
                chunks.push_back(chunk);
            }
        }
        Ok(ReadAhead {
            chunks,
            unread: Some(body),
        })
    }

    /// All of the body, if it was read to its end.
    pub fn whole(&self) -> Option<Vec<Bytes>> {
        match self.unread {
            Some(_) => None,
            None => Some(self.chunks.iter().cloned().collect()),
        }
    }

    pub fn is_oversized(&self) -> bool {
        self.chunks.iter().map(Bytes::len).sum::<usize>() > RECORDED_BODY_BYTES
    }
}

impl Body for ReadAhead {
    type Data = Bytes;
    type Error = Cause;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Polled {
        if let Some(chunk) = self.chunks.pop_front() {
            return Poll::Ready(Some(Ok(Frame::data(chunk))));
        }
        match &mut self.unread {
            Some(body) => Pin::new(body).poll_frame(context).map_err(Into::into),
            None => Poll::Ready(None),
        }
    }

    /// Its length needs no hint: the program's own headers state it.
    fn is_end_stream(&self) -> bool {
        self.chunks.is_empty() && self.unread.is_none()
    }
}

/// A response's body. Each chunk goes on as it comes.
pub struct Copied {
    body: http::Body,
    capture: Option<Capture>,
    /// The upstream's failure, held back until the chunks before it have been sent.
    failure: Option<Cause>,
}

impl Copied {
    pub fn new(body: http::Body, capture: Option<Capture>) -> Copied {
        Copied {
            body,
            capture,
            failure: None,
        }
    }

    fn end(&mut self, ending: Ending) {
        if let Some(capture) = &mut self.capture {
            capture.end(ending);
        }
    }
}

impl Body for Copied {
    type Data = Bytes;
    type Error = Cause;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Polled {
        if let Some(failure) = self.failure.take() {
            return Poll::Ready(Some(Err(failure)));
        }
        match ready!(Pin::new(&mut self.body).poll_frame(context)) {
            Some(Ok(frame)) => {
                if let (Some(capture), Some(chunk)) = (&mut self.capture, frame.data_ref()) {
                    capture.add_chunk(chunk);
                }
                Poll::Ready(Some(Ok(frame)))
            }
            Some(Err(failure)) => {
                let cause = root_cause(&*failure);
                self.end(Ending::Failed(format!("the reply broke off: {cause}")));
                // hyper drops unflushed chunks when a body fails, but flushes when it is pending.
                // So return `Pending` once, and fail on the next poll.
                self.failure = Some(failure);
                context.waker().wake_by_ref();
                Poll::Pending
            }
            None => {
                self.end(Ending::Complete);
                Poll::Ready(None)
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Copied {
    /// hyper does not ask for the end of a body whose length it knows.
    fn drop(&mut self) {
        if self.body.is_end_stream() {
            self.end(Ending::Complete);
        }
    }
}
