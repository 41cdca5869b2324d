//! What a log says about a call besides its prompt and its reply.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Name, Text, Trust, words};

/// How a call travelled, and what the application filed it under. The model reads none of this.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Exchange {
    /// The path of the URL. The host and the query are left out, since they can hold a key.
    pub endpoint: Option<Name>,
    pub sent_to: SentTo,
    pub rerun: Option<Box<Rerun>>,
    /// The response's HTTP status.
    pub status: Option<u16>,
    pub duration: Option<Duration>,
    pub ids: RecordedIds,
    /// The log's other fields for this call, in its order. A value that is no string is JSON.
    pub metadata: Box<[(Name, Text)]>,
    /// The guesses made in a log of no known format, such as "`payload` as the request".
    pub taken: Vec<Name>,
    /// The request was made of a logged text, to which the application may have added anything.
    pub from_text: bool,
    /// The fields by which the request went on from earlier calls, if an extract took them out of it.
    pub links: Option<Box<Value>>,
    /// What had been matched to files when the trace was exported.
    pub matched: Box<[KeptMatch]>,
    /// The less trusted values that were known then, and that the exported turns do not show.
    pub pasted: Box<[KeptValue]>,
    /// On the last call of an agent's saved run, the JSON of all its messages, later ones too.
    pub saved_messages: Box<[Text]>,
}

/// How a rerun answered a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rerun {
    pub served: Served,
    /// The number of its pair in the recording.
    pub recorded: Option<usize>,
    /// The first field of the request in which it differs from its pair.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub differs_in: Option<Name>,
    /// Clocks or fresh ids were set aside.
    #[serde(default, rename = "ticks")]
    pub has_ticks: bool,
    /// Another recorded call fitted it as well.
    #[serde(default, rename = "guessed")]
    pub is_guess: bool,
}

words!(
    Served, "way to serve a call" {
        /// With the recorded reply to the same request.
        Recorded = "recorded",
        /// With the recorded reply to a request that was not the same.
        Stale = "stale",
        /// By the model.
        Live = "live",
        Refused = "refused",
    }
);

/// What it takes to send a call again, besides its path and its body. It holds no address or key.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SentTo {
    /// The kind of service, such as `openai`, `azure` or `other`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<Name>,
    /// The version and beta headers.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<Name, Name>,
}

/// A row's text or a tool's description, with the name and the source that matching gave it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeptMatch {
    pub text: Text,
    pub name: Name,
    pub source: Name,
}

/// A [`Pasted`](super::Pasted) value as an extract keeps it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KeptValue {
    pub text: Text,
    pub trust: Trust,
    pub source: Name,
}

impl Exchange {
    /// Azure's older paths name a deployment in place of a model.
    pub fn deployment(&self) -> Option<&str> {
        let (_, rest) = self.endpoint.as_ref()?.split_once("/deployments/")?;
        rest.split('/').next()
    }

    pub fn is_stale(&self) -> bool {
        let mark = self.rerun.as_ref();
        mark.is_some_and(|mark| mark.served == Served::Stale)
    }

    /// Many logs record none of this, and their turns all share one empty value.
    pub fn shared(self) -> Arc<Exchange> {
        static EMPTY: LazyLock<Arc<Exchange>> = LazyLock::new(Arc::default);
        if self == **EMPTY {
            EMPTY.clone()
        } else {
            Arc::new(self)
        }
    }
}

/// The ids that the log has for a call. The conversation's is [`Turn::thread`](super::Turn::thread).
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RecordedIds {
    /// The provider's id for the response.
    pub response: Option<Name>,
    /// The trace of spans that holds the call, and the call's own span.
    pub trace: Option<Name>,
    pub span: Option<Name>,
    /// The application's end user.
    pub user: Option<Name>,
}
