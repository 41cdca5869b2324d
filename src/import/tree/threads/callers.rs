//! Finds the tool call that started a conversation.
//!
//! A subagent opens with words that a model wrote into a call's arguments. Where the log does not say
//! that it is one, those words must be the model's own: a router that passes on the user's question
//! has not delegated it, and the next user may ask the same.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Arrival;
use crate::import::call::Caller;
use crate::model::{
    Delegation, Message, Part, Prompt, Role, StartingCall, Turn, TurnId, hash_of, parse_json,
    strings,
};

/// A shorter argument, such as a city, may be anybody's first message.
const SHORTEST_BRIEF: usize = 12;
/// One of this length is told by its words alone, also within other text.
const DISTINCTIVE_BRIEF: usize = 40;
const MOST_PARAGRAPHS_BEFORE: usize = 3;
/// How many of the newest tool calls are weighed.
const MOST_WEIGHED: usize = 128;

#[derive(Default)]
pub struct Callers {
    calls: Vec<ToolCall>,
    /// The calls by the hash of their id, and of each argument that may be a brief.
    by_text: FxHashMap<u64, Vec<usize>>,
    /// How many calls that holds. Arguments are not parsed until another conversation opens.
    indexed: usize,
    /// For each turn, whether a later one goes on from it, so that its calls have ended.
    is_answered: Vec<bool>,
}

struct ToolCall {
    turn: TurnId,
    part: Arc<Part>,
    /// A hash of its trace of spans, or else of its recorded conversation.
    filing: Option<u64>,
    has_subagent: bool,
}

impl Callers {
    /// Notes the turn that comes after `turns`.
    pub fn remember(&mut self, arrival: &Arrival, before: Option<TurnId>, turns: &[Arc<Turn>]) {
        if let Some(before) = before.map(TurnId::index) {
            self.is_answered[before] |=
                arrival.prompt.messages.len() > turns[before].prompt.messages.len();
        }
        self.is_answered.push(false);
        let parts = arrival.reply.iter().flat_map(|reply| &reply.parts);
        for part in parts.filter(|part| part.is_call()) {
            self.calls.push(ToolCall {
                turn: TurnId::at(turns.len()),
                part: part.clone(),
                filing: filing(arrival),
                has_subagent: false,
            });
        }
    }

    /// `None` unless the call is the first of a subagent.
    pub fn delegation(&mut self, arrival: &Arrival, turns: &[Arc<Turn>]) -> Option<Delegation> {
        let is_declared = arrival.caller.is_agent();
        if !is_declared && (self.calls.is_empty() || !is_opening(arrival.prompt)) {
            return None;
        }
        self.index();
        let (inherited, briefs) = user_texts(arrival.prompt);
        let exact = self
            .named(arrival)
            .or_else(|| self.written_by(&briefs, arrival, turns));
        let found = exact.or_else(|| self.running(&briefs, arrival, turns));
        (is_declared || found.is_some()).then(|| Delegation {
            call: found.map(|index| self.start(index, turns)),
            is_wrapped: !is_declared && exact.is_none(),
            inherited,
        })
    }

    fn index(&mut self) {
        for (index, call) in self.calls.iter().enumerate().skip(self.indexed) {
            let id = call.part.call.as_ref().map(|link| hash_of(&*link.id));
            let briefs = briefs_in(&call.part).into_iter();
            for key in briefs.map(|brief| hash_of(brief.trim())).chain(id) {
                self.by_text.entry(key).or_default().push(index);
            }
        }
        self.indexed = self.calls.len();
    }

