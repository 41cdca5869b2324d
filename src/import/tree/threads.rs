//! Finds each turn's predecessor.

use rustc_hash::FxHashMap;

use crate::model::{Message, Name, Prompt, Role, ThreadId, TurnId, hash_of};

/// A reply shorter than this, such as "OK", may turn up in any conversation.
const DISTINCTIVE_REPLY: usize = 40;
/// This much of the system prompt's start or end tells one agent from another.
const AGENT_SAMPLE: usize = 48;

#[derive(Default)]
pub struct Threads {
    /// What is needed of each turn so far, in order.
    turns: Vec<Linked>,
    /// The latest turn that left each clue, by the clue's hash.
    clues: FxHashMap<u64, TurnId>,
    inferred: u32,
}

struct Linked {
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
    /// The predecessor of the next turn. Turns must come in order.
    pub fn link(
        &mut self,
        thread: Option<&Name>,
        prompt: &Prompt,
        reply: Option<&Message>,
    ) -> Option<TurnId> {
        let agent = Agent::of(prompt);
        let (predecessor, clues) = match thread {
            Some(name) => {
                let clue = Clue::Thread(name.clone());
                (self.latest(&clue), vec![clue])
            }
            None => {
                let history = History::of(prompt, agent);
                (self.by_history(&history), history.clues(reply))
            }
        };
        let id = TurnId::at(self.turns.len());
        self.clues
            .extend(clues.iter().map(|clue| (hash_of(clue), id)));
        self.turns.push(Linked {
            agent,
            answered: reply.is_some(),
        });
        predecessor
    }

    /// The id for a conversation that has no recorded one.
    pub fn start(&mut self) -> ThreadId {
        self.inferred += 1;
        ThreadId::Inferred(self.inferred)
    }

    fn latest(&self, clue: &Clue) -> Option<TurnId> {
        self.clues.get(&hash_of(clue)).copied()
    }

    fn by_history(&self, history: &History) -> Option<TurnId> {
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
                .find_map(|clue| self.latest(&clue))
        });
        loose.or(exact.map(|(_, index)| index))
    }

    /// The turn whose whole history is the first `length` messages of this one.
    fn ending_at(&self, history: &History, length: usize) -> Option<TurnId> {
        let prefix = history.prefixes[length - 1];
        let reply = history
            .messages
            .get(length)
            .and_then(|next| fingerprint(next));
        if let Some(index) =
            reply.and_then(|(hash, _)| self.latest(&Clue::HistoryAndReply(prefix, hash)))
        {
            return Some(index);
        }
        let clues = [
            Clue::HistoryAndAgent(prefix, history.agent.start),
            Clue::History(prefix),
        ];
        let index = clues.iter().find_map(|clue| self.latest(clue))?;
        let earlier = &self.turns[index.index()];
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
    fn of(prompt: &Prompt, agent: Agent) -> History<'_> {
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
            agent,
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
        let parts = prompt.system.iter().flat_map(|message| &message.parts);
        let whole: Vec<_> = parts.map(|part| part.text.peek()).collect();
        let texts = || whole.iter().map(|text| text.as_bytes());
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
