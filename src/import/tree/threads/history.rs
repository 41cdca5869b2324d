//! Finds the predecessor of a call that has no ids, by the history that the two share.
//!
//! That is the call that sent the start of this history and got the reply that follows it. A history
//! that was cut, doubled or reordered goes to the call that shares most of its messages. Where several
//! conversations have said exactly the same, an equal system prompt decides, and otherwise none is
//! chosen.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Arrival;
use super::clues::{Clue, Clues, Leavers, Remembered};
use crate::model::{Message, Name, Role, Turn, TurnId, hash_of};

/// A reply shorter than this, such as "OK", may turn up in any conversation.
const DISTINCTIVE_REPLY: usize = 40;
/// A call's id shorter than this, such as `call_1`, may too.
const DISTINCTIVE_ID: usize = 12;
/// And so may an opening shorter than this, such as "Hello there".
const DISTINCTIVE_OPENING: usize = 16;
/// How many turns a changed history is compared with in full.
const MOST_COMPARED: usize = 16;

#[derive(Default)]
pub struct Histories {
    clues: Clues,
}

/// What a history points to.
#[derive(Clone, Copy)]
enum Candidate {
    One(TurnId),
    /// Several conversations have said exactly the same so far.
    Tie,
}

impl Histories {
    pub fn predecessor(&self, arrival: &Arrival, turns: &[Arc<Turn>]) -> Option<TurnId> {
        let history = History::of(arrival);
        let repeated = self.senders(&history, history.messages.len());
        let repeated = repeated.map(|senders| senders.latest);
        if let Some(id) = repeated
            && self.is_retry(&history, id)
        {
            return repeated;
        }
        let exact = (1..history.messages.len())
            .rev()
            .find_map(|length| Some((length, self.ending_at(&history, length)?)));
        let continued = match exact {
            Some((length, Candidate::One(id))) => {
                Some(id).filter(|id| !self.only_greets_alike(&history, length, &turns[id.index()]))
            }
            Some((_, Candidate::Tie)) | None => None,
        };
        let matched = exact.map_or(0, |(length, _)| length);
        let found = self
            .changed(&history, matched, continued, turns)
            .or(continued);
        // A repeated request is a request for another answer, so it follows the turn that it
        // repeats. A repeated opening does not: two users may both have said "Hi".
        match (found, repeated) {
            (Some(found), Some(repeated))
                if repeated > found
                    && turns[repeated.index()].thread == turns[found.index()].thread =>
            {
                Some(repeated)
            }
            (None, Some(repeated))
                if exact.is_none() && turns[repeated.index()].predecessor.is_some() =>
            {
                Some(repeated)
            }
            _ => found,
        }
    }

    /// Notes the next turn. Only one with no recorded conversation can be found by its history.
    pub fn remember(&mut self, arrival: &Arrival, before: Option<&Turn>) {
        let whole = match arrival.thread {
            Some(_) => None,
            None => self.hash_of_history(arrival, before),
        };
        let turns = &mut self.clues.turns;
        if let Some(before) = before {
            turns[before.id.index()].has_successor = true;
        }
        let id = TurnId::at(turns.len());
        let reply = arrival.reply.and_then(ReplyMark::of);
        turns.push(Remembered {
            history: whole,
            system: system_of(arrival),
            reply: reply.map(|reply| reply.hash),
            failed: arrival.failed,
            has_successor: false,
        });
        if arrival.thread.is_some() {
            return;
        }
        let user = arrival.ids.user.as_ref();
        if let Some(whole) = whole {
            self.clues.leave_history(whole, user, id);
        }
        for clue in clues_of_end(arrival, reply).into_iter().flatten() {
            self.clues.leave(clue, user, id);
        }
    }

