//! Finds each turn's predecessor, and numbers messages so that they keep their ids between turns.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::model::{Message, Name, Prompt, Role, Sequence, ThreadId, TurnId, hash_of};

/// A reply shorter than this, such as "OK", may turn up in any conversation.
const DISTINCTIVE_REPLY: usize = 40;
/// This much of the system prompt's start or end tells one agent from another.
const AGENT_SAMPLE: usize = 48;

pub struct Link {
    pub thread: ThreadId,
    pub predecessor: Option<TurnId>,
    /// One for each message of the prompt.
    pub numbers: Vec<u32>,
}

#[derive(Default)]
pub struct Threads {
    turns: Vec<Linked>,
    /// The latest turn that left each clue.
    clues: FxHashMap<Clue, usize>,
    inferred: u32,
}

struct Linked {
    thread: ThreadId,
    messages: Sequence<Arc<Message>>,
    numbers: Vec<u32>,
    next_number: u32,
    agent: Agent,
    answered: bool,
}

/// Something a turn leaves behind by which its successor can find it. Histories are hashes.
#[derive(PartialEq, Eq, Hash)]
enum Clue {
    Thread(Name),
    HistoryAndReply(u64, u64),
    HistoryAndAgent(u64, u64),
    History(u64),
    /// For histories that were cut at the front or edited in the middle.
    LastTwo(u64, u64),
    Reply(u64),
}

impl Threads {
    /// Links the next turn. Turns must come in order.
    pub fn link(&mut self, thread: Option<Name>, prompt: &Prompt, reply: Option<&Message>) -> Link {
        let history = History::of(prompt);
        let found = match &thread {
            Some(name) => self.clues.get(&Clue::Thread(name.clone())).copied(),
            None => self.by_history(&history),
        };
        let index = self.turns.len();
        match &thread {
            Some(name) => drop(self.clues.insert(Clue::Thread(name.clone()), index)),
            None => self
                .clues
                .extend(history.clues(reply).into_iter().map(|clue| (clue, index))),
        }
        let before = found.map(|index| &self.turns[index]);
        let thread = thread
            .map(ThreadId::Recorded)
            .or_else(|| Some(before?.thread.clone()))
            .unwrap_or_else(|| {
                self.inferred += 1;
                ThreadId::Inferred(self.inferred)
            });
        let (numbers, next_number) = number(before, &prompt.messages);
        self.turns.push(Linked {
            thread: thread.clone(),
            messages: prompt.messages.clone(),
            numbers: numbers.clone(),
            next_number,
            agent: history.agent,
            answered: reply.is_some(),
        });
        Link {
            thread,
            predecessor: found.map(TurnId::at),
            numbers,
        }
    }

    fn by_history(&self, history: &History) -> Option<usize> {
        let count = history.messages.len();
        let exact = (1..=count)
            .rev()
            .find_map(|length| Some((length, self.ending_at(history, length)?)));
        let matched = exact.map_or(0, |(length, _)| length);
        // Each later run of assistant messages is the reply of a turn that we have not found.
        let is_reply = |at: &usize| history.is_assistant(*at) && !history.is_assistant(at - 1);
        let loose = (matched + 1..count).rev().filter(is_reply).find_map(|at| {
            let last_two = at.checked_sub(2).map(|first| history.last_two(first));
            let reply = fingerprint(history.messages[at]).filter(|(_, distinctive)| *distinctive);
            last_two
                .into_iter()
                .chain(reply.map(|(hash, _)| Clue::Reply(hash)))
                .find_map(|clue| self.clues.get(&clue))
        });
        loose.copied().or(exact.map(|(_, index)| index))
    }

    /// The turn whose whole history is the first `length` messages of this one.
    fn ending_at(&self, history: &History, length: usize) -> Option<usize> {
        let prefix = history.prefixes[length - 1];
        let reply = history
            .messages
            .get(length)
            .and_then(|next| fingerprint(next));
        if let Some(index) =
            reply.and_then(|(hash, _)| self.clues.get(&Clue::HistoryAndReply(prefix, hash)))
        {
            return Some(*index);
        }
        let clues = [
            Clue::HistoryAndAgent(prefix, history.agent.start),
            Clue::History(prefix),
        ];
        let index = *clues.iter().find_map(|clue| self.clues.get(clue))?;
        let earlier = &self.turns[index];
        // A shared opening alone is not a conversation: another agent may be asked the same thing.
        // Nor is the very same opening, once it has been answered: that is the next user saying "Hi".
        let is_second_try =
            length == history.messages.len() && earlier.agent.whole != history.agent.whole;
        let is_retry =
            (is_second_try || !earlier.answered) && earlier.agent.resembles(history.agent);
        ((0..=length).any(|at| history.is_assistant(at)) || is_retry).then_some(index)
    }
}