    /// The newest first.
    fn with_text(&self, text: &str) -> impl Iterator<Item = usize> + use<'_> {
        let calls = self.by_text.get(&hash_of(text)).into_iter().flatten();
        calls.rev().take(MOST_WEIGHED).copied()
    }

    fn named(&self, arrival: &Arrival) -> Option<usize> {
        match arrival.caller {
            Caller::ToolCall(id) => self.with_text(id).next(),
            _ => None,
        }
    }

    /// The call that has a brief as one of its arguments.
    fn written_by(&self, briefs: &[&str], arrival: &Arrival, turns: &[Arc<Turn>]) -> Option<usize> {
        let fits = |brief: &str, call: &ToolCall| {
            let parent = &turns[call.turn.index()];
            if arrival.caller.is_agent() {
                let times = parent.time.as_ref().zip(arrival.time);
                return times.is_none_or(|(called, began)| called.instant() <= began.instant());
            }
            let is_open = !self.is_answered[call.turn.index()];
            if *arrival.caller == Caller::Tool {
                return is_open && call.filing == filing(arrival);
            }
            let is_told = brief.len() >= DISTINCTIVE_BRIEF && !call.has_subagent;
            (is_told || (is_open && is_other_agent(arrival, parent)))
                && may_be_for_one_user(arrival, parent)
                && !repeats_the_user(briefs, parent)
        };
        let endings = briefs.iter().flat_map(|brief| endings(brief));
        let candidates = endings.flat_map(|brief| {
            let calls = self.with_text(brief);
            calls.filter(|index| fits(brief, &self.calls[*index]))
        });
        candidates.min_by_key(|index| self.calls[*index].has_subagent)
    }

    /// The call that is still running in the same trace or conversation, if the opening quotes it.
    /// Within a tool, it is enough that no other is running.
    fn running(&self, briefs: &[&str], arrival: &Arrival, turns: &[Arc<Turn>]) -> Option<usize> {
        let filing = filing(arrival)?;
        let newest = (0..self.calls.len()).rev().take(MOST_WEIGHED);
        let running: Vec<_> = newest
            .filter(|index| self.calls[*index].filing == Some(filing))
            .filter(|index| !self.is_answered[self.calls[*index].turn.index()])
            .collect();
        let is_in_tool = *arrival.caller == Caller::Tool;
        let quoted = running.iter().find(|index| {
            let call = &self.calls[**index];
            let parent = &turns[call.turn.index()];
            let is_quoted = |argument: &String| {
                (is_in_tool || argument.len() >= DISTINCTIVE_BRIEF)
                    && briefs.iter().any(|brief| brief.contains(argument.trim()))
            };
            (is_in_tool || (is_other_agent(arrival, parent) && !repeats_the_user(briefs, parent)))
                && briefs_in(&call.part).iter().any(is_quoted)
        });
        match running[..] {
            [only] if is_in_tool => Some(only),
            _ => quoted.copied(),
        }
    }

    fn start(&mut self, index: usize, turns: &[Arc<Turn>]) -> StartingCall {
        let call = &mut self.calls[index];
        call.has_subagent = true;
        let link = call.part.call.as_deref().cloned().unwrap_or_default();
        StartingCall {
            turn: call.turn,
            thread: turns[call.turn.index()].thread.clone(),
            tool: link.tool.unwrap_or_else(|| "a tool".into()),
            id: link.id,
            arguments: call.part.text.clone(),
        }
    }
}

/// Whether the model has not spoken yet.
pub fn is_opening(prompt: &Prompt) -> bool {
    prompt.messages.iter().all(|it| it.role != Role::Assistant)
}

/// The text, and what follows each of its first paragraphs. An agent may put the date before a brief.
fn endings(text: &str) -> impl Iterator<Item = &str> {
    let breaks = text.match_indices("\n\n").take(MOST_PARAGRAPHS_BEFORE);
    std::iter::once(text).chain(breaks.map(|(at, _)| text[at..].trim_start()))
}

fn filing(arrival: &Arrival) -> Option<u64> {
    let id = arrival.ids.trace.as_ref().or(arrival.thread.as_ref())?;
    Some(hash_of(id))
}

/// Fingerprints of what stands in the user's role before the model last spoke, and the texts after.
fn user_texts(prompt: &Prompt) -> (Vec<u64>, Vec<&str>) {
    let mut parts: Vec<&Part> = Vec::new();
    let mut inherited = Vec::new();
    for message in &prompt.messages {
        if message.role == Role::Assistant {
            inherited.extend(parts.drain(..).map(|part| part.text.fingerprint()));
        }
        parts.extend(typed_in(message));
    }
    let briefs = parts.into_iter().map(|part| part.text.as_str().trim());
    (inherited, briefs.filter(|text| !text.is_empty()).collect())
}

fn typed_in(message: &Message) -> impl Iterator<Item = &Part> {
    let parts = message.parts.iter().map(|part| &**part);
    parts.filter(|part| message.role == Role::User && part.typed().is_some())
}

/// The arguments of a call that are several words.
fn briefs_in(call: &Part) -> Vec<String> {
    let written = call.text.peek();
    let arguments = parse_json(&written).unwrap_or_else(|_| Value::from(&*written));
    let briefs = strings(&arguments).filter(|text| is_several_words(text.trim()));
    briefs.map(str::to_owned).collect()
}

fn is_several_words(text: &str) -> bool {
    text.len() >= SHORTEST_BRIEF && (text.contains(' ') || !text.is_ascii())
}

fn is_other_agent(arrival: &Arrival, parent: &Turn) -> bool {
    let [own, other] =
        [arrival.prompt, &parent.prompt].map(|prompt| prompt.system.iter().map(|it| it.content));
    arrival.bot != parent.bot.as_ref() || own.ne(other)
}

fn may_be_for_one_user(arrival: &Arrival, parent: &Turn) -> bool {
    let users = arrival
        .ids
        .user
        .as_ref()
        .zip(parent.exchange.ids.user.as_ref());
    users.is_none_or(|(own, other)| own == other)
}

/// Whether a brief is among the words of the parent's user, or holds them.
fn repeats_the_user(briefs: &[&str], parent: &Turn) -> bool {
    let mut said = parent.prompt.messages.iter().flat_map(|it| typed_in(it));
    said.any(|part| {
        let said = part.text.peek();
        let said = said.trim();
        let holds = |brief: &str| is_several_words(said) && brief.contains(said);
        briefs
            .iter()
            .any(|brief| said.contains(brief) || holds(brief))
    })
}