    /// It goes on from that of the turn `before`, if the call only adds to that turn's messages.
    fn hash_of_history(&self, arrival: &Arrival, before: Option<&Turn>) -> Option<u64> {
        let messages = &arrival.prompt.messages;
        let kept = before.filter(|it| messages.starts_with(&it.prompt.messages, Arc::ptr_eq));
        let known = kept.and_then(|it| Some((self.turn(it.id).history?, it.prompt.messages.len())));
        let (start, skipped) = known.unzip();
        let new = spoken(arrival, skipped.unwrap_or(0));
        new.fold(start, |hash, message| Some(with_message(hash, message)))
    }

    fn turn(&self, id: TurnId) -> &Remembered {
        &self.clues.turns[id.index()]
    }

    /// The turns that sent the first `length` messages of this history, with its system prompt.
    fn senders(&self, history: &History, length: usize) -> Option<Leavers<'_>> {
        let clue = Clue::History {
            messages: history.prefixes[length.checked_sub(1)?],
            reply: None,
            system: Some(history.system),
        };
        self.clues.leavers(clue, history.user)
    }

    /// Whether this retries the turn `repeated`, which failed or has no reply. An opening with no
    /// reply does not count: it may as well be the next user's "Hi".
    fn is_retry(&self, history: &History, repeated: TurnId) -> bool {
        let earlier = self.turn(repeated);
        let is_opening = history.is_opening(history.messages.len());
        !earlier.has_successor && (earlier.failed || (earlier.reply.is_none() && !is_opening))
    }

    /// Whether all that the history shares with a turn is an opening that anybody may have written:
    /// the reply after its first `length` messages and that turn's each have a word of their own.
    fn only_greets_alike(&self, history: &History, length: usize, turn: &Turn) -> bool {
        if !history.is_opening(length) || history.user.is_some() || history.is_distinctive(length) {
            return false;
        }
        let resent = history.messages[length];
        let marks = self.turn(turn.id).reply.zip(ReplyMark::of(resent));
        let Some((given, mark)) = marks.filter(|_| history.is_assistant(length)) else {
            return false;
        };
        let has_words_of = |text: &str, other: &str| {
            let mut words = other.split(|c: char| !c.is_alphanumeric());
            words.all(|word| text.contains(word))
        };
        let is_resent = |said: &str| {
            let mut texts = resent.parts.iter().map(|part| part.text.as_str());
            texts.any(|text| has_words_of(text, said) || has_words_of(said, text))
        };
        given != mark.hash && !turn.reply_leaves().any(|leaf| is_resent(&leaf.text))
    }

    /// The turn whose whole history is the first `length` messages of this one.
    fn ending_at(&self, history: &History, length: usize) -> Option<Candidate> {
        if !history.is_assistant(length) && history.is_opening(length) {
            // The user spoke twice: the call before got no answer, or its reply was dropped. Many
            // users may open alike, so the latter is only believed of an opening that is one's own.
            let senders = self.senders(history, length)?;
            let turn = senders.latest;
            let earlier = self.turn(turn);
            let is_own = senders.is_one() && history.is_distinctive(length);
            return ((earlier.reply.is_none() || is_own) && !earlier.has_successor)
                .then_some(Candidate::One(turn));
        }
        let reply = ReplyMark::of(history.messages[length]).map_or(0, |reply| reply.hash);
        Clue::of_history(history.prefixes[length - 1], Some(reply), history.system)
            .find_map(|clue| self.left(history, clue, length))
    }

    /// The only turn with this clue that has no successor yet. If all have one, it is the turn that
    /// this history branches from.
    fn left(&self, history: &History, clue: Clue, length: usize) -> Option<Candidate> {
        let leavers = self.clues.leavers(clue, history.user)?;
        let mut waiting = leavers
            .newest_first()
            .filter(|turn| !self.turn(*turn).has_successor);
        match (waiting.next(), waiting.next()) {
            (Some(only), None) => Some(Candidate::One(only)),
            (Some(_), Some(_)) => Some(Candidate::Tie),
            (None, _) => {
                let latest = leavers.latest;
                let is_own =
                    leavers.is_one() && (length > 1 || self.turn(latest).system == history.system);
                Some(if is_own {
                    Candidate::One(latest)
                } else {
                    Candidate::Tie
                })
            }
        }
    }

    /// For a history that was cut, doubled or reordered after its first `matched` messages: the
    /// turn that shares most messages with it, if that is more than `continued` shares.
    fn changed(
        &self,
        history: &History,
        matched: usize,
        continued: Option<TurnId>,
        turns: &[Arc<Turn>],
    ) -> Option<TurnId> {
        let mut candidates = Vec::new();
        for clue in history.loose_clues(matched) {
            let Some(leavers) = self.clues.leavers(clue, history.user) else {
                continue;
            };
            // A reply that was given more than once is a stock phrase.
            if matches!(clue, Clue::Reply(_)) && !leavers.is_one() {
                continue;
            }
            for turn in leavers.newest_first() {
                if !self.turn(turn).has_successor && !candidates.contains(&turn) {
                    candidates.push(turn);
                }
            }
            if candidates.len() >= MOST_COMPARED {
                break;
            }
        }
        if candidates.is_empty() {
            return None;
        }
        // Prefer a later turn of the same conversation. Its messages may differ only because they
        // were converted to another API's form.
        if let Some(continued) = continued {
            let thread = &turns[continued.index()].thread;
            let later = candidates
                .iter()
                .filter(|id| **id > continued && turns[id.index()].thread == *thread);
            if let Some(last) = later.max() {
                return Some(*last);
            }
        }
        let older = history.up_to_last_reply();
        let known_to = |id: TurnId| {
            let sent: FxHashSet<u64> = turns[id.index()]
                .prompt
                .messages
                .iter()
                .map(|message| message.content)
                .collect();
            let is_reply = |message: &Message| {
                message.role == Role::Assistant
                    && ReplyMark::of(message).map(|reply| reply.hash) == self.turn(id).reply
            };
            older
                .iter()
                .filter(|message| sent.contains(&message.content) || is_reply(message))
                .count()
        };
        let rank = |id: TurnId| (known_to(id), self.turn(id).system == history.system);
        let mut ranked: Vec<_> = candidates.into_iter().map(|id| (rank(id), id)).collect();
        ranked.sort();
        let (best, id) = ranked.pop()?;
        let is_tie = ranked.iter().any(|(other, rival)| {
            *other == best && turns[rival.index()].thread != turns[id.index()].thread
        });
        let (known, _) = best;
        (!is_tie && 2 * known >= older.len() && known > continued.map_or(0, known_to)).then_some(id)
    }
}

