//! Something that answers in the model's place.

use std::time::Duration;

use bytes::Bytes;

use crate::model::Rerun;

/// It is asked on the proxy's one thread, so it must be quick.
pub trait StandIn: Send + Sync {
    fn answer(&self, request: &Asked) -> Decision;

    /// Whether nothing may reach a model's host, so that what cannot be read is not let through.
    fn is_offline(&self) -> bool;
}

/// A request to a model's host.
pub struct Asked<'a> {
    pub path: &'a str,
    pub query: &'a str,
    /// Without its content encoding. Empty if it is no JSON.
    pub body: &'a [u8],
}

pub struct Decision {
    pub answer: Answer,
    /// For the call's line in the trace.
    pub mark: Option<Rerun>,
}

pub enum Answer {
    /// The request goes on to its host.
    Onward,
    Reply(Reply),
    /// The connection is closed without a word, unless the program closes it first.
    HangUp {
        cause: String,
        after: Duration,
    },
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, &'static str)>,
    pub body: Bytes,
    /// The connection fails after the body.
    pub breaks_off: bool,
}
