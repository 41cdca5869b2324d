//! Makes a request body from a recorded turn and a list of [`Edit`]s.
//!
//! Edits name their place by position, so equal text elsewhere is never touched, and every byte that
//! no edit concerns stays as it was recorded. The body stays valid for its API:
//!
//! - A block or message that is left empty goes.
//! - A tool call and its result go together. To keep the call, replace the result's text.
//! - Reasoning goes with the reply that it led to, and a forced tool choice with its tool.
//! - Where roles must alternate, messages of one role that an edit made neighbours are joined.
//! - What cannot be made valid is refused with [`Error::Unsendable`].
//!
//! `plan` works out what changes in each message, `patch` changes a message's bytes, `schema`
//! those of the output schema, and `body` puts them back.

mod body;
mod patch;
mod plan;
mod schema;
mod spans;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Json, Message, MessageAt, Name, PartAt, Role, Text, Turn};
use crate::{Error, Result};
use body::Body;
use plan::{MessagePlan, Plan};
pub use spans::{Span, spans};

/// One change to a request. Places and ranges are those of the recorded turn, whatever the other
/// edits do. [`spans()`] gives the place of a section, and [`Prompt::parts`] that of every part.
///
/// [`Prompt::parts`]: crate::model::Prompt::parts
#[derive(Debug, Clone)]
pub enum Edit {
    /// Replaces bytes of a part's text. An empty range inserts. Ranges must not overlap.
    ReplaceText {
        part: PartAt,
        range: Range<usize>,
        text: Text,
    },
    /// Sets one of the [descriptions](crate::model::Tool::descriptions) of the tool, or the output
    /// schema, that a part defines. A `pointer` leads from its schema to a parameter, as in
    /// `/properties/city`.
    Describe {
        tool: PartAt,
        pointer: Option<String>,
        text: Text,
    },
    /// Removes a block, a call, a result, a tool or the output schema.
    RemovePart(PartAt),
    /// `before` is an index into the history. Its length adds the message at the end.
    InsertMessage { before: usize, message: NewMessage },
    /// Adds a paragraph to the end of the system prompt, or makes one.
    AddInstructions(Text),
    /// Gemini and Bedrock name the model in the URL, so their bodies change only if they name it too.
    SetModel(Name),
}

#[derive(Debug, Clone)]
pub enum NewMessage {
    Text {
        role: Role,
        text: Text,
    },
    /// A message of another turn in the same API. Insert a call together with its result.
    Recorded(Arc<Message>),
}

pub struct Written {
    pub body: Json,
    /// The new JSON of each changed message, or `None` if it was removed. Definitions are not listed.
    pub messages: BTreeMap<MessageAt, Option<Text>>,
}

/// The body of `turn` with `edits` made. For many turns, keep one [`Writer`].
pub fn write(turn: &Turn, edits: &[Edit]) -> Result<Json> {
    Ok(Writer::default().write(turn, edits)?.body)
}

/// Remembers the messages that it has changed, so that the bodies of many turns share them.
#[derive(Default)]
pub struct Writer {
    known: FxHashMap<(Text, usize, MessagePlan), Option<Text>>,
}

impl Writer {
    pub fn write(&mut self, turn: &Turn, edits: &[Edit]) -> Result<Written> {
        let api = super::named(turn.prompt.api);
        let (Some(api), Some(request)) = (api, &turn.request) else {
            return Err(refusal("its request was not recorded"));
        };
        let plan = Plan::new(&turn.prompt, edits)?;
        let mut body = Body::new(api, request, &turn.prompt);
        let mut messages = BTreeMap::new();
        for (at, message_plan) in &plan.messages {
            for (piece, message, own_plan) in body.pieces_of(*at, message_plan)? {
                let key = (message.raw.clone(), message.parts.len(), own_plan);
                let json = match self.known.get(&key) {
                    Some(known) => known.clone(),
                    None => {
                        let json = patch::message(api, &message, &key.2)?;
                        self.known.insert(key, json.clone());
                        json
                    }
                };
                if !matches!(at, MessageAt::Tools | MessageAt::Schema) {
                    messages.insert(*at, json.clone());
                }
                body.replace(piece, json);
            }
        }
        let body = body.finish(&plan, edits)?;
        Ok(Written { body, messages })
    }
}

fn refusal(why: &str) -> Error {
    Error::Unsendable(format!("cannot write the changed request: {why}"))
}