/// The conversation in a prompt, without the instructions that may change from call to call.
struct History<'a> {
    messages: SmallVec<[&'a Message; 8]>,
    /// A hash of the messages up to and including each one.
    prefixes: SmallVec<[u64; 8]>,
    system: u64,
    user: Option<&'a Name>,
}

impl<'a> History<'a> {
    fn of(arrival: &Arrival<'a>) -> History<'a> {
        let messages: SmallVec<[&Message; 8]> = spoken(arrival, 0).collect();
        let mut prefixes: SmallVec<[u64; 8]> = SmallVec::with_capacity(messages.len());
        for message in &messages {
            prefixes.push(with_message(prefixes.last().copied(), message));
        }
        History {
            messages,
            prefixes,
            system: system_of(arrival),
            user: arrival.ids.user.as_ref(),
        }
    }

    fn is_assistant(&self, at: usize) -> bool {
        self.messages
            .get(at)
            .is_some_and(|message| message.role == Role::Assistant)
    }

    /// Whether its first `length` messages come before any reply.
    fn is_opening(&self, length: usize) -> bool {
        !(0..length).any(|at| self.is_assistant(at))
    }

    /// Whether its first `length` messages say more than a greeting.
    fn is_distinctive(&self, length: usize) -> bool {
        let parts = self.messages[..length].iter().flat_map(|it| &it.parts);
        parts.map(|part| part.text.len()).sum::<usize>() >= DISTINCTIVE_OPENING
    }

    /// The messages that an earlier turn can have known.
    fn up_to_last_reply(&self) -> &[&'a Message] {
        let last = self
            .messages
            .iter()
            .rposition(|message| message.role == Role::Assistant);
        &self.messages[..last.map_or(0, |last| last + 1)]
    }

    /// The clues of the turns that could have given the replies in this history, newest first. The
    /// first `matched` messages and the reply to them are skipped, since their turn is known.
    fn loose_clues(&self, matched: usize) -> Vec<Clue> {
        let content = |at: usize| self.messages.get(at).map(|message| message.content);
        let first = if matched == 0 { 0 } else { matched + 1 };
        let mut clues = Vec::new();
        for at in (first..self.messages.len())
            .rev()
            .filter(|at| self.is_assistant(*at))
        {
            if let [.., before, last] = self.messages[..at] {
                clues.push(Clue::LastTwo(before.content, last.content));
            }
            let Some(reply) = ReplyMark::of(self.messages[at]) else {
                continue;
            };
            // In a history that was reversed, the question comes after its reply.
            let neighbours = at
                .checked_sub(1)
                .and_then(content)
                .into_iter()
                .chain(content(at + 1));
            clues.extend(neighbours.map(|asked| Clue::LastAndReply(asked, reply.hash)));
            if reply.is_distinctive {
                clues.push(Clue::Reply(reply.hash));
            }
        }
        clues
    }
}

/// The messages after the first `skipped`, without instructions.
fn spoken<'a>(
    arrival: &Arrival<'a>,
    skipped: usize,
) -> impl DoubleEndedIterator<Item = &'a Message> {
    let messages = arrival.prompt.messages.iter().skip(skipped);
    messages
        .map(|message| &**message)
        .filter(|message| !message.role.instructs())
}