/// The conversation in a prompt, without the instructions that may change from call to call.
struct History<'a> {
    messages: Vec<&'a Message>,
    prefixes: Vec<u64>,
    agent: Agent,
}

impl History<'_> {
    fn of(prompt: &Prompt) -> History<'_> {
        let messages: Vec<&Message> = prompt
            .messages
            .iter()
            .map(|m| &**m)
            .filter(|m| !m.role.instructs())
            .collect();
        let extend = |hash: &mut u64, message: &&Message| {
            *hash = (hash.rotate_left(23) ^ message.content).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            Some(*hash)
        };
        History {
            prefixes: messages.iter().scan(0, extend).collect(),
            messages,
            agent: Agent::of(prompt),
        }
    }

    fn is_assistant(&self, at: usize) -> bool {
        self.messages
            .get(at)
            .is_some_and(|message| message.role == Role::Assistant)
    }

    fn last_two(&self, first: usize) -> Clue {
        Clue::LastTwo(
            self.messages[first].content,
            self.messages[first + 1].content,
        )
    }

    fn clues(&self, reply: Option<&Message>) -> Vec<Clue> {
        let Some(&whole) = self.prefixes.last() else {
            return Vec::new();
        };
        let mut clues = vec![
            Clue::History(whole),
            Clue::HistoryAndAgent(whole, self.agent.start),
        ];
        clues.extend(
            self.messages
                .len()
                .checked_sub(2)
                .map(|first| self.last_two(first)),
        );
        if let Some((hash, distinctive)) = reply.and_then(fingerprint) {
            clues.push(Clue::HistoryAndReply(whole, hash));
            clues.extend(distinctive.then_some(Clue::Reply(hash)));
        }
        clues
    }
}

/// What stays the same when a reply is sent back as history, and whether it is likely unique.
fn fingerprint(reply: &Message) -> Option<(u64, bool)> {
    let call = reply
        .parts
        .iter()
        .filter(|part| part.is_call())
        .find_map(|part| part.call.as_ref());
    match call.filter(|call| !call.id.is_empty()) {
        Some(call) => Some((hash_of(&call.id), call.id.len() >= 12)),
        None => reply.parts.last().map(|part| {
            (
                part.text.fingerprint(),
                part.text.len() >= DISTINCTIVE_REPLY,
            )
        }),
    }
}

/// Traits of a system prompt, some of which outlast a clock or an edit.
#[derive(Clone, Copy)]
struct Agent {
    api: &'static str,
    start: u64,
    end: u64,
    length: usize,
    whole: u64,
}

impl Agent {
    fn of(prompt: &Prompt) -> Agent {
        let texts = || {
            prompt
                .system
                .iter()
                .flat_map(|message| &message.parts)
                .map(|part| part.text.as_bytes())
        };
        let first_line = texts()
            .next()
            .and_then(|text| text.split(|byte| *byte == b'\n').next());
        Agent {
            api: prompt.dialect,
            start: hash_of(first_line.map(|text| &text[..text.len().min(AGENT_SAMPLE)])),
            end: hash_of(
                texts()
                    .next_back()
                    .map(|text| &text[text.len().saturating_sub(AGENT_SAMPLE)..]),
            ),
            length: texts().map(<[u8]>::len).sum(),
            whole: hash_of(
                prompt
                    .system
                    .iter()
                    .chain(&prompt.tools)
                    .map(|message| message.content)
                    .collect::<Vec<_>>(),
            ),
        }
    }

    fn resembles(self, other: Agent) -> bool {
        self.api == other.api
            && (self.start == other.start || self.end == other.end || self.length == other.length)
    }
}

/// A message keeps the number it had in the predecessor, also when it was edited in place.
fn number(before: Option<&Linked>, messages: &Sequence<Arc<Message>>) -> (Vec<u32>, u32) {
    let mut kept = vec![None; messages.len()];
    if let Some(before) = before {
        let contents = |messages: &Sequence<Arc<Message>>| {
            messages
                .iter()
                .map(|message| message.content)
                .collect::<Vec<_>>()
        };
        let (old, new) = (contents(&before.messages), contents(messages));
        let spans = if new.starts_with(&old) {
            vec![(DiffTag::Equal, 0..old.len(), 0..old.len())]
        } else {
            capture_diff_slices(Algorithm::Myers, &old, &new)
                .iter()
                .map(|op| op.as_tag_tuple())
                .collect()
        };
        for (_, old, new) in spans {
            for (old, new) in old
                .zip(new)
                .take_while(|(old, new)| before.messages[*old].role == messages[*new].role)
            {
                kept[new] = Some(before.numbers[old]);
            }
        }
    }
    let mut next = before.map_or(1, |before| before.next_number);
    let mut fresh = || {
        next += 1;
        next - 1
    };
    (
        kept.into_iter()
            .map(|number| number.unwrap_or_else(&mut fresh))
            .collect(),
        next,
    )
}
