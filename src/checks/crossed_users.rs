//! One user's words in a call that is made for another.
//!
//! Words belong to the only user whose call they ended. So examples that every history starts with
//! belong to nobody, and neither does what two users have both said.

use std::ops::Range;

use super::finding::quote;
use super::messages::{leaf_of_message, quote_message};
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::{answer_parts, is_speech, spoken};
use crate::memo::Memo;
use crate::model::{Message, Name, Part, Role, Text, TurnId, hash_of};
use crate::text::prose;
use crate::trust::{copied, phrases_in};

pub const CHECK: Check = Check {
    name: "crossed-users",
    fires: "one user's words or history are sent for another",
    rationale: "\
The model tells a stranger what it was told. The usual causes are a history or a memory that is kept under a shared key.
It needs the log to name each call's user. It finds another user's question with its reply in the history, and their
statement in the instructions, which is a note if it has no name or number. Tools' results are not read, and nor is a
group's chat, whose messages have a `name`.",
    example: "\
turn 1  for ines   user    I am in cabin 14 with my daughter Maeve.
turn 2  for tomas  system  You know this of them: in cabin 14 with my daughter Maeve.",
    observer: || Box::new(CrossedUsers::default()),
};

/// In bytes. Anyone may have asked something shorter, and have got the same reply.
const SHORTEST_QUESTION: usize = 16;
/// In bytes. A longer message was pasted, or written by the application.
const LONGEST_STATEMENT: usize = 600;
const MOST_REMEMBERED: usize = 1 << 18;

/// The turn in which something was first said. `None` once a second user has said it.
type Owners = Memo<u64, Option<TurnId>, MOST_REMEMBERED>;
/// Text that a user had said before any prompt had it, with one of its phrases.
type Borrowed = (Range<usize>, u64);

#[derive(Default)]
struct CrossedUsers {
    /// By a question and its reply.
    exchanges: Owners,
    phrases: Owners,
    /// By the text of a leaf of instructions, and by each line of one.
    in_leaves: Memo<u64, Vec<Borrowed>>,
    in_lines: Memo<u64, Option<Borrowed>, MOST_REMEMBERED>,
}

impl Observer for CrossedUsers {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let Some(user) = &step.turn.exchange.ids.user else {
            return;
        };
        self.in_history(step, user, report);
        // What came with the question, as a retrieved page does, was not taken from it.
        let mut found = Vec::new();
        for (row, leaf) in step.new_sent().filter(|(_, leaf)| leaf.is_instruction()) {
            found.extend(
                self.borrowed(&leaf.text)
                    .into_iter()
                    .map(|it| (row, leaf, it)),
            );
        }
        self.remember(step, user);
        for (row, leaf, (range, phrase)) in found {
            let Some(said_in) = of_another(&self.phrases, phrase, step, user) else {
                continue;
            };
            let may_be_chance = !has_particulars(&leaf.text[range.clone()]);
            report.add_in(step, row, ("instructions", may_be_chance), || {
                let text = quote(&leaf.text, range.clone());
                let what = format!("{text} was said by another user, in turn {said_in}");
                let message = format!("{what}; keep each user's memory under a key of their own");
                Finding::at(leaf, range, message).note_if(may_be_chance)
            });
        }
    }
}

impl CrossedUsers {
    fn in_history(&self, step: &CheckStep, user: &Name, report: &mut CheckReport) {
        let messages = &step.turn.prompt.messages;
        for index in step.first_new_message().max(1)..messages.len() {
            let (asked, reply) = (&messages[index - 1], &messages[index]);
            if reply.role == Role::Assistant
                && let Some(key) = exchange(asked, reply.parts.iter().map(|part| &**part))
                && let Some(said_in) = of_another(&self.exchanges, key, step, user)
            {
                report.add_in_message(step, index, "history", || {
                    let text = quote_message(asked);
                    let what =
                        format!("{text} and its reply are another user's, from turn {said_in}");
                    let message =
                        format!("{what}; keep each user's history under a key of their own");
                    Finding::near(leaf_of_message(step.turn, index - 1), message)
                });
            }
        }
    }

    fn borrowed(&mut self, text: &Text) -> Vec<Borrowed> {
        let in_line = |line: &str| {
            // A question that a user asked is in many a list of frequent ones.
            let is_known = |phrase| self.phrases.get(&phrase).map(|_| phrase);
            let is_statement = !line.trim_end().ends_with(['?', '？']);
            copied(line, is_known)
                .into_iter()
                .next()
                .filter(|_| is_statement)
        };
        let in_leaf = || {
            let found = prose::lines(text).filter_map(|(start, line)| {
                let (range, phrase) = self
                    .in_lines
                    .get_or(hash_of(line), || in_line(line))
                    .clone()?;
                Some((start + range.start..start + range.end, phrase))
            });
            found.collect()
        };
        self.in_leaves.get_or(text.fingerprint(), in_leaf).clone()
    }

    fn remember(&mut self, step: &CheckStep, user: &Name) {
        let turn = step.turn;
        let Some(asked) = turn.prompt.messages.last() else {
            return;
        };
        let claim = |owners: &mut Owners, key: u64| {
            owners.get_or(key, || Some(turn.id));
            if of_another(owners, key, step, user).is_some() {
                owners.insert(key, None);
            }
        };
        if let Some(key) = exchange(asked, answer_parts(turn).map(|part| &**part)) {
            claim(&mut self.exchanges, key);
        }
        for part in spoken(asked).filter(|part| part.text.len() <= LONGEST_STATEMENT) {
            for (_, phrase) in phrases_in(&prose::words(&part.text)) {
                claim(&mut self.phrases, phrase);
            }
        }
    }
}

/// The turn in which one other user said it, if nobody else has.
fn of_another(owners: &Owners, key: u64, step: &CheckStep, user: &Name) -> Option<TurnId> {
    let said_in = (*owners.get(&key)?)?;
    let owner = step.subject.trace.get(said_in)?.exchange.ids.user.as_ref();
    (owner != Some(user)).then_some(said_in)
}

fn exchange<'a>(asked: &Message, mut reply: impl Iterator<Item = &'a Part>) -> Option<u64> {
    spoken(asked).find(|part| part.text.len() >= SHORTEST_QUESTION && asked.name.is_none())?;
    let first = reply.find(|part| part.is_call() || (is_speech(part) && !part.text.is_empty()))?;
    Some(hash_of((asked.content, &first.text)))
}

/// Whether it has a number, or a capital that starts no sentence.
fn has_particulars(text: &str) -> bool {
    let mut words = text.split_whitespace().skip(1);
    text.contains(char::is_numeric)
        || words.any(|word| word.len() > 1 && word.starts_with(char::is_uppercase))
}