fn with_message(history: Option<u64>, message: &Message) -> u64 {
    hash_of((history, message.content))
}

/// The clues by which a later turn can find this one, if its history has changed.
fn clues_of_end(arrival: &Arrival, reply: Option<ReplyMark>) -> [Option<Clue>; 3] {
    let mut newest_first = spoken(arrival, 0).rev().map(|message| message.content);
    let Some(last) = newest_first.next() else {
        return [None; 3];
    };
    let distinctive = reply.filter(|reply| reply.is_distinctive);
    [
        newest_first
            .next()
            .map(|before| Clue::LastTwo(before, last)),
        reply.map(|reply| Clue::LastAndReply(last, reply.hash)),
        distinctive.map(|reply| Clue::Reply(reply.hash)),
    ]
}

fn system_of(arrival: &Arrival) -> u64 {
    arrival
        .prompt
        .system
        .iter()
        .fold(0, |hash, message| hash_of((hash, message.content)))
}

/// What stays the same when a reply is sent back as history.
#[derive(Clone, Copy)]
struct ReplyMark {
    hash: u64,
    /// It is unlikely to come up in another conversation.
    is_distinctive: bool,
}

impl ReplyMark {
    fn of(reply: &Message) -> Option<ReplyMark> {
        let call = reply
            .parts
            .iter()
            .filter(|part| part.is_call())
            .find_map(|part| part.call.as_ref());
        if let Some(call) = call
            && !call.id.is_empty()
        {
            return Some(ReplyMark {
                hash: hash_of(&call.id),
                is_distinctive: call.id.len() >= DISTINCTIVE_ID,
            });
        }
        let text = &reply.parts.last()?.text;
        Some(ReplyMark {
            hash: text.fingerprint(),
            is_distinctive: text.len() >= DISTINCTIVE_REPLY,
        })
    }
}
