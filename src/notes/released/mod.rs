//! Finds the turns of anchors that have no record: those of release 0.1.0 and of commit b33992a.
//!
//! Both hashed a call's texts as 0.1.0 read them. This works out those hashes from today's turns,
//! and is the only code that knows how it read. `tests/released` holds notes that both wrote.

mod blocks;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::anchor::{Anchor, ByHash, reply_of, timed_chain};
use crate::model::{Json, Message, Trace, Turn, parse_json};
use crate::provider::{self, Field, Seen};

pub struct Released<'a> {
    trace: &'a Trace,
    /// By the whole input, and by the input without what the provider held, since 0.1.0 put back less.
    as_read: ByHash<'a>,
    /// As 0.1.0 read an application's own log: without a time, or a system prompt, that stood beside
    /// the request under a name it did not know.
    as_bare_requests: ByHash<'a>,
}

impl<'a> Released<'a> {
    pub fn of(trace: &'a Trace) -> Released<'a> {
        let (mut as_read, mut as_bare_requests) = (ByHash::default(), ByHash::default());
        let mut known = FxHashMap::default();
        for turn in &trace.turns {
            let mut texts = |messages: &mut dyn Iterator<Item = &Arc<Message>>| {
                let mut texts = Vec::new();
                for message in messages {
                    let read = || blocks::texts_of(turn.prompt.api, message);
                    texts.extend_from_slice(known.entry(Arc::as_ptr(message)).or_insert_with(read));
                }
                texts
            };
            let (time, prompt) = (turn.time.as_ref(), &turn.prompt);
            let whole = texts(&mut prompt.system.iter().chain(&prompt.messages));
            as_read.add(timed_chain(time, whole.iter().copied()), turn);
            as_bare_requests.add(timed_chain(None, whole), turn);
            if let Some(mut own) = own_messages(turn) {
                as_read.add(timed_chain(time, texts(&mut own)), turn);
            }
            if turn.rebuilt && !turn.exchange.taken.is_empty() {
                let history = texts(&mut prompt.messages.iter());
                as_bare_requests.add(timed_chain(time, history.iter().copied()), turn);
                as_bare_requests.add(timed_chain(None, history), turn);
            }
            if let Some(saved) = as_one_request(turn) {
                as_bare_requests.add(timed_chain(None, saved), turn);
            }
        }
        Released {
            trace,
            as_read,
            as_bare_requests,
        }
    }

    pub fn find(&self, anchor: &Anchor) -> Option<&'a Turn> {
        let readings = [&self.as_read, &self.as_bare_requests];
        let mut found = readings.iter().map(|turns| turns.get(&anchor.input));
        let Some(alike) = found.find(|alike| !alike.is_empty()) else {
            return self.rebuilt_anew(anchor);
        };
        let had_other_reply =
            |turn: &&Turn| turn.id.number() == anchor.turn && reply_is_read_anew(turn);
        anchor
            .twin_among(alike)
            .or_else(|| anchor.grown_among(alike))
            .or_else(|| alike.iter().copied().find(had_other_reply))
    }

    /// 0.1.0 rebuilt some requests from spans and transcripts wrongly. Its anchors, which do not say
    /// `rebuilt`, find such a turn by its number and its reply.
    fn rebuilt_anew(&self, anchor: &Anchor) -> Option<&'a Turn> {
        let turn = self.trace.turns.get(anchor.turn.checked_sub(1)?)?;
        let has_that_reply =
            reply_of(turn) == anchor.reply && (turn.reply.is_some() || turn.gaps.cut);
        (turn.rebuilt && !anchor.rebuilt && has_that_reply).then_some(&**turn)
    }
}

/// The messages that the request itself holds, for a turn that may have had others put back.
fn own_messages(turn: &Turn) -> Option<impl Iterator<Item = &Arc<Message>>> {
    let fields = turn.request.as_ref().filter(|_| turn.rebuilt)?.fields();
    let api = provider::named(turn.prompt.api)?;
    let (_, history) = fields
        .iter()
        .find(|(key, _)| api.field(key) == Field::Messages)?;
    let sent = history.items().len() + usize::from(history.raw().is_some());
    let is_own = |message: &&Arc<Message>| {
        let mut values = fields.iter().map(|(_, value)| value);
        values.any(|value| {
            value.raw() == Some(&message.raw)
                || value.items().iter().any(|item| *item == message.raw)
        })
    };
    let system = turn.prompt.system.iter().filter(is_own);
    let held = turn.prompt.messages.len().saturating_sub(sent);
    Some(system.chain(turn.prompt.messages.iter().skip(held)))
}

/// 0.1.0 read a whole saved conversation as one request. The last turn has the most of it, and so
/// stands for that.
fn as_one_request(turn: &Turn) -> Option<Vec<u64>> {
    let saved = &turn.exchange.saved_messages;
    if saved.is_empty() {
        return None;
    }
    let messages = Json::List(saved.iter().cloned().collect());
    let api = provider::of_call(Seen {
        path: None,
        api: None,
        request: Some(&Json::object([("messages", Some(messages))])),
        response: None,
    })?;
    let mut texts = Vec::new();
    for raw in saved {
        let mut message = api.read(Field::Messages, &parse_json(raw).ok()?);
        message.raw = raw.clone();
        texts.extend(blocks::texts_of(api.name(), &message));
    }
    Some(texts)
}

/// Whether 0.1.0 may have shown another reply: it lost some, and ran choices together.
fn reply_is_read_anew(turn: &Turn) -> bool {
    let is_read_anew = turn.reply.as_ref().is_some_and(|reply| {
        let parts = turn.reply_leaves().filter_map(|leaf| leaf.part.clone());
        let parts: Vec<_> = parts.collect();
        let today = parts.iter().map(|part| part.text.fingerprint());
        blocks::texts_of_reply(turn.prompt.api, &reply.raw, &parts) != today.collect::<Vec<_>>()
    });
    is_read_anew || turn.error.is_some() || !turn.exchange.taken.is_empty()
}
